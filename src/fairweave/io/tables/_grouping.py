"""From sensitive columns to groups: bands of numbers, and codes that mean "unknown"."""

from __future__ import annotations

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from fairweave._inputs.wording import counted, listed
from fairweave.errors import FairweaveWarning, InputError
from fairweave.io.tables._table import Table

if TYPE_CHECKING:
    from fairweave._inputs.groups import Groups

MANY_VALUES = 20
RANK = r"\0\d+\0"  # Stands before a band's name while the groups are sorted.


@dataclass(frozen=True)
class Grouping:
    """How the cells of sensitive columns become groups.

    Parameters
    ----------
    bands : mapping of str to int or sequence of float
        For a numeric column, a number of quantiles, or the edges at which new bands begin.
    unknown : mapping of str to sequence of str
        For a column, the values that mean an unknown group.
    """

    bands: Mapping[str, int | Sequence[float]] = field(default_factory=dict)
    unknown: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def apply(
        self, table: Table, sensitive: Sequence[str], notes: list[str]
    ) -> tuple[Groups, Grouping]:
        """Return the groups, and the grouping that cuts other tables at the same edges."""
        columns = {name: table.text(name) for name in map(table.column, sensitive)}
        unknown = {table.column(name): list(codes) for name, codes in self.unknown.items()}
        bands = {table.column(name): cut for name, cut in self.bands.items()}
        if others := [name for name in (*unknown, *bands) if name not in columns]:
            raise InputError(f"{others[0]!r} is not a sensitive column. Name it as one.")
        for name, codes in unknown.items():
            columns[name] = _blanked(columns[name], codes, notes)
        for name, cut in bands.items():
            values = table.as_numbers(columns[name])
            bands[name] = edges = (
                _quantiles(values, cut) if isinstance(cut, int) else sorted({*cut})
            )
            columns[name] = _banded(values, edges, notes)
        groups = replace(table, frame=pl.DataFrame(columns)).groups(list(columns))
        labels = tuple(tuple(re.sub(RANK, "", name) for name in each) for each in groups.labels)
        return replace(groups, labels=labels), Grouping(bands, unknown)

    def learn(
        self, table: Table, sensitive: Sequence[str], notes: list[str]
    ) -> tuple[Groups, Grouping]:
        """As `apply`, but object to a column of many numbers that has no bands."""
        groups, fixed = self.apply(table, sensitive, notes)
        for name in groups.columns:
            if name not in fixed.bands:
                _suggest_bands(table.text(name))
        return groups, fixed

    def renamed(self, names: Mapping[str, str]) -> Grouping:
        """Return this grouping for columns that have other names."""
        return Grouping(
            {names[name]: cut for name, cut in self.bands.items()},
            {names[name]: codes for name, codes in self.unknown.items()},
        )


def _loose(texts: pl.Series) -> pl.Series:
    return texts.str.strip_chars().str.to_lowercase().str.replace(r"[.,]0*$", "")


def _blanked(cells: pl.Series, codes: list[str], notes: list[str]) -> pl.Series:
    is_code = _loose(cells).is_in(_loose(pl.Series(codes)).implode()).fill_null(False)
    found = counted(int(is_code.sum()), "row")
    notes.append(f"Read {listed(codes)} in {cells.name!r} as unknown: {found}.")
    return cells.set(is_code, None)


def _quantiles(values: pl.Series, n_bands: int) -> list[float]:
    """Return the edges that come nearest to equal bands. Equal values stay in one band."""
    distinct, counts = np.unique(values.drop_nulls().to_numpy(), return_counts=True)
    if len(distinct) < 2:
        raise InputError(f"{values.name!r} has under two different numbers. Name another column.")
    below = counts.cumsum()[:-1] / counts.sum()
    nearest = {abs(below - band / n_bands).argmin() for band in range(1, n_bands)}
    return distinct[1:][sorted(nearest)].tolist()


def _banded(values: pl.Series, edges: Sequence[float], notes: list[str]) -> pl.Series:
    spelled = [np.format_float_positional(float(edge), trim="-") for edge in edges]
    inner = (f"{low} to under {high}" for low, high in pairwise(spelled))
    names = [f"under {spelled[0]}", *inner, f"{spelled[-1]} or more"]
    notes.append(f"Cut {values.name!r} into {len(names)} bands: {listed(names, MANY_VALUES)}.")
    ranked = pl.Series(values.name, [f"\0{rank:06}\0{name}" for rank, name in enumerate(names)])
    places = np.searchsorted(edges, values.to_numpy(), side="right")
    return ranked.gather(places).set(values.is_null(), None)


def _suggest_bands(cells: pl.Series) -> None:
    """Whole numbers may be codes, such as those of countries. Fractions cannot be."""
    numbers = cells.unique().str.replace(",", ".").cast(pl.Float64, strict=False).drop_nulls()
    numbers = numbers.filter(numbers.is_finite())
    if len(numbers) <= MANY_VALUES:
        return
    message = (
        f"{cells.name!r} holds {len(numbers):,} different numbers, and each makes a group. "
        "If they are amounts, cut them into bands with --bands or --quantiles."
    )
    if (numbers % 1 != 0).any():
        raise InputError(message)
    warnings.warn(message, FairweaveWarning, stacklevel=4)
