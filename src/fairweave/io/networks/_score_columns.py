"""Find the columns of a file of scored pairs, and check the values in them."""

from typing import NamedTuple

import numpy as np
import polars as pl

from fairweave._inputs.row_counters import index_columns
from fairweave._inputs.wording import fold, listed
from fairweave.errors import InputError
from fairweave.io.networks._cells import check_cells, check_no_empty_id, numbers_in
from fairweave.io.networks._pair_table import find_ends
from fairweave.io.tables import Table

_SCORE_NAMES = ("score", "scores", "probability", "prediction", "yscore")
_LABEL_NAMES = ("label", "labels", "ytrue", "y")


class NamedColumns(NamedTuple):
    """What the user said of the columns, as `open_scores` takes it."""

    source: str | None
    target: str | None
    score: str | None
    label: str | None
    needs_label: bool


class ScoreColumns(NamedTuple):
    """What each column of a file of scored pairs holds."""

    ends: list[str]
    score: str
    label: str | None
    others: tuple[str, ...]

    @property
    def used(self) -> list[str]:
        """The distinct columns of ends, scores and labels."""
        names = [*self.ends, self.score, self.label]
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
    label = named.label
    if label and not named.needs_label and fold(label) not in map(fold, names):
        label = None
    label = table.named_like(_LABEL_NAMES) if label is None else table.column(label)
    ends = find_ends(table, named.source, named.target, [score, label], notes)
    others = [name for name in names if name not in (*ends, score, label)]
    if score is None:
        candidates = set(others) - index_columns(names)
        if len(candidates) != 1:
            raise InputError(f"Name the column of scores among {listed(names, 20)}.")
        score = candidates.pop()
        others.remove(score)
    notes.append(f"The scores are in {score!r}" + (f", the labels in {label!r}." if label else "."))
    if others:
        notes.append(f"Not used: {listed(others)}.")
    return ScoreColumns(ends, score, label, tuple(others))


def check_rows(table: Table, columns: ScoreColumns) -> CheckedRows:
    """Return the table's values, or raise `CellError` for one that cannot be used."""
    is_link = np.zeros(len(table.frame), bool)
    if columns.label is not None:
        labels = numbers_in(table, columns.label, "0 or 1")
        is_link = labels == 1
        check_cells(table, columns.label, is_link | (labels == 0), "0 or 1")
    scores = numbers_in(table, columns.score, "scores")
    for end in columns.ends:
        check_no_empty_id(table, end)
    return CheckedRows([table.cells[end].alias("id") for end in columns.ends], scores, is_link)
