"""Which targets a search keeps for each source: the best of each of several pools.

The first three pools are the types of pairs. Further ones hold cross-group targets by their own
group, so that every list can show every group. What does not fit into one of those may still
enter the pool `CROSS`, so a source's best targets overall are never lost.
"""

from typing import NamedTuple, Self

import numpy as np

from fairweave._compute.arithmetic import ceil_div
from fairweave._compute.kernels import hot_step, signed
from fairweave._inputs.pairs import CROSS, N_PAIR_TYPES, NO_GROUP, PairTyping, type_of_pair
from fairweave.links.lists import compiled_type_of_pair

_MOST_GROUP_POOLS = 48  # More groups share pools.
_DEPTH_PER_PLACE = 10  # For each place that a group is due in a list.
_SHALLOWEST = 3
_DEEPEST = 4  # times the length of a list


class Pools(NamedTuple):
    """The pools of a search.

    Attributes
    ----------
    groups : ndarray of int32, shape (n_nodes,)
        Each node's group, or `NO_GROUP`.
    cross_pools : ndarray of int32, shape (n_nodes,)
        The pool of each node as a cross-group target. The members of a group share theirs.
    bounds : ndarray of shape (n_pools + 1,)
        Pool p keeps ``bounds[p + 1] - bounds[p]`` targets.
    efforts : ndarray of shape (n_pools,)
        From 0 to 1: how widely to look for each pool's targets.
    n_foremost : int
        The targets of a pool beyond this many only add variety, so less is spent on finding them.
    """

    groups: np.ndarray
    cross_pools: np.ndarray
    bounds: np.ndarray
    efforts: np.ndarray
    n_foremost: int

    @classmethod
    def blind(cls, n_nodes: int, depth: int) -> Self:
        """Return the one pool of a search that sees no groups."""
        return cls.by_type(PairTyping.blind(n_nodes, n_nodes), (depth, 0, 0))

    @classmethod
    def by_type(cls, typing: PairTyping, depths: tuple[int, int, int]) -> Self:
        """Return a pool for each type of pair."""
        groups = typing.source_groups
        cross_pools = np.full(len(groups), CROSS, np.int32)
        return cls(groups, cross_pools, np.cumsum([0, *depths]), np.ones(N_PAIR_TYPES), max(depths))

    @classmethod
    def by_group(cls, groups: np.ndarray, k: int, depth: int) -> Self:
        """Return a pool of `depth` for each type, and for each group one that suits lists of k.

        Their efforts are low: they add to a blind search, which finds the best targets overall.
        """
        has_group = groups != NO_GROUP
        sizes = np.bincount(groups[has_group], minlength=1)
        pool_of_group = np.argsort(np.argsort(-sizes, kind="stable")) % _MOST_GROUP_POOLS
        shares = np.bincount(pool_of_group, sizes) / max(sizes.sum(), 1)
        depths = np.clip(np.ceil(_DEPTH_PER_PLACE * k * shares), _SHALLOWEST, _DEEPEST * k)
        cross_pools = np.where(has_group, N_PAIR_TYPES + pool_of_group[groups], CROSS)
        bounds = np.cumsum([0, *[depth] * N_PAIR_TYPES, *depths.astype(np.int64)])
        efforts = np.r_[np.full(N_PAIR_TYPES, 1 / 2), np.clip(shares / 2, 1 / 32, 1 / 4)]
        return cls(groups, cross_pools.astype(np.int32), bounds, efforts, ceil_div(3 * k, 10))

    @property
    def depths(self) -> np.ndarray:
        """The number of targets that each pool keeps."""
        return np.diff(self.bounds)

    @property
    def foremost_depths(self) -> np.ndarray:
        """The part of each depth that is within `n_foremost`."""
        return np.minimum(self.depths, self.n_foremost)

    @property
    def further_depths(self) -> np.ndarray:
        """The rest of each depth."""
        return self.depths - self.foremost_depths

    def of_targets(self, source_group: int) -> np.ndarray:
        """Return the pool of every node as the target of a source in this group."""
        types = type_of_pair(source_group, self.groups)
        return np.where(types == CROSS, self.cross_pools, types)


@hot_step
def pool_of(source_group: int, groups: np.ndarray, cross_pools: np.ndarray, target: int) -> int:
    """Return the pool of one target, as `Pools.of_targets` does."""
    pair_type = compiled_type_of_pair(source_group, groups[target])
    return signed(cross_pools[target] if pair_type == CROSS else pair_type)
