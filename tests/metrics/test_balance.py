from fractions import Fraction

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairweave.errors import InputError
from fairweave.metrics import balance, balance_ceiling, group_counts, proportionality_gap

ROWS = st.lists(st.tuples(st.integers(0, 2), st.sampled_from("abc")), min_size=20, max_size=80)


@given(ROWS)
def test_counts_and_gap_agree_with_exact_fractions(rows):
    labels, groups = map(list, zip(*rows, strict=True))
    expected = [[rows.count((c, g)) for g in sorted(set(groups))] for c in sorted(set(labels))]
    assert group_counts(labels, sensitive_features=groups).tolist() == expected
    gap = max(
        abs(rows.count((c, g)) - Fraction(groups.count(g) * labels.count(c), len(rows)))
        for c in labels
        for g in groups
    )
    found = proportionality_gap(labels, sensitive_features=groups)
    assert found == (float(gap) if len(set(groups)) > 1 else None)


@given(ROWS)
def test_balance_is_the_worst_ratio_and_never_above_its_ceiling(rows):
    rows = rows + [(c, g) for c in range(3) for g in "abc"]
    labels, groups = zip(*rows, strict=True)
    ratios = [
        rows.count((c, g)) / rows.count((c, h)) for c in range(3) for g in "abc" for h in "abc"
    ]
    assert balance(labels, sensitive_features=groups) == min(ratios) <= balance_ceiling(groups)


def test_a_cluster_that_lacks_a_group_scores_zero():
    assert balance([0, 0, 0, 1], sensitive_features=list("abba")) == 0


def test_an_empty_cluster_does_not_flatter():
    groups = list("abababab")
    assert balance([0, 0, 0, 0, 1, 1, 1, 1], sensitive_features=groups) == 1
    assert balance([0, 0, 0, 0, 1, 1, 1, 1], sensitive_features=groups, n_clusters=3) is None
    assert balance([0] * 8, sensitive_features=groups) is None


def test_too_little_data_is_undefined():
    labels = [0, 1] * 30
    assert balance(labels, sensitive_features=["a"] * 59 + ["b"]) is None
    assert balance(labels, sensitive_features=["a"] * 60) is None
    assert balance_ceiling(["a", "a", None]) is None
    assert balance([], sensitive_features=[]) is None


def test_unknown_rows_are_counted_but_do_not_set_balance():
    labels, groups = [0, 0, 1, 1, 1], ["a", "b", "a", "b", None]
    assert group_counts(labels, sensitive_features=groups).tolist() == [[1, 1, 0], [1, 1, 1]]
    assert balance(labels, sensitive_features=groups) == balance_ceiling(groups) == 1


def test_rows_must_pair_up():
    with pytest.raises(InputError, match="3 rows"):
        balance([0, 1], sensitive_features=list("aba"))
    with pytest.raises(InputError, match="another order"):
        balance(pd.Series([0, 1]), sensitive_features=pd.Series(["a", "b"], index=[1, 0]))
    with pytest.raises(InputError, match="an id"):
        group_counts(range(6000), sensitive_features=range(6000))
