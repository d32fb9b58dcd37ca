"""The options that name a table, and what its rows are compared by."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fairweave.cli._help import under
from fairweave.cli._options import Decimal, Encoding, reading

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
