"""Finding each node's best new links in a graph, for any model that can give a `Scorer`."""

from fairweave.links.search._scorer import Scorer
from fairweave.links.search._top_targets import find_candidates
from fairweave.links.search._walks import (
    N_SIGNALS,
    Steps,
    Walks,
    most_steps,
    signals_of,
    walks_on,
)

__all__ = [
    "N_SIGNALS",
    "Scorer",
    "Steps",
    "Walks",
    "find_candidates",
    "most_steps",
    "signals_of",
    "walks_on",
]
