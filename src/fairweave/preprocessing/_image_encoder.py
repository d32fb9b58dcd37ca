"""The transformer from images to points."""

import logging
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fairweave._compute.threads import in_blocks, use_threads
from fairweave._inputs.options import BOOLEAN, N_JOBS, check_options, integer, one_of
from fairweave._inputs.state import Array, Json, SavedState
from fairweave.errors import InputError
from fairweave.preprocessing._framing import frame, has_plain_ground
from fairweave.preprocessing._gradients import histograms
from fairweave.preprocessing._pixels import as_images, grey

SIDE = 32  # The pixels along each side of a framed image.
CELLS = 6  # The histograms along each side.
BINS = 9  # The directions in each histogram.
N_GRADIENTS = CELLS * CELLS * BINS

MAX_FIT_IMAGES = 10_000
MAX_GROUND_IMAGES = 500  # These decide align="auto".
IMAGES_PER_TASK = 512
_RULES = {"n_components": integer(1), "align": one_of("auto") | BOOLEAN, "n_jobs": N_JOBS}


class ImageEncoder(TransformerMixin, BaseEstimator):
    """Turn images into points that lie close together when their outlines are alike.

    Each image becomes a grey square, then histograms of its edges' directions, then their
    principal components at unit length. Brightness, contrast, size and inversion play no part,
    and an image's features do not depend on the others in its batch.

    Parameters
    ----------
    n_components : int, default=40
        The most features to return. Few or similar images give fewer.
    align : bool or "auto", default="auto"
        Whether to centre, scale and straighten the figure in each image. "auto" does so if most
        images have a plain ground, as handwriting has and photographs have not.
    n_jobs : int, default=-1
        The number of threads; -1 means all cores. The result does not depend on it.

    Attributes
    ----------
    align_ : bool
        Whether figures are aligned.
    mean_ : ndarray of shape (324,)
        The mean of the histograms.
    components_ : ndarray of shape (n_features, 324)
        The principal axes, each divided by the root of its standard deviation.

    References
    ----------
    N. Dalal and B. Triggs, "Histograms of oriented gradients for human detection", CVPR 2005.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> ImageEncoder().fit_transform(load_digits().images).shape
    (1797, 40)
    """

    _saved_state = SavedState(
        {
            "align": Json(bool),
            "mean": Array("float64", N_GRADIENTS),
            "components": Array("float64", "features", N_GRADIENTS),
        }
    )

    def __init__(
        self, n_components: int = 40, *, align: bool | str = "auto", n_jobs: int | None = -1
    ) -> None:
        self.n_components = n_components
        self.align = align
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the principal components, from a fixed sample of at most 10,000 images.

        Parameters
        ----------
        X : array of shape (n_images, height, width[, channels]), or list of arrays
            Numbers of any type and range. A list may mix sizes. Channels are grey, grey and
            opacity, RGB or RGBA, and may also come before the height.
        y : ignored

        Returns
        -------
        self
        """
        check_options(_RULES, **self.get_params())
        images = as_images(X)
        sample = np.random.default_rng(0).permutation(len(images))[:MAX_FIT_IMAGES].tolist()
        align = bool(self.align)
        if self.align == "auto":
            plain = [has_plain_ground(grey(images[i], i)) for i in sample[:MAX_GROUND_IMAGES]]
            align = 2 * sum(plain) > len(plain)

        def describe(start: int, stop: int) -> np.ndarray:
            return _describe(images, sample[start:stop], align)

        with use_threads(self.n_jobs):
            rows = np.vstack(in_blocks(describe, len(sample), IMAGES_PER_TASK))
            mean = rows.mean(axis=0)
            rows -= mean
            variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
        kept = np.flatnonzero(variances > 1e-10)[::-1][: self.n_components]
        if len(kept) == 0:
            raise InputError("The images all have the same outlines. Add some that differ.")
        # Half way to whitening: the first axes no longer drown the rest, nor is noise blown up.
        self.components_ = np.ascontiguousarray((axes[:, kept] / variances[kept] ** 0.25).T)
        self.align_ = align
        self.mean_ = mean
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Turn images into points.

        Parameters
        ----------
        X : array of shape (n_images, height, width[, channels]), or list of arrays
            Their sizes need not be those seen in `fit`.

        Returns
        -------
        ndarray of float64, shape (n_images, n_features)
        """
        check_is_fitted(self)
        images = as_images(X)

        def encode(start: int, stop: int) -> np.ndarray:
            centred = _describe(images, range(start, stop), self.align_) - self.mean_
            # Unlike BLAS, einsum rounds a row in the same way in a batch of any size.
            return _to_unit_length(np.einsum("ij,kj->ik", centred, self.components_))

        logging.getLogger("fairweave").info("Encoding the images")
        with use_threads(self.n_jobs):
            return np.vstack(in_blocks(encode, len(images), IMAGES_PER_TASK))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return "shape_1", "shape_2" and so on."""
        check_is_fitted(self)
        return np.array([f"shape_{i + 1}" for i in range(len(self.components_))], object)


def _describe(images: Any, positions: Sequence[int], align: bool) -> np.ndarray:
    """Return the square root of the histograms of the images at `positions`, a row for each.

    The root keeps a few strong edges from outweighing the rest.
    """
    squares = (frame(grey(images[i], i), SIDE, align=align) for i in positions)
    return _to_unit_length(np.sqrt([histograms(square, CELLS, BINS).ravel() for square in squares]))


def _to_unit_length(rows: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return rows / np.where(lengths > 0, lengths, 1)
