"""The sparse item graph: each item's nearest items, by the users whom they share."""

import numpy as np
from scipy import sparse

from fairweave._compute.kernels import hot_kernel, signed, unsigned
from fairweave._compute.quickselect import partition
from fairweave._compute.threads import in_blocks

N_NEIGHBORS = 256

_ITEMS_PER_BLOCK = 512


def item_neighbors(liked: sparse.csr_array, n_neighbors: int = N_NEIGHBORS) -> sparse.csr_array:
    """Return each item's co-occurrence with its nearest other items, as float32.

    The co-occurrence of two items is the sum of ``1 / sqrt(degree)`` over the users who like both.
    The nearest are those where it is largest, divided by the root of the other item's degree.
    """
    n_items = liked.shape[1]
    by_item = liked.tocsc()
    user_factors = inverse_root(np.diff(liked.indptr))
    item_factors = inverse_root(np.diff(by_item.indptr))

    def search(start: int, stop: int) -> sparse.csr_array:
        indptr = np.zeros(stop - start + 1, np.int32)
        indices = np.empty((stop - start) * n_neighbors, np.int32)
        values = np.empty(len(indices), np.float32)
        _find_neighbors(
            liked.indptr,
            liked.indices,
            by_item.indptr,
            by_item.indices,
            user_factors,
            item_factors,
            start,
            n_neighbors,
            sums=np.zeros(n_items, np.float32),
            reached=np.empty(n_items + 1, np.int32),
            keys=np.empty(n_items, np.float32),
            out_indptr=indptr,
            out_indices=indices,
            out_values=values,
        )
        arrays = (values[: indptr[-1]], indices[: indptr[-1]], indptr)
        return sparse.csr_array(arrays, shape=(stop - start, n_items))

    return sparse.vstack(in_blocks(search, n_items, _ITEMS_PER_BLOCK), format="csr")


def inverse_root(degrees: np.ndarray) -> np.ndarray:
    """Return ``1 / sqrt(degrees)`` as float32. A degree of 0 counts as 1."""
    return (np.maximum(degrees, 1) ** -0.5).astype(np.float32)


@hot_kernel
def _find_neighbors(
    user_indptr: np.ndarray,
    user_items: np.ndarray,
    item_indptr: np.ndarray,
    item_users: np.ndarray,
    user_factors: np.ndarray,
    item_factors: np.ndarray,
    first_item: int,
    n_neighbors: int,
    sums: np.ndarray,
    reached: np.ndarray,
    keys: np.ndarray,
    out_indptr: np.ndarray,
    out_indices: np.ndarray,
    out_values: np.ndarray,
) -> None:
    """Write the CSR rows of the items from `first_item` on. `sums` starts and ends as zeros."""
    for row in range(len(out_indptr) - 1):
        item = first_item + row
        sums[item] = 1  # Not zero, so that the item never joins its own list.
        n_reached = 0
        for at in range(item_indptr[item], item_indptr[item + 1]):
            user = item_users[at]
            factor = user_factors[user]
            for entry in range(unsigned(user_indptr[user]), unsigned(user_indptr[user + 1])):
                other = unsigned(user_items[entry])
                reached[unsigned(n_reached)] = other
                n_reached += sums[other] == 0
                sums[other] += factor
        sums[item] = 0

        for at in range(n_reached):
            keys[at] = -sums[reached[at]] * item_factors[reached[at]]
        n_kept = min(n_neighbors, n_reached)
        partition(keys, reached, signed(0), n_reached, n_kept)
        start = out_indptr[row]
        for at in range(n_kept):
            out_indices[start + at] = reached[at]
            out_values[start + at] = sums[reached[at]]
        out_indptr[row + 1] = start + n_kept
        for at in range(n_reached):
            sums[reached[at]] = 0
