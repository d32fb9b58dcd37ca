"""`fairweave cluster` on the publishers' files, report included: python -m benchmarks.report"""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.reference import FOLDER
from benchmarks.timing import command, heading, row

TABLES = {
    "Adult": ("adult/adult.data.xz", "column_10"),
    "Bank": ("bank/bank-full.csv.xz", "marital"),
    "Credit": ("credit/default of credit card clients.xls.xz", "SEX"),
    "Law": ("law/law_school_clean.csv.xz", "race"),
    "Student": ("student/student-por.csv", "sex"),
}
OPTIONS = ("", "--clusters 5", "--clusters 5 --method spectral")


def measure(name: str, options: str, folder: Path) -> float:
    """Return the seconds of the faster of two runs, each in a new process."""
    path, sensitive = TABLES[name]
    arguments = [
        "cluster",
        FOLDER / path,
        "--sensitive",
        sensitive,
        "--out",
        "out",
        *options.split(),
    ]
    return min(command(*arguments, folder=folder)[0] for _ in range(2))


if __name__ == "__main__":
    heading("Table", "No options, s", *(f"`{options}`" for options in OPTIONS[1:]))
    with TemporaryDirectory() as scratch:
        for name in TABLES:
            row(name, *(measure(name, options, Path(scratch)) for options in OPTIONS))
