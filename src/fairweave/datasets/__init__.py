"""Data to try the methods on: public sets, and generators."""

from fairweave.datasets._biased_graph import BiasedGraph, make_biased_graph
from fairweave.datasets._biased_table import make_biased_table
from fairweave.datasets._block_model import make_block_model
from fairweave.datasets._heart import HEART_GRAPHS, HeartSplit, RankedEdges, has_heart, load_heart
from fairweave.datasets._public_graphs import GRAPHS, GraphData, load_graph
from fairweave.datasets._public_images import IMAGES, ImageData, load_images, load_mnist
from fairweave.datasets._public_tables import TABLES, TableData, load_table

__all__ = [
    "GRAPHS",
    "HEART_GRAPHS",
    "IMAGES",
    "TABLES",
    "BiasedGraph",
    "GraphData",
    "HeartSplit",
    "ImageData",
    "RankedEdges",
    "TableData",
    "has_heart",
    "load_graph",
    "load_heart",
    "load_images",
    "load_mnist",
    "load_table",
    "make_biased_graph",
    "make_biased_table",
    "make_block_model",
]
