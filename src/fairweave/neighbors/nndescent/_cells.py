"""An inverted file: k-means cells, of which each node searches the few nearest.

It starts NN-Descent, and often leaves it nothing to do. In many dimensions, such cells hold
more of a node's neighbors than the leaves of random trees with as many nodes.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from fairweave._compute.arithmetic import ceil_div
from fairweave._compute.threads import in_blocks
from fairweave.neighbors._distances import KernelPoints
from fairweave.neighbors.nndescent._local_join import join_cells
from fairweave.neighbors.nndescent._nearest_centres import nearest_centres
from fairweave.neighbors.nndescent._queues import Queues

_N_LLOYD_STEPS = 2
_TRAINING_NODES = 40  # for each centre
_LARGEST_CELL = 3  # times the usual size. Equal points, for one, would make a larger cell.
# A block of queries loads each cell once, so large blocks are quicker.
_MIN_BLOCK_SIZE = 2048
_MAX_BLOCK_SIZE = 2**14


class Cells(NamedTuple):
    """Cell c holds the nodes ``members[bounds[c] : bounds[c + 1]]``."""

    members: np.ndarray
    bounds: np.ndarray
    centres: np.ndarray  # In the sketch, which has the points on a few axes.

    @classmethod
    def of(cls, sketch: np.ndarray, nodes: np.ndarray, size: int, rng: np.random.Generator) -> Self:
        """Divide `nodes` into cells of about this `size`."""
        n_cells = ceil_div(len(nodes), size)
        n_training = min(len(nodes), _TRAINING_NODES * n_cells)
        training = rng.choice(nodes, n_training, replace=False)
        centres = sketch[training[:n_cells]]
        for _ in range(_N_LLOYD_STEPS):
            centres = cls._around(centres, sketch, training, size).centres
        return cls._around(centres, sketch, nodes, size)

    @classmethod
    def _around(cls, centres: np.ndarray, sketch: np.ndarray, nodes: np.ndarray, size: int) -> Self:
        """Give each node to its nearest centre. Empty cells go, and very large ones are cut up."""
        nearest = nearest_centres(centres, sketch, nodes, 1).rows[:, 0]
        by_cell = _stable_order(nearest, len(centres))
        sizes = np.bincount(nearest)
        place_in_cell = np.arange(len(nodes)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        bounds = np.r_[np.flatnonzero(place_in_cell % (_LARGEST_CELL * size) == 0), len(nodes)]
        members = nodes[by_cell]
        shares = np.repeat(1 / np.diff(bounds), np.diff(bounds)).astype(sketch.dtype)
        averaging = sparse.csr_array((shares, members, bounds), (len(bounds) - 1, len(sketch)))
        return cls(members, bounds, averaging @ sketch)

    def ranks(
        self, sketch: np.ndarray, queries: np.ndarray, nodes: np.ndarray, most: int
    ) -> np.ndarray:
        """Return where the cell of ``nodes[i, j]`` ranks for ``queries[i]``, or else `most`."""
        cell_of = np.empty(len(sketch), np.int32)
        cell_of[self.members] = np.repeat(np.arange(len(self.centres)), np.diff(self.bounds))
        ranks = np.full((len(queries), len(self.centres)), most)
        squared, nearest = nearest_centres(self.centres, sketch, queries, most)
        np.put_along_axis(ranks, nearest, np.lexsort((nearest, squared)).argsort(), axis=1)
        return np.take_along_axis(ranks, cell_of[nodes], axis=1)

    def search(
        self,
        points: KernelPoints,
        sketch: np.ndarray,
        queues: Queues,
        queries: np.ndarray,
        n_probes: int,
    ) -> None:
        """Offer each query the members of its `n_probes` nearest cells."""

        def search_block(start: int, stop: int) -> None:
            block = queries[start:stop]
            nearest = nearest_centres(self.centres, sketch, block, n_probes).rows
            # The nearest cell goes first: its members keep most others out of the queues.
            for probed in (nearest[:, :1], nearest[:, 1:]):
                cells = probed.ravel()
                by_cell = _stable_order(cells, len(self.centres))
                visitors = np.repeat(block, probed.shape[1])[by_cell]
                visitor_bounds = np.r_[0, np.cumsum(np.bincount(cells))]
                join_cells(points, queues, self.members, self.bounds, visitors, visitor_bounds)

        block_size = int(np.clip(ceil_div(len(queries), 8), _MIN_BLOCK_SIZE, _MAX_BLOCK_SIZE))
        in_blocks(search_block, len(queries), block_size)


def _stable_order(cells: np.ndarray, n_cells: int) -> np.ndarray:
    """Sort by cell. NumPy has a radix sort for small integer types."""
    return np.argsort(cells.astype(np.min_scalar_type(n_cells)), kind="stable")
