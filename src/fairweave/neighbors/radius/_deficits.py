"""How many neighbors, from which groups, the neighborhoods of a radius graph lack."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairweave._compute import graphs
from fairweave._compute.arithmetic import ceil_div
from fairweave.errors import Option
from fairweave.neighbors._quotas import as_fraction
from fairweave.neighbors.radius._size import check_memory


class Deficit(NamedTuple):
    """The rows that fall short of one quota."""

    is_eligible: np.ndarray  # For every row, whether it counts towards the quota.
    queries: np.ndarray  # The rows with too few eligible neighbors.
    n_present: np.ndarray  # For each query, the eligible neighbors that it has.
    n_required: np.ndarray  # For each query, those that it needs in all.


def find_deficits(
    plain: sparse.csr_array, codes: np.ndarray, alpha: float, quota: str
) -> Iterator[Deficit]:
    """Yield the deficit of each quota that some row misses. `codes` are the columns' groups.

    For a pooled quota the graph must be square, as each row's own group matters.
    """
    if quota == "pooled":
        return _pooled_deficits(plain, codes, alpha)
    return _proportional_deficits(plain, codes, alpha)


def _pooled_deficits(plain: sparse.csr_array, codes: np.ndarray, alpha: float) -> Iterator[Deficit]:
    """Require ``ceil(alpha n)`` neighbors of other groups of a row that has n of its own."""
    ratio = as_fraction(alpha)
    n_others = graphs.count_unlike(plain, codes)
    n_own = np.diff(plain.indptr) - n_others
    n_required = ceil_div(n_own * ratio.numerator, ratio.denominator)
    is_short = n_others < n_required
    for group in np.unique(codes[is_short]):
        queries = np.flatnonzero(is_short & (codes == group))
        yield Deficit(codes != group, queries, n_others[queries], n_required[queries])


def _proportional_deficits(
    plain: sparse.csr_array, codes: np.ndarray, alpha: float
) -> Iterator[Deficit]:
    """Require ``floor(alpha share n)`` of each group in a finished neighborhood of n rows."""
    group_sizes = np.bincount(codes)
    min_shares = float(alpha) * group_sizes / len(codes)
    membership = sparse.eye_array(len(group_sizes), format="csr")[codes]
    n_present = (plain @ membership).toarray().astype(np.int64)  # (row, group)

    # Each added row enlarges the neighborhood, and so every group's quota, until all settle.
    n_required = n_present.copy()
    unsettled = np.arange(len(n_present))
    while len(unsettled):
        counts = n_required[unsettled]
        # The small term keeps a product that should be whole from being rounded down.
        quotas = (counts.sum(axis=1, keepdims=True) * min_shares + 1e-9).astype(np.int64)
        n_required[unsettled] = np.maximum(counts, quotas)
        unsettled = unsettled[(quotas > counts).any(axis=1)]
    remedy = "Proportional quotas need that many: lower ", Option("alpha"), " or the radius."
    check_memory(n_required.sum(), *remedy)

    is_short = n_present < n_required
    for group in np.flatnonzero(is_short.any(axis=0)):
        queries = np.flatnonzero(is_short[:, group])
        yield Deficit(
            codes == group, queries, n_present[queries, group], n_required[queries, group]
        )
