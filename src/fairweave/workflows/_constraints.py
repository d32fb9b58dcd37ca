"""The constraints of `cluster` besides the groups: their options, and what they mean for people."""

import re
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from fairweave._inputs.options import as_list, integer
from fairweave._inputs.people import count_people, person_codes
from fairweave._inputs.wording import counted
from fairweave.errors import Option, OptionError

_SIZE = re.compile(r"(\d+)|(\d*)\s*-\s*(\d*)")


def size_limits(sizes: Any) -> dict[str, Any]:
    """Return the `size_min` and `size_max` of a clusterer.

    `sizes` is "equal", or a size or a range for all clusters, or one of those for each cluster.

    Examples
    --------
    >>> size_limits("27-28"), size_limits("-30")
    ({'size_min': 27, 'size_max': 28}, {'size_min': None, 'size_max': 30})
    >>> size_limits("10,20-30")
    {'size_min': [10, 20], 'size_max': [10, 30]}
    """
    if sizes is None:
        return {"size_min": None, "size_max": None}
    if isinstance(sizes, str) and sizes.strip().lower() == "equal":
        return {"size_min": "equal", "size_max": "equal"}
    if isinstance(sizes, tuple):
        # A pair could be a range, or the sizes of two clusters.
        raise OptionError(Option("sizes"), " takes text such as '27-28', or a list, not a tuple.")
    items = sizes.split(",") if isinstance(sizes, str) else as_list(sizes)
    lows, highs = zip(*map(_size_range, items or [""]), strict=True)
    if len(items) == 1:
        return {"size_min": lows[0], "size_max": highs[0]}
    if any(highs) and not all(highs):
        raise OptionError(Option("sizes"), " needs a maximum for every cluster, or for none.")
    return {
        "size_min": [low or 1 for low in lows] if any(lows) else None,
        "size_max": list(highs) if any(highs) else None,
    }


def _size_range(item: Any) -> tuple[int | None, int | None]:
    match = _SIZE.fullmatch(str(item).strip())
    is_readable = isinstance(item, str) or integer(1).accepts(item)
    if match and is_readable:
        low, high = (int(text) if text else None for text in _ends(match))
        if (low or high) and high != 0 and (low or 0) <= (high or np.inf):
            return low or None, high
    raise OptionError(
        Option("sizes"),
        f" takes equal, N, MIN-MAX, MIN- or -MAX, or one of these for each cluster, not {item!r}.",
    )


def _ends(match: re.Match[str]) -> tuple[str, str]:
    exact, low, high = match.groups()
    return exact or low, exact or high


def has_sizes_in_rows(model: Any) -> bool:
    """Tell whether a clusterer's sizes are numbers, and so hold for one number of rows only."""
    return not all(isinstance(limit, str | None) for limit in (model.size_min, model.size_max))


def people_with_keys(people: np.ndarray | None, keys: pl.Series | None) -> np.ndarray | None:
    """Return each row's person, where the rows of one key count as one person too."""
    units = None if keys is None else person_codes(keys)
    if units is None or people is None:
        return people if units is None else units
    n_rows = len(units)
    links = (np.ones(n_rows), (people, n_rows + units))
    graph = sparse.coo_array(links, (2 * n_rows,) * 2)
    _, components = sparse.csgraph.connected_components(graph, directed=False)
    return np.unique(components[people], return_inverse=True)[1]


def notes_on_repeated_ids(
    ids: pl.Series, labels: np.ndarray, together: str | None
) -> tuple[str, ...]:
    """Return a note if ids repeat, unless `together` kept the rows of each in one cluster."""
    people = person_codes(ids)
    if people is None:
        return ()
    n_split = np.count_nonzero(count_people(people, labels) > 1)
    if together is not None and not n_split:
        return ()
    n_repeated = np.count_nonzero(np.bincount(people) > 1)
    return (
        f"{ids.name!r} has {counted(int(n_repeated), 'value')} in several rows, {n_split:,} of "
        f"them in more than one cluster. To keep each whole, name that column with --together.",
    )
