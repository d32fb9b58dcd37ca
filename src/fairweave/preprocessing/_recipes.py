"""Decide what becomes of a column, and apply the decision.

All columns weigh about alike. Two random rows of a standardised column lie a squared distance
of 2 apart on average, and two different categories lie exactly that far apart, however rare.
"""

import math
import re
from collections import Counter
from typing import Any, TypedDict

import narwhals as nw
import numpy as np

from fairweave._inputs.groups import UNKNOWN
from fairweave.preprocessing import _cells as cells

Recipe = dict[str, Any]
Plan = tuple[str, str, Recipe | None]

LEFT_OUT = "left out"
CONSTANT = "it holds one value only"
ID = "it looks like an id"

# Words in a column's name that make its numbers labels, and that do so if no number repeats.
_CODE_WORDS = {"id", "uuid", "zip", "zipcode", "postcode", "postal"}
_SERIAL_WORDS = {"code", "index", "key", "no", "nr", "number", "phone"}


class Decision(TypedDict):
    """What was done to a column, and why, in plain words."""

    column: str
    action: str
    reason: str


def plan(name: str, column: nw.Series, *, max_categories: int, forced: bool) -> Plan:
    """Return the action, its reason, and the recipe unless the column is left out.

    A `forced` column is never taken for an id or for free text.
    """
    if column.dtype.is_nested() or column.dtype == nw.Binary:
        return LEFT_OUT, "it holds neither numbers nor text", None
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name) or [""]
    words = [word.lower() for word in words]
    is_code = not forced and not _CODE_WORDS.isdisjoint([words[0], words[-1]])
    is_date = column.dtype in (nw.Date, nw.Datetime)
    if is_code or not cells.holds_numbers(column):
        counts = cells.count_texts(column)
        known = Counter({text: count for text, count in counts.items() if text != UNKNOWN})
        if not known:
            return LEFT_OUT, "it is empty", None
        if is_code and "id" in (words[0], words[-1]) and len(known) > max_categories:
            return LEFT_OUT, ID, None
        if is_code or not _spells_numbers(known):
            return _plan_categories(counts, known, max_categories, forced)
        is_date = "-" in (text := max(known, key=len)) and math.isfinite(cells.parse_date(text))
    values = cells.read_numbers(column)
    is_quantity = forced or is_date or column.dtype == nw.Duration
    if not is_quantity and _is_serial(values[~np.isnan(values)], words[-1]):
        return LEFT_OUT, ID, None
    return _plan_numbers(values, "dates, counted in days" if is_date else "numbers")


def _spells_numbers(known: Counter[str]) -> bool:
    """A stray "n/a" does not make a column of numbers text, but a leading zero does."""
    if any(re.fullmatch(r"0\d+", text) for text in known):
        return False
    parsed = [count for text, count in known.items() if math.isfinite(cells.parse_number(text))]
    return sum(parsed) >= 0.9 * known.total() or len(parsed) >= 0.9 * len(known)


def _is_serial(values: np.ndarray, last_word: str) -> bool:
    """Tell whether distinct whole numbers count the rows, or are named or shaped like keys."""
    n_rows = len(values)
    if n_rows < 4 or (values != np.floor(values)).any():
        return False
    low, high = values.min(), values.max()
    long_keys = n_rows >= 30 and 1e11 <= low < high < 10 * low
    if len(np.unique(values)) < n_rows:
        # Floats cannot tell keys of over 15 digits apart.
        return bool(2**53 < low < 1e20)
    # A few rows can hold a run of numbers by chance, so there the run must also be in order.
    counter = high < low + 2 * n_rows if n_rows >= 30 else low <= 1 and (np.diff(values) == 1).all()
    return bool(counter or long_keys or last_word in _SERIAL_WORDS)


def _plan_numbers(values: np.ndarray, reason: str) -> Plan:
    known = values[~np.isnan(values)]
    ordered = np.sort(known)
    distinct = np.r_[ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]]
    if len(distinct) < 2:
        return LEFT_OUT, CONSTANT if len(distinct) else "it is empty", None
    unit = np.abs(distinct).max()  # Squares of the values themselves may overflow.
    if len(distinct) == 2:
        # A flag is a category in all but type. Standardising would blow up a rare one.
        center, scale = np.mean(distinct / unit), np.ptp(distinct / unit) / math.sqrt(2)
    else:
        center, scale = np.mean(known / unit), np.std(known / unit)
    if missing := len(values) - len(known):
        reason += f"; the median fills {missing:,} of {len(values):,} cells"
    median = ordered[(len(known) - 1) // 2 : len(known) // 2 + 1].mean()
    recipe = {"center": center * unit, "scale": scale * unit, "fill": median}
    return "scaled", reason, {key: float(value) for key, value in recipe.items()}


def _plan_categories(counts: Counter[str], known: Counter[str], limit: int, forced: bool) -> Plan:
    if len(counts) == 1:
        return LEFT_OUT, CONSTANT, None
    if not forced and len(known) >= 4 and len(known) > 0.8 * known.total():
        spaced = sum(" " in text for text in known) > len(known) / 2
        return LEFT_OUT, "it looks like names or free text" if spaced else ID, None
    ranked = sorted(counts, key=lambda text: (-counts[text], text))
    kept, reason = ranked, f"{len(ranked):,} values"
    if len(ranked) > limit:
        kept = [text for text in ranked[:limit] if forced or counts[text] > 1]
        if not forced and sum(known[text] for text in kept) < 0.2 * known.total():
            return LEFT_OUT, f"none of its {reason} is common", None
        reason += f"; the {len(ranked) - len(kept):,} rarest are pooled"
    if counts[UNKNOWN]:
        reason += f"; unknown in {counts[UNKNOWN]:,} of the rows"
    return "one-hot encoded", reason, {"categories": sorted(kept)}


def feature_names(recipe: Recipe) -> list[str]:
    """Name the features that `apply` returns."""
    if "categories" not in recipe:
        return [recipe["column"]]
    categories = recipe["categories"]
    shown = categories[1:] if len(categories) == 2 else categories
    return [f"{recipe['column']}={text}" for text in shown]


def apply(recipe: Recipe, column: nw.Series) -> np.ndarray:
    """Return the column's features, of shape (n_rows, n_features)."""
    if "categories" not in recipe:
        values = cells.read_numbers(column)
        values = np.where(np.isnan(values), recipe["fill"], values)
        return ((values - recipe["center"]) / recipe["scale"])[:, None]
    position = {text: index for index, text in enumerate(recipe["categories"])}
    # The last row, all zeros, stands for pooled and new values. Two values need one axis only.
    places = np.eye(len(position) + 1, len(position))
    if len(position) == 2:
        places = np.array([[-1.0], [1.0], [0.0]]) / math.sqrt(2)
    texts, codes = cells.read_texts(column)
    return places[np.array([position.get(text, -1) for text in texts], dtype=np.intp)[codes]]
