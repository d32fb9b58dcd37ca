"""Narrowing a gap between groups by reweighting the edges that a model averages over."""

from fairweave.links.reweighting._descent import NOT_FINITE, lower_gap, mean_filter
from fairweave.links.reweighting._gaps import (
    Gap,
    all_pairs_gap,
    edge_gap,
    edge_types,
    known_members,
)
from fairweave.links.reweighting._propagation import FairLabelPropagation

__all__ = [
    "NOT_FINITE",
    "FairLabelPropagation",
    "Gap",
    "all_pairs_gap",
    "edge_gap",
    "edge_types",
    "known_members",
    "lower_gap",
    "mean_filter",
]
