"""Several attributes, weights, probabilities and constraints, against brute force."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from fairweave import Probabilities, audit_clusters, metrics
from fairweave.errors import InputError

N = 400
seeds = pytest.mark.parametrize("seed", range(4))


def sample(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(-1, 3, N)
    groups = rng.choice(np.array(["a", "b", "c", None]), N)
    table = pl.DataFrame({"x": rng.normal(labels, 1), "kind": rng.choice(["u", "v"], N)})
    return rng, labels, groups, table


@seeds
def test_whole_weights_are_repeated_rows(seed):
    rng, labels, groups, table = sample(seed)
    weights = rng.integers(0, 4, N)
    rows = np.repeat(np.arange(N), weights)
    for measure in (metrics.group_counts, metrics.balance, metrics.proportionality_gap):
        found = measure(labels, sensitive_features=groups, sample_weight=weights)
        assert found == pytest.approx(measure(labels[rows], sensitive_features=groups[rows]))
    ceiling = metrics.balance_ceiling(groups, sample_weight=weights)
    assert ceiling == pytest.approx(metrics.balance_ceiling(groups[rows]))
    X = rng.normal(labels[:, None], 1, (N, 3))
    for points in (X, sparse.csr_array(X)):
        found = metrics.explained_variance(points, labels, sample_weight=weights)
        assert found == pytest.approx(metrics.explained_variance(X[rows], labels[rows]))

    audit = audit_clusters(labels, sensitive_features=groups, sample_weight=weights, table=table)
    repeated = audit_clusters(labels[rows], sensitive_features=groups[rows], table=table[rows])
    mean = weights[labels >= 0].mean()
    assert np.array(audit.counts) * mean == pytest.approx(np.array(repeated.counts))
    assert audit.proportionality_gap * mean == pytest.approx(repeated.proportionality_gap)
    assert audit.weight_covered == pytest.approx(repeated.coverage.share)
    assert audit.sizes == tuple(np.bincount(labels[labels >= 0]))
    assert len(audit.columns) == 3
    assert set(audit.columns) == set(repeated.columns)


@seeds
def test_certain_probabilities_are_labels(seed):
    _, labels, groups, table = sample(seed)
    frame = pl.DataFrame({name: groups == name for name in "abc"}).cast(pl.Float64)
    frame = frame.select(pl.when(pl.sum_horizontal(pl.all()) > 0).then(pl.all()))
    expected = audit_clusters(labels, sensitive_features=Probabilities(frame), table=table)
    certain = audit_clusters(labels, sensitive_features=groups, table=table)
    assert expected.to_dict() == certain.to_dict() | {"is_expected": True, "reliability": 1}


def test_expected_counts_are_the_mean_over_all_possible_groups():
    chances = np.array([0.1, 0.5, 0.7, 0.9, 0.3])
    labels, weights = np.array([0, 0, 1, 1, 1]), np.array([1, 2, 3, 1, 2])
    mean = np.zeros((2, 2))
    for world in np.ndindex(*[2] * 5):
        chance = np.where(world, chances, 1 - chances).prod()
        np.add.at(mean, (labels, world), chance * weights)
    given = Probabilities(np.c_[1 - chances, chances])
    found = metrics.group_counts(labels, sensitive_features=given, sample_weight=weights)
    assert found == pytest.approx(mean)


def test_probabilities_and_weights_are_matched_by_index():
    rng = np.random.default_rng(0)
    index = [f"r{row}" for row in range(30)]
    labels = pd.Series(np.arange(30) % 3, index)
    frame = pd.DataFrame(rng.dirichlet([1, 1], 30), index, ["a", "b"])
    weights = pd.Series(rng.random(30), index)
    ordered = {"sensitive_features": Probabilities(frame), "sample_weight": weights}
    turned = {"sensitive_features": Probabilities(frame[::-1]), "sample_weight": weights[::-1]}
    assert audit_clusters(labels, **ordered) == audit_clusters(labels, **turned)
    assert metrics.balance(labels, **ordered) == metrics.balance(labels, **turned)


@seeds
def test_each_attribute_is_measured_as_if_it_were_alone(seed):
    rng, labels, groups, _ = sample(seed)
    columns = {"first": groups, "second": rng.choice(["x", "y"], N)}
    audit = audit_clusters(labels, sensitive_features=columns)
    assert len(audit.groups) == 8
    for spread, (name, column) in zip(audit.attributes, columns.items(), strict=True):
        alone = audit_clusters(labels, sensitive_features=column).to_dict() | {"attribute": name}
        assert spread.to_dict().items() <= alone.items()


def test_privacy_counts_people_and_not_weights():
    labels = np.repeat([0, 1, 2], [4, 40, 40])
    weights = np.r_[np.full(4, 1e3), 1e6, np.ones(79)]
    salary = np.r_[np.full(4, 70.0), 55.5, np.linspace(40, 60, 79)]
    table = pl.DataFrame({"salary": salary, "kind": ["u", "v"] * 42})
    audit = audit_clusters(
        labels, sensitive_features=[0, 0, 1, 1] * 21, sample_weight=weights, table=table
    )
    assert audit.profiles[0].traits is None
    mean, *shares = audit.columns
    assert mean.values[:2] == (None, pytest.approx(salary[5:44].mean(), abs=0.06))
    assert [share.values for share in shares] == [(None, None, 0.5)] * 2


@pytest.mark.parametrize("seed", range(20))
def test_constraints_are_checked_from_the_labels(seed):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.r_[0, 1, 2, rng.integers(0, 3, 9)])
    columns = {name: rng.permutation(np.arange(12) % 2) for name in "st"}
    keys = np.r_[["p", "p"], rng.choice(np.array(["p", "q", "r", None, None]), 10)]
    options = {"sensitive_features": columns, "tolerance": 0, "intersections": False}
    found = audit_clusters(labels, **options, together=keys, apart=keys, size_min=4, size_max=5)
    sets = [labels[keys == key] for key in "pqr" if (keys == key).sum() > 1]
    checks = found.constraints
    assert (checks.apart.n_keys, checks.apart.n_rows) == (len(sets), sum(map(len, sets)))
    assert checks.together.n_broken == sum(len(set(each)) > 1 for each in sets)
    assert checks.apart.n_broken == sum(len(set(each)) < len(each) for each in sets)
    assert checks.sizes.n_outside == sum(not 4 <= size <= 5 for size in Counter(labels).values())
    gap = max(
        abs(int(column[labels == at].sum()) - Fraction(int((labels == at).sum()), 2))
        for column in columns.values()
        for at in range(3)
    )
    assert checks.guarantee.allowance == max(map(len, sets))
    assert checks.guarantee.gap == gap
    assert audit_clusters(labels, **options).constraints.guarantee.is_kept == (gap < 1)


@pytest.mark.parametrize(
    "options",
    [
        {"sample_weight": [1, 1, 1]},
        {"sample_weight": [0, 0, 0, 1]},
        {"size_min": [1, 1, 1]},
        {"size_max": 0},
        {"tolerance": -1},
        {"intersections": "no"},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        audit_clusters([0, 0, 1, -1], sensitive_features=list("abab"), **options)
