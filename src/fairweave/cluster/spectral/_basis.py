"""The dense work of LOBPCG, on a basis of up to three parts with equally many columns.

`images` is the operator applied to each part. BLAS spends most of its time on a narrow part in
copying it, so kernels take those.
"""

from typing import Any

import numpy as np

from fairweave._compute.kernels import hot_kernel, hot_step, unsigned
from fairweave._compute.matmul import WIDTH
from fairweave._compute.simd import load, multiply_add, spread, store

Parts = list[np.ndarray]
_ThreeParts = tuple[np.ndarray, ...]

_MOST_NARROW_COLUMNS = 32
_CACHED_ROWS = 128  # So many rows of narrow parts stay in the nearest cache.


def gram_matrices(basis: Parts, images: Parts) -> np.ndarray:
    """Return B' B and B' A B, where B is the parts of the `basis` side by side."""
    n_parts = len(basis)
    width = basis[0].shape[1]
    out = np.zeros((2, n_parts, width, n_parts, width))
    if _is_narrow(width):
        _add_upper_blocks(_three(basis), _three(images), out)
    for i in range(n_parts):
        for j in range(i, n_parts):
            if not _is_narrow(width):
                out[:, i, :, j] = basis[i].T @ basis[j], basis[i].T @ images[j]
            if j > i:
                out[:, j, :, i] = out[:, i, :, j].transpose(0, 2, 1)
    return out.reshape(2, n_parts * width, -1)


def move_to_ritz_vectors(
    basis: Parts, images: Parts, coefficients: np.ndarray, values: np.ndarray, residuals: np.ndarray
) -> np.ndarray:
    """Overwrite the first parts with ``B @ coefficients``, and the second with the step to there.

    Writes the `residuals` for these eigenvalues, and returns each one's sum of squares.
    """
    width = len(values)
    by_part = coefficients.reshape(len(basis), width, width)
    if _is_narrow(width):
        squares = np.zeros(width)
        scratch = np.empty((4, width))
        _move(_three(basis), _three(images), by_part, values, scratch, residuals, squares)
        return squares
    for parts in (basis, images):
        vectors, *steps = (part @ factor for part, factor in zip(parts, by_part, strict=True))
        if steps:
            parts[1][:] = steps[0] if len(steps) == 1 else steps[0] + steps[1]
            vectors += parts[1]
        parts[0][:] = vectors
    np.subtract(images[0], basis[0] * values, out=residuals)
    return np.einsum("ij,ij->j", residuals, residuals)


def _is_narrow(width: int) -> bool:
    return width <= _MOST_NARROW_COLUMNS and width % WIDTH == 0


def _three(parts: Parts) -> _ThreeParts:
    """Repeat parts to make three, so that one compiled kernel serves. It skips the repeats."""
    return tuple(parts * 3)[:3]


@hot_kernel
def _add_upper_blocks(basis: _ThreeParts, images: _ThreeParts, out: np.ndarray) -> None:
    """Add to the blocks ``out[:, i, :, j]`` with i <= j, in tiles of four rows by one vector."""
    _, n_parts, width, _, _ = out.shape
    n_rows = len(basis[0])
    for start in range(0, n_rows, _CACHED_ROWS):
        for i in range(n_parts):
            for j in range(i, n_parts):
                left = basis[i][start : start + _CACHED_ROWS]
                right, image = basis[j][start:], images[j][start:]
                for top in range(0, width, 4):
                    for column in range(0, width, WIDTH):
                        _add_tile(left[:, top:], right, image, column, out[:, i, top:, j])


@hot_step
def _add_tile(
    left: np.ndarray, right: np.ndarray, image: np.ndarray, column: int, out: np.ndarray
) -> None:
    """Add the products of the first four columns of `left` with one vector of both others."""
    a = b = c = d = e = f = g = h = spread(0.0)
    for row in range(len(left)):
        plain, applied = load(right, (row, column)), load(image, (row, column))
        a = multiply_add(plain, left[row, 0], a)
        b = multiply_add(plain, left[row, 1], b)
        c = multiply_add(plain, left[row, 2], c)
        d = multiply_add(plain, left[row, 3], d)
        e = multiply_add(applied, left[row, 0], e)
        f = multiply_add(applied, left[row, 1], f)
        g = multiply_add(applied, left[row, 2], g)
        h = multiply_add(applied, left[row, 3], h)
    for at, sums in enumerate((a, b, c, d, e, f, g, h)):
        place = (at // 4, at % 4, column)
        store(out, place, load(out, place) + sums)


@hot_kernel
def _move(
    basis: _ThreeParts,
    images: _ThreeParts,
    coefficients: np.ndarray,
    values: np.ndarray,
    scratch: np.ndarray,
    residuals: np.ndarray,
    squares: np.ndarray,
) -> None:
    """The loop of `move_to_ritz_vectors`. `scratch` holds a new row until the old one is read."""
    n_parts, width, _ = coefficients.shape
    for row in range(len(residuals)):
        for column in range(0, width, WIDTH):
            step = step_image = spread(0.0)
            for part in range(1, n_parts):
                step += _row_times(basis[part], row, coefficients[part], column)
                step_image += _row_times(images[part], row, coefficients[part], column)
            vector = step + _row_times(basis[0], row, coefficients[0], column)
            image = step_image + _row_times(images[0], row, coefficients[0], column)
            for at, new in enumerate((vector, image, step, step_image)):
                store(scratch, (at, column), new)
            residual = image - vector * load(values, column)
            store(residuals, (row, column), residual)
            store(squares, column, multiply_add(residual, residual, load(squares, column)))
        for part in range(min(n_parts, 2)):
            for column in range(0, width, WIDTH):
                store(basis[part], (row, column), load(scratch, (2 * part, column)))
                store(images[part], (row, column), load(scratch, (2 * part + 1, column)))


@hot_step
def _row_times(part: np.ndarray, row: int, matrix: np.ndarray, column: int) -> Any:
    """Return the vector of ``part[row] @ matrix`` that starts at this `column`."""
    sums = spread(0.0)
    for first in range(0, len(matrix), WIDTH):
        for at in range(first, first + WIDTH):  # A loop of known length is unrolled.
            sums = multiply_add(load(matrix, (at, column)), part[unsigned(row), unsigned(at)], sums)
    return sums
