"""A table that k-means fits a part at a time, so that no machine holds more than a sample of it."""

import logging
import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fairweave._compute.memory import available_memory
from fairweave._compute.threads import use_threads
from fairweave._compute.workers import side_by_side
from fairweave._inputs.groups import Groups, check_groups
from fairweave._inputs.options import Seed, generator
from fairweave._inputs.points import as_points, transformed
from fairweave._inputs.row_counters import are_distinct_integers
from fairweave._inputs.wording import fold_label
from fairweave.cluster import (
    FairClusterer,
    FairKMeans,
    RowBlock,
    RowStream,
    StreamLabels,
    sample_size,
)
from fairweave.errors import InputError, Option, OptionError
from fairweave.io.tables import (
    Chunk,
    ChunkedTable,
    Grouping,
    Table,
    TableLike,
    as_text,
    csv_bytes,
    is_frame,
    is_typed,
    labels_frame,
    open_table,
    table_name,
)
from fairweave.workflows._encoding import (
    EncodedTable,
    FeatureOptions,
    bytes_to_fit_whole,
    encode_table,
)
from fairweave.workflows._options import ReadOptions, as_texts

SAMPLE_ROWS = 500_000
STREAM_NOTE = (
    "Fitted on all {:,} rows, a part at a time. The fair clusters' counts, Balance and gap are "
    "over all of them. The ordinary clusters, the other measures, the columns' encodings, and the "
    "counts and row numbers in other notes come from a random sample of {:,} rows."
)
CHANGED = "The table changed while it was read. Try again."
_ROWS_OF_EACH_GROUP = 2  # A label with one row in the sample then has one in all, and is not shown.
_CAP = 2  # times the largest value among the sample's features

_log = logging.getLogger("fairweave")

GroupKey = tuple[str, ...]  # A group's folded labels, which are the same in every part.


def source_to_stream(
    table: TableLike,
    model: FairClusterer,
    sample: int | str,
    *,
    keys: Sequence[str],
    features: FeatureOptions,
    reading: ReadOptions,
    needs_all_rows: Option | None,
) -> ChunkedTable | None:
    """Open the table if it is to be streamed: on request, or as Parquet too large for memory.

    `keys` are the columns of ids and groups. `needs_all_rows` is an option that forbids it.
    """
    obstacle = needs_all_rows or _obstacle(model, features)
    if sample == "stream":
        if obstacle is not None:
            raise OptionError(obstacle, " cannot go with ", Option("sample", "'stream'"), ".")
        if not is_typed(table):
            raise InputError(
                Option("sample", "'stream'"),
                f" reads only Parquet. Save {table_name(table)!r} as Parquet, or check its name.",
            )
        return open_table(table, keys, **vars(reading))
    if sample != "auto" or obstacle is not None or is_frame(table) or not is_typed(table):
        return None
    source = open_table(table, keys, **vars(reading))
    is_long = sample_size(len(source)) < len(source)
    return source if is_long and bytes_to_fit_whole(source) > available_memory() else None


def _obstacle(model: FairClusterer, features: FeatureOptions) -> Option | None:
    """Return an option that passes over the parts cannot serve, if there is one."""
    if features.source != "columns":
        return Option(features.source)
    if model.tolerance is None:
        return Option("tolerance", "None")
    if not model.intersections:
        return Option("intersections", "False")
    return None if isinstance(model, FairKMeans) else Option("method", "'spectral'")


