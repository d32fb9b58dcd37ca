"""A link predictor without a neural network."""

from fairweave.links.predictor._estimator import FairLinkPredictor

__all__ = ["FairLinkPredictor"]
