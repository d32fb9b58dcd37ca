"""A link predictor without a neural network, and with repaired scores and lists."""

import copy
import logging
import warnings
from collections.abc import Collection
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

from fairweave._compute.threads import use_threads
from fairweave._inputs.groups import encode_groups
from fairweave._inputs.options import (
    N_JOBS,
    RANDOM_STATE,
    Seed,
    check_options,
    generator,
    number,
    one_of,
)
from fairweave._inputs.pairs import CROSS, NEITHER, SAME, as_pairs, as_scores
from fairweave.errors import FairweaveWarning, InputError
from fairweave.links._base import LinkModel, as_nodes
from fairweave.links._candidates import Partners, best_partners, count_candidates
from fairweave.links._lists import (
    Recommendations,
    deal,
    even_rounding,
    share_for_equal_recall,
    types_by_new_score,
    types_by_score,
    types_by_share,
)
from fairweave.links._profiles import N_HOPS, cosines, smooth, starting_profiles
from fairweave.links._repair import REPAIR_RULES, ScoreRepair, what_is_lacking
from fairweave.links._scorer import Scorer
from fairweave.links._split import EdgeSplit, split_edges
from fairweave.links._walks import N_SIGNALS, Walks, most_steps, signals_of, walks_on

_RULES = {
    **REPAIR_RULES,
    "cross_share": number(0, 1) | one_of(None),
    "n_jobs": N_JOBS,
    "random_state": RANDOM_STATE,
}

# Each inner split holds out little, so that its scores are like those on the whole graph. Small
# graphs are split several times to see enough edges.
_HELD_OUT, _FEWEST_EDGES, _MOST_EDGES, _MOST_SPLITS = 1 / 30, 8000, 30_000, 16
_RANKED_EDGES, _RANKS = 2500, 64  # Of each type, to measure the recall of lists.
_HEAVIEST = 8  # times the median weight

_log = logging.getLogger("fairweave")


