"""A link predictor that needs no torch."""

from fairweave.links.predictor._estimator import FairLinkPredictor

__all__ = ["FairLinkPredictor"]
