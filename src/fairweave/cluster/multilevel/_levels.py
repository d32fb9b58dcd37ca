"""Coarser and coarser versions of a graph, whose nodes are tightly knit sets of the given ones."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairweave._compute.contraction import contracted, rows_by_set
from fairweave._compute.csr import Csr
from fairweave._compute.graphs import degrees, is_unweighted
from fairweave._compute.kernels import kernel, unsigned
from fairweave._compute.simd import prefetch
from fairweave.cluster.balance._constraints import Constraints, Units

_LEAST_WEIGHT = 1e-4  # A row of weight 0 still goes with its neighbors.
_LONGEST_RUN = 256  # nodes that are visited in a row
_ENTRIES_AHEAD = 48  # How far ahead memory is prefetched.
_TINY = np.float32(1e-30)  # Added to a weight, so that a sum of 0 means that there is none.

# A set of nodes that is being merged. One record is one access to memory, where arrays take four.
_SET = np.dtype(
    [
        ("link", np.float32),  # The weight between it and the node that is choosing.
        ("volume", np.float32),
        ("size", np.int32),
        ("label", np.int32),
    ]
)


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
    if is_unweighted(graph):
        weights = np.ones(graph.nnz, np.float32)
        volumes = degrees(graph)
    else:
        scale = 1 / max(graph.data.max(), 1e-300)  # Sums of extreme weights could overflow.
        volumes = graph @ np.full(graph.shape[0], scale)
        mean_weight = volumes.sum() / graph.nnz
        volumes /= mean_weight
        weights = np.empty(graph.nnz, np.float32)
        np.divide(graph.data, mean_weight / scale, out=weights, casting="same_kind")
    indices = graph.indices.astype(np.int32, copy=False).view(np.uint32)
    edges = Csr(graph.indptr.astype(np.int64), indices, weights)
    if constraints.unit_of_row is not None:
        parents = constraints.unit_of_row.astype(np.int32)
        by_unit = rows_by_set(parents, len(constraints))
        edges = contracted(edges, by_unit, parents, len(constraints), drop_diagonal=True)
        volumes = np.bincount(parents, volumes)
    return Level(edges, constraints.units, volumes)


def coarsen(
    level: Level, labels: np.ndarray, resolution: float, size_max: float, rng: np.random.Generator
) -> tuple[Level, np.ndarray]:
    """Merge nodes that share a label, and return the coarser level and each node's place in it."""
    n_nodes = len(labels)
    parents = np.arange(n_nodes, dtype=np.int32)
    order = visiting_order(n_nodes, rng)
    sets = np.zeros(n_nodes, _SET)
    sets["volume"] = level.volumes
    sets["size"] = level.sizes
    sets["label"] = labels
    expected = resolution / level.volumes.sum()
    n_sets = _merge_nodes(level.edges, sets, order, expected, size_max, parents)
    by_set = rows_by_set(parents, n_sets)
    members = level.units.members
    n_columns = int(members.indices.max()) + 1
    same_columns = np.arange(n_columns, dtype=np.int32)
    no_keys = Csr(np.zeros(n_sets + 1, np.int64), np.empty(0, np.uint32), np.empty(0, np.float32))
    units = Units(
        members=contracted(members, by_set, same_columns, n_columns),
        keys=no_keys,
        masses=np.bincount(parents, level.units.masses),
        sizes=np.bincount(parents, level.sizes),
    )
    edges = contracted(level.edges, by_set, parents, n_sets, drop_diagonal=True)
    coarse = Level(edges, units, np.bincount(parents, level.volumes))
    return coarse, parents


def visiting_order(n_nodes: int, rng: np.random.Generator) -> np.ndarray:
    """Return the nodes in runs of consecutive ones, shuffled. Runs are kind to the cache."""
    length = min(1 + n_nodes // 2048, _LONGEST_RUN)
    starts = rng.permutation(np.arange(0, n_nodes, length, dtype=np.uint32))
    order = (starts[:, None] + np.arange(length, dtype=np.uint32)).ravel()
    return order[order < n_nodes]


@kernel
def _merge_nodes(
    edges: Csr,
    sets: np.ndarray,
    order: np.ndarray,
    expected: float,
    size_max: float,
    parents: np.ndarray,
) -> int:
    """Let each node that is still alone join the set that raises modularity most, as Leiden does.

    `sets` starts with a `_SET` for each node. `expected` times two volumes is the weight that
    chance would put between them. Returns the number of sets, and numbers them from 0 in `parents`.
    """
    indptr, indices, weights = edges
    last_entry = unsigned(len(indices) - 1)
    is_alone = np.ones(len(parents), np.bool_)
    touched = np.empty(len(parents) + 1, np.uint32)
    for node in order:
        if not is_alone[node]:
            continue
        n_touched = unsigned(0)
        for entry in range(unsigned(indptr[node]), unsigned(indptr[node + 1])):
            prefetch(parents, indices[min(entry + unsigned(_ENTRIES_AHEAD), last_entry)])
            other = unsigned(parents[indices[entry]])
            touched[n_touched] = other
            n_touched += unsigned(sets[other].link == 0)
            sets[other].link += weights[entry] + _TINY
        own = sets[node]
        expected_per_volume = np.float32(expected * own.volume)
        best = unsigned(node)
        best_gain = np.float32(0)
        for at in range(n_touched):
            other = unsigned(touched[at])
            target = sets[other]
            gain = target.link - expected_per_volume * target.volume
            target.link = 0
            if gain <= best_gain or target.label != own.label:
                continue
            if target.size + own.size <= size_max:
                best = other
                best_gain = gain
        if best != node:
            parents[node] = best
            is_alone[best] = False
            sets[best].volume += own.volume
            sets[best].size += own.size
    n_sets = 0
    for node in range(len(parents)):
        touched[node] = n_sets
        n_sets += parents[node] == node
    for node in range(len(parents)):
        parents[node] = touched[parents[node]]
    return n_sets
