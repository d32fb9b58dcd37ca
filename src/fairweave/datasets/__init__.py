"""Data to try the methods on."""

from fairweave.datasets._graphs import BiasedGraph, make_biased_graph
from fairweave.datasets._tables import make_biased_table

__all__ = ["BiasedGraph", "make_biased_graph", "make_biased_table"]
