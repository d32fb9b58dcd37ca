"""Every stage gives the same result on a real cluster, even one that loses a worker."""

import logging
import os
import socket
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fairweave
from fairweave._compute import workers
from fairweave._compute.workers import on_workers, side_by_side, use_dask
from fairweave.cli import main
from fairweave.cluster.spectral import _landmarks
from fairweave.datasets import make_biased_graph
from fairweave.errors import InputError
from fairweave.neighbors import ExactSearch, Space

distributed = pytest.importorskip("distributed")


def neighbors():
    X = np.random.default_rng(0).normal(size=(13_000, 4))
    rows = np.arange(len(X), dtype=np.int32)
    return ExactSearch(Space(X, "euclidean")).nearest(rows, rows, 5).rows.tobytes()


def costs():
    X = np.random.default_rng(0).random((3000, 4))
    assigner = _landmarks.LandmarkAssigner(landmarks=X[:200], costs=X[:200, :3], metric="euclidean")
    return assigner.costs_of(X).tobytes()


def lists():
    graph = make_biased_graph(600, mean_degree=6, random_state=0)
    with use_dask(None):
        model = fairweave.FairLinkPredictor(k=None, random_state=0)
        model.fit(graph.adjacency, sensitive_features=graph.groups)
    return [np.asarray(column).tobytes() for column in vars(model.recommend(k=3)).values()]


def command(words, result, groups=("--sensitive", "group")):
    def stage(*more):
        assert main([*words.split(), "--nodes", "nodes.csv", *groups, *more]) == 0
        found = Path(result).read_bytes()
        Path(result).unlink()
        return found

    return stage


COMMANDS = {
    "audit": command("audit links scores.parquet --out out", "out/report.json"),
    "uncertain audit": command(
        "audit links scores.parquet --out out", "out/report.json", ("--probabilities", "a,b")
    ),
    "repair": command("repair scores.parquet --out fair.parquet", "fair.parquet"),
}
STAGES = {"neighbors": neighbors, "costs": costs, "lists": lists} | COMMANDS


@pytest.fixture(autouse=True)
def small_parts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fairweave.io.networks._read_scores.CHUNK_ROWS", 700)
    monkeypatch.setattr(_landmarks, "_BLOCK_ROWS", 700)
    rng = np.random.default_rng(0)
    u, v = rng.integers(600, size=(2, 2000))
    pairs = {"u": u, "v": v, "score": rng.random(2000), "label": rng.integers(2, size=2000)}
    pl.DataFrame(pairs).write_parquet("scores.parquet")
    nodes = pl.DataFrame({"id": range(600), "group": rng.choice(["a", "b"], 600)})
    nodes = nodes.with_columns(a=rng.random(600))
    nodes.with_columns(b=1 - pl.col("a")).write_csv("nodes.csv")


@pytest.fixture(autouse=True)
def patient_cluster():
    """15 s after a death, LocalCluster would drop a worker that the next test has just killed."""
    import dask.config

    with dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}):
        yield


def die_once(folder, run, *arguments):
    """Of all the parts that start, the second ends its own process without a word."""
    for name in "started", "killed":
        with suppress(FileExistsError):
            (folder / name).touch(exist_ok=False)
            if name == "killed":
                os._exit(1)
            break
    return run(*arguments)


def run_part(function, shared, part):
    return workers._run(function, shared, part)


@pytest.mark.parametrize("name", STAGES)
def test_a_stage_equals_the_local_one_though_a_worker_dies(
    name, dask_cluster, tmp_path, monkeypatch
):
    expected = STAGES[name]()
    monkeypatch.setattr(workers, "_run", partial(die_once, tmp_path, run_part))
    with distributed.Client(dask_cluster, set_as_default=False) as client:
        if name in COMMANDS:
            assert STAGES[name]("--scheduler", dask_cluster) == expected
        else:
            with use_dask(client):
                assert STAGES[name]() == expected
        assert (tmp_path / "killed").exists()
        client.wait_for_workers(2, timeout=60)


def die_at_the_third_tally(folder, function, *arguments):
    """Late enough that the part has lists and a tally to lose."""
    run = partial(workers._run_on_held, function, *arguments)
    if function.__name__ != "tally":
        return run()
    if not (folder / "first").exists():
        (folder / "first").touch()
        return run()
    return die_once(folder, run)


