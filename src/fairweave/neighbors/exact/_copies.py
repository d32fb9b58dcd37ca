"""One search for all the queries that are copies of each other."""

from collections.abc import Callable

import numpy as np

from fairweave.neighbors._shortlists import NeighborLists
from fairweave.neighbors._space import Copies


def search_distinct(
    queries: np.ndarray,
    copies: Copies,
    among: np.ndarray,
    search: Callable[[np.ndarray], NeighborLists],
) -> NeighborLists:
    """Return ``search(queries)``, by searching for one representative of each run of `copies`.

    Copies that cannot be found have the same list. Those `among` the rows to find differ only
    in that each lists the others, and not itself. So the two kinds have a representative each.
    """
    n_rows = max(queries.max(), among.max()) + 1
    is_findable = np.zeros(n_rows, bool)
    is_findable[among] = True
    class_of_row = np.empty(n_rows, np.int64)
    class_of_row[copies.rows] = 2 * copies.runs + is_findable[copies.rows]
    classes = class_of_row[queries]

    # The first query of a class represents it. Written backwards, it is the last to be written.
    places = np.arange(len(queries))
    first_of_class = np.empty(2 * (copies.runs[-1] + 1), np.int64)
    first_of_class[classes[::-1]] = places[::-1]
    representative = first_of_class[classes]
    is_representative = representative == places

    found = search(queries[is_representative])
    place_in_found = (np.cumsum(is_representative) - 1)[representative]
    rows = found.rows[place_in_found]
    squared = found.squared[place_in_found]

    # Where a copy finds itself in the list that it took over, the representative belongs.
    others = np.flatnonzero(is_findable[queries] & ~is_representative)
    is_self = rows[others] == queries[others, None]
    rows[others] = np.where(is_self, queries[representative[others], None], rows[others])

    # A copy is missing from that list only if more than k others tie at distance 0.
    unlisted = others[~is_self.any(axis=1)]
    if len(unlisted):
        rows[unlisted], squared[unlisted], _ = search(queries[unlisted])
    return NeighborLists(rows, squared, found.error)
