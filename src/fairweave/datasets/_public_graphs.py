"""Public networks whose nodes have groups."""

import re
from functools import partial
from typing import IO, Any, NamedTuple

import numpy as np
from scipy import io, sparse
from sklearn.preprocessing import OneHotEncoder

from fairweave._inputs.adjacency import as_adjacency
from fairweave.datasets._files import DataFiles, Folder, match_name, tar_member
from fairweave.datasets._planetoid import read_planetoid

GRAPHS = (
    "Cora",
    "Citeseer",
    "Pubmed",
    "Oklahoma97",
    "UNC28",
    "Facebook 1684",
    "LastFM Asia",
    "FacebookNet",
    "FriendshipNet",
    "DrugNet",
    "Political blogs",
)

_FACEBOOK100_N_ATTRIBUTES = 7
_FACEBOOK100_GENDER = 1  # its column among those attributes
_EGO_GENDERS = {"77": 147, "78": 148}  # Each anonymised gender's column among the features.

_read_integers = partial(np.loadtxt, dtype=int)
_read_strings = partial(np.loadtxt, dtype="U24")
_read_csv = partial(_read_integers, delimiter=",", skiprows=1, encoding="utf-8")


class GraphData(NamedTuple):
    """A public network.

    Attributes
    ----------
    adjacency : csr_array of shape (n_nodes, n_nodes)
        Unweighted, without self-loops. Symmetric, but for the political blogs.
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
        or, without features, "LastFM Asia", "FacebookNet", "FriendshipNet", "DrugNet" or the
        directed "Political blogs".
    folder : path-like, optional
        As in `load_table`.

    Returns
    -------
    GraphData
        docs/datasets.md gives each network's source, size and groups.

    Examples
    --------
    >>> adjacency, X, groups = load_graph("Cora")  # doctest: +SKIP
    >>> adjacency.shape  # doctest: +SKIP
    (2708, 2708)
    """
    name = match_name(name, GRAPHS)
    files = DataFiles(folder)
    X: Any = None
    match name:
        case "Cora":
            edges, X, groups = _read_cora(files)
        case "Citeseer" | "Pubmed":
            stem = name.lower()
            prepared = f"{stem}/{stem}.npz"
            if files.local(prepared):
                edges, X, groups = files.read(prepared, _parse_npz)
            else:
                edges, X, groups = read_planetoid(files, stem)
        case "Oklahoma97" | "UNC28":
            edges, X, groups = files.read(f"facebook100/{name}.mat", _parse_facebook100)
        case "Facebook 1684":
            edges, X, groups = files.read("facebook_ego/facebook.tar.gz", _parse_ego_network)
        case "LastFM Asia":
            ids, groups = files.read("lastfm_asia/lastfm_asia_target.csv", _read_csv).T
            edges = _positions(files.read("lastfm_asia/lastfm_asia_edges.csv", _read_csv), ids)
        case "FacebookNet":
            edges, groups = _read_high_school(files, "Facebook-known-pairs")
        case "FriendshipNet":
            edges, groups = _read_high_school(files, "Friendship-network")
        case "DrugNet":
            edges = files.read("drugnet/DRUGNET.csv", partial(_read_csv, skiprows=0))
            genders = files.read("drugnet/DRUGATTR.csv", partial(_read_csv, usecols=2))
            groups = np.array(["unknown", "male", "female"])[genders]
        case "Political blogs":
            edges, groups = files.read("polblogs/polblogs.gml", _parse_blogs)
    features = None if X is None else sparse.csr_array(X, dtype=float)
    adjacency = as_adjacency(edges, len(groups), directed=name == "Political blogs")
    return GraphData(adjacency, features, groups)


def _read_cora(files: DataFiles) -> tuple[Any, Any, np.ndarray]:
    """Return the edges, features and topics. A paper's line holds its id, words and topic."""
    papers = files.read("cora/cora.content", _read_strings)
    citations = files.read("cora/cora.cites", _read_integers)
    ids = papers[:, 0].astype(int)
    has_word = papers[:, 1:-1] == "1"
    return _positions(citations, ids), has_word, papers[:, -1]


def _parse_npz(file: IO[bytes]) -> tuple[Any, Any, np.ndarray]:
    """Return the edges, features and labels of a prepared Planetoid graph."""
    with np.load(file) as arrays:
        parts = arrays["x_data"], arrays["x_indices"], arrays["x_indptr"]
        X = sparse.csr_array(parts, shape=tuple(arrays["x_shape"]))
        return arrays["edges"], X, arrays["labels"]


def _parse_facebook100(file: IO[bytes]) -> tuple[Any, Any, np.ndarray]:
    """Return the adjacency, one-hot attributes and genders of those who gave every attribute."""
    arrays = io.loadmat(file, spmatrix=False)
    # Some copies have a column of ids first. 0 marks a missing attribute.
    attributes = arrays["local_info"][:, -_FACEBOOK100_N_ATTRIBUTES:]
    complete = np.flatnonzero(attributes.all(axis=1))
    attributes = attributes[complete]
    one_hot = OneHotEncoder().set_output(transform="default")
    X = one_hot.fit_transform(np.delete(attributes, _FACEBOOK100_GENDER, axis=1))
    adjacency = arrays["A"].tocsr()[complete][:, complete]
    return adjacency, X, attributes[:, _FACEBOOK100_GENDER]


def _parse_ego_network(file: IO[bytes]) -> tuple[Any, Any, np.ndarray]:
    """Return the edges, other features and genders of the friends of user 1684."""
    rows = _read_integers(tar_member(file, "1684.feat"))
    edges = _read_integers(tar_member(file, "1684.edges"))
    ids, features = rows[:, 0], rows[:, 1:]
    columns = list(_EGO_GENDERS.values())
    has_gender = [features[:, column] == 1 for column in columns]
    genders = np.select(has_gender, list(_EGO_GENDERS), "unknown")
    return _positions(edges, ids), np.delete(features, columns, axis=1), genders


def _parse_blogs(file: IO[bytes]) -> tuple[np.ndarray, np.ndarray]:
    """Return the hyperlinks and each blog's leaning."""
    text = file.read().decode("latin1")
    blogs = re.findall(r'\bid (\d+)\s+label "[^"]*"\s+value ([01])', text)
    ids, leanings = np.array(blogs, int).T
    links = np.array(re.findall(r"\bsource (\d+)\s+target (\d+)", text), int)
    return _positions(links, ids), np.array(["liberal", "conservative"])[leanings]


def _read_high_school(files: DataFiles, stem: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the edges and genders of the pupils who have a friend in the network `stem`."""
    pairs = files.read(f"facebooknet/{stem}_data_2013.csv", _read_integers)
    edges = pairs[pairs[:, 2:].all(axis=1), :2]  # A third field of 0 means known non-friends.
    ids = np.unique(edges)
    pupils = files.read("facebooknet/metadata_2013.txt", _read_strings)  # id, class, gender
    genders = pupils[_positions(ids, pupils[:, 0].astype(int)), 2]
    return _positions(edges, ids), np.where(genders == "Unknown", "unknown", genders)


def _positions(wanted: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Return the index in `ids` of each of `wanted`, in its shape."""
    order = np.argsort(ids)
    return order[np.searchsorted(ids[order], wanted)]
