"""One rule for group labels in Python and in files, and the columns that make no groups."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import fairweave
from fairweave import FairSpectralClustering, metrics, workflows
from fairweave._inputs.groups import encode_groups, encode_values
from fairweave.errors import InputError
from fairweave.io import Grouping, read_table
from fairweave.links import ScoreRepair
from fairweave.preprocessing import TableEncoder

N = 80
X = np.random.default_rng(0).normal(size=(N, 2))
CHANCES = np.random.default_rng(1).random(N)


def spelled(groups):
    return [groups.names[code] for code in groups.codes]


def fit(groups):
    model = FairSpectralClustering(4, n_neighbors=8, affinity="knn", random_state=0)
    return model.fit(X, sensitive_features=groups)


@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pd.Categorical, pl.Series])
def test_python_and_files_agree(wrap, tmp_path):
    labels = ["Male", "male", "?", "Female", " Male.", "Male", "#N/A", "Unknown", "NA"]
    expected = ["Male", "Male", "unknown", "Female", "Male", "Male", "unknown", "unknown", "NA"]
    pl.DataFrame({"x": range(9), "g": labels}).write_csv(tmp_path / "t.csv")
    assert spelled(read_table(tmp_path / "t.csv", text_columns=["g"]).groups("g")) == expected
    assert spelled(encode_groups(wrap(labels))) == expected


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["1", "2", np.nan]),
        np.ma.array([1, 2, 1], mask=[0, 0, 1]),
        np.ma.array([["1"], ["2"], ["3"]], mask=[[0], [0], [1]]),
        {"g": np.ma.masked_less([1.0, 2.0, -9.0], 0)},
    ],
)
def test_nan_as_text_and_masked_cells_are_unknown(labels):
    assert spelled(encode_groups(labels)) == ["1", "2", "unknown"]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"f": CHANCES, "m": 1 - CHANCES}, "most likely group"),
        ({"f": CHANCES.round(1), "m": (1 - CHANCES).round(1)}, "most likely group"),
        ({"f": CHANCES}, "bands"),
        ({"name": [f"n{i % 70}" for i in range(N)]}, "70 different values in 80 rows"),
        ({"g": ["?"] * N}, "every row"),
        ({"g": ["a", "b"] * (N // 2), "h": [None] * N}, "'h' is empty"),
    ],
)
def test_columns_that_make_no_groups_are_refused(columns, message):
    frame = pd.DataFrame(columns)
    with pytest.raises(InputError, match=message):
        fit(frame)
    with pytest.raises(InputError, match=message):
        metrics.balance(np.arange(N) % 2, sensitive_features=frame)
    with pytest.raises(InputError, match=message):
        workflows.cluster(frame.assign(x=X[:, 0]), sensitive=list(columns), n_clusters=2)


def test_new_rows_may_have_any_mix_and_any_spelling():
    groups = np.where(X[:, 0] + 2 * CHANCES > 1, "Male", "Female")
    model = fit(groups)
    with_groups = model.predict(X, sensitive_features=groups)
    without = model.predict(X)
    assert (with_groups != without).any()
    assert_array_equal(model.predict(X, sensitive_features=np.char.upper(groups)), with_groups)
    assert_array_equal(model.predict(X, sensitive_features=[None] * N), without)
    assert_array_equal(model.predict(X, sensitive_features=range(N)), without)
    assert model.predict(X[:1], sensitive_features=["?"]) == without[0]
    with pytest.raises(InputError, match="probabilities"):
        model.predict(X, sensitive_features=np.c_[CHANCES, 1 - CHANCES])


def test_a_repair_leaves_new_pairs_without_groups_alone():
    pairs, scores = [(0, 1), (2, 3), (0, 2), (1, 3)], [0.9, 0.7, 0.3, 0.1]
    repair = ScoreRepair().fit(scores, pairs, sensitive_features=[*"aabb"])
    assert repair.transform(scores, pairs, sensitive_features=[None] * 4).tolist() == scores


def test_a_model_that_told_spellings_apart_still_does(tmp_path):
    groups = np.array(["?", "Male", "male"])[np.digitize(X[:, 0], [-0.5, 0.5])]
    fairweave.save(fit(encode_values(groups)), tmp_path / "m")
    model = fairweave.load(tmp_path / "m")
    expected = model.assigner_.assign(model.assigner_.costs_of(X), encode_values(groups))
    assert_array_equal(model.predict(X, sensitive_features=groups), expected)
    assert (model.predict(X, sensitive_features=encode_groups(groups)) != expected).any()


def test_cells_and_cluster_labels_keep_their_spellings():
    assert metrics.clustering_error(["a", "A", "?"], [0, 1, 2]) == 0
    assert metrics.clustering_error(range(N), range(N)) == 0
    table = pl.DataFrame({"answer": ["yes", "no", "?", None] * 10})
    assert len(np.unique(TableEncoder().fit_transform(table), axis=0)) >= 3


def test_a_stray_cell_is_a_group_but_is_not_quoted(tmp_path):
    groups = ["f", "m"] * (N // 2)
    table = pl.DataFrame({"x": X[:, 0], "g": [*groups[:-1], "ask Jane Doe"]})
    result = workflows.cluster(table, sensitive="g", n_clusters=2, out=tmp_path)
    assert result.bundle.model.assigner_.groups == ("rare 1", "f", "m")
    assert not any(b"Jane" in path.read_bytes() for path in tmp_path.iterdir())
    assert "Jane" not in repr(workflows.assign(result.bundle, table).report)


def test_quantile_edges_quote_no_cell():
    incomes = (CHANCES * 1e5).round(2)
    table = read_table(pl.DataFrame({"income": incomes}))
    groups, grouping = Grouping({"income": 4}).learn(table, ["income"], [])
    assert groups.sizes.tolist() == [N // 4] * 4
    assert not np.isin(grouping.bands["income"], incomes).any()
