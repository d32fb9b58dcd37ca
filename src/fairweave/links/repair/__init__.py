"""Post-processing that makes any model's link scores meet a fairness criterion."""

from fairweave.links.repair._estimator import REPAIR_RULES, ScoreRepair, missing_for_repair

__all__ = ["REPAIR_RULES", "ScoreRepair", "missing_for_repair"]
