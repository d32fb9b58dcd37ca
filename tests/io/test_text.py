"""Text tables as people and their tools write them."""

import bz2
import csv
import gzip
import os
import random
import subprocess
import sys
import threading
import tracemalloc
import zipfile
from io import BytesIO, StringIO

import pandas as pd
import polars as pl
import pytest

from fairweave.errors import InputError, Option
from fairweave.io import read_table
from fairweave.io.tables import _limits, remembering_pipes

WESTERN = ["Müller", "François", "São Paulo", "Köln", "José Muñoz", "Genève", "Straße", "Málaga"]
POLISH = ["Łódź", "Kraków", "Wrocław", "Gdańsk", "Michał Wójcik", "Białystok", "Częstochowa"]
CHINESE = ["北京", "上海", "广州", "深圳", "王伟", "李娜", "张敏", "工程师", "教师"]
RUSSIAN = ["Москва", "Казань", "Иванов", "Новосибирск", "учитель", "Петрова"]
JAPANESE = ["東京", "大阪", "さくら", "たなか", "エンジニア", "会社員"]
WORDS = {
    "cp1252": WESTERN,
    "cp1250": POLISH,
    "gb18030": CHINESE,
    "cp1251": RUSSIAN,
    "cp932": JAPANESE,
    **dict.fromkeys(["utf-8", "utf-8-sig", "utf-16", "utf-32"], WESTERN + POLISH + CHINESE),
}
AWKWARD = ["Lee, Ann", 'the "Boss"', "a;b", "x|y", "two\nlines", "O'Neil", "a  b", "C:\\data"]
PEOPLE = {"name": ["Lee, Ann", 'Bo "B" Li', "Cy"], "age": [34, None, 29], "pay": [1.5, 2.25, None]}
ROWS = list(zip(*PEOPLE.values(), strict=True))


@pytest.mark.parametrize("name", ["x^2", "x\u0680", "x\x01"])
def test_a_header_that_begins_like_a_compressed_file_is_text(read, name):
    assert read(f"{name},y\n1,2\n").frame.to_dicts() == [{name: 1, "y": 2}]


def test_a_repeated_byte_order_mark_is_no_part_of_a_name(read):
    assert read("\ufeff\ufeffx,y\n1,2\n").frame.columns == ["x", "y"]


def written(rows, **dialect):
    text = StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("seed", range(150))
def test_random_tables_in_random_dialects_read_back(read, seed):
    rng = random.Random(seed)
    encoding = rng.choice(list(WORDS))
    separator = rng.choice(",;\t| ")
    kinds = [
        lambda: rng.randint(-500, 10**6),
        lambda: rng.randint(-400, 400) + 0.25,
        lambda: rng.choice(AWKWARD),
        lambda: rng.choice([None, 1, 2, 3]),
    ]
    columns = [lambda: rng.choice(WORDS[encoding]), *rng.choices(kinds, k=rng.randint(0, 6))]
    rows = [(at + 1, *(draw() for draw in columns)) for at in range(rng.randint(12, 60))]
    names = ["id", *(f"field {at}" for at in range(len(columns)))]
    has_header = rng.random() < 0.8
    decimal = rng.choice(".,") if separator == ";" else "."
    cells = [[str(x).replace(".", decimal) if type(x) is float else x for x in row] for row in rows]
    ending = rng.choice(["\n", "\r\n"])
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC])
    text = written(
        [names] * has_header + cells, delimiter=separator, lineterminator=ending, quoting=quoting
    )
    if separator != " ":
        text = rng.choice(["", "Members of the club\n\n"]) + text
        text += rng.choice(["", "\nSource: the register\n"])

    table = read(text.encode(encoding))
    assert table.frame.rows() == rows
    assert (table.frame.columns == names) == has_header


@pytest.mark.parametrize("encoding", ["cp1252", "cp1250", "gb18030"])
def test_small_files_in_code_pages(read, encoding):
    for seed in range(20):
        rng = random.Random(seed)
        rows = [(at, rng.choice(WORDS[encoding]), rng.randint(18, 80)) for at in range(10)]
        table = read(written([("id", "place", "age"), *rows]).encode(encoding))
        assert table.frame.rows() == rows


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(read, encoding):
    text = "id,city\n" + "1,Oslo\n" * 100_000 + "2,Zürich\n"
    assert read(text.encode(encoding)).frame["city"][-1] == "Zürich"


@pytest.mark.parametrize("separator", ",;\t ")
def test_pandas_and_polars(read, separator):
    from_pandas = pd.DataFrame(PEOPLE).to_csv(sep=separator, index=False)
    assert read(from_pandas).frame.rows() == ROWS
    assert read(pl.DataFrame(PEOPLE).write_csv(separator=separator)).frame.rows() == ROWS


