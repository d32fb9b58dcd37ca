"""The nearest embedding whose group means are close together."""

import warnings
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist

from fairweave._inputs.groups import encode_groups
from fairweave._inputs.options import check_options, number
from fairweave._inputs.points import as_points
from fairweave.errors import FairweaveWarning, InputError
from fairweave.links.reweighting import known_members

_MAX_GROUPS = 500
_MAX_ITER = 20_000
_TOLERANCE = 1e-11  # of the squared distance moved, relative to that at epsilon = 0

UNCONVERGED = "The group means are within epsilon, but the embedding may not be quite the nearest."


def project_embedding(embedding: Any, *, sensitive_features: Any, epsilon: float = 0) -> np.ndarray:
    """Return the nearest embedding in which no two group means are over `epsilon` apart.

    Nearest is by the sum of squared changes. Each group moves as a whole, so distances within
    a group are kept, and so is the overall mean. Nodes of unknown group stay where they are.

    Parameters
    ----------
    embedding : array-like of shape (n_nodes, n_components)
    sensitive_features : array-like of shape (n_nodes,) or (n_nodes, n_columns)
        Up to 500 groups.
    epsilon : float, default=0
        A Euclidean distance, in the embedding's units.

    Returns
    -------
    ndarray of shape (n_nodes, n_components)

    Examples
    --------
    >>> project_embedding([[0], [2], [6], [8]], sensitive_features=list("aabb"), epsilon=2).round(6)
    array([[2.],
           [4.],
           [4.],
           [6.]])
    """
    check_options({"epsilon": number(0)}, epsilon=epsilon)
    points = as_points(embedding)
    groups = encode_groups(sensitive_features, n_rows=points.shape[0], like=embedding)
    if not isinstance(points, np.ndarray):
        points = points.toarray()
    members = known_members(groups)
    sizes = members.sum(axis=1)
    if len(sizes) > _MAX_GROUPS:
        raise InputError(
            f"There are {len(sizes):,} groups. Merge them into {_MAX_GROUPS} or fewer."
        )
    means = members @ points / sizes[:, None]
    if pdist(means).max(initial=0) <= epsilon:
        return points.copy()
    shares = sizes / sizes.sum()
    means -= shares @ means
    new_means = np.zeros_like(means)
    if epsilon > 0:
        # The answer lies in the span of the means, which may have far fewer dimensions.
        basis, coordinates = np.linalg.qr(means.T)
        new_means = epsilon * _within_one(coordinates.T / epsilon, shares) @ basis.T
    return points + members.T @ (new_means - means)


def _within_one(means: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return the points at most 1 apart that are nearest to centred `means`, weighted by `shares`.

    ADMM, with a copy of each pair's difference that is kept in the unit ball. It stops when the
    dual bound proves a feasible answer optimal to within the tolerance.
    """
    n_groups = len(shares)
    weights = shares[:, None]
    penalties = np.minimum.outer(shares, shares) * pdist(means).max() / np.sqrt(n_groups)
    inverse = np.linalg.inv(np.diag(shares + penalties.sum(axis=1)) - penalties)
    allowed_gap = _TOLERANCE * np.vdot(weights * means, means)
    copies = np.zeros((n_groups, *means.shape))  # (group, other group, axis)
    duals = np.zeros_like(copies)  # Scaled: divided by the penalties.
    for _ in range(_MAX_ITER):
        points = inverse @ (weights * means + np.einsum("gk,gkd->gd", penalties, copies - duals))
        duals += 1.7 * (points[:, None] - points) - 0.7 * copies  # over-relaxed
        lengths = np.sqrt(np.einsum("gkd,gkd->gk", duals, duals))
        copies = duals / np.maximum(lengths, 1)[..., None]
        duals -= copies

        # Make the points feasible. Their duality gap is arranged so that no large terms cancel.
        points /= max(pdist(points).max(), 1)
        multipliers = np.einsum("gk,gkd->gd", penalties, duals)
        residual = points - means + multipliers / weights
        dual_norms = np.vdot(penalties, np.maximum(lengths - 1, 0))
        complementary_slackness = dual_norms - 2 * np.vdot(multipliers, points)
        if np.vdot(weights * residual, residual) + complementary_slackness <= allowed_gap:
            return points
    warnings.warn(UNCONVERGED, FairweaveWarning, stacklevel=3)
    return points
