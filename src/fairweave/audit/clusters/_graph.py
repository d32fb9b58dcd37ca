"""The audit of a graph's neighborhoods."""

from dataclasses import dataclass
from typing import Any

from scipy import sparse

from fairweave._inputs.groups import encode_groups
from fairweave.audit._coverage import Coverage
from fairweave.audit._findings import Findings
from fairweave.metrics import fair_neighborhood_share
from fairweave.neighbors import RadiusInfo


@dataclass(frozen=True)
class GraphAudit(Findings):
    """The size of a directed graph, and the share of its neighborhoods that are fair.

    Attributes
    ----------
    fair_share : float or None
        `metrics.fair_neighborhood_share` at `alpha`. It takes "unknown" for a group of its own.
    coverage : Coverage
        The rows whose group is known.
    radius : float or None
        None unless it is a radius graph.
    n_completed : int
        The rows of a radius graph that got neighbors from beyond their reach.
    """

    n_nodes: int
    n_edges: int
    groups: tuple[str, ...]
    group_sizes: tuple[int, ...]
    alpha: float
    fair_share: float | None
    coverage: Coverage
    radius: float | None = None
    n_completed: int = 0


def audit_graph(
    graph: sparse.csr_array,
    *,
    sensitive_features: Any,
    alpha: float = 0.8,
    info: RadiusInfo | None = None,
) -> GraphAudit:
    """Measure a graph, as `metrics.fair_neighborhood_share` does. A radius graph has `info`."""
    groups = encode_groups(sensitive_features)
    return GraphAudit(
        n_nodes=len(groups),
        n_edges=graph.nnz,
        groups=groups.names,
        group_sizes=tuple(groups.sizes.tolist()),
        alpha=float(alpha),
        fair_share=fair_neighborhood_share(graph, sensitive_features=groups, alpha=alpha),
        coverage=Coverage.of_known_rows(groups),
        radius=None if info is None else info.radius,
        n_completed=0 if info is None else info.n_completed,
    )
