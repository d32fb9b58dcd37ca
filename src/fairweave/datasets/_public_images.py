"""The clustering paper's three image sets."""

import zipfile
from typing import IO, NamedTuple

import numpy as np

from fairweave._inputs.options import RANDOM_STATE, Seed, check_options, generator, one_of
from fairweave.datasets._store import Folder, Store, known_name
from fairweave.errors import InputError

IMAGES = ("MNIST-USPS", "Reverse MNIST", "MTFL")
_RULES = {"part": one_of("train", "test"), "random_state": RANDOM_STATE}


class ImageData(NamedTuple):
    """Public images. The first half is one group, and no image occurs twice.

    Attributes
    ----------
    images : list of ndarray
        Grey, in their publishers' sizes and ranges. `ImageEncoder` takes them as they are.
    groups, classes : ndarray of shape (n_images,)
    """

    images: list[np.ndarray]
    groups: np.ndarray
    classes: np.ndarray


def load_images(
    name: str, *, part: str = "test", random_state: Seed = 0, folder: Folder = None
) -> ImageData:
    """Draw two groups of equal size from one of the clustering paper's image sets.

    Parameters
    ----------
    name : {"MNIST-USPS", "Reverse MNIST", "MTFL"}
        A group has 1,800 images, 5,000, or as many as there are faces with glasses.
    part : {"test", "train"}, default="test"
        The publishers' files to draw from.
    random_state : int, generator or None, default=0
    folder : path-like, optional
        As in `load_table`.
    """
    check_options(_RULES, part=part, random_state=random_state)
    name, store, rng = known_name(name, IMAGES), Store(folder), generator(random_state)
    if name == "MTFL":
        if store.local(ready := "mtfl/mtfl_faces_28.npz"):
            faces = store.read(ready, lambda file: dict(np.load(file)))
        else:
            faces = store.read("mtfl/MTFL.zip", crop_faces)
        usable, glasses = faces["is_test"] == (part == "test"), faces["glasses"] == 1
        first, others = np.flatnonzero(usable & glasses), np.flatnonzero(usable & ~glasses)
        rows = np.r_[first, rng.choice(others, len(first), replace=False)]
        groups = np.repeat(["glasses", "no glasses"], len(first))
        return ImageData(list(faces["images"][rows]), groups, faces["gender"][rows])
    images, digits = load_mnist(part, folder=folder)
    if name == "Reverse MNIST":
        rows = rng.choice(len(images), 10_000, replace=False)
        both = [*images[rows[:5000]], *(255 - images[rows[5000:]])]
        return ImageData(both, np.repeat(["original", "reversed"], 5000), digits[rows])
    usps = store.read(f"usps/zip.{part}.gz", np.loadtxt)
    rows, lines = rng.choice(len(images), 1800, replace=False), rng.permutation(usps)[:1800]
    both = [*images[rows], *lines[:, 1:].reshape(-1, 16, 16)]
    return ImageData(both, np.repeat(["MNIST", "USPS"], 1800), np.r_[digits[rows], lines[:, 0]])


def load_mnist(part: str = "test", *, folder: Folder = None) -> tuple[np.ndarray, np.ndarray]:
    """Return MNIST's images, of shape (n_images, 28, 28), and their digits.

    Parameters
    ----------
    part, folder
        As in `load_images`.
    """
    check_options(_RULES, part=part)
    stem = "mnist/train" if part == "train" else "mnist/t10k"
    images, digits = (
        np.frombuffer(Store(folder).read(f"{stem}-{end}-ubyte.gz", lambda f: f.read()), np.uint8)
        for end in ("images-idx3", "labels-idx1")
    )
    return images[16:].reshape(-1, 28, 28), digits[8:]


def crop_faces(file: IO[bytes]) -> dict[str, np.ndarray]:
    """Cut from each MTFL photograph a square twice as wide as its landmarks, at 28 x 28."""
    try:
        from PIL import Image
    except ModuleNotFoundError as error:
        raise InputError("MTFL needs Pillow: pip install 'fairweave[images]'.") from error
    faces = []
    with zipfile.ZipFile(file) as archive:
        for listing in ("training.txt", "testing.txt"):
            member = {name.rpartition("/")[2]: name for name in archive.namelist()}[listing]
            for line in filter(str.strip, archive.read(member).decode("latin1").splitlines()):
                path, *fields = line.strip().rsplit(maxsplit=14)
                marks = np.array(fields[:10], float).reshape(2, 5)
                middle, reach = (marks.min(1) + marks.max(1)) / 2, np.ptp(marks, axis=1).max()
                box = tuple(np.r_[middle - reach, middle + reach])
                with archive.open(member.removesuffix(listing) + path.replace("\\", "/")) as photo:
                    square = Image.open(photo, formats=["JPEG", "PNG"]).convert("L").crop(box)
                small = np.asarray(square.resize((28, 28), Image.Resampling.LANCZOS))
                faces.append((small, listing == "testing.txt", int(fields[10]), int(fields[12])))
    columns = map(np.array, zip(*faces, strict=True))
    return dict(zip(("images", "is_test", "gender", "glasses"), columns, strict=True))
