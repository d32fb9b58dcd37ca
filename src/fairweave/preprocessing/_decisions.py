"""Decide what becomes of a column: numbers, dates, categories, or nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypedDict

import narwhals as nw
import numpy as np

from fairweave._inputs.columns import (
    Quantity,
    Texts,
    fold_text,
    holds_single_values,
    is_categorical,
    read_numbers,
    read_texts,
    stored_levels,
    stored_quantity,
    without_codes,
)
from fairweave._inputs.groups import UNKNOWN
from fairweave._inputs.people import MIN_PEOPLE, count_people, names_people, split_words
from fairweave._inputs.wording import listed
from fairweave.errors import InputError, Option
from fairweave.preprocessing._keys import (
    MIN_IDS,
    are_ids,
    could_be_milliseconds,
    epoch_units_per_day,
    is_named_like_code,
    is_named_like_id,
)
from fairweave.preprocessing._missing_codes import find_missing_codes
from fairweave.preprocessing._recipes import Recipe, read_amounts
from fairweave.preprocessing._scaling import plain_scaling, robust_scaling

Kind = Literal["number", "date", "ordered", "category", "left out"]

ACTIONS: dict[Kind, str] = {
    "number": "scaled",
    "date": "scaled",
    "ordered": "scaled",
    "category": "one-hot encoded",
    "left out": "left out",
}
REASONS = {
    "asked": "as asked",
    "nested": "it holds neither numbers nor text",
    "empty": "it is empty",
    "constant": "it holds one value only",
    "index": "it is the index of the data frame that was saved",
    "personal": "it looks like an id, a name or an address of people",
    "id": "it looks like an id",
    "id or time": "it looks like an id; if it holds milliseconds since 1970, end its name in _time",
    "free text": "it looks like names or free text",
    "all rare": "none of its {n_values:,} values is common",
    "ambiguous dates": "the day or the month could come first; write dates like 2024-01-31",
    "short years": "its dates have two-digit years; write them like 2024-01-31",
}

MAX_DISTINCT_SHARE = 0.8  # Text with more distinct values for each row is ids or free text.
MIN_COVERED_SHARE = 0.2  # The categories that are kept must cover this share of the rows.
IMPERSONAL = {UNKNOWN, "true", "false", "yes", "no", "y", "n", "0", "1"}  # Kept, however rare.
ROWS_PER_REQUIRED_PERSON = 20  # In a small table, fewer people make a category common.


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
    kind : {"number", "date", "ordered", "category", "left out"}
    reason : str
        The same in words, with details. It is for people: branch on `kind` and `cause`.
    recipe : dict or None
        How to encode the column, unless it is left out.
    cause : str or None
        Why the column is left out, if it is: a key of `REASONS`, such as "id".
    amounts : ndarray of shape (n_rows,) or None
        The numbers or days in the user's units, with NaN for missing cells and outliers.
    ordered : ndarray or None
        The `amounts` that are not NaN, sorted.
    """

    kind: Kind
    reason: str
    recipe: Recipe | None = None
    cause: str | None = None
    amounts: np.ndarray | None = field(default=None, compare=False, repr=False)
    ordered: np.ndarray | None = field(default=None, compare=False, repr=False)

    def decision(self, column: str) -> Decision:
        """Return the plan in words, for the column of this name."""
        return Decision(column=column, action=ACTIONS[self.kind], reason=self.reason)


@dataclass(frozen=True, eq=False)
class _Rules:
    """The keywords of `plan_column`."""

    max_categories: int = 20
    forced: bool = False
    categorical: bool = False
    levels: Sequence[str] | None = None
    missing: Sequence[str] | None = None
    robust: bool = True
    min_people: int = MIN_PEOPLE
    people: np.ndarray | None = None

    @property
    def codes(self) -> list[str]:
        """The declared codes for a missing cell, folded."""
        return sorted(set(map(fold_text, self.missing or ())))


def leave_out(cause: str, **details: int) -> ColumnPlan:
    """Return the plan for a column that is not used. `details` fill the gaps in its reason."""
    return ColumnPlan("left out", REASONS[cause].format(**details), cause=cause)


