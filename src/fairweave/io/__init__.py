"""Read people's files as they are, and write results without harming earlier ones."""

from fairweave.io._csv import csv_bytes
from fairweave.io._graph import GRAPH_SUFFIXES, write_graph
from fairweave.io._output import check_output, write_output, write_outputs
from fairweave.io._read import read_table
from fairweave.io._table import Table

__all__ = [
    "GRAPH_SUFFIXES",
    "Table",
    "check_output",
    "csv_bytes",
    "read_table",
    "write_graph",
    "write_output",
    "write_outputs",
]
