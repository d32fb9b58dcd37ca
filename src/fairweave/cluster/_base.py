"""What all clusterers share: reading the input, the guarantee, and placing new rows."""

import warnings
from abc import ABCMeta, abstractmethod
from copy import copy
from typing import Any, ClassVar, Self

import narwhals as nw
import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fairweave import metrics, preprocessing
from fairweave._compute.threads import use_threads
from fairweave._inputs.adjacency import as_adjacency, graph_with_groups
from fairweave._inputs.groups import Groups, encode_groups, encode_new_groups
from fairweave._inputs.options import (
    BOOLEAN,
    N_JOBS,
    RANDOM_STATE,
    Rule,
    Seed,
    check_options,
    generator,
    integer,
    number,
    one_of,
)
from fairweave._inputs.points import Points, as_points, in_column_order, may_hold_numbers
from fairweave._inputs.state import (
    FEATURE_FIELDS,
    OBJECT,
    Field,
    Json,
    NestedModel,
    Nullable,
    SavedState,
)
from fairweave._inputs.wording import find_name
from fairweave.cluster.balance._assigner import Assigner
from fairweave.cluster.balance._search import Constraints
from fairweave.cluster.balance._sizes import smallest_size
from fairweave.errors import FairweaveWarning, InputError, Option

# The prices for new rows are learned on a sample of at most this many rows, and costs.
_MOST_PRICED_ROWS = 2**17
_MOST_PRICED_COSTS = 2**21
_TOO_COARSE = (
    "The model keeps only means of several people, and was fitted on too few to tell all clusters "
    "apart. Use labels_ for the fitted rows, or fit on more people."
)


