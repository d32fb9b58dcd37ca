"""Two pandas frames that a workflow takes are matched by their index."""

import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal

from fairweave import workflows
from fairweave.io.tables import read_labels

RNG = np.random.default_rng(0)
NAMES = [f"p{i}" for i in range(80)]
TABLE = pd.DataFrame({"x": RNG.normal(size=80), "g": RNG.choice(["f", "m"], 80)}, NAMES)
VECTORS = pd.DataFrame(RNG.normal(size=(80, 3)), NAMES)


def test_labels_find_their_rows():
    labels = pd.DataFrame({"cluster": (TABLE.g == "f") * 1}).sample(frac=1, random_state=0)
    clusters, table = read_labels(TABLE, labels, sensitive=["g"])
    assert_array_equal(clusters == 1, table.frame["g"] == "f")


def test_embeddings_find_their_rows():
    options = {"sensitive": "g", "n_clusters": 2}
    result = workflows.cluster(TABLE, embeddings=VECTORS, **options)
    shuffled = VECTORS.sample(frac=1, random_state=0)
    expected = result.bundle.predict(TABLE, embeddings=VECTORS)
    assert_array_equal(result.bundle.predict(TABLE, embeddings=shuffled), expected)
    assert workflows.cluster(TABLE, embeddings=shuffled, **options).labels.equals(result.labels)
