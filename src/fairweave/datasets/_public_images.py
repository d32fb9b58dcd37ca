"""The clustering paper's three image sets."""

import zipfile
from typing import IO, NamedTuple

import numpy as np

from fairweave._inputs.options import RANDOM_STATE, Seed, check_options, generator, one_of
from fairweave.datasets._files import DataFiles, Folder, match_name
from fairweave.errors import needs_extra

IMAGES = ("MNIST-USPS", "Reverse MNIST", "MTFL")
_RULES = {"part": one_of("train", "test"), "random_state": RANDOM_STATE}

_REVERSE_MNIST_GROUP_SIZE = 5000
_MNIST_USPS_GROUP_SIZE = 1800
_IDX_IMAGES_HEADER = 16  # bytes
_IDX_LABELS_HEADER = 8
_FACE_SIZE = (28, 28)
# After its path, a line of an MTFL listing has five x and five y of landmarks, then attributes.
_N_FIELDS = 14
_N_LANDMARKS = 5
_GENDER_FIELD = 10
_GLASSES_FIELD = 12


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

    Returns
    -------
    ImageData

    References
    ----------
    "Incorporating Fairness in Neighborhood Graphs for Fair Spectral Clustering", arXiv 2512.09810.

    Examples
    --------
    >>> images, groups, classes = load_images("MNIST-USPS")  # doctest: +SKIP
    >>> len(images)  # doctest: +SKIP
    3600
    """
    check_options(_RULES, part=part, random_state=random_state)
    draw = {"MNIST-USPS": _mnist_usps, "Reverse MNIST": _reverse_mnist, "MTFL": _mtfl}
    return draw[match_name(name, IMAGES)](DataFiles(folder), part, generator(random_state))


def load_mnist(part: str = "test", *, folder: Folder = None) -> tuple[np.ndarray, np.ndarray]:
    """Load the handwritten digits of MNIST.

    Parameters
    ----------
    part : {"test", "train"}, default="test"
    folder : path-like, optional
        As in `load_table`.

    Returns
    -------
    images : ndarray of uint8, of shape (n_images, 28, 28)
    digits : ndarray of uint8, of shape (n_images,)

    Examples
    --------
    >>> images, digits = load_mnist()  # doctest: +SKIP
    >>> images.shape  # doctest: +SKIP
    (10000, 28, 28)
    """
    check_options(_RULES, part=part)
    return _read_mnist(DataFiles(folder), part)


def _read_mnist(files: DataFiles, part: str) -> tuple[np.ndarray, np.ndarray]:
    def read_bytes(file: IO[bytes]) -> np.ndarray:
        return np.frombuffer(file.read(), np.uint8)

    stem = "mnist/train" if part == "train" else "mnist/t10k"
    pixels = files.read(f"{stem}-images-idx3-ubyte.gz", read_bytes)[_IDX_IMAGES_HEADER:]
    digits = files.read(f"{stem}-labels-idx1-ubyte.gz", read_bytes)[_IDX_LABELS_HEADER:]
    return pixels.reshape(-1, 28, 28), digits


def _reverse_mnist(files: DataFiles, part: str, rng: np.random.Generator) -> ImageData:
    """Draw digits, and invert the second half of them."""
    size = _REVERSE_MNIST_GROUP_SIZE
    images, digits = _read_mnist(files, part)
    rows = rng.choice(len(images), 2 * size, replace=False)
    original = images[rows[:size]]
    inverted = 255 - images[rows[size:]]
    groups = np.repeat(["original", "reversed"], size)
    return ImageData([*original, *inverted], groups, digits[rows])


def _mnist_usps(files: DataFiles, part: str, rng: np.random.Generator) -> ImageData:
    """Draw as many digits from MNIST as from USPS."""
    size = _MNIST_USPS_GROUP_SIZE
    images, digits = _read_mnist(files, part)
    usps = files.read(f"usps/zip.{part}.gz", np.loadtxt)  # A line is a digit, then its pixels.
    rows = rng.choice(len(images), size, replace=False)
    usps = rng.permutation(usps)[:size]
    usps_images = usps[:, 1:].reshape(-1, 16, 16)
    groups = np.repeat(["MNIST", "USPS"], size)
    classes = np.concatenate([digits[rows], usps[:, 0]])
    return ImageData([*images[rows], *usps_images], groups, classes)


def _mtfl(files: DataFiles, part: str, rng: np.random.Generator) -> ImageData:
    """Take every face with glasses, and draw as many without."""
    prepared = "mtfl/mtfl_faces_28.npz"
    if files.local(prepared):
        faces = files.read(prepared, lambda file: dict(np.load(file)))
    else:
        faces = files.read("mtfl/MTFL.zip", crop_faces)
    in_part = faces["is_test"] == (part == "test")
    has_glasses = faces["glasses"] == 1
    with_glasses = np.flatnonzero(in_part & has_glasses)
    without = rng.choice(np.flatnonzero(in_part & ~has_glasses), len(with_glasses), replace=False)
    rows = np.concatenate([with_glasses, without])
    groups = np.repeat(["glasses", "no glasses"], len(with_glasses))
    return ImageData(list(faces["images"][rows]), groups, faces["gender"][rows])


def crop_faces(file: IO[bytes]) -> dict[str, np.ndarray]:
    """Return the "images", "is_test", "gender" and "glasses" of the faces in MTFL's archive."""
    faces: dict[str, list] = {"images": [], "is_test": [], "gender": [], "glasses": []}
    with zipfile.ZipFile(file) as archive:
        members = {name.rpartition("/")[2]: name for name in archive.namelist()}
        for listing in ("training.txt", "testing.txt"):
            root = members[listing].removesuffix(listing)
            lines = archive.read(members[listing]).decode("latin1").splitlines()
            for line in filter(str.strip, lines):
                path, *fields = line.strip().rsplit(maxsplit=_N_FIELDS)
                landmarks = np.array(fields[: 2 * _N_LANDMARKS], float).reshape(2, _N_LANDMARKS)
                with archive.open(root + path.replace("\\", "/")) as photo:
                    faces["images"].append(_crop_face(photo, landmarks))
                faces["is_test"].append(listing == "testing.txt")
                faces["gender"].append(int(fields[_GENDER_FIELD]))
                faces["glasses"].append(int(fields[_GLASSES_FIELD]))
    if not faces["images"]:
        raise ValueError("it lists no faces")
    return {name: np.array(values) for name, values in faces.items()}


def _crop_face(photo: IO[bytes], landmarks: np.ndarray) -> np.ndarray:
    """Return a grey square twice as wide as the `landmarks`, a row of x and one of y."""
    with needs_extra("images", "MTFL"):
        from PIL import Image

    center = (landmarks.min(axis=1) + landmarks.max(axis=1)) / 2
    half_width = np.ptp(landmarks, axis=1).max()
    left, top = center - half_width
    right, bottom = center + half_width
    grey = Image.open(photo, formats=["JPEG", "PNG"]).convert("L")
    square = grey.crop((left, top, right, bottom))
    return np.asarray(square.resize(_FACE_SIZE, Image.Resampling.LANCZOS))
