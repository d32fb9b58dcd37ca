"""The mix of the filters: a logistic model of their signals, and of each product of two."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from fairweave._compute.threads import in_blocks

_LINEAR_PENALTY = 1.0
_PRODUCT_PENALTY = 20.0
_ENOUGH_HITS = 25_000  # With fewer, the products' penalty grows, and the mix is nearly linear.
_SMALLEST_SPREAD = 1e-3  # A signal that varies less is constant but for rounding.
_TAIL = 1e-4  # The share of the examples beyond each end of the range that the mix is trusted in.
_MAX_STEPS = 30
_TOLERANCE = 1.0  # Newton's method ends when the loss, summed over all examples, falls by less.
_ROWS_PER_BLOCK = 8192


class Mix(NamedTuple):
    """The logit of a pair is its baseline plus ``z @ weights @ z``.

    z is a 1, then the pair's signals, clipped and standardised. As most signals are logarithms,
    their weights are exponents: of each filter, and of the item's and the user's degree.

    Attributes
    ----------
    low, high, mean, scale : ndarray of float32, shape (n_signals,)
    weights : ndarray of float32, shape (1 + n_signals, 1 + n_signals)
    """

    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    scale: np.ndarray
    weights: np.ndarray

    @classmethod
    def fit(cls, signals: np.ndarray, baseline: np.ndarray, is_hit: np.ndarray) -> Self:
        """Learn from examples, whose `signals` have shape (n_signals, n_examples).

        The penalty pulls towards the baseline, which is all that is left without examples.
        """
        n_signals, n_examples = signals.shape
        weights = np.zeros((1 + n_signals, 1 + n_signals), np.float32)
        if n_examples == 0:
            zeros = np.zeros(n_signals, np.float32)
            return cls(zeros, zeros, zeros, zeros, weights)
        low, high = np.quantile(signals, [_TAIL, 1 - _TAIL], axis=1).astype(np.float32)
        clipped = signals.clip(low[:, None], high[:, None])
        spread = clipped.std(axis=1, dtype=np.float64)
        scale = 1 / np.where(spread > _SMALLEST_SPREAD, spread, np.inf)
        mix = cls(low, high, clipped.mean(axis=1), scale.astype(np.float32), weights)

        z = mix._standardized(signals)
        varying = np.flatnonzero(z.any(axis=1))
        left, right = varying[np.array(np.triu_indices(len(varying)))]
        product_penalty = _PRODUCT_PENALTY * max(1, _ENOUGH_HITS / (1 + is_hit.sum()))
        penalties = np.where(left == 0, _LINEAR_PENALTY, product_penalty)
        weights[left, right] = _fit_logistic(z, left, right, baseline, is_hit, penalties)
        return mix

    def logits(self, signals: np.ndarray, baseline: np.ndarray) -> np.ndarray:
        """Return the logits in the shape of `baseline`. `signals` has one more axis in front."""
        z = self._standardized(signals.reshape(len(signals), -1))
        return baseline + np.einsum("ij,ij->j", self.weights @ z, z).reshape(baseline.shape)

    def _standardized(self, signals: np.ndarray) -> np.ndarray:
        z = np.ones((1 + len(signals), signals.shape[1]), np.float32)
        np.clip(signals, self.low[:, None], self.high[:, None], out=z[1:])
        z[1:] -= self.mean[:, None]
        z[1:] *= self.scale[:, None]
        return z


def _fit_logistic(
    z: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    offsets: np.ndarray,
    is_hit: np.ndarray,
    penalties: np.ndarray,
) -> np.ndarray:
    """Return the weights of the terms ``z[left] * z[right]`` in a ridge logistic regression.

    It is Newton's method, which halves a step that would raise the loss.
    """

    def loss_and_derivatives(weights: np.ndarray) -> list[np.ndarray]:
        def of_block(start: int, stop: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            terms = z[left, start:stop] * z[right, start:stop]
            logits = offsets[start:stop] + weights.astype(np.float32) @ terms
            hits = is_hit[start:stop]
            loss = np.logaddexp(0, np.where(hits, -logits, logits)).sum(dtype=np.float64)
            chances = expit(logits)
            gradient = terms @ (chances - hits)
            terms *= np.sqrt(chances * (1 - chances))
            return loss, gradient, terms @ terms.T

        of_penalty = (penalties @ weights**2 / 2, penalties * weights, np.diag(penalties))
        blocks = in_blocks(of_block, len(is_hit), _ROWS_PER_BLOCK)
        return [np.sum(parts, axis=0) for parts in zip(of_penalty, *blocks, strict=True)]

    weights = np.zeros(len(left))
    weights[0] = np.log((is_hit.sum() + 1) / (len(is_hit) + 2)) - offsets.mean()  # The intercept.
    loss, gradient, hessian = loss_and_derivatives(weights)
    step = np.linalg.solve(hessian, gradient)
    for _ in range(_MAX_STEPS):
        if gradient @ step < _TOLERANCE:
            return weights - step
        new_loss, new_gradient, hessian = loss_and_derivatives(weights - step)
        if new_loss < loss:
            weights = weights - step
            loss, gradient = new_loss, new_gradient
            step = np.linalg.solve(hessian, gradient)
        else:
            step = step / 2
    return weights
