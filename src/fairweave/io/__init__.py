"""Read people's files as they are, and write results without harming earlier ones."""

from fairweave.io._bundling import bundle_clustering, check_sensitive, read_bundle
from fairweave.io._csv import csv_bytes
from fairweave.io._embeddings import read_embeddings
from fairweave.io._features import node_features
from fairweave.io._graph import GRAPH_SUFFIXES, graph_writer, lists_frame, write_graph
from fairweave.io._grouping import Grouping
from fairweave.io._images import read_images
from fairweave.io._labels import labels_frame, read_labels
from fairweave.io._model import load, model_bytes, save
from fairweave.io._model_layout import Bundle
from fairweave.io._network import Network, read_graph
from fairweave.io._new_rows import read_new_rows
from fairweave.io._nodes import Nodes
from fairweave.io._output import check_output, write_output, write_outputs
from fairweave.io._read import read_table
from fairweave.io._rows import Rows, Whole, read_rows
from fairweave.io._score_file import ScoreFile, open_scores
from fairweave.io._scores import read_scores
from fairweave.io._table import Table
from fairweave.io._words import find_name

__all__ = [
    "GRAPH_SUFFIXES",
    "Bundle",
    "Grouping",
    "Network",
    "Nodes",
    "Rows",
    "ScoreFile",
    "Table",
    "Whole",
    "bundle_clustering",
    "check_output",
    "check_sensitive",
    "csv_bytes",
    "find_name",
    "graph_writer",
    "labels_frame",
    "lists_frame",
    "load",
    "model_bytes",
    "node_features",
    "open_scores",
    "read_bundle",
    "read_embeddings",
    "read_graph",
    "read_images",
    "read_labels",
    "read_new_rows",
    "read_rows",
    "read_scores",
    "read_table",
    "save",
    "write_graph",
    "write_output",
    "write_outputs",
]