R_CSV = """"","name","age","pay"
"1","Lee, Ann",34,1.5
"2","Bo ""B"" Li",NA,2.25
"3","Cy",29,NA
"""
R_CSV2 = R_CSV.replace(",", ";").replace("; ", ", ").replace(".", ",")
R_TABLE = r""""name" "age" "pay"
"1" "Lee, Ann" 34 1.5
"2" "Bo \"B\" Li" NA 2.25
"3" "Cy" 29 NA
"""
SPARK = r""""Lee, Ann",34,1.5
"Bo \"B\" Li",,2.25
Cy,29,
"""


@pytest.mark.parametrize("text", [pd.DataFrame(PEOPLE).to_csv(), R_CSV, R_CSV2, R_TABLE])
def test_row_names_of_pandas_and_r(read, text):
    frame = read(text).frame
    assert frame.columns == ["column_1", *PEOPLE]
    assert frame.drop("column_1").rows() == ROWS


def test_spark(read):
    assert read(SPARK).frame.rows() == ROWS


@pytest.mark.parametrize("n_header_rows", [2, 3])
@pytest.mark.parametrize("copies", [1, 2])
def test_qualtrics(read, n_header_rows, copies):
    header = [
        ("StartDate", "Duration (in seconds)", "ResponseId", "Q1", "Q2"),
        ("Start Date", "Duration (in seconds)", "Response ID", "Your gender", "I plan ahead"),
        tuple(f'{{"ImportId":"QID{at}"}}' for at in range(5)),
    ]
    rows = [("2024-03-01 10:00:00", 300 + at, f"R_{at}", "Woman", at % 5) for at in range(24)]
    frame = read(written(header[:n_header_rows] + rows) * copies).frame
    assert frame.columns == list(header[0])
    assert frame["Q2"].to_list() == [row[-1] for row in rows] * copies


def test_surveymonkey(read):
    text = """Respondent ID,Collector ID,Your gender,Your age,Rate these,
,,Response,Open-Ended Response,Price,Service
1141,26,Woman,34,4,5
1142,26,Man,51,3,
"""
    frame = read(text).frame
    assert frame.columns[2:] == [
        "Your gender",
        "Your age",
        *(f"Rate these - {x}" for x in ("Price", "Service")),
    ]
    assert frame.rows() == [(1141, 26, "Woman", 34, 4, 5), (1142, 26, "Man", 51, 3, None)]


def test_google_forms(read):
    names = ["Timestamp", "Which sports, if any?", "Your age"]
    rows = [(f"2024/03/1{at} 9:05:00 AM GMT+1", "Golf;Judo", 20 + at) for at in range(5)]
    frame = read(written([names, *rows], quoting=csv.QUOTE_ALL)).frame
    assert frame.columns == names
    assert frame[:, 1:].rows() == [row[1:] for row in rows]


def test_double_colons(read):
    text = "1::Up (2009)::Comedy|Drama\n2::Me, Too: II (1999)::Drama\n3::It (2017)::Horror|War\n"
    assert read(text).frame.row(1) == (2, "Me, Too: II (1999)", "Drama")
    assert read("1::M::25\n2::F::18\n").frame.rows() == [(1, "M", 25), (2, "F", 18)]
    assert read("1~~M\n2~~F\n", separator="~~").frame.rows() == [(1, "M"), (2, "F")]
    assert read("host,n\n::1,2\n::2,3\n").frame.rows() == [("::1", 2), ("::2", 3)]


def test_a_null_byte_stays_in_its_cell(read):
    assert read("name,n\n" + "Ann Lee,1\n" * 50 + "Bo\0 Li,2\n").frame.row(-1) == ("Bo\0 Li", 2)


@pytest.mark.parametrize(
    ("text", "first_row"),
    [
        ("1\tLee, Ann\n2\tLi, Bo\n", (1, "Lee, Ann")),
        ("Lee, Ann;Oslo, NO;1\nLi, Bo;Rome, IT;2\n", ("Lee, Ann", "Oslo, NO", 1)),
        ("id,tags\n1,a;b\n2,c;d\n", (1, "a;b")),
        ("a b\n1,5 2,5\n3,5 1,25\n", (1.5, 2.5)),
        ("label\n" + "Cluster 1\nCluster 2\n" * 3, ("Cluster 1",)),
    ],
)
def test_marks_inside_cells_are_no_separators(read, text, first_row):
    assert read(text).frame.row(0) == first_row


def test_a_markdown_table(read):
    text = "| name | age |\n|---|---:|\n| Ann Lee | 3 |\n| Bo | 4 |\n"
    assert read(text).frame.rows() == [("Ann Lee", 3), ("Bo", 4)]


BODY = "".join(f"P{at} Q{at},female,{20 + at},1.5,2.5,3.5\n" for at in range(10))
NAMES = "name,sex,age,x,y,z\n"


