"""Dates and times, in the usual orders of day, month and year."""

import polars as pl

DAYS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"),
    *("%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d-%b-%Y", "%d %B %Y", "%B %d, %Y"),
]
TIMES = ["", " %H:%M", " %H:%M:%S%.f", " %I:%M %p", " %I:%M:%S %p"]
ZONED_TIMES = [" %H:%M%#z", " %H:%M:%S%.f%#z"]
ZONE = r"(:\d\d(?:\.\d+)?) ?(?:Z|UTC|GMT|(?:UTC|GMT)?([+-]\d\d(?::?\d\d)?))$"


def date_readings(texts: pl.Series) -> dict[str, pl.Series]:
    """Return the texts as datetimes, by each format in `DAYS` that fits them all."""
    if texts.is_empty() or not texts.str.contains(r"\d{4}").all():
        return {}
    readings = {}
    for day_format in DAYS:
        if texts.head(1).str.to_date(day_format, strict=False, exact=False).has_nulls():
            continue
        datetimes = parse_datetimes(texts, day_format)
        if not datetimes.has_nulls():
            readings[day_format] = datetimes
    return readings


def parse_datetimes(texts: pl.Series, day_format: str) -> pl.Series:
    """Read days of this format, with any time, or else null. A time with an offset becomes UTC."""
    texts = texts.str.replace(r"(\d)T(\d)", "${1} ${2}")
    time_formats = TIMES
    if texts.str.contains(ZONE).any():
        texts = texts.str.replace(ZONE, "${1}${2}")
        time_formats = TIMES + ZONED_TIMES
    attempts = (
        pl.lit(texts).str.to_datetime(day_format + time_format, strict=False)
        for time_format in time_formats
    )
    return pl.select(pl.coalesce(each.dt.replace_time_zone(None) for each in attempts)).to_series()


def without_midnights(datetimes: pl.Series) -> pl.Series:
    """Return plain dates if every time is midnight, or else the datetimes as they are."""
    days = datetimes.dt.date()
    return days if (days.cast(pl.Datetime) == datetimes).all() else datetimes
