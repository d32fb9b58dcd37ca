import numpy as np
import pytest

from benchmarks.reference import NAMES, NCUT_TO_BEAT, table
from fairweave import FairSpectralClustering
from fairweave.metrics import normalized_cut, proportionality_gap


@pytest.mark.usefixtures("shared_data")
@pytest.mark.parametrize("name", NAMES)
def test_guarantee_and_quality(name):
    X, groups = table(name)
    model = FairSpectralClustering(5, random_state=0).fit(X, sensitive_features=groups)
    assert proportionality_gap(model.labels_, sensitive_features=groups) < 1
    assert np.bincount(model.labels_).min() >= len(X) / 100
    assert normalized_cut(model.plain_graph_, model.labels_) <= NCUT_TO_BEAT.get(name, 5)
    if name == "Adult":
        capital_gain = X[:, 3]
        assert np.array_equal(model.health_.clumps[0].rows, np.flatnonzero(capital_gain > 10))
