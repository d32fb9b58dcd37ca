"""The evidence for a link in an undirected graph.

Only here does the predictor take (u, v) and (v, u) for one pair.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairweave.links.predictor._profiles import N_HOPS, StartingProfiles, cosines, smooth
from fairweave.links.search import N_SIGNALS, Scorer, Walks, signals_of, walks_on


class UndirectedEvidence(NamedTuple):
    """What one graph and its nodes' features say about any pair. It holds no groups."""

    profiles: np.ndarray  # (node, hop, column)
    block_bounds: np.ndarray  # See `StartingProfiles`.
    walks: Walks

    @classmethod
    def of(
        cls, graph: sparse.csr_array, start: StartingProfiles, n_steps: int
    ) -> "UndirectedEvidence":
        """Smooth the profiles over a graph, and keep up to `n_steps` steps from each node."""
        return cls(smooth(graph, start), start.block_bounds, walks_on(graph, n_steps))

    @property
    def n_inputs(self) -> int:
        """The number of columns of `inputs`."""
        return N_HOPS * (len(self.block_bounds) - 1) + N_SIGNALS

    def inputs(self, pairs: np.ndarray) -> np.ndarray:
        """Return the logistic model's inputs for each pair: its cosines, then its signals."""
        # Walks through hubs are cut short, so the signals would depend on which end starts.
        pairs = np.sort(pairs, axis=1)
        similarities = cosines(self.profiles, self.block_bounds, pairs)
        return np.hstack([similarities, signals_of(self.walks, pairs)])

    def scorer(self, coef: np.ndarray, intercept: float) -> Scorer:
        """Return ``inputs(pairs) @ coef + intercept`` in the form that can be searched."""
        by_block = coef[:-N_SIGNALS].reshape(N_HOPS, -1)
        by_column = np.repeat(by_block, np.diff(self.block_bounds), axis=1)
        return Scorer(
            vectors=self.profiles.reshape(len(self.profiles), -1),
            vector_weights=by_column.astype(np.float32).ravel(),
            walks=self.walks,
            signal_weights=coef[-N_SIGNALS:],
            intercept=intercept,
        )


def both_directions(edges: np.ndarray) -> np.ndarray:
    """Return the (source, target) pairs that edges stand for: each end should find the other."""
    return np.vstack([edges, edges[:, ::-1]])
