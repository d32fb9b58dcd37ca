"""How large a table may be."""

from fairweave.errors import InputError

LIMITS = {"bytes": 2 * 2**30, "rows": 100_000_000, "columns": 50_000, "cells": 2_000_000_000}


def check_size(**sizes: int) -> None:
    """Refuse a table that passes a limit. Each keyword is a unit in `LIMITS`."""
    for unit, size in sizes.items():
        if size > LIMITS[unit]:
            raise InputError(f"The limit is {LIMITS[unit]:,} {unit}. Use a part of the table.")


def check_shape(rows: int, columns: int) -> None:
    """Refuse a table with too many rows, columns or cells."""
    check_size(rows=rows, columns=columns, cells=rows * columns)
