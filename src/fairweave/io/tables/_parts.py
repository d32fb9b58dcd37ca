"""Parquet files cut into parts, each of which reads its own rows, here or on a worker."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from fairweave.errors import InputError
from fairweave.io._output import Place
from fairweave.io.tables._errors import NO_ROWS
from fairweave.io.tables._read import PARQUET

PART_ROWS = 2**20


@dataclass(frozen=True)
class Part:
    """A run of rows in one Parquet file.

    Attributes
    ----------
    path : pathlib.Path
        Absolute, and the same on every worker.
    start, n_rows : int
        Where the run begins in its file, and its length.
    first_row : int
        Where it begins in the whole table, counted from 0.
    """

    path: Path
    start: int
    n_rows: int
    first_row: int

    def read(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        """Return the rows, with the file's own types. By default, all columns."""
        with _scanning(self.path) as scan:
            scan = scan.slice(self.start, self.n_rows)
            frame = (
                scan if columns is None else scan.select(pl.selectors.by_name(columns))
            ).collect()
        if len(frame) != self.n_rows:
            raise InputError(f"{self.path.name!r} changed while it was read. Try again.")
        return frame


def is_parquet(path: Place) -> bool:
    """Say whether `path` is a Parquet file, going by its content, or a folder that holds some."""
    path = Path(path)
    try:
        if not path.is_file():  # Looking into a pipe would use it up.
            return path.is_dir() and bool(_files(path))
        with path.open("rb") as file:
            return file.read(len(PARQUET)) == PARQUET
    except OSError:
        return False


def parquet_parts(path: Place, size: int | None = None) -> list[Part]:
    """Cut a Parquet file, or a folder of them in order of name, into parts of up to `size` rows.

    Only the files' footers are read. The cut does not depend on the workers, so no result does.
    """
    path, size = Path(path).resolve(), size or PART_ROWS
    parts: list[Part] = []
    n_before, first_schema = 0, None
    for file in _files(path) if path.is_dir() else [path]:
        with _scanning(file) as scan:
            n_rows, schema = scan.select(pl.len()).collect().item(), scan.collect_schema()
        if n_rows and schema != (first_schema := first_schema or schema):
            raise InputError(
                f"{file.name!r} and {parts[0].path.name!r} differ in their columns or types. "
                "Keep only one table in the folder."
            )
        for start in range(0, n_rows, size):
            parts.append(Part(file, start, min(size, n_rows - start), n_before + start))
        n_before += n_rows
    if not parts:
        raise InputError(f"Cannot read {path.name!r}. {NO_ROWS}")
    return parts


def _files(folder: Path) -> list[Path]:
    """Return the Parquet files, with part.2 before part.10, and without hidden ones."""
    files = (
        file
        for file in folder.rglob("*.parquet")
        if file.is_file() and not any(n[0] in "._" for n in file.relative_to(folder).parts)
    )
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)))


@contextmanager
def _scanning(path: Path) -> Iterator[pl.LazyFrame]:
    if not path.is_file():
        raise InputError(f"Cannot find {str(path)!r}. Every worker must see it at that path.")
    try:
        yield pl.scan_parquet(path, glob=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(
            f"Cannot read {path.name!r}. The Parquet file is damaged. Get a new copy."
        ) from error
