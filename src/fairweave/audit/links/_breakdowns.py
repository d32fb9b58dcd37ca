"""Scored pairs broken down by type, by group, by rank and by place in the graph."""

from dataclasses import dataclass

import numpy as np

from fairweave._inputs.groups import Groups
from fairweave._inputs.pairs import CROSS, SAME
from fairweave.audit.links._criteria import INDEPENDENCE
from fairweave.audit.links._histograms import LINK, N_OUTCOMES, NON_LINK, Histogram
from fairweave.metrics import auc_of_counts, count_in_top, defined, ratio

TOP_FRACTIONS = (0.01, 0.025, 0.05, 0.1, 0.2, 0.5)


@dataclass(frozen=True)
class Rates:
    """The size of a set of pairs, its share of links, and its mean scores."""

    n_pairs: int
    n_links: int | None
    base_rate: float | None
    mean_score: float | None
    mean_on_links: float | None
    mean_on_non_links: float | None


@dataclass(frozen=True)
class PairType(Rates):
    """The same-group or the cross-group pairs.

    The error rates are at `LinkAudit.threshold`. The histograms count all pairs, and the links
    among them, between `LinkAudit.histogram_edges`. Their expected counts are not rounded.
    """

    auc: float | None
    false_negative_rate: float | None
    false_positive_rate: float | None
    histogram: tuple[float, ...]
    link_histogram: tuple[float, ...] | None


@dataclass(frozen=True)
class GroupRates(Rates):
    """The pairs between two groups, or those with an end in one group."""

    groups: tuple[str, ...]


@dataclass(frozen=True)
class Spread:
    """The highest minus the lowest mean score: over all pairs, links, and non-links."""

    dp: float | None
    true: float | None
    false: float | None


@dataclass(frozen=True)
class RankBand:
    """The pairs from rank `first` to rank `last`, both included, with the best at rank 1."""

    first: int
    last: int
    cross_share: float
    precision: float | None


@dataclass(frozen=True)
class Stratum:
    """Independence among the pairs of one band of degree or of hop distance."""

    label: str
    n_same: int
    n_cross: int
    dp: float | None
    ks: float | None


def _rates(counts: np.ndarray, sums: np.ndarray, has_outcomes: bool) -> Rates:
    """Return the rates of a set of pairs, from its count and its summed scores by outcome."""
    n_pairs = counts.sum()
    means = ratio(sums, counts)
    return Rates(
        n_pairs=round(n_pairs),
        n_links=round(counts[LINK]) if has_outcomes else None,
        base_rate=defined(ratio(counts[LINK], n_pairs)) if has_outcomes else None,
        mean_score=defined(ratio(sums.sum(), n_pairs)),
        mean_on_links=defined(means[LINK]) if has_outcomes else None,
        mean_on_non_links=defined(means[NON_LINK]) if has_outcomes else None,
    )


def describe_type(
    pair_type: int,
    by_level: Histogram,
    by_plot_bin: Histogram,
    n_predicted: np.ndarray,
    has_outcomes: bool,
) -> PairType:
    """Describe the SAME or the CROSS pairs.

    `n_predicted` counts the pairs that reach the threshold, by type and outcome.
    """
    counts = by_level.counts[pair_type]
    n_by_outcome = counts.sum(axis=1)
    positive_rates = ratio(n_predicted[pair_type], n_by_outcome)
    plot_counts = by_plot_bin.counts[pair_type]
    if not (plot_counts % 1).any():
        plot_counts = plot_counts.astype(int)
    return PairType(
        **vars(_rates(n_by_outcome, by_level.sums[pair_type], has_outcomes)),
        auc=defined(auc_of_counts(counts[NON_LINK], counts[LINK])),
        false_negative_rate=defined(1 - positive_rates[LINK]) if has_outcomes else None,
        false_positive_rate=defined(positive_rates[NON_LINK]) if has_outcomes else None,
        histogram=tuple(plot_counts.sum(axis=0).tolist()),
        link_histogram=tuple(plot_counts[LINK].tolist()) if has_outcomes else None,
    )


