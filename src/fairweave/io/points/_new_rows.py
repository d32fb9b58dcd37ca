"""Read a table as a saved model knows its columns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
import polars as pl

from fairweave._inputs.alignment import align_rows
from fairweave._inputs.groups import UNKNOWN, Groups, group_name
from fairweave._inputs.numbers import NUMBER
from fairweave._inputs.points import as_points, transformed
from fairweave._inputs.wording import counted, fold, fold_label, listed
from fairweave.errors import InputError, Option, OptionError
from fairweave.io._ids import check_id_is_not_sensitive
from fairweave.io._output import FilePath
from fairweave.io.points._rule_columns import RuleColumns
from fairweave.io.points._schema import TableSchema
from fairweave.io.points._steps import SavedModel, Steps
from fairweave.io.points._table_points import TablePoints
from fairweave.io.tables import (
    ChunkedTable,
    Grouping,
    InMemoryTable,
    Table,
    TableLike,
    as_kind,
    is_kind,
    open_table,
    read_embeddings,
    read_images,
    remembering_pipes,
    split_points,
)

ColumnOrNone = str | Literal[False] | None

_HOW_TO_GIVE: dict[str, tuple[str | Option, ...]] = {
    "columns": ("Leave out ", Option("images"), " and ", Option("embeddings"), "."),
    "images": ("Give their folder with ", Option("images"), "."),
    "embeddings": ("Give those of the new rows with ", Option("embeddings"), "."),
}


@remembering_pipes()
def read_new_rows(
    path: TableLike,
    bundle: SavedModel,
    *,
    sensitive: str | Sequence[str] = (),
    probabilities: Sequence[str] = (),
    id: str | None = None,
    balanced: bool = False,
    row_weight: ColumnOrNone = None,
    together: ColumnOrNone = None,
    apart: ColumnOrNone = None,
    images: FilePath | None = None,
    file: str | None = None,
    embeddings: FilePath | None = None,
    **options: Any,
) -> TablePoints:
    """Read rows for a saved clustering. Columns are found by name, in any order and letter case.

    Parameters
    ----------
    path : path-like or data frame
    bundle : Bundle
        A clustering with its encoder, as `fairweave.load` returns a command's model. Its model
        may be a Pipeline, or have been fitted on a data frame of numbers.
    sensitive : str or sequence of str, optional
    probabilities : sequence of str, optional
    id : str, optional
        The group and id columns. By default the model's, which the table may lack.
    balanced : bool, default=False
        Whether the rows will be assigned as a batch. The table must then have the model's
        columns of weights and keys.
    row_weight, together, apart : str or False, optional
        Those columns, if they have other names than the model knows. False does without one.
    images : path-like, optional
        The folder of images, for a model of images.
    file : str, optional
        The column that names each row's image. By default the model's.
    embeddings : path-like, optional
        The file of vectors, for a model of embeddings.
    **options
        As for `read_table`.

    Returns
    -------
    TablePoints
        Its `X` and `groups` are what the clusterer's `predict` takes. The features of a Parquet
        file stay on disk until `X` is first used.

    Examples
    --------
    >>> from fairweave import workflows
    >>> from fairweave.datasets import make_biased_table
    >>> table = make_biased_table(100, random_state=0)
    >>> bundle = workflows.cluster(table, sensitive="gender", n_clusters=2).bundle
    >>> rows = read_new_rows(table.head(3), bundle)
    >>> bundle.model.predict(rows.X, sensitive_features=rows.groups).shape
    (3,)
    """
    sensitive = [sensitive] if isinstance(sensitive, str) else sensitive
    schema = TableSchema.of(bundle)
    given = "images" if images else "columns" if embeddings is None else "embeddings"
    if sensitive or probabilities:
        schema = _for_named_groups(schema, bundle.sensitive, sensitive, probabilities)
    sensitive = sensitive or probabilities
    named_rules = {"row_weight": row_weight, "together": together, "apart": apart}
    steps = Steps.of(bundle)
    if given == "columns" and steps.encoder is None:
        names = getattr(steps.first_numeric, "feature_names_in_", ())
        if len(names):
            schema = replace(schema, source="columns", kinds=dict.fromkeys(names, "number"))
    if given != schema.source:
        cause = f"The model compares rows by their {schema.source}. "
        raise InputError(cause, *_HOW_TO_GIVE[schema.source])
    if schema.unnamed_columns and options.get("header") is None:
        options["header"] = False
    file = file or schema.file
    spelled = dict.fromkeys(_spelled_numbers(steps), "number" if options.get("decimal") else "any")
    schema = replace(schema, kinds={**schema.kinds, **spelled})
    texts = [name for name, kind in schema.kinds.items() if kind == "text"]
    named = [name for name in (id, file, together, apart) if name]
    source = open_table(path, [*texts, *sensitive, *named], **options)

    first_row = source.take(np.arange(1))
    _check_width(first_row, schema.unnamed_columns)
    notes = list(first_row.notes)
    if not id and bundle.id and _has_columns(first_row, [bundle.id], notes):
        id = bundle.id
    file = file and first_row.column(file)
    encode: Callable[[Any], np.ndarray] = np.asarray
    encode_with_columns = None
    if schema.source == "columns":
        chunks, encode_with_columns = _feature_chunks(source, first_row, steps, schema.kinds, notes)
        encode = partial(_points_only, encode_with_columns)
    if not sensitive and _has_columns(first_row, bundle.sensitive, notes):
        sensitive = bundle.sensitive

    rule_columns = _rule_columns(first_row, schema.rule_columns, named_rules, balanced, notes)
    keys = [*sensitive, *filter(None, [id, file]), *rule_columns.names]
    table = source.read(keys or first_row.frame.columns[:1])
    if schema.source != "columns":
        _, embeddings = align_rows(table=path, embeddings=embeddings)
        chunks = split_points(steps.scale(_points_beside(table, steps, images, file, embeddings)))
    id = id and table.column(id)
    groups = None
    probability_columns: tuple[str, ...] = ()
    if sensitive and schema.grouping.probabilities:
        probability_columns = tuple(map(table.column, sensitive))
        groups = _read_uncertain_groups(table, probability_columns, bundle.sensitive)
        check_id_is_not_sensitive(id, probability_columns)
    elif sensitive:
        groups = _read_groups(table, sensitive, bundle.sensitive, schema.grouping, notes)
        groups = _respelled(groups, steps.model.assigner_.group_labels, notes)
        check_id_is_not_sensitive(id, groups.columns)
    return TablePoints(
        chunks,
        encode,
        groups,
        table,
        id,
        file,
        tuple(notes),
        encode_with_columns,
        probability_columns,
        rule_columns.read(table),
    )


def _for_named_groups(
    schema: TableSchema,
    saved: Sequence[str],
    sensitive: Sequence[str],
    probabilities: Sequence[str],
) -> TableSchema:
    """Return the schema for the group columns that the user named, which must suit the model."""
    if sensitive and probabilities:
        raise OptionError(
            "Give ", Option("sensitive"), " or ", Option("probabilities"), ", not both."
        )
    if not saved:
        return replace(schema, grouping=Grouping(probabilities=probabilities))
    if bool(probabilities) != bool(schema.grouping.probabilities):
        option = Option("sensitive" if probabilities else "probabilities")
        raise OptionError("The model's groups were named with ", option, ". Use that here too.")
    return schema


def _rule_columns(
    table: Table,
    saved: RuleColumns,
    named: Mapping[str, ColumnOrNone],
    balanced: bool,
    notes: list[str],
) -> RuleColumns:
    """Return the columns of weights and keys to read. Only a `balanced` batch has keys."""
    names = {}
    for option, name in named.items():
        if option != "row_weight" and not balanced:
            if name:
                raise OptionError(Option(option), " needs ", Option("balanced", "True"), ".")
        elif name:
            names[option] = name
        elif name is None and option in saved.by_option:
            name = saved.by_option[option]
            if _has_columns(table, [name], notes):
                names[option] = name
            elif balanced:
                raise InputError(
                    f"The model's constraints need the column {name!r}, which the table lacks. "
                    "Add it, name another with ",
                    Option(option),
                    ", or drop the constraint with ",
                    Option(option, "False"),
                    ".",
                )
    return RuleColumns(**names).found_in(table)


def _read_uncertain_groups(table: Table, names: Sequence[str], saved: Sequence[str]) -> Groups:
    """Return the groups under the model's names. Columns with new names pair up in order."""
    if saved and len(names) != len(saved):
        raise InputError(f"The model's groups come from {listed(saved)}. Name as many.")
    groups, _ = Grouping(probabilities=names).apply(table, names, [])
    as_saved = {fold(name): name for name in saved}
    unmatched = iter([name for name in saved if fold(name) not in map(fold, names)])
    labels = [as_saved.get(fold(name)) or next(unmatched, name) for name in names]
    return replace(groups, labels=((*labels, *groups.names[len(names) :]),))


