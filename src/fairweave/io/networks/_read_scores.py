"""Read another model's scores for pairs of nodes: chunk by chunk, or all at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from fairweave._inputs.scored_pairs import ScoredBlock, ScoredParts
from fairweave._inputs.wording import listed
from fairweave.io._output import FilePath
from fairweave.io.networks._nodes import Nodes, NodeTable
from fairweave.io.networks._pair_table import read_pair_table, with_ends_as_text
from fairweave.io.networks._score_chunks import BlockReader, ScoreChunk
from fairweave.io.networks._score_columns import (
    Content,
    NamedColumns,
    ScoreColumns,
    find_score_columns,
)
from fairweave.io.networks._score_file import ScoreFile
from fairweave.io.networks._score_ids import find_ids
from fairweave.io.networks._sides import ItemSource, Sides, SideTables
from fairweave.io.tables import (
    NOT_SINGLE,
    Table,
    TableLike,
    is_frame,
    is_typed,
    remembering_pipes,
    split_into_chunks,
)
from fairweave.io.tables._limits import check_shape

CHUNK_ROWS = 2**20
_HEAD_ROWS = 2**16  # That show what the columns of a typed table hold.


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
    items : Nodes or None
        What the targets are positions in, if they are items.
    rows : Table
        The whole file.
    score_column : str
    others : tuple of str
        The columns that are neither ends, scores nor labels.
    notes : tuple of str
        One sentence for each decision about the columns and the join.
    """

    pairs: np.ndarray
    scores: np.ndarray
    y_true: np.ndarray | None
    nodes: Nodes
    items: Nodes | None
    rows: Table
    score_column: str | None
    others: tuple[str, ...]
    notes: tuple[str, ...]


@remembering_pipes()
def open_scores(
    scores: TableLike,
    nodes: TableLike | None,
    *,
    items: ItemSource | None = None,
    after: Sides | None = None,
    may_be_strangers: bool = False,
    content: Content = "scores",
    id: str | None = None,
    sensitive: Sequence[str] = (),
    source: str | None = None,
    target: str | None = None,
    score: str | None = None,
    rank: str | None = None,
    label: str | Literal[False] | None = None,
    needs_label: bool = True,
    same_nodes: bool = False,
    edge_options: Mapping[str, Any] | None = None,
    node_options: Mapping[str, Any] | None = None,
) -> ScoreFile:
    """Check pairs with their scores, and join a table of nodes to them. No row is dropped.

    A Parquet file, or a folder of them, is never held in memory: each pass reads it in chunks.
    This first one reads only its ids, so a bad score or label stops the next.

    Parameters
    ----------
    scores, nodes : path-like or data frame
    items : ItemSource, optional
        Says that the targets are items with ids of their own. Then `nodes` are the users.
    after : Sides, optional
        The `sides` of an earlier file, in place of `nodes` and `items`. They keep their numbers,
        and ids that are new come after them.
    may_be_strangers : bool, default=False
        With `after`, accept a file whose ids are nearly all new.
    content : {"scores", "candidates", "lists", "pairs"}, default="scores"
        Candidates are ordered by their scores, or else their ranks, or else their rows. Lists go
        by their ranks first. In both, the best pair gets the highest score. Pairs have no order.
    id, sensitive, source, target, same_nodes, edge_options, node_options
        As for `read_graph`.
    score : str, optional
        By default the column named "score", or else the only one that is left.
    rank : str, optional
        For candidates and lists, a column in which lower is better. By default "rank".
    label : str or False, optional
        A column with 1 for a real link and 0 for none. By default "label", if there is one.
        With False, no column holds labels.
    needs_label : bool, default=True
        Whether a file that lacks the column `label` is an error.

    Returns
    -------
    ScoreFile
        Pass its ``scored`` to ``audit_link_parts`` or ``ScoreRepair.fit_parts``.

    Examples
    --------
    >>> import polars as pl
    >>> pairs = pl.DataFrame({"u": ["ann", "bo"], "v": ["bo", "cy"], "score": [0.9, 0.2]})
    >>> members = pl.DataFrame({"id": ["ann", "bo", "cy"], "sex": ["f", "m", "m"]})
    >>> file = open_scores(pairs, members, sensitive=["sex"])
    >>> file.to_frame(file.scored.rescored(lambda block: block.scores * 10)).rows()
    [('ann', 'bo', 9.0), ('bo', 'cy', 2.0)]
    """
    notes: list[str] = []
    if after is None:
        tables = SideTables.read(nodes, id, sensitive, node_options, items)
    else:
        tables = SideTables.continuing(after, may_be_strangers)
    two_sided = tables.items is not None
    named = NamedColumns(source, target, score, label, needs_label, rank, content, two_sided)
    if content == "pairs":
        # The ends were named, or found, in another file. This one may have the same columns.
        likely_ends: Sequence[str] = () if after is None else after.columns
        if source and target:
            likely_ends = (source, target)
        named = named._replace(source=None, target=None, likely_ends=likely_ends)
    has_types = is_typed(scores)
    if has_types:
        chunks, columns, has_header = _split_typed(scores, named, notes)
    else:
        chunks, columns, has_header = _split_text(scores, named, tables.nodes, edge_options, notes)

    is_on_disk = has_types and not is_frame(scores)
    found = find_ids(columns, chunks, is_on_disk)
    ends = found.ends
    joined = tables.join(columns.ends, ends, same_nodes, notes)
    if content == "candidates":  # Numbers break ties, so they must not follow the order of rows.
        joined = joined._replace(nodes=_with_unlisted_sorted(joined.nodes))
        if joined.items is not None:
            joined = joined._replace(items=_with_unlisted_sorted(joined.items))

    read_block = BlockReader(columns, ends, joined)
    n_pairs = sum(chunk.stored.n_rows for chunk in chunks)
    has_labels = columns.label is not None
    if is_on_disk:
        scored = ScoredParts(chunks, read_block, n_pairs, has_labels)
    else:  # Rows in memory are numbered once, and not on every pass.
        scored = ScoredParts(list(map(read_block, chunks)), ScoredBlock._make, n_pairs, has_labels)
    source_order = found.source_order(read_block.lookups[0](ends[0]))
    return ScoreFile(scored, chunks, source_order, joined, columns, has_header, tuple(notes))


