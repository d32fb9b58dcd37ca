"""Markers are planted all over the input, and must not turn up in any file that is handed on."""

import json
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from PIL import Image

import fairweave
from fairweave import workflows

pytestmark = pytest.mark.filterwarnings("ignore::fairweave.FairweaveWarning")

MARKER = "zqx"  # Every text that is one person's holds it.
N = 301  # Odd, so that the median is someone's value.


def people():
    rng = np.random.default_rng(0)
    segment = rng.integers(3, size=N)
    return pl.DataFrame(
        {
            "id": [f"{MARKER}{row}" for row in range(N)],
            "name": [f"Ann{MARKER} Lee{MARKER}{row}" for row in range(N)],
            "sex": rng.choice(["f", "m"], N),
            "income": (30_000 + 15_000 * segment + rng.normal(0, 4000, N)).round(3),
            "age": rng.integers(20, 35, N) + 15 * segment,
            "job": np.array(["cook", "nurse", "clerk"])[(segment + (rng.random(N) < 0.2)) % 3],
            "team": segment,
        }
    )


def with_cells(table, column, cells):
    texts = table[column].cast(pl.String).scatter(list(cells), list(cells.values()))
    return table.with_columns(texts)


def repeated(with_id):
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(18), 17))
    table = people()[rows].with_columns(email=pl.col("id") + "@example.com")
    if with_id:
        return table.drop("email", "name").with_columns(visit=np.arange(len(rows)) % 7)
    return table.drop("name").with_columns(id=pl.format(MARKER + "{}", pl.int_range(len(rows))))


def repeated_names():
    table = people()[np.random.default_rng(0).permutation(np.repeat(np.arange(25), 12))]
    return table.rename({"name": "who"}).with_columns(id=pl.int_range(len(table)))


def text_of(table, above="", below=""):
    return above + table.write_csv() + below


LONE_AMOUNT = 987654.321
PEOPLE = people()
TABLES = {
    "plain": text_of(PEOPLE),
    "title": text_of(PEOPLE, above=f"Exported by {MARKER} Lee\n\n"),
    "comment": text_of(PEOPLE, above=f"# ask {MARKER}, or not\n"),
    "footer": text_of(PEOPLE, below=f"\nChecked by {MARKER} Lee\n"),
    "stray word": text_of(with_cells(PEOPLE, "income", {3: f"ask {MARKER} (on leave)"})),
    "stray words": text_of(with_cells(PEOPLE, "age", {row: f"{MARKER}{row}" for row in range(9)})),
    "stray group": text_of(with_cells(PEOPLE, "sex", {3: f"ask {MARKER} (on leave)"})),
    "rare category": text_of(with_cells(PEOPLE, "job", {3: f"{MARKER} a", 4: f"{MARKER} a"})),
    "outlier": text_of(with_cells(PEOPLE, "income", {3: str(LONE_AMOUNT)})),
    "clump": text_of(with_cells(PEOPLE, "income", dict.fromkeys(range(3), str(LONE_AMOUNT)))),
    "lone amount": text_of(PEOPLE.with_columns(bonus=LONE_AMOUNT * (np.arange(N) == 3))),
    "lone remark": text_of(PEOPLE.with_columns(remark=pl.Series([MARKER] + [None] * (N - 1)))),
    "two remarks": text_of(PEOPLE.with_columns(remark=pl.Series([MARKER] + ["no"] * (N - 1)))),
    "stray date": text_of(
        PEOPLE.with_columns(
            seen=pl.Series([MARKER] + [f"2020-01-{1 + row % 28:02}" for row in range(N - 1)])
        )
    ),
    "repeated email": text_of(repeated(with_id=False)),
    "repeated name": text_of(repeated_names()),
    "repeated id": text_of(repeated(with_id=True)),
    "tiny": text_of(PEOPLE[:9]),
    "small": text_of(PEOPLE[:21]),
}
AMOUNTS = np.r_[PEOPLE["income"].to_numpy(), LONE_AMOUNT]
AMOUNTS = AMOUNTS[AMOUNTS % 1 != 0]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def texts_and_numbers(path):
    """Return a file's text, and every number in it. A model's are in the table's own units."""
    text = path.read_bytes().decode(errors="replace")
    numbers = [float(each) for each in re.findall(r"\d+\.\d+", text.replace(",", ""))]
    if path.name == "model.fairweave" and (bundle := fairweave.load(path)).encoder is not None:
        numbers += amounts_that_the_model_holds(bundle)
    return text, np.array(numbers)


