"""``fairweave demo``"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Option

from fairweave.cli import _cluster, _links
from fairweave.cli._console import say
from fairweave.cli._network import PairOptions
from fairweave.cli._table import TableOptions

NEXT = (
    "Now on your own data:",
    "  fairweave cluster TABLE --sensitive COL --clusters 3 --out DIR",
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
    source = TableOptions(table=path, sensitive=["gender"], id="customer")
    _cluster.run(source, out, n_clusters=3, random_state=0)


def _show_links(scratch: Path, out: Path | None) -> None:
    import polars as pl

    from fairweave.datasets import make_biased_graph
    from fairweave.io import write_graph

    say("")
    say("Links. In this generated network, members mostly befriend their own gender.")
    adjacency, groups, *_ = make_biased_graph(random_state=0)
    ids = [f"M{node:04}" for node in range(len(groups))]
    edges, nodes = scratch / "friends.csv", scratch / "members.csv"
    write_graph(edges, adjacency, ids=ids)
    pl.DataFrame({"member": ids, "gender": pl.Series(["man", "woman"])[groups]}).write_csv(nodes)
    _links.links(PairOptions(nodes=nodes, sensitive=["gender"]), edges, out)
