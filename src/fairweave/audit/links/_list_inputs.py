"""One reading of top-k lists, and of the groups, edges and held-out links that they are held to."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, starmap
from typing import Any, Self, cast

import numpy as np
from scipy import sparse

from fairweave._inputs.adjacency import (
    as_adjacency,
    is_directed,
)
from fairweave._inputs.alignment import align_rows
from fairweave._inputs.groups import Groups, spell_label
from fairweave._inputs.items import Items, read_items
from fairweave._inputs.options import BOOLEAN, check_options, integer, number, one_of
from fairweave._inputs.pairs import as_pairs, as_scores
from fairweave._inputs.wording import find_name
from fairweave.audit.links._nodes import read_nodes
from fairweave.audit.links._self_pairs import is_self_pair
from fairweave.errors import InputError, Option
from fairweave.metrics import rank_weights

Target = float | Mapping[Any, float] | None

_BLOCK = 2**16  # entries, whose intermediate arrays stay in the processor's cache
_RULES = {
    "k": integer(1) | one_of(None),
    "directed": BOOLEAN | one_of(None),
    "target": number(0, 1) | one_of(None),
}


@dataclass(frozen=True, eq=False)
class ListSetting:
    """All that an audit knows beside the lists.

    Attributes
    ----------
    groups : Groups
        Those of the sources and, without `items`, of the targets.
    items : Items or None
    edges, held_out : ndarray of shape (m, 2)
        Distinct (source, target) rows, sorted. An undirected link has a row for each direction.
        `held_out` is None if none were given.
    is_directed : bool
    target : float, dict or None
        The wanted cross-group share: for all groups, or by a group's name.
    k : int or None
        The last rank that counts.
    """

    groups: Groups
    items: Items | None
    edges: np.ndarray
    held_out: np.ndarray | None
    is_directed: bool
    target: float | dict[str, float] | None
    k: int | None

    @classmethod
    def read(
        cls,
        all_pairs: list[Any],
        *,
        sensitive_features: Any,
        k: int | None = None,
        adjacency: Any = None,
        held_out: Any = None,
        directed: bool | None = None,
        item_groups: Any = None,
        target: Target = None,
    ) -> Self:
        """Check the arguments of `audit_recommendations`. `all_pairs` are those of each list."""
        check_options(_RULES, k=k, directed=directed)
        if item_groups is None:
            items = None
            directed = is_directed(adjacency, directed)
            graph, groups = read_nodes(adjacency, sensitive_features, directed=directed)
            tested = _graph(held_out, len(groups), directed)
        else:
            items = _items_of(item_groups, [*all_pairs, adjacency, held_out])
            directed = True
            _, groups = read_nodes(None, sensitive_features)
            graph = _interactions(adjacency, len(groups), items)
            tested = _interactions(held_out, len(groups), items)
        return cls(
            groups=groups,
            items=items,
            edges=np.empty((0, 2), np.int64) if graph is None else _rows(graph),
            held_out=None if tested is None else _rows(tested),
            is_directed=directed,
            target=_as_target(target, groups),
            k=k,
        )

    @property
    def n_targets(self) -> int:
        """The number of nodes, or items, that could be shown."""
        return len(self.groups) if self.items is None else self.items.n_items


@dataclass(frozen=True, eq=False)
class RankedLists:
    """Checked lists: a source, a target and a rank for each entry, in any order."""

    sources: np.ndarray
    targets: np.ndarray
    ranks: np.ndarray
    n_self_pairs: int
    setting: ListSetting

    @classmethod
    def read(cls, pairs: Any, ranks: Any, scores: Any, setting: ListSetting) -> Self:
        """Check the lists, and leave out self-pairs and the entries past the setting's `k`."""
        pairs, ranks, scores = align_rows(pairs=pairs, ranks=ranks, scores=scores)
        n_items = None if setting.items is None else setting.items.n_items
        pairs = as_pairs(pairs, len(setting.groups), n_items)
        pairs = _as_signed(pairs)
        if ranks is not None:
            ranks = _as_ranks(ranks, len(pairs))
        elif scores is not None:
            ranks = ranks_by_score(pairs[:, 0], as_scores(scores, len(pairs)))
        else:
            raise InputError("The lists need ", Option("ranks"), " or ", Option("scores"), ".")
        if setting.k is not None and ranks.max(initial=0) > setting.k:
            pairs = pairs.compress(ranks <= setting.k, axis=0)
            ranks = ranks[ranks <= setting.k]
        is_self = is_self_pair(pairs)
        n_self_pairs = int(is_self.sum()) if setting.items is None else 0
        if n_self_pairs:
            pairs = pairs.compress(~is_self, axis=0)
            ranks = ranks[~is_self]
        sources, targets = map(np.ascontiguousarray, pairs.T)
        return cls(sources, targets, ranks, n_self_pairs, setting)

    def __len__(self) -> int:
        return len(self.ranks)

    @cached_property
    def k(self) -> int:
        """The last rank that counts."""
        return int(self.setting.k or self.ranks.max(initial=0))

    @cached_property
    def lengths(self) -> np.ndarray:
        """The number of entries in each source's list."""
        return np.bincount(self.sources, minlength=len(self.setting.groups))

    @cached_property
    def times_shown(self) -> np.ndarray:
        """The number of entries that show each target."""
        return np.bincount(self.targets, minlength=self.setting.n_targets)

    @property
    def keys(self) -> np.ndarray:
        """One number for each entry's pair."""
        return self.keys_of(slice(None))

    def keys_of(self, entries: slice) -> np.ndarray:
        """Return the `keys` of some entries."""
        return self.sources[entries] * np.int64(self.setting.n_targets) + self.targets[entries]

    def exposure(self) -> np.ndarray:
        """Return each target's entries, weighted by their ranks."""
        exposure = np.zeros(self.setting.n_targets)
        for start in range(0, len(self), _BLOCK):
            block = slice(start, start + _BLOCK)
            np.add.at(exposure, self.targets[block], rank_weights(self.ranks[block]))
        return exposure

    def runs_of_lists(self) -> list[slice]:
        """Cut the entries into runs of whole lists. They stay one run if a list is scattered."""
        starts = np.flatnonzero(self.sources[1:] != self.sources[:-1]) + 1
        if len(starts) >= np.count_nonzero(self.lengths):
            return [slice(None)]
        step = max(_BLOCK * len(starts) // len(self), 1)
        return list(starmap(slice, pairwise([0, *starts[step - 1 :: step].tolist(), len(self)])))

    def first_places(self) -> Self:
        """Return the entries of rank 1."""
        firsts = np.flatnonzero(self.ranks == 1)
        entries = self.sources[firsts], self.targets[firsts], self.ranks[firsts]
        return type(self)(*entries, 0, self.setting)


def ranks_by_score(sources: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return each entry's place in its source's list, highest score first. Ties keep their order.

    Examples
    --------
    >>> ranks_by_score(np.array([7, 3, 7, 7]), np.array([0.1, 0.5, 0.9, 0.1])).tolist()
    [2, 1, 1, 3]
    """
    steps = np.diff(sources)
    is_sorted = ((steps > 0) | ((steps == 0) & (scores[1:] <= scores[:-1]))).all()
    order = np.arange(len(sources)) if is_sorted else np.lexsort((-scores, sources))
    lengths = np.bincount(sources)
    starts = lengths.cumsum() - lengths
    ranks = np.empty(len(sources), np.int64)
    ranks[order] = np.arange(1, len(sources) + 1) - np.repeat(starts, lengths)
    return ranks


def _as_ranks(ranks: Any, n_pairs: int) -> np.ndarray:
    """Return one whole number of at least 1 for each pair."""
    ranks = np.asarray(ranks)
    if ranks.shape != (n_pairs,):
        raise InputError(
            Option("ranks"), f" has shape {ranks.shape}, but there are {n_pairs:,} pairs."
        )
    is_whole = ranks.dtype.kind in "iu" or (
        ranks.dtype.kind == "f" and np.isfinite(ranks).all() and not (ranks % 1).any()
    )
    if not is_whole or ranks.min(initial=1) < 1:
        raise InputError(
            Option("ranks"), " must be whole numbers, with 1 for the top of each list."
        )
    return _as_signed(ranks)


def _as_signed(numbers: np.ndarray) -> np.ndarray:
    """Return whole numbers as int64, unless they are int32, which spares large lists a copy."""
    return numbers if numbers.dtype == np.int32 else numbers.astype(np.int64, copy=False)


def _items_of(item_groups: Any, all_links: list[Any]) -> Items:
    """Return the items. Without labels, they run up to the highest that any of the links has."""

    def items_in(links: Any) -> Items:
        return cast(Items, read_items(item_groups, links))

    if not isinstance(item_groups, str):
        return items_in(None)
    counts = [
        each.shape[1] if sparse.issparse(each) else items_in(each).n_items for each in all_links
    ]
    return Items(max(counts))


def _graph(links: Any, n_nodes: int, directed: bool) -> sparse.csr_array | None:
    if links is None:
        return None
    is_empty = isinstance(links, list | tuple) and not links
    return as_adjacency(np.empty((0, 2), int) if is_empty else links, n_nodes, directed=directed)


def _interactions(links: Any, n_users: int, items: Items) -> sparse.csr_array | None:
    if links is None:
        return None
    pairs = np.column_stack(links.nonzero()) if sparse.issparse(links) else links
    ends = tuple(as_pairs(pairs, n_users, items.n_items).T)
    return sparse.csr_array((np.ones(len(pairs), bool), ends), (n_users, items.n_items))


def _rows(matrix: sparse.csr_array) -> np.ndarray:
    """Return the (row, column) of each stored entry, in order. Each column is contiguous."""
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    return np.array([rows, matrix.indices], np.int64).T


def _as_target(target: Target, groups: Groups) -> float | dict[str, float] | None:
    if not isinstance(target, Mapping):
        check_options(_RULES, target=target)
        return None if target is None else float(target)
    names = list(dict.fromkeys(label for labels in groups.labels for label in labels))
    for share in target.values():
        check_options({"target": number(0, 1)}, target=share)
    return {
        find_name(spell_label(group), names, "group"): float(share)
        for group, share in target.items()
    }
