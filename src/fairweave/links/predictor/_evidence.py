"""The evidence for a link: all that the model knows of a pair."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from fairweave.links.predictor._profiles import N_HOPS, StartingProfiles, smooth
from fairweave.links.predictor._traits import (
    directed_traits,
    profile_traits,
    undirected_traits,
)
from fairweave.links.search import (
    N_SIGNALS,
    Network,
    NodeData,
    Scorer,
    Walks,
    inputs_of,
    most_steps,
    walks_on,
)


class Weights(NamedTuple):
    """What was learned: how the inputs of a pair give its logit.

    Attributes
    ----------
    coef, intercept
        A logistic model of the cosines and the first `N_SIGNALS` signals. It guides the search.
    network : Network or None
        Gives the logit from all inputs. Without one, the logistic model does.
    """

    coef: np.ndarray
    intercept: float
    network: Network | None

    def logits(self, inputs: np.ndarray) -> np.ndarray:
        """Return the logit of each row of `inputs`."""
        if self.network is None:
            return inputs @ self.coef + self.intercept
        return self.network.logits(inputs)


class Evidence(NamedTuple):
    """What one graph and its nodes' features say about any pair. It holds no groups.

    A model of the first release has no `lengths` and no `traits`.
    """

    profiles: np.ndarray  # (node, hop, column)
    block_bounds: np.ndarray  # See `StartingProfiles`.
    walks: Walks
    lengths: np.ndarray | None  # (node, hop, block): before each block was scaled to length 1
    traits: np.ndarray | None  # (node, trait), float32

    @classmethod
    def of(cls, graph: sparse.csr_array, start: StartingProfiles, directed: bool) -> Self:
        """Smooth the profiles along the edges in both directions, and prepare the walks."""
        if directed:
            transposed = graph.T.tocsr()
            profiles, lengths = smooth(graph + transposed, start)
            traits = directed_traits(graph, transposed, graph.sum(axis=1), transposed.sum(axis=1))
        else:
            transposed = None
            profiles, lengths = smooth(graph, start)
            traits = undirected_traits(graph, graph.sum(axis=1))
        traits += profile_traits(profiles, start.block_bounds)
        walks = walks_on(graph, most_steps(graph), transposed)
        return cls(profiles, start.block_bounds, walks, lengths, as_trait_matrix(traits))

    @property
    def n_guide_inputs(self) -> int:
        """The number of a pair's first inputs that the logistic model weighs."""
        return N_HOPS * (len(self.block_bounds) - 1) + N_SIGNALS

    @property
    def nodes(self) -> NodeData:
        """The evidence in the form that kernels take."""
        n_nodes, _, width = self.profiles.shape
        block_starts = width * np.arange(N_HOPS)[:, None] + self.block_bounds[:-1]
        return NodeData(
            vectors=self.profiles.reshape(n_nodes, -1),
            cosine_bounds=np.append(block_starts, N_HOPS * width),
            walks=self.walks,
            traits=np.empty((n_nodes, 0), np.float32) if self.traits is None else self.traits,
        )

    def logits(
        self, weights: Weights, pairs: np.ndarray, sources: Self | None = None
    ) -> np.ndarray:
        """Return the unrepaired logit of each pair.

        The pairs' sources are the nodes of `sources`, if those are not in the graph.
        """
        if sources is None and not self.walks.directed:
            # Walks through hubs are cut short, so the signals would depend on which end starts.
            pairs = np.column_stack([np.minimum(*pairs.T), np.maximum(*pairs.T)])
        own = None if sources is None else sources.nodes
        dtype = np.float64 if weights.network is None else np.float32
        return inputs_of(self.nodes, pairs, own, then=weights.logits, dtype=dtype)

    def scorer(self, weights: Weights) -> Scorer:
        """Return `logits` in the form that can be searched."""
        by_block = weights.coef[:-N_SIGNALS].reshape(N_HOPS, -1)
        by_column = np.repeat(by_block, np.diff(self.block_bounds), axis=1)
        return Scorer(
            self.nodes,
            vector_weights=by_column.astype(np.float32).ravel(),
            signal_weights=weights.coef[-N_SIGNALS:],
            intercept=weights.intercept,
            network=weights.network or Network.zeros(0),
        )


def as_trait_matrix(traits: list[np.ndarray]) -> np.ndarray:
    """Return the traits as `Evidence` holds them."""
    return np.stack(traits, axis=1, dtype=np.float32)
