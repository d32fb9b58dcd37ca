"""Recommendation lists as a table of ids."""

from collections.abc import Sequence
from typing import Any

import polars as pl


def lists_frame(
    lists: Any, ids: pl.Series, kept: Sequence[pl.Series] = (), item_ids: pl.Series | None = None
) -> pl.DataFrame:
    """Return recommendations as a table, with ids in place of the nodes' numbers.

    Parameters
    ----------
    lists : Recommendations
        Or anything else with the arrays ``pairs``, ``ranks`` and ``scores``.
    ids : polars.Series
        The id of each node or user.
    kept : sequence of polars.Series
        Columns of the node table, each of which is added for both ends of a pair. For items,
        only the user's end has them.
    item_ids : polars.Series, optional
        The id of each item, if the targets are items.

    Returns
    -------
    polars.DataFrame
        With the columns node, rank, recommended and score, and then those kept. For items, the
        columns are user, rank, item and score.

    Examples
    --------
    >>> from types import SimpleNamespace
    >>> import numpy as np
    >>> lists = SimpleNamespace(pairs=np.array([[0, 1]]), ranks=[1], scores=np.array([0.5]))
    >>> lists_frame(lists, pl.Series(["ann", "bo"])).rows()
    [('ann', 1, 'bo', 0.5)]
    """
    sources, targets = lists.pairs.T
    has_items = item_ids is not None
    names = end_names(has_items)
    columns = {
        names[0]: ids.gather(sources),
        "rank": lists.ranks,
        names[1]: (ids if item_ids is None else item_ids).gather(targets),
        "score": lists.scores.astype("float64").round(6),
    }
    further = kept_columns(lists, kept, names[:1] if has_items else names)
    return pl.DataFrame(columns | {column.name: column for column in further})


def end_names(has_items: bool) -> list[str]:
    """Return the usual names of the columns of sources and of targets."""
    return ["user", "item"] if has_items else ["node", "recommended"]


def kept_columns(lists: Any, kept: Sequence[pl.Series], ends: Sequence[str]) -> list[pl.Series]:
    """Return each column of the node table for the sources, and the targets if `ends` has two."""
    return [
        column.gather(nodes).alias(f"{end}_{column.name}")
        for end, nodes in zip(ends, lists.pairs.T, strict=False)
        for column in kept
    ]
