"""The list of experiments, and the one way to run them."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from fairweave._inputs.options import BOOLEAN, check_options, integer, one_of
from fairweave.errors import InputError
from fairweave.experiments._clustering_sweeps import plan_sweeps
from fairweave.experiments._clustering_tables import plan_images, plan_sbm, plan_tables
from fairweave.experiments._estimators import as_estimator
from fairweave.experiments._link_bounds import plan_bounds
from fairweave.experiments._link_table import plan_links
from fairweave.experiments._plan import Plan, Request
from fairweave.experiments._plots import draw_plots
from fairweave.experiments._results import Results
from fairweave.experiments._runner import as_json, run_cases
from fairweave.io import check_output, write_outputs
from fairweave.io.tables import csv_bytes

EXPERIMENTS = {
    "sbm": plan_sbm,
    "tables": plan_tables,
    "images": plan_images,
    "sweeps": plan_sweeps,
    "links": plan_links,
    "bounds": plan_bounds,
}
FILES = ("results.csv", "results.md", "results.tex", "runs.json")
_RULES = {"name": one_of(*EXPERIMENTS), "quick": BOOLEAN, "n_seeds": integer(1) | one_of(None)}


def reproduce(
    name: str,
    out: str | PathLike[str],
    *,
    quick: bool = False,
    n_seeds: int | None = None,
    methods: Mapping[str, Any] | None = None,
    datasets: Sequence[str] = (),
) -> Results:
    """Redo one of the papers' experiments, and write its tables and plots.

    Parameters
    ----------
    name : {"sbm", "tables", "images", "sweeps", "links", "bounds"}
    out : path-like
        The folder for the results. Cases that it holds already are not run again, unless their
        data, settings or library versions have changed.
    quick : bool, default=False
        Run a small form.
    n_seeds : int, optional
        By default 3, or 1 in a quick run.
    methods : mapping of str to estimator or str, optional
        Further rows: scikit-learn estimators, or import paths such as "module:attr".
    datasets : sequence of str, optional
        Run only these.

    Returns
    -------
    Results

    References
    ----------
    "Incorporating Fairness in Neighborhood Graphs for Fair Spectral Clustering", arXiv 2512.09810.

    Li et al., "On Dyadic Fairness: Exploring and Mitigating Bias in Graph Connections", ICLR 2021.

    Examples
    --------
    >>> results = reproduce("sbm", "out", quick=True)  # doctest: +SKIP
    >>> results.title  # doctest: +SKIP
    'Table II, the stochastic block model'
    """
    check_options(_RULES, name=name, quick=quick, n_seeds=n_seeds)
    check_output(out, inputs=(), folder=True, names=FILES)
    if n_seeds is None:
        n_seeds = 1 if quick else 3
    request = Request(
        quick=quick,
        seeds=range(n_seeds),
        methods={label: as_estimator(label, given) for label, given in (methods or {}).items()},
        datasets=[datasets] if isinstance(datasets, str) else datasets,
    )
    return run(EXPERIMENTS[name](request), out)


def run(plan: Plan, out: str | PathLike[str]) -> Results:
    """Run an experiment of your own, and write its tables and plots.

    Parameters
    ----------
    plan : Plan
    out : path-like
        The folder for the results. Cases that it holds already are not run again.

    Returns
    -------
    Results

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from fairweave.experiments import Case
    >>> case = Case(
    ...     dataset="digits",
    ...     method="sum",
    ...     seed=0,
    ...     load=lambda: [1, 2, 3],
    ...     fit=sum,
    ...     score=lambda data, total: {"mean": total / len(data)},
    ... )
    >>> with TemporaryDirectory() as out:
    ...     results = run(Plan("Means", [case]), out)
    >>> results.rows[0].figures["mean"].mean
    2.0
    """
    seen = set()
    for case in plan.cases:
        key = (case.dataset, case.method, case.seed, repr(case.settings))
        if key in seen:
            raise InputError(f"Two methods are named {case.method!r}. Choose another name.")
        seen.add(key)
    results = Results(plan, run_cases(plan.cases, Path(out, "cases")))
    contents = (
        csv_bytes(results.to_frame()),
        results.to_markdown().encode(),
        results.to_latex().encode(),
        as_json(results.records),
    )
    files = dict(zip(FILES, contents, strict=True))
    write_outputs(out, files | draw_plots(results.rows, plan.curves))
    return results
