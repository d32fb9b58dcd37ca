"""How far each cluster comes back when the method runs again from another seed."""

from dataclasses import dataclass

import numpy as np

from fairweave.audit.clusters._price import Refits
from fairweave.audit.clusters._proxies import contingency_table


@dataclass(frozen=True)
class Stability:
    """Each cluster's overlap with its closest match in other runs.

    Attributes
    ----------
    n_seeds : int
        The number of other runs.
    overlaps : tuple of float or None
        For each cluster, the mean Jaccard index: the rows in both it and its match, over the rows
        in either. None for a cluster that the sample missed, or whose nodes have no edge.
    n_sampled : int or None
        The rows of the other runs, if they are a sample.
    """

    n_seeds: int
    overlaps: tuple[float | None, ...]
    n_sampled: int | None = None


def measure_stability(
    labels: np.ndarray, refits: Refits | None, is_counted: np.ndarray | None = None
) -> Stability | None:
    """Compare `labels`, which count from 0, with those of the other seeds, if there are any.

    `is_counted` leaves out rows that no method can place, such as nodes without an edge.
    """
    if refits is None or not refits.by_seed:
        return None
    n_clusters = int(labels.max()) + 1
    if refits.rows is not None:
        labels = labels[refits.rows]
    counted = slice(None) if is_counted is None else is_counted
    labels = labels[counted]
    sizes = np.bincount(labels, minlength=n_clusters)
    best = np.zeros((len(refits.by_seed), n_clusters))
    for run, others in enumerate(each[counted] for each in refits.by_seed):
        shared = contingency_table(labels, others)
        either = sizes[shared.row] + np.bincount(others)[shared.col] - shared.data
        np.maximum.at(best[run], shared.row, shared.data / either)
    overlaps = tuple(
        round(float(overlap), 3) if size else None
        for overlap, size in zip(best.mean(axis=0), sizes, strict=True)
    )
    return Stability(len(best), overlaps, None if refits.rows is None else len(refits.rows))
