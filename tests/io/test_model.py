"""Each kind of model survives a round trip, and the files in saved/ keep opening.

`KINDS` shows how each saved file was made. Its `answers` at that time are in saved/answers.json.
"""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import fairweave
from fairweave import (
    FairKMeans,
    FairLinkPredictor,
    FairSpectralClustering,
    InputError,
    ScoreRepair,
    workflows,
)
from fairweave._inputs.groups import encode_groups
from fairweave.io import Bundle, model_bytes
from fairweave.links import FairLabelPropagation, LinkModel
from fairweave.preprocessing import ImageEncoder, TableEncoder

SAVED = Path(__file__).parent / "saved"

# Formulas, not random numbers, so that no release of NumPy changes the data.
ROWS = np.arange(120)
X = np.sin(np.outer(ROWS, [1.0, 2.3, 3.7])) + 2 * np.eye(3)[ROWS % 3]
SEX = np.where(ROWS % 5 < 2, "f", "m")
TABLE = pl.DataFrame(
    {
        "member": [f"person-{row}" for row in ROWS],
        "age": 40 + 10 * X[:, 0],
        "spend": X[:, 1],
        "job": np.array(["cook", "vet", "clerk"])[ROWS % 3],
        "sex": SEX,
    }
)
IMAGES = np.sin(np.outer(X[:12, 0], np.arange(20)))[:, None] * np.cos(np.arange(20) / 3)[:, None]
EDGES = np.array([(i, (i + step) % 14) for i in range(14) for step in (1, 2)])
SIDES = ["a"] * 7 + ["b"] * 7
PAIRS = np.transpose(np.triu_indices(14, 1))[::3]
SCORES = np.cos(np.arange(len(PAIRS)))


def clustering(points=X, n_clusters=3, **options):
    model = FairSpectralClustering(n_clusters, random_state=0, **options)
    return model.fit(points, sensitive_features=SEX)


def pipeline():
    steps = make_pipeline(TableEncoder(exclude=["sex"]), "passthrough", StandardScaler())
    return Pipeline([*steps.steps, ("cluster", clustering(steps.fit_transform(TABLE)))])


def bundle():
    encoder = TableEncoder(exclude=["sex"]).fit(TABLE)
    return Bundle(clustering(encoder.transform(TABLE)), encoder, ["sex"], "member")


def kmeans_bundle():
    options = {"sensitive": "sex", "id": "member", "n_clusters": 3, "method": "kmeans"}
    return workflows.cluster(TABLE, **options).bundle


def predictor(**options):
    return FairLinkPredictor(random_state=0, **options).fit(EDGES, sensitive_features=SIDES)


def fairadj():
    pytest.importorskip("torch")
    model = fairweave.FairAdj(n_rounds=1, n_epochs=5, device="cpu", random_state=0)
    return model.fit(EDGES, sensitive_features=SIDES)


KINDS = {
    "clustering": lambda: clustering(n_clusters="auto"),
    "table_encoder": lambda: TableEncoder(exclude=["sex"]).fit(TABLE),
    "image_encoder": lambda: ImageEncoder(3).fit(IMAGES),
    "pipeline": pipeline,
    "bundle": bundle,
    "kmeans": lambda: FairKMeans("auto", random_state=0).fit(X, sensitive_features=SEX),
    "kmeans_bundle": kmeans_bundle,
    "predictor": lambda: Bundle(predictor(criterion="separation"), node_ids=list("abcdefghijklmn")),
    "fairadj": fairadj,
    "recommender": lambda: fairweave.FairRecommender(k=2, random_state=0).fit(
        EDGES, sensitive_features=SIDES, item_groups=[0, 1] * 7, times=np.arange(len(EDGES))
    ),
    "repair": lambda: ScoreRepair().fit(SCORES, PAIRS, sensitive_features=SIDES),
    "propagation": lambda: FairLabelPropagation().fit(
        EDGES, ["no", None, None, "yes", None, None, None] * 2, sensitive_features=SIDES
    ),
}


