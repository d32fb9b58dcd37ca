"""A loaded bundle works by the user's ids and columns."""

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fairweave
from fairweave import FairSpectralClustering, workflows
from fairweave.cli import main
from fairweave.errors import InputError
from fairweave.io import Bundle
from fairweave.preprocessing import TableEncoder

N = 120
RNG = np.random.default_rng(0)
AGES = RNG.normal(40, 10, N).round()
TABLE = pd.DataFrame(
    {
        "age": AGES,
        "income": RNG.normal(30_000, 5_000, N).round(2),
        "job": RNG.choice(["cook", "vet"], N),
        "g": np.where(AGES + RNG.normal(0, 5, N) > 40, "f", "m"),
    }
)


@pytest.fixture(scope="module")
def links(tmp_path_factory):
    path = tmp_path_factory.mktemp("links") / "links.fairweave"
    edges = np.array(nx.gnm_random_graph(N, 800, seed=0).edges) + 1
    nodes = TABLE[["g"]].assign(id=range(1, N + 1))
    edges = pl.DataFrame(edges, schema=["source", "target"])
    result = workflows.links(edges, nodes=nodes, sensitive="g", save_model=path)
    return result, fairweave.load(path)


@pytest.mark.parametrize("ids", [[100], 100, "100", [100.0], np.array([100]), pl.Series([100])])
def test_recommend_takes_ids(links, ids):
    result, bundle = links
    expected = result.recommendations.filter(pl.col("node") == "100")
    assert len(expected) == 10
    assert bundle.recommend(ids).equals(expected)
    assert bundle.recommend().equals(result.recommendations)


@pytest.mark.parametrize("wrap", [list, np.array, pd.DataFrame])
def test_pairs_are_ids(links, wrap):
    _, bundle = links
    pairs = wrap([(1, N), (100, 7), (3, 4)])
    rows = [(0, N - 1), (99, 6), (2, 3)]
    assert_array_equal(bundle.predict_proba(pairs), bundle.model.predict_proba(rows))
    assert_array_equal(bundle.decision_function(pairs), bundle.model.decision_function(rows))


def test_misuse_gets_one_line(links):
    _, bundle = links
    for call, message in [
        (lambda: bundle.recommend([0]), "no node with the id '0'"),
        (lambda: bundle.predict_proba([1, 2]), "shape"),
        (lambda: bundle.predict(TABLE), "cannot put new rows"),
        (lambda: Bundle(bundle.model).recommend([1]), "no node_ids"),
        (lambda: Bundle(bundle.model, node_ids=[1] * N).recommend([1]), "repeats"),
        (lambda: Bundle(bundle.model, node_ids=[1]).recommend([1]), "1 node_ids for 120"),
        (lambda: Bundle(StandardScaler()).recommend([1]), "neither"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


@pytest.mark.parametrize("options", [{}, {"use_groups": False}, {"balanced": True}])
def test_predict_gives_the_labels_of_assign(options, tmp_path):
    bands = {"sensitive": ["g", "age"], "quantiles": {"age": 2}}
    fairweave.save(workflows.cluster(TABLE, n_clusters=3, **bands).bundle, tmp_path / "m")
    bundle = fairweave.load(tmp_path / "m")
    expected = workflows.assign(bundle, TABLE, **options).labels["cluster"]
    assert_array_equal(bundle.predict(TABLE.iloc[:, ::-1], **options), expected)


@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
@pytest.mark.parametrize(
    ("steps", "columns"),
    [
        ([TableEncoder(exclude=["g"])], list(TABLE)),
        ([TableEncoder(), "passthrough", StandardScaler()], ["age", "income", "job"]),
        ([StandardScaler()], ["income", "age"]),
        ([], ["age"]),
    ],
)
def test_assign_takes_a_pipeline_saved_from_python(steps, columns, output, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pipeline = sklearn.clone(make_pipeline(*steps, FairSpectralClustering(3, random_state=0)))
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline.set_output(transform=output).fit(TABLE[columns], sensitive_features=TABLE.g)
        expected = pipeline.predict(TABLE[columns], sensitive_features=TABLE.g)
    fairweave.save(pipeline, "m.fairweave")
    TABLE.to_csv("t.csv", index=False)
    assert main(["assign", "m.fairweave", "t.csv", "--sensitive", "g", "--out", "o.csv"]) == 0
    assert_array_equal(pl.read_csv("o.csv")["cluster"], expected)
    assert_array_equal(Bundle(pipeline, sensitive="g").predict(TABLE), expected)
