"""Scored pairs that are read one part at a time, in as many passes as a job needs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from fairweave._compute.workers import on_workers

S = TypeVar("S")
R = TypeVar("R")

BLOCK = 2**20


class Block(NamedTuple):
    """Consecutive pairs, already checked. Without labels, `is_link` is all False."""

    scores: np.ndarray
    pairs: np.ndarray
    is_link: np.ndarray
    first_row: int

    def lots(self) -> np.ndarray:
        """Draw a number from 0 to 1 for each row, whatever the cut. Low ones make a sample."""
        return scrambled(np.arange(len(self.scores), dtype=np.uint64) + self.first_row)


@dataclass(frozen=True, eq=False)
class ScoredParts:
    """Scored pairs in parts, of which `read` makes blocks, here or on a worker."""

    parts: Sequence[Any]
    read: Callable[[Any], Block]
    n_pairs: int
    has_labels: bool

    @classmethod
    def of(cls, scores: np.ndarray, pairs: np.ndarray, is_link: np.ndarray | None) -> Self:
        """Cut up checked arrays."""
        columns = scores, pairs, np.zeros(len(pairs), bool) if is_link is None else is_link
        starts = range(0, len(pairs), BLOCK)
        parts = [(*(column[at : at + BLOCK] for column in columns), at) for at in starts]
        return cls(parts, Block._make, len(pairs), is_link is not None)

    def map(self, function: Callable[[S, Block], R], shared: S) -> Iterator[R]:
        """Yield ``function(shared, block)`` for each block, in order."""
        return on_workers(_apply, (self.read, function, shared), self.parts)

    def rescored(self, score: Callable[[Block], np.ndarray]) -> Self:
        """Return the same pairs with other scores, which are worked out on each pass."""
        return replace(self, read=partial(_rescored, self.read, score))


def scrambled(keys: np.ndarray) -> np.ndarray:
    """Return a number from 0 to 1 that looks random, but depends on the uint64 key alone."""
    for _ in range(3):
        keys = (keys ^ keys >> 29) * 0x9E3779B97F4A7C15 + 1
    return keys / 2.0**64


def _apply(job: tuple, part: Any) -> Any:
    read, function, shared = job
    return function(shared, read(part))


def _rescored(read: Callable[[Any], Block], score: Callable, part: Any) -> Block:
    block = read(part)
    return block._replace(scores=score(block))
