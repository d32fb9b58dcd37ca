"""Tables too large to fit whole: a sample to fit on, and then labels for every row."""

import logging
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from fairweave._compute.threads import use_threads
from fairweave._compute.workers import on_workers
from fairweave._inputs.alignment import align_rows, joined_index, row_index
from fairweave._inputs.groups import Groups, encode_groups, encode_new_groups, uncertain_groups
from fairweave._inputs.options import Seed, check_options, generator, integer, one_of
from fairweave._inputs.points import as_points, in_column_order
from fairweave._inputs.probabilities import Probabilities
from fairweave._inputs.row_rules import read_row_rules
from fairweave.cluster._base import FairClusterer
from fairweave.cluster.balance._assigner import Assigner
from fairweave.cluster.balance._sizes import apportion, is_for_each_cluster
from fairweave.errors import InputError

MOST_FITTED = 2_000_000  # "auto" fits this many rows whole.
SAMPLE = 500_000  # A model's landmarks and prices rest on fewer, so more would add little.

_log = logging.getLogger("fairweave")


def sample_size(n_rows: int, size: int | str = "auto") -> int:
    """Return the number of rows that `draw_sample` takes.

    Parameters
    ----------
    n_rows : int
    size : int, "auto" or "all", default="auto"
        As for `draw_sample`.

    Returns
    -------
    int

    Examples
    --------
    >>> sample_size(10_000), sample_size(10_000_000)
    (10000, 500000)
    """
    check_options({"size": integer(2) | one_of("auto", "all")}, size=size)
    if size == "auto":
        return SAMPLE if n_rows > MOST_FITTED else n_rows
    return n_rows if size == "all" else min(int(size), n_rows)


def draw_sample(
    sensitive_features: Any, size: int | str = "auto", *, random_state: Seed = None
) -> np.ndarray:
    """Return the sorted positions of random rows: one of each group, and the rest in proportion.

    Parameters
    ----------
    sensitive_features : array-like of shape (n_rows,) or (n_rows, n_attributes)
    size : int, "auto" or "all", default="auto"
        "auto" takes all of up to 2,000,000 rows, and 500,000 of more.
    random_state : int, generator or None, default=None

    Returns
    -------
    rows : ndarray of int

    Examples
    --------
    >>> rows = draw_sample(["a"] * 99 + ["b"], 10, random_state=0)
    >>> len(rows), 99 in rows
    (10, True)
    """
    groups = uncertain_groups(sensitive_features) or encode_groups(sensitive_features)
    rng = generator(random_state)
    size = sample_size(len(groups), size)
    sizes = groups.sizes[groups.sizes > 0]
    if size < len(sizes):
        raise InputError(f"A sample of {size:,} rows cannot hold {len(sizes):,} groups. Take more.")
    members = np.split(np.argsort(groups.codes, kind="stable"), np.cumsum(sizes)[:-1])
    counts = 1 + apportion(sizes - 1, size - len(sizes))
    drawn = [rng.choice(*each, replace=False) for each in zip(members, counts, strict=True)]
    return np.sort(np.concatenate(drawn))


