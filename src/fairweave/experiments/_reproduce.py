"""The list of experiments, and the one way to run them."""

import pkgutil
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from fairweave._inputs.options import BOOLEAN, check_options, integer, one_of
from fairweave.errors import InputError
from fairweave.experiments._methods import as_estimator
from fairweave.experiments._plan import Plan, Request
from fairweave.experiments._plots import plots
from fairweave.experiments._results import Results
from fairweave.experiments._runner import as_json, run_cases
from fairweave.io import check_output, csv_bytes, write_outputs

# Each loads on use, as some need torch.
EXPERIMENTS = {
    "sbm": "_comparisons:sbm",
    "tables": "_comparisons:tables",
    "images": "_comparisons:images",
    "sweeps": "_sweeps:sweeps",
    "links": "_links:links",
    "bounds": "_bounds:bounds",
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
    """
    check_options(_RULES, name=name, quick=quick, n_seeds=n_seeds)
    check_output(out, inputs=(), folder=True, names=FILES)
    own = {label: as_estimator(label, given) for label, given in (methods or {}).items()}
    chosen = [datasets] if isinstance(datasets, str) else datasets
    request = Request(quick, range(n_seeds or (1 if quick else 3)), own, chosen)
    return run(pkgutil.resolve_name(f"fairweave.experiments.{EXPERIMENTS[name]}")(request), out)


def run(plan: Plan, out: str | PathLike[str]) -> Results:
    """Run the cases of `plan` that the folder `out` lacks, and write all results there."""
    seen = set()
    for case in plan.cases:
        if (key := (case.dataset, case.method, case.seed, repr(case.settings))) in seen:
            raise InputError(f"Two methods are named {case.method!r}. Choose another name.")
        seen.add(key)
    results = Results(plan, run_cases(plan.cases, Path(out, "cases")))
    tables = results.to_markdown().encode(), results.to_latex().encode()
    contents = csv_bytes(results.to_frame()), *tables, as_json(results.records)
    files = dict(zip(FILES, contents, strict=True))
    write_outputs(out, files | plots(results.rows, plan.curves))
    return results
