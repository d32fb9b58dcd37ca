"""Image files that a table names."""

import logging
import os
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from fairweave._compute.threads import in_blocks, use_threads
from fairweave._inputs.options import N_JOBS, check_options, integer
from fairweave._inputs.wording import listed
from fairweave.errors import InputError
from fairweave.io._output import Place

# Formats that Pillow decodes itself. For some others it starts another program.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "PPM")


def read_images(
    folder: Place, names: Iterable[str | None], *, max_side: int = 96, n_jobs: int | None = -1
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
    """
    check_options({"max_side": integer(1), "n_jobs": N_JOBS}, max_side=max_side, n_jobs=n_jobs)
    try:
        from PIL import Image
    except ModuleNotFoundError as error:
        raise InputError("Image files need Pillow: pip install 'fairweave[images]'.") from error
    root = Path(os.path.realpath(folder))
    if not root.is_dir():
        raise InputError(f"There is no folder {os.fspath(folder)!r}. Check the path.")
    typed = ["" if name is None else str(name).strip() for name in names]
    paths = [_locate(root, name, row) for row, name in enumerate(typed, 1)]
    if missing := [name for name, path in zip(typed, paths, strict=True) if not _is_file(path)]:
        raise InputError(
            f"The folder {os.fspath(folder)!r} lacks {listed(missing, 3)}. "
            "Give each file's path from there, with its suffix."
        )

    def load(start: int, stop: int) -> list[np.ndarray]:
        return [_load(paths[i], typed[i], max_side) for i in range(start, stop)]

    logging.getLogger("fairweave").info("Reading the images")
    with use_threads(n_jobs), warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        warnings.filterwarnings("ignore", category=UserWarning, module="PIL")  # Odd metadata.
        return [image for block in in_blocks(load, len(paths), 32) for image in block]


def _locate(root: Path, name: str, row: int) -> Path:
    if not name or "\0" in name:
        raise InputError(f"Data row {row:,} has no usable file name. Add one, or drop the row.")
    path = Path(os.path.realpath(root / name.replace("\\", "/")))
    if not path.is_relative_to(root):
        raise InputError(
            f"{name!r} in data row {row:,} leads out of the image folder. "
            "Name a folder that holds all the files."
        )
    return path


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113  Path.is_file raises on an overlong name.


def _load(path: Path, name: str, max_side: int) -> np.ndarray:
    from PIL import Image, ImageOps

    try:
        with Image.open(path, formats=FORMATS) as file:
            file.draft("L", (max_side, max_side))  # JPEG can decode at a fraction of its size.
            is_deep = file.mode.startswith(("I", "F"))
            ImageOps.exif_transpose(file, in_place=True)
            image = file.convert("F" if is_deep else "LA" if file.has_transparency_data else "L")
        image.thumbnail((max_side, max_side))
        return np.asarray(image)
    except Image.DecompressionBombError:
        cause = "It has too many pixels. Shrink it."
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        cause = f"It is damaged, or none of {', '.join(FORMATS)}. Replace it, or drop its row."
        if isinstance(error, PermissionError):
            cause = f"{error.strerror}."
    raise InputError(f"Cannot read the image {name!r}. {cause}")
