"""Find the unused columns of scored pairs that carry the nodes' groups."""

import re

import numpy as np
import polars as pl
import polars.selectors as cs

from fairweave._inputs.groups import Groups
from fairweave.io.networks._score_file import ScoreFile
from fairweave.io.tables import NOT_SINGLE, as_text

_MAX_CHUNKS = 4
_ROWS_PER_CHUNK = 25_000
_MIN_SHARE = 0.8  # Of the cells that are copies, or of a group's variance that is explained.
_MIN_MEMBERS = 5  # Fewer may share a value by chance.


def columns_with_groups(file: ScoreFile, groups: Groups) -> list[str]:
    """Return the unused columns of `file` that carry the groups, by their names or their values.

    Parameters
    ----------
    file : ScoreFile
    groups : Groups
        Of the file's nodes.

    Returns
    -------
    list of str
        Those with a sensitive column's name among the words of theirs, those that copy its cells
        for either end, and those that tell an end's group or whether both ends share one.

    Examples
    --------
    >>> from fairweave.io.networks import open_scores
    >>> nodes = pl.DataFrame({"id": ["a", "b"], "sex": ["f", "m"]})
    >>> scores = pl.DataFrame({"source": ["a"], "target": ["b"], "score": [0.5], "to_sex": [1]})
    >>> file = open_scores(scores, nodes, sensitive=["sex"])
    >>> columns_with_groups(file, file.nodes.table.groups(["sex"]))
    ['to_sex']
    """
    others = file.columns.others
    sensitive = [_words(name) for name in groups.columns] if file.has_header else []
    found = {name for name in others if any(words in _words(name) for words in sensitive)}
    if remaining := [name for name in others if name not in found]:
        cells, pairs = _sample(file, remaining)
        if file.items is not None:
            pairs = pairs[:, :1]  # Only the users have these groups.
        originals = file.nodes.columns(groups.columns)
        for column in map(as_text, cells):
            is_filled = column.is_not_null()
            texts = column.filter(is_filled)
            its_pairs = pairs[is_filled.to_numpy()]
            if _is_copy(texts, its_pairs, originals) or _tells_groups(texts, its_pairs, groups):
                found.add(column.name)
    return [name for name in others if name in found]


def _words(name: str) -> str:
    """Return a name's words in lower case, each between spaces. Capitals and digits start words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    words = re.findall(r"\d+|[^\W\d_]+", spaced)
    return f" {' '.join(words) or name} "


def _sample(file: ScoreFile, names: list[str]) -> tuple[pl.DataFrame, np.ndarray]:
    """Return these columns, and the pairs, of random rows from all over the file."""
    rng = np.random.default_rng(0)
    cells = []
    pairs = []
    for position in np.unique(np.linspace(0, len(file.chunks) - 1, _MAX_CHUNKS).astype(int)):
        block = file.scored.read(file.scored.parts[position])
        n_rows = len(block.pairs)
        rows = rng.choice(n_rows, min(n_rows, _ROWS_PER_CHUNK), replace=False)
        stored = file.chunks[position].stored.read(names)[rows]
        cells.append(stored.drop(NOT_SINGLE | cs.duration()))
        pairs.append(block.pairs[rows])
    return pl.concat(cells), np.concatenate(pairs)


def _is_copy(texts: pl.Series, pairs: np.ndarray, originals: list[pl.Series]) -> bool:
    """Tell whether `texts` repeat a sensitive column's cells for one end of the pairs."""
    return texts.n_unique() > 1 and any(
        texts.eq_missing(original.gather(nodes)).sum() >= _MIN_SHARE * len(texts)
        for original in originals
        for nodes in pairs.T
    )


def _tells_groups(texts: pl.Series, pairs: np.ndarray, groups: Groups) -> bool:
    """Tell whether `texts` give away a group of one end, or whether both ends share a group."""
    if len(texts) < 2 * _MIN_MEMBERS:
        return False
    values = texts.rank("dense").to_numpy().astype(np.int64)
    for attribute in groups.attributes:
        is_same = attribute.codes[pairs[:, 0]] == attribute.codes[pairs[:, -1]]
        if _predicts(values, is_same.astype(np.int64)):
            return True
        for nodes in pairs.T:
            # A node counts once for each value, or its name would seem to predict its group.
            _, rows = np.unique(values * len(groups) + nodes, return_index=True)
            if _predicts(values[rows], attribute.codes[nodes[rows]]):
                return True
    return False


def _predicts(values: np.ndarray, classes: np.ndarray) -> bool:
    """Tell whether the values explain most of the variance of some class's indicator.

    Each row is predicted by the other rows with its value (leave-one-out). If c of the n rows
    with a value are in the class, their squared errors sum to ``n c (n - c) / (n - 1)**2``. A
    value that occurs once predicts nothing.
    """
    sizes = np.bincount(classes)
    cells, c = np.unique(values * len(sizes) + classes, return_counts=True)
    cell_values, cell_classes = np.divmod(cells, len(sizes))
    n = np.bincount(values)[cell_values]
    outside_shares = 1 - sizes / len(classes)
    repeated_errors = n * c * (n - c) / np.maximum(n - 1, 1) ** 2
    errors = np.where(n > 1, repeated_errors, outside_shares[cell_classes])
    is_explained = np.bincount(cell_classes, errors) < (1 - _MIN_SHARE) * sizes * outside_shares
    return bool(is_explained[np.minimum(sizes, len(classes) - sizes) >= _MIN_MEMBERS].any())
