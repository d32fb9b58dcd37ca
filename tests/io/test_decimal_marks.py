"""A stray word among numbers does not change which decimal mark they have."""

import numpy as np
import polars as pl
import pytest

from fairweave import InputError, workflows
from fairweave.io import read_table
from fairweave.io.points import read_new_rows
from fairweave.preprocessing import TableEncoder

PAY = [900 + 37 * row for row in range(60)]
CLEAN = pl.DataFrame({"sex": ["f", "m"] * 30, "pay": PAY})


def write(path, pay, *, other=None, separator=";"):
    """Write whole amounts as 1.234, with a word in place of None."""
    cells = ["refused" if each is None else f"{each:,}".replace(",", ".") for each in pay]
    table = CLEAN[: len(pay)].with_columns(pay=pl.Series(cells))
    if other is not None:
        table = table.with_columns(other=pl.lit(other))
    table.write_csv(path, separator=separator)
    return path


@pytest.mark.parametrize(("other", "decimal"), [(None, ","), ("1,5", None)])
def test_thousands_beside_a_stray_word(tmp_path, other, decimal):
    pay = [*PAY[:-1], None]
    table = read_table(write(tmp_path / "pay.csv", pay, other=other), decimal=decimal)
    assert table.frame["pay"].to_list() == pay
    assert table.cells["pay"][-1] == "refused"
    assert any("in 1 cell other text" in note for note in table.notes)


def test_a_stray_word_does_not_hide_the_doubt(tmp_path):
    with pytest.raises(InputError, match="decimals or thousands"):
        read_table(write(tmp_path / "pay.csv", [*PAY[:-1], None]))


def test_decimals_beside_a_stray_word(tmp_path):
    table = read_table(write(tmp_path / "pay.csv", [*PAY[3:], None], separator=","))
    expected = pl.DataFrame({"pay": [*(each / 1000 for each in PAY[3:]), None]})
    found = TableEncoder(features=["pay"]).fit_transform(table.frame)
    np.testing.assert_allclose(found, TableEncoder().fit_transform(expected))


@pytest.mark.parametrize("fitted_on_text", [False, True])
def test_new_rows_with_thousands_and_a_stray_word(tmp_path, fitted_on_text):
    table = CLEAN.with_columns(pl.col("pay").cast(pl.String)) if fitted_on_text else CLEAN
    bundle = workflows.cluster(table, sensitive="sex", n_clusters=2).bundle
    pay = [1500, 2750, None]
    rows = read_new_rows(write(tmp_path / "new.csv", pay), bundle, decimal=",")
    np.testing.assert_allclose(rows.X, bundle.encoder.transform(pl.DataFrame({"pay": pay})))
