"""Accuracy and the three fairness criteria, with intervals that respect shared nodes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from fairweave._inputs.pairs import CROSS, SAME
from fairweave.audit.links._histograms import N_FOLDS, Table, Tally
from fairweave.metrics import auc_of_counts, average_precision_of_counts, cdf_gaps, defined, ratio

N_BINS = 10
N_DRAWS = 1000
MIN_PAIRS = 10
OTHERS, LINKS, ALL = slice(0, 1), slice(1, 2), slice(0, 2)


@dataclass(frozen=True)
class Estimate:
    """A figure and its interval. Each is None where the pairs are too few to give it."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Measure:
    """A figure, written as the size of a vector of signed terms that vary smoothly with the pairs.

    The size is a norm, so it errs by no more than the size of the terms' error. An interval of
    that radius holds even at a true gap of 0, where the figure itself is biased upward.
    """

    terms: Callable[[Table], np.ndarray]
    outcomes: slice | None  # those that it compares between the types; None for accuracy
    combine: Callable[..., np.ndarray] = np.max
    ceiling: float = 1.0
    by_step: bool = False

    def size(self, terms: np.ndarray) -> np.ndarray:
        return self.combine(abs(terms), axis=-1)

    def fewest_pairs(self, table: Table) -> float:
        if self.outcomes is None:
            return table.counts.sum((0, 2)).min()
        return table.counts[[SAME, CROSS], self.outcomes].sum((1, 2)).min()


def _accuracy(measure: Callable[..., np.ndarray], table: Table) -> np.ndarray:
    counts = table.counts.sum(-3)
    return measure(counts[..., 0, :], counts[..., 1, :])[..., None]


def _mean_gap(outcomes: slice, table: Table) -> np.ndarray:
    means = ratio(table.sums[..., outcomes].sum(-1), table.counts[..., outcomes, :].sum((-2, -1)))
    return means[..., [SAME]] - means[..., [CROSS]]


def _cdf_gaps(outcomes: slice, table: Table) -> np.ndarray:
    counts = table.counts[..., outcomes, :].sum(-2)
    return cdf_gaps(counts[..., SAME, :], counts[..., CROSS, :])


def _base_rate_gap(table: Table) -> np.ndarray:
    counts = table.counts.sum(-1)
    return _mean_gap(ALL, Table(table.counts, counts * [0, 1]))


def _bins(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """Return the size of each bin of steps, and its gap in link rate: NaN if it lacks a type."""
    counts = table.counts[..., [SAME, CROSS], :, :]
    counts = counts.reshape(*counts.shape[:-1], N_BINS, -1).sum(-1)
    rates = ratio(counts[..., 1, :], counts.sum(-2))
    return counts.sum((-3, -2)), rates[..., SAME, :] - rates[..., CROSS, :]


def _calibration_gaps(table: Table) -> np.ndarray:
    sizes, gaps = _bins(table)
    sizes = sizes * np.isfinite(gaps)
    return np.nan_to_num(gaps) * ratio(sizes, sizes.sum(-1, keepdims=True))


def unmatched_mass(table: Table) -> float | None:
    """Return the share of pairs that sufficiency leaves out, as their bin lacks a type."""
    sizes, gaps = _bins(table)
    return defined(ratio(sizes[np.isnan(gaps)].sum(), sizes.sum()))


INDEPENDENCE = {
    "dp": Measure(partial(_mean_gap, ALL), ALL, ceiling=np.inf),
    "ks": Measure(partial(_cdf_gaps, ALL), ALL),
}
NEED_OUTCOMES = {
    "auc": Measure(partial(_accuracy, auc_of_counts), None),
    "ap": Measure(partial(_accuracy, average_precision_of_counts), None),
    "true": Measure(partial(_mean_gap, LINKS), LINKS, ceiling=np.inf),
    "false": Measure(partial(_mean_gap, OTHERS), OTHERS, ceiling=np.inf),
    "fnr": Measure(partial(_cdf_gaps, LINKS), LINKS),
    "tnr": Measure(partial(_cdf_gaps, OTHERS), OTHERS),
    "sufficiency": Measure(_calibration_gaps, ALL, combine=np.sum, by_step=True),
    "perfect_dp": Measure(_base_rate_gap, ALL),
}


def estimate_all(
    tally: Tally, has_outcomes: bool, confidence: float | None, rng: np.random.Generator
) -> dict[str, Estimate]:
    """Return every measure by name, with intervals unless `confidence` is None."""
    exact, whole = tally.by_level.row(0), tally.by_step.row(0)
    if confidence is not None:
        draws = rng.standard_normal((N_DRAWS, N_FOLDS))
        remainders = [
            Table(whole.counts - fold.counts, whole.sums - fold.sums)
            for fold in (tally.by_node_fold, tally.by_pair_fold)
        ]
    found = dict.fromkeys(NEED_OUTCOMES, Estimate())
    for name, measure in (INDEPENDENCE | (NEED_OUTCOMES if has_outcomes else {})).items():
        value = defined(measure.size(measure.terms(whole if measure.by_step else exact)))
        found[name] = Estimate(value)
        if value is None or confidence is None or measure.fewest_pairs(whole) < MIN_PAIRS:
            continue
        by_node, by_pair = (measure.terms(rest) - measure.terms(whole) for rest in remainders)
        # A pair leaves with either end, so the nodes' variance holds the pairs' own twice.
        nodes, pairs = np.square(by_node).sum(), np.square(by_pair).sum()
        if np.isfinite(nodes + pairs):
            once = np.sqrt(max(nodes - pairs, pairs) / nodes) if nodes else 0
            radius = float(once * np.quantile(measure.size(draws @ by_node), confidence))
            low, high = max(value - radius, 0.0), min(value + radius, measure.ceiling)
            found[name] = Estimate(value, low, max(high, value))
    return found
