"""The tables about top-k lists, for both the terminal and the page. All cells are plain text."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from fairweave._inputs.wording import counted
from fairweave.audit import MIN_EXPOSED, MIN_ROWS, MIN_SHOWN
from fairweave.report._formatting import figure, shortened

if TYPE_CHECKING:
    from fairweave.audit import (
        Accuracy,
        AttributeLists,
        Exposure,
        LargestGap,
        ListComparison,
        ListTest,
        RecallChange,
        RecommendationAudit,
    )

TOO_FEW = "\N{EN DASH}"
MAX_AUDIENCE_COLUMNS = 6


class Row(NamedTuple):
    """A row of figures. A group's row has its `size`, and is flagged if the group is harmed."""

    title: str
    cells: Sequence[str]
    meaning: str = ""
    size: int | None = None
    is_flagged: bool = False


class FigureTable(NamedTuple):
    """A table whose first heading is over the rows' titles. `note` explains the columns.

    `n_too_small` groups have no row, as they could show no figure.
    """

    title: str
    headings: Sequence[str]
    rows: Sequence[Row]
    note: str = ""
    n_too_small: int = 0

    @property
    def n_rows(self) -> int:
        """The number of rows, if every group had one."""
        return len(self.rows) + self.n_too_small

    def first_rows(self, most: int) -> list[Row]:
        """Return at most so many rows of groups, in their order: the flagged, then the largest."""
        groups = [row for row in self.rows if row.size is not None]
        by_priority = sorted(groups, key=lambda row: (not row.is_flagged, -(row.size or 0)))
        cut = {id(row) for row in by_priority[most:]}
        return [row for row in self.rows if id(row) not in cut]


def percent(share: float | None) -> str:
    """Format a share that may be undefined."""
    return figure(share, ".1%")


def points(gap: float | None) -> str:
    """Format a difference between shares, in percentage points."""
    return "undefined" if gap is None else f"{100 * gap:.1f} points"


def link_noun(audit: RecommendationAudit) -> str:
    """Return what a pair that really occurred is called."""
    return "interaction" if audit.has_items else "link"


def overview(lists: ListComparison) -> FigureTable:
    """Tabulate whom the lists show, before and after."""
    versions = _versions(lists)
    after = lists.after

    def row(title: str, cell: Callable[[RecommendationAudit], str], meaning: str) -> Row:
        return Row(title, [cell(audit) for audit in versions.values()], meaning)

    rows = []
    for position, attribute in enumerate(after.attributes):
        each = [audit.attributes[position] for audit in versions.values()]
        suffix = _of(attribute.attribute, len(after.attributes))
        rows += _item_rows(each, suffix) if after.has_items else _node_rows(each, suffix)
    for position, items in enumerate(after.item_exposure):
        ranges = [_range(audit.item_exposure[position].by_group) for audit in versions.values()]
        title = f"Item groups' exposure{_of(items.attribute, len(after.item_exposure))}"
        rows.append(Row(title, ranges, _EXPOSURE))
    noun = "item" if after.has_items else "member"
    rows += [
        row(
            f"Lists with the most shown {noun}",
            lambda audit: f"{audit.concentration.most_shown:,}",
            f"Out of {after.n_sources:,} lists.",
        ),
        row(
            "Share of the most shown 1%",
            lambda audit: percent(audit.concentration.top_share),
            f"The share of all recommendations that go to the top 1% of {noun}s.",
        ),
        row(
            f"{noun.capitalize()}s never shown",
            lambda audit: f"{audit.concentration.n_never_shown:,}",
            f"Out of {after.concentration.n_targets:,} {noun}s.",
        ),
    ]
    people = counted(after.n_sources, "user" if after.has_items else "member")
    title = f"Top-{after.k:,} lists for {people}"
    return FigureTable(title, ["Measure", *versions], rows)


_EXPOSURE = (
    f"The lowest and highest among groups of {MIN_EXPOSED} or more. At 1, a group is shown in "
    "proportion to its size. Higher places count for more."
)