def _spelled_numbers(steps: Steps) -> list[str]:
    """Return the columns whose numbers the model got as text. New rows may spell them otherwise."""
    recipes = getattr(steps.encoder, "recipes_", [])
    return [recipe["column"] for recipe in recipes if recipe.get("notation") in NUMBER]


def _check_width(table: Table, n_unnamed: int | None) -> None:
    if n_unnamed and not table.has_header and table.frame.width != n_unnamed:
        raise InputError(
            f"The model knows its {n_unnamed:,} columns by position, and this table has "
            f"{table.frame.width:,}. Give it the same columns, in the same order."
        )


def _has_columns(table: Table, names: Sequence[str], notes: list[str]) -> bool:
    """Tell whether the table has all of `names`, and note any that it lacks."""
    present = set(map(fold, table.frame.columns))
    lacking = [name for name in names if fold(name) not in present]
    if lacking:
        notes.append(f"The table has no column {listed(lacking)}.")
    return not lacking


def _points_beside(
    table: Table,
    steps: Steps,
    images: FilePath | None,
    file: str | None,
    embeddings: FilePath | None,
) -> np.ndarray:
    """Return the points of the images or the embeddings that go with a table."""
    if embeddings is not None:
        X = read_embeddings(embeddings, len(table.frame))
        n_features = steps.first_numeric.n_features_in_
        if X.shape[1] != n_features:
            raise InputError(
                f"The embeddings have {X.shape[1]:,} columns, the model's {n_features:,}."
            )
        return X
    if not (images and file):
        raise InputError("Name the column of the images' file names with ", Option("file"), ".")
    return transformed(steps.encoder, read_images(images, table.text(file).to_list()))


