"""Accuracy and the three fairness criteria, as functions of a histogram of scored pairs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from fairweave._inputs.pairs import CROSS, SAME
from fairweave.audit._coverage import Coverage
from fairweave.audit.links._histograms import LINK, NON_LINK, CoarseHistograms, Histogram
from fairweave.audit.links._jackknife import Jackknife
from fairweave.metrics import auc_of_counts, average_precision_of_counts, cdf_gaps, defined, ratio

N_CALIBRATION_BINS = 10
MIN_PAIRS_FOR_INTERVAL = 10

# Selections along a histogram's axis of outcomes.
NON_LINKS = slice(NON_LINK, NON_LINK + 1)
LINKS = slice(LINK, LINK + 1)
ALL_PAIRS = slice(None)


@dataclass(frozen=True)
class Estimate:
    """A figure and its interval. Each is None where the pairs are too few to give it.

    Attributes
    ----------
    value, low, high : float or None
    coverage : Coverage or None
        The pairs that count in it, out of all that it is about: all pairs, the links or the
        non-links.
    n_smaller_side : int or None
        The pairs in the smaller of the two sets that it compares.
    reliability : float or None
        For a gap between uncertain groups: how well the probabilities tell same-group from
        cross-group pairs, from 0 (not at all) to 1 (as labels do). If scores depend only on the
        true groups, `value` is about this share of the true gap.
    """

    value: float | None = None
    low: float | None = None
    high: float | None = None
    coverage: Coverage | None = None
    n_smaller_side: int | None = None
    reliability: float | None = None


Found = TypeVar("Found", bound=Estimate)


def largest_estimate(estimates: Sequence[Found]) -> Found:
    """Return the largest of several attributes' estimates. An undefined one counts as largest."""
    return max(estimates, key=lambda found: np.inf if found.value is None else found.value)


@dataclass(frozen=True)
class Measure:
    """A figure, written as the norm of signed terms so that `Jackknife` can give its margin.

    Attributes
    ----------
    terms : callable
        From a histogram to an array whose last axis runs over the terms.
    among : slice or None
        The outcomes among which it compares the two pair types. None for accuracy, which
        compares links with non-links.
    combine : callable
        `np.max` for the maximum norm, or `np.sum` for the sum of absolute values.
    ceiling : float
        The highest value that it can take.
    needs_quantile_bins : bool
        Whether it is defined on the quantile bins, and not on the score levels.
    """

    terms: Callable[[Histogram], np.ndarray]
    among: slice | None
    combine: Callable[..., np.ndarray] = np.max
    ceiling: float = 1.0
    needs_quantile_bins: bool = False

    def norm(self, terms: np.ndarray) -> np.ndarray:
        """Reduce the last axis of `terms` to the figure."""
        return self.combine(abs(terms), axis=-1)

    def value(self, histogram: Histogram) -> np.ndarray:
        """Return the figure, or one for each stratum. It is NaN where undefined."""
        return self.norm(self.terms(histogram))

    def smaller_sample(self, histogram: Histogram) -> float:
        """Return the size of the smaller of the two sets of pairs that it compares."""
        if self.among is None:
            return histogram.counts.sum(axis=(0, 2)).min()
        return histogram.counts[[SAME, CROSS], self.among].sum(axis=(1, 2)).min()

    def coverage(self, by_quantile: Histogram) -> Coverage:
        """Return the pairs that count in the figure, out of all that it is about."""
        counts = by_quantile.counts
        if self.among is None:
            return Coverage.of(counts.sum(), counts.sum())
        if self.needs_quantile_bins:
            sizes, gaps = _calibration_bins(by_quantile)
            return Coverage.of(round(sizes[np.isfinite(gaps)].sum()), counts.sum())
        n_known = round(counts[[SAME, CROSS], self.among].sum())
        return Coverage.of(n_known, counts[:, self.among].sum())

    def reliability(
        self, of_same_chances: Histogram, by_true_type: tuple[float, float] | None
    ) -> float | None:
        """Return the expected gap of scores whose true gap is 1, or None for certain groups.

        If the probabilities are calibrated on these pairs, it is the gap between the two types in
        the mean chance of being same-group. But links, and samples that are rich in links, are
        same-group more often than the probabilities say. So it is also worked out as for any
        misclassified label, from `same_chance_by_true_type`, and the lower figure counts.
        """
        if self.among is None or by_true_type is None:
            return None
        if_calibrated = _mean_gap(self.among, of_same_chances)[0]
        n_same, n_cross = of_same_chances.counts[[SAME, CROSS], self.among].sum(axis=(1, 2))
        mean = ratio(n_same, n_same + n_cross)
        if_same, if_cross = by_true_type
        if_selected = ratio(
            (mean - if_cross) * (if_same - mean), (if_same - if_cross) * mean * (1 - mean)
        )
        return defined(np.clip(np.minimum(if_calibrated, np.nan_to_num(if_selected)), 0, 1))


def _accuracy(metric: Callable[..., np.ndarray], histogram: Histogram) -> np.ndarray:
    """Return one term: the `metric` of the non-links' and links' counts, over all pair types."""
    counts = histogram.counts.sum(axis=-3)
    return metric(counts[..., NON_LINK, :], counts[..., LINK, :])[..., None]


