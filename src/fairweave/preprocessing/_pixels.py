"""From images of any type, range and number of channels to brightness."""

from typing import Any

import numpy as np

from fairweave._compute.kernels import kernel
from fairweave.errors import InputError

LUMA = np.array([0.299, 0.587, 0.114])


def as_images(X: Any) -> Any:
    """Return an array of shape (n, height, width[, channels]), or a list of images."""
    if isinstance(X, list | tuple):
        images: Any = X
    else:
        images = np.asarray(X)
        if images.dtype == object and images.ndim == 1:
            images = list(images)
        elif images.ndim not in (3, 4):
            raise InputError(
                "Images need the shape (n, height, width) or (n, height, width, channels), "
                f"not {images.shape}. Reshape them."
            )
    if len(images) == 0:
        raise InputError("There are no images.")
    return images


def grey(image: Any, number: int) -> np.ndarray:
    """Return the brightness of each pixel of one image, from 0 to 1. Messages give `number`."""
    pixels = np.asarray(image)
    if pixels.ndim == 3 and pixels.shape[2] > 4:
        pixels = np.moveaxis(pixels, 0, 2)
    pixels = pixels[..., None] if pixels.ndim == 2 else pixels
    if pixels.dtype.kind not in "biuf":
        raise InputError(f"Image {number} holds no numbers. Open files with io.read_images.")
    if pixels.ndim != 3 or pixels.shape[2] > 4 or pixels.size == 0:
        raise InputError(
            f"Image {number} has the shape {np.shape(image)}. It needs a height, a width and "
            "at most 4 channels."
        )
    pixels = np.ascontiguousarray(pixels, dtype=np.float64)
    brightness = np.empty(pixels.shape[:2])
    if not _merge_channels(pixels, brightness):
        raise InputError(f"Image {number} has NaN or inf. Fill such pixels.")
    return brightness


@kernel
def _merge_channels(pixels: np.ndarray, out: np.ndarray) -> bool:
    """Write the brightness into `out`, and tell whether all values are finite."""
    height, width, channels = pixels.shape
    has_alpha = channels % 2 == 0
    visible_brightness = total_alpha = max_alpha = 0.0
    for y in range(height):
        for x in range(width):
            value = pixels[y, x, 0]
            if channels > 2:
                value = LUMA[0] * value + LUMA[1] * pixels[y, x, 1] + LUMA[2] * pixels[y, x, 2]
            out[y, x] = value
            alpha = pixels[y, x, channels - 1] if has_alpha else 1.0
            max_alpha = max(max_alpha, alpha)
            total_alpha += alpha
            visible_brightness += alpha * value
    if has_alpha and max_alpha > 0:
        # The backdrop is black or white, whichever the visible pixels are less like.
        backdrop = 0.0 if visible_brightness / total_alpha > max_alpha / 2 else max_alpha
        for y in range(height):
            for x in range(width):
                share = pixels[y, x, channels - 1] / max_alpha
                out[y, x] = share * out[y, x] + (1 - share) * backdrop
    low, high = np.inf, -np.inf
    for value in out.flat:
        low, high = min(low, value), max(high, value)
    for y in range(height):
        for x in range(width):
            out[y, x] = (out[y, x] - low) / (high - low) if high > low else 0.0
    return bool(np.isfinite(visible_brightness))
