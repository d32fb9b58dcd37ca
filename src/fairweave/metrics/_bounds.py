"""The bounds of Li et al., "On Dyadic Fairness" (ICLR 2021), each beside its exact value.

All are for two groups: the nodes where `in_group` is True, and the others. In the formulas,
e is the difference of the groups' mean features, d the number of features, r the furthest that a
node is from its group's mean in any one feature, and Q the length of the longest row.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fairweave._inputs.adjacency import node_labels
from fairweave._inputs.alignment import align_nodes, align_rows
from fairweave._inputs.options import check_options, one_of
from fairweave._inputs.points import Points, as_points
from fairweave.errors import InputError, Option
from fairweave.metrics._filters import graph_filter, mean_weights, node_features
from fairweave.metrics._weights import as_square


@dataclass(frozen=True)
class ScoreBound:
    """The gap in mean logit between same-group and cross-group pairs, and its upper bound.

    The pairs are all ordered pairs, with each node's pair with itself.
    """

    exact: float
    upper: float


@dataclass(frozen=True)
class AveragingBounds:
    """The distance between two groups' mean features, around one step of averaging.

    Attributes
    ----------
    before, exact : float
        The distance before and after.
    lower, upper : float or None
        Theorem 4.1, with the lower bound corrected. None for asymmetric weights.
    sharp_lower, sharp_upper : float
        The same bounds with ``abs(beta)`` as the coefficient. They hold for any weights.
    beta : float
        1 minus each group's mean share of weight on the other group.
    beta_low, beta_high : float or None
        The theorem's limits on `beta`. Their sizes are the paper's alpha_2 and alpha_1.
    radius : float
        The furthest that a node is from its group's mean in any one feature.
    """

    before: float
    exact: float
    lower: float | None
    upper: float | None
    sharp_lower: float
    sharp_upper: float
    beta: float
    beta_low: float
    beta_high: float | None
    radius: float


def score_bound(Z: Any, in_group: Any, *, B: Any = None) -> ScoreBound:
    """Return Proposition 4.1: the gap in mean logit is at most ``Q * ||B|| * ||e||``.

    Parameters
    ----------
    Z : array-like or sparse array of shape (n_nodes, n_dimensions)
        The nodes' vectors.
    in_group : array-like of bool, shape (n_nodes,)
        True for the nodes of one group, and False for those of the other.
    B : array-like, optional
        The symmetric matrix in the logits ``Z @ B @ Z.T``. By default, the identity.

    Returns
    -------
    ScoreBound
        The exact gap, and the bound.

    See Also
    --------
    fairweave.diagnose_graph : All bounds, for every group of a graph.

    References
    ----------
    .. [1] Li et al., "On Dyadic Fairness: Exploring and Mitigating Bias in Graph Connections",
       ICLR 2021.

    Examples
    --------
    >>> score_bound([[1.0], [-1.0]], [True, False])
    ScoreBound(exact=2.0, upper=2.0)
    """
    Z, in_group = align_rows(Z=Z, in_group=in_group)
    Z = as_points(Z)
    means = mean_weights(in_group, Z.shape[0]) @ Z
    B, B_norm = _as_matrix(B, Z.shape[1], "B", is_symmetric=True)
    upper = _longest_row(Z) * B_norm * np.linalg.norm(means[0] - means[1])
    return ScoreBound(_logit_gap(means, in_group, B), float(upper))


def averaging_bounds(weights: Any, X: Any, in_group: Any) -> AveragingBounds:
    """Return Theorem 4.1 for one step in which each node takes its neighbors' weighted mean.

    The step turns e into ``beta * e + u``, where no entry of u exceeds ``2 * r`` in size.

    Parameters
    ----------
    weights : sparse array of shape (n_nodes, n_nodes)
        Weights of 0 or more, with the self-loops in place. They may be asymmetric.
    X : array-like or sparse array of shape (n_nodes, n_features)
        The nodes' features.
    in_group : array-like of bool, shape (n_nodes,)
        True for the nodes of one group, and False for those of the other.

    Returns
    -------
    AveragingBounds
        The distance between the groups' means before and after the step, and its bounds.

    See Also
    --------
    fairweave.diagnose_graph : All bounds, for every group of a graph.

    References
    ----------
    .. [1] Li et al., "On Dyadic Fairness: Exploring and Mitigating Bias in Graph Connections",
       ICLR 2021.

    Examples
    --------
    >>> bounds = averaging_bounds([[3, 1], [1, 3]], [[1], [0]], [True, False])
    >>> bounds.before, bounds.exact, bounds.beta
    (1.0, 0.5, 0.5)
    """
    X, in_group = align_nodes(node_labels(weights), X=X, in_group=in_group)
    weights = as_square(weights)
    P = graph_filter(weights)
    X = node_features(X, weights.shape[0])
    averages = mean_weights(in_group, X.shape[0])
    in_group = np.asarray(in_group)
    means = averages @ X
    gap = means[0] - means[1]
    gap_after = (averages[0] - averages[1]) @ P @ X
    radius = _radius(X, in_group, means)

    # A product with `node_weights` adds up the two groups' means of a value for each node.
    node_weights = averages.sum(axis=0)
    cross_shares = np.where(in_group, P @ ~in_group, P @ in_group)
    beta = float(1 - node_weights @ cross_shares)
    beta_low = float(1 - node_weights @ (cross_shares > 0))

    def lower_bound(coefficient: float) -> float:
        return float(max(0, coefficient * abs(gap).max() - 2 * radius))

    def upper_bound(coefficient: float) -> float:
        return float(coefficient * np.linalg.norm(gap) + 2 * np.sqrt(len(gap)) * radius)

    lower = upper = beta_high = None
    is_symmetric = (weights != weights.T).nnz == 0
    if is_symmetric:
        degrees = weights.sum(axis=1)
        beta_high = float(1 - node_weights @ (cross_shares * degrees) / degrees.max())
        lower = lower_bound(max(0, beta_low, -beta_high))
        upper = upper_bound(max(abs(beta_low), abs(beta_high)))
    return AveragingBounds(
        before=float(np.linalg.norm(gap)),
        exact=float(np.linalg.norm(gap_after)),
        lower=lower,
        upper=upper,
        sharp_lower=lower_bound(abs(beta)),
        sharp_upper=upper_bound(abs(beta)),
        beta=beta,
        beta_low=beta_low,
        beta_high=beta_high,
        radius=radius,
    )


def layer_bound(
    weights: Any, X: Any, in_group: Any, *, W: Any = None, B: Any = None, activation: str = "linear"
) -> ScoreBound:
    """Bound the logit gap of one layer, ``Z = activation(P @ X @ W)``, from the graph and `X`.

    P is the "mean" `graph_filter`. The bound is
    ``Q * ||B|| * ||W||**2 * (omega * ||e|| + 2 * sqrt(d) * r)``, where omega is the Wasserstein
    distance between the groups in their nodes' weight on the first group. For a linear layer,
    the difference of those weights' means takes its place.

    Parameters
    ----------
    weights : sparse array of shape (n_nodes, n_nodes)
        Weights of 0 or more, with the self-loops in place. They may be asymmetric.
    X : array-like or sparse array of shape (n_nodes, n_features)
        The nodes' features.
    in_group : array-like of bool, shape (n_nodes,)
        True for the nodes of one group, and False for those of the other.
    W : array-like of shape (n_features, n_outputs), optional
        The layer's weights. By default, the identity.
    B : array-like, optional
        The symmetric matrix in the logits ``Z @ B @ Z.T``. By default, the identity.
    activation : {"linear", "relu", "tanh"}, default="linear"

    Returns
    -------
    ScoreBound
        The exact gap, and the bound.

    See Also
    --------
    score_bound : The bound from Z itself.
    fairweave.diagnose_graph : All bounds, for every group of a graph.

    References
    ----------
    .. [1] Li et al., "On Dyadic Fairness: Exploring and Mitigating Bias in Graph Connections",
       ICLR 2021.

    Examples
    --------
    >>> layer_bound([[3, 1], [1, 3]], [[1], [-1]], [True, False])
    ScoreBound(exact=0.5, upper=1.0)
    """
    check_options({"activation": one_of("linear", "relu", "tanh")}, activation=activation)
    X, in_group = align_nodes(node_labels(weights), X=X, in_group=in_group)
    P = graph_filter(weights)
    X = node_features(X, P.shape[0])
    averages = mean_weights(in_group, X.shape[0])
    in_group = np.asarray(in_group)
    W, W_norm = _as_matrix(W, X.shape[1], "W")
    B, B_norm = _as_matrix(B, W.shape[1], "B", is_symmetric=True)

    weight_on_group = P @ in_group
    if activation == "linear":
        output_means = averages @ P @ X @ W
        omega = abs((averages[0] - averages[1]) @ weight_on_group)
    else:
        from scipy.stats import wasserstein_distance  # Slow to import.

        inputs = P @ (X @ W)
        # Unlike np.maximum, this form of ReLU also takes a sparse array.
        Z = (inputs + abs(inputs)) / 2 if activation == "relu" else np.tanh(inputs)
        output_means = averages @ Z
        omega = wasserstein_distance(weight_on_group[in_group], weight_on_group[~in_group])

    means = averages @ X
    distance_bound = omega * np.linalg.norm(means[0] - means[1])
    distance_bound += 2 * np.sqrt(X.shape[1]) * _radius(X, in_group, means)
    upper = _longest_row(X) * B_norm * W_norm**2 * distance_bound
    return ScoreBound(_logit_gap(output_means, in_group, B), float(upper))


def _logit_gap(means: np.ndarray, in_group: Any, B: Any) -> float:
    """Return the exact gap in mean logit, ``|(w m0 - (1 - w) m1) B (m0 - m1)|``.

    m0 and m1 are the groups' `means`, and w is the first group's share of the same-group pairs.
    """
    share = np.mean(in_group)
    w = share**2 / (share**2 + (1 - share) ** 2)
    return float(abs((w * means[0] - (1 - w) * means[1]) @ B @ (means[0] - means[1])))


def _radius(X: Points, in_group: np.ndarray, means: np.ndarray) -> float:
    """Return r, from each group's highest and lowest value in each feature."""
    radius = 0.0
    for is_member, mean in zip((in_group, ~in_group), means, strict=True):
        rows = X[is_member].tocsc() if sparse.issparse(X) else X[is_member]
        for extreme in rows.max(axis=0), rows.min(axis=0):
            extreme = extreme.toarray() if sparse.issparse(X) else extreme
            radius = max(radius, float(abs(extreme - mean).max()))
    return radius


def _longest_row(X: Points) -> float:
    return np.sqrt((X * X).sum(axis=1).max())


def _as_matrix(
    matrix: Any, n_rows: int, name: str, is_symmetric: bool = False
) -> tuple[Any, float]:
    """Return the option `name` as a matrix, or the identity for None, and its spectral norm."""
    if matrix is None:
        return sparse.eye_array(n_rows, format="csr"), 1.0
    matrix = np.asarray(matrix, np.float64)
    if matrix.ndim != 2 or len(matrix) != n_rows or not np.isfinite(matrix).all():
        raise InputError(Option(name), f" must be a matrix of finite numbers with {n_rows:,} rows.")
    if is_symmetric and (matrix.shape[1] != n_rows or not np.allclose(matrix, matrix.T)):
        raise InputError(Option(name), " must be symmetric.")
    return matrix, float(np.linalg.norm(matrix, 2))
