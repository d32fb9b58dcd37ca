import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairweave.cluster import FairSpectralClustering, draw_sample, label_all
from fairweave.errors import InputError

RNG = np.random.default_rng(0)
SIDE = RNG.integers(3, size=5000)
X = RNG.normal(size=(5000, 2)) + 8 * SIDE[:, None]
GROUPS = (RNG.random(5000) < 0.3 + 0.05 * SIDE).astype(int)


def fitted(X, n_clusters=3, **options):
    rows = draw_sample(GROUPS, 500, random_state=0)
    model = FairSpectralClustering(n_clusters, random_state=0, **options)
    return model.fit(X[rows], sensitive_features=GROUPS[rows])


@given(st.lists(st.integers(1, 200), min_size=2, max_size=6), st.integers(6, 1500))
def test_a_sample_holds_every_group_in_proportion(sizes, size):
    groups = np.repeat(range(len(sizes)), sizes)
    rows = draw_sample(groups, size, random_state=0)
    assert len(np.unique(rows)) == len(rows) == min(size, len(groups))
    counts = np.bincount(groups[rows], minlength=len(sizes))
    assert counts.min() >= 1
    assert abs(counts - np.multiply(sizes, len(rows) / len(groups))).max() <= len(sizes)


@pytest.mark.parametrize("points", [X, (X / 4).round()], ids=["distinct", "duplicates"])
def test_the_guarantee_holds_over_all_rows(points):
    labels = label_all(fitted(points, 7), np.array_split(points, 3), sensitive_features=GROUPS)
    counts = np.bincount(2 * labels + GROUPS).reshape(7, 2)
    sizes = counts.sum(axis=1)
    assert abs(counts - np.outer(sizes, counts.sum(axis=0)) / len(X)).max() < 1
    assert sizes.min() >= 50
    assert (np.diff(sizes) <= 0).all()


def test_without_a_tolerance_the_clusters_follow_the_features():
    model = fitted(X, tolerance=None, affinity="knn", fair_embedding=False)
    labels = label_all(model, [X], sensitive_features=GROUPS)
    assert len(set(zip(labels, SIDE, strict=True))) == 3


@pytest.mark.parametrize("blocks", [[X[:10]], [X, X], [X[:, :1]]])
def test_wrong_blocks_are_refused(blocks):
    with pytest.raises(InputError, match="block"):
        label_all(fitted(X), blocks, sensitive_features=GROUPS)
