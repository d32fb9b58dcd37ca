"""Read a table as a saved clustering model knows its columns."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from fairweave._inputs.wording import counted, fold, listed
from fairweave.errors import InputError
from fairweave.io._output import Place
from fairweave.io._rows import Rows, Whole
from fairweave.io.models._layout import Bundle
from fairweave.io.tables._embeddings import read_embeddings
from fairweave.io.tables._grouping import Grouping
from fairweave.io.tables._images import read_images
from fairweave.io.tables._source import InMemory, Source, encoded_blocks, in_blocks, open_source
from fairweave.io.tables._table import Table
from fairweave.io.tables._types import as_kind, is_kind

if TYPE_CHECKING:
    from fairweave._inputs.groups import Groups

_REMEDIES = {
    "columns": "Leave out --images and --embeddings.",
    "images": "Give their folder with --images.",
    "embeddings": "Give those of the new rows with --embeddings.",
}


def read_new_rows(
    path: Place,
    bundle: Bundle,
    *,
    sensitive: Sequence[str] = (),
    id: str | None = None,
    images: Place | None = None,
    file: str | None = None,
    embeddings: Place | None = None,
    streamed: bool = False,
    **options: Any,
) -> Rows:
    """Read rows for a model to assign. Columns are found by name, in any order and letter case.

    The arguments are those of `read_rows`. `sensitive`, `id` and `file` default to the model's,
    and the table may lack the first two of those. If `streamed`, `Rows.X` is left empty, and
    `Rows.whole` reads and encodes one block at a time.
    """
    source, kinds, width = _expected(bundle)
    if source != ("images" if images else "embeddings" if embeddings else "columns"):
        raise InputError(f"The model compares rows by their {source}. {_REMEDIES[source]}")
    if width and options.get("header") is None:
        options["header"] = False
    file = file or bundle.extras.get("file")
    texts = [name for name, kind in kinds.items() if kind == "text"]
    opened = open_source(path, [*texts, *sensitive, *filter(None, [id, file])], **options)
    outline = opened.take(np.arange(1))
    if width and not outline.has_header and outline.frame.width != width:
        raise InputError(
            f"The model knows its {width:,} columns by position, and this table has "
            f"{outline.frame.width:,}. Give it the same columns, in the same order."
        )
    notes = list(outline.notes)
    id, file = id or _present(outline, [bundle.id or ""], notes), file and outline.column(file)
    if source == "columns":
        blocks, encode = _features(opened, outline, bundle.encoder, kinds, notes)
    if not sensitive and _present(outline, bundle.sensitive, notes):
        sensitive = bundle.sensitive
    table = opened.read([*sensitive, *filter(None, [id, file])] or outline.frame.columns[:1])
    if source != "columns":
        blocks, encode = in_blocks(_points(table, bundle, images, file, embeddings)), np.asarray
    groups = _groups(table, bundle, sensitive, notes) if sensitive else None
    id = id and table.column(id)
    if groups is not None and id in groups.columns:
        raise InputError(f"{id!r} cannot be both the id and a sensitive column.")
    X = np.empty((0, 0)) if streamed else np.vstack(list(map(encode, blocks)))
    whole = Whole(groups, table, blocks, encode) if streamed else None
    return Rows(X, groups, table, id, file, source, bundle.encoder, tuple(notes), whole=whole)


def _points(
    table: Table, bundle: Bundle, images: Place | None, file: str | None, embeddings: Place | None
) -> np.ndarray:
    if images and file:
        return bundle.encoder.transform(read_images(images, table.text(file).to_list()))
    X, wanted = read_embeddings(embeddings or "", len(table.frame)), bundle.model.n_features_in_
    if X.shape[1] != wanted:
        raise InputError(f"The embeddings have {X.shape[1]:,} columns, the model's {wanted:,}.")
    return X


def _expected(bundle: Bundle) -> tuple[str, dict[str, str], int | None]:
    """Return the source of the features, each column's kind, and the width of a nameless table."""
    if "source" in bundle.extras:
        return bundle.extras["source"], bundle.extras["kinds"], bundle.extras["unnamed_columns"]
    if hasattr(bundle.encoder, "recipes_"):  # It was saved from Python.
        recipes = bundle.encoder.recipes_
        return (
            "columns",
            {r["column"]: "text" if "categories" in r else "any" for r in recipes},
            None,
        )
    return "embeddings" if bundle.encoder is None else "images", {}, None


