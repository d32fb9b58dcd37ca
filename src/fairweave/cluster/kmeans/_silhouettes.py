"""Suggesting a number of clusters, by the silhouette of the fair clusters at each number."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fairweave import metrics
from fairweave._compute.threads import each
from fairweave._inputs.points import Points
from fairweave._inputs.state import BOOLEAN, INTEGER, NUMBER, ListOf, Record
from fairweave.cluster.balance._search import Constraints
from fairweave.cluster.balance._sizes import MOST_SUGGESTED
from fairweave.cluster.kmeans._search import least_squares_labels

_SAMPLE = 2000
_N_STARTS = 6
_CLEAR_SILHOUETTE = 0.25
_CLEAR_LEAD = 0.02


@dataclass(frozen=True)
class SilhouetteSuggestion:
    """A number of clusters, and the evidence for it.

    Attributes
    ----------
    n_clusters : int
        The candidate with the highest silhouette.
    candidates : tuple of int
    silhouettes : tuple of float
        For each candidate, the mean silhouette of the fair clusters of a sample, from -1 to 1.
    is_clear : bool
        Whether the highest is at least 0.25, and 0.02 above any other. If not, the data has no
        natural number.
    """

    n_clusters: int
    candidates: tuple[int, ...]
    silhouettes: tuple[float, ...]
    is_clear: bool


SAVED_SUGGESTION = Record(
    SilhouetteSuggestion,
    n_clusters=INTEGER,
    candidates=ListOf(INTEGER),
    silhouettes=ListOf(NUMBER),
    is_clear=BOOLEAN,
)


def suggest(
    points: Points,
    constraints_for: Callable[[int], Constraints],
    rng: np.random.Generator,
) -> SilhouetteSuggestion:
    """Choose from 2 to `MOST_SUGGESTED` clusters, among the numbers that the sizes allow."""
    n_rows = points.shape[0]
    rows = rng.choice(n_rows, min(n_rows, _SAMPLE), replace=False)
    sample = points[rows]
    most = min(MOST_SUGGESTED, n_rows // 4, n_rows // constraints_for(MOST_SUGGESTED).size_min)
    candidates = tuple(range(2, max(most, 2) + 1))
    rngs = dict(zip(candidates, rng.spawn(len(candidates)), strict=True))

    def silhouette_at(n_clusters: int) -> float:
        constraints = constraints_for(n_clusters).for_sample(rows)
        rng = rngs[n_clusters]
        labels = least_squares_labels(sample, n_clusters, constraints, _N_STARTS, rng)
        return metrics.silhouette(sample, labels) or 0.0

    silhouettes = each(silhouette_at, candidates)
    second, first = np.sort([-1.0, *silhouettes])[-2:]
    return SilhouetteSuggestion(
        n_clusters=candidates[np.argmax(silhouettes)],
        candidates=candidates,
        silhouettes=tuple(silhouettes),
        is_clear=bool(first >= max(_CLEAR_SILHOUETTE, second + _CLEAR_LEAD)),
    )
