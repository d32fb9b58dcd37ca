"""Post-processing that makes any model's link scores meet a fairness criterion."""

from fairweave.links.repair._estimator import ScoreRepair, missing_for_repair

__all__ = ["ScoreRepair", "missing_for_repair"]
