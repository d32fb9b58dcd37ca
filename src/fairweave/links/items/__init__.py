"""A recommender of items: graph filters find each user's candidates for the list policy."""

from fairweave.links.items._estimator import FairRecommender

__all__ = ["FairRecommender"]
