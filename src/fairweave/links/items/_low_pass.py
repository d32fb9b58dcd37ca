"""The smooth directions of the item graph, on which a low-pass filter projects a user's items."""

from functools import partial

import numpy as np
from scipy import sparse

from fairweave._compute.simd import aligned_zeros
from fairweave._compute.threads import in_blocks
from fairweave.links.items._neighbors import inverse_root

RANKS = (16, 64, 256)  # The cut-offs of the low-pass filters. Each is a whole number of vectors.

_N_ITERATIONS = 6
_N_ITERATIONS_FROM_A_BASIS = 2
_COLUMNS_PER_BLOCK = 32
_ROWS_PER_BLOCK = 8192
_SMALLEST_SQUARED_EIGENVALUE = 1e-6  # Relative to the largest. Below it float32 holds only noise.


def smooth_basis(
    liked: sparse.csr_array, rng: np.random.Generator, start: np.ndarray | None = None
) -> np.ndarray:
    """Return the leading eigenvectors of ``A.T @ A``, approximately, by subspace iteration.

    A is `liked`, with each entry divided by the roots of its user's and its item's degree.

    Parameters
    ----------
    start : ndarray, optional
        The basis of nearly the same interactions, from which fewer iterations suffice.

    Returns
    -------
    ndarray of float32, shape (n_items, RANKS[-1])
        Orthonormal columns, the smoothest first. Zeros follow where the data have fewer
        directions, or beyond half of the items: all directions together would filter nothing.
    """
    n_items = liked.shape[1]
    rank = min(RANKS[-1], max(1, min(liked.shape) // 2))
    user_degrees = np.diff(liked.indptr)
    user_factors = np.repeat(inverse_root(user_degrees), user_degrees)
    item_factors = inverse_root(np.bincount(liked.indices, minlength=n_items))[liked.indices]
    arrays = (user_factors * item_factors, liked.indices, liked.indptr)
    normalized = sparse.csr_array(arrays, shape=liked.shape)

    vectors = rng.standard_normal((n_items, rank), np.float32) if start is None else start[:, :rank]
    for _ in range(_N_ITERATIONS if start is None else _N_ITERATIONS_FROM_A_BASIS):
        smoothed = in_blocks(partial(_smoothed, normalized, vectors), rank, _COLUMNS_PER_BLOCK)
        vectors = _left_singular_vectors(np.hstack(smoothed))
    basis = aligned_zeros((n_items, RANKS[-1]), np.float32)
    basis[:, :rank] = vectors
    return basis


def _smoothed(matrix: sparse.csr_array, vectors: np.ndarray, start: int, stop: int) -> np.ndarray:
    return matrix.T @ (matrix @ vectors[:, start:stop])


def _left_singular_vectors(vectors: np.ndarray) -> np.ndarray:
    """Replace tall `vectors` by their left singular vectors, the largest first."""

    def gram(start: int, stop: int) -> np.ndarray:
        return vectors[start:stop].T @ vectors[start:stop]

    grams = in_blocks(gram, len(vectors), _ROWS_PER_BLOCK)
    squares, directions = np.linalg.eigh(np.sum(grams, axis=0, dtype=np.float64))
    is_signal = squares > _SMALLEST_SQUARED_EIGENVALUE * squares[-1]
    singular_values = np.sqrt(np.where(is_signal, squares, np.inf))
    rotation = (directions / singular_values)[:, ::-1].astype(np.float32)

    def rotate(start: int, stop: int) -> None:
        vectors[start:stop] = vectors[start:stop] @ rotation

    in_blocks(rotate, len(vectors), _ROWS_PER_BLOCK)
    return vectors
