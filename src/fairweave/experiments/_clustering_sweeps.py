"""The clustering paper's Figures 4 and 5: Balance against alpha, k and the radius.

A sweep of the number of clusters is our addition.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from math import isqrt
from typing import Any, NamedTuple

from fairweave.datasets import TABLES
from fairweave.experiments._clustering_cases import (
    BLOCK_MODELS,
    DEFAULT,
    KMEANS,
    METHODS,
    N_BLOCK_CLUSTERS,
    Sample,
    block_model_sample,
    clustering_case,
    table_sample,
)
from fairweave.experiments._clustering_tables import QUICK_ROWS
from fairweave.experiments._plan import Case, Curve, Plan, Request
from fairweave.neighbors import fair_radius_neighbors_graph

_MAX_ROWS = 3000
_N_TABLE_CLUSTERS = 5


class _Sweep(NamedTuple):
    """One plot."""

    plot: str
    setting: str  # The label of the x axis.
    option: str  # The estimators' option that the setting decides.
    values: tuple[float, ...]
    methods: tuple[str, ...]


_ALPHA = _Sweep(
    plot="figure-4-alpha",
    setting="alpha",
    option="alpha",
    values=(0.0, 0.2, 0.4, 0.6, 0.8, 1.0),
    methods=("fair kNN-SC", "fair radius-SC", DEFAULT),
)
_K = _Sweep(
    plot="figure-5-k",
    setting="k / sqrt(n)",
    option="n_neighbors",
    values=(0.25, 0.5, 1.0, 2.0, 4.0),
    methods=("fair kNN-SC", DEFAULT),
)
_RADIUS = _Sweep(
    plot="figure-5-radius",
    setting="radius / auto",
    option="radius",
    values=(0.5, 0.75, 1.0, 1.5, 2.0),
    methods=("fair radius-SC",),
)
_CLUSTERS = _Sweep(
    plot="clusters-balance",
    setting="clusters",
    option="n_clusters",
    values=(2, 3, 5, 8, 12),
    methods=("fair kNN-SC", DEFAULT, KMEANS),
)
_TABLE_SWEEPS = (_K, _RADIUS, _CLUSTERS)


def plan_sweeps(request: Request) -> Plan:
    """Plan Figure 4, on two of the block models, and the other sweeps on the tables."""
    first, *_, last = BLOCK_MODELS
    cases: list[Case] = []
    max_rows = QUICK_ROWS if request.quick else _MAX_ROWS
    for name in request.choose([first, last, *TABLES]):
        load_table = partial(table_sample, name, max_rows)  # The seeds share one call.
        for seed in request.seeds:
            if name in TABLES:
                cases += _cases(request, _TABLE_SWEEPS, _N_TABLE_CLUSTERS, name, load_table, seed)
            else:
                draw_graph = partial(block_model_sample, name, seed)
                cases += _cases(request, (_ALPHA,), N_BLOCK_CLUSTERS, name, draw_graph, seed)
    curves = [
        Curve(sweep.plot, sweep.setting, "Balance", "ceiling") for sweep in (_ALPHA, *_TABLE_SWEEPS)
    ]
    curves.append(Curve("clusters-variance", _CLUSTERS.setting, "variance explained"))
    note = (
        f"Each table is cut to at most {max_rows:,} random rows, "
        f"and has {_N_TABLE_CLUSTERS} clusters unless their number is swept."
    )
    return Plan("Figures 4 and 5, the effect of the settings", cases, curves, [note])


def _cases(
    request: Request,
    sweeps: Sequence[_Sweep],
    n_clusters: int,
    dataset: str,
    load: Callable[[], Sample],
    seed: int,
) -> Iterator[Case]:
    """Yield a case for each sweep, method and value."""
    for sweep in sweeps:
        own_methods = [(name, METHODS[name]) for name in sweep.methods]
        for name, estimator in [*own_methods, *request.methods.items()]:
            for value in sweep.values:
                yield clustering_case(
                    estimator,
                    int(value) if sweep is _CLUSTERS else n_clusters,
                    ("ceiling", "NCut", "variance explained"),
                    options=partial(_options, sweep.option, value),
                    dataset=dataset,
                    method=name,
                    seed=seed,
                    load=load,
                    settings={sweep.setting: value},
                )


def _options(option: str, value: float, data: Sample) -> dict[str, Any]:
    """Return the option for a swept value. k and the radius are multiples of their defaults."""
    if option == "n_neighbors":
        return {option: max(1, round(value * isqrt(len(data.X))))}
    if option == "radius":
        _, info = fair_radius_neighbors_graph(
            data.X, sensitive_features=data.groups, alpha=0, return_info=True
        )
        return {option: value * info.radius}
    return {option: value}