def _mean_gap(among: slice, histogram: Histogram) -> np.ndarray:
    """Return one term: the mean score of same-group pairs, minus that of cross-group pairs."""
    sums = histogram.sums[..., among].sum(axis=-1)
    sizes = histogram.counts[..., among, :].sum(axis=(-2, -1))
    means = ratio(sums, sizes)
    return means[..., [SAME]] - means[..., [CROSS]]


def _cdf_gaps(among: slice, histogram: Histogram) -> np.ndarray:
    """Return a term for each bin: the difference of the two types' distribution functions."""
    counts = histogram.counts[..., among, :].sum(axis=-2)
    return cdf_gaps(counts[..., SAME, :], counts[..., CROSS, :])


def _base_rate_gap(histogram: Histogram) -> np.ndarray:
    """Return one term: the mean gap of a predictor that scores links 1 and non-links 0."""
    perfect_sums = histogram.counts.sum(axis=-1) * [0, 1]
    return _mean_gap(ALL_PAIRS, Histogram(histogram.counts, perfect_sums))


def _calibration_bins(by_quantile: Histogram) -> tuple[np.ndarray, np.ndarray]:
    """Return the pairs in each tenth of the scores, and the two types' gap in link rate there.

    The gap is NaN in a tenth that lacks a type.
    """
    counts = by_quantile.counts[..., [SAME, CROSS], :, :]
    counts = counts.reshape(*counts.shape[:-1], N_CALIBRATION_BINS, -1).sum(axis=-1)
    link_rates = ratio(counts[..., LINK, :], counts.sum(axis=-2))
    return counts.sum(axis=(-3, -2)), link_rates[..., SAME, :] - link_rates[..., CROSS, :]


def _calibration_gaps(by_quantile: Histogram) -> np.ndarray:
    """Return a term for each tenth that has both types: its gap, times its share of the pairs.

    They are NaN unless there are both links and non-links, as link rates could not differ.
    """
    sizes, gaps = _calibration_bins(by_quantile)
    by_outcome = by_quantile.counts[..., [SAME, CROSS], :, :].sum(axis=(-3, -1))
    has_both_outcomes = by_outcome.all(axis=-1, keepdims=True)
    matched_sizes = sizes * np.isfinite(gaps) * has_both_outcomes
    weights = ratio(matched_sizes, matched_sizes.sum(axis=-1, keepdims=True))
    return np.nan_to_num(gaps) * weights


def unmatched_share(by_quantile: Histogram) -> float | None:
    """Return the share of pairs that sufficiency leaves out, as their tenth lacks a type."""
    sizes, gaps = _calibration_bins(by_quantile)
    return defined(ratio(sizes[np.isnan(gaps)].sum(), sizes.sum()))


# Each key is a field of LinkAudit.
INDEPENDENCE = {
    "dp": Measure(partial(_mean_gap, ALL_PAIRS), among=ALL_PAIRS, ceiling=np.inf),
    "ks": Measure(partial(_cdf_gaps, ALL_PAIRS), among=ALL_PAIRS),
}
NEEDING_OUTCOMES = {
    "auc": Measure(partial(_accuracy, auc_of_counts), among=None),
    "ap": Measure(partial(_accuracy, average_precision_of_counts), among=None),
    "true": Measure(partial(_mean_gap, LINKS), among=LINKS, ceiling=np.inf),
    "false": Measure(partial(_mean_gap, NON_LINKS), among=NON_LINKS, ceiling=np.inf),
    "fnr": Measure(partial(_cdf_gaps, LINKS), among=LINKS),
    "tnr": Measure(partial(_cdf_gaps, NON_LINKS), among=NON_LINKS),
    "sufficiency": Measure(
        _calibration_gaps, among=ALL_PAIRS, combine=np.sum, needs_quantile_bins=True
    ),
    "perfect_dp": Measure(_base_rate_gap, among=ALL_PAIRS),
}


def estimate_measures(
    by_level: Histogram,
    coarse: CoarseHistograms,
    has_outcomes: bool,
    jackknife: Jackknife | None,
    by_true_type: tuple[float, float] | None,
) -> dict[str, Estimate]:
    """Return every measure by name, with its interval if there is a `jackknife`.

    `by_true_type` is as for `Measure.reliability`.
    """
    by_quantile = coarse.by_quantile
    estimates = dict.fromkeys(NEEDING_OUTCOMES, Estimate())
    measures = INDEPENDENCE | NEEDING_OUTCOMES if has_outcomes else INDEPENDENCE
    for name, measure in measures.items():
        value = defined(measure.value(by_quantile if measure.needs_quantile_bins else by_level))
        estimates[name] = replace(
            _with_interval(value, measure, jackknife),
            coverage=measure.coverage(by_quantile),
            n_smaller_side=round(measure.smaller_sample(by_quantile)),
            reliability=measure.reliability(coarse.of_same_chances, by_true_type),
        )
    return estimates


def _with_interval(value: float | None, measure: Measure, jackknife: Jackknife | None) -> Estimate:
    """Return the value plus and minus its margin, kept within the measure's range."""
    if value is None or jackknife is None:
        return Estimate(value)
    if measure.smaller_sample(jackknife.all_pairs) < MIN_PAIRS_FOR_INTERVAL:
        return Estimate(value)
    margin = jackknife.margin(measure.terms, measure.norm)
    if margin is None:
        return Estimate(value)
    low = max(value - margin, 0.0)
    high = min(value + margin, measure.ceiling)
    return Estimate(value, low, max(high, value))  # Rounding can put a value over the ceiling.
