"""Narrowing a gap between groups by reweighting the edges that a model averages over."""

from fairweave.links._gap import Gap, all_pairs_gap, edge_gap, edge_types, known_members
from fairweave.links._reweighting import NOT_FINITE, ROWS, lower_gap, mean_filter

__all__ = [
    "NOT_FINITE",
    "ROWS",
    "Gap",
    "all_pairs_gap",
    "edge_gap",
    "edge_types",
    "known_members",
    "lower_gap",
    "mean_filter",
]
