"""Decide what becomes of a column: numbers, dates, categories, or nothing."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal, TypedDict

import narwhals as nw
import numpy as np

from fairweave._inputs.columns import (
    Quantity,
    count_texts,
    holds_single_values,
    read_numbers,
    spelled_quantity,
    stored_quantity,
)
from fairweave._inputs.groups import UNKNOWN
from fairweave._inputs.row_counters import MANY_ROWS, are_distinct_integers, is_row_counter
from fairweave.preprocessing._recipes import Recipe, one_hot_recipe, scaling_recipe

Kind = Literal["number", "date", "category", "left out"]
Cause = Literal["asked", "nested", "empty", "constant", "id", "free text", "all rare"]

ACTIONS: dict[Kind, str] = {
    "number": "scaled",
    "date": "scaled",
    "category": "one-hot encoded",
    "left out": "left out",
}
REASONS: dict[Cause, str] = {
    "asked": "as asked",
    "nested": "it holds neither numbers nor text",
    "empty": "it is empty",
    "constant": "it holds one value only",
    "id": "it looks like an id",
    "free text": "it looks like names or free text",
    "all rare": "none of its {n_values:,} values is common",
}

# As the first or last word of a column's name, these make its numbers categories.
CODE_WORDS = {"id", "uuid", "zip", "zipcode", "postcode", "postal"}
# As its last word, these make it an id if no number repeats.
KEY_WORDS = {"code", "index", "key", "no", "nr", "number", "phone"}

MIN_IDS = 4  # Fewer distinct values are never taken for ids.
MAX_DISTINCT_SHARE = 0.8  # Text with more distinct values for each row is ids or free text.
MIN_COVERED_SHARE = 0.2  # The categories that are kept must cover this share of the rows.


class Decision(TypedDict):
    """What was done to a column, and why, in plain words. Reports and model files hold these."""

    column: str
    action: str
    reason: str


@dataclass(frozen=True)
class ColumnPlan:
    """What becomes of a column.

    Attributes
    ----------
    kind : {"number", "date", "category", "left out"}
    reason : str
        The same in words, with details. It is for people: branch on `kind` and `cause`.
    recipe : dict or None
        How to encode the column, unless it is left out.
    cause : {"asked", "nested", "empty", "constant", "id", "free text", "all rare"} or None
        Why the column is left out, if it is.
    """

    kind: Kind
    reason: str
    recipe: Recipe | None = None
    cause: Cause | None = None

    def decision(self, column: str) -> Decision:
        """Return the plan in words, for the column of this name."""
        return Decision(column=column, action=ACTIONS[self.kind], reason=self.reason)


def leave_out(cause: Cause, **details: int) -> ColumnPlan:
    """Return the plan for a column that is not used. `details` fill the gaps in its reason."""
    return ColumnPlan("left out", REASONS[cause].format(**details), cause=cause)


def plan_column(name: str, column: nw.Series, *, max_categories: int, forced: bool) -> ColumnPlan:
    """Decide what becomes of one column, as `TableEncoder` does.

    Parameters
    ----------
    name : str
        The column's name. Words such as "id" and "zip" show that its numbers are no amounts.
    column : narwhals.Series
    max_categories : int
        The most values of a text column to tell apart.
    forced : bool
        Whether to use the column even if it looks like ids or free text.

    Returns
    -------
    ColumnPlan

    Examples
    --------
    >>> import narwhals as nw, polars as pl
    >>> column = nw.from_native(pl.Series([1, 2, 3, 4]), series_only=True)
    >>> plan = plan_column("line", column, max_categories=20, forced=False)
    >>> plan.kind, plan.cause
    ('left out', 'id')
    """
    if not holds_single_values(column):
        return leave_out("nested")
    words = _split_words(name)
    outer_words = {words[0], words[-1]}
    is_code = not forced and bool(outer_words & CODE_WORDS)

    quantity = None if is_code else stored_quantity(column)
    if quantity is None:
        counts = count_texts(column)
        known = _without_unknown(counts)
        if not known:
            return leave_out("empty")
        if is_code and "id" in outer_words and len(known) > max_categories:
            return leave_out("id")
        quantity = None if is_code else spelled_quantity(known)
        if quantity is None:
            return _plan_categories(counts, max_categories, forced)

    values = read_numbers(column)
    may_be_id = not forced and quantity == "number" and column.dtype != nw.Duration
    if may_be_id and _are_ids(values[~np.isnan(values)], words[-1]):
        return leave_out("id")
    return _plan_numbers(values, quantity)


def _split_words(name: str) -> list[str]:
    """Return the words of a name such as "customerID" or "zip_code", in lower case."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    return [word.lower() for word in words] or [""]


def _without_unknown(counts: Counter[str]) -> Counter[str]:
    return Counter({text: count for text, count in counts.items() if text != UNKNOWN})


def _are_ids(values: np.ndarray, last_word: str) -> bool:
    """Tell whether numbers count the rows, or are named or shaped like keys."""
    if len(values) < MIN_IDS:
        return False
    lowest, highest = values.min(), values.max()
    if not are_distinct_integers(values):
        # As floats, keys of over 15 digits may seem to repeat.
        return bool(2**53 < lowest < 1e20)
    are_long_keys = len(values) >= MANY_ROWS and 1e11 <= lowest < highest < 10 * lowest
    return bool(is_row_counter(values) or are_long_keys or last_word in KEY_WORDS)


def _plan_numbers(values: np.ndarray, quantity: Quantity) -> ColumnPlan:
    """Plan to scale `values`, in which NaN marks a missing cell."""
    known = values[~np.isnan(values)]
    if len(known) == 0:
        return leave_out("empty")
    if known.min() == known.max():
        return leave_out("constant")
    reason = "dates, counted in days" if quantity == "date" else "numbers"
    if n_missing := len(values) - len(known):
        reason += f"; the median fills {n_missing:,} of {len(values):,} cells"
    return ColumnPlan(quantity, reason, scaling_recipe(known))


def _plan_categories(counts: Counter[str], max_categories: int, forced: bool) -> ColumnPlan:
    """Plan to one-hot encode the commonest texts, given the number of rows that hold each."""
    if len(counts) == 1:
        return leave_out("constant")
    known = _without_unknown(counts)
    if not forced and len(known) >= MIN_IDS and len(known) > MAX_DISTINCT_SHARE * known.total():
        n_phrases = sum(" " in text for text in known)
        return leave_out("free text" if n_phrases > len(known) / 2 else "id")

    kept = sorted(counts, key=lambda text: (-counts[text], text))
    reason = f"{len(counts):,} values"
    if len(counts) > max_categories:
        kept = [text for text in kept[:max_categories] if forced or counts[text] > 1]
        n_covered = sum(known[text] for text in kept)
        if not forced and n_covered < MIN_COVERED_SHARE * known.total():
            return leave_out("all rare", n_values=len(counts))
        reason += f"; the {len(counts) - len(kept):,} rarest are pooled"
    if counts[UNKNOWN]:
        reason += f"; unknown in {counts[UNKNOWN]:,} of the rows"
    return ColumnPlan("category", reason, one_hot_recipe(kept))
