import numpy as np
import pytest

from fairweave import InputError
from fairweave.datasets import load_graph, load_heart, load_images, load_table
from fairweave.io import read_graph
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


def test_political_blogs_agree_with_the_reader_of_gml(shared_data):
    adjacency, _, groups = load_graph("Political blogs", folder=shared_data)
    network = read_graph(shared_data / "polblogs/polblogs.gml.xz", directed=True)
    assert (adjacency != network.adjacency).nnz == 0
    assert np.array_equal(groups == "conservative", network.nodes.table.frame["value"])


def test_a_heart_split_is_in_planetoid_numbers(tmp_path):
    """Planetoid's node 2 has no features, so the prepared graph lacks it."""
    (tmp_path / "citeseer").mkdir()
    (tmp_path / "heart/citeseer").mkdir(parents=True)
    X = {"x_data": [1.0, 2, 3], "x_indices": [0] * 3, "x_indptr": range(4), "x_shape": (3, 1)}
    graph = {"edges": [(0, 1), (1, 2), (0, 2)], "labels": [4, 5, 4], "planetoid_id": [0, 1, 3]}
    np.savez(tmp_path / "citeseer/citeseer.npz", **X, **graph)
    for part in ("train_pos", "valid_pos", "valid_neg", "test_pos", "test_neg"):
        (tmp_path / f"heart/citeseer/{part}.txt").write_text("0\t1\n2\t3\n3\t3\n")
    np.save(tmp_path / "heart/citeseer/heart_test_samples.npy", np.zeros((3, 5, 2), int))
    train, validation, test = load_heart("citeseer", folder=tmp_path)
    assert train.X.toarray().ravel().tolist() == [1, 2, 0, 3]
    assert train.groups.tolist() == ["4", "5", "unknown", "4"]
    assert np.argwhere(train.adjacency.toarray()).tolist() == [[0, 1], [1, 0], [2, 3], [3, 2]]
    assert (validation.hard_negatives, test.hard_negatives.shape) == (None, (3, 5, 2))

    (tmp_path / "heart/citeseer/test_neg.txt").write_text("0\t4\n")
    with pytest.raises(InputError, match="test_neg does not hold pairs"):
        load_heart("citeseer", folder=tmp_path)


@pytest.mark.parametrize(
    ("name", "n_classes"), [("MNIST-USPS", 10), ("Reverse MNIST", 10), ("MTFL", 2)]
)
def test_images(shared_data, name, n_classes):
    images, groups, classes = load_images(name, folder=shared_data)
    assert len(images) == len(groups) == len(classes)
    assert (balance_ceiling(groups), len(np.unique(classes))) == (1, n_classes)
