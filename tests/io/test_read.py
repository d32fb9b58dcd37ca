import bz2
import csv
import gzip
import lzma
import zipfile
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from io import StringIO

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from fairweave.errors import InputError, Option
from fairweave.io import read_table
from fairweave.io.tables import _limits

CLEAN = """id,city,age,income,joined
007,Zürich,34,1200.5,2021-03-14
012,Köln,45,,2020-11-02
103,São Paulo,29,-310.75,2019-07-23
"""
EXPECTED = pl.DataFrame(
    {
        "id": ["007", "012", "103"],
        "city": ["Zürich", "Köln", "São Paulo"],
        "age": [34, 45, 29],
        "income": [1200.5, None, -310.75],
        "joined": [date(2021, 3, 14), date(2020, 11, 2), date(2019, 7, 23)],
    }
)
SPELLINGS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands": CLEAN.replace("1200.5", '"$1,200.50"'),
    "padding": CLEAN.replace(",", ", ").replace("Köln", '"Köln"'),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "title": "Members, 2024\n\n" + CLEAN,
    "long title": "# a, b, c, d, e, f, g\n" + CLEAN,
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,,,\n\n"),
    "margins": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "footer": CLEAN + "Total,,108,889.75,\n\nSource: the register\n",
    "header again": CLEAN.replace("103", "id,city,age,income,joined\n103"),
    "comment": CLEAN.replace("103", "# checked\n103"),
    "units": CLEAN.replace("007", ",,years,EUR,\n007"),
    "source": CLEAN + "Source: the register\n",
    "trailing minus": CLEAN.replace("-310.75", "310.75-"),
    "question mark": CLEAN.replace(",,", ",?,"),
    "NA": CLEAN.replace(",,", ",NA,"),
    "day first": CLEAN.replace("2021-03-14", "14/03/2021")
    .replace("2020-11-02", "02/11/2020")
    .replace("2019-07-23", "23/07/2019"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("text_columns", [[], [" ID "]])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_clean_table(read, spelling, text_columns):
    assert_frame_equal(read(SPELLINGS[spelling], text_columns=text_columns).frame, EXPECTED)


@pytest.mark.parametrize(
    ("spelling", "note"),
    [
        ("title", "Skipped 1 row above the table (row 1)."),
        ("empty rows", "Skipped 9 empty rows."),
        ("comment", "Skipped 1 comment line."),
        ("header again", "Skipped 1 repetition of the header."),
        ("windows", "Read the text as cp1252. If letters look wrong, give its encoding."),
    ],
)
def test_decisions_are_noted(read, spelling, note):
    assert note in read(SPELLINGS[spelling]).notes


@given(
    rows=st.lists(
        st.tuples(st.integers(-(10**9), 10**9), st.text('ab ,;"\n\t|é'), st.floats(-1e9, 1e9)),
        min_size=1,
    ),
    separator=st.sampled_from(",;\t|"),
)
def test_reads_what_the_standard_library_writes(read, rows, separator):
    text = StringIO()
    csv.writer(text, delimiter=separator).writerows([("n", "word", "x"), *rows])
    found = read(text.getvalue(), decimal=".").frame.rows()
    assert found == [(n, word.strip() or None, x) for n, word, x in rows]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("# Directed graph\n% two edges\n1  2\n 2\t3 \n# the end\n", [(1, 2), (2, 3)]),
        ("# Nodes: 3\n# From\tTo\n1\t2\n2\t3\n", [(1, 2), (2, 3)]),
        ("Edges of the network\n1 2\n2 3\n3 1\n", [(1, 2), (2, 3), (3, 1)]),
        ("ann bob\nbob cy\n", [("ann", "bob"), ("bob", "cy")]),
        ("from,to\nann,bob\n", [("ann", "bob")]),
        ("#a #b\n#b #c\n", [("#a", "#b"), ("#b", "#c")]),
        ("a,?\nb,2\nc,3\n", [("a", None), ("b", 2), ("c", 3)]),
        ("name,n\na,few\nb,2\nc,3\n", [("a", "few"), ("b", "2"), ("c", "3")]),
        ('n,size\n1,5" disk\n2,3" disk\n', [(1, '5" disk'), (2, '3" disk')]),
        ("a,,,\nb,1,2,3\nc,4,5,6\n", [("a", None, None, None), ("b", 1, 2, 3), ("c", 4, 5, 6)]),
        ("x\n1\n2\n", [(1,), (2,)]),
        (",x\n0,a\n1,b\n", [(0, "a"), (1, "b")]),
        ("1,m,,\n2,f,3,4\n", [(1, "m", None, None), (2, "f", 3, 4)]),
        (
            "id,a,b\nx,low,high\ny,1,2\nz,3,4\n",
            [("x", "low", "high"), ("y", "1", "2"), ("z", "3", "4")],
        ),
    ],
)
def test_finds_the_rows(read, text, rows):
    assert read(text).frame.rows() == rows


