"""K-means in passes over parts, with shortlists so short that every level is needed."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

from fairweave import FairKMeans
from fairweave._inputs.groups import encode_groups
from fairweave.cluster import RowBlock, RowStream
from fairweave.cluster.balance._borders import find_shortlists, open_limits
from fairweave.cluster.balance._flow import cell_bounds
from fairweave.cluster.balance._sizes import apportion
from fairweave.cluster.kmeans import _stream
from fairweave.errors import InputError

N = 30_000


@pytest.fixture(autouse=True)
def short_lists(monkeypatch):
    monkeypatch.setattr(_stream, "LONGEST_LIST", 96)


def table(kind, n_rows=N):
    rng = np.random.default_rng(0)
    segment = rng.integers(3, size=n_rows)
    X = rng.normal(size=(n_rows, 2)) + np.array([[0, 0], [4, 0], [0, 5]])[segment]
    groups = (rng.random(n_rows) < 0.3 + 0.1 * segment).astype(int)
    if kind == "sorted":
        order = np.lexsort((X[:, 0], groups))
        X, groups = X[order], groups[order]
    elif kind == "ties":
        X = (X / 3).round()
    elif kind == "rare":
        groups[-40:] = 2
        groups[17] = 3
    elif kind == "two attributes":
        groups = np.column_stack([groups, rng.integers(3, size=n_rows) + (X[:, 1] > 3)])
    return X, groups


def streamed(X, groups, part_rows=4000, **options):
    groups = encode_groups(groups)
    _, first_rows = np.unique(groups.codes, return_index=True)
    rows = np.union1d(np.random.default_rng(1).choice(len(X), 300), first_rows)
    model = FairKMeans(3, random_state=0, **options)
    model.fit(X[rows], sensitive_features=groups.take(rows))

    def read(part):
        return RowBlock(np.arange(len(X))[part], X[part], groups.codes[part])

    parts = [slice(start, start + part_rows) for start in range(0, len(X), part_rows)]
    found = model.fit_stream(X[rows], groups.take(rows), RowStream(parts, read, len(X)))
    return model, np.concatenate([found.of(read(part))[0] for part in parts]), found


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("plain", {}),
        ("plain", {"tolerance": 0.05}),
        ("plain", {"size_min": "equal", "size_max": "equal"}),
        ("sorted", {}),
        ("ties", {}),
        ("rare", {}),
        ("two attributes", {}),
    ],
)
def test_the_guarantee_is_exact_and_the_clusters_as_tight_as_in_memory(kind, options):
    X, groups = table(kind)
    model, labels, _ = streamed(X, groups, **options)
    sizes = np.bincount(labels)
    for codes in (encode_groups(groups).codes, *groups.reshape(N, -1).T):
        counts = np.zeros((codes.max() + 1, 3))
        np.add.at(counts, (codes, labels), 1)
        targets = np.outer(counts.sum(axis=1), sizes) / N
        assert (abs(counts - targets) < 1 + options.get("tolerance", 0) * targets).all()
    assert (np.diff(sizes) <= 0).all()
    assert "size_min" not in options or (sizes == N // 3).all()
    means = np.array([X[labels == cluster].mean(axis=0) for cluster in range(3)])
    assert np.allclose(model.cluster_centers_, means)
    assert model.inertia_ == pytest.approx(((X - means[labels]) ** 2).sum())
    whole = FairKMeans(3, random_state=0, **options).fit(X, sensitive_features=groups)
    assert model.inertia_ < 1.01 * whole.inertia_


def test_no_other_labels_with_the_same_counts_cost_less():
    X, groups = table("plain", 3000)
    _, labels, found = streamed(X, groups, 700)
    last_centres = found.rule.centres[np.argsort(found.numbers)]
    costs = ((X[:, None] - last_centres) ** 2).sum(axis=2)
    least = 0
    for rows in (groups == 0, groups == 1):
        n = rows.sum()
        sums = [sparse.kron(sparse.eye(n), np.ones(3)), sparse.kron(np.ones(n), sparse.eye(3))]
        totals = np.r_[np.ones(n), np.bincount(labels[rows])]
        least += linprog(costs[rows].ravel(), A_eq=sparse.vstack(sums), b_eq=totals).fun
    assert costs[np.arange(3000), labels].sum() == pytest.approx(least, rel=1e-7)


def test_the_sizes_of_the_sample_do_not_force_rows_into_distant_clusters():
    rng = np.random.default_rng(0)
    segment = rng.integers(3, size=N)
    X = rng.normal(size=(N, 2)) + 100 * segment[:, None]
    _, labels, _ = streamed(X, rng.integers(2, size=N), tolerance=0.3)
    assert len(set(zip(segment, labels, strict=True))) == 3


def test_heaps_of_equal_rows_stay_split_while_the_centres_move(monkeypatch):
    sizes = []
    run_pass = _stream._run_pass

    def noting_sizes(*arguments):
        totals, *lists = run_pass(*arguments)
        sizes.append(totals.counts.sum(axis=0))
        return totals, *lists

    monkeypatch.setattr(_stream, "_run_pass", noting_sizes)
    X, groups = table("plain")
    _, labels, _ = streamed(1.0 * (X > 2), groups)
    assert len(sizes) > 1
    assert abs(np.sort(sizes) - np.sort(np.bincount(labels))).max() < 0.06 * N


def test_identical_rows_are_split():
    groups = np.arange(N) % 2
    _, labels, _ = streamed(np.zeros((N, 2)), groups)
    assert abs(np.bincount(labels, 2 * groups - 1)).max() < 2
    assert np.bincount(labels).min() >= N // 100


def test_threads_change_nothing():
    X, groups = table("ties")
    assert (streamed(X, groups, n_jobs=1)[1] == streamed(X, groups, n_jobs=2)[1]).all()


def test_shortlists_hold_the_least_losses():
    rng = np.random.default_rng(0)
    costs = rng.random((500, 3))
    codes = rng.integers(2, size=500, dtype=np.int32)
    prices = rng.random((3, 3)) / 5
    net = costs - prices[codes]
    labels = net.argmin(axis=1).astype(np.int32)
    losses = net - net.min(axis=1, keepdims=True)
    limits = open_limits(500, (2, 3), 10)
    lists = find_shortlists(costs, codes, labels, np.arange(500), prices, limits, 10)
    for group, cluster in np.ndindex(2, 3):
        leaving = np.where(labels == cluster, np.sort(losses)[:, 1], np.inf)
        entering = np.where(labels != cluster, losses[:, cluster], np.inf)
        for direction, loss in enumerate([leaving, entering]):
            wanted = np.where(codes == group, loss, np.inf).argsort()[:10]
            assert set(lists.rows[0, group, cluster, direction]) == set(wanted)


def test_too_many_cells_for_memory_are_refused(monkeypatch):
    monkeypatch.setattr(_stream, "available_memory", lambda: 1000)
    with pytest.raises(InputError, match="2 groups in 3 clusters needs more memory"):
        streamed(*table("plain"))


def test_counts_of_billions_do_not_overflow():
    n_rows = 10**10 + 7
    sizes = apportion(np.array([3 * 10**9, 5 * 10**9, 11]), n_rows)
    assert sizes.sum() == n_rows
    assert abs(sizes[0] - 3 / 8 * n_rows) < 10
    group_sizes = np.array([7 * 10**9, 3 * 10**9 + 7])
    low, high = cell_bounds(group_sizes, sizes, 0.0)
    for cell in np.ndindex(2, 3):
        target = Fraction(int(group_sizes[cell[0]]) * int(sizes[cell[1]]), n_rows)
        assert (low[cell], high[cell]) == (target // 1, -(-target // 1))
