"""Skip-gram on random walks: node2vec and Fairwalk."""

import logging
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.utils.validation import check_is_fitted

from fairweave._compute.threads import use_threads
from fairweave._inputs.options import (
    N_JOBS,
    RANDOM_STATE,
    Seed,
    check_options,
    generator,
    integer,
    number,
)
from fairweave._inputs.pairs import as_pairs
from fairweave.baselines._random_walks import random_walks, share_among_groups
from fairweave.baselines._training_pairs import NonEdges, edges_of
from fairweave.errors import needs_extra
from fairweave.links import LinkModel, Scorer

with needs_extra("baselines", "Node2Vec, like Fairwalk,"):
    from gensim.models import Word2Vec

_MAX_TRAINING_EDGES = 20_000  # for the logistic model, which has few weights
_RULES = {
    "n_components": integer(1),
    "n_walks": integer(1),
    "walk_length": integer(2),
    "window": integer(1),
    "p": number(0.05, 20),  # Beyond these limits, most proposed steps would be rejected.
    "q": number(0.05, 20),
    "n_jobs": N_JOBS,
    "random_state": RANDOM_STATE,
}


class Node2Vec(LinkModel):
    """Skip-gram on biased random walks (Grover and Leskovec, 2016). It ignores the groups.

    A pair's logit is a logistic model of the elementwise product of its two vectors, fitted on
    the graph's edges and as many non-edges.

    Parameters
    ----------
    n_components : int, default=128
    n_walks : int, default=10
        Walks from each node.
    walk_length : int, default=80
        Nodes in each walk.
    window : int, default=10
        The furthest that a node's context reaches along a walk.
    p, q : float from 0.05 to 20, default=1.0
        A step back weighs 1/p, a step to a neighbor of the last node 1, and any other 1/q.
    n_jobs : int or None, default=-1
        For `recommend`. Skip-gram runs on one thread, as it is not repeatable on more.
    random_state : int, generator or None, default=None

    Attributes
    ----------
    embedding_ : ndarray of shape (n_nodes, n_components)
        Zero for a node without edges.
    coef_ : ndarray of shape (n_components,)
    intercept_ : float

    Examples
    --------
    >>> ring = [(node, (node + 1) % 8) for node in range(8)]
    >>> model = Node2Vec(n_components=8, walk_length=10, random_state=0)
    >>> model.fit(ring, sensitive_features=list("aaaabbbb")).embedding_.shape
    (8, 8)
    """

    def __init__(
        self,
        *,
        n_components: int = 128,
        n_walks: int = 10,
        walk_length: int = 80,
        window: int = 10,
        p: float = 1.0,
        q: float = 1.0,
        n_jobs: int | None = -1,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.n_walks = n_walks
        self.walk_length = walk_length
        self.window = window
        self.p = p
        self.q = q
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, adjacency: Any, X: Any = None, *, sensitive_features: Any) -> Self:
        """Learn from a graph, given as for `FairAdj`. Walks follow weights, and `X` is not used."""
        check_options(_RULES, **self.get_params())
        self._read(adjacency, None, sensitive_features)
        non_edges = NonEdges(self.graph_)
        rng = generator(self.random_state)
        logging.getLogger("fairweave").info("Training %s", type(self).__name__)
        with use_threads(self.n_jobs):
            self.embedding_ = self._embed(rng)
            edges = rng.permutation(edges_of(self.graph_))[:_MAX_TRAINING_EDGES]
            pairs = np.vstack([edges, non_edges.draw(len(edges), rng)])
            is_edge = np.arange(len(pairs)) < len(edges)
            model = LogisticRegression(class_weight="balanced", max_iter=1000)
            model.fit(self._pair_features(pairs), is_edge)
        self.coef_ = model.coef_[0].astype(np.float64)
        self.intercept_ = float(model.intercept_[0])
        return self

    def decision_function(self, pairs: Any) -> np.ndarray:
        """Return the logit of each pair, given as node numbers of shape (m, 2)."""
        check_is_fitted(self)
        pairs = as_pairs(pairs, len(self.groups_))
        return self._pair_features(pairs) @ self.coef_ + self.intercept_

    def _pair_features(self, pairs: np.ndarray) -> np.ndarray:
        """Return the elementwise product of each pair's two vectors."""
        return self.embedding_[pairs[:, 0]] * self.embedding_[pairs[:, 1]]

    def _step_weights(self) -> sparse.csr_array:
        """Return the weights by which a walk chooses its next node."""
        return self.graph_

    def _embed(self, rng: np.random.Generator) -> np.ndarray:
        """Return skip-gram vectors from `n_walks` walks that start at each node with an edge."""
        linked = np.flatnonzero(np.diff(self.graph_.indptr))
        starts = np.concatenate([rng.permutation(linked) for _ in range(self.n_walks)])
        walks = random_walks(self._step_weights(), starts, self.walk_length, self.p, self.q, rng)
        model = Word2Vec(
            vector_size=self.n_components,
            window=self.window,
            sg=1,
            min_count=1,
            workers=1,
            seed=int(rng.integers(2**31)),
        )
        visits = np.bincount(walks.ravel())[linked]
        model.build_vocab_from_freq(dict(zip(linked.tolist(), visits.tolist(), strict=True)))
        model.train(map(np.ndarray.tolist, walks), total_examples=len(walks), epochs=1)
        embedding = np.zeros((len(self.groups_), self.n_components), np.float32)
        embedding[model.wv.index_to_key] = model.wv.vectors
        return embedding

    def _scorer(self) -> Scorer:
        return Scorer.of_embedding(self.embedding_, self.coef_, self.intercept_)


class Fairwalk(Node2Vec):
    """`Node2Vec` whose walks visit each neighboring group equally (Rahman et al., 2019).

    A step picks one of the groups among the node's neighbors, then a member by edge weight. Nodes
    of unknown group count as a group. The parameters and attributes are those of `Node2Vec`; `p`
    and `q` multiply these chances.

    Examples
    --------
    >>> ring = [(node, (node + 1) % 8) for node in range(8)]
    >>> model = Fairwalk(n_components=8, walk_length=10, random_state=0)
    >>> model.fit(ring, sensitive_features=list("aaaabbbb")).embedding_.shape
    (8, 8)
    """

    def _step_weights(self) -> sparse.csr_array:
        return share_among_groups(self.graph_, self.groups_.codes)
