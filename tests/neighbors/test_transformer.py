import math

import numpy as np
import pytest
import sklearn
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, SpectralClustering
from sklearn.manifold import TSNE, Isomap
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from fairweave import (
    FairNeighborsTransformer,
    InputError,
    fair_kneighbors_graph,
    fair_radius_neighbors_graph,
)

RNG = np.random.default_rng(0)
GROUPS, NEW_GROUPS = RNG.choice(3, 150, p=[0.5, 0.3, 0.2]), RNG.choice(4, 40)
X, NEW = (RNG.normal(size=(len(g), 3)) + g[:, None] for g in (GROUPS, NEW_GROUPS))
QUOTAS = pytest.mark.parametrize("quota", ["pooled", "proportional"])


def lists(graph):
    return [row.tolist() for row in np.split(graph.indices, graph.indptr[1:-1])]


def fitted(*args, **options):
    return FairNeighborsTransformer(*args, **options).fit(X, sensitive_features=GROUPS)


@pytest.mark.parametrize("radius", [None, 0.8, "auto"])
def test_the_graph_is_the_builders_with_each_row_first_and_in_order(radius):
    points = np.r_[X[:-5], X[:5]]
    graph = FairNeighborsTransformer(9, radius=radius).fit_transform(
        points, sensitive_features=GROUPS
    )
    build = fair_radius_neighbors_graph if radius else fair_kneighbors_graph
    expected = lists(build(points, radius or 9, sensitive_features=GROUPS))
    for row, found in enumerate(lists(graph)):
        assert (found[0], sorted(found[1:])) == (row, sorted(expected[row]))
        lengths = graph.data[graph.indptr[row] : graph.indptr[row + 1]]
        np.testing.assert_allclose(lengths, np.sort(cdist(points[[row]], points[found])[0]))


@QUOTAS
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("given", [NEW_GROUPS, None], ids=["groups", "none"])
def test_new_rows_get_the_nearest_fair_list(quota, metric, given):
    model = fitted(9, quota=quota, metric=metric)
    graph = model.transform(sparse.csr_array(NEW), sensitive_features=given)
    for row, (first, *rest) in enumerate(cdist(NEW, X, metric).argsort()):
        own, rest = GROUPS[first] if given is None else given[row], np.array(rest)
        reserved = list(rest[GROUPS[rest] != own][:4])
        if quota == "proportional":
            places = (0.8 * 9 * np.bincount(GROUPS) / 150).astype(int)
            reserved = [r for g in range(3) for r in rest[GROUPS[rest] == g][: places[g]]]
        chosen = [*reserved, *(r for r in rest if r not in reserved)][:9]
        assert lists(graph)[row] == [first, *(r for r in rest if r in chosen)]


@QUOTAS
def test_fitted_rows_find_their_own_lists_again(quota):
    model = fitted(9, quota=quota, mode="connectivity")
    graph = model.fit_transform(X, sensitive_features=GROUPS)
    assert lists(model.transform(X)) == lists(graph)
    assert (graph.data == 1).all()


@QUOTAS
def test_new_rows_keep_all_within_the_radius_and_become_fair(quota):
    model = fitted(radius=1.2, quota=quota)
    graph = model.transform(NEW, sensitive_features=NEW_GROUPS)
    for row, (found, lengths) in enumerate(zip(lists(graph), cdist(NEW, X), strict=True)):
        within = np.flatnonzero(lengths <= 1.2)
        assert set(within) <= set(found)
        counts = np.bincount(GROUPS[found], minlength=4)
        if quota == "pooled":
            own, others = counts[NEW_GROUPS[row]], np.flatnonzero(NEW_GROUPS[row] != GROUPS)
            nearest = others[lengths[others].argsort()][: math.ceil(4 * own / 5)]
            assert set(found) == {*within, *nearest}
        else:
            assert (counts[:3] >= np.floor(0.8 * len(found) * np.bincount(GROUPS) / 150)).all()
        assert lists(model.transform(NEW[[row]], sensitive_features=NEW_GROUPS[[row]])) == [found]
    assert model.transform(NEW + 100).nnz == 0


