"""Scoring for one person who is not in the graph, at a cost that does not grow with the graph.

The newcomer gets the evidence that a node with their edges would have. Only their direct contacts
are updated for those edges, so the scores are near those after `with_edges`, not equal to them.
"""

from typing import NamedTuple, Self

import numpy as np

from fairweave._compute.simd import aligned_zeros
from fairweave._inputs.groups import UNKNOWN, Groups
from fairweave._inputs.pairs import NO_GROUP, PairTyping, type_of_pair
from fairweave.links.lists import Candidates
from fairweave.links.predictor._evidence import Evidence, as_trait_matrix
from fairweave.links.predictor._profiles import N_HOPS, to_unit_length, unscaled
from fairweave.links.predictor._traits import (
    NEIGHBORS_LOG_DEGREE,
    directed_traits,
    profile_traits,
    undirected_traits,
)
from fairweave.links.search import ALL_PAIRS_UP_TO, Steps, Walks, walks_of_newcomer

_N_STARTS = 32  # The nodes, at each distance, from which the search for targets walks on.
_N_BY_WALKS = 256  # The targets that each kind of walk gives.
_N_LENDERS = 8  # The contacts whose own candidates are tried.


class Contacts(NamedTuple):
    """The nodes that a newcomer has an edge with, and 1 or 0 for each direction of the edge."""

    nodes: np.ndarray
    outgoing: np.ndarray
    incoming: np.ndarray

    @classmethod
    def of(cls, neighbors: np.ndarray, followers: np.ndarray) -> Self:
        """Return the contacts. In an undirected graph there are no `followers`."""
        nodes = np.union1d(neighbors, followers)
        return cls(nodes, 1.0 * np.isin(nodes, neighbors), 1.0 * np.isin(nodes, followers))


def evidence_of_newcomer(
    graph: Evidence, lengths: np.ndarray, traits: np.ndarray, contacts: Contacts, start: np.ndarray
) -> Evidence:
    """Return the evidence of one node, given that of the `graph`, and its starting profile."""
    nodes, outgoing, incoming = contacts
    walks = graph.walks
    bounds = graph.block_bounds
    out_degrees, in_degrees = walks.degrees_of(nodes)
    if walks.directed:
        degrees = out_degrees + in_degrees
        own_traits = directed_traits(
            outgoing[None], incoming[None], out_degrees + incoming, in_degrees + outgoing
        )
    else:
        degrees = in_degrees
        further = traits[nodes, NEIGHBORS_LOG_DEGREE]
        own_traits = undirected_traits(outgoing[None], degrees + 1, further)

    neighbors_profiles = unscaled(graph.profiles[nodes], lengths[nodes], bounds)
    profiles = _smoothed(start, outgoing + incoming, degrees, neighbors_profiles)
    own_lengths = to_unit_length(profiles, bounds)
    own_traits += profile_traits(profiles, bounds)
    own_walks = walks_of_newcomer(walks, nodes[outgoing > 0], nodes[incoming > 0])
    return Evidence(profiles, bounds, own_walks, own_lengths, as_trait_matrix(own_traits))


def _smoothed(
    start: np.ndarray, weights: np.ndarray, degrees: np.ndarray, neighbors_profiles: np.ndarray
) -> np.ndarray:
    """Return the newcomer's profiles as `smooth` would, given the neighbors' old degrees."""
    own_scale = (weights.sum() + 1) ** -0.5
    scales = (degrees + weights + 1) ** -0.5
    shares = own_scale * scales * weights
    kept = scales * np.sqrt(
        degrees + 1
    )  # What a neighbor keeps of its profile, with one more edge.
    profiles = aligned_zeros((1, N_HOPS, len(start)), np.float32)
    own = profiles[0]
    own[0] = start
    own[1] = own_scale**2 * own[0] + shares @ neighbors_profiles[:, 0]
    for hop in range(2, N_HOPS):
        from_neighbors = (shares * kept) @ neighbors_profiles[:, hop - 1]
        there_and_back = (shares @ shares) * own[hop - 2]
        own[hop] = own_scale**2 * own[hop - 1] + from_neighbors + there_and_back
    return profiles


def targets_of_newcomer(
    walks: Walks, contacts: Contacts, prepared: Candidates | None, taken: np.ndarray, n_needed: int
) -> np.ndarray:
    """Return the nodes to score: the likely ones in a large graph, or else all but the `taken`."""
    n_nodes = len(walks.nodes)
    if prepared is not None and n_nodes > ALL_PAIRS_UP_TO:
        targets = np.setdiff1d(_likely_targets(walks, contacts, prepared), taken)
        if len(targets) >= n_needed:
            return targets
    return np.delete(np.arange(n_nodes), taken)


def _likely_targets(walks: Walks, contacts: Contacts, prepared: Candidates) -> np.ndarray:
    """Return the nodes that short walks reach most strongly, and some contacts' own candidates.

    The candidates bring in nodes of every group.
    """
    least_known_first = np.argsort(walks.degrees_of(contacts.nodes)[1], kind="stable")
    nodes = contacts.nodes[least_known_first]
    followed = nodes[contacts.outgoing[least_known_first] > 0][: 4 * _N_STARTS]
    two_steps, weights = _strongest_ends(walks.inner, followed, np.ones(len(followed)))
    three_steps, _ = _strongest_ends(walks.outer, two_steps[:_N_STARTS], weights[:_N_STARTS])
    found = [two_steps, three_steps, prepared.take(nodes[:_N_LENDERS]).targets]
    if walks.directed:
        forward, _ = _strongest_ends(walks.outer, followed, np.ones(len(followed)))
        found += [forward, contacts.nodes[contacts.incoming > 0]]
    return np.unique(np.concatenate(found))


def _strongest_ends(
    steps: Steps, starts: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Step on from weighted nodes. Return the ends that get most weight, and that weight."""
    firsts = steps.indptr[starts]
    counts = steps.indptr[starts + 1] - firsts
    entries = np.arange(counts.sum()) + np.repeat(firsts + counts - counts.cumsum(), counts)
    ends, positions = np.unique(steps.indices[entries], return_inverse=True)
    totals = np.bincount(positions, np.repeat(weights, counts) * steps.weights[entries])
    best = np.argsort(-totals, kind="stable")[:_N_BY_WALKS]
    return ends[best], totals[best]


def best_of_each_group(
    source: int, targets: np.ndarray, scores: np.ndarray, groups: Groups, depth: int
) -> Candidates:
    """Return one row of candidates, with at most `depth` targets of any one group."""
    codes = groups.codes[targets]
    order = np.lexsort((-scores, codes))
    ranks = np.arange(len(order)) - np.searchsorted(codes[order], codes[order])
    kept = np.sort(order[ranks < depth])
    return Candidates.of_rows(np.array([source]), targets[kept][None], scores[kept][None])


def types_with_newcomer(
    newcomer: Groups, groups: Groups, typings: tuple[PairTyping, ...], targets: np.ndarray
) -> np.ndarray:
    """Return the types of the newcomer's pairs, in shape (attribute, target)."""
    own_labels = newcomer.group_labels[newcomer.codes[0]]
    types = []
    for label, labels, typing in zip(own_labels, groups.labels, typings, strict=True):
        code = labels.index(label) if label in labels and label != UNKNOWN else NO_GROUP
        types.append(type_of_pair(code, typing.target_groups[targets]))
    return np.array(types)
