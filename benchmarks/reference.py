"""The clustering paper's eight tables, read from a folder of the publishers' files."""

import os
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.preprocessing import StandardScaler

from fairweave.datasets import load_table

FOLDER = Path(os.environ.get("FAIRWEAVE_DATA", Path(__file__).parents[2] / "shared" / "data"))
NAMES = ("Adult", "Bank", "Credit", "Law", "Crime", "Catalonia", "COMPAS", "Student")

# NCut at tolerance 0 that a short NumPy and SciPy prototype reached.
NCUT_TO_BEAT = {"Adult": 0.563, "Bank": 0.515, "Credit": 0.517, "Law": 0.847, "Crime": 1.167}


def table(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return standardised features and groups."""
    X, groups, frame = load_table(name.removesuffix(" one-hot"), folder=FOLDER)
    if name == "Adult one-hot":
        numbers = pl.selectors.numeric()
        scaled = StandardScaler().fit_transform(frame.select(numbers).to_numpy(order="c"))
        text = frame.select(~numbers).drop("column_10", "column_15")
        X = np.ascontiguousarray(np.c_[scaled, text.to_dummies().to_numpy()])
    return X, groups
