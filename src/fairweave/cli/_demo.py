"""``fairweave demo``"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Option

from fairweave.cli import _cluster
from fairweave.cli._console import say
from fairweave.cli._table import TableOptions


def demo(
    out: Annotated[Path | None, Option(metavar="DIR", help="Keep the results here.")] = None,
) -> None:
    """Compare fair and ordinary clusters on a generated table."""
    say("In this generated table, income and hours give away each customer's gender.")
    from fairweave.datasets import make_biased_table

    with TemporaryDirectory() as scratch:
        path = Path(scratch, "customers.csv")
        make_biased_table(random_state=0).write_csv(path)
        source = TableOptions(path, sensitive=["gender"], id="customer")
        _cluster.run(source, out, n_clusters=3, random_state=0)
    say("Now on your own table: fairweave cluster TABLE --sensitive COL --clusters 3 --out DIR")
