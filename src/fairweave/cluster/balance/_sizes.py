"""The sizes of clusters."""

import math
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np

from fairweave._compute.arithmetic import ceil_div
from fairweave._inputs.options import Rule, integer, one_of
from fairweave.cluster.balance._constraints import Constraints
from fairweave.errors import InputError, Option, OptionError

MOST_SUGGESTED = 12  # clusters, where the data is to suggest their number

_EACH = Rule(
    lambda value: (
        isinstance(value, list | tuple | np.ndarray) and all(map(integer(1).accepts, value))
    ),
    "one such integer for each cluster",
)
SIZE_LIMIT = integer(1) | _EACH | one_of("equal", None)


def smallest_size(n_rows: int, n_clusters: int, is_network: bool = False) -> int:
    """No cluster has fewer rows: a fifth of an even split, or for points 1% if that is less.

    Networks are full of small dangling parts, and each would be a cheap cut.
    """
    n_parts = 5 * n_clusters if is_network else max(100, 5 * n_clusters)
    return math.ceil(n_rows / n_parts)


def is_for_each_cluster(limit: Any) -> bool:
    """Say whether a limit on the sizes holds one number for each cluster."""
    return np.ndim(limit) > 0


def with_size_limits(
    constraints: Constraints, n_clusters: int, size_min: Any, size_max: Any, usual_min: int
) -> Constraints:
    """Add the limits that a clusterer's options state, and refuse what no labels can meet."""
    n_rows = constraints.n_rows
    high = _limit(size_max, "size_max", n_clusters, ceil_div(n_rows, n_clusters), n_rows)
    if size_min is None and constraints.sizes is not None:
        # Whole units may not be able to fill the usual minimum, which nobody asked for.
        rest = np.sort(constraints.sizes)[: len(constraints) - n_clusters + 1].sum()
        usual_min = int(min(usual_min, max(rest // (2 * n_clusters), 1)))
    low = _limit(
        size_min, "size_min", n_clusters, n_rows // n_clusters, np.minimum(usual_min, high)
    )
    limited = replace(constraints, size_min=low, size_max=high)
    _check_sizes(limited, n_clusters)
    return limited


def for_all_rows(
    constraints: Constraints, n_rows: int, n_clusters: int, size_min: Any, size_max: Any
) -> Constraints:
    """Give the constraints of a sample the limits on the sizes that hold for all `n_rows`."""
    no_groups = np.broadcast_to(np.int32(0), n_rows)  # It takes no memory.
    all_rows = Constraints(no_groups, constraints.tolerance, 1, n_rows)
    usual_min = smallest_size(n_rows, n_clusters)
    limited = with_size_limits(all_rows, n_clusters, size_min, size_max, usual_min)
    return replace(constraints, size_min=limited.size_min, size_max=limited.size_max)


def with_stated_limits(constraints: Constraints, size_min: Any, size_max: Any) -> Constraints:
    """Add the limits that hold whatever the number of clusters, which is still to be chosen."""
    if is_for_each_cluster(size_min) or is_for_each_cluster(size_max):
        raise OptionError("A size for each cluster needs a number for ", Option("n_clusters"), ".")
    low = 1 if size_min in (None, "equal") else int(size_min)
    high = constraints.n_rows if size_max in (None, "equal") else int(size_max)
    return replace(constraints, size_min=low, size_max=high)


def cluster_count_range(constraints: Constraints) -> tuple[int, int]:
    """Return the fewest and the most clusters that the stated sizes and the keys allow."""
    n_rows = constraints.n_rows
    most_apart = 0 if constraints.keys is None else int(constraints.keys.sum(axis=0).max())
    fewest = max(2, most_apart, ceil_div(n_rows, constraints.size_max))
    return fewest, max(fewest, min(len(constraints), n_rows // constraints.size_min))


def for_batch(limit: Any, n_rows: int, n_fitted: int, n_clusters: int, *, is_max: bool) -> Any:
    """Scale a limit on the sizes to a batch of another number of rows. It rounds outwards.

    A maximum is often a capacity, so it stays as long as the batch fits.
    """
    if limit is None or isinstance(limit, str):
        return limit
    limit = np.array(limit, np.int64)
    if not is_max:
        return limit * n_rows // n_fitted
    scaled = ceil_div(limit * n_rows, n_fitted)
    fits = np.full(n_clusters, limit).sum() >= n_rows
    return np.minimum(scaled, limit) if fits else scaled


def _limit(given: Any, name: str, n_clusters: int, even: int, default: Any) -> Any:
    if given is None:
        return default
    if isinstance(given, str):
        return even
    if is_for_each_cluster(given) and len(given) != n_clusters:
        raise InputError(Option(name), f" has {len(given):,} sizes for {n_clusters:,} clusters.")
    return np.array(given, np.int64) if is_for_each_cluster(given) else int(given)


def _check_sizes(constraints: Constraints, n_clusters: int) -> None:
    n_rows = constraints.n_rows
    low, high = (
        np.full(n_clusters, limit) for limit in (constraints.size_min, constraints.size_max)
    )
    size_min, size_max = Option("size_min"), Option("size_max")
    if len(constraints) < np.count_nonzero(low):
        units = f"{len(constraints):,} sets of rows, which cannot fill {n_clusters:,} clusters."
        raise InputError(Option("together"), f" leaves {units}")
    if (low > high).any():
        raise InputError(size_min, " is above ", size_max, ".")
    if low.sum() > n_rows:
        need = f"{n_clusters:,} clusters need at least {low.sum():,} rows, and there are {n_rows:,}"
        raise InputError(f"{need}. Lower ", size_min, ", or ask for fewer clusters.")
    if high.sum() < n_rows:
        room = f"{n_clusters:,} clusters hold at most {high.sum():,} rows, and there are {n_rows:,}"
        raise InputError(f"{room}. Raise ", size_max, ", or ask for more clusters.")
    if constraints.sizes is not None:
        most = np.minimum(high, n_rows - (low.sum() - low)).max()
        if (largest := constraints.sizes.max()) > most:
            conflict = f" joins {largest:,} rows, but the sizes allow no cluster over {most:,}."
            raise InputError(Option("together"), conflict)
        step = np.gcd.reduce(constraints.sizes)
        fewest_steps = ceil_div(low, step)
        most_steps = high // step
        adds_up = fewest_steps.sum() <= n_rows // step <= most_steps.sum()
        if step > 1 and not (adds_up and (fewest_steps <= most_steps).all()):
            conflict = f" joins all rows in multiples of {step:,}, which cannot make the sizes of "
            raise InputError(Option("together"), conflict, size_min, " and ", size_max, ".")
    if (
        constraints.keys is not None
        and (most := int(constraints.keys.sum(axis=0).max())) > n_clusters
    ):
        conflict = f" has a key in {most:,} rows, but there are only {n_clusters:,} clusters."
        raise InputError(Option("apart"), conflict)


def apportion(weights: np.ndarray, total: int) -> np.ndarray:
    """Return whole numbers in the proportions of `weights` that add up to `total`."""
    # Python's integers, since the products of billions of rows overflow NumPy's.
    cumulative = list(accumulate(weights.tolist(), initial=0))
    whole = max(cumulative[-1], 1)
    return np.diff([part * int(total) // whole for part in cumulative])


def within_limits(sizes: np.ndarray, constraints: Constraints) -> np.ndarray:
    """Bring sizes within the limits. The others make up for it, in proportion to their room."""
    size_min, size_max = constraints.size_min, constraints.size_max
    clipped = np.clip(sizes, size_min, size_max)
    n_extra = clipped.sum() - sizes.sum()
    if n_extra >= 0:
        above = clipped - size_min
        return size_min + apportion(above, above.sum() - n_extra)
    return clipped + apportion(size_max - clipped, -n_extra)


def matching_the_limits(sizes: np.ndarray, constraints: Constraints) -> np.ndarray:
    """Return new numbers for clusters of these sizes: the larger, the higher their limits."""
    middles = np.broadcast_to(constraints.size_min + constraints.size_max, len(sizes))
    numbers = np.empty(len(sizes), np.int32)
    numbers[np.argsort(sizes, kind="stable")] = np.argsort(middles, kind="stable")
    return numbers


def numbered_by_size(labels: np.ndarray) -> np.ndarray:
    """Number clusters from the largest down. Equal sizes go by their first row."""
    sizes = np.bincount(labels)
    has_ties = len(np.unique(sizes)) < len(sizes)
    first_rows = np.unique(labels, return_index=True)[1] if has_ties else sizes
    return np.argsort(np.lexsort((first_rows, -sizes)))[labels]
