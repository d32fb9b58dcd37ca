"""``fairweave demo``"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Option

from fairweave import workflows
from fairweave.cli._compile_ahead import compiling_ahead
from fairweave.cli._console import folder_line, progress, say, show

NEXT = (
    "Now on your own data:",
    "  fairweave cluster TABLE --sensitive COL --out DIR",
    "  fairweave links EDGES --nodes TABLE --sensitive COL --out DIR",
)


def demo(
    out: Annotated[Path | None, Option(metavar="DIR", help="Keep the results here.")] = None,
) -> None:
    """Compare fair and ordinary clusters and recommendations, on generated data."""
    with TemporaryDirectory() as scratch:
        _show_clusters(Path(scratch), out and out / "clusters")
        _show_links(Path(scratch), out and out / "links")
    for line in ("", *NEXT):
        say(line)


def _show_clusters(scratch: Path, out: Path | None) -> None:
    say("Clusters. In this generated table, income and hours give away each customer's gender.")
    from fairweave.datasets import make_biased_table

    path = scratch / "customers.csv"
    make_biased_table(random_state=0).write_csv(path)
    with progress(), compiling_ahead(n_jobs=-1):
        result = workflows.cluster(path, sensitive="gender", id="customer", out=out)
    show(result, folder_line(result, out))


def _show_links(scratch: Path, out: Path | None) -> None:
    import polars as pl

    from fairweave.datasets import make_biased_graph
    from fairweave.io.networks import write_graph

    say("")
    say("Links. In this generated network, members mostly befriend their own gender.")
    adjacency, groups, *_ = make_biased_graph(random_state=0)
    ids = [f"M{node:04}" for node in range(len(groups))]
    edges = scratch / "friends.csv"
    nodes = scratch / "members.csv"
    write_graph(edges, adjacency, ids=ids)
    pl.DataFrame({"member": ids, "gender": pl.Series(["man", "woman"])[groups]}).write_csv(nodes)
    with progress():
        result = workflows.links(edges, nodes=nodes, sensitive="gender", out=out)
    show(result, folder_line(result, out))
