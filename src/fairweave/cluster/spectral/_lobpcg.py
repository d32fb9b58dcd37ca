"""The lowest eigenvectors of a symmetric operator, by LOBPCG (Knyazev, 2001)."""

from collections.abc import Callable

import numpy as np

from fairweave._compute.threads import in_blocks

Operator = Callable[[np.ndarray], np.ndarray]

_BLOCK_CELLS = 2**15  # Rows are worked on in blocks of this many cells, which fit the cache.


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

    def gram_matrices(first: int, last: int) -> np.ndarray:
        basis_rows = [part[first:last] for part in basis]
        image_rows = [part[first:last] for part in images]
        return np.array([_gram(basis_rows, basis_rows), _gram(basis_rows, image_rows)])

    def update(first: int, last: int) -> np.ndarray:
        """Move these rows to the Ritz vectors, and return their part of the squared residuals."""
        vectors = _combine([part[first:last] for part in basis], coefficients)
        image = _combine([part[first:last] for part in images], coefficients)
        residual = np.subtract(image, vectors @ np.diag(values), out=residuals[first:last])
        return np.diag(residual.T @ residual)

    for _ in range(max_iter + 1):
        gram, projected = np.sum(in_blocks(gram_matrices, n_rows, block_rows), axis=0)
        values, coefficients = _rayleigh_ritz(gram, projected, width)
        squared_residuals = np.sum(in_blocks(update, n_rows, block_rows), axis=0)
        if squared_residuals[:n_wanted].max() <= residual_limit(values) ** 2:
            break
        basis[2:] = [precondition(residuals, values[-1])]
        images[2:] = [apply(basis[-1])]
    return values, basis[0]


def _rayleigh_ritz(
    gram: np.ndarray, projected: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the lowest eigenvalues within the span of a basis B, and their coefficients.

    `gram` is B' B, and `projected` is B' A B. Directions that B nearly repeats are dropped.
    """
    scale = 1 / np.sqrt(np.maximum(np.diag(gram), 1e-100))
    variances, axes = np.linalg.eigh(gram * scale * scale[:, None])
    is_independent = variances > 1e-10
    whiten = scale[:, None] * axes[:, is_independent] / np.sqrt(variances[is_independent])
    values, vectors = np.linalg.eigh(whiten.T @ projected @ whiten)
    return values[:width], whiten @ vectors[:, :width]


def _gram(left: list[np.ndarray], right: list[np.ndarray]) -> np.ndarray:
    """Return the symmetric ``hstack(left).T @ hstack(right)`` from its upper blocks."""
    n_parts = len(left)
    width = left[0].shape[1]
    out = np.empty((n_parts, width, n_parts, width))
    for i in range(n_parts):
        for j in range(i, n_parts):
            block = left[i].T @ right[j]
            out[j, :, i] = block.T
            out[i, :, j] = block
    return out.reshape(n_parts * width, -1)


def _combine(parts: list[np.ndarray], coefficients: np.ndarray) -> np.ndarray:
    """Overwrite the first part with the new vectors, and the second with the step to them."""
    width = coefficients.shape[1]
    vectors, *steps = (part @ coefficients[at * width :][:width] for at, part in enumerate(parts))
    if steps:
        parts[1][:] = steps[0] if len(steps) == 1 else steps[0] + steps[1]
        vectors += parts[1]
    parts[0][:] = vectors
    return vectors
