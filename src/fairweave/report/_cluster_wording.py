"""The findings on clusters in plain words, for both the terminal and the page."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from fairweave._inputs.wording import counted
from fairweave.report._formatting import amount, figure, join_first, month, shortened

if TYPE_CHECKING:
    from fairweave.audit import (
        ClusterAudit,
        ColumnProfile,
        Departure,
        FitAudit,
        GroupSpread,
        Price,
        Trait,
    )

# The mean overlaps from which a cluster holds firmly, and mostly.
FIRM = 0.85
MOSTLY = 0.6
# The largest departure of a share that still reads as mirroring the population.
CLOSE = 0.05
MANY_ISOLATED = 0.01  # The share of nodes without an edge from which they can hide a cost.
NO_COST = "none found"
YES = ("yes", "true", "1", "y")


class Noun(NamedTuple):
    """What a report calls a cluster, and what lies in it."""

    one: str
    many: str
    members: str


class MeasureWords(NamedTuple):
    """A method's own measure: its title, its meaning, its format, and a sentence on a value."""

    title: str
    meaning: str
    spec: str
    sentence: str


MEASURES = {
    "explained_variance": MeasureWords(
        "Variance explained",
        "How much of the variation between rows the segments capture. Higher is better.",
        ".1%",
        "The {many} explain {value} of the variance between rows",
    ),
    "modularity": MeasureWords(
        "Modularity",
        "The share of ties inside communities, beyond what chance would give. Higher is better.",
        ".3f",
        "The {many} have a modularity of {value}, where higher is better",
    ),
    "ncut": MeasureWords(
        "Normalized cut",
        "How many ties cross from one cluster to another. Lower is better.",
        ".3f",
        "The {many} have a normalized cut of {value}, where lower is better",
    ),
}


def noun(fit: FitAudit | None) -> Noun:
    """Call our clusters of a table segments, and of a network communities."""
    if fit is None:
        return Noun("cluster", "clusters", "rows")
    if fit.inside_shares is None:
        return Noun("segment", "segments", "rows")
    return Noun("community", "communities", "members")


def points(share: float) -> str:
    """Return a difference of shares in percentage points, rounded up so that it is a bound."""
    return f"{max(math.ceil(share * 1000 - 1e-9), 1) / 10:.1f}"


def no_comparison(audit: ClusterAudit) -> str | None:
    """Say why the groups cannot be compared, if they cannot."""
    if min(len(audit.clusters), len(audit.groups)) < 2:
        lone = "group" if len(audit.groups) < 2 else "cluster"
        return f"There is only one {lone}, so there is nothing to compare."
    if all(spread.proportionality_gap is None for spread in audit.judged):
        return "The clusters hold fewer than two known groups, so there is nothing to compare."
    return None


def widest(audit: ClusterAudit, *, of_single: bool = False) -> Departure:
    """Return the widest departure among all that is judged, with its attribute in its name.

    `of_single` leaves out intersections, which make a poor example.
    """
    spreads = audit.attributes if of_single and audit.attributes else audit.judged
    spread = max(reversed(spreads), key=lambda spread: spread.widest_departure.size)
    found = spread.widest_departure
    if spread.attribute is None:
        return found
    return replace(found, group=f"{spread.attribute} = {found.group}")


def mirrors(audit: ClusterAudit) -> bool:
    """Say whether the shares are close, or as close as whole rows allow and as was asked."""
    guarantee = audit.constraints.guarantee
    is_exact = guarantee is not None and guarantee.is_kept and not guarantee.tolerance
    return is_exact or widest(audit).size < CLOSE


def shows_prediction(fit: FitAudit) -> bool:
    """Say whether the Balance of new rows, which is that of the intersections, tells anything."""
    return not fit.fair.attributes or (fit.fair.intersections and fit.fair.balance is not None)


def scope(audit: ClusterAudit) -> str | None:
    """Say whether the finding on several attributes covers their intersections."""
    if not audit.attributes:
        return None
    each = f"This covers each of the {len(audit.attributes)} attributes on its own"
    if audit.intersections:
        return f"{each}, and their {len(audit.groups):,} combinations."
    return f"{each}. It does not cover their combinations."


def absence(audit: ClusterAudit, noun: Noun) -> str | None:
    """Say if some cluster lacks a group that is large enough to be in all."""
    lacking = [spread for spread in audit.attributes or (audit,) if spread.balance == 0]
    if not lacking:
        return None
    names = [f"“{shortened(spread.attribute)}”" for spread in lacking if spread.attribute]
    of = f" of {join_first(names)}" if names else ""
    return f"At least one {noun.one} has no member of some group{of}."


def undefined_balance(audit: ClusterAudit, noun: Noun) -> str | None:
    """Say why a Balance is undefined, although the groups can be compared."""
    if any(each.balance is None and each.proportionality_gap is not None for each in audit.judged):
        return (
            f"Balance is undefined where a group is too small to be in every {noun.one}, "
            f"or a {noun.one} has nobody of known group."
        )
    return None


def attribute_rows(audit: ClusterAudit) -> list[tuple[str, GroupSpread]]:
    """Return a title and the figures for each attribute, and then for any judged intersections."""
    rows = [(str(spread.attribute), spread) for spread in audit.attributes]
    return [*rows, ("All combinations", audit)] if audit.intersections else rows


