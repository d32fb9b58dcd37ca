"""Structured graph learning: each row as a convex mix of anchors."""

from typing import ClassVar

import numpy as np

from fairweave._compute.kernels import kernel
from fairweave._compute.threads import in_blocks
from fairweave._inputs.options import POSITIVE, Rule, Seed, integer, number, one_of
from fairweave.baselines._clusterer import Clusterer, anchors, kmeans
from fairweave.errors import InputError

_TOL = 1e-3
_MOST_MOVES = 10_000  # for each row and pass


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
    beta : float, default=0.001
    n_jobs : int, default=-1
    random_state : int, generator or None, default=None

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
    anchors_ : ndarray of shape (n_anchors, n_columns)
    weights_ : ndarray of shape (n_rows, n_anchors)
        Z.
    embedding_ : ndarray of shape (n_rows, n_clusters)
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
        c = self.n_clusters
        A = self.anchors_ = anchors(X, self.n_anchors or max(50, 2 * c), rng)
        if len(A) < c:
            raise InputError(f"{len(A)} anchors cannot make {c} clusters. Lower n_clusters.")
        hessian, linear = A @ A.T + self.alpha * np.eye(len(A)), -X @ A.T
        Z = np.eye(len(A))[(hessian.diagonal() + 2 * linear).argmin(axis=1)]
        pull = np.zeros_like(Z)
        for n_passes in range(100):
            before, Z = Z, on_simplex(hessian, linear + self.beta / 2 * pull, Z, _TOL * self.alpha)
            U, V = _embed(Z, c)
            if n_passes and np.linalg.norm(Z - before) < _TOL * np.linalg.norm(before):
                break
            pull = (V**2).sum(axis=1) - 2 * U @ V.T  # |U_i - V_j|^2, less a constant for each row
        self.weights_, self.embedding_ = Z, U
        return kmeans(U, c, rng).labels_


def _embed(Z: np.ndarray, c: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the spectral places of the rows, and of the anchors over their root degrees."""
    root = np.sqrt(np.maximum(Z.sum(axis=0), 1e-12))[:, None]
    squares, vectors = np.linalg.eigh(Z.T @ Z / root / root.T)
    V = vectors[:, ::-1][:, :c] / root / np.sqrt(2)
    return Z @ (V / np.sqrt(np.maximum(squares[::-1][:c], 1e-12))), V


def on_simplex(Q: np.ndarray, linear: np.ndarray, start: np.ndarray, tol: float) -> np.ndarray:
    """Minimize ``z'Qz / 2 + q'z`` on the simplex, for each row q of `linear`."""
    Z, slopes = start.copy(), start @ Q + linear
    curvature = Q.diagonal()[:, None] + Q.diagonal() - 2 * Q
    paces = 1 / np.maximum(curvature, 1e-300)
    in_blocks(lambda a, b: _trade(Q, paces, slopes[a:b], Z[a:b], tol), len(Z), 1024)
    return Z


@kernel
def _trade(Q: np.ndarray, paces: np.ndarray, slopes: np.ndarray, Z: np.ndarray, tol: float) -> None:
    """Move weight between two anchors at a time, until no slope in use is `tol` above the least."""
    m = len(Q)
    for i in range(len(Z)):
        z, slope = Z[i], slopes[i]
        for _ in range(_MOST_MOVES):
            source, highest = 0, -np.inf
            for j in range(m):
                used = slope[j] if z[j] > 0 else -np.inf
                if used > highest:
                    source, highest = j, used
            target, best = source, 0.0
            for j in range(m):
                drop = highest - slope[j]
                gain = drop * drop * paces[source, j] if drop > tol else 0.0
                if gain > best:
                    target, best = j, gain
            if target == source:
                break
            amount = min(z[source], (highest - slope[target]) * paces[source, target])
            z[source] -= amount
            z[target] += amount
            for j in range(m):
                slope[j] += amount * (Q[target, j] - Q[source, j])
