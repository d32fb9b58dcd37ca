"""CSV that a spreadsheet shows as text, and that reads back unchanged."""

import polars as pl
import polars.selectors as cs

# Text that a spreadsheet would run gains a leading apostrophe. So does such text that already
# has apostrophes, so that taking one off always restores the original.
FORMULA = r"['\s]*[=+\-@\uff1d\uff0b\uff0d\uff20]"
NEGATIVE_NUMBER = r"^-\d+(?:\.\d+)?$"


def csv_bytes(frame: pl.DataFrame) -> bytes:
    """Return `frame` as UTF-8 CSV in which no cell or column name is a formula.

    Examples
    --------
    >>> csv_bytes(pl.DataFrame({"id": ["007", "=1+1"]}))
    b"id\\n007\\n'=1+1\\n"
    """
    texts = cs.string() | cs.categorical() | cs.enum()
    safe = frame.with_columns(disarmed(texts.cast(pl.String)))
    safe.columns = pl.select(disarmed(pl.lit(pl.Series(frame.columns)))).to_series().to_list()
    return safe.write_csv().encode()


def disarmed(text: pl.Expr) -> pl.Expr:
    """Put an apostrophe before text that would run as a formula."""
    marked = text.str.replace(f"^({FORMULA})", "'${1}")
    return pl.when(~text.str.contains(NEGATIVE_NUMBER)).then(marked).otherwise(text)


def disarmed_to_typed(text: pl.Expr) -> pl.Expr:
    """Undo `disarmed`."""
    return text.str.replace(f"^'({FORMULA})", "${1}")
