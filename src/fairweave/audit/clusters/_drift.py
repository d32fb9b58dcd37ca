"""How a batch of new rows differs from the rows that a model was fitted on.

Every comparison is of two shares, such as the rows in a cluster or the values above a threshold.
A difference is a *shift* if it is at least `MIN_DIFFERENCE`, and Fisher's exact test rules out
chance. The tests share `FALSE_ALARM_RATE` among them (Bonferroni's correction).
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import scipy  # It loads scipy.stats, which is slow, only if a shift needs testing.

from fairweave._inputs.columns import Texts, read_texts
from fairweave.audit.clusters._reference import (
    FEWEST_PEOPLE,
    CategoryCounts,
    ComparedRows,
    NumberCounts,
    Reference,
)
from fairweave.preprocessing import read_amounts

FALSE_ALARM_RATE = 0.01  # for a whole batch
MIN_DIFFERENCE = 0.03
# A model suits its own rows better than any others, above all in many dimensions. So the fitted
# sizes are less certain than their number of rows suggests, and get this many times the variance.
_IN_SAMPLE_EFFECT = 4
_MIN_UNIT_FACTOR = 1.5  # Miles and kilometres differ by 1.6.
_SAME_FACTOR = 1.4  # In another unit, the median and the spread change alike, within this ratio.


@dataclass(frozen=True)
class Shift:
    """A share that differs between the fitted rows and the batch.

    Attributes
    ----------
    subject : {"cluster", "group", "number", "date", "category"}
    name : str
        The cluster's number, or the column's name.
    measure : {"size", "share", "new", "missing", "above", "below"}
        The share is of the rows in the cluster, with the category `value`, with a new or rare
        category, or with none; or of the known values above or below `value`.
    value : str, float or None
        Dates are days from 1970.
    fitted, batch : float
        The two shares.
    fitted_median, batch_median : float or None
        For "above" and "below".
    factor : float or None
        By how much the values seem to have been multiplied, as by a change of unit.
    """

    subject: str
    name: str
    measure: str
    value: str | float | None
    fitted: float
    batch: float
    fitted_median: float | None = None
    batch_median: float | None = None
    factor: float | None = None


@dataclass(frozen=True)
class Drift:
    """A batch, compared with the fitted rows.

    Attributes
    ----------
    verdict : {"drift", "no_drift", "small_batch", "small_fit", "no_reference"}
        With the last three, nothing was compared.
    compared : tuple of str
        Those of "cluster sizes", "columns" and "groups" that were compared.
    shifts : tuple of Shift
        The largest first.
    sensitivity : float or None
        About the largest difference that may go unreported, in a share of all rows.
    fitted_shares : tuple of float
        Each cluster's share of the fitted rows, under the rule that assigned the batch.
    """

    verdict: str
    compared: tuple[str, ...] = ()
    shifts: tuple[Shift, ...] = ()
    sensitivity: float | None = None
    fitted_shares: tuple[float, ...] = ()


class _Counts(NamedTuple):
    """Some counts, each out of `total` rows."""

    counts: Sequence[int]
    total: int


class _Comparison(NamedTuple):
    """Shares that tell one story, so that only the largest shift among them is reported."""

    subject: str
    name: str
    measures: Sequence[tuple[str, str | float | None]]  # A shift's measure and value, by count.
    fitted: _Counts
    batch: _Counts
    numbers: tuple[NumberCounts, NumberCounts] | None = None  # The fitted and the batch's.


def audit_drift(
    reference: Reference | None, rows: ComparedRows, rule: str, *, knows_people: bool
) -> Drift:
    """Compare a batch that was assigned by `rule` with a model's reference.

    Unless the batch `knows_people`, its people are taken to repeat as the fitted ones did.
    """
    if reference is None:
        return Drift("no_reference")
    # A balanced batch gets the sizes that assigning with the groups gives.
    if rule == "without_groups" or "with_groups" not in rows.labels_by_rule:
        labels = rows.labels_by_rule["without_groups"]
        fitted_sizes = reference.sizes_without_groups
    else:
        labels = rows.labels_by_rule["with_groups"]
        fitted_sizes = reference.sizes_with_groups
    fitted_shares = tuple(round(size / reference.n_rows, 4) for size in fitted_sizes)
    fitted_effect = reference.design_effect
    batch_effect = rows.design_effect if knows_people else fitted_effect
    n_fitted = reference.n_rows / fitted_effect
    n_batch = len(rows) / batch_effect
    if n_fitted < FEWEST_PEOPLE:
        return Drift("small_fit", fitted_shares=fitted_shares)
    if n_batch < FEWEST_PEOPLE:
        return Drift("small_batch", fitted_shares=fitted_shares)

    by_topic = {
        "cluster sizes": list(_size_comparisons(fitted_sizes, labels, reference.n_rows)),
        "columns": list(_column_comparisons(reference, rows)),
        "groups": list(_group_comparisons(reference, rows)),
    }
    comparisons = [each for some in by_topic.values() for each in some]
    level = FALSE_ALARM_RATE / sum(len(each.measures) for each in comparisons)
    found = (_largest_shift(each, fitted_effect, batch_effect, level) for each in comparisons)
    shifts = sorted(filter(None, found), key=_rank)
    standard_error = 0.5 * math.sqrt(_IN_SAMPLE_EFFECT / n_fitted + 1 / n_batch)
    critical_value = -NormalDist().inv_cdf(level / 2)
    sensitivity = float(np.clip(critical_value * standard_error, MIN_DIFFERENCE, 1))
    return Drift(
        verdict="drift" if shifts else "no_drift",
        compared=tuple(topic for topic, some in by_topic.items() if some),
        shifts=tuple(shifts),
        sensitivity=round(sensitivity, 2),
        fitted_shares=fitted_shares,
    )


def _rank(shift: Shift) -> float:
    return -abs(shift.batch - shift.fitted)


def _size_comparisons(
    fitted_sizes: Sequence[int], labels: np.ndarray, n_fitted: int
) -> Iterator[_Comparison]:
    sizes = np.bincount(labels, minlength=len(fitted_sizes)).tolist()
    for cluster, (fitted_size, size) in enumerate(zip(fitted_sizes, sizes, strict=True)):
        fitted = _Counts([fitted_size], n_fitted)
        batch = _Counts([size], len(labels))
        yield _Comparison("cluster", str(cluster), [("size", None)], fitted, batch)


def _group_comparisons(reference: Reference, rows: ComparedRows) -> Iterator[_Comparison]:
    if rows.groups is None:
        return
    for fitted, attribute in zip(reference.attributes, rows.groups.attributes, strict=False):
        texts = Texts(attribute.labels, attribute.codes)
        yield from _category_comparisons("group", fitted, reference.n_rows, texts)


def _column_comparisons(reference: Reference, rows: ComparedRows) -> Iterator[_Comparison]:
    recipes = {recipe["column"]: recipe for recipe in rows.recipes}
    for categories in reference.categories:
        missing = recipes[categories.column].get("missing", ())
        texts = read_texts(rows.columns[categories.column], missing)
        yield from _category_comparisons("category", categories, reference.n_rows, texts)
    for numbers in reference.numbers:
        values = read_amounts(recipes[numbers.column], rows.columns[numbers.column])
        yield from _number_comparisons(numbers, reference.n_rows, values, rows.people)


def _category_comparisons(
    subject: str, fitted: CategoryCounts, n_fitted: int, texts: Texts
) -> Iterator[_Comparison]:
    """Each share leaves out the rows of those before it, so that one change is named once."""
    name = fitted.column
    batch = CategoryCounts.of(name, texts, fitted.names)
    n_rows = len(texts.codes)
    yield _Comparison(
        subject,
        name,
        [("missing", None)],
        _Counts([fitted.n_missing], n_fitted),
        _Counts([batch.n_missing], n_rows),
    )
    yield _Comparison(
        subject,
        name,
        [("new", None)],
        _Counts([fitted.n_other], n_fitted - fitted.n_missing),
        _Counts([batch.n_other], n_rows - batch.n_missing),
    )
    yield _Comparison(
        subject,
        name,
        [("share", category) for category in fitted.names],
        _Counts(fitted.counts, sum(fitted.counts)),
        _Counts(batch.counts, sum(batch.counts)),
    )


def _number_comparisons(
    fitted: NumberCounts, n_fitted: int, values: np.ndarray, people: np.ndarray | None
) -> Iterator[_Comparison]:
    name = fitted.column
    subject = "date" if fitted.is_date else "number"
    batch = NumberCounts.of(name, values, people, fitted.is_date, fitted.thresholds)
    yield _Comparison(
        subject,
        name,
        [("missing", None)],
        _Counts([fitted.n_missing], n_fitted),
        _Counts([batch.n_missing], len(values)),
    )
    yield _Comparison(
        subject,
        name,
        [(side, threshold) for side in ("above", "below") for threshold in fitted.thresholds],
        _Counts(fitted.n_above + fitted.n_below, n_fitted - fitted.n_missing),
        _Counts(batch.n_above + batch.n_below, len(values) - batch.n_missing),
        numbers=(fitted, batch),
    )


def _largest_shift(
    comparison: _Comparison, fitted_effect: float, batch_effect: float, level: float
) -> Shift | None:
    """Return the largest difference that is significant at `level`. Of equal ones, a rise."""
    fitted, batch = comparison.fitted, comparison.batch
    if min(fitted.total, batch.total) <= 0:
        return None
    fitted_shares = np.array(fitted.counts) / fitted.total
    batch_shares = np.array(batch.counts) / batch.total
    differences = (batch_shares - fitted_shares).round(9)
    large = np.flatnonzero(abs(differences) >= MIN_DIFFERENCE)
    if not len(large):
        return None
    if comparison.subject == "cluster":
        fitted_effect *= _IN_SAMPLE_EFFECT
    n_fitted = math.ceil(fitted.total / fitted_effect)
    n_batch = math.ceil(batch.total / batch_effect)
    p_values = _fisher_test(fitted_shares[large], n_fitted, batch_shares[large], n_batch)
    significant = large[p_values < level]
    if not len(significant):
        return None
    best = max(significant, key=lambda at: (abs(differences[at]), differences[at]))
    measure, value = comparison.measures[best]
    shift = Shift(
        subject=comparison.subject,
        name=comparison.name,
        measure=measure,
        value=value,
        fitted=round(float(fitted_shares[best]), 3),
        batch=round(float(batch_shares[best]), 3),
    )
    if comparison.numbers is None:
        return shift
    before, after = comparison.numbers
    factor = _unit_factor(before, after)
    return replace(shift, fitted_median=before.median, batch_median=after.median, factor=factor)


def _fisher_test(
    fitted_shares: np.ndarray, n_fitted: int, batch_shares: np.ndarray, n_batch: int
) -> np.ndarray:
    """Return a two-sided p-value for each pair of shares: twice the smaller tail."""
    in_batch = np.round(batch_shares * n_batch)
    in_both = in_batch + np.round(fitted_shares * n_fitted)
    n_rows = n_fitted + n_batch
    upper_tail = scipy.stats.hypergeom.sf(in_batch - 1, n_rows, in_both, n_batch)
    lower_tail = scipy.stats.hypergeom.sf(n_batch - in_batch - 1, n_rows, n_rows - in_both, n_batch)
    return 2 * np.minimum(lower_tail, upper_tail)


def _unit_factor(fitted: NumberCounts, batch: NumberCounts) -> float | None:
    """Return the ratio of the medians, if it is far from 1 and the spread has changed alike."""
    if fitted.is_date or not (fitted.median and fitted.spread and batch.median and batch.spread):
        return None
    factor = batch.median / fitted.median
    if not 0 < factor < math.inf or 1 / _MIN_UNIT_FACTOR < factor < _MIN_UNIT_FACTOR:
        return None
    is_alike = 1 / _SAME_FACTOR < batch.spread / fitted.spread / factor < _SAME_FACTOR
    return float(f"{factor:.2g}") if is_alike else None
