"""The one form of score that lists can be searched by."""

from typing import NamedTuple

import numpy as np

from fairweave.links._walks import Walks


class Scorer(NamedTuple):
    """A logit: the weighted product of two nodes' vectors, plus their weighted `signals`."""

    vectors: np.ndarray  # (node, a whole number of LANES), float32
    vector_weights: np.ndarray
    walks: Walks
    signal_weights: np.ndarray
    intercept: float
