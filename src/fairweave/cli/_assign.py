"""``fairweave assign``"""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from fairweave.cli._console import progress, show
from fairweave.cli._groups import KeepSensitive
from fairweave.cli._options import Scheduler, check_csv_path
from fairweave.cli._table import RowOptions, TablePath
from fairweave.errors import InputError

Sensitive = Annotated[
    list[str] | None, Option(metavar="COL", help="The group column, if it has a new name.")
]


def assign(
    *,
    model: Annotated[Path, Argument(metavar="MODEL", help="A model.fairweave from 'cluster'.")],
    table: TablePath,
    out: Annotated[Path, Option(metavar="FILE", help="A .csv file for the labels.")],
    groups: Annotated[bool, Option(help="Use each row's group, if the table has it.")] = True,
    balanced: Annotated[
        bool, Option("--balanced", help="Make each cluster mirror this batch exactly.")
    ] = False,
    sensitive: Sensitive = None,
    keep_sensitive: KeepSensitive = False,
    options: RowOptions,
    scheduler: Scheduler = None,
) -> None:
    """Put new rows into the clusters of a saved model."""
    if balanced and not groups:
        raise BadParameter("--balanced needs the groups, so it cannot go with --no-groups.")
    reader = options.for_reader()
    from fairweave._compute.workers import use_dask

    with progress(), use_dask(scheduler):
        from fairweave import io, report, workflows

        check_csv_path(out, [model, table, options.embeddings or table])
        logging.getLogger("fairweave").info("Reading %s and %s", model.name, table.name)
        bundle = workflows.read_bundle(model, "cluster")
        rows = io.read_new_rows(table, bundle, sensitive=sensitive or (), streamed=True, **reader)
        if balanced and rows.groups is None:
            raise InputError(
                f"--balanced needs the groups, and {table.name!r} lacks "
                f"{' & '.join(bundle.sensitive)!r}. Add it, or give its name with --sensitive."
            )

        from fairweave.audit import assign_rows
        from fairweave.cluster import costs_in_blocks

        way = "balanced" if balanced else "with_groups" if groups else "without_groups"
        assert rows.whole is not None
        costs = costs_in_blocks(bundle.model, rows.whole.blocks, rows.n_rows, rows.whole.encode)
        labels, findings = assign_rows(bundle.model, costs, rows.groups, way)
        io.write_output(out, rows.labels_writer(labels, keep_sensitive))
    show(report.AssignReport(report.TableSummary.of(table.name, rows), findings), f"Wrote {out}")
