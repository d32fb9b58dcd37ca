"""A model together with what is needed to use it on files."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from fairweave.errors import FairweaveWarning, InputError
from fairweave.io import networks, points
from fairweave.io.models._node_ids import (
    ABSENT,
    NodeIds,
    as_ids,
    excluded_rows,
    pair_ends,
    pair_rows,
)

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
        The id of each node of a model of a graph, or of each user. It loads as a list.
    extras : dict, default={}
        Any JSON data.
    item_ids : sequence of str or int, optional
        The id of each item, for a model of users and items.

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
    item_ids: Any = None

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

    def recommend(self, ids: Any = None, *, exclude: Any = None, **options: Any) -> "pl.DataFrame":
        """Return the lists of the nodes or users with these ids.

        Parameters
        ----------
        ids : id or sequence of ids, optional
            By default all. A command saves ids as text, and 100 finds "100".
        exclude : sequence of ids, or pairs of ids, optional
            Targets that none of these lists may show, or (source, target) pairs. Ids that the
            model lacks are ignored.
        **options
            As for the model's `recommend`, such as `k`.

        Returns
        -------
        polars.DataFrame
            The columns node, rank, recommended and score, with ids as they are in `node_ids`.
            For items, the columns are user, rank, item and score.

        Examples
        --------
        >>> from fairweave import FairLinkPredictor
        >>> ring = [(i, (i + step) % 60) for i in range(60) for step in (1, 2, 3)]
        >>> model = FairLinkPredictor(random_state=0).fit(ring, sensitive_features=[0, 1] * 30)
        >>> Bundle(model, node_ids=range(1, 61)).recommend([60], k=2)["node"].to_list()
        [60, 60]
        """
        recommend = self._method("recommend")
        rows = None if ids is None else self._sources.rows(ids)
        if exclude is not None:
            asked = np.arange(len(self._sources.ids)) if rows is None else rows
            options["exclude"] = excluded_rows(exclude, asked, self._sources, self._targets)
        return self._lists_frame(recommend(rows, **options))

    def recommend_new(
        self, neighbors: Any = (), row: Any = None, *, exclude: Any = (), **options: Any
    ) -> "pl.DataFrame":
        """Return a list for one person who was not in the fit. The model does not change.

        Parameters
        ----------
        neighbors : sequence of ids
            The person's contacts, or the items that they have used. Ids that the model lacks
            are ignored.
        row : dict, or data frame of one row
            The person's row of the node table: the sensitive columns, and any that served as
            features. None in a cell is an unknown value.
        exclude : sequence of ids
            Targets that the list may not show.
        **options
            As for the model's `recommend_new`, such as `k`. `followers` are ids, and `weights`
            and `times` have one value for each item. `sensitive_features` and `X` can stand in
            for `row`.

        Returns
        -------
        polars.DataFrame
            The columns rank, recommended (or item) and score.

        Examples
        --------
        >>> from fairweave import FairLinkPredictor
        >>> ring = [(i, (i + step) % 60) for i in range(60) for step in (1, 2, 3)]
        >>> model = FairLinkPredictor(random_state=0).fit(ring, sensitive_features=["f", "m"] * 30)
        >>> bundle = Bundle(model, sensitive="sex", node_ids=range(1, 61))
        >>> bundle.recommend_new([7, 8], {"sex": "f"}, k=2).shape
        (2, 3)
        """
        from fairweave.io.models import _newcomers  # Saving and loading do without polars.

        recommend_new = self._method("recommend_new")
        targets = self._targets
        options = _newcomers.arguments_for_one(self, row, options)
        found = targets.find(neighbors)
        is_known = found != ABSENT
        if len(found) and not is_known.any():
            message = f"The model knows none of these {targets.noun}s, so the list ignores them."
            warnings.warn(message, FairweaveWarning, stacklevel=2)
        excluded = targets.known_rows(exclude)
        if targets is self._sources:
            options["followers"] = targets.known_rows(options.get("followers", ()))
            lists = recommend_new(found[is_known], exclude=excluded, **options)
        else:
            options = _newcomers.as_batch_of_one(options, is_known, excluded)
            lists = recommend_new([found[is_known]], **options)
        # The newcomer has no id. Any source will do, as its column is dropped.
        return self._lists_frame(replace(lists, pairs=lists.pairs * [0, 1]))[:, 1:]

    def with_edges(self, edges: Any, nodes: Any = None, **options: Any) -> "Bundle":
        """Return a copy that also knows these edges, without training again.

        Parameters
        ----------
        edges : array-like or data frame of shape (m, 2)
            Ids: a source, then a target. An id that is new is a new node.
        nodes : data frame or path-like, optional
            Rows of the node table for the new nodes. One without a row has an unknown group.
        **options
            As for the model's `with_edges`, such as `weights`.

        Returns
        -------
        Bundle

        Examples
        --------
        >>> import polars as pl
        >>> from fairweave import FairLinkPredictor
        >>> ring = [(i, (i + step) % 60) for i in range(60) for step in (1, 2, 3)]
        >>> model = FairLinkPredictor(random_state=0).fit(ring, sensitive_features=["f", "m"] * 30)
        >>> bundle = Bundle(model, sensitive="sex", node_ids=range(1, 61))
        >>> newcomer = pl.DataFrame({"id": [99], "sex": ["f"]})
        >>> bundle.with_edges([(99, 7), (99, 8)], newcomer).recommend(99, k=2).shape
        (2, 4)
        """
        from fairweave.io.models import _newcomers

        with_edges = self._method("with_edges")
        ids = self._sources.extended(np.column_stack(pair_ends(edges)).ravel())
        if new_ids := ids.ids[len(self._sources.ids) :]:
            options = _newcomers.arguments_for_ids(self, nodes, new_ids, options)
        model = with_edges(pair_rows(edges, ids, ids), **options)
        return replace(self, model=model, node_ids=ids.ids)

    def rerank(self, pairs: Any, scores: Any, *, exclude: Any = None) -> "pl.DataFrame":
        """Return the lists that a saved `FairReranker` chooses among these candidates.

        Parameters
        ----------
        pairs : array-like or data frame of shape (m, 2)
            Ids that the model knows: a source, then a target. `fairweave.workflows.rerank` also
            takes new ones.
        scores : array-like of shape (m,)
            On the scale that the model was fitted on.
        exclude : sequence of ids, or pairs of ids, optional
            As for `recommend`.

        Returns
        -------
        polars.DataFrame
            As for `recommend`.
        """
        if not hasattr(self.model, "lists_of"):
            raise InputError(f"A {type(self.model).__name__} is no FairReranker.")
        rows = pair_rows(pairs, self._sources, self._targets)
        if exclude is not None:
            exclude = excluded_rows(exclude, np.unique(rows[:, 0]), self._sources, self._targets)
        return self._lists_frame(self.model.transform(scores, rows, exclude=exclude))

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
        return self._method("decision_function")(pair_rows(pairs, self._sources, self._targets))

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
        return self._method("predict_proba")(pair_rows(pairs, self._sources, self._targets))

    def _method(self, name: str) -> Any:
        """Return a method of a model of links or lists, or say that the model lacks it."""
        kind = type(self.model).__name__
        if not hasattr(self.model, "recommend") and not hasattr(self.model, "lists_of"):
            raise InputError(f"A {kind} neither scores nor recommends links.")
        if not hasattr(self.model, name):
            raise InputError(f"A {kind} has no method {name!r}.")
        return getattr(self.model, name)

    def _lists_frame(self, lists: Any) -> "pl.DataFrame":
        item_ids = None if self._targets is self._sources else self._targets.series
        return networks.lists_frame(lists, self._sources.series, item_ids=item_ids)

    @cached_property
    def _sources(self) -> NodeIds:
        """The ids of the nodes, or of the users."""
        if self.node_ids is None:
            raise InputError("The bundle has no node_ids. Its model takes row numbers.")
        n_nodes = len(self.model.groups_)
        if len(self.node_ids) != n_nodes:
            raise InputError(f"There are {len(self.node_ids):,} node_ids for {n_nodes:,} nodes.")
        return NodeIds(as_ids(self.node_ids), "node" if self.item_ids is None else "user")

    @cached_property
    def _targets(self) -> NodeIds:
        """The ids of the items, or else of the nodes."""
        n_items = getattr(self.model, "n_items_", None)
        n_ids = None if self.item_ids is None else len(self.item_ids)
        if n_ids != n_items:
            raise InputError(f"There are {n_ids or 0:,} item_ids for {n_items or 0:,} items.")
        return self._sources if n_items is None else NodeIds(as_ids(self.item_ids), "item")
