"""MkDocs hooks for the pages that docs/ does not hold: the start page and the API reference.

The start page is the README. The reference has a page for each package, made from the docstrings
of the names in the first column of docs/api.md's tables.
"""

import re
from collections import defaultdict
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
FIRST_CELL = re.compile(r"^\| `[^|]*", re.MULTILINE)
NAME = re.compile(r"`([\w.]+)`")
STYLE = """
.md-grid { max-width: 74rem; } /* Room for code of 100 columns. */
.md-typeset :is(p, li, td) > code { display: inline-block; } /* No break within "--flag". */
"""


def names_by_package() -> dict[str, list[str]]:
    """Return the full names that docs/api.md lists, in its order."""
    packages = defaultdict(list)
    for cell in FIRST_CELL.findall((ROOT / "docs/api.md").read_text(encoding="utf-8")):
        for name in NAME.findall(cell):
            full_name = f"fairweave.{name}"
            packages[full_name.rpartition(".")[0]].append(full_name)
    return packages


def on_config(config):
    """List the packages' pages in the last section of the navigation."""
    (pages,) = config.nav[-1].values()
    pages.extend(f"api-{package}.md" for package in names_by_package())


def on_files(files, config):
    """Add the start page, the licence that it links to, a style, and the packages' pages."""
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    pages = {
        "index.md": readme.replace("](docs/", "](").replace("](LICENSE)", "](LICENSE.txt)"),
        "site.css": STYLE,
        "LICENSE.txt": (ROOT / "LICENSE").read_text(encoding="utf-8"),
    }
    for package, names in names_by_package().items():
        entries = "".join(f"\n::: {name}\n" for name in names)
        pages[f"api-{package}.md"] = f"# {package}\n{entries}"
    for name, content in pages.items():
        files.append(File.generated(config, name, content=content))


def on_page_markdown(markdown, page, **_):
    """Link each name of docs/api.md to its entry."""
    if page.file.src_uri != "api.md":
        return markdown
    return FIRST_CELL.sub(lambda cell: NAME.sub(r"[`\1`][fairweave.\1]", cell[0]), markdown)
