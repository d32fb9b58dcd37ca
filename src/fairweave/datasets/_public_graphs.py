"""Public networks whose nodes have groups."""

from functools import partial
from typing import IO, Any, NamedTuple

import numpy as np
from scipy import io, sparse
from sklearn.preprocessing import OneHotEncoder

from fairweave._inputs.adjacency import as_adjacency
from fairweave.datasets._planetoid import planetoid
from fairweave.datasets._store import Folder, Store, from_tar, known_name

GRAPHS = (
    *("Cora", "Citeseer", "Pubmed", "Oklahoma97", "UNC28", "Facebook 1684"),
    *("LastFM Asia", "FacebookNet", "FriendshipNet", "DrugNet"),
)
_integers = partial(np.loadtxt, dtype=int)
_words = partial(np.loadtxt, dtype="U24")
_csv = partial(_integers, delimiter=",", skiprows=1, encoding="utf-8")


class GraphData(NamedTuple):
    """A public network.

    Attributes
    ----------
    adjacency : csr_array of shape (n_nodes, n_nodes)
        Symmetric and unweighted, without self-loops.
    X : csr_array of shape (n_nodes, n_features), or None
        The features, without the group.
    groups : ndarray of shape (n_nodes,)
    """

    adjacency: sparse.csr_array
    X: sparse.csr_array | None
    groups: np.ndarray


def load_graph(name: str, *, folder: Folder = None) -> GraphData:
    """Load a public network.

    Parameters
    ----------
    name : str
        The link paper's "Cora", "Citeseer", "Pubmed", "Oklahoma97", "UNC28" or "Facebook 1684";
        or, without features, "LastFM Asia", "FacebookNet", "FriendshipNet" or "DrugNet".
    folder : path-like, optional
        As in `load_table`.
    """
    name, store, X = known_name(name, GRAPHS), Store(folder), None
    match name:
        case "Cora":
            content = store.read("cora/cora.content", _words)
            ids, X, groups = content[:, 0].astype(int), content[:, 1:-1] == "1", content[:, -1]
            edges = _positions(store.read("cora/cora.cites", _integers), ids)
        case "Citeseer" | "Pubmed" if store.local(ready := f"{name}/{name}.npz".lower()):
            edges, X, groups = store.read(ready, _converted)
        case "Citeseer" | "Pubmed":
            edges, X, groups = planetoid(store, name.lower())
        case "Oklahoma97" | "UNC28":
            edges, X, groups = store.read(f"facebook100/{name}.mat", _college)
        case "Facebook 1684":
            edges, X, groups = store.read("facebook_ego/facebook.tar.gz", _ego)
        case "LastFM Asia":
            ids, groups = store.read("lastfm_asia/lastfm_asia_target.csv", _csv).T
            edges = _positions(store.read("lastfm_asia/lastfm_asia_edges.csv", _csv), ids)
        case "FacebookNet" | "FriendshipNet":
            edges, groups = _school(store, name)
        case "DrugNet":
            edges = store.read("drugnet/DRUGNET.csv", partial(_csv, skiprows=0))
            genders = store.read("drugnet/DRUGATTR.csv", partial(_csv, usecols=2))
            groups = np.array(["unknown", "male", "female"])[genders]
    features = None if X is None else sparse.csr_array(X, dtype=float)
    return GraphData(as_adjacency(edges, len(groups)), features, groups)


def _converted(file: IO[bytes]) -> tuple[Any, Any, np.ndarray]:
    with np.load(file) as arrays:
        parts = arrays["x_data"], arrays["x_indices"], arrays["x_indptr"]
        X = sparse.csr_array(parts, shape=tuple(arrays["x_shape"]))
        return arrays["edges"], X, arrays["labels"]


def _college(file: IO[bytes]) -> tuple[Any, Any, np.ndarray]:
    arrays = io.loadmat(file, spmatrix=False)
    info = arrays["local_info"][:, -7:]  # Some copies have a column of ids before these.
    complete = np.flatnonzero(info.all(axis=1))
    X = OneHotEncoder().fit_transform(np.delete(info[complete], 1, axis=1))
    return arrays["A"].tocsr()[complete][:, complete], X, info[complete, 1]


def _ego(file: IO[bytes]) -> tuple[Any, Any, np.ndarray]:
    rows, edges = (_integers(from_tar(file, f"1684.{part}")) for part in ("feat", "edges"))
    groups = np.select([rows[:, 148] == 1, rows[:, 149] == 1], ["77", "78"], "unknown")
    return _positions(edges, rows[:, 0]), np.delete(rows[:, 1:], [147, 148], axis=1), groups


def _school(store: Store, name: str) -> tuple[np.ndarray, np.ndarray]:
    stem = "Facebook-known-pairs" if name == "FacebookNet" else "Friendship-network"
    pairs = store.read(f"facebooknet/{stem}_data_2013.csv", _integers)
    edges = pairs[pairs[:, 2:].all(axis=1), :2]  # A third field of 0 means known non-friends.
    pupils, ids = store.read("facebooknet/metadata_2013.txt", _words), np.unique(edges)
    genders = pupils[_positions(ids, pupils[:, 0].astype(int)), 2]
    return _positions(edges, ids), np.where(genders == "Unknown", "unknown", genders)


def _positions(wanted: np.ndarray, ids: np.ndarray) -> np.ndarray:
    order = np.argsort(ids)
    return order[np.searchsorted(ids[order], wanted)]
