"""A program that compiles and caches the kernels which a fit needs after its search.

The command line runs it on a second core, while its own process compiles the search.
"""

import gc

import numpy as np

from fairweave.cluster.balance._flow import balanced_assignment
from fairweave.cluster.kmeans._centres import CentreAssigner, sum_of_squares


def precompile() -> None:
    """Call each kernel on a few rows, in the types and in the order that a fit does."""
    points = np.tile([0.0, 1.0], (4, 1))
    centres = np.eye(2)
    balanced_assignment(points, np.array([0, 0, 1, 1], np.int32), np.array([2, 2]))
    sum_of_squares(points, np.zeros(4, np.intp), centres)
    CentreAssigner(centres=centres).costs_of(points)


if __name__ == "__main__":
    gc.disable()
    precompile()
