"""Points under a metric, held twice: exactly, and roughly for fast filtering."""

import copy
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_range_finder

from fairweave._compute.rows import unit_rows
from fairweave._compute.threads import in_blocks
from fairweave._inputs.points import Points
from fairweave.errors import InputError
from fairweave.neighbors._distances import KernelPoints, for_kernels, measure_edges
from fairweave.neighbors._error_bounds import error_of_differences, error_of_products

FEW_COLUMNS = 16  # Up to here, exact search always takes differences in a tree.

# Dense kernels win until the rows are this empty, or the dense copy is this large.
_MIN_DENSITY = 0.02
_MAX_DENSE_CELLS = 2**27
_ALWAYS_DENSE_COLUMNS = 32

# The largest coordinate becomes about 2**40, far from both ends of float32 once squared. If it is
# from 2**-4 to that already, the points are left as they are, which spares a copy.
_SMALLEST_EXPONENT = -4
_LARGEST_EXPONENT = 40
_MAX_SCALE_EXPONENT = 1000  # The factor itself must fit in float64.
_MAX_VALUE_RATIO = 1e120  # The square of a value this much below the largest nears underflow.

_SKETCH_COLUMNS = 32
_SAMPLE_ROWS = 2048
_CENTRE_ROWS = 64
_ROWS_PER_BLOCK = 1024
_CELLS_PER_BLOCK = 2**18


class Copies(NamedTuple):
    """Rows, sorted into runs of equal ones, and the number of each one's run."""

    rows: np.ndarray
    runs: np.ndarray


