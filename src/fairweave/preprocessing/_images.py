"""The transformer from images to points."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fairweave.errors import InputError
from fairweave.options import check_options, integer
from fairweave.preprocessing._gradients import histograms
from fairweave.preprocessing._pixels import as_images, grey, resize


class ImageEncoder(TransformerMixin, BaseEstimator):
    """Turn images into points that lie close together when their outlines are alike."""

    def __init__(self, n_components: int = 40) -> None:
        self.n_components = n_components

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the principal components of the images `X`."""
        check_options({"n_components": integer(1)}, **self.get_params())
        described = _describe(X)
        self.mean_ = described.mean(axis=0)
        values, vectors = np.linalg.eigh((described - self.mean_).T @ (described - self.mean_))
        if values[-1] < 1e-12:
            raise InputError("The images are all alike. Add some that differ.")
        self.components_ = vectors.T[::-1][: self.n_components].copy()
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return one row of features for each image."""
        check_is_fitted(self)
        return np.einsum("ij,kj->ik", _describe(X) - self.mean_, self.components_)


def _describe(X: Any) -> np.ndarray:
    squares = (resize(grey(image, i), 32) for i, image in enumerate(as_images(X)))
    return np.sqrt([histograms(square, 6, 9).ravel() for square in squares])
