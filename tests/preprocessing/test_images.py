import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage import color, feature, transform
from sklearn.datasets import load_digits, load_sample_images
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from fairweave.cluster import FairSpectralClustering
from fairweave.errors import InputError
from fairweave.metrics import balance, matched_accuracy
from fairweave.preprocessing import ImageEncoder
from fairweave.preprocessing._framing import frame
from fairweave.preprocessing._gradients import histograms
from fairweave.preprocessing._image_encoder import _describe
from fairweave.preprocessing._pixels import grey

DIGITS = load_digits()
FIGURES = np.pad(DIGITS.images[:600], [(0, 0), (2, 2), (2, 2)])
sides = st.integers(1, 32)


def noise(*shape):
    return np.random.default_rng(0).random(shape)


@pytest.fixture(scope="module")
def encoder():
    return ImageEncoder().fit(FIGURES)


@given(st.integers(3, 20), st.integers(1, 6), st.integers(2, 12))
def test_histograms_equal_a_dense_sum_over_tents(side, cells, bins):
    image = noise(side, side)
    dy, dx = (2 * part[1:-1, 1:-1] for part in np.gradient(image))
    place = (np.arange(1, side - 1) + 0.5) * cells / side - 0.5
    near = np.maximum(0, 1 - abs(place[:, None] - np.arange(cells)))
    apart = (np.arctan2(dy, dx)[..., None] / np.pi * bins - np.arange(bins)) % bins
    along = np.maximum(0, 1 - np.minimum(apart, bins - apart))
    expected = np.einsum("yx,yi,xj,yxb->ijb", np.hypot(dy, dx), near, near, along)
    assert_allclose(histograms(image, cells, bins), expected, atol=1e-12)


@pytest.mark.parametrize("direction", range(9))
def test_directions_agree_with_scikit_image(direction):
    angle, (y, x) = (direction + 0.2) * np.pi / 9, np.mgrid[:32, :32]
    stripes = np.sin((y * np.sin(angle) + x * np.cos(angle)) / 3)
    theirs = feature.hog(stripes, 9, (32, 32), (1, 1))
    assert histograms(stripes, 1, 9).argmax() == theirs.argmax() == direction


@given(sides, sides)
def test_enlarging_agrees_with_scikit_image(height, width):
    image = noise(height, width)
    expected = transform.resize(image, (32, 32), order=1, mode="edge")
    assert_allclose(frame(image, 32, align=False), expected, atol=1e-12)


def test_shrinking_averages_all_pixels():
    image = noise(96, 160)
    assert_allclose(frame(image, 32, align=False), transform.downscale_local_mean(image, (3, 5)))


def test_colour_agrees_with_scikit_image():
    image = noise(9, 7, 3)
    luma = color.rgb2yuv(image)[..., 0]
    assert_allclose(grey(image, 0), (luma - luma.min()) / np.ptp(luma), atol=1e-12)


def test_features_are_half_whitened_principal_components(encoder):
    rows = _describe(FIGURES, range(len(FIGURES)), True)
    pca = PCA(40, svd_solver="full").fit(rows)
    expected = normalize(pca.transform(rows) / pca.explained_variance_**0.25)
    assert_allclose(abs(encoder.transform(FIGURES)), abs(expected), atol=1e-7)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: 16 - x,
        lambda x: x / 8 - 1,
        lambda x: (x * 4000).astype(np.uint16),
        lambda x: np.stack([x] * 3, axis=-1),
        lambda x: np.stack([x] * 3, axis=1),
        lambda x: np.stack([0 * x, x], axis=-1),
        lambda x: np.stack([0 * x + 16] * 3 + [x], axis=-1),
        lambda x: [np.pad(image, [(i % 5, 3), (0, i % 7)]) for i, image in enumerate(x)],
    ],
    ids=["inverted", "range", "uint16", "rgb", "channels first", "ink", "white ink", "margins"],
)
def test_the_same_picture_gets_the_same_features(encoder, change):
    some = FIGURES[:40]
    assert_allclose(encoder.transform(change(some)), encoder.transform(some), atol=1e-5)


def test_a_figure_is_recognised_when_enlarged_and_slanted(encoder):
    large = ndimage.zoom(np.pad(FIGURES[:50], [(0, 0), (3, 3), (3, 3)]), (1, 4, 4), order=1)
    slanted = [ndimage.affine_transform(x, [[1, 0], [0.3, 1]], [0, -10], order=1) for x in large]
    similarity = encoder.transform(slanted) @ encoder.transform(FIGURES[:50]).T
    assert np.mean(similarity.argmax(axis=1) == np.arange(50)) >= 0.9


def test_features_depend_on_neither_batch_nor_threads(encoder):
    together = encoder.transform(FIGURES)
    assert_array_equal(ImageEncoder(n_jobs=1).fit_transform(FIGURES), together)
    for rows in ([599], [3, 520, 7]):
        assert_array_equal(encoder.transform(FIGURES[rows]), together[rows])


def test_only_figures_on_a_plain_ground_are_aligned(encoder):
    photos = [photo[:, i : i + 400] for photo in load_sample_images().images for i in (0, 9, 200)]
    fitted = ImageEncoder().fit(photos)
    assert encoder.align_
    assert not fitted.align_
    assert fitted.transform(photos).shape == (6, 5) == (6, len(fitted.get_feature_names_out()))
    assert ImageEncoder(align=True).fit(photos).align_


@given(sides, sides, st.integers(1, 4), st.booleans())
def test_any_image_gets_a_unit_row(encoder, height, width, channels, blank):
    features = encoder.transform([noise(height, width, channels) * blank])
    assert np.linalg.norm(features) == pytest.approx(1)


def test_digits_cluster_by_shape_when_half_are_inverted():
    groups = np.arange(len(FIGURES)) // 300
    features = ImageEncoder().fit_transform(np.r_[FIGURES[:300], 16 - FIGURES[300:]])
    labels = FairSpectralClustering(10, random_state=0).fit_predict(
        features, sensitive_features=groups
    )
    assert matched_accuracy(DIGITS.target[:600], labels) > 0.7
    assert balance(labels, sensitive_features=groups) > 0.9


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (noise(5, 64), r"not \(5, 64\)"),
        ([], "no images"),
        (["a.png"], "read_images"),
        ([noise(8, 8), noise(8)], "Image 1 has the shape"),
        (noise(2, 8, 8, 8), "at most 4 channels"),
        ([noise(8, 8), np.full((8, 8), np.nan)], "Image 1 has NaN"),
        ([noise(8, 8)] * 3, "same outlines"),
    ],
)
def test_bad_images_are_refused(images, message):
    with pytest.raises(InputError, match=message):
        ImageEncoder().fit(images)