def read_scores(scores: TableLike, nodes: TableLike, **options: Any) -> ScoredPairs:
    """Read pairs with their scores into arrays, and join a table of nodes to them.

    Parameters
    ----------
    scores, nodes : path-like or data frame
    **options
        As for `open_scores`: `items`, `id`, `sensitive`, `source`, `target`, `score`, `label`,
        `needs_label`, `same_nodes`, `edge_options` and `node_options`.

    Returns
    -------
    ScoredPairs
        With every row, in the order of the file.

    Examples
    --------
    >>> import polars as pl
    >>> pairs = pl.DataFrame({"u": ["ann", "bo"], "v": ["bo", "cy"], "score": [0.9, 0.2]})
    >>> members = pl.DataFrame({"id": ["ann", "bo", "cy"], "sex": ["f", "m", "m"]})
    >>> found = read_scores(pairs, members, sensitive=["sex"])
    >>> found.pairs.tolist(), found.scores.tolist()
    ([[0, 1], [1, 2]], [0.9, 0.2])
    """
    file = open_scores(scores, nodes, **options)
    columns = file.columns
    check_shape(file.scored.n_pairs, len(columns.used) + len(columns.others))
    block = file.block()
    tables = [chunk.read() for chunk in file.chunks]
    return ScoredPairs(
        pairs=block.pairs.astype(np.int64),
        scores=block.scores,
        y_true=block.is_link.astype(np.float64) if file.scored.has_labels else None,
        nodes=file.nodes,
        items=file.items,
        rows=Table(
            frame=pl.concat(table.frame for table in tables),
            cells=pl.concat(table.cells for table in tables),
        ),
        score_column=columns.score,
        others=columns.others,
        notes=file.notes,
    )


def _with_unlisted_sorted(nodes: Nodes) -> Nodes:
    """Number the nodes that no table lists by their ids. Their rows are all empty alike."""
    n_listed = 0 if nodes.table is None else len(nodes.ids) - nodes.n_unlisted
    return replace(nodes, ids=pl.concat([nodes.ids[:n_listed], nodes.ids[n_listed:].sort()]))


class _Split(NamedTuple):
    chunks: list[ScoreChunk]
    columns: ScoreColumns
    has_header: bool


def _split_typed(scores: TableLike, named: NamedColumns, notes: list[str]) -> _Split:
    """Cut Parquet or a data frame into chunks, and find its columns from the first rows."""
    chunks = split_into_chunks(scores, CHUNK_ROWS, notes)
    head = chunks[0].head(_HEAD_ROWS)
    if nested := head.select(NOT_SINGLE).columns:
        notes.append(f"Not read, as their cells are not single values: {listed(nested)}.")
    columns = find_score_columns(Table.of(head.drop(NOT_SINGLE)), named, notes)
    columns = columns._replace(others=(*columns.others, *nested))
    return _Split([ScoreChunk(chunk) for chunk in chunks], columns, has_header=True)


def _split_text(
    path: FilePath,
    named: NamedColumns,
    node_table: NodeTable,
    options: Mapping[str, Any] | None,
    notes: list[str],
) -> _Split:
    """Read any other file whole, since its types depend on all rows, and cut it into chunks."""
    table = read_pair_table(path, named.source, named.target, node_table, options)
    notes += table.notes
    columns = find_score_columns(table, named, notes)
    table = with_ends_as_text(path, table, columns.ends, options)
    stored = split_into_chunks(table.cells, CHUNK_ROWS)
    parsed = split_into_chunks(table.frame, CHUNK_ROWS)
    return _Split(list(map(ScoreChunk, stored, parsed)), columns, table.has_header)