def plan_column(name: str, column: nw.Series, **rules: Any) -> ColumnPlan:
    """Decide what becomes of one column, as `TableEncoder` does.

    Parameters
    ----------
    name : str
        The column's name. Words such as "id" and "zip" show that its numbers are no amounts.
    column : narwhals.Series
    **rules
        `max_categories`, `robust` and `min_people` are as for `TableEncoder`. `forced` uses the
        column even if it looks like ids or free text. `categorical`, `levels` and `missing` are
        what the user declared of this column, as texts. `people` is each row's person, as a code.

    Returns
    -------
    ColumnPlan

    Examples
    --------
    >>> import narwhals as nw, polars as pl
    >>> column = nw.from_native(pl.Series([1, 2, 3, 4]), series_only=True)
    >>> plan = plan_column("line", column)
    >>> plan.kind, plan.cause
    ('left out', 'id')
    """
    given = _Rules(**rules)
    if not holds_single_values(column):
        return leave_out("nested")
    is_personal = names_people(name, column)
    if is_personal and not given.forced:
        return leave_out("personal")
    plan = _plan_by_kind(name, column, given)
    if plan.recipe is not None:
        if given.codes:
            plan.recipe.setdefault("missing", given.codes)
        if is_personal and plan.kind in ("category", "ordered"):
            plan.recipe["personal"] = True
    return plan


def _plan_by_kind(name: str, column: nw.Series, rules: _Rules) -> ColumnPlan:
    if rules.levels is not None:
        return _plan_levels(name, column, rules.levels, rules)
    words = split_words(name)
    is_code = not rules.forced and is_named_like_code(words)
    if (quantity := stored_quantity(column)) and not (is_code or rules.categorical):
        values = read_numbers(column, rules.codes)
        if column.dtype == nw.Duration:
            return _plan_amounts(values, quantity, rules)
        return _plan_numbers(words, values, quantity, rules)

    texts = read_texts(column, rules.codes)
    if set(texts.folded) <= {UNKNOWN}:
        return leave_out("empty")
    is_id = is_code and is_named_like_id(words)
    if is_id and len(set(texts.folded) - {UNKNOWN}) > rules.max_categories:
        return leave_out("id")
    if rules.categorical:
        return _plan_categories(texts, rules)
    if (levels := stored_levels(column)) and len(levels) <= rules.max_categories:
        return _plan_levels(name, column, levels, rules)
    if is_code or is_categorical(column):
        return _plan_categories(texts, rules)

    spelling = texts.infer_spelling()
    if spelling.notation is not None:
        values = without_codes(texts.numbers(spelling.notation), rules.codes)
        plan = _plan_numbers(words, values, "date" if spelling.kind == "date" else "number", rules)
        if plan.recipe is not None:
            plan.recipe["notation"] = spelling.notation
        return plan
    has_many = len(texts.spellings) > rules.max_categories
    plan = _plan_categories(texts, rules)
    is_unusable = plan.cause in ("id", "free text", "all rare") or (has_many and not rules.forced)
    return leave_out(spelling.kind) if spelling.kind in REASONS and is_unusable else plan


def _plan_numbers(
    words: list[str], values: np.ndarray, quantity: Quantity, rules: _Rules
) -> ColumnPlan:
    """Plan for numbers that may be amounts, times counted from 1970, or ids."""
    if quantity == "date":
        return _plan_amounts(values, "date", rules)
    known = values[~np.isnan(values)]
    if per_day := epoch_units_per_day(words, known):
        plan = _plan_amounts(values / per_day, "date", rules)
        if plan.recipe is not None:
            plan.recipe["per_day"] = per_day
        return plan
    if not rules.forced and are_ids(words, known, rules.max_categories):
        return leave_out("id or time" if could_be_milliseconds(known) else "id")
    return _plan_amounts(values, "number", rules)


def _plan_levels(name: str, column: nw.Series, levels: Sequence[str], rules: _Rules) -> ColumnPlan:
    """Plan to scale the position of each cell among `levels`."""
    folded = [text for text in dict.fromkeys(map(fold_text, levels)) if text not in rules.codes]
    held = set(read_texts(column, rules.codes).folded)
    if others := sorted(held - {*folded, UNKNOWN}):
        raise InputError(
            Option("ordered"),
            f" has no place for {listed(others)} in {name!r}. Add them, or declare them with ",
            Option("missing"),
            ".",
        )
    recipe = {"levels": folded}
    plan = _plan_amounts(read_amounts(recipe, column), "ordered", rules)
    return plan if plan.recipe is None else replace(plan, recipe=recipe | plan.recipe)


