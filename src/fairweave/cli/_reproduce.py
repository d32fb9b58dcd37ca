"""``fairweave reproduce``"""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter, Option

from fairweave.cli._console import progress, say

Name = Literal["sbm", "tables", "images", "sweeps", "links", "bounds"]


def reproduce(
    name: Annotated[Name, Argument(help="The experiment.")],
    out: Annotated[Path, Option(metavar="DIR", help="For the results. A run resumes from it.")],
    quick: Annotated[bool, Option("--quick", help="Run a small form.")] = False,
    seeds: Annotated[
        int | None, Option(min=1, metavar="N", help="How many: 3, or 1 with --quick.")
    ] = None,
    dataset: Annotated[
        list[str] | None, Option(metavar="NAME", help="Run only this data set. Repeats.")
    ] = None,
    method: Annotated[
        list[str] | None, Option(metavar="NAME=MODULE:ATTR", help="Add an estimator. Repeats.")
    ] = None,
) -> None:
    """Redo a paper's table or figure, with the published values beside ours."""
    methods = {}
    for typed in method or ():
        label, _, path = map(str.strip, typed.rpartition("="))
        if not (label and path) or label in methods:
            raise BadParameter(f"--method takes NAME=module:attr with a new NAME, not {typed!r}.")
        methods[label] = path
    if methods:
        sys.path.append(str(Path.cwd()))
    with progress():
        from fairweave import experiments

        results = experiments.reproduce(
            name, out, quick=quick, n_seeds=seeds, methods=methods, datasets=dataset or ()
        )
    for line in (*results.to_markdown().splitlines(), "", f"Wrote the tables and plots to {out}"):
        say(line)
