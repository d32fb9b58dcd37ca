"""One reading of the graph and the groups, certain or not, for the audits of scores and lists."""

from dataclasses import replace
from typing import Any

from scipy import sparse

from fairweave._inputs.adjacency import align_with_graph, as_adjacency, graph_with_groups
from fairweave._inputs.alignment import by_node_number
from fairweave._inputs.groups import Groups, encode_groups, uncertain_groups
from fairweave._inputs.probabilities import Probabilities


def read_nodes(
    adjacency: Any, sensitive_features: Any, *, directed: bool = False
) -> tuple[sparse.csr_array | None, Groups]:
    """Return the checked graph, if there is one, and the groups in the order of the nodes."""
    if isinstance(sensitive_features, Probabilities):
        if adjacency is None:
            by_node_number(sensitive_features.frame, "sensitive_features")
        else:
            _, frame = align_with_graph(adjacency, sensitive_features=sensitive_features.frame)
            sensitive_features = Probabilities(frame)
    groups = uncertain_groups(sensitive_features)
    if groups is None:
        if adjacency is None:
            return None, encode_groups(by_node_number(sensitive_features, "sensitive_features"))
        return graph_with_groups(adjacency, sensitive_features, directed=directed)
    if groups.probabilities is not None and (groups.probabilities.max(axis=1) == 1).all():
        groups = replace(groups, probabilities=None)  # Certain groups are labels.
    if adjacency is None:
        return None, groups
    return as_adjacency(adjacency, len(groups), directed=directed), groups
