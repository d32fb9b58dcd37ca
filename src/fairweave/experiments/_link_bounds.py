"""How tight the bounds of the FairAdj paper are on its own graphs."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np

from fairweave.audit import diagnose_graph
from fairweave.datasets import GraphData, load_graph
from fairweave.errors import InputError
from fairweave.experiments._estimators import describe, seeded
from fairweave.experiments._link_table import GRAPHS, QUICK_GRAPHS, fit_copy
from fairweave.experiments._plan import Case, Curve, Plan, Request
from fairweave.metrics import ratio

_ROUNDING = 1e-6  # A bound is broken if it fails by a larger share.
_NOTES = (
    "Each row names the vectors that the nodes hold. Each group is set against all other nodes, "
    "and a figure is the median over groups.",
    "The gap kept is the distance between mean vectors after one step of averaging, as a share of "
    "that before.",
    "A bound is shown as a multiple of the exact value, so 1 is tight.",
    "Broken counts the bounds that fail, over all groups.",
)


def plan_bounds(request: Request) -> Plan:
    """Plan the bounds for group membership, node features, and each model's embedding."""
    from fairweave.links.fairadj import FairAdj  # It needs torch, and other experiments do not.

    cases = []
    for graph in request.choose(GRAPHS, QUICK_GRAPHS):
        make_case = partial(Case, dataset=graph, load=partial(load_graph, graph), score=_tightness)
        fixed_vectors: dict[str, Callable[[GraphData], Any]] = {
            "group membership": lambda data: None,
            "node features": lambda data: data.X,
        }
        cases += [
            make_case(method=name, seed=0, fit=vectors) for name, vectors in fixed_vectors.items()
        ]
        for name, estimator in [("FairAdj", FairAdj()), *request.methods.items()]:
            for seed in request.seeds:
                model = seeded(estimator, seed)
                embed = partial(_embedding, model)
                cases.append(
                    make_case(method=name, seed=seed, fit=embed, parameters=describe(model))
                )
    return Plan(
        "Tightness of the bounds", cases, [Curve("gap-by-beta", "beta", "gap kept")], _NOTES
    )


def _embedding(estimator: Any, graph: GraphData) -> np.ndarray:
    model = fit_copy(estimator, graph)
    if not hasattr(model, "embedding_"):
        raise InputError("The bounds are for node vectors, and this model has no embedding_.")
    return np.asarray(model.embedding_, np.float64)


def _tightness(graph: GraphData, vectors: Any) -> dict[str, float]:
    """Return each bound as a multiple of the exact value, and how many bounds fail."""
    diagnosis = diagnose_graph(
        graph.adjacency, vectors, sensitive_features=graph.groups, n_layers=1
    )

    def by_group(path: str) -> np.ndarray:
        return np.array([attrgetter(path)(contrast) for contrast in diagnosis.contrasts], float)

    def multiple(part: str, name: str) -> np.ndarray:
        return ratio(by_group(f"{part}.{name}"), by_group(f"{part}.exact"))

    upper = {
        "Proposition 4.1": multiple("score", "upper"),
        "Theorem 4.1": multiple("averaging", "upper"),
        "sharp upper": multiple("averaging", "sharp_upper"),
        "one layer": multiple("layer", "upper"),
    }
    lower = {
        "lower": multiple("averaging", "lower"),
        "sharp lower": multiple("averaging", "sharp_lower"),
    }
    kept = ratio(by_group("averaging.exact"), by_group("averaging.before"))
    figures = {"gap kept": kept, "beta": by_group("averaging.beta"), **upper, **lower}
    broken = [each < 1 - _ROUNDING for each in upper.values()]
    broken += [each > 1 + _ROUNDING for each in lower.values()]
    medians = {name: float(np.median(each)) for name, each in figures.items()}
    return medians | {"broken": float(np.sum(broken))}
