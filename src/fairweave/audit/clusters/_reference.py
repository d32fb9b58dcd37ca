"""What a model keeps of its fitted rows, so that later batches can be compared with them.

It is all counts and rounded figures. A category is named, and a number column is cut at a
threshold, only where at least `MIN_PEOPLE` people stand behind it.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import narwhals as nw
import numpy as np

from fairweave._inputs.columns import Texts, fold_text, read_texts, stored_quantity
from fairweave._inputs.groups import UNKNOWN, Groups
from fairweave._inputs.people import MIN_PEOPLE, count_people
from fairweave._inputs.state import (
    BOOLEAN,
    INTEGER,
    NUMBER,
    TEXT,
    Context,
    ListOf,
    NestedModel,
    Nullable,
    Record,
    require,
)
from fairweave.preprocessing import read_amounts

MOST_COMPARED_ROWS = 20_000  # A share of this many rows has a standard error under 0.4 points.
FEWEST_PEOPLE = 30  # Fewer are not compared, and have no median.
_QUANTILES = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


def compared_rows(n_rows: int) -> np.ndarray:
    """Return the sorted positions of the rows that stand for a table: all, or a fixed sample."""
    if n_rows <= MOST_COMPARED_ROWS:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, MOST_COMPARED_ROWS, replace=False))


@dataclass(frozen=True, eq=False)
class ComparedRows:
    """The `compared_rows` of a table.

    Attributes
    ----------
    labels_by_rule : dict of ndarray
        Their clusters, "with_groups" and "without_groups".
    groups : Groups or None
    columns : dict of narwhals.Series
        The model's feature columns. Empty for images and embeddings.
    recipes : sequence of dict
        The encoder's recipe for each of those columns.
    people : ndarray of int or None
        Each row's person, if some have several rows.
    """

    labels_by_rule: Mapping[str, np.ndarray]
    groups: Groups | None
    columns: Mapping[str, nw.Series]
    recipes: Sequence[dict[str, Any]]
    people: np.ndarray | None

    def __len__(self) -> int:
        return len(self.labels_by_rule["without_groups"])

    @property
    def design_effect(self) -> float:
        """The rows that are worth one independent row, if each person's rows are alike (Kish)."""
        if self.people is None:
            return 1.0
        return float((np.bincount(self.people) ** 2).sum() / len(self))


@dataclass(frozen=True)
class CategoryCounts:
    """The rows in each of a column's named categories, in any other, and in none."""

    column: str
    names: tuple[str, ...]
    counts: tuple[int, ...]
    n_other: int
    n_missing: int

    @classmethod
    def of(cls, column: str, texts: Texts, names: Sequence[str]) -> Self:
        """Count the rows that hold each of `names`, in any spelling."""
        sizes: dict[str, int] = {}
        for text, size in zip(texts.folded, texts.sizes.tolist(), strict=True):
            sizes[text] = sizes.get(text, 0) + size
        n_missing = sizes.pop(UNKNOWN, 0)
        counts = tuple(sizes.pop(fold_text(name), 0) for name in names)
        return cls(column, tuple(names), counts, sum(sizes.values()), n_missing)


@dataclass(frozen=True)
class NumberCounts:
    """The values below and above each threshold, with their median and interquartile range.

    Dates are days from 1970. The median and the range are None if too few people have a value.
    """

    column: str
    is_date: bool
    thresholds: tuple[float, ...]
    n_below: tuple[int, ...]
    n_above: tuple[int, ...]
    n_missing: int
    median: float | None
    spread: float | None

    @classmethod
    def of(
        cls,
        column: str,
        values: np.ndarray,
        people: np.ndarray | None,
        is_date: bool,
        thresholds: Sequence[float] | None = None,
    ) -> Self:
        """Count `values`, which are NaN if missing. The default thresholds are their quantiles."""
        is_known = ~np.isnan(values)
        ordered = np.sort(values[is_known])
        median = None
        spread = None
        quantiles: list[float] = []
        if _n_people(is_known, people) >= FEWEST_PEOPLE:
            lower, middle, upper = _quantiles(ordered, (0.25, 0.5, 0.75))
            width = min(upper - lower, np.finfo(float).max)
            median = _rounded(middle, width, is_date)
            spread = _rounded(width, width, is_date)
            quantiles = [
                _rounded(value, width, is_date)
                for value in _quantiles(ordered, _QUANTILES if thresholds is None else ())
                if min(_n_people(values <= value, people), _n_people(values >= value, people))
                >= MIN_PEOPLE
            ]
        if thresholds is None:
            thresholds = sorted(set(quantiles))
        return cls(
            column=column,
            is_date=is_date,
            thresholds=tuple(thresholds),
            n_below=tuple(np.searchsorted(ordered, thresholds).tolist()),
            n_above=tuple((len(ordered) - np.searchsorted(ordered, thresholds, "right")).tolist()),
            n_missing=len(values) - len(ordered),
            median=median,
            spread=spread,
        )


