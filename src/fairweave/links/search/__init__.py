"""Finding each node's best new links in a graph, for any model that can give a `Scorer`."""

from fairweave.links.search._network import BENT, STRAIGHT, Network
from fairweave.links.search._pair_inputs import NodeData, inputs_of
from fairweave.links.search._pools import Pools
from fairweave.links.search._scorer import Scorer
from fairweave.links.search._top_targets import ALL_PAIRS_UP_TO, find_candidates
from fairweave.links.search._walks import (
    N_SIGNALS,
    Steps,
    Walks,
    most_steps,
    walks_of_newcomer,
    walks_on,
)

__all__ = [
    "ALL_PAIRS_UP_TO",
    "BENT",
    "N_SIGNALS",
    "STRAIGHT",
    "Network",
    "NodeData",
    "Pools",
    "Scorer",
    "Steps",
    "Walks",
    "find_candidates",
    "inputs_of",
    "most_steps",
    "walks_of_newcomer",
    "walks_on",
]
