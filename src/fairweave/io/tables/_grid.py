"""From a grid of text cells to a table with named and typed columns."""

from collections.abc import Sequence

import polars as pl

from fairweave.io.tables._frames import find_columns
from fairweave.io.tables._header_footer import find_table
from fairweave.io.tables._inference import infer_types
from fairweave.io.tables._table import Table


def table_in_grid(
    grid: pl.DataFrame,
    text_columns: Sequence[str | int],
    header: bool | None,
    decimal: str | None,
    separator: str | None,
    notes: list[str],
) -> Table:
    """Find the table among the text cells of a file or a sheet, and infer its columns' types."""
    expected_names = [name for name in text_columns if isinstance(name, str)]
    cells = find_table(grid, header, expected_names, notes)
    frame = infer_types(cells, find_columns(text_columns, cells.columns), decimal, separator, notes)
    return Table(frame, cells, tuple(notes), decimal, separator)
