"""Phrases for notes and messages, and the loose matching of names and labels that users type.

Users' text is always quoted, which also escapes control codes.
"""

from collections.abc import Sequence
from difflib import get_close_matches
from unicodedata import normalize

from fairweave.errors import InputError


def counted(count: int, noun: str) -> str:
    """Return a phrase such as "1 row" or "2,000 rows"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(texts: Sequence[str], most: int = 5) -> str:
    """Quote the first few texts, shortened, and count the others."""
    shortened = (text if len(text) <= 60 else text[:57] + "..." for text in texts[:most])
    shown = ", ".join(map(repr, shortened))
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def fold(text: str) -> str:
    """Return what is left of a name when case and surrounding spaces do not count."""
    return text.strip().casefold()


def fold_label(text: str) -> str:
    """Return the key under which the spellings of one group or category are equal.

    Case, surrounding spaces, a final full stop and Unicode's compatibility forms do not count.

    Examples
    --------
    >>> fold_label(" Female.") == fold_label("FEMALE")
    True
    """
    return fold(normalize("NFKC", text)).removesuffix(".")


def find_name(typed: str, names: Sequence[str], kind: str) -> str:
    """Return the one of `names` that the user meant, or suggest the nearest.

    `kind` is the noun for the message, such as "column".
    """
    if typed in names:
        return typed
    alike = [name for name in names if fold(name) == fold(typed)]
    if len(alike) == 1:
        return alike[0]
    if alike:
        raise InputError(f"{typed!r} could be any of {listed(alike)}. Type it exactly.")
    folded = {fold(name): name for name in names}
    near = get_close_matches(fold(typed), folded, n=1)
    hint = f"Did you mean {folded[near[0]]!r}?" if near else f"There are {listed(names, 20)}."
    raise InputError(f"There is no {kind} {typed!r}. {hint}")
