import narwhals as nw
import polars as pl
import pytest

from fairweave.preprocessing import plan_column


@pytest.mark.parametrize(
    ("cells", "kind", "cause"),
    [
        ([1.5, 2.5, None], "number", None),
        (["2024-01-31", "2024-02-01"], "date", None),
        (["007", "008", "007"], "category", None),
        ([[1], [2]], "left out", "nested"),
        ([None, None], "left out", "empty"),
        (["a", "A."], "left out", "constant"),
        ([1, 2, 3, 4], "left out", "id"),
        (["a b", "c d", "e f", "g h"], "left out", "free text"),
        ([f"v{row // 2}" for row in range(600)], "left out", "all rare"),
    ],
)
def test_a_plan_says_what_a_column_is_without_words(cells, kind, cause):
    column = nw.from_native(pl.Series(cells), series_only=True)
    plan = plan_column("x", column, max_categories=20, forced=False)
    assert (plan.kind, plan.cause) == (kind, cause)
    assert (plan.recipe is None) == (kind == "left out")
