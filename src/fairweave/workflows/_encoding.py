"""From a table, and any images or embeddings beside it, to the points that a model is fitted on."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from fairweave import preprocessing
from fairweave._compute.memory import available_memory
from fairweave._inputs.alignment import align_rows
from fairweave._inputs.groups import Groups
from fairweave._inputs.options import Seed
from fairweave._inputs.people import find_people, person_codes
from fairweave._inputs.points import transformed
from fairweave._inputs.row_counters import are_distinct_integers
from fairweave._inputs.wording import fold
from fairweave.cluster import draw_sample, sample_size
from fairweave.errors import InputError, Option, OptionError
from fairweave.io import FilePath, check_id_is_not_sensitive
from fairweave.io.points import PointSource, RuleColumns, TablePoints
from fairweave.io.tables import (
    ChunkedTable,
    Grouping,
    Table,
    TableLike,
    open_table,
    read_embeddings,
    read_images,
    split_points,
    table_name,
)
from fairweave.preprocessing import TableEncoder
from fairweave.report import TableSummary
from fairweave.workflows._column_options import ColumnOptions
from fairweave.workflows._constraints import people_with_keys
from fairweave.workflows._options import ReadOptions, as_texts, refuse_changed

# What reading, encoding, fitting and the report together hold of a table that is fitted whole.
_BYTES_PER_FEATURE = 40
_BYTES_PER_ROW = 400
_MOST_FEATURES_OF_TEXT = 22  # The commonest values, the pooled ones and "unknown".

_log = logging.getLogger("fairweave")


@dataclass(frozen=True)
class PointOptions:
    """What stands in for a table's columns: images, named in the column `file`, or vectors."""

    images: FilePath | None = None
    file: str | None = None
    embeddings: FilePath | None = None

    def check(self) -> None:
        """Refuse the options that contradict each other."""
        if self.images is None:
            refuse_changed(self, ["file"], "needs ", Option("images"))
        else:
            refuse_changed(self, ["embeddings"], "cannot go with ", Option("images"))


@dataclass(frozen=True)
class FeatureOptions(ColumnOptions, PointOptions):
    """What the rows of a table are compared by. Ids and groups count only if in `features`."""

    @property
    def source(self) -> PointSource:
        """What the points are made from."""
        if self.images is not None:
            return "images"
        return "columns" if self.embeddings is None else "embeddings"

    def check(self) -> None:
        """Refuse the options that contradict each other."""
        if self.images is not None and self.file is None:
            raise OptionError(
                Option("images"), " needs ", Option("file"), ", the column of file names."
            )
        if self.source != "columns":
            reason = "cannot go with ", Option("images"), " or ", Option("embeddings")
            refuse_changed(self, [field.name for field in fields(ColumnOptions)], *reason)
        super().check()


def without_described(features: "FeatureOptions", describe: Sequence[str]) -> "FeatureOptions":
    """Return the options that keep the columns of `describe` out of the features."""
    if not describe or features.source != "columns":
        return features
    named = set(map(fold, ",".join(as_texts(features.features)).split(",")))
    if both := [name for name in ",".join(describe).split(",") if name and fold(name) in named]:
        raise OptionError(
            f"Name {both[0]!r} in ",
            Option("features"),
            " or in ",
            Option("describe"),
            ", not both.",
        )
    return replace(features, exclude=[*as_texts(features.exclude), *describe])


@dataclass(frozen=True, eq=False)
class EncodedTable:
    """The rows to fit on, which are all of a table or a sample, and how they became points.

    Attributes
    ----------
    X : ndarray of shape (n_fitted, n_features)
    groups : Groups
    table : Table
        The same rows' groups and columns.
    all_rows : TablePoints
    source : {"columns", "images", "embeddings"}
    encoder : TableEncoder, ImageEncoder or None
    grouping : Grouping
        It cuts other tables at the same edges.
    summary : TableSummary
        What the report says of the table.
    people : ndarray of int, shape (n_fitted,), or None
        Each row's person, if some have several rows.
    rule_columns : RuleColumns
        The columns of the weights and keys in `all_rows`. A table with any is never sampled.
    """

    X: np.ndarray
    groups: Groups
    table: Table
    all_rows: TablePoints
    source: PointSource
    encoder: Any
    grouping: Grouping
    summary: TableSummary
    people: np.ndarray | None
    rule_columns: RuleColumns

    @property
    def is_sample(self) -> bool:
        """Whether the table has more rows than `X`."""
        return len(self.X) < self.all_rows.n_rows

    def source_columns(self) -> list[str]:
        """Return the column behind each feature. Images and embeddings have none."""
        return self.encoder.source_columns() if self.source == "columns" else []


