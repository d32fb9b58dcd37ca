"""Exact nearest neighbors: a k-d tree for few columns, and tiles of matrix products for many."""

from fairweave.neighbors.exact._search import ExactSearch
from fairweave.neighbors.exact._tiles import TILE_SIZE, Tile, build_tiles
from fairweave.neighbors.exact._tree import LEAF_SIZE, Tree, build_tree
from fairweave.neighbors.exact._tree_search import BoxQueue, leaves_within, scan_leaf

__all__ = [
    "LEAF_SIZE",
    "TILE_SIZE",
    "BoxQueue",
    "ExactSearch",
    "Tile",
    "Tree",
    "build_tiles",
    "build_tree",
    "leaves_within",
    "scan_leaf",
]
