"""Types that Arrow and Parquet have and polars lacks, such as pandas' periods and intervals."""

import json

import polars as pl

MAX_DECIMAL_DIGITS = 38

# For each frequency of pandas: the start of period number 0, a unit of time, and its multiple.
PERIODS = {
    **dict.fromkeys(["Y-DEC", "A-DEC"], ("1970-01-01", "y", 1)),
    "Q-DEC": ("1970-01-01", "mo", 3),
    "M": ("1970-01-01", "mo", 1),
    "W-SUN": ("1969-12-22", "w", 1),
    "D": ("1970-01-01", "d", 1),
    **dict.fromkeys(["h", "H"], ("1970-01-01", "h", 1)),
    **dict.fromkeys(["min", "T"], ("1970-01-01", "m", 1)),
    **dict.fromkeys(["s", "S"], ("1970-01-01", "s", 1)),
}
BRACKETS = {"left": "[{}, {})", "right": "({}, {}]", "both": "[{}, {}]", "neither": "({}, {})"}


def can_read(dtype: pl.DataType) -> bool:
    """Tell whether a stored column of this type can be read."""
    if isinstance(dtype, pl.Decimal):
        return dtype.precision is None or dtype.precision <= MAX_DECIMAL_DIGITS
    if isinstance(dtype, pl.BaseExtension) and dtype.ext_name() == "pandas.period":
        return _setting(dtype, "freq") in PERIODS
    return True


def to_plain_type(column: pl.Series) -> pl.Series:
    """Return a column in one of polars' own types.

    A period becomes its start, an interval its text, and a time at an offset such as +05:30
    becomes UTC. Any other extension type, such as JSON or a tensor, gives what it stores.
    """
    dtype = column.dtype
    if isinstance(dtype, pl.Datetime) and ":" in (dtype.time_zone or ""):
        return column.to_physical().cast(pl.Datetime(dtype.time_unit, "UTC"))
    if not isinstance(dtype, pl.BaseExtension):
        return column
    stored = column.alias("").ext.storage()
    if dtype.ext_name() == "pandas.period" and can_read(dtype):
        origin, unit, multiple = PERIODS[_setting(dtype, "freq")]
        offsets = (stored * multiple).cast(pl.String) + unit
        starts = pl.lit(origin).str.to_datetime().dt.offset_by(pl.lit(offsets))
        stored = pl.select(starts).to_series()
    elif dtype.ext_name() == "pandas.interval":
        text = pl.format(BRACKETS[_setting(dtype, "closed")], "left", "right")
        stored = stored.struct.unnest().select(text).to_series()
    return stored.alias(column.name)


def as_categories(column: pl.Series) -> pl.Series:
    """Return codes of any type as categories of their texts, with no ".0" after a whole number."""
    texts = column.alias("").cast(pl.String)
    if column.dtype.is_float():
        texts = texts.str.strip_suffix(".0")
    return texts.cast(pl.Categorical).alias(column.name)


def _setting(dtype: pl.BaseExtension, name: str) -> str:
    return json.loads(dtype.ext_metadata() or "{}").get(name, "")
