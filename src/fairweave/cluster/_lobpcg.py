"""The lowest eigenvectors of a symmetric operator, by the locally optimal block method."""

from collections.abc import Callable

import numpy as np

from fairweave._compute.threads import in_blocks

Operator = Callable[[np.ndarray], np.ndarray]

_CACHED = 2**15  # The cells of each block of vectors that are worked on together.


def lowest_eigenpairs(
    apply: Operator,
    precondition: Callable[[np.ndarray, float], np.ndarray],
    start: np.ndarray,
    n_wanted: int,
    allowed: Callable[[np.ndarray], float],
    max_iter: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Improve the columns of `start`, and return their eigenvalues and the orthonormal vectors.

    Each step searches the span of the vectors, their preconditioned residuals and the last
    step's directions. It stops once the first `n_wanted` residuals are within
    ``allowed(eigenvalues)``. A whole block, unlike one vector, finds repeated eigenvalues.
    """
    n, width = start.shape
    # The vectors, the last step and the new directions, and the operator's image of each.
    basis, images, residuals = [start], [apply(start)], np.empty_like(start)
    block = max(2048, _CACHED // width)

    def measure(first: int, last: int) -> np.ndarray:
        left, right = ([part[first:last] for part in side] for side in (basis, images))
        return np.array([_products(left, left), _products(left, right)])

    def advance(first: int, last: int) -> np.ndarray:
        rows = slice(first, last)
        vectors, image = (_advance([part[rows] for part in side], mix) for side in (basis, images))
        residual = np.subtract(image, vectors @ np.diag(values), out=residuals[rows])
        return np.diag(residual.T @ residual)

    for _ in range(max_iter + 1):
        gram, stiffness = np.sum(in_blocks(measure, n, block), axis=0)
        values, mix = _rayleigh_ritz(gram, stiffness, width)
        squares = np.sum(in_blocks(advance, n, block), axis=0)
        if squares[:n_wanted].max() <= allowed(values) ** 2:
            break
        basis[2:] = [precondition(residuals, values[-1])]
        images[2:] = [apply(basis[-1])]
    return values, basis[0]


def _rayleigh_ritz(
    gram: np.ndarray, stiffness: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the lowest eigenvalues within the span of a basis, and their coefficients."""
    scale = 1 / np.sqrt(np.maximum(np.diag(gram), 1e-100))
    spread, axes = np.linalg.eigh(gram * scale * scale[:, None])
    independent = spread > 1e-10
    whiten = scale[:, None] * axes[:, independent] / np.sqrt(spread[independent])
    values, vectors = np.linalg.eigh(whiten.T @ stiffness @ whiten)
    return values[:width], whiten @ vectors[:, :width]


def _products(left: list[np.ndarray], right: list[np.ndarray]) -> np.ndarray:
    """Return the symmetric ``hstack(left).T @ hstack(right)`` from its upper blocks."""
    count, width = range(len(left)), left[0].shape[1]
    out = np.empty((len(left), width, len(left), width))
    for i in count:
        for j in count[i:]:
            out[j, :, i] = (product := left[i].T @ right[j]).T
            out[i, :, j] = product
    return out.reshape(len(left) * width, -1)


def _advance(blocks: list[np.ndarray], mix: np.ndarray) -> np.ndarray:
    """Replace the vectors by their mix, and the second block by the step that led there."""
    width = mix.shape[1]
    vectors, *steps = (part @ mix[at * width :][:width] for at, part in enumerate(blocks))
    if steps:
        blocks[1][:] = steps[0] if len(steps) == 1 else steps[0] + steps[1]
        vectors += blocks[1]
    blocks[0][:] = vectors
    return vectors