def _node_rows(versions: list[AttributeLists], suffix: str) -> list[Row]:
    shares = [each.shares for each in versions]
    return [
        Row(
            f"Cross-group share{suffix}",
            [percent(None if each is None else each.cross_share) for each in shares],
            "Recommendations of somebody from another group.",
        ),
        Row(
            f"Widest gap of a group{suffix}",
            [_gap(each.cross_gap) for each in versions],
            "How far a group's cross-group share is from the reachable one, in the next table.",
        ),
        Row(
            f"Groups' exposure{suffix}",
            [_range([row.exposure for row in each.by_group]) for each in versions],
            _EXPOSURE,
        ),
    ]


def _item_rows(versions: list[AttributeLists], suffix: str) -> list[Row]:
    audiences = [each.audiences for each in versions if each.audiences is not None]
    meaning = "How far a group's share of an audience is from its share of the users."
    rows = [
        Row(
            f"Widest audience gap of an item{suffix}",
            [points(each.largest_item_gap) for each in audiences],
            f"{meaning} It covers the items that are shown {MIN_SHOWN} times or more.",
        ),
        Row(f"Items shown {MIN_SHOWN}+ times{suffix}", [f"{each.n_items:,}" for each in audiences]),
    ]
    if audiences[-1].by_item_group:
        gaps = [_gap(each.audience_gap) for each in versions]
        rows.insert(0, Row(f"Widest audience gap of an item group{suffix}", gaps, meaning))
    return rows


def group_tables(lists: ListComparison) -> Iterator[FigureTable]:
    """Yield the tables on whom each group is shown to, and whom it is shown."""
    for position in range(len(lists.after.attributes)):
        versions = [audit.attributes[position] for audit in _versions(lists).values()]
        if not lists.after.has_items:
            yield _node_groups(versions)
        elif lists.after.item_exposure:
            yield _audiences(versions)
    for position in range(len(lists.after.item_exposure)):
        yield _item_exposure([audit.item_exposure[position] for audit in _versions(lists).values()])


def _node_groups(versions: list[AttributeLists]) -> FigureTable:
    after = versions[-1]
    has_target = after.shares is not None and after.shares.wanted != after.shares.parity
    references = ["parity", "wanted", "reachable"] if has_target else ["parity", "reachable"]
    rows = []
    for each in zip(*(version.by_group for version in versions), strict=True):
        group = each[-1]
        if group.n_nodes < MIN_ROWS:
            continue
        cells = [
            f"{group.n_nodes:,}",
            *(_cell(row.shares, "cross_share", ".1%") for row in each),
            *(_cell(group.shares, name, ".1%") for name in references),
            *(_cell(row.exposure, "ratio", ".2f") for row in each),
        ]
        rows.append(Row(group.group, cells, size=group.n_nodes))
    headings = [
        "Group",
        "Size",
        *_headings("Crossing", len(versions)),
        *map(str.capitalize, references),
        *_headings("Exposure", len(versions)),
    ]
    note = (
        "Crossing is the cross-group share of a group's own lists. Parity is that of random picks. "
        "Reachable is the nearest that any lists with these first places could get to the goal. "
        "Exposure is 1 if the group is shown in proportion to its size."
    )
    n_too_small = len(after.by_group) - len(rows)
    return FigureTable(_titled("Each group", after.attribute), headings, rows, note, n_too_small)


