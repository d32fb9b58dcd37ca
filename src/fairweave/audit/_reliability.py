"""How much the probabilities of uncertain groups tell about the true groups."""

import numpy as np

from fairweave._inputs.groups import Groups
from fairweave.metrics import defined, ratio


def group_reliability(groups: Groups, weights: np.ndarray | None = None) -> float | None:
    """Return the variance of the probabilities over that of the groups, in rows of known group."""
    if groups.probabilities is None:
        return None
    known = groups.probabilities[:, ~groups.unknown]
    totals = known.sum(axis=1)
    weights = totals if weights is None else totals * weights
    if not weights.any():
        return None
    known = known / np.where(totals > 0, totals, 1)[:, None]
    shares = np.average(known, axis=0, weights=weights)
    explained = np.average((known - shares) ** 2, axis=0, weights=weights).sum()
    return defined(ratio(explained, (shares * (1 - shares)).sum()).round(4))