def price(fit: FitAudit) -> str | None:
    """Say what fairness costs. It is never a gain, whatever the run without it scored."""
    found = fit.price
    if found is None or found.fair is None or found.ordinary is None or found.cost is None:
        return None
    words = MEASURES[found.measure]
    fair = format(found.fair, words.spec)
    ordinary = format(found.ordinary, words.spec)
    start = words.sentence.format(many=noun(fit).many, value=fair)
    loss = found.fair - found.ordinary if found.measure == "ncut" else found.ordinary - found.fair
    if cost(found, found.cost) == NO_COST:
        chance = " It did worse only because its search was unlucky, not because fairness helps."
        return f"{start}. The same method without fairness did no better, so no cost was found." + (
            chance if loss < 0 and fair != ordinary else ""
        )
    if loss <= 0 or found.cost - loss > 0.001:
        return (
            f"{start}. A run with less fairness did better by {cost(found, found.cost)}, "
            "so that is what fairness costs."
        )
    return (
        f"{start}. The same method without fairness reaches {ordinary}, "
        f"so fairness costs about {cost(found, found.cost)}."
    )


def isolated(fit: FitAudit) -> str | None:
    """Warn that nodes without an edge can balance the clusters for free, if there are enough."""
    found = fit.isolated
    n_nodes = sum(fit.fair.sizes)
    if found is None or found.n_nodes < MANY_ISOLATED * n_nodes or fit.price is None:
        return None
    if fit.price.tolerance is None:  # Nothing was balanced.
        return None
    have = "has" if found.n_nodes == 1 else "have"
    warning = (
        f"{found.n_nodes:,} of the {n_nodes:,} members {have} no tie. Such members even out the "
        "groups at no cost, so fairness can look cheaper than it is."
    )
    if (widest := found.linked_departure) is None:
        return warning
    return (
        f"{warning} Among members with a tie, “{shortened(widest.group)}” makes up "
        f"{widest.share:.1%} of community {widest.cluster}, against {widest.overall:.1%} overall. "
        "To balance these members themselves, leave the others out of the node table."
    )


def cost(found: Price, value: float | None) -> str:
    """Return a cost in the unit of the measure."""
    if value is None:
        return figure(value)
    if round(value, 3) == 0:
        return NO_COST
    return f"{100 * value:.1f} points" if found.measure == "explained_variance" else f"{value:.3f}"


def curve(found: Price) -> list[tuple[str, str, str, str]]:
    """Return each tolerance's title, widest departure, value and cost."""
    rows = []
    for point in found.curve:
        title = "No fairness" if point.tolerance is None else f"{point.tolerance:g}"
        used = " (used)" if point.tolerance == found.tolerance else ""
        value = figure(point.value, MEASURES[found.measure].spec)
        departure = f"{points(point.departure)} points"
        lost = "" if point.tolerance is None else cost(found, point.cost)
        rows.append((title + used, departure, value, lost))
    return rows


def firmness(overlap: float | None) -> str:
    """Say in a word or two how a cluster holds across seeds."""
    if overlap is None:
        return "undefined"
    word = "firm" if overlap >= FIRM else "mostly holds" if overlap >= MOSTLY else "shifts"
    return f"{word}, {math.floor(100 * overlap + 1e-9)}%"


def failed_refits(fit: FitAudit) -> str | None:
    """Say that the curve and the stability lack some of their runs, if they do."""
    if not fit.n_failed_refits:
        return None
    return (
        f"The report also tries other tolerances and random starts. It leaves out "
        f"{counted(fit.n_failed_refits, 'such run')} that found no way to keep the constraints."
    )


def stability(fit: FitAudit) -> str | None:
    """Say how many clusters come back from other seeds, and which do not."""
    found = fit.stability
    if found is None:
        return None
    one, many, _ = noun(fit)
    runs = f"In {counted(found.n_seeds, 'run')} from other random starts"
    overlaps = [overlap or 0 for overlap in found.overlaps]
    n_firm = sum(overlap >= FIRM for overlap in overlaps)
    if n_firm == len(overlaps):
        return f"{runs}, every {one} came back nearly unchanged."
    sentence = (
        f"{runs}, {n_firm or 'none'} of the {len(overlaps)} {many} came back nearly unchanged."
    )
    shifting = [str(at) for at, overlap in enumerate(overlaps) if overlap < MOSTLY]
    if len(shifting) == len(overlaps):
        return f"{sentence} Take them as one of many ways to divide this data."
    if shifting:
        which = f"{one if len(shifting) == 1 else many} {', '.join(shifting)}"
        return f"{sentence} Do not build on the exact membership of {which}."
    return f"{sentence} {'The rest' if n_firm else 'All'} mostly held."


def value(of: ColumnProfile | Trait, number: float | None, bound: str | None = None) -> str:
    """Return a share, a mean or a month. A dash stands for a figure that is withheld."""
    if number is None:
        return "\N{EN DASH}"
    if of.kind == "category":
        return {None: "", "under": "<", "over": ">"}[bound] + f"{number:.1%}"
    return month(number) if of.kind == "date" else amount(number)


def shown_rows(profiles: Sequence[ColumnProfile], most_per_column: int) -> list[ColumnProfile]:
    """Keep each column's most telling categories, and one of two that make up all rows."""
    shown = []
    for _, rows in groupby(profiles, lambda profile: profile.column):
        found = list(rows)
        if len(found) == 2 and found[0].overall + found[1].overall > 0.9985:
            found = [found[0] if str(found[0].category).lower() in YES else found[1]]
        telling = sorted(found, key=lambda row: -largest_difference(row))[:most_per_column]
        shown += [row for row in found if row in telling]
    return shown


def largest_difference(profile: ColumnProfile) -> float:
    """Return the most standard deviations by which a cluster differs from the table."""
    return max(abs(difference or 0) for difference in profile.differences)
