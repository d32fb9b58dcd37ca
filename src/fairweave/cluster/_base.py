"""What all clusterers share: reading the input, the guarantee, and placing new rows."""

from abc import ABCMeta, abstractmethod
from copy import copy
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fairweave import metrics
from fairweave._compute.threads import use_threads
from fairweave._inputs.adjacency import as_adjacency
from fairweave._inputs.groups import NO_GROUPS, Attribute, Groups, encode_groups, uncertain_groups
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
from fairweave._inputs.points import Points, as_points, in_column_order
from fairweave._inputs.row_rules import RowRules
from fairweave.cluster._inputs import RowInputs, read_batch, read_network, read_table
from fairweave.cluster.balance._assigner import Assigner
from fairweave.cluster.balance._constraints import Constraints, balance_constraints
from fairweave.cluster.balance._sizes import (
    SIZE_LIMIT,
    cluster_count_range,
    for_batch,
    is_for_each_cluster,
    numbered_by_size,
    smallest_size,
    with_size_limits,
    with_stated_limits,
)
from fairweave.cluster.balance._verdict import check_sizes_and_keys, checked_miss
from fairweave.errors import InputError, Option, OptionError

# The prices for new rows are learned on a sample.
_MOST_PRICED_ROWS = 2**17
_MOST_PRICED_ROWS_SEPARATELY = 2**14  # Each label has a price, rather than each intersection.
_MOST_PRICED_COSTS = 2**21  # rows x clusters


