"""How the command line spells the options that the library's messages name."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from typer import Context

from fairweave.errors import Option

# Any other option's flag is its Python name, with dashes.
_FLAG_NAMES = {
    "exempt_groups": "exempt-group",
    "exempt_nodes": "exempt-node",
    "fair_embedding": "spectral",
    "mode": "weights",
    "n_clusters": "clusters",
    "n_components": "clusters",
    "n_jobs": "jobs",
    "n_neighbors": "neighbors",
    "n_seeds": "seeds",
    "random_state": "seed",
    "sample_weight": "row-weight",
    "size_max": "sizes",
    "size_min": "sizes",
    "use_groups": "groups",
}
# For these, "none" is False in Python.
_TAKE_NONE = ("weight", "time", "row_weight", "together", "apart", "max_shown", "label")
_declared: set[str] = set()
_pending: list[Callable[[], object]] = []


def declare_flags(parameters: Iterable[str]) -> None:
    """Note the flags of a command, given the names of its parameters."""
    _declared.update(name.replace("_", "-") for name in parameters)


def declare_flags_on_demand(declare: Callable[[], object]) -> None:
    """Call `declare` once a message names an option that no command has declared so far."""
    _pending.append(declare)


def only_typed(context: Context, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keywords whose flags the user typed, even if with their default values."""
    typed = {}
    for name, value in keywords.items():
        source = context.get_parameter_source(_flag_name(name).replace("-", "_"))
        if source is not None and source.name == "COMMANDLINE":
            typed[name] = value
    return typed


def _flag_name(python_name: str) -> str:
    return _FLAG_NAMES.get(python_name, python_name.replace("_", "-"))


def as_flag(option: Option) -> str:
    """Return an option, with its value if it has one, as a user would type it.

    An option that no command has keeps its Python name.

    Examples
    --------
    >>> as_flag(Option("n_neighbors")), as_flag(Option("complete", "False"))
    ('--neighbors', '--no-complete')
    >>> as_flag(Option("affinity", "'fair_radius'"))
    '--affinity fair-radius'
    >>> as_flag(Option("learning_rate"))
    'learning_rate'
    """
    if option == Option("intersections", "False"):
        return "--separately"
    name = _flag_name(option.name)
    while name not in _declared and _pending:
        _pending.pop()()
    if name not in _declared:
        return str(option)
    if option.value in (None, "True"):
        return f"--{name}"
    if option.value == "None" or (option.value == "False" and option.name in _TAKE_NONE):
        return f"--{name} none"
    if option.value == "False":
        return f"--no-{name}"
    value = str(option.value).strip("'\"")
    if option.name == "affinity":
        value = value.replace("_", "-")
    return f"--{name} {value}"
