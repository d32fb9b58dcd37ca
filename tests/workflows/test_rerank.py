"""`rerank` gives the reranker's lists in the user's own ids, whatever form the file has."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import fairweave
from fairweave import FairReranker, workflows
from fairweave.cli import main
from fairweave.errors import FairweaveWarning, InputError, OptionError
from fairweave.io.networks import _read_scores
from fairweave.links.lists import _knots, _parts
from fairweave.workflows import _chosen_lists

N = 200
N_ITEMS = 60
DEPTH = 40
RNG = np.random.default_rng(0)
SEX = RNG.choice(["f", "m"], N)
GENRE = RNG.choice(["noir", "war", "folk"], N_ITEMS)
IDS = RNG.permutation(N) * 7 + 1
PEOPLE = pl.DataFrame({"id": IDS, "sex": SEX})
ITEMS = pl.DataFrame({"id": IDS[:N_ITEMS], "genre": GENRE})  # The same ids as some users.


def ranker(n_targets, is_favored):
    """Return scores and pairs: DEPTH distinct targets for each source, the best first."""
    scores = RNG.random((N, n_targets))
    if n_targets == N:
        np.fill_diagonal(scores, -1)
    targets = np.argsort(-scores, axis=1)[:, :DEPTH]
    pairs = np.column_stack([np.repeat(np.arange(N), DEPTH), targets.ravel()])
    scores = RNG.normal(size=len(pairs)) + 2 * is_favored(*pairs.T)
    order = np.lexsort((-scores, pairs[:, 0]))
    return scores[order], pairs[order]


def frame_of(scores, pairs):
    return pl.DataFrame({"who": IDS[pairs[:, 0]], "what": IDS[pairs[:, 1]], "affinity": scores})


SCORES, PAIRS = ranker(N, lambda u, v: SEX[u] == SEX[v])
ITEM_SCORES, ITEM_PAIRS = ranker(N_ITEMS, lambda u, v: (SEX[u] == "f") == (GENRE[v] == "war"))
CANDIDATES = frame_of(SCORES, PAIRS)
ITEM_CANDIDATES = frame_of(ITEM_SCORES, ITEM_PAIRS)
WITH_ITEMS = {"users": PEOPLE, "items": ITEMS, "item_group": "genre", "sensitive": "sex"}


def rerank(candidates=CANDIDATES, **options):
    return workflows.rerank(candidates, **{"nodes": PEOPLE, "sensitive": "sex"} | options)


def in_order(lists):
    return lists.sort("who", "rank")


def cross_share(lists):
    sex = dict(PEOPLE.rows())
    return np.mean([sex[who] != sex[what] for who, what in lists["who", "what"].rows()])


@pytest.fixture(scope="module")
def result():
    return rerank()


@pytest.fixture(scope="module")
def item_result():
    return workflows.rerank(ITEM_CANDIDATES, **WITH_ITEMS)


def test_the_lists_are_the_estimators_under_the_files_names_and_types(result, item_result):
    of_people = FairReranker().fit_transform(SCORES, PAIRS, sensitive_features=SEX)
    of_items = FairReranker().fit_transform(
        ITEM_SCORES, ITEM_PAIRS, sensitive_features=SEX, item_groups=GENRE
    )
    for found, lists in ((result, of_people), (item_result, of_items)):
        ranks = pl.Series("rank", lists.ranks, pl.Int32)
        expected = frame_of(lists.scores, lists.pairs).insert_column(1, ranks)
        assert_frame_equal(found.recommendations, expected)


def test_the_report_measures_the_plain_top_k_and_the_output(result):
    findings = result.report.findings
    plain = CANDIDATES.group_by("who").head(10)
    assert findings.before.cross_share == pytest.approx(cross_share(plain))
    assert findings.after.cross_share == pytest.approx(cross_share(result.recommendations))
    assert findings.before.cross_share < 0.2 < 0.48 < findings.after.cross_share
    assert result.report.misses == ()


def test_row_order_repeats_self_pairs_and_chunks_change_nothing(result, tmp_path, monkeypatch):
    monkeypatch.setattr(_read_scores, "CHUNK_ROWS", 3000)
    worse_repeats = CANDIDATES.head(50).with_columns(pl.col("affinity") - 1)
    self_pairs = CANDIDATES.head(1).with_columns(what="who", affinity=99.0)
    messy = pl.concat([CANDIDATES, worse_repeats, self_pairs])
    messy.sample(fraction=1, shuffle=True, seed=0).write_parquet(tmp_path / "messy.parquet")
    found = rerank(tmp_path / "messy.parquet")
    assert_frame_equal(in_order(found.recommendations), in_order(result.recommendations))
    first_occurrences = pl.read_parquet(tmp_path / "messy.parquet")["who"].unique(
        maintain_order=True
    )
    assert found.recommendations.filter(rank=1)["who"].equals(first_occurrences)
    assert "pair a node with itself: 51 rows." in found.report.pairs.notes[-1]


def test_items_without_a_table_are_numbered_whatever_the_row_order():
    tied = ITEM_CANDIDATES.with_columns(pl.col("affinity").round())
    first, second = (
        workflows.rerank(rows, users=PEOPLE, sensitive="sex", score="affinity").recommendations
        for rows in (tied, tied.reverse())
    )
    assert_frame_equal(in_order(first), in_order(second))


@pytest.mark.parametrize("shift", [0, -700, 2**40])
def test_whole_ids_match_only_their_own_spelling(result, shift, tmp_path, monkeypatch):
    monkeypatch.setattr(_read_scores, "CHUNK_ROWS", 500)
    people = PEOPLE.with_columns((pl.col("id") + shift).cast(pl.String))
    others = pl.DataFrame({"id": [f"0{IDS[0]}", "x"], "sex": ["f", "m"]})
    CANDIDATES.with_columns(pl.col("who", "what") + shift).write_parquet(tmp_path / "c.parquet")
    found = rerank(tmp_path / "c.parquet", nodes=pl.concat([people, others]), strength=0)
    expected = CANDIDATES.group_by("who", maintain_order=True).head(10)["who", "what"] + shift
    assert_frame_equal(found.recommendations["who", "what"], expected)
    assert found.report.findings.after.cross_share == result.report.findings.before.cross_share
    assert found.report.findings.after.n_sources == N


def test_ranks_or_the_order_of_rows_stand_in_for_scores():
    ranked = CANDIDATES.select("who", "what", position=pl.int_range(1, DEPTH + 1).over("who"))
    by_rank = rerank(ranked.select(pl.all().reverse().over("who"))).recommendations
    by_row = rerank(ranked.drop("position")).recommendations
    assert by_rank.columns == ["who", "position", "what"]
    assert by_rank.rows() == by_row.rows()
    firsts = by_rank.filter(position=1)["who", "what"]
    assert firsts.equals(ranked.filter(position=1)["who", "what"])
    assert cross_share(by_rank) == pytest.approx(0.5, abs=0.02)


def test_blocked_people_are_not_shown_either_way_and_the_rules_still_hold(result):
    shown = result.recommendations.filter(pl.col("rank") <= 2)
    strangers = pl.DataFrame({"a": [IDS[0]], "b": [-5]})
    block = pl.concat([shown.select(a="what", b="who"), strangers])
    lists = rerank(block=block).recommendations
    assert lists.join(shown, on=["who", "what"]).is_empty()
    assert len(lists) == 10 * N
    assert cross_share(lists) == pytest.approx(0.5, abs=0.02)


def test_an_empty_file_blocks_nothing(result, tmp_path):
    (tmp_path / "blocked.csv").write_text("who,what\n")
    assert rerank(block=tmp_path / "blocked.csv").recommendations.equals(result.recommendations)


def test_blocked_pairs_count_whatever_their_labels_and_strangers_get_a_warning(result):
    first = result.recommendations.head(1).select("what", "who", label=0)
    assert rerank(block=first).recommendations.join(first, on=["who", "what"]).is_empty()
    with pytest.warns(FairweaveWarning, match="nothing is blocked"):
        rerank(block=pl.DataFrame({"who": [-1], "what": [-2]}))


def test_labels_give_the_cost_in_hits():
    labelled = CANDIDATES.with_columns(label=RNG.random(len(SCORES)) < (SCORES > 1) / 4)
    found = rerank(labelled, criterion="separation")
    hits = found.recommendations.join(labelled, on=["who", "what"])["label"].sum()
    assert found.report.findings.after.accuracy.n_hits == hits > 0
    assert rerank(labelled, label=False, score="affinity").report.findings.after.accuracy is None


def test_a_rule_that_cannot_be_met_is_reported():
    segregated = CANDIDATES.filter(SEX[PAIRS[:, 0]] == SEX[PAIRS[:, 1]])
    assert "cross-group share" in rerank(segregated).report.misses[0]


def test_a_saved_model_matches_ids_not_positions(result, item_result, tmp_path):
    some = pl.col("who").is_in(IDS[:30].tolist())
    reversed_tables = WITH_ITEMS | {"users": PEOPLE.reverse(), "items": ITEMS.reverse()}
    for fitted, candidates, tables in (
        (result, CANDIDATES, {"nodes": PEOPLE.reverse(), "sensitive": "SEX"}),
        (item_result, ITEM_CANDIDATES, reversed_tables),
    ):
        fairweave.save(fitted.bundle, tmp_path / "model")
        expected = in_order(fitted.recommendations.filter(some))
        applied = workflows.rerank(candidates.filter(some), model=tmp_path / "model", **tables)
        assert_frame_equal(in_order(applied.recommendations), expected)
        rows = candidates.filter(some)
        served = fairweave.load(tmp_path / "model").rerank(rows["who", "what"], rows["affinity"])
        served = served[:, :3].cast(pl.Int64).rows()
        assert sorted(served) == expected[:, :3].rows()


def test_a_saved_model_gives_new_people_the_prices_of_their_group(result):
    def renamed(column):
        return (
            pl.when(pl.col(column) % 2 == 0).then(-pl.col(column)).otherwise(column).alias(column)
        )

    candidates = CANDIDATES.with_columns(renamed("who"), renamed("what"))
    found = rerank(candidates, nodes=PEOPLE.with_columns(renamed("id")), model=result.bundle)
    assert found.report.pairs.notes[-1].endswith(f"{N // 2} nodes.")
    lists = found.recommendations.with_columns(pl.col("who", "what").abs())
    assert lists.join(CANDIDATES, on=["who", "what", "affinity"]).height == 10 * N
    assert cross_share(lists) == pytest.approx(0.5, abs=0.02)


def test_a_saved_model_follows_people_into_another_group(result):
    swapped = PEOPLE.with_columns(sex=RNG.permutation(SEX))
    moved = rerank(nodes=swapped, model=result.bundle)
    unaware = result.recommendations
    assert f"{(swapped['sex'] != PEOPLE['sex']).sum()} nodes" in moved.report.pairs.notes[-1]
    assert not moved.recommendations.equals(unaware)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"k": 10}, OptionError, "has its own k"),
        ({"per_list": True}, OptionError, "has its own per_list"),
        ({"unknown": {"sex": "m"}}, OptionError, "has its own unknown"),
        ({"sensitive": "id"}, InputError, "learned for the groups in 'sex'"),
        ({"rank": "affinity"}, InputError, "learned on scores"),
        ({"nodes": None, "users": PEOPLE}, InputError, "makes lists of people"),
    ],
)
def test_a_saved_model_keeps_its_options(result, options, error, message):
    with pytest.raises(error, match=message):
        rerank(model=result.bundle, **options)


def test_certain_probabilities_meet_the_same_share():
    people = PEOPLE.select("id", f=(pl.col("sex") == "f") * 1.0, m=(pl.col("sex") == "m") * 1.0)
    groups = {"nodes": people, "probabilities": ["f", "m"]}
    found = workflows.rerank(CANDIDATES, **groups)
    assert cross_share(found.recommendations) == pytest.approx(0.5, abs=0.02)
    again = workflows.rerank(CANDIDATES, model=found.bundle, **groups)
    assert_frame_equal(again.recommendations, found.recommendations)


def test_the_command_passes_its_rules_on(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    CANDIDATES.write_csv("candidates.csv")
    PEOPLE.write_csv("people.csv")
    command = "rerank candidates.csv --nodes people.csv --sensitive sex --out lists.csv"
    rules = (
        f"--k 4 --cross-share f=0.25 --cross-share m=0.5 --max-shown none --exempt-node {IDS[3]}"
    )
    assert main(f"{command} {rules} --keep-sensitive --report-to report".split()) == 0
    expected = rerank(
        k=4,
        cross_share={"f": 0.25, "m": 0.5},
        max_shown=False,
        exempt_nodes=[IDS[3]],
        keep_sensitive=True,
    ).recommendations
    assert expected.columns[-2:] == ["who_sex", "what_sex"]
    assert_frame_equal(pl.read_csv("lists.csv"), expected, check_dtypes=False)
    assert (tmp_path / "report" / "report.html").exists()
    for bad in ("--cross-share 2", "--exposure f", "--max-shown 0", "--items people.csv"):
        capsys.readouterr()
        assert main(f"{command} {bad}".split()) == 2
        assert bad.split()[0] in capsys.readouterr().err


def test_the_manuals_example_with_implicit():
    pytest.importorskip("implicit")
    page = (Path(__file__).parents[2] / "docs/rerank.md").read_text(encoding="utf-8")
    variables = {}
    exec(page.split("```py\n")[1].split("```")[0], variables)
    findings = variables["result"].report.findings
    assert findings.before.attributes[0].audience_gap.value > 0.3
    assert findings.after.attributes[0].audience_gap.value < 0.02


LABELLED = CANDIDATES.with_columns(
    label=np.random.default_rng(1).random(len(SCORES)) < 0.1 + 0.1 * (SCORES > 1)
)
CHANCES = PEOPLE.with_columns(f=np.where(SEX == "f", 0.9, 0.2), m=np.where(SEX == "f", 0.1, 0.8))
ON_DASK = {
    "text ids": (CANDIDATES.cast({"who": pl.String}), {}),
    "scattered": (CANDIDATES.sample(fraction=1, shuffle=True, seed=0), {"max_shown": 16}),
    "one stray row": (pl.concat([CANDIDATES[1:], CANDIDATES[:1]]), {"keep_sensitive": True}),
    "row order": (CANDIDATES.drop("affinity"), {"block": CANDIDATES[::7, :2]}),
    "separation": (LABELLED, {"criterion": "separation"}),
    "sufficiency": (LABELLED.cast({"affinity": pl.Float32}), {"criterion": "sufficiency"}),
    "tight cap": (CANDIDATES.reverse(), {"max_shown": 10, "score": "affinity"}),
    "quota": (CANDIDATES, {"cross_share": 0.97}),
    "unrepaired": (CANDIDATES, {"strength": 0}),
    "chances": (CANDIDATES, {"nodes": CHANCES, "sensitive": None, "probabilities": ["f", "m"]}),
    "items": (ITEM_CANDIDATES, WITH_ITEMS | {"nodes": None}),
}


@pytest.mark.parametrize("case", ON_DASK)
def test_dask_gives_the_local_lists_report_and_model(case, dask_cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(_parts, "_SAMPLE_SIZE", 40)
    monkeypatch.setattr(_knots, "_SAMPLE_SIZE", 2000)
    candidates, options = ON_DASK[case]
    path = tmp_path / "candidates.parquet"
    candidates.write_parquet(path)
    local = rerank(path, save_model=tmp_path / "local", **options)
    monkeypatch.setattr(_read_scores, "CHUNK_ROWS", 1234)
    with fairweave.use_dask(dask_cluster):
        found = rerank(path, out=tmp_path / "out.parquet", save_model=tmp_path / "dask", **options)
    assert_frame_equal(found.recommendations, local.recommendations)
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), local.recommendations)
    assert found.to_json() == local.to_json()
    assert (tmp_path / "dask").read_bytes() == (tmp_path / "local").read_bytes()


def test_dask_applies_a_saved_model(result, dask_cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(_read_scores, "CHUNK_ROWS", 1234)
    with fairweave.use_dask(dask_cluster):
        rerank(model=result.bundle, out=tmp_path / "out.csv")
    expected = result.recommendations
    assert_frame_equal(pl.read_csv(tmp_path / "out.csv", schema=expected.schema), expected)


@pytest.mark.parametrize("read", [pl.read_csv, pl.read_parquet])
def test_an_output_of_many_pieces_is_one_table(read, tmp_path, monkeypatch):
    monkeypatch.setattr(_chosen_lists, "_ENTRIES_PER_PIECE", 105)
    out = tmp_path / read.__name__.replace("_", ".")
    expected = rerank(out=out).recommendations
    assert_frame_equal(read(out), expected, check_dtypes=False)


DISTANCES = CANDIDATES.select("who", "what", value=10 - pl.col("affinity"))


@pytest.mark.parametrize(
    "candidates",
    [
        DISTANCES,
        DISTANCES.rename({"value": "cosineDistance"}).sample(fraction=1, shuffle=True, seed=0),
        DISTANCES.select("who", "what", score="value", rank=pl.col("value").rank().over("who")),
    ],
    ids=["rising", "named so", "against the ranks"],
)
def test_distances_are_not_taken_for_scores(candidates):
    with pytest.raises(InputError, match="with rank if lower is"):
        rerank(candidates)


def test_a_column_of_distances_keeps_its_values_beside_the_ranks(result):
    lists = rerank(DISTANCES, rank="value").recommendations
    assert lists.columns == ["who", "rank", "what", "value"]
    assert len(lists.join(DISTANCES, on=["who", "what", "value"])) == len(lists)
    assert lists["what"].equals(result.recommendations["what"])


def test_a_model_that_was_learned_with_blocked_pairs_asks_for_them_again():
    block = CANDIDATES[:3, :2]
    bundle = rerank(block=block).bundle
    with pytest.raises(InputError, match="does not hold them"):
        rerank(model=bundle)
    lists = rerank(model=bundle, block=block).recommendations
    assert lists.join(block, on=["who", "what"]).is_empty()


def test_prices_that_do_not_suit_the_candidates_are_a_miss(result):
    assert rerank(model=result.bundle).report.misses == ()
    assert rerank(CANDIDATES.head(DEPTH), model=result.bundle).report.misses == ()
    shrunk = CANDIDATES.with_columns(pl.col("affinity") / 1000)
    (miss,) = rerank(shrunk, model=result.bundle).report.misses
    assert "from the rule for 'sex'" in miss
