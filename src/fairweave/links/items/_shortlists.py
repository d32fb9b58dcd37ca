"""The kernels that apply the item filters to users' histories."""

import numpy as np

from fairweave._compute.kernels import hot_kernel, signed, unsigned
from fairweave._compute.quickselect import partition
from fairweave._compute.simd import LANES, load, multiply_add, prefetch, spread, store, total

# The powers of the co-occurrence that `sum_over_neighbors` offers, in the order of its `factors`.
POWERS = (0, 0.5, 1, 2)

_PREFETCH_DISTANCE = 2  # items


@hot_kernel
def sum_over_neighbors(
    seen_indptr: np.ndarray,
    seen: np.ndarray,
    liked_indptr: np.ndarray,
    liked: np.ndarray,
    factors: np.ndarray,
    lanes_of_power: np.ndarray,
    neighbor_indptr: np.ndarray,
    neighbors: np.ndarray,
    cooccurrences: np.ndarray,
    key_factors: np.ndarray,
    by_popularity: np.ndarray,
    sums: np.ndarray,
    last_user: np.ndarray,
    reached: np.ndarray,
    keys: np.ndarray,
    out_items: np.ndarray,
    out_sums: np.ndarray,
) -> None:
    """Write each user's shortlist of unseen items, in no order, and their neighbourhood filters.

    Lane l of item j is the sum of ``factors[entry, l] * cooccurrence(i, j) ** power(l)`` over the
    user's liked items i. The shortlist has the largest ``lane 0 * key_factors``.
    Popular items fill what room is left, with sums of zero.

    Parameters
    ----------
    lanes_of_power : ndarray of shape (len(POWERS), LANES)
        1 for the lanes that have each power, and otherwise 0.
    sums, last_user, reached, keys : ndarray
        Room for each item. `sums` starts and ends as zeros, and `last_user` starts as -1.
    """
    length = out_items.shape[1]
    zeros = spread(np.float32(0))
    for user in range(len(out_items)):
        for entry in range(seen_indptr[user], seen_indptr[user + 1]):
            last_user[seen[entry]] = user  # So that the user's own items are never reached.

        n_reached = 0
        for entry in range(liked_indptr[user], liked_indptr[user + 1]):
            factor = load(factors, (entry, 0))
            of_one = factor * load(lanes_of_power, (0, 0))
            of_root = factor * load(lanes_of_power, (1, 0))
            of_value = factor * load(lanes_of_power, (2, 0))
            of_square = factor * load(lanes_of_power, (3, 0))
            item = liked[entry]
            for at in range(unsigned(neighbor_indptr[item]), unsigned(neighbor_indptr[item + 1])):
                other = unsigned(neighbors[at])
                value = cooccurrences[at]
                terms = multiply_add(of_root, np.sqrt(value), of_one)
                terms = multiply_add(multiply_add(of_square, value, of_value), value, terms)
                store(sums, (other, 0), load(sums, (other, 0)) + terms)
                reached[unsigned(n_reached)] = other
                n_reached += last_user[other] != user
                last_user[other] = user

        for at in range(n_reached):
            keys[at] = -sums[reached[at], 0] * key_factors[reached[at]]
        n_listed = min(length, n_reached)
        partition(keys, reached, signed(0), n_reached, n_listed)
        for at in range(n_listed):
            out_items[user, at] = reached[at]
            store(out_sums, (user, at, 0), load(sums, (reached[at], 0)))
        for item in by_popularity:
            if n_listed == length:
                break
            if last_user[item] != user:
                out_items[user, n_listed] = item
                n_listed += 1

        for at in range(n_reached):
            store(sums, (reached[at], 0), zeros)
        for entry in range(seen_indptr[user], seen_indptr[user + 1]):
            store(sums, (seen[entry], 0), zeros)


@hot_kernel
def one_step(
    from_indptr: np.ndarray,
    from_items: np.ndarray,
    from_weights: np.ndarray,
    to_indptr: np.ndarray,
    to_items: np.ndarray,
    neighbor_indptr: np.ndarray,
    neighbors: np.ndarray,
    cooccurrences: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write ``weights @ cooccurrences`` for each user, but only at that user's `to_items`.

    `sums` is room for each item.
    """
    for user in range(len(from_indptr) - 1):
        for entry in range(to_indptr[user], to_indptr[user + 1]):
            sums[to_items[entry]] = 0
        for entry in range(from_indptr[user], from_indptr[user + 1]):
            item = from_items[entry]
            weight = from_weights[entry]
            for at in range(unsigned(neighbor_indptr[item]), unsigned(neighbor_indptr[item + 1])):
                sums[unsigned(neighbors[at])] += weight * cooccurrences[at]
        for entry in range(to_indptr[user], to_indptr[user + 1]):
            out[entry] = sums[to_items[entry]]


@hot_kernel
def leading_products(
    profiles: np.ndarray, basis: np.ndarray, items: np.ndarray, ranks: np.ndarray, out: np.ndarray
) -> None:
    """Write ``profiles[u, :rank] @ basis[items[u, p], :rank]`` to ``out[r, u, p]``.

    The rank is ``ranks[r]``. They rise, in multiples of `LANES`. An item of -1 counts as item 0.
    """
    length = items.shape[1]
    for user in range(len(items)):
        for at in range(length):
            item = max(items[user, at], 0)
            later_item = max(items[user, min(at + _PREFETCH_DISTANCE, length - 1)], 0)
            sums = spread(np.float32(0))
            start = 0
            for band in range(len(ranks)):
                for column in range(start, ranks[band], LANES):
                    prefetch(basis, (later_item, column))
                    profile = load(profiles, (user, column))
                    sums = multiply_add(profile, load(basis, (item, column)), sums)
                out[band, user, at] = total(sums)
                start = ranks[band]
