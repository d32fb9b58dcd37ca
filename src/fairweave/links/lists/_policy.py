"""The list policy: it merges each source's candidates of each type into one list."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fairweave._inputs.pairs import CROSS, PAIR_TYPES, SAME, PairTyping
from fairweave.links.lists._candidates import NO_TARGET, Candidates
from fairweave.links.lists._rank_types import (
    PAST_THE_END,
    rounding_offsets,
    share_for_equal_recall,
    types_by_quota,
    types_by_repaired_score,
    types_by_score,
)


@dataclass(frozen=True, eq=False)
class Recommendations:
    """Top-k lists, one entry per row, node after node. A node with few candidates has fewer rows.

    Attributes
    ----------
    pairs : ndarray of shape (m, 2)
        The node, and the node recommended to it.
    ranks : ndarray of shape (m,)
        The place in the node's list, from 1.
    scores : ndarray of shape (m,)
        The pair's `decision_function`.
    """

    pairs: np.ndarray
    ranks: np.ndarray
    scores: np.ndarray


def _unchanged(scores: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    return scores


@dataclass(frozen=True, eq=False)
class ListPolicy:
    """The rules by which any model's `Candidates` become lists. By default, scores alone decide.

    A source's list never depends on which other sources are asked for.

    Attributes
    ----------
    typing : PairTyping
        The types by which the candidates must be kept apart.
    criterion : {"independence", "separation", "sufficiency"}
        Independence gives each list the cross-group share of its eligible targets. Separation
        gives it the share at which both types have equal recall. Sufficiency sets no quota, and
        ranks by the repaired scores.
    strength : float from 0 to 1
        How far to go from the unrepaired list towards the quota.
    cross_share : float, optional
        The quota, in place of the criterion's.
    recall_by_rank : ndarray of shape (2, n_ranks), optional
        For separation; see `share_for_equal_recall`. Without it, the quota is independence's.
    repair : callable
        From unrepaired scores and their pairs to the scores that the lists show.
    """

    typing: PairTyping
    criterion: str = "independence"
    strength: float = 0.0
    cross_share: float | None = None
    recall_by_rank: np.ndarray | None = None
    repair: Callable[[np.ndarray, np.ndarray], np.ndarray] = _unchanged

    def make_lists(self, candidates: Candidates) -> Recommendations:
        """Return a list for each source, as long as the candidates are deep."""
        unrepaired = types_by_score(candidates.scores)
        if self.strength == 0:
            return _fill_ranks(candidates, unrepaired)
        if self.criterion == "sufficiency" and self.cross_share is None:
            candidates = self._with_repaired_scores(candidates)
            return _fill_ranks(candidates, types_by_repaired_score(unrepaired, candidates.scores))
        shares = self._cross_shares(candidates)
        offsets = rounding_offsets(self.typing.source_groups)[candidates.sources]
        types = types_by_quota(unrepaired, candidates.n_eligible, shares, self.strength, offsets)
        lists = _fill_ranks(candidates, types)
        return replace(lists, scores=self.repair(lists.scores, lists.pairs))

    def _cross_shares(self, candidates: Candidates) -> np.ndarray:
        """Return the cross-group share that each list should have at strength 1."""
        n_lists = len(candidates.sources)
        if self.cross_share is not None:
            return np.full(n_lists, self.cross_share, np.float64)
        if self.criterion == "separation" and self.recall_by_rank is not None:
            return np.full(n_lists, share_for_equal_recall(self.recall_by_rank, candidates.depth))
        n_same = candidates.n_eligible[:, SAME]
        n_cross = candidates.n_eligible[:, CROSS]
        return n_cross / np.maximum(n_same + n_cross, 1)

    def _with_repaired_scores(self, candidates: Candidates) -> Candidates:
        filled = np.nonzero(candidates.targets != NO_TARGET)
        pairs = np.column_stack([candidates.sources[filled[0]], candidates.targets[filled]])
        scores = candidates.scores.copy()
        scores[filled] = self.repair(scores[filled], pairs)
        return candidates._replace(scores=scores)


def _fill_ranks(candidates: Candidates, types: np.ndarray) -> Recommendations:
    """Give each rank the best remaining target of the type that `types` names for it."""
    rank_within_type = np.full(types.shape, -1)
    for pair_type in PAIR_TYPES:
        has_type = types == pair_type
        rank_within_type += has_type * has_type.cumsum(axis=1)
    rows, ranks = np.nonzero(types != PAST_THE_END)
    chosen = (rows, types[rows, ranks], rank_within_type[rows, ranks])
    pairs = np.column_stack([candidates.sources[rows], candidates.targets[chosen]])
    return Recommendations(pairs, ranks + 1, candidates.scores[chosen])
