"""The mix of the filters: a logistic model of their signals, and of each product of two."""

from typing import NamedTuple, Self

import numpy as np

from fairweave.links._logistic import Examples, fit_logistic

_LINEAR_PENALTY = 1.0
_PRODUCT_PENALTY = 20.0
_ENOUGH_HITS = 25_000  # With fewer, the products' penalty grows, and the mix is nearly linear.
_SMALLEST_SPREAD = 1e-3  # A signal that varies less is constant but for rounding.
_TAIL = 1e-4  # The share of the examples beyond each end of the range that the mix is trusted in.
_TOLERANCE = 1.0  # Newton's method ends when the loss, summed over all examples, falls by less.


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
        signals = np.ascontiguousarray(signals)
        n_beyond = int(_TAIL * n_examples)
        low, high = np.sort(signals, axis=1)[:, [n_beyond, -1 - n_beyond]].T.copy()
        clipped = signals.clip(low[:, None], high[:, None])
        spread = clipped.std(axis=1, dtype=np.float64)
        scale = 1 / np.where(spread > _SMALLEST_SPREAD, spread, np.inf)
        mix = cls(low, high, clipped.mean(axis=1), scale.astype(np.float32), weights)

        z = mix._standardized(signals)
        varying = np.flatnonzero(z.any(axis=1))
        left, right = varying[np.array(np.triu_indices(len(varying)))]
        product_penalty = _PRODUCT_PENALTY * max(1, _ENOUGH_HITS / (1 + is_hit.sum()))
        penalties = np.where(left == 0, _LINEAR_PENALTY, product_penalty)

        def terms(rows: slice) -> np.ndarray:
            block = np.ascontiguousarray(z[:, rows])
            return block[left] * block[right]

        examples = Examples(terms, is_hit, baseline, np.ones_like(baseline))
        weights[left, right] = fit_logistic(examples, penalties, _TOLERANCE)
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
