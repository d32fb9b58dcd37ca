"""A loaded bundle serves lists by ids: for known people, for new ones, and with new edges."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import fairweave
from fairweave import FairRecommender, workflows
from fairweave.datasets import make_biased_graph
from fairweave.errors import FairweaveWarning, InputError
from fairweave.io import Bundle

pytestmark = pytest.mark.filterwarnings("ignore::fairweave.links.lists.MissedRulesWarning")

N = 150
RNG = np.random.default_rng(0)
GRAPH = make_biased_graph(N, mean_degree=10, community_size=50, random_state=0).adjacency
IDS = RNG.permutation(N) + 1000
PEOPLE = pl.DataFrame(
    {
        "member": IDS,
        "age": RNG.integers(20, 60, N),
        "income": RNG.normal(40, 8, N).round(1),
        "job": RNG.choice(["cook", "vet"], N),
        "dorm": pl.Series(RNG.choice(["a", "b", "c"], N), dtype=pl.Categorical),
    }
    | {f"word{word}": (RNG.random(N) < 0.1).astype(int) for word in range(32)}
)
ITEM_IDS = [f"item{number}" for number in range(40)]


def reloaded(bundle, folder):
    fairweave.save(bundle, folder / "model")
    return fairweave.load(folder / "model")


def band_of(age):
    return "under 40" if age < 40 else "40 or more"


@pytest.fixture(scope="module")
def contacts(tmp_path_factory):
    edges = pl.DataFrame(IDS[np.column_stack(GRAPH.nonzero())], ["source", "target"])
    result = workflows.links(edges, nodes=PEOPLE, sensitive="age", bands={"age": [40]}, k=5)
    return reloaded(result.bundle, tmp_path_factory.mktemp("contacts"))


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    clicks = np.argwhere(RNG.random((N, len(ITEM_IDS))) < 0.2)
    model = FairRecommender(k=5, random_state=0).fit(clicks, sensitive_features=PEOPLE["job"])
    bundle = Bundle(model, sensitive="job", node_ids=IDS.tolist(), item_ids=ITEM_IDS)
    return reloaded(bundle, tmp_path_factory.mktemp("shop"))


def ids_of(lists):
    return [str(id) for id in IDS[lists.pairs[:, 1]]]


def test_exclude_takes_targets_or_pairs_and_ignores_strangers(contacts):
    first, second, *_ = contacts.recommend(IDS[3])["recommended"]
    rows = [contacts.node_ids.index(id) for id in (first, second)]
    expected = ids_of(contacts.model.recommend([3], exclude=[(3, row) for row in rows]))
    assert not {first, second} & set(expected)
    pairs = [(IDS[3], first), (IDS[3], int(second)), ("nobody", first)]
    for exclude in ([first, int(second), "nobody"], {first, second}, pairs, pd.DataFrame(pairs)):
        assert contacts.recommend(IDS[3], exclude=exclude)["recommended"].to_list() == expected
    assert contacts.recommend(IDS[3], exclude=[]).equals(contacts.recommend(IDS[3]))


@pytest.mark.parametrize("wrap", [dict, pd.Series, lambda row: pl.DataFrame([row])])
def test_a_newcomers_row_is_banded_and_encoded_as_at_fit(contacts, wrap):
    row = PEOPLE.row(7, named=True)
    X = contacts.encoder.transform(PEOPLE.to_dict())[[7]]
    words = [row[f"word{word}"] for word in range(32)]
    dorms = [row["dorm"] == dorm for dorm in "abc"]
    assert X.toarray()[0, :35].tolist() == words + dorms
    expected = contacts.model.recommend_new(
        [1, 2], X, sensitive_features=band_of(row["age"]), exclude=[3]
    )
    found = contacts.recommend_new([*IDS[1:3], "nobody"], wrap(row), exclude=[IDS[3]])
    assert found.columns == ["rank", "recommended", "score"]
    assert found["recommended"].to_list() == ids_of(expected)
    assert found["score"].to_numpy() == pytest.approx(expected.scores, abs=1e-6)


def test_a_newcomer_may_have_unknown_values_but_no_column_may_be_missing(contacts):
    unknown = {"age": None, "income": np.nan, "job": pd.NA, "dorm": "z"}
    assert len(contacts.recommend_new(IDS[:2], unknown)) == 5
    with pytest.raises(InputError, match="no column 'income'"):
        contacts.recommend_new(IDS[:2], {"age": 30, "job": "vet", "dorm": "a"})
    with pytest.raises(InputError, match="a dict with 'age'"):
        contacts.recommend_new(IDS[:2])
    with pytest.warns(FairweaveWarning, match="none of these nodes"):
        contacts.recommend_new(["nobody"], unknown)


def test_new_edges_bring_their_new_people(contacts, tmp_path):
    joined = PEOPLE[[8, 7]].with_columns(member=pl.Series([1, 2]))
    joined.write_csv(tmp_path / "joined.csv")
    edges = [(2, IDS[0]), (IDS[4], "no row"), (IDS[5], IDS[6])]
    grown = reloaded(contacts.with_edges(edges, tmp_path / "joined.csv"), tmp_path)
    assert grown.node_ids[N:] == ["2", "no row"]
    groups = grown.model.groups_
    assert [groups.names[code] for code in groups.codes[N:]] == [
        band_of(PEOPLE["age"][7]),
        "unknown",
    ]
    assert grown.model.graph_[[N, 4, 5], [0, N + 1, 6]].all()
    assert len(grown.recommend(2)) == 5
    assert contacts.with_edges(edges).node_ids == grown.node_ids
    assert len(contacts.node_ids) == N


def test_items_are_served_by_their_own_ids(shop):
    def items_of(lists):
        return [ITEM_IDS[item] for item in lists.pairs[:, 1]]

    best = shop.model.recommend([3]).pairs[0, 1]
    found = shop.recommend(IDS[3], exclude=[ITEM_IDS[best]])
    assert found.columns == ["user", "rank", "item", "score"]
    assert found["item"].to_list() == items_of(shop.model.recommend([3], exclude=[(3, best)]))

    expected = shop.model.recommend_new([[1, 2]], sensitive_features=["vet"], exclude=[(0, 5)])
    history = ["item1", "withdrawn", "item2"]
    for person in ({"row": {"job": "Vet"}}, {"sensitive_features": "vet", "weights": [1, 9, 1]}):
        found = shop.recommend_new(history, exclude=["item5"], **person)
        assert found["item"].to_list() == items_of(expected)

    for call, message in [
        (lambda: shop.recommend("item1"), "no user with the id 'item1'"),
        (lambda: shop.with_edges([(IDS[0], "item1")]), "no method 'with_edges'"),
        (lambda: shop.rerank([(IDS[0], "item1")], [0.5]), "no FairReranker"),
        (lambda: Bundle(shop.model, node_ids=IDS).recommend(IDS[0]), "0 item_ids for 40"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
