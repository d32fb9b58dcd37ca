"""One search for all the queries that are copies of each other."""

from collections.abc import Callable

import numpy as np

from fairweave.neighbors._select import Lists


def share_lists(
    queries: np.ndarray,
    rows: np.ndarray,
    run: np.ndarray,
    among: np.ndarray,
    search: Callable[[np.ndarray], Lists],
) -> Lists:
    """Return ``search(queries)``, given the `rows` and each one's `run` from `Space.copies`.

    Copies that cannot be found have the same list. Those `among` the rows to find differ only
    in that each lists the others, and not itself.
    """
    size = max(queries.max(), among.max()) + 1
    is_among, value = np.zeros(size, bool), np.empty(size, np.int64)
    is_among[among] = True
    value[rows] = 2 * run + is_among[rows]
    first = np.empty(2 * run[-1] + 2, np.int64)
    first[value[queries[::-1]]] = np.arange(len(queries))[::-1]
    leader = first[value[queries]]
    leads = leader == np.arange(len(queries))
    found, at = search(queries[leads]), (np.cumsum(leads) - 1)[leader]
    lists, values = found.rows[at], found.values[at]

    follows = np.flatnonzero(is_among[queries] & ~leads)
    is_self = lists[follows] == queries[follows, None]
    lists[follows] = np.where(is_self, queries[leader[follows], None], lists[follows])
    # A follower is missing from its leader's list only if more than k others tie at distance 0.
    if len(apart := follows[~is_self.any(axis=1)]):
        lists[apart], values[apart], _ = search(queries[apart])
    return Lists(lists, values, found.rounding)
