"""The finer views of scored pairs: by type, by group, by rank and by place in the graph."""

from dataclasses import dataclass

import numpy as np

from fairweave._inputs.pairs import CROSS, SAME
from fairweave.audit.links._criteria import INDEPENDENCE
from fairweave.audit.links._histograms import Table, Tally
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
    among them, between `LinkAudit.histogram_edges`.
    """

    auc: float | None
    false_negative_rate: float | None
    false_positive_rate: float | None
    histogram: tuple[int, ...]
    link_histogram: tuple[int, ...] | None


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


def _rates(
    counts: np.ndarray, sums: np.ndarray, has_outcomes: bool
) -> tuple[int, int | None, float | None, float | None, float | None, float | None]:
    """Return the fields of `Rates` from the counts and summed scores by outcome."""
    n_pairs, mean = int(counts.sum()), defined(ratio(sums.sum(), counts.sum()))
    if not has_outcomes:
        return n_pairs, None, None, mean, None, None
    on_others, on_links = map(defined, ratio(sums, counts))
    return n_pairs, int(counts[1]), defined(ratio(counts[1], n_pairs)), mean, on_links, on_others


def describe_type(tally: Tally, kind: int, passed: np.ndarray, has_outcomes: bool) -> PairType:
    """Describe one type, of whose non-links and links `passed` reach the threshold."""
    counts, bars = tally.by_level.counts[0, kind], tally.by_bar.counts[0, kind].astype(int)
    pass_rates = ratio(passed, counts.sum(1) * has_outcomes)
    return PairType(
        *_rates(counts.sum(1), tally.by_level.sums[0, kind], has_outcomes),
        auc=defined(auc_of_counts(*counts)),
        false_negative_rate=defined(1 - pass_rates[1]),
        false_positive_rate=defined(pass_rates[0]),
        histogram=tuple(bars.sum(0).tolist()),
        link_histogram=tuple(bars[1].tolist()) if has_outcomes else None,
    )


def describe_groups(
    tally: Tally, has_outcomes: bool
) -> tuple[tuple[GroupRates, ...], tuple[GroupRates, ...]]:
    """Return the rates of each pair of known groups that occurs, and of each known group."""
    names = tally.groups.names
    counts, sums = (
        part[:, [SAME, CROSS]].sum(1).reshape(len(names), len(names), 2) for part in tally.by_groups
    )
    by_pair = tuple(
        GroupRates(*_rates(counts[g, h], sums[g, h], has_outcomes), groups=(names[g], names[h]))
        for g, h in np.argwhere(counts.any(-1))
    )
    counts, sums = (part.sum(0) + part.sum(1) for part in (counts, sums))
    by_group = tuple(
        GroupRates(*_rates(counts[g], sums[g], has_outcomes), groups=(names[g],))
        for g in np.flatnonzero(~tally.groups.unknown)
    )
    return by_pair, by_group


def spread(rows: tuple[Rates, ...]) -> Spread:
    """Return the range of each mean, over the rows that have it."""
    means = (
        [mean for row in rows if (mean := getattr(row, name)) is not None]
        for name in ("mean_score", "mean_on_links", "mean_on_non_links")
    )
    return Spread(*(max(each) - min(each) if len(each) > 1 else None for each in means))


def describe_ranks(
    counts: np.ndarray, has_outcomes: bool
) -> tuple[tuple[RankBand, ...], tuple[RankBand, ...]]:
    """Return the tops and the tenths of the ranking, from the counts of the two types."""
    whole = counts.sum((0, 1))
    tops = np.unique(np.ceil(np.r_[0, TOP_FRACTIONS] * whole.sum()).astype(int))
    tenths = np.unique(np.arange(11) * int(whole.sum()) // 10)
    starts, stops = np.r_[0 * tops[1:], tenths[:-1]], np.r_[tops[1:], tenths[1:]]
    cross, links = (
        np.diff(count_in_top(part, whole, [starts, stops]), axis=0)[0] / (stops - starts)
        for part in (counts[CROSS].sum(0), counts[:, 1].sum(0))
    )
    bands = tuple(
        RankBand(int(start) + 1, int(stop), float(share), float(hits) if has_outcomes else None)
        for start, stop, share, hits in zip(starts, stops, cross, links, strict=True)
    )
    return bands[: len(tops) - 1], bands[len(tops) - 1 :]


def describe_strata(table: Table, labels: tuple[str, ...]) -> tuple[Stratum, ...]:
    """Return the strata that hold any pair of known groups."""
    sizes = table.counts.sum((2, 3)).astype(int).tolist()
    dp, ks = (measure.size(measure.terms(table)) for measure in INDEPENDENCE.values())
    return tuple(
        Stratum(label, size[SAME], size[CROSS], defined(dp[at]), defined(ks[at]))
        for at, (label, size) in enumerate(zip(labels, sizes, strict=True))
        if size[SAME] + size[CROSS]
    )
