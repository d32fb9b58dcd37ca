"""The base model of FairRecommender, against dense formulas."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from fairweave._compute.threads import use_threads
from fairweave.links.items import _filters, _mix
from fairweave.links.items._filters import ItemFilters
from fairweave.links.items._interactions import read_interactions
from fairweave.links.items._low_pass import RANKS, smooth_basis
from fairweave.links.items._mix import Mix
from fairweave.links.items._neighbors import item_neighbors


def random_likes(n_users, n_items, seed):
    """Four tastes and uneven popularity. The last user and the last item have nothing."""
    rng = np.random.default_rng(seed)
    is_own_taste = np.arange(n_users)[:, None] % 4 == np.arange(n_items) % 4
    chances = np.where(is_own_taste, 0.5, 0.02) * rng.uniform(0.3, 1, n_items)
    liked = (rng.random((n_users, n_items)) < chances).astype(float)
    liked[-1] = liked[:, -1] = 0
    return liked


def of_matrix(matrix):
    return read_interactions(matrix, None, None, len(matrix), None)


def cooccurrence(liked):
    found = liked.T @ (liked / np.sqrt(liked.sum(axis=1, keepdims=True).clip(1)))
    np.fill_diagonal(found, 0)
    return found


@pytest.mark.parametrize("n_neighbors", [3, 100])
def test_neighbors_are_the_nearest_by_the_dense_formula(n_neighbors):
    liked = random_likes(80, 30, 0)
    found = item_neighbors(of_matrix(liked).matrix, n_neighbors).toarray()
    expected = cooccurrence(liked)
    np.testing.assert_allclose(found[found > 0], expected[found > 0], rtol=1e-5)
    roots = np.sqrt(liked.sum(axis=0).clip(1))
    best = (np.sort(each / roots, axis=1)[:, -n_neighbors:] for each in (found, expected))
    np.testing.assert_allclose(*best, rtol=1e-5)
    assert (found > 0).sum(axis=1).max() <= n_neighbors


def test_the_basis_spans_the_leading_singular_vectors():
    liked = random_likes(200, 60, 1)
    basis = smooth_basis(of_matrix(liked).matrix, np.random.default_rng(0))
    np.testing.assert_allclose(basis.T @ basis, np.diag(np.arange(256) < 30), atol=1e-4)
    degrees = np.outer(liked.sum(axis=1), liked.sum(axis=0)).clip(1)
    leading = np.linalg.svd(liked / np.sqrt(degrees))[2][:4]
    np.testing.assert_allclose(np.linalg.norm(leading @ basis[:, :4], axis=1), 1, atol=1e-3)


def test_signals_follow_the_dense_formulas():
    liked = random_likes(120, 50, 2)
    filters = ItemFilters.of(of_matrix(liked), np.random.default_rng(0))
    seen = liked.copy()
    seen[:, 7] = np.where(liked[:, 7], 1, -1)  # Those who do not like it have seen it.
    items, is_reached, baseline, signals = filters.shortlists(of_matrix(seen), 12)

    def listed(scores):
        return np.take_along_axis(scores, items, axis=1)

    assert not listed(seen).any()
    shared = cooccurrence(liked)
    degrees = liked.sum(axis=0).clip(1)
    first = (liked / np.sqrt(degrees)) @ shared
    keys = np.where(seen == 0, first / degrees**0.25, 0)
    np.testing.assert_allclose(np.sort(np.exp(baseline)), np.sort(keys)[:, -12:], 1e-4, 1e-9)
    assert is_reached[:-1].all()
    most_popular = np.argsort(-liked.sum(axis=0), kind="stable")
    assert items[-1].tolist() == most_popular[most_popular != 7][:12].tolist()

    for signal, (power, exponent) in zip(signals, _filters._PLAIN_FILTERS, strict=False):
        expected = (liked / degrees**exponent) @ np.where(shared > 0, shared**power, 0)
        np.testing.assert_allclose(np.exp(signal), listed(expected), 1e-4, 1e-9)

    cosines = shared / np.sqrt(np.outer(degrees, degrees))
    distinct = (liked / (0.1 + liked @ cosines) / np.sqrt(degrees)) @ shared
    ratios = listed(distinct)[:-1] / listed(first)[:-1]
    np.testing.assert_allclose(np.exp(signals[8, :-1]), ratios, 1e-4)
    assert not signals[9:12].any()  # There are no weights and no times.

    starts = np.zeros(liked.shape)
    np.put_along_axis(starts, items, np.exp(baseline), axis=1)
    second = listed(starts @ cosines)[:-1]
    floor = 1e-3 * second.max(axis=1, keepdims=True)
    np.testing.assert_allclose(np.exp(signals[12, :-1]), second + floor, 1e-4)

    for signal, rank in zip(signals[13:], RANKS, strict=False):
        basis = filters.basis[:, :rank]
        low_pass = (liked / np.sqrt(degrees)) @ basis @ basis.T * np.sqrt(degrees)
        np.testing.assert_allclose(np.sinh(signal) / 30, listed(low_pass), atol=1e-5)


def test_the_mix_is_a_ridge_logistic_regression_on_products():
    rng = np.random.default_rng(3)
    signals = rng.normal(size=(3, 20_000)).clip(-2, 2).astype(np.float32)
    signals[2] = 5
    is_hit = rng.logistic(size=20_000) < signals[0] - signals[0] * signals[1] - 2
    zeros = np.zeros(20_000, np.float32)
    with use_threads(2):
        mix = Mix.fit(signals, zeros, is_hit)

    x, y = (signals[:2] - signals[:2].mean(axis=1)[:, None]) / signals[:2].std(axis=1)[:, None]
    penalty = _mix._PRODUCT_PENALTY * _mix._ENOUGH_HITS / is_hit.sum()
    products = np.array([x * x, x * y, y * y]) / np.sqrt(penalty)
    terms = np.vstack([np.ones(len(x)), x, y, products]).T
    oracle = LogisticRegression(fit_intercept=False, solver="newton-cholesky").fit(terms, is_hit)
    np.testing.assert_allclose(
        mix.logits(signals, zeros), oracle.decision_function(terms), atol=0.02
    )
    beyond = mix.logits(np.float32([[2, 90], [1, 1], [5, -7]]), zeros[:2])
    assert beyond[0] == beyond[1]


def test_repeats_add_up_and_the_latest_items_are_held_out():
    pairs = [(0, item) for item in range(10)] + [(0, 0), (1, 3), (1, 4), (1, 5), (2, 1)]
    weights = [1] * 10 + [2, 1, 1, 0, -4]
    times = np.array([*range(10), 50, 2, 1, 9, 0], "datetime64[D]")
    history = read_interactions(pairs, weights, times, 4, None)
    assert (history.matrix[0, 0], history.matrix.nnz, history.liked().matrix.nnz) == (3, 14, 12)
    rest, held_out = history.hold_out(np.array([0, 1]), np.random.default_rng(0))
    assert sorted(held_out.tolist()) == [[0, 0], [0, 9], [1, 3]]
    removed = sparse.coo_array(history.matrix - rest.matrix)
    assert sorted(np.column_stack(removed.coords).tolist()) == sorted(held_out.tolist())
