"""The evidence for a link: all that the model knows of a pair."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from fairweave.links.predictor._profiles import N_HOPS, StartingProfiles, cosines, smooth
from fairweave.links.predictor._traits import (
    directed_traits,
    in_standard_order,
    profile_traits,
    undirected_traits,
)
from fairweave.links.search import (
    N_SIGNALS,
    Network,
    Scorer,
    Walks,
    most_steps,
    signals_of,
    walks_on,
)


class Weights(NamedTuple):
    """What was learned: how the `Evidence.inputs` of a pair give its logit.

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
        """The number of the first `inputs` that the logistic model weighs."""
        return N_HOPS * (len(self.block_bounds) - 1) + N_SIGNALS

    @property
    def n_inputs(self) -> int:
        """The number of columns of `inputs`."""
        n_traits = 0 if self.traits is None else self.traits.shape[1]
        return self.n_guide_inputs - N_SIGNALS + self.walks.n_signals + 2 * n_traits

    def inputs(self, pairs: np.ndarray, sources: Self | None = None) -> np.ndarray:
        """Return a row for each pair: its cosines, its signals, and the traits of both ends.

        The pairs' sources are the nodes of `sources`, if those are not in the graph.
        """
        sources = sources or self
        parts = [
            cosines(sources.profiles, self.profiles, self.block_bounds, pairs),
            signals_of(self.walks, pairs, sources.walks),
        ]
        if self.traits is None or sources.traits is None:
            return np.hstack(parts)
        ends = sources.traits[pairs[:, 0]], self.traits[pairs[:, 1]]
        parts += ends if self.walks.directed else in_standard_order(*ends)
        return np.hstack(parts, dtype=np.float32)

    def logits(
        self, weights: Weights, pairs: np.ndarray, sources: Self | None = None
    ) -> np.ndarray:
        """Return the unrepaired logit of each pair."""
        if sources is None and not self.walks.directed:
            # Walks through hubs are cut short, so the signals would depend on which end starts.
            pairs = np.sort(pairs, axis=1)
        return weights.logits(self.inputs(pairs, sources))

    def scorer(self, weights: Weights) -> Scorer:
        """Return `logits` in the form that can be searched."""
        n_nodes, _, width = self.profiles.shape
        by_block = weights.coef[:-N_SIGNALS].reshape(N_HOPS, -1)
        by_column = np.repeat(by_block, np.diff(self.block_bounds), axis=1)
        block_starts = width * np.arange(N_HOPS)[:, None] + self.block_bounds[:-1]
        return Scorer(
            vectors=self.profiles.reshape(n_nodes, -1),
            vector_weights=by_column.astype(np.float32).ravel(),
            walks=self.walks,
            signal_weights=weights.coef[-N_SIGNALS:],
            intercept=weights.intercept,
            network=weights.network or Network.zeros(0),
            cosine_bounds=np.append(block_starts, N_HOPS * width),
            traits=np.empty((n_nodes, 0), np.float32) if self.traits is None else self.traits,
        )


def as_trait_matrix(traits: list[np.ndarray]) -> np.ndarray:
    """Return the traits as `Evidence` holds them."""
    return np.stack(traits, axis=1, dtype=np.float32)
