"""From sensitive columns to groups: bands of numbers, and codes that mean "unknown"."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, pairwise

import numpy as np
import polars as pl

from fairweave._inputs.group_labels import MANY_NUMBERS, UNKNOWN, numbers_among
from fairweave._inputs.groups import Attribute, Groups, check_groups
from fairweave._inputs.wording import counted, listed
from fairweave.errors import FairweaveWarning, InputError, Option
from fairweave.io.tables._row_numbers import read_probabilities
from fairweave.io.tables._table import Table, attribute_of

MIN_ROWS_FOR_LONE_LABELS = 50  # In a smaller table, many real groups have one row.
MAX_CODE_LENGTH = 3  # A label such as "X" or "12" names nobody.
MIN_ROWS_AT_EDGE = 5  # A value that so many rows hold is nobody's own.


@dataclass(frozen=True)
class Grouping:
    """How the cells of sensitive columns become groups.

    Parameters
    ----------
    bands : mapping of str to int or sequence of float
        For a numeric column, a number of quantiles, or the edges at which new bands begin.
    unknown : mapping of str to sequence of str
        For a column, the values that mean an unknown group.
    probabilities : sequence of str
        The sensitive columns, if each holds the probabilities of one group in place of labels.

    Examples
    --------
    >>> import polars as pl
    >>> from fairweave.io import read_table
    >>> table = read_table(pl.DataFrame({"age": [61, 25, 40, -99]}))
    >>> grouping = Grouping(bands={"age": [30, 50]}, unknown={"age": ["-99"]})
    >>> groups, _ = grouping.apply(table, ["age"], notes=[])
    >>> groups.names
    ('under 30', '30 to under 50', '50 or more', 'unknown')
    """

    bands: Mapping[str, int | Sequence[float]] = field(default_factory=dict)
    unknown: Mapping[str, Sequence[str]] = field(default_factory=dict)
    probabilities: Sequence[str] = ()

    def columns_of(self, groups: Groups) -> tuple[str, ...]:
        """Return the columns that `groups` came from. Ask the grouping that came with them."""
        return tuple(self.probabilities) or groups.columns

    def apply(
        self, table: Table, sensitive: Sequence[str], notes: list[str]
    ) -> tuple[Groups, Grouping]:
        """Find the group of each row.

        Parameters
        ----------
        table : Table
        sensitive : sequence of str
            The sensitive columns. Several mean their intersections.
        notes : list of str
            Gains a sentence for each column that is cut into bands or has unknown codes.

        Returns
        -------
        groups : Groups
            Bands are in rising order.
        grouping : Grouping
            With edges in place of quantiles, so that it cuts other tables at the same values.
        """
        if self.probabilities:
            names = tuple(map(table.column, sensitive))
            return read_probabilities(table, names), Grouping(probabilities=names)
        columns = {name: table.text(name) for name in map(table.column, sensitive)}
        unknown = {table.column(name): list(codes) for name, codes in self.unknown.items()}
        bands = {table.column(name): cut for name, cut in self.bands.items()}
        if others := [name for name in (*unknown, *bands) if name not in columns]:
            raise InputError(f"{others[0]!r} is not a sensitive column. Name it as one.")
        for name, codes in unknown.items():
            columns[name] = _without_codes(columns[name], codes, notes)

        edges = {}
        banded = {}
        for name, cut in bands.items():
            values = table.as_numbers(columns[name])
            edges[name] = _quantile_edges(values, cut) if isinstance(cut, int) else sorted(set(cut))
            banded[name] = _cut_into_bands(values, edges[name], notes)
        attributes = [
            banded[name] if name in banded else attribute_of(cells)
            for name, cells in columns.items()
        ]
        return Groups.from_attributes(attributes), Grouping(edges, unknown)

    def learn(
        self,
        table: Table,
        sensitive: Sequence[str],
        notes: list[str],
        first_rows: np.ndarray | None = None,
    ) -> tuple[Groups, Grouping]:
        """As `apply`, but object to columns that make no groups, such as amounts without bands.

        A label that only one row holds is not named: see `without_lone_labels`.
        """
        groups, with_edges = self.apply(table, sensitive, notes)
        if self.probabilities:
            return groups, with_edges
        check_groups(groups)
        for name, labels in zip(groups.columns, groups.labels, strict=True):
            _suggest_bands(name, labels)
        bands = [
            label
            for name, labels in zip(groups.columns, groups.labels, strict=True)
            if name in with_edges.bands
            for label in labels
        ]
        return without_lone_labels(groups, notes, keep=bands, first_rows=first_rows), with_edges

    def renamed(self, names: Mapping[str, str]) -> Grouping:
        """Return this grouping for other columns. `names` maps each old name to its new one."""
        return Grouping(
            {names[name]: cut for name, cut in self.bands.items()},
            {names[name]: codes for name, codes in self.unknown.items()},
            tuple(names[name] for name in self.probabilities),
        )


def without_lone_labels(
    groups: Groups,
    notes: list[str],
    keep: Collection[str] = (),
    word: str = "rare",
    first_rows: np.ndarray | None = None,
) -> Groups:
    """Rename each label that one row holds, as "rare 1" and so on, unless it is among `keep`.

    It may be a stray cell that names a person, and labels are shown in reports and models.
    If the rows are the users of a log, `first_rows` has the row at which each first occurs there.
    """
    if len(groups) < MIN_ROWS_FOR_LONE_LABELS:
        return groups
    labels_by_attribute = []
    for attribute in groups.attributes:
        labels = list(attribute.labels)
        lone = [
            code
            for code in np.flatnonzero(attribute.sizes == 1)
            if len(labels[code]) > MAX_CODE_LENGTH and labels[code] not in (UNKNOWN, *keep)
        ]
        if lone:
            rows = np.flatnonzero(np.isin(attribute.codes, lone))
            taken = set(labels)
            names = (name for n in count(1) if (name := f"{word} {n}") not in taken)
            for code in attribute.codes[rows]:
                labels[code] = next(names)
            holder = "row" if first_rows is None else "user"
            first = rows[0] if first_rows is None else first_rows[rows[0]]
            notes.append(
                f"{attribute.name!r} has {counted(len(lone), 'label')} that only one {holder} "
                f"holds, first in data row {first + 1:,}. "
                f"Each is a group, shown as '{word} 1' or so."
            )
        labels_by_attribute.append(tuple(labels))
    return replace(groups, labels=tuple(labels_by_attribute))


def _without_codes(cells: pl.Series, codes: list[str], notes: list[str]) -> pl.Series:
    """Return the cells with null for these codes, in any case. The code 99 also matches 99.0."""

    def plain(texts: pl.Series) -> pl.Series:
        return texts.str.strip_chars().str.to_lowercase().str.replace(r"[.,]0*$", "")

    is_code = plain(cells).is_in(plain(pl.Series(codes)).implode()).fill_null(False)
    found = counted(int(is_code.sum()), "row")
    notes.append(f"Read {listed(codes)} in {cells.name!r} as unknown: {found}.")
    return cells.set(is_code, None)


def _quantile_edges(values: pl.Series, n_bands: int) -> list[float]:
    """Return the edges that come nearest to equal bands. Equal values stay in one band."""
    distinct, counts = np.unique(values.drop_nulls().to_numpy(), return_counts=True)
    if len(distinct) < 2:
        raise InputError(f"{values.name!r} has under two different numbers. Name another column.")
    share_below = counts.cumsum()[:-1] / counts.sum()
    nearest = {abs(share_below - band / n_bands).argmin() for band in range(1, n_bands)}
    edges = []
    for last_below in sorted(nearest):
        low, high = distinct[last_below : last_below + 2].tolist()
        is_shared = counts[last_below + 1] >= MIN_ROWS_AT_EDGE
        edges.append(high if is_shared else _roundest(low, high))
    return edges


def _roundest(low: float, high: float) -> float:
    """Return a number with few digits above `low` and up to `high`, so as to quote no cell."""
    candidates = (round((low + high) / 2, digits) for digits in range(-15, 17))
    return next((edge for edge in candidates if low < edge <= high), high)


def _cut_into_bands(values: pl.Series, edges: Sequence[float], notes: list[str]) -> Attribute:
    """Return each row's band. The labels are the bands that hold a row, in rising order."""
    spelled = [np.format_float_positional(float(edge), trim="-") for edge in edges]
    inner = (f"{low} to under {high}" for low, high in pairwise(spelled))
    names = [f"under {spelled[0]}", *inner, f"{spelled[-1]} or more"]
    notes.append(f"Cut {values.name!r} into {len(names)} bands: {listed(names, MANY_NUMBERS)}.")

    bands = np.searchsorted(edges, values.to_numpy(), side="right")
    bands[values.is_null().to_numpy()] = len(names)
    labels = [*names, UNKNOWN]
    is_used = np.bincount(bands) > 0
    codes = (np.cumsum(is_used) - 1)[bands]
    return Attribute(codes, tuple(labels[band] for band in np.flatnonzero(is_used)), values.name)


def _suggest_bands(name: str, labels: Sequence[str]) -> None:
    """Warn of many whole numbers, which may be amounts, or codes of countries."""
    n_numbers = len(numbers_among(labels))
    if n_numbers > MANY_NUMBERS:
        warning = FairweaveWarning(
            f"{name!r} holds {n_numbers:,} different numbers, and each makes a group. "
            "If they are amounts, cut them into bands with ",
            Option("bands"),
            " or ",
            Option("quantiles"),
            ".",
        )
        warnings.warn(warning, stacklevel=4)
