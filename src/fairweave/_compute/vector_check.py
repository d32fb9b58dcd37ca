"""A check of the vector operations against NumPy, on the processor that will run them.

LLVM has compiled some of them wrongly for some processors. The check runs before a kernel with
vectors is compiled. A kernel in the cache has thus passed it, and start-up pays nothing.
"""

from functools import cache

import numpy as np

from fairweave._compute import simd
from fairweave._compute.kernel_cache import compile_cached
from fairweave._compute.simd import LANES
from fairweave.errors import InputError

_N_ROWS = 64
_ROUND_TO_INTEGER = np.float32(1.5 * 2**23)  # A sum with it has the integer in its low bits.


@cache
def check_vectors() -> None:
    """Raise `InputError` if any vector operation gives a wrong result here."""
    rng = np.random.default_rng(0)
    # Small whole numbers make all arithmetic exact, in any order.
    a = rng.integers(-20, 20, size=(_N_ROWS, LANES)).astype(np.float32)
    # The rows' masks run from nearly empty to nearly full.
    b = rng.integers(-20, 20, size=a.shape) + np.arange(_N_ROWS)[:, None] - _N_ROWS // 2
    b = b.astype(np.float32)
    mask = (a <= b) & (a != 0)
    counts = mask.sum(axis=1)
    expected = [
        (a * b + a - b) / 2,
        np.where(mask | (a > 9), np.maximum(a, b), 3),
        np.ldexp(np.float32(1), a.astype(np.int32)),
    ]

    lanewise = np.zeros((len(expected), *a.shape), np.float32)
    reduced = np.zeros((2, _N_ROWS))
    values = (a, a.astype(np.float64), a.astype(np.int32))
    packed = tuple(np.zeros(a.size + LANES, each.dtype) for each in values)
    compile_cached(_run_operations, lambda modules: None)(values, b, lanewise, reduced, packed)

    if not (
        np.array_equal(lanewise, expected)
        and np.array_equal(reduced, [a.sum(axis=1), counts])
        and all(np.array_equal(each[: counts.sum()], a[mask]) for each in packed)
    ):
        raise InputError(
            "numba compiles vector code wrongly for this processor, so results would be wrong. "
            "Set the environment variable NUMBA_CPU_NAME=generic, or install another numba."
        )


def _run_operations(
    values: tuple[np.ndarray, ...],
    others: np.ndarray,
    lanewise: np.ndarray,
    reduced: np.ndarray,
    packed: tuple[np.ndarray, ...],
) -> None:
    """Fill the last three arguments. `values` and `packed` hold float32, float64 and int32."""
    size = 0
    for row in range(_N_ROWS):
        a = simd.load(values[0], (row, 0))
        b = simd.load(others, (row, 0))
        doubles = simd.load16(values[1], (row, 0))
        integers = simd.load(values[2], (row, 0))
        mask = (a <= b) & (integers != 0)
        larger = simd.select(mask | (doubles > 9), simd.maximum(a, b), simd.spread(np.float32(3)))
        simd.store(lanewise, (0, row, 0), (simd.multiply_add(a, b, a) - b) / 2)
        simd.store(lanewise, (1, row, 0), larger)
        simd.store(lanewise, (2, row, 0), simd.power_of_two(a + _ROUND_TO_INTEGER))
        simd.store_where(packed[0], size, a, mask)
        simd.store_where(packed[1], size, doubles, mask)
        simd.store_where(packed[2], size, integers, mask)
        reduced[0, row] = simd.total(a)
        reduced[1, row] = simd.count(mask)
        size += simd.count(mask)
