import sys

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from fairweave.errors import InputError
from fairweave.io import read_embeddings, read_images
from fairweave.preprocessing import ImageEncoder

PIXELS = np.add.outer(np.arange(20) * 8, np.arange(30) * 3).astype(np.uint8)
VECTORS = np.arange(6.0).reshape(3, 2)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "images/sub").mkdir(parents=True)
    for name in ("images/sub/a.png", "outside.png"):
        Image.fromarray(PIXELS).save(tmp_path / name)
    return tmp_path / "images"


def test_names_as_people_type_them(folder):
    names = ["sub/a.png", "sub\\a.png", " ./sub/a.png ", str(folder / "sub/a.png")]
    assert_array_equal(read_images(folder, names), [PIXELS] * 4)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "bmp", "gif", "ppm"])
def test_formats(folder, suffix):
    Image.fromarray(PIXELS).convert("RGB").save(folder / f"b.{suffix}")
    assert_allclose(read_images(folder, [f"b.{suffix}"])[0].astype(int), PIXELS, atol=8)


@pytest.mark.parametrize("name", ["b.jpg", "b.png", "b.tif"])
def test_a_turned_photograph_comes_upright(folder, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PIXELS)).convert("RGB").save(folder / name, exif=exif)
    assert_allclose(read_images(folder, [name])[0].astype(int), PIXELS, atol=8)


def test_depth_and_opacity_are_kept(folder):
    Image.fromarray(PIXELS.astype(np.uint16) * 200).save(folder / "deep.png")
    Image.fromarray(np.dstack([0 * PIXELS] * 3 + [PIXELS])).save(folder / "ink.png")
    deep, ink = read_images(folder, ["deep.png", "ink.png"])
    assert_array_equal(deep, PIXELS * 200.0)
    assert_array_equal(ink[..., 1], PIXELS)


def test_large_images_shrink(folder):
    Image.new("RGB", (2000, 1000)).save(folder / "large.jpg")
    assert read_images(folder, ["large.jpg"])[0].shape == (48, 96)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("b.png", "lacks 'b.png'"),
        ("sub", "lacks 'sub'"),
        ("x" * 5000, "lacks 'xxx"),
        (None, "row 2 has no usable file name"),
        ("..\\outside.png", "row 2 leads out"),
        ("cut.png", "'cut.png'. It is damaged"),
        ("text.jpg", "'text.jpg'. It is damaged"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_named(folder, name, message):
    (folder / "cut.png").write_bytes((folder / "sub/a.png").read_bytes()[:55])
    (folder / "text.jpg").write_text("Not found")
    with pytest.raises(InputError, match=message):
        read_images(folder, ["sub/a.png", name])


def test_a_link_may_not_lead_out(folder):
    (folder / "link.png").symlink_to(folder.parent / "outside.png")
    with pytest.raises(InputError, match="leads out"):
        read_images(folder, ["link.png"])
    (folder / "up").symlink_to(folder.parent)
    with pytest.raises(InputError, match="leads out"):
        read_images(folder, ["up/outside.png"])
    assert len(read_images(folder, [f"up/{folder.name}/sub/a.png"])) == 1


def test_too_many_pixels(folder, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with pytest.raises(InputError, match="too many pixels"):
        read_images(folder, ["sub/a.png"])


def test_the_missing_extra_is_named(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "PIL", None)
    with pytest.raises(InputError, match=r"pip install .*\[images\]"):
        read_images(folder, ["sub/a.png"])


def test_real_photographs(shared_data):
    folder = shared_data / "mtfl/sample"
    names = [f"{path.parent.name}\\{path.name}" for path in folder.glob("*/*.jpg")]
    encoder = ImageEncoder()
    assert encoder.fit_transform(read_images(folder, names)).shape == (12, 11)
    assert not encoder.align_


def saved(folder, content):
    path = folder / "vectors[1]"
    with path.open("wb") as file:
        if isinstance(content, dict):
            pl.DataFrame(content).write_parquet(file)
        elif isinstance(content, bytes):
            file.write(content)
        else:
            np.save(file, content)
    return path


@pytest.mark.parametrize(
    "content",
    [
        VECTORS,
        np.asfortranarray(VECTORS, np.float16),
        {"v": VECTORS},
        {"v": VECTORS.tolist(), "caption": list("abc")},
        {"a": VECTORS[:, 0], "b": VECTORS[:, 1], "__index_level_0__": [7, 8, 9]},
        {"a": [0, 2, 4], "b": [1, 3, 5]},
        {"ID": [30, 40, 10, 20], "v": [[4, 5], None, [0, 1], [2, 3]]},
        {"id": [30.0, 10.0, 20.0], "a": [4.0, 0, 2], "b": [5.0, 1, 3]},
    ],
)
def test_vectors_in_every_layout(tmp_path, content):
    found = read_embeddings(saved(tmp_path, content), 3, id="id", ids=["10", "20", "30"])
    assert_array_equal(found, VECTORS)


def test_an_array_of_images_keeps_its_shape(tmp_path):
    assert_array_equal(read_embeddings(saved(tmp_path, [PIXELS] * 3), 3), [PIXELS] * 3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (VECTORS[:2], "2 rows, but the table 3"),
        (VECTORS[:, 0], r"shape \(3,\)"),
        (VECTORS.astype(object), "Python objects"),
        (np.where(VECTORS == 3, np.nan, VECTORS), "data row 2"),
        (b"1,2\n", "neither"),
        (b"\x93NUMPY\x01", "damaged"),
        (b"PAR1 cut short", "damaged"),
        ({"v": [[1.0], [1.0, 2.0], None]}, "differ in length"),
        ({"v": [[1.0], [None], [2.0]]}, "data row 2"),
        ({"v": [["a"]] * 3}, "no flat lists"),
        ({"v": VECTORS, "w": VECTORS}, "any of 'v', 'w'"),
        ({"a": VECTORS[:, 0], "label": [0, 1, 0]}, "'label'"),
        ({"user_id": [3, 2, 1], "v": VECTORS}, "ids in 'user_id'"),
        ({"key": list("aab"), "v": VECTORS}, "repeats 'a'"),
        ({"key": list("abd"), "v": VECTORS}, "lacks 'c'"),
    ],
)
def test_bad_vectors_are_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_embeddings(saved(tmp_path, content), 3, id="key", ids=list("abc"))
