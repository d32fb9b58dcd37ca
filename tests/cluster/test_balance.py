import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import LinearConstraint, milp

from fairweave.cluster.balance._constraints import Constraints
from fairweave.cluster.balance._flow import balanced_assignment, cheapest
from fairweave.cluster.balance._search import LocalSearch
from fairweave.cluster.balance._sizes import within_limits
from fairweave.cluster.spectral._ncut import NormalizedCut
from fairweave.metrics import normalized_cut
from fairweave.neighbors import plain_graph


def least_cost(cost, codes, sizes, tolerance):
    """Solve the same problem as a general integer program."""
    n, c = cost.shape
    targets = np.outer(np.bincount(codes) / n, sizes).ravel()
    width = 1 + tolerance * targets - 1e-6
    one_hot = np.eye(codes.max() + 1)[codes].T
    constraints = [
        LinearConstraint(sparse.kron(sparse.eye(n), np.ones((1, c))), 1, 1),
        LinearConstraint(sparse.kron(np.ones((1, n)), sparse.eye(c)), sizes, sizes),
        LinearConstraint(sparse.kron(one_hot, sparse.eye(c)), targets - width, targets + width),
    ]
    options = {"mip_rel_gap": 0}
    return milp(cost.ravel(), constraints=constraints, integrality=1, options=options).fun


@given(
    seed=st.integers(0, 10**6),
    n=st.integers(1, 120),
    c=st.integers(1, 6),
    n_groups=st.integers(1, 5) | st.just(60),  # Many cells take the search from one source.
    tolerance=st.sampled_from([0, 0, 0.25, 3]),
    has_ties=st.booleans(),
    is_warm=st.booleans(),
)
def test_matches_a_general_solver(seed, n, c, n_groups, tolerance, has_ties, is_warm):
    rng = np.random.default_rng(seed)
    codes = rng.integers(n_groups, size=n, dtype=np.int32)
    cost = rng.normal(size=(n, c)) + 2 * rng.normal(size=(n_groups, c))[codes]
    cost = cost.round() if has_ties else cost
    sizes = rng.multinomial(n, rng.dirichlet(np.ones(c)))
    prices = rng.normal(size=(codes.max() + 2, c)) if is_warm else None

    labels, prices = balanced_assignment(cost, codes, sizes, tolerance, prices)
    assert np.array_equal(np.bincount(labels, minlength=c), sizes)
    assert cost[range(n), labels].sum() == pytest.approx(least_cost(cost, codes, sizes, tolerance))
    net = cost - prices[codes]
    assert np.allclose(net[range(n), labels], net[range(n), cheapest(cost, codes, prices)])


def test_every_row_can_start_in_the_wrong_cluster():
    cost = np.c_[np.zeros(5000), np.arange(5000) + 1.0, np.full(5000, 9e3)]
    labels, _ = balanced_assignment(cost, np.zeros(5000, np.int32), np.array([10, 4980, 10]))
    assert np.array_equal(np.flatnonzero(labels == 1), np.arange(4980))


@given(st.lists(st.integers(0, 500), min_size=1, max_size=8), st.floats(0, 1))
def test_the_floor_keeps_the_total(sizes, share):
    floor = int(share * np.mean(sizes))
    raised = within_limits(np.array(sizes), Constraints(np.empty(0), 0, floor, sum(sizes)))
    assert raised.sum() == sum(sizes)
    assert raised.min() >= floor
    assert min(sizes) < floor or raised.tolist() == sizes


def test_search_lowers_the_true_ncut():
    rng = np.random.default_rng(0)
    X, codes = rng.normal(size=(600, 2)), rng.integers(2, size=600, dtype=np.int32)
    graph = plain_graph(X, 15)
    search = LocalSearch(
        NormalizedCut(graph, 4),
        Constraints(codes, 0.0, 6, 600),
        np.c_[X, -X] + rng.normal(size=(600, 4)),
    )
    first = search.value
    assert search.run(50).value < first / 2
    assert search.value == pytest.approx(normalized_cut(graph, search.labels))
