"""The nodes without an edge, which can even out a network's clusters at no cost."""

from dataclasses import dataclass, replace

import numpy as np

from fairweave import metrics
from fairweave._inputs.groups import Groups
from fairweave.audit._findings import MIN_ROWS
from fairweave.audit.clusters._departures import Departure, widest_departure


@dataclass(frozen=True)
class Isolated:
    """The nodes without an edge, and how fair the clusters are without them.

    Attributes
    ----------
    n_nodes : int
    linked_departure : Departure or None
        The widest departure of any attribute's group among the nodes with an edge, in the clusters
        that have 10 of those. With several attributes, its group reads "attribute = label".
        None if under 10 nodes are without an edge.
    """

    n_nodes: int
    linked_departure: Departure | None


def measure_isolated(
    labels: np.ndarray, has_edge: np.ndarray, groups: Groups, weights: np.ndarray | None
) -> Isolated | None:
    """Return None if every node has an edge."""
    n_isolated = int(np.count_nonzero(~has_edge))
    if not n_isolated:
        return None
    is_counted = has_edge if weights is None else has_edge & (weights > 0)
    # Set beside the counts of all nodes, a share without a few would give their groups away.
    if n_isolated < MIN_ROWS or np.bincount(labels[is_counted]).max(initial=0) < MIN_ROWS:
        return Isolated(n_isolated, None)
    clusters = metrics.encode_labels(labels[is_counted])
    groups = groups.take(is_counted)
    weights = None if weights is None else weights[is_counted]
    departures = []
    for attribute in groups.by_attribute():
        found = widest_departure(clusters, attribute, weights, MIN_ROWS)
        if attribute is not groups:
            found = replace(found, group=f"{attribute.columns[0]} = {found.group}")
        departures.append(found)
    return Isolated(n_isolated, max(departures, key=lambda found: found.size))
