"""DBSCAN's view of a radius graph: core points, and the clusters that they connect."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairweave._compute import graphs


class CoreGraph(NamedTuple):
    """The CSR pattern of a radius graph, for kernels. Paths lead only through core points."""

    indptr: np.ndarray
    indices: np.ndarray
    is_core: np.ndarray


class DensityClusters:
    """A core point has `min_samples` rows within the radius, itself included.

    A cluster is a connected set of core points, and the border points next to them. A border
    point can belong to several.
    """

    def __init__(self, graph: sparse.csr_array, min_samples: int) -> None:
        self._graph = graph
        is_core = np.diff(graph.indptr) + 1 >= min_samples
        self.core_graph = CoreGraph(graph.indptr, graph.indices, is_core)

    def count_reachable(self, rows: np.ndarray, is_counted: np.ndarray) -> np.ndarray:
        """Count the marked members of each row's cluster. Only a core point reaches any."""
        clusters, members = self._memberships
        # The last count, which no cluster has, is the 0 for label -1.
        counts = np.bincount(clusters[is_counted[members]], minlength=len(is_counted) + 1)
        return counts[self._labels[rows]]

    @cached_property
    def _labels(self) -> np.ndarray:
        """Each core point's cluster, and -1 for other rows."""
        return graphs.components(self._graph, among=self.core_graph.is_core)

    @cached_property
    def _memberships(self) -> tuple[np.ndarray, np.ndarray]:
        """Every distinct pair of a cluster and a member, as two arrays."""
        n_rows = len(self._labels)
        non_core = np.flatnonzero(~self.core_graph.is_core)
        border_edges = graphs.rows_of(self._graph, non_core).tocoo()
        members = np.r_[np.arange(n_rows), non_core[border_edges.row]]
        clusters = np.r_[self._labels, self._labels[border_edges.col]].astype(np.int64)
        pair_numbers = (clusters * n_rows + members)[clusters >= 0]
        return np.divmod(np.unique(pair_numbers), n_rows)
