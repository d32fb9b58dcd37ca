"""Groups come back from a model file, with or without each attribute's labels in it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairweave._inputs.groups import encode_groups
from fairweave._inputs.saved_groups import GroupsField, split_group_names
from fairweave._inputs.state import Context, InvalidState

LABELS = st.sampled_from(["a", "b", "a & b", "a &", "& b", "x & unknown", "unknown & y", None])
ANY_ROWS = st.integers(1, 3).flatmap(lambda n: st.lists(st.tuples(*[LABELS] * n), min_size=1))
ROWS = ANY_ROWS.filter(lambda rows: all(map(any, zip(*rows, strict=True))))  # No empty column.
NAMES_ONLY = {"labels": None, "label_codes": None}


def groups_of(rows, has_columns):
    columns = {f"c{i}": list(column) for i, column in enumerate(zip(*rows, strict=True))}
    return encode_groups(columns if has_columns else rows)


def reloaded(groups, **changes):
    context = Context({}, None)
    stored = GroupsField().write(groups, context, "groups")
    return GroupsField().read(stored | changes, context, "groups")


@given(ROWS, st.booleans())
def test_each_attribute_is_kept(rows, has_columns):
    groups = groups_of(rows, has_columns)
    again = reloaded(groups)
    assert (again.labels, again.columns) == (groups.labels, groups.columns)
    assert again.group_labels == groups.group_labels
    assert again.codes.tolist() == groups.codes.tolist()


@given(ROWS, st.booleans())
def test_joined_names_alone_keep_the_names_and_the_unknown_groups(rows, has_columns):
    groups = groups_of(rows, has_columns)
    again = reloaded(groups, **NAMES_ONLY)
    assert again.names == groups.names
    assert again.unknown.tolist() == groups.unknown.tolist()
    assert again.codes.tolist() == groups.codes.tolist()
    assert len(again.labels) == len(groups.labels) or not has_columns


def test_other_names_show_where_to_split():
    labels = [("R & D", "f"), ("Sales", "f"), ("Sales", "m & other")]
    assert split_group_names([" & ".join(each) for each in labels]) == labels


@pytest.mark.parametrize(
    "changes",
    [
        {"label_codes": [[0, -1], [1, 0]]},
        {"labels": [["a", "b"], ["x", "z"]]},
        {"columns": ["c0"]},
        {"columns": ["c0", "c1", "c2"], **NAMES_ONLY},
    ],
)
def test_labels_that_contradict_the_names_are_refused(changes):
    with pytest.raises(InvalidState):
        reloaded(groups_of([("a", "y"), ("b", "x")], True), **changes)
