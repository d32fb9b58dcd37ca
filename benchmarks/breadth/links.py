"""Link models, their audits and repairs."""

from functools import partial

import numpy as np
import pandas as pd
import torch
from scipy import sparse, stats
from sklearn import metrics, preprocessing
from torch_geometric.data import Data
from torch_geometric.nn import LabelPropagation
from torch_geometric.transforms import RandomLinkSplit

import fairweave as fw
from benchmarks.adamic_adar import adamic_adar
from benchmarks.fairadj import pyg_vgae
from fairweave.datasets import make_biased_graph
from fairweave.links import FairLabelPropagation, project_embedding


def network(n):
    return make_biased_graph(n, n_groups=4, n_features=24, random_state=n)


def jobs(n, folder):
    graph, groups, communities, X = network(n)
    model = fw.FairLinkPredictor(random_state=0).fit(graph, X, sensitive_features=groups)
    edges = torch.tensor(np.array(graph.nonzero(), np.int64))
    yield from _models(graph, edges, X, groups, model)
    yield from _scores(graph, groups, model)
    yield from _structure(graph, edges, X, groups, communities % 5)


def _models(graph, edges, X, groups, model):
    by = {"sensitive_features": groups}
    n = len(groups)
    splitter = RandomLinkSplit(0, 0.1, is_undirected=True, add_negative_train_samples=False)
    split = partial(splitter, Data(edge_index=edges, num_nodes=n))
    yield "`split_edges`", partial(fw.split_edges, graph), "RandomLinkSplit", split
    vgae = "VGAE, 8 of 200 epochs", partial(pyg_vgae, graph, sparse.csr_array(X), n_epochs=8)
    short = fw.FairAdj(n_rounds=1, n_epochs=8, n_fair_steps=3, random_state=0)
    scorer = fw.FairLinkPredictor(k=None, random_state=0)
    yield "`FairLinkPredictor.fit`, `k=None`", partial(scorer.fit, graph, X, **by), *vgae
    yield "`FairAdj.fit`, 8 epochs", partial(short.fit, graph, X, **by), *vgae
    peer = "Adamic-Adar", partial(adamic_adar, graph, np.arange(n))
    yield "`recommend`", model.recommend, *peer
    yield "`fit` and `recommend` together", lambda: model.fit(graph, X, **by).recommend(), *peer


def _scores(graph, groups, model):
    by = {"sensitive_features": groups}
    _, pairs, y = fw.split_edges(graph, test_size=0.9)
    scores = model.predict_proba(pairs)
    is_cross = groups[pairs[:, 0]] != groups[pairs[:, 1]]
    weighted = graph @ sparse.diags_array(1 / np.log(2 + graph.sum(axis=1)))

    def measures():
        for among in (True, y == 0, y == 1):
            stats.ks_2samp(scores[is_cross & among], scores[~is_cross & among], method="asymp")
        return metrics.roc_auc_score(y, scores), metrics.average_precision_score(y, scores)

    def quantiles():
        for part in (scores[is_cross], scores[~is_cross]):
            preprocessing.QuantileTransformer().fit_transform(part[:, None])

    yield (
        "`predict_proba`, `decision_function`",
        partial(model.predict_proba, pairs),
        "Adamic-Adar",
        lambda: (weighted[pairs[:, 0]] * graph[pairs[:, 1]]).sum(axis=1),
    )
    audit = partial(fw.audit_links, scores, pairs, y_true=y, intervals=False, **by)
    yield "`audit_links`, no intervals", audit, "AUC, AP, ks_2samp", measures
    repair = partial(fw.ScoreRepair().fit_transform, scores, pairs, **by)
    yield "`ScoreRepair`", repair, "QuantileTransformer", quantiles


def _structure(graph, edges, X, groups, classes):
    by = {"sensitive_features": groups}
    is_known = np.arange(len(groups)) % 10 == 0
    y = np.where(is_known, classes, -1)
    given = (torch.tensor(classes), edges, torch.tensor(is_known))
    for name, strength in ("strength 0", 0), ("20 fairness steps", 0.5):
        yield (
            f"`FairLabelPropagation`, {name}",
            partial(FairLabelPropagation(strength=strength).fit, graph, y, **by),
            "One LabelPropagation",
            partial(LabelPropagation(10, 0.9), *given),
        )
    yield (
        "`project_embedding`",
        partial(project_embedding, X, **by),
        "pandas groupby means",
        lambda: X - pd.DataFrame(X).groupby(groups).transform("mean"),
    )
    yield (
        "`diagnose_graph`",
        partial(fw.diagnose_graph, graph, X, **by),
        "12 sparse products",
        lambda: [graph @ X for _ in range(12)],
    )
