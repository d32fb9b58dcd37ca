"""The few further fits behind a report's price of fairness and its stability."""

import logging
import warnings
from typing import Any

import numpy as np
from sklearn.base import clone

from fairweave import audit, cluster
from fairweave._compute.threads import count_threads, each, use_threads
from fairweave._inputs.groups import Groups
from fairweave._inputs.options import generator
from fairweave.errors import FairweaveWarning, InputError
from fairweave.io.points import RuleValues
from fairweave.workflows._constraints import has_sizes_in_rows

TOLERANCES = (0.0, 0.05, 0.2, 0.5)
N_SEEDS = 3
MOST_CLUSTERS = 32
# Beyond these, k-means is fitted again on a sample, and the other methods are not fitted again.
MOST_KMEANS_ROWS = 50_000
MOST_KMEANS_CELLS = 5_000_000
FEWEST_SAMPLED_ROWS = 2_000
_WORTH_SAMPLING = 4 / 3  # A sample needs eight fits where all rows need six.
MOST_SPECTRAL_ROWS = 3_000
MOST_SPECTRAL_CELLS = 300_000
MOST_EDGES = 100_000

_log = logging.getLogger("fairweave")


def refit(
    model: cluster.FairClusterer,
    data: Any,
    groups: Groups,
    rules: RuleValues,
    ordinary_labels: np.ndarray,
) -> "audit.Refits | None":
    """Fit again under other tolerances and seeds, unless that would take long.

    `data` is the points or the graph that `model` was fitted on. Every fit keeps the sizes and the
    `rules`. One that finds no way to is left out, and counted.
    """
    if not 1 < model.n_clusters_ <= MOST_CLUSTERS or _is_too_large(model, data):
        return None
    _log.info("Trying other tolerances and seeds")
    with warnings.catch_warnings():
        # A warning about another fit would be taken for one about the user's clusters.
        warnings.simplefilter("ignore", FairweaveWarning)
        return _refit(model, data, groups, rules, ordinary_labels)


def _refit(
    model: cluster.FairClusterer,
    data: Any,
    groups: Groups,
    rules: RuleValues,
    ordinary_labels: np.ndarray,
) -> "audit.Refits | None":
    rng = generator(model.random_state)
    seeds = rng.integers(2**31, size=N_SEEDS).tolist()
    rows = _sample(model, data, rng)
    if rows is not None:
        if has_sizes_in_rows(model):
            return None
        data = data[rows]
        groups = groups.take(rows)
        model = clone(model).set_params(n_clusters=model.n_clusters_)
        try:
            model.fit(data, sensitive_features=groups, **rules.take(rows)._asdict())
            ordinary_labels = model.refit_labels(data, None)
        except InputError:
            return audit.Refits({}, [], n_failed=1)

    others = [] if model.tolerance is None else sorted({*TOLERANCES} - {model.tolerance})
    variants: list[dict[str, Any]] = [{"tolerance": tolerance} for tolerance in others]
    variants += [{"random_state": seed} for seed in seeds]
    found = _labels_of_variants(model, data, groups, variants)
    by_tolerance: dict[float | None, np.ndarray | None] = {}
    if model.tolerance is not None:
        pairs = [*zip(others, found, strict=False), (float(model.tolerance), model.labels_)]
        by_tolerance.update(sorted(pairs, key=lambda pair: pair[0]))
        by_tolerance[None] = ordinary_labels
    by_seed = found[len(others) :]
    return audit.Refits(
        {tolerance: labels for tolerance, labels in by_tolerance.items() if labels is not None},
        [labels for labels in by_seed if labels is not None],
        rows,
        n_failed=sum(labels is None for labels in (*by_tolerance.values(), *by_seed)),
    )


def _labels_of_variants(
    model: cluster.FairClusterer, data: Any, groups: Groups, variants: list[dict[str, Any]]
) -> list[np.ndarray | None]:
    """Return the labels under each change of options, or None where none keep the constraints."""
    # Much of a k-means fit of this size is serial, so whole fits use the cores better. Fits that
    # share a generator must keep their order.
    has_seed = not isinstance(model.random_state, np.random.Generator | np.random.RandomState)
    n_threads = count_threads(model.n_jobs)
    is_shared_out = has_seed and isinstance(model, cluster.FairKMeans)
    n_side_by_side = min(n_threads, len(variants)) if is_shared_out else 1

    def labels_with(changes: dict[str, Any]) -> np.ndarray | None:
        try:
            return model.refit_labels(data, groups, **changes, n_jobs=n_threads // n_side_by_side)
        except InputError:
            return None

    with use_threads(n_side_by_side):
        return each(labels_with, variants)


def _is_too_large(model: cluster.FairClusterer, data: Any) -> bool:
    if isinstance(model, cluster.FairKMeans):
        return False
    is_network = not isinstance(data, np.ndarray)
    if is_network and data.nnz // 2 > MOST_EDGES:
        return True
    if isinstance(model, cluster.FairCommunities):
        return False
    return data.shape[0] > MOST_SPECTRAL_ROWS or data.size > MOST_SPECTRAL_CELLS


def _sample(model: cluster.FairClusterer, data: Any, rng: np.random.Generator) -> np.ndarray | None:
    """Return the rows to fit again, or None for all."""
    if not isinstance(model, cluster.FairKMeans):
        return None
    n_rows, n_features = data.shape
    most = np.clip(MOST_KMEANS_CELLS // n_features, FEWEST_SAMPLED_ROWS, MOST_KMEANS_ROWS)
    return (
        np.sort(rng.choice(n_rows, most, replace=False))
        if n_rows > most * _WORTH_SAMPLING
        else None
    )
