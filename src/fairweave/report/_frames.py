"""Findings as data frames.

Every tuple of records among the findings is a table, named by the path of fields that leads to it.
"measures" holds all single figures. Clusters get a few more tables, of what they keep in grids.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from numbers import Real
from typing import Any

import polars as pl

from fairweave import audit
from fairweave.errors import InputError
from fairweave.report._chart_data import share

Row = dict[str, Any]
Tables = dict[str, list[Row]]

# A table inside a record repeats the first of these fields that the record has.
RECORD_NAMES = ("attribute", "cluster", "group")
# A field of such a type that holds None is an undefined measure.
OPTIONAL_FIGURES = ("float | None", "int | None")
MEASURES_SCHEMA = {"measure": pl.String, "value": pl.Float64, "low": pl.Float64, "high": pl.Float64}


def to_frame(result: Any, table: str | None = None) -> pl.DataFrame:
    """Return a table of an audit or a report: by default the clusters' counts, or the measures."""
    findings = getattr(result, "findings", result)
    tables = _tables(findings)
    if findings is not result:
        tables |= _tables(_fields(result) | {"findings": None})
    if table is None:
        table = "counts" if "counts" in tables else "measures"
    if table == "measures":
        return pl.DataFrame(list(_measures(findings)), schema=MEASURES_SCHEMA)
    if table not in tables:
        names = ", ".join(map(repr, ["measures", *tables]))
        raise InputError(f"There is no table {table!r}. There are {names}.")
    frame = pl.from_dicts(tables[table], infer_schema_length=None, strict=False)
    # An inner record that some rows lack has left an empty column beside those of its fields.
    inner_records = {column.rpartition(".")[0] for column in frame.columns}
    frame = frame.drop(inner_records & set(frame.columns))
    # A measure that is undefined in every row is still a column of numbers.
    return frame.cast({pl.Null: pl.Float64})


def _fields(record: Any) -> Row:
    """Return the fields of a dataclass, a dict or a named tuple. Anything else has none."""
    if is_dataclass(record):
        return {field.name: getattr(record, field.name) for field in fields(record)}
    if isinstance(record, dict):
        return record
    return record._asdict() if hasattr(record, "_asdict") else {}


def _is_table(value: Any) -> bool:
    return isinstance(value, tuple) and bool(value) and all(map(_fields, value))


def _tables(record: Any) -> Tables:
    """Return all tables in a record, at any depth."""
    tables: Tables = {}
    for name, value in _fields(record).items():
        if _is_table(value):
            tables[name] = [_row(item) for item in value]
            for item in value:
                key = _name_of(item)
                for inner, rows in _tables(item).items():
                    tables.setdefault(f"{name}.{inner}", []).extend(key | row for row in rows)
        else:
            tables |= {f"{name}.{inner}": rows for inner, rows in _tables(value).items()}
    if isinstance(record, audit.ClusterAudit):
        tables |= _cluster_tables(record)
    return tables


def _name_of(record: Any) -> Row:
    name = next((name for name in RECORD_NAMES if hasattr(record, name)), None)
    return {} if name is None else {name: getattr(record, name)}


def _row(record: Any) -> Row:
    """Return a record's cells. Those of an inner record get names such as "coverage.share"."""
    row: Row = {}
    for name, value in _fields(record).items():
        if _fields(value):
            row |= {f"{name}.{inner}": cell for inner, cell in _row(value).items()}
        elif not isinstance(value, tuple):
            row[name] = value
        elif value and not any(isinstance(item, tuple) or _fields(item) for item in value):
            row[name] = list(value)
    return row


def _measures(record: Any, prefix: str = "") -> Iterator[Row]:
    """Yield each single figure of a record and its inner records, with any interval."""
    types = {field.name: str(field.type) for field in fields(record)}
    for name, value in _fields(record).items():
        measure = prefix + name
        if isinstance(value, audit.Estimate):
            yield {"measure": measure, "value": value.value, "low": value.low, "high": value.high}
        elif is_dataclass(value):
            yield from _measures(value, f"{measure}.")
        elif isinstance(value, dict):
            figures = {key: each for key, each in value.items() if each is None or _is_figure(each)}
            for key, figure in figures.items():
                yield {"measure": f"{measure}.{key}", "value": figure}
        elif _is_figure(value) or (value is None and types[name] in OPTIONAL_FIGURES):
            yield {"measure": measure, "value": value}


def _is_figure(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _cluster_tables(clusters: audit.ClusterAudit) -> Tables:
    """Return the counts and the profiles, with a row for each cluster and group or column."""
    tables = {
        "counts": _counts(clusters, clusters),
        "attributes.counts": [
            {"attribute": spread.attribute} | row
            for spread in clusters.attributes
            for row in _counts(clusters, spread)
        ],
        "columns": _profiles(clusters, clusters.columns),
        "described": _profiles(clusters, clusters.described),
    }
    return {name: rows for name, rows in tables.items() if rows}


def _counts(clusters: audit.ClusterAudit, spread: audit.GroupSpread) -> list[Row]:
    group_sizes = spread.group_sizes
    overall = [share(group_sizes, group) for group in range(len(group_sizes))]
    rows = []
    for cluster, counts in zip(clusters.clusters, spread.counts, strict=True):
        size = sum(counts)
        rows += [
            {
                "cluster": cluster,
                "group": group,
                "count": count,
                "share": count / size if size else None,
                "overall": overall_share,
            }
            for group, count, overall_share in zip(spread.groups, counts, overall, strict=True)
        ]
    return rows


def _profiles(clusters: audit.ClusterAudit, columns: tuple[audit.ColumnProfile, ...]) -> list[Row]:
    return [
        {
            "cluster": cluster,
            "column": profile.column,
            "kind": profile.kind,
            "category": profile.category,
            "value": profile.values[at],
            "overall": profile.overall,
            "difference": profile.differences[at],
            "bound": profile.bounds[at],
        }
        for at, cluster in enumerate(clusters.clusters)
        for profile in columns
    ]