class Space:
    """The rows of `X`, placed so that Euclidean distance ranks them as `metric` does.

    Attributes
    ----------
    exact : ndarray or CSR array
        The points, times `scale`. It may be `X` itself, and float32 only then.
    scale : float
        A power of two, so that scaling loses nothing.
    rough : ndarray or CSR array
        The same points, centred if they are dense, in float32 unless that blurs too many.
    squared_norms : ndarray
        The squared length of each rough point.
    n_terms : int
        The most terms in a product of two rough points.
    """

    def __init__(self, X: Points, metric: str) -> None:
        if sparse.issparse(X) and _is_quicker_dense(X):
            X = X.toarray()
        if metric == "cosine":
            X = _on_unit_sphere(X.astype(np.float64, copy=False))
        self.metric = metric
        self.is_sparse = sparse.issparse(X)
        self.scale = _choose_scale(X)
        if self.is_sparse:
            self.exact = X * self.scale
            self.rough: Points = self.exact.astype(np.float32)
            self.squared_norms = self.rough.power(2).sum(axis=1)
            self.n_terms = int(np.diff(X.indptr).max())
        else:
            self._place_dense(X)
            self.n_terms = X.shape[1]

    def _place_dense(self, X: np.ndarray) -> None:
        """Set `exact`, `rough` and `squared_norms`, in blocks that stay in the cache."""
        if self.scale != 1:
            X = np.multiply(X, self.scale, dtype=np.float64)
        self.exact = exact = np.require(X, requirements=["C", "ALIGNED", "WRITEABLE"])
        centre = np.median(_evenly_spaced(exact, _CENTRE_ROWS), axis=0)
        sample = _evenly_spaced(exact, _SAMPLE_ROWS).astype(np.float64) - centre
        dtype = np.float64 if _is_too_fine_for_float32(sample) else np.float32
        centre = centre.astype(np.result_type(exact, dtype))
        self.rough = np.empty(X.shape, dtype)
        self.squared_norms = np.empty(len(X), dtype)

        def place(start: int, stop: int) -> None:
            rough = np.subtract(exact[start:stop], centre, out=self.rough[start:stop])
            self.squared_norms[start:stop] = _squared_norms(rough)

        in_blocks(place, len(X), 1 + _CELLS_PER_BLOCK // X.shape[1])

    def __len__(self) -> int:
        return self.exact.shape[0]

    def take(self, rows: np.ndarray) -> "Space":
        """Return the space of these rows."""
        part = copy.copy(self)
        for cached in ("sketch", "_row_hashes"):
            vars(part).pop(cached, None)
        part.exact = self.exact[rows]
        part.rough = self.rough[rows]
        part.squared_norms = self.squared_norms[rows]
        return part

    @property
    def kernel_points(self) -> KernelPoints:
        """`exact`, in the form that `squared_distance` takes."""
        return for_kernels(self.exact)

    def distances(self, indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
        """Return the length of each edge of a CSR pattern, in the metric's own units."""
        return self.in_metric_units(self._squared_lengths(np.arange(len(self)), indptr, indices))

    def squared_between(self, rows: np.ndarray, lists: np.ndarray) -> np.ndarray:
        """Return the exact squared distance from each row to each entry of its list."""
        indptr = np.arange(len(rows) + 1) * lists.shape[1]
        return self._squared_lengths(rows, indptr, lists.reshape(-1)).reshape(lists.shape)

    def in_metric_units(self, squared: Any) -> Any:
        """Turn squared distances in this space into distances of the metric."""
        lengths = np.sqrt(squared) / self.scale
        # For unit vectors, 1 - cos(x, y) = |x - y|^2 / 2.
        return lengths**2 / 2 if self.metric == "cosine" else lengths

    def squared_radius(self, radius: float) -> float:
        """Return the largest squared distance in this space that is within `radius`."""
        with np.errstate(over="ignore"):
            length = np.float64(radius)
            if self.metric == "cosine":
                length = np.sqrt(2 * length)
            estimate = min((length * self.scale) ** 2, 2.0**120)  # Finite in float32 too.
        # That rounds, so try the floats around it against the conversion that users see.
        nearby = estimate + np.arange(-16, 17) * np.spacing(estimate) / 2
        is_within = self.in_metric_units(abs(nearby)) <= radius
        return float(nearby[is_within].max(initial=nearby[0]))

    def copies(self, rows: np.ndarray, more_than: int, share: float = 0) -> Copies | None:
        """Find the equal ones among `rows`.

        Returns None, quickly, unless over this `share` of the rows follow `more_than` copies.
        """
        hashes = self._row_hashes[rows]
        ranked = np.sort(hashes)
        n_repeats = np.count_nonzero(ranked[more_than:] == ranked[:-more_than])
        if n_repeats <= share * len(rows):
            return None
        rows = rows[np.argsort(hashes, kind="stable")]
        differs_from_last = self.squared_between(rows[1:], rows[:-1, None])[:, 0] > 0
        return Copies(rows, np.cumsum(np.r_[0, differs_from_last]))

    def without_spare_copies(self, rows: np.ndarray, n_copies: int) -> np.ndarray:
        """Return the sorted `rows`, less those that repeat `n_copies` earlier ones.

        Ties go to the lower row, so the later copies are never anyone's neighbors. Leaving
        them out keeps a search through many duplicates linear.
        """
        copies = self.copies(rows, n_copies)
        if copies is None:
            return rows
        rank_in_run = np.arange(len(rows)) - np.searchsorted(copies.runs, copies.runs)
        return np.sort(copies.rows[rank_in_run < n_copies])

    @cached_property
    def sketch(self) -> np.ndarray:
        """The points on at most 32 main axes: enough to put near ones together."""
        if self.rough.shape[1] <= _SKETCH_COLUMNS:
            return self.rough
        return self.projected(self.main_axes(_SKETCH_COLUMNS))

    def main_axes(self, n_axes: int) -> np.ndarray:
        """Return up to `n_axes` orthonormal columns, roughly by falling variance along them."""
        sample = _evenly_spaced(self.rough, _SAMPLE_ROWS)
        _, exponent = np.frexp(abs(sample).max())
        sample = sample * 2.0 ** -max(int(exponent), -_LARGEST_EXPONENT)  # It will be cubed.
        n_axes = min(n_axes, sample.shape[0])
        return randomized_range_finder(sample.T, size=n_axes, n_iter=1, random_state=0)

    def projected(self, axes: np.ndarray) -> np.ndarray:
        """Return ``rough @ axes``."""
        if self.is_sparse:
            return np.ascontiguousarray(self.rough @ axes)
        out = np.empty((len(self), axes.shape[1]), self.rough.dtype)

        def project(start: int, stop: int) -> None:
            np.matmul(self.rough[start:stop], axes, out=out[start:stop])

        in_blocks(project, len(self), _ROWS_PER_BLOCK)
        return out

    @cached_property
    def _row_hashes(self) -> np.ndarray:
        """One number per row, equal for equal rows."""
        weights = np.random.default_rng(0).random(self.exact.shape[1])
        return self.exact @ weights if self.is_sparse else np.einsum("ij,j", self.exact, weights)

    def _squared_lengths(
        self, sources: np.ndarray, indptr: np.ndarray, targets: np.ndarray
    ) -> np.ndarray:
        points = self.kernel_points
        sources = sources.astype(np.int64)
        indptr = indptr.astype(np.int64)
        targets = targets.astype(np.int32, copy=False)
        out = np.empty(len(targets))

        def measure(start: int, stop: int) -> None:
            measure_edges(points, sources, indptr, targets, start, stop, out)

        in_blocks(measure, len(sources), _ROWS_PER_BLOCK)
        return out


def _evenly_spaced(X: Points, max_rows: int) -> Points:
    return X[:: 1 + X.shape[0] // max_rows]


def _squared_norms(X: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", X, X)


def _is_quicker_dense(X: sparse.csr_array) -> bool:
    if X.shape[1] <= _ALWAYS_DENSE_COLUMNS:
        return True
    n_cells = X.shape[0] * X.shape[1]
    return X.nnz >= _MIN_DENSITY * n_cells and n_cells <= _MAX_DENSE_CELLS


def _choose_scale(X: Points) -> float:
    """Return the power of two to multiply by. Refuse a value that dwarfs most of the others."""
    largest = np.float64(max(X.max(), -X.min()))
    magnitudes = abs(X.data if sparse.issparse(X) else _evenly_spaced(X, _SAMPLE_ROWS))
    n_comparable = np.count_nonzero(magnitudes >= largest / _MAX_VALUE_RATIO)
    if 2 * n_comparable < np.count_nonzero(magnitudes):
        raise InputError(
            f"A feature holds {largest:.3g}, which leaves other distances no precision."
        )
    _, exponent = np.frexp(largest)
    if _SMALLEST_EXPONENT < exponent <= _LARGEST_EXPONENT:
        return 1.0
    return 2.0 ** min(_LARGEST_EXPONENT - int(exponent), _MAX_SCALE_EXPONENT)


def _is_too_fine_for_float32(sample: np.ndarray) -> bool:
    """Say whether rounding would blur many points together, as one sentinel value can cause.

    Points that follow each other along a random direction stand in for near neighbors. It is
    too fine if over 2% of these pairs differ by less than the error of their distance.
    """
    n_columns = sample.shape[1]
    error_of = error_of_differences if n_columns <= FEW_COLUMNS else error_of_products
    error = error_of(n_columns, np.float32)
    direction = np.random.default_rng(0).random(n_columns)
    sample = sample[np.argsort(sample @ direction)]
    squared_gaps = _squared_norms(np.diff(sample, axis=0))
    blur_per_norm = error.per_norm + 100 * error.per_product**2
    blur = blur_per_norm * _squared_norms(sample[1:]) + 100 * error.underflow
    n_blurred = np.count_nonzero((squared_gaps > 0) & (squared_gaps < blur))
    return bool(n_blurred > len(sample) / 50)


def _on_unit_sphere(X: Points) -> Points:
    """Scale rows to length 1. All-zero rows get an axis of their own, orthogonal to the others."""
    largest = abs(X).max(axis=1).toarray() if sparse.issparse(X) else abs(X).max(axis=1)
    # Dividing by the largest value first keeps the squares from overflow and underflow.
    X = unit_rows(sparse.diags_array(1 / np.maximum(largest, 1e-300)) @ X)
    is_zero = (largest == 0).astype(np.float64)[:, None]
    if not is_zero.any():
        return X
    if sparse.issparse(X):
        return sparse.hstack([X, sparse.csr_array(is_zero)], format="csr")
    return np.hstack([X, is_zero])