@pytest.mark.parametrize(
    ("text", "options", "names"),
    [
        ("a,a,a_2,,b\n1,2,3,4,5\n", {}, ["a", "a_3", "a_2", "column_4", "b"]),
        (",X1,X2\nid,age,pay\n1,2,3\n4,5,6\n", {}, ["id", "age", "pay"]),
        ("1,2\n3,4\n", {}, ["column_1", "column_2"]),
        ("1,2\n3,4\n", {"header": True}, ["1", "2"]),
        ("a,b\n3,4\n", {"header": False}, ["column_1", "column_2"]),
        ("sex,2019\nf,4\nm,5\n", {"text_columns": ["sex"]}, ["sex", "2019"]),
        ("^a$,*,row\n1,2,3\n", {}, ["^a$", "*", "row"]),
    ],
)
def test_names_the_columns(read, text, options, names):
    assert read(text, **options).frame.columns == names


def test_short_rows_are_padded_and_noted(read):
    table = read("a,b,c\n1,2,3\n4,5\n6,7,8\n")
    assert table.frame.row(1) == (4, 5, None)
    assert any("row 3" in note for note in table.notes)


def test_ids_stay_as_typed(read):
    ids = ["007", "123456789012345678", "1e5", "1.50", "NA"]
    table = read("id,x\n" + "".join(f"{name},1\n" for name in ids), text_columns=["id"])
    assert table.frame["id"].to_list() == ids


def test_groups_ignore_case_and_spaces(read):
    labels = ["Male", " male", "Male ", "NA", "None", "", "?", "Unknown"]
    table = read("Sex,x\n" + "".join(f"{label},1\n" for label in labels), text_columns=["sex"])
    groups = table.groups(["sex"])
    assert groups.names == ("Male", "NA", "None", "unknown")
    assert groups.codes.tolist() == [0, 0, 0, 1, 2, 3, 3, 3]
    assert groups.columns == ("Sex",)


def test_other_columns_settle_the_decimal_mark(read):
    assert read("a;b\n1.234;0,5\n").frame.row(0) == (1234, 0.5)
    assert read("a;b\n1.234;0.5\n").frame.row(0) == (1.234, 0.5)
    assert read("a;b\n1,234;5\n", decimal=",").frame.row(0) == (1.234, 5)


def test_ambiguous_dates_are_not_guessed(read):
    table = read("day,x\n01/02/2024,1\n03/04/2024,2\n")
    assert table.frame["day"].to_list() == ["01/02/2024", "03/04/2024"]
    assert "day or the month" in table.notes[-1]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "no rows"),
        ("a,b\n", {}, "no rows"),
        ("a;b\n1,234;5\n", {}, "'1,234' in the column 'a'"),
        ("a,b\n1,2\n3,4,5\n6,7\n", {}, "Row 3 has more cells"),
        ("a,b\n" + "1,2\n" * 500 + "3,4,5\n", {}, "Row 502 has more cells"),
        ('a,b\n1,"x\n2,y\n', {}, "Row 2 has a misplaced quote"),
        (CLEAN, {"text_columns": ["incme"]}, "Did you mean 'income'"),
        (CLEAN, {"encoding": "ascii"}, "not 'ascii'"),
        (CLEAN, {"separator": '"'}, "must be a mark"),
        (SPELLINGS["xz"][:-20], {}, "cannot be unpacked"),
        (b"PAR1 and no more", {}, "damaged"),
        (b"\xd0\xcf\x11\xe0 and no more", {}, "cannot be opened"),
        (bytes(range(256)) * 4, {}, "not text"),
    ],
)
def test_bad_input_names_its_cause(read, content, options, message):
    with pytest.raises(InputError, match=message):
        read(content, **options)


@pytest.mark.parametrize("unit", _limits.LIMITS)
def test_limits(read, monkeypatch, unit):
    monkeypatch.setitem(_limits.LIMITS, unit, 2)
    with pytest.raises(InputError, match=f"limit is 2 {unit}"):
        read(CLEAN)


