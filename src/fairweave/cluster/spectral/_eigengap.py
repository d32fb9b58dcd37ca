"""Suggesting a number of clusters, from the gaps between eigenvalues."""

from dataclasses import dataclass

import numpy as np

from fairweave._inputs.state import BOOLEAN, INTEGER, NUMBER, ListOf, Record
from fairweave.cluster.balance._sizes import MOST_SUGGESTED

_CLEAR_GAP = 0.25


@dataclass(frozen=True)
class Suggestion:
    """A number of clusters, and the evidence for it.

    A graph with c well separated parts has c small eigenvalues, and then a jump.

    Attributes
    ----------
    n_clusters : int
        The candidate with the largest gap.
    eigenvalues : tuple of float
        The lowest of the embedded graph, without those that belong to clumps.
    candidates : tuple of int
    gaps : tuple of float
        For each candidate c, the jump from eigenvalue c to the next, from 0 to 1.
    is_clear : bool
        Whether that gap is large, and twice any other. If not, the data has no natural number.
    """

    n_clusters: int
    eigenvalues: tuple[float, ...]
    candidates: tuple[int, ...]
    gaps: tuple[float, ...]
    is_clear: bool


SAVED_SUGGESTION = Record(
    Suggestion,
    n_clusters=INTEGER,
    eigenvalues=ListOf(NUMBER),
    candidates=ListOf(INTEGER),
    gaps=ListOf(NUMBER),
    is_clear=BOOLEAN,
)


def suggest(eigenvalues: np.ndarray, fewest: int, most: int) -> Suggestion:
    """Choose from `fewest` to `most` clusters, and at most `MOST_SUGGESTED`."""
    values = np.maximum(eigenvalues[: MOST_SUGGESTED + 1], 0)
    # Relative to the next eigenvalue, and to their mean, so that noise near zero is no gap.
    gaps = np.diff(values)[1:] / (values[2:] + values.mean() + 1e-9)
    gaps = gaps[fewest - 2 : most - 1]
    if not len(gaps):
        return Suggestion(fewest, tuple(values.tolist()), (fewest,), (0.0,), False)
    second, first = np.sort(np.r_[0, gaps])[-2:]
    candidates = tuple(range(fewest, fewest + len(gaps)))
    return Suggestion(
        n_clusters=candidates[gaps.argmax()],
        eigenvalues=tuple(values.tolist()),
        candidates=candidates,
        gaps=tuple(gaps.tolist()),
        is_clear=bool(first > max(_CLEAR_GAP, 2 * second)),
    )
