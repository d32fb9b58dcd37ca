"""Reading what a clusterer is given: the data, and the inputs that have a value for each row."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import narwhals as nw
from scipy import sparse

from fairweave import preprocessing
from fairweave._inputs.adjacency import align_with_graph, as_adjacency, graph_with_groups
from fairweave._inputs.alignment import align_rows
from fairweave._inputs.graph_containers import has_attributes, node_attribute
from fairweave._inputs.groups import Groups, encode_groups, encode_new_groups, uncertain_groups
from fairweave._inputs.points import Points, as_points, may_hold_numbers
from fairweave._inputs.probabilities import Probabilities
from fairweave._inputs.row_rules import RowRules, read_row_rules
from fairweave._inputs.wording import find_name
from fairweave.errors import InputError


class RowInputs(NamedTuple):
    """The arguments of `fit` and `predict` that have a value for each row, as given."""

    sensitive_features: Any
    sample_weight: Any
    together: Any
    apart: Any

    @property
    def names_columns(self) -> bool:
        """Whether any is the name of a column, rather than its values."""
        return any(isinstance(given, str) for given in self)

    @property
    def for_rules(self) -> dict[str, Any]:
        """All but the groups."""
        return {name: getattr(self, name) for name in self._fields[1:]}


def read_table(X: Any, by_row: RowInputs) -> tuple[Points, Groups, RowRules, Any]:
    """Return the features, groups and rules of a table, and the encoder if it needed one."""
    names_columns = by_row.names_columns
    by_row = _with_named_columns(X, by_row)
    needs_encoder = _is_mixed(X) or (names_columns and nw.dependencies.is_into_dataframe(X))
    points = None if needs_encoder else as_points(X, min_rows=2)
    n_rows = len(X) if points is None else points.shape[0]
    groups = uncertain_groups(by_row.sensitive_features, n_rows=n_rows, like=X)
    if groups is None:
        groups = encode_groups(by_row.sensitive_features, n_rows=n_rows, like=X)
    rules = _rules(X, by_row, n_rows)
    if points is not None:
        return points, groups, rules, None
    reserved = {*groups.columns, *(str(getattr(given, "name", None)) for given in by_row[1:])}
    if groups.probabilities is not None:
        reserved.update(groups.names)
    columns = map(str, nw.from_native(X, eager_only=True).columns)
    encoder = preprocessing.TableEncoder(exclude=[name for name in columns if name in reserved])
    return as_points(encoder.fit_transform(X), min_rows=2), groups, rules, encoder


def read_network(graph: Any, by_row: RowInputs) -> tuple[sparse.csr_array, Groups, RowRules]:
    """Return the adjacency, groups and rules of a graph in any form."""
    given = by_row.sensitive_features
    if isinstance(given, Probabilities):
        given = Probabilities(align_with_graph(graph, sensitive_features=given.frame)[1])
    if (groups := uncertain_groups(given)) is not None:
        adjacency = as_adjacency(graph, len(groups))
    else:
        adjacency, groups = graph_with_groups(graph, given)
    if adjacency.nnz == 0:
        raise InputError("The graph has no edges to cluster by.")
    inputs = by_row.for_rules
    for option, name in inputs.items():
        if isinstance(name, str) and has_attributes(graph):
            inputs[option] = node_attribute(graph, name)
            if all(value is None for value in inputs[option]):
                raise InputError(f"No node has the attribute {name!r}.")
    _, *aligned = align_with_graph(graph, **inputs)
    return adjacency, groups, read_row_rules(len(groups), *aligned)


def read_batch(
    X: Any, by_row: RowInputs, n_rows: int, fitted: Sequence[Sequence[str]]
) -> tuple[Groups | None, RowRules]:
    """Return the groups, if any, and the rules of new rows. `fitted` has the model's labels."""
    by_row = _with_named_columns(X, by_row)
    given = by_row.sensitive_features
    groups = uncertain_groups(given, n_rows=n_rows, like=X)
    if groups is None and given is not None:
        groups = encode_new_groups(given, fitted, n_rows=n_rows, like=X)
    return groups, _rules(X, by_row, n_rows)


def _rules(X: Any, by_row: RowInputs, n_rows: int) -> RowRules:
    _, *aligned = align_rows(X=X, **by_row.for_rules)
    return read_row_rules(n_rows, *aligned)


def _is_mixed(X: Any) -> bool:
    """Say whether `X` is a data frame with text, categories or dates."""
    if not nw.dependencies.is_into_dataframe(X):
        return False
    try:
        schema = nw.from_native(X, eager_only=True).schema
    except nw.exceptions.DuplicateError:
        return False  # `as_points` says what is wrong.
    return not all(map(may_hold_numbers, schema.values()))


def _with_named_columns(X: Any, by_row: RowInputs) -> RowInputs:
    """Put a data frame's columns in place of the inputs that name them."""
    if not (by_row.names_columns and nw.dependencies.is_into_dataframe(X)):
        return by_row

    def column(name: str) -> Any:
        frame = nw.from_native(X, eager_only=True)
        return frame.get_column(
            find_name(name, list(map(str, frame.columns)), "column")
        ).to_native()

    return RowInputs._make(column(given) if isinstance(given, str) else given for given in by_row)
