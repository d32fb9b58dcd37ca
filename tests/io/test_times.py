"""The order of a column of times, however its dates or numbers are written."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from scipy.stats import rankdata

from fairweave import InputError
from fairweave.io import read_graph
from fairweave.io.networks import read_interactions

STEPS = np.random.default_rng(0).permutation(60)
MOMENTS = [datetime(2021, 11, 20) + timedelta(days=31 * int(n), minutes=7 * int(n)) for n in STEPS]


def frame_of(times):
    rows = range(len(times))
    return pl.DataFrame({"a": [f"u{n}" for n in rows], "b": [f"v{n}" for n in rows], "t": times})


def edge_ranks(edges):
    times = read_graph(edges, time="t").times
    return times.sum(axis=1)[: times.shape[0] // 2].tolist()


def interaction_ranks(log):
    return read_interactions(log, log, source="a", target="b", time="t").times.tolist()


@pytest.fixture
def csv(tmp_path):
    def write(times):
        frame_of(times).write_csv(tmp_path / "times.csv")
        return tmp_path / "times.csv"

    return write


@pytest.mark.parametrize("ranks", [edge_ranks, interaction_ranks])
@pytest.mark.parametrize(
    "spelling", ["%d%m%Y", "%m%d%Y", "%d%m%Y%H%M", "%m%d%Y%H%M%S", "%Y%m%d", "%y%m%d", "%s"]
)
def test_dates_in_digits_have_the_order_of_clean_dates(csv, ranks, spelling):
    texts = [
        str(int(moment.timestamp())) if spelling == "%s" else moment.strftime(spelling)
        for moment in MOMENTS
    ]
    numbers = [int(text) for text in texts]
    for table in csv(texts), frame_of(texts), frame_of(numbers), frame_of(np.float64(numbers)):
        assert ranks(table) == (STEPS + 1).tolist()
    assert ranks(csv(numbers)) == (STEPS + 1).tolist()


@pytest.mark.parametrize(
    "months", [["022024", "122023", "012024"], ["2.2024", "12.2023", "1.2024"]]
)
def test_months_before_years_are_dates(csv, months):
    assert edge_ranks(csv(months)) == [3, 1, 2]


@pytest.mark.parametrize(
    "numbers",
    [
        range(1_012_000, 1_012_105),
        range(120_345, 120_900),
        [100 * year + month for year in range(2008, 2013) for month in range(1, 13)],
        range(10_000, 320_000, 997),
        range(1_000_000, 32_000_000, 99_991),
        range(1_704_067_200_000, 1_714_067_200_000, 99_999_989),
        np.arange(1, 13, 0.0625),
    ],
)
def test_counters_keep_their_order(csv, numbers):
    shuffled = np.random.default_rng(0).permutation(numbers)
    assert edge_ranks(csv(shuffled)) == rankdata(shuffled, "dense").tolist()


@pytest.mark.parametrize("ranks", [edge_ranks, interaction_ranks])
@pytest.mark.parametrize(
    ("times", "cause"),
    [
        (["01022024", "02012024", "03042024"], "either the day or the month"),
        ([moment.strftime("%d%m%y") for moment in MOMENTS], "only two digits"),
        (["31022024", *(moment.strftime("%d%m%Y") for moment in MOMENTS)], "row 1 has '31022024'"),
    ],
)
def test_an_unclear_order_is_refused(csv, ranks, times, cause):
    with pytest.raises(InputError, match=cause):
        ranks(csv(times))
