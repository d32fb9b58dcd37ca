"""Recommendation lists as a table of ids."""

from collections.abc import Sequence
from typing import Any

import polars as pl


def lists_frame(lists: Any, ids: pl.Series, kept: Sequence[pl.Series] = ()) -> pl.DataFrame:
    """Return recommendations as a table, with ids in place of the nodes' numbers.

    Parameters
    ----------
    lists : Recommendations
        Or anything else with the arrays ``pairs``, ``ranks`` and ``scores``.
    ids : polars.Series
        The id of each node.
    kept : sequence of polars.Series
        Columns of the node table, each of which is added for both ends of a pair.

    Returns
    -------
    polars.DataFrame
        With the columns node, rank, recommended and score, and then those kept.

    Examples
    --------
    >>> from types import SimpleNamespace
    >>> import numpy as np
    >>> lists = SimpleNamespace(pairs=np.array([[0, 1]]), ranks=[1], scores=np.array([0.5]))
    >>> lists_frame(lists, pl.Series(["ann", "bo"])).rows()
    [('ann', 1, 'bo', 0.5)]
    """
    sources, targets = lists.pairs.T
    columns = {
        "node": ids.gather(sources),
        "rank": lists.ranks,
        "recommended": ids.gather(targets),
        "score": lists.scores.astype("float64").round(6),
    }
    columns |= {f"node_{column.name}": column.gather(sources) for column in kept}
    columns |= {f"recommended_{column.name}": column.gather(targets) for column in kept}
    return pl.DataFrame(columns)
