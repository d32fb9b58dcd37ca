"""Complex data clustering: an anchor graph on smoothed features."""

from typing import ClassVar

import numpy as np
from scipy import linalg

from fairweave._inputs.options import POSITIVE, Rule, Seed, integer, one_of
from fairweave.baselines._clusterer import Clusterer, choose_anchors, kmeans
from fairweave.errors import InputError

_MAX_COLUMNS = 100  # Wider data is reduced to this many principal components.
_RANK_TOL = 1e-7  # Singular values below this share of the largest count as 0.
_MIN_DEFAULT_ANCHORS = 10
_EMBEDDING_WIDTH = 30  # or n_clusters, if that is more
_MAX_PASSES = 100
_TOL = 1e-5  # Passes stop once the objective falls by less than this share.


class CDC(Clusterer):
    """Complex data clustering (Kang et al., 2024), for one view. It ignores groups.

    Smooths the rows into H, minimizes ``|H - Z'B|^2 + alpha |Z|^2 + beta |BH' - Z|^2`` over
    anchors B and their graph Z, and runs k-means on the right singular vectors of Z.

    Parameters
    ----------
    n_clusters : int
    n_anchors : int or None, default=None
        None means ``max(n_clusters, 10)``.
    alpha, beta : float, default=1
        The weights of the second and third term.
    n_neighbors : int, default=5
        Of the graph that smooths the rows.
    order : int, default=4
        How often they are smoothed.
    n_jobs : int, default=-1
    random_state : int, generator or None, default=None

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
    embedding_ : ndarray of shape (n_rows, n_vectors)
    objective_ : list of float
        Its value after each pass.

    References
    ----------
    Kang, Xie, Li and Pan, "Complex data clustering", 2024.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(40, 3))
    >>> X[:20] += 10
    >>> labels = CDC(2, n_anchors=2, random_state=0).fit_predict(X)
    >>> np.bincount(labels).tolist()
    [20, 20]
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "n_anchors": integer(1) | one_of(None),
        "alpha": POSITIVE,
        "beta": POSITIVE,
        "n_neighbors": integer(1),
        "order": integer(0),
    }

    def __init__(
        self,
        n_clusters: int,
        *,
        n_anchors: int | None = None,
        alpha: float = 1.0,
        beta: float = 1.0,
        n_neighbors: int = 5,
        order: int = 4,
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_anchors = n_anchors
        self.alpha = alpha
        self.beta = beta
        self.n_neighbors = n_neighbors
        self.order = order
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _cluster(self, X: np.ndarray, codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if not np.ptp(X, axis=0).any():
            raise InputError("All rows of X are the same, so there is nothing to cluster by.")
        if X.shape[1] >= _MAX_COLUMNS:
            left, singular_values, _ = linalg.svd(X - X.mean(axis=0), full_matrices=False)
            X = (left * singular_values)[:, :_MAX_COLUMNS]
        H = self._smooth(X, rng)
        n_anchors = self.n_anchors or max(self.n_clusters, _MIN_DEFAULT_ANCHORS)
        anchors = choose_anchors(H, n_anchors, rng)

        left, singular_values, right = linalg.svd(H, full_matrices=False)
        is_kept = singular_values > _RANK_TOL * singular_values[0]
        rotated_anchors = anchors @ right[is_kept].T
        Z, self.objective_ = anchor_graph(
            singular_values[is_kept], rotated_anchors, self.alpha, self.beta
        )
        vectors = linalg.orth(Z.T, rcond=_RANK_TOL)[:, : max(self.n_clusters, _EMBEDDING_WIDTH)]
        self.embedding_ = left[:, is_kept] @ vectors
        return kmeans(self.embedding_, self.n_clusters, rng).labels_

    def _smooth(self, X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Move each row halfway to the mean of itself and its neighbors, `order` times."""
        graph = self._neighbor_graph(X, self.n_neighbors, rng)
        for _ in range(self.order):
            local_means = (X + graph @ X) / (self.n_neighbors + 1)
            X = (X + local_means) / 2
        return X


def anchor_graph(
    singular_values: np.ndarray, B: np.ndarray, alpha: float, beta: float
) -> tuple[np.ndarray, list[float]]:
    """Minimize CDC's objective over Z and the anchors B in turn. Return Z, and its value by pass.

    All matrices are in the bases of the SVD of H, where H is ``diag(singular_values)``. Rotations
    leave the objective as it is, so no pass touches the rows.
    """
    objective: list[float] = []
    for _ in range(_MAX_PASSES):
        similarities = B * singular_values  # BH'
        Z = (1 + beta) * np.linalg.solve(B @ B.T + (alpha + beta) * np.eye(len(B)), similarities)
        reconstruction_error = ((np.diag(singular_values) - Z.T @ B) ** 2).sum()
        similarity_error = ((similarities - Z) ** 2).sum()
        objective.append(
            float(reconstruction_error + alpha * (Z**2).sum() + beta * similarity_error)
        )
        if len(objective) > 1 and objective[-2] - objective[-1] < _TOL * objective[-2]:
            break
        B = linalg.solve_sylvester(
            Z @ Z.T, np.diag(beta * singular_values**2), (1 + beta) * Z * singular_values
        )
    return Z, objective
