"""The options that name a table and what its rows are compared by, and the loading of both."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from fairweave.cli._groups import GroupOptions
from fairweave.cli._help import under
from fairweave.cli._options import Decimal, Encoding, Exclude, Features, reading, refuse

if TYPE_CHECKING:
    from fairweave.io import Rows
    from fairweave.report import TableSummary

_instead = under("Images or embeddings, in place of columns")

TablePath = Annotated[Path, Argument(metavar="TABLE", help="A CSV, Parquet or Excel file.")]


@dataclass(frozen=True, kw_only=True)
class ReaderOptions:
    """Each field is an option of every command that reads a table of rows."""

    id: Annotated[str | None, Option("--id", metavar="COL", help="The id column.")] = None
    sheet: Annotated[str | None, reading("The sheet of a workbook.")] = None
    separator: Annotated[str | None, reading("The character between cells, or 'tab'.")] = None
    decimal: Decimal = None
    encoding: Encoding = None
    header: Annotated[bool | None, reading("Whether the columns have names.")] = None


@dataclass(frozen=True, kw_only=True)
class RowOptions(ReaderOptions):
    """The options of the commands that turn rows into points."""

    images: Annotated[Path | None, _instead("A folder of images.", metavar="FOLDER")] = None
    file: Annotated[str | None, _instead("The column of their file names.", metavar="COL")] = None
    embeddings: Annotated[
        Path | None, _instead("A .npy or Parquet file, row for row.", metavar="FILE")
    ] = None

    def for_reader(self) -> dict[str, Any]:
        """Return the arguments that `read_rows` and `read_new_rows` share."""
        if self.images is None:
            refuse(self, "needs --images", "file")
        else:
            refuse(self, "cannot go with --images", "embeddings")
        return {each: getattr(self, each) for each in RowOptions.__dataclass_fields__}


@dataclass(frozen=True, kw_only=True)
class TableOptions(RowOptions, GroupOptions):
    """The options of the commands that learn from a table."""

    table: TablePath = field()
    features: Features = None
    exclude: Exclude = None

    @property
    def inputs(self) -> list[Path]:
        """The files that are read."""
        return [self.table, self.embeddings or self.table]


def load(options: TableOptions, **sampling: Any) -> "tuple[Rows, TableSummary]":
    """Read the table, and encode its features. `sampling` goes to `read_rows`."""
    from fairweave.io import read_rows
    from fairweave.report import TableSummary

    if options.images is not None and options.file is None:
        raise BadParameter("--images needs --file, the column of file names.")
    if options.images or options.embeddings:
        refuse(options, "cannot go with --images or --embeddings", "features", "exclude")
    logging.getLogger("fairweave").info("Reading %s", options.table.name)
    rows = read_rows(
        options.table,
        sensitive=options.sensitive,
        grouping=options.grouping(),
        features=options.features,
        exclude=options.exclude,
        **options.for_reader(),
        **sampling,
    )
    return rows, TableSummary.of(options.table.name, rows)