def encode_table(
    table: TableLike,
    *,
    sensitive: Sequence[str],
    id: str | None = None,
    grouping: Grouping | None = None,
    rule_columns: RuleColumns | None = None,
    features: FeatureOptions | None = None,
    reading: ReadOptions | None = None,
    sample: int | str = "all",
    whole_if_it_fits: bool = False,
    needs_all_rows: Option | None = None,
    random_state: Seed = None,
) -> EncodedTable:
    """Read a table, and learn to turn its rows into points.

    `sample` is as for `fairweave.cluster.draw_sample`. If it leaves rows out, the features of a
    Parquet file stay on disk, except for the sample's. With `whole_if_it_fits`, "auto" samples
    a table's columns only if memory is short. `needs_all_rows` forbids a sample.
    """
    features = features or FeatureOptions()
    _log.info("Reading %s", table_name(table))
    rule_columns = rule_columns or RuleColumns()
    keys = [*sensitive, *filter(None, [id, features.file]), *rule_columns.names]
    source = open_table(table, keys, **vars(reading or ReadOptions()))
    is_sample = sample_size(len(source), sample) < len(source)
    if is_sample and needs_all_rows is not None:
        _refuse_sample(needs_all_rows, sample, source)
        is_sample = False
    if is_sample and sample == "auto" and whole_if_it_fits and features.source == "columns":
        is_sample = bytes_to_fit_whole(source) > available_memory()
    all_keys = source.read(keys if is_sample else None)
    notes = list(all_keys.notes)
    all_groups, grouping = (grouping or Grouping()).learn(all_keys, sensitive, notes)
    id = id and all_keys.column(id)
    file = features.file and all_keys.column(features.file)
    group_columns = grouping.columns_of(all_groups)
    check_id_is_not_sensitive(id, group_columns)
    rule_columns = rule_columns.found_in(all_keys)
    rules = rule_columns.read(all_keys)

    fitted_rows: Any = slice(None)
    fitted = all_keys
    if is_sample:
        fitted_rows = draw_sample(all_groups, sample, random_state=random_state)
        fitted = source.take(fitted_rows)

    groups = all_groups.take(fitted_rows)
    people = people_with_keys(_people_of(fitted, groups, id, notes), rules.together)

    chunks: list[Any]
    if features.source == "columns":
        _log.info("Encoding the columns")
        _refuse_as_features(fitted, features, rule_columns, grouping)
        reserved = [*group_columns, id, *rule_columns.names]
        encoder = _fit_table_encoder(source, fitted, features, reserved, people)
        X = transformed(encoder, fitted.frame)
        chunks, encode = source.chunks(encoder.source_columns(), partial(transformed, encoder))
        decisions = tuple(encoder.decisions_)
    else:
        _, embeddings = align_rows(table=table, embeddings=features.embeddings)
        features = replace(features, embeddings=embeddings)
        encoder, all_points = _points_beside(all_keys, features, file, notes)
        X = all_points[fitted_rows]
        chunks = split_points(all_points)
        encode = np.asarray
        decisions = ()

    all_rows = TablePoints(
        chunks,
        encode,
        all_groups,
        all_keys,
        id,
        file,
        tuple(notes),
        probability_columns=tuple(grouping.probabilities),
        rules=rules,
    )
    summary = TableSummary(
        table_name(table), all_rows.n_rows, group_columns, id, tuple(notes), decisions
    )
    return EncodedTable(
        X,
        groups,
        fitted,
        all_rows,
        features.source,
        encoder,
        grouping,
        summary,
        people,
        rule_columns,
    )


