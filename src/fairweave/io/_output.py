"""Write results so that a failure leaves the earlier ones whole."""

import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from os import PathLike
from pathlib import Path

from fairweave._compute.termination import unwinding_on_termination
from fairweave.errors import InputError
from fairweave.io._folder_lock import locked

Content = bytes | Callable[[Path], None]  # A file's bytes, or a function that writes them.
FilePath = str | PathLike[str]


def check_output(
    path: FilePath, *, inputs: Iterable[FilePath], folder: bool, names: Iterable[str] = ()
) -> None:
    """Raise `InputError` now if writing to `path` later would fail or destroy an input.

    Parameters
    ----------
    path : path-like
        Where the output will go. Nothing is created.
    inputs : iterable of path-like
        The files that the command reads.
    folder : bool
        Whether `path` is to be a folder of results, not a single file.
    names : iterable of str
        The files that will be written in the folder.

    Examples
    --------
    >>> write_output("people.csv", b"id,age")
    >>> check_output("people.csv", inputs=["people.csv"], folder=False)
    Traceback (most recent call last):
    fairweave.errors.InputError: 'people.csv' is an input. Choose another output.
    """
    path = Path(path)
    targets = [path / name for name in names] if folder else [path]
    try:
        sources = [source for source in map(Path, inputs) if source.exists()]
        for target in targets:
            _check_replaceable(target)
            if target.exists() and any(map(target.samefile, sources)):
                raise InputError(f"{str(target)!r} is an input. Choose another output.")
        parent = path.resolve() if folder else path.resolve().parent
        nearest_existing = next(each for each in (parent, *parent.parents) if each.exists())
        with _scratch_folder(nearest_existing):
            pass
    except OSError as error:
        raise _unwritable(path, error) from error


def write_outputs(folder: FilePath, files: Mapping[str, Content | None]) -> None:
    """Write all of `files` in `folder`, or none of them. Other files there are left alone.

    Of several runs that write to one folder at once, the last to finish leaves all of its files.

    Parameters
    ----------
    folder : path-like
        Created if need be.
    files : mapping of str to bytes, callable or None
        Each file's name, and its bytes or a function that writes them to a given path. None
        removes the file, as one that the others would outdate.

    Examples
    --------
    >>> write_outputs("results", {"a.txt": b"one", "b.txt": lambda path: path.write_text("two")})
    >>> Path("results/b.txt").read_text()
    'two'
    """
    folder = Path(folder)
    try:
        with _scratch_folder(folder) as scratch:
            staging = Path(scratch, "new")
            backups = Path(scratch, "old")
            staging.mkdir()
            backups.mkdir()
            for name, content in files.items():
                if content is not None:
                    _stage(content, staging / name, folder / name)
            with locked(folder), ExitStack() as undo:
                for name in files:
                    _swap(staging / name, folder / name, backups / name, undo)
                undo.pop_all()
    except OSError as error:
        raise _unwritable(folder, error) from error


def write_output(path: FilePath, content: Content) -> None:
    """Write one file whole or not at all.

    Parameters
    ----------
    path : path-like
        Its folder is created if need be.
    content : bytes or callable
        The bytes, or a function that writes them to a given path.

    Examples
    --------
    >>> write_output("note.txt", b"done")
    >>> Path("note.txt").read_text()
    'done'
    """
    path = Path(path).resolve()
    write_outputs(path.parent, {path.name: content})


@contextmanager
def _scratch_folder(parent: Path) -> Iterator[Path]:
    """Make a hidden folder. It goes at the end, with any parents made for it that are empty.

    `tempfile` will not do on Windows. It tries for ever where access is denied, and files that
    are moved out of its folders can be read by their owner only.
    """
    scratch = parent / f".fairweave-{os.urandom(8).hex()}"
    new_parents = [each for each in scratch.parents if not each.exists()]
    with unwinding_on_termination():
        try:
            scratch.mkdir(0o777 if sys.platform == "win32" else 0o700, parents=True)
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            with suppress(OSError):
                for each in new_parents:
                    each.rmdir()


def _stage(content: Content, staged: Path, target: Path) -> None:
    """Write `content` to the disk at `staged`, with the permissions of the `target`."""
    _check_replaceable(target)
    if isinstance(content, bytes):
        staged.write_bytes(content)
    else:
        with _as_os_error():
            content(staged)
    with staged.open("r+b") as file:
        os.fsync(file.fileno())  # some file systems report a full disk only now
    if target.exists():
        shutil.copymode(target, staged)


@contextmanager
def _as_os_error() -> Iterator[None]:
    """Raise the system's error where a Rust library has passed it on only as text.

    polars reports a full disk as a Parquet file "out of specification".
    """
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if cause := re.search(r"([^:]+) \(os error \d+\)", str(error)):
            raise OSError(cause[1].strip()) from error
        raise


def _swap(staged: Path, target: Path, backup: Path, undo: ExitStack) -> None:
    """Put `staged` in place. The way back is registered first, as Ctrl-C can come at any line."""
    if target.exists():
        try:
            backup.hardlink_to(target)
        except OSError:
            shutil.copy2(target, backup)
        undo.callback(backup.replace, target)
    else:
        undo.callback(target.unlink, missing_ok=True)
    if staged.exists():
        staged.replace(target)
    else:
        target.unlink(missing_ok=True)


def _check_replaceable(target: Path) -> None:
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise InputError(f"{str(target)!r} is not a writable file. Choose another output.")


def _unwritable(path: Path, error: OSError) -> InputError:
    return InputError(
        f"Cannot write to {str(path)!r}: {error.strerror or error}. Choose another output."
    )