def _present(table: Table, names: Sequence[str], notes: list[str]) -> str | None:
    """Return the first of `names` if the table has them all, and note any that it lacks."""
    there = set(map(fold, table.frame.columns))
    if lacking := [name for name in names if name and fold(name) not in there]:
        notes.append(f"The table has no column {listed(lacking)}.")
    return None if lacking else next(iter(names), None) or None


def _features(
    source: Source, table: Table, encoder: Any, kinds: dict[str, str], notes: list[str]
) -> tuple[list[Any], Callable]:
    """Return the `encoded_blocks` of a source whose first row is `table`."""
    try:
        found = {name: table.column(name) for name in kinds}
    except InputError as error:
        raise InputError(f"The model needs a column that the table lacks. {error}") from error
    if respelled := [theirs for ours, theirs in found.items() if ours != theirs]:
        notes.append(f"Matched to the model's columns, ignoring case: {listed(respelled)}.")
    if list(found.values()) != sorted(found.values(), key=table.frame.columns.index):
        notes.append("The columns are in another order than the model's, and are matched by name.")
    flags = (r["column"] for r in encoder.recipes_ if r.get("categories") == ["false", "true"])
    kinds = kinds | dict.fromkeys(flags, "flag")
    if not all(is_kind(table.frame[found[name]], kinds[name]) for name in kinds):
        # Only a whole column shows how its values are spelled.
        frame = source.read(list(found.values())).frame
        frame = pl.DataFrame(
            {name: as_kind(frame[found[name]], kinds[name], notes) for name in kinds}
        )
        source, found = InMemory(Table(frame, frame)), {name: name for name in kinds}
    for recipe in (recipe for recipe in encoder.recipes_ if "categories" in recipe):
        name, kind = found[recipe["column"]], kinds[recipe["column"]]
        column = as_kind(source.read([name]).frame[name], kind, [])
        notes += _new_categories(column, recipe, encoder)
    return encoded_blocks(source, found.values(), partial(_transform, encoder, found, kinds))


def _transform(encoder: Any, found: dict, kinds: dict, frame: pl.DataFrame) -> np.ndarray:
    return encoder.transform({name: as_kind(frame[found[name]], kinds[name], []) for name in kinds})


def _new_categories(column: pl.Series, recipe: dict, encoder: Any) -> Iterator[str]:
    name, values, alone = recipe["column"], column.unique(maintain_order=True), copy(encoder)
    alone.recipes_ = [recipe]
    is_new = ~alone.transform({name: values}).any(axis=1)
    if n_rows := int(column.unique_counts().filter(is_new).sum()):
        names = values.filter(is_new).cast(pl.String).fill_null("unknown").to_list()
        yield (
            f"New or rare in {name!r}, and so in none of the model's categories: "
            f"{listed(names)} ({counted(n_rows, 'row')})."
        )


def _groups(table: Table, bundle: Bundle, sensitive: Sequence[str], notes: list[str]) -> Groups:
    """Return the groups, spelled as the model spells them."""
    names = [table.column(name) for name in sensitive]
    if bundle.sensitive and len(names) != len(bundle.sensitive):
        raise InputError(f"The model's groups come from {listed(bundle.sensitive)}. Name as many.")
    grouping = Grouping(**bundle.extras.get("grouping", {}))
    grouping = grouping.renamed(dict(zip(bundle.sensitive, names, strict=False)))
    groups, _ = grouping.apply(table, names, notes)

    def loose(name: str) -> tuple[str, ...]:
        return tuple(fold(part).removesuffix(".") for part in name.split(" & "))

    known = {loose(name): name for name in bundle.model.assigner_.groups}
    spelled = tuple(known.get(loose(name), name) for name in groups.names)
    if respelled := [name for name in groups.names if name not in spelled]:
        notes.append(f"Matched to the model's groups, ignoring case: {listed(respelled)}.")
    labels = [name.split(" & ", len(names) - 1) for name in spelled]
    return type(groups).from_group_labels(groups.codes, labels, groups.columns)
