"""Measures of a graph against a labelling of its nodes."""

from typing import Any

import numpy as np
from scipy import sparse

from fairweave._compute.kernels import kernel
from fairweave._inputs.groups import encode_groups
from fairweave._inputs.options import check_options, number
from fairweave.errors import InputError
from fairweave.metrics._labels import encode_labels


def normalized_cut(graph: Any, labels: Any) -> float | None:
    """Return the sum over clusters of the share of their edge weight that leaves them.

    To compare clusterings, score them all on the same graph.

    Parameters
    ----------
    graph : sparse array of shape (n_rows, n_rows)
        Weights of 0 or more. It is scored as given: a row holds a node's outgoing edges.
    labels : array-like of shape (n_rows,)
        Each row's cluster.

    Returns
    -------
    float or None
        From 0 to the number of clusters; lower is better. None if a cluster has no edge.

    Examples
    --------
    >>> normalized_cut([[0, 3, 0], [3, 0, 2], [0, 2, 0]], [0, 0, 1])
    1.25
    """
    graph = _as_square(graph)
    clusters = encode_labels(labels, n_rows=graph.shape[0])
    check_weights(graph)
    cut, volume = np.zeros((2, len(clusters.names)))
    _add_cuts(graph.indptr, graph.indices, graph.data, clusters.codes, cut, volume)
    return float((cut / volume).sum()) if volume.size and volume.all() else None


@kernel
def _add_cuts(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    codes: np.ndarray,
    cut: np.ndarray,
    volume: np.ndarray,
) -> None:
    for row in range(len(codes)):
        own, leaving, degree = codes[row], 0.0, 0.0
        for edge in range(indptr[row], indptr[row + 1]):
            degree += weights[edge]
            leaving += weights[edge] * (codes[indices[edge]] != own)
        cut[own] += leaving
        volume[own] += degree


def fair_neighborhood_share(
    graph: Any, *, sensitive_features: Any, alpha: float = 0.8
) -> float | None:
    """Return the share of nodes with ``other-group neighbors >= alpha * own-group neighbors``.

    Parameters
    ----------
    graph : sparse array of shape (n_rows, n_rows)
        A row's stored entries are its neighbors, stored zeros too, but never itself.
    sensitive_features : array-like of shape (n_rows,) or (n_rows, n_columns)
        Each row's group. As in the graph builders, "unknown" is a group of its own.
    alpha : float, default=0.8

    Returns
    -------
    float or None
        The share among nodes that have a neighbor. None without any, or with one group.
    """
    check_options({"alpha": number(0)}, alpha=alpha)
    graph = _as_square(graph)
    groups = encode_groups(sensitive_features, n_rows=graph.shape[0])
    same, other = np.zeros((2, len(groups)), np.int64)
    _count_neighbors(graph.indptr, graph.indices, groups.codes, np.full_like(same, -1), same, other)
    linked = same + other > 0
    if len(groups.names) < 2 or not linked.any():
        return None
    # In floating point 0.28 * 25 exceeds 7.
    return float(np.mean(other[linked] >= alpha * same[linked] * (1 - 1e-12)))


@kernel
def _count_neighbors(
    indptr: np.ndarray,
    indices: np.ndarray,
    codes: np.ndarray,
    seen_by: np.ndarray,
    same: np.ndarray,
    other: np.ndarray,
) -> None:
    for row in range(len(codes)):
        seen_by[row] = row
        for edge in range(indptr[row], indptr[row + 1]):
            node = indices[edge]
            if seen_by[node] != row:  # neither the row itself nor an entry stored twice
                seen_by[node] = row
                same[row] += codes[node] == codes[row]
                other[row] += codes[node] != codes[row]


def check_weights(graph: sparse.csr_array) -> None:
    """Refuse weights that are negative or not finite."""
    weights = graph.data
    if weights.size and not 0 <= weights.min() <= weights.max() < np.inf:
        first = np.argmin(np.isfinite(weights) & (weights >= 0))
        row = np.searchsorted(graph.indptr, first, side="right") - 1
        raise InputError(f"Row {row} of the graph has the weight {weights[first]}. Use 0 or more.")


def _as_square(graph: Any) -> sparse.csr_array:
    graph = sparse.csr_array(graph)
    if graph.ndim != 2 or graph.shape[0] != graph.shape[1]:
        raise InputError(f"A graph must be a square matrix, not one of shape {graph.shape}.")
    return graph
