"""A scikit-learn pipeline around FairKMeans does what the workflow does."""

import sklearn
from sklearn.pipeline import make_pipeline

from fairweave import FairKMeans, metrics, workflows
from fairweave.datasets import make_biased_table
from fairweave.preprocessing import TableEncoder

TABLE = make_biased_table(300, random_state=0).to_pandas()
GROUPS = {"sensitive_features": TABLE["gender"]}


def pipeline():
    return make_pipeline(
        TableEncoder(exclude=["customer", "gender"]), FairKMeans(3, random_state=0)
    )


def test_the_groups_are_routed_to_fit_and_predict():
    result = workflows.cluster(TABLE, sensitive="gender", id="customer", n_clusters=3)
    with sklearn.config_context(enable_metadata_routing=True):
        model = pipeline()
        labels = model.fit_predict(TABLE, **GROUPS)
        predicted = model.predict(TABLE, **GROUPS)
    assert labels.tolist() == result.labels["cluster"].to_list()
    assert predicted.tolist() == workflows.assign(result.bundle, TABLE).labels["cluster"].to_list()
    assert metrics.proportionality_gap(labels, **GROUPS) < 1
