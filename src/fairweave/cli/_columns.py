"""The options that say which columns are features, and what they hold."""

import csv
from dataclasses import dataclass
from typing import Annotated, Any

from typer import BadParameter

from fairweave.cli._help import under

_columns = under("Columns")
_Repeated = list[str] | None


@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    """Each field is an option of every command that learns from a table's columns."""

    features: Annotated[_Repeated, _columns("Use only these columns.", metavar="COL,...")] = None
    exclude: Annotated[_Repeated, _columns("Leave these columns out.", metavar="COL,...")] = None
    categorical: Annotated[
        _Repeated, _columns("These hold codes, not amounts.", metavar="COL,...")
    ] = None
    ordered: Annotated[
        _Repeated, _columns("A column's levels, lowest first.", metavar="COL=A,B,...")
    ] = None
    missing: Annotated[
        _Repeated,
        _columns("Codes for no value. Without COL=, in all columns.", metavar="COL=CODE,..."),
    ] = None
    column_weight: Annotated[
        _Repeated, _columns("Multiply a column's distances by W.", metavar="COL=W")
    ] = None
    robust: Annotated[bool, _columns("Tame outliers, long tails and codes such as -99.")] = True

    def keywords(self) -> dict[str, Any]:
        """Return these options as the workflows take them."""
        ordered = _by_column("--ordered", self.ordered)
        weights = _by_column("--column-weight", self.column_weight)
        return {
            **vars(self),
            "ordered": {column: split_items(text) for column, text in ordered.items()} or None,
            "missing": _missing_codes(self.missing or []) or None,
            "column_weight": {column: _number(text) for column, text in weights.items()} or None,
        }


def _by_column(flag: str, typed: list[str] | None) -> dict[str, str]:
    """Return the value of each COL=VALUE. A value may hold "=", as the level "<=50K" does."""
    values = {}
    for each in typed or ():
        column, equals, value = each.partition("=")
        if not (column and equals) or column in values:
            raise BadParameter(f"{flag} takes COL=..., once for each column, not {each!r}.")
        values[column] = value
    return values


def _missing_codes(typed: list[str]) -> dict[str, list[str]] | list[str]:
    if not any("=" in each for each in typed):
        return [code for each in typed for code in split_items(each)]
    codes: dict[str, list[str]] = {}
    for each in typed:
        column, equals, text = each.partition("=")
        if not (column and equals):
            raise BadParameter("Begin every --missing with COL=, or none of them.")
        codes.setdefault(column, []).extend(split_items(text))
    return codes


def split_items(text: str) -> list[str]:
    """Return the texts between commas. Double quotes keep a comma inside one."""
    return [item for row in csv.reader(text.splitlines(), skipinitialspace=True) for item in row]


def _number(text: str) -> float | str:
    """Return the number. Other text stays, for the workflow to refuse."""
    try:
        return float(text)
    except ValueError:
        return text