def stored_points(model):
    assigner = model.assigner_
    return assigner.centres if isinstance(model, fairweave.FairKMeans) else assigner.landmarks


def amounts_that_the_model_holds(bundle):
    """Encode each secret amount as the model would, and look for it among the stored points."""
    if not hasattr(bundle.encoder, "recipes_"):
        return []
    names = bundle.encoder.get_feature_names_out().tolist()
    rows = pl.read_csv(
        "table.csv",
        skip_lines=Path("table.csv").read_text().split("id,")[0].count("\n"),
        n_rows=1,
        truncate_ragged_lines=True,
    )[[0] * len(AMOUNTS)]
    found = []
    for column in {"income", "bonus"} & set(names):
        encoded = bundle.encoder.transform(rows.with_columns(pl.Series(column, AMOUNTS)))
        values = encoded[:, names.index(column)]
        stored = stored_points(bundle.model)[:, names.index(column)]
        found += AMOUNTS[np.abs(values[:, None] - stored).min(axis=1) < 1e-12].tolist()
    return found


def assert_nothing_leaks(folder="out", secrets=AMOUNTS):
    paths = [
        path for path in Path(folder).iterdir() if path.suffix in (".html", ".json", ".fairweave")
    ]
    assert paths
    leaks = {}
    for path in paths:
        text, numbers = texts_and_numbers(path)
        found = re.findall(f".{{0,50}}{MARKER}.{{0,20}}", text, re.IGNORECASE)
        found += secrets[(np.abs(secrets[:, None] - numbers) < 1e-9).any(axis=1)].tolist()
        if found:
            leaks[path.name] = found[:3]
    assert not leaks


def save_report(result, name):
    Path("out").mkdir(exist_ok=True)
    Path("out", f"{name}.json").write_text(result.to_json())


@pytest.mark.parametrize("method", ["kmeans", "spectral"])
@pytest.mark.parametrize("case", TABLES)
def test_tables(case, method):
    Path("table.csv").write_text(TABLES[case])
    id = None if case == "repeated id" else "id"  # A graph needs distinct ids.
    options = {"sensitive": "sex", "id": "id"}
    result = workflows.cluster("table.csv", n_clusters=2, method=method, out="out", **options)
    save_report(workflows.audit_clusters("table.csv", cluster="team", **options), "audit")
    save_report(workflows.graph("table.csv", sensitive="sex", id=id), "graph")
    if result.bundle is not None:
        save_report(workflows.assign(result.bundle, "table.csv"), "assign")
    assert_nothing_leaks()


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
@pytest.mark.parametrize(
    "case", ["stray word", "stray group", "stray date", "outlier", "repeated email"]
)
def test_workbooks_and_parquet(case, suffix):
    Path("table.csv").write_text(TABLES[case])
    table = pl.read_csv("table.csv", infer_schema_length=None)
    path = f"table.{suffix}"
    if suffix == "parquet":
        table.write_parquet(path, metadata={"author": MARKER})
    else:
        with xlsxwriter.Workbook(path) as book:
            book.set_properties({"author": MARKER})
            sheet = book.add_worksheet()
            rows = [[f"Exported by {MARKER}"], [], table.columns, *table.rows(), [], [MARKER]]
            for row, cells in enumerate(rows):
                sheet.write_row(row, 0, cells)
            sheet.write_comment("D5", f"Ask {MARKER}")
    options = {"sensitive": "sex", "id": "id"}
    result = workflows.cluster(path, n_clusters=2, out="out", **options)
    save_report(workflows.audit_clusters(path, cluster="team", **options), "audit")
    if result.bundle is not None:
        save_report(workflows.assign(result.bundle, path), "assign")
    assert_nothing_leaks()


def test_repeated_names_under_any_heading():
    repeated_names().write_csv("table.csv")
    workflows.cluster("table.csv", sensitive="sex", n_clusters=2, out="out")
    assert_nothing_leaks()


