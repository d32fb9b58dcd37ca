"""Find and open Parquet files. Nothing else in the package reads a user's Parquet."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import polars as pl

from fairweave.errors import InputError
from fairweave.io._output import FilePath
from fairweave.io.tables._limits import check_shape

PARQUET_SIGNATURE = b"PAR1"


def is_parquet(path: FilePath) -> bool:
    """Tell whether `path` is a Parquet file, going by its content, or a folder that holds some."""
    path = Path(path)
    try:
        if not path.is_file():  # Looking into a pipe would use it up.
            return path.is_dir() and bool(parquet_files(path))
        with path.open("rb") as file:
            return file.read(len(PARQUET_SIGNATURE)) == PARQUET_SIGNATURE
    except OSError:
        return False


def parquet_files(folder: Path) -> list[Path]:
    """Return a folder's Parquet files, with part.2 before part.10, and without hidden ones."""

    def is_hidden(file: Path) -> bool:
        return any(name.startswith((".", "_")) for name in file.relative_to(folder).parts)

    def natural_order(file: Path) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file))

    files = (file for file in folder.rglob("*.parquet") if file.is_file() and not is_hidden(file))
    return sorted(files, key=natural_order)


@contextmanager
def scan_parquet(file: Path | bytes) -> Iterator[pl.LazyFrame]:
    """Yield a lazy frame of a file or of its content. Collect it inside the block."""
    try:
        yield pl.scan_parquet(BytesIO(file) if isinstance(file, bytes) else file, glob=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError("The Parquet file is damaged. Get a new copy.") from error


def count_rows(scan: pl.LazyFrame) -> int:
    """Return the number of rows, which the file's footer gives."""
    return scan.select(pl.len()).collect().item()


def read_parquet(file: Path | bytes) -> pl.DataFrame:
    """Return a whole file with its own types, unless it passes a limit on size."""
    with scan_parquet(file) as scan:
        check_shape(count_rows(scan), len(scan.collect_schema()))
        return scan.collect()
