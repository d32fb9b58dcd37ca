"""The lowest eigenvectors of a symmetric operator, by LOBPCG (Knyazev, 2001)."""

from collections.abc import Callable

import numpy as np

from fairweave._compute.threads import in_blocks
from fairweave.cluster.spectral._basis import Parts, gram_matrices, move_to_ritz_vectors

Operator = Callable[[np.ndarray], np.ndarray]

_BLOCK_CELLS = 2**17  # A thread takes the rows in blocks of this many cells.
_MOST_DRIFT = 1e-12


def lowest_eigenpairs(
    apply: Operator,
    precondition: Callable[[np.ndarray, float], np.ndarray],
    start: np.ndarray,
    n_wanted: int,
    residual_limit: Callable[[np.ndarray], float],
    max_iter: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Improve the columns of `start`, and return their eigenvalues and the orthonormal vectors.

    Each step searches the span of the vectors, their preconditioned residuals and the last
    step's directions. It stops once the first `n_wanted` residuals are within
    ``residual_limit(eigenvalues)``. A whole block, unlike one vector, finds repeated eigenvalues.
    """
    n_rows, width = start.shape
    basis = [start]  # The vectors, and later the last step and the new directions.
    images = [apply(start)]  # The operator applied to each part of the basis.
    residuals = np.empty_like(start)
    block_rows = max(2048, _BLOCK_CELLS // width)

    def parts_of_rows(first: int, last: int) -> tuple[Parts, Parts]:
        return [part[first:last] for part in basis], [part[first:last] for part in images]

    def measure(first: int, last: int) -> np.ndarray:
        return gram_matrices(*parts_of_rows(first, last))

    def update(first: int, last: int) -> np.ndarray:
        parts = parts_of_rows(first, last)
        return move_to_ritz_vectors(*parts, coefficients, values, residuals[first:last])

    for _ in range(max_iter + 1):
        gram, projected = np.sum(in_blocks(measure, n_rows, block_rows), axis=0)
        if _drift(gram, projected) > _MOST_DRIFT:
            images[:] = map(apply, basis)
            gram, projected = np.sum(in_blocks(measure, n_rows, block_rows), axis=0)
        values, coefficients = _rayleigh_ritz(gram, projected, width)
        squared_residuals = np.sum(in_blocks(update, n_rows, block_rows), axis=0)
        if squared_residuals[:n_wanted].max() <= residual_limit(values) ** 2:
            break
        basis[2:] = [precondition(residuals, values[-1])]
        images[2:] = [apply(basis[-1])]
    return values, basis[0]


def _drift(gram: np.ndarray, projected: np.ndarray) -> float:
    """Return how far B' A B is from symmetric, for columns of length 1.

    The images follow the basis by linear combinations. Where it is nearly dependent, their rounding
    errors grow with every step, and this shows it.
    """
    scale = _inverse_lengths(gram)
    return abs((projected - projected.T) * scale * scale[:, None]).max()


def _inverse_lengths(gram: np.ndarray) -> np.ndarray:
    return 1 / np.sqrt(np.maximum(np.diag(gram), 1e-100))


def _rayleigh_ritz(
    gram: np.ndarray, projected: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the lowest eigenvalues within the span of a basis B, and their coefficients.

    `gram` is B' B, and `projected` is B' A B. Directions that B nearly repeats are dropped.
    """
    scale = _inverse_lengths(gram)
    variances, axes = np.linalg.eigh(gram * scale * scale[:, None])
    is_independent = variances > 1e-10
    whiten = scale[:, None] * axes[:, is_independent] / np.sqrt(variances[is_independent])
    values, vectors = np.linalg.eigh(whiten.T @ projected @ whiten)
    return values[:width], whiten @ vectors[:, :width]
