"""Public files, from a local folder or else from their publishers by way of a cache."""

import gzip
import hashlib
import logging
import lzma
import os
import pickle
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Sequence
from io import BytesIO
from pathlib import Path
from typing import IO, Any

from scipy.io.matlab import MatReadError

from fairweave.datasets._sources import SOURCES
from fairweave.errors import InputError
from fairweave.io import write_output

Folder = str | os.PathLike[str] | None
TIMEOUT_SECONDS = 30  # of silence from a server
_DAMAGED_FILE_ERRORS = (
    EOFError,
    LookupError,
    OSError,
    ValueError,
    MatReadError,
    pickle.UnpicklingError,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
)


def match_name(name: str, names: Sequence[str]) -> str:
    """Return the one of `names` that `name` spells, in any letter case."""
    for each in names:
        if each.casefold() == str(name).casefold():
            return each
    raise InputError(f"There is no data set {name!r}. Choose from {', '.join(names)}.")


class DataFiles:
    """Reads files by their place in a local folder. With such a folder it never downloads."""

    def __init__(self, folder: Folder) -> None:
        given = folder or os.environ.get("FAIRWEAVE_DATA")
        self.folder = Path(given).expanduser() if given else None

    def local(self, name: str) -> Path | None:
        """Return the file in the local folder, if it is there, plain or as .xz."""
        if self.folder is None:
            return None
        paths = [self.folder / name, self.folder / f"{name}.xz"]
        return next((path for path in paths if path.is_file()), None)

    def read(self, name: str, parse: Callable[[IO[bytes]], Any]) -> Any:
        """Return what `parse` makes of the file's content, after checking any known hash."""
        path = self._find(name)
        source = SOURCES.get(name)
        try:
            content = _unpack(path, name.rpartition("/")[2])
            if source and source.sha256 not in (None, hashlib.sha256(content).hexdigest()):
                raise ValueError("its SHA-256 is not the published file's")
            return parse(BytesIO(content))
        except InputError:
            raise
        except _DAMAGED_FILE_ERRORS as error:
            if self.folder:
                raise InputError(f"Cannot use {str(path)!r}: {error}. Replace it.") from error
            path.unlink(missing_ok=True)
            raise _download_error(SOURCES[name].url, error) from error

    def _find(self, name: str) -> Path:
        """Return the local or downloaded file, which may be an archive that holds `name`."""
        if path := self.local(name):
            return path
        if self.folder:
            fix = "Add it, or unset FAIRWEAVE_DATA to download." if name in SOURCES else "Add it."
            raise InputError(f"The folder {str(self.folder)!r} lacks {name!r}. {fix}")
        if name not in SOURCES:
            raise InputError(f"{name!r} has no download. Set FAIRWEAVE_DATA to a folder with it.")
        return _download_once(SOURCES[name].url, name.partition("/")[0])


def _download_once(url: str, dataset: str) -> Path:
    """Return the cached copy of `url`, and download it first if there is none."""
    import pooch

    def download(staged: Path) -> None:
        logging.getLogger("fairweave").info("Downloading %s", url)
        try:
            pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS, chunk_size=2**16)(url, str(staged), None)
        except OSError as error:
            response = getattr(error, "response", None)
            cause = type(error).__name__ if response is None else f"status {response.status_code}"
            raise _download_error(url, cause) from error

    cache = os.environ.get("FAIRWEAVE_CACHE") or pooch.os_cache("fairweave")
    path = Path(cache, dataset, url.rpartition("/")[2]).expanduser()
    if not path.is_file():
        write_output(path, download)
    return path


def _download_error(url: str, cause: object) -> InputError:
    return InputError(
        f"The download of {url} failed: {cause}. "
        "Try again, or set FAIRWEAVE_DATA to a folder with the data."
    )


def _unpack(path: Path, name: str) -> bytes:
    """Return the content of the file `name`, which `path` is or holds. Nothing is written."""
    if path.name == name and name.endswith((".zip", ".tar.gz")):
        return path.read_bytes()
    if path.suffix == ".zip":
        content = _zip_member(path, name)
        if content is None:
            raise ValueError(f"it lacks {name}")
        return content
    if path.suffix == ".tgz":
        with path.open("rb") as file:
            return tar_member(file, name).read()
    if path.suffix == ".xz":
        return lzma.decompress(path.read_bytes())
    if path.suffix == ".gz":
        return gzip.decompress(path.read_bytes())
    return path.read_bytes()


def _zip_member(file: Path | IO[bytes], name: str) -> bytes | None:
    """Return the file `name` from any folder of a zip or of the zips within it, or else None."""
    with zipfile.ZipFile(file) as archive:
        members = {member.rpartition("/")[2]: member for member in archive.namelist()}
        if name in members:
            return archive.read(members[name])
        for file_name, member in members.items():
            # macOS adds hidden files that are only named like zips.
            if file_name.endswith(".zip") and not file_name.startswith("."):
                content = _zip_member(BytesIO(archive.read(member)), name)
                if content:
                    return content
    return None


def tar_member(file: IO[bytes], name: str) -> IO[bytes]:
    """Return the file `name`, from any folder of a .tar.gz archive."""
    file.seek(0)
    with tarfile.open(fileobj=file, mode="r:gz") as archive:
        for member in archive:
            if member.name.rpartition("/")[2] == name and (found := archive.extractfile(member)):
                return BytesIO(found.read())
    raise ValueError(f"it lacks {name}")
