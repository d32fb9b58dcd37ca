import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from fairweave import InputError
from fairweave._inputs.adjacency import as_adjacency
from fairweave._inputs.groups import encode_groups
from fairweave.links import FairLabelPropagation
from fairweave.links.reweighting._descent import mean_filter, project_rows
from fairweave.links.reweighting._propagation import _parity_gap, _Propagation, _read_labels


@pytest.fixture(scope="module")
def case():
    """Three communities, each with a class that is commoner in it."""
    rng = np.random.default_rng(0)
    graph = as_adjacency(nx.random_partition_graph([40, 30, 20], 0.25, 0.04, seed=0))
    groups = np.repeat([0, 1, 2], [40, 30, 20])
    classes = np.where(rng.random(90) < 0.7, groups, rng.integers(3, size=90))
    return graph, np.where(rng.random(90) < 0.3, classes, -1), groups


@given(st.lists(st.lists(st.floats(-50, 50), min_size=1, max_size=9), min_size=1, max_size=4))
def test_rows_are_projected_as_by_sorting(rows):
    expected = []
    for row in rows:
        thresholds = (np.cumsum(sorted(row, reverse=True)) - 1) / np.arange(1, len(row) + 1)
        expected.extend(np.maximum(row - thresholds.max(), 0))
    indptr = np.cumsum([0, *map(len, rows)])
    np.testing.assert_allclose(project_rows(np.concatenate(rows), indptr), expected, atol=1e-12)


def test_strength_zero_tends_to_the_harmonic_solution(case):
    graph, y, groups = case
    model = FairLabelPropagation(strength=0, n_hops=300).fit(graph, y, sensitive_features=groups)
    free, laplacian = y < 0, np.diag(graph.sum(axis=1)) - graph.toarray()
    pull = -laplacian[free][:, ~free] @ np.eye(3)[y[~free]]
    harmonic = np.linalg.solve(laplacian[free][:, free], pull)
    np.testing.assert_allclose(model.label_distributions_[free], harmonic, atol=1e-9)


def test_gradient_matches_finite_differences(case):
    graph, y, groups = case
    matrix, (_, start, is_free) = mean_filter(graph), _read_labels(y, len(y))
    gap = _Propagation(matrix, start, is_free, 4).gap_of_weights(
        _parity_gap(encode_groups(groups), is_free)
    )
    nudge = 1e-6 * np.random.default_rng(0).normal(size=matrix.nnz)
    change = gap(matrix.data + nudge)[0] - gap(matrix.data - nudge)[0]
    assert gap(matrix.data)[1] @ nudge == pytest.approx(change / 2, rel=1e-6)


@pytest.mark.parametrize("strength", [0.2, 0.5, 0.9])
def test_removes_the_share_asked_for(case, strength):
    graph, y, groups = case
    model = FairLabelPropagation(strength=strength).fit(graph, y, sensitive_features=groups)
    means = [model.label_distributions_[(y < 0) & (groups == g)].mean(axis=0) for g in range(3)]
    gap = np.sqrt(np.mean(pdist(means) ** 2))
    assert gap == pytest.approx(model.history_["gap"][-1])
    assert gap / model.history_["gap"][0] == pytest.approx(1 - strength, abs=0.02)
    np.testing.assert_allclose(model.label_distributions_.sum(axis=1), 1)
    np.testing.assert_array_equal(model.transduction_[y >= 0], y[y >= 0])
    assert model.adjacency_.nnz == graph.nnz + len(y)


def test_text_labels_unknown_groups_and_unreached_nodes():
    y, groups = ["x", None, "", "y", "y", np.nan], ["a", "a", "b", "b", None, None]
    model = FairLabelPropagation().fit([(0, 1), (1, 2), (2, 3)], y, sensitive_features=groups)
    assert model.transduction_.tolist() == list("xxyyyy")
    np.testing.assert_allclose(model.label_distributions_[5], [1 / 3, 2 / 3])


@pytest.mark.parametrize(
    ("y", "message"),
    [([-1] * 3, "No node has a label"), ([0, 1, -1], "two known groups"), ([0], "y has shape")],
)
def test_bad_labels(y, message):
    with pytest.raises(InputError, match=message):
        FairLabelPropagation().fit([(0, 1), (1, 2), (0, 2)], y, sensitive_features=[0, 1, 1])
