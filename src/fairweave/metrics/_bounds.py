"""The bounds of Li et al., "On Dyadic Fairness" (ICLR 2021), each beside its exact value.

All are for two groups: the nodes where `in_group` is True, and the others.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.stats import wasserstein_distance

from fairweave._inputs.options import check_options, one_of
from fairweave._inputs.points import Points, as_points
from fairweave.errors import InputError
from fairweave.metrics._filters import graph_filter, mean_weights, node_features
from fairweave.metrics._graphs import _as_square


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
    """Return Proposition 4.1 for the logits ``Z @ B @ Z.T``. `B` is symmetric; by default, I.

    Examples
    --------
    >>> score_bound([[1.0], [-1.0]], [True, False])
    ScoreBound(exact=2.0, upper=2.0)
    """
    Z = as_points(Z)
    means = mean_weights(in_group, Z.shape[0]) @ Z
    B, stretch = _as_map(B, Z.shape[1], "B", is_symmetric=True)
    upper = _longest(Z) * stretch * np.linalg.norm(means[0] - means[1])
    return ScoreBound(_logit_gap(means, in_group, B), float(upper))


def averaging_bounds(weights: Any, X: Any, in_group: Any) -> AveragingBounds:
    """Return Theorem 4.1 for one step in which each node takes its neighbors' weighted mean.

    Parameters
    ----------
    weights : sparse array of shape (n_nodes, n_nodes)
        Weights of 0 or more, with the self-loops in place. They may be asymmetric.
    X : array-like or sparse array of shape (n_nodes, n_features)
    in_group : array-like of bool, shape (n_nodes,)
    """
    weights = _as_square(weights)
    P, X = graph_filter(weights), node_features(X, weights.shape[0])
    sides, in_group = mean_weights(in_group, X.shape[0]), np.asarray(in_group)
    means, per_node = sides @ X, sides.sum(0)
    gap, radius = means[0] - means[1], _radius(X, in_group, means)
    crossing = np.where(in_group, P @ ~in_group, P @ in_group)
    beta, low = float(1 - per_node @ crossing), float(1 - per_node @ (crossing > 0))

    def limits(least: float, most: float) -> tuple[float, float]:
        lower = max(0, least * abs(gap).max() - 2 * radius)
        return float(lower), float(most * np.linalg.norm(gap) + 2 * np.sqrt(len(gap)) * radius)

    lower = upper = high = None
    if not (weights != weights.T).nnz:
        degrees = weights.sum(1)
        high = float(1 - per_node @ (crossing * degrees) / degrees.max())
        lower, upper = limits(max(0, low, -high), max(abs(low), abs(high)))
    before, exact = (float(np.linalg.norm(e)) for e in (gap, (sides[0] - sides[1]) @ P @ X))
    sharp = limits(abs(beta), abs(beta))
    return AveragingBounds(before, exact, lower, upper, *sharp, beta, low, high, radius)


def layer_bound(
    weights: Any, X: Any, in_group: Any, *, W: Any = None, B: Any = None, activation: str = "linear"
) -> ScoreBound:
    """Bound the logit gap of one layer, ``Z = activation(P @ X @ W)``, from the graph and `X`.

    P is the "mean" `graph_filter` of `weights`. `W` and `B` are I by default, and `activation`
    is "linear", "relu" or "tanh". The other parameters are those of `averaging_bounds`.
    """
    check_options({"activation": one_of("linear", "relu", "tanh")}, activation=activation)
    P = graph_filter(weights)
    X = node_features(X, P.shape[0])
    sides, in_group = mean_weights(in_group, X.shape[0]), np.asarray(in_group)
    W, gain = _as_map(W, X.shape[1], "W")
    B, stretch = _as_map(B, W.shape[1], "B", is_symmetric=True)
    on_group = P @ in_group
    if activation == "linear":
        after, coefficient = sides @ P @ X @ W, abs((sides[0] - sides[1]) @ on_group)
    else:
        Z = P @ (X @ W)
        after = sides @ ((Z + abs(Z)) / 2 if activation == "relu" else np.tanh(Z))
        coefficient = wasserstein_distance(on_group[in_group], on_group[~in_group])
    means = sides @ X
    reach = coefficient * np.linalg.norm(means[0] - means[1])
    reach += 2 * np.sqrt(X.shape[1]) * _radius(X, in_group, means)
    upper = _longest(X) * stretch * gain**2 * reach
    return ScoreBound(_logit_gap(after, in_group, B), float(upper))


def _logit_gap(means: np.ndarray, in_group: Any, B: Any) -> float:
    share = np.mean(in_group)
    weight = share**2 / (share**2 + (1 - share) ** 2)
    return float(abs((weight * means[0] - (1 - weight) * means[1]) @ B @ (means[0] - means[1])))


def _radius(X: Points, in_group: np.ndarray, means: np.ndarray) -> float:
    radius = 0.0
    for side, mean in zip((in_group, ~in_group), means, strict=True):
        rows = X[side].tocsc() if sparse.issparse(X) else X[side]
        for extreme in rows.max(0), rows.min(0):
            extreme = extreme.toarray() if sparse.issparse(X) else extreme
            radius = max(radius, float(abs(extreme - mean).max()))
    return radius


def _longest(X: Points) -> float:
    return np.sqrt((X * X).sum(1).max())


def _as_map(matrix: Any, n_rows: int, name: str, is_symmetric: bool = False) -> tuple[Any, float]:
    """Return the matrix, or I for None, and its spectral norm."""
    if matrix is None:
        return sparse.eye_array(n_rows, format="csr"), 1.0
    matrix = np.asarray(matrix, np.float64)
    if matrix.ndim != 2 or len(matrix) != n_rows or not np.isfinite(matrix).all():
        raise InputError(f"{name} must be a matrix of finite numbers with {n_rows:,} rows.")
    if is_symmetric and (matrix.shape[1] != n_rows or not np.allclose(matrix, matrix.T)):
        raise InputError(f"{name} must be symmetric.")
    return matrix, float(np.linalg.norm(matrix, 2))
