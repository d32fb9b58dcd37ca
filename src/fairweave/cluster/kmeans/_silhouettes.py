"""Suggesting a number of clusters, from the fair clusters of a sample at each number."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fairweave import metrics
from fairweave._compute.threads import each
from fairweave._inputs.points import Points
from fairweave._inputs.state import BOOLEAN, INTEGER, NUMBER, ListOf, Record
from fairweave.cluster.balance._constraints import Constraints
from fairweave.cluster.balance._sizes import MOST_SUGGESTED, cluster_count_range
from fairweave.cluster.kmeans._search import least_squares_labels

_SAMPLE = 2000
_N_STARTS = 6
_CLEAR_SILHOUETTE = 0.4
_CLEAR_LEAD = 0.02


@dataclass(frozen=True)
class SilhouetteSuggestion:
    """A number of clusters, and the evidence for it.

    Attributes
    ----------
    n_clusters : int
        The candidate with the highest silhouette if that is clear. Otherwise the elbow: where
        more clusters begin to explain less and less of the variance.
    candidates : tuple of int
    silhouettes : tuple of float
        For each candidate, the mean silhouette of the fair clusters of a sample, from -1 to 1.
    is_clear : bool
        Whether the highest is at least 0.4, and 0.02 above any other. If not, the data has no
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
    constraints_for: Callable[[int | None], Constraints],
    rng: np.random.Generator,
) -> SilhouetteSuggestion:
    """Choose from 2 to `MOST_SUGGESTED` clusters, among the numbers that the sizes allow."""
    n_rows = points.shape[0]
    rows = np.sort(rng.choice(n_rows, min(n_rows, _SAMPLE), replace=False))
    sample = points[rows]
    fewest, most = cluster_count_range(constraints_for(None))
    most = min(most, max(MOST_SUGGESTED, fewest + 3), n_rows // 4)
    candidates = tuple(range(fewest, max(most, fewest) + 1))
    rngs = dict(zip(candidates, rng.spawn(len(candidates)), strict=True))

    def measure(n_clusters: int) -> tuple[float, float]:
        constraints = constraints_for(n_clusters).relaxed().take(rows)
        codes = np.unique(constraints.codes, return_inverse=True)[1].astype(np.int32)
        constraints = replace(constraints, codes=codes, n_steered=codes.max() + 1)
        rng = rngs[n_clusters]
        labels = least_squares_labels(sample, n_clusters, constraints, _N_STARTS, rng)
        explained = metrics.explained_variance(sample, labels)
        return metrics.silhouette(sample, labels) or 0.0, explained or 0.0

    silhouettes, explained = zip(*each(measure, candidates), strict=True)
    second, first = np.sort([-1.0, *silhouettes])[-2:]
    is_clear = bool(first >= max(_CLEAR_SILHOUETTE, second + _CLEAR_LEAD))
    best = np.argmax(silhouettes) if is_clear else _elbow(candidates, explained)
    return SilhouetteSuggestion(candidates[best], candidates, silhouettes, is_clear)


def _elbow(candidates: tuple[int, ...], explained: tuple[float, ...]) -> int:
    """Return the position where the variance explained lies farthest above its straight line."""
    line = np.interp(candidates, [candidates[0], candidates[-1]], [explained[0], explained[-1]])
    return int(np.argmax(explained - line))
