"""Image files that a table names."""

# On small images, pathlib's objects would take as long as decoding.
# ruff: noqa: PTH112, PTH114, PTH116, PTH118

import logging
import os
import stat
import warnings
from collections.abc import Callable, Iterable
from functools import cache

import numpy as np

from fairweave._compute.threads import in_blocks, use_threads
from fairweave._inputs.options import N_JOBS, check_options, integer
from fairweave._inputs.wording import listed
from fairweave.errors import InputError, needs_extra
from fairweave.io._output import FilePath
from fairweave.io.tables._errors import CellError

# Formats that Pillow decodes itself. For some others it starts another program.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM")
FILES_PER_TASK = 32
# Smaller files, on average, take less time to decode than to open in Python, which threads slow.
MIN_BYTES_FOR_THREADS = 8192


def read_images(
    folder: FilePath, names: Iterable[str | None], *, max_side: int = 96, n_jobs: int | None = -1
) -> list[np.ndarray]:
    """Read image files, upright, grey and shrunk, for `preprocessing.ImageEncoder`.

    Parameters
    ----------
    folder : path-like
    names : iterable of str
        Paths from the folder, with slashes or backslashes. None may lead out of it.
    max_side : int, default=96
        Larger images shrink to this many pixels on their longer side.
    n_jobs : int, default=-1
        The number of threads; -1 means all cores.

    Returns
    -------
    list of ndarray
        For each name, the shape (height, width), or (height, width, 2) with the opacity.

    Raises
    ------
    InputError
        If Pillow is not installed, or a file is missing, damaged or outside the folder.

    Examples
    --------
    >>> from PIL import Image
    >>> Image.new("RGB", (200, 100)).save("wide.png")
    >>> read_images(".", ["wide.png"])[0].shape
    (48, 96)
    """
    check_options({"max_side": integer(1), "n_jobs": N_JOBS}, max_side=max_side, n_jobs=n_jobs)
    with needs_extra("images", "Reading image files"):
        from PIL import Image
    root = os.path.realpath(folder)
    if not os.path.isdir(root):
        raise InputError(f"There is no folder {os.fspath(folder)!r}. Check the path.")
    typed = ["" if name is None else str(name).strip() for name in names]
    real_folder = cache(os.path.realpath)
    paths = [_locate(root, name, row, real_folder) for row, name in enumerate(typed)]
    sizes = list(map(_file_size, paths))
    if missing := [name for name, size in zip(typed, sizes, strict=True) if size is None]:
        raise InputError(
            f"The folder {os.fspath(folder)!r} lacks {listed(missing, 3)}. "
            "Give each file's path from there, with its suffix."
        )

    def load(start: int, stop: int) -> list[np.ndarray]:
        return [_load(paths[i], typed[i], max_side) for i in range(start, stop)]

    logging.getLogger("fairweave").info("Reading the images")
    are_small = sum(filter(None, sizes)) < MIN_BYTES_FOR_THREADS * len(sizes)
    with use_threads(1 if are_small else n_jobs), warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        warnings.filterwarnings("ignore", category=UserWarning, module="PIL")  # Odd metadata.
        return [image for block in in_blocks(load, len(paths), FILES_PER_TASK) for image in block]


def _locate(root: str, name: str, row: int, real_folder: Callable[[str], str]) -> str:
    """Return the real path of the file that a row names, which must lie inside `root`."""
    if not name or "\0" in name:
        raise CellError(row, "has no usable file name. Add one, or drop the row.")
    folder, file = os.path.split(os.path.join(root, name.replace("\\", "/")))
    path = os.path.join(real_folder(folder), file)
    if file in ("", os.curdir, os.pardir) or os.path.islink(path):
        path = os.path.realpath(path)
    if not os.path.join(path, "").startswith(os.path.join(root, "")):
        raise CellError(
            row,
            f"leads out of the image folder, to {name!r}. Name a folder that holds all the files.",
        )
    return path


def _file_size(path: str) -> int | None:
    """Return the bytes in a file, or None if there is no such file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_size if stat.S_ISREG(status.st_mode) else None


def _load(path: str, name: str, max_side: int) -> np.ndarray:
    """Return the pixels of one file. Messages call it `name`."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path, formats=FORMATS) as file:
            file.draft("L", (max_side, max_side))  # JPEG can decode at a fraction of its size.
            ImageOps.exif_transpose(file, in_place=True)
            if file.mode.startswith(("I", "F")):  # More than 8 bits for each pixel.
                image = file.convert("F")
            else:
                image = file.convert("LA" if file.has_transparency_data else "L")
        image.thumbnail((max_side, max_side))
        return np.asarray(image)
    except Image.DecompressionBombError:
        cause = "It has too many pixels. Shrink it."
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        cause = f"It is damaged, or none of {', '.join(FORMATS)}. Replace it, or drop its row."
        if isinstance(error, PermissionError):
            cause = f"{error.strerror}."
    raise InputError(f"Cannot read the image {name!r}. {cause}")
