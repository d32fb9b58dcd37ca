"""All sources' candidates, in parts that stay where they were read."""

from typing import NamedTuple, Self

import numpy as np

from fairweave._compute.workers import Held
from fairweave.links.lists._candidates import Candidates

_SAMPLE_SIZE = 8000  # rows


class CandidateParts(NamedTuple):
    """Parts with no source in common. Rows are numbered by rising source, over all parts.

    So no answer depends on how the rows are cut into parts, or on their order there.

    Attributes
    ----------
    held : Held of Candidates
    sources, lengths : ndarray of shape (n_rows,)
    extremes : ndarray
        The lowest and the highest of each part's `ranking_scores`.
    """

    held: Held[Candidates]
    sources: np.ndarray
    lengths: np.ndarray
    extremes: np.ndarray

    @classmethod
    def of(cls, candidates: Candidates | Held[Candidates]) -> Self:
        """Return these parts, or candidates in memory as one part."""
        held = candidates if isinstance(candidates, Held) else Held.here(candidates)
        sources, lengths, extremes = map(np.concatenate, zip(*held.map(_outline), strict=True))
        order = np.argsort(sources, kind="stable")
        return cls(held, sources[order], lengths[order], extremes)

    def sample(self, rows: np.ndarray | None = None) -> Candidates:
        """Return some of many `rows`, enough to learn the prices of shares roughly, or else all.

        By default they are drawn from all rows.
        """
        sources = self.sources if rows is None else self.sources[rows]
        if is_worth_sampling(len(sources)):
            sources = np.random.default_rng(0).choice(sources, _SAMPLE_SIZE, replace=False)
        sample = Candidates.joined(self.held.map(_rows_of, sources))
        return sample.take(np.argsort(sample.sources))

    def scores_at(self, rows: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Return the `ranking_scores` at one position of each of these rows."""
        scores = np.empty(len(rows))
        for is_own, own_scores in self.held.map(_scores_at, self.sources[rows], positions):
            scores[is_own] = own_scores
        return scores

    def some_scores(self, n_most: int) -> np.ndarray:
        """Return all `ranking_scores`, or `n_most` random ones with the lowest and the highest."""
        ends = self.lengths.cumsum()
        n_entries = int(self.lengths.sum())
        if n_entries <= n_most:
            return np.concatenate(self.held.map(_all_scores), dtype=np.float64)
        entries = np.sort(np.random.default_rng(0).integers(n_entries, size=n_most))
        rows = np.searchsorted(ends, entries, side="right")
        drawn = self.scores_at(rows, entries - ends[rows] + self.lengths[rows])
        return np.r_[drawn, self.extremes.min(), self.extremes.max()]


def is_worth_sampling(n_rows: int) -> bool:
    """Tell whether a sample is a small part of so many rows."""
    return n_rows >= 4 * _SAMPLE_SIZE


def _outline(part: Candidates) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    scores = part.ranking_scores
    extremes = [scores.min(), scores.max()] if len(scores) else []
    return part.sources, part.lengths, np.array(extremes, np.float64)


def _all_scores(part: Candidates) -> np.ndarray:
    return part.ranking_scores


def _rows_of(part: Candidates, sources: np.ndarray) -> Candidates:
    return part.take(np.flatnonzero(np.isin(part.sources, sources)))


def _scores_at(
    part: Candidates, sources: np.ndarray, positions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return which of the `sources` the part has, and their scores at the `positions`."""
    row_of = np.full(max(part.sources.max(initial=0), sources.max(initial=0)) + 1, -1, np.int32)
    row_of[part.sources] = np.arange(len(part.sources))
    rows = row_of[sources]
    is_own = rows >= 0
    return is_own, part.ranking_scores[part.indptr[rows[is_own]] + positions[is_own]]