class FairLinkPredictor(LinkModel):
    """Predict links from features and structure, with scores and lists that meet a criterion.

    A logistic model weighs the cosines of features smoothed over 0 to 4 hops, counts of short
    paths, and degrees. It never sees the groups. It is trained, and its `ScoreRepair` is fitted,
    on edges held out from the given graph and as many non-edges.

    Parameters
    ----------
    criterion : {"independence", "separation", "sufficiency"}, default="independence"
        For scores, as in `ScoreRepair`. For lists, independence gives each node the cross-group
        share that its candidates have. Separation chooses the share at which held-out links of
        both types are found equally often. Sufficiency ranks by the calibrated scores.
    strength : float from 0 to 1, default=1.0
        The part of the gap to remove. 0 is the unrepaired model.
    cross_share : float from 0 to 1, optional
        The share of cross-group links that lists should have, in place of the criterion's.
    exempt_groups, exempt_nodes : collections, optional
        Labels of groups, and node numbers. Pairs with such an end are not repaired: these nodes
        keep their own lists, and get no more places in those of others.
    n_jobs : int, default=-1
    random_state : int, generator or None, default=None

    Attributes
    ----------
    graph_ : csr_array of shape (n_nodes, n_nodes)
    groups_ : Groups
    repair_ : ScoreRepair or None
        None at strength 0, or if the graph lacks the pairs that a repair needs.

    Examples
    --------
    >>> ring = [(i, (i + step) % 60) for i in range(60) for step in (1, 2, 3)]
    >>> model = FairLinkPredictor(cross_share=0.5, random_state=0)
    >>> lists = model.fit(ring, sensitive_features=[0] * 30 + [1] * 30).recommend([15], k=4)
    >>> int((lists.pairs[:, 1] >= 30).sum())
    2
    """

    can_change_strength = True

    def __init__(
        self,
        *,
        criterion: str = "independence",
        strength: float = 1.0,
        cross_share: float | None = None,
        exempt_groups: Collection[Any] = (),
        exempt_nodes: Collection[int] = (),
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.criterion = criterion
        self.strength = strength
        self.cross_share = cross_share
        self.exempt_groups = exempt_groups
        self.exempt_nodes = exempt_nodes
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, adjacency: Any, X: Any = None, *, sensitive_features: Any = None) -> Self:
        """Learn from a graph.

        Parameters
        ----------
        adjacency : sparse or dense matrix, NetworkX graph, edge array, or PyG data
        X : array, data frame or sparse matrix of shape (n_nodes, n_features), optional
            Counts that are mostly zero are weighted by TF-IDF, and other features standardised.
        sensitive_features : array-like of shape (n_nodes,) or (n_nodes, n_attributes)
            Each node's group; required.
        """
        check_options(_RULES, **{name: getattr(self, name) for name in _RULES})
        X, rng = self._read(adjacency, X, sensitive_features), generator(self.random_state)
        self.sides_ = self._find_sides()
        graph = _with_tame_weights(self.graph_)
        with use_threads(self.n_jobs):
            _log.info("Learning from held-out edges")
            start, self.blocks_ = starting_profiles(X, graph.shape[0], rng)
            splits = _inner_splits(graph, rng)
            self._train(splits, start)
            if self.criterion == "separation":
                self.ranks_ = self._rank_held_out(splits, start, rng)
            self._look_at(graph, start)
        self._fit_repair()
        return self

    def with_strength(self, strength: float) -> Self:
        """Return this fitted model at another strength, without training again."""
        check_is_fitted(self)
        check_options(_RULES, strength=strength)
        other = copy.copy(self).set_params(strength=strength)
        other._fit_repair()
        return other

    def decision_function(self, pairs: Any) -> np.ndarray:
        """Return the repaired logit of each pair, given as node numbers of shape (m, 2)."""
        check_is_fitted(self)
        pairs = as_pairs(pairs, len(self.sides_))
        with use_threads(self.n_jobs):
            return self._repaired(self._evidence(pairs) @ self.coef_ + self.intercept_, pairs)

    def repair(self, logits: Any, pairs: Any) -> np.ndarray:
        """Return `decision_function` of the pairs from their `logits` at strength 0.

        This compares strengths without scoring the pairs again.
        """
        check_is_fitted(self)
        pairs = as_pairs(pairs, len(self.sides_))
        return self._repaired(as_scores(logits, len(pairs)), pairs)

    def _find_sides(self) -> np.ndarray:
        """Return each node's group, or -1 where its pairs are neither same nor cross."""
        groups, labels = self.groups_, self.exempt_groups
        sides = np.where(groups.unknown[groups.codes], np.int32(-1), groups.codes)
        sides[as_nodes(list(self.exempt_nodes), len(sides))] = -1
        for label in [labels] if isinstance(labels, str) else labels:
            name = encode_groups([label]).names[0]
            if name not in groups.names:
                raise InputError(
                    f"There is no group {name!r}, only {', '.join(groups.names[:20])}."
                )
            sides[groups.codes == groups.names.index(name)] = -1
        return sides

    def _sides(self) -> np.ndarray:
        return self.sides_ if self.strength else super()._sides()

    def _types(self, pairs: np.ndarray) -> np.ndarray:
        u, v = self.sides_[pairs].T
        return np.where((u < 0) | (v < 0), NEITHER, u != v)

    def _look_at(self, graph: sparse.csr_array, start: np.ndarray) -> None:
        """Take the evidence for pairs from `graph` from now on."""
        self.profiles_ = np.empty(0)  # Frees the last ones first.
        self.profiles_ = smooth(graph, start, self.blocks_)
        self.walks_: Walks = walks_on(graph, most_steps(self.graph_))

    def _evidence(self, pairs: np.ndarray) -> np.ndarray:
        return np.c_[cosines(self.profiles_, self.blocks_, pairs), signals_of(self.walks_, pairs)]

    def _train(self, splits: list[EdgeSplit], start: np.ndarray) -> None:
        parts = []
        for split in splits:
            self._look_at(split.train, start)
            parts.append(self._evidence(split.pairs))
        evidence, is_link = (
            np.vstack(parts),
            np.concatenate([split.y_true for split in splits]) == 1,
        )
        scaler = StandardScaler().fit(evidence)
        model = LogisticRegression(solver="newton-cholesky").fit(
            scaler.transform(evidence), is_link
        )
        self.coef_ = model.coef_[0] / scaler.scale_
        self.intercept_ = float(model.intercept_[0] - self.coef_ @ scaler.mean_)
        pairs = np.vstack([split.pairs for split in splits])
        self.held_out_ = evidence @ self.coef_ + self.intercept_, pairs, is_link

    def _rank_held_out(
        self, splits: list[EdgeSplit], start: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Return, for both types, the part of the held-out links at each rank within the type."""
        hits, totals = np.zeros((3, _RANKS)), np.zeros((3, 1))
        for split in splits:
            self._look_at(split.train, start)
            links = split.pairs[split.y_true == 1]
            links, most = (
                rng.permutation(np.r_[links, links[:, ::-1]]),
                _RANKED_EDGES // len(splits),
            )
            links = np.vstack([links[self._types(links) == kind][:most] for kind in (SAME, CROSS)])
            found = best_partners(self._scorer(), split.train, self.sides_, links[:, 0], _RANKS)
            hits += (found.nodes == links[:, 1, None, None]).sum(axis=0)
            totals[:, 0] += np.bincount(self._types(links), minlength=3)
        return (hits / np.maximum(totals, 1))[[SAME, CROSS]]

    def _fit_repair(self) -> None:
        (scores, pairs, is_link), self.repair_ = self.held_out_, None
        if self.strength == 0:
            return
        types = self._types(pairs)
        if lack := what_is_lacking(types, is_link, self.criterion):
            message = (
                f"The scores are left as they are: a repair for {self.criterion} needs {lack}."
            )
            warnings.warn(message, FairweaveWarning, stacklevel=3)
        else:
            repair = ScoreRepair(criterion=self.criterion, strength=self.strength)
            self.repair_ = repair._fit(scores, pairs, types, is_link)

    def _repaired(self, scores: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        if self.repair_ is None:
            return scores
        return self.repair_._transform(scores, pairs, self._types(pairs))

    def _scorer(self) -> Scorer:
        by_block = self.coef_[:-N_SIGNALS].reshape(N_HOPS, -1)
        weights = np.repeat(by_block, np.diff(self.blocks_), axis=1).astype(np.float32).ravel()
        vectors = self.profiles_.reshape(len(self.sides_), -1)
        return Scorer(vectors, weights, self.walks_, self.coef_[-N_SIGNALS:], self.intercept_)

    def _merge(self, found: Partners, sources: np.ndarray) -> Recommendations:
        if not self.strength:
            return super()._merge(found, sources)
        natural = types_by_score(found)
        if self.criterion == "sufficiency" and self.cross_share is None:
            at = np.nonzero(found.nodes >= 0)
            found.scores[at] = self._repaired(
                found.scores[at], np.c_[sources[at[0]], found.nodes[at]]
            )
            return deal(found, sources, types_by_new_score(natural, found))
        available = count_candidates(self.graph_, self.sides_, sources)
        share = available[:, CROSS] / np.maximum(available[:, SAME] + available[:, CROSS], 1)
        if self.cross_share is not None:
            share[:] = self.cross_share
        elif self.criterion == "separation" and self.repair_ is not None:
            share[:] = share_for_equal_recall(self.ranks_, found.nodes.shape[2])
        rounding = even_rounding(self.sides_)[sources]
        types = types_by_share(natural, available, share, self.strength, rounding)
        lists = deal(found, sources, types)
        return replace(lists, scores=self._repaired(lists.scores, lists.pairs))


def _with_tame_weights(graph: sparse.csr_array) -> sparse.csr_array:
    """Make the median weight 1 and shrink the others' ratios to it, so that no few edges rule."""
    tame, logs = graph.copy(), np.log(graph.data)
    logs -= np.median(logs)
    tame.data = np.minimum(1 + abs(logs), _HEAVIEST) ** np.sign(logs)
    return tame


def _inner_splits(graph: sparse.csr_array, rng: np.random.Generator) -> list[EdgeSplit]:
    n_edges, n = graph.nnz // 2, graph.shape[0]
    n_held = min(max(int(n_edges * _HELD_OUT), 1), _MOST_EDGES, n * (n - 1) // 2 - n_edges)
    if n_edges < 2 or n_held == 0:
        raise InputError("To learn from a graph, it needs two edges and a pair that is not linked.")
    n_splits = min(-(_FEWEST_EDGES // -n_held), _MOST_SPLITS)
    return [
        split_edges(graph, test_size=n_held / n_edges, random_state=rng) for _ in range(n_splits)
    ]
