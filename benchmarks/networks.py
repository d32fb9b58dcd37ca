"""The link paper's graphs, read from a folder of the publishers' files."""

from benchmarks.reference import FOLDER
from fairweave.datasets import GraphData, load_graph

NAMES = ("Cora", "Citeseer", "Pubmed", "Oklahoma97", "UNC28", "Facebook 1684")


def network(name: str) -> GraphData:
    """Return the adjacency, the features without the group, and the groups."""
    return load_graph(name, folder=FOLDER)
