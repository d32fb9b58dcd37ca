"""Projected gradient descent on a row-stochastic matrix that keeps its pattern of entries."""

import numpy as np
from scipy import sparse

from fairweave._compute.kernels import kernel
from fairweave._compute.threads import in_blocks
from fairweave.errors import InputError, Option
from fairweave.links.reweighting._gaps import Gap

_ROWS_PER_TASK = 2**15
_DAMPING = 0.1  # Rows whose slope is below this share of the mean take shorter steps.

NOT_FINITE = ("Training reached NaN or infinity. Lower ", Option("learning_rate"), ".")


def mean_filter(graph: sparse.csr_array) -> sparse.csr_array:
    """Add self-loops as heavy as the mean edge, and divide each row by its sum."""
    loop = graph.data.mean() if graph.nnz else 1.0
    matrix = graph + loop * sparse.eye_array(graph.shape[0], format="csr")
    matrix.data /= np.repeat(matrix.sum(axis=1), np.diff(matrix.indptr))
    return matrix


def lower_gap(
    matrix: sparse.csr_array, gap: Gap, strength: float, n_steps: int
) -> tuple[np.ndarray, list[float]]:
    """Return weights for `matrix` that remove the share `strength` of a gap, and the gap by step.

    `gap` takes the stored weights. Each row's gradient is divided by its size, so that all rows
    share the work. The step then has Polyak's length: that which would cover an even part of the
    remaining way if the gap were linear. Neither the gap's scale nor the graph's size matters.
    """
    weights = matrix.data
    indptr = matrix.indptr
    value, gradient = gap(weights)
    target = (1 - strength) * value
    history = [value]
    for steps_left in range(n_steps, 0, -1):
        gradient = np.sign(value - target) * gradient.astype(np.float64)
        slopes = _slopes(weights, gradient, indptr)
        if not np.isfinite(value + slopes.sum()):
            raise InputError(*NOT_FINITE)
        if slopes.any():
            step_sizes = 1 / (slopes + _DAMPING * slopes.mean())
            step_sizes *= abs(value - target) / (steps_left * (step_sizes @ slopes**2))
            step = np.repeat(step_sizes, np.diff(indptr)) * gradient
            weights = project_rows(weights - step, indptr)
        value, gradient = gap(weights)
        history.append(value)
    return weights, history


def project_rows(weights: np.ndarray, indptr: np.ndarray) -> np.ndarray:
    """Return the nearest weights whose rows, none of them empty, are nonnegative and sum to 1."""
    result = weights.astype(np.float64)
    in_blocks(
        lambda start, stop: _project(result, indptr[start : stop + 1]),
        len(indptr) - 1,
        _ROWS_PER_TASK,
    )
    return result


@kernel
def _slopes(weights: np.ndarray, gradient: np.ndarray, indptr: np.ndarray) -> np.ndarray:
    """Return the length of each row's steepest descent that keeps its sum and lowers no zero."""
    slopes = np.zeros(len(indptr) - 1)
    for i in range(len(slopes)):
        row = range(indptr[i], indptr[i + 1])
        level = np.inf
        n_before = len(row) + 1
        while True:  # Lower the level to the mean gradient of the weights that can move.
            mass = 0.0
            n_free = 0
            for at in row:
                if weights[at] > 0 or gradient[at] < level:
                    mass += gradient[at]
                    n_free += 1
            if n_free >= n_before:
                break
            level = mass / n_free
            n_before = n_free
        for at in row:
            if weights[at] > 0 or gradient[at] < level:
                slopes[i] += (gradient[at] - level) ** 2
    return np.sqrt(slopes)


@kernel
def _project(weights: np.ndarray, indptr: np.ndarray) -> None:
    """Michelot's method: raise the threshold until no further weight falls below it."""
    for i in range(len(indptr) - 1):
        row = weights[indptr[i] : indptr[i + 1]]
        top = row.max()
        threshold = -np.inf
        n_before = len(row) + 1
        while True:
            mass = 0.0
            n_above = 0
            for weight in row:
                if weight - top > threshold:  # Measured from the top, huge rows keep their digits.
                    mass += weight - top
                    n_above += 1
            if n_above >= n_before:
                break
            threshold = (mass - 1) / n_above
            n_before = n_above
        for at in range(len(row)):
            row[at] = max(row[at] - top - threshold, 0.0)
