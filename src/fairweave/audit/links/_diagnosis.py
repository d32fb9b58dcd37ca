"""What a graph's structure does to the gap between groups, before any model is trained."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fairweave import metrics
from fairweave._compute.threads import each, use_threads
from fairweave._inputs.adjacency import graph_with_groups
from fairweave._inputs.options import check_options, integer
from fairweave._inputs.pairs import CROSS, NEITHER, pair_types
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
    contrasts : tuple of Contrast
        One for each of the largest known groups, or just one where two groups hold every node.
    """

    n_nodes: int
    n_edges: int
    n_features: int | None
    groups: tuple[str, ...]
    group_sizes: tuple[int, ...]
    is_row_stochastic: bool
    edge_cross_share: float | None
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
    embedding : array-like of shape (n_nodes, n_dimensions), optional
        A model's node vectors, for Proposition 4.1. By default, `X`.
    W : array-like of shape (n_features, n_outputs), optional
    activation : {"linear", "relu", "tanh"}, default="linear"
        With `W`, the layer of the one-layer bound. By default it only averages.
    n_layers : int, default=3
        How often to apply each filter.
    max_groups : int, default=20
        How many of the largest groups get a contrast.

    Examples
    --------
    >>> path = [[0, 1], [1, 2], [2, 3]]
    >>> (contrast,) = diagnose_graph(path, sensitive_features=["a", "a", "b", "b"]).contrasts
    >>> round(contrast.averaging.exact, 3)
    0.667
    """
    check_options(RULES, n_layers=n_layers, max_groups=max_groups)
    graph, groups = graph_with_groups(adjacency, sensitive_features)
    n = len(groups)
    is_filter = _is_filter(adjacency, n)
    weights = sparse.csr_array(adjacency) if is_filter else graph + sparse.eye_array(n)
    X, embedding = (Z if Z is None else metrics.node_features(Z, n) for Z in (X, embedding))
    kinds = ["mean", "attention"] if is_filter else metrics.FILTERS
    # Without features, attention differs from group to group.
    shared = [kind for kind in kinds if X is not None or kind != "attention"]
    filters = {kind: metrics.graph_filter(weights, kind, X) for kind in shared}

    def contrast(code: int) -> Contrast:
        in_group = groups.codes == code
        features = in_group[:, None].astype(float) if X is None else X
        own = dict(filters)
        if X is None:
            own["attention"] = metrics.graph_filter(
                weights, "attention", np.c_[in_group, ~in_group]
            )
        return Contrast(
            groups.names[code],
            int(in_group.sum()),
            metrics.score_bound(features if embedding is None else embedding, in_group),
            metrics.averaging_bounds(weights, features, in_group),
            metrics.layer_bound(weights, features, in_group, W=W, activation=activation),
            tuple(
                Contraction(kind, metrics.contraction(matrix, features, in_group, n_layers))
                for kind, matrix in own.items()
            ),
        )

    sizes = groups.sizes
    largest = [g for g in np.argsort(-sizes, kind="stable") if not groups.unknown[g]]
    n_distinct = len(sizes) - 1 if len(sizes) <= 2 else len(sizes)
    with use_threads(-1):
        contrasts = each(contrast, sorted(largest[: min(max_groups, n_distinct)]))
    types = pair_types(np.c_[graph.nonzero()], groups)
    return GraphDiagnosis(
        n_nodes=n,
        n_edges=graph.nnz // 2,
        n_features=None if X is None else X.shape[1],
        groups=groups.names,
        group_sizes=tuple(sizes.tolist()),
        is_row_stochastic=is_filter,
        edge_cross_share=metrics.defined(
            metrics.ratio(np.sum(types == CROSS), np.sum(types != NEITHER))
        ),
        contrasts=tuple(contrasts),
    )


def _is_filter(adjacency: Any, n_nodes: int) -> bool:
    if getattr(adjacency, "shape", None) != (n_nodes, n_nodes):
        return False
    matrix = sparse.csr_array(adjacency)
    is_plain = not matrix.diagonal().any() and not (matrix != matrix.T).nnz
    return matrix.dtype.kind == "f" and not is_plain and np.allclose(matrix.sum(1), 1, atol=1e-4)
