"""The list of commands, and the one place where errors become messages."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Annotated, Any

import typer

from fairweave import __version__
from fairweave._compute.termination import unwinding_on_termination
from fairweave.cli._console import say
from fairweave.cli._flags import as_flag, declare_flags_on_demand
from fairweave.cli._help import CommandGroup, SectionedCommand, with_option_groups
from fairweave.cli._sklearn_import import with_sklearn
from fairweave.errors import InputError, OptionError

BAD_INPUT = 1
BAD_OPTION = 2

# Each command's module, in the order of the help. Its function has the command's name.
_MODULES = {
    "demo": "_demo",
    "cluster": "_cluster",
    "assign": "_assign",
    "graph": "_graph",
    "links": "_links",
    "recommend": "_recommend",
    "rerank": "_rerank",
    "repair": "_repair",
    "reproduce": "_reproduce",
    "audit clusters": "_audit",
    "audit links": "_audit",
    "audit lists": "_audit_lists",
}


def make_app(arguments: Sequence[str] = ()) -> typer.Typer:
    """Return the command line. If the `arguments` name a command, the others are not loaded."""
    named = [name for name in _MODULES if name.split() == list(arguments[: len(name.split())])]
    plain: dict[str, Any] = {"cls": CommandGroup, "rich_markup_mode": None}
    app = typer.Typer(**plain, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    audit = typer.Typer(**plain, help="Measure the bias in any tool's results.")
    app.add_typer(audit, name="audit")
    for name in named or _MODULES:
        module = import_module(f"fairweave.cli.{_MODULES[name]}")
        command = with_option_groups(getattr(module, name.replace(" ", "_")))
        if name.startswith("audit "):
            audit.command(name.removeprefix("audit "), cls=SectionedCommand)(command)
        else:
            app.command(name, cls=SectionedCommand)(with_sklearn(command))
    return app


declare_flags_on_demand(make_app)  # A message may name a flag of another command.


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"fairweave {__version__}")
        raise typer.Exit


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
        # OpenBLAS's idle threads would otherwise spin for a tenth of a second on the cores we need.
        os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
        arguments = sys.argv[1:]
    with unwinding_on_termination(lambda name: _fail(f"Stopped by {name}.", BAD_INPUT)):
        return _run(arguments)


def _run(arguments: Sequence[str]) -> int:
    try:
        app = make_app(arguments)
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
