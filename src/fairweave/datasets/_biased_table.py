"""Generated tables with a known bias."""

import numpy as np
import polars as pl

from fairweave._inputs.options import RANDOM_STATE, Seed, check_options, generator, integer

_N_KINDS = 3
_SHARE_OF_WOMEN = 0.4
_SHARE_MISSING = 0.02


def make_biased_table(n_rows: int = 2000, *, random_state: Seed = None) -> pl.DataFrame:
    """Generate customers of three kinds, in which two columns give away the gender.

    Both genders are spread alike over the kinds. But women's income is lower and their hours
    are shorter, so that ordinary clustering separates them from men.

    Parameters
    ----------
    n_rows : int, default=2000
    random_state : int, generator or None, default=None

    Returns
    -------
    polars.DataFrame
        An id (`customer`), `gender`, five columns of numbers, one with missing cells, and
        a constant `country`.

    Examples
    --------
    >>> make_biased_table(100, random_state=0).columns
    ['customer', 'gender', 'age', 'income', 'hours', 'basket', 'visits', 'country']
    """
    rules = {"n_rows": integer(1), "random_state": RANDOM_STATE}
    check_options(rules, n_rows=n_rows, random_state=random_state)
    rng = generator(random_state)
    kind = rng.integers(_N_KINDS, size=n_rows)
    is_woman = rng.random(n_rows) < _SHARE_OF_WOMEN

    def draw_column(means: list[int], std: float, gender_gap: float = 0) -> np.ndarray:
        """Return whole numbers around each kind's mean, lower by `gender_gap` for women."""
        values = rng.normal(np.take(means, kind) - gender_gap * is_woman, std)
        return values.clip(0).round().astype(np.int64)

    missing_rows = np.flatnonzero(rng.random(n_rows) < _SHARE_MISSING)
    return pl.DataFrame(
        {
            "customer": "C" + pl.int_range(n_rows, eager=True).cast(pl.String).str.zfill(5),
            "gender": pl.Series(["man", "woman"])[is_woman.astype(np.uint32)],
            "age": draw_column([30, 45, 62], 5),
            "income": draw_column([44_000, 54_000, 46_000], 4000, gender_gap=15_000),
            "hours": draw_column([40, 42, 36], 3, gender_gap=11),
            "basket": draw_column([35, 80, 50], 12),
            "visits": pl.Series(draw_column([14, 6, 9], 3)).scatter(missing_rows, None),
            "country": "Portugal",
        }
    )
