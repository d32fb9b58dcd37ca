"""The rules for the labels of one sensitive column, the same in Python and in files."""

from collections import Counter
from collections.abc import Collection, Sequence
from unicodedata import normalize

import numpy as np

from fairweave._inputs.wording import fold_label
from fairweave.errors import InputError, Option

UNKNOWN = "unknown"
MISSING = ["?", "nan", "NaN", "#N/A"]  # The texts that stand for a missing cell of any type.

FEW_LABELS = 10  # So many groups are accepted, however few the rows.
MANY_NUMBERS = 20  # More numbers than this, if any has decimals, are amounts.

_FOR_PROBABILITIES = (
    "To cluster, or to audit clusters or scores, give a column for each group: as "
    "Probabilities(frame), or in a command or workflow with ",
    Option("probabilities"),
    ". For other jobs, give each row's most likely group.",
)


def usual_spellings(
    labels: Sequence[str], counts: np.ndarray, fitted: Collection[str] = ()
) -> list[str]:
    """Return the spelling to use for each label, given the number of rows that hold it.

    Labels that `fold_label` makes equal get their commonest spelling, and `MISSING` is unknown.
    A model's `fitted` labels come first, and stay apart: the first release told "a" from "A".

    Examples
    --------
    >>> usual_spellings(["?", "Male", "male "], np.array([1, 2, 1]))
    ['unknown', 'Male', 'Male']
    """
    tidy = [normalize("NFKC", label.strip()) for label in labels]
    tidy = [UNKNOWN if label in MISSING else label for label in tidy]
    totals: Counter[str] = Counter()
    for label, count in zip(tidy, counts.tolist(), strict=True):
        totals[label] += count
    usual: dict[str, str] = {}
    for label in (UNKNOWN, *sorted(fitted), *sorted(totals, key=lambda x: (-totals[x], x))):
        usual.setdefault(fold_label(label), label)
    return [
        typed if typed in fitted else usual[fold_label(label)]
        for typed, label in zip(labels, tidy, strict=True)
    ]


def check_makes_groups(labels: Sequence[str], counts: np.ndarray, name: str | None) -> None:
    """Refuse a column that is empty throughout, holds amounts, or is nearly unique."""
    n_known = sum(n for label, n in zip(labels, counts.tolist(), strict=True) if label != UNKNOWN)
    if counts.any() and not n_known:
        raise InputError(f"{_subject(name)} is empty or unknown in every row, so it has no groups.")
    check_not_amounts(labels, name)
    n_labels = len(labels) - (UNKNOWN in labels)
    if n_labels > max(FEW_LABELS, n_known / 2):
        raise _too_many(name, f"{n_labels:,} different values in {n_known:,} rows")


def check_not_amounts(labels: Sequence[str], name: str | None) -> None:
    """Refuse many different numbers, unless all are whole and so may be codes."""
    numbers = numbers_among(labels)
    if len(numbers) > MANY_NUMBERS and (numbers % 1 != 0).any():
        raise _too_many(name, f"{len(numbers):,} different numbers")


def check_not_probabilities(group_labels: Sequence[Sequence[str]]) -> None:
    """Refuse several columns of fractions that add up to 1, given each distinct row's labels."""
    complete = [labels for labels in group_labels if UNKNOWN not in labels]
    if not complete or len(complete[0]) < 2:
        return
    shares = np.array([[_as_number(label) for label in labels] for labels in complete])
    if not ((shares >= 0) & (shares <= 1)).all():
        return
    rounding = 0.01 * shares.shape[1]
    if (shares % 1 != 0).any() and (abs(shares.sum(axis=1) - 1) <= rounding).all():
        raise InputError(
            "The sensitive columns hold probabilities, not groups. ", *_FOR_PROBABILITIES
        )


def numbers_among(labels: Sequence[str]) -> np.ndarray:
    """Return the finite numbers that some of the labels spell."""
    numbers = np.array([_as_number(label) for label in labels])
    return numbers[np.isfinite(numbers)]


def _as_number(label: str) -> float:
    try:
        return float(label.replace(",", "."))
    except ValueError:
        return np.nan


def _subject(name: str | None) -> str:
    return "sensitive_features" if name is None else repr(name)


def _too_many(name: str | None, found: str) -> InputError:
    return InputError(
        f"{_subject(name)} holds {found}, and each would make a group. Is it an id? "
        "Cut amounts into bands: with pandas.cut, or in a command or workflow with ",
        Option("bands"),
        " or ",
        Option("quantiles"),
        ". Are they probabilities? ",
        *_FOR_PROBABILITIES,
    )
