import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fairweave._compute import graphs

directed_graphs = st.builds(
    lambda n, density, seed: sparse.random_array((n, n), density=density, rng=seed, format="csr"),
    st.integers(1, 60),
    st.sampled_from([0, 0.02, 0.3, 1]),
    st.integers(0, 10**6),
)


@given(directed_graphs)
def test_union_and_components_match_scipy(graph):
    united = graphs.union(graph)
    assert np.array_equal(united.toarray(), (graph + graph.T).toarray() > 0)
    assert np.array_equal(graphs.components(united), connected_components(graph, directed=False)[1])


@given(directed_graphs)
def test_reordering_matches_numpy(graph):
    order = np.random.default_rng(0).permutation(graph.shape[0])
    assert np.array_equal(
        graphs.reordered(graph, order).toarray(), graph.toarray()[order][:, order]
    )
