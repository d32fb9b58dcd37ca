"""How commands are shown to typer: options from dataclasses, and help under headings."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

from typer import Option
from typer.core import TyperArgument, TyperCommand


def under(heading: str) -> Callable[..., Any]:
    """Return a maker of options that the help lists under `heading`."""
    return lambda help, *names, **more: Option(*names, help=help, rich_help_panel=heading, **more)


class Sectioned(TyperCommand):
    """Keeps the headings in plain help. Typer's own need rich, which is slow to load."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for each in self.get_params(ctx):
            usual = "Arguments" if isinstance(each, TyperArgument) else "Options"
            if record := each.get_help_record(ctx):
                heading = getattr(each, "rich_help_panel", None) or usual
                sections.setdefault(heading, []).append(record)
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records, col_max=24)


def flattened(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of each parameter that is a dataclass, in its place."""
    own = inspect.signature(command).parameters
    fields = {
        name: inspect.signature(each.annotation).parameters
        for name, each in own.items()
        if hasattr(each.annotation, "__dataclass_fields__")
    }

    @wraps(command)
    def run(**values: Any) -> None:
        gathered = {
            name: own[name].annotation(**{field: values.pop(field) for field in names})
            for name, names in fields.items()
        }
        command(**gathered, **values)

    flat = (each for name in own for each in fields.get(name, {name: own[name]}).values())
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in flat]
    parameters.sort(key=lambda each: each.default is not each.empty)
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
