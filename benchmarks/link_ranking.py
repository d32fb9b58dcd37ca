"""The top of FairLinkPredictor's ranking: python -m benchmarks.link_ranking [PART ...].

The parts are heart, directed, newcomers and serving. The last takes a number of nodes, as in
serving=100000.
"""

import sys
import time

import numpy as np
from scipy import sparse

import fairweave
from benchmarks import inputs
from benchmarks.networks import network
from benchmarks.reference import FOLDER
from benchmarks.timing import heading, row, seconds
from fairweave.datasets import load_heart
from fairweave.metrics import hits_at_k, mean_reciprocal_rank

N_SEEDS = 5
N_SPLITS = 10
N_NEWCOMERS = 200
K = 10


def spread(values):
    return f"{np.mean(values):.1f} ({min(values):.1f} to {max(values):.1f})"


def recall(lists, links, n_nodes):
    """Return the percentage of the (source, target) links that are in the lists."""
    return 100 * np.isin(links @ [n_nodes, 1], lists @ [n_nodes, 1]).mean()


def heart():
    """Rank the test edges of HeaRT's splits. The validation edges are not part of the graph."""
    heading("HeaRT's test edges", "Negatives", "MRR", "Hits@10")
    for name in ("Citeseer", "Pubmed"):
        (graph, X, groups), _, test = load_heart(name, folder=FOLDER)
        kinds = {"shared": test.shared_negatives, "hard": test.hard_negatives}
        figures = {kind: [] for kind, pairs in kinds.items() if pairs is not None}
        for seed in range(N_SEEDS):
            model = fairweave.FairLinkPredictor(k=None, strength=0, random_state=seed)
            score = model.fit(graph, X, sensitive_features=groups).decision_function
            for kind, found in figures.items():
                pairs = kinds[kind]
                scores = score(test.edges), score(pairs.reshape(-1, 2)).reshape(pairs.shape[:-1])
                found.append((mean_reciprocal_rank(*scores), hits_at_k(*scores, k=K)))
        for kind, found in figures.items():
            row(name, kind, *map(spread, 100 * np.transpose(found)))


def three_steps_and_back(graph):
    """Return the top K by normalised paths u -> a <- b -> v, with a bonus for following back."""
    by_out, by_in = (np.maximum(graph.sum(axis=axis), 1) ** -0.5 for axis in (1, 0))
    normalised = sparse.diags_array(by_out) @ graph @ sparse.diags_array(by_in)
    is_free = (graph.toarray() + np.eye(len(by_in))) == 0
    paths = (normalised @ normalised.T @ normalised).toarray() * is_free
    scores = paths / (paths.max(axis=1, keepdims=True) + 1e-12) + graph.T.toarray() / 4
    best = np.argpartition(np.where(is_free, -scores, np.inf), K, axis=1)[:, :K]
    return np.column_stack([np.repeat(np.arange(len(best)), K), best.ravel()])


def directed(first_seed=0):
    """Hold out a tenth of the political blogs' links."""
    graph, _, groups = network("Political blogs")
    n_nodes = len(groups)
    figures = {}
    for seed in range(first_seed, first_seed + N_SPLITS):
        train, pairs, y_true = fairweave.split_edges(graph, directed=True, random_state=seed)
        links = pairs[y_true == 1]
        fair, undirected = (
            fairweave.FairLinkPredictor(random_state=seed, **options).fit(
                train, sensitive_features=groups
            )
            for options in ({"directed": True}, {"strength": 0})
        )
        lists = {
            "Read as undirected, strength 0": undirected.recommend().pairs,
            "Three steps and following back": three_steps_and_back(train),
            "Directed, strength 0": fair.with_strength(0).recommend().pairs,
            "Directed, strength 1": fair.recommend().pairs,
        }
        for name, found in lists.items():
            is_found = np.isin(links @ [n_nodes, 1], found @ [n_nodes, 1])
            _, sources, counts = np.unique(links[:, 0], return_inverse=True, return_counts=True)
            by_blog = np.mean(np.bincount(sources, is_found) / counts)
            cross = np.mean(groups[found[:, 0]] != groups[found[:, 1]])
            figures.setdefault(name, []).append((is_found.mean(), by_blog, cross))
    heading("Political blogs, top 10", "Links found", "Mean recall of a blog", "Cross-group")
    for name, found in figures.items():
        row(name, *map(spread, 100 * np.transpose(found)))


def newcomers():
    """Leave people out of the fit, reveal half of their edges, and look for the other half."""
    heading("Recall@10 of newcomers, strength 0", "recommend_new", "with_edges", "Fitted again")
    rng = np.random.default_rng(0)
    for name in ("Cora", "Pubmed", "LastFM Asia", "UNC28"):
        graph, X, groups = network(name)
        n_nodes = len(groups)
        new = rng.choice(np.flatnonzero(np.diff(graph.indptr) >= 2), N_NEWCOMERS, replace=False)
        order = np.r_[np.delete(np.arange(n_nodes), new), new]
        graph = graph[order][:, order]
        groups = groups[order]
        n_old = n_nodes - N_NEWCOMERS
        new = np.arange(n_old, n_nodes)
        edges = np.column_stack(graph[n_old:, :n_old].nonzero()) + np.array([n_old, 0])
        is_known = rng.random(len(edges)) < 0.5
        known = edges[is_known]

        def features(rows, X=X, order=order):
            return None if X is None else X[order[rows]]

        model = fairweave.FairLinkPredictor(strength=0, random_state=0)
        model.fit(graph[:n_old, :n_old], features(slice(n_old)), sensitive_features=groups[:n_old])
        one_by_one = []
        for node in new:
            neighbors = known[known[:, 0] == node, 1]
            lists = model.recommend_new(
                neighbors, features([node]), sensitive_features=groups[node]
            )
            one_by_one += [(node, target) for target in lists.pairs[:, 1]]
        grown = model.with_edges(known, features(new), sensitive_features=groups[new])
        model.fit(grown.graph_, features(slice(None)), sensitive_features=groups)
        found = [np.array(one_by_one), grown.recommend(new).pairs, model.recommend(new).pairs]
        row(name, *(recall(pairs, edges[~is_known], n_nodes) for pairs in found))


def serving(n_nodes=100_000):
    """Time a newcomer's list, and taking in a thousand edges."""
    graph, groups = inputs.network(n_nodes)
    model = fairweave.FairLinkPredictor(random_state=0)
    model.fit(graph[:300, :300], sensitive_features=groups[:300])
    model.recommend_new([1], sensitive_features=None)
    start = time.perf_counter()
    model.fit(graph, sensitive_features=groups)
    fit_seconds = time.perf_counter() - start
    rng = np.random.default_rng(0)
    times = []
    for node in rng.choice(n_nodes, N_NEWCOMERS):
        neighbors = graph[[node]].indices
        start = time.perf_counter()
        model.recommend_new(neighbors, sensitive_features=groups[node])
        times.append(time.perf_counter() - start)
    edges = rng.integers(n_nodes, size=(1000, 2))
    update_seconds = seconds(lambda: model.with_edges(edges), repeats=1)
    heading("Nodes", "fit, s", "with_edges, s", "recommend_new, median ms")
    row(n_nodes, fit_seconds, update_seconds, 1000 * float(np.median(times)))


if __name__ == "__main__":
    for part in sys.argv[1:] or ["heart", "directed", "newcomers"]:
        name, *numbers = part.split("=")
        globals()[name](*map(int, numbers))
