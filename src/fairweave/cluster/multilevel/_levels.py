"""Coarser and coarser versions of a graph, whose nodes are tightly knit sets of the given ones."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairweave._compute.graphs import degrees, is_unweighted
from fairweave._compute.kernels import kernel, unsigned
from fairweave._compute.simd import prefetch
from fairweave.cluster.balance._constraints import Constraints, Csr, Units

_LEAST_WEIGHT = 1e-4  # A row of weight 0 still goes with its neighbors.
_PREFETCH_DISTANCE = 8  # rows


class Level(NamedTuple):
    """A graph whose nodes stand for sets of rows."""

    edges: Csr  # Symmetric, and without the edges inside a node.
    units: Units  # Only the finest level has keys.
    volumes: np.ndarray  # The total degree of each node's rows.

    @property
    def sizes(self) -> np.ndarray:
        """The rows in each node."""
        return self.units.sizes


def finest_level(graph: sparse.csr_array, constraints: Constraints) -> Level:
    """Return the level with one node for each unit. The rows' edges get a mean weight of 1."""
    if constraints.row_weights is not None:
        # A row of weight w counts as w copies, each with all of its edges.
        scaling = sparse.diags_array(np.maximum(constraints.row_weights, _LEAST_WEIGHT))
        graph = sparse.csr_array(scaling @ graph @ scaling)
    if not is_unweighted(graph):  # Sums of extreme weights could overflow.
        graph = sparse.csr_array(
            (graph.data / graph.data.max(), graph.indices, graph.indptr), graph.shape
        )
    mean_weight = graph.data.mean()
    weights = np.empty(graph.nnz, np.float32)
    np.divide(graph.data, mean_weight, out=weights, casting="same_kind")
    indices = graph.indices.astype(np.int32, copy=False).view(np.uint32)
    edges = Csr(graph.indptr.astype(np.int64), indices, weights)
    volumes = degrees(graph) / mean_weight
    if constraints.unit_of_row is not None:
        parents = constraints.unit_of_row.astype(np.int32)
        by_unit = np.argsort(parents, kind="stable")
        edges = _contracted(edges, parents, by_unit, parents, len(constraints), drop_diagonal=True)
        volumes = np.bincount(parents, volumes)
    return Level(edges, constraints.units, volumes)


def coarsen(
    level: Level, labels: np.ndarray, resolution: float, size_max: float, rng: np.random.Generator
) -> tuple[Level, np.ndarray]:
    """Merge nodes that share a label, and return the coarser level and each node's place in it."""
    n_nodes = len(labels)
    parents = np.arange(n_nodes, dtype=np.int32)
    order = visiting_order(n_nodes, rng)
    n_sets = _merge_nodes(level, labels, order, resolution / level.volumes.sum(), size_max, parents)
    by_set = np.argsort(parents.astype(np.min_scalar_type(n_sets)), kind="stable")
    members = level.units.members
    n_columns = int(members.indices.max()) + 1
    same_columns = np.arange(n_columns, dtype=np.int32)
    no_keys = Csr(np.zeros(n_sets + 1, np.int64), np.empty(0, np.uint32), np.empty(0, np.float32))
    units = Units(
        members=_contracted(members, parents, by_set, same_columns, n_columns),
        keys=no_keys,
        masses=np.bincount(parents, level.units.masses),
        sizes=np.bincount(parents, level.sizes),
    )
    edges = _contracted(level.edges, parents, by_set, parents, n_sets, drop_diagonal=True)
    coarse = Level(edges, units, np.bincount(parents, level.volumes))
    return coarse, parents


