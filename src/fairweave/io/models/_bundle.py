"""A model together with what is needed to use it on files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, eq=False)
class Bundle:
    """A model, with what is needed to use it on files. This is what the commands save.

    Parameters
    ----------
    model : fitted estimator
    encoder : fitted transformer, optional
        What turns a table or images into the model's input.
    sensitive : sequence of str, default=()
        The names of the sensitive columns.
    id : str, optional
        The name of the id column.
    node_ids : sequence of str or int, optional
        The id of each node of a model of a graph. It loads as a list.
    extras : dict, default={}
        Any JSON data.

    Examples
    --------
    >>> from sklearn.preprocessing import StandardScaler
    >>> from fairweave import load, save
    >>> save(Bundle(StandardScaler().fit([[1], [3]]), sensitive="sex"), "bundle.fairweave")
    >>> load("bundle.fairweave").sensitive
    ('sex',)
    """

    model: Any
    encoder: Any = None
    sensitive: Sequence[str] = ()
    id: str | None = None
    node_ids: Any = None
    extras: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        names = [self.sensitive] if isinstance(self.sensitive, str) else self.sensitive
        object.__setattr__(self, "sensitive", tuple(names))