def _feature_chunks(
    source: ChunkedTable, first_row: Table, steps: Steps, kinds: Mapping[str, str], notes: list[str]
) -> tuple[list[Any], Callable]:
    """Return the table's rows in chunks, and a function from a chunk to its points and columns."""
    table_names = _match_columns(first_row, list(kinds), notes)
    recipes = steps.encoder.recipes_ if steps.encoder else []
    flags = [
        recipe["column"] for recipe in recipes if recipe.get("categories") == ["false", "true"]
    ]
    kinds = {**kinds, **dict.fromkeys(flags, "flag")}
    if not all(is_kind(first_row.frame[table_names[name]], kinds[name]) for name in kinds):
        # Only a whole column shows how its values are spelled.
        frame = source.read(list(table_names.values())).frame
        frame = pl.DataFrame(_as_kinds(frame, table_names, kinds, notes, first_row.decimal))
        source = InMemoryTable(Table.of(frame))
        table_names = {name: name for name in kinds}
    for recipe in recipes:
        if "categories" in recipe or "levels" in recipe:
            name = table_names[recipe["column"]]
            column = as_kind(source.read([name]).frame[name], kinds[recipe["column"]], [])
            notes += _notes_on_new_categories(column, recipe, steps.encoder)
    transform = partial(_transform, steps._replace(model=None), table_names, kinds)
    return source.chunks(table_names.values(), transform)