def test_places_that_look_like_names_stay_a_feature():
    towns = [f"New Town{row % 20}" for row in range(N)]
    result = workflows.cluster(
        PEOPLE.with_columns(at=pl.Series(towns)), sensitive="sex", n_clusters=2
    )
    assert "at=new town7" in result.bundle.encoder.get_feature_names_out()


@pytest.mark.parametrize(
    "options",
    [
        "--sensitive income --quantiles 3",
        "--sensitive sex --features name --features income",
        "--sensitive sex --id id --features id --features income",
        "--sensitive sex --sample 100",
        "--sensitive sex --sample 100 --method spectral",
        "--sensitive sex --radius auto",
    ],
)
def test_options_of_the_cluster_command(options, run):
    Path("table.csv").write_text(TABLES["plain"])
    run(f"cluster table.csv --clusters 2 --out out {options}")
    assert_nothing_leaks()


def test_a_person_with_many_differing_rows_counts_once():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(20), 15)
    readings = {"x": person + rng.normal(0, 0.01, 300), "y": person % 7 + rng.normal(0, 0.01, 300)}
    table = pl.DataFrame({"id": person, "sex": rng.choice(["f", "m"], 300), **readings})
    bundle = workflows.cluster(
        table, sensitive="sex", id="id", n_clusters=2, method="spectral"
    ).bundle
    assert len(bundle.model.assigner_.landmarks) <= 20 // 5 + 1


def test_a_table_of_too_few_people_gets_labels_and_no_model():
    result = workflows.cluster(PEOPLE[:9], sensitive="sex", n_clusters=2, out="out")
    assert result.labels.height == 9
    assert not Path("out/model.fairweave").exists()
    assert "too few people" in result.to_json()


def test_a_first_row_that_looks_like_a_title(run):
    rows = PEOPLE.select("name", "sex", "age", "team").write_csv(include_header=False)
    Path("table.csv").write_text(f"{MARKER} Lee,f,,\n{rows}")
    run("cluster table.csv --no-header --sensitive column_2 --clusters 2 --out out")
    assert MARKER not in Path("out/report.json").read_text()
    assert pl.read_csv("out/labels.csv").height == N + 1


def test_a_cluster_that_is_named_after_its_only_member(run):
    with_cells(PEOPLE, "team", {3: f"{MARKER}3"}).write_csv("table.csv")
    run("audit clusters table.csv --sensitive sex --cluster team --out out")
    assert_nothing_leaks()


def test_labels_that_do_not_match_the_table(run):
    PEOPLE.drop("team").write_csv("table.csv")
    labels = with_cells(PEOPLE, "id", {3: f"{MARKER}new"}).select("id", cluster="team")
    labels[5:].write_csv("labels.csv")
    run("audit clusters table.csv --sensitive sex --labels labels.csv --id id --out out")
    assert_nothing_leaks()


def test_new_rows_with_stray_cells():
    bundle = workflows.cluster(PEOPLE, sensitive="sex", id="id", n_clusters=2).bundle
    rows = PEOPLE
    for row, column in enumerate(["sex", "job", "income"]):
        rows = with_cells(rows, column, {row: f"ask {MARKER}"})
    rows.write_csv("table.csv")
    save_report(workflows.assign(bundle, "table.csv"), "assign")
    assert_nothing_leaks()


def test_the_file_names_of_images(run):
    Path("images").mkdir()
    table = PEOPLE[:40].select("sex", file=pl.col("id") + ".png")
    for row, name in enumerate(table["file"]):
        pixels = np.random.default_rng(row).integers(256, size=(16, 16), dtype=np.uint8)
        Image.fromarray(pixels).save(Path("images", name))
    table.write_csv("table.csv")
    run("cluster table.csv --sensitive sex --images images --file file --clusters 2 --out out")
    assert_nothing_leaks()


