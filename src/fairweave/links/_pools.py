"""Narrowing all nodes down to a pool of likely partners, by vectors and degree alone.

Each group has some evenly spaced *anchors*. A node draws on the pool of the anchor in its group
that it is most like: the thousand or so nodes of each type that suit this anchor best.
"""

from collections.abc import Iterator
from math import isqrt
from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import normalize

from fairweave._compute.threads import in_blocks
from fairweave.links._scorer import Scorer
from fairweave.links._walks import degree_signals

_MOST_ANCHORS = 1024  # in a group
_SMALLEST_POOL = 512  # of each type
_CELLS = 2**16  # Short vectors are cheap to compare, and get pools of this many numbers.
_BATCH = 32  # anchors
_ROWS = 256


class Pool(NamedTuple):
    """Candidates for the sources at some `places`."""

    places: np.ndarray
    nodes: np.ndarray
    merits: np.ndarray  # (place, node): the score, less what paths add.

    @classmethod
    def empty(cls, places: np.ndarray) -> "Pool":
        return cls(places, np.empty(0, np.int32), np.empty((len(places), 0), np.float32))


class Pools:
    """The pools of a graph whose nodes are in the groups `sides`, for lists of `depth`."""

    def __init__(self, scorer: Scorer, sides: np.ndarray, depth: int) -> None:
        self._vectors, self._weights, self._sides = scorer.vectors, scorer.vector_weights, sides
        self._depth = depth
        popularity = degree_signals(scorer.walks) @ scorer.signal_weights[-3:]
        self._popularity = popularity.astype(np.float32)

    def batches(self, sources: np.ndarray) -> Iterator[Iterator[Pool]]:
        """Yield pools that serve each of `sources` once, in batches that threads can share."""
        for side in np.unique(self._sides[sources]):
            members = np.flatnonzero(self._sides == side)
            places = np.flatnonzero(self._sides[sources] == side)
            stride = -(len(members) // -min(isqrt(len(members)), _MOST_ANCHORS))
            chosen = self._nearest(sources[places], members[::stride])
            anchors, counts = np.unique(chosen, return_counts=True)
            cells = np.split(places[np.argsort(chosen, kind="stable")], np.cumsum(counts)[:-1])
            size = max(_SMALLEST_POOL, _CELLS // len(self._weights), 2 * stride) + 8 * self._depth
            for at in range(0, len(anchors), _BATCH):
                yield self._of(anchors[at : at + _BATCH], cells[at : at + _BATCH], sources, size)

    def _nearest(self, nodes: np.ndarray, anchors: np.ndarray) -> np.ndarray:
        columns = (normalize(self._vectors[anchors]) * self._weights).T
        best = in_blocks(
            lambda a, b: (self._vectors[nodes[a:b]] @ columns).argmax(axis=1), len(nodes), 1024
        )
        return anchors[np.concatenate(best)]

    def _of(
        self, anchors: np.ndarray, cells: list[np.ndarray], sources: np.ndarray, size: int
    ) -> Iterator[Pool]:
        vectors, sides, side = self._vectors, self._sides, self._sides[anchors[0]]
        kinds = [sides == side, (sides != side) & (sides >= 0), sides < 0]
        kinds = [np.arange(len(sides))] if side < 0 else list(map(np.flatnonzero, kinds))
        likeness = (vectors[anchors] * self._weights) @ vectors.T
        for row, places in zip(likeness, cells, strict=True):
            row += self._popularity
            nodes = np.concatenate([_best(row, among, size) for among in kinds]).astype(np.int32)
            columns = vectors[nodes].T
            for start in range(0, len(places), _ROWS):
                part = places[start : start + _ROWS]
                merits = (vectors[sources[part]] * self._weights) @ columns
                merits += self._popularity[nodes]
                yield Pool(part, nodes, merits)


def _best(values: np.ndarray, among: np.ndarray, size: int) -> np.ndarray:
    """Return the `size` of `among` with the highest values, highest first."""
    values = -values[among]
    best = np.argpartition(values, size)[:size] if size < len(among) else np.arange(len(among))
    return among[best[np.argsort(values[best])]]
