"""The gap between the mean logits of same-group and cross-group pairs, without listing pairs.

Either gap is a quadratic form of the embedding, so it is half the product with its own gradient.
A node of unknown group is in no pair.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from fairweave._inputs.groups import Groups
from fairweave._inputs.pairs import CROSS, N_PAIR_TYPES, SAME, pair_types
from fairweave.errors import InputError, Option

Gap = Callable[[np.ndarray], tuple[float, np.ndarray]]  # From an array to a value and its gradient.


def known_members(groups: Groups) -> sparse.csr_array:
    """Return the 0/1 matrix of shape (known groups that have a member, nodes)."""
    nodes = np.flatnonzero(~groups.unknown[groups.codes])
    present, codes = np.unique(groups.codes[nodes], return_inverse=True)
    return sparse.csr_array((np.ones(len(nodes)), (codes, nodes)), (len(present), len(groups)))


def all_pairs_gap(groups: Groups) -> Gap:
    """Return the gap over all ordered pairs, (i, i) included, at the cost of the groups' sums."""
    members = known_members(groups)
    sizes = members.sum(axis=1)
    if len(sizes) < 2:
        raise InputError(f"A gap needs nodes of two known groups, but there are {len(sizes)}.")
    n_same = sizes @ sizes
    n_cross = sizes.sum() ** 2 - n_same

    def gap(embedding: np.ndarray) -> tuple[float, np.ndarray]:
        sums = members @ embedding
        half_gradient = sums / n_same - (sums.sum(axis=0) - sums) / n_cross
        return float(np.vdot(sums, half_gradient)), members.T @ (2 * half_gradient)

    return gap


def edge_types(graph: sparse.csr_array, groups: Groups) -> np.ndarray:
    """Return the `pair_types` of a graph's stored entries."""
    return pair_types(np.array(graph.tocoo().coords).T, groups)


def edge_gap(graph: sparse.csr_array, groups: Groups) -> Gap:
    """Return the gap over the edges of a symmetric graph. Each counts once, whatever its weight."""
    types = edge_types(graph, groups)
    counts = np.bincount(types, minlength=N_PAIR_TYPES)
    if not (counts[SAME] and counts[CROSS]):
        raise InputError(
            "The gap over edges needs same-group and cross-group edges. Use ",
            Option("objective", "'all_pairs'"),
            ".",
        )
    shares = (types == SAME) / counts[SAME] - (types == CROSS) / counts[CROSS]
    quadratic_form = sparse.csr_array((shares, graph.indices, graph.indptr), graph.shape)

    def gap(embedding: np.ndarray) -> tuple[float, np.ndarray]:
        half_gradient = quadratic_form @ embedding
        return float(np.vdot(embedding, half_gradient)), 2 * half_gradient

    return gap
