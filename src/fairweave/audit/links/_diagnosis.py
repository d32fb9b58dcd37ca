"""What a graph's structure does to the gap between groups, before any model is trained."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fairweave import metrics
from fairweave._compute.threads import each, use_threads
from fairweave._inputs.adjacency import as_weight_matrix, graph_with_groups
from fairweave._inputs.alignment import align_nodes
from fairweave._inputs.graph_containers import node_labels
from fairweave._inputs.groups import Groups
from fairweave._inputs.options import check_options, integer
from fairweave._inputs.pairs import CROSS, NEITHER, pair_types
from fairweave.audit._coverage import Coverage
from fairweave.audit._findings import Findings

RULES = {"n_layers": integer(1), "max_groups": integer(1)}


@dataclass(frozen=True)
class Contraction:
    """The share of the gap in mean features that is left after 1, 2, ... layers of a filter."""

    filter: str
    by_layer: tuple[float | None, ...]


@dataclass(frozen=True)
class Contrast:
    """One group against all other nodes.

    Attributes
    ----------
    score : ScoreBound
        Proposition 4.1, for the embedding, or else for the features themselves.
    averaging : AveragingBounds
        Theorem 4.1.
    layer : ScoreBound
        The one-layer bound.
    """

    group: str
    n_nodes: int
    score: metrics.ScoreBound
    averaging: metrics.AveragingBounds
    layer: metrics.ScoreBound
    contractions: tuple[Contraction, ...]


@dataclass(frozen=True)
class GraphDiagnosis(Findings):
    """A graph's mixing of groups, and the bounds that follow. See docs/link-audit.md.

    Attributes
    ----------
    n_features : int or None
        None without features. Each contrast then uses membership of its group as the feature.
    is_row_stochastic : bool
        Whether the matrix was taken as it is, as a filter with its own self-loops.
    edge_cross_share : float or None
        The share of edges that cross groups, among those between known groups.
    edge_coverage : Coverage
        Those edges, out of all.
    node_coverage : Coverage
        The nodes of known group. The rest count among each contrast's other nodes.
    contrasts : tuple of Contrast
        One for each of the largest known groups, or just one where two groups hold every node.
        None at all with under two known groups.
    """

    n_nodes: int
    n_edges: int
    n_features: int | None
    groups: tuple[str, ...]
    group_sizes: tuple[int, ...]
    is_row_stochastic: bool
    edge_cross_share: float | None
    edge_coverage: Coverage
    node_coverage: Coverage
    contrasts: tuple[Contrast, ...]


def diagnose_graph(
    adjacency: Any,
    X: Any = None,
    *,
    sensitive_features: Any,
    embedding: Any = None,
    W: Any = None,
    activation: str = "linear",
    n_layers: int = 3,
    max_groups: int = 20,
) -> GraphDiagnosis:
    """Measure how much of the gap between groups survives averaging over a graph.

    The bounds are for two groups, so each group is set against all other nodes, among them
    those of unknown group.

    Parameters
    ----------
    adjacency : graph
        Each node gets a self-loop of weight 1. A matrix whose rows sum to 1, and which is
        asymmetric or has self-loops, is a filter already and is taken as it is.
    X : array-like or sparse array of shape (n_nodes, n_features), optional
        By default, one feature that is 1 in the group and 0 outside it.
    sensitive_features : array-like of shape (n_nodes,) or (n_nodes, n_columns)
        Each node's group.
    embedding : array-like of shape (n_nodes, n_dimensions), optional
        A model's node vectors, for Proposition 4.1. By default, `X`.
    W : array-like of shape (n_features, n_outputs), optional
        The weights of the layer in the one-layer bound. By default, the identity.
    activation : {"linear", "relu", "tanh"}, default="linear"
        The activation of that layer.
    n_layers : int, default=3
        How often to apply each filter.
    max_groups : int, default=20
        How many of the largest groups get a contrast.

    Returns
    -------
    GraphDiagnosis
        The share of edges that cross groups and, for each group, the exact gaps with their bounds.

    See Also
    --------
    audit_links : The gaps in a trained model's scores.
    fairweave.metrics.averaging_bounds : One group's bounds, for any weights.

    References
    ----------
    .. [1] Li et al., "On Dyadic Fairness: Exploring and Mitigating Bias in Graph Connections",
       ICLR 2021.

    Examples
    --------
    >>> path = [[0, 1], [1, 2], [2, 3]]
    >>> (contrast,) = diagnose_graph(path, sensitive_features=["a", "a", "b", "b"]).contrasts
    >>> round(contrast.averaging.exact, 3)
    0.667
    """
    check_options(RULES, n_layers=n_layers, max_groups=max_groups)
    X, embedding, sensitive_features = align_nodes(
        node_labels(adjacency), X=X, embedding=embedding, sensitive_features=sensitive_features
    )
    graph, groups = graph_with_groups(adjacency, sensitive_features)
    n_nodes = len(groups)
    if X is not None:
        X = metrics.node_features(X, n_nodes)
    if embedding is not None:
        embedding = metrics.node_features(embedding, n_nodes)

    is_filter = _is_filter(adjacency, n_nodes)
    weights = as_weight_matrix(adjacency) if is_filter else graph + sparse.eye_array(n_nodes)
    kinds = ("mean", "attention") if is_filter else metrics.FILTERS
    # Without features, attention goes by membership of the group, so each contrast has its own.
    shared_kinds = [kind for kind in kinds if X is not None or kind != "attention"]
    shared_filters = {kind: metrics.graph_filter(weights, kind, X) for kind in shared_kinds}

    def contrast(group: int) -> Contrast:
        in_group = groups.codes == group
        features = X
        filters = dict(shared_filters)
        if X is None:
            features = in_group[:, None].astype(float)
            one_hot = np.column_stack([in_group, ~in_group])
            filters["attention"] = metrics.graph_filter(weights, "attention", one_hot)
        return Contrast(
            group=groups.names[group],
            n_nodes=int(in_group.sum()),
            score=metrics.score_bound(features if embedding is None else embedding, in_group),
            averaging=metrics.averaging_bounds(weights, features, in_group),
            layer=metrics.layer_bound(weights, features, in_group, W=W, activation=activation),
            contractions=tuple(
                Contraction(kind, metrics.contraction(matrix, features, in_group, n_layers))
                for kind, matrix in filters.items()
            ),
        )

    with use_threads(-1):
        contrasts = each(contrast, _groups_to_contrast(groups, max_groups))
    edge_types = pair_types(np.column_stack(graph.nonzero()), groups)
    n_known_ends = np.sum(edge_types != NEITHER)  # Each edge is listed from both ends.
    cross_share = metrics.ratio(np.sum(edge_types == CROSS), n_known_ends)
    return GraphDiagnosis(
        n_nodes=n_nodes,
        n_edges=graph.nnz // 2,
        n_features=None if X is None else X.shape[1],
        groups=groups.names,
        group_sizes=tuple(groups.sizes.tolist()),
        is_row_stochastic=is_filter,
        edge_cross_share=metrics.defined(cross_share) if groups.can_compare else None,
        edge_coverage=Coverage.of(n_known_ends // 2, graph.nnz // 2),
        node_coverage=Coverage.of_known_rows(groups),
        contrasts=tuple(contrasts),
    )


def _groups_to_contrast(groups: Groups, max_groups: int) -> list[int]:
    """Return the codes of the largest known groups, in their own order."""
    if not groups.can_compare:
        return []
    by_size = np.argsort(-groups.sizes, kind="stable")
    known = by_size[~groups.unknown[by_size]].tolist()
    n_groups = len(groups.names)
    n_contrasts = 1 if n_groups == 2 else n_groups  # Two groups give the same contrast twice.
    return sorted(known[: min(max_groups, n_contrasts)])


def _is_filter(adjacency: Any, n_nodes: int) -> bool:
    """Tell whether the rows sum to 1 in a matrix that is asymmetric or has self-loops."""
    is_edge_array = getattr(adjacency, "shape", (n_nodes, n_nodes)) != (n_nodes, n_nodes)
    if is_edge_array or isinstance(adjacency, list | tuple):
        return False
    matrix = as_weight_matrix(adjacency)
    is_symmetric = (matrix != matrix.T).nnz == 0
    is_unweighted = (matrix.data == 1).all() and not hasattr(adjacency, "shape")
    if is_unweighted or matrix.dtype.kind != "f" or (is_symmetric and not matrix.diagonal().any()):
        return False
    return np.allclose(matrix.sum(axis=1), 1, atol=1e-4)
