"""What each group's k neighbors must hold, and the repair of lists that fall short."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from math import ceil
from typing import NamedTuple

import numpy as np

from fairweave._compute.kernels import kernel, signed, unsigned
from fairweave._compute.threads import in_blocks
from fairweave.neighbors._shortlists import (
    PADDING,
    NeighborLists,
    Refinement,
    Shortlist,
    keep_nearest,
)
from fairweave.neighbors._space import Space

# Takes the queries, the rows to search among, and k.
NearestSearch = Callable[[np.ndarray, np.ndarray, int], NeighborLists]

_QUERIES_PER_BLOCK = 4096


class Quotas(NamedTuple):
    """The places that a list of k neighbors reserves. One of the two arrays is all 0."""

    from_others: np.ndarray  # Pooled: for a row of each group, from all other groups together.
    from_group: np.ndarray  # Proportional: for every row, from each group.
    n_unmet: int  # Rows whose quota is larger than the other groups, and was cut to them.


def as_fraction(alpha: float) -> Fraction:
    """Return 4/5 for 0.8. In floats, alpha 0.8 and k 9 would ask for 5 neighbors, not 4."""
    return Fraction(float(alpha)).limit_denominator(10**6)


def quotas_for(group_sizes: np.ndarray, k: int, alpha: float, quota: str) -> Quotas:
    """Return the quotas of a list of k neighbors.

    "pooled" reserves ``ceil(alpha k / (1 + alpha))`` places for other groups, the paper's Eq. 7.
    "proportional" reserves ``floor(alpha k share)`` places for each group.
    """
    n_rows = int(group_sizes.sum())
    ratio = as_fraction(alpha)
    no_places = np.zeros_like(group_sizes)
    if quota == "proportional":
        from_group = np.array([ratio * int(size) * k // n_rows for size in group_sizes])
        return Quotas(no_places, from_group, n_unmet=0)
    wanted = ceil(ratio * k / (1 + ratio))
    n_outside = n_rows - group_sizes
    n_unmet = int(group_sizes[n_outside < wanted].sum())
    return Quotas(np.minimum(wanted, n_outside), no_places, n_unmet)


def meet_quotas(
    plain: NeighborLists,
    queries: np.ndarray,
    codes: np.ndarray,
    quotas: Quotas,
    space: Space,
    nearest: NearestSearch,
) -> np.ndarray:
    """Return the fair lists: the nearest rows that fill each quota, then the nearest of the rest.

    The rest always come from the plain list, so only the quotas need another search. If no
    list falls short, the result is ``plain.rows`` itself.
    """
    unfair = _unfair_lists(plain.rows, queries, codes, quotas)
    if not len(unfair):
        return plain.rows

    fair = plain.rows.copy()
    n_reserved = np.zeros(len(queries), np.int64)
    for places, eligible, n_wanted in _quota_searches(unfair, codes[queries], codes, quotas):
        first = n_reserved[places[0]]
        fair[places, first : first + n_wanted] = nearest(queries[places], eligible, n_wanted).rows
        n_reserved[places] += n_wanted

    refinement = Refinement.of(space, plain.error)
    capacity = fair.shape[1] + PADDING

    def fill(start: int, stop: int) -> None:
        is_reserved = np.zeros(len(space), bool)
        shortlist = Shortlist.empty(capacity, plain.squared.dtype)
        spare = Shortlist.empty(capacity, np.float64)
        _fill_free_places(
            plain, queries, n_reserved, start, stop, refinement, is_reserved, shortlist, spare, fair
        )

    in_blocks(fill, len(queries), _QUERIES_PER_BLOCK)
    return fair


def _unfair_lists(
    lists: np.ndarray, queries: np.ndarray, codes: np.ndarray, quotas: Quotas
) -> np.ndarray:
    """Return the positions of the lists that miss a quota."""
    is_unfair = np.empty(len(queries), bool)

    def mark(start: int, stop: int) -> None:
        block = slice(start, stop)
        n_missing = np.empty_like(quotas.from_group)
        _mark_unfair(lists[block], queries[block], codes, quotas, n_missing, is_unfair[block])

    in_blocks(mark, len(queries), _QUERIES_PER_BLOCK)
    return np.flatnonzero(is_unfair)


def _quota_searches(
    unfair: np.ndarray, query_codes: np.ndarray, codes: np.ndarray, quotas: Quotas
) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
    """Yield for each quota the positions of its queries, the rows that can fill it, its size."""
    for group in np.unique(query_codes[unfair]):
        if quotas.from_others[group]:
            places = unfair[query_codes[unfair] == group]
            yield places, np.flatnonzero(codes != group), int(quotas.from_others[group])
    for group in np.flatnonzero(quotas.from_group):
        yield unfair, np.flatnonzero(codes == group), int(quotas.from_group[group])


@kernel
def _mark_unfair(
    lists: np.ndarray,
    queries: np.ndarray,
    codes: np.ndarray,
    quotas: Quotas,
    n_missing: np.ndarray,
    is_unfair: np.ndarray,
) -> None:
    """Write whether each list misses a quota. `n_missing` is scratch space, one for each group."""
    from_others, from_group, _ = quotas
    for place in range(len(queries)):
        own_group = codes[queries[place]]
        n_others = 0
        for row in lists[place]:
            n_others += codes[unsigned(row)] != own_group
        is_unfair[place] = n_others < from_others[own_group]
        if from_others[own_group] == 0:
            for group in range(len(from_group)):
                n_missing[group] = from_group[group]
            for row in lists[place]:
                n_missing[codes[row]] -= 1
            for group in range(len(from_group)):
                is_unfair[place] |= n_missing[group] > 0


@kernel
def _fill_free_places(
    plain: NeighborLists,
    queries: np.ndarray,
    n_reserved: np.ndarray,
    start: int,
    stop: int,
    refinement: Refinement,
    is_reserved: np.ndarray,
    shortlist: Shortlist,
    spare: Shortlist,
    fair: np.ndarray,
) -> None:
    """Follow the reserved places of the lists ``start:stop`` with the nearest other plain rows."""
    plain_rows, plain_squared, _ = plain
    squared, rows = shortlist
    k = fair.shape[1]
    for place in range(start, stop):
        first_free = n_reserved[place]
        if first_free == 0 or first_free == k:
            continue

        for at in range(first_free):
            is_reserved[fair[place, at]] = True
        size = signed(0)
        farthest = 0.0
        for at in range(k):
            squared[size] = plain_squared[place, at]
            rows[size] = plain_rows[place, at]
            farthest = max(farthest, np.float64(plain_squared[place, at]))
            size += not is_reserved[plain_rows[place, at]]
        for at in range(first_free):
            is_reserved[fair[place, at]] = False

        n_free = k - first_free
        query = signed(queries[place])
        keep_nearest(squared, rows, size, n_free, farthest, query, refinement, spare)
        for at in range(n_free):
            fair[place, first_free + at] = rows[at]
