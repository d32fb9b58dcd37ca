"""Join two files by their ids, which are compared as text, exactly as they were typed."""

from collections.abc import Iterable

import polars as pl

from fairweave._inputs.wording import listed
from fairweave.errors import InputError, Option

ID_NAMES = ("id", "nodeid", "node", "userid")
MIN_MATCH_SHARE = 0.2  # With fewer ids in common, one of the two columns is taken to be wrong.

_THOUSANDS = r"^[1-9]\d{0,2}(?:[,.'\u2019 ]\d{3})+$"  # 1,234
_EXPONENT = r"^[0-9](?:[.,][0-9]+)?e\+[0-9]{1,2}$"  # 1e+05, as R writes a round id


def join_ids(
    ids: pl.Series,
    known: pl.Series,
    *,
    ids_in: str,
    known_in: str,
    min_matches: float,
    id_option: str = "id",
    check_spelling: bool = True,
) -> pl.Series:
    """Return the position in `known` of each of `ids`, or null where it has none.

    Parameters
    ----------
    ids, known : polars.Series of String
        `known` is a file's id column, under its name there.
    ids_in, known_in : str
        What messages call the two files, such as "pairs" and "node table".
    min_matches : float
        How many of `ids` must be found.
    id_option : str
        The option that names the column `known`.
    check_spelling : bool
        With False, an id that misses only by its spelling is another id.

    Raises
    ------
    InputError
        If an id misses only by its spelling, too few are found, or `known` fails `check_ids`.
    """
    missing = ids.filter(~ids.is_in(known.implode()).fill_null(False))
    if check_spelling:
        _check_spelling(missing, known, ids_in, known_in)
    n_matches = len(ids) - len(missing)
    if n_matches < min_matches:
        raise InputError(
            f"Only {n_matches:,} of the {len(ids):,} ids in the {ids_in} are in the {known_in}. "
            f"Its column {known.name!r} has {quote_ids(known)} and lacks "
            f"{quote_ids(missing.fill_null(''))}. "
            f"Add the missing rows, or name the right id column of the {known_in} with ",
            Option(id_option),
            ".",
        )
    check_ids(known, known_in, id_option)
    return positions(ids, known)


def check_ids(ids: pl.Series, ids_in: str, id_option: str = "id") -> None:
    """Refuse an id column with an empty or repeated cell. Messages call its file `ids_in`."""
    if ids.has_nulls():
        row = ids.is_null().arg_true()[0] + 1
        raise InputError(f"Data row {row:,} of the {ids_in} has no id in {ids.name!r}. Add it.")
    if ids.n_unique() < len(ids):
        raise InputError(
            f"The column {ids.name!r} of the {ids_in} repeats "
            f"{quote_ids(ids.filter(ids.is_duplicated()))}. "
            "Give each row its own id, or name another column as ",
            Option(id_option),
            ".",
        )


def differ_by_spelling(ids: pl.Series) -> bool:
    """Say whether some of these distinct ids differ only in case or in leading zeros."""
    return _without_case_or_zeros(ids).n_unique() < len(ids)


def positions(ids: pl.Series, known: pl.Series) -> pl.Series:
    """Return the position of each id among the distinct ids `known`, or null, without checks."""
    lookup = known.to_frame("id").with_row_index()
    return ids.to_frame("id").join(lookup, on="id", how="left", maintain_order="left")["index"]


def quote_ids(ids: pl.Series) -> str:
    """Quote the first three distinct ids, for a message."""
    return listed(ids.drop_nulls().unique(maintain_order=True).head(3).to_list())


def _check_spelling(missing: pl.Series, known: pl.Series, ids_in: str, known_in: str) -> None:
    """Refuse `missing` ids that differ from a known one only as a spreadsheet would change it."""
    if missing.is_empty():
        return
    # Both are tried, as 1.000 may be a thousand or one.
    for normalize in (_without_number_format, _without_case_or_zeros):
        plain_missing = normalize(missing)
        plain_known = normalize(known)
        near_misses = plain_missing.is_in(plain_known.implode()).arg_true()
        if len(near_misses):
            first = near_misses[0]
            meant = known.filter(plain_known == plain_missing[first])
            if missing[first : first + 1].str.normalize().equals(meant.head(1).str.normalize()):
                raise InputError(
                    f"An id in the {ids_in} has its accents stored as {missing[first]!a} where the "
                    f"{known_in} has {meant[0]!a}. Save both files in Unicode's form NFC."
                )
            raise InputError(
                f"An id in the {ids_in} is spelled {listed([missing[first]])} where the {known_in} "
                f"has {quote_ids(meant)}. Spell ids alike in both files."
            )


def _without_case_or_zeros(ids: pl.Series) -> pl.Series:
    """Return the ids in lower case, with "007" and "7.0" as "7"."""
    ids = ids.str.normalize("NFKC").str.to_lowercase()
    return ids.str.replace(r"^0*(\d+)(?:[.,]0+)?$", "${1}")


def _without_number_format(ids: pl.Series) -> pl.Series:
    """Return the ids as `_without_case_or_zeros` does, and with "1,000" and "1e+03" as "1000"."""
    text = pl.lit(ids).str.normalize("NFKC").str.to_lowercase()
    number = text.str.replace(",", ".").cast(pl.Float64, strict=False)
    plain = pl.select(
        pl.when(text.str.contains(_THOUSANDS))
        .then(text.str.replace_all(r"\D", ""))
        .when(text.str.contains(_EXPONENT))
        .then(number.cast(pl.String))
        .otherwise(text)
    )
    return _without_case_or_zeros(plain.to_series())


def check_id_is_not_sensitive(id_column: str | None, sensitive: Iterable[str | None]) -> None:
    """Refuse an id column that would put each row's group into the output."""
    if id_column in sensitive:
        raise InputError(f"{id_column!r} cannot be both the id and a sensitive column.")