@dataclass(frozen=True, eq=False)
class StreamedTable:
    """A table whose rows stay in its `source`, and a `sample` of them that holds every group."""

    source: ChunkedTable
    sample: EncodedTable

    @classmethod
    def of(
        cls,
        source: ChunkedTable,
        name: str,
        *,
        sensitive: Sequence[str],
        id: str | None,
        grouping: Grouping,
        features: FeatureOptions,
        random_state: Seed,
        n_jobs: int | None,
    ) -> "StreamedTable":
        """Draw the sample, and learn the groups and the encoding from it."""
        _log.info("Sampling %s", name)
        n_rows = len(source)
        rng = generator(random_state)
        rows = np.sort(rng.choice(n_rows, min(SAMPLE_ROWS, n_rows), replace=False))
        with use_threads(n_jobs):
            table = source.take(rows)
            groups, grouping = grouping.apply(table, sensitive, notes=[])
            check_groups(groups)
            frame = table.frame
            if len(lacking := np.setdiff1d(_rows_of_rare_groups(source, groups, grouping), rows)):
                frame = pl.concat([frame, source.take(lacking).frame], how="vertical_relaxed")
        if len(frame) < n_rows:
            frame = _with_dense_row_counters(frame, n_rows, _named_columns(table, features))
        sample = encode_table(
            frame, sensitive=sensitive, id=id, grouping=grouping, features=features
        )
        notes = (*table.notes, *sample.summary.notes, STREAM_NOTE.format(n_rows, len(frame)))
        summary = replace(sample.summary, name=name, n_rows=n_rows, notes=notes)
        return cls(source, replace(sample, summary=summary))

    def fit(self, model: FairClusterer, keep_sensitive: bool) -> "LabelledParts":
        """Take a `model` that is fitted on the sample on to all rows."""
        assert isinstance(model, FairKMeans)
        sample = self.sample
        sensitive = sample.groups.columns
        as_typed, _ = sample.grouping.apply(sample.table, sensitive, notes=[])
        codes = {key: code for code, key in enumerate(_keys_of(as_typed))}
        columns = [*sample.source_columns(), *sensitive]
        chunks, read = self.source.chunks(columns)
        largest = max(sample.X.max(), -sample.X.min())
        cap = _CAP * largest if sample.encoder.robust else np.inf
        reader = _PartReader(read, sample.encoder, cap, sample.grouping, sensitive, codes)
        stream = RowStream(chunks, reader.read_block, len(self.source))
        labels = model.fit_stream(sample.X, sample.groups, stream)

        id_column = sample.all_rows.id_column
        _, read = self.source.chunks([*columns, *filter(None, [id_column])])
        kept = sensitive if keep_sensitive else ()
        labeller = _Labeller(reader._replace(read=read), labels, id_column, kept)
        return LabelledParts(chunks, labeller, model.n_jobs)


def _keys_of(groups: Groups) -> list[GroupKey]:
    return [tuple(map(fold_label, labels)) for labels in groups.group_labels]


def _rows_of_rare_groups(source: ChunkedTable, sampled: Groups, grouping: Grouping) -> np.ndarray:
    """Return the first rows of each group of which the sample has too few."""
    _log.info("Looking for rare groups")
    sizes = zip(_keys_of(sampled), sampled.sizes, strict=True)
    common = {key for key, size in sizes if size >= _ROWS_OF_EACH_GROUP}
    chunks, read = source.chunks(sampled.columns)
    first_rows: dict[GroupKey, list[int]] = {}
    for found in side_by_side(_first_rows, (read, grouping, common), chunks):
        for key, rows in found.items():
            first_rows[key] = [*first_rows.get(key, ()), *rows][:_ROWS_OF_EACH_GROUP]
    return np.array([row for rows in first_rows.values() for row in rows], np.int64)


def _first_rows(
    shared: tuple[Callable[[Chunk], pl.DataFrame], Grouping, set[GroupKey]], chunk: Chunk
) -> dict[GroupKey, list[int]]:
    read, grouping, common = shared
    frame = read(chunk)
    groups, _ = grouping.apply(Table.of(frame), frame.columns, notes=[])
    return {
        key: (chunk.first_row + np.flatnonzero(groups.codes == code)[:_ROWS_OF_EACH_GROUP]).tolist()
        for code, key in enumerate(_keys_of(groups))
        if key not in common
    }


def _named_columns(table: Table, features: FeatureOptions) -> set[str]:
    """Return the columns of which the user has said what they are."""
    named = table.columns([*as_texts(features.features), *as_texts(features.exclude)])
    return set(named).union(*features.declared_columns(table).values())


def _with_dense_row_counters(sample: pl.DataFrame, n_rows: int, named: set[str]) -> pl.DataFrame:
    """Close the gaps that sampling leaves in a row counter, so that it still shows as an id."""
    counters = []
    for column in sample:
        if column.name in named or not column.dtype.is_numeric():
            continue
        values = column.drop_nulls().to_numpy()
        if len(values) and are_distinct_integers(values) and np.ptp(values) < 2 * n_rows:
            counters.append(column.rank("ordinal"))
    return sample.with_columns(counters)


