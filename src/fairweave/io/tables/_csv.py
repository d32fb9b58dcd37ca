"""CSV that a spreadsheet shows as text, and that reads back unchanged."""

from pathlib import Path

import polars as pl
import polars.selectors as cs

from fairweave.io.tables._pattern_names import unescape_names

# Text that a spreadsheet would run gains a leading apostrophe. So does such text that already
# has apostrophes, so that taking one off always restores the original.
FORMULA = r"['\s]*[=+\-@\uff1d\uff0b\uff0d\uff20]"
NEGATIVE_NUMBER = r"^-\d+(?:\.\d+)?$"
ROWS_PER_WRITE = 2**18


def csv_bytes(frame: pl.DataFrame) -> bytes:
    """Return `frame` as UTF-8 CSV in which no cell or column name is a formula.

    Parameters
    ----------
    frame : polars.DataFrame

    Returns
    -------
    bytes
        Text that starts with =, +, - or @ has gained an apostrophe, which `read_table` takes off.

    Examples
    --------
    >>> import polars as pl
    >>> csv_bytes(pl.DataFrame({"id": ["007", "=1+1"]}))
    b"id\\n007\\n'=1+1\\n"
    """
    texts = cs.string() | cs.categorical() | cs.enum()
    safe = frame.with_columns(escape_formulas(texts.cast(pl.String)))
    names = pl.lit(pl.Series(unescape_names(frame).columns))
    safe.columns = pl.select(escape_formulas(names)).to_series().to_list()
    return safe.write_csv().encode()


def write_csv(frame: pl.DataFrame, path: Path) -> None:
    """Write `csv_bytes(frame)` to a file, without ever holding all of the text."""
    with path.open("wb") as file:
        header_size = file.write(csv_bytes(frame.clear()))
        for rows in frame.iter_slices(ROWS_PER_WRITE):
            file.write(csv_bytes(rows)[header_size:])


def escape_formulas(text: pl.Expr) -> pl.Expr:
    """Put an apostrophe before text that would run as a formula."""
    marked = text.str.replace(f"^({FORMULA})", "'${1}")
    return pl.when(~text.str.contains(NEGATIVE_NUMBER)).then(marked).otherwise(text)


def unescape_formulas(text: pl.Expr) -> pl.Expr:
    """Undo `escape_formulas`."""
    return text.str.replace(f"^'({FORMULA})", "${1}")
