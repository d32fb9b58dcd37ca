"""A file of scored pairs of any size: Parquet stays on disk, and is read part by part."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import polars.selectors as cs

from fairweave._compute.workers import on_workers
from fairweave._inputs.scored_pairs import Block, ScoredParts
from fairweave._inputs.wording import fold, listed
from fairweave.errors import InputError
from fairweave.io._output import Place, write_output
from fairweave.io.networks._nodes import Nodes, join_by_id, read_nodes
from fairweave.io.networks._pairs import check_cells
from fairweave.io.networks._scores import Columns, find_columns, read_scores, values_in
from fairweave.io.tables._csv import csv_bytes
from fairweave.io.tables._parts import Part, is_parquet, parquet_parts
from fairweave.io.tables._table import Table

HEAD_ROWS = 2**16
NOT_SINGLE = cs.nested() | cs.binary()


@dataclass(frozen=True, eq=False)
class ScoreFile:
    """A file of scored pairs, joined to its nodes.

    Attributes
    ----------
    scored : ScoredParts
    cells : sequence of Part or polars.DataFrame
        The file's rows for each of those parts.
    nodes : Nodes
    score_column : str
    others : tuple of str
        The named columns that are neither ends, scores nor labels.
    notes : tuple of str
    """

    scored: ScoredParts
    cells: Sequence[Part | pl.DataFrame]
    nodes: Nodes
    score_column: str
    others: tuple[str, ...]
    notes: tuple[str, ...]

    def others_among(self, names: Sequence[str]) -> list[str]:
        """Return the unused columns that have one of these names."""
        return [name for name in self.others if fold(name) in map(fold, names)]

    def write(self, path: Path, scored: ScoredParts, without: Sequence[str] = ()) -> None:
        """Write the rows in their order, with the scores of `scored`, as .parquet or else CSV."""
        as_parquet = path.suffix.lower() == ".parquet"
        job = scored.read, self.score_column, without, as_parquet
        pieces = on_workers(_encode, job, zip(scored.parts, self.cells, strict=True))
        write_output(path, lambda staged: (_join_parquet if as_parquet else _join)(pieces, staged))


def open_scores(
    scores: Place,
    nodes: Place,
    *,
    id: str | None = None,
    sensitive: Sequence[str] = (),
    edge_options: Mapping[str, Any] | None = None,
    node_options: Mapping[str, Any] | None = None,
    **names: Any,
) -> ScoreFile:
    """Like `read_scores`, but a Parquet file, or a folder of them, is never held in memory."""
    if not is_parquet(scores):
        options: dict[str, Any] = {"edge_options": edge_options, "node_options": node_options}
        read = read_scores(scores, nodes, id=id, sensitive=sensitive, **options, **names)
        is_link = None if read.y_true is None else read.y_true == 1
        scored = ScoredParts.of(read.scores, read.pairs, is_link)
        cells = [read.rows.cells.slice(part[-1], len(part[0])) for part in scored.parts]
        others = read.others if read.rows.has_header else ()  # A position is no name.
        return ScoreFile(scored, cells, read.nodes, read.score_column, others, read.notes)

    table, parts = read_nodes(nodes, id, sensitive, node_options), parquet_parts(scores)
    head = replace(parts[0], n_rows=min(parts[0].n_rows, HEAD_ROWS)).read()
    notes = []
    if nested := head.select(NOT_SINGLE).columns:
        notes.append(f"Not read, as their cells are not single values: {listed(nested)}.")
    head = head.drop(NOT_SINGLE)
    columns = find_columns(Table(head, head), notes, **names)
    distinct = _distinct_ends(on_workers(_survey, columns, parts))
    named = [_as_text(ids) for ids in distinct]
    found = join_by_id(pl.concat(named).unique(maintain_order=True), table, id, sensitive, notes)
    reader = _Reader(columns, _numbering(distinct, named, found))
    n_pairs = sum(part.n_rows for part in parts)
    scored = ScoredParts(parts, reader.read, n_pairs, columns.label is not None)
    return ScoreFile(scored, parts, found, columns.score, (*columns.others, *nested), tuple(notes))


class _Reader(NamedTuple):
    columns: Columns
    numbering: np.ndarray | pl.Enum

    def read(self, part: Part) -> Block:
        ends, scores, is_link = _checked(self.columns, part)
        if isinstance(self.numbering, pl.Enum):
            numbers = [_as_text(ids).cast(self.numbering).to_physical() for ids in ends]
            pairs = np.column_stack([column.to_numpy() for column in numbers]).astype(np.int32)
        else:
            pairs = np.column_stack([self.numbering[ids.to_numpy()] for ids in ends])
        return Block(scores, pairs, is_link, part.first_row)


def _numbering(
    distinct: list[pl.Series], named: list[pl.Series], nodes: Nodes
) -> np.ndarray | pl.Enum:
    """Return a table from small whole ids to nodes, which is quickest, or else all ids as text."""
    most = 8 * len(nodes.ids)
    if not all(
        ids.dtype.is_integer() and ids.cast(pl.Float64).is_between(0, most).all()
        for ids in distinct
    ):
        return pl.Enum(nodes.ids)
    numbers = np.zeros(max(int(ids.to_numpy().max()) for ids in distinct) + 1, np.int32)
    for ids, texts in zip(distinct, named, strict=True):
        numbers[ids.to_numpy()] = nodes.numbers(texts)
    return numbers


def _checked(columns: Columns, part: Part) -> tuple[list[pl.Series], np.ndarray, np.ndarray]:
    """Return a part's two columns of ids, its scores and its labels."""
    names = [*columns.ends, columns.score, *filter(None, [columns.label])]
    cells = part.read(list(dict.fromkeys(names))).with_columns(cs.float().fill_nan(None))
    texts = cs.string() | cs.categorical() | cs.enum()
    rows = Table(
        cells.with_columns((texts - cs.by_name(columns.ends)).cast(pl.String).str.strip_chars()),
        cells,
    )
    try:
        scores, y_true = values_in(rows, columns)
        for name in columns.ends:
            check_cells(rows, name, cells[name].is_not_null().to_numpy(), "ids")
    except InputError as error:

        def in_file(row: re.Match) -> str:
            return f"{part.start + int(row[0].replace(',', '')):,} of {part.path.name!r}"

        raise InputError(re.sub(r"(?<=^Data row )[\d,]+", in_file, str(error))) from None
    is_link = np.zeros(len(scores), bool) if y_true is None else y_true == 1
    return [cells[name].alias("id") for name in columns.ends], scores, is_link