@pytest.mark.parametrize("header", [None, False])
@pytest.mark.parametrize("first", ["P10 Q10,female,,,,", "P10 Q10,,,,,", "P10 Q10,male", "P10"])
def test_a_sparse_first_row_is_data(read, first, header):
    table = read(f"{first}\n{BODY}", header=header)
    assert table.frame.height == 11
    assert "P10" not in " ".join(table.notes)


@pytest.mark.parametrize(
    "text",
    [
        NAMES + BODY + "Total,male,31,1.5,2.5,3.5\n",
        NAMES + BODY + "Total,,,,,\n",
        NAMES + BODY + "\nP10 Q10,,,,,\n",
        NAMES + BODY.replace("P", "#") + "#10,,,,,\n",
        NAMES + ",,-,-,-,-\n" + BODY.replace("25", "-"),
        NAMES + ",,refused,,,\n" + BODY.replace("25", "refused"),
        NAMES.replace("name", "") + "P10,male,NA,NA,NA,NA\n" + BODY,
        NAMES.replace("name", "") + "P10,male,unknown,NA,NA,NA\n" + BODY,
    ],
)
def test_a_row_that_may_be_data_is_kept(read, text):
    frame = read(text).frame
    assert frame.height == 11
    assert frame.columns[1] == "sex"


def test_notes_give_places_and_never_cells(read):
    text = f"Secret list\n\n{NAMES},,secret,secret,,\n{BODY}Total,,245,15,25,35\n\nBy: secret\n"
    table = read(text)
    assert table.frame.height == 10
    assert "Skipped 2 rows below the table (row 15 to 17)." in table.notes
    assert "secret" not in " ".join(table.notes).lower()
    assert "secret" not in " ".join(read("Some secret edges\n1 2\n2 3\n").notes)


def test_one_very_long_row_is_refused_before_parsing(read):
    with pytest.raises(InputError, match="Row 20,001 has 40,001 cells") as caught:
        read("1,2\n" * 20_000 + "," * 40_000)
    assert Option("separator") in caught.value.parts


def zipped(data):
    packed = BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", data)
    return packed.getvalue()


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress])
def test_a_bomb_is_refused_without_being_held(read, monkeypatch, pack):
    monkeypatch.setitem(_limits.LIMITS, "bytes", 2**27)
    bomb = pack(bytes(2**20)) * 2**9
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="limit is"):
            read(bomb)
        assert tracemalloc.get_traced_memory()[1] < 2**27 * 0.75
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("pack", [gzip.compress, zipped])
def test_a_file_that_packs_very_well_is_read_whole(read, monkeypatch, pack):
    monkeypatch.setattr("fairweave.io.tables._unpack.BLOCK_BYTES", 1000)
    assert read(pack(b"a,b\n" + b"1,2\n" * 50_000)).frame.height == 50_000


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on a process's memory")
def test_refusals_under_a_cap_on_memory_and_time(tmp_path):
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(bytes(2**22)) * 2**11)
    (tmp_path / "wide.csv").write_text("1," * 5_000_000)
    (tmp_path / "ragged.csv").write_text("1,2\n" * 39_000 + "," * 49_000)
    script = """if True:
        import pathlib, resource
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
        from fairweave.errors import InputError
        from fairweave.io import read_table
        for path in pathlib.Path().iterdir():
            try:
                read_table(path)
            except InputError:
                print("refused")
    """
    one_thread = {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-c", script]
    output = subprocess.check_output(command, cwd=tmp_path, env=os.environ | one_thread, text=True)
    assert output.split() == ["refused"] * 3


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe_is_read_once_in_a_block_and_afresh_after_it(tmp_path):
    path = tmp_path / "pipe"
    os.mkfifo(path)
    for value in (1, 2):
        threading.Thread(target=path.write_text, args=[f"a,b\n{value},5\n"], daemon=True).start()
        with remembering_pipes():
            assert read_table(path).frame.rows() == [(value, 5)]
            assert read_table(path).frame.rows() == [(value, 5)]


def test_a_dash_is_standard_input():
    script = "from fairweave.io import read_table; print(read_table('-').frame.rows())"
    output = subprocess.check_output([sys.executable, "-c", script], input=b"a,b\n1,2\n")
    assert output.strip() == b"[(1, 2)]"


@pytest.mark.parametrize("pad", [" ", "\t", "\v", "\f", "\N{NO-BREAK SPACE}", "\N{EM SPACE}"])
def test_one_padded_cell_in_an_otherwise_bare_file_is_stripped(tmp_path, pad):
    path = tmp_path / "t.csv"
    path.write_text(f"name,n\nann,1\nbo{pad},2\n,3\n", "utf-8")
    assert read_table(path, separator=",").frame["name"].to_list() == ["ann", "bo", None]
