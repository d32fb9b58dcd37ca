"""The docstrings' examples run, and the public names are documented in full."""

import doctest
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest

import fairweave

SOURCE = Path(fairweave.__file__).parent
WITH_EXAMPLES = [
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts)
    for path in sorted(SOURCE.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]
REFERENCE = (Path(__file__).parents[1] / "docs/api.md").read_text(encoding="utf-8")
PUBLIC = [("fairweave", name) for name in fairweave.__all__] + [
    (f"fairweave.{package}", name) for package, name in re.findall(r"`([a-z]+)\.(\w+)`", REFERENCE)
]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_run(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    results = doctest.testmod(import_module(module), optionflags=flags, verbose=False)
    assert results.failed == 0


def test_public_functions_show_their_result_and_an_example():
    lacking = []
    for package, name in PUBLIC:
        function = getattr(import_module(package), name)
        if inspect.isfunction(function):
            text = inspect.getdoc(function)
            has_result = inspect.signature(function).return_annotation not in (None, "None")
            if "Examples\n" not in text:
                lacking.append((name, "Examples"))
            if has_result and not re.search(r"^(Returns|Yields)$", text, re.M):
                lacking.append((name, "Returns"))
    assert lacking == []
