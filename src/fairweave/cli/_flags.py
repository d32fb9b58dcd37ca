"""How the command line spells the options that the library's messages name."""

from fairweave.errors import Option

# Any other option's flag is its Python name, with dashes.
_FLAG_NAMES = {
    "exempt_groups": "exempt-group",
    "exempt_nodes": "exempt-node",
    "mode": "weights",
    "n_clusters": "clusters",
    "n_components": "clusters",
    "n_jobs": "jobs",
    "n_neighbors": "neighbors",
    "n_seeds": "seeds",
    "random_state": "seed",
    "use_groups": "groups",
}


def as_flag(option: Option) -> str:
    """Return an option, with its value if it has one, as a user would type it.

    Examples
    --------
    >>> as_flag(Option("n_neighbors")), as_flag(Option("complete", "False"))
    ('--neighbors', '--no-complete')
    >>> as_flag(Option("affinity", "'fair_radius'"))
    '--affinity fair-radius'
    """
    name = _FLAG_NAMES.get(option.name, option.name.replace("_", "-"))
    if option.value in (None, "True"):
        return f"--{name}"
    if option.value == "None" or option == Option("weight", "False"):
        return f"--{name} none"
    if option.value == "False":
        return f"--no-{name}"
    value = str(option.value).strip("'\"")
    if option.name == "affinity":
        value = value.replace("_", "-")
    return f"--{name} {value}"
