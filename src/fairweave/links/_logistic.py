"""Ridge logistic regression by Newton's method, on terms that are made a block at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from fairweave._compute.threads import in_blocks

_MAX_STEPS = 30
_ROWS_PER_BLOCK = 4096
_WARM_UP_STRIDE = 8  # The first steps see one row in this many.
_WARM_UP_FROM = 50_000  # rows


class Examples(NamedTuple):
    """What a regression learns from.

    Attributes
    ----------
    terms : callable
        From a slice of the rows to a new array of shape (term, row). The first term is 1.
    is_hit : ndarray of bool, shape (n_rows,)
    offsets, weights : ndarray of shape (n_rows,)
        What each row's logit starts from, and how much its loss counts.
    """

    terms: Callable[[slice], np.ndarray]
    is_hit: np.ndarray
    offsets: np.ndarray
    weights: np.ndarray


def fit_logistic(examples: Examples, penalties: np.ndarray, tolerance: float) -> np.ndarray:
    """Return the coefficients that minimise the summed loss plus ``penalties @ coef**2 / 2``.

    The search ends when a step would gain less than about `tolerance`.
    """
    _, is_hit, offsets, weights = examples
    coef = np.zeros(len(penalties))
    coef[0] = np.log((weights[is_hit].sum() + 1) / (weights[~is_hit].sum() + 1)) - offsets.mean()
    if len(is_hit) >= _WARM_UP_FROM:
        coef = _newton(examples, _WARM_UP_STRIDE, penalties, coef, tolerance)
    return _newton(examples, 1, penalties, coef, tolerance)


def _newton(
    examples: Examples, stride: int, penalties: np.ndarray, coef: np.ndarray, tolerance: float
) -> np.ndarray:
    """Improve `coef` on every `stride`-th row. A step that would raise the loss is halved."""
    loss, gradient, hessian = _loss_and_derivatives(examples, stride, penalties, coef)
    step = np.linalg.solve(hessian, gradient)
    for _ in range(_MAX_STEPS):
        if gradient @ step < tolerance:
            return coef - step
        tried = coef - step
        new_loss, new_gradient, hessian = _loss_and_derivatives(examples, stride, penalties, tried)
        if new_loss < loss:
            coef, loss, gradient = tried, new_loss, new_gradient
            step = np.linalg.solve(hessian, gradient)
        else:
            step = step / 2
    return coef


def _loss_and_derivatives(
    examples: Examples, stride: int, penalties: np.ndarray, coef: np.ndarray
) -> list[np.ndarray]:
    def of_block(start: int, stop: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows = slice(start, stop, stride)
        terms = examples.terms(rows)
        is_hit = examples.is_hit[rows]
        weights = examples.weights[rows]
        logits = examples.offsets[rows] + coef.astype(terms.dtype) @ terms
        losses = weights * np.logaddexp(0, np.where(is_hit, -logits, logits))
        chances = expit(logits)
        gradient = terms @ (weights * (chances - is_hit))
        terms *= np.sqrt(weights * chances * (1 - chances))
        return losses.sum(dtype=np.float64), gradient, terms @ terms.T

    of_penalty = (penalties @ coef**2 / 2, penalties * coef, np.diag(penalties))
    blocks = in_blocks(of_block, len(examples.is_hit), stride * _ROWS_PER_BLOCK)
    return [np.sum(parts, axis=0) for parts in zip(of_penalty, *blocks, strict=True)]
