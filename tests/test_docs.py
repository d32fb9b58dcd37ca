"""The manual's examples run, its names exist, and its links lead somewhere."""

import re
import shlex
from importlib import import_module
from pathlib import Path

import pytest

import fairweave
from fairweave.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize(
    "name",
    [
        "docs/clustering.md",
        "docs/constraints.md",
        "docs/links.md",
        "docs/workflows.md",
        "README.md",
    ],
)
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    variables = {}
    for language, code in blocks(ROOT / name):
        if language == "python":
            exec(code, variables)
        elif name != "README.md":
            for line in code.splitlines():
                assert main(shlex.split(line)[1:]) == 0, line
    assert "fairweave" in variables


def test_the_reference_names_what_exists():
    text = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert [name for name in fairweave.__all__ if f"`{name}`" not in text] == []
    for package, name in re.findall(r"`([a-z]+)\.(\w+)`", text):
        assert hasattr(import_module(f"fairweave.{package}"), name)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
