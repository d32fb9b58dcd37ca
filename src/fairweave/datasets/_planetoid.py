"""Citeseer and Pubmed, which Planetoid publishes as Python 2 pickles."""

import pickle
from collections import defaultdict
from typing import IO, Any

import numpy as np
from scipy import sparse

from fairweave.datasets._files import DataFiles


class _CsrStub:
    """Takes a sparse matrix's place in a pickle, and only holds its attributes."""


class _ArrayStub:
    """Takes an array's place, so that NumPy never sees a state that could hold objects."""

    def __init__(self, *_: Any) -> None:
        self.values = np.empty(0)

    def __setstate__(self, state: tuple) -> None:
        _, shape, dtype_stub, is_fortran, raw = state
        raw = raw.encode("latin1") if isinstance(raw, str) else raw
        flat = np.frombuffer(raw, dtype_stub.dtype)
        self.values = flat.reshape(shape, order="F" if is_fortran else "C")


class _DtypeStub:
    """Takes a dtype's place. Only plain numbers pass."""

    def __init__(self, code: str, *_: Any) -> None:
        self.dtype = np.dtype(code)
        if self.dtype.kind not in "biuf":
            raise pickle.UnpicklingError("it holds an array that is not of numbers")

    def __setstate__(self, state: tuple) -> None:
        byte_order = state[1]
        self.dtype = self.dtype.newbyteorder(byte_order)


class _Unpickler(pickle.Unpickler):
    """Builds only the stubs above and plain containers, so a file cannot run code."""

    def find_class(self, module: str, name: str) -> Any:
        match module.partition(".")[0], name:
            case "numpy", "_reconstruct" | "ndarray":
                return _ArrayStub
            case "numpy", "dtype":
                return _DtypeStub
            case "scipy", "csr_matrix":
                return _CsrStub
            case "collections", "defaultdict":
                return defaultdict
            case "__builtin__" | "builtins", "list":
                return list
        raise pickle.UnpicklingError(f"it holds {f'{module}.{name}'!r}, which is not plain data")


def unpickle(file: IO[bytes]) -> Any:
    """Return an array of numbers, a CSR array or plain containers, and refuse all else."""
    try:
        found = _Unpickler(file, encoding="latin1").load()
        if isinstance(found, _CsrStub):
            state = vars(found)
            parts = tuple(state[name].values for name in ("data", "indices", "indptr"))
            found = sparse.csr_array(parts, shape=state["_shape"], copy=True)
            found.check_format()
    except (AttributeError, TypeError) as error:
        raise pickle.UnpicklingError("it is not a Planetoid file") from error
    return found.values if isinstance(found, _ArrayStub) else found


def read_planetoid(files: DataFiles, name: str) -> tuple[np.ndarray, sparse.csr_array, np.ndarray]:
    """Return the edges, features and labels of the nodes that have features, in node order."""
    stem = f"{name}/ind.{name}"
    allx, tx, ally, ty, graph = (
        files.read(f"{stem}.{part}", unpickle) for part in ("allx", "tx", "ally", "ty", "graph")
    )
    # The test rows are stored shuffled: row i of `tx` is node `test_nodes[i]`.
    test_nodes = files.read(f"{stem}.test.index", lambda file: np.loadtxt(file, dtype=int))
    nodes = np.concatenate([np.arange(len(ally)), test_nodes])
    order = np.argsort(nodes)
    X = sparse.vstack([allx, tx], "csr")[order]
    labels = np.vstack([ally, ty]).argmax(axis=1)[order]
    edges = np.array([(node, other) for node, others in graph.items() for other in others])
    edges = edges[np.isin(edges, nodes).all(axis=1)]
    return np.searchsorted(nodes[order], edges), X, labels
