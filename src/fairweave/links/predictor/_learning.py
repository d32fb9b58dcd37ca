"""Fitting the weights to the inputs of links, and of many more non-links.

A list shows the best few of thousands of pairs, so the model must learn where the rare non-links
that look like links are. Most non-links are obvious. Those are sampled, and weighted to make up
for it ("local case-control sampling", Fithian and Hastie 2014).
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from fairweave._compute.simd import LANES
from fairweave.links._logistic import Examples, fit_logistic
from fairweave.links.predictor._evidence import Weights
from fairweave.links.search import BENT, STRAIGHT, Network

_LEAST_SAMPLING_CHANCE = 0.04
_LEAST_SPREAD = 0.01  # of an input, relative to its mean, so that float32 can subtract the mean
_BENT_PENALTY = 30.0  # On squared weights. With few links, only the straight unit remains.
_STRAIGHT_PENALTY = 1.0
_TOLERANCE = 0.01  # of a logistic model's summed loss
_N_ITERATIONS = 80
_STRAIGHT_UNIT = 0


class _Scaling(NamedTuple):
    """Standardises the inputs, and turns weights for those into weights for the raw inputs."""

    mean: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, inputs: np.ndarray) -> Self:
        mean = inputs.mean(axis=0, dtype=np.float64)
        spread = np.maximum(inputs.std(axis=0, dtype=np.float64), _LEAST_SPREAD * abs(mean))
        return cls(mean, np.where(spread > 1e-6, spread, 1))

    def apply(self, inputs: np.ndarray) -> np.ndarray:
        return (inputs - self.mean) / self.spread

    def unscaled(self, coef: np.ndarray, intercept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Convert a matrix of shape (input, unit), and each unit's intercept."""
        coef = coef / self.spread[:, None]
        return coef, intercept - self.mean @ coef


def learn_weights(
    inputs: np.ndarray,
    is_link: np.ndarray,
    more_non_links: np.ndarray,
    n_guide_inputs: int,
    rng: np.random.Generator,
) -> Weights:
    """Return weights whose logits are those of a sample that is half links, as `inputs` is."""
    rough_coef, rough_intercept = _fit_logistic(inputs, is_link)
    links = inputs[is_link]
    non_links = np.vstack([inputs[~is_link], more_non_links])
    chances = expit(non_links @ rough_coef.astype(np.float32) + rough_intercept)
    chances = np.maximum(chances, _LEAST_SAMPLING_CHANCE)
    is_sampled = rng.random(len(non_links)) < chances
    is_sampled[chances.argmax()] = True

    sample = np.vstack([links, non_links[is_sampled]])
    sample_is_link = np.arange(len(sample)) < len(links)
    weights = np.r_[np.ones(len(links)), 1 / chances[is_sampled]]
    coef, intercept = _fit_logistic(sample[:, :n_guide_inputs], sample_is_link, weights)
    network = _fit_network(sample, sample_is_link, weights, rng)

    log_odds_of_non_link = np.log(weights[len(links) :].sum() / len(links))
    network.hidden[-1, _STRAIGHT_UNIT] += log_odds_of_non_link
    return Weights(coef, float(intercept + log_odds_of_non_link), network)


def _fit_logistic(
    inputs: np.ndarray, is_link: np.ndarray, weights: np.ndarray | float = 1.0
) -> tuple[np.ndarray, float]:
    """Return the coefficients and the intercept for unscaled inputs."""
    scaling = _Scaling.of(inputs)
    ones = np.ones(len(inputs))
    terms = np.vstack([ones, scaling.apply(inputs).T])
    examples = Examples(lambda rows: terms[:, rows].copy(), is_link, 0 * ones, weights * ones)
    penalties = np.r_[0, np.full(inputs.shape[1], _STRAIGHT_PENALTY)]
    found = fit_logistic(examples, penalties, _TOLERANCE)
    coef, intercept = scaling.unscaled(found[1:, None], found[:1])
    return coef[:, 0], float(intercept[0])


def _fit_network(
    inputs: np.ndarray, is_link: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> Network:
    """Return a network of one straight unit and 15 bent ones, fitted by L-BFGS."""
    scaling = _Scaling.of(inputs)
    scaled = scaling.apply(inputs).astype(np.float32)
    n_inputs = inputs.shape[1]
    is_bent = np.arange(LANES) != _STRAIGHT_UNIT
    # The parameters are the rows of `Network.hidden`, and then its bent output weights.
    penalties = np.tile(np.where(is_bent, _BENT_PENALTY, _STRAIGHT_PENALTY), (n_inputs + 2, 1))
    penalties[n_inputs, _STRAIGHT_UNIT] = 0
    start = rng.normal(size=penalties.shape) * is_bent / np.sqrt(n_inputs)

    def network_of(parameters: np.ndarray) -> Network:
        network = Network.zeros(n_inputs)
        network.hidden[:] = parameters[:-1]
        network.output[BENT] = parameters[-1] * is_bent
        network.output[STRAIGHT, _STRAIGHT_UNIT] = 1
        return network

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        parameters = flat.reshape(penalties.shape)
        loss, gradient = network_of(parameters).loss_and_gradient(scaled, is_link, weights)
        pull = penalties * parameters
        slopes = np.vstack([gradient.hidden, gradient.output[BENT] * is_bent])
        return loss + (pull * parameters).sum() / 2, (slopes + pull).ravel()

    options = {"maxiter": _N_ITERATIONS}
    best = minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", options=options).x
    parameters = best.reshape(penalties.shape)
    parameters[:-2], parameters[-2] = scaling.unscaled(parameters[:-2], parameters[-2])
    return network_of(parameters)
