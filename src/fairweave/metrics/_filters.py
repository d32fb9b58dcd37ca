"""Graph filters, and how much of the gap between two groups' mean features they leave."""

from typing import Any

import numpy as np
from scipy import sparse

from fairweave._compute.matmul import entry_products
from fairweave._compute.rows import unit_rows
from fairweave._inputs.adjacency import node_labels
from fairweave._inputs.alignment import align_nodes
from fairweave._inputs.options import check_options, integer, one_of
from fairweave._inputs.points import Points, as_points
from fairweave.errors import InputError, Option
from fairweave.metrics._undefined import defined
from fairweave.metrics._weights import as_square, check_matrix_weights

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

    Returns
    -------
    sparse array of shape (n_nodes, n_nodes)
        It has the stored entries of `weights`.

    See Also
    --------
    contraction : What a filter does to the gap between two groups.

    Examples
    --------
    >>> graph_filter([[1, 3], [3, 1]]).toarray().tolist()
    [[0.25, 0.75], [0.75, 0.25]]
    """
    check_options({"kind": one_of(*FILTERS)}, kind=kind)
    (X,) = align_nodes(node_labels(weights), X=X)
    matrix = as_square(weights).astype(np.float64)
    check_matrix_weights(matrix)
    n_nodes = matrix.shape[0]
    row_lengths = np.diff(matrix.indptr)
    degrees = matrix.sum(axis=1)
    if not degrees.all():
        raise InputError(f"Row {degrees.argmin()} has no weight. Give each node a self-loop.")
    if kind == "random_walk":
        is_loop = np.repeat(np.arange(n_nodes), row_lengths) == matrix.indices
        has_neighbor = _with_data(matrix, matrix.data * ~is_loop).sum(axis=1) > 0
        matrix.data[is_loop & np.repeat(has_neighbor, row_lengths)] = 0
    elif kind == "attention":
        if X is None:
            raise InputError("The attention filter needs the features ", Option("X"), ".")
        matrix.data *= np.exp(_edge_cosines(node_features(X, n_nodes), matrix))
    divisors = np.repeat(matrix.sum(axis=1), row_lengths)
    if kind == "symmetric":
        divisors = np.sqrt(divisors * degrees[matrix.indices])
    return _with_data(matrix, matrix.data / divisors)


def contraction(matrix: Any, X: Any, in_group: Any, n_layers: int = 1) -> tuple[float | None, ...]:
    """Return the gap between two groups' means after each layer, as a share of the gap before.

    Parameters
    ----------
    matrix : sparse array of shape (n_nodes, n_nodes)
        A `graph_filter`.
    X : array-like or sparse array of shape (n_nodes, n_features)
        The nodes' features.
    in_group : array-like of bool, shape (n_nodes,)
        True for the nodes of one group, and False for those of the other.
    n_layers : int, default=1
        How often to apply the filter.

    Returns
    -------
    tuple of float or None
        Below 1, the filter draws the groups together. Each is None if the means start equal.

    See Also
    --------
    averaging_bounds : The bounds on the gap after one layer.

    Examples
    --------
    >>> contraction([[0.75, 0.25], [0.25, 0.75]], [[1], [0]], [True, False], n_layers=2)
    (0.5, 0.25)
    """
    check_options({"n_layers": integer(1)}, n_layers=n_layers)
    X, in_group = align_nodes(node_labels(matrix), X=X, in_group=in_group)
    matrix = as_square(matrix)
    X = node_features(X, matrix.shape[0])
    # Filtering the contrast, not the features, keeps sparse features sparse.
    group_mean, others_mean = mean_weights(in_group, X.shape[0])
    contrasts = [group_mean - others_mean]
    for _ in range(n_layers):
        contrasts.append(contrasts[-1] @ matrix)
    gaps = np.linalg.norm(np.array(contrasts) @ X, axis=1)
    if gaps[0] <= 1e-12 * max(X.max(), -X.min()):  # Only rounding sets the means apart.
        return (None,) * n_layers
    return tuple(defined(gap / gaps[0]) for gap in gaps[1:])


def mean_weights(in_group: Any, n_nodes: int) -> np.ndarray:
    """Return two rows, which average over the group and over the other nodes."""
    in_group = np.asarray(in_group)
    if in_group.dtype != bool or in_group.shape != (n_nodes,) or not 0 < in_group.sum() < n_nodes:
        raise InputError(
            Option("in_group"), f" must be {n_nodes:,} booleans, some True and some False."
        )
    membership = np.array([in_group, ~in_group])
    return membership / membership.sum(axis=1, keepdims=True)


def node_features(X: Any, n_nodes: int) -> Points:
    """Return `as_points` of one row for each node."""
    X = as_points(X)
    if X.shape[0] != n_nodes:
        raise InputError(f"The features have {X.shape[0]:,} rows, but there are {n_nodes:,} nodes.")
    return X


def _with_data(matrix: sparse.csr_array, data: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((data, matrix.indices, matrix.indptr), matrix.shape)


def _edge_cosines(X: Points, graph: sparse.csr_array) -> np.ndarray:
    """Return, for each stored entry of the graph, the cosine of its two ends' features."""
    X = unit_rows(X)
    if not sparse.issparse(X):
        return entry_products(graph, X, X)
    # Gathering both ends' rows copies them, so the edges go in blocks of `BLOCK_CELLS` cells.
    sources, targets = graph.tocoo().coords
    row_cells = np.diff(X.indptr) + 1
    cells_so_far = (row_cells[sources] + row_cells[targets]).cumsum()
    block_starts = np.flatnonzero(np.diff(cells_so_far // BLOCK_CELLS)) + 1
    blocks = zip(np.split(sources, block_starts), np.split(targets, block_starts), strict=True)
    return np.concatenate([(X[first] * X[second]).sum(axis=1) for first, second in blocks])
