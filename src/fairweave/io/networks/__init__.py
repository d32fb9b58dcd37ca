"""Graphs, node tables and scored pairs."""