def describe_groups(
    by_group_pair: Histogram, groups: Groups, has_outcomes: bool
) -> tuple[tuple[GroupRates, ...], tuple[GroupRates, ...]]:
    """Return the rates of each pair of known groups that occurs, and of each known group."""

    def rates(counts: np.ndarray, sums: np.ndarray, *codes: int) -> GroupRates:
        names = tuple(groups.names[code] for code in codes)
        return GroupRates(**vars(_rates(counts[codes], sums[codes], has_outcomes)), groups=names)

    shape = (len(groups.names), len(groups.names), N_OUTCOMES)
    pair_counts = by_group_pair.counts[:, [SAME, CROSS]].sum(axis=1).reshape(shape)
    pair_sums = by_group_pair.sums[:, [SAME, CROSS]].sum(axis=1).reshape(shape)
    occurring = np.argwhere(pair_counts.any(axis=-1))

    # A pair counts once for each end.
    group_counts = pair_counts.sum(axis=0) + pair_counts.sum(axis=1)
    group_sums = pair_sums.sum(axis=0) + pair_sums.sum(axis=1)
    known = np.flatnonzero(~groups.unknown).tolist()
    return (
        tuple(rates(pair_counts, pair_sums, *group_pair) for group_pair in occurring),
        tuple(rates(group_counts, group_sums, group) for group in known),
    )


def spread_of_means(rows: tuple[Rates, ...]) -> Spread:
    """Return the range of each mean score over the rows."""
    return Spread(
        dp=_range([row.mean_score for row in rows]),
        true=_range([row.mean_on_links for row in rows]),
        false=_range([row.mean_on_non_links for row in rows]),
    )


def _range(values: list[float | None]) -> float | None:
    """Return the highest minus the lowest defined value, or None with fewer than two."""
    known = [value for value in values if value is not None]
    return max(known) - min(known) if len(known) > 1 else None


def describe_ranks(
    by_level: Histogram, has_outcomes: bool
) -> tuple[tuple[RankBand, ...], tuple[RankBand, ...]]:
    """Return the `TOP_FRACTIONS` of the ranking, and its tenths, among pairs of known groups."""
    counts = by_level.counts[[SAME, CROSS]]
    totals = counts.sum(axis=(0, 1))
    n_pairs = int(totals.sum())
    top_sizes = np.unique(np.ceil(np.array(TOP_FRACTIONS) * n_pairs).astype(int))
    top_sizes = top_sizes[top_sizes > 0]
    deciles = np.unique(np.arange(11) * n_pairs // 10)
    # A band holds the ranks from start + 1 to stop. The tops come first, then the tenths.
    starts = np.r_[np.zeros_like(top_sizes), deciles[:-1]]
    stops = np.r_[top_sizes, deciles[1:]]

    def share_of_each_band(part: np.ndarray) -> list[float]:
        before, through = count_in_top(part, totals, [starts, stops])
        return ((through - before) / (stops - starts)).tolist()

    cross_shares = share_of_each_band(by_level.counts[CROSS].sum(axis=0))
    precisions = share_of_each_band(counts[:, LINK].sum(axis=0))
    bands = tuple(
        RankBand(
            first=int(starts[band]) + 1,
            last=int(stops[band]),
            cross_share=cross_shares[band],
            precision=precisions[band] if has_outcomes else None,
        )
        for band in range(len(starts))
    )
    return bands[: len(top_sizes)], bands[len(top_sizes) :]


def describe_strata(histogram: Histogram, labels: tuple[str, ...]) -> tuple[Stratum, ...]:
    """Return the gaps within each stratum that holds any pair of known groups."""
    sizes = histogram.counts.sum(axis=(2, 3))
    dp = INDEPENDENCE["dp"].value(histogram)
    ks = INDEPENDENCE["ks"].value(histogram)
    return tuple(
        Stratum(
            label=label,
            n_same=round(sizes[stratum, SAME]),
            n_cross=round(sizes[stratum, CROSS]),
            dp=defined(dp[stratum]),
            ks=defined(ks[stratum]),
        )
        for stratum, label in enumerate(labels)
        if sizes[stratum, [SAME, CROSS]].any()
    )
