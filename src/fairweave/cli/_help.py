"""How commands are shown to typer: options from dataclasses, and help under headings."""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Any

from typer import Option
from typer.core import TyperArgument, TyperCommand, TyperGroup

from fairweave.cli._flags import declare_flags
from fairweave.cli._plain_values import PlainValues


def under(heading: str) -> Callable[..., Any]:
    """Return a maker of options that the help lists under `heading`."""
    return lambda help, *names, **more: Option(*names, help=help, rich_help_panel=heading, **more)


class CommandGroup(PlainValues, TyperGroup):
    """A list of commands."""


class SectionedCommand(PlainValues, TyperCommand):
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


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take dataclasses of options. Typer sees their fields in their place."""
    groups: dict[str, Any] = {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += inspect.signature(groups[name]).parameters.values()
        else:
            parameters.append(parameter)

    @wraps(command)
    def run(**values: Any) -> None:
        instances = {
            name: group(**{field.name: values.pop(field.name) for field in fields(group)})
            for name, group in groups.items()
        }
        command(**instances, **values)

    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]
    parameters.sort(key=lambda each: each.default is not each.empty)  # Required ones come first.
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    declare_flags(run.__annotations__)
    return run
