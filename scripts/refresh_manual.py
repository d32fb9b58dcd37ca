"""Run the manual's examples, and bring the output and the pictures in its pages up to date.

    python scripts/refresh_manual.py [PAGE ...]

A page's ``python`` and ``sh`` blocks run in order, in an empty folder, and share their variables.
A ``text`` block holds some of the lines that the code before it printed. A picture from
``pictures/`` is the figure that the code before it drew. tests/test_docs.py checks the pages with
the same functions.
"""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import chdir, redirect_stderr, redirect_stdout
from functools import partial
from io import BytesIO, StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import matplotlib.pyplot as plt
from matplotlib.figure import Figure
from PIL import Image

from fairweave.cli import main

ROOT = Path(__file__).parents[1]
# These pages show fragments, which need the reader's own files or variables.
NOT_RUN = {
    "baselines.md",
    "benchmarks.md",
    "breadth.md",
    "commands.md",
    "datasets.md",
    "drift.md",
    "fairadj.md",
    "files.md",
    "images.md",
    "link-methods.md",
    "lists.md",
    "models.md",
    "reports.md",
    "reproduction-clustering.md",
    "reproduction-links.md",
    "scale.md",
}
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RUN_PAGES = [page for page in PAGES if page.name not in NOT_RUN]

BLOCK_OR_PICTURE = re.compile(
    r"^```(?P<language>\w*)\n(?P<body>.*?)^```$|\]\((?P<picture>pictures/[\w-]+\.png)\)",
    re.MULTILINE | re.DOTALL,
)
# A change such as "-4% ±6" is mostly noise, so it is not compared.
NOISY_CHANGE = re.compile(r"[-+]?\d+% ±\d+")
NUMBER = re.compile(r"-?\d+(?:,\d{3})*(?:\.\d+)?")
# Rounding differs between processors and between versions of the libraries, and training
# magnifies that. A number may be off by the larger of these two.
RELATIVE_TOLERANCE = 0.1
LAST_DIGIT_TOLERANCE = 3


class Excerpt(NamedTuple):
    """The lines that a page shows between two positions, and all that its code printed."""

    start: int
    end: int
    shown: list[str]
    printed: list[str]


class Picture(NamedTuple):
    """The file that a page shows, and the figure that its code drew."""

    path: Path
    figure: Figure


def run_page(page: Path) -> Iterator[Excerpt | Picture]:
    """Run a page's code in the working folder, and yield each result that the page shows."""
    plt.switch_backend("agg")
    variables = {}
    printed = []
    for match in BLOCK_OR_PICTURE.finditer(page.read_text(encoding="utf-8")):
        if match["picture"]:
            yield Picture(page.parent / match["picture"], plt.gcf())
            plt.close()
        elif match["language"] == "text":
            yield Excerpt(*match.span("body"), match["body"].splitlines(), printed)
        elif match["language"] in ("python", "sh"):
            printed = run_block(match["language"], match["body"], variables)


def run_block(language: str, code: str, variables: dict) -> list[str]:
    """Run Python code or commands, and return the lines that they print."""
    output = StringIO()
    with redirect_stdout(output), redirect_stderr(output), patch.dict(os.environ, COLUMNS="100"):
        if language == "python":
            exec(code, variables)
        else:
            for command in code.replace("\\\n", "").splitlines():
                _, *arguments = shlex.split(command, comments=True)
                stated = re.search(r"# exits with (\d+)", command)
                expected_status = int(stated[1]) if stated else 0
                assert main(arguments) == expected_status, f"{command}\n{output.getvalue()}"
    return [line.rstrip() for line in output.getvalue().splitlines()]


def wording(line: str) -> list[str]:
    """Return a line's words, without its numbers and the widths of its tables."""
    return re.sub("─+", "─", NUMBER.sub("#", NOISY_CHANGE.sub("±", line))).split()


def is_close(shown: str, printed: str) -> bool:
    """Say whether two numbers differ by no more than they may from one machine to another."""
    shown_value, printed_value = (float(text.replace(",", "")) for text in (shown, printed))
    n_decimals = len(shown.partition(".")[2])
    absolute = LAST_DIGIT_TOLERANCE * 10**-n_decimals
    difference = round(abs(shown_value - printed_value), n_decimals)
    return difference <= max(absolute, RELATIVE_TOLERANCE * abs(shown_value))


def agrees(shown: str, printed: str) -> bool:
    """Say whether two lines have the same words, and nearly the same numbers."""
    numbers = (NUMBER.findall(NOISY_CHANGE.sub("±", line)) for line in (shown, printed))
    return wording(shown) == wording(printed) and all(map(is_close, *numbers))


def distance(shown: str, printed: str) -> tuple[bool, bool]:
    """Rank lines of equal wording: those that agree first, then those with the same first word."""
    return not agrees(shown, printed), shown.split()[0] != printed.split()[0]


def first_stale_line(excerpt: Excerpt) -> str | None:
    """Return the first line shown that was not printed, or not in that order."""
    remaining = iter(excerpt.printed)
    for line in filter(None, excerpt.shown):
        if not any(agrees(line, printed) for printed in remaining):
            return line
    return None


def refreshed(excerpt: Excerpt) -> str:
    """Return the excerpt with today's numbers. A change of wording has to be made by hand."""
    lines = []
    remaining = excerpt.printed
    for line in excerpt.shown:
        if not line:
            lines.append(line)
            continue
        alike = [printed for printed in remaining if wording(printed) == wording(line)]
        if not alike:
            sys.exit("\n".join([*excerpt.printed, "", "The output above lacks this line:", line]))
        current = min(alike, key=partial(distance, line))
        lines.append(current)
        remaining = remaining[remaining.index(current) + 1 :]
    return "".join(f"{line}\n" for line in lines)


def save(picture: Picture) -> None:
    """Write the figure with a small palette, which takes a third of the bytes."""
    full_color = BytesIO()
    picture.figure.savefig(full_color, format="png", dpi=110, bbox_inches="tight")
    image = Image.open(full_color).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE)
    image.save(picture.path, optimize=True)


def refresh(page: Path) -> None:
    """Rewrite a page's excerpts and pictures."""
    with TemporaryDirectory() as folder, chdir(folder):
        results = list(run_page(page))
    text = page.read_text(encoding="utf-8")
    for result in reversed(results):  # From the end, so that earlier positions stay valid.
        if isinstance(result, Picture):
            save(result)
        else:
            text = text[: result.start] + refreshed(result) + text[result.end :]
    page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    for page in [Path(name).resolve() for name in sys.argv[1:]] or RUN_PAGES:
        print(page.name)
        refresh(page)