class FairClusterer(ClusterMixin, BaseEstimator, metaclass=ABCMeta):
    """The base of the clusterers in which every cluster mirrors the population.

    A subclass brings an objective: it finds the labels in `_find_labels`, and says in
    `_learn_to_assign` what each cluster costs a new row.
    """

    __metadata_request__fit = {"sensitive_features": True}  # noqa: RUF012
    __metadata_request__predict = {"sensitive_features": True}  # noqa: RUF012

    _option_rules: ClassVar[dict[str, Rule]] = {
        "n_clusters": integer(1) | one_of("auto"),
        "tolerance": number(0) | one_of(None),
        "size_min": integer(1) | one_of(None),
        "n_jobs": N_JOBS,
        "random_state": RANDOM_STATE,
    }

    n_clusters: int | str
    tolerance: float | None
    size_min: int | None
    n_jobs: int | None
    random_state: Seed

    labels_: np.ndarray
    n_clusters_: int
    encoder_: Any
    assigner_: Assigner | None
    predict_balance_: dict[str, float | None]

    def fit(self, X: Any, y: Any = None, *, sensitive_features: Any = None) -> Self:
        """Cluster the rows of `X`.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_columns)
            Numbers are used as they are, so put them on comparable scales. A data frame with
            text, categories or dates, or one that holds the named group column, goes through a
            `TableEncoder` that leaves out groups and ids. For a network, a graph in any form.
        y : ignored
        sensitive_features : array-like of shape (n_rows,) or (n_rows, n_attributes), or str
            Each row's group, or the name of its column in `X`; required.
            Several columns mean their intersections.

        Returns
        -------
        self
        """
        check_options(self._option_rules, **self.get_params())
        data, groups = self._read(X, sensitive_features)
        n_clusters = None if self.n_clusters == "auto" else int(self.n_clusters)
        if (fewest := n_clusters or 2) > len(groups):
            raise InputError(f"{len(groups):,} rows cannot fill {fewest:,} clusters.")
        if fewest * (self.size_min or 1) > len(groups):
            raise InputError(
                f"{len(groups):,} rows cannot fill {fewest:,} clusters of {self.size_min:,}. ",
                "Lower ",
                Option("size_min"),
                ".",
            )
        rng = generator(self.random_state)
        with use_threads(self.n_jobs):
            self.labels_ = self._find_labels(data, groups, n_clusters, rng)
            self.n_clusters_ = int(self.labels_.max()) + 1
            self.assigner_ = None
            self.predict_balance_ = {}
            if not self._takes_network:
                self._learn_to_assign(data, groups, rng)
        return self

    def predict(
        self, X: Any, *, sensitive_features: Any = None, balanced: bool = False
    ) -> np.ndarray:
        """Assign new rows. Unless `balanced`, a row's cluster does not depend on the other rows.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_columns)
            A data frame may have its columns in another order.
        sensitive_features : array-like of shape (n_rows,) or (n_rows, n_attributes), optional
            With groups, the clusters stay close to balanced. Without, or for a group that the
            fit did not see, only the features count.
        balanced : bool, default=False
            Give this batch the guarantee of `tolerance`, against its own mix of groups.

        Returns
        -------
        labels : ndarray of shape (n_rows,)
        """
        check_is_fitted(self)
        check_options({"balanced": BOOLEAN}, balanced=balanced)
        if self.assigner_ is None:
            raise InputError("A model of a network has no features to place new rows by.")
        points = self._new_points(X)
        groups = None
        sensitive_features = _named_columns(X, sensitive_features)
        if balanced or sensitive_features is not None:
            fitted = self.assigner_.group_labels
            groups = encode_new_groups(sensitive_features, fitted, n_rows=points.shape[0], like=X)
        if self.assigner_.is_too_coarse:
            warnings.warn(_TOO_COARSE, FairweaveWarning, stacklevel=2)
        with use_threads(self.n_jobs):
            costs = self.assigner_.costs_of(points)
        if balanced and groups is not None:
            labels = self.assigner_.assign_balanced(costs, groups, self.tolerance or 0)
        else:
            labels = self.assigner_.assign(costs, groups)
        return labels.astype(np.intp)

    def assigning_by(self, X: Any, groups: Groups, people: np.ndarray | None = None) -> Self:
        """Return a model with the same clusters, which places new rows by the features `X`.

        `people` has a code from 0 for each row. Rows with the same code count as one person in
        the means that the model stores.
        """
        model = copy(self)
        model.encoder_ = None
        points = as_points(X)
        validate_data(model, X, skip_check_array=True)
        with use_threads(model.n_jobs):
            model._learn_to_assign(points, groups, generator(model.random_state), people)
        return model

    def refit_labels(self, X: Any, groups: Groups | None, **changes: Any) -> np.ndarray:
        """Return the labels that the same method finds for the same rows, under other conditions.

        The model stays as it is, and work that the `changes` do not affect is not done again.

        Parameters
        ----------
        X : array, data frame, sparse matrix or graph
            What the model was fitted on.
        groups : Groups or None
            None clusters without fairness.
        **changes
            Another `tolerance` or `random_state`.

        Returns
        -------
        labels : ndarray of shape (n_rows,)
        """
        check_is_fitted(self)
        n_rows = len(self.labels_)
        data = as_adjacency(X, n_rows) if self._takes_network else self._new_points(X)
        if groups is None:
            groups = encode_groups(np.zeros(n_rows, int))
        variant = copy(self).set_params(**changes)
        with use_threads(self.n_jobs):
            return variant._find_labels_again(data, groups, generator(variant.random_state))

    @property
    def _takes_network(self) -> bool:
        """Whether `fit` takes a graph rather than points."""
        return False

    @abstractmethod
    def _find_labels(
        self, data: Points, groups: Groups, n_clusters: int | None, rng: np.random.Generator
    ) -> np.ndarray:
        """Return the labels, and set the method's own attributes. None means "auto"."""

    def _find_labels_again(
        self, data: Points, groups: Groups, rng: np.random.Generator
    ) -> np.ndarray:
        """As `_find_labels`, on a copy of a fitted model."""
        return self._find_labels(data, groups, self.n_clusters_, rng)

    def _constraints(self, groups: Groups, n_clusters: int) -> Constraints:
        """Return what the labels must keep. Without a `tolerance`, all rows are one group."""
        if self.tolerance is None:
            return Constraints(np.zeros(len(groups), np.int32), 0.0, self.size_min or 1)
        codes = groups.codes
        if not (is_present := groups.sizes > 0).all():
            codes = (np.cumsum(is_present, dtype=np.int32) - 1)[codes]
        return Constraints(codes, self.tolerance, self.smallest_size(len(groups), n_clusters))

    def smallest_size(self, n_rows: int, n_clusters: int) -> int:
        """Return the fewest rows that a cluster may have."""
        return self.size_min or smallest_size(n_rows, n_clusters, self._takes_network)

    def _learn_to_assign(
        self,
        points: Points,
        groups: Groups,
        rng: np.random.Generator,
        people: np.ndarray | None = None,
    ) -> None:
        """Build an `Assigner` for `labels_`, and hand it to `_set_assigner`.

        Any point that it stores must be one that `PrivateMeans` allows, given these `people`.
        """
        raise NotImplementedError

    def _set_assigner(
        self,
        assigner: Assigner,
        points: Points,
        labels: np.ndarray,
        groups: Groups,
        rng: np.random.Generator,
    ) -> None:
        """Keep `assigner`, with the prices that would balance these rows if they were new."""
        n_clusters = self.n_clusters_
        most_rows = min(_MOST_PRICED_ROWS, max(_MOST_PRICED_COSTS // n_clusters, 20 * n_clusters))
        if len(labels) > most_rows:
            rows = np.sort(rng.choice(len(labels), most_rows, replace=False))
            points, labels, groups = points[rows], labels[rows], groups.take(rows)
        costs = assigner.costs_of(points)
        sizes = np.bincount(labels, minlength=n_clusters)
        self.assigner_ = assigner = assigner.with_prices(costs, groups, sizes, self.tolerance)
        self.predict_balance_ = {
            name: metrics.balance(
                assigner.assign(costs, given), sensitive_features=groups, n_clusters=n_clusters
            )
            for name, given in (("with_groups", groups), ("without_groups", None))
        }

    def _read(self, X: Any, sensitive_features: Any) -> tuple[Points, Groups]:
        self.encoder_ = None
        if self._takes_network:
            graph, groups = graph_with_groups(X, sensitive_features)
            if graph.nnz == 0:
                raise InputError("The graph has no edges to cluster by.")
            self.n_features_in_ = len(groups)
            return graph, groups
        group_columns = _named_columns(X, sensitive_features)
        if _is_mixed(X) or group_columns is not sensitive_features:
            frame = nw.from_native(X, eager_only=True)
            groups = encode_groups(group_columns, n_rows=len(frame), like=X)
            exclude = [name for name in map(str, frame.columns) if name in groups.columns]
            self.encoder_ = preprocessing.TableEncoder(exclude=exclude)
            X = points = as_points(self.encoder_.fit_transform(X), min_rows=2)
        else:
            points = as_points(X, min_rows=2)
            groups = encode_groups(sensitive_features, n_rows=points.shape[0], like=X)
        validate_data(self, X, skip_check_array=True)
        return points, groups

    def _new_points(self, X: Any) -> Points:
        """Return the features of rows like the fitted ones."""
        check_is_fitted(self)
        if self.encoder_ is not None:
            X = as_points(self.encoder_.transform(X))
        X = in_column_order(X, getattr(self, "feature_names_in_", None))
        points = as_points(X)
        validate_data(self, X, skip_check_array=True, reset=False)
        return points

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self._takes_network
        return tags


def _is_mixed(X: Any) -> bool:
    """Say whether `X` is a data frame with text, categories or dates."""
    if not nw.dependencies.is_into_dataframe(X):
        return False
    try:
        schema = nw.from_native(X, eager_only=True).schema
    except nw.exceptions.DuplicateError:
        return False  # `as_points` says what is wrong.
    return not all(map(may_hold_numbers, schema.values()))


def _named_columns(X: Any, sensitive_features: Any) -> Any:
    """Return the column of a data frame that `sensitive_features` names, or else that as it is."""
    if not (isinstance(sensitive_features, str) and nw.dependencies.is_into_dataframe(X)):
        return sensitive_features
    frame = nw.from_native(X, eager_only=True)
    return frame.get_column(find_name(sensitive_features, frame.columns, "column")).to_native()


def clusterer_state(assigner: Field, **own_fields: Field) -> SavedState:
    """Declare what a clusterer saves: all that `predict` needs, and no row, label or id."""
    fields = {
        **FEATURE_FIELDS,
        "n_clusters": Json(int, size="clusters"),
        "assigner": assigner,
        "predict_balance": OBJECT,
        "encoder": Nullable(NestedModel()),
        **own_fields,
    }
    return SavedState(fields, is_valid=lambda model: model.assigner_.is_valid(), refusal=_refusal)


def _refusal(model: FairClusterer) -> str | None:
    if model.assigner_ is None:
        return "a clustering of a network cannot place new rows. Keep its labels_ instead"
    return None
