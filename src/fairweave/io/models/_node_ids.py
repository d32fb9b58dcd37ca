"""From the ids that a user knows to a model's row numbers."""

from collections.abc import Iterable, Sequence
from typing import Any

import narwhals as nw
import numpy as np

from fairweave._inputs.groups import spell_label
from fairweave._inputs.wording import listed
from fairweave.errors import InputError


class NodeIds:
    """The id of each node. Ids that came from a file are text, so 100 also finds "100"."""

    def __init__(self, ids: Sequence[Any]) -> None:
        self._row_of = {id: row for row, id in enumerate(ids)}
        if len(self._row_of) < len(ids):
            raise InputError("node_ids has repeats. Give each node its own id.")
        for row, id in enumerate(ids):
            self._row_of.setdefault(str(id), row)

    def rows(self, ids: Any) -> np.ndarray:
        """Return the row number of one id, or of each of several."""
        if isinstance(ids, str) or not isinstance(ids, Iterable):
            ids = [ids]
        ids = ids.tolist() if hasattr(ids, "tolist") and np.ndim(ids) == 1 else list(ids)
        rows = np.array([self._row(id) for id in ids], np.int64)
        if (rows < 0).any():
            absent = dict.fromkeys(str(ids[at]) for at in np.flatnonzero(rows < 0))
            raise InputError(f"The model has no node with the id {listed(list(absent))}.")
        return rows

    def pair_rows(self, pairs: Any) -> np.ndarray:
        """Return the row numbers of pairs of ids: tuples, or two columns of an array or a frame."""
        frame = nw.from_native(pairs, eager_only=True, pass_through=True)
        ends = np.array(frame.rows() if isinstance(frame, nw.DataFrame) else pairs, dtype=object)
        if ends.size and ends.shape[1:] != (2,):
            raise InputError(f"pairs must be ids of shape (m, 2), not {ends.shape}.")
        return self.rows(ends.ravel()).reshape(-1, 2)

    def _row(self, id: Any) -> int:
        if not isinstance(id, str | int | float | np.generic):
            raise InputError(f"An id is text or a number, not {type(id).__name__}.")
        return self._row_of[id] if id in self._row_of else self._row_of.get(spell_label(id), -1)
