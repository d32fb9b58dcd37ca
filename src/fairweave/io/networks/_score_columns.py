"""Find the columns of a file of scored pairs, and check the values in them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from fairweave._inputs.people import split_words
from fairweave._inputs.row_counters import index_columns
from fairweave._inputs.wording import fold, listed
from fairweave.errors import InputError, Option, OptionError
from fairweave.io.networks._cells import check_cells, check_no_empty_id, numbers_in
from fairweave.io.networks._pair_table import find_ends
from fairweave.io.tables import Table

_SCORE_NAMES = ("score", "scores", "probability", "prediction", "yscore")
_RANK_NAMES = ("rank", "ranks", "ranking", "position", "pos")
_LOWER_IS_BETTER = frozenset(
    [
        "cost",
        "costs",
        "dissimilarity",
        "dist",
        "distance",
        "distances",
        "error",
        "loss",
        "order",
        "penalty",
        "rank",
    ]
)
_LABEL_NAMES = ("label", "labels", "ytrue", "y")
_HEAD_ROWS = 10_000  # That show which way a column runs.
_MIN_STEPS = 20  # Fewer could all rise by chance.
_MIN_RISING_SHARE = 0.95
_SCORE_OR_RANK = (
    "with ",
    Option("score"),
    " if higher is better, or with ",
    Option("rank"),
    " if lower is.",
)

Content = Literal["scores", "candidates", "lists", "pairs"]


class NamedColumns(NamedTuple):
    """What the user said of the columns, as `open_scores` takes it."""

    source: str | None
    target: str | None
    score: str | None
    label: str | Literal[False] | None
    needs_label: bool
    rank: str | None = None
    content: Content = "scores"
    two_sided: bool = False
    likely_ends: Sequence[str] = ()


class ScoreColumns(NamedTuple):
    """What each column of a file of scored pairs holds.

    Without a `score` column, a pair's score is minus its `rank`, or else minus its row's number.
    """

    ends: list[str]
    score: str | None
    label: str | None
    others: tuple[str, ...]
    rank: str | None = None

    @property
    def used(self) -> list[str]:
        """The distinct columns of ends, scores, ranks and labels."""
        names = [*self.ends, self.score, self.rank, self.label]
        return list(dict.fromkeys(name for name in names if name is not None))


class CheckedRows(NamedTuple):
    """The values in some rows of the file. Without labels, `is_link` is all False."""

    ends: list[pl.Series]  # The sources' ids and the targets', with the types of the file.
    scores: np.ndarray
    is_link: np.ndarray


def find_score_columns(table: Table, named: NamedColumns, notes: list[str]) -> ScoreColumns:
    """Return the columns as they are `named`, or else by their usual names, or by what is left."""
    names = table.frame.columns
    score = table.named_like(_SCORE_NAMES) if named.score is None else table.column(named.score)
    rank = None
    if named.content != "scores":
        rank = table.named_like(_RANK_NAMES) if named.rank is None else table.column(named.rank)
    label = _label_column(table, named)
    taken = [score, rank, label]
    are_lists = named.content in ("candidates", "lists")
    ends = find_ends(
        table,
        named.source,
        named.target,
        taken,
        notes,
        named.two_sided,
        named.likely_ends,
        are_lists,
    )
    if named.content == "candidates" and score and rank and not (named.score or named.rank):
        _refuse_opposite_orders(table, ends[0], score, rank)
    score, rank = _choose_order(named, score, rank)
    if score is None and rank is None and named.content != "pairs":
        score = _remaining_column(table, ends, label, named.content)

    labels = f", the labels in {label!r}." if label else "."
    if score is not None:
        notes.append(f"The scores are in {score!r}{labels}")
    elif rank is not None:
        notes.append(f"The ranks are in {rank!r}{labels}")
    elif named.content != "pairs":
        notes.append("There are no scores or ranks, so each list is in the order of its rows.")
    others = [name for name in names if name not in (*ends, score, rank, label)]
    if others:
        notes.append(f"Not used: {listed(others)}.")
    return ScoreColumns(ends, score, label, tuple(others), rank)


def _label_column(table: Table, named: NamedColumns) -> str | None:
    if named.label is False:
        return None
    if named.label is None:
        return table.named_like(_LABEL_NAMES)
    if named.needs_label or fold(named.label) in map(fold, table.frame.columns):
        return table.column(named.label)
    return table.named_like(_LABEL_NAMES)


def _choose_order(
    named: NamedColumns, score: str | None, rank: str | None
) -> tuple[str | None, str | None]:
    """Return the score column and the rank column, of which at most one orders the pairs."""
    if named.score is not None and named.rank is not None:
        raise OptionError("Give ", Option("score"), " or ", Option("rank"), ", not both.")
    if named.content == "pairs":
        return None, None
    prefers_rank = named.rank is not None or (named.content == "lists" and named.score is None)
    if rank is not None and (prefers_rank or score is None):
        return None, rank
    return score, None


def _remaining_column(
    table: Table, ends: list[str], label: str | None, content: Content
) -> str | None:
    """Return the one column that is left for the scores. Lists need none."""
    names = table.frame.columns
    remaining = [name for name in names if name not in (*ends, label, *index_columns(names))]
    if content == "scores":
        if len(remaining) != 1:
            raise InputError(f"Name the column of scores among {listed(names, 20)}.")
        return remaining[0]
    if not remaining:
        return None
    if len(remaining) > 1 or _may_be_lower_for_better(table, ends[0], remaining[0]):
        problem = f"Name the column that orders each list, among {listed(remaining, 20)}: "
        raise InputError(problem, *_SCORE_OR_RANK)
    return remaining[0]


def _may_be_lower_for_better(table: Table, source: str, column: str) -> bool:
    """Say whether a column could hold ranks or distances, by its values, name or order."""
    values = table.frame[column].cast(pl.Float64, strict=False)
    return (
        (values % 1 == 0).all()
        or not _LOWER_IS_BETTER.isdisjoint(split_words(column))
        or _rises_down_lists(table.frame.head(_HEAD_ROWS), source, column)
    )


def _refuse_opposite_orders(table: Table, source: str, score: str, rank: str) -> None:
    """Stop if the best ranks have the lowest scores, as when those are distances."""
    rows = table.frame.head(_HEAD_ROWS).sort(rank)
    if _rises_down_lists(rows, source, score):
        problem = f"The first places of {rank!r} have the lowest {score!r}. Name one of them: "
        raise InputError(problem, *_SCORE_OR_RANK)


def _rises_down_lists(rows: pl.DataFrame, source: str, column: str) -> bool:
    """Say whether `column` nearly always rises from one row of a source to its next."""
    values = rows[column].cast(pl.Float64, strict=False)
    lists = pl.DataFrame({"source": rows[source], "value": values})
    steps = lists.select(pl.col("value").diff().over("source")).to_series()
    n_rises = int((steps > 0).sum())
    n_steps = n_rises + int((steps < 0).sum())
    return n_steps >= _MIN_STEPS and n_rises >= _MIN_RISING_SHARE * n_steps


def check_rows(table: Table, columns: ScoreColumns, first_row: int) -> CheckedRows:
    """Return the values in some rows, or raise `CellError` for one that cannot be used."""
    is_link = np.zeros(len(table.frame), bool)
    if columns.label is not None:
        labels = numbers_in(table, columns.label, "0 or 1")
        is_link = labels == 1
        check_cells(table, columns.label, is_link | (labels == 0), "0 or 1")
    if columns.score is not None:
        scores = numbers_in(table, columns.score, "scores")
    elif columns.rank is not None:
        scores = -numbers_in(table, columns.rank, "ranks")
    else:
        scores = -np.arange(first_row, first_row + len(table.frame), dtype=np.float64)
    return CheckedRows(checked_ends(table, columns), scores, is_link)


def checked_ends(table: Table, columns: ScoreColumns) -> list[pl.Series]:
    """Return the sources' ids and the targets', or raise `CellError` for an empty one."""
    for end in columns.ends:
        check_no_empty_id(table, end)
    return [table.cells[end].alias("id") for end in columns.ends]
