from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import silhouette_score

from fairweave.metrics import clustering_error, matched_accuracy, silhouette


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3)), min_size=1))
def test_accuracy_is_the_best_over_all_matchings(rows):
    best = max(np.mean([to[c] == y for y, c in rows]) for to in permutations(range(4)))
    classes, labels = zip(*rows, strict=True)
    assert matched_accuracy(classes, labels) == pytest.approx(best)
    assert clustering_error(classes, labels) == pytest.approx(1 - best)


@pytest.mark.parametrize(("metric", "offset"), [("euclidean", 1e9), ("cosine", 0)])
def test_silhouette_agrees_with_its_definition(metric, offset):
    labels = np.repeat([0, 1], 300)
    X = np.random.default_rng(0).normal(size=(600, 3)) + 3 * labels[:, None] + offset
    distances, same = cdist(X, X, metric), labels[:, None] == labels
    near, far = (distances * same).sum(axis=1) / 299, (distances * ~same).sum(axis=1) / 300
    exact = np.mean((far - near) / np.maximum(near, far))
    assert silhouette(X, labels, metric=metric) == pytest.approx(exact)
    sampled = silhouette(X, labels, metric=metric, sample_size=300)
    assert sampled == silhouette(X, labels, metric=metric, sample_size=300)
    assert 0 < abs(sampled - exact) < 0.05


def test_undefined_values():
    assert silhouette(np.eye(3), [0, 0, 0]) is None
    assert silhouette(np.eye(3), [0, 1, 2]) is None
    assert clustering_error([], []) is None


def test_silhouette_of_lone_rows_copies_and_sparse_input_is_scikit_learns():
    rng = np.random.default_rng(0)
    X, labels = rng.integers(2, size=(700, 3)) * 1.0, np.r_[7, 8, rng.integers(3, size=698)]
    for form in (X, sparse.csr_array(X)):
        assert silhouette(form, labels) == pytest.approx(silhouette_score(X, labels), abs=1e-6)
