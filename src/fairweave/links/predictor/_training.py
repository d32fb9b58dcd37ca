"""Learning from edges that are held out of the given graph."""

from collections.abc import Callable
from math import ceil
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairweave._inputs.pairs import COMPARED_TYPES, PairTyping
from fairweave.errors import InputError
from fairweave.links._split import EdgeSplit, split_edges
from fairweave.links.lists import N_RANKS, Candidates, KnownLinks, count_by_type
from fairweave.links.predictor._evidence import Evidence, Weights
from fairweave.links.predictor._learning import learn_weights
from fairweave.links.search import Pools, find_candidates, inputs_of

# Each inner split holds out little, so that its scores are like those on the whole graph. Small
# graphs are split several times to see enough edges.
_HELD_OUT_SHARE = 1 / 30
_MOST_HELD_OUT = 30_000  # edges of one split
_ENOUGH_HELD_OUT = 8000  # edges of all splits together
_MOST_SPLITS = 16
_DIRECTED_FACTOR = 2  # A directed model has more inputs, so it holds out this many times more.

_NON_LINKS_PER_LINK = 24  # More to learn from, besides those of the splits.
_MOST_NON_LINKS = 400_000

_RANKED_LINKS = 2500  # of each type, to measure the recall of lists
_HEAVIEST = 8  # times the median weight

EvidenceOf = Callable[[sparse.csr_array], Evidence]


class HeldOut(NamedTuple):
    """The pairs of the inner splits, with their unrepaired logits."""

    scores: np.ndarray
    pairs: np.ndarray
    is_link: np.ndarray


def typical_weight(graph: sparse.csr_array) -> float:
    """Return the median of the edges' weights, on a log scale."""
    return float(np.exp(np.median(np.log(graph.data))))


def with_damped_weights(graph: sparse.csr_array, typical: float) -> sparse.csr_array:
    """Turn r times the `typical` weight into 1 + ln r, and 1/r times into the inverse of that.

    A few very heavy edges would otherwise hide the structure.
    """
    log_ratios = np.log(graph.data) - np.log(typical)
    damped = graph.copy()
    damped.data = np.minimum(1 + abs(log_ratios), _HEAVIEST) ** np.sign(log_ratios)
    return damped


def inner_splits(
    graph: sparse.csr_array, directed: bool, rng: np.random.Generator
) -> list[EdgeSplit]:
    """Return independent random splits of the graph, enough of them to learn from."""
    n_nodes = graph.shape[0]
    entries_per_edge = 1 if directed else 2
    n_edges = graph.nnz // entries_per_edge
    n_non_edges = n_nodes * (n_nodes - 1) // entries_per_edge - n_edges
    factor = _DIRECTED_FACTOR if directed else 1
    n_held_out = min(max(int(factor * n_edges * _HELD_OUT_SHARE), 1), _MOST_HELD_OUT, n_non_edges)
    if n_edges < 2 or n_held_out == 0:
        raise InputError("To learn from a graph, it needs two edges and a pair that is not linked.")
    n_splits = min(ceil(factor * _ENOUGH_HELD_OUT / n_held_out), _MOST_SPLITS)
    test_size = n_held_out / n_edges
    return [
        split_edges(graph, test_size=test_size, directed=directed, random_state=rng)
        for _ in range(n_splits)
    ]


def train(
    graph: sparse.csr_array,
    splits: list[EdgeSplit],
    evidence_of: EvidenceOf,
    rng: np.random.Generator,
) -> tuple[Weights, HeldOut]:
    """Return the weights that the splits of the `graph` teach, and the logits of their pairs."""
    pairs = np.vstack([split.pairs for split in splits])
    is_link = np.concatenate([split.y_true for split in splits]) == 1
    n_sources = min(is_link.sum(), _MOST_NON_LINKS // _NON_LINKS_PER_LINK)
    inputs = []
    more_non_links = []
    for split in splits:
        evidence = evidence_of(split.train)
        inputs.append(inputs_of(evidence.nodes, split.pairs))
        non_links = _non_links(graph, n_sources // len(splits), rng)
        more_non_links.append(inputs_of(evidence.nodes, non_links))
        n_guide_inputs = evidence.n_guide_inputs
        del evidence  # Its profiles are large, and the next split makes its own.

    stacked = np.vstack(inputs)
    weights = learn_weights(stacked, is_link, np.vstack(more_non_links), n_guide_inputs, rng)
    return weights, HeldOut(weights.logits(stacked), pairs, is_link)


def _non_links(graph: sparse.csr_array, n_sources: int, rng: np.random.Generator) -> np.ndarray:
    """Draw non-edges uniformly, several for each source so that they share its walks."""
    n_nodes = graph.shape[0]
    sources = np.repeat(rng.integers(n_nodes, size=n_sources), _NON_LINKS_PER_LINK)
    targets = rng.integers(n_nodes, size=len(sources))
    is_non_edge = (graph[sources, targets] == 0) & (sources != targets)
    return np.column_stack([sources, targets])[is_non_edge]


def find_held_out_links(
    splits: list[EdgeSplit],
    evidence_of: EvidenceOf,
    weights: Weights,
    directed: bool,
    typing: PairTyping,
    rng: np.random.Generator,
) -> KnownLinks:
    """Return some held-out links of each type, each with its source's candidates on its split."""
    parts = []
    all_links = []
    pools = Pools.by_type(typing, (N_RANKS, N_RANKS, 1))
    links_per_split = _RANKED_LINKS // len(splits)
    for split in splits:
        edges = split.pairs[split.y_true == 1]
        # Each end of an undirected edge should find the other.
        links = rng.permutation(edges if directed else np.vstack([edges, edges[:, ::-1]]))
        types = typing.types(links)
        links = np.vstack([links[types == each][:links_per_split] for each in COMPARED_TYPES])
        scorer = evidence_of(split.train).scorer(weights)
        parts.append(find_candidates(scorer, split.train, pools, links[:, 0]))
        all_links.append(links)
        del scorer  # Its profiles are large, and the next split makes its own.
    candidates = Candidates.joined(parts)
    links = np.vstack(all_links)
    is_link = candidates.targets == np.repeat(links[:, 1], candidates.lengths)
    return KnownLinks(candidates, is_link, count_by_type(typing.types(links)))
