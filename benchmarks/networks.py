"""The link paper's graphs, read from a folder of the publishers' files."""

import tarfile

import numpy as np
from scipy import io, sparse
from sklearn.preprocessing import OneHotEncoder

from benchmarks.reference import FOLDER
from fairweave.adjacency import as_adjacency

NAMES = ("Cora", "Citeseer", "Pubmed", "Oklahoma97", "UNC28", "Facebook 1684")


def network(name: str) -> tuple[sparse.csr_array, sparse.csr_array | None, np.ndarray]:
    """Return the adjacency, the features without the group, and the groups."""
    match name:
        case "Cora":
            content = np.loadtxt(FOLDER / "cora/cora.content.xz", dtype="U24")
            ids, X, groups = content[:, 0].astype(int), content[:, 1:-1] == "1", content[:, -1]
            edges = _positions(np.loadtxt(FOLDER / "cora/cora.cites", dtype=int), ids)
        case "Citeseer" | "Pubmed":
            file = np.load(FOLDER / f"{name.lower()}/{name.lower()}.npz")
            parts = file["x_data"], file["x_indices"], file["x_indptr"]
            X = sparse.csr_array(parts, shape=tuple(file["x_shape"]))
            edges, groups = file["edges"], file["labels"]
        case "Oklahoma97" | "UNC28":
            file = io.loadmat(FOLDER / f"facebook100/{name}.mat", spmatrix=False)
            complete = np.flatnonzero(file["local_info"].all(axis=1))
            edges, info = file["A"].tocsr()[complete][:, complete], file["local_info"][complete]
            X, groups = OneHotEncoder().fit_transform(np.delete(info, 1, axis=1)), info[:, 1]
        case "Facebook 1684":
            with tarfile.open(FOLDER / "facebook_ego/facebook.tar.gz") as archive:
                rows, edges = (
                    np.loadtxt(archive.extractfile(f"facebook/1684.{part}"), dtype=int)
                    for part in ("feat", "edges")
                )
            edges, X = _positions(edges, rows[:, 0]), np.delete(rows[:, 1:], [147, 148], axis=1)
            groups = np.select([rows[:, 148] == 1, rows[:, 149] == 1], ["77", "78"], "unknown")
        case "LastFM Asia":
            edges, nodes = (
                np.loadtxt(
                    FOLDER / f"lastfm_asia/lastfm_asia_{part}.csv", int, delimiter=",", skiprows=1
                )
                for part in ("edges", "target")
            )
            return as_adjacency(_positions(edges, nodes[:, 0]), len(nodes)), None, nodes[:, 1]
    return as_adjacency(edges, len(groups)), sparse.csr_array(X, dtype=float), groups


def _positions(edges: np.ndarray, ids: np.ndarray) -> np.ndarray:
    order = np.argsort(ids)
    return order[np.searchsorted(ids[order], edges)]
