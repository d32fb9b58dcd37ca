import numpy as np
import pytest

from fairweave.datasets import load_graph, load_images, load_table
from fairweave.metrics import balance_ceiling


@pytest.mark.parametrize(
    ("name", "n_rows", "ceiling"),
    [
        ("Adult", 30_162, 0.4800),
        ("Bank", 40_004, 0.4700),
        ("Catalonia", 4753, 0.2162),
        ("COMPAS", 6150, 0.6640),
        ("Credit", 30_000, 0.6564),
        ("Crime", 1994, 0.1926),
        ("Law", 20_798, 0.1891),
        ("Student", 395, 0.8990),
    ],
)
def test_tables(shared_data, name, n_rows, ceiling):
    X, groups, frame = load_table(name, folder=shared_data)
    assert len(X) == len(frame) == n_rows
    assert round(balance_ceiling(groups), 4) == ceiling


@pytest.mark.parametrize(
    ("name", "n_nodes", "n_edges", "ceiling"),
    [
        ("Cora", 2708, 5278, 0.2200),
        ("Citeseer", 3312, 4536, 0.3552),
        ("Pubmed", 19_717, 44_324, 0.5210),
        ("Oklahoma97", 3111, 73_230, 0.9777),
        ("UNC28", 4018, 65_287, 0.7304),
        ("Facebook 1684", 792, 14_024, 0.5489),
        ("LastFM Asia", 7624, 27_806, 0.0102),
        ("FacebookNet", 156, 1437, 0.8235),
        ("FriendshipNet", 134, 406, 0.6835),
        ("DrugNet", 293, 284, 0.4300),
    ],
)
def test_graphs(shared_data, name, n_nodes, n_edges, ceiling):
    adjacency, _, groups = load_graph(name, folder=shared_data)
    assert (len(groups), adjacency.sum() / 2) == (n_nodes, n_edges)
    assert balance_ceiling(groups) == pytest.approx(ceiling, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "n_classes"), [("MNIST-USPS", 10), ("Reverse MNIST", 10), ("MTFL", 2)]
)
def test_images(shared_data, name, n_classes):
    images, groups, classes = load_images(name, folder=shared_data)
    assert len(images) == len(groups) == len(classes)
    assert (balance_ceiling(groups), len(np.unique(classes))) == (1, n_classes)