def _plan_amounts(values: np.ndarray, kind: Kind, rules: _Rules) -> ColumnPlan:
    """Plan to scale `values`, in which NaN marks a missing cell."""
    remarks = [{"date": "dates, counted in days", "ordered": "ordered levels"}.get(kind, "numbers")]
    is_known = ~np.isnan(values)
    ordered = np.sort(values)[: np.count_nonzero(is_known)]
    if len(ordered) == 0:
        return leave_out("empty")
    if ordered[0] == ordered[-1]:
        return leave_out("constant")

    found = {}
    may_guess = rules.robust and kind == "number" and (rules.missing is None or rules.codes)
    if may_guess and (codes := find_missing_codes(ordered)):
        spelled = [f"{code:.0f}" for code in codes]
        found = {"missing": rules.codes + spelled}
        values = without_codes(values, spelled)
        is_known = ~np.isnan(values)
        ordered = ordered[~np.isin(ordered, codes)]
        remarks.append(f"{', '.join(spelled)} taken for missing")

    known = values if len(ordered) == len(values) else values[is_known]
    if rules.robust:
        people = None if rules.people is None else rules.people[is_known]
        scaling = robust_scaling(known, ordered, people, tame=kind != "ordered")
    else:
        scaling = plain_scaling(known, ordered)
    remarks += scaling.remarks
    if n_missing := len(values) - len(known):
        remarks.append(f"the median fills {n_missing:,} of {len(values):,} cells")
    if scaling.is_outlier is not None:
        values = values.copy()
        values[is_known] = np.where(scaling.is_outlier, np.nan, known)
        ordered = np.sort(known[~scaling.is_outlier])
    recipe = scaling.recipe | found
    return ColumnPlan(kind, "; ".join(remarks), recipe, amounts=values, ordered=ordered)


def _plan_categories(texts: Texts, rules: _Rules) -> ColumnPlan:
    """Plan to one-hot encode the commonest texts."""
    categories, codes = texts.categories()
    if len(categories) == 1:
        return leave_out("constant")
    counts = dict(zip(categories, np.bincount(codes).tolist(), strict=True))
    known = {text: count for text, count in counts.items() if text != UNKNOWN}
    n_known = sum(known.values())
    if not rules.forced and len(known) >= MIN_IDS and len(known) > MAX_DISTINCT_SHARE * n_known:
        n_phrases = sum(" " in text for text in known)
        return leave_out("free text" if n_phrases > len(known) / 2 else "id")

    min_people = min(rules.min_people, 1 + len(codes) // ROWS_PER_REQUIRED_PERSON)
    if rules.people is not None:
        min_people = max(min_people, min(rules.min_people, 2))
    n_people = count_people(codes, rules.people).tolist()
    common = [
        text
        for text, count in zip(categories, n_people, strict=True)
        if count >= min_people or text in IMPERSONAL
    ]
    is_personal = rules.forced and not set(common) - {UNKNOWN}
    candidates = categories if is_personal else common
    kept = sorted(candidates, key=lambda text: (-counts[text], text))[: rules.max_categories]
    if len(counts) > rules.max_categories and not rules.forced:
        kept = [text for text in kept if counts[text] > 1]

    reason = f"{len(counts):,} values"
    if n_pooled := len(counts) - len(kept):
        n_covered = sum(known.get(text, 0) for text in kept)
        if not rules.forced and n_covered < MIN_COVERED_SHARE * n_known:
            return leave_out("all rare", n_values=len(counts))
        reason += (
            f"; the {n_pooled:,} rarest are pooled" if n_pooled > 1 else "; the rarest is pooled"
        )
    if UNKNOWN in counts:
        reason += f"; unknown in {counts[UNKNOWN]:,} of the rows"
    recipe: Recipe = {"categories": sorted(kept)}
    return ColumnPlan("category", reason, recipe | {"personal": True} if is_personal else recipe)
