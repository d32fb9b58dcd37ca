from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy.stats.contingency import association, crosstab

from fairweave._inputs.groups import encode_groups
from fairweave.audit import audit_clusters
from fairweave.audit.clusters._embedding_map import map_embedding
from fairweave.errors import InputError


def described(labels, groups=None, features=None, **columns):
    groups = np.arange(len(labels)) % 2 if groups is None else groups
    table = pl.DataFrame(columns)
    return audit_clusters(labels, sensitive_features=groups, table=table, features=features)


def test_profiles_are_in_the_users_units_and_spelling():
    pay, job = [100, 300] * 10 + [900, 1100] * 10, ["Cook"] * 19 + ["cook "] + ["Vet"] * 20
    traits = described([0] * 20 + [1] * 20, pay=pay, job=job).profiles[0].traits
    found = [(t.column, t.category, t.value, t.overall) for t in traits]
    assert found == [("job", "Cook", 1, 0.5), ("pay", None, 200, 600)]


@pytest.mark.parametrize("stored_as", [date.fromisoformat, str])
def test_dates_are_profiled_in_days_from_1970(stored_as):
    joined = [stored_as(day) for day in ["1970-01-11"] * 20 + ["1970-01-31"] * 20]
    (trait,) = described([0] * 20 + [1] * 20, joined=joined).profiles[0].traits
    assert (trait.kind, trait.value, trait.overall) == ("date", 10, 20)


@pytest.mark.parametrize("row", [0, 40])
def test_one_persons_value_cannot_be_worked_out(row):
    labels, pay = [0] * 20 + [1] * 20 + [2], np.arange(41.0)
    profiles = []
    for secret in (1e5, 7e6):
        pay[row] = secret
        profiles.append(described(labels, pay=pay + 0.25).profiles)
    assert profiles[0] == profiles[1]
    assert profiles[0][0].traits
    assert profiles[0][2].traits is None


def test_proxies_match_scipy_and_cover_columns_left_out():
    rng = np.random.default_rng(0)
    groups = rng.integers(3, size=5000)
    town = np.where(rng.random(5000) < 0.6, groups, rng.integers(6, size=5000))
    audit = described(
        town % 2,
        groups,
        ["noise"],
        town=[f"t{at}" for at in town],
        bent=abs(groups - 1) + rng.random(5000) / 2,
        noise=rng.random(5000),
        name=[f"person {at}" for at in range(5000)],
    )
    found = {proxy.column: proxy for proxy in audit.proxies}
    assert set(found) == {"bent", "town", "noise"}
    assert found["bent"].strength > 0.6  # A correlation would find nothing.
    expected = association(crosstab(town, groups).count)
    assert found["town"].strength == pytest.approx(expected, abs=0.005)
    assert found["noise"].strength < 0.05
    assert not found["town"].is_feature
    assert not any(profile.traits for profile in audit.profiles)


def test_other_attributes_do_not_hide_a_proxy_of_one():
    rng = np.random.default_rng(0)
    sex, area, band = rng.integers([2, 2, 3], size=(5000, 3)).T
    groups = {"sex": sex, "area": np.where(rng.random(5000) < 0.2, None, area), "band": band}
    marks = 5 * band + rng.integers(7, size=5000)
    audit = described(sex, groups, marks=marks, both=sex ^ area)
    found = {proxy.column: proxy for proxy in audit.proxies}
    expected = association(crosstab(marks, band).count)
    assert found["marks"].strength == pytest.approx(expected, abs=0.005)
    assert (found["marks"].attribute, found["both"].attribute) == ("band", None)
    assert found["both"].strength > 0.99
    assert "the combinations&lt;/td" in audit._repr_html_()


def test_a_table_of_another_length_is_refused():
    with pytest.raises(InputError, match="4 rows"):
        described([0, 0, 1, 1], pay=[1, 2])


@pytest.mark.parametrize("n_rows", [5, 80, 3000])
def test_the_map_hides_small_squares_and_counts_their_rows(n_rows):
    embedding = np.random.default_rng(0).normal(size=(n_rows, 3))
    labels = np.arange(n_rows) % 3
    found = map_embedding(embedding, labels, encode_groups(labels))
    assert all(cell.n_rows >= 10 and max(cell.x, cell.y) < found.side for cell in found.cells)
    assert bool(found.cells) == (found.n_hidden < n_rows) == (n_rows > 5)
