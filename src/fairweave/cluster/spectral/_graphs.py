"""The graphs that a clustering works on, from points or from a given network."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairweave._compute import graphs
from fairweave._compute.threads import each
from fairweave.cluster.spectral._clumps import cut_off_sets
from fairweave.errors import InputError, Option
from fairweave.neighbors import ExactSearch, Neighborhoods, Space

_N_BRIDGED_VALUES = 8  # The other values that the copies of a frequent row are linked to.


class Graphs(NamedTuple):
    """Symmetric graphs whose node i is row ``order[i]``, and what building them showed."""

    order: np.ndarray
    plain: sparse.csr_array  # NCut is lowered on this one.
    affinity: sparse.csr_array  # This one is embedded.
    component_sizes: np.ndarray
    cut_off: list[np.ndarray]  # The clumps that show without an embedding.
    n_unmet: int = 0  # Rows whose neighborhood could not be made fair.
    # If some nodes are left out of the embedding: the node whose vector each one takes, or -1.
    representatives: np.ndarray | None = None


def from_neighborhoods(found: Neighborhoods, size_min: int) -> Graphs:
    """Make both kNN graphs symmetric, and note the cut-off parts of under `size_min` nodes."""
    directed = [found.plain] if found.fair is found.plain else [found.plain, found.fair]
    symmetric = each(graphs.union, directed)
    component = graphs.components(symmetric[0])
    return Graphs(
        order=found.order,
        plain=symmetric[0],
        affinity=symmetric[-1],
        component_sizes=np.bincount(component),
        cut_off=cut_off_sets(found.plain, symmetric[0], component, size_min),
        n_unmet=found.n_unmet,
    )


def from_network(graph: sparse.csr_array, size_min: int) -> Graphs:
    """Use a symmetric graph as it is."""
    component = graphs.components(graph)
    return Graphs(
        order=np.arange(len(component)),
        plain=graph,
        affinity=graph,
        component_sizes=np.bincount(component),
        cut_off=cut_off_sets(graph, graph, component, size_min),
    )


def with_radius_graph(given: Graphs, found: Neighborhoods, space: Space, size_min: int) -> Graphs:
    """Embed a radius graph instead of the kNN graph.

    Its small components would use up all the eigenvectors, so each of their rows is represented
    by the nearest row in a larger one.
    """
    renumbering = graphs.inverse(found.order)[given.order]
    affinity = graphs.reordered(graphs.union(found.fair), renumbering)
    component = graphs.components(affinity)
    is_cut_off = np.bincount(component)[component] < max(size_min, 2)
    if is_cut_off.mean() > 0.5:
        raise InputError(
            f"The radius leaves {is_cut_off.mean():.0%} of the rows cut off. Raise ",
            Option("radius"),
            ".",
        )
    representatives = None
    if is_cut_off.any():
        cut_off = np.flatnonzero(is_cut_off).astype(np.int32)
        search = ExactSearch(space.take(given.order))
        nearest = search.nearest(cut_off, np.flatnonzero(~is_cut_off), 1)
        representatives = np.arange(len(space))
        representatives[cut_off] = nearest.rows[:, 0]
    return given._replace(
        affinity=affinity,
        component_sizes=np.bincount(graphs.components(found.plain)),
        n_unmet=found.n_unmet,
        representatives=representatives,
    )


def with_bridges(
    found: Neighborhoods, space: Space, k: int, rng: np.random.Generator
) -> Neighborhoods:
    """Link the copies of a row that occurs over k times to rows of the nearest other values.

    Their lists hold only each other, so the graph would not show which values lie near.
    """
    copies = space.copies(np.arange(len(space), dtype=np.int32), k)
    if copies is None:
        return found
    rows, value = copies  # The rows sorted by value, and the number of each one's value.
    n_copies = np.bincount(value)
    frequent = np.flatnonzero(n_copies > k)
    if len(n_copies) == 1 or not len(frequent):
        return found
    starts = np.flatnonzero(np.diff(value, prepend=-1))
    first_rows = rows[starts]
    n_near = min(_N_BRIDGED_VALUES, len(n_copies) - 1)
    near_rows = ExactSearch(space).nearest(first_rows[frequent], np.sort(first_rows), n_near).rows
    near_values = value[graphs.inverse(rows)][near_rows]

    # The nearer a value, the more of the copies get an edge to a random row of it.
    squared = space.squared_between(first_rows[frequent], near_rows)
    chances = (squared.min(axis=1, keepdims=True) / squared) ** 2
    chances = np.repeat(chances, n_copies[frequent], axis=0)
    is_built = rng.random(chances.shape) < chances
    target_values = np.repeat(near_values, n_copies[frequent], axis=0)[is_built]
    targets = rows[starts[target_values] + rng.integers(n_copies[target_values])]
    sources = rows[n_copies[value] > k]

    node_of_row = graphs.inverse(found.order)
    bridges = [(node_of_row[sources].astype(np.int64), is_built.sum(axis=1), node_of_row[targets])]
    return found._replace(
        plain=graphs.extended(found.plain, bridges), fair=graphs.extended(found.fair, bridges)
    )
