"""Structured graph learning: each row as a convex mix of anchors."""

from typing import ClassVar

import numpy as np

from fairweave._compute.kernels import kernel
from fairweave._compute.threads import in_blocks
from fairweave._inputs.options import POSITIVE, Rule, Seed, integer, number, one_of
from fairweave.baselines._clusterer import Clusterer, choose_anchors, kmeans
from fairweave.errors import InputError, Option

_TOL = 1e-3
_MIN_DEFAULT_ANCHORS = 50
_MAX_PASSES = 100
_MAX_MOVES = 10_000  # for each row and pass
_ROWS_PER_TASK = 1024
_MIN_DIVISOR = 1e-12  # for degrees and eigenvalues
_MIN_CURVATURE = 1e-300


class SGL(Clusterer):
    """Structured graph learning (Kang et al., 2021). It ignores groups.

    Minimizes ``|X - ZA|^2 + alpha |Z|^2 + beta tr(G'NG)``, where A holds anchors, the rows of Z
    lie on the simplex, and G embeds the bipartite graph Z, whose Laplacian is N.

    Parameters
    ----------
    n_clusters : int
    n_anchors : int or None, default=None
        None means ``max(50, 2 * n_clusters)``.
    alpha : float, default=1
        Spreads each row's weights over more anchors.
    beta : float, default=0.001
        Pulls the graph towards separate components.
    n_jobs : int, default=-1
    random_state : int, generator or None, default=None

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
    anchors_ : ndarray of shape (n_anchors, n_columns)
    weights_ : ndarray of shape (n_rows, n_anchors)
        Z.
    embedding_ : ndarray of shape (n_rows, n_clusters)

    References
    ----------
    Kang, Lin, Zhu and Xu, "Structured graph learning for scalable subspace clustering", 2021.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(40, 3))
    >>> X[:20] += 10
    >>> labels = SGL(2, n_anchors=4, random_state=0).fit_predict(X)
    >>> np.bincount(labels).tolist()
    [20, 20]
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "n_anchors": integer(1) | one_of(None),
        "alpha": POSITIVE,
        "beta": number(0),
    }

    def __init__(
        self,
        n_clusters: int,
        *,
        n_anchors: int | None = None,
        alpha: float = 1.0,
        beta: float = 1e-3,
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_anchors = n_anchors
        self.alpha = alpha
        self.beta = beta
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _cluster(self, X: np.ndarray, codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        n_clusters = self.n_clusters
        A = choose_anchors(X, self.n_anchors or max(_MIN_DEFAULT_ANCHORS, 2 * n_clusters), rng)
        if len(A) < n_clusters:
            raise InputError(
                f"{len(A)} anchors cannot make {n_clusters} clusters. Lower ",
                Option("n_clusters"),
                ".",
            )
        identity = np.eye(len(A))
        hessian = A @ A.T + self.alpha * identity
        data_term = -X @ A.T
        nearest_anchors = (hessian.diagonal() + 2 * data_term).argmin(axis=1)
        Z = identity[nearest_anchors]
        spectral_term = np.zeros_like(Z)
        for n_passes in range(_MAX_PASSES):
            previous = Z
            linear = data_term + self.beta / 2 * spectral_term
            Z = minimize_on_simplex(hessian, linear, previous, _TOL * self.alpha)
            U, V = _bipartite_embedding(Z, n_clusters)
            if n_passes > 0 and np.linalg.norm(Z - previous) < _TOL * np.linalg.norm(previous):
                break
            # |U_i - V_j|^2, less a constant for each row
            spectral_term = (V**2).sum(axis=1) - 2 * U @ V.T
        self.anchors_ = A
        self.weights_ = Z
        self.embedding_ = U
        return kmeans(U, n_clusters, rng).labels_


def _bipartite_embedding(Z: np.ndarray, n_vectors: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the spectral embeddings U of the rows, and V of the anchors over their root degrees.

    They are the leading singular vectors of Z with its columns divided by those roots.
    """
    root_degrees = np.sqrt(np.maximum(Z.sum(axis=0), _MIN_DIVISOR))[:, None]
    eigenvalues, vectors = np.linalg.eigh(Z.T @ Z / root_degrees / root_degrees.T)
    singular_values = np.sqrt(np.maximum(eigenvalues[::-1][:n_vectors], _MIN_DIVISOR))
    V = vectors[:, ::-1][:, :n_vectors] / root_degrees / np.sqrt(2)
    U = Z @ (V / singular_values)
    return U, V


def minimize_on_simplex(
    Q: np.ndarray, linear: np.ndarray, start: np.ndarray, tol: float
) -> np.ndarray:
    """Return the z on the simplex that minimizes ``z'Qz / 2 + q'z``, for each row q of `linear`."""
    Z = start.copy()
    gradients = start @ Q + linear
    curvature = Q.diagonal()[:, None] + Q.diagonal() - 2 * Q  # of a move from one anchor to another
    inverse_curvature = 1 / np.maximum(curvature, _MIN_CURVATURE)

    def descend(first: int, stop: int) -> None:
        _pairwise_descent(Q, inverse_curvature, gradients[first:stop], Z[first:stop], tol)

    in_blocks(descend, len(Z), _ROWS_PER_TASK)
    return Z


@kernel
def _pairwise_descent(
    Q: np.ndarray, inverse_curvature: np.ndarray, gradients: np.ndarray, Z: np.ndarray, tol: float
) -> None:
    """Improve each row of Z in place, by moving weight between two anchors at a time.

    The source is the anchor in use with the highest gradient, and the target is the one that gains
    most. A row is done when no gradient in use is more than `tol` above the lowest.
    """
    n_anchors = len(Q)
    for row in range(len(Z)):
        z = Z[row]
        gradient = gradients[row]
        for _ in range(_MAX_MOVES):
            source = 0
            highest = -np.inf
            for anchor in range(n_anchors):
                slope = gradient[anchor] if z[anchor] > 0 else -np.inf
                if slope > highest:
                    source = anchor
                    highest = slope
            target = source
            best_gain = 0.0
            for anchor in range(n_anchors):
                drop = highest - gradient[anchor]
                gain = drop * drop * inverse_curvature[source, anchor] if drop > tol else 0.0
                if gain > best_gain:
                    target = anchor
                    best_gain = gain
            if target == source:
                break
            newton_step = (highest - gradient[target]) * inverse_curvature[source, target]
            amount = min(z[source], newton_step)
            z[source] -= amount
            z[target] += amount
            for anchor in range(n_anchors):
                gradient[anchor] += amount * (Q[target, anchor] - Q[source, anchor])
