"""From the ids that a user knows to a model's row numbers, and back."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np

from fairweave._inputs.groups import spell_label
from fairweave._inputs.wording import listed
from fairweave.errors import InputError

if TYPE_CHECKING:
    import polars as pl

ABSENT = -1


class NodeIds:
    """The id of each node, user or item, which messages call a `noun`.

    Ids that came from a file are text, so 100 also finds "100".
    """

    def __init__(self, ids: Sequence[Any], noun: str = "node") -> None:
        self.ids = ids
        self.noun = noun
        self._row_of = {id: row for row, id in enumerate(ids)}
        if len(self._row_of) < len(ids):
            field = "item_ids" if noun == "item" else "node_ids"
            raise InputError(f"{field} has repeats. Give each {noun} its own id.")
        for row, id in enumerate(ids):
            self._row_of.setdefault(str(id), row)

    @cached_property
    def series(self) -> "pl.Series":
        """The ids, by row number."""
        import polars as pl  # Saving and loading do without it.

        return pl.Series(self.ids, strict=False)

    def find(self, ids: Any) -> np.ndarray:
        """Return the row number of one id, or of each of several, and `ABSENT` for none."""
        return np.array([self._row(id) for id in as_ids(ids)], np.int64)

    def rows(self, ids: Any) -> np.ndarray:
        """As `find`, but refuse an id that the model lacks."""
        ids = as_ids(ids)
        rows = self.find(ids)
        if (rows == ABSENT).any():
            absent = dict.fromkeys(str(ids[at]) for at in np.flatnonzero(rows == ABSENT))
            raise InputError(f"The model has no {self.noun} with the id {listed(list(absent))}.")
        return rows

    def known_rows(self, ids: Any) -> np.ndarray:
        """As `find`, but without the ids that the model lacks."""
        rows = self.find(ids)
        return rows[rows != ABSENT]

    def extended(self, ids: Any) -> "NodeIds":
        """Return these ids, and after them those of `ids` that are new, as text if these are."""
        ids = as_ids(ids)
        new = [ids[at] for at in np.flatnonzero(self.find(ids) == ABSENT)]
        if isinstance(self.ids[0], str):
            new = list(map(spell_label, new))
        return NodeIds([*self.ids, *dict.fromkeys(new)], self.noun) if new else self

    def _row(self, id: Any) -> int:
        if not isinstance(id, str | int | float | np.generic) or id != id:
            kind = "NaN" if isinstance(id, float | np.floating) else type(id).__name__
            raise InputError(f"An id is text or a number, not {kind}.")
        row = self._row_of.get(id)
        return self._row_of.get(spell_label(id), ABSENT) if row is None else row


def as_ids(ids: Any) -> list[Any]:
    """Return one id, or several in any container, as a list."""
    if isinstance(ids, str) or not isinstance(ids, Iterable):
        return [ids]
    return ids.tolist() if isinstance(ids, np.ndarray) and ids.ndim == 1 else list(ids)


def as_id_array(ids: Any) -> np.ndarray:
    """Return ids in a sequence, a set, an array or a frame as an array of objects."""
    frame = nw.from_native(ids, eager_only=True, pass_through=True)
    return np.array(frame.rows() if isinstance(frame, nw.DataFrame) else as_ids(ids), dtype=object)


def pair_ends(pairs: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the sources and the targets of pairs: tuples, or two columns of an array or frame."""
    ends = as_id_array(pairs)
    if ends.size and ends.shape[1:] != (2,):
        raise InputError(f"pairs must be ids of shape (m, 2), not {ends.shape}.")
    sources, targets = ends.reshape(-1, 2).T
    return sources, targets


def pair_rows(pairs: Any, sources: NodeIds, targets: NodeIds) -> np.ndarray:
    """Return the row numbers of pairs of ids, all of which must be known."""
    source_ids, target_ids = pair_ends(pairs)
    return np.column_stack([sources.rows(source_ids), targets.rows(target_ids)])


def excluded_rows(
    exclude: Any, asked: np.ndarray, sources: NodeIds, targets: NodeIds
) -> np.ndarray:
    """Return the pairs to keep out of the lists of the rows `asked`.

    `exclude` holds pairs of ids, or targets that none of these lists may show. An id that the
    model lacks cannot be shown anyway, and so is no error.
    """
    ids = as_id_array(exclude)
    if ids.ndim == 1:
        rows = targets.known_rows(ids)
        return np.column_stack([np.repeat(asked, len(rows)), np.tile(rows, len(asked))])
    source_ids, target_ids = pair_ends(ids)
    pairs = np.column_stack([sources.find(source_ids), targets.find(target_ids)])
    return pairs[(pairs != ABSENT).all(axis=1)]
