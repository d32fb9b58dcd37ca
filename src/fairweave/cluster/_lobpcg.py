"""The lowest eigenvectors of a symmetric operator, by the locally optimal block method."""

from collections.abc import Callable

import numpy as np

Operator = Callable[[np.ndarray], np.ndarray]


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
    width = start.shape[1]
    basis, images = [start], [apply(start)]
    for _ in range(max_iter + 1):
        values, mix = _rayleigh_ritz(basis, images, width)
        basis, images = _advance(basis, mix), _advance(images, mix)
        residuals = images[0] - basis[0] @ np.diag(values)
        if np.diag(residuals.T @ residuals)[:n_wanted].max() <= allowed(values) ** 2:
            break
        basis.append(precondition(residuals, values[-1]))
        images.append(apply(basis[-1]))
    return values, basis[0]


def _rayleigh_ritz(
    basis: list[np.ndarray], images: list[np.ndarray], width: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the lowest eigenvalues within the span of `basis`, and their coefficients."""
    gram, stiffness = _products(basis, basis), _products(basis, images)
    scale = 1 / np.sqrt(np.maximum(np.diag(gram), 1e-100))
    spread, axes = np.linalg.eigh(gram * scale * scale[:, None])
    independent = spread > 1e-10
    whiten = scale[:, None] * axes[:, independent] / np.sqrt(spread[independent])
    values, vectors = np.linalg.eigh(whiten.T @ stiffness @ whiten)
    return values[:width], whiten @ vectors[:, :width]


def _products(left: list[np.ndarray], right: list[np.ndarray]) -> np.ndarray:
    """Return the symmetric ``hstack(left).T @ hstack(right)`` from its upper blocks."""
    count = range(len(left))
    upper = {(i, j): left[i].T @ right[j] for i in count for j in count[i:]}
    return np.block([[upper[i, j] if i <= j else upper[j, i].T for j in count] for i in count])


def _advance(blocks: list[np.ndarray], mix: np.ndarray) -> list[np.ndarray]:
    """Return the new vectors and, unless this is the start, the step that led to them."""
    parts = np.split(mix, np.cumsum([block.shape[1] for block in blocks[:-1]], dtype=int))
    vectors, *steps = (block @ part for block, part in zip(blocks, parts, strict=True))
    if len(steps) == 2:
        steps = [np.add(steps[0], steps[1], out=steps[0])]
    if steps:
        vectors += steps[0]
    return [vectors, *steps]
