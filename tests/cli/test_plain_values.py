"""The quick conversion of values must agree with typer's own, which it stands in front of."""

import pytest
import typer

from fairweave.cli._app import make_app

VALUES = ["", "0", "-1", "3", "007", "0.5", "1.5", "1.0", "1e-2", "nan", "٣", "auto", "csv", "."]


def outcome(validator, value, parameter):
    try:
        found = validator.coerce(value, param=parameter, ctx=None)
    except typer.BadParameter as error:
        return error.message
    return type(found), repr(found)


def test_every_option_gets_the_value_or_the_message_that_typer_gives():
    root = typer.main.get_command(make_app())
    context = typer.Context(root)
    commands = [*root.commands.values(), *root.commands["audit"].commands.values()]
    parameters = {each.name: each for command in commands for each in command.get_params(context)}
    if not hasattr(parameters["out"], "get_runtime_param"):
        pytest.skip("This version of typer converts all values itself.")
    assert len(parameters) > 80
    for parameter in parameters.values():
        theirs = type(parameter).get_runtime_param(parameter)
        values = [[value, "b"] for value in VALUES] if parameter.multiple else VALUES
        for value in (*values, parameter.default):
            expected = outcome(theirs, value, parameter)
            assert outcome(parameter.get_runtime_param(), value, parameter) == expected, parameter
