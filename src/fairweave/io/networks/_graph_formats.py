"""Tell a graph file's format by its first bytes or its name, and hand it to its reader."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from fairweave.errors import InputError
from fairweave.io.networks import _matrix_formats
from fairweave.io.networks._adjacency_lists import check_not_adjacency_list
from fairweave.io.networks._attributed import AttributedGraph
from fairweave.io.networks._matrix import Matrix
from fairweave.io.tables import (
    TableLike,
    decode,
    is_frame,
    is_typed,
    read_bytes,
    reading,
    table_name,
    unpack,
    unpack_start,
)


class _Format(NamedTuple):
    """A format's name, its suffixes, and a pattern for how its files begin, if they show it."""

    name: str
    suffixes: tuple[str, ...]
    opening: bytes | None = None


_COMMENTS = rb"(?:\s*[#%][^\n]*\n)*\s*"
_XML = rb"\s*(?:<[?!][^>]*>\s*)*"
_NPZ = _Format("a SciPy matrix", (".npz",))
_MAT = _Format("a Matlab file", (".mat",))
_NPY = _Format("a NumPy array", (), rb"\x93NUMPY")
_MATRIX_MARKET = _Format("Matrix Market", (".mtx",), rb"%%MatrixMarket")
_GML = _Format("GML", (".gml",), _COMMENTS + rb"(?:(?:Creator|Version)\s[^\n]*\n\s*)*graph\s*\[")
_GRAPHML = _Format("GraphML", (".graphml", ".graphmlz"), _XML + rb"<graphml")
_GEXF = _Format("GEXF", (".gexf",), _XML + rb"<gexf")
_PAJEK = _Format("Pajek", (".net", ".paj", ".pajek"), _COMMENTS + rb"\*(?i:vertices|network)\s")
_ADJACENCY_LIST = _Format("an adjacency list", (".adjlist",), rb"#[^\n]*\n# GMT ")
_EDGE_LIST = _Format("NetworkX's edge list", (), _COMMENTS + rb"\S+ \S+ \{(?:'|\})")
_MATRICES = (_NPZ, _MAT, _NPY, _MATRIX_MARKET)
_READ = (*_MATRICES, _GML, _GRAPHML, _GEXF, _PAJEK, _ADJACENCY_LIST, _EDGE_LIST)
_REFUSED = (
    _Format(
        "Graphviz DOT", (".dot", ".gv"), rb"\s*(?:/\*[^\n]*\s*)?(?:strict )?(?:di)?graph\b[^\n,]*\{"
    ),
    _Format("graph6 or sparse6", (".g6", ".s6", ".graph6", ".sparse6"), rb">>(?:graph|sparse)6<<"),
    _Format("a pickle", (".pkl", ".pickle", ".gpickle", ".picklez"), rb"\x80[\x02-\x05]"),
    _Format("a PyTorch file", (".pt", ".pth")),
    _Format("a graph in JSON", (".cyjs",), rb'\s*\{\s*"(?:directed|nodes|elements)"\s*:'),
    _Format("LGL", (".lgl",)),
    _Format("LEDA", (".gw", ".lgr", ".leda"), _COMMENTS + rb"LEDA\.GRAPH"),
    _Format("DIMACS", (".dimacs",), rb"(?:c\b[^\n]*\n)*p [a-z]+ \d+ \d+"),
    _Format("METIS", (".metis",)),
    _Format("UCINET DL", (".dl",), rb"(?i:dl\s+n\s*=)"),
    _Format("GDF", (".gdf",), rb"nodedef>"),
)
_COMPRESSED = (".gz", ".bz2", ".xz", ".zip")
_OPENING_BYTES = 4096
_START_BYTES = 2**18  # Enough to show that nearly any edge list is no adjacency list.

# What the libraries raise for a file that is damaged, or of another format.
_PARSE_ERRORS = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    SyntaxError,
    EOFError,
    OSError,
    OverflowError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
)


def is_graph_file(file: TableLike) -> bool:
    """Tell by a file's name that it holds a graph, and no table."""
    return not is_frame(file) and _by_suffix(Path(file)) in _READ


