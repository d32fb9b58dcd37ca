"""The manual's examples run and print what it shows, its names exist, and its links are whole."""

import re
from importlib import import_module

import pytest

import fairweave
from scripts.refresh_manual import (
    PAGES,
    ROOT,
    RUN_PAGES,
    Excerpt,
    Picture,
    first_stale_line,
    refreshed,
    run_page,
)


@pytest.mark.parametrize("page", RUN_PAGES, ids=lambda page: page.name)
def test_the_examples_run_and_print_what_the_page_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for result in run_page(page):
        if isinstance(result, Picture):
            assert any(axes.has_data() for axes in result.figure.axes), result.path.name
        else:
            assert first_stale_line(result) is None, "\n".join(result.printed)


@pytest.mark.parametrize(
    ("shown", "stale"),
    [
        (["Rows  1,000", "", "Gap 0.3"], None),
        (["Rows 1,010", "Gap 0.5"], None),
        (["Rows 1,200"], "Rows 1,200"),
        (["Gap 0.7"], "Gap 0.7"),
        (["Lines 1,000"], "Lines 1,000"),
        (["Gap 0.3", "Rows 1,000"], "Rows 1,000"),
    ],
)
def test_an_excerpt_keeps_the_words_the_order_and_nearly_the_numbers(shown, stale):
    assert first_stale_line(Excerpt(0, 0, shown, ["Rows 1,000", "Left out", "Gap 0.3"])) == stale


def test_refreshing_an_excerpt_renews_its_numbers_and_adds_no_line():
    excerpt = Excerpt(0, 0, ["Rows 7", "", "Gap 9.9"], ["Rows 1,000", "Left out", "Gap 0.3"])
    assert refreshed(excerpt) == "Rows 1,000\n\nGap 0.3\n"


def test_the_reference_names_what_exists():
    text = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert [name for name in fairweave.__all__ if f"`{name}`" not in text] == []
    for package, name in re.findall(r"`([a-z]+)\.(\w+)`", text):
        assert hasattr(import_module(f"fairweave.{package}"), name)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
