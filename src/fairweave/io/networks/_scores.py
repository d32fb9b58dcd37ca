"""Another model's scores for pairs of nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fairweave._inputs.wording import fold, listed
from fairweave.errors import InputError
from fairweave.io._output import Place
from fairweave.io.networks._nodes import Nodes, read_nodes
from fairweave.io.networks._pairs import (
    check_cells,
    find_ends,
    number_pairs,
    numbers_in,
    read_pairs,
    retyped,
)
from fairweave.io.tables._table import Table

SCORE_NAMES = ("score", "scores", "probability", "prediction", "yscore")
LABEL_NAMES = ("label", "labels", "ytrue", "y")


@dataclass(frozen=True, eq=False)
class ScoredPairs:
    """A file of scored pairs, row for row.

    Attributes
    ----------
    pairs : ndarray of shape (m, 2)
        Positions in `nodes`.
    scores : ndarray of shape (m,)
    y_true : ndarray of shape (m,), or None
    nodes : Nodes
    rows : Table
        The whole file.
    score_column : str
    others : tuple of str
        The columns that are neither ends, scores nor labels.
    notes : tuple of str
    """

    pairs: np.ndarray
    scores: np.ndarray
    y_true: np.ndarray | None
    nodes: Nodes
    rows: Table
    score_column: str
    others: tuple[str, ...]
    notes: tuple[str, ...]


class Columns(NamedTuple):
    """What each column of a file of scored pairs holds."""

    ends: list[str]
    score: str
    label: str | None
    others: tuple[str, ...]


def read_scores(
    scores: Place,
    nodes: Place,
    *,
    id: str | None = None,
    sensitive: Sequence[str] = (),
    source: str | None = None,
    target: str | None = None,
    score: str | None = None,
    label: str | None = None,
    needs_label: bool = True,
    edge_options: Mapping[str, Any] | None = None,
    node_options: Mapping[str, Any] | None = None,
) -> ScoredPairs:
    """Read pairs with their scores, and join a table of nodes to them. No row is dropped.

    Parameters
    ----------
    scores, nodes : path-like
    id, sensitive, source, target, edge_options, node_options
        As for `read_graph`.
    score : str, optional
        By default the column named "score", or else the only one that is left.
    label : str, optional
        A column with 1 for a real link and 0 for none. By default "label", if there is one.
    needs_label : bool, default=True
        Whether a file that lacks the column `label` is an error.
    """
    table = read_nodes(nodes, id, sensitive, node_options)
    rows = read_pairs(scores, [source, target], table, edge_options)
    notes = list(rows.notes)
    columns = find_columns(rows, notes, source, target, score, label, needs_label)
    rows = retyped(scores, rows, columns.ends, edge_options)
    values, y_true = values_in(rows, columns)
    pairs, found = number_pairs(rows, columns.ends, table, id, sensitive, notes)
    return ScoredPairs(pairs, values, y_true, found, rows, columns.score, columns.others, (*notes,))


def find_columns(
    rows: Table,
    notes: list[str],
    source: str | None = None,
    target: str | None = None,
    score: str | None = None,
    label: str | None = None,
    needs_label: bool = True,
) -> Columns:
    """Return the columns as named, or else as `read_scores` finds them."""
    score = rows.named_like(SCORE_NAMES) if score is None else rows.column(score)
    if label and not needs_label and fold(label) not in map(fold, rows.frame.columns):
        label = None
    label = rows.named_like(LABEL_NAMES) if label is None else rows.column(label)
    ends = find_ends(rows, [source, target], [score, label], notes)
    others = [name for name in rows.frame.columns if name not in (*ends, score, label)]
    if score is None:
        if len(others) != 1:
            raise InputError(f"Name the column of scores among {listed(rows.frame.columns, 20)}.")
        score = others.pop()
    notes.append(f"The scores are in {score!r}" + (f", the labels in {label!r}." if label else "."))
    if others:
        notes.append(f"Not used: {listed(others)}.")
    return Columns(ends, score, label, tuple(others))


def values_in(rows: Table, columns: Columns) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the checked scores, and the labels if there are any."""
    y_true = None
    if columns.label is not None:
        y_true = numbers_in(rows, columns.label, "0 or 1")
        check_cells(rows, columns.label, (y_true == 0) | (y_true == 1), "0 or 1")
    return numbers_in(rows, columns.score, "scores"), y_true
