"""One reading of a data frame's column, as numbers or as text, whichever library holds it."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import narwhals as nw
import numpy as np

from fairweave._inputs.groups import UNKNOWN, encode_attribute
from fairweave._inputs.wording import fold_label

if TYPE_CHECKING:
    from fairweave._inputs.spelling import Spelling

SECONDS_PER_DAY = 86_400
SPACES = re.compile(r"\s{2,}|[^\S ]")  # Any white space other than one plain space.

Quantity = Literal["number", "date"]


def holds_single_values(column: nw.Series) -> bool:
    """Tell whether the cells are other than lists, structs or bytes."""
    return not (column.dtype.is_nested() or column.dtype == nw.Binary)


def stored_quantity(column: nw.Series) -> Quantity | None:
    """Return the quantity that the column's own type is, if any. Time spans are numbers."""
    if column.dtype in (nw.Date, nw.Datetime):
        return "date"
    return "number" if column.dtype.is_numeric() or column.dtype == nw.Duration else None


def is_categorical(column: nw.Series) -> bool:
    """Tell whether the column's type says that it holds categories, whatever they spell."""
    return column.dtype in (nw.Categorical, nw.Enum)


def stored_levels(column: nw.Series) -> list[str] | None:
    """Return the levels of an ordered categorical column, lowest first. Any other has None."""
    if isinstance(column.dtype, nw.Enum):
        return spell(column.dtype.categories)
    if column.implementation.is_pyarrow() and nw.is_ordered_categorical(column):
        return spell(column.to_arrow().dictionary.to_pylist())
    return None


def spell(values: Collection[object]) -> list[str]:
    """Return the text that each of these values has as a cell: 3.0 reads "3"."""
    attribute = encode_attribute(np.array(list(values), dtype=object))
    return [attribute.labels[code] for code in attribute.codes]


def fold_text(text: str) -> str:
    """Return the key under which spellings of a category are equal."""
    return SPACES.sub(" ", fold_label(text))


@dataclass(frozen=True, eq=False)
class Texts:
    """A column as text.

    Attributes
    ----------
    spellings : tuple of str
        The distinct texts, as typed. A missing cell reads "unknown".
    codes : ndarray of int, shape (n_rows,)
        Each row's position in `spellings`.
    """

    spellings: tuple[str, ...]
    codes: np.ndarray

    @cached_property
    def folded(self) -> list[str]:
        """Each spelling after `fold_text`, so two of them may be equal."""
        return list(map(fold_text, self.spellings))

    @cached_property
    def sizes(self) -> np.ndarray:
        """The number of rows with each spelling."""
        return np.bincount(self.codes, minlength=len(self.spellings))

    def categories(self) -> tuple[list[str], np.ndarray]:
        """Return the distinct folded texts, and each row's position among them."""
        position: dict[str, int] = {}
        of_spelling = [position.setdefault(text, len(position)) for text in self.folded]
        return list(position), np.array(of_spelling, np.intp)[self.codes]

    def infer_spelling(self) -> "Spelling":
        """Decide whether the texts spell numbers or dates, as the reader of files does."""
        import polars as pl  # It is slow to load, and columns of numbers do without.

        from fairweave._inputs.numbers import DistinctValues
        from fairweave._inputs.spelling import infer_spelling

        texts = pl.Series(self.spellings, dtype=pl.String).str.strip_chars()

        def count_cells(some: pl.Series) -> int:
            return int(self.sizes[texts.is_in(some.implode()).to_numpy()].sum())

        return infer_spelling(DistinctValues.of(texts.filter(texts != UNKNOWN)), count_cells)

    def numbers(self, notation: str | None = None) -> np.ndarray:
        """Return each row's number or day, or else NaN.

        `notation` is that of a `Spelling`. Without it, only Python's numbers and ISO dates count.
        """
        if notation is None:
            values = np.array(list(map(parse_plain, self.folded)))
            return _finite_or_nan(values)[self.codes]
        import polars as pl

        from fairweave._inputs.spelling import parse_spelled

        texts = pl.Series(self.spellings, dtype=pl.String).str.strip_chars()
        parsed = parse_spelled(texts, notation)
        if parsed.dtype.is_temporal():
            parsed = parsed.fill_null(parse_spelled(texts, "%Y-%m-%d"))
        else:
            parsed = parsed.cast(pl.Float64).fill_null(texts.cast(pl.Float64, strict=False))
        return read_numbers(nw.from_native(parsed, series_only=True))[self.codes]


def read_texts(column: nw.Series, missing: Collection[str] = ()) -> Texts:
    """Return a column of any type as text. The folded texts in `missing` read "unknown"."""
    attribute = encode_attribute(column)
    spellings = attribute.labels
    if missing:
        spellings = tuple(UNKNOWN if fold_text(text) in missing else text for text in spellings)
    return Texts(spellings, attribute.codes)


def read_numbers(
    column: nw.Series, missing: Collection[str] = (), notation: str | None = None
) -> np.ndarray:
    """Return the cells as floats, with NaN for those that are none. Dates and spans are in days.

    `missing` are folded codes for no value. `notation` is as for `Texts.numbers`.
    """
    if column.dtype in (nw.Date, nw.Datetime):
        values = _as_floats(column.dt.timestamp("ms")) / (1000 * SECONDS_PER_DAY)
    elif column.dtype == nw.Duration:
        values = _as_floats(column.dt.total_seconds()) / SECONDS_PER_DAY
    elif column.dtype.is_numeric():
        values = _as_floats(column)
    else:
        values = read_texts(column, missing).numbers(notation)
    return without_codes(_finite_or_nan(values), missing)


def without_codes(values: np.ndarray, missing: Collection[str]) -> np.ndarray:
    """Return the values with NaN in place of those that the texts in `missing` spell."""
    if not missing:
        return values
    return np.where(np.isin(values, list(map(parse_plain, missing))), np.nan, values)


def parse_plain(text: str) -> float:
    """Return the number that `text` spells, or the days from 1970 to its ISO date, or else NaN."""
    try:
        return float(text)
    except ValueError:
        pass
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return math.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / SECONDS_PER_DAY


def _finite_or_nan(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), values, np.nan)


def _as_floats(column: nw.Series) -> np.ndarray:
    if column.dtype.is_integer():
        return column.to_numpy().astype(np.float64)
    return column.cast(nw.Float64).to_numpy()
