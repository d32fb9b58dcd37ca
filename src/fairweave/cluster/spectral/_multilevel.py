"""Coarser and coarser versions of a graph, which start and precondition its eigensolver."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from fairweave._compute.contraction import contracted, rows_by_set
from fairweave._compute.csr import Csr
from fairweave._compute.graphs import degrees
from fairweave._compute.kernels import kernel
from fairweave._compute.matmul import product

_COARSEST = 200  # nodes, for a dense solve
_DAMPING = 0.9  # of Jacobi's method. At 1 it would not settle on a bipartite graph.
# Merged nodes overstate a smooth vector's energy, so their answer is too small.
_COARSE_WEIGHT = 2.0


class Level(NamedTuple):
    """The nodes of one graph, and the nodes of the next that they merge into."""

    degree: np.ndarray  # The Laplacian's diagonal.
    mass: np.ndarray
    merge: sparse.csr_array  # (node, coarser node), one 1 in each row
    add_up: sparse.csc_array  # Its transpose.


class Hierarchy:
    """Approximates the problem ``L h = lambda diag(mass) h`` on merged nodes."""

    def __init__(self, graph: sparse.csr_array, mass: np.ndarray, n_vectors: int) -> None:
        self._graph = graph
        self.levels: list[Level] = []
        coarsest = max(_COARSEST, 4 * n_vectors)
        while (n := graph.shape[0]) > coarsest:
            # Merge about a neighborhood's worth, but leave the dense solve enough nodes.
            size = int(np.clip(graph.nnz // (2 * n), 4, 32))
            parents, coarse = _coarsen(graph, min(size, 1 + 3 * n // (2 * coarsest)))
            merge = sparse.csr_array((np.ones(n), parents, np.arange(n + 1)))
            self.levels.append(Level(degrees(graph), mass, merge, merge.T))
            graph = coarse
            mass = np.bincount(parents, mass)
        laplacian = np.diag(degrees(graph)) - graph.toarray()
        values, self._vectors = linalg.eigh(laplacian, np.diag(mass))
        self._values = np.maximum(values, 0)

    def start(self, n_vectors: int) -> np.ndarray:
        """Return up to `n_vectors` of the coarsest graph's lowest eigenvectors, on all nodes."""
        vectors = self._vectors[:, :n_vectors]
        for level in reversed(self.levels):
            vectors = level.merge @ vectors
        return vectors

    def solve(self, right: np.ndarray, shift: float, depth: int = 0) -> np.ndarray:
        """Roughly solve ``(L + shift diag(mass)) h = right``: one Jacobi step on every level."""
        if depth == len(self.levels):
            return self._vectors @ (self._vectors.T @ right / (self._values + shift)[:, None])
        degree, mass, merge, add_up = self.levels[depth]
        result = merge @ self.solve(add_up @ right, shift, depth + 1)
        result += right / (degree + shift * mass)[:, None]
        return result

    def solve_and_smooth(self, right: np.ndarray, shift: float, n_steps: int) -> np.ndarray:
        """As `solve`, but closer: `n_steps` more Jacobi steps follow on the graph itself."""
        degree, mass, merge, add_up = self.levels[0]
        diagonal = degree + shift * mass
        first_step = right * (_DAMPING / diagonal)[:, None]
        result = merge @ (_COARSE_WEIGHT * self.solve(add_up @ right, shift, 1))
        result += first_step
        kept = diagonal * (1 - _DAMPING) / _DAMPING
        ones = np.ones(len(degree))
        for _ in range(n_steps):
            result = product(self._graph, result, kept, before=ones, after=_DAMPING / diagonal)
            result += first_step
        return result


def merge_nodes(graph: sparse.csr_array, size: int) -> np.ndarray:
    """Merge neighboring nodes into sets of about `size`, and return each node's set."""
    parents = np.full(graph.shape[0], -1, np.int32)
    _merge(graph.indptr, graph.indices, graph.data, size, parents)
    return parents


def _coarsen(graph: sparse.csr_array, size: int) -> tuple[np.ndarray, sparse.csr_array]:
    """Return `merge_nodes`, and the graph of the sets."""
    parents = merge_nodes(graph, size)
    n = int(parents.max()) + 1
    sets = rows_by_set(parents, n)
    coarse = contracted(Csr.of(graph, np.float64), sets, parents, n, drop_diagonal=True)
    arrays = coarse.data, coarse.indices.view(np.int32), coarse.indptr.astype(np.int32)
    return parents, sparse.csr_array(arrays, (n, n))


@kernel
def _merge(
    indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, size: int, parents: np.ndarray
) -> None:
    """Each free node takes free neighbors along its heavy edges, or else joins its heaviest."""
    n_sets = 0
    n_isolated = 0
    isolated_set = -1
    for node in range(len(parents)):
        if parents[node] >= 0:
            continue
        heaviest = 0.0
        partner = -1
        for entry in range(indptr[node], indptr[node + 1]):
            if weights[entry] > heaviest and indices[entry] != node:
                heaviest = weights[entry]
                partner = indices[entry]
        parents[node] = n_sets
        n_taken = 1
        for entry in range(indptr[node], indptr[node + 1]):
            if n_taken < size and parents[indices[entry]] < 0 and weights[entry] > heaviest / 4:
                parents[indices[entry]] = n_sets
                n_taken += 1
        if n_taken > 1:
            n_sets += 1
        elif partner >= 0:
            parents[node] = parents[partner]
        else:  # Nodes without edges pair up, so that every level is at most half as large.
            if n_isolated % 2 == 0:
                isolated_set = n_sets
                n_sets += 1
            parents[node] = isolated_set
            n_isolated += 1
