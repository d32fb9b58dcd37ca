"""Open one Parquet file. Nothing else in the package reads a user's Parquet."""

import json
import os
import re
from base64 import b64decode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from threading import Lock
from typing import Any, Self

import polars as pl
import polars.selectors as cs

from fairweave._inputs.wording import listed
from fairweave.errors import InputError
from fairweave.io.tables._arrow_types import as_categories, can_read, to_plain_type
from fairweave.io.tables._limits import check_shape

PARQUET_SIGNATURE = b"PAR1"

# polars knows time zones by name or in whole hours, and panics at one such as +05:30.
_ZONE_WITH_MINUTES = re.compile(rb"[+-]\d\d:(?!00)\d\d\x00")
_ACCEPT_ANY_ZONE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"
_ENVIRONMENT_LOCK = Lock()


@dataclass(eq=False)
class ParquetFile:
    """What a file's footer says, and the way to its rows. It can be sent to a worker.

    Attributes
    ----------
    source : Path or bytes
        The file, or its content.
    n_rows : int
    schema : dict of str to polars type
        The columns that `read` gives.
    notes : list of str
        On any column that it does not give.
    """

    source: Path | bytes
    n_rows: int = 0
    schema: dict[str, pl.DataType] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    _has_zone_with_minutes: bool = False
    _stored_types: dict[str, pl.DataType] | None = None
    _categories: list[str] = field(default_factory=list)
    _ranges: dict[str, range] = field(default_factory=dict)

    @classmethod
    def open(cls, source: Path | bytes) -> Self:
        """Read the footer of a file."""
        file = cls(source)
        with _reporting_damage():
            metadata = pl.read_parquet_metadata(file._stream())
            arrow_schema = b64decode(metadata.get("ARROW:schema", ""))
            pandas_metadata = json.loads(metadata.get("pandas", "{}"))
        file._has_zone_with_minutes = _ZONE_WITH_MINUTES.search(arrow_schema) is not None
        with file._scan() as scan:
            file.n_rows = scan.select(pl.len()).collect().item()
            stored = scan.collect_schema()
        if not arrow_schema:
            file._stored_types = _in_microseconds(stored)
        if unreadable := [name for name, dtype in stored.items() if not can_read(dtype)]:
            file.notes.append(f"Left out, as their type cannot be read: {listed(unreadable)}.")
        file._use_pandas_metadata(pandas_metadata, stored)
        names = [name for name in [*stored, *file._ranges] if name not in unreadable]
        file.schema = dict(file.read(names, 0, 0).schema)
        return file

    def read(self, columns: Sequence[str], start: int, n_rows: int) -> pl.DataFrame:
        """Return these columns of a run of rows."""
        stored = [name for name in columns if name not in self._ranges]
        with self._scan() as scan:
            frame = scan.slice(start, n_rows).select(cs.by_name(stored)).collect()
            found = {column.name: to_plain_type(column) for column in frame}
        if stored and len(frame) != n_rows:
            raise InputError("The file changed while it was read. Try again.")
        for name in self._categories:
            if name in found and found[name].dtype.is_numeric():
                found[name] = as_categories(found[name])
        for name, labels in self._ranges.items():
            run = labels[start : start + n_rows]
            found[name] = pl.int_range(run.start, run.stop, run.step, eager=True)
        return pl.DataFrame({name: found[name] for name in columns})

    def _use_pandas_metadata(self, metadata: dict[str, Any], stored: pl.Schema) -> None:
        """Find what pandas stores beside the columns: categories, and an index that is a range."""
        for column in metadata.get("columns", []):
            if column.get("pandas_type") != "categorical":
                continue
            name = column.get("field_name")
            if not column["metadata"]["ordered"]:
                self._categories.append(name)
            elif stored.get(name) == pl.Categorical:  # Ordered numbers keep their order as numbers.
                self.notes.append(
                    f"The order of the categories in {name!r} cannot be read from Parquet. "
                    "Declare it, or pass the data frame itself."
                )
        for level in metadata.get("index_columns", []):
            if not isinstance(level, dict) or level["name"] is None or level["name"] in stored:
                continue
            labels = range(level["start"], level["stop"], level["step"])
            if len(labels) == self.n_rows:
                self._ranges[str(level["name"])] = labels
            else:  # The parts of a partitioned frame each describe the index of the whole.
                self.notes.append(
                    f"The index {level['name']!r} was not saved with the rows. "
                    "To keep it, call reset_index() before to_parquet()."
                )

    def _stream(self) -> Path | BytesIO:
        return BytesIO(self.source) if isinstance(self.source, bytes) else self.source

    @contextmanager
    def _scan(self) -> Iterator[pl.LazyFrame]:
        """Yield a lazy frame of the file. Collect it inside the block."""
        zones = _accepting_any_zone() if self._has_zone_with_minutes else nullcontext()
        with _reporting_damage(), zones:
            yield pl.scan_parquet(
                self._stream(),
                glob=False,
                hive_partitioning=False,
                schema=self._stored_types,
                cast_options=pl.ScanCastOptions(datetime_cast="nanosecond-downcast"),
            )


def read_parquet(content: bytes, notes: list[str]) -> pl.DataFrame:
    """Return a whole file with its own types, unless it passes a limit on size."""
    file = ParquetFile.open(content)
    check_shape(file.n_rows, len(file.schema))
    notes += file.notes
    return file.read(list(file.schema), 0, file.n_rows)


def has_parquet_signature(path: Path) -> bool:
    """Tell whether a regular file begins as Parquet does."""
    with path.open("rb") as file:
        return file.read(len(PARQUET_SIGNATURE)) == PARQUET_SIGNATURE


def _in_microseconds(schema: pl.Schema) -> dict[str, pl.DataType] | None:
    """Return the schema with its times in microseconds, or None if none is in nanoseconds.

    polars reads Spark's INT96 times as nanoseconds, which reach only from 1677 to 2262.
    """
    changed = {
        name: pl.Datetime("us", dtype.time_zone)
        for name, dtype in schema.items()
        if isinstance(dtype, pl.Datetime) and dtype.time_unit == "ns"
    }
    return {**schema, **changed} if changed else None


@contextmanager
def _reporting_damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except pl.exceptions.DuplicateError as error:
        raise InputError("Several of its columns have the same name. Rename them.") from error
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError) as error:
        raise InputError("The Parquet file is damaged. Get a new copy.") from error


@contextmanager
def _accepting_any_zone() -> Iterator[None]:
    """Switch off polars' check of time zones, which only the environment can do."""
    with _ENVIRONMENT_LOCK:
        before = os.environ.get(_ACCEPT_ANY_ZONE)
        os.environ[_ACCEPT_ANY_ZONE] = "1"
        try:
            yield
        finally:
            if before is None:
                del os.environ[_ACCEPT_ANY_ZONE]
            else:
                os.environ[_ACCEPT_ANY_ZONE] = before
