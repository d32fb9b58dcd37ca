"""The audit of any model's scores for pairs of a user and an item."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairweave._inputs.groups import UNKNOWN, Attribute, Groups
from fairweave._inputs.item_sample import order_by_group_and_score, sample_by_item_group
from fairweave._inputs.items import Items
from fairweave._inputs.options import Seed, generator
from fairweave._inputs.scored_pairs import ScoredBlock, ScoredParts
from fairweave.audit._coverage import Coverage
from fairweave.audit._findings import MIN_ROWS, Findings
from fairweave.audit.links._criteria import Estimate, largest_estimate
from fairweave.audit.links._histograms import check_n_groups
from fairweave.audit.links._item_gaps import (
    CALIBRATION_GAP,
    DISTRIBUTION_GAP,
    MEAN_GAP,
    CellGaps,
    ItemMeasure,
    ItemPairs,
    measure_cells,
)
from fairweave.errors import InputError, Option
from fairweave.metrics import auc_of_counts, average_precision_of_counts, defined

MOST_PAIRS = 2**22  # That are measured.
MOST_STANDOUTS = 10


@dataclass(frozen=True)
class Standout:
    """An item, or item group, whose gap chance cannot explain.

    Attributes
    ----------
    item, group : str
        It, and the group of users that it treats most unlike the others.
    is_favored : bool
        Whether that group gets the higher scores.
    value, low : float
        The measured gap, and a lower bound that allows for all the items that were tested.
    """

    item: str
    group: str
    is_favored: bool
    value: float
    low: float


@dataclass(frozen=True, kw_only=True)
class GroupGap(Estimate):
    """The gap between one group of users and all others. `coverage` counts the group's pairs."""

    group: str


@dataclass(frozen=True)
class ItemGap(Estimate):
    """The largest gap of any group of users, as a root mean square over the item groups.

    Attributes
    ----------
    by_group : tuple of GroupGap
        Each known group of 10 users or more.
    n_standouts : int
        The item groups whose own gap chance cannot explain.
    standouts : tuple of Standout
        The 10 of them with the highest `low`.
    """

    by_group: tuple[GroupGap, ...] = ()
    n_standouts: int = 0
    standouts: tuple[Standout, ...] = ()


@dataclass(frozen=True)
class AttributeGaps:
    """The gaps between the groups of one sensitive column. The fields are those of `ItemAudit`."""

    attribute: str | None
    groups: tuple[str, ...]
    group_sizes: tuple[int, ...]
    dp: ItemGap
    ks: ItemGap
    fnr: ItemGap
    tnr: ItemGap
    sufficiency: ItemGap


@dataclass(frozen=True)
class ItemAudit(Findings):
    """Whether each item group scores alike for all groups of users. See docs/link-audit.md.

    Attributes
    ----------
    population : str
        The pairs that every figure describes.
    n_users, n_items, n_pairs : int
    n_item_groups : int or None
        Those that are in a pair. None if each item is its own group.
    n_measured_pairs : int
        Fewer than `n_pairs` if the largest item groups were sampled.
    has_labels, has_constant_scores : bool
    confidence : float
        The level of the intervals and of the lower bounds.
    auc, ap : Estimate
        Accuracy over all pairs, without intervals.
    dp, ks : ItemGap
        Independence: the gap in mean score, and in the share of pairs that pass a threshold.
    fnr, tnr : ItemGap
        Separation: `ks` among links and among non-links.
    sufficiency : ItemGap
        The gap in link rate at equal scores.
    attributes : tuple of AttributeGaps
        Each sensitive column. The five gaps above are those of the column where each is largest.
    """

    population: str
    n_users: int
    n_items: int
    n_pairs: int
    n_item_groups: int | None
    n_measured_pairs: int
    has_labels: bool
    has_constant_scores: bool
    confidence: float
    auc: Estimate
    ap: Estimate
    dp: ItemGap
    ks: ItemGap
    fnr: ItemGap
    tnr: ItemGap
    sufficiency: ItemGap
    attributes: tuple[AttributeGaps, ...]


