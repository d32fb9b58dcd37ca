"""Label propagation over an adjacency that is reweighted as in FairAdj."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from fairweave._compute.matmul import entry_products, product
from fairweave._compute.threads import use_threads
from fairweave._inputs.adjacency import graph_with_groups, node_labels
from fairweave._inputs.alignment import align_nodes
from fairweave._inputs.groups import Groups, encode_values
from fairweave._inputs.options import N_JOBS, check_options, integer, number
from fairweave._inputs.state import OBJECT, Array, CsrMatrix, LabelList, SavedState
from fairweave.errors import InputError
from fairweave.links.reweighting._descent import lower_gap, mean_filter
from fairweave.links.reweighting._gaps import Gap, known_members

_RULES = {
    "strength": number(0, 1),
    "n_hops": integer(1),
    "n_fair_steps": integer(0),
    "n_jobs": N_JOBS,
}


class FairLabelPropagation(BaseEstimator):
    """Spread known labels over a graph, so that groups receive more alike class probabilities.

    Unlabelled nodes start from the classes' shares and repeatedly average themselves and their
    neighbors, while labelled nodes stay fixed. The averaging weights are optimised to narrow the
    gap: the root mean square distance between two groups' mean probabilities on unlabelled nodes.

    Parameters
    ----------
    strength : float from 0 to 1, default=0.5
        The share of the gap to remove, as far as the graph's edges allow.
    n_hops : int, default=10
        The number of averaging steps. A node farther from any label keeps the classes' shares.
    n_fair_steps : int, default=20
        Steps on the adjacency. 0 gives plain label propagation, as does strength 0.
    n_jobs : int or None, default=-1

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    label_distributions_ : ndarray of shape (n_nodes, n_classes)
    transduction_ : ndarray of shape (n_nodes,)
        Each node's most probable class.
    adjacency_ : csr_array of shape (n_nodes, n_nodes)
        Row-stochastic, on the graph's edges and self-loops.
    history_ : dict
        "gap" before the first step and after each.

    References
    ----------
    Li et al., "On Dyadic Fairness: Exploring and Mitigating Bias in Graph Connections", ICLR 2021.

    Examples
    --------
    >>> path = [(0, 1), (1, 2), (2, 3)]
    >>> model = FairLabelPropagation().fit(path, [0, -1, -1, 1], sensitive_features=list("aabb"))
    >>> model.transduction_.tolist()
    [0, 0, 1, 1]
    """

    _saved_state = SavedState(
        {
            "classes": LabelList(np.array, "classes"),
            "label_distributions": Array("float64", "nodes", "classes"),
            "transduction": LabelList(np.array, "nodes"),
            "adjacency": CsrMatrix("nodes", "nodes"),
            "history": OBJECT,
        },
        allows_node_ids=True,
    )

    def __init__(
        self,
        *,
        strength: float = 0.5,
        n_hops: int = 10,
        n_fair_steps: int = 20,
        n_jobs: int | None = -1,
    ) -> None:
        self.strength = strength
        self.n_hops = n_hops
        self.n_fair_steps = n_fair_steps
        self.n_jobs = n_jobs

    def fit(self, adjacency: Any, y: Any, *, sensitive_features: Any) -> Self:
        """Label every node.

        Parameters
        ----------
        adjacency : sparse or dense matrix, NetworkX graph, edge array, or PyG data
        y : array-like of shape (n_nodes,)
            Classes. -1, None, NaN, blank text and "unknown" mark a node without a label.
        sensitive_features : array-like of shape (n_nodes,) or (n_nodes, n_columns)
            Nodes of unknown group are labelled too, but do not count in the gap.

        Returns
        -------
        self
        """
        check_options(_RULES, **self.get_params())
        graph, groups = graph_with_groups(adjacency, sensitive_features)
        y, _ = align_nodes(node_labels(adjacency), y=y, sensitive_features=sensitive_features)
        classes, start, is_unlabelled = _read_labels(y, len(groups))
        matrix = mean_filter(graph)
        propagation = _Propagation(matrix, start, is_unlabelled, self.n_hops)
        gap = _parity_gap(groups, is_unlabelled)
        gap_by_step = None
        with use_threads(self.n_jobs):
            if self.strength and self.n_fair_steps:
                matrix.data, gap_by_step = lower_gap(
                    matrix, propagation.gap_of_weights(gap), self.strength, self.n_fair_steps
                )
            self.label_distributions_ = propagation.states(matrix)[-1]
        self.classes_ = classes
        self.adjacency_ = matrix
        self.history_ = {"gap": gap_by_step or [gap(self.label_distributions_)[0]]}
        self.transduction_ = classes[self.label_distributions_.argmax(axis=1)]
        return self


class _Propagation:
    """The averaging steps, and backpropagation through them."""

    def __init__(
        self, pattern: sparse.csr_array, start: np.ndarray, is_unlabelled: np.ndarray, n_hops: int
    ) -> None:
        self.pattern = pattern
        self.start = start
        self.n_hops = n_hops
        self.unlabelled_mask = is_unlabelled.astype(np.float64)
        self.known_labels = start * ~is_unlabelled[:, None]
        self.zeros = np.zeros(len(start))
        self.ones = np.ones(len(start))

    def states(self, matrix: sparse.csr_array) -> list[np.ndarray]:
        """Return the class probabilities of all nodes at the start, and after each hop."""
        states = [self.start]
        for _ in range(self.n_hops):
            states.append(self._average(matrix, states[-1]) + self.known_labels)
        return states

    def gap_of_weights(self, gap: Gap) -> Gap:
        """Turn a gap of the last state into one of the adjacency's weights."""
        indices = self.pattern.indices
        indptr = self.pattern.indptr
        # The pattern is symmetric, so transposing only reorders the weights.
        positions = sparse.csr_array((np.arange(len(indices)), indices, indptr))
        transposed_order = positions.T.tocsr().data

        def of_weights(weights: np.ndarray) -> tuple[float, np.ndarray]:
            matrix = sparse.csr_array((weights, indices, indptr))
            transposed = sparse.csr_array((weights[transposed_order], indices, indptr))
            *earlier_states, last_state = self.states(matrix)
            value, last_gradient = gap(last_state)
            gradients = [last_gradient]  # With respect to each hop's result, the last hop first.
            for _ in range(self.n_hops - 1):
                gradients.append(self._average(transposed, gradients[-1]))
            hop_inputs = np.hstack(earlier_states[::-1])
            return value, entry_products(matrix, np.hstack(gradients), hop_inputs)

        return of_weights

    def _average(self, matrix: sparse.csr_array, values: np.ndarray) -> np.ndarray:
        """Return ``matrix @ values``, with zeros at the labelled nodes."""
        return product(matrix, values, self.zeros, before=self.ones, after=self.unlabelled_mask)


