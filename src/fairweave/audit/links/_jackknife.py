"""Margins of error from a grouped jackknife over nodes, as pairs that share a node are dependent.

A figure is the norm of a vector of signed terms, such as the differences between two distribution
functions. By the triangle inequality, the figure errs by no more than the norm of the terms'
error. A margin on that norm holds even at a true gap of 0, where the figure is biased upward.
"""

from collections.abc import Callable

import numpy as np

from fairweave.audit.links._histograms import N_FOLDS, CoarseHistograms, Histogram

N_DRAWS = 1000


class Jackknife:
    """The histogram of all pairs, with each fold of nodes and each fold of pairs left out."""

    def __init__(
        self, histograms: CoarseHistograms, confidence: float, rng: np.random.Generator
    ) -> None:
        self.confidence = confidence
        self.all_pairs = histograms.by_quantile
        self.without_node_fold = self.all_pairs.without(histograms.by_node_fold)
        self.without_pair_fold = self.all_pairs.without(histograms.by_pair_fold)
        self.multipliers = rng.standard_normal((N_DRAWS, N_FOLDS))

    def margin(
        self, terms: Callable[[Histogram], np.ndarray], norm: Callable[[np.ndarray], np.ndarray]
    ) -> float | None:
        """Return the `confidence` quantile of the norm of the error in `terms`.

        The error is simulated as a sum of the folds' deviations, each times a standard normal
        multiplier. The result is None if leaving out some fold makes a term undefined.
        """
        estimate = terms(self.all_pairs)
        node_deviations = terms(self.without_node_fold) - estimate
        pair_deviations = terms(self.without_pair_fold) - estimate
        node_variance = np.square(node_deviations).sum()
        pair_variance = np.square(pair_deviations).sum()
        if not np.isfinite(node_variance + pair_variance):
            return None
        # A pair leaves with either end, so the nodes' variance holds the pairs' own twice.
        variance = max(node_variance - pair_variance, pair_variance)
        correction = np.sqrt(variance / node_variance) if node_variance else 0
        simulated_errors = norm(self.multipliers @ node_deviations)
        return float(correction * np.quantile(simulated_errors, self.confidence))
