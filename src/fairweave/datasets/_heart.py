"""The fixed splits of Citeseer and Pubmed in the HeaRT benchmark (Li et al. 2023)."""

from functools import partial
from typing import IO, NamedTuple

import numpy as np
from scipy import sparse

from fairweave._inputs.adjacency import as_adjacency
from fairweave.datasets._files import DataFiles, Folder, match_name
from fairweave.datasets._public_graphs import GraphData, load_graph
from fairweave.errors import InputError

HEART_GRAPHS = ("Citeseer", "Pubmed")

_PAIR_LISTS = ("train_pos", "valid_pos", "valid_neg", "test_pos", "test_neg")
_HARD_NEGATIVES = ("heart_valid_samples", "heart_test_samples")

_read_integers = partial(np.loadtxt, dtype=np.int64)


class RankedEdges(NamedTuple):
    """Held-out edges, and the non-links to rank them among.

    Attributes
    ----------
    edges : ndarray of shape (m, 2)
    shared_negatives : ndarray of shape (m, 2)
        Random non-links, all of which each edge is ranked among.
    hard_negatives : ndarray of shape (m, 500, 2), or None
        Each edge's own plausible non-links, if the folder has them.
    """

    edges: np.ndarray
    shared_negatives: np.ndarray
    hard_negatives: np.ndarray | None


class HeartSplit(NamedTuple):
    """A graph to train on, edges to choose settings on, and edges to report.

    Attributes
    ----------
    train : GraphData
        With Planetoid's node numbers. A node that it gives no features has zeros, and no group.
    validation, test : RankedEdges
    """

    train: GraphData
    validation: RankedEdges
    test: RankedEdges


def load_heart(name: str, *, folder: Folder = None) -> HeartSplit:
    """Load HeaRT's split of a citation graph from a local folder.

    Parameters
    ----------
    name : {"Citeseer", "Pubmed"}
    folder : path-like, optional
        By default the one in ``FAIRWEAVE_DATA``. docs/datasets.md names the files.

    Returns
    -------
    HeartSplit

    References
    ----------
    Li et al., "Evaluating Graph Neural Networks for Link Prediction: Current Pitfalls and New
    Benchmarking", 2023.

    Examples
    --------
    >>> train, validation, test = load_heart("Citeseer")  # doctest: +SKIP
    >>> test.hard_negatives.shape  # doctest: +SKIP
    (455, 500, 2)
    """
    name = match_name(name, HEART_GRAPHS)
    files = DataFiles(folder)
    arrays = _read_split(files, name.lower())
    _, X, topics = load_graph(name, folder=folder)
    numbers = _planetoid_numbers(files, name.lower(), len(topics))
    n_nodes = int(numbers.max()) + 1
    for part, pairs in arrays.items():
        are_pairs = pairs.dtype.kind in "iu" and pairs.shape[-1] == 2 and pairs.size > 0
        if not are_pairs or pairs.min() < 0 or pairs.max() >= n_nodes:
            raise InputError(f"HeaRT's {part} does not hold pairs of {name}'s nodes. Replace it.")

    groups = np.full(n_nodes, "unknown")
    groups[numbers] = topics
    placement = sparse.eye_array(n_nodes, format="csc")[:, numbers]
    train = GraphData(as_adjacency(arrays["train_pos"], n_nodes), (placement @ X).tocsr(), groups)

    def ranked(part: str) -> RankedEdges:
        hard_negatives = arrays.get(f"heart_{part}_samples")
        return RankedEdges(arrays[f"{part}_pos"], arrays[f"{part}_neg"], hard_negatives)

    return HeartSplit(train, ranked("valid"), ranked("test"))


def has_heart(name: str) -> bool:
    """Say whether the folder in ``FAIRWEAVE_DATA`` holds this graph's split."""
    files = DataFiles(None)
    stem = f"heart/{name.lower()}"
    return bool(files.local(f"{stem}.npz") or files.local(f"{stem}/train_pos.txt"))


def _read_split(files: DataFiles, stem: str) -> dict[str, np.ndarray]:
    """Return the arrays by the names of the publisher's files, from those or from one archive."""
    if files.local(f"heart/{stem}.npz"):
        return files.read(f"heart/{stem}.npz", _parse_archive)
    arrays = {part: files.read(f"heart/{stem}/{part}.txt", _read_integers) for part in _PAIR_LISTS}
    for part in _HARD_NEGATIVES:
        if files.local(f"heart/{stem}/{part}.npy"):
            arrays[part] = files.read(f"heart/{stem}/{part}.npy", np.load)
    return arrays


def _parse_archive(file: IO[bytes]) -> dict[str, np.ndarray]:
    with np.load(file) as arrays:
        present = [part for part in _HARD_NEGATIVES if part in arrays]
        return {part: arrays[part] for part in (*_PAIR_LISTS, *present)}


def _planetoid_numbers(files: DataFiles, stem: str, n_rows: int) -> np.ndarray:
    """Return Planetoid's number for each row of `load_graph`, which skips some nodes."""
    prepared = f"{stem}/{stem}.npz"
    if files.local(prepared):
        return files.read(prepared, lambda file: np.load(file)["planetoid_id"])
    test_nodes = files.read(f"{stem}/ind.{stem}.test.index", _read_integers)
    return np.concatenate([np.arange(n_rows - len(test_nodes)), np.sort(test_nodes)])
