"""Picking the most promising candidates of each type, by a merit that is cheap to know."""

from typing import NamedTuple

import numpy as np

from fairweave._compute.kernels import hot_step, signed, unsigned
from fairweave._compute.quickselect import partition
from fairweave._inputs.pairs import CROSS, NEITHER, SAME


class Query(NamedTuple):
    """A source and its place among the sources. Nodes `seen_by` that place are no candidates."""

    source: int
    place: int
    sides: np.ndarray
    seen_by: np.ndarray
    wanted: np.ndarray  # (place, type): the partners to find


class Shortlists(NamedTuple):
    """A list for each type, in no order. It fills to twice its length, and is cut back."""

    keys: np.ndarray  # Merits, negated.
    nodes: np.ndarray
    sizes: np.ndarray
    limits: np.ndarray  # Only lower keys can still get on the list.

    @classmethod
    def of(cls, length: int) -> "Shortlists":
        keys, nodes = (np.empty((3, 2 * length), dtype) for dtype in (np.float32, np.int32))
        return cls(keys, nodes, np.empty(3, np.int64), np.empty(3, np.float32))


@hot_step
def type_of(side: int, other: int) -> int:
    """Return the type of a pair from the groups of its ends, where -1 is neither."""
    return NEITHER if side < 0 or other < 0 else SAME if side == other else CROSS


@hot_step
def shortlist(
    candidates: np.ndarray,
    merits: np.ndarray,
    query: Query,
    number: int,
    length: int,
    out: Shortlists,
) -> None:
    """List the `length` best unseen candidates of each type, as shortlist `number` of three."""
    (source, place, sides, seen_by, wanted), (keys, nodes, sizes, limits) = query, out
    for kind in range(3):
        sizes[kind], limits[kind] = 0, np.inf if wanted[place, kind] else -np.inf
    stamp = -2 - 3 * place - number  # Marks a node as listed, since it may come up again.
    side, loosest = sides[source], np.float32(np.inf)
    for at in range(len(candidates)):
        if -merits[at] >= loosest:
            continue
        node = unsigned(candidates[at])
        kind = unsigned(type_of(side, sides[node]))
        if -merits[at] < limits[kind] and seen_by[node] != place and seen_by[node] != stamp:
            keys[kind, sizes[kind]], nodes[kind, sizes[kind]] = -merits[at], node
            sizes[kind], seen_by[node] = sizes[kind] + 1, stamp
            if sizes[kind] == 2 * length:
                _cut(out, signed(kind), length)
                loosest = max(limits[0], limits[1], limits[2])
    for kind in range(3):
        _cut(out, kind, length)


@hot_step
def _cut(shortlists: Shortlists, kind: int, length: int) -> None:
    keys, nodes, sizes, limits = shortlists
    if sizes[kind] > length:
        partition(keys[kind], nodes[kind], signed(0), sizes[kind], length)
        sizes[kind], limits[kind] = length, -np.inf
        for at in range(length):
            limits[kind] = max(limits[kind], keys[kind, at])
