"""Serving, trying out and auditing a link model's lists."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import sparse
from scipy.stats import rankdata

import fairweave as fw
from benchmarks.adamic_adar import adamic_adar
from benchmarks.breadth.commands import python
from benchmarks.breadth.links import network
from fairweave import metrics
from fairweave.links import hard_negatives

AUDIT = """
import pandas as pd
lists, groups = pd.read_csv("lists.csv"), pd.read_csv("nodes.csv").g.to_numpy()
sources, targets = lists.iloc[:, 0], lists.iloc[:, 2]
print(pd.crosstab([lists["rank"], groups[sources]], groups[targets]), targets.value_counts())
"""


def jobs(n, folder):
    graph, groups, _, X = network(n)
    model = fw.FairLinkPredictor(random_state=0).fit(graph, X, sensitive_features=groups)
    yield from _serving(graph, X, groups, model)
    yield from _audits(groups, model, folder)
    yield from _ranks(graph, X, model)


def _serving(graph, X, groups, model):
    n = len(groups)
    rng = np.random.default_rng(n)

    def plain(nodes, graph=graph):
        return "Adamic-Adar", partial(adamic_adar, graph, np.asarray(nodes))

    node = n // 2
    yield "`recommend`, one node", partial(model.recommend, [node]), *plain([node])
    newcomer = graph[[node]].indices, X[node]
    for_newcomer = partial(model.recommend_new, *newcomer, sensitive_features=groups[node])
    yield "`recommend_new`", for_newcomer, *plain([node])
    edges = rng.integers(n, size=(n // 100, 2))
    added = sparse.csr_array((np.ones(len(edges)), edges.T), graph.shape)
    grown = graph + added + added.T
    yield "`with_edges`, all lists anew", partial(model.with_edges, edges), *plain(range(n), grown)
    sample = rng.choice(n, n // 10, replace=False)
    trial = partial(model.try_strengths, [0, 0.5, 1], sample)
    yield "`try_strengths`, three on a tenth of the nodes", trial, *plain(sample)


def _audits(groups, model, folder):
    by = {"sensitive_features": groups}
    lists = model.recommend()
    plain = model.with_strength(0).recommend()

    def counts(lists):
        sources, targets = groups[lists.pairs.T]
        return pd.crosstab([lists.ranks, sources], targets)

    audit = partial(fw.audit_recommendations, lists.pairs, lists.ranks, **by)
    yield "`audit_recommendations`", audit, "crosstab", partial(counts, lists)
    compare = partial(fw.compare_recommendations, lists, plain, **by)
    yield "`compare_recommendations`", compare, "crosstab", lambda: (counts(lists), counts(plain))
    columns = {"source": lists.pairs[:, 0], "rank": lists.ranks, "target": lists.pairs[:, 1]}
    yield "`to_frame`", lists.to_frame, "DataFrame", partial(pd.DataFrame, columns)
    found = audit()
    shares = counts(lists).groupby(level=1).sum()
    yield (
        "`plot`",
        lambda: found.plot("cross_shares", ax=Figure().subplots()),
        "pandas plot.barh",
        lambda: shares.plot.barh(ax=Figure().subplots()),
    )

    pd.DataFrame(columns).to_csv(folder / "lists.csv", index=False)
    pd.DataFrame({"id": range(len(groups)), "g": groups}).to_csv(folder / "nodes.csv", index=False)
    options = "lists.csv --nodes nodes.csv --sensitive g"
    ours = python(folder, "-m", "fairweave", "audit", "lists", *options.split())
    yield "`fairweave audit lists`", ours, "crosstab", python(folder, "-c", AUDIT)


def _ranks(graph, X, model):
    train, pairs, y = fw.split_edges(graph, random_state=0)
    scores = model.decision_function(pairs)
    links, others = scores[y == 1], scores[y == 0]
    yield (
        "`mean_reciprocal_rank`, `hits_at_k`",
        partial(metrics.mean_reciprocal_rank, links, others),
        "rankdata",
        lambda: np.mean(1 / (1 + rankdata(-scores)[y == 1] - rankdata(-links))),
    )
    edges = pairs[y == 1][:100]
    yield (
        "`hard_negatives`, 100 edges",
        partial(hard_negatives, train, edges, X, n_negatives=100, random_state=0),
        "Adamic-Adar",
        partial(adamic_adar, train, edges.ravel()),
    )