def _audiences(versions: list[AttributeLists]) -> FigureTable:
    all_audiences = [each.audiences for each in versions if each.audiences is not None]
    after = all_audiences[-1]
    by_share = sorted(range(len(after.groups)), key=lambda group: -(after.user_shares[group] or 0))
    shown = sorted(by_share[:MAX_AUDIENCE_COLUMNS])
    user_shares = [percent(after.user_shares[group]) for group in shown]
    rows = [Row("All users with lists", ["", *user_shares, *[""] * len(versions)])]
    is_ambiguous = len({row.item_attribute for row in after.by_item_group}) > 1
    for each in zip(*(audiences.by_item_group for audiences in all_audiences), strict=True):
        items = each[-1]
        cells = [
            f"{items.n_pairs:,}",
            *(percent(items.shares[group]) if items.shares else TOO_FEW for group in shown),
            *(TOO_FEW if row.gap is None else f"{100 * row.gap:.1f}" for row in each),
        ]
        prefix = f"{items.item_attribute}: " if is_ambiguous else ""
        rows.append(Row(prefix + items.item_group, cells, size=items.n_pairs))
    names = [shortened(after.groups[group]) for group in shown]
    return FigureTable(
        _titled("The audience of each item group", versions[-1].attribute),
        ["Item group", "Shown", *names, *_headings("Gap", len(versions))],
        rows,
        "The gap is the largest difference from the users' shares, in points.",
    )


def _item_exposure(versions: list[Any]) -> FigureTable:
    rows = []
    for each in zip(*(version.by_group for version in versions), strict=True):
        items = each[-1]
        cells = [
            f"{items.n_nodes:,}",
            percent(items.node_share),
            percent(items.exposure_share),
            *(figure(row.ratio, ".2f") for row in each),
        ]
        rows.append(Row(items.group, cells, size=items.n_nodes))
    headings = ["Item group", "Items", "Of catalogue", "Of exposure"]
    return FigureTable(
        _titled("The exposure of each item group", versions[-1].attribute),
        [*headings, *_headings("Ratio", len(versions))],
        rows,
    )


def accuracy_table(lists: ListComparison, test: ListTest | None) -> FigureTable | None:
    """Tabulate the accuracy of all lists together, if there are held-out links."""
    tested = lists if test is None else test.comparison
    after = tested.after.accuracy
    if after is None:
        return None
    columns: dict[str, Accuracy | None] = {
        name: audit.accuracy for name, audit in _versions(tested).items()
    }
    if test is not None:
        columns["Popularity"] = test.popularity
    k = tested.after.k
    link = link_noun(tested.after)
    recall = f"The share of a person's held-out {link}s that their list finds, on average."
    measures = [
        (f"Recall@{k}", "recall", ".3f", recall),
        (f"Held-out {link}s found", "found", ".1%", f"The share of all held-out {link}s."),
        ("Hits in first place", "n_first_hits", ",", ""),
        (f"NDCG@{k}", "ndcg", ".3f", "As recall, but a hit counts for more in a higher place."),
        (f"MRR@{k}", "mrr", ".3f", "1 over the place of a list's first hit, on average."),
    ]
    rows = [
        Row(title, [_cell(found, field, spec) for found in columns.values()], meaning)
        for title, field, spec, meaning in measures
    ]
    title = f"Hits in the {after.n_sources:,} lists that have a held-out {link}"
    return FigureTable(title, ["Measure", *columns], rows)


def recall_tables(lists: ListComparison, test: ListTest | None) -> Iterator[FigureTable]:
    """Yield a table of each group's recall for each attribute, if there are held-out links."""
    tested = lists if test is None else test.comparison
    if tested.after.accuracy is None:
        return
    changes = () if tested.change is None else tested.change.recall
    for position, attribute in enumerate(tested.after.attributes):
        name = attribute.attribute
        own_changes = {each.group: each for each in changes if each.attribute == name}
        if test is None:
            table = _recall_of_groups(attribute, own_changes)
        else:
            table = _recall_by_strength(test, position, own_changes)
        if table.rows:
            subject = "of each group" if test is None else "at each strength (* chosen)"
            yield table._replace(title=_titled(f"Recall@{tested.after.k} {subject}", name))


_CHANGE = "The figure after ± is the change's margin of error, at 95% confidence."
_UNTESTED = f"Groups with under {MIN_ROWS} tested lists are left out."


