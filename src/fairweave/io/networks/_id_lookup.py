"""From the ids in one column of a file to node numbers, chunk after chunk.

A join would build its hash table again for each chunk, which costs more than the look-ups.
"""

from functools import cached_property

import numpy as np
import polars as pl

from fairweave.io.networks._nodes import Nodes
from fairweave.io.tables import as_text

INDEX_TYPES = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32)
_SLOTS_PER_ID = 8
_NO_NUMBER = -1


class IdLookup:
    """Numbers a column's ids as `nodes` does, given all its distinct `ids`. It can be pickled.

    Small whole ids index an array. For others it is a perfect hash: the ids that share a slot of
    one table go on to a smaller table with another seed. Only `ids` may be looked up.
    """

    def __init__(self, ids: pl.Series, nodes: Nodes) -> None:
        self.by_index = _numbers_by_index(ids, nodes)
        if self.by_index is None:
            self.keys = _as_keys(ids).unique()
            self.numbers = nodes.numbers(as_text(self.keys)).astype(np.int32)

    def __call__(self, ids: pl.Series) -> np.ndarray:
        """Return the number of each id."""
        if self.by_index is not None:
            return self.by_index.take(ids.to_numpy())
        keys = _as_keys(ids)
        first, *further = self._tables
        numbers = first[_slots(keys, 0, len(first))]
        pending = np.flatnonzero(numbers == _NO_NUMBER)
        for seed, table in enumerate(further, 1):
            found = table[_slots(keys.gather(pending), seed, len(table))]
            numbers[pending] = found
            pending = pending[found == _NO_NUMBER]
        return numbers

    @cached_property
    def _tables(self) -> list[np.ndarray]:
        """One table for each seed. A slot holds the number of its one id, or `_NO_NUMBER`."""
        tables: list[np.ndarray] = []
        keys = self.keys
        numbers = self.numbers
        while len(keys):
            table = np.full(_SLOTS_PER_ID * len(keys) + 1, _NO_NUMBER, np.int32)
            slots = _slots(keys, len(tables), len(table))
            table[slots] = numbers
            table[slots[table[slots] != numbers]] = _NO_NUMBER  # Another id overwrote these.
            is_shared = table[slots] == _NO_NUMBER
            keys = keys.filter(is_shared)
            numbers = numbers[is_shared]
            tables.append(table)
        return tables

    def __getstate__(self) -> dict:
        """Leave the tables out: polars may hash in another way on another machine."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


def _numbers_by_index(ids: pl.Series, nodes: Nodes) -> np.ndarray | None:
    """Return the number of each small whole id in the slot that it indexes, if all are such."""
    n_slots = _SLOTS_PER_ID * len(nodes.ids)
    if ids.dtype not in INDEX_TYPES or not ids.cast(pl.Int64).is_between(0, n_slots).all():
        return None
    indices = nodes.ids.cast(pl.Int64, strict=False).fill_null(-1).to_numpy()
    numbers = np.flatnonzero((indices >= 0) & (indices <= n_slots))
    indices = indices[numbers]
    table = np.zeros(indices.max() + 1, np.int32)
    table[indices] = numbers
    # Two nodes, such as "7" and "007", may be one number.
    return table if (table[indices] == numbers).all() else None


def _as_keys(ids: pl.Series) -> pl.Series:
    return ids if ids.dtype.is_integer() else as_text(ids)


def _slots(keys: pl.Series, seed: int, n_slots: int) -> np.ndarray:
    return (keys.hash(seed) % n_slots).to_numpy().view(np.int64)