def label_all(
    model: FairClusterer,
    blocks: Iterable[Any],
    *,
    sensitive_features: Any,
    sample_weight: Any = None,
    together: Any = None,
    apart: Any = None,
    encode: Callable[[Any], Any] | None = None,
) -> np.ndarray:
    """Return the cluster of every row of a table, given a model that was fitted on a sample.

    The clusters keep their shares of the sample. The guarantee of the model's `tolerance` and
    the smallest size hold over all rows. Only the costs are kept, not the blocks.

    Parameters
    ----------
    model : fitted clusterer
    blocks : iterable
        The rows in order, some at a time. Within `use_dask`, each goes to a worker.
    sensitive_features : array-like of shape (n_rows,) or (n_rows, n_attributes)
        The groups of all rows, or their `Probabilities`. They are matched by label to blocks that
        have a pandas index.
    sample_weight, together, apart : array-like of shape (n_rows,), optional
        As for the model's `fit`, for all rows.
    encode : callable, optional
        Turns a block into the model's features. A block may then be a file's name, say.

    Returns
    -------
    labels : ndarray of shape (n_rows,)

    Examples
    --------
    >>> from fairweave import FairSpectralClustering
    >>> X, groups = np.arange(1000.0)[:, None], np.arange(1000) % 2
    >>> rows = draw_sample(groups, 200, random_state=0)
    >>> model = FairSpectralClustering(2).fit(X[rows], sensitive_features=groups[rows])
    >>> label_all(model, np.array_split(X, 4), sensitive_features=groups).shape
    (1000,)
    """
    check_is_fitted(model)
    if model.assigner_ is None or not hasattr(model, "labels_"):
        raise InputError("label_all needs a model that was just fitted, and on features.")
    fitted = model.assigner_.group_labels
    groups = uncertain_groups(sensitive_features) or encode_new_groups(sensitive_features, fitted)
    indexes: list[Any] = []
    costs = costs_in_blocks(model, _noting_indexes(blocks, indexes), len(groups), encode)
    index = joined_index(indexes)
    is_uncertain = isinstance(sensitive_features, Probabilities)
    given = sensitive_features.frame if is_uncertain else sensitive_features
    _, aligned = align_rows(blocks=index, sensitive_features=given)
    if aligned is not given and is_uncertain:
        groups = Groups.from_probabilities(Probabilities(aligned))
    elif aligned is not given:
        groups = encode_new_groups(aligned, fitted)
    n_rows = len(costs)
    _, *by_row = align_rows(
        blocks=index, sample_weight=sample_weight, together=together, apart=apart
    )
    rules = read_row_rules(n_rows, *by_row)
    has_sizes = model.size_min is not None or model.size_max is not None
    if model.tolerance is None and not has_sizes and rules.together is None and rules.apart is None:
        return model.assigner_.assign(costs, groups)
    _log.info("Balancing all rows")
    sizes = apportion(np.bincount(model.labels_), n_rows)
    if not is_for_each_cluster(model.size_min) and not is_for_each_cluster(model.size_max):
        sizes = np.sort(sizes)[::-1]
    return model.assign_balanced(costs, groups, rules, sizes=sizes)


def _noting_indexes(blocks: Iterable[Any], indexes: list[Any]) -> Iterator[Any]:
    """Yield the blocks, and add the pandas index of each, or None, to `indexes`."""
    for block in blocks:
        indexes.append(row_index(block))
        yield block


def costs_in_blocks(
    model: FairClusterer,
    blocks: Iterable[Any],
    n_rows: int,
    encode: Callable[[Any], Any] | None,
) -> np.ndarray:
    """Return each row's cost for each cluster. The arguments are as for `label_all`."""
    assert model.assigner_ is not None
    names = getattr(model, "feature_names_in_", None)
    if encode is None and model.encoder_ is not None:
        encode = model.encoder_.transform
    scoring = _Scoring(model.assigner_, encode, model.n_features_in_, names)
    costs = np.empty((n_rows, model.n_clusters_))
    end = 0
    _log.info("Placing all %s rows", f"{n_rows:,}")
    with use_threads(model.n_jobs):
        for block in on_workers(_block_costs, scoring, blocks):
            start, end = end, end + len(block)
            if end > n_rows:
                break
            costs[start:end] = block
    if end != n_rows:
        raise InputError(f"The blocks must hold the {n_rows:,} rows of the groups, in order.")
    return costs


class _Scoring(NamedTuple):
    """What a worker needs to find the costs of a block."""

    assigner: Assigner
    encode: Callable[[Any], Any] | None
    n_features: int
    feature_names: np.ndarray | None


def _block_costs(scoring: _Scoring, block: Any) -> np.ndarray:
    features = scoring.encode(block) if scoring.encode else block
    points = as_points(in_column_order(features, scoring.feature_names))
    if points.shape[1] != scoring.n_features:
        raise InputError(
            f"A block has {points.shape[1]:,} features, and the model {scoring.n_features:,}."
        )
    return scoring.assigner.costs_for_all_rows(points)