class _PartReader(NamedTuple):
    """What a worker needs to turn a part into points and groups."""

    read: Callable[[Chunk], pl.DataFrame]
    encoder: Any
    cap: float  # For outliers that the sample lacks, and that the encoder therefore lets through.
    grouping: Grouping
    sensitive: tuple[str, ...]
    codes: dict[GroupKey, int]

    def read_block(self, chunk: Chunk) -> RowBlock:
        return self.encode(self.read(chunk), chunk.first_row)

    def encode(self, frame: pl.DataFrame, first_row: int) -> RowBlock:
        cells = Table.of(pl.DataFrame([frame[name] for name in self.sensitive]))
        groups, _ = self.grouping.apply(cells, self.sensitive, notes=[])
        codes = np.array([self.codes.get(key, -1) for key in _keys_of(groups)], np.int32)
        if (codes < 0).any():
            raise InputError(CHANGED)
        points = as_points(transformed(self.encoder, frame))
        points.clip(-self.cap, self.cap, out=points)
        return RowBlock(first_row + np.arange(len(frame)), points, codes[groups.codes])


class _Labeller(NamedTuple):
    """What a worker needs to give a part its labels."""

    reader: _PartReader
    labels: StreamLabels
    id_column: str | None
    kept: tuple[str, ...]

    def frame(self, chunk: Chunk) -> tuple[pl.DataFrame, np.ndarray]:
        """Return the part's ids and clusters, and its rows in each (group, cluster)."""
        frame = self.reader.read(chunk)
        block = self.reader.encode(frame, chunk.first_row)
        labels, counts = self.labels.of(block)
        if self.id_column is None:
            ids = pl.Series("row", block.numbers + 1)
        else:
            ids = as_text(frame[self.id_column])
        return labels_frame(ids, labels, [as_text(frame[name]) for name in self.kept]), counts

    def write(self, task: tuple[Chunk, Path]) -> tuple[Path, np.ndarray]:
        """Write the part's lines to a new file in a folder. Only the first part has the header."""
        chunk, folder = task
        frame, counts = self.frame(chunk)
        lines = csv_bytes(frame)
        if chunk.first_row:
            lines = lines.removeprefix(csv_bytes(frame.clear()))
        path = folder / os.urandom(16).hex()  # A part may run twice, if a worker seems lost.
        if not os.access(folder, os.W_OK):
            raise InputError(
                "A worker cannot write to the folder of ",
                Option("out"),
                ". Every worker must see it at the same path, and run as the same user.",
            )
        path.write_bytes(lines)
        return path, counts


@dataclass(frozen=True, eq=False)
class LabelledParts:
    """The labels of a streamed table. Each use reads the table once more."""

    chunks: list[Chunk]
    labeller: _Labeller
    n_jobs: int | None

    @property
    def counts(self) -> np.ndarray:
        """The rows of each (group, cluster)."""
        return self.labeller.labels.counts

    def to_frame(self) -> pl.DataFrame:
        """Return every row's id and cluster."""
        with use_threads(self.n_jobs):
            parts = side_by_side(_Labeller.frame, self.labeller, self.chunks)
            frames, counts = zip(*parts, strict=True)
        self._check(sum(counts))
        return pl.concat(frames)

    def write_csv(self, path: Path) -> None:
        """Have each part written to a file of its own, and append those to `path` in order."""
        _log.info("Writing the labels")
        counts = np.zeros_like(self.counts)
        with (
            TemporaryDirectory(dir=path.parent.resolve()) as folder,
            path.open("wb") as whole,
            use_threads(self.n_jobs),
        ):
            tasks = ((chunk, Path(folder)) for chunk in self.chunks)
            for part, part_counts in side_by_side(_Labeller.write, self.labeller, tasks):
                with part.open("rb") as lines:
                    shutil.copyfileobj(lines, whole)
                part.unlink()
                counts += part_counts
        self._check(counts)

    def _check(self, counts: Any) -> None:
        """Refuse labels whose counts are not those that the report gives."""
        if not np.array_equal(counts, self.counts):
            raise InputError(CHANGED)
