"""Matching labelled inputs by label: pandas objects by their index, mappings by their keys.

Lists, arrays and other libraries' frames have no labels, and pair by position.
"""

import inspect
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np

from fairweave.errors import InputError

BY_POSITION = "To pair rows by position, pass {name}.to_numpy()."


def align_rows(**inputs: Any) -> tuple[Any, ...]:
    """Return inputs that describe the same rows, all in the order of the first.

    Each keyword is the name that messages use. Inputs that are None are passed through.

    pandas' default index, 0 to n - 1, may stand for labels or for mere positions, as it does after
    ``reset_index``. So it matches only an equal index.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"age": [30, 40]}, index=["ann", "bo"])
    >>> X, groups = align_rows(X=X, groups=pd.Series({"bo": "m", "ann": "f"}))
    >>> groups.tolist()
    ['f', 'm']
    """
    given = {name: values for name, values in inputs.items() if values is not None}
    first, *others = given or [""]
    labelled = [name for name in others if _is_labelled(given[name])]
    if not labelled:
        return tuple(inputs.values())
    if _maps_labels(given[first]):
        raise InputError(f"{first} maps labels to values. Pass a pandas series, or a list.")
    index = _index_before_pipeline(given[first])
    if index is None:
        _check_one_order({name: given[name] for name in labelled}, first)
        return tuple(inputs.values())
    aligned = {name: _align(given[name], index, name, first, is_index=True) for name in labelled}
    return tuple((inputs | aligned).values())


def align_to_nodes(values: Any, nodes: Sequence[Hashable], name: str) -> Any:
    """Return one value, or row of values, for each of a graph's `nodes`, in their order.

    A mapping becomes a list, with None for the nodes that it lacks. A pandas object must hold
    every node. Anything without labels is returned as it is.
    """
    return _align(values, nodes, name, "the graph", is_index=False)


def align_nodes(nodes: Sequence[Hashable] | None, **inputs: Any) -> tuple[Any, ...]:
    """Return several inputs as `align_to_nodes` does. `nodes` is None for a graph without labels.

    The inputs then pair with the nodes by position, so their labels must agree with each other.
    """
    if nodes is not None:
        return tuple(align_to_nodes(values, nodes, name) for name, values in inputs.items())
    for name, values in inputs.items():
        if _maps_labels(values):
            inputs[name] = by_node_number(values, name)
    return align_rows(**{"the graph": ()}, **inputs)[1:]


def by_node_number(values: Any, name: str) -> Any:
    """Return the values of nodes that pairs or edges name by number, from node 0 on.

    An index that holds these numbers in another order is refused, since a number could then mean
    a label or a position.
    """
    if _maps_labels(values):
        if set(values) != set(range(len(values))):
            raise InputError(f"Nodes are numbered from 0, so the keys of {name} must be too.")
        return [values[node] for node in range(len(values))]
    for index in _indexes(values):
        is_shuffled = index.dtype.kind in "iu" and not index.is_monotonic_increasing
        if is_shuffled and _is_default(index.sort_values()):
            raise InputError(
                f"The index of {name} holds the node numbers in another order. To match by label, "
                f"pass {name}.sort_index(). {BY_POSITION.format(name=name)}"
            )
    return values


def row_index(values: Any) -> Any:
    """Return the index of a pandas series or frame, and None for anything else."""
    if isinstance(values, np.ndarray):  # narwhals is slow to find that it is no frame.
        return None
    values = nw.to_native(values, pass_through=True)
    is_series = nw.dependencies.is_pandas_like_series(values)
    return values.index if is_series or nw.dependencies.is_pandas_like_dataframe(values) else None


def joined_index(indexes: Sequence[Any]) -> Any:
    """Return a stand-in, for `align_rows`, for consecutive blocks with these indexes or None.

    Blocks that each count their rows from 0 have no labels.
    """
    if any(index is None for index in indexes):
        return ()
    if len(indexes) != 1 and all(map(_is_default, indexes)):
        return ()
    return indexes[0].append(list(indexes[1:])).to_frame()[[]]


