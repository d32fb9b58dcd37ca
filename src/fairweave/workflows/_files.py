"""Checking where a workflow will write, and writing there."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from fairweave import io, report
from fairweave.errors import InputError, Option, OptionError
from fairweave.io import FilePath

HTML_REPORT = "report.html"
LISTS_FILE = "recommendations.csv"
JSON_REPORT = "report.json"


class FileChanges(NamedTuple):
    """The files that a run wrote, and those of an earlier run that it removed."""

    written: tuple[Path, ...] = ()
    removed: tuple[Path, ...] = ()


def is_path(source: Any) -> bool:
    """Tell a file's path from data in memory."""
    return isinstance(source, str | PathLike)


def paths_among(inputs: Iterable[Any]) -> list[Path]:
    """Return the inputs that are files or folders."""
    return [Path(source) for source in inputs if is_path(source)]


def check_out_folder(
    out: FilePath | None, inputs: Iterable[Any], names: Sequence[str] = ()
) -> None:
    """Stop now if the files `names` and the reports cannot be written to the folder `out`."""
    if out is not None:
        names = [*names, HTML_REPORT, JSON_REPORT]
        io.check_output(out, inputs=paths_among(inputs), folder=True, names=names)


def check_out_file(out: FilePath | None, inputs: Iterable[Any], suffixes: Sequence[str]) -> None:
    """Stop now if the file `out` has none of these `suffixes`, or cannot be written."""
    if out is None:
        return
    if Path(out).suffix.lower() not in suffixes:
        raise InputError(Option("out"), f" must end in {' or '.join(suffixes)}.")
    io.check_output(out, inputs=paths_among(inputs), folder=False)


def check_outside_input_folders(out: FilePath | None, inputs: Iterable[Any]) -> None:
    """Refuse an output that a later run would read as one more part of its input."""
    if out is None:
        return
    if any(path.resolve() in Path(out).resolve().parents for path in paths_among(inputs)):
        raise InputError(f"{str(out)!r} lies in a folder of input. Choose another output.")


def check_model_file(path: FilePath | None, inputs: Iterable[Any], outputs: Iterable[Any]) -> None:
    """Stop now if a model cannot be saved at `path`, or would replace another file of the run."""
    if path is None:
        return
    if Path(path).resolve() in map(Path.resolve, paths_among(outputs)):
        raise OptionError(Option("save_model"), " and ", Option("out"), " name the same file.")
    io.check_output(path, inputs=paths_among(inputs), folder=False)


def write_folder(
    out: FilePath | None, findings: Any, files: Mapping[str, Any] | None = None
) -> FileChanges:
    """Write `files` and the report of `findings` to the folder `out`, all or none.

    A file whose content is None is removed, as the others would outdate it.
    """
    if out is None:
        return FileChanges()
    reports = {HTML_REPORT: report.to_html(findings), JSON_REPORT: report.to_json(findings)}
    files = {**(files or {}), **reports}
    written = [Path(out, name) for name, content in files.items() if content is not None]
    outdated = [Path(out, name) for name, content in files.items() if content is None]
    removed = [path for path in outdated if path.exists()]
    io.write_outputs(out, files)
    return FileChanges(tuple(written), tuple(removed))