@cache
def fitted(kind):
    return KINDS[kind]()


def answers(model, points=X):
    """Return all that a model predicts, as one vector."""
    match model:
        case Bundle(encoder=None):
            return answers(model.model)
        case Bundle():
            return answers(model.model, model.encoder.transform(TABLE))
        case Pipeline():
            return model.predict(TABLE[::4])
        case FairSpectralClustering() | FairKMeans():
            new = points[::4] * 0.7
            return np.r_[model.predict(new), model.predict(new, sensitive_features=SEX[::4])]
        case TableEncoder():
            return model.transform(TABLE[:4]).ravel()
        case ImageEncoder():
            return model.transform(IMAGES).ravel()
        case LinkModel():
            return np.r_[model.decision_function(PAIRS), model.recommend(k=2).scores]
        case fairweave.FairRecommender():
            new = model.recommend_new([[0, 3, 4]], sensitive_features=["a"], times=[[1, 2, 3]])
            return np.r_[model.recommend().scores, new.scores]
        case ScoreRepair():
            return model.transform(SCORES * 0.9, PAIRS, sensitive_features=SIDES)
    return np.r_[model.label_distributions_[:, 0], model.transduction_ == "yes"]


@pytest.fixture
def reloaded(tmp_path):
    def save_and_load(model):
        fairweave.save(model, tmp_path / "model")
        return fairweave.load(tmp_path / "model")

    return save_and_load


@pytest.mark.parametrize("kind", KINDS)
def test_a_round_trip_changes_no_answer_and_no_byte(kind, reloaded):
    model = fitted(kind)
    again = reloaded(model)
    assert type(again) is type(model)
    np.testing.assert_array_equal(answers(again), answers(model))
    assert model_bytes(again) == model_bytes(model) == model_bytes(KINDS[kind]())


@pytest.mark.parametrize("kind", KINDS)
def test_files_of_format_1_open_and_answer_the_same(kind):
    expected = json.loads((SAVED / "answers.json").read_text())[kind]
    model = fairweave.load(SAVED / f"{kind}.safetensors")
    np.testing.assert_allclose(answers(model), expected, rtol=1e-3, atol=1e-3)


