"""The clustering paper's eight tables."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple

import numpy as np
import polars as pl
from sklearn.preprocessing import StandardScaler

from fairweave.datasets._store import Folder, Store, known_name
from fairweave.io import read_table

_FILES = {
    "Adult": "adult/adult.data",
    "Bank": "bank/bank-full.csv",
    "Catalonia": "catalonia/reincidenciaJusticiaMenors.csv",
    "COMPAS": "compas/compas-scores-two-years.csv",
    "Credit": "credit/default of credit card clients.xls",
    "Crime": "crime/communities.data",
    "Law": "law/law_school_clean.csv",
    "Student": "student/student-mat.csv",
}
TABLES = tuple(_FILES)


class TableData(NamedTuple):
    """A public table.

    Attributes
    ----------
    X : ndarray of shape (n_rows, n_features)
        Standardised numbers, without the group.
    groups : ndarray of shape (n_rows,)
    frame : polars.DataFrame
        The same rows, with all of the publisher's columns.
    """

    X: np.ndarray
    groups: np.ndarray
    frame: pl.DataFrame


def load_table(name: str, *, folder: Folder = None) -> TableData:
    """Load one of the clustering paper's tables.

    Parameters
    ----------
    name : {"Adult", "Bank", "Catalonia", "COMPAS", "Credit", "Crime", "Law", "Student"}
    folder : path-like, optional
        Local files to read. By default the folder in ``FAIRWEAVE_DATA``, or else a download.
    """
    name, numbers = known_name(name, TABLES), pl.selectors.numeric()

    def parse(file: IO[bytes]) -> pl.DataFrame:
        with TemporaryDirectory() as scratch:
            path = Path(scratch, Path(_FILES[name]).name)
            path.write_bytes(file.read())
            return read_table(path).frame

    frame = Store(folder).read(_FILES[name], parse)
    match name:
        case "Adult":
            frame = frame.drop_nulls()
            features, groups = frame[:, [0, 2, 4, 10, 12]], frame[:, 9]
        case "Bank":
            frame = frame.filter(pl.col("marital") != "divorced")
            features, groups = frame.select(numbers), frame["marital"]
        case "Catalonia":
            features, groups = frame[:, 1:].select(numbers), frame["V1_sexe"]
        case "COMPAS":
            frame = frame.filter(pl.col("race").is_in(["African-American", "Caucasian"]))
            features, groups = frame.select("age", "^.*_count$"), frame["race"]
        case "Credit":
            features, groups = frame.select("LIMIT_BAL", "AGE", "^.*_AMT.$"), frame["SEX"]
        case "Crime":
            features, groups = frame[:, [5, 6, *range(11, 127)]], frame[:, 8] > 0.5
        case "Law":
            features, groups = frame[:, :6], frame["race"]
        case "Student":
            features, groups = frame.select(numbers), frame["sex"]
    complete = features.select(column for column in features if not column.null_count())
    X = StandardScaler().fit_transform(complete.to_numpy(order="c"))
    return TableData(X, groups.to_numpy(), frame)