GAPS = ("dp", "ks", "fnr", "tnr", "sufficiency")


class _Context(NamedTuple):
    """What all measures share. `weights` are the pairs that each sampled one stands for."""

    item_names: tuple[str, ...]
    weights: np.ndarray  # For each item group.
    score_unit: float
    has_labels: bool
    confidence: float
    rng: np.random.Generator


def audit_item_parts(
    scored: ScoredParts,
    groups: Groups,
    items: Items,
    population: str | None = None,
    confidence: float = 0.95,
    random_state: Seed = 0,
) -> ItemAudit:
    """Do the work of `audit_links` on checked pairs of users and items, in two passes."""
    if groups.probabilities is not None:
        raise InputError(
            "The audit of scores for items needs each user's group. Give it as ",
            Option("sensitive"),
            ", not as probabilities.",
        )
    sample, n_by_group = sample_by_item_group(scored, items.codes, MOST_PAIRS)
    item_groups = items.codes[sample.pairs[:, 1]].astype(np.int64)
    order = order_by_group_and_score(item_groups, sample.scores)
    sample = sample.take(order)
    item_groups = item_groups[order]
    weights = n_by_group / np.maximum(np.bincount(item_groups, minlength=len(n_by_group)), 1)
    # A power of two scales the scores exactly, so that their squares cannot overflow.
    score_unit = float(np.ldexp(0.5, np.frexp(abs(sample.scores).max())[1]))
    context = _Context(
        items.names(), weights, score_unit, scored.has_labels, confidence, generator(random_state)
    )
    attributes = tuple(
        _audit_attribute(attribute, sample, item_groups, context) for attribute in groups.attributes
    )
    auc, ap = _accuracy(sample, weights[item_groups]) if scored.has_labels else (Estimate(),) * 2
    largest = {
        name: largest_estimate([getattr(each, name) for each in attributes]) for name in GAPS
    }
    return ItemAudit(
        population=population or f"{scored.n_pairs:,} given pairs of a user and an item",
        n_users=len(groups),
        n_items=items.n_items,
        n_pairs=scored.n_pairs,
        n_item_groups=None if items.groups is None else int(np.count_nonzero(n_by_group)),
        n_measured_pairs=len(item_groups),
        has_labels=scored.has_labels,
        has_constant_scores=bool(sample.scores.min() == sample.scores.max()),
        confidence=confidence,
        auc=auc,
        ap=ap,
        **largest,
        attributes=attributes,
    )


def _accuracy(sample: ScoredBlock, weights: np.ndarray) -> list[Estimate]:
    """Return the AUC and the average precision."""
    _, levels = np.unique(sample.scores, return_inverse=True)
    non_links = np.bincount(levels, weights * ~sample.is_link)
    links = np.bincount(levels, weights * sample.is_link)
    coverage = Coverage.of(round(weights.sum()), round(weights.sum()))
    n_fewer = round(min(links.sum(), non_links.sum()))
    return [
        Estimate(defined(metric(non_links, links)), coverage=coverage, n_smaller_side=n_fewer)
        for metric in (auc_of_counts, average_precision_of_counts)
    ]


def _audit_attribute(
    attribute: Attribute, sample: ScoredBlock, item_groups: np.ndarray, context: _Context
) -> AttributeGaps:
    check_n_groups(len(attribute.labels))
    users = sample.pairs[:, 0]
    scores = sample.scores / context.score_unit
    pairs = ItemPairs(item_groups, attribute.codes[users], users, scores, sample.is_link)
    gaps = dict.fromkeys(GAPS, ItemGap())
    gaps["dp"] = _item_gap(MEAN_GAP, pairs, attribute, context)
    gaps["ks"] = _item_gap(DISTRIBUTION_GAP, pairs, attribute, context)
    if context.has_labels:
        gaps["fnr"] = _item_gap(DISTRIBUTION_GAP, pairs.take(pairs.is_link), attribute, context)
        gaps["tnr"] = _item_gap(DISTRIBUTION_GAP, pairs.take(~pairs.is_link), attribute, context)
        gaps["sufficiency"] = _item_gap(CALIBRATION_GAP, pairs, attribute, context)
    return AttributeGaps(attribute.name, attribute.labels, tuple(attribute.sizes.tolist()), **gaps)


