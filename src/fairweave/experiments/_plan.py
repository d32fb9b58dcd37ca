"""What an experiment is made of: a function from a `Request` to a `Plan` of cases."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fairweave.errors import InputError


@dataclass(frozen=True)
class Request:
    """What the user asked for.

    Attributes
    ----------
    quick : bool
        Whether to plan the small form.
    seeds : sequence of int
    methods : mapping of str to estimator
        The user's own, unfitted. `seeded` makes a copy for a case.
    datasets : sequence of str
        The user's choice, or empty. See `choose`.
    """

    quick: bool = False
    seeds: Sequence[int] = (0, 1, 2)
    methods: Mapping[str, Any] = field(default_factory=dict)
    datasets: Sequence[str] = ()

    def choose(self, names: Sequence[str], quick: Sequence[str] = ()) -> list[str]:
        """Return the chosen data sets: by default all `names`, or `quick` in a quick run."""
        known = {name.casefold(): name for name in names}
        for name in self.datasets:
            if name.casefold() not in known:
                raise InputError(f"No data set {name!r} here. Choose from {', '.join(names)}.")
        chosen = dict.fromkeys(known[name.casefold()] for name in self.datasets)
        if chosen:
            return list(chosen)
        return list(quick if self.quick and quick else names)


@dataclass(frozen=True, kw_only=True)
class Case:
    """One measurement. Cases that differ only in their seed make one row of the table.

    Attributes
    ----------
    dataset, method : str
    seed : int
    load : callable
        Returns the data, which is hashed: arrays, sparse arrays and plain values, in tuples or
        dicts. Cases in a row that hold the same `load` object share one call.
    fit : callable
        From the data to anything. Its time and memory are measured. An `InputError` from it
        becomes the row's note.
    score : callable
        From the data and the result of `fit` to a dict of figures. None means undefined.
    settings : mapping
        Plain values that the table shows as columns.
    parameters : mapping
        All else that decides the result, such as `describe(estimator)`. It is recorded, and a
        result is reused only if it is unchanged.
    published : mapping of str to float
        The paper's values, under the names of the figures.
    skip : str
        If not empty, why the case is not run.

    See Also
    --------
    run : Has an example.
    """

    dataset: str
    method: str
    seed: int
    load: Callable[[], Any]
    fit: Callable[[Any], Any]
    score: Callable[[Any, Any], Mapping[str, float | None]]
    settings: Mapping[str, Any] = field(default_factory=dict)
    parameters: Mapping[str, Any] = field(default_factory=dict)
    published: Mapping[str, float] = field(default_factory=dict)
    skip: str = ""


class Curve(NamedTuple):
    """A plot, `name`.svg, with a panel for each data set and a line for each method.

    Attributes
    ----------
    name : str
    x, y : str
        Each names a setting or a figure. Rows that lack either are left out, and the others are
        joined in the order of the cases.
    reference : str, optional
        A figure to draw as a level line.

    Examples
    --------
    >>> curve = Curve("balance-by-alpha", x="alpha", y="Balance", reference="ceiling")
    """

    name: str
    x: str
    y: str
    reference: str | None = None


class Plan(NamedTuple):
    """An experiment.

    Attributes
    ----------
    title : str
    cases : sequence of Case
    curves : sequence of Curve
        Each figure with published values gets a plot besides these.
    notes : sequence of str
        Sentences to print above the tables.

    See Also
    --------
    run : Has an example.
    """

    title: str
    cases: Sequence[Case]
    curves: Sequence[Curve] = ()
    notes: Sequence[str] = ()
