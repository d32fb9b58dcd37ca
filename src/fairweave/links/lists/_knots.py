"""A few scores that stand for many, and the chance of a link at each."""

from typing import NamedTuple, Self

import numpy as np

from fairweave._inputs.pairs import N_PAIR_TYPES, NEITHER, PairTyping
from fairweave.links.lists._candidates import Candidates
from fairweave.links.lists._parts import CandidateParts

_SAMPLE_SIZE = 100_000
_N_KNOTS = 64
_NARROWEST_TOP_TENTH = 0.08  # Of the range of chances. Evenly spread ones give 0.1.
_TIED_SHARE = 0.002


class Knots(NamedTuple):
    """Distinct rising scores, denser towards the top.

    Attributes
    ----------
    share_above : ndarray
        The share of all scores that is above each, with half of those that equal it.
    is_tied : ndarray of bool
        Whether many scores equal it.
    """

    scores: np.ndarray
    share_above: np.ndarray
    is_tied: np.ndarray

    @classmethod
    def of(cls, parts: CandidateParts) -> Self:
        """Return knots from the lowest of the candidates' scores to the highest."""
        scores = parts.some_scores(_SAMPLE_SIZE)
        if len(scores) == 0:
            return cls(scores, scores, np.empty(0, bool))
        ranked = np.sort(scores)
        n_above = np.rint(np.linspace(0, 1, _N_KNOTS) ** 3 * (len(ranked) - 1)).astype(int)
        knots = np.unique(ranked[-1 - n_above])
        below = np.searchsorted(ranked, knots)
        up_to = np.searchsorted(ranked, knots, side="right")
        is_tied = up_to - below > max(_TIED_SHARE * len(ranked), 2)
        return cls(knots, 1 - (below + up_to) / 2 / len(ranked), is_tied)

    def look_like_chances(self) -> bool:
        """Tell whether the scores lie from 0 to 1, and do not crowd at the top.

        Those of a classifier that learned from half links do, which hides how much the best differ.
        """
        lowest, highest = self.scores[[0, -1]]
        if lowest < 0 or highest > 1:
            return False
        top_tenth = highest - np.interp(-0.1, -self.share_above, self.scores)
        return top_tenth >= _NARROWEST_TOP_TENTH * (highest - lowest)


def count_links(
    candidates: Candidates, links: np.ndarray, knots: np.ndarray, typing: PairTyping | None
) -> np.ndarray:
    """Count the other pairs and the links up to each knot, in shape (type, is a link, knot).

    Without a `typing` of the nodes, every pair is of the type `NEITHER`.
    """
    kinds = candidates.are_among(links) + np.int16(2 * NEITHER)
    if typing is not None:
        by_row = typing._replace(source_groups=typing.source_groups[candidates.sources])
        kinds += 2 * (candidates.types(by_row) - NEITHER)
    cells = np.searchsorted(knots[:-1], candidates.scores)
    cells += kinds * len(knots)
    return np.bincount(cells, minlength=N_PAIR_TYPES * 2 * len(knots)).reshape(N_PAIR_TYPES, 2, -1)


def isotonic_chances(counts: np.ndarray) -> np.ndarray:
    """Return the chance of a link at each knot: a line through the steps of an isotonic fit.

    The `counts` are those of `count_links`, for one type or summed over all.
    """
    from scipy.optimize import isotonic_regression

    n_links = counts[1]
    n_pairs = counts.sum(axis=0) + 1e-9
    fit = isotonic_regression(n_links / n_pairs, weights=n_pairs)
    starts = fit.blocks[:-1]
    places = np.arange(len(n_pairs))
    centres = np.add.reduceat(n_pairs * places, starts) / fit.weights
    # Where the labels cannot tell scores apart, their order still counts.
    slope = 0.1 * (n_links.sum() / counts.sum()) / len(places) + 1e-12
    return np.interp(places, centres, fit.x[starts]) + slope * places
