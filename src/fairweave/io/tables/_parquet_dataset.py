"""A table that is stored as one Parquet file, or as a folder of them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, Self
from urllib.parse import unquote

import polars as pl

from fairweave._inputs.wording import counted, listed
from fairweave.errors import InputError
from fairweave.io._output import FilePath
from fairweave.io.tables._errors import NO_ROWS, NoRowsError, reading
from fairweave.io.tables._limits import check_shape
from fairweave.io.tables._parquet import ParquetFile, has_parquet_signature

NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"

# These keep deleted and outdated rows among their files. Only a log says which rows count.
VERSIONED_TABLES = {
    "_delta_log": "a Delta Lake table",
    ".hoodie": "a Hudi table",
    "metadata/*.metadata.json": "an Iceberg table",
}
ONE_TABLE = "Keep only one table in the folder."


@dataclass(frozen=True, eq=False)
class ParquetPart:
    """One file of a table. It can be sent to a worker.

    Attributes
    ----------
    name : str
        The path of the file within its folder.
    path : Path
    file : ParquetFile
    partition : dict
        The values that folders such as `region=north` give to all of its rows.
    schema : dict of str to polars type
        The columns of the whole table.
    """

    name: str
    path: Path
    file: ParquetFile
    partition: dict[str, Any]
    schema: dict[str, pl.DataType]

    def read(self, columns: Sequence[str] | None, start: int, n_rows: int) -> pl.DataFrame:
        """Return a run of rows, with the types of the whole table. By default, all columns."""
        if not self.path.is_file():
            raise InputError(
                f"Cannot find {str(self.path)!r}. Every worker must see it at that path."
            )
        names = list(self.schema if columns is None else columns)
        with reading(self.name):
            stored = self.file.read([n for n in names if n not in self.partition], start, n_rows)
        found = stored.to_dict()
        for name in self.partition.keys() & names:
            found[name] = pl.repeat(self.partition[name], n_rows, eager=True)
        return pl.DataFrame({name: found[name].cast(self.schema[name]) for name in names})


@dataclass(frozen=True)
class ParquetDataset:
    """The parts of a table that have rows, in order of name, and notes on how they were found."""

    parts: list[ParquetPart]
    notes: tuple[str, ...]

    @classmethod
    def open(cls, path: Path) -> Self:
        """Read the footer of a file, or of each file in a folder and the folders below it."""
        notes: list[str] = []
        is_folder = path.is_dir()
        root = path.resolve()
        paths = _find_files(root, notes) if is_folder else {path.name: root}
        files = {}
        for name, file_path in paths.items():
            with reading(name) if is_folder else nullcontext():
                file = ParquetFile.open(file_path)
            if file.n_rows:
                files[name] = file
                notes += file.notes
        if not files:
            raise NoRowsError(NO_ROWS)
        schema = _common_schema(files)
        partitions = _partition_columns(list(files), stored=schema)
        if partitions:
            notes.append(f"Columns taken from the names of folders: {listed(list(partitions))}.")
        schema |= {key: column.dtype for key, column in partitions.items()}
        parts = []
        for position, (name, file) in enumerate(files.items()):
            partition = {key: column[position] for key, column in partitions.items()}
            parts.append(ParquetPart(name, paths[name], file, partition, schema))
        return cls(parts, tuple(dict.fromkeys(notes)))

    def read(self) -> pl.DataFrame:
        """Return the whole table with its own types, unless it passes a limit on size."""
        check_shape(sum(part.file.n_rows for part in self.parts), len(self.parts[0].schema))
        return pl.concat(part.read(None, 0, part.file.n_rows) for part in self.parts)


def is_parquet(path: FilePath) -> bool:
    """Tell whether `path` is a folder, which only Parquet may be, or a Parquet file."""
    path = Path(path)
    try:
        # Looking into a pipe would use it up.
        return path.is_dir() or (path.is_file() and has_parquet_signature(path))
    except OSError:
        return False


def _find_files(folder: Path, notes: list[str]) -> dict[str, Path]:
    """Return the Parquet files under a folder by their paths in it, with part.2 before part.10."""
    parquet = {}
    others = []
    try:
        for parent in folder.parents:
            _refuse_versioned_table(parent)
        for path in _walk(folder, visited=set()):
            name = path.relative_to(folder).as_posix()
            # Hive's files have no suffix. One that has it and no signature is a damaged part.
            if path.suffix == ".parquet" or (path.is_file() and has_parquet_signature(path)):
                parquet[name] = path
            else:
                others.append(name)
    except OSError as error:
        raise InputError(f"{error.strerror}: {error.filename!r}. Check the path.") from error
    if not parquet:
        raise InputError(
            "It is a folder without Parquet files. Name one file, or save the parts as Parquet."
        )
    if others:
        notes.append(f"Skipped {counted(len(others), 'file')} in the folder: not Parquet.")
    return {name: parquet[name] for name in sorted(parquet, key=_natural_order)}


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    """Yield the files under a folder, but no markers such as _SUCCESS and no checksums."""
    if folder.resolve() in visited:  # A link has led back here.
        return
    visited.add(folder.resolve())
    _refuse_versioned_table(folder)
    for path in sorted(folder.iterdir()):
        if path.name == "_temporary" and any(path.rglob("part-*")):
            raise InputError(
                "It holds '_temporary', so the job that writes it has not finished. "
                "Wait for the job, or run it again."
            )
        if path.name.startswith(".") or (path.name.startswith("_") and "=" not in path.name):
            continue
        yield from _walk(path, visited) if path.is_dir() else [path]


def _refuse_versioned_table(folder: Path) -> None:
    for marker, kind in VERSIONED_TABLES.items():
        if any(folder.glob(marker)):
            raise InputError(
                f"{folder.name!r} is {kind}, whose files also hold deleted rows. "
                "Export its current version as Parquet."
            )


def _natural_order(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _common_schema(files: dict[str, ParquetFile]) -> dict[str, pl.DataType]:
    """Return the columns of the first file, in types that hold the values of all files."""
    (first_name, first), *others = files.items()
    schema = dict(first.schema)
    for file_name, file in others:
        if unshared := sorted(file.schema.keys() ^ schema.keys()):
            _refuse_difference(file_name, first_name, f"columns: {listed(unshared)}")
        for name, dtype in file.schema.items():
            common = _common_type(schema[name], dtype)
            if common is None:
                _refuse_difference(file_name, first_name, f"types of {name!r}")
            schema[name] = common
    return schema


def _common_type(first: pl.DataType, second: pl.DataType) -> pl.DataType | None:
    """Return the type that holds both, if they are of one kind. A column of nulls has no kind."""
    if second in (first, pl.Null):
        return first
    if first == pl.Null:
        return second
    if all(dtype in (pl.String, pl.Categorical, pl.Enum) for dtype in (first, second)):
        return pl.String()
    are_numbers = first.is_numeric() and second.is_numeric()
    if not are_numbers and first.base_type() != second.base_type():
        return None
    empty = [pl.DataFrame(schema={"": dtype}) for dtype in (first, second)]
    try:
        return pl.concat(empty, how="vertical_relaxed").dtypes[0]
    except pl.exceptions.PolarsError:
        return None


def _refuse_difference(name: str, other_name: str, difference: str) -> NoReturn:
    raise InputError(f"{name!r} and {other_name!r} differ in their {difference}. {ONE_TABLE}")


def _partition_columns(names: list[str], stored: dict[str, pl.DataType]) -> dict[str, pl.Series]:
    """Return the columns in paths such as `region=north/part-0`, with one value for each path.

    polars also keeps these columns in the files. Those that are `stored` are read from there.
    """
    partitions = []
    for name in names:
        pairs = (folder.split("=", 1) for folder in name.split("/")[:-1] if "=" in folder)
        partition = {unquote(key): unquote(value) for key, value in pairs}
        partitions.append({key: value for key, value in partition.items() if key not in stored})
        if unshared := sorted(partitions[0].keys() ^ partitions[-1].keys()):
            _refuse_difference(name, names[0], f"partition columns: {listed(unshared)}")
    return {key: _typed([partition[key] for partition in partitions]) for key in partitions[0]}


def _typed(values: list[str]) -> pl.Series:
    """Return a partition column as numbers or dates, unless that would change a value like 007."""
    texts = pl.Series(values).replace(NULL_PARTITION, None)
    readings = [
        texts.cast(pl.Int64, strict=False),
        texts.cast(pl.Float64, strict=False),
        texts.str.to_date("%Y-%m-%d", strict=False),
    ]
    for typed in readings:
        spelled = typed.cast(pl.String)
        # Spark writes 2.0 where pyarrow writes 2.
        if spelled.str.strip_suffix(".0").equals(texts.str.strip_suffix(".0")):
            return typed
    return texts
