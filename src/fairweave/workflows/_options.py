"""The options that several workflows share, and the rules that they keep."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Any, TypeVar

from fairweave._inputs.options import as_list, integer, number
from fairweave._inputs.wording import fold
from fairweave.errors import Option, OptionError
from fairweave.io.tables import Grouping

Options = TypeVar("Options")
Names = str | Sequence[str]

MAX_QUANTILES = 100


def pop_options(keywords: dict[str, Any], family: type[Options]) -> Options:
    """Move the keywords that are fields of the dataclass `family` into an instance of it."""
    names = [field.name for field in fields(family)]  # type: ignore[arg-type]
    return family(**{name: keywords.pop(name) for name in names if name in keywords})


def refuse_unknown(keywords: Mapping[str, Any]) -> None:
    """Stop if a keyword is left that no family of options took."""
    if keywords:
        raise OptionError(f"There is no option {next(iter(keywords))!r} here.")


def refuse_changed(options: Any, names: Sequence[str], *reason: str | Option) -> None:
    """Stop if one of these fields of a dataclass is not its default, as it would have no effect."""
    for name in names:
        value = getattr(options, name)
        if value != getattr(type(options), name):
            option = Option(name, "False") if value is False else Option(name)
            raise OptionError(option, " ", *reason, ".")


def as_texts(values: Any) -> list[str]:
    """Return no name, one name or several as a list of text. Ids and labels may be numbers."""
    return [] if values is None else list(map(str, as_list(values)))


def sensitive_columns(sensitive: Names) -> list[str]:
    """Return the names of the sensitive columns. Estimators take the labels; workflows do not."""
    if not (isinstance(sensitive, str | list | tuple) and sensitive):
        raise OptionError(Option("sensitive"), " takes the name of a column, or a list of names.")
    return as_texts(sensitive)


@dataclass(frozen=True)
class ReadOptions:
    """What overrules the reader of a file, as in `fairweave.io.read_table`."""

    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None


@dataclass(frozen=True)
class GroupOptions:
    """How the cells of sensitive columns become groups. Each mapping's keys are columns."""

    bands: Mapping[str, Sequence[float]] | None = None
    quantiles: Mapping[str, int] | None = None
    unknown: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        check_by_column(**vars(self))

    def grouping(self) -> Grouping:
        """Return these options as the readers take them."""
        bands = {column: _band_edges(edges) for column, edges in (self.bands or {}).items()}
        quantiles = {column: _n_quantiles(n) for column, n in (self.quantiles or {}).items()}
        if set(map(fold, bands)) & set(map(fold, quantiles)):
            raise OptionError(
                "Give each column one ", Option("bands"), " or one ", Option("quantiles"), "."
            )
        unknown = {column: _codes(codes) for column, codes in (self.unknown or {}).items()}
        return Grouping({**bands, **quantiles}, unknown)


def pop_groups(
    sensitive: Names | None, probabilities: Names | None, keywords: dict[str, Any]
) -> tuple[list[str], Grouping]:
    """Return the columns that tell the groups and how to read them, and take out their options."""
    options = pop_options(keywords, GroupOptions)
    either = Option("sensitive"), " or ", Option("probabilities")
    if sensitive is None and probabilities is None:
        raise OptionError("Name the columns of the groups with ", *either, ".")
    if sensitive is not None:
        if probabilities is not None:
            raise OptionError("Give ", *either, ", not both.")
        return sensitive_columns(sensitive), options.grouping()
    if given := [name for name, by_column in vars(options).items() if by_column]:
        raise OptionError(Option(given[0]), " cannot go with ", Option("probabilities"), ".")
    is_list = isinstance(probabilities, list | tuple)
    columns = as_texts(probabilities) if is_list else []
    if len(columns) < 2:
        raise OptionError(
            Option("probabilities"), " takes the names of two or more columns, one for each group."
        )
    return columns, Grouping(probabilities=columns)


def _band_edges(edges: Any) -> list[float]:
    values = as_list(edges)
    are_finite = all(number(-math.inf).accepts(value) for value in values)
    if not (values and are_finite and all(low < high for low, high in pairwise(values))):
        raise OptionError(Option("bands"), f" takes rising numbers, such as 30,50, not {values!r}.")
    return list(map(float, values))


def _n_quantiles(count: Any) -> int:
    if not (integer(2).accepts(count) and count <= MAX_QUANTILES):
        raise OptionError(
            Option("quantiles"), f" takes a number from 2 to {MAX_QUANTILES}, not {count!r}."
        )
    return int(count)


def _codes(codes: Any) -> list[str]:
    if not as_texts(codes):
        raise OptionError(Option("unknown"), " takes at least one code for each column.")
    return as_texts(codes)


def check_by_column(**options: Any) -> None:
    """Refuse any of these options that is given, and is not a dict by column."""
    for name, by_column in options.items():
        if not isinstance(by_column, Mapping | None):
            raise OptionError(Option(name), " takes a dict with a key for each column.")
