import numpy as np
import pytest

from fairweave import InputError
from fairweave.datasets import make_block_model


def test_blocks_edges_and_weights():
    chances = (0.6, 0.4, 0.2, 0.1)
    adjacency, groups, clusters, _ = make_block_model(480, probabilities=chances, random_state=0)
    weights = adjacency.toarray()
    assert set(np.bincount(2 * clusters + groups)) == {60}
    np.testing.assert_allclose(weights, weights.T)
    np.testing.assert_allclose(weights.sum(axis=1), 1)
    kinds = (clusters[:, None] != clusters) + 2 * (groups[:, None] != groups)
    assert [(weights[kinds == k] > 0).mean() for k in range(4)] == pytest.approx(chances, abs=0.02)


def test_features_have_the_covariance_of_equation_12():
    options = {"n_clusters": 2, "n_features": 100_000, "noise": (0.5, 0.5), "random_state": 0}
    adjacency, _, _, X = make_block_model(24, **options)
    laplacian = np.diag(adjacency.sum(axis=1)) - adjacency.toarray()
    expected = np.linalg.pinv(laplacian, rtol=1e-9) + 0.5 * np.eye(24)
    np.testing.assert_allclose(np.cov(X), expected, atol=0.04)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_nodes": 100}, "multiple of 8"),
        ({"n_nodes": 80_000}, "up to 10,000"),
        ({"probabilities": (1, 0, 0, 0)}, "falls apart"),
        ({"noise": 0.1}, "noise must be 2 values"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        make_block_model(**options)
