"""What reading a table and drawing its report add to the fit: python -m benchmarks.report

Each table runs in a new process, so the times include loading the libraries that draw.
"""

from concurrent.futures import ProcessPoolExecutor

from benchmarks.reference import FOLDER
from benchmarks.timing import heading, row, seconds
from fairweave import FairSpectralClustering, report
from fairweave.audit import audit_fit
from fairweave.workflows._encoding import encode_table

TABLES = {
    "Adult": ("adult/adult.data.xz", "column_10"),
    "Bank": ("bank/bank-full.csv.xz", "marital"),
    "Credit": ("credit/default of credit card clients.xls.xz", "SEX"),
    "Law": ("law/law_school_clean.csv.xz", "race"),
    "Crime": ("crime/communities.data.xz", "column_5"),  # its folds: it has no column of groups
}


def measure(name: str) -> list[float]:
    """Return the seconds to read, fit, audit and draw, with all usable columns."""
    path, sensitive = TABLES[name]
    times = []

    def timed(job):
        results = []
        times.append(seconds(lambda: results.append(job()), repeats=1))
        return results[0]

    rows = timed(lambda: encode_table(FOLDER / path, sensitive=[sensitive]))
    data = {"X": rows.X, "sensitive_features": rows.groups}
    model = timed(lambda: FairSpectralClustering(5, random_state=0).fit(**data))
    columns = {"columns": rows.source_columns(), "table": rows.table.frame}
    findings = timed(
        lambda: audit_fit(
            model, **data, **columns, ordinary_labels=model.refit_labels(data["X"], None)
        )
    )
    result = report.ClusterReport(rows.summary, {}, findings, ())
    timed(lambda: (report.to_html(result), report.to_json(result)))
    return times


if __name__ == "__main__":
    heading("Table", "Read, s", "Fit, s", "Audit, s", "Draw, s", "All but the fit, s")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for name, times in zip(TABLES, pool.map(measure, TABLES), strict=True):
            row(name, *times, sum(times) - times[1])
