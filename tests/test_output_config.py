"""scikit-learn's global choice of output changes no result."""

import networkx as nx
import numpy as np
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fairweave import FairLinkPredictor, FairNeighborsTransformer, baselines, workflows
from fairweave.datasets import make_biased_table

N = 80
TABLE = make_biased_table(N, random_state=0)
GROUPS = TABLE["gender"].to_numpy()
X = np.random.default_rng(0).normal(size=(N, 3))
EDGES = np.array(nx.gnm_random_graph(N, 500, seed=0).edges)


def link_scores(model):
    return model.fit(EDGES, X, sensitive_features=GROUPS).decision_function(EDGES)


def fair_adj():
    pytest.importorskip("torch")
    from fairweave import FairAdj

    return link_scores(FairAdj(n_epochs=2, random_state=0))


def cluster_and_assign():
    result = workflows.cluster(TABLE, sensitive="gender", n_clusters=2)
    assigned = workflows.assign(result.bundle, TABLE).labels["cluster"]
    return [result.labels["cluster"], assigned, result.bundle.predict(TABLE)]


def links():
    edges = pl.DataFrame(EDGES, schema=["source", "target"])
    nodes = pl.DataFrame(X).with_columns(id=np.arange(N), g=pl.Series(list(GROUPS)))
    return workflows.links(edges, nodes=nodes, sensitive="g").recommendations["score"]


def neighbors():
    transformer = FairNeighborsTransformer(5)
    make_pipeline(StandardScaler(), transformer).set_output(transform="pandas")
    graph = transformer.fit_transform(X, sensitive_features=GROUPS)
    return [graph.toarray(), transformer.transform(X).toarray()]


CALLS = {
    "predictor": lambda: link_scores(FairLinkPredictor(random_state=0)),
    "baseline": lambda: baselines.SFC(2, random_state=0).fit_predict(X, sensitive_features=GROUPS),
    "FairAdj": fair_adj,
    "cluster": cluster_and_assign,
    "links": links,
    "graph": lambda: workflows.graph(TABLE, sensitive="gender").graph.toarray(),
    "neighbors": neighbors,
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_frames_as_output_change_nothing(call):
    expected = call()
    for output in ("pandas", "polars"):
        with sklearn.config_context(transform_output=output):
            assert_array_equal(call(), expected)