class FairClusterer(ClusterMixin, BaseEstimator, metaclass=ABCMeta):
    """The base of the clusterers in which every cluster mirrors the population.

    A subclass brings an objective: it finds the labels in `_find_labels`, and says in
    `_learn_to_assign` what each cluster costs a new row.
    """

    __metadata_request__fit = {"sensitive_features": True, "together": True, "apart": True}  # noqa: RUF012
    __metadata_request__predict = __metadata_request__fit

    _option_rules: ClassVar[dict[str, Rule]] = {
        "n_clusters": integer(1) | one_of("auto"),
        "tolerance": number(0) | one_of(None),
        "intersections": BOOLEAN,
        "size_min": SIZE_LIMIT,
        "size_max": SIZE_LIMIT,
        "n_jobs": N_JOBS,
        "random_state": RANDOM_STATE,
    }

    n_clusters: int | str
    tolerance: float | None
    intersections: bool
    size_min: Any
    size_max: Any
    n_jobs: int | None
    random_state: Seed

    labels_: np.ndarray
    n_clusters_: int
    n_rows_: int | None
    miss_: float
    encoder_: Any
    assigner_: Assigner | None
    predict_balance_: dict[str, float | None]

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        sensitive_features: Any = None,
        sample_weight: Any = None,
        together: Any = None,
        apart: Any = None,
    ) -> Self:
        """Cluster the rows of `X`.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_columns)
            Numbers are used as they are, so put them on comparable scales. A data frame with
            text, categories or dates, or one that holds the named group column, goes through a
            `TableEncoder` that leaves out groups and ids. For a network, a graph in any form.
        y : ignored
        sensitive_features : array-like of shape (n_rows,) or (n_rows, n_attributes)
            Each row's group, or its `Probabilities`; required. With several columns, each
            attribute is balanced on its own, and so are their `intersections`.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts, in the objective and in the groups' shares.
        together, apart : array-like of shape (n_rows,), optional
            A key for each row. Rows with equal keys share a cluster, or never do. A missing key
            leaves a row free.

            Each of these four may also name a column of `X`, or an attribute of a graph's nodes.

        Returns
        -------
        self
        """
        check_options(self._option_rules, **self.get_params())
        by_row = RowInputs(sensitive_features, sample_weight, together, apart)
        if self._takes_network:
            data, groups, self._rules = read_network(X, by_row)
            self.encoder_ = None
            self.n_features_in_ = len(groups)
        else:
            data, groups, self._rules, self.encoder_ = read_table(X, by_row)
            validate_data(self, X if self.encoder_ is None else data, skip_check_array=True)
        self.n_rows_ = len(groups)
        n_clusters = None if self.n_clusters == "auto" else int(self.n_clusters)
        if (fewest := n_clusters or 2) > len(groups):
            raise InputError(f"{len(groups):,} rows cannot fill {fewest:,} clusters.")
        self._balance = self._balance_constraints(groups)
        # Constraints that cannot be met are refused before any work is done.
        self._constraints(n_clusters or cluster_count_range(self._constraints(None))[0])
        rng = generator(self.random_state)
        with use_threads(self.n_jobs):
            labels = self._find_labels(data, groups, n_clusters, rng)
            n_clusters = n_clusters or int(labels.max()) + 1
            self.miss_ = self._checked_miss(
                labels, self._constraints(n_clusters), n_clusters, groups
            )
            self.labels_ = self._numbered(labels)
            self.n_clusters_ = n_clusters
            del self._balance
            self.assigner_ = None
            self.predict_balance_ = {}
            if not self._takes_network:
                self._learn_to_assign(data, groups, rng)
        return self

    def predict(
        self,
        X: Any,
        *,
        sensitive_features: Any = None,
        balanced: bool = False,
        sample_weight: Any = None,
        together: Any = None,
        apart: Any = None,
    ) -> np.ndarray:
        """Assign new rows. Unless `balanced`, a row's cluster does not depend on the other rows.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_rows, n_columns)
            A data frame may have its columns in another order.
        sensitive_features : optional
            As for `fit`. With groups, the clusters stay close to balanced. Without, or for a
            group that the fit did not see, only the features count.
        balanced : bool, default=False
            Give this batch the model's guarantee, against its own mix of groups. Limits on the
            sizes are scaled to the batch.
        sample_weight, together, apart : optional
            As for `fit`, within a `balanced` batch.

        Returns
        -------
        labels : ndarray of shape (n_rows,)
        """
        check_is_fitted(self)
        check_options({"balanced": BOOLEAN}, balanced=balanced)
        if self.assigner_ is None:
            raise InputError("A model of a network has no features to place new rows by.")
        points = self._new_points(X)
        by_row = RowInputs(sensitive_features, sample_weight, together, apart)
        groups, rules = read_batch(X, by_row, points.shape[0], self.assigner_.group_labels)
        if balanced and groups is None:
            raise InputError(NO_GROUPS)
        if not balanced and (together is not None or apart is not None):
            option = Option("apart" if together is None else "together")
            raise OptionError(option, " needs ", Option("balanced", "True"), ".")
        if not balanced or groups is None:
            return self.assigner_.place(points, groups, self.n_jobs)
        with use_threads(self.n_jobs):
            costs = self.assigner_.costs_of(points)
        return self.assign_balanced(costs, groups, rules).astype(np.intp)

    def assign_balanced(
        self,
        costs: np.ndarray,
        groups: Groups,
        rules: RowRules | None = None,
        *,
        sizes: np.ndarray | None = None,
    ) -> np.ndarray:
        """Return labels that keep the model's constraints within a batch with these `costs`.

        With `sizes`, the clusters get about those, and the usual smallest size holds too.
        """
        assert self.assigner_ is not None
        n_rows, n_clusters = costs.shape
        n_fitted = self.n_rows_
        if n_fitted is None:
            # A model of the first release answers as it did: it balances only intersections, and
            # breaks ties by the flow's search from all sources.
            groups = Groups.from_attributes([Attribute(groups.codes, groups.names)])
            n_fitted = n_rows
        options = self.tolerance or 0, self.intersections
        constraints = balance_constraints(groups, n_rows, rules or RowRules(), *options)
        constraints = with_size_limits(
            constraints,
            n_clusters,
            for_batch(self.size_min, n_rows, n_fitted, n_clusters, is_max=False),
            for_batch(self.size_max, n_rows, n_fitted, n_clusters, is_max=True),
            usual_min=0 if sizes is None else smallest_size(n_rows, n_clusters),
        )
        labels = self.assigner_.assign_balanced(
            costs, groups, constraints, sizes, from_all_sources=self.n_rows_ is None
        )
        self._checked_miss(labels, constraints, n_clusters, groups)
        return labels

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

    def refit_labels(self, X: Any, groups: Any, **changes: Any) -> np.ndarray:
        """Return the labels that the same method finds for the same rows, under other conditions.

        The model stays as it is, and work that the `changes` do not affect is not done again.

        Parameters
        ----------
        X : array, data frame, sparse matrix or graph
            What the model was fitted on.
        groups : array-like or None
            The fit's `sensitive_features`, or None to cluster without fairness.
        **changes
            Another `tolerance`, `random_state` or `n_jobs`.

        Returns
        -------
        labels : ndarray of shape (n_rows,)
        """
        check_is_fitted(self)
        n_rows = len(self.labels_)
        data = as_adjacency(X, n_rows) if self._takes_network else self._new_points(X)
        if groups is not None and not isinstance(groups, Groups):
            groups = uncertain_groups(groups, like=X) or encode_groups(
                groups, n_rows=n_rows, like=X
            )
        variant = copy(self).set_params(**changes)
        variant._balance = variant._balance_constraints(groups)
        with use_threads(variant.n_jobs):
            rng = generator(variant.random_state)
            labels = variant._find_labels_again(data, groups, rng)
        constraints = variant._constraints(self.n_clusters_)
        check_sizes_and_keys(labels, constraints, self.n_clusters_, self._size_options)
        return self._numbered(labels)

    @property
    def _takes_network(self) -> bool:
        """Whether `fit` takes a graph rather than points."""
        return False

    @abstractmethod
    def _find_labels(
        self, data: Points, groups: Any, n_clusters: int | None, rng: np.random.Generator
    ) -> np.ndarray:
        """Return labels that keep `_constraints`, and set the method's own attributes.

        None for `n_clusters` means "auto".
        """

    def _find_labels_again(
        self, data: Points, groups: Groups | None, rng: np.random.Generator
    ) -> np.ndarray:
        """As `_find_labels`, on a copy of a fitted model. None for `groups` means no fairness."""
        return self._find_labels(data, groups, self.n_clusters_, rng)

    def _balance_constraints(self, groups: Groups | None) -> Constraints:
        """Return the constraints of the groups and the rules. No `tolerance` balances nothing."""
        assert self.n_rows_ is not None
        balanced = None if self.tolerance is None else groups
        options = self.tolerance or 0.0, self.intersections
        return balance_constraints(balanced, self.n_rows_, self._rules, *options)

    def _constraints(self, n_clusters: int | None) -> Constraints:
        """Return all that the labels must keep. None gives what holds for any number."""
        if n_clusters is None:
            return with_stated_limits(self._balance, self.size_min, self.size_max)
        usual_min = smallest_size(self._balance.n_rows, n_clusters, self._takes_network)
        usual_min = 1 if self.tolerance is None else usual_min
        return with_size_limits(self._balance, n_clusters, self.size_min, self.size_max, usual_min)

    def _checked_miss(
        self, labels: np.ndarray, constraints: Constraints, n_clusters: int, groups: Groups
    ) -> float:
        return checked_miss(labels, constraints, n_clusters, len(groups.labels), self._size_options)

    @property
    def _size_options(self) -> list[str]:
        """The names of the limits on the sizes that the user gave."""
        return [name for name in ("size_min", "size_max") if getattr(self, name) is not None]

    def _numbered(self, labels: np.ndarray) -> np.ndarray:
        """Number the clusters from the largest down, unless each has limits of its own."""
        if is_for_each_cluster(self.size_min) or is_for_each_cluster(self.size_max):
            return labels.astype(np.intp)
        return numbered_by_size(labels)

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
        self, assigner: Assigner, points: Points, groups: Groups, rng: np.random.Generator
    ) -> None:
        """Keep `assigner`, with the prices that would balance the fitted rows if they were new."""
        n_clusters, labels, rules = self.n_clusters_, self.labels_, self._rules
        is_separate = len(groups.labels) > 1 and not self.intersections
        most_rows = _MOST_PRICED_ROWS_SEPARATELY if is_separate else _MOST_PRICED_ROWS
        most_rows = min(most_rows, max(_MOST_PRICED_COSTS // n_clusters, 20 * n_clusters))
        if len(labels) > most_rows:
            rows = np.sort(rng.choice(len(labels), most_rows, replace=False))
            points, labels = points[rows], labels[rows]
            groups, rules = groups.take(rows), rules.take(rows)
        costs = assigner.costs_of(points)
        sizes = np.bincount(labels, minlength=n_clusters)
        self.assigner_ = assigner = assigner.with_prices(
            costs, groups, rules.weights, sizes, self.tolerance, self.intersections
        )
        if groups.probabilities is None and rules.weights is None:  # Balance compares counts.
            self.predict_balance_ = {
                name: metrics.balance(
                    assigner.assign(costs, given), sensitive_features=groups, n_clusters=n_clusters
                )
                for name, given in (("with_groups", groups), ("without_groups", None))
            }

    def _new_points(self, X: Any) -> Points:
        """Return the features of rows like the fitted ones."""
        check_is_fitted(self)
        if self.encoder_ is not None:
            X = as_points(self.encoder_.transform(X))
        names = getattr(self, "feature_names_in_", None)
        if names is None and isinstance(X, np.ndarray) and X.shape[1:] == (self.n_features_in_,):
            return as_points(X)  # Neither names nor widths can differ, and the checks are slow.
        X = in_column_order(X, names)
        points = as_points(X)
        validate_data(self, X, skip_check_array=True, reset=False)
        return points

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self._takes_network
        return tags
