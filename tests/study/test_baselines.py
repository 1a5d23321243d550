import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeClassifier

from gpstudio.study.baselines import Lineup, fit_baselines


@pytest.mark.parametrize("name", ["mlp", "xgboost", "lightgbm"])
def test_each_further_model_learns_though_a_class_is_absent(planned, name):
    if name != "mlp":
        pytest.importorskip(name)
    x = np.linspace(0, 1, 45)
    task = planned(pd.DataFrame({"x": x, "y": np.repeat(list("abc"), 15)})).prepared.task
    train = np.flatnonzero(task.y != 1)
    lineup = Lineup((name,), {"Mine": RidgeClassifier()})
    points = fit_baselines(task, (train, np.array([0, 44])), lineup)
    assert points[name].argmax(axis=1).tolist() == points["Mine"].argmax(axis=1).tolist() == [0, 2]
