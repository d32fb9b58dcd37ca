"""Which mark stands between the cells of a text file."""

import re
from itertools import islice

from fairweave._inputs.wording import listed
from fairweave.errors import InputError, Option
from fairweave.io.tables._charset import first_characters

# In order of preference: where semicolons and commas both fit, the commas are decimal.
SEPARATORS = {
    "\t": "tabs",
    "::": "double colons",
    ";": "semicolons",
    "|": "bars",
    ",": "commas",
    " ": "spaces",
}
# The sniffer and the parser take one ASCII character, so this one replaces any other separator.
STAND_IN = "\x1f"
SPACED_COMMENT = r"(?m)^(?:[#%]|%%\S*|#+)(?:[ \t].*)?$"
QUOTED_CELL = re.compile(r'"(?<![^\n\t:;|, ]")(?:[^"]++|""|(?<=\\)"(?![\n\t:;|, ]))*+"')
SAMPLE_CHARACTERS = 2**18
SAMPLE_LINES = 100


def check_separator(separator: str | None) -> None:
    """Refuse a separator that no file can have."""
    if separator is not None and (not separator or set(separator) & set('"\r\n')):
        raise InputError(Option("separator"), f" must be a mark such as ';', not {separator!r}.")


def find_separator(data: bytes) -> str:
    """Return the separator. A file of one column counts as separated by commas."""
    lines = _sample_lines(data)
    candidates = [mark for mark in SEPARATORS if _is_frequent(mark, lines)]
    if not candidates or (candidates == [" "] and _are_labels(lines)):
        return ","
    # Most files leave no doubt, and so need not wait a tenth of a second for CleverCSV to load.
    even = [mark for mark in candidates if len({line.count(mark) for line in lines}) == 1]
    if len(candidates) == 1 or (even and even != [" "]):
        return (even or candidates)[0]

    import clevercsv

    marks = {mark.replace("::", STAND_IN): mark for mark in candidates}
    sample = "\n".join(lines).replace("::", STAND_IN)
    dialect = clevercsv.Detector().detect(sample, delimiters=marks)
    if dialect is None or dialect.delimiter not in marks:
        raise InputError(
            f"Its cells could be separated by any of {listed(candidates)}. Give the ",
            Option("separator"),
            ".",
        )
    return marks[dialect.delimiter]


def _sample_lines(data: bytes) -> list[str]:
    """Return the first lines without comments, padding or the content of quoted cells."""
    sample = first_characters(data, SAMPLE_CHARACTERS).replace("\0", "")
    if "#" in sample or "%" in sample:
        sample = re.sub(SPACED_COMMENT, "", sample)
    if '"' in sample:
        sample = QUOTED_CELL.sub("text", sample)
    lines = (line[0] for line in re.finditer(".+", sample) if line[0].strip())
    first_lines = [_without_padding(line) for line in islice(lines, SAMPLE_LINES)]
    if 2 * sum("\t" in line for line in first_lines) <= len(first_lines):
        return [line.replace("\t", " ") for line in first_lines]  # Such tabs only align.
    return first_lines


def _without_padding(line: str) -> str:
    if " " not in line:
        return line
    return re.sub(r" (?=[\t;|,])|(?<=[\t;|,]) ", "", re.sub("  +", " ", line)).strip(" ")


def _is_frequent(mark: str, lines: list[str]) -> bool:
    """Return whether enough lines hold `mark`. Titles and remarks lack it, but they have spaces."""
    least_share = 2 / 3 if mark == " " else 1 / 3
    return sum(mark in line for line in lines) > least_share * len(lines)


def _are_labels(lines: list[str]) -> bool:
    """Return whether the lines are one word above a few recurring values, such as "Cluster 1"."""
    return " " not in lines[0] and 2 * len(set(lines[1:])) < len(lines)