def _item_gap(
    measure: ItemMeasure, pairs: ItemPairs, attribute: Attribute, context: _Context
) -> ItemGap:
    """Return one measure on these pairs, for each group that is large enough and over them all."""
    n_groups = len(attribute.labels)
    n_total = np.bincount(pairs.user_groups, context.weights[pairs.item_groups], n_groups)
    is_known = np.array(attribute.labels) != UNKNOWN
    sizes = attribute.sizes * is_known
    is_judged = np.minimum(sizes, sizes.sum() - sizes) >= MIN_ROWS
    if not is_known.all():
        pairs = pairs.take(is_known[pairs.user_groups])
    if not len(pairs.users):
        return ItemGap(coverage=Coverage.of(0, round(n_total.sum())))

    item_sizes = np.bincount(pairs.item_groups, minlength=len(context.weights)) * context.weights
    found = measure_cells(measure, pairs, item_sizes, n_groups, context.rng)
    covered = found.n_pairs * context.weights[found.cells.item_groups]
    n_covered = np.bincount(found.cells.user_groups, covered, n_groups) * is_judged
    unit, ceiling = (context.score_unit, np.inf) if measure is MEAN_GAP else (1.0, 1.0)
    values = np.minimum(unit * np.sqrt(np.maximum(found.squares, 0)), ceiling)
    margins = unit * _margins(found.null_squares, is_judged, context.confidence)
    by_group = tuple(
        GroupGap(
            value=defined(values[group]),
            low=defined(np.maximum(values[group] - margins[group], 0)),
            high=defined(np.minimum(values[group] + margins[group], ceiling)),
            coverage=Coverage.of(round(n_covered[group]), round(n_total[group])),
            group=attribute.labels[group],
        )
        for group in np.flatnonzero(is_judged)
    )
    standouts = _standouts(found, attribute, unit, context)

    def highest(name: str) -> float | None:
        figures = [getattr(gap, name) for gap in by_group if gap.value is not None]
        return max(figures, default=None)

    return ItemGap(
        value=highest("value"),
        low=highest("low"),
        high=highest("high"),
        coverage=Coverage.of(round(n_covered.sum()), round(n_total.sum())),
        n_smaller_side=round(n_covered[is_judged].min()) if by_group else None,
        by_group=by_group,
        n_standouts=len(standouts),
        standouts=standouts[:MOST_STANDOUTS],
    )


def _margins(null_squares: np.ndarray, is_judged: np.ndarray, confidence: float) -> np.ndarray:
    """Return the gap that noise alone could give each group. They hold for all groups together."""
    scales = np.sqrt(np.square(null_squares).mean(axis=1))
    is_noisy = is_judged & (scales > 0)
    largest = (null_squares[is_noisy] / scales[is_noisy, None]).max(axis=0, initial=0)
    return np.sqrt(scales * np.quantile(largest, confidence, method="higher"))


def _standouts(
    found: CellGaps, attribute: Attribute, unit: float, context: _Context
) -> tuple[Standout, ...]:
    """Return the item groups that stand out, the surest first, each with one group of users."""
    positions, bounds = found.standouts(context.confidence)
    gaps = found.largest[positions]
    standouts: dict[int, Standout] = {}
    # Two groups have mirrored gaps. The one with the lower scores is named.
    for at in np.lexsort((gaps, -bounds.round(9))):
        item_group = found.cells.item_groups[positions[at]]
        if item_group not in standouts:
            standouts[item_group] = Standout(
                item=context.item_names[item_group],
                group=attribute.labels[found.cells.user_groups[positions[at]]],
                is_favored=bool(gaps[at] > 0),
                value=float(unit * abs(gaps[at])),
                low=float(unit * bounds[at]),
            )
    return tuple(standouts.values())
