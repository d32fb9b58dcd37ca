"""The size of a radius graph: the automatic radius, and the refusal of what memory cannot hold."""

import numpy as np

from fairweave._compute.memory import available_memory
from fairweave.errors import InputError, Option
from fairweave.neighbors._options import resolve_n_neighbors
from fairweave.neighbors._space import Space
from fairweave.neighbors.exact import ExactSearch

_MAX_EDGES = 2**28
_BYTES_PER_EDGE = 64  # With the edges that the repair adds, their weights, and working copies.

# Enough pairs are sampled that about this many lie within a radius whose graph just fits.
_SAMPLED_EDGES = 200
_MIN_SAMPLED_PAIRS = 10**4
_MAX_SAMPLED_PAIRS = 2**22
_SAMPLED_ROWS = 512


def check_memory(n_edges: int, *remedy: str | Option) -> None:
    """Refuse a fair graph that would not fit in memory. It may be twice as large as a plain one."""
    max_edges = 2 * _max_plain_edges()
    if n_edges > max_edges:
        raise InputError(
            f"That is {n_edges:,} edges, and there is room for {max_edges:,}. ", *remedy
        )


def resolve_radius(search: ExactSearch, radius: float | str) -> float:
    """Choose the radius if it is "auto". Refuse one whose graph would not fit in memory."""
    n_pairs = len(search.space) ** 2
    max_edges = _max_plain_edges()
    if n_pairs <= max_edges:
        return _median_kth_distance(search) if radius == "auto" else float(radius)

    n_sampled = np.clip(
        _SAMPLED_EDGES * n_pairs / max_edges, _MIN_SAMPLED_PAIRS, _MAX_SAMPLED_PAIRS
    )
    distances = _random_distances(search.space, int(n_sampled))

    def automatic_radius() -> float:
        fills_half_the_room = np.quantile(distances, max_edges / (2 * n_pairs))
        return min(_median_kth_distance(search), fills_half_the_room)

    chosen = automatic_radius() if radius == "auto" else float(radius)
    n_edges = np.mean(distances <= chosen) * n_pairs
    if n_edges <= max_edges:
        return chosen

    problem = (
        f"A radius of {chosen:.3g} gives about {n_edges:,.0f} edges, and there is room for "
        f"{max_edges:,}. "
    )
    smaller = automatic_radius()
    if smaller < chosen:
        raise InputError(problem, "Try ", Option("radius", f"{smaller:.3g}"), ".")
    raise InputError(problem, "Too many rows are equal: use a kNN graph.")


def _max_plain_edges() -> int:
    return min(_MAX_EDGES, available_memory() // _BYTES_PER_EDGE)


def _random_distances(space: Space, n_pairs: int) -> np.ndarray:
    """Return the distances of random pairs of different rows. They are the same in every run."""
    rng = np.random.default_rng(0)
    n_rows = len(space)
    rows = rng.integers(n_rows, size=n_pairs)
    others = (rows + rng.integers(1, n_rows, size=n_pairs)) % n_rows
    return space.in_metric_units(space.squared_between(rows, others[:, None]))


def _median_kth_distance(search: ExactSearch) -> float:
    """Return the median distance to the k-th neighbor, for the automatic k and a sample of rows.

    If duplicates make that 0, it is the median distance to the nearest row that differs.
    """
    space = search.space
    all_rows = np.arange(len(space))
    sample = search.order[:: 1 + len(space) // _SAMPLED_ROWS].copy()
    lists = search.nearest(sample, all_rows, resolve_n_neighbors("auto", len(space)))
    median = np.median(space.squared_between(sample, lists.rows).max(axis=1))
    if median == 0:
        distinct = space.without_spare_copies(all_rows, 1)
        if len(distinct) > 2:
            # One of the two nearest distinct rows may be the row's own copy.
            squared = space.squared_between(sample, search.nearest(sample, distinct, 2).rows)
            to_different = np.where(squared.all(axis=1), squared.min(axis=1), squared.max(axis=1))
            # The margin takes in equal steps between values, whose lengths rounding varies.
            median = np.median(to_different) * (1 + 1e-9)
    return float(space.in_metric_units(median))