@dataclass(frozen=True)
class Reference:
    """Counts among `n_rows` of the rows that a model was fitted on.

    Attributes
    ----------
    n_rows : int
    design_effect : float
        As for `ComparedRows`.
    sizes_with_groups, sizes_without_groups : tuple of int
        The rows in each cluster, when they are assigned as new rows would be.
    attributes : tuple of CategoryCounts
        The groups, for each sensitive column.
    categories : tuple of CategoryCounts
    numbers : tuple of NumberCounts
        The feature columns.
    """

    n_rows: int
    design_effect: float
    sizes_with_groups: tuple[int, ...]
    sizes_without_groups: tuple[int, ...]
    attributes: tuple[CategoryCounts, ...]
    categories: tuple[CategoryCounts, ...]
    numbers: tuple[NumberCounts, ...]

    @classmethod
    def of(cls, rows: ComparedRows, n_clusters: int) -> Self:
        """Summarise fitted rows."""
        assert rows.groups is not None
        attributes = []
        for attribute in rows.groups.attributes:
            texts = Texts(attribute.labels, attribute.codes)
            names = _shared_names(texts, rows.people)
            attributes.append(CategoryCounts.of(attribute.name or "", texts, names))
        categories = []
        numbers = []
        for recipe in rows.recipes:
            name = recipe["column"]
            column = rows.columns[name]
            if known := recipe.get("categories") or recipe.get("levels"):
                texts = read_texts(column, recipe.get("missing", ()))
                kept = set(known)
                shared = _shared_names(texts, rows.people)
                names = [each for each in shared if fold_text(each) in kept]
                categories.append(CategoryCounts.of(name, texts, names))
            else:
                is_date = stored_quantity(column) == "date" or "per_day" in recipe
                values = read_amounts(recipe, column)
                numbers.append(NumberCounts.of(name, values, rows.people, is_date))
        sizes = {
            rule: tuple(np.bincount(labels, minlength=n_clusters).tolist())
            for rule, labels in rows.labels_by_rule.items()
        }
        return cls(
            n_rows=len(rows),
            design_effect=rows.design_effect,
            sizes_with_groups=sizes["with_groups"],
            sizes_without_groups=sizes["without_groups"],
            attributes=tuple(attributes),
            categories=tuple(categories),
            numbers=tuple(numbers),
        )

    def to_data(self) -> dict[str, Any]:
        """Return the reference as JSON data."""
        return _SAVED.write(self, Context({}, NestedModel()), "reference")

    @classmethod
    def from_data(cls, data: Any, n_clusters: int, columns: Sequence[str]) -> "Reference":
        """Return what `to_data` stored for a model of these `columns`, or raise `InvalidState`."""
        context = Context({}, NestedModel(), {"clusters": n_clusters})
        reference: Reference = _SAVED.read(data, context, "reference")
        n_rows = reference.n_rows
        require(1 <= reference.design_effect <= n_rows, "reference.design_effect")
        counts = [*reference.sizes_with_groups, *reference.sizes_without_groups]
        for each in (*reference.attributes, *reference.categories):
            require(len(each.names) == len(each.counts), "reference.categories")
            counts += [*each.counts, each.n_other, each.n_missing]
        for number in reference.numbers:
            lengths = {len(number.thresholds), len(number.n_below), len(number.n_above)}
            require(len(lengths) == 1, "reference.numbers")
            counts += [*number.n_below, *number.n_above, number.n_missing]
        require(all(0 <= count <= n_rows for count in counts), "reference.n_rows")
        names = [each.column for each in reference.categories]
        names += [each.column for each in reference.numbers]
        require(set(names) <= set(columns), "reference.columns")
        return reference


_COUNTS = ListOf(INTEGER)
_SAVED_CATEGORIES = Record(
    CategoryCounts,
    column=TEXT,
    names=ListOf(TEXT),
    counts=_COUNTS,
    n_other=INTEGER,
    n_missing=INTEGER,
)
_SAVED_NUMBERS = Record(
    NumberCounts,
    column=TEXT,
    is_date=BOOLEAN,
    thresholds=ListOf(NUMBER),
    n_below=_COUNTS,
    n_above=_COUNTS,
    n_missing=INTEGER,
    median=Nullable(NUMBER),
    spread=Nullable(NUMBER),
)
_SAVED = Record(
    Reference,
    n_rows=INTEGER,
    design_effect=NUMBER,
    sizes_with_groups=ListOf(INTEGER, "clusters"),
    sizes_without_groups=ListOf(INTEGER, "clusters"),
    attributes=ListOf(_SAVED_CATEGORIES),
    categories=ListOf(_SAVED_CATEGORIES),
    numbers=ListOf(_SAVED_NUMBERS),
)


def _shared_names(texts: Texts, people: np.ndarray | None) -> list[str]:
    """Return the usual spelling of each category that enough people hold, in sorted order."""
    categories, codes = texts.categories()
    n_people = count_people(codes, people, len(categories))
    by_size = np.argsort(texts.sizes, stable=True)
    usual = {texts.folded[at]: texts.spellings[at] for at in by_size}  # The commonest comes last.
    return sorted(
        usual[category]
        for category, count in zip(categories, n_people, strict=True)
        if count >= MIN_PEOPLE and category != UNKNOWN
    )


def _n_people(is_chosen: np.ndarray, people: np.ndarray | None) -> int:
    return int(np.count_nonzero(is_chosen if people is None else np.bincount(people[is_chosen])))


def _quantiles(ordered: np.ndarray, shares: Sequence[float]) -> list[float]:
    return [float(ordered[int(share * len(ordered))]) for share in shares]


def _rounded(value: float, spread: float, is_date: bool) -> float:
    """Round at the second digit of `spread`, so that the result is nobody's exact value.

    A value without spread is one that half of the rows share, and keeps three digits.
    """
    if is_date and not spread:
        return float(round(value))
    magnitude = spread or abs(value) / 10 or 1.0
    return round(value, 1 - math.floor(math.log10(magnitude))) + 0.0  # Adding 0 mends -0.0.
