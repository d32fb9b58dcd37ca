import gzip
import io
import json
import pickle
import sqlite3
import zipfile
from contextlib import closing
from datetime import date

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.io

from fairweave.errors import InputError

ROWS = [
    {"id": "007", "town": "Łódź NaN", "pay": 1.125, "born": date(2000, 1, 31)},
    {"id": "008", "town": None, "pay": None, "born": date(2001, 2, 3)},
]
FRAME = pl.DataFrame(ROWS)
ARFF = """% A comment
@RELATION people
@attribute 'home town' {Łódź, 'New York'}
@attribute code {1, 2}
@attribute age numeric
@attribute pay real
@data
Łódź,1,30,1.125
% Another
'New York',2,?,2
?,2,50,3
"""


@pytest.mark.parametrize(
    "content",
    [
        FRAME.write_ndjson(),
        f"```jsonl\n# People\n{FRAME.write_ndjson()}```\n",
        gzip.compress(FRAME.write_ndjson().encode()),
        FRAME.write_ndjson().replace("\n", "\r\n\r\n").encode("utf-16"),
        pd.DataFrame(ROWS).astype({"born": str}).to_json(orient="records", lines=True),
        "\n".join(json.dumps({**row, "pay": row["pay"] or np.nan}, default=str) for row in ROWS),
    ],
    ids=["polars", "pasted", "gzip", "windows", "pandas", "json"],
)
def test_json_lines(read, content):
    assert read(content).frame.to_dicts() == ROWS


def test_a_key_that_appears_late_is_a_column(read):
    table = read('{"a": 1}\n' * 500 + '{"a": "NA", "b": 2, "c": {"d": 1}}')
    assert table.frame[-2:].rows() == [(1, None), (None, 2)]
    assert "'c'" in table.notes[-1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": 1}\n\n{"a": ', "Line 3 is not one JSON object"),
        ('{"a": 1}\n[1]\n', "Line 2 is not one JSON object"),
        ('{"a": 1}\n{"a": {"b": 1}}\n', "'a' holds values of types that do not mix"),
        (ARFF + "Łódź,1\n", "a row lacks cells"),
        (ARFF + "Łódź,1,2,3,4\n", "Data row 4 has more cells"),
        (ARFF + "Paris,1,2,3\n", "not valid ARFF"),
        (ARFF + "{0 Łódź}\n", "sparse ARFF"),
        (ARFF.replace("real", "string"), "string attributes"),
    ],
)
def test_a_fault_gets_one_line(read, content, message):
    with pytest.raises(InputError, match=message) as caught:
        read(content)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_arff(read, newline):
    frame = read(ARFF.replace("\n", newline)).frame
    assert frame.columns == ["home town", "code", "age", "pay"]
    assert frame.rows() == [
        ("Łódź", "1", 30, 1.125),
        ("New York", "2", None, 2),
        (None, "2", 50, 3),
    ]


def written(write):
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


def word_document(stream):
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("[Content_Types].xml", "")
        archive.writestr("word/document.xml", "")


def database(stream):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("create table t (x)")
        stream.write(connection.serialize())


NUMBERS = pd.DataFrame({"x": [1, 2], "y": [3, 4]})
PATH = nx.path_graph(3)
OTHER_FORMATS = [
    ("Stata", NUMBERS.to_stata),
    ("Stata", lambda stream: NUMBERS.to_stata(stream, version=118)),
    ("Feather", FRAME.write_ipc),
    ("Feather", FRAME.write_ipc_stream),
    ("Avro", FRAME.write_avro),
    ("ORC", NUMBERS.to_orc),
    ("pickle", NUMBERS.to_pickle),
    ("pickle", pickle.dumps(ROWS, protocol=2)),
    ("SQLite", database),
    ("NumPy", lambda stream: np.save(stream, np.eye(2))),
    ("MATLAB", lambda stream: scipy.io.savemat(stream, {"x": np.eye(2)})),
    ("Word", word_document),
    ("JSON document", NUMBERS.to_json()),
    ("JSON document", NUMBERS.to_json(orient="records")),
    ("JSON document", NUMBERS.to_json(orient="split", indent=2)),
    ("HTML", NUMBERS.to_html()),
    ("XML", NUMBERS.to_xml(parser="etree")),
    ("GraphML", lambda stream: nx.write_graphml(PATH, stream)),
    ("GEXF", lambda stream: nx.write_gexf(PATH, stream)),
    ("GML", lambda stream: nx.write_gml(PATH, stream)),
    ("Pajek", lambda stream: nx.write_pajek(PATH, stream)),
    ("Matrix Market", lambda stream: scipy.io.mmwrite(stream, np.eye(2))),
    ("SPSS", b"$FL2@(#) IBM SPSS STATISTICS"),
    ("SAS", bytes(12) + b"\xc2\xea\x81\x60"),
    ("R data", gzip.compress(b"X\n\0\0\0\3\0\4")),
    ("HDF5", b"\x89HDF\r\n\x1a\n"),
    ("PDF", b"%PDF-1.7\n"),
]


@pytest.mark.parametrize(("name", "content"), OTHER_FORMATS, ids=[n for n, _ in OTHER_FORMATS])
def test_another_format_is_refused_by_its_name(read, name, content):
    with pytest.raises(InputError, match=f"It is .*{name}"):
        read(written(content) if callable(content) else content)


@pytest.mark.parametrize(
    "first_name", ["ORCID", "PARENT", "[id]", "{id}", "<id>", "graph", "X", "Creator", "@relation"]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_header_that_resembles_a_format_is_a_header(read, first_name, encoding):
    table = read(f"{first_name},b\n1,2\n3,4\n".encode(encoding))
    assert table.frame.columns == [first_name, "b"]
