"""Fair NN-Descent: approximate neighbors, from the neighbors of neighbors."""

from fairweave.neighbors.nndescent._search import DescentSearch, descent_cost

__all__ = ["DescentSearch", "descent_cost"]
