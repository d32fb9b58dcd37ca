"""The clustering paper's eight tables."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple

import numpy as np
import polars as pl
from sklearn.preprocessing import StandardScaler

from fairweave.datasets._files import DataFiles, Folder, match_name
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

    Returns
    -------
    TableData
        docs/datasets.md gives each table's source, groups and features.

    References
    ----------
    "Incorporating Fairness in Neighborhood Graphs for Fair Spectral Clustering", arXiv 2512.09810.

    Examples
    --------
    >>> X, groups, frame = load_table("Adult")  # doctest: +SKIP
    >>> X.shape  # doctest: +SKIP
    (30162, 5)
    """
    name = match_name(name, TABLES)

    def parse(file: IO[bytes]) -> pl.DataFrame:
        with TemporaryDirectory() as scratch:
            path = Path(scratch, Path(_FILES[name]).name)
            path.write_bytes(file.read())
            return read_table(path).frame

    frame = DataFiles(folder).read(_FILES[name], parse)
    numeric = pl.selectors.numeric()
    match name:
        case "Adult":  # This file and Crime's have no header.
            frame = frame.drop_nulls()
            # age, fnlwgt, education-num, capital-gain and hours-per-week
            features = frame[:, [0, 2, 4, 10, 12]]
            groups = frame[:, 9]  # sex
        case "Bank":
            frame = frame.filter(pl.col("marital") != "divorced")
            features = frame.select(numeric)
            groups = frame["marital"]
        case "Catalonia":
            features = frame[:, 1:].select(numeric)  # all but the id
            groups = frame["V1_sexe"]
        case "COMPAS":
            frame = frame.filter(pl.col("race").is_in(["African-American", "Caucasian"]))
            features = frame.select("age", "^.*_count$")
            groups = frame["race"]
        case "Credit":
            features = frame.select("LIMIT_BAL", "AGE", "^.*_AMT.$")
            groups = frame["SEX"]
        case "Crime":
            # all but the codes, the racial shares and the crime rate
            features = frame[:, [5, 6, *range(11, 127)]]
            groups = frame[:, 8] > 0.5  # racePctWhite
        case "Law":
            features = frame[:, :6]  # deciles, LSAT and grade averages
            groups = frame["race"]
        case "Student":
            features = frame.select(numeric)
            groups = frame["sex"]
    complete = features.select(column for column in features if not column.null_count())
    scaler = StandardScaler().set_output(transform="default")
    X = scaler.fit_transform(complete.to_numpy(order="c"))
    return TableData(X, groups.to_numpy(), frame)