def _parity_gap(groups: Groups, is_unlabelled: np.ndarray) -> Gap:
    """Return the root mean square distance between group means. Small groups count in full."""
    members = known_members(groups).multiply(is_unlabelled).tocsr()
    sizes = members.sum(axis=1)
    if np.count_nonzero(sizes) < 2:
        raise InputError("A gap needs unlabelled nodes in two known groups. Mark them -1 in y.")
    averages = sparse.diags_array(1 / sizes[sizes > 0]) @ members[sizes > 0]
    scale = 2 / (averages.shape[0] - 1)

    def gap(probabilities: np.ndarray) -> tuple[float, np.ndarray]:
        means = averages @ probabilities
        means -= means.mean(axis=0)
        value = float(np.sqrt(scale * np.vdot(means, means)))
        return value, averages.T @ means * (scale / value if value else 0)

    return gap


def _read_labels(y: Any, n_nodes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the classes, each node's starting probabilities, and whether it has no label."""
    values = np.asarray(y, dtype=object)
    if values.shape != (n_nodes,):
        raise InputError(f"y has shape {values.shape}, but the graph has {n_nodes:,} nodes.")
    labels = encode_values(y if isinstance(y, np.ndarray) else values)
    is_unlabelled = (labels.unknown | (np.array(labels.names) == "-1"))[labels.codes]
    if is_unlabelled.all():
        raise InputError("No node has a label to spread.")
    _, first, codes = np.unique(
        labels.codes[~is_unlabelled], return_index=True, return_inverse=True
    )
    start = np.tile(np.bincount(codes) / len(codes), (n_nodes, 1))
    start[~is_unlabelled] = np.eye(len(first))[codes]
    return np.array(values[~is_unlabelled][first].tolist()), start, is_unlabelled
