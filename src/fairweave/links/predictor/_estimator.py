"""A link predictor without a neural network, and with repaired scores and lists."""

import copy
import logging
import warnings
from collections.abc import Collection
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from fairweave._compute.threads import use_threads
from fairweave._inputs.alignment import align_rows
from fairweave._inputs.groups import Groups, encode_new_groups
from fairweave._inputs.options import (
    N_JOBS,
    RANDOM_STATE,
    Seed,
    check_options,
    generator,
    number,
    one_of,
)
from fairweave._inputs.pairs import NO_GROUP, PairTyping, as_nodes, as_pairs, as_scores
from fairweave.errors import FairweaveWarning, InputError
from fairweave.links._base import LinkModel
from fairweave.links.lists import ListPolicy
from fairweave.links.predictor._profiles import starting_profiles
from fairweave.links.predictor._saved_state import SAVED_STATE
from fairweave.links.predictor._training import (
    fit_logistic,
    inner_splits,
    measure_recall_by_rank,
    with_damped_weights,
)
from fairweave.links.predictor._undirected import UndirectedEvidence
from fairweave.links.repair import REPAIR_RULES, ScoreRepair, missing_for_repair
from fairweave.links.search import Scorer, most_steps

_RULES = {
    **REPAIR_RULES,
    "cross_share": number(0, 1) | one_of(None),
    "n_jobs": N_JOBS,
    "random_state": RANDOM_STATE,
}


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

    See Also
    --------
    ScoreRepair : The same repair, for any model's scores.

    References
    ----------
    Li et al., "On Dyadic Fairness: Exploring and Mitigating Bias in Graph Connections", ICLR 2021.

    Examples
    --------
    >>> ring = [(i, (i + step) % 60) for i in range(60) for step in (1, 2, 3)]
    >>> model = FairLinkPredictor(cross_share=0.5, random_state=0)
    >>> lists = model.fit(ring, sensitive_features=[0] * 30 + [1] * 30).recommend([15], k=4)
    >>> int((lists.pairs[:, 1] >= 30).sum())
    2
    """

    can_change_strength = True
    _saved_state = SAVED_STATE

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

        Returns
        -------
        self
        """
        check_options(_RULES, **{name: getattr(self, name) for name in _RULES})
        X = self._read(adjacency, X, sensitive_features)
        self.typing_ = _typing_with_exemptions(self.groups_, self.exempt_groups, self.exempt_nodes)
        self.__dict__.pop("evidence_", None)  # Free an earlier fit's profiles, which are large.
        rng = generator(self.random_state)
        graph = with_damped_weights(self.graph_)
        with use_threads(self.n_jobs):
            logging.getLogger("fairweave").info("Learning from held-out edges")
            start = starting_profiles(X, graph.shape[0], rng)
            evidence_of = partial(UndirectedEvidence.of, start=start, n_steps=most_steps(graph))
            splits = inner_splits(graph, rng)
            self.coef_, self.intercept_, self.held_out_ = fit_logistic(splits, evidence_of)
            self.recall_by_rank_: np.ndarray | None = None
            if self.criterion == "separation":
                self.recall_by_rank_ = measure_recall_by_rank(
                    splits, evidence_of, self.coef_, self.intercept_, self.typing_, rng
                )
            self.evidence_ = evidence_of(graph)
        self.repair_ = self._fit_repair()
        return self

    def with_strength(self, strength: float) -> Self:
        """Return this fitted model at another strength, without training again.

        Parameters
        ----------
        strength : float from 0 to 1

        Returns
        -------
        FairLinkPredictor
            A copy that shares this model's arrays.
        """
        check_is_fitted(self)
        check_options(_RULES, strength=strength)
        other = copy.copy(self).set_params(strength=strength)
        other.repair_ = other._fit_repair()
        return other

    def decision_function(self, pairs: Any) -> np.ndarray:
        """Return the repaired logit of each pair.

        Parameters
        ----------
        pairs : array-like of shape (m, 2)
            Node numbers, in either order.

        Returns
        -------
        ndarray of shape (m,)
        """
        check_is_fitted(self)
        pairs = as_pairs(pairs, len(self.groups_))
        with use_threads(self.n_jobs):
            logits = self.evidence_.inputs(pairs) @ self.coef_ + self.intercept_
            return self._repaired(logits, pairs)

    def repair(self, logits: Any, pairs: Any) -> np.ndarray:
        """Repair logits that are known already, to compare strengths without scoring again.

        Parameters
        ----------
        logits : array-like of shape (m,)
            The pairs' `decision_function` at strength 0.
        pairs : array-like of shape (m, 2)

        Returns
        -------
        ndarray of shape (m,)
            Their `decision_function` at this model's strength.
        """
        check_is_fitted(self)
        logits, pairs = align_rows(logits=logits, pairs=pairs)
        pairs = as_pairs(pairs, len(self.groups_))
        return self._repaired(as_scores(logits, len(pairs)), pairs)

    def _fit_repair(self) -> ScoreRepair | None:
        if self.strength == 0:
            return None
        scores, pairs, is_link = self.held_out_
        types = self.typing_.types(pairs)
        if missing := missing_for_repair(types, is_link, self.criterion):
            reason = f"a repair for {self.criterion} needs {missing}"
            warnings.warn(
                f"The scores are left as they are: {reason}.", FairweaveWarning, stacklevel=3
            )
            return None
        repair = ScoreRepair(criterion=self.criterion, strength=self.strength)
        return repair.fit_typed(scores, pairs, types, is_link)

    def _repaired(self, logits: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        if self.repair_ is None:
            return logits
        return self.repair_.transform_typed(logits, pairs, self.typing_.types(pairs))

    def _scorer(self) -> Scorer:
        return self.evidence_.scorer(self.coef_, self.intercept_)

    def _list_policy(self) -> ListPolicy:
        if self.strength == 0:
            return super()._list_policy()
        return ListPolicy(
            self.typing_,
            criterion=self.criterion,
            strength=self.strength,
            cross_share=self.cross_share,
            # Held-out pairs that are too few for a repair say nothing of recall either.
            recall_by_rank=None if self.repair_ is None else self.recall_by_rank_,
            repair=self._repaired,
        )


def _typing_with_exemptions(
    groups: Groups, exempt_groups: Collection[Any], exempt_nodes: Collection[int]
) -> PairTyping:
    """Return the typing in which exempt nodes have no group, like those whose group is unknown."""
    codes = PairTyping.of(groups).source_groups
    codes[as_nodes(list(exempt_nodes), len(groups))] = NO_GROUP
    labels = [exempt_groups] if isinstance(exempt_groups, str) else exempt_groups
    for label in labels:
        name = encode_new_groups([label], [[name] for name in groups.names]).names[0]
        if name not in groups.names:
            raise InputError(f"There is no group {name!r}, only {', '.join(groups.names[:20])}.")
        codes[groups.codes == groups.names.index(name)] = NO_GROUP
    return PairTyping(codes, codes)
