"""Converting the options' plainly valid values without pydantic.

typer imports pydantic and builds a validator for each option, which takes a fifth of a short
command. Any value that is not plainly valid still goes to typer, so its rules and messages stay.
"""

import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

_NUMBERS = {int: re.compile(r"-?[0-9]{1,18}"), float: re.compile(r"-?[0-9]{1,18}(\.[0-9]+)?")}


class PlainValues:
    """A mixin for typer's commands and groups. A version without these validators is left alone."""

    def get_params(self, ctx: Any) -> Any:
        parameters = super().get_params(ctx)  # type: ignore[misc]
        for each in parameters:
            if hasattr(each, "get_runtime_param"):
                build_validator = partial(type(each).get_runtime_param, each)
                each.get_runtime_param = partial(_Converter, build_validator)
        return parameters


class _Converter:
    def __init__(self, build_validator: Callable[[], Any]) -> None:
        self.build_validator = build_validator

    def coerce(self, value: Any, param: Any, ctx: Any) -> Any:
        """Return the value in the parameter's type, as typer's own method of this name does."""
        if value is None:
            return None
        try:
            return _converted(value, param.type_descriptor)
        except Exception:  # typer finds the same fault, if it is one, and words it.
            return self.build_validator().coerce(value, param=param, ctx=ctx)


def _converted(value: Any, descriptor: Any) -> Any:
    """Return a plainly valid value in the type that the `descriptor` names, and raise otherwise."""
    kind = descriptor.validation_annotation
    rules = descriptor.parameter_info
    if rules.parser is not None:
        return rules.parser(value)
    if kind is str and isinstance(value, str):
        return value
    if kind == list[str] and isinstance(value, list | tuple):
        return list(value)
    if get_origin(kind) is Literal and value in get_args(kind):
        return value
    if kind is Path and value and (os.access(value, os.R_OK) or not Path(value).exists()):
        return Path(value)
    if kind in _NUMBERS and _NUMBERS[kind].fullmatch(str(value)):
        number = kind(value)
        is_too_low = rules.min is not None and number < rules.min
        is_too_high = rules.max is not None and number > rules.max
        if not (is_too_low or is_too_high):
            return number
    raise ValueError(value)
