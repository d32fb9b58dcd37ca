import numpy as np

from fairweave.links.search import NodeData, inputs_of


def signals_of(walks, pairs):
    """Return the inputs of pairs whose ends have no vectors and no traits."""
    nothing = np.empty((len(walks.nodes), 0), np.float32)
    return inputs_of(NodeData(nothing, np.zeros(1, np.int64), walks, nothing), pairs)