def test_rerank_equals_the_local_one_though_a_worker_dies_with_its_part(
    dask_cluster, tmp_path, monkeypatch
):
    rerank = command("rerank scores.parquet --k 2 --out lists.csv", "lists.csv")
    expected = rerank()
    monkeypatch.setattr(workers, "_run_on_held", partial(die_at_the_third_tally, tmp_path))
    assert rerank("--scheduler", dask_cluster) == expected
    assert (tmp_path / "killed").exists()
    with distributed.Client(dask_cluster, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=60)


def test_links_takes_a_scheduler(dask_cluster):
    links = command("links scores.parquet --weight none --out out", "out/recommendations.csv")
    assert links("--scheduler", dask_cluster) == links()


def test_parts_keep_their_order_and_reach_both_workers(dask_cluster):
    with use_dask(dask_cluster):
        found = list(on_workers(lambda base, n: (base + n, os.getpid()), 100, range(40)))
    numbers, processes = zip(*found, strict=True)
    assert numbers == tuple(range(100, 140))
    assert len(set(processes) - {os.getpid()}) == 2


def test_parts_in_batches_keep_their_order(dask_cluster):
    with use_dask(dask_cluster):
        assert list(side_by_side(max, 0, range(100))) == list(range(100))


def test_bad_input_on_a_worker_is_named(dask_cluster):
    def refuse(_, part):
        raise InputError(f"Part {part} is bad.")

    with use_dask(dask_cluster), pytest.raises(InputError, match="Part 0 is bad"):
        list(on_workers(refuse, None, [0]))


def test_a_silent_address_gets_one_line(capsys, monkeypatch):
    monkeypatch.setattr(workers, "SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        words = "audit links scores.parquet --nodes nodes.csv --sensitive group --scheduler"
        assert main([*words.split(), address]) != 0
    (line,) = capsys.readouterr().err.splitlines()
    assert f"No Dask scheduler answers at {address!r}" in line


@pytest.fixture
def lone_worker(tmp_path, monkeypatch):
    """A cluster whose one worker runs in this process, and is not replaced."""
    monkeypatch.setattr(workers, "_SECONDS_BETWEEN_CHECKS", 0.05)
    with (
        distributed.LocalCluster(
            n_workers=1,
            processes=False,
            protocol="tcp",
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path),
            silence_logs=logging.CRITICAL,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
        use_dask(client),
    ):
        yield cluster


def lose_the_worker_midway(cluster):
    results = on_workers(lambda base, n: base + n, 100, range(200))
    first = next(results)
    cluster.sync(cluster.workers[0].close)
    return [first, *results]


def test_without_its_last_worker_a_stage_gives_up(lone_worker, monkeypatch, caplog):
    monkeypatch.setattr(workers, "SECONDS_WITHOUT_WORKERS", 0.2)
    with pytest.raises(InputError, match=r"no worker for 0\.2 seconds"):
        lose_the_worker_midway(lone_worker)
    assert "lost its last worker. Waiting 0.2 seconds" in caplog.text


def start_a_worker_on_warning(cluster, monkeypatch):
    def start_worker(*message):
        if 0 in cluster.worker_spec:
            cluster.worker_spec[1] = cluster.worker_spec.pop(0)
            cluster.scale(1)

    monkeypatch.setattr(logging.getLogger("fairweave"), "warning", start_worker)


def test_a_stage_goes_on_when_a_new_worker_comes(lone_worker, monkeypatch):
    start_a_worker_on_warning(lone_worker, monkeypatch)
    assert lose_the_worker_midway(lone_worker) == list(range(100, 300))


def test_a_result_that_is_lost_before_it_is_fetched_is_made_again(lone_worker, monkeypatch):
    fetch = distributed.Future.result

    def lose_the_worker_and_fetch(future, *arguments):
        monkeypatch.setattr(distributed.Future, "result", fetch)
        lone_worker.sync(lone_worker.workers[0].close)
        return fetch(future, *arguments)

    monkeypatch.setattr(distributed.Future, "result", lose_the_worker_and_fetch)
    start_a_worker_on_warning(lone_worker, monkeypatch)
    assert list(on_workers(lambda base, n: base + n, 100, range(3))) == [100, 101, 102]


def test_a_part_that_times_out_by_itself_fails(lone_worker):
    def time_out(_, part):
        raise TimeoutError("The disk is slow.")

    with pytest.raises(TimeoutError, match="disk"):
        list(on_workers(time_out, None, [0]))
