"""Complex data clustering: an anchor graph on smoothed features."""

from typing import ClassVar

import numpy as np
from scipy import linalg

from fairweave._inputs.options import POSITIVE, Rule, Seed, integer, one_of
from fairweave.baselines._clusterer import Clusterer, anchors, kmeans
from fairweave.errors import InputError

_WIDEST = 100  # principal components
_NULL = 1e-7  # Singular values below this share of the largest count as 0.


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
        if X.shape[1] >= _WIDEST:
            left, values, _ = linalg.svd(X - X.mean(axis=0), full_matrices=False)
            X = (left * values)[:, :_WIDEST]
        graph = self._neighbors(X, self.n_neighbors, rng)
        for _ in range(self.order):
            X = (X + (X + graph @ X) / (self.n_neighbors + 1)) / 2
        start = anchors(X, self.n_anchors or max(self.n_clusters, 10), rng)
        left, values, right = linalg.svd(X, full_matrices=False)
        kept = values > _NULL * values[0]
        Z, self.objective_ = anchor_graph(
            values[kept], start @ right[kept].T, self.alpha, self.beta
        )
        vectors = linalg.orth(Z.T, rcond=_NULL)[:, : max(self.n_clusters, 30)]
        self.embedding_ = left[:, kept] @ vectors
        return kmeans(self.embedding_, self.n_clusters, rng).labels_


def anchor_graph(
    values: np.ndarray, B: np.ndarray, alpha: float, beta: float
) -> tuple[np.ndarray, list[float]]:
    """Return Z, and the objective by pass, in the bases where H is ``diag(values)``.

    Rotations leave the objective as it is, so no pass touches the rows.
    """
    path: list[float] = []
    for _ in range(100):
        Z = (1 + beta) * np.linalg.solve(B @ B.T + (alpha + beta) * np.eye(len(B)), B * values)
        misfit = ((np.diag(values) - Z.T @ B) ** 2).sum()
        path.append(float(misfit + alpha * (Z**2).sum() + beta * ((B * values - Z) ** 2).sum()))
        if len(path) > 1 and path[-2] - path[-1] < 1e-5 * path[-2]:
            break
        B = linalg.solve_sylvester(Z @ Z.T, np.diag(beta * values**2), (1 + beta) * Z * values)
    return Z, path
