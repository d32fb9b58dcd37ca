"""Files of pairs that run from users to items, ranked lists, and further files of pairs."""

import numpy as np
import polars as pl
import pytest

from fairweave.errors import InputError, OptionError
from fairweave.workflows._networks import PairReader

USERS = pl.DataFrame({"id": [1, 2, 3], "sex": ["f", "m", "f"]})
ITEMS = pl.DataFrame({"movie": [3, 2, 9], "genre": ["war", "noir", "war"]})
SCORES = pl.DataFrame({"movieId": [2, 3, 7], "userId": [3, 3, 4], "score": [0.5, 0.25, 1.0]})


def reader_of(nodes=None, users=None, items=None, item_group=None, **options):
    reader = PairReader.from_keywords(nodes, "sex", None, options)
    return reader.with_items(users, items, item_group, options)


def ids_of(pairs, sides):
    return [(sides.nodes.ids[int(u)], sides.targets.ids[int(v)]) for u, v in pairs]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("items", [None, ITEMS])
def test_users_and_items_are_numbered_apart(tmp_path, suffix, items):
    path = tmp_path / f"scores.{suffix}"
    getattr(SCORES, f"write_{suffix}")(path)
    file, _ = reader_of(users=USERS, items=items).open_scores(path)
    assert ids_of(file.block().pairs, file.sides) == [("3", "2"), ("3", "3"), ("4", "7")]
    assert file.nodes.ids.to_list() == ["1", "2", "3", "4"]
    assert file.items.ids.to_list() == (["2", "3", "7"] if items is None else ["3", "2", "9", "7"])


def test_an_item_that_its_table_lacks_has_an_unknown_group():
    reader = reader_of(users=USERS, items=ITEMS, item_group="genre")
    file, summary = reader.open_scores(SCORES)
    groups = reader.group_items(file.items).groups
    assert [groups.names[code] for code in groups.codes] == ["war", "noir", "war", "unknown"]
    assert "The item table lacks 1 item: group unknown." in summary.notes


def test_users_and_items_as_one_kind_of_node_are_sent_to_users():
    with pytest.raises(InputError, match="give users in place of nodes"):
        reader_of(nodes=USERS).open_scores(SCORES)


def test_a_further_file_keeps_the_numbers_and_adds_its_new_ids():
    reader = reader_of(users=USERS, source="userId", target="movieId")
    file, _ = reader.open_scores(SCORES)
    held_out = pl.DataFrame({"a": [1, 3, 2], "b": [8, 7, 2], "label": [1, 1, 0]})
    found = reader.read_pairs(held_out, file.sides)
    assert ids_of(found.pairs, found.sides) == [("1", "8"), ("3", "7")]
    assert found.sides.items.ids.to_list() == ["2", "3", "7", "8"]


@pytest.mark.parametrize(
    ("columns", "content", "best"),
    [
        ({"rank": [2, 1], "score": [0.9, 0.1]}, "lists", 1),
        ({"rank": [2, 1], "score": [0.9, 0.1]}, "candidates", 0),
        ({"rank": [2, 1]}, "candidates", 1),
        ({"affinity": [0.1, 0.9]}, "lists", 1),
        ({}, "lists", 0),
    ],
)
def test_the_best_pair_of_a_list_gets_the_highest_score(columns, content, best):
    lists = pl.DataFrame({"user": [1, 1], "item": [5, 6]} | columns)
    file, _ = reader_of(users=USERS).open_scores(lists, content=content)
    assert file.block().scores.argmax() == best


def test_whole_numbers_under_another_name_could_be_ranks_or_scores():
    lists = pl.DataFrame({"user": [1, 1], "item": [5, 6], "n": [1, 2]})
    with pytest.raises(InputError, match="score if higher is better"):
        reader_of(users=USERS).open_scores(lists, content="lists")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"nodes": USERS, "users": USERS},
        {"nodes": USERS, "items": ITEMS},
        {"users": USERS, "item_group": "genre"},
        {"users": USERS, "same_nodes": True},
    ],
)
def test_options_of_both_kinds_are_refused(options):
    with pytest.raises(OptionError):
        reader_of(**options)


@pytest.mark.parametrize("dtype", [pl.Int64, pl.UInt64, pl.Float64, pl.String, pl.Categorical])
@pytest.mark.parametrize("step", [1, 2**32])
def test_ids_of_any_type_are_numbered_as_a_dict_would(dtype, step):
    rng = np.random.default_rng(0)
    ids = rng.permutation(5000) * step
    targets = rng.choice(ids, 20_000)
    column = pl.Series(targets).cast(pl.String if dtype == pl.Categorical else dtype).cast(dtype)
    scores = pl.DataFrame({"user": 1, "item": column, "score": 0.5})
    file, _ = reader_of(users=USERS, items=pl.DataFrame({"id": ids})).open_scores(scores)
    number_of = {id: number for number, id in enumerate(ids)}
    assert file.block().pairs[:, 1].tolist() == [number_of[id] for id in targets]
