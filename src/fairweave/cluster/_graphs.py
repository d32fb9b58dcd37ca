"""The graphs that a clustering works on, from points or from a given network."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairweave._compute import graphs
from fairweave._compute.threads import each
from fairweave.cluster._clumps import cut_off_sets
from fairweave.errors import InputError
from fairweave.neighbors import ExactSearch, Neighborhoods, Space

_BRIDGES = 8  # The other values that a crowded one is linked to.


class Graphs(NamedTuple):
    """Symmetric graphs whose node i is row ``order[i]``, and what building them showed."""

    order: np.ndarray
    plain: sparse.csr_array  # NCut is lowered on this one.
    affinity: sparse.csr_array  # This one is embedded.
    component_sizes: np.ndarray
    cut_off: list[np.ndarray]
    n_unmet: int = 0
    is_network: bool = False
    # If some nodes are left out of the embedding: for each node, the one whose place it takes.
    stand_ins: np.ndarray | None = None


def of_lists(found: Neighborhoods, floor: int) -> Graphs:
    """Unite both kNN graphs, and note the parts of under `floor` nodes that are cut off."""
    order, lists, fair, n_unmet = found
    united = each(graphs.union, [lists] if fair is lists else [lists, fair])
    component = graphs.components(united[0])
    cut_off = cut_off_sets(lists, united[0], component, floor)
    return Graphs(order, united[0], united[-1], np.bincount(component), cut_off, n_unmet)


def of_network(graph: sparse.csr_array, floor: int) -> Graphs:
    """Use a symmetric graph as it is."""
    component = graphs.components(graph)
    cut_off = cut_off_sets(graph, graph, component, floor)
    order, sizes = np.arange(len(component)), np.bincount(component)
    return Graphs(order, graph, graph, sizes, cut_off, is_network=True)


def with_radius_graph(given: Graphs, found: Neighborhoods, space: Space, floor: int) -> Graphs:
    """Embed a radius graph instead. Its small components would use up all the eigenvectors.

    So each of their rows takes the place of the nearest row in a larger one.
    """
    renumbering = graphs.inverse(found.order)[given.order]
    affinity = graphs.reordered(graphs.union(found.fair), renumbering)
    component, stand_ins = graphs.components(affinity), np.arange(len(space))
    is_small = np.bincount(component)[component] < max(floor, 2)
    if is_small.mean() > 0.5:
        raise InputError(f"The radius leaves {is_small.mean():.0%} of the rows cut off. Raise it.")
    if is_small.any():
        strays = np.flatnonzero(is_small).astype(np.int32)
        search = ExactSearch(space.take(given.order))
        stand_ins[strays] = search.nearest(strays, np.flatnonzero(~is_small), 1).rows[:, 0]
    return given._replace(
        affinity=affinity,
        component_sizes=np.bincount(graphs.components(found.plain)),
        n_unmet=found.n_unmet,
        stand_ins=stand_ins if is_small.any() else None,
    )


def with_bridges(
    found: Neighborhoods, space: Space, k: int, rng: np.random.Generator
) -> Neighborhoods:
    """Link the copies of a row that occurs over k times to rows of the nearest other values.

    Their lists hold only each other, so the graph would not show which values lie near.
    """
    copies = space.copies(np.arange(len(space), dtype=np.int32), k)
    if copies is None or copies[1][-1] == 0:
        return found
    rows, run = copies
    sizes, first = np.bincount(run), np.flatnonzero(np.diff(run, prepend=-1))
    crowded, n_near = np.flatnonzero(sizes > k), min(_BRIDGES, len(sizes) - 1)
    if not len(crowded):
        return found
    heads, run_of = rows[first], run[graphs.inverse(rows)]
    lists = ExactSearch(space).nearest(heads[crowded], np.sort(heads), n_near).rows
    # The nearer a value, the more of the copies get a bridge to it.
    squared = space.squared_between(heads[crowded], lists)
    chances = np.repeat((squared.min(axis=1, keepdims=True) / squared) ** 2, sizes[crowded], axis=0)
    near, is_built = (
        np.repeat(run_of[lists], sizes[crowded], axis=0),
        rng.random(chances.shape) < chances,
    )
    targets = rows[first[near[is_built]] + rng.integers(sizes[near[is_built]])]
    position, sources = graphs.inverse(found.order), rows[sizes[run] > k]
    bridges = [(position[sources].astype(np.int64), is_built.sum(axis=1), position[targets])]
    return found._replace(
        plain=graphs.extended(found.plain, bridges), fair=graphs.extended(found.fair, bridges)
    )
