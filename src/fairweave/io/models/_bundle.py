"""A model together with what is needed to use it on files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fairweave.errors import InputError
from fairweave.io import networks, points
from fairweave.io.models._node_ids import NodeIds

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False)
class Bundle:
    """A model, with what is needed to use it on files. This is what the commands save.

    Its methods take the user's own columns and ids. Those of `model` take encoded points and
    row numbers.

    Parameters
    ----------
    model : fitted estimator or Pipeline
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

    def predict(
        self, table: Any, *, use_groups: bool = True, balanced: bool = False, **options: Any
    ) -> np.ndarray:
        """Return the cluster of each row of a table, as `fairweave.workflows.assign` finds it.

        Parameters
        ----------
        table : data frame or path-like
            Its columns are found by name, in any order.
        use_groups : bool, default=True
            Use each row's group, if the table has it, which keeps the clusters close to balanced.
        balanced : bool, default=False
            Make each cluster mirror this batch, within the model's tolerance, and keep the
            model's sizes, keys and weights.
        **options
            As for `read_new_rows`, such as `sensitive` for group columns of other names.

        Returns
        -------
        labels : ndarray of shape (n_rows,)

        Examples
        --------
        >>> from fairweave import workflows
        >>> from fairweave.datasets import make_biased_table
        >>> table = make_biased_table(100, random_state=0)
        >>> bundle = workflows.cluster(table, sensitive="gender", n_clusters=2).bundle
        >>> bundle.predict(table.head(3)).shape
        (3,)
        """
        clusterer = points.Steps.of(self).model
        if getattr(clusterer, "assigner_", None) is None:
            raise InputError(f"This {type(clusterer).__name__} cannot put new rows into clusters.")
        rows = points.read_new_rows(table, self, balanced=balanced, **options)
        groups = rows.groups if use_groups else None
        if balanced and groups is None:
            raise InputError("balanced needs use_groups, and a table with the sensitive columns.")
        X = points.as_fitted(rows.X, clusterer)
        rules = rows.rules._asdict() if balanced else {}
        return clusterer.predict(X, sensitive_features=groups, balanced=balanced, **rules)

    def recommend(self, ids: Any = None, **options: Any) -> "pl.DataFrame":
        """Return the best new links of the nodes with these ids.

        Parameters
        ----------
        ids : id or sequence of ids, optional
            By default all nodes. A command saves ids as text, and 100 finds "100".
        **options
            As for the model's `recommend`, such as `k`.

        Returns
        -------
        polars.DataFrame
            The columns node, rank, recommended and score, with ids as they are in `node_ids`.

        Examples
        --------
        >>> from fairweave import FairLinkPredictor
        >>> ring = [(i, (i + step) % 60) for i in range(60) for step in (1, 2, 3)]
        >>> model = FairLinkPredictor(random_state=0).fit(ring, sensitive_features=[0, 1] * 30)
        >>> Bundle(model, node_ids=range(1, 61)).recommend([60], k=2)["node"].to_list()
        [60, 60]
        """
        import polars as pl  # Saving and loading do without it.

        nodes = self._nodes
        lists = self.model.recommend(None if ids is None else nodes.rows(ids), **options)
        return networks.lists_frame(lists, pl.Series(list(self.node_ids), strict=False))

    def decision_function(self, pairs: Any) -> np.ndarray:
        """Return the logit of each pair of ids.

        Parameters
        ----------
        pairs : array-like or data frame of shape (m, 2)
            Ids: a source, then a target.

        Returns
        -------
        ndarray of shape (m,)
        """
        rows = self._nodes.pair_rows(pairs)
        return self.model.decision_function(rows)

    def predict_proba(self, pairs: Any) -> np.ndarray:
        """Return the model's `predict_proba` for each pair of ids.

        Parameters
        ----------
        pairs : array-like or data frame of shape (m, 2)
            Ids: a source, then a target.

        Returns
        -------
        ndarray of shape (m,)
        """
        rows = self._nodes.pair_rows(pairs)
        return self.model.predict_proba(rows)

    @cached_property
    def _nodes(self) -> NodeIds:
        if not hasattr(self.model, "recommend"):
            raise InputError(f"A {type(self.model).__name__} neither scores nor recommends links.")
        if self.node_ids is None:
            raise InputError("The bundle has no node_ids. Its model takes row numbers.")
        n_nodes = len(self.model.groups_)
        if len(self.node_ids) != n_nodes:
            raise InputError(f"There are {len(self.node_ids):,} node_ids for {n_nodes:,} nodes.")
        return NodeIds(list(self.node_ids))
