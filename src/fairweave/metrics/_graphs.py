"""Measures of a graph against a labelling of its nodes."""

from typing import Any

import numpy as np

from fairweave._compute.kernels import kernel
from fairweave._inputs.adjacency import align_with_graph
from fairweave._inputs.groups import encode_groups
from fairweave._inputs.options import check_options, number
from fairweave.metrics._noise import without_noise
from fairweave.metrics._weights import as_square, check_matrix_weights


def normalized_cut(graph: Any, labels: Any) -> float | None:
    """Return the sum over clusters of the share of their edge weight that leaves them.

    To compare clusterings, score them all on the same graph.

    Parameters
    ----------
    graph : sparse array of shape (n_rows, n_rows)
        Weights of 0 or more. It is scored as given: a row holds a node's outgoing edges.
    labels : array-like of shape (n_rows,)
        Each row's cluster. Rows with -1 (noise) or with no label are left out, with their edges.

    Returns
    -------
    float or None
        From 0 to the number of clusters; lower is better. None if a cluster has no edge.

    See Also
    --------
    silhouette : A measure of fit that needs points and no graph.

    References
    ----------
    .. [1] Shi and Malik, "Normalized Cuts and Image Segmentation", 2000, doi:10.1109/34.868688.

    Examples
    --------
    >>> normalized_cut([[0, 3, 0], [3, 0, 2], [0, 2, 0]], [0, 0, 1])
    1.25
    """
    cut, volume = _cuts_and_volumes(graph, labels)
    return float((cut / volume).sum()) if volume.size and volume.all() else None


def modularity(graph: Any, labels: Any, *, resolution: float = 1.0) -> float | None:
    """Return the share of edge weight inside clusters, less that of random edges of equal degree.

    Parameters
    ----------
    graph : sparse array of shape (n_rows, n_rows)
        An undirected graph: symmetric, with weights of 0 or more.
    labels : array-like of shape (n_rows,)
        Each row's cluster. Rows with -1 (noise) or with no label are left out, with their edges.
    resolution : float, default=1.0
        The weight of the random graph's share. Above 1 favors smaller clusters.

    Returns
    -------
    float or None
        At most 1; higher is better, and 0 is no better than chance. None without edges.

    See Also
    --------
    fairweave.FairCommunities : Looks for the highest modularity among fair clusters.

    Examples
    --------
    >>> modularity([[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0]], [0, 0, 1, 1])
    0.5
    """
    check_options({"resolution": number(0)}, resolution=resolution)
    cut, volume = _cuts_and_volumes(graph, labels)
    total = volume.sum()
    if not total:
        return None
    return float(1 - cut.sum() / total - resolution * ((volume / total) ** 2).sum())


def inside_shares(graph: Any, labels: Any) -> tuple[float | None, ...]:
    """Return, for each cluster, the share of its members' edge weight that stays inside it.

    Parameters
    ----------
    graph, labels
        As for `normalized_cut`.

    Returns
    -------
    tuple of float or None
        In the order of the sorted labels. None for a cluster that has no edge.

    Examples
    --------
    >>> inside_shares([[0, 3, 0], [3, 0, 2], [0, 2, 0]], [0, 0, 1])
    (0.75, 0.0)
    """
    cuts, volumes = _cuts_and_volumes(graph, labels)
    return tuple(
        float(1 - cut / volume) if volume else None
        for cut, volume in zip(cuts, volumes, strict=True)
    )


def _cuts_and_volumes(graph: Any, labels: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the edge weight that leaves each cluster, and all edge weight of its rows."""
    graph, labels = align_with_graph(graph, labels=labels)
    graph = as_square(graph)
    clustered = without_noise(labels, n_rows=graph.shape[0])
    check_matrix_weights(graph)
    graph = clustered.subgraph_of(graph)
    clusters = clustered.clusters
    cut = np.zeros(len(clusters.names))
    volume = np.zeros_like(cut)
    _add_cuts(graph.indptr, graph.indices, graph.data, clusters.codes, cut, volume)
    return cut, volume


@kernel
def _add_cuts(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    codes: np.ndarray,
    cut: np.ndarray,
    volume: np.ndarray,
) -> None:
    """Add each row's weight to its cluster's `volume`, and the part that leaves it to its `cut`."""
    for row in range(len(codes)):
        cluster = codes[row]
        leaving = 0.0
        degree = 0.0
        for edge in range(indptr[row], indptr[row + 1]):
            degree += weights[edge]
            leaving += weights[edge] * (codes[indices[edge]] != cluster)
        cut[cluster] += leaving
        volume[cluster] += degree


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
        The other-group neighbors that a node needs for each neighbor of its own group.

    Returns
    -------
    float or None
        The share among nodes that have a neighbor. None without any, or with under two known
        groups.

    See Also
    --------
    fairweave.fair_kneighbors_graph : Builds a graph with fair neighborhoods.

    References
    ----------
    .. [1] "Incorporating Fairness in Neighborhood Graphs for Fair Spectral Clustering",
       arXiv 2512.09810, Definition 4.

    Examples
    --------
    >>> path = [[0, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 1, 0]]
    >>> fair_neighborhood_share(path, sensitive_features=["a", "a", "b", "b"])
    0.5
    """
    check_options({"alpha": number(0)}, alpha=alpha)
    graph, sensitive_features = align_with_graph(graph, sensitive_features=sensitive_features)
    graph = as_square(graph)
    groups = encode_groups(sensitive_features, n_rows=graph.shape[0])
    same = np.zeros(len(groups), np.int64)
    other = np.zeros_like(same)
    seen_by = np.full_like(same, -1)
    _count_neighbors(graph.indptr, graph.indices, groups.codes, seen_by, same, other)
    has_neighbor = same + other > 0
    if not groups.can_compare or not has_neighbor.any():
        return None
    # In floating point 0.28 * 25 exceeds 7.
    return float(np.mean(other[has_neighbor] >= alpha * same[has_neighbor] * (1 - 1e-12)))


@kernel
def _count_neighbors(
    indptr: np.ndarray,
    indices: np.ndarray,
    codes: np.ndarray,
    seen_by: np.ndarray,
    same: np.ndarray,
    other: np.ndarray,
) -> None:
    """Count each row's neighbors in the `same` and in `other` groups. `seen_by` starts at -1."""
    for row in range(len(codes)):
        seen_by[row] = row
        for edge in range(indptr[row], indptr[row + 1]):
            node = indices[edge]
            if seen_by[node] != row:  # neither the row itself nor an entry stored twice
                seen_by[node] = row
                same[row] += codes[node] == codes[row]
                other[row] += codes[node] != codes[row]