def _match_columns(table: Table, names: Sequence[str], notes: list[str]) -> dict[str, str]:
    """Return the table's name for each of the model's columns."""
    try:
        table_names = {name: table.column(name) for name in names}
    except InputError as error:
        raise InputError("The model needs a column that the table lacks. ", *error.parts) from error
    if respelled := [theirs for ours, theirs in table_names.items() if ours != theirs]:
        notes.append(f"Matched to the model's columns, ignoring case: {listed(respelled)}.")
    positions = [table.frame.columns.index(name) for name in table_names.values()]
    if positions != sorted(positions):
        notes.append("The columns are in another order than the model's, and are matched by name.")
    return table_names


def _as_kinds(
    frame: pl.DataFrame,
    table_names: Mapping[str, str],
    kinds: Mapping[str, str],
    notes: list[str],
    decimal: str | None = None,
) -> dict[str, pl.Series]:
    """Return the feature columns with the names and the types that the model knows."""
    return {
        name: as_kind(frame[table_names[name]], kind, notes, decimal)
        for name, kind in kinds.items()
    }


def _transform(
    steps: Steps, table_names: Mapping[str, str], kinds: Mapping[str, str], frame: pl.DataFrame
) -> tuple[np.ndarray, pl.DataFrame]:
    """Return a chunk's points, and its columns under the model's names."""
    columns = _as_kinds(frame, table_names, kinds, [])
    renamed = pl.DataFrame(columns)
    X = as_points(renamed) if steps.encoder is None else transformed(steps.encoder, columns)
    return steps.scale(X), renamed


def _points_only(encode_with_columns: Callable, chunk: Any) -> np.ndarray:
    X, _ = encode_with_columns(chunk)
    return X


def _notes_on_new_categories(column: pl.Series, recipe: dict, encoder: Any) -> Iterator[str]:
    if "levels" in recipe:
        recipe = {**recipe, "categories": [*recipe["levels"], UNKNOWN]}
    column_encoder = copy(encoder)
    column_encoder.recipes_ = [recipe]
    values = column.unique(maintain_order=True)
    is_new = ~transformed(column_encoder, {recipe["column"]: values}).any(axis=1)
    if n_rows := int(column.unique_counts().filter(is_new).sum()):
        first_row = column.arg_unique().filter(is_new)[0] + 1
        yield (
            f"New or rare in {recipe['column']!r}, and so in none of the model's categories: "
            f"{counted(n_rows, 'row')}, first in data row {first_row:,}."
        )


def _read_groups(
    table: Table,
    sensitive: Sequence[str],
    saved_names: Sequence[str],
    grouping: Grouping,
    notes: list[str],
) -> Groups:
    """Apply the model's `grouping` to columns that may have been renamed."""
    names = [table.column(name) for name in sensitive]
    if saved_names and len(names) != len(saved_names):
        raise InputError(f"The model's groups come from {listed(saved_names)}. Name as many.")
    grouping = grouping.renamed(dict(zip(saved_names, names, strict=False)))
    groups, _ = grouping.apply(table, names, notes)
    return groups


def _respelled(groups: Groups, known: Sequence[tuple[str, ...]], notes: list[str]) -> Groups:
    """Return `groups` with the spelling of the `known` group labels, wherever they match."""

    def folded(labels: Sequence[str]) -> tuple[str, ...]:
        return tuple(map(fold_label, labels))

    spellings = {folded(labels): labels for labels in known}
    group_labels = [spellings.get(folded(labels), labels) for labels in groups.group_labels]
    if changed := [group_name(each) for each in groups.group_labels if each not in group_labels]:
        notes.append(f"Matched to the model's groups, ignoring case: {listed(changed)}.")
    return Groups.from_group_labels(groups.codes, group_labels, groups.columns)
