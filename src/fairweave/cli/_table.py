"""The options that name a table and its columns, and the loading of that table."""

import inspect
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from fairweave.cli._options import Decimal, Encoding, Exclude, Features, Sensitive
from fairweave.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    import polars as pl

    from fairweave.groups import Groups
    from fairweave.io import Table
    from fairweave.preprocessing import TableEncoder
    from fairweave.report import TableSummary


@dataclass(frozen=True)
class TableOptions:
    """Each field is an argument or option of every command that reads a table."""

    table: Annotated[Path, Argument(metavar="TABLE", help="A CSV, Parquet or Excel file.")]
    sensitive: Sensitive
    id: Annotated[str | None, Option("--id", metavar="COL", help="The id column.")] = None
    features: Features = None
    exclude: Exclude = None
    sheet: Annotated[str | None, Option(help="The sheet of a workbook.")] = None
    separator: Annotated[str | None, Option(help="The character between cells, or 'tab'.")] = None
    decimal: Decimal = None
    encoding: Encoding = None
    header: Annotated[bool | None, Option(help="Whether the columns have names.")] = None


def with_table_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of the command's first parameter, a dataclass, in its place."""
    first, *own = inspect.signature(command).parameters.values()
    shared = inspect.signature(first.annotation).parameters

    @wraps(command)
    def run(**values: Any) -> None:
        command(first.annotation(**{name: values.pop(name) for name in shared}), **values)

    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*shared.values(), *own)]
    parameters.sort(key=lambda each: each.default is not each.empty)
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


@dataclass(frozen=True)
class LoadedTable:
    """A table as the library takes it. Without an id column, `ids` numbers the rows from 1."""

    X: "np.ndarray"
    groups: "Groups"
    ids: "pl.Series"
    encoder: "TableEncoder"
    summary: "TableSummary"


def load(options: TableOptions) -> LoadedTable:
    """Read the table, and encode its features."""
    import polars as pl

    from fairweave.io import read_table

    log = logging.getLogger("fairweave")
    log.info("Reading %s", options.table.name)
    table = read_table(
        options.table,
        text_columns=options.sensitive + ([] if options.id is None else [options.id]),
        sheet=options.sheet,
        separator=options.separator,
        decimal=options.decimal,
        encoding=options.encoding,
        header=options.header,
    )
    frame, groups = table.frame, table.groups(options.sensitive)
    id_column = None if options.id is None else table.column(options.id)
    if id_column in groups.columns:
        raise InputError(f"{id_column!r} cannot be both the id and a sensitive column.")
    features, exclude = find_columns(table, options.features), find_columns(table, options.exclude)

    log.info("Encoding the columns")
    from fairweave.preprocessing import TableEncoder
    from fairweave.report import TableSummary

    reserved = [name for name in (*groups.columns, id_column) if name and name not in features]
    candidates = frame.drop(reserved)
    exclude = [name for name in exclude if name not in reserved]
    encoder = TableEncoder(features=features or None, exclude=exclude).fit(candidates)
    summary = TableSummary(
        name=options.table.name,
        n_rows=len(frame),
        sensitive=groups.columns,
        id=id_column,
        notes=table.notes,
        columns=tuple(encoder.decisions_),
    )
    numbers = pl.int_range(1, len(frame) + 1, eager=True).alias("row")
    ids = numbers if id_column is None else frame[id_column]
    return LoadedTable(encoder.transform(candidates), groups, ids, encoder, summary)


def find_columns(table: "Table", typed: Sequence[str] | None) -> list[str]:
    """Return the columns meant. Commas part names, unless they belong to one."""
    lists = ([text] if text in table.frame.columns else text.split(",") for text in typed or ())
    return [table.column(name) for names in lists for name in names]
