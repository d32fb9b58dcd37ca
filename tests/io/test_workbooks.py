import re
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from fairweave.errors import InputError
from fairweave.io import read_table

PEOPLE = [["g", "x", "y"], *([["f", "m"][row % 2], row + 0.5, row] for row in range(50))]


def workbook(path, rows, strays=()):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for position, row in enumerate(rows):
            sheet.write_row(position, 0, row)
        for cell in strays:
            sheet.write(cell, "x")
    return path


def test_a_wide_sheet_keeps_its_shape(tmp_path):
    values = np.random.default_rng(0).integers(10, size=(12, 2000))
    names = [f"c{column}" for column in range(2000)]
    frame = read_table(workbook(tmp_path / "t.xlsx", [names, *values.tolist()])).frame
    assert frame.columns == names
    assert frame.to_numpy().tolist() == values.tolist()


@pytest.mark.parametrize("cell", ["XFD50", "XFD5000", "BZ7"])
def test_a_stray_cell_is_named(tmp_path, cell):
    with pytest.raises(InputError, match=f"The cell {cell} lies far"):
        read_table(workbook(tmp_path / "t.xlsx", PEOPLE, [cell]))


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
def test_stray_cells_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    cells = ["XFD5000", "XFD1048576", "Z1048576"]
    paths = [workbook(tmp_path / f"{cell}.xlsx", PEOPLE, [cell]) for cell in cells]
    paths.append(tmp_path / "no_stated_corner.xlsx")
    with zipfile.ZipFile(paths[0]) as source, zipfile.ZipFile(paths[-1], "w") as copy:
        for name in source.namelist():
            copy.writestr(name, re.sub(rb"<dimension[^>]*>", b"", source.read(name)))
    program = """
import resource, sys, psutil
from fairweave.errors import InputError
from fairweave.io import read_table
cap = psutil.Process().memory_info().vms + 2**29
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for path in sys.argv[1:]:
    try:
        read_table(path)
    except InputError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", program, *paths], capture_output=True, text=True)
    assert re.findall(r"The cell (\w+) lies far", done.stdout) == [*cells, "XFD5000"], done.stderr


def test_a_far_cell_that_only_has_a_format_is_no_stray(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        for position, row in enumerate(PEOPLE):
            sheet.write_row(position, 0, row)
        sheet.write_blank("XFD5000", None, book.add_format({"bold": True}))
    assert read_table(tmp_path / "t.xlsx").frame.shape == (50, 3)


@pytest.mark.parametrize("decimal", [None, ","])
def test_stored_numbers_are_not_parsed_again(tmp_path, decimal):
    rows = [
        ["stored", "typed", "mixed", "gaps", "words", "thousands"],
        [1.125, "1,5", 1.125, 1.125, 1.125, "1.125"],
        [2.375, "2,5", "1,5", "NA", "many", "2.375"],
        [-0.125, "3,5", 0.5, 3, "few", "3.000"],
    ]
    table = read_table(workbook(tmp_path / "t.xlsx", rows), decimal=decimal)
    assert table.frame.to_dict(as_series=False) == {
        "stored": [1.125, 2.375, -0.125],
        "typed": [1.5, 2.5, 3.5],
        "mixed": [1.125, 1.5, 0.5],
        "gaps": [1.125, None, 3],
        "words": ["1.125", "many", "few"],
        "thousands": [1125, 2375, 3000],
    }
    assert table.text("stored").to_list() == ["1.125", "2.375", "-0.125"]


def test_stored_numbers_that_are_kept_as_text_give_the_same_bands(tmp_path):
    rows = [["age", "typed"], [1.125, "1,5"], [2.375, "2,5"]]
    table = read_table(workbook(tmp_path / "t.xlsx", rows), text_columns=["age"])
    assert table.frame["age"].to_list() == ["1.125", "2.375"]
    assert table.as_numbers(table.frame["age"]).to_list() == [1.125, 2.375]


def test_the_merged_labels_that_pandas_writes_reach_every_row(tmp_path):
    frame = pd.DataFrame({"g": list("ffmmm"), "id": list("abcde"), 0.5: [1.5, 2, 3, 4, 5]})
    frame.set_index(["g", "id"]).to_excel(tmp_path / "t.xlsx", engine="xlsxwriter")
    found = read_table(tmp_path / "t.xlsx", text_columns=["g"]).frame
    assert found.columns == ["g", "id", "0.5"]
    assert found.rows() == list(frame.itertuples(index=False, name=None))
