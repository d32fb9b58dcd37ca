"""A labelled input in another order gives the result of the ordered one, or an error."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fairweave import FairLinkPredictor, FairSpectralClustering, metrics
from fairweave._inputs.alignment import align_rows
from fairweave.baselines import SFC
from fairweave.cluster import draw_sample, label_all, spectral_embedding
from fairweave.errors import InputError
from fairweave.links import FairLabelPropagation, ScoreRepair, project_embedding, split_edges
from fairweave.neighbors import (
    FairNeighborsTransformer,
    fair_kneighbors_graph,
    fair_radius_neighbors_graph,
)

N = 60
NAMES = [f"p{i}" for i in range(N)]
RNG = np.random.default_rng(0)
GROUPS = pd.Series(RNG.choice(["f", "m"], N), NAMES)
X = pd.DataFrame(RNG.normal(size=(N, 2)) + 3 * (GROUPS == "f").to_numpy()[:, None], NAMES, [*"ab"])
Y = pd.Series(RNG.choice([-1, -1, 0, 1], N), NAMES)
GRAPH = nx.relabel_nodes(nx.gnm_random_graph(N, 400, seed=0), dict(enumerate(NAMES)))
WEIGHTS = nx.to_pandas_adjacency(GRAPH) + np.eye(N)
PAIRS = pd.DataFrame(RNG.integers(N, size=(N, 2)), NAMES)


def shuffled(values):
    """Put the rows in a new order, which differs between calls."""
    return values.sample(frac=1, random_state=RNG)


def clusterer():
    return FairSpectralClustering(2, n_neighbors=8, random_state=0)


def fitted():
    return clusterer().fit(X, sensitive_features=GROUPS)


def link_scores(graph, order):
    model = FairLinkPredictor(random_state=0)
    return model.fit(graph, order(X), sensitive_features=order(GROUPS)).decision_function(PAIRS)


def repaired(order):
    repair = ScoreRepair(criterion="separation")
    groups = GROUPS.to_numpy()
    return repair.fit_transform(X.a, order(PAIRS), sensitive_features=groups, y_true=order(Y < 0))


def matrix_frame(order):
    return order(WEIGHTS.T).T


CALLS = {
    "fit": lambda order: clusterer().fit_predict(X, sensitive_features=order(GROUPS)),
    "fit with a dict": lambda order: clusterer().fit_predict(
        X, sensitive_features=order(GROUPS).to_dict()
    ),
    "fit with columns": lambda order: clusterer().fit_predict(
        X, sensitive_features={"g": order(GROUPS), "y": order(Y < 0)}
    ),
    "predict": lambda order: fitted().predict(X, sensitive_features=order(GROUPS)),
    "label_all": lambda order: label_all(
        fitted(), iter([X[:25], X[25:]]), sensitive_features=order(GROUPS)
    ),
    "network": lambda order: (
        clusterer()
        .set_params(affinity="precomputed")
        .fit_predict(GRAPH, sensitive_features=order(GROUPS))
    ),
    "spectral_embedding": lambda order: spectral_embedding(
        GRAPH, 3, sensitive_features=order(GROUPS), random_state=0
    ),
    "knn": lambda order: fair_kneighbors_graph(X, 6, sensitive_features=order(GROUPS)).toarray(),
    "radius": lambda order: fair_radius_neighbors_graph(
        X, 1.5, sensitive_features=order(GROUPS)
    ).toarray(),
    "transformer": lambda order: (
        FairNeighborsTransformer(6)
        .fit(X, sensitive_features=order(GROUPS))
        .transform(X[:9], sensitive_features=order(GROUPS))
        .toarray()
    ),
    "baseline": lambda order: SFC(2, random_state=0).fit_predict(
        X, sensitive_features=order(GROUPS)
    ),
    "projection": lambda order: project_embedding(X, sensitive_features=order(GROUPS)),
    "links": lambda order: link_scores(GRAPH, order),
    "links of a frame": lambda order: link_scores(matrix_frame(order), order),
    "propagation": lambda order: (
        FairLabelPropagation()
        .fit(GRAPH, order(Y), sensitive_features=order(GROUPS))
        .label_distributions_
    ),
    "repair": repaired,
    "split by time": lambda order: split_edges(PAIRS, time=order(X.a), random_state=0).pairs,
    "split by a frame of times": lambda order: (
        split_edges(GRAPH, time=order(order(X @ X.T).T), random_state=0).pairs
    ),
    "score_bound": lambda order: metrics.score_bound(X, order(GROUPS == "f")).exact,
    "averaging_bounds": lambda order: (
        metrics.averaging_bounds(matrix_frame(order), order(X), order(GROUPS == "f")).exact
    ),
    "layer_bound": lambda order: (
        metrics.layer_bound(matrix_frame(order), order(X), order(GROUPS == "f")).exact
    ),
    "contraction": lambda order: metrics.contraction(
        matrix_frame(order), order(X), order(GROUPS == "f")
    ),
    "graph_filter": lambda order: metrics.graph_filter(
        matrix_frame(order), "attention", X=order(X)
    ).toarray(),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_the_order_of_a_labelled_input_does_not_matter(call):
    assert_allclose(call(shuffled), call(lambda values: values), atol=1e-9)


@pytest.mark.parametrize(
    ("index", "other", "message"),
    [
        ([*"abc"], [*"abd"], "lacks 1 of the 3 labels of X, such as 'c'"),
        ([*"abc"], [*"aabc"], "repeats"),
        ([*"abc"], range(3), "lacks 3"),
        (range(3), [2, 0, 1], "counts from 0"),
        ([2, 0, 1], range(3), "counts from 0"),
        (range(3), range(5), "counts from 0"),
    ],
)
def test_doubtful_indexes_are_refused(index, other, message):
    with pytest.raises(InputError, match=message):
        align_rows(X=pd.Series(0, index), groups=pd.Series(0, other))


def test_equal_indexes_may_have_repeats():
    groups = pd.Series([1, 2, 3], [*"aab"])
    assert align_rows(X=pd.Series(0, [*"aab"]), groups=groups)[1] is groups


def test_two_orders_beside_an_input_without_labels_are_refused():
    matrix = nx.to_scipy_sparse_array(GRAPH)
    with pytest.raises(InputError, match="another order"):
        FairLinkPredictor().fit(matrix, X, sensitive_features=shuffled(GROUPS))
    with pytest.raises(InputError, match="another order"):
        FairLabelPropagation().fit(matrix, shuffled(Y), sensitive_features=GROUPS)
    with pytest.raises(InputError, match="another order"):
        draw_sample({"g": GROUPS, "y": shuffled(Y)}, 20)


def test_node_numbers_in_another_order_are_refused():
    groups = shuffled(GROUPS.reset_index(drop=True))
    with pytest.raises(InputError, match="sort_index"):
        ScoreRepair().fit(X.a, PAIRS, sensitive_features=groups)


@pytest.fixture(params=["default", "pandas", "polars"])
def pipeline(request):
    with sklearn.config_context(enable_metadata_routing=True, transform_output=request.param):
        yield make_pipeline(make_pipeline(StandardScaler()), clusterer())


def test_a_pipeline_matches_groups_to_its_own_input(pipeline):
    expected = pipeline.fit_predict(X.to_numpy(), sensitive_features=GROUPS.to_numpy())
    predicted = pipeline.predict(X.to_numpy(), sensitive_features=GROUPS.to_numpy())
    assert_array_equal(pipeline.fit_predict(X, sensitive_features=shuffled(GROUPS)), expected)
    assert_array_equal(pipeline.fit(X, sensitive_features=shuffled(GROUPS))[-1].labels_, expected)
    assert_array_equal(pipeline.predict(X, sensitive_features=shuffled(GROUPS)), predicted)


def test_a_pipeline_refuses_shuffled_groups_beside_a_default_index(pipeline):
    groups = shuffled(GROUPS.reset_index(drop=True))
    with pytest.raises(InputError, match="another order"):
        pipeline.fit(X.reset_index(drop=True), sensitive_features=groups)


@pytest.mark.parametrize("as_array", [False, True])
def test_a_pipeline_takes_the_output_of_train_test_split(pipeline, as_array):
    table = X.to_numpy() if as_array else X.reset_index(drop=True)
    train, _, groups, _ = train_test_split(table, GROUPS.reset_index(drop=True), random_state=0)
    expected = pipeline.fit_predict(np.asarray(train), sensitive_features=groups.to_numpy())
    assert_array_equal(pipeline.fit_predict(train, sensitive_features=groups), expected)
