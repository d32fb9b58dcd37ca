"""The clustering paper's eight tables, read from a folder of the publishers' files."""

import os
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.preprocessing import StandardScaler

from fairweave.io import read_table

FOLDER = Path(os.environ.get("FAIRWEAVE_DATA", Path(__file__).parents[2] / "shared" / "data"))
NAMES = ("Adult", "Bank", "Credit", "Law", "Crime", "Catalonia", "COMPAS", "Student")

# NCut at tolerance 0 that a short NumPy and SciPy prototype reached.
NCUT_TO_BEAT = {"Adult": 0.563, "Bank": 0.515, "Credit": 0.517, "Law": 0.847, "Crime": 1.167}


def table(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return standardised features and groups."""
    numbers = pl.selectors.numeric()
    match name:
        case "Adult" | "Adult one-hot":
            frame = _read("adult/adult.data.xz").drop_nulls()
            if name == "Adult one-hot":
                text = frame.select(~numbers).drop("column_10", "column_15")
                X = np.c_[_scaled(frame.select(numbers)), text.to_dummies().to_numpy()]
                return np.ascontiguousarray(X), frame["column_10"].to_numpy()
            features, groups = frame[:, [0, 2, 4, 10, 12]], frame["column_10"]
        case "Bank":
            frame = _read("bank/bank-full.csv.xz").filter(pl.col("marital") != "divorced")
            features, groups = frame.select(numbers), frame["marital"]
        case "Credit":
            frame = _read("credit/default of credit card clients.xls.xz")
            features, groups = frame.select("LIMIT_BAL", "AGE", "^.*_AMT.$"), frame["SEX"]
        case "Law":
            frame = _read("law/law_school_clean.csv.xz")
            features, groups = frame[:, :6], frame["race"]
        case "Crime":
            frame = _read("crime/communities.data.xz")
            features, groups = frame[:, [5, 6, *range(11, 127)]], frame[:, 8] > 0.5
        case "Catalonia":
            frame = _read("catalonia/reincidenciaJusticiaMenors.csv.xz")
            features, groups = frame[:, 1:].select(numbers), frame["V1_sexe"]
        case "COMPAS":
            frame = _read("compas/compas-scores-two-years.csv.xz")
            frame = frame.filter(pl.col("race").is_in(["African-American", "Caucasian"]))
            features, groups = frame.select("age", "^.*_count$"), frame["race"]
        case "Student":
            frame = _read("student/student-mat.csv")
            features, groups = frame.select(numbers), frame["sex"]
    return _scaled(features), groups.to_numpy()


def _read(path: str) -> pl.DataFrame:
    return read_table(FOLDER / path).frame


def _scaled(frame: pl.DataFrame) -> np.ndarray:
    complete = frame.select(column for column in frame if not column.null_count())
    return StandardScaler().fit_transform(complete.to_numpy(order="c"))