def _is_mapping(values: Any) -> bool:
    return isinstance(values, Mapping) and not hasattr(values, "shape")  # A DOK matrix is a dict.


def _maps_labels(values: Any) -> bool:
    """Tell a mapping from labels to single values from a dict of columns."""
    return _is_mapping(values) and any(map(_is_single_value, values.values()))


def _is_single_value(value: Any) -> bool:
    return isinstance(value, str | bytes) or not hasattr(value, "__len__")


def _indexes(values: Any) -> list[Any]:
    """Return the index of a pandas object, or those in a dict of columns."""
    columns = values.values() if _is_mapping(values) else [values]
    return [index for index in map(row_index, columns) if index is not None]


def _is_labelled(values: Any) -> bool:
    return _maps_labels(values) or bool(_indexes(values))


def _is_default(index: Any) -> bool:
    return index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))


def _index_before_pipeline(data: Any) -> Any:
    """Return the index of `data`, or the one that its rows had when they entered a Pipeline.

    Most steps return arrays, while groups reach the last step with their index. scikit-learn has
    no way to ask for the Pipeline's own X, so it is read from the calls that are under way.
    """
    index = row_index(data)
    if not hasattr(data, "shape") or (index is not None and not _is_default(index)):
        return index
    call = inspect.currentframe()
    while call is not None:
        if call.f_globals.get("__name__") == "sklearn.pipeline":
            X = call.f_locals.get("X")
            if getattr(X, "shape", ())[:1] == data.shape[:1]:
                index = row_index(X)
                if index is not None and not _is_default(index):
                    break
        call = call.f_back
    return index


def _check_one_order(labelled: dict[str, Any], unlabelled: str) -> None:
    """Refuse labels in two orders, since the input without labels could follow either."""
    indexes = [(name, index) for name, values in labelled.items() for index in _indexes(values)]
    for name, values in labelled.items():
        if _maps_labels(values):
            raise InputError(
                f"{name} maps labels to values, but {unlabelled} has no labels. "
                "Pass a list in the order of the rows."
            )
    (first, first_index), *others = indexes
    for name, index in others:
        if not index.equals(first_index):
            both = f"The columns of {name}" if name == first else f"{first} and {name}"
            raise InputError(
                f"{both} have different indexes, or one is in another order. {unlabelled} has no "
                f"labels to match them to. Put them in the order of {unlabelled}."
            )


def _align(values: Any, labels: Any, name: str, owner: str, *, is_index: bool) -> Any:
    """Return `values` in the order of the `labels` of `owner`."""
    if _is_mapping(values):
        if _maps_labels(values) or any(label in values for label in labels if not is_index):
            if not any(label in values for label in labels):
                raise InputError(f"No key of {name} is a label of {owner}.")
            return [values.get(label) for label in labels]
        return {
            key: _align(column, labels, name, owner, is_index=is_index)
            for key, column in values.items()
        }
    index = row_index(values)
    if index is None or (index.equals(labels) if is_index else index.tolist() == list(labels)):
        return values
    by_position = BY_POSITION.format(name=name)
    if not index.is_unique:
        raise InputError(
            f"The index of {name} has repeats, and differs from {owner}. {by_position}"
        )
    rows = index.get_indexer(labels)
    if (rows < 0).any():
        absent = list(labels)[rows.argmin()]
        raise InputError(
            f"The index of {name} lacks {(rows < 0).sum():,} of the {len(rows):,} labels of "
            f"{owner}, such as {absent!r}. {by_position}"
        )
    if is_index and (_is_default(index) or _is_default(labels)):
        raise InputError(
            f"{name} has the index of {owner} in another order, or with more rows. One of the two "
            "indexes just counts from 0, so it could hold labels or positions. "
            f"To match by label, pass {name}.loc[{owner}.index]. {by_position}"
        )
    return nw.to_native(values, pass_through=True).iloc[rows]
