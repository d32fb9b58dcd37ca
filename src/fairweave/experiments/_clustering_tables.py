"""The clustering paper's Tables II, III and IV."""

import csv
from collections.abc import Callable, Mapping
from functools import cache, partial
from importlib.resources import files
from typing import Any

from fairweave.datasets import IMAGES, TABLES, load_images
from fairweave.experiments._clustering_cases import (
    BLOCK_MODELS,
    METHODS,
    N_BLOCK_CLUSTERS,
    NETWORK_METHODS,
    Sample,
    block_model_sample,
    clustering_case,
    sample_rows,
    table_sample,
)
from fairweave.experiments._plan import Case, Plan, Request
from fairweave.preprocessing import ImageEncoder

QUICK_ROWS = 1000
_QUICK_NOTE = f"A quick run: each data set is cut to at most {QUICK_ROWS:,} random rows."
_SFC_NOTE = "The paper does not name SFC's cost, so its values stand beside all three."
_OWN_NOTE = "fairweave default is FairSpectralClustering at its default options."
_NETWORK_NOTE = "fairweave communities gets the graph itself, and every other method the features."


def plan_sbm(request: Request) -> Plan:
    """Plan Table II, on the stochastic block model."""
    cases = []
    quick = [name for name, model in BLOCK_MODELS.items() if model.n_nodes <= QUICK_ROWS]
    for name in request.choose(list(BLOCK_MODELS), quick):
        for seed in request.seeds:
            load = partial(block_model_sample, name, seed)
            cases += _cases_of_every_method(
                request, name, load, seed, N_BLOCK_CLUSTERS, ("error",), METHODS | NETWORK_METHODS
            )
    notes = [
        "Each seed draws a new graph. Error is after matching, so at most 0.75.",
        _SFC_NOTE,
        _OWN_NOTE,
        _NETWORK_NOTE,
    ]
    return Plan("Table II, the stochastic block model", cases, notes=notes)


def plan_tables(request: Request) -> Plan:
    """Plan Table III, on public tables."""
    cases = []
    figures = ("ceiling", "NCut", "silhouette", "variance explained", "smallest")
    for name in request.choose(TABLES):
        load = partial(table_sample, name, QUICK_ROWS if request.quick else None)
        for n_clusters in (2, 5):
            for seed in request.seeds:
                cases += _cases_of_every_method(request, name, load, seed, n_clusters, figures)
    notes = [
        "NCut is on the plain kNN graph, and the silhouette on at most 2,000 rows.",
        "Smallest is the smallest cluster's share of the rows.",
        "The paper does not give its number of clusters, so its values stand beside both.",
        _SFC_NOTE,
        _OWN_NOTE,
    ]
    if request.quick:
        notes.append(_QUICK_NOTE)
    return Plan("Table III, tables", cases, notes=notes)


def plan_images(request: Request) -> Plan:
    """Plan Table IV, on public images."""
    cases = []
    for name in request.choose(IMAGES):
        for seed in request.seeds:
            load = partial(_image_sample, name, seed, QUICK_ROWS if request.quick else None)
            n_classes = 2 if name == "MTFL" else 10
            cases += _cases_of_every_method(
                request, name, load, seed, n_classes, ("ceiling", "accuracy")
            )
    notes = [
        "Each seed draws new images. All methods get ImageEncoder's features.",
        _SFC_NOTE,
        _OWN_NOTE,
    ]
    if request.quick:
        notes.append(_QUICK_NOTE)
    return Plan("Table IV, images", cases, notes=notes)


def _image_sample(name: str, seed: int, max_rows: int | None) -> Sample:
    """Draw public images, as the features of `ImageEncoder`."""
    pictures, groups, classes = load_images(name, random_state=seed)
    X = ImageEncoder().set_output(transform="default").fit_transform(pictures)
    return sample_rows(X, groups, classes, max_rows)


def _cases_of_every_method(
    request: Request,
    dataset: str,
    load: Callable[[], Sample],
    seed: int,
    n_clusters: int,
    figures: tuple[str, ...],
    methods: Mapping[str, Any] = METHODS,
) -> list[Case]:
    """Return a case for each of `methods`, then for each of the user's."""
    make_case = partial(
        clustering_case,
        n_clusters=n_clusters,
        figures=figures,
        dataset=dataset,
        load=load,
        seed=seed,
        settings={"clusters": n_clusters},
    )
    cases = []
    for name, estimator in methods.items():
        name_in_paper = name.partition(" (")[0]  # "SFC (ncut)" is the paper's "SFC".
        published = _published().get((dataset, name_in_paper), {})
        cases.append(make_case(estimator, method=name, published=published))
    return cases + [
        make_case(estimator, method=name) for name, estimator in request.methods.items()
    ]


@cache
def _published() -> dict[tuple[str, str], dict[str, float]]:
    """Return the paper's figures by data set and method."""
    text = (files("fairweave.experiments") / "published_clustering.csv").read_text("utf-8")
    header, *lines = csv.reader(text.splitlines())
    published = {}
    for dataset, method, *cells in lines:
        figures = zip(header[2:], cells, strict=True)
        published[dataset, method] = {name: float(cell) for name, cell in figures if cell}
    return published
