"""What a file holds of a FairAdj, and the model that loads from it without PyTorch."""

from typing import Any

from fairweave._inputs.saved_groups import GroupsField
from fairweave._inputs.state import OBJECT, TEXT, Array, CsrMatrix, Nullable, SavedState
from fairweave.errors import needs_extra
from fairweave.links._base import LinkModel

SAVED_STATE = SavedState(
    {
        "groups": GroupsField(),
        "graph": CsrMatrix("nodes", "nodes"),
        "embedding": Array("float32", "nodes", "width"),
        "adjacency": CsrMatrix("nodes", "nodes"),
        "objective": TEXT,
        "history": OBJECT,
        "excluded": Nullable(Array("int64", None, 2, below="nodes")),
    },
    allows_node_ids=True,
    unsaved_options=("encoder",),
)


class FrozenFairAdj(LinkModel):
    """A saved `FairAdj` where PyTorch is missing. It scores and recommends, but cannot train.

    `fairweave.load` builds it, and gives it the fitted attributes of `FairAdj`.

    Parameters
    ----------
    n_jobs : int or None, default=-1
    **training_options
        The other options of `FairAdj`, which are dropped.
    """

    _saved_state = SAVED_STATE

    def __init__(self, *, n_jobs: int | None = -1, **training_options: Any) -> None:
        self.n_jobs = n_jobs

    def fit(self, *args: Any, **kwargs: Any) -> None:
        """Raise the error that names the extra to install."""
        with needs_extra("gnn", "Training FairAdj"):
            raise ModuleNotFoundError(name="torch")
