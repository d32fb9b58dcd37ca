"""FairAdj with a module of the user's."""

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import fairweave
from fairweave import InputError

torch = pytest.importorskip("torch")

GRAPH = nx.random_partition_graph([20, 20], 0.3, 0.03, seed=0)
GROUPS = np.repeat([0, 1], 20)
X = np.random.default_rng(0).random((40, 30)) < 0.08


class Averaging(torch.nn.Module):
    """Project the features, and average over each node's senders."""

    def __init__(self, finish=lambda z, own: z):
        super().__init__()
        self.weights = torch.nn.Parameter(torch.linspace(-1, 1, 120).reshape(30, 4).sin() / 9)
        self.dropout = torch.nn.Dropout(0.1)
        self.finish = finish

    def forward(self, x, edge_index, edge_weight):
        senders, receivers = edge_index
        own = self.dropout(x) @ self.weights
        messages = own[senders] * edge_weight[:, None]
        return self.finish(torch.zeros_like(own).index_add(0, receivers, messages), own)


def fit(encoder, features=X, **options):
    quick = {"n_rounds": 2, "n_epochs": 8, "n_fair_steps": 5, "device": "cpu", "random_state": 0}
    model = fairweave.FairAdj(encoder=encoder, **quick, **options)
    return model.fit(GRAPH, features, sensitive_features=dict(enumerate(GROUPS)))


@pytest.mark.parametrize("finish", [lambda z, own: z, lambda z, own: (z, own * 0 - 2)])
def test_the_embedding_is_the_trained_module_on_the_fair_adjacency(finish):
    encoder = Averaging(finish)
    state_before = torch.get_rng_state()
    model = fit(encoder, sparse.csr_array(X), objective="all_pairs", strength=0.5)
    trained = model.encoder_.weights.detach().numpy()
    spread = np.where(X.any(axis=0), X.std(axis=0), 1)
    expected = model.adjacency_ @ ((X - X.mean(axis=0)) / spread) @ trained
    assert np.allclose(model.embedding_, expected, atol=1e-5)
    gaps = model.history_["gap"][0]
    assert abs(gaps[-1]) < 0.7 * abs(gaps[0])
    assert not np.allclose(trained, encoder.weights.detach())
    assert torch.equal(encoder.weights, Averaging().weights)
    assert torch.equal(torch.get_rng_state(), state_before)


def test_one_seed_gives_one_model_and_a_file_holds_its_scores(tmp_path):
    model = fit(Averaging())
    torch.rand(1)
    assert np.array_equal(fit(Averaging()).embedding_, model.embedding_)
    fairweave.save(model, tmp_path / "model.safetensors")
    loaded = fairweave.load(tmp_path / "model.safetensors")
    assert loaded.encoder is None
    assert np.array_equal(loaded.recommend().pairs, model.recommend().pairs)


@pytest.mark.parametrize(
    ("encoder", "message"),
    [
        (Averaging(lambda z, own: own), "ignores edge_weight"),
        (Averaging(lambda z, own: z[1:]), r"shape \(40, width\)"),
        (Averaging(lambda z, own: (z, z[:, 1:])), r"shape \(40, width\)"),
        (Averaging().requires_grad_(False), "no parameters"),
        (Averaging, "torch.nn.Module"),
    ],
)
def test_an_unfit_encoder_is_refused(encoder, message):
    with pytest.raises(InputError, match=message):
        fit(encoder)
