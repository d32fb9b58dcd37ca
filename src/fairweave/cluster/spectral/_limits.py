"""The most clusters that the spectral method can form in reasonable time and memory.

Each cluster takes an eigenvector, so the work grows with rows x clusters^2, and the memory with
rows x clusters.
"""

import math

from fairweave._compute.memory import available_memory
from fairweave.errors import InputError, Option

_ALWAYS_ALLOWED = 250  # clusters, as far as time goes
_MOST_WORK = 2_500_000_000  # rows x clusters^2, beyond that
_LEAST_BYTES = 64  # for each row and cluster: the eigensolver holds eight such arrays


def check_cluster_count(n_rows: int, n_clusters: int, is_network: bool) -> None:
    """Refuse a number of clusters that would take many minutes, or more memory than is free."""
    estimator, method = (
        ("FairCommunities", "'communities'") if is_network else ("FairKMeans", "'kmeans'")
    )
    rows = f"{n_rows:,} {'nodes' if is_network else 'rows'}"
    remedy = (
        "Lower ",
        Option("n_clusters"),
        ", or use ",
        Option("method", method),
        f" ({estimator}).",
    )
    most = max(_ALWAYS_ALLOWED, math.isqrt(_MOST_WORK // n_rows))
    if n_clusters > most:
        raise InputError(
            f"The spectral method forms at most {most:,} clusters of {rows}. ", *remedy
        )
    needed = _LEAST_BYTES * n_rows * n_clusters
    if needed > (free := available_memory()):
        raise InputError(
            f"{n_clusters:,} spectral clusters of {rows} need over {needed / 1e9:.1f} GB, "
            f"and {free / 1e9:.1f} GB are free. ",
            *remedy,
        )