def read_graph_format(
    file: TableLike, encoding: str | None, has_named_columns: bool, notes: list[str]
) -> Matrix | AttributedGraph | pl.DataFrame | None:
    """Read a file in a graph format. Return None for anything else, which may be a table."""
    if is_frame(file):
        return None
    path = Path(file)
    named = _by_suffix(path)
    with reading(table_name(file)):
        _refuse_if_unread(named)
        if named is _NPZ:  # Itself an archive of several files.
            return _parse(named, read_bytes(path), encoding, notes)
        if path.is_dir() or (named is None and is_typed(file)):
            return None
        start = unpack_start(path, _START_BYTES)
        found = _by_opening(start) or (None if named is _PAJEK else named)  # .net has other uses.
        _refuse_if_unread(found)
        if found is not None:
            return _parse(found, unpack(path, notes), encoding, notes)
        if not has_named_columns and b"\0" not in start[:_OPENING_BYTES]:
            check_not_adjacency_list(line.decode(errors="replace") for line in _lines(path, start))
    return None


def _lines(path: Path, start: bytes) -> Iterator[bytes]:
    """Yield a file's lines. It is unpacked only once those in its `start` are used up."""
    n_bytes = start.rfind(b"\n") + 1
    yield from BytesIO(start[:n_bytes])
    yield from BytesIO(unpack(path, [])[n_bytes:])


def _by_suffix(path: Path) -> _Format | None:
    path = Path(path.name.lower())
    suffix = Path(path.stem).suffix if path.suffix in _COMPRESSED else path.suffix
    return next((each for each in (*_READ, *_REFUSED) if suffix in each.suffixes), None)


def _by_opening(data: bytes) -> _Format | None:
    opening = data[:_OPENING_BYTES].removeprefix(b"\xef\xbb\xbf")
    formats = (*_READ, *_REFUSED)
    return next(
        (each for each in formats if each.opening and re.match(each.opening, opening)), None
    )


def _refuse_if_unread(found: _Format | None) -> None:
    if found is not None and found in _REFUSED:
        raise InputError(
            f"It is {found.name}, which fairweave does not read. "
            "Save the graph as GraphML, or as a CSV with one edge on each row."
        )


def _parse(
    found: _Format, data: bytes, encoding: str | None, notes: list[str]
) -> Matrix | AttributedGraph | pl.DataFrame:
    """Return what the format's library reads, or say in one line why it cannot."""
    matrix_readers: dict[_Format, Any] = {
        _NPZ: _matrix_formats.read_npz,
        _NPY: _matrix_formats.read_npy,
        _MAT: _matrix_formats.read_mat,
        _MATRIX_MARKET: _matrix_formats.read_matrix_market,
    }
    try:
        if found in matrix_readers:
            parsed = matrix_readers[found](data)
            return _matrix_formats.checked(parsed) if isinstance(parsed, Matrix) else parsed
        return _parse_with_networkx(found, data, encoding, notes)
    except InputError:
        raise
    except _PARSE_ERRORS as error:
        raise _damaged(found, error) from error


def _parse_with_networkx(
    found: _Format, data: bytes, encoding: str | None, notes: list[str]
) -> AttributedGraph:
    from networkx import NetworkXException

    from fairweave.io.networks import _networkx_formats as formats

    xml_readers = {_GRAPHML: formats.read_graphml, _GEXF: formats.read_gexf}
    text_readers: dict[_Format, Any] = {
        _GML: formats.read_gml,
        _PAJEK: formats.read_pajek,
        _ADJACENCY_LIST: formats.read_adjacency_list,
        _EDGE_LIST: formats.read_edge_list,
    }
    notes.append(f"Read the file as {found.name}.")
    try:
        if found in xml_readers:
            return xml_readers[found](data)
        return text_readers[found](decode(data, encoding, notes))
    except NetworkXException as error:
        raise _damaged(found, error) from error


def _damaged(found: _Format, error: Exception) -> InputError:
    if found in (_NPZ, _NPY, _MAT):
        return InputError(_matrix_formats.HOW_TO_SAVE)
    cause = str(error).partition("\n")[0][:100]
    return InputError(f"It is damaged, or is not {found.name}: {cause!r}. Save it again.")
