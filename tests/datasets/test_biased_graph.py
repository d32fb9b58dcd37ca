import numpy as np
import pytest

from fairweave import InputError
from fairweave.datasets import make_biased_graph


@pytest.mark.parametrize(("n_groups", "homophily"), [(2, 0.8), (2, 0), (3, 0.5), (5, 1)])
def test_the_graph_has_the_structure_asked_for(n_groups, homophily):
    options = {"n_groups": n_groups, "homophily": homophily, "community_size": 500}
    adjacency, groups, communities, X = make_biased_graph(10_000, **options, random_state=0)
    u, v = adjacency.nonzero()
    assert (groups[u] == groups[v]).mean() == pytest.approx(homophily, abs=0.03)
    assert (communities[u] == communities[v]).mean() == pytest.approx(0.8, abs=0.05)
    degrees = adjacency.sum(axis=1)
    assert 16 < degrees.mean() <= 20 < degrees.max() / 10
    assert (adjacency != adjacency.T).nnz == adjacency.diagonal().sum() == 0
    assert set(adjacency.data) == {1}
    assert X is None


def test_features_follow_the_communities_and_a_seed_repeats():
    first, again = (make_biased_graph(400, n_features=30, random_state=1) for _ in range(2))
    assert (first.adjacency != again.adjacency).nnz == 0
    assert np.array_equal(first.X, again.X)
    centers = np.array([first.X[first.communities == c].mean(axis=0) for c in range(4)])
    nearest = ((first.X[:, None] - centers) ** 2).sum(axis=2).argmin(axis=1)
    assert (nearest == first.communities).mean() > 0.95


@pytest.mark.parametrize("options", [{"homophily": 2}, {"n_groups": 9, "community_size": 5}])
def test_bad_options(options):
    with pytest.raises(InputError, match="must be"):
        make_biased_graph(**options)