def _recall_of_groups(attribute: AttributeLists, changes: dict[str, RecallChange]) -> FigureTable:
    if changes:
        rows = [
            _recall_row(group, each.n_sources, [each.before, each.after], each)
            for group, each in changes.items()
        ]
        headings = ["Group", "Tested", "Before", "After", "Change"]
        return FigureTable("", headings, rows, f"{_CHANGE} {_UNTESTED}")
    rows = [
        _recall_row(row.group, found.n_sources, [found.recall, found.ndcg, found.mrr], None)
        for row in attribute.by_group
        if (found := row.accuracy) is not None
    ]
    return FigureTable("", ["Group", "Tested", "Recall", "NDCG", "MRR"], rows, _UNTESTED)


def _recall_by_strength(
    test: ListTest, position: int, changes: dict[str, RecallChange]
) -> FigureTable:
    audit = test.comparison.after
    name = audit.attributes[position].attribute
    columns = [*(point.by_group for point in test.curve), test.popularity_by_group]
    recalls = [{row.group: row.recall for row in each if row.attribute == name} for each in columns]
    no_change = [""] if changes else []
    if audit.has_items:
        title = "Audience gap"
        meaning = "In points, in the test's lists."
        gaps = [point.audience_gaps[position] for point in test.curve]
        fairness = [figure(gap and 100 * gap, ".1f") for gap in gaps]
    else:
        title = "Crossing"
        meaning = "In the test's lists."
        fairness = [figure(point.cross_shares[position], ".0%") for point in test.curve]
    overall = [*(point.accuracy.recall for point in test.curve), test.popularity.recall]
    rows = [
        Row("Everybody", [f"{test.popularity.n_sources:,}", *map(figure, overall), *no_change]),
    ]
    for row in test.popularity_by_group:
        if row.attribute == name:
            values = [each.get(row.group) for each in recalls]
            rows.append(_recall_row(row.group, row.n_sources, values, changes.get(row.group)))
    rows.append(Row(title, ["", *fairness, "", *no_change], meaning))
    strengths = [
        str(point.strength).removesuffix(".0") + "*" * (point.strength == test.strength)
        for point in test.curve
    ]
    headings = ["Group", "Tested", *strengths, "Popular"]
    note = "Tested counts the lists in the test. The next columns are strengths. "
    if changes:
        note += f"Change is from strength 0 to the chosen one. {_CHANGE} "
    return FigureTable("", headings + ["Change"] * bool(changes), rows, note + _UNTESTED)


def _recall_row(
    group: str, n_sources: int, values: Sequence[float | None], change: RecallChange | None
) -> Row:
    cells = [f"{n_sources:,}", *map(figure, values)]
    if change is None:
        return Row(group, cells, size=n_sources)
    if change.loss is None or change.margin is None:
        cells.append(TOO_FEW)
    else:
        cells.append(f"{round(-100 * change.loss):+}%\N{NO-BREAK SPACE}±{100 * change.margin:.0f}")
    return Row(group, cells, size=n_sources, is_flagged=change.is_heavy_loss)


def _versions(lists: ListComparison) -> dict[str, RecommendationAudit]:
    if lists.before is None:
        return {"These lists": lists.after}
    return {"Before": lists.before, "After": lists.after}


def _headings(measure: str, n_versions: int) -> list[str]:
    return [measure] if n_versions == 1 else [f"{measure}\nbefore", "after"]


def _of(attribute: str | None, n_attributes: int) -> str:
    return f": {shortened(attribute)}" if attribute and n_attributes > 1 else ""


def _titled(title: str, attribute: str | None) -> str:
    return f"{title}, by {shortened(attribute)}" if attribute else title


def _cell(result: Any, field: str, spec: str) -> str:
    return TOO_FEW if result is None else figure(getattr(result, field), spec)


def _gap(gap: LargestGap | None) -> str:
    return points(None if gap is None else gap.value)


def _range(exposure: Sequence[Exposure | None]) -> str:
    ratios = [
        row.ratio
        for row in exposure
        if row is not None and row.n_nodes >= MIN_EXPOSED and row.ratio is not None
    ]
    return f"{min(ratios):.2f} to {max(ratios):.2f}" if ratios else "undefined"
