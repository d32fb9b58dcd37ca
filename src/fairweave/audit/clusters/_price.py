"""What fairness costs a clustering, by the measure that its own method optimizes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from fairweave import metrics
from fairweave._inputs.groups import Groups
from fairweave.audit.clusters._departures import widest_departure
from fairweave.audit.clusters._spread import balanced_groups

Measure = Literal["explained_variance", "modularity", "ncut"]


@dataclass(frozen=True, eq=False)
class Refits:
    """The labels that a model's method finds under other conditions.

    Attributes
    ----------
    by_tolerance : mapping of float or None to ndarray
        In rising order, with the model's own tolerance. None, the last, is without fairness.
    by_seed : sequence of ndarray
    rows : ndarray of int or None
        The sample that these labels are for, if they are not for all rows.
    n_failed : int
        The runs that found no labels which keep the constraints, and so are left out.
    """

    by_tolerance: Mapping[float | None, np.ndarray]
    by_seed: Sequence[np.ndarray]
    rows: np.ndarray | None = None
    n_failed: int = 0


@dataclass(frozen=True)
class PricePoint:
    """The clusters at one `tolerance`, or without fairness if that is None.

    `departure` is the most by which a group's share of a cluster differs from its overall share.
    `value` and `cost` are as `fair` and `cost` in `Price`.
    """

    tolerance: float | None
    departure: float
    value: float | None
    cost: float | None


@dataclass(frozen=True)
class Price:
    """The fair and the ordinary clusters' scores.

    Attributes
    ----------
    measure : {"explained_variance", "modularity", "ncut"}
        As in `fairweave.metrics`. For "ncut" lower is better.
    fair, ordinary : float or None
    cost : float or None
        How far `fair` falls short of the best run on the same rows. It is never negative: the
        fair clusters are open to the method without fairness too, even if its search missed them.
    tolerance : float or None
        That of the fair clusters.
    curve : tuple of PricePoint
        Empty if the input was too large to fit again.
    n_sampled : int or None
        The rows of the `curve`, if they are a sample.
    """

    measure: Measure
    fair: float | None
    ordinary: float | None
    cost: float | None
    tolerance: float | None
    curve: tuple[PricePoint, ...] = ()
    n_sampled: int | None = None


def measure_price(
    model: Any,
    X: Any,
    graph: Any,
    groups: Groups,
    weights: np.ndarray | None,
    ordinary_labels: np.ndarray,
    refits: Refits | None,
) -> Price | None:
    """Score the model's clusters, the ordinary ones and any `refits`. None without the data."""
    measure, metric, data = _objective(model, X, graph)
    if data is None:
        return None
    if measure == "explained_variance":
        metric = partial(metric, sample_weight=weights)
    fair = metric(data, model.labels_)
    ordinary = metric(data, ordinary_labels)
    tolerance = None if model.tolerance is None else float(model.tolerance)
    if refits is None:
        return Price(measure, fair, ordinary, _cost(measure, fair, [ordinary]), tolerance)

    if refits.rows is not None:
        data = data[refits.rows]
        groups = groups.take(refits.rows)
        weights = None if weights is None else weights[refits.rows]
        metric = partial(metric, sample_weight=weights)  # Only points are ever sampled.
    balanced = balanced_groups(groups, model.intersections)
    values = {key: metric(data, labels) for key, labels in refits.by_tolerance.items()}
    curve = tuple(
        PricePoint(
            tolerance=key,
            departure=_departure(labels, balanced, weights),
            value=values[key],
            cost=_cost(measure, values[key], values.values()),
        )
        for key, labels in refits.by_tolerance.items()
    )
    rivals = [ordinary, *values.values()] if refits.rows is None else [ordinary]
    n_sampled = None if refits.rows is None else len(refits.rows)
    return Price(measure, fair, ordinary, _cost(measure, fair, rivals), tolerance, curve, n_sampled)


def _departure(labels: np.ndarray, balanced: Sequence[Groups], weights: np.ndarray | None) -> float:
    clusters = metrics.encode_labels(labels)
    return max(widest_departure(clusters, groups, weights).size for groups in balanced)


def _objective(model: Any, X: Any, graph: Any) -> tuple[Measure, Callable[..., float | None], Any]:
    """Return the name of the model's own measure, its function, and what that takes."""
    if hasattr(model, "embedding_"):
        return "ncut", metrics.normalized_cut, graph
    if hasattr(model, "modularity_"):
        return "modularity", partial(metrics.modularity, resolution=model.resolution), graph
    return "explained_variance", metrics.explained_variance, X


def _cost(measure: Measure, value: float | None, rivals: Iterable[float | None]) -> float | None:
    """Return how far `value` falls short of the best of `rivals`, or 0 if it does not."""
    defined = [rival for rival in rivals if rival is not None]
    if value is None or not defined:
        return None
    return max(0.0, value - min(defined) if measure == "ncut" else max(defined) - value)
