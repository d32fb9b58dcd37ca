"""``fairweave links``"""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, BadParameter, Option

from fairweave.cli._console import progress, show
from fairweave.cli._groups import KeepSensitive
from fairweave.cli._network import WEIGHT_HELP, PairOptions, group_nodes, load_network
from fairweave.cli._options import (
    Criterion,
    Exclude,
    Features,
    Jobs,
    SaveModel,
    Scheduler,
    Seed,
    check_model_path,
    share,
)
from fairweave.cli._results import REPORTS, write_folder
from fairweave.errors import InputError

if TYPE_CHECKING:
    from fairweave._inputs.groups import Groups
    from fairweave.io import Nodes
    from fairweave.links import LinkModel
    from fairweave.preprocessing import Decision

LISTS = "recommendations.csv"

Edges = Annotated[Path, Argument(metavar="EDGES", help="An edge list or an adjacency matrix.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="The folder for the lists and the report.")]
Strength = Annotated[
    float | None, share("How much of the gap to remove. By default 1; fairadj picks its own.")
]
CrossShare = Annotated[float | None, share("The share of each list that is to cross groups.")]
ExemptGroup = Annotated[
    list[str] | None, Option(metavar="GROUP", help="Leave this group's pairs unrepaired.")
]
ExemptNode = Annotated[
    list[str] | None, Option(metavar="ID", help="Leave this node's pairs unrepaired.")
]
Model = Annotated[Literal["predictor", "fairadj"], Option(help="fairadj needs PyTorch.")]
Adjacency = Annotated[
    Literal["csv", "npz", "graphml"] | None,
    Option(help="Also write fairadj's fair adjacency, in this format."),
]
Weight = Annotated[str | None, Option(metavar="COL|none", help=WEIGHT_HELP)]
Time = Annotated[
    str | None, Option(metavar="COL", help="Test on the latest edges, by this column.")
]


def links(
    options: PairOptions,
    edges: Edges,
    out: Out,
    k: Annotated[int, Option("--k", min=1, help="Recommendations for each node.")] = 10,
    criterion: Criterion = "independence",
    strength: Strength = None,
    cross_share: CrossShare = None,
    exempt_group: ExemptGroup = None,
    exempt_node: ExemptNode = None,
    model: Model = "predictor",
    adjacency: Adjacency = None,
    features: Features = None,
    exclude: Exclude = None,
    weight: Weight = None,
    time: Time = None,
    save_model: SaveModel = None,
    keep_sensitive: KeepSensitive = False,
    seed: Seed = 0,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
) -> None:
    """Recommend new links that treat same-group and cross-group pairs alike."""
    settings: dict[str, Any] = {} if strength is None else {"strength": strength}
    if model == "predictor":
        if adjacency:
            raise BadParameter("--adjacency needs --model fairadj.")
        settings |= {"criterion": criterion, "cross_share": cross_share}
    elif criterion != "independence" or cross_share is not None or exempt_group or exempt_node:
        raise BadParameter("fairadj takes no other criterion, no cross share and no exemptions.")
    names = [LISTS, *REPORTS] + [f"adjacency.{adjacency}"] * bool(adjacency)
    grouping = options.grouping()

    from fairweave._compute.workers import use_dask

    with progress() as warnings, use_dask(scheduler):
        from fairweave import io, report

        inputs = [edges, options.nodes or edges]
        if out is not None:
            io.check_output(out, inputs=inputs, folder=True, names=names)
            check_model_path(save_model, inputs, [out, *(out / name for name in names)])
        log = logging.getLogger("fairweave")
        network, pairs = load_network(options, edges, weight, time)
        graph, nodes = network.adjacency, network.nodes
        X, decisions = _features(nodes, options.sensitive, features, exclude)
        groups, _, table = group_nodes(nodes, inputs[1], options.sensitive, grouping)
        table = replace(table, columns=decisions)
        if model == "predictor":
            settings |= _exemptions(exempt_group or [], exempt_node or [], groups, nodes)
        estimator = _estimator(model, **settings, random_state=seed, n_jobs=jobs)

        from fairweave.audit import audit_held_out, audit_lists, diagnose_graph

        held_out = audit_held_out(
            estimator, graph, X, sensitive_features=groups, time=network.times, random_state=seed
        )
        log.info("Learning from all edges")
        lists = estimator.fit(graph, X, sensitive_features=groups).recommend(k=k)
        of_lists = audit_lists(estimator, lists, k=k)
        log.info("Measuring the graph's structure")
        structure = diagnose_graph(graph, X, sensitive_features=groups)
        findings = report.LinkFindings(held_out, of_lists, structure)

        used = {"model": model, **estimator.get_params()}
        del used["n_jobs"]
        if "exempt_nodes" in used:
            used["n_exempt_nodes"] = len(used.pop("exempt_nodes"))  # A report names no individual.
        result = report.LinksReport(pairs, table, used, findings, tuple(warnings))
        kept = nodes.columns(groups.columns) if keep_sensitive else []
        contents: dict[str, Any] = {LISTS: io.csv_bytes(io.lists_frame(lists, nodes.ids, kept))}
        if adjacency:
            contents[names[-1]] = io.graph_writer(names[-1], estimator.adjacency_, ids=nodes.ids)
        if save_model is not None:
            ids = nodes.ids.to_list()
            bundle = io.Bundle(estimator, None, groups.columns, nodes.id_column, node_ids=ids)
            io.write_output(save_model, io.model_bytes(bundle))
        written = write_folder(out, result, contents)
    saved = f"Wrote {save_model}. It holds each node's id and group: guard it like the data."
    show(result, written, saved if save_model else "")


def _features(
    nodes: "Nodes", sensitive: list[str], features: list[str] | None, exclude: list[str] | None
) -> "tuple[Any, tuple[Decision, ...]]":
    """Return the features asked for, which never include the groups or the id."""
    from fairweave.workflows import node_features

    if (table := nodes.table) is None or features == ["none"]:
        return None, ()
    wanted, reserved = (
        table.columns(features),
        {nodes.id_column, *map(table.column, sensitive)},
    )
    if refused := [name for name in wanted if name in reserved]:
        raise InputError(f"{refused[0]!r} is the id or a group, and so cannot be a feature.")
    unwanted = reserved | set(table.columns(exclude))
    columns = [
        name for name in dict.fromkeys(wanted or table.frame.columns) if name not in unwanted
    ]
    return node_features(nodes, columns, forced=bool(wanted))


def _exemptions(labels: list[str], ids: list[str], groups: "Groups", nodes: "Nodes") -> dict:
    from fairweave._inputs.wording import find_name

    return {
        "exempt_groups": [find_name(label, groups.names, "group") for label in labels],
        "exempt_nodes": sorted(set(nodes.numbers(ids).tolist())),
    }


def _estimator(model: str, **settings: Any) -> "LinkModel":
    if model == "predictor":
        from fairweave.links import FairLinkPredictor

        return FairLinkPredictor(**settings)
    try:
        from fairweave.links.fairadj import FairAdj
    except ImportError as error:
        raise InputError(str(error)) from error
    return FairAdj(**settings)
