"""What the kNN and the radius builder both hand back."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairweave.errors import FairweaveWarning, Option


class Neighborhoods(NamedTuple):
    """Directed graphs without weights, whose node i is row ``order[i]``.

    Near rows get near numbers, which keeps later passes over the edges in the cache.
    """

    order: np.ndarray
    plain: sparse.csr_array
    fair: sparse.csr_array
    n_unmet: int  # The rows whose neighborhood could not be made fair.


def unmet_quota_warning(n_rows: int) -> FairweaveWarning:
    """Return the warning about rows whose quota is larger than all other groups together."""
    return FairweaveWarning(
        f"{n_rows:,} rows have fewer neighbors from other groups than ",
        Option("alpha"),
        " asks for, because too few rows lie outside their group. Each is linked to every row "
        "of the other groups.",
    )
