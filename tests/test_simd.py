"""Each vector operation against NumPy. scripts/check-arm runs this file on ARM with SVE."""

import numba
import numpy as np
import pytest

from fairweave._compute import simd, vector_check
from fairweave._compute.kernels import kernel
from fairweave._compute.simd import LANES, load16, store
from fairweave.errors import InputError
from fairweave.neighbors import ExactSearch, Space

FLOATS = [np.float32, np.float64]


def numbers(dtype, n_arrays=2):
    """Whole numbers, so that rounding plays no part."""
    return np.random.default_rng(0).integers(-9, 9, size=(n_arrays, 20, LANES)).astype(dtype)


@numba.njit
def arithmetic(a, b, out):
    for row in range(len(a)):
        x = load16(a, (row, 0))
        y = load16(b, (row, 0))
        simd.prefetch(a, (row, 0))
        store(out, (0, row, 0), x + y)
        store(out, (1, row, 0), x - y)
        store(out, (2, row, 0), x * y)
        store(out, (3, row, 0), (x * 6) / 3)
        store(out, (4, row, 0), simd.spread16(a[row, 1]))
        store(out, (5, row, 0), simd.select(x <= y, x, y))
        store(out, (6, row, 0), simd.select((x > y) | (x > 3), x, y))
        store(out, (7, row, 0), simd.select((x != 2) & (y != 0), x, y))


@pytest.mark.parametrize("dtype", [*FLOATS, np.int32])
def test_operators_spread_and_select(dtype):
    a, b = numbers(dtype)
    masks = [a <= b, (a > b) | (a > 3), (a != 2) & (b != 0)]
    expected = [a + b, a - b, a * b, a * 2, a[:, [1] * LANES], *np.where(masks, a, b)]
    out = np.zeros((8, *a.shape), dtype)
    arithmetic(a, b, out)
    np.testing.assert_array_equal(out, expected)


@numba.njit
def float_functions(a, b, out):
    for row in range(len(a)):
        x = load16(a, (row, 0))
        y = load16(b, (row, 0))
        store(out, (0, row, 0), simd.multiply_add(x, y, x))
        store(out, (1, row, 0), simd.maximum(x, y))
        store(out, (2, row, 0), simd.spread16(simd.total(x)))


@pytest.mark.parametrize("dtype", FLOATS)
def test_multiply_add_maximum_and_total(dtype):
    a, b = numbers(dtype)
    out = np.zeros((3, *a.shape), dtype)
    float_functions(a, b, out)
    sums = np.broadcast_to(a.sum(axis=1, keepdims=True), a.shape)
    np.testing.assert_array_equal(out, [a * b + a, np.maximum(a, b), sums])


@numba.njit
def powers(exponents, out):
    for at in range(0, len(out), LANES):
        store(out, at, simd.power_of_two(simd.load(exponents, at)))


def test_power_of_two():
    exponents = np.resize(np.arange(-126, 128, dtype=np.int32), 256)
    out = np.zeros(256, np.float32)
    powers(exponents.view(np.float32), out)
    np.testing.assert_array_equal(out, 2.0**exponents)


@numba.njit
def compress(values, chosen, out):
    size = 0
    for at in range(0, len(values), LANES):
        mask = load16(chosen, at) != 0
        simd.store_where(out, size, load16(values, at), mask)
        size += simd.count(mask)
    return size


@pytest.mark.parametrize("dtype", [*FLOATS, np.int32])
def test_store_where_and_count_with_every_mask(dtype):
    chosen = (np.arange(2**LANES)[:, None] >> np.arange(LANES) & 1).ravel().astype(np.int32)
    values = np.arange(len(chosen)).astype(dtype)
    out = np.zeros(len(values), dtype)
    size = compress(values, chosen, out)
    np.testing.assert_array_equal(out[:size], values[chosen == 1])


def test_the_check_passes_here():
    assert vector_check.check_vectors.__wrapped__() is None


def test_no_vector_kernel_runs_where_an_operation_is_wrong(monkeypatch):
    @kernel
    def add_up(values):
        return simd.total(simd.load(values, 0))

    @numba.njit
    def store_with_gaps(array, index, vector, mask):
        store(array, index, vector)

    monkeypatch.setattr(simd, "store_where", store_with_gaps)
    vector_check.check_vectors.cache_clear()
    with pytest.raises(InputError, match="NUMBA_CPU_NAME=generic"):
        add_up(np.ones(LANES, np.float32))


@pytest.mark.parametrize("n_columns", [4, 40])
def test_exact_neighbors_equal_brute_force(n_columns):
    X = np.random.default_rng(0).normal(size=(300, n_columns))
    rows = np.arange(len(X), dtype=np.int32)
    found = ExactSearch(Space(X, "euclidean")).nearest(rows, rows, 10).rows
    expected = np.linalg.norm(X[:, None] - X, axis=2).argsort(axis=1)[:, 1:11]
    assert (np.sort(found) == np.sort(expected)).all(axis=1).sum() == len(X)
