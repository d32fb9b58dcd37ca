"""Another model's scores for pairs of nodes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from fairweave.errors import InputError
from fairweave.io._nodes import Nodes, read_nodes
from fairweave.io._output import Place
from fairweave.io._pairs import (
    check_cells,
    find_ends,
    number_pairs,
    numbers_in,
    read_pairs,
    retyped,
)
from fairweave.io._table import Table
from fairweave.io._words import fold, listed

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

    def others_among(self, names: Sequence[str]) -> list[str]:
        """Return the unused columns that have one of these names. A position is no name."""
        wanted = set(map(fold, names)) if self.rows.has_header else set()
        return [name for name in self.others if fold(name) in wanted]

    def with_scores(self, scores: np.ndarray) -> pl.DataFrame:
        """Return the file's rows as they were typed, but with these scores."""
        return self.rows.cells.with_columns(pl.Series(self.score_column, scores))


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
    rows, y_true = retyped(scores, rows, ends, edge_options), None
    if label is not None:
        y_true = numbers_in(rows, label, "0 or 1")
        check_cells(rows, label, np.isin(y_true, (0, 1)), "0 or 1")
    values = numbers_in(rows, score, "scores")
    pairs, found = number_pairs(rows, ends, table, id, sensitive, notes)
    return ScoredPairs(pairs, values, y_true, found, rows, score, tuple(others), tuple(notes))