def write_network(nodes=TABLES["stray word"]):
    """Write nodes, and pairs with a title, a self-pair, a repeat and an unlisted node."""
    rng = np.random.default_rng(1)
    sources = np.r_[0, 1, 1, N, rng.integers(N, size=1500)]
    targets = np.r_[0, 2, 2, 3, (sources[4:] + rng.integers(1, 12, 1500)) % N]
    ends = {"source": sources, "target": targets}
    pairs = pl.DataFrame(ends).select(
        pl.format(MARKER + "{}", end).alias(end) for end in ("source", "target")
    )
    scores = rng.random(len(pairs)).round(9)
    scored = pairs.with_columns(score=scores, label=(rng.random(len(pairs)) < scores).astype(int))
    Path("nodes.csv").write_text(nodes)
    Path("edges.csv").write_text(text_of(pairs, above=f"# by {MARKER}\n"))
    Path("scores.csv").write_text(text_of(scored, above=f"# by {MARKER}\n"))
    return scores


@pytest.mark.parametrize(
    "command",
    [
        "cluster edges.csv --clusters 2",
        f"links edges.csv --exempt-node {MARKER}5",
        "audit links scores.csv",
    ],
)
def test_networks(command, run):
    scores = write_network()
    run(f"{command} --nodes nodes.csv --sensitive sex --out out")
    assert_nothing_leaks(secrets=np.r_[AMOUNTS, scores.min(), scores.max()])


@pytest.mark.parametrize(
    ("name", "separator", "command"),
    [("edges", " ", "links"), ("edges", ",", "links"), ("scores", ",", "audit links")],
)
def test_pairs_without_a_header(name, separator, command, run):
    write_network(TABLES["plain"])
    pairs = pl.read_csv(f"{name}.csv", skip_lines=1)[:, :3]
    pairs[3:].write_csv("pairs.txt", include_header=False, separator=separator)
    run(f"{command} pairs.txt --nodes nodes.csv --sensitive sex --out out")
    assert_nothing_leaks()


def test_the_repair_and_its_model():
    write_network(TABLES["plain"])
    Path("out").mkdir()
    options = {"nodes": "nodes.csv", "sensitive": "income", "quantiles": {"income": 2}}
    save_report(workflows.repair("scores.csv", save_model="out/repair.fairweave", **options), "r")
    assert_nothing_leaks()


MARKUP = '=<zqtag a="1">[bold]$\\x{{7*7}}$</svg>'


def marked_up(*names):
    return [pl.concat_str(pl.lit(MARKUP), name).alias(name) for name in names]


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.names = []
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.names += [tag, *dict(attributes)]


def test_users_text_stays_text_in_pages_and_spreadsheets():
    write_network()
    sex, job, id = (f"{MARKUP} {name}" for name in ("sex", "job", "id"))
    table = PEOPLE.with_columns(marked_up("sex", "job", "id", "team"))
    table = table.rename({"sex": sex, "job": job, "id": id, "income": MARKUP})
    table.write_csv("<zqtag>.csv")
    scores = pl.read_csv("scores.csv", skip_lines=1)
    scores = scores.with_columns(marked_up("source", "target"))
    scores = scores.with_columns(pl.lit(MARKUP).alias(MARKUP + " note"))
    edges = scores.select("source", "target")
    options = {"sensitive": sex, "id": id}
    kept = options | {"keep_sensitive": True}
    clusters = workflows.cluster("<zqtag>.csv", n_clusters=2, out="clusters", **kept)
    results = [
        clusters,
        workflows.audit_clusters(table, cluster="team", **options),
        workflows.links(edges, nodes=table, out="links", **kept),
        workflows.audit_links(scores, nodes=table, **options),
    ]
    for result in results:
        page = result.to_html()
        assert "&lt;zqtag" in page
        assert not {"zqtag", "script"} & set(Tags(page).names)
        assert "zqtag" not in Tags(result._repr_html_()).names
        assert "[bold]" in repr(result)
        json.loads(result.to_json())
    workflows.assign(clusters.bundle, table, out="assigned.csv", keep_sensitive=True)
    workflows.graph(table, out="graph.csv", **options)
    workflows.repair(scores, nodes=table, out="repaired.csv", **kept)
    written = ["clusters/labels.csv", "links/recommendations.csv", "assigned.csv", "graph.csv"]
    for path in [*written, "repaired.csv"]:
        cells = pl.read_csv(path, has_header=False, infer_schema=False).to_numpy().ravel()
        assert any(cell.startswith("'=") for cell in cells if cell)
        assert not any(cell.startswith("=") for cell in cells if cell)
