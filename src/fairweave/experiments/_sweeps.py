"""The clustering paper's Figures 4 and 5: Balance against alpha, k and the radius."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import isqrt
from typing import Any

from fairweave.datasets import TABLES
from fairweave.experiments._clusterings import (
    BLOCK_MODELS,
    DEFAULT,
    METHODS,
    N_BLOCK_CLUSTERS,
    Sample,
    block_model,
    case,
    table,
)
from fairweave.experiments._comparisons import QUICK_ROWS
from fairweave.experiments._plan import Case, Curve, Plan, Request
from fairweave.neighbors import fair_radius_neighbors_graph

ROWS, N_CLUSTERS = 3000, 5
ALPHA, K, RADIUS = "alpha", "k / sqrt(n)", "radius / auto"
# For each setting: the estimators' option, its values, and the paper's methods that have it.
SWEEPS = {
    ALPHA: ("alpha", (0.0, 0.2, 0.4, 0.6, 0.8, 1.0), ("fair kNN-SC", "fair radius-SC", DEFAULT)),
    K: ("n_neighbors", (0.25, 0.5, 1.0, 2.0, 4.0), ("fair kNN-SC", DEFAULT)),
    RADIUS: ("radius", (0.5, 0.75, 1.0, 1.5, 2.0), ("fair radius-SC",)),
}


def sweeps(request: Request) -> Plan:
    """Figures 4 and 5."""
    first, *_, last = BLOCK_MODELS
    cases: list[Case] = []
    most = QUICK_ROWS if request.quick else ROWS
    for name in request.choose([first, last, *TABLES]):
        load = partial(table, name, most)
        for seed in request.seeds:
            if name in TABLES:
                cases += _sweep(request, (K, RADIUS), N_CLUSTERS, name, load, seed)
            else:
                drawn = partial(block_model, name, seed)
                cases += _sweep(request, (ALPHA,), N_BLOCK_CLUSTERS, name, drawn, seed)
    names = {ALPHA: "figure-4-alpha", K: "figure-5-k", RADIUS: "figure-5-radius"}
    curves = [Curve(name, setting, "Balance", "ceiling") for setting, name in names.items()]
    note = f"Each table is cut to at most {most:,} random rows, and has {N_CLUSTERS} clusters."
    return Plan("Figures 4 and 5, the effect of the settings", cases, curves, [note])


def _sweep(
    request: Request,
    settings: Sequence[str],
    n_clusters: int,
    dataset: str,
    load: Callable[[], Sample],
    seed: int,
) -> Iterator[Case]:
    for setting in settings:
        option, values, names = SWEEPS[setting]
        for name, estimator in [*((n, METHODS[n]) for n in names), *request.methods.items()]:
            for value in values:
                yield case(
                    estimator,
                    n_clusters,
                    ("ceiling", "NCut"),
                    options=partial(_options, option, value),
                    dataset=dataset,
                    method=name,
                    seed=seed,
                    load=load,
                    settings={setting: value},
                )


def _options(option: str, value: float, data: Sample) -> dict[str, Any]:
    if option == "n_neighbors":
        return {option: max(1, round(value * isqrt(len(data.X))))}
    if option == "radius":
        _, info = fair_radius_neighbors_graph(
            data.X, sensitive_features=data.groups, alpha=0, return_info=True
        )
        return {option: value * info.radius}
    return {option: value}
