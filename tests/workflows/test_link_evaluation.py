import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

from fairweave.datasets import make_biased_graph
from fairweave.links import FairLinkPredictor, split_edges
from fairweave.workflows._link_evaluation import evaluate_held_out


def test_the_curve_is_that_of_models_trained_without_the_test_edges():
    adjacency, groups, *_ = make_biased_graph(300, mean_degree=10, random_state=0)
    model = FairLinkPredictor(strength=0.75, random_state=0)
    audit = evaluate_held_out(model, adjacency, sensitive_features=groups, random_state=1)
    assert not hasattr(model, "graph_")
    curve = {point.strength: point for point in audit.curve}
    assert len(curve) == 12
    assert (audit.fair.ks.value, audit.unrepaired.ks.value) == (curve[0.75].ks, curve[0].ks)

    train, pairs, y_true = split_edges(adjacency, random_state=1)
    same = groups[pairs[:, 0]] == groups[pairs[:, 1]]
    for strength in (0, 0.75):
        model.set_params(strength=strength).fit(train, sensitive_features=groups)
        scores = model.predict_proba(pairs)
        assert curve[strength].auc == pytest.approx(roc_auc_score(y_true, scores))
        assert curve[strength].ks == pytest.approx(ks_2samp(scores[same], scores[~same]).statistic)
