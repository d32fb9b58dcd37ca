"""Bring grey images to squares of one size, and line up figures that stand on a plain ground."""

import numpy as np

from fairweave._compute.kernels import kernel, step

NOISE = 0.05  # Of an image's contrast. Pixels this near to the ground are part of it.
SPAN = 4.5  # The side of a figure's frame, in standard deviations of its longer axis.
PIXEL_VARIANCE = 1 / 12  # Of a position within one pixel.


def has_plain_ground(image: np.ndarray) -> bool:
    """Tell whether half of the border, and a third of the image, are of one shade."""
    border, ground = _border(image)
    share_of_border = np.mean(abs(border - ground) <= NOISE)
    share_of_image = np.mean(abs(image - ground) <= NOISE)
    return bool(share_of_border >= 1 / 2 and share_of_image >= 1 / 3)


def frame(image: np.ndarray, side: int, *, align: bool) -> np.ndarray:
    """Return a square: the whole image, or its figure centred, upright and at one size."""
    if not align:
        return _frame_whole(image, side)
    _, ground = _border(image)
    return _frame_figure(image - ground, side)


def _border(image: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the outermost pixels, which are even in number, and their median."""
    border = np.sort(np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]]))
    return border, (border[len(border) // 2 - 1] + border[len(border) // 2]) / 2


@kernel
def _frame_whole(image: np.ndarray, side: int) -> np.ndarray:
    """Stretch the whole image to a square."""
    height, width = float(image.shape[0]), float(image.shape[1])
    return _resample(image, side, (height - 1) / 2, (width - 1) / 2, height, width, 0.0, 1.0)


@kernel
def _frame_figure(image: np.ndarray, side: int) -> np.ndarray:
    """Frame by the moments of all that differs from the ground, which is 0."""
    mass = sum_y = sum_x = sum_yy = sum_xy = sum_xx = 0.0
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            ink = max(0.0, abs(image[y, x]) - NOISE)
            mass += ink
            sum_y += ink * y
            sum_x += ink * x
            sum_yy += ink * y * y
            sum_xy += ink * x * y
            sum_xx += ink * x * x
    if mass == 0:
        return np.zeros((side, side))
    mean_y = sum_y / mass
    mean_x = sum_x / mass
    variance_y = sum_yy / mass - mean_y * mean_y + PIXEL_VARIANCE
    variance_x = sum_xx / mass - mean_x * mean_x + PIXEL_VARIANCE
    covariance = sum_xy / mass - mean_x * mean_y
    slant = max(-1.0, min(1.0, covariance / variance_y))  # The slope of x against y.
    upright_variance_x = variance_x - 2 * slant * covariance + slant * slant * variance_y
    span = SPAN * np.sqrt(max(variance_y, upright_variance_x))
    return _resample(image, side, mean_y, mean_x, span, span, slant, 0.0)


@step
def _resample(
    image: np.ndarray,
    side: int,
    centre_y: float,
    centre_x: float,
    height: float,
    width: float,
    slant: float,
    outside_weight: float,
) -> np.ndarray:
    """Resample a slanted window. Outside the image lies its border, times `outside_weight`.

    Each new pixel is the mean of enough bilinear samples to touch every old pixel under it.
    """
    out = np.zeros((side, side))
    down, across = int(np.ceil(height / side)), int(np.ceil(width / side))
    for i in range(side * down):
        offset = height * ((i + 0.5) / (side * down) - 0.5)
        y = centre_y + offset
        top = int(np.floor(y))
        for j in range(side * across):
            x = centre_x + slant * offset + width * ((j + 0.5) / (side * across) - 0.5)
            left = int(np.floor(x))
            value = 0.0
            for row in (top, top + 1):
                for column in (left, left + 1):
                    r = max(0, min(image.shape[0] - 1, row))
                    c = max(0, min(image.shape[1] - 1, column))
                    weight = (1 - abs(y - row)) * (1 - abs(x - column))
                    is_inside = r == row and c == column
                    value += weight * image[r, c] * (1.0 if is_inside else outside_weight)
            out[i // down, j // across] += value / (down * across)
    return out
