import itertools
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fairweave
from fairweave import FairCommunities, FairKMeans, FairSpectralClustering, Probabilities
from fairweave.cluster import draw_sample, label_all
from fairweave.cluster.balance import _constraints
from fairweave.errors import FairweaveWarning, InputError
from tests.cluster.constraint_oracle import (
    Problem,
    assert_keeps_sizes_and_keys,
    cheapest_labels,
    random_problem,
    worst_gap,
)

CLUSTERERS = [FairKMeans, FairCommunities, FairSpectralClustering]


def fit(clusterer, problem, **options):
    data = problem.X
    if clusterer is FairCommunities:
        data = kneighbors_graph(data, 6)
        data = data + data.T
    model = clusterer(**problem.options, random_state=0, **options)
    return model.fit(data, **problem.by_row)


def assert_keeps_all(problem, labels):
    assert_keeps_sizes_and_keys(problem, labels)
    assert worst_gap(problem, labels) < 1


def plain_problem(n_rows=120, n_clusters=3, **fields):
    X = np.random.default_rng(0).normal(size=(n_rows, 2))
    return replace(Problem(X, n_clusters, (X[:, :1] > 0.3) * 1), **fields)


def full_problem(n_rows=300):
    """Return a problem with every kind of constraint."""
    rng = np.random.default_rng(1)
    rows = np.arange(n_rows)
    problem = plain_problem(n_rows, size_min=n_rows // 4, size_max=n_rows * 2 // 5)
    return replace(
        problem,
        attributes=np.column_stack([problem.attributes, rng.integers(3, size=n_rows)]),
        weights=rng.uniform(0.5, 2, n_rows),
        together=np.where(rows < 40, rows // 2, np.nan),
        apart=np.where(rows >= n_rows - 60, rows // 3, np.nan),
    )


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.parametrize("clusterer", CLUSTERERS)
def test_every_guarantee_holds(clusterer, seed, capfd):
    problem = random_problem(100 * CLUSTERERS.index(clusterer) + seed, 450)
    model = fit(clusterer, problem)
    assert_keeps_all(problem, model.labels_)
    assert model.miss_ == 0
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize("seed", range(40))
def test_small_inputs_match_the_exact_program(seed):
    problem = random_problem(seed, 30, most_clusters=3)
    if cheapest_labels(problem, np.zeros((30, problem.n_clusters))) is None:
        with pytest.raises((InputError, FairweaveWarning)):
            fit(FairKMeans, problem)
        return
    assert_near_the_exact_cost(problem)


def test_very_uneven_weights_match_the_exact_program():
    problem = random_problem(2025, 400)
    assert problem.weights.max() > 20 * problem.weights.mean()
    assert_near_the_exact_cost(problem)


@pytest.mark.parametrize("clusterer", CLUSTERERS)
def test_one_pair_leaves_the_counts_within_one_row(clusterer):
    together = np.r_[0, 0, np.full(298, np.nan)]
    drawn = random_problem(0, 300)
    problem = Problem(drawn.X, 4, drawn.attributes[:, :1], together=together)
    labels = fit(clusterer, problem).labels_
    assert labels[0] == labels[1]
    assert worst_gap(problem, labels) * problem.allowance() < 1


def assert_near_the_exact_cost(problem):
    model = fit(FairKMeans, problem)
    assert_keeps_all(problem, model.labels_)
    costs = model.transform(problem.X) ** 2 * problem.masses[:, None]
    rows = np.arange(len(costs))
    own = model.labels_
    exact = cheapest_labels(problem, costs, allowance=problem.aim())
    if exact is None:
        exact = cheapest_labels(problem, costs)
    else:
        assert worst_gap(problem, own) * problem.allowance() < problem.aim()
    assert costs[rows, own].sum() <= 1.01 * costs[rows, exact].sum()


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("clusterer", CLUSTERERS)
def test_tight_inputs_are_refused_only_if_the_exact_program_is_infeasible(clusterer, seed):
    rng = np.random.default_rng(seed)
    together = rng.integers(8, size=18).astype(float)
    problem = plain_problem(18, size_min="equal", size_max="equal", together=together)
    if cheapest_labels(problem, np.zeros((18, 3))) is None:
        with pytest.raises(InputError, match="together"):
            fit(clusterer, problem)
    else:
        assert_keeps_all(problem, fit(clusterer, problem).labels_)


@pytest.mark.parametrize("clusterer", CLUSTERERS)
@pytest.mark.parametrize("sizes", [(None, None), (140, None), (None, 70), ("equal", "equal")])
def test_an_automatic_number_of_clusters_keeps_the_constraints(clusterer, sizes):
    problem = replace(full_problem(450), n_clusters="auto", size_min=sizes[0], size_max=sizes[1])
    problem.weights = None
    assert_keeps_all(problem, fit(clusterer, problem).labels_)


@pytest.mark.parametrize("clusterer", CLUSTERERS)
def test_numbers_follow_the_limits_of_each_cluster(clusterer):
    problem = plain_problem(size_min=[10, 70, 30], size_max=[12, 80, 35])
    assert_keeps_all(problem, fit(clusterer, problem).labels_)


@pytest.mark.parametrize("clusterer", CLUSTERERS)
def test_threads_do_not_change_the_labels(clusterer):
    one, two = (fit(clusterer, full_problem(), n_jobs=n_jobs).labels_ for n_jobs in (1, 2))
    assert np.array_equal(one, two)


def test_weights_do_not_tie_a_clusters_mass_to_its_size():
    X = np.random.default_rng(0).normal(size=(1000, 2))
    blobs = np.arange(1000) // 500
    X[:, 0] += 10 * blobs
    groups = np.arange(1000)[:, None] % 2
    problem = Problem(X, 2, groups, weights=1.0 + 4 * blobs)
    assert np.array_equal(fit(FairKMeans, problem).labels_, blobs)


@pytest.mark.parametrize("clusterer", CLUSTERERS)
def test_a_group_that_is_never_the_likeliest_is_balanced_too(clusterer):
    problem = plain_problem(300)
    rare = 0.3 * (problem.X[:, 1] > 0)
    first = (1 - rare) * problem.attributes[:, 0]
    problem.probabilities = np.column_stack([first, rare, 1 - rare - first, np.zeros(300)])
    model = fit(clusterer, problem)
    assert_keeps_all(problem, model.labels_)
    if clusterer is not FairCommunities:
        assert_keeps_all(problem, model.predict(problem.X, balanced=True, **problem.by_row))
        unbalanced = model.predict(problem.X)
        priced = model.predict(problem.X, **problem.by_row)
        assert worst_gap(problem, priced) < worst_gap(problem, unbalanced)


@pytest.mark.parametrize("seed", range(300, 316))
def test_a_saved_model_balances_new_rows(seed, tmp_path):
    problem = random_problem(seed, 450)
    model = fit([FairKMeans, FairSpectralClustering][seed % 2], problem)
    fairweave.save(model, tmp_path / "model")
    loaded = fairweave.load(tmp_path / "model")
    X = problem.X + np.random.default_rng(seed).normal(size=problem.X.shape)
    labels = loaded.predict(X, balanced=True, **problem.by_row)
    assert np.array_equal(labels, model.predict(X, balanced=True, **problem.by_row))
    if problem.size_min is None:
        problem.size_min = [0] * problem.n_clusters  # A batch need not fill every cluster.
    assert_keeps_all(problem, labels)


@pytest.mark.parametrize("n_rows", [1, 2, 3, 7])
@pytest.mark.parametrize("is_certain", [True, False])
def test_tiny_batches_are_balanced(n_rows, is_certain):
    problem = full_problem()
    if not is_certain:
        problem.probabilities = np.random.default_rng(0).dirichlet([1, 1, 1], 300)
    model = fit(FairKMeans, problem)
    rows = slice(39, 39 + n_rows)
    batch = Problem(problem.X[rows], 3, problem.attributes[rows], weights=problem.weights[rows])
    batch.probabilities = None if is_certain else problem.probabilities[rows]
    assert worst_gap(batch, model.predict(batch.X, balanced=True, **batch.by_row)) < 1


@pytest.mark.parametrize("seed", range(400, 412))
def test_label_all_keeps_the_constraints_over_all_rows(seed):
    problem = replace(random_problem(seed, 900), size_min="equal", size_max="equal")
    groups = problem.by_row["sensitive_features"]
    rows = draw_sample(groups, 450, random_state=0)
    model = FairKMeans(**problem.options, random_state=0)
    model.fit(problem.X[rows], sensitive_features=groups[rows])
    assert_keeps_all(problem, label_all(model, np.array_split(problem.X, 3), **problem.by_row))


@pytest.mark.parametrize("is_certain", [True, False])
def test_labelled_inputs_are_matched_by_label(is_certain):
    problem = full_problem()
    chances = np.random.default_rng(0).dirichlet([1, 1], 300)
    index = [f"row {row}" for row in range(300)]
    groups = pd.DataFrame(problem.attributes if is_certain else chances, index, ["a", "b"])
    X = pd.DataFrame(problem.X, index, ["x", "y"])
    rules = {name: pd.Series(problem.by_row[name], index) for name in list(problem.by_row)[1:]}

    def labels(order):
        given = {name: rule.iloc[order] for name, rule in rules.items()}
        shuffled = groups.iloc[order]
        given["sensitive_features"] = shuffled if is_certain else Probabilities(shuffled)
        model = FairKMeans(**problem.options, random_state=0).fit(X, **given)
        batch = model.predict(X, balanced=True, **given)
        return model.labels_, batch, label_all(model, [X[:100], X[100:]], **given)

    assert np.array_equal(labels(np.arange(300)), labels(np.arange(300)[::-1]))


def test_columns_and_node_attributes_can_be_named():
    problem = full_problem()
    problem.attributes = problem.attributes[:, :1]
    columns = {name: np.ravel(values) for name, values in problem.by_row.items()}
    names = {name: name for name in columns}
    frame = pd.DataFrame({"x": problem.X[:, 0], "y": problem.X[:, 1], **columns})
    model = FairKMeans(**problem.options, random_state=0).fit(frame, **names)
    assert model.n_features_in_ == 2
    assert_keeps_all(problem, model.labels_)
    assert_keeps_all(problem, model.predict(frame, balanced=True, **names))

    graph = nx.from_scipy_sparse_array(kneighbors_graph(problem.X, 6))
    for name in names:
        nx.set_node_attributes(graph, frame[name].dropna().to_dict(), name)
    model = FairCommunities(**problem.options, random_state=0).fit(graph, **names)
    assert_keeps_all(problem, model.labels_)


def test_pipelines_and_searches_pass_the_constraints_on():
    problem = replace(full_problem(), size_min="equal", size_max="equal")
    problem.probabilities = np.random.default_rng(0).dirichlet([1, 1], 300)
    with sklearn.config_context(enable_metadata_routing=True):
        model = FairKMeans(**problem.options, random_state=0).set_fit_request(sample_weight=True)
        model.set_score_request(sample_weight=True)
        pipeline = make_pipeline(StandardScaler().set_fit_request(sample_weight=False), model)
        search = GridSearchCV(pipeline, {"fairkmeans__n_init": [1, 2]}, cv=2, error_score="raise")
        search.fit(problem.X, **problem.by_row)
    assert_keeps_all(problem, search.best_estimator_[-1].labels_)


ROWS = np.arange(120.0)
# Pairs that must stay whole, in rings of three that must all be apart.
RINGS = {"together": ROWS // 2, "apart": ROWS // 6 * 3 + (ROWS + 1) % 6 // 2}


@pytest.mark.parametrize("clusterer", CLUSTERERS)
@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"size_min": 41}, "Lower size_min"),
        ({"size_max": 39}, "Raise size_max"),
        ({"size_min": [1, 2]}, "2 sizes for 3 clusters"),
        ({"together": ROWS // 60}, "together leaves 2 sets"),
        ({"together": np.minimum(ROWS, 60), "size_max": 50}, "together joins 60 rows"),
        ({"together": ROWS // 3, "size_max": 41}, "multiples of 3"),
        ({"apart": ROWS // 4}, "apart has a key in 4 rows"),
        ({"together": ROWS // 2, "apart": ROWS // 2}, "rows 1 and 2 share a key in both"),
        ({"apart": ROWS // 3, "size_max": [30, 60, 60]}, "keep size_max and apart"),
        ({**RINGS, "n_clusters": 2}, "keep together and apart"),
    ],
)
def test_a_conflict_is_named(clusterer, fields, message):
    with pytest.raises(InputError, match=message):
        fit(clusterer, plain_problem(**fields))


def test_attributes_without_balanced_counts_get_the_nearest():
    # Whichever two of these rows share a cluster, they are alike in one attribute.
    attributes = np.array([[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]])
    problem = plain_problem(4, 2, attributes=attributes, size_min=2)
    with pytest.warns(FairweaveWarning, match="all attributes at once and also keep size_min"):
        model = fit(FairKMeans, problem)
    splits = map(np.array, itertools.permutations([0, 0, 1, 1]))
    nearest = min(worst_gap(problem, labels) for labels in splits)
    assert model.miss_ == worst_gap(problem, model.labels_) == nearest == 1


@pytest.mark.parametrize("clusterer", CLUSTERERS)
def test_running_out_of_time_is_an_error_and_no_silent_miss(clusterer, monkeypatch):
    monkeypatch.setattr(_constraints, "_SECONDS_TO_BALANCE", 0)
    monkeypatch.setattr(_constraints, "_SECONDS_TO_COME_NEAR", 0)
    with pytest.raises(InputError, match="in the time allowed"):
        fit(clusterer, plain_problem(**RINGS, n_clusters=2))
