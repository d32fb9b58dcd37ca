"""One reading of a data frame's column, as numbers or as text, whichever library holds it."""

import math
import re
from collections import Counter
from datetime import UTC, datetime
from typing import Literal

import narwhals as nw
import numpy as np

from fairweave._inputs.groups import encode_values
from fairweave._inputs.wording import fold_label

SECONDS_PER_DAY = 86_400
LEADING_ZERO = r"0\d+"  # A code such as 007, which would lose its zeros as a number.
MIN_NUMERIC_SHARE = 0.9  # Of the cells, or of the distinct texts, in a column of numbers.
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


def spelled_quantity(counts: Counter[str]) -> Quantity | None:
    """Return the quantity that a column of text spells, if any, given its rows for each text.

    A stray "n/a" does not make a column of numbers text, but a leading zero does.
    """
    if any(re.fullmatch(LEADING_ZERO, text) for text in counts):
        return None
    numeric = [count for text, count in counts.items() if math.isfinite(_parse_number(text))]
    most_cells = sum(numeric) >= MIN_NUMERIC_SHARE * counts.total()
    most_texts = len(numeric) >= MIN_NUMERIC_SHARE * len(counts)
    if not (most_cells or most_texts):
        return None
    longest = max(counts, key=len)
    return "date" if "-" in longest and math.isfinite(_parse_date(longest)) else "number"


def read_numbers(column: nw.Series) -> np.ndarray:
    """Return the cells as floats, with NaN for those that are none. Dates and spans are in days."""
    if column.dtype in (nw.Date, nw.Datetime):
        values = _as_floats(column.dt.timestamp("ms")) / (1000 * SECONDS_PER_DAY)
    elif column.dtype == nw.Duration:
        values = _as_floats(column.dt.total_seconds()) / SECONDS_PER_DAY
    elif column.dtype.is_numeric():
        values = _as_floats(column)
    else:
        texts, codes = read_texts(column)
        values = np.array([_parse_number(text) for text in texts])[codes]
    return np.where(np.isfinite(values), values, np.nan)


def read_texts(column: nw.Series) -> tuple[list[str], np.ndarray]:
    """Return a folded text for each spelling in the column, and each row's position among them.

    Texts are folded by `fold_label`, with one space between words, so two of them may be equal.
    A missing cell reads "unknown".
    """
    spellings = encode_values(column)
    return [SPACES.sub(" ", fold_label(name)) for name in spellings.names], spellings.codes


def count_texts(column: nw.Series) -> Counter[str]:
    """Count the rows that hold each folded text."""
    texts, codes = read_texts(column)
    counts: Counter[str] = Counter()
    for text, count in zip(texts, np.bincount(codes).tolist(), strict=True):
        counts[text] += count
    return counts


def _as_floats(column: nw.Series) -> np.ndarray:
    if column.dtype.is_integer():
        return column.to_numpy().astype(np.float64)
    return column.cast(nw.Float64).to_numpy()


def _parse_number(text: str) -> float:
    """Return the number or the ISO date that `text` spells, or else NaN."""
    try:
        return float(text)
    except ValueError:
        return _parse_date(text)


def _parse_date(text: str) -> float:
    """Return the days from 1970 to the ISO date that `text` spells, or else NaN."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return math.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / SECONDS_PER_DAY
