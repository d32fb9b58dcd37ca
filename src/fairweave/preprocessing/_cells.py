"""A column's cells as numbers or as text, whichever frame library holds them."""

import math
from collections import Counter
from datetime import UTC, datetime
from unicodedata import normalize

import narwhals as nw
import numpy as np

from fairweave._inputs.groups import encode_groups

SECONDS_PER_DAY = 86_400


def holds_numbers(column: nw.Series) -> bool:
    """Tell whether the column's own type is a quantity."""
    return column.dtype.is_numeric() or column.dtype in (nw.Date, nw.Datetime, nw.Duration)


def read_numbers(column: nw.Series) -> np.ndarray:
    """Return the cells as floats, with NaN for those that are none. Dates and spans are in days."""
    if column.dtype in (nw.Date, nw.Datetime):
        values = _floats(column.dt.timestamp("ms")) / (1000 * SECONDS_PER_DAY)
    elif column.dtype == nw.Duration:
        values = _floats(column.dt.total_seconds()) / SECONDS_PER_DAY
    elif column.dtype.is_numeric():
        values = _floats(column)
    else:
        texts, codes = read_texts(column)
        values = np.array([parse_number(text) for text in texts])[codes]
    return np.where(np.isfinite(values), values, np.nan)


def _floats(column: nw.Series) -> np.ndarray:
    if column.dtype.is_integer():
        return column.to_numpy().astype(np.float64)
    return column.cast(nw.Float64).to_numpy()


def parse_number(text: str) -> float:
    """Return the number or the ISO date that `text` spells, or else NaN."""
    try:
        return float(text)
    except ValueError:
        return parse_date(text)


def parse_date(text: str) -> float:
    """Return the days from 1970 to the ISO date that `text` spells, or else NaN."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return math.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / SECONDS_PER_DAY


def read_texts(column: nw.Series) -> tuple[list[str], np.ndarray]:
    """Return texts without case, spare spaces or a final stop, and each row's place among them.

    A missing cell reads "unknown". Two texts may be equal.
    """
    spelled = encode_groups(column)
    return [_fold(name) for name in spelled.names], spelled.codes


def _fold(text: str) -> str:
    return " ".join(normalize("NFKC", text).casefold().split()).removesuffix(".")


def count_texts(column: nw.Series) -> Counter[str]:
    """Count the rows that hold each text."""
    texts, codes = read_texts(column)
    counts: Counter[str] = Counter()
    for text, count in zip(texts, np.bincount(codes).tolist(), strict=True):
        counts[text] += count
    return counts