def test_zip_holds_one_table(tmp_path):
    path = tmp_path / "table.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("table.csv", CLEAN)
        archive.writestr("__MACOSX/._table.csv", "")
    assert_frame_equal(read_table(path).frame, EXPECTED)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("other.csv", CLEAN)
    with pytest.raises(InputError, match="holds 2 files"):
        read_table(path)


def test_workbook(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        book.add_worksheet("Empty")
        people, other = book.add_worksheet("People"), book.add_worksheet("Other")
        people.write(0, 0, "Members")
        for at, row in enumerate([EXPECTED.columns, *EXPECTED.rows()]):
            people.write_row(2 + at, 1, row)
        other.write_column(0, 0, ["x", 0.123456789012345, 1.234])
    assert_frame_equal(read_table(path).frame, EXPECTED)
    assert read_table(path, sheet="other").frame["x"].to_list() == [0.123456789012345, 1.234]
    with pytest.raises(InputError, match="Did you mean 'People'"):
        read_table(path, sheet="Peple")


def test_parquet(tmp_path):
    path, moment = tmp_path / "table.parquet", datetime(2024, 1, 2, 3, 4)
    columns = {"id": 7, "sex": 1.0, "x": float("nan"), "pay": Decimal("1.5"), "job": "?"}
    pl.DataFrame([{**columns, "at": moment, "tags": [1]}]).write_parquet(path)
    table = read_table(path, text_columns=["ID", "sex"])
    assert table.frame.rows() == [("7", "1", None, 1.5, None, moment)]
    assert "'tags'" in table.notes[0]


@pytest.mark.parametrize(
    ("name", "shape", "column", "sizes"),
    [
        ("adult/adult.data.xz", (32561, 15), "column_10", [10771, 21790]),
        ("adult/adult.test.xz", (16281, 15), "column_10", [5421, 10860]),
        ("bank/bank-full.csv.xz", (45211, 17), "marital", [5207, 27214, 12790]),
        ("catalonia/reincidenciaJusticiaMenors.xlsx", (4753, 143), "V1_sexe", [845, 3908]),
        ("catalonia/reincidenciaJusticiaMenors.csv.xz", (4753, 133), "V1_sexe", [845, 3908]),
        (
            "compas/compas-scores-two-years.csv.xz",
            (7214, 53),
            "race",
            [3696, 32, 2454, 637, 18, 377],
        ),
        ("credit/default of credit card clients.xls.xz", (30000, 25), "sex", [11888, 18112]),
        ("crime/communities.data.xz", (1994, 128), None, None),
        ("law/law_school_clean.csv.xz", (20798, 12), "race", [3307, 17491]),
        ("student/student-mat.csv", (395, 33), "sex", [208, 187]),
        ("cora/cora.cites", (5429, 2), None, None),
        ("drugnet/DRUGATTR.csv", (293, 4), "gender", [7, 200, 86]),
        ("facebooknet/Friendship-network_data_2013.csv", (668, 2), None, None),
    ],
)
def test_published_files(shared_data, name, shape, column, sizes):
    table = read_table(shared_data / name, text_columns=[column] if column else [])
    assert table.frame.shape == shape
    assert column is None or table.groups([column]).sizes.tolist() == sizes


def test_a_row_that_equals_a_header_of_figures_is_data(read):
    assert read("0,1\n0,1\n1,2\n", header=True).frame.rows() == [(0, 1), (1, 2)]


@given(st.text('a1,; \t\n"#.?-'), st.sampled_from([None, True, False]))
def test_any_text_gives_a_table_or_an_input_error(read, text, header):
    with suppress(InputError):
        assert not read(text, header=header).frame.is_empty()


def test_a_cover_sheet_is_passed_over_or_named(tmp_path):
    path = tmp_path / "book.xlsx"
    with pytest.importorskip("xlsxwriter").Workbook(path) as book:
        book.add_worksheet("Cover").write(0, 0, "Exported on Monday")
        pl.DataFrame({"a": [1, 2]}).write_excel(book, "First")
        pl.DataFrame({"b": [3, 4]}).write_excel(book, "Second")
    assert read_table(path).frame.columns == ["a"]
    with pytest.raises(InputError, match="'Second'") as caught:
        read_table(path, text_columns=["b"])
    assert Option("sheet") in caught.value.parts
