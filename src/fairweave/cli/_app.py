"""The list of commands, and the one place where errors become messages."""

import atexit
import gc
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

import typer

from fairweave import __version__
from fairweave._compute.termination import unwinding_on_termination
from fairweave.cli._assign import assign
from fairweave.cli._audit import audit_clusters, audit_links
from fairweave.cli._audit_lists import audit_lists
from fairweave.cli._cluster import cluster
from fairweave.cli._console import say
from fairweave.cli._demo import demo
from fairweave.cli._flags import as_flag
from fairweave.cli._graph import graph
from fairweave.cli._help import SectionedCommand, with_option_groups
from fairweave.cli._links import links
from fairweave.cli._recommend import recommend
from fairweave.cli._repair import repair
from fairweave.cli._reproduce import reproduce
from fairweave.cli._rerank import rerank
from fairweave.cli._sklearn_import import with_sklearn
from fairweave.errors import InputError, OptionError

BAD_INPUT = 1
BAD_OPTION = 2

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (demo, cluster, assign, graph, links, recommend, rerank, repair, reproduce):
    app.command(cls=SectionedCommand)(with_sklearn(with_option_groups(command)))
audit = typer.Typer(rich_markup_mode=None, help="Measure the bias in any tool's results.")
audit.command("clusters", cls=SectionedCommand)(with_option_groups(audit_clusters))
audit.command("links", cls=SectionedCommand)(with_option_groups(audit_links))
audit.command("lists", cls=SectionedCommand)(with_option_groups(audit_lists))
app.add_typer(audit, name="audit")


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"fairweave {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Measure and remove group bias in graphs. Start with: fairweave demo"""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, by default the one in ``sys.argv``, and return the exit status."""
    if arguments is None:
        # The process is ours. Collecting among the libraries' objects takes a third of a short run.
        gc.set_threshold(1_000_000)
        atexit.register(gc.freeze)
        arguments = sys.argv[1:]
    with unwinding_on_termination(lambda name: _fail(f"Stopped by {name}.", BAD_INPUT)):
        return _run(arguments)


def _run(arguments: Sequence[str]) -> int:
    try:
        return app(list(arguments) or ["--help"], prog_name="fairweave", standalone_mode=False) or 0
    except typer.TyperException as error:
        return _fail(error.format_message(), error.exit_code)
    except OptionError as error:
        return _fail(error.worded(as_flag), BAD_OPTION)
    except InputError as error:
        return _fail(error.worded(as_flag), BAD_INPUT)
    except MemoryError:
        return _fail("There is not enough memory. Try fewer rows or fewer neighbors.", BAD_INPUT)
    except OSError as error:  # Such as a full disk under standard output or a temporary file.
        _drop_unwritable_output()
        place = f": {error.filename!r}" if error.filename else ""
        return _fail(f"{error.strerror or error}{place}.", BAD_INPUT)


def _drop_unwritable_output() -> None:
    """Close standard output if it cannot be flushed. Python would try again at exit, noisily."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            sys.stdout.close()


def _fail(message: str, status: int) -> int:
    say(f"Error: {message}", "red", stderr=True)
    return status