def test_a_clustering_of_the_first_release_breaks_ties_as_it_did_among_many_groups():
    answered_then = (
        "020021022222021020000120220220020000000210220220210000021202"
        "202201200020102102202202100000212022022012000000021022022021"
    )
    costs = (np.outer(ROWS**2 // 7, [1, 2, 3]) % 5).astype(float)
    model = fairweave.load(SAVED / "clustering.safetensors")
    labels = model.assign_balanced(costs, encode_groups(ROWS % 40))
    assert "".join(map(str, labels)) == answered_then


def test_a_saved_reference_for_drift_keeps_working():
    def drift(table, kind="kmeans_bundle"):
        return workflows.assign(SAVED / f"{kind}.safetensors", table).report.findings.drift

    assert drift(TABLE).verdict == "no_drift"
    assert drift(TABLE.with_columns(pl.col("age") * 12)).shifts[0].name == "age"
    assert drift(TABLE, "bundle").verdict == "no_reference"


@pytest.mark.parametrize("options", [{}, {"metric": "cosine"}, {"affinity": "fair_radius"}])
def test_sparse_clustering(options, reloaded):
    points = sparse.csr_array(np.maximum(X, 0))
    model = clustering(points, **options)
    np.testing.assert_array_equal(answers(reloaded(model), points), answers(model, points))


def test_column_names_and_frame_output_are_kept(reloaded):
    frame = pd.DataFrame(X, columns=list("abc"))
    scaler = StandardScaler().set_output(transform="pandas")
    model = make_pipeline(scaler, clustering(scaler.fit_transform(frame)))
    again = reloaded(model)
    np.testing.assert_array_equal(again.predict(frame), model.predict(frame))
    np.testing.assert_array_equal(again[-1].predict(frame[list("cab")]), model[-1].predict(frame))


def test_options_of_any_container_are_kept(reloaded):
    model = predictor(exempt_nodes={np.int64(3), 1}, strength=np.float32(0.5))
    again = reloaded(model.set_params(random_state=np.random.default_rng(0)))
    assert (sorted(again.exempt_nodes), again.strength, again.random_state) == ([1, 3], 0.5, None)
    np.testing.assert_array_equal(answers(again.with_strength(1)), answers(model.with_strength(1)))
    assert clone(again).fit(EDGES, sensitive_features=SIDES).typing_.source_groups[3] == -1


def test_a_repair_of_the_first_release_still_tells_spellings_apart(reloaded):
    def repaired(model, groups):
        return model.transform(
            [np.median(model.pooled_.scores)], [(0, 1)], sensitive_features=groups
        )

    old = reloaded(fairweave.load(SAVED / "repair.safetensors"))
    assert repaired(old, ["a", "A"]) == repaired(old, ["a", "b"]) != repaired(old, ["a", "a"])
    new = reloaded(fitted("repair"))
    assert repaired(new, ["a", "A"]) == repaired(new, ["a", "a"]) != repaired(new, ["a", "b"])


def test_a_bundle_keeps_its_names(reloaded):
    ids, extras = pl.Series([f"é{i:03}" for i in range(14)]), {"k": [1, None], "by": "é"}
    again = reloaded(Bundle(predictor(), None, "side", "user", ids, extras))
    assert (again.sensitive, again.id, again.extras) == (("side",), "user", extras)
    assert again.node_ids == ids.to_list()


def test_a_clustering_holds_nothing_of_any_person(reloaded):
    model = fitted("bundle")
    data, again = model_bytes(model), reloaded(model).model
    assert b"person-" not in data
    assert not any(row.tobytes() in data for row in model.encoder.transform(TABLE))
    assert len(again.assigner_.costs) < len(ROWS) / 2
    for name in ("labels_", "embedding_", "health_", "affinity_matrix_", "plain_graph_"):
        assert not hasattr(again, name)
    assert again.predict_balance_ == model.model.predict_balance_


def test_fairadj_loads_and_predicts_without_torch():
    code = (
        "import sys, fairweave; sys.modules['fairweave.links.fairadj._estimator'] = None;"
        "print(fairweave.load(sys.argv[1]).decision_function([(0, 1)])[0]);"
        "assert 'torch' not in sys.modules"
    )
    path = SAVED / "fairadj.safetensors"
    printed = subprocess.check_output([sys.executable, "-c", code, path], text=True)
    assert float(printed) == pytest.approx(answers(fairweave.load(path))[0])


def test_loading_a_clustering_imports_no_model_of_links():
    code = (
        "import sys, fairweave; fairweave.load(sys.argv[1]);"
        "assert not {'fairweave.links', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, SAVED / "bundle.safetensors"], check=True)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: make_pipeline(PCA().fit(X), clustering()), "PCA is none of"),
        (lambda: type("ScoreRepair", (ScoreRepair,), {})(), "ScoreRepair is none of"),
        (FairSpectralClustering, "not fitted"),
        (lambda: clustering(np.ones((120, 120)), affinity="precomputed"), "labels_ instead"),
        (lambda: Bundle(clustering(), node_ids=ROWS), "only a model of links"),
        (lambda: Bundle(predictor(), node_ids=["a"]), "14 nodes, but 1 node_ids"),
        (lambda: Bundle(clustering(), extras={"f": print}), "extras is not plain JSON"),
    ],
)
def test_a_refusal_leaves_the_earlier_file(make, message, tmp_path):
    path = tmp_path / "model"
    path.write_text("earlier")
    with pytest.raises(InputError, match=message):
        fairweave.save(make(), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
