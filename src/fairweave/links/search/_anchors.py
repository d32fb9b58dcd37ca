"""Narrowing all nodes down to likely targets, by vectors and degree alone.

Each group has some evenly spaced members as *anchors*. A source belongs to the anchor in its
group that it is most like, and takes over that anchor's best thousand or so targets of each pool.
"""

from collections.abc import Iterator
from functools import partial
from math import ceil, isqrt
from typing import NamedTuple

import numpy as np

from fairweave._compute.rows import unit_rows
from fairweave._compute.threads import in_blocks
from fairweave.links.search._pools import Pools
from fairweave.links.search._scorer import Scorer
from fairweave.links.search._walks import degree_scores

_MOST_ANCHORS = 1024  # in a group
_FEWEST_TARGETS = 512  # of each pool, for an anchor
_MULTIPLICATIONS = 2**16  # for each source and pool, so that short vectors get more targets
_ANCHORS_PER_TASK = 32
_SOURCES_PER_BATCH = 256


class SourceBatch(NamedTuple):
    """Sources that share an anchor, and its targets."""

    rows: np.ndarray  # The positions of these sources among all sources.
    targets: np.ndarray
    estimates: np.ndarray  # (row, target): the terms of the score from vectors and target's degree

    @classmethod
    def without_anchor(cls, rows: np.ndarray) -> "SourceBatch":
        """Return a batch whose sources must score all nodes."""
        return cls(rows, np.empty(0, np.int32), np.empty((len(rows), 0), np.float32))


class AnchorSearch:
    """Finds the likely targets of any sources."""

    def __init__(self, scorer: Scorer, pools: Pools) -> None:
        self._vectors = scorer.nodes.vectors
        self._weights = scorer.vector_weights
        self._pools = pools
        by_degree = degree_scores(scorer.nodes.walks, scorer.signal_weights)
        self._degree_scores = by_degree.astype(np.float32)

    def tasks(self, sources: np.ndarray) -> Iterator[Iterator[SourceBatch]]:
        """Yield tasks for threads. Each yields batches, and each source is in one batch."""
        groups = self._pools.groups
        for group in np.unique(groups[sources]):
            members = np.flatnonzero(groups == group)
            stride = ceil(len(members) / min(isqrt(len(members)), _MOST_ANCHORS))
            most = max(_FEWEST_TARGETS, _MULTIPLICATIONS // len(self._weights), 2 * stride)
            n_targets = (most * self._pools.efforts).astype(np.int64)
            n_targets += 8 * self._pools.foremost_depths + 3 * self._pools.further_depths

            rows = np.flatnonzero(groups[sources] == group)
            nearest = self._nearest_anchors(sources[rows], members[::stride])
            anchors, counts = np.unique(nearest, return_counts=True)
            sorted_rows = rows[np.argsort(nearest, kind="stable")]
            rows_by_anchor = np.split(sorted_rows, np.cumsum(counts)[:-1])
            for start in range(0, len(anchors), _ANCHORS_PER_TASK):
                task = slice(start, start + _ANCHORS_PER_TASK)
                yield self._batches(anchors[task], rows_by_anchor[task], sources, n_targets)

    def _nearest_anchors(self, nodes: np.ndarray, anchors: np.ndarray) -> np.ndarray:
        """Return for each node the anchor whose unit vector scores highest with its vector."""
        columns = (unit_rows(self._vectors[anchors]) * self._weights).T

        def nearest(start: int, stop: int) -> np.ndarray:
            return (self._vectors[nodes[start:stop]] @ columns).argmax(axis=1)

        return anchors[np.concatenate(in_blocks(nearest, len(nodes), 1024))]

    def _batches(
        self,
        anchors: np.ndarray,
        rows_by_anchor: list[np.ndarray],
        sources: np.ndarray,
        n_targets: np.ndarray,
    ) -> Iterator[SourceBatch]:
        """Yield the batches of some anchors of one group, with `n_targets` of each pool."""
        vectors = self._vectors
        pools = self._pools.of_targets(self._pools.groups[anchors[0]])
        nodes_by_pool = [np.flatnonzero(pools == pool) for pool in range(len(n_targets))]
        products = (vectors[anchors] * self._weights) @ vectors.T
        for anchor_scores, rows in zip(products, rows_by_anchor, strict=True):
            anchor_scores += self._degree_scores
            best = map(partial(_highest, anchor_scores), nodes_by_pool, n_targets)
            targets = np.concatenate(list(best)).astype(np.int32)
            columns = vectors[targets].T
            for start in range(0, len(rows), _SOURCES_PER_BATCH):
                batch = rows[start : start + _SOURCES_PER_BATCH]
                estimates = (vectors[sources[batch]] * self._weights) @ columns
                estimates += self._degree_scores[targets]
                yield SourceBatch(batch, targets, estimates)


def _highest(scores: np.ndarray, nodes: np.ndarray, count: int) -> np.ndarray:
    """Return the `count` of the `nodes` with the highest scores, highest first."""
    keys = -scores[nodes]
    best = np.argpartition(keys, count)[:count] if count < len(nodes) else np.arange(len(nodes))
    return nodes[best[np.argsort(keys[best])]]
