"""From a graph to scores for pairs of nodes, and from anyone's scores to fairer scores and lists.

A `LinkModel` (`predictor`, `fairadj`) scores pairs and finds candidates by `search`. `repair`
changes any model's scores, and `lists` turns any model's candidates into lists.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
