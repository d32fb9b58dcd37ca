"""The one form of score that lists can be searched by."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairweave._compute.simd import LANES
from fairweave.links.search._network import Network
from fairweave.links.search._pair_inputs import NodeData
from fairweave.links.search._walks import N_SIGNALS, walks_on


class Scorer(NamedTuple):
    """A pair's logit, from its two nodes' vectors and from the `signals` of their walks::

    (vectors[source] * vectors[target]) @ vector_weights + signals @ signal_weights + intercept

    If the `network` has inputs, that sum only guides the search, and the network gives the logit.
    """

    nodes: NodeData
    vector_weights: np.ndarray
    signal_weights: np.ndarray
    intercept: float
    network: Network

    @classmethod
    def of_embedding(
        cls, embedding: np.ndarray, weights: np.ndarray | float = 1.0, intercept: float = 0.0
    ) -> "Scorer":
        """Return the score ``(embedding[source] * embedding[target]) @ weights + intercept``."""
        n_nodes, width = embedding.shape
        vectors = np.zeros((n_nodes, width + -width % LANES), np.float32)
        vectors[:, :width] = embedding
        vector_weights = np.zeros(vectors.shape[1], np.float32)
        vector_weights[:width] = weights
        no_walks = walks_on(sparse.csr_array((n_nodes, n_nodes)), 0)
        no_traits = np.empty((n_nodes, 0), np.float32)
        nodes = NodeData(vectors, np.zeros(1, np.int64), no_walks, no_traits)
        return cls(nodes, vector_weights, np.zeros(N_SIGNALS), intercept, Network.zeros(0))
