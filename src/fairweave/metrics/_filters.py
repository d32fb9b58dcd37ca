"""Graph filters, and how much of the gap between two groups' mean features they leave."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from fairweave._compute.matmul import entry_products
from fairweave._inputs.options import check_options, integer, one_of
from fairweave._inputs.points import Points, as_points
from fairweave.errors import InputError
from fairweave.metrics._graphs import _as_square, check_weights
from fairweave.metrics._scores import defined, ratio

FILTERS = ("mean", "symmetric", "random_walk", "attention")
BLOCK_CELLS = 2**22


def graph_filter(weights: Any, kind: str = "mean", X: Any = None) -> sparse.csr_array:
    """Return the matrix that one layer of a graph network multiplies the features by.

    Parameters
    ----------
    weights : sparse array of shape (n_nodes, n_nodes)
        Weights of 0 or more, with the self-loops in place. No row may be empty.
    kind : {"mean", "symmetric", "random_walk", "attention"}, default="mean"
        "mean" divides each row by its sum. "symmetric" divides by the root of both ends' sums.
        "random_walk" is "mean" without self-loops, except at nodes that have nothing else.
        "attention" is "mean" after scaling each edge by exp(cosine of its ends' features).
    X : array-like or sparse array of shape (n_nodes, n_features), optional
        Attention needs it.
    """
    check_options({"kind": one_of(*FILTERS)}, kind=kind)
    matrix = _as_square(weights).astype(np.float64)
    check_weights(matrix)
    n, counts, degrees = matrix.shape[0], np.diff(matrix.indptr), matrix.sum(axis=1)
    if not degrees.all():
        raise InputError(f"Row {degrees.argmin()} has no weight. Give each node a self-loop.")
    if kind == "random_walk":
        is_loop = np.repeat(np.arange(n), counts) == matrix.indices
        has_more = _with_data(matrix, matrix.data * ~is_loop).sum(axis=1) > 0
        matrix.data[is_loop & np.repeat(has_more, counts)] = 0
    elif kind == "attention":
        if X is None:
            raise InputError("The attention filter needs the features X.")
        matrix.data *= np.exp(_cosines(node_features(X, n), matrix))
    scale = np.repeat(matrix.sum(axis=1), counts)
    if kind == "symmetric":
        scale = np.sqrt(scale * degrees[matrix.indices])
    return _with_data(matrix, matrix.data / scale)


def contraction(matrix: Any, X: Any, in_group: Any, n_layers: int = 1) -> tuple[float | None, ...]:
    """Return the gap between two groups' means after each layer, as a share of the gap before.

    `matrix` is a `graph_filter`, and `in_group` is True for the nodes of one group. Below 1 the
    filter draws the groups together. Each share is None if the means start equal.
    """
    check_options({"n_layers": integer(1)}, n_layers=n_layers)
    matrix = _as_square(matrix)
    X = node_features(X, matrix.shape[0])
    # Filtering the contrast, not the features, keeps sparse features sparse.
    contrasts = [np.subtract(*mean_weights(in_group, X.shape[0]))]
    for _ in range(n_layers):
        contrasts.append(contrasts[-1] @ matrix)
    gaps = np.linalg.norm(np.array(contrasts) @ X, axis=1)
    is_rounding = gaps[0] <= 1e-12 * max(X.max(), -X.min())
    return tuple(map(defined, ratio(gaps[1:], 0 if is_rounding else gaps[0])))


def mean_weights(in_group: Any, n_nodes: int) -> np.ndarray:
    """Return two rows, which average over the group and over the other nodes."""
    in_group = np.asarray(in_group)
    if in_group.dtype != bool or in_group.shape != (n_nodes,) or not 0 < in_group.sum() < n_nodes:
        raise InputError(f"in_group must be {n_nodes:,} booleans, some True and some False.")
    sides = np.array([in_group, ~in_group])
    return sides / sides.sum(1, keepdims=True)


def node_features(X: Any, n_nodes: int) -> Points:
    """Return `as_points` of one row for each node."""
    X = as_points(X)
    if X.shape[0] != n_nodes:
        raise InputError(f"The features have {X.shape[0]:,} rows, but there are {n_nodes:,} nodes.")
    return X


def _with_data(matrix: sparse.csr_array, data: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((data, matrix.indices, matrix.indptr), matrix.shape)


def _cosines(X: Points, pattern: sparse.csr_array) -> np.ndarray:
    X = normalize(X)
    if not sparse.issparse(X):
        return entry_products(pattern, X, X)
    (u, v), widths = pattern.tocoo().coords, np.diff(X.indptr) + 1
    cells = (widths[u] + widths[v]).cumsum()
    cuts = np.flatnonzero(np.diff(cells // BLOCK_CELLS)) + 1
    parts = zip(np.split(u, cuts), np.split(v, cuts), strict=True)
    return np.concatenate([(X[a] * X[b]).sum(1) for a, b in parts])
