"""The papers' tables and figures, with the published values beside ours."""

from fairweave.experiments._plan import Case, Curve, Plan
from fairweave.experiments._reproduce import reproduce, run
from fairweave.experiments._results import Results

__all__ = ["Case", "Curve", "Plan", "Results", "reproduce", "run"]
