"""Robust graph clustering: a neighbor graph learned on the low-rank part of the data."""

from typing import ClassVar

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from fairweave._inputs.options import POSITIVE, Rule, Seed, integer, number, one_of
from fairweave.baselines._clusterer import Clusterer
from fairweave.errors import InputError


class RGC(Clusterer):
    """Robust graph learning from noisy data (Kang et al., 2018). It ignores groups.

    Splits X into R + E while it learns a graph on the rows of R, with Laplacian L, to minimize
    ``|R|_* + alpha |E|_1 + beta tr(R'LR)``. The labels are that graph's spectral clusters.

    Parameters
    ----------
    n_clusters : int
    n_neighbors : int, default=10
    alpha : float or "paper", default=1
        "paper" is ``1 / sqrt(max(n_rows, n_columns))``, which was chosen for raw pixels.
    beta : float, default=1
    refresh : float, default=2
        The graph is learned again whenever the count of passes has grown by this factor, and at
        the end. 1 means in every pass, as published.
    tol : float, default=1e-4
        Stop once both constraints hold to this share of the norm of X, or after 200 passes.
    n_jobs : int, default=-1
    random_state : int, generator or None, default=None

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
    low_rank_ : ndarray of shape (n_rows, n_columns)
        R.
    affinity_matrix_ : csr_array of shape (n_rows, n_rows)
    n_iter_ : int
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "n_neighbors": integer(1),
        "alpha": POSITIVE | one_of("paper"),
        "beta": number(0),
        "refresh": number(1),
        "tol": POSITIVE,
    }

    def __init__(
        self,
        n_clusters: int,
        *,
        n_neighbors: int = 10,
        alpha: float | str = 1.0,
        beta: float = 1.0,
        refresh: float = 2,
        tol: float = 1e-4,
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_neighbors = n_neighbors
        self.alpha = alpha
        self.beta = beta
        self.refresh = refresh
        self.tol = tol
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _cluster(self, X: np.ndarray, codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if len(X) < (n_needed := max(self.n_neighbors + 2, self.n_clusters)):
            raise InputError(f"RGC needs {n_needed} rows here. Lower n_neighbors or n_clusters.")
        self.low_rank_ = self._denoise(X, rng)
        graph = self.affinity_matrix_ = self._graph(self.low_rank_, rng)
        return self._spectral_labels(graph, rng)

    def _denoise(self, X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return R, by ADMM with a copy Z of R that carries the graph's term."""
        alpha = max(X.shape) ** -0.5 if self.alpha == "paper" else float(self.alpha)
        Z, (E, Y1, Y2) = X, np.zeros((3, *X.shape))
        mu, due, allowed = 1.0, 1.0, self.tol * float(np.linalg.norm(X))
        for self.n_iter_ in range(1, 201):
            R = _shrink_spectrum((X + Z - E - (Y1 + Y2) / mu) / 2, 1 / (2 * mu))
            E = X - R - Y1 / mu
            E -= E.clip(-alpha / mu, alpha / mu)
            if self.n_iter_ >= due:
                graph, due = self._graph(R, rng), self.n_iter_ * self.refresh
                smoothing = 2 * self.beta * (sparse.diags_array(graph.sum(axis=1)) - graph)
            Z = _solve(smoothing, mu, mu * R + Y2, Z, mu * allowed / 4)
            unexplained, apart = R + E - X, R - Z
            if max(np.linalg.norm(unexplained), np.linalg.norm(apart)) <= allowed:
                break
            Y1 += mu * unexplained
            Y2 += mu * apart
            mu *= 1.1
        return R

    def _graph(self, R: np.ndarray, rng: np.random.Generator) -> sparse.csr_array:
        """Weigh each neighbor by how much nearer it is than the first row left out."""
        k = self.n_neighbors
        grain = 1e-10 * (abs(R).max() or 1)  # Rounding noise must not split copies of a row.
        graph = self._neighbors(np.round(R / grain), k + 1, rng, "distance")
        squares = graph.data.reshape(len(R), k + 1) ** 2
        weights = squares[:, -1:] - squares
        weights[~weights.any(axis=1), :k] = 1
        graph.data = (weights / weights.sum(axis=1, keepdims=True)).ravel()
        return (graph + graph.T) / 2


def _shrink_spectrum(M: np.ndarray, amount: float) -> np.ndarray:
    """Lower each singular value by `amount`, to no less than 0."""
    if len(M) < M.shape[1]:
        return _shrink_spectrum(M.T, amount).T
    squares, vectors = np.linalg.eigh(M.T @ M)
    return M @ (vectors * (1 - amount / np.sqrt(np.maximum(squares, amount**2))) @ vectors.T)


def _solve(
    matrix: sparse.csr_array, shift: float, right: np.ndarray, start: np.ndarray, atol: float
) -> np.ndarray:
    """Solve ``(matrix + shift I) Z = right`` by conjugate gradients, all columns as one."""

    def product(flat: np.ndarray) -> np.ndarray:
        return (matrix @ flat.reshape(right.shape)).ravel() + shift * flat

    operator = LinearOperator((right.size, right.size), product, dtype=right.dtype)
    return cg(operator, right.ravel(), start.ravel(), rtol=0, atol=atol)[0].reshape(right.shape)
