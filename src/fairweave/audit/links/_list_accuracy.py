"""How many held-out links top-k lists find, and how high."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from fairweave._inputs.pairs import is_among
from fairweave.audit._findings import MIN_ROWS
from fairweave.audit.links._list_inputs import ListSetting, RankedLists
from fairweave.audit.links._memberships import Memberships
from fairweave.errors import FairweaveWarning, InputError
from fairweave.metrics import defined, rank_weights, ratio


@dataclass(frozen=True)
class Accuracy:
    """The accuracy of the lists whose sources have a held-out link.

    Attributes
    ----------
    n_sources, n_links : int
        Those sources, and their held-out links. An undirected link counts once for each end.
    n_hits, n_first_hits : int
        The links that are in their source's list, and that are in its first place.
    found : float or None
        The share of the links that are hits.
    recall, ndcg, mrr : float or None
        Means over the sources. A source without a hit counts 0.
    """

    n_sources: int
    n_links: int
    n_hits: int
    n_first_hits: int
    found: float | None
    recall: float | None
    ndcg: float | None
    mrr: float | None


class SourceAccuracy(NamedTuple):
    """The fields of `Accuracy` for each source. All are 0 without a list or a held-out link."""

    is_tested: np.ndarray
    n_links: np.ndarray
    n_hits: np.ndarray
    n_first_hits: np.ndarray
    recall: np.ndarray
    ndcg: np.ndarray
    mrr: np.ndarray

    @classmethod
    def of(cls, lists: RankedLists, held_out: np.ndarray) -> Self:
        """Look for the `held_out` (source, target) rows in the lists, except existing edges."""
        held_out = _new_links(held_out, lists.setting)
        return cls._of_hits(*_hits(lists, held_out), lists, held_out)

    @classmethod
    def of_popularity(cls, lists: RankedLists, held_out: np.ndarray) -> Self:
        """Return the accuracy of showing the same sources the k targets with the most edges."""
        held_out = _new_links(held_out, lists.setting)
        ranks = _ranks_by_popularity(held_out, lists.setting)
        is_hit = (ranks <= lists.k) & (lists.lengths[held_out[:, 0]] > 0)
        return cls._of_hits(held_out[is_hit, 0], ranks[is_hit], lists, held_out)

    @classmethod
    def _of_hits(
        cls, sources: np.ndarray, ranks: np.ndarray, lists: RankedLists, held_out: np.ndarray
    ) -> Self:
        n_sources = len(lists.lengths)
        n_links = np.bincount(held_out[:, 0], minlength=n_sources) * (lists.lengths > 0)
        n_hits = np.bincount(sources, minlength=n_sources)
        best_ranks = np.full(n_sources, np.inf)
        np.minimum.at(best_ranks, sources, ranks)
        gains = np.bincount(sources, rank_weights(ranks), n_sources)
        n_possible = np.clip(n_links, 1, max(lists.k, 1))
        ideal_gains = rank_weights(np.arange(1, n_possible.max(initial=1) + 1)).cumsum()
        return cls(
            is_tested=n_links > 0,
            n_links=n_links,
            n_hits=n_hits,
            n_first_hits=best_ranks == 1,
            recall=n_hits / np.maximum(n_links, 1),
            ndcg=np.minimum(gains / ideal_gains[n_possible - 1], 1),  # Tied ranks could pass 1.
            mrr=1 / best_ranks,
        )

    def overall(self) -> Accuracy:
        """Return the accuracy of all lists."""
        return _accuracy(*(float(values.sum()) for values in self))

    def by_group(self, members: Memberships) -> list[Accuracy | None]:
        """Return the accuracy of each group's lists, or None where under 10 are tested."""
        totals = np.column_stack([members.totals(values) for values in self])
        return [_accuracy(*row) if row[0] >= MIN_ROWS else None for row in totals.tolist()]


def _new_links(held_out: np.ndarray, setting: ListSetting) -> np.ndarray:
    """Return the held-out links that are not existing edges.

    A ranker has seen its edges. As tests, they would reward lists that repeat them, and count
    against lists that rightly leave them out.
    """
    to_keys = [setting.n_targets, 1]
    is_edge = is_among(held_out @ to_keys, setting.edges @ to_keys)
    if not is_edge.any():
        return held_out
    advice = "The existing edges must be only those that the ranker has seen."
    if is_edge.all():
        raise InputError(
            f"Every held-out link is also an existing edge, so none can test the lists. {advice}"
        )
    rows_per_link = 1 if setting.is_directed else 2
    message = (
        f"The accuracy leaves out {is_edge.sum() // rows_per_link:,} of the "
        f"{len(held_out) // rows_per_link:,} held-out links, which are also existing edges. "
    )
    warnings.warn(FairweaveWarning(message, advice), stacklevel=2)
    return held_out[~is_edge]


def _hits(lists: RankedLists, held_out: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the source and rank of each hit. A pair that is listed twice has its better rank."""
    keys = lists.keys
    hits = np.flatnonzero(is_among(keys, held_out @ [lists.setting.n_targets, 1]))
    hits = hits[np.argsort(lists.ranks[hits], kind="stable")]
    hits = hits[np.unique(keys[hits], return_index=True)[1]]
    return lists.sources[hits], lists.ranks[hits]


def _ranks_by_popularity(links: np.ndarray, setting: ListSetting) -> np.ndarray:
    """Return each link's rank among its source's candidates, by their number of edges.

    That is its target's place among all, less the source's own edges to targets in better places.
    """
    n_targets = setting.n_targets
    places = np.empty(n_targets, np.int64)
    n_edges = np.bincount(setting.edges[:, 1], minlength=n_targets)
    places[np.argsort(-n_edges, kind="stable")] = np.arange(n_targets)
    edge_keys = np.sort(setting.edges[:, 0] * n_targets + places[setting.edges[:, 1]])
    sources, targets = links.T
    row_starts = np.searchsorted(edge_keys, sources * n_targets)
    n_skipped = np.searchsorted(edge_keys, sources * n_targets + places[targets]) - row_starts
    if setting.items is None:
        n_skipped += places[sources] < places[targets]  # Nobody is shown to themselves.
    return 1 + places[targets] - n_skipped


def _accuracy(
    n_sources: float, n_links: float, n_hits: float, n_first_hits: float, *sums: float
) -> Accuracy:
    """Turn the sums of `SourceAccuracy`'s fields into counts and means."""
    recall, ndcg, mrr = (defined(ratio(total, n_sources)) for total in sums)
    return Accuracy(
        n_sources=round(n_sources),
        n_links=round(n_links),
        n_hits=round(n_hits),
        n_first_hits=round(n_first_hits),
        found=defined(ratio(n_hits, n_links)),
        recall=recall,
        ndcg=ndcg,
        mrr=mrr,
    )
