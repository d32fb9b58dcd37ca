"""The table and the curves of Li et al., "On Dyadic Fairness" (ICLR 2021)."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from fairweave import baselines
from fairweave.audit import audit_links
from fairweave.datasets import GraphData, HeartSplit, has_heart, load_graph, load_heart
from fairweave.errors import needs_extra
from fairweave.experiments._estimators import describe, seeded
from fairweave.experiments._link_published import FIGURES, PUBLISHED
from fairweave.experiments._plan import Case, Curve, Plan, Request
from fairweave.links import FairLinkPredictor, split_edges
from fairweave.metrics import hits_at_k, mean_reciprocal_rank

GRAPHS = ("Cora", "Citeseer", "Pubmed", "Oklahoma97", "UNC28", "Facebook 1684")
QUICK_GRAPHS = ("Cora", "Facebook 1684")
HEART_SPLITS = {"Citeseer HeaRT": "Citeseer", "Pubmed HeaRT": "Pubmed"}

_MEASURES = ("AUC", "AP", "KS", "dp", "true", "false", "fnr", "tnr")
_ON_EDGES = ("Oklahoma97", "UNC28")  # The authors narrow the gap over edges there.
_NOTES = (
    "Figures are in percent, on a tenth of the edges and as many uniform non-edges.",
    "The setting is lambda for the adversary, delta for FairDrop, T2 for FairAdj by T2, and "
    "strength for FairLinkPredictor by strength.",
    "The published Citeseer rows very likely come from misaligned labels and features.",
    "HeaRT's splits are fixed, so there a seed decides only the model. MRR and Hits@K rank each "
    "test edge among all of the non-edges, and the hard figures among 500 of its own.",
)


class Method(NamedTuple):
    """A row of the table. `published_as` is its key in `PUBLISHED`."""

    name: str
    estimator: Any
    setting: float | None = None
    published_as: str = ""


class _Split(NamedTuple):
    """A graph without its held-out edges, and the pairs to score."""

    train: GraphData
    pairs: np.ndarray
    y_true: np.ndarray


def plan_links(request: Request) -> Plan:
    """Plan every method on every graph. A seed decides both a random split and the model."""
    cases = []
    for graph in request.choose((*GRAPHS, *HEART_SPLITS), QUICK_GRAPHS):
        methods = list(_methods(graph, request.quick))
        methods += [Method(name, estimator) for name, estimator in request.methods.items()]
        if graph in HEART_SPLITS:
            cases += _heart_cases(graph, request, methods)
            continue
        for seed in request.seeds:
            load = partial(_split, graph, seed)
            cases += [_case(graph, seed, load, method) for method in methods]
    curves = [Curve(f"auc-by-{gap.lower()}", gap, "AUC") for gap in ("dp", "KS")]
    return Plan("Fair link prediction", cases, curves, _NOTES)


def fit_copy(estimator: Any, graph: GraphData) -> Any:
    """Fit a copy of `estimator`, so that the plan holds on to no fitted model."""
    return clone(estimator).fit(graph.adjacency, graph.X, sensitive_features=graph.groups)


def _methods(graph: str, quick: bool) -> Iterator[Method]:
    """Yield the rows of the table for one graph."""
    with needs_extra("baselines", "This experiment"):  # That one extra brings both.
        import gensim  # noqa: F401
        import torch  # noqa: F401
    from fairweave.links.fairadj import AUTO_STRENGTH, FairAdj

    # Time grows with the walks' length. These are a quarter of the usual 80 nodes.
    walks: dict[str, Any] = {"n_walks": 5 if quick else 10, "walk_length": 20}
    yield Method("VGAE", baselines.VGAE(), published_as="VGAE")
    yield Method("node2vec", baselines.Node2Vec(**walks), published_as="node2vec")
    yield Method("Fairwalk", baselines.Fairwalk(**walks), published_as="Fairwalk")
    for penalty in (10,) if quick else (1, 10):
        model = baselines.AdversarialVGAE(penalty=penalty)
        yield Method("Adversarial VGAE", model, penalty, f"Adversarial VGAE {penalty}")
    for delta in (0.16,) if quick else (0.16, 0.4):
        yield Method("FairDrop", baselines.FairDrop(delta=delta), delta)
    objective = "edges" if graph in _ON_EDGES else "all_pairs"
    for steps in (5, 20) if quick else (5, 10, 20):
        # Our steps share out `strength`. To stand for T2, each keeps the size it has by default.
        strength = AUTO_STRENGTH[objective] * steps / FairAdj().n_fair_steps
        fair = FairAdj(
            objective=objective, strength=strength, n_fair_steps=steps, learning_rate=0.01
        )
        yield Method("FairAdj by T2", fair, steps, f"FairAdj {steps}")
    yield Method("FairAdj", FairAdj())
    for strength in (0.0, 0.5):
        predictor = FairLinkPredictor(k=None, strength=strength)
        yield Method("FairLinkPredictor by strength", predictor, strength)
    yield Method("FairLinkPredictor", FairLinkPredictor(k=None))


def _case(graph: str, seed: int, load: Callable[[], _Split | HeartSplit], method: Method) -> Case:
    estimator = seeded(method.estimator, seed)
    values = PUBLISHED.get(graph, {}).get(method.published_as, ())
    published = zip(FIGURES, values, strict=False)  # Some rows give only the first figures.
    return Case(
        dataset=graph,
        method=method.name,
        seed=seed,
        load=load,
        fit=lambda data: fit_copy(estimator, data.train),
        score=_score,
        settings={} if method.setting is None else {"setting": method.setting},
        parameters=describe(estimator),
        published={name: value for name, value in published if value is not None},
    )


def _heart_cases(dataset: str, request: Request, methods: list[Method]) -> list[Case]:
    """Return the cases of one fixed split. Its files have no download, so it may be skipped."""
    graph = HEART_SPLITS[dataset]
    load = partial(load_heart, graph)
    can_skip = not request.datasets and not has_heart(graph)
    skip = "FAIRWEAVE_DATA lacks HeaRT's files." if can_skip else ""
    return [
        replace(_case(dataset, seed, load, method), score=_score_heart, skip=skip)
        for seed in request.seeds
        for method in methods
    ]


def _split(name: str, seed: int) -> _Split:
    graph = load_graph(name)
    train, pairs, y_true = split_edges(graph.adjacency, random_state=seed)
    return _Split(graph._replace(adjacency=train), pairs, y_true)


def _score(data: _Split, model: Any) -> dict[str, float | None]:
    """Return the audit's measures on the held-out pairs, in percent."""
    graph, pairs, y_true = data
    scores = model.predict_proba(pairs)
    audit = audit_links(
        scores, pairs, sensitive_features=graph.groups, y_true=y_true, intervals=False
    )
    values = {name: getattr(audit, name.lower()).value for name in _MEASURES}
    return {name: None if value is None else 100 * value for name, value in values.items()}


def _score_heart(data: HeartSplit, model: Any) -> dict[str, float | None]:
    """Return MRR and Hits@K on the test edges, then the audit's measures, in percent."""
    edges, shared, hard = data.test
    # Chances near 1 round to ties.
    score = getattr(model, "decision_function", model.predict_proba)
    negatives = {"": score(shared)}
    if hard is not None:
        negatives["hard "] = np.reshape(score(hard.reshape(-1, 2)), hard.shape[:2])
    edge_scores = score(edges)
    figures: dict[str, float | None] = {}
    for kind, scores in negatives.items():
        figures[f"{kind}MRR"] = 100 * mean_reciprocal_rank(edge_scores, scores)
        figures[f"{kind}Hits@10"] = 100 * hits_at_k(edge_scores, scores, k=10)
    y_true = np.repeat([1, 0], [len(edges), len(shared)])
    return figures | _score(_Split(data.train, np.vstack([edges, shared]), y_true), model)
