"""One reading of ``item_groups``: the second side of pairs that run from users to items."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fairweave._inputs.alignment import by_node_number
from fairweave._inputs.groups import Groups, encode_new_groups
from fairweave.errors import InputError, Option

EACH_ITEM = "each"


class Items(NamedTuple):
    """The targets of pairs whose sources are users. Both sides are numbered from 0.

    Attributes
    ----------
    n_items : int
    groups : Groups or None
        None if each item is its own group.
    ids : sequence of str or None
        The items' own names, if they have any.
    """

    n_items: int
    groups: Groups | None = None
    ids: Sequence[str] | None = None

    @property
    def codes(self) -> np.ndarray:
        """Each item's group. Items of unknown group form one."""
        return np.arange(self.n_items) if self.groups is None else self.groups.codes

    def names(self) -> tuple[str, ...]:
        """Return the name of each group: without groups, each item's id or number."""
        if self.groups is not None:
            return self.groups.names
        return tuple(map(str, range(self.n_items) if self.ids is None else self.ids))


def read_items(item_groups: Any, pairs: Any) -> Items | None:
    """Return the items of these pairs, or None if both ends are the same nodes.

    `item_groups` is None for one kind of node, "each" for items without groups, or their labels.
    """
    if item_groups is None or isinstance(item_groups, Items):
        return item_groups
    if not isinstance(item_groups, str):
        groups = encode_new_groups(by_node_number(item_groups, "item_groups"))
        return Items(len(groups), groups)
    if item_groups != EACH_ITEM:
        raise InputError(
            Option("item_groups"), f" must be a label for each item, or {EACH_ITEM!r}."
        )
    pairs = np.asarray(pairs)
    are_numbers = pairs.ndim == 2 and pairs.size > 0 and pairs.dtype.kind in "iu"
    return Items(int(pairs[:, -1].max()) + 1 if are_numbers else 0)
