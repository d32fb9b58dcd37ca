"""Generated tables with a known bias."""

import numpy as np
import polars as pl

from fairweave._inputs.options import RANDOM_STATE, Seed, check_options, generator, integer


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
    """
    rules = {"n_rows": integer(1), "random_state": RANDOM_STATE}
    check_options(rules, n_rows=n_rows, random_state=random_state)
    rng = generator(random_state)
    kind, woman = rng.integers(3, size=n_rows), rng.random(n_rows) < 0.4

    def around(means: list[int], spread: float, gap: float = 0) -> np.ndarray:
        values = rng.normal(np.take(means, kind) - gap * woman, spread)
        return values.clip(0).round().astype(np.int64)

    blanks = np.flatnonzero(rng.random(n_rows) < 0.02)
    return pl.DataFrame(
        {
            "customer": "C" + pl.int_range(n_rows, eager=True).cast(pl.String).str.zfill(5),
            "gender": pl.Series(["man", "woman"])[woman.astype(np.uint32)],
            "age": around([30, 45, 62], 5),
            "income": around([44_000, 54_000, 46_000], 4000, gap=15_000),
            "hours": around([40, 42, 36], 3, gap=11),
            "basket": around([35, 80, 50], 12),
            "visits": pl.Series(around([14, 6, 9], 3)).scatter(blanks, None),
            "country": "Portugal",
        }
    )
