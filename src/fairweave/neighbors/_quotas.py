"""What each group's neighborhoods must hold, and the repair of lists that fall short."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from fairweave._compute.kernels import kernel, signed, unsigned
from fairweave._compute.simd import LANES
from fairweave._compute.threads import in_blocks
from fairweave._inputs.groups import Groups
from fairweave.neighbors._rounding import Rounding
from fairweave.neighbors._select import Lists, keep_nearest, scratch
from fairweave.neighbors._space import Space

Search = Callable[[np.ndarray, np.ndarray, int], Lists]


def as_typed(alpha: float) -> Fraction:
    """Return 4/5 for 0.8. In floats, alpha 0.8 and k 9 would ask for 5 neighbors, not 4."""
    return Fraction(float(alpha)).limit_denominator(10**6)


class Quotas(NamedTuple):
    """The places that a list of k neighbors reserves."""

    others: np.ndarray  # For a row of each group, from all other groups together.
    each: np.ndarray  # For every row, from each group.
    n_unmet: int  # Rows whose quota is larger than the other groups, and was cut to them.


def quotas_for(groups: Groups, k: int, alpha: float, quota: str) -> Quotas:
    """Return the quotas of Eq. 7 ("pooled"), or each group's share ("proportional")."""
    sizes, n, ratio = groups.sizes, len(groups), as_typed(alpha)
    if quota == "proportional":
        each = np.array([ratio * int(size) * k // n for size in sizes])
        return Quotas(np.zeros_like(sizes), each, 0)
    wanted = ceil(ratio * k / (1 + ratio))
    n_unmet = int(sizes[n - sizes < wanted].sum())
    return Quotas(np.minimum(wanted, n - sizes), np.zeros_like(sizes), n_unmet)


def repair(
    plain: Lists,
    queries: np.ndarray,
    codes: np.ndarray,
    quotas: Quotas,
    space: Space,
    search: Search,
) -> np.ndarray:
    """Return the fair lists: the nearest rows that fill each quota, then the nearest of the rest.

    The rest always come from the plain list, so only the quotas need another search.
    """
    is_short = np.empty(len(queries), bool)
    in_blocks(
        lambda a, b: _find_short(
            plain.rows[a:b], queries[a:b], codes, *quotas[:2], quotas.each.copy(), is_short[a:b]
        ),
        len(queries),
        4096,
    )
    if not is_short.any():
        return plain.rows
    fair, k = plain.rows.copy(), plain.rows.shape[1]
    n_reserved = np.zeros(len(queries), np.int64)
    for places, donors, wanted in _demands(np.flatnonzero(is_short), codes[queries], codes, quotas):
        first = n_reserved[places[0]]
        fair[places, first : first + wanted] = search(queries[places], donors, wanted).rows
        n_reserved[places] += wanted

    def fill(start: int, stop: int) -> None:
        _fill(
            (plain.values[start:stop], plain.rows[start:stop], queries[start:stop]),
            n_reserved[start:stop],
            (space.norms, plain.rounding, space.cells),
            np.zeros(len(space), bool),
            scratch(k + 2 * LANES, plain.values.dtype),
            scratch(k + 2 * LANES, np.float64),
            fair[start:stop],
        )

    in_blocks(fill, len(queries), 4096)
    return fair


def _demands(
    short: np.ndarray, query_codes: np.ndarray, codes: np.ndarray, quotas: Quotas
) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
    """Yield which queries need how many rows, and from among which."""
    for group in np.unique(query_codes[short]):
        if quotas.others[group]:
            places = short[query_codes[short] == group]
            yield places, np.flatnonzero(codes != group), int(quotas.others[group])
    for group in np.flatnonzero(quotas.each):
        yield short, np.flatnonzero(codes == group), int(quotas.each[group])


@kernel
def _find_short(
    lists: np.ndarray,
    queries: np.ndarray,
    codes: np.ndarray,
    others: np.ndarray,
    each: np.ndarray,
    missing: np.ndarray,
    out: np.ndarray,
) -> None:
    for place in range(len(queries)):
        own, n_others = codes[queries[place]], 0
        for row in lists[place]:
            n_others += codes[unsigned(row)] != own
        out[place] = n_others < others[own]
        if others[own] == 0:
            for group in range(len(each)):
                missing[group] = each[group]
            for row in lists[place]:
                missing[codes[row]] -= 1
            for group in range(len(each)):
                out[place] |= missing[group] > 0


@kernel
def _fill(
    plain: tuple[np.ndarray, np.ndarray, np.ndarray],
    n_reserved: np.ndarray,
    space: tuple[np.ndarray, Rounding, Any],
    taken: np.ndarray,
    shortlist: tuple[np.ndarray, np.ndarray],
    spare: tuple[np.ndarray, np.ndarray],
    fair: np.ndarray,
) -> None:
    (plain_values, plain_rows, queries), (norms, rounding, cells) = plain, space
    (values, rows), k = shortlist, fair.shape[1]
    for place in range(len(queries)):
        query, first = signed(queries[place]), n_reserved[place]
        if first == 0 or first == k:
            continue
        for at in range(first):
            taken[fair[place, at]] = True
        size, high = signed(0), 0.0
        for at in range(k):
            values[size], rows[size] = plain_values[place, at], plain_rows[place, at]
            high = max(high, np.float64(plain_values[place, at]))
            size += not taken[plain_rows[place, at]]
        for at in range(first):
            taken[fair[place, at]] = False
        keep_nearest(
            values, rows, size, k - first, high, query, norms[query], rounding, cells, spare
        )
        for at in range(k - first):
            fair[place, first + at] = rows[at]
