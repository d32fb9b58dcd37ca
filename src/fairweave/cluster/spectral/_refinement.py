"""Lowering the normalized cut further, on several levels and from another method's labels."""

import numpy as np
from scipy import sparse

from fairweave._compute.threads import each
from fairweave.cluster.balance._search import Constraints
from fairweave.cluster.multilevel._levels import finest_level
from fairweave.cluster.multilevel._moves import CutObjective
from fairweave.cluster.multilevel._search import MultilevelSearch

_KEPT_SHARE = 0.75  # of its size, below which the refinement does not shrink a cluster
_PROMISING = 1.25  # The rival is refined unless its NCut is over this many times ours.
_NEAR_MINIMUM = 1.1  # times the smallest size allowed


def refined_labels(
    graph: sparse.csr_array,
    own: np.ndarray,
    rivals: list[np.ndarray],
    constraints: Constraints,
    n_cycles: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Refine balanced labellings, and return the best. Its NCut is at most that of any rival.

    NCut is always lowest when a few loose pieces fill a cluster to the smallest size allowed. That
    is no cluster that anybody looks for, so labels with fewer such clusters win.
    """
    finest = finest_level(graph, constraints.codes)
    n_clusters = int(own.max()) + 1

    def search_from(labels: np.ndarray, rng: np.random.Generator) -> MultilevelSearch:
        size_min = np.maximum(constraints.size_min, _KEPT_SHARE * np.bincount(labels)).astype(int)
        limits = constraints._replace(size_min=size_min)
        return MultilevelSearch(finest, CutObjective(is_ncut=True), n_clusters, limits, rng)

    def refine(at: int) -> tuple[float, np.ndarray]:
        search = searches[at]
        return search.finished(search.improved(search.from_labels(starts[at]), n_cycles - 1))

    def rank(result: tuple[float, np.ndarray]) -> tuple[bool, int, float]:
        value, labels = result
        is_filled = np.bincount(labels) <= _NEAR_MINIMUM * constraints.size_min
        return value > rival_value, int(is_filled.sum()) if constraints.size_min > 1 else 0, value

    def ncut(value: float) -> float:
        return n_clusters + 2 * n_clusters * value / finest.volumes.sum()

    starts = [own, *rivals]
    searches = list(map(search_from, starts, rng.spawn(len(starts))))
    values = each(searches[0].value_of, starts)
    rival_value = min(values[1:], default=np.inf)
    promising = [
        at for at in range(1, len(starts)) if ncut(values[at]) <= _PROMISING * ncut(values[0])
    ]
    _, labels = min([*zip(values, starts, strict=True), *each(refine, [0, *promising])], key=rank)
    return labels
