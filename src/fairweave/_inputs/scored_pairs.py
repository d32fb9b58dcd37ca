"""Scored pairs that are read one part at a time, in as many passes as a job needs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from fairweave._compute.workers import on_workers

Shared = TypeVar("Shared")
Result = TypeVar("Result")

BLOCK = 2**20  # The pairs in one block, where they are cut from arrays.


class ScoredBlock(NamedTuple):
    """Consecutive pairs in memory, already checked. Without labels, `is_link` is all False."""

    scores: np.ndarray
    pairs: np.ndarray
    is_link: np.ndarray
    first_row: int  # The position of the block's first pair among all pairs.

    @classmethod
    def joined(cls, blocks: Iterable["ScoredBlock"]) -> "ScoredBlock":
        """Return the pairs of all these blocks as one."""
        scores, pairs, is_link, _ = zip(*blocks, strict=True)
        return cls(np.concatenate(scores), np.concatenate(pairs), np.concatenate(is_link), 0)

    def take(self, rows: np.ndarray) -> "ScoredBlock":
        """Return the pairs at these positions."""
        pairs = self.pairs.take(rows, axis=0)
        return ScoredBlock(self.scores[rows], pairs, self.is_link[rows], self.first_row)

    def sampling_keys(self) -> np.ndarray:
        """Return a uniform number from 0 to 1 for each pair: a hash of its position.

        The pairs with ``key <= rate`` are a sample at that rate. It is the same sample however
        the pairs are cut into blocks.
        """
        positions = np.arange(len(self.scores), dtype=np.uint64) + self.first_row
        return uniform_hash(positions)


@dataclass(frozen=True, eq=False)
class ScoredParts:
    """Scored pairs that need not fit in memory together.

    Attributes
    ----------
    parts : sequence
        Whatever says where some of the pairs are, such as a range of a file's rows.
    read : callable
        Turns a part into a `ScoredBlock`. It may run on a worker.
    n_pairs : int
    has_labels : bool
    """

    parts: Sequence[Any]
    read: Callable[[Any], ScoredBlock]
    n_pairs: int
    has_labels: bool

    @classmethod
    def of(cls, scores: np.ndarray, pairs: np.ndarray, is_link: np.ndarray | None) -> Self:
        """Cut checked arrays into blocks."""
        labels = np.zeros(len(pairs), bool) if is_link is None else is_link
        blocks = []
        for start in range(0, len(pairs), BLOCK):
            rows = slice(start, start + BLOCK)
            blocks.append(ScoredBlock(scores[rows], pairs[rows], labels[rows], start))
        return cls(blocks, ScoredBlock._make, len(pairs), has_labels=is_link is not None)

    def map(
        self, function: Callable[[Shared, ScoredBlock], Result], shared: Shared
    ) -> Iterator[Result]:
        """Yield ``function(shared, block)`` for each block, in order."""
        return on_workers(_read_and_apply, (self.read, function, shared), self.parts)

    def rescored(self, score: Callable[[ScoredBlock], np.ndarray]) -> Self:
        """Return the same pairs with other scores, which are worked out on each pass."""
        return replace(self, read=partial(_read_and_rescore, self.read, score))


def uniform_hash(keys: np.ndarray) -> np.ndarray:
    """Hash uint64 keys to floats spread evenly from 0 to 1, by rounds of xorshift-multiply."""
    for _ in range(3):
        keys = (keys ^ (keys >> 29)) * 0x9E3779B97F4A7C15 + 1
    return keys / 2.0**64


def _read_and_apply(job: tuple[Callable, Callable, Any], part: Any) -> Any:
    read, function, shared = job
    return function(shared, read(part))


def _read_and_rescore(
    read: Callable[[Any], ScoredBlock], score: Callable, part: Any
) -> ScoredBlock:
    block = read(part)
    return block._replace(scores=score(block))
