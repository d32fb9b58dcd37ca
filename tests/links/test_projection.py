import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.spatial.distance import pdist

from fairweave import InputError
from fairweave.links import project_embedding


def clouds(seed, n_groups, width):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(n_groups), rng.integers(1, 30, n_groups))
    centres = 3 * rng.normal(size=(n_groups, width))
    return centres[groups] + rng.normal(size=(len(groups), width)), groups


def means_of(z, groups):
    return np.array([z[groups == group].mean(axis=0) for group in np.unique(groups)])


@pytest.mark.parametrize(("n_groups", "width"), [(2, 3), (3, 1), (4, 2), (5, 2)])
@pytest.mark.parametrize("share", [0.05, 0.4, 0.9])
def test_matches_a_general_solver_that_may_move_every_node(n_groups, width, share):
    rng = np.random.default_rng(n_groups)
    groups = np.r_[np.arange(n_groups), rng.integers(2, size=8)]
    z = rng.normal(size=(len(groups), width))
    epsilon = share * pdist(means_of(z, groups)).max()
    best = minimize(
        lambda x: ((x - z.ravel()) ** 2).sum(),
        np.zeros(z.size),
        jac=lambda x: 2 * (x - z.ravel()),
        constraints={
            "type": "ineq",
            "fun": lambda x: epsilon**2 - pdist(means_of(x.reshape(z.shape), groups)) ** 2,
        },
        method="SLSQP",
        options={"ftol": 1e-13, "maxiter": 500},
    )
    ours = project_embedding(z, sensitive_features=groups, epsilon=epsilon)
    np.testing.assert_allclose(ours.ravel(), best.x, atol=1e-4)
    assert ((ours - z) ** 2).sum() == pytest.approx(best.fun, rel=1e-5)


@given(
    st.integers(0, 99), st.integers(2, 9), st.integers(1, 12), st.sampled_from([0, 1e-6, 0.5, 3])
)
def test_groups_move_as_wholes_to_within_epsilon(seed, n_groups, width, epsilon):
    z, groups = clouds(seed, n_groups, width)
    moved = project_embedding(z, sensitive_features=groups, epsilon=epsilon)
    assert pdist(means_of(moved, groups)).max() <= epsilon + 1e-12
    np.testing.assert_allclose(moved - z, means_of(moved - z, groups)[groups], atol=1e-12)
    np.testing.assert_allclose(moved.mean(axis=0), z.mean(axis=0), atol=1e-6)


def test_leaves_unknown_nodes_and_fair_embeddings_alone():
    z, groups = np.array([[0.0], [4], [100]]), ["a", "b", None]
    assert project_embedding(z, sensitive_features=groups).tolist() == [[2], [2], [100]]
    same = project_embedding(z, sensitive_features=groups, epsilon=4)
    assert same.tolist() == z.tolist()
    assert same is not z
    assert project_embedding(z, sensitive_features=["a", None, None]).tolist() == z.tolist()


def test_bad_input():
    with pytest.raises(InputError, match="epsilon must be"):
        project_embedding([[0], [1]], sensitive_features=[0, 1], epsilon=-1)
    with pytest.raises(InputError, match="501 groups"):
        project_embedding(np.zeros((1002, 1)), sensitive_features=np.arange(1002) // 2)
