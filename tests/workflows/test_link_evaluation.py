import numpy as np
import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

from fairweave._inputs.groups import encode_groups
from fairweave.datasets import make_biased_graph
from fairweave.links import FairLinkPredictor, split_edges
from fairweave.workflows import _link_evaluation
from fairweave.workflows._link_evaluation import evaluate_held_out


def test_the_curves_are_those_of_models_trained_without_the_test_edges():
    adjacency, groups, *_ = make_biased_graph(300, mean_degree=10, random_state=0)
    model = FairLinkPredictor(strength=0.65, random_state=0)
    audit, test = evaluate_held_out(
        model, adjacency, None, encode_groups(groups), k=10, random_state=1
    )
    assert not hasattr(model, "graph_")
    curve = {point.strength: point for point in audit.curve}
    list_curve = {point.strength: point for point in test.curve}
    assert len(curve) == 12
    assert list(list_curve) == [0, 0.25, 0.5, 0.65, 0.75, 1]
    assert (audit.fair.ks.value, audit.unrepaired.ks.value) == (curve[0.65].ks, curve[0].ks)

    train, pairs, y_true = split_edges(adjacency, random_state=1)
    same = groups[pairs[:, 0]] == groups[pairs[:, 1]]
    is_held_out = (adjacency - train).toarray() > 0
    for strength in (0, 0.65):
        model.set_params(strength=strength).fit(train, sensitive_features=groups)
        scores = model.predict_proba(pairs)
        assert curve[strength].auc == pytest.approx(roc_auc_score(y_true, scores))
        assert curve[strength].ks == pytest.approx(ks_2samp(scores[same], scores[~same]).statistic)
        n_hits = np.count_nonzero(is_held_out[*model.recommend().pairs.T])
        assert list_curve[strength].accuracy.n_hits == n_hits


@pytest.mark.parametrize("strength", [0, 1])
def test_all_strengths_share_one_search(strength, caplog):
    adjacency, groups, *_ = make_biased_graph(100, mean_degree=8, random_state=0)
    model = FairLinkPredictor(strength=strength, random_state=0)
    with caplog.at_level("INFO", "fairweave"):
        evaluate_held_out(model, adjacency, None, encode_groups(groups), k=10, random_state=0)
    assert caplog.messages.count("Finding each node's candidates") == 1
    assert caplog.messages.count("Training the model") == 1


@pytest.mark.parametrize(("max_shown", "n_sampled"), [(None, 400), (40, None)])
def test_a_large_graphs_lists_are_tested_on_a_sample(max_shown, n_sampled, monkeypatch):
    adjacency, groups, *_ = make_biased_graph(1200, mean_degree=12, random_state=0)
    model = FairLinkPredictor(max_shown=max_shown, random_state=0)
    arguments = model, adjacency, None, encode_groups(groups)
    _, whole = evaluate_held_out(*arguments, k=10, random_state=1)
    monkeypatch.setattr(_link_evaluation, "FEWEST_TESTED", 400)
    monkeypatch.setattr(_link_evaluation, "TESTED_OF_EACH_GROUP", 50)
    _, sampled = evaluate_held_out(*arguments, k=10, random_state=1)
    assert (whole.n_sampled, sampled.n_sampled) == (None, n_sampled)
    assert sampled.popularity.n_sources <= (n_sampled or 1200)
    for of_all, of_sample in zip(whole.curve, sampled.curve, strict=True):
        assert of_sample.accuracy.recall == pytest.approx(of_all.accuracy.recall, abs=0.05)
        assert of_sample.cross_shares == pytest.approx(of_all.cross_shares, abs=0.02)


def test_a_small_group_enlarges_the_sample():
    groups = encode_groups(np.arange(200_000) < 5000)
    nodes = _link_evaluation._tested_nodes(groups, None, 0)
    assert len(np.unique(nodes)) == 40_000
    assert 900 < np.count_nonzero(nodes < 5000) < 1100
