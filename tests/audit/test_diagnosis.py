import numpy as np
import pytest
from scipy import sparse

from fairweave import diagnose_graph, metrics

RING = np.c_[np.arange(12), np.arange(1, 13) % 12]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [("aaaaaabbbbbb", "a"), ("aaaabbbbcccc", "abc"), ("aaaaabbbbb  ", "ab"), ("a" * 12, "")],
)
def test_each_known_group_meets_all_other_nodes(labels, expected):
    labels, X = np.array(list(labels)), np.random.default_rng(0).normal(size=(12, 3))
    found = diagnose_graph(RING, X, sensitive_features=labels)
    assert [contrast["group"] for contrast in found.to_dict()["contrasts"]] == list(expected)
    averaged = (X + np.roll(X, 1, 0) + np.roll(X, -1, 0)) / 3
    for contrast in found.contrasts:
        inside = labels == contrast.group
        gap = np.linalg.norm(averaged[inside].mean(0) - averaged[~inside].mean(0))
        assert contrast.averaging.exact == pytest.approx(gap)
        assert tuple(each.filter for each in contrast.contractions) == metrics.FILTERS


def test_without_features_the_gap_is_beta():
    (contrast,) = diagnose_graph(RING, sensitive_features=np.arange(12) < 6).contrasts
    found = contrast.averaging
    assert (found.exact, found.sharp_lower, found.sharp_upper) == pytest.approx([7 / 9] * 3)
    assert contrast.contractions[0].by_layer[0] == pytest.approx(7 / 9)
    assert contrast.contractions[3].by_layer[0] > 7 / 9


def test_a_row_stochastic_matrix_is_taken_as_it_is():
    P = sparse.csr_array(np.float32([[0.5, 0.5, 0], [0.1, 0.2, 0.7], [0, 0, 1]]))
    found = diagnose_graph(P, sensitive_features=list("abb"))
    bounds = found.contrasts[0].averaging
    assert found.is_row_stochastic
    assert bounds.beta == pytest.approx(1 - 0.5 - 0.05)
    assert bounds.upper is bounds.lower is bounds.beta_high is None


def test_a_large_sparse_graph_builds_no_square_array():
    n = 100_000
    nodes = np.arange(n)
    X = sparse.eye_array(n, format="csr")
    found = diagnose_graph(np.c_[nodes, (nodes + 1) % n], X, sensitive_features=nodes % 2)
    assert found.edge_cross_share == 1
    assert found.contrasts[0].averaging.beta == pytest.approx(-1 / 3)
