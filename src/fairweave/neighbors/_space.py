"""Points under a metric, held twice: exactly, and roughly for fast filtering."""

import copy
from functools import cached_property
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_range_finder

from fairweave._compute.kernels import kernel, signed
from fairweave._compute.threads import in_blocks
from fairweave._inputs.points import Points
from fairweave.errors import InputError
from fairweave.neighbors._rounding import rounding_of_differences, rounding_of_products

FEW_COLUMNS = 16  # Up to here, exact search always takes differences in a tree.

# Dense kernels win until the rows are this empty, or the dense copy is this large.
_DENSE_FROM = 0.02
_DENSE_CELLS = 2**27

_SKETCH = 32

# The largest coordinate becomes about 2**40, far from both ends of float32 once squared.
_EXPONENT = 40


class Space:
    """The rows of `X`, placed so that Euclidean distance ranks them as `metric` does.

    Attributes
    ----------
    exact : ndarray or CSR array of float64
        The points, scaled by a power of two, which loses nothing.
    rough : ndarray or CSR array
        The same points, centred if they are dense, in float32 unless that blurs too many.
    n_terms : int
        The most terms in a product of two rough points.
    norms : ndarray
        The squared length of each rough point.
    """

    def __init__(self, X: Points, metric: str) -> None:
        if sparse.issparse(X) and _fits_dense(X):
            X = X.toarray()
        if metric == "cosine":
            X = _on_sphere(X)
        self.metric = metric
        self.is_sparse = sparse.issparse(X)
        largest = max(X.max(), -X.min())
        cells = X.data if self.is_sparse else X[:: 1 + len(X) // 2048]
        sizes = abs(cells)
        if 2 * np.count_nonzero(sizes >= largest / 1e120) < np.count_nonzero(sizes):
            raise InputError(f"X holds {largest:.3g}, which leaves other distances no precision.")
        self.scale = 2.0 ** min(_EXPONENT - int(np.frexp(largest)[1]), 1000)
        self.exact = X * self.scale
        if self.is_sparse:
            self.rough: Points = self.exact.astype(np.float32)
            self.norms = self.rough.power(2).sum(axis=1)
            self.n_terms = int(np.diff(X.indptr).max())
        else:
            centre = np.median(self.exact[:: 1 + len(X) // 64], axis=0)
            sample = self.exact[:: 1 + len(X) // 2048] - centre
            dtype = np.float64 if _is_too_fine_for_float32(sample) else np.float32
            self.rough = np.subtract(self.exact, centre, out=np.empty(X.shape, dtype))
            self.n_terms = X.shape[1]
            self.norms = np.einsum("ij,ij->i", self.rough, self.rough)

    def __len__(self) -> int:
        return self.exact.shape[0]

    def take(self, rows: np.ndarray) -> "Space":
        """Return the space of these rows."""
        part = copy.copy(self)
        for derived in ("sketch", "_signatures"):
            vars(part).pop(derived, None)
        part.exact, part.rough, part.norms = self.exact[rows], self.rough[rows], self.norms[rows]
        return part

    def squared_bound(self, length: float) -> float:
        """Return the largest squared distance in this space that is within `length`."""
        with np.errstate(over="ignore"):
            chord = (
                np.sqrt(2 * np.float64(length)) if self.metric == "cosine" else np.float64(length)
            )
            guess = min((chord * self.scale) ** 2, 2.0**120)
        near = guess + np.arange(-16, 17) * np.spacing(guess) / 2
        return float(near[self.in_own_units(abs(near)) <= length].max(initial=near[0]))

    @property
    def cells(self) -> Any:
        """`exact` in the form that `squared_distance` takes."""
        exact = self.exact
        return (exact.indptr, exact.indices, exact.data) if self.is_sparse else exact

    def distances(self, indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
        """Return the length of each edge of a CSR pattern, in the metric's own units."""
        return self.in_own_units(self._squared(np.arange(len(self)), indptr, indices))

    def squared_between(self, rows: np.ndarray, lists: np.ndarray) -> np.ndarray:
        """Return the exact squared distance from each row to each entry of its list."""
        indptr = np.arange(len(rows) + 1) * lists.shape[1]
        return self._squared(rows, indptr, lists.reshape(-1)).reshape(lists.shape)

    def in_own_units(self, squared: Any) -> Any:
        """Turn squared distances in this space into distances of the metric."""
        lengths = np.sqrt(squared) / self.scale
        return lengths**2 / 2 if self.metric == "cosine" else lengths

    def _squared(self, rows: np.ndarray, indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
        out, cells = np.empty(len(indices)), self.cells
        lists = rows.astype(np.int64), indptr.astype(np.int64), indices.astype(np.int32, copy=False)
        in_blocks(lambda a, b: _measure(cells, *lists, a, b, out), len(rows), 1024)
        return out

    def copies(
        self, rows: np.ndarray, more_than: int, share: float = 0
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """Sort `rows` into runs of equal ones, and return them with the number of each one's run.

        Returns None, quickly, unless over this `share` of the rows follow `more_than` copies.
        """
        signatures = self._signatures[rows]
        ranked = np.sort(signatures)
        if np.count_nonzero(ranked[more_than:] == ranked[:-more_than]) <= share * len(rows):
            return None
        rows = rows[np.argsort(signatures, kind="stable")]
        differs = self.squared_between(rows[1:], rows[:-1, None])[:, 0] > 0
        return rows, np.cumsum(np.r_[0, differs])

    def without_spare_copies(self, rows: np.ndarray, n_copies: int) -> np.ndarray:
        """Return the sorted `rows`, less those that repeat `n_copies` earlier ones.

        Ties go to the lower row, so the later copies are never anyone's neighbors. Leaving
        them out keeps a search through many duplicates linear.
        """
        if (found := self.copies(rows, n_copies)) is None:
            return rows
        rows, run = found
        return np.sort(rows[np.arange(len(rows)) - np.searchsorted(run, run) < n_copies])

    @cached_property
    def sketch(self) -> np.ndarray:
        """The points on at most 32 main axes: enough to put near ones together."""
        if self.rough.shape[1] <= _SKETCH:
            return self.rough
        sample = self.rough[:: 1 + len(self) // 2048] * 2.0**-_EXPONENT
        size = min(_SKETCH, sample.shape[0])
        axes = randomized_range_finder(sample.T, size=size, n_iter=1, random_state=0)
        return np.ascontiguousarray(self.rough @ axes)

    @cached_property
    def _signatures(self) -> np.ndarray:
        """One number per row, equal for equal rows."""
        weights = np.random.default_rng(0).random(self.exact.shape[1])
        return self.exact @ weights if self.is_sparse else np.einsum("ij,j", self.exact, weights)


def _fits_dense(X: sparse.csr_array) -> bool:
    n_cells = X.shape[0] * X.shape[1]
    return X.shape[1] <= 32 or (X.nnz >= _DENSE_FROM * n_cells and n_cells <= _DENSE_CELLS)


def _is_too_fine_for_float32(sample: np.ndarray) -> bool:
    """Say whether rounding would blur many points together, as one sentinel value can cause."""
    n_columns = sample.shape[1]
    bound = rounding_of_differences if n_columns <= FEW_COLUMNS else rounding_of_products
    rounding = bound(n_columns, np.float32)
    sample = sample[np.argsort(sample @ np.random.default_rng(0).random(n_columns))]
    gaps, norms = (
        np.einsum("ij,ij->i", part, part) for part in (np.diff(sample, axis=0), sample[1:])
    )
    blur = (rounding.of_norm + 100 * rounding.of_both**2) * norms + 100 * rounding.least
    return bool(np.count_nonzero((gaps > 0) & (gaps < blur)) > len(sample) / 50)


def _on_sphere(X: Points) -> Points:
    """Scale rows to length 1. All-zero rows get an axis of their own, square to the others."""
    largest = abs(X).max(axis=1).toarray() if sparse.issparse(X) else abs(X).max(axis=1)
    X = normalize(sparse.diags_array(1 / np.maximum(largest, 1e-300)) @ X, copy=False)
    is_zero = (largest == 0).astype(np.float64)[:, None]
    if not is_zero.any():
        return X
    if sparse.issparse(X):
        return sparse.hstack([X, sparse.csr_array(is_zero)], format="csr")
    return np.hstack([X, is_zero])


def squared_distance(cells: Any, i: int, j: int) -> float:
    """Return the float64 squared distance between two rows. Only kernels can call this."""
    raise NotImplementedError


def _between_dense_rows(cells: Any, i: int, j: int) -> float:
    result = 0.0
    for column in range(cells.shape[1]):
        result += (cells[i, column] - cells[j, column]) ** 2
    return result


def _between_sparse_rows(cells: Any, i: int, j: int) -> float:
    indptr, indices, data = cells
    a, b, result = indptr[i], indptr[j], 0.0
    while a < indptr[i + 1] or b < indptr[j + 1]:
        in_a = a < indptr[i + 1] and (b == indptr[j + 1] or indices[a] <= indices[b])
        in_b = b < indptr[j + 1] and (a == indptr[i + 1] or indices[b] <= indices[a])
        result += ((data[a] if in_a else 0.0) - (data[b] if in_b else 0.0)) ** 2
        a += in_a
        b += in_b
    return result


# Reordering the sum lets it vectorise. Equal rows still give equal distances.
@overload(squared_distance, jit_options={"fastmath": {"reassoc"}})
def _choose_distance(cells: Any, i: int, j: int) -> Any:
    return _between_dense_rows if isinstance(cells, types.Array) else _between_sparse_rows


@kernel
def _measure(
    cells: Any,
    rows: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    start: int,
    stop: int,
    out: np.ndarray,
) -> None:
    for at in range(start, stop):
        for entry in range(indptr[at], indptr[at + 1]):
            out[entry] = squared_distance(cells, rows[at], signed(indices[entry]))