def _survey(columns: Columns, part: Part) -> list[pl.Series]:
    return [ids.unique(maintain_order=True) for ids in _checked(columns, part)[0]]


def _distinct_ends(surveys: Iterable[list[pl.Series]]) -> list[pl.Series]:
    """Merge the parts' ids, in order of appearance. Merging as they pile up keeps it linear."""
    piles: list[list[pl.Series]] = [[], []]
    for survey in surveys:
        for pile, ids in zip(piles, survey, strict=True):
            pile.append(ids)
            if sum(map(len, pile)) > 4 * len(pile[0]):
                pile[:] = [pl.concat(pile).unique(maintain_order=True)]
    return [pl.concat(pile).unique(maintain_order=True) for pile in piles]


def _as_text(ids: pl.Series) -> pl.Series:
    return Table(ids.to_frame(), ids.to_frame()).text(ids.name)


def _encode(job: tuple, both: tuple) -> bytes:
    (read, score_column, without, as_parquet), (part, cells) = job, both
    block = read(part)
    frame = cells.read() if isinstance(cells, Part) else cells
    frame = frame.with_columns(pl.Series(score_column, block.scores)).drop(cs.by_name(without))
    if as_parquet:
        frame.write_parquet(buffer := BytesIO(), compression="lz4")
        return buffer.getvalue()
    frame = frame.drop(NOT_SINGLE).with_columns(cs.duration().dt.to_string())
    return csv_bytes(frame).removeprefix(csv_bytes(frame.clear()) if block.first_row else b"")


def _join(pieces: Iterable[bytes], path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(pieces)


def _join_parquet(pieces: Iterable[bytes], path: Path) -> None:
    with TemporaryDirectory(dir=path.parent) as folder:
        files = []
        for at, piece in enumerate(pieces):
            files.append(Path(folder, str(at)))
            files[-1].write_bytes(piece)
        pl.scan_parquet(files, glob=False).sink_parquet(path)
