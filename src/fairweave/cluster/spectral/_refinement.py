"""Lowering the normalized cut further, on several levels and from another method's labels."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from fairweave._compute.threads import each
from fairweave.cluster.balance._constraints import Constraints
from fairweave.cluster.balance._sizes import matching_the_limits, within_limits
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
    finest = finest_level(graph, constraints)
    n_clusters = int(own.max()) + 1
    # `own` comes from the flow, which knows only plain constraints and one limit for all sizes.
    is_own_exact = constraints.amounts is None and not constraints.limits_each_cluster
    if not is_own_exact:
        own = matching_the_limits(np.bincount(own), constraints)[own]
    starts = [constraints.of_units(labels) for labels in (own, *rivals)]

    def search_from(labels: np.ndarray, rng: np.random.Generator) -> MultilevelSearch:
        limits = constraints
        if constraints.sizes is None:
            sizes = within_limits(np.bincount(labels, minlength=n_clusters), constraints)
            size_min = np.maximum(constraints.size_min, _KEPT_SHARE * sizes).astype(np.int64)
            limits = replace(constraints, size_min=size_min)
        return MultilevelSearch(finest, CutObjective(is_ncut=True), n_clusters, limits, rng)

    def refine(at: int) -> tuple[float, np.ndarray]:
        search = searches[at]
        return search.finished(search.improved(search.from_labels(starts[at]), n_cycles - 1))

    def ncut(value: float) -> float:
        return n_clusters + 2 * n_clusters * value / finest.volumes.sum()

    def rank(result: tuple[float, np.ndarray]) -> tuple[float, bool, int, float]:
        """Balance counts first, then matching the rival, then filled clusters, then NCut."""
        value, labels = result
        sizes = np.bincount(labels, finest.sizes, n_clusters)
        is_filled = sizes <= _NEAR_MINIMUM * constraints.size_min
        n_filled = int((is_filled & (constraints.size_min > 1)).sum())
        return constraints.miss_rank(labels, n_clusters), value > rival_value, n_filled, value

    searches = list(map(search_from, starts, rng.spawn(len(starts))))
    values = each(searches[0].value_of, starts)
    rival_value = min(values[1:], default=np.inf)
    limit = _PROMISING * ncut(values[0])
    promising = [0, *(at for at in range(1, len(starts)) if ncut(values[at]) <= limit)]
    as_given = list(zip(values, starts, strict=True))[0 if is_own_exact else 1 :]
    _, labels = min([*as_given, *each(refine, promising)], key=rank)
    return constraints.of_rows(labels)
