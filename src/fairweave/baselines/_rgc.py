"""Robust graph clustering: a neighbor graph learned on the low-rank part of the data."""

from typing import ClassVar

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from fairweave._inputs.options import POSITIVE, Rule, Seed, integer, number, one_of
from fairweave.baselines._clusterer import Clusterer
from fairweave.errors import InputError, Option

_MAX_PASSES = 200
_PENALTY_GROWTH = 1.1  # of ADMM's mu, in each pass
_RESOLUTION = 1e-10  # Differences below this share of the largest value are rounding noise.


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
        The learned graph.
    n_iter_ : int
        The number of passes.

    References
    ----------
    Kang, Pan, Hoi and Xu, "Robust graph learning from noisy data", 2018.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(40, 3))
    >>> X[:20] += 10
    >>> labels = RGC(2, random_state=0).fit_predict(X)
    >>> np.bincount(labels).tolist()
    [20, 20]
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
        n_needed = max(self.n_neighbors + 2, self.n_clusters)
        if len(X) < n_needed:
            raise InputError(
                f"RGC needs {n_needed} rows here. Lower ",
                Option("n_neighbors"),
                " or ",
                Option("n_clusters"),
                ".",
            )
        self.low_rank_, self.n_iter_ = self._denoise(X, rng)
        self.affinity_matrix_ = self._adaptive_graph(self.low_rank_, rng)
        return self._spectral_labels(self.affinity_matrix_, rng)

    def _denoise(self, X: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, int]:
        """Return R and the number of passes, by ADMM with a copy Z of R for the graph's term.

        Y1 and Y2 are the dual variables of R + E = X and R = Z, and mu is their penalty.
        """
        alpha = max(X.shape) ** -0.5 if self.alpha == "paper" else float(self.alpha)
        max_residual = self.tol * float(np.linalg.norm(X))
        Z = X
        E = np.zeros(X.shape)
        Y1 = np.zeros(X.shape)
        Y2 = np.zeros(X.shape)
        mu = 1.0
        next_refresh = 1.0
        for n_passes in range(1, _MAX_PASSES + 1):
            R = _shrink_singular_values((X + Z - E - (Y1 + Y2) / mu) / 2, 1 / (2 * mu))
            E = X - R - Y1 / mu
            E -= E.clip(-alpha / mu, alpha / mu)  # soft thresholding
            if n_passes >= next_refresh:
                next_refresh = n_passes * self.refresh
                graph = self._adaptive_graph(R, rng)
                laplacian = sparse.diags_array(graph.sum(axis=1)) - graph
                smoothing = 2 * self.beta * laplacian
            Z = _solve_shifted(smoothing, mu, mu * R + Y2, start=Z, atol=mu * max_residual / 4)
            data_residual = R + E - X
            copy_residual = R - Z
            if max(np.linalg.norm(data_residual), np.linalg.norm(copy_residual)) <= max_residual:
                break
            Y1 += mu * data_residual
            Y2 += mu * copy_residual
            mu *= _PENALTY_GROWTH
        return R, n_passes

    def _adaptive_graph(self, R: np.ndarray, rng: np.random.Generator) -> sparse.csr_array:
        """Return the graph that weighs a neighbor by how much nearer it is than neighbor k + 1."""
        k = self.n_neighbors
        unit = _RESOLUTION * (abs(R).max() or 1)  # Rounding noise must not split copies of a row.
        graph = self._neighbor_graph(np.round(R / unit), k + 1, rng, "distance")
        squared_distances = graph.data.reshape(len(R), k + 1) ** 2
        weights = squared_distances[:, -1:] - squared_distances
        all_tied = ~weights.any(axis=1)
        weights[all_tied, :k] = 1
        graph.data = (weights / weights.sum(axis=1, keepdims=True)).ravel()
        return (graph + graph.T) / 2


def _shrink_singular_values(matrix: np.ndarray, amount: float) -> np.ndarray:
    """Return `matrix` with each singular value lowered by `amount`, to no less than 0."""
    if matrix.shape[0] < matrix.shape[1]:
        return _shrink_singular_values(matrix.T, amount).T
    eigenvalues, vectors = np.linalg.eigh(matrix.T @ matrix)
    factors = 1 - amount / np.sqrt(np.maximum(eigenvalues, amount**2))
    return matrix @ ((vectors * factors) @ vectors.T)


def _solve_shifted(
    matrix: sparse.csr_array, shift: float, rhs: np.ndarray, *, start: np.ndarray, atol: float
) -> np.ndarray:
    """Solve ``(matrix + shift I) Z = rhs`` by conjugate gradients, all columns as one vector."""

    def product(flat: np.ndarray) -> np.ndarray:
        return (matrix @ flat.reshape(rhs.shape)).ravel() + shift * flat

    operator = LinearOperator((rhs.size, rhs.size), product, dtype=rhs.dtype)
    solution, _ = cg(operator, rhs.ravel(), start.ravel(), rtol=0, atol=atol)
    return solution.reshape(rhs.shape)
