"""Balanced partitions of a graph, improved on coarser and coarser versions of it."""