def _refuse_sample(option: Option, sample: int | str, source: ChunkedTable) -> None:
    """Stop if a constraint that needs all rows meets a sample, or rows too many for memory."""
    if sample != "auto":
        raise OptionError(option, " needs all rows, so it cannot go with ", Option("sample"), ".")
    if bytes_to_fit_whole(source) > available_memory():
        raise InputError(
            option,
            f" needs all {len(source):,} rows at once, which may not fit in memory. To try, give ",
            Option("sample", "'all'"),
            ".",
        )


def _refuse_as_features(
    table: Table, options: FeatureOptions, rule_columns: RuleColumns, grouping: Grouping
) -> None:
    """Stop if `features` names a column of weights, keys or probabilities."""
    option_of = {name: option for option, name in rule_columns.by_option.items()}
    option_of |= dict.fromkeys(grouping.probabilities, "probabilities")
    for name in table.columns(as_texts(options.features)):
        if name in option_of:
            both = Option("features"), " or in ", Option(option_of[name])
            raise OptionError(f"Name {name!r} in ", *both, ", not both.")


def bytes_to_fit_whole(source: ChunkedTable) -> int:
    """Estimate the memory of a run on all rows, from the types of the columns."""
    types = source.take(np.array([0])).frame.dtypes
    n_features = sum(1 if each.is_numeric() else _MOST_FEATURES_OF_TEXT for each in types)
    return len(source) * (_BYTES_PER_ROW + _BYTES_PER_FEATURE * n_features)


def _people_of(table: Table, groups: Groups, id: str | None, notes: list[str]) -> np.ndarray | None:
    """Return each row's person, by an id that repeats, or else by a column that names people."""
    if id is not None and (people := person_codes(table.cells[id])) is not None:
        return people
    columns = {
        column.name: nw.from_native(column.alias(""), series_only=True)
        for column in table.frame
        if column.name != id
    }
    if (found := find_people(columns, groups)) is None:
        return None
    name, people = found
    notes.append(f"Rows with the same {name!r} count as one person, where privacy is concerned.")
    return people


def _points_beside(
    table: Table, options: FeatureOptions, file: str | None, notes: list[str]
) -> tuple[Any, np.ndarray]:
    """Return the encoder, if any, and the points of the images or embeddings beside a table."""
    if options.embeddings is not None:
        X = read_embeddings(options.embeddings, len(table.frame))
        name = table_name(options.embeddings)
        notes.append(f"Rows are compared by their {X.shape[1]:,} numbers in {name!r}.")
        return None, X
    assert options.images is not None
    assert file is not None
    encoder = preprocessing.ImageEncoder()
    images = read_images(options.images, table.text(file).to_list())
    X = transformed(encoder.fit(images), images)
    notes.append(f"Rows are compared by the images named in {file!r}.")
    return encoder, X


def _fit_table_encoder(
    source: ChunkedTable,
    table: Table,
    options: FeatureOptions,
    keys: Sequence[str | None],
    people: np.ndarray | None,
) -> TableEncoder:
    """Fit an encoder on `table`, which may be a sample. `keys` count only if named as features."""
    features = table.columns(as_texts(options.features))
    reserved = [name for name in keys if name not in features]
    exclude = [name for name in table.columns(as_texts(options.exclude)) if name not in reserved]
    columns = {column.name: column for column in table.frame if column.name not in reserved}
    if len(table.frame) < len(source):
        # Only all of its rows can show that a column counts them, and so is an id.
        for name, column in columns.items():
            if _may_count_rows(column):
                columns[name] = source.read([name]).frame[name]
    encoder = options.make_encoder(table, columns, features=features or None, exclude=exclude)
    # Without people, the encoder would look for them again among fewer columns.
    return encoder.fit(
        columns, people=pl.int_range(len(table.frame), eager=True) if people is None else people
    )


def _may_count_rows(column: pl.Series) -> bool:
    return column.dtype.is_numeric() and are_distinct_integers(column.drop_nulls().to_numpy())
