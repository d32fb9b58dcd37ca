import numpy as np
import pytest
from scipy import sparse

from fairweave.errors import InputError
from fairweave.metrics import fair_neighborhood_share, normalized_cut


@pytest.mark.parametrize("seed", range(5))
def test_measures_agree_with_dense_sums(seed):
    rng = np.random.default_rng(seed)
    dense = rng.random((40, 40)) * (rng.random((40, 40)) < 0.3)
    labels = rng.integers(3, size=40)
    cut = sum(dense[labels == c][:, labels != c].sum() / dense[labels == c].sum() for c in range(3))
    assert normalized_cut(sparse.csr_array(dense), labels) == pytest.approx(cut)

    edges = (dense > 0) & ~np.eye(40, dtype=bool)
    same = labels[:, None] == labels
    fair = 2 * (edges & ~same).sum(axis=1) >= 3 * (edges & same).sum(axis=1)
    assert fair_neighborhood_share(dense, sensitive_features=labels, alpha=1.5) == fair.mean()


def test_a_cluster_without_edges_has_no_cut():
    assert normalized_cut(sparse.diags_array([1.0, 1.0, 0.0]), [0, 0, 1]) is None


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf])
def test_a_bad_weight_is_located(weight):
    with pytest.raises(InputError, match="row 1, column 0"):
        normalized_cut(np.array([[0, 1], [weight, 0]]), [0, 1])


def test_shapes_are_checked():
    with pytest.raises(InputError, match="square"):
        normalized_cut(np.ones((2, 3)), [0, 1])
    with pytest.raises(InputError, match="3 labels for 2 rows"):
        normalized_cut(np.ones((2, 2)), [0, 1, 1])


@pytest.mark.parametrize(("others", "share"), [(7, 1.0), (6, 0.0)])
def test_a_quota_met_exactly_by_stored_zeros_is_met(others, share):
    n = 26 + others
    star = sparse.csr_array((np.zeros(n - 1), np.arange(1, n), [0] + [n - 1] * n), shape=(n, n))
    groups = ["a"] * 26 + ["b"] * others
    assert fair_neighborhood_share(star, sensitive_features=groups, alpha=0.28) == share


def test_share_is_undefined_without_edges_or_a_second_group():
    assert fair_neighborhood_share(np.eye(2), sensitive_features=["a", "b"]) is None
    assert fair_neighborhood_share(np.ones((2, 2)), sensitive_features=["a", "a"]) is None


def test_a_neighbor_stored_twice_counts_once():
    graph = sparse.csr_array((np.ones(3), [1, 2, 1], [0, 3, 3, 3]), shape=(3, 3))
    assert fair_neighborhood_share(graph, sensitive_features=list("aab")) == 1
