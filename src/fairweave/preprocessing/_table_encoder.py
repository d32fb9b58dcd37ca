"""The transformer from a mixed table to points."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from typing import Any, Self

import narwhals as nw
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from fairweave._inputs.alignment import align_rows
from fairweave._inputs.columns import spell
from fairweave._inputs.options import BOOLEAN, POSITIVE, Rule, check_options, integer, one_of
from fairweave._inputs.people import MIN_PEOPLE, find_people, person_codes
from fairweave._inputs.row_counters import index_columns
from fairweave._inputs.state import OBJECT, ListOf, SavedState
from fairweave.errors import InputError, Option
from fairweave.preprocessing._decisions import ColumnPlan, Decision, leave_out, plan_column
from fairweave.preprocessing._recipes import apply_recipe, feature_names, is_valid_recipe


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple)


def _by_column(accepts: Any, wording: str) -> Rule:
    return Rule(
        lambda value: isinstance(value, Mapping) and all(map(accepts, value.values())),
        f"a dict with {wording} for each column",
    ) | one_of(None)


_NAMES = Rule(_is_list, "a list of column names")
_RULES = {
    "features": _NAMES | one_of(None),
    "exclude": _NAMES,
    "categorical": _NAMES,
    "ordered": _by_column(
        lambda levels: _is_list(levels) and 2 <= len(levels) == len(set(spell(levels))),
        "a list of two or more different levels",
    ),
    "missing": Rule(_is_list, "a list of codes") | _by_column(_is_list, "such a list"),
    "column_weight": _by_column(POSITIVE.accepts, "a positive number"),
    "robust": BOOLEAN,
    "max_categories": integer(2),
    "min_people": integer(1),
}


class NoFeaturesError(InputError):
    """No column of a table can serve as a feature. `decisions` say why."""

    decisions: list[Decision]


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a data frame of numbers, text and dates into points with sensible distances.

    Numbers and dates are standardised, and the median fills their missing cells. Long tails,
    outliers and codes such as -99 are tamed first. Text and categoricals are one-hot encoded,
    without regard to case or spare spaces, and ordered categoricals are scaled by rank. Any two
    categories, or the two values of a flag, lie as far apart as two typical rows of a
    standardised column. Ids, names, addresses, free text and constant columns are left out.

    Parameters
    ----------
    features : list of str, optional
        The only columns to use. They are used even if they look like ids or free text.
    exclude : list of str, default=()
        Columns to leave out, such as the sensitive ones.
    categorical : list of str, default=()
        Columns to one-hot encode, even if they hold numbers.
    ordered : dict of list, optional
        For a column, its levels from lowest to highest. Each lies one step above the last.
    missing : list, or dict of list, optional
        Codes that mean "no value", in all columns or by column. An empty list for a column says
        that it has none, not even 99 or -99.
    column_weight : dict of float, optional
        For a column, a factor for its features, and so for its distances. The default is 1.
    robust : bool, default=True
        Whether to put long tails on a log scale, cap outliers, take codes such as -99 for missing,
        and round what would be one person's value. If False, numbers are plainly standardised.
    max_categories : int, default=20
        The most values of a text column to tell apart. Rarer ones are pooled, together with
        any that `transform` sees for the first time.
    min_people : int, default=5
        Values that fewer people hold are pooled too, so that the encoder does not keep them.
        A table of under 80 rows needs fewer: one, and one more for each 20 rows.

    Attributes
    ----------
    decisions_ : list of Decision
        For each input column, a dict of its name, the action taken and the reason.
    recipes_ : list of dict
        For each column in use, its name and its encoding. Like `decisions_`, plain JSON data.

    Examples
    --------
    >>> import polars as pl
    >>> table = pl.DataFrame({"age": [20, 30, None, 70], "job": ["Cook", "cook ", "vet", "vet"]})
    >>> TableEncoder().fit(table).get_feature_names_out().tolist()
    ['age', 'job=vet']
    """

    _saved_state = SavedState(
        {"decisions": ListOf(OBJECT, make=list), "recipes": ListOf(OBJECT, "recipes", list)},
        is_valid=lambda encoder: all(map(is_valid_recipe, encoder.recipes_)),
    )

    def __init__(
        self,
        *,
        features: Sequence[str] | None = None,
        exclude: Sequence[str] = (),
        categorical: Sequence[str] = (),
        ordered: Mapping[str, Sequence[Any]] | None = None,
        missing: Mapping[str, Sequence[Any]] | Sequence[Any] | None = None,
        column_weight: Mapping[str, float] | None = None,
        robust: bool = True,
        max_categories: int = 20,
        min_people: int = MIN_PEOPLE,
    ) -> None:
        self.features = features
        self.exclude = exclude
        self.categorical = categorical
        self.ordered = ordered
        self.missing = missing
        self.column_weight = column_weight
        self.robust = robust
        self.max_categories = max_categories
        self.min_people = min_people

    def fit(self, X: Any, y: Any = None, *, people: Any = None) -> Self:
        """Decide what becomes of each column.

        Parameters
        ----------
        X : data frame, or dict of series
        y : ignored
        people : array-like of shape (n_rows,), optional
            Each row's person, if some have several rows. By default a column that names people,
            such as e-mail addresses, serves for it.

        Returns
        -------
        self
        """
        check_options(_RULES, **self.get_params())
        weights = _by_name(self.column_weight)
        declared = {
            "categorical": list(map(str, self.categorical)),
            "ordered": list(_by_name(self.ordered)),
            "column_weight": list(weights),
        }
        if people is not None:
            X, people = align_rows(X=X, people=people)
        named = [*(self.features or ()), *self.exclude, *_by_name(self.missing)]
        named += [name for names in declared.values() for name in names]
        columns = _columns_by_name(X, required=list(map(str, named)))
        if both := [name for name in declared["ordered"] if name in declared["categorical"]]:
            raise InputError(
                f"Name {both[0]!r} in ", Option("categorical"), " or in ", Option("ordered"), "."
            )

        decisions, recipes = [], []
        for name, plan in self._plan(columns, _person_codes(people, columns)):
            decision = plan.decision(name)
            if plan.recipe is not None:
                recipes.append({"column": name, **plan.recipe})
                if name in weights:
                    recipes[-1]["weight"] = float(weights[name])
                    decision["reason"] += f"; weight {weights[name]:g}"
            elif plan.cause not in ("empty", "constant"):
                for option, names in declared.items():
                    if name in names:
                        why = f" names {name!r}, which is left out: {plan.reason}."
                        raise InputError(Option(option), why)
            decisions.append(decision)
        if not recipes:
            why = "".join(f" {d['column']!r} is left out: {d['reason']}." for d in decisions[:3])
            error = NoFeaturesError(
                f"No column can serve as a feature.{why} Add or name some that vary."
            )
            error.decisions = decisions
            raise error
        self.decisions_ = decisions
        self.recipes_ = recipes
        return self

    def _plan(
        self, columns: dict[str, nw.Series], people: np.ndarray | None
    ) -> Iterator[tuple[str, ColumnPlan]]:
        """Yield each column's name and plan."""
        features = set(map(str, self.features or ()))
        exclude = set(map(str, self.exclude))
        categorical = set(map(str, self.categorical))
        ordered = _by_name(self.ordered)
        missing = _by_name(self.missing)
        missing_anywhere = (self.missing or None) if _is_list(self.missing) else None
        index = index_columns(list(columns))
        for name, column in columns.items():
            forced = name in features or name in categorical or name in ordered
            codes = missing.get(name, missing_anywhere)
            if name in exclude or (self.features is not None and name not in features):
                yield name, leave_out("asked")
            elif name in index and not forced:
                yield name, leave_out("index")
            else:
                plan = plan_column(
                    name,
                    column,
                    forced=forced,
                    categorical=name in categorical,
                    levels=spell(ordered[name]) if name in ordered else None,
                    missing=None if codes is None else spell(codes),
                    robust=self.robust,
                    max_categories=self.max_categories,
                    min_people=self.min_people,
                    # In a dict, some columns may hold more rows than others.
                    people=people if people is not None and len(people) == len(column) else None,
                )
                yield name, plan

    def transform(self, X: Any) -> np.ndarray:
        """Turn rows into points.

        Parameters
        ----------
        X : data frame, or dict of series
            Its columns are found by name, in any order.

        Returns
        -------
        ndarray of float64, shape (n_rows, n_features)
        """
        check_is_fitted(self)
        columns = _columns_by_name(X, required=[recipe["column"] for recipe in self.recipes_])
        features = [apply_recipe(recipe, columns[recipe["column"]]) for recipe in self.recipes_]
        return np.hstack(features)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return a name for each output feature, such as "age" or "job=vet"."""
        check_is_fitted(self)
        names = [name for recipe in self.recipes_ for name in feature_names(recipe)]
        return np.array(names, dtype=object)

    def source_columns(self) -> list[str]:
        """Return the input column that each output feature comes from."""
        check_is_fitted(self)
        return [recipe["column"] for recipe in self.recipes_ for _ in feature_names(recipe)]

    def restricted_to(self, columns: Sequence[str]) -> Self:
        """Return a fitted encoder that treats these columns alike, and knows no other."""
        check_is_fitted(self)
        encoder = copy(self).set_params(features=list(columns), exclude=())
        encoder.categorical = [name for name in self.categorical if str(name) in columns]
        for option in ("ordered", "missing", "column_weight"):
            if by_column := _by_name(getattr(self, option)):
                kept = {name: value for name, value in by_column.items() if name in columns}
                setattr(encoder, option, kept)
        encoder.decisions_ = [each for each in self.decisions_ if each["column"] in columns]
        encoder.recipes_ = [each for each in self.recipes_ if each["column"] in columns]
        return encoder


def _by_name(option: Any) -> dict[str, Any]:
    """Return an option that is a dict with its keys as text. Any other names no column."""
    return (
        {str(name): value for name, value in option.items()} if isinstance(option, Mapping) else {}
    )


def _person_codes(people: Any, columns: dict[str, nw.Series]) -> np.ndarray | None:
    """Return a code for each row's person, as given, or else as a column shows."""
    if people is None:
        found = find_people(columns)
        return None if found is None else found[1]
    if columns and len(people) not in map(len, columns.values()):
        raise InputError(
            Option("people"), f" must have one entry for each row, not {len(people):,}."
        )
    return person_codes(people)


def _columns_by_name(X: Any, *, required: list[str]) -> dict[str, nw.Series]:
    """Return the columns of a data frame or a dict of series, which must have those `required`."""
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        X = frame.to_dict()
    elif not (isinstance(X, Mapping) and all(map(nw.dependencies.is_into_series, X.values()))):
        raise InputError(f"TableEncoder takes a data frame, not {type(X).__name__}.")
    else:
        X = dict(zip(X, align_rows(**{str(name): each for name, each in X.items()}), strict=True))
    # polars would take a series' name such as "^a.*$" for a pattern.
    columns = {
        str(name): nw.from_native(column, series_only=True).alias("") for name, column in X.items()
    }
    for name in required:
        if name not in columns:
            raise InputError(f"The table has no column {name!r}.")
    return columns
