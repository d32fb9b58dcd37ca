"""ARFF, the format of Weka and OpenML."""

import csv
import re
from io import StringIO

import numpy as np
import polars as pl

from fairweave.errors import InputError
from fairweave.io.tables._errors import CellError

_OPENING = re.compile(rb"(?:\s|%[^\n]*\n)*+@relation\s", re.IGNORECASE)
_SPARSE_ROW = re.compile(r"^[ \t]*\{", re.MULTILINE)
_ATTRIBUTE = re.compile(r"^@attribute", re.IGNORECASE | re.MULTILINE)
_DATA = re.compile(r"^@data.*", re.IGNORECASE | re.MULTILINE)
_FIRST_QUOTE = re.compile(r"""^[^%'"\n]*(['"])""", re.MULTILINE)
_RELATIONAL = re.compile(r"^[ \t]*@attribute\s.*\srelational\s*$", re.IGNORECASE | re.MULTILINE)
_SAVE_AS_CSV = "Save it as CSV."


def is_arff(data: bytes) -> bool:
    """Tell whether the text opens with @relation, after any comments."""
    return _OPENING.match(data) is not None


def read_arff(text: str, notes: list[str]) -> pl.DataFrame:
    """Return the rows, with nominal attributes as categories."""
    from scipy.io import arff

    if _SPARSE_ROW.search(text):
        raise InputError(f"It is sparse ARFF, which is not read. {_SAVE_AS_CSV}")
    if _RELATIONAL.search(text):
        raise InputError(f"ARFF with relational attributes is not read. {_SAVE_AS_CSV}")
    lines = "\n".join(line.strip() for line in _escape(text).splitlines())
    try:
        rows, attributes = arff.loadarff(StringIO(_with_sample_row(lines)))
    except InputError:
        raise
    except NotImplementedError as error:
        raise InputError(f"ARFF with string attributes is not read. {_SAVE_AS_CSV}") from error
    except (IndexError, StopIteration) as error:
        raise InputError("The ARFF file is cut short, or a row lacks cells. Correct it.") from error
    except (arff.ArffError, csv.Error, ValueError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"It is not valid ARFF ({cause}). Correct it.") from error
    notes.append("Read as ARFF.")
    return pl.DataFrame({_unescape(name): _column(rows[name][1:]) for name in attributes.names()})


def _with_sample_row(text: str) -> str:
    """Open the data with a row of quoted missing values. SciPy learns the quotes from that row."""
    found = _DATA.search(text)
    if found is None:
        raise InputError("The ARFF file has no @data section. Get a new copy.")
    header, body = text[: found.end()], text[found.end() :]
    first_quote = _FIRST_QUOTE.search(body)
    quote = "'" if first_quote is None else first_quote[1]
    separator = ", " if "," in body else "\t"
    n_attributes = len(_ATTRIBUTE.findall(header))
    _refuse_extra_cells(body, separator[0], quote, n_attributes)
    row = separator.join([f"{quote}?{quote}"] * n_attributes)
    return f"{header}\n{row}{body}"


def _refuse_extra_cells(body: str, separator: str, quote: str, n_attributes: int) -> None:
    """Refuse a row with more cells than attributes, which SciPy would drop in silence."""
    lines = (line for line in body.split("\n") if line and not line.startswith("%"))
    rows = csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=True)
    for position, cells in enumerate(rows):
        if any(cells[n_attributes:]):
            raise CellError(position, "has more cells than there are attributes. Correct it.")


def _column(cells: np.ndarray) -> pl.Series:
    if cells.dtype.kind == "S":
        texts = pl.Series(cells.astype(str)).replace("?", None)
        unescaped = {text: _unescape(text) for text in texts.drop_nulls().unique()}
        return texts.replace(unescaped).cast(pl.Categorical)
    if cells.dtype.kind == "M":
        return pl.Series(cells.astype("datetime64[us]"))
    numbers = pl.Series(np.ascontiguousarray(cells), nan_to_null=True)
    integers = numbers.cast(pl.Int64, strict=False)
    return integers if integers.cast(pl.Float64).equals(numbers) else numbers


def _escape(text: str) -> str:
    """Spell other characters than ASCII by their numbers, since SciPy holds values as bytes."""
    return re.sub(r"[^\x00-\x7f]", lambda found: f"&#{ord(found[0])};", text)


def _unescape(text: str) -> str:
    return re.sub(r"&#(\d{3,6});", lambda found: chr(int(found[1])), text)
