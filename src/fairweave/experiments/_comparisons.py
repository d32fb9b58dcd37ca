"""The clustering paper's Tables II, III and IV."""

import csv
from collections.abc import Callable
from functools import cache, partial
from importlib.resources import files
from typing import Any

from fairweave.datasets import IMAGES, TABLES, load_images
from fairweave.experiments._clusterings import (
    BLOCK_MODELS,
    METHODS,
    N_BLOCK_CLUSTERS,
    Sample,
    block_model,
    case,
    sample,
    table,
)
from fairweave.experiments._plan import Case, Plan, Request
from fairweave.preprocessing import ImageEncoder

QUICK_ROWS = 1000
SAMPLED = f"A quick run: each data set is cut to at most {QUICK_ROWS:,} random rows."
SFC_COSTS = "The paper does not name SFC's cost, so its values stand beside all three."


def sbm(request: Request) -> Plan:
    """Table II."""
    cases = []
    quick = [name for name, (n_nodes, *_) in BLOCK_MODELS.items() if n_nodes <= QUICK_ROWS]
    for name in request.choose(list(BLOCK_MODELS), quick):
        for seed in request.seeds:
            load = partial(block_model, name, seed)
            cases += _every_method(request, name, load, seed, N_BLOCK_CLUSTERS, ("error",))
    notes = ["Each seed draws a new graph. Error is after matching, so at most 0.75.", SFC_COSTS]
    return Plan("Table II, the stochastic block model", cases, notes=notes)


def tables(request: Request) -> Plan:
    """Table III."""
    cases, figures = [], ("ceiling", "NCut", "silhouette", "smallest")
    for name in request.choose(TABLES):
        load = partial(table, name, QUICK_ROWS if request.quick else None)
        for n_clusters in (2, 5):
            for seed in request.seeds:
                cases += _every_method(request, name, load, seed, n_clusters, figures)
    notes = [
        "NCut is on the plain kNN graph, and the silhouette on at most 2,000 rows.",
        "Smallest is the smallest cluster's share of the rows.",
        "The paper does not give its number of clusters, so its values stand beside both.",
        SFC_COSTS,
    ]
    return Plan("Table III, tables", cases, notes=notes + [SAMPLED] * request.quick)


def images(request: Request) -> Plan:
    """Table IV."""
    cases = []
    for name in request.choose(IMAGES):
        for seed in request.seeds:
            load = partial(_encoded, name, seed, QUICK_ROWS if request.quick else None)
            n_classes = 2 if name == "MTFL" else 10
            cases += _every_method(request, name, load, seed, n_classes, ("ceiling", "accuracy"))
    notes = ["Each seed draws new images. All methods get ImageEncoder's features.", SFC_COSTS]
    return Plan("Table IV, images", cases, notes=notes + [SAMPLED] * request.quick)


def _encoded(name: str, seed: int, most: int | None) -> Sample:
    pictures, groups, classes = load_images(name, random_state=seed)
    return sample(ImageEncoder().fit_transform(pictures), groups, classes, most)


def _every_method(
    request: Request,
    dataset: str,
    load: Callable[[], Sample],
    seed: int,
    n_clusters: int,
    figures: tuple[str, ...],
) -> list[Case]:
    shared: dict[str, Any] = {"dataset": dataset, "load": load, "seed": seed}
    shared["settings"] = {"clusters": n_clusters}
    make: Callable[..., Case] = partial(case, n_clusters=n_clusters, figures=figures, **shared)
    return [
        make(each, method=name, published=_published().get((dataset, name.split(" (")[0]), {}))
        for name, each in METHODS.items()
    ] + [make(each, method=name) for name, each in request.methods.items()]


@cache
def _published() -> dict[tuple[str, str], dict[str, float]]:
    text = (files("fairweave.experiments") / "published_clustering.csv").read_text("utf-8")
    head, *lines = csv.reader(text.splitlines())
    return {
        (dataset, method): {n: float(v) for n, v in zip(head[2:], values, strict=True) if v}
        for dataset, method, *values in lines
    }