def visiting_order(n_nodes: int, rng: np.random.Generator) -> np.ndarray:
    """Return the nodes in short runs of random order, which is kind to the cache."""
    length = 1 + min(n_nodes // 2048, 15)
    starts = rng.permutation(np.arange(0, n_nodes, length, dtype=np.uint32))
    order = (starts[:, None] + np.arange(length, dtype=np.uint32)).ravel()
    return order[order < n_nodes]


def _contracted(
    matrix: Csr,
    parents: np.ndarray,
    by_set: np.ndarray,
    new_columns: np.ndarray,
    n_columns: int,
    drop_diagonal: bool = False,
) -> Csr:
    """Add up the rows that share a parent, and the columns that share a new number."""
    n_rows = int(parents[by_set[-1]]) + 1
    room = min(len(matrix.data), n_rows * n_columns) + 1
    out = Csr(np.zeros(n_rows + 1, np.int64), np.empty(room, np.uint32), np.empty(room, np.float32))
    _add_up(matrix, parents, by_set, new_columns, drop_diagonal, np.zeros(n_columns), out)
    return Csr(out.indptr, out.indices[: out.indptr[-1]], out.data[: out.indptr[-1]])


@kernel
def _merge_nodes(
    level: Level,
    labels: np.ndarray,
    order: np.ndarray,
    expected: float,
    size_max: float,
    parents: np.ndarray,
) -> int:
    """Let each node that is still alone join the set that raises modularity most, as Leiden does.

    `expected` times two volumes is the weight that chance would put between them. Returns the
    number of sets, and numbers them from 0 in `parents`.
    """
    indptr, indices, weights = level.edges
    own_sizes = level.units.sizes
    volumes, sizes = level.volumes.copy(), own_sizes.copy()
    links = np.zeros(len(parents), np.float32)
    touched = np.empty(len(parents) + 1, np.uint32)
    for node in order:
        if sizes[node] != own_sizes[node]:
            continue
        n_touched = unsigned(0)
        for entry in range(unsigned(indptr[node]), unsigned(indptr[node + 1])):
            other = unsigned(parents[indices[entry]])
            touched[n_touched] = other
            n_touched += unsigned(links[other] == 0)
            links[other] += weights[entry] + np.float32(1e-30)
        best = unsigned(node)
        best_gain = 0.0
        for at in range(n_touched):
            other = unsigned(touched[at])
            gain = links[other] - expected * volumes[node] * volumes[other]
            links[other] = 0
            if gain <= best_gain or labels[other] != labels[node]:
                continue
            if sizes[other] + sizes[node] <= size_max:
                best = other
                best_gain = gain
        if best != node:
            parents[node] = best
            volumes[best] += volumes[node]
            sizes[best] += sizes[node]
            sizes[node] = 0
    n_sets = 0
    for node in range(len(parents)):
        touched[node] = n_sets
        n_sets += sizes[node] > 0
    for node in range(len(parents)):
        parents[node] = touched[parents[node]]
    return n_sets


@kernel
def _add_up(
    matrix: Csr,
    parents: np.ndarray,
    by_set: np.ndarray,
    new_columns: np.ndarray,
    drop_diagonal: bool,
    sums: np.ndarray,
    out: Csr,
) -> None:
    """The loop of `_contracted`. `sums` is zeros, and a zero marks a column not yet met."""
    indptr, indices, data = matrix
    out_indptr, out_indices, out_data = out
    size = unsigned(0)
    for place, row in enumerate(by_set):
        # The rows come in no order, so each would otherwise wait for memory.
        later = indptr[by_set[min(place + _PREFETCH_DISTANCE, len(by_set) - 1)]]
        prefetch(indices, later)
        prefetch(data, later)
        parent = parents[row]
        if drop_diagonal:
            sums[parent] = 1  # It then never counts as new.
        for entry in range(unsigned(indptr[row]), unsigned(indptr[row + 1])):
            column = unsigned(new_columns[indices[entry]])
            out_indices[size] = column
            size += unsigned(sums[column] == 0)
            sums[column] += data[entry] + 1e-300
        if place + 1 == len(by_set) or parents[by_set[place + 1]] != parent:
            for entry in range(unsigned(out_indptr[parent]), size):
                out_data[entry] = sums[out_indices[entry]]
                sums[out_indices[entry]] = 0
            if drop_diagonal:
                sums[parent] = 0
            out_indptr[parent + 1] = size