@pytest.mark.parametrize(
    ("points", "options"),
    [
        (np.c_[X, np.where(GROUPS == 0, -1e9, 0), np.zeros((150, 16))], {"radius": 1.0}),
        (np.tile(X[:3], (50, 7)), {"radius": "auto"}),
        (X * (GROUPS > 0)[:, None], {"radius": 0.1, "metric": "cosine"}),
        (X, {"radius": 100.0}),
    ],
    ids=["sentinel", "duplicates", "zero rows", "everything"],
)
def test_transform_draws_the_radius_where_fit_does(points, options):
    model = FairNeighborsTransformer(alpha=0, **options)
    expected = lists(model.fit_transform(points, sensitive_features=GROUPS))
    assert list(map(sorted, lists(model.transform(points)))) == list(map(sorted, expected))


def test_a_batch_with_too_many_edges_is_refused(monkeypatch):
    model = fitted(radius=100.0)
    monkeypatch.setattr("fairweave.neighbors.radius._size._MAX_EDGES", 2000)
    with pytest.raises(InputError, match="Transform fewer rows"):
        model.transform(NEW)


def test_alpha_0_is_scikit_learns_transformer():
    ours, theirs = fitted(6, alpha=0), KNeighborsTransformer(n_neighbors=6).fit(X)
    assert lists(ours.transform(NEW)) == lists(theirs.transform(NEW))


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def test_estimators_use_the_whole_fair_graph(routing):
    def fit(estimator, **options):
        steps = make_pipeline(FairNeighborsTransformer(10, **options), estimator)
        return steps.fit(X, X[:, 0] > 1, sensitive_features=GROUPS)

    fair = fair_kneighbors_graph(X, 10, sensitive_features=GROUPS).toarray()
    spectral = SpectralClustering(2, affinity="precomputed_nearest_neighbors", n_neighbors=11)
    affinity = fit(spectral)[-1].affinity_matrix_.toarray()
    np.testing.assert_array_equal(affinity, (fair + fair.T) / 2 + np.eye(150))
    isomap = fit(Isomap(n_neighbors=10, metric="precomputed"))
    np.testing.assert_array_equal(isomap[-1].nbrs_.kneighbors_graph().toarray(), fair)
    assert isomap.transform(NEW).shape == (40, 2)
    tsne = TSNE(metric="precomputed", init="random", perplexity=3, max_iter=250, n_jobs=1)
    assert np.isfinite(fit(tsne)[-1].embedding_).all()
    dbscan = fit(DBSCAN(1e9, min_samples=8, metric="precomputed"), radius=0.8)[-1]
    degrees = fair_radius_neighbors_graph(X, 0.8, sensitive_features=GROUPS).sum(axis=1)
    np.testing.assert_array_equal(dbscan.core_sample_indices_, np.flatnonzero(degrees >= 7))
    voter = fit(KNeighborsClassifier(11, metric="precomputed"))
    neighbors = lists(voter[0].transform(NEW, sensitive_features=NEW_GROUPS))
    shares = voter.predict_proba(NEW, sensitive_features=NEW_GROUPS)[:, 1]
    np.testing.assert_allclose(shares, (X[neighbors, 0] > 1).mean(axis=1))


def test_bad_input():
    with pytest.raises(InputError, match="sensitive_features is required"):
        FairNeighborsTransformer().fit(X)
    with pytest.raises(InputError, match="mode must be"):
        fitted(mode="gaussian")
    with pytest.raises(InputError, match="has 150 rows, but the data 40"):
        fitted().transform(NEW, sensitive_features=GROUPS)


class WithGroups(FairNeighborsTransformer):
    """scikit-learn's checks pass no groups."""

    def fit(self, X, y=None, *, sensitive_features=None):
        n_rows = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X))
        return super().fit(X, sensitive_features=np.arange(n_rows) % 2)


def known_differences(estimator):
    reason = "Only fit_transform adds rows by reachability."
    names = ["check_transformer_general", "check_transformer_data_not_an_array"]
    return dict.fromkeys(names if estimator.radius else [], reason)


@parametrize_with_checks(
    [WithGroups(), WithGroups(radius="auto")], expected_failed_checks=known_differences
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
