"""`Groups` in a model file, and their labels from a file that holds only joined names."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from typing import Any

import numpy as np

from fairweave._inputs.groups import UNKNOWN, Groups
from fairweave._inputs.state import (
    INTEGER,
    TEXT,
    Array,
    Context,
    InvalidState,
    ListOf,
    Nullable,
    Record,
    require,
)

_SEPARATOR = " & "  # Between the labels in a saved name.
_MAX_SPLITS = 10_000  # Of one name, so that no file takes long to open.


class GroupsField:
    """The field for `Groups`. It sets the sizes "groups" and "nodes"."""

    _record = Record(
        dict,
        names=ListOf(TEXT, "groups"),
        codes=Array("int32", "nodes", below="groups"),
        unknown=Array("bool", "groups"),
        columns=ListOf(TEXT),
        labels=Nullable(ListOf(ListOf(TEXT))),
        label_codes=Nullable(ListOf(ListOf(INTEGER), "groups", np.array)),
    )

    def write(self, value: Groups, context: Context, path: str) -> Any:
        return self._record.write(value, context, path)

    def read(self, stored: Any, context: Context, path: str) -> Groups:
        saved = self._record.read(stored, context, path)
        columns = saved["columns"]
        if saved["labels"] is None:
            group_labels = split_group_names(saved["names"], len(columns) or None, saved["unknown"])
            return Groups.from_group_labels(saved["codes"], group_labels, columns)
        groups = Groups(saved["codes"], saved["labels"], saved["label_codes"], columns)
        require(len(columns) in (0, len(groups.labels)), path)
        require((groups.label_codes >= 0).all() and groups.names == saved["names"], path)
        return groups


def split_group_names(
    names: Sequence[str],
    n_attributes: int | None = None,
    unknown: Sequence[bool] | np.ndarray | None = None,
) -> list[tuple[str, ...]]:
    """Return each group's label in each attribute, from names such as "f & young".

    The labels always join to the name again. A label may itself contain " & ", so a name can have
    several splits. The one with the most labels that other names show for certain is taken.

    Parameters
    ----------
    names : sequence of str
        One for each group.
    n_attributes : int, optional
        By default the most that every name allows.
    unknown : sequence of bool, optional
        For each group, whether one of its labels is "unknown". The result agrees with it.

    Examples
    --------
    >>> split_group_names(["R & D & f", "Sales & f", "Sales & m"])
    [('R & D', 'f'), ('Sales', 'f'), ('Sales', 'm')]
    """
    most = min(name.count(_SEPARATOR) for name in names) + 1
    flags = [None] * len(names) if unknown is None else list(unknown)
    for n_labels in [n_attributes] if n_attributes else range(most, 0, -1):
        candidates = [
            [labels for labels in _splits(name, n_labels) if flag in (None, UNKNOWN in labels)]
            for name, flag in zip(names, flags, strict=True)
        ]
        if all(candidates):
            return _likeliest(candidates)
    raise InvalidState("the names of its groups do not fit its sensitive columns")


def _splits(name: str, n_labels: int) -> Iterator[tuple[str, ...]]:
    """Yield the ways to cut `name` at separators into `n_labels` labels."""
    # A lookahead, since separators overlap in "a & & b".
    positions = [match.start() for match in re.finditer(f"(?={_SEPARATOR})", name)]
    for cuts in islice(combinations(positions, n_labels - 1), _MAX_SPLITS):
        starts = [0, *(cut + len(_SEPARATOR) for cut in cuts)]
        ends = [*cuts, len(name)]
        labels = tuple(name[start:end] for start, end in zip(starts, ends, strict=True))
        if _SEPARATOR.join(labels) == name:
            yield labels


def _likeliest(candidates: list[list[tuple[str, ...]]]) -> list[tuple[str, ...]]:
    """Pick each name's split that shares the most labels with the names that have only one."""
    certain = {pair for splits in candidates if len(splits) == 1 for pair in enumerate(splits[0])}

    def n_certain(labels: tuple[str, ...]) -> int:
        return len(certain.intersection(enumerate(labels)))

    return [max(splits, key=n_certain) for splits in candidates]
