"""The estimators, by scikit-learn's own checks and against the solver."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.datasets import load_digits, load_iris, make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from mirrorflow import MirrorFlowClassifier, MirrorFlowRegressor
from mirrorflow.estimators import ACTIVATIONS


@pytest.mark.slow
@parametrize_with_checks([MirrorFlowClassifier(), MirrorFlowRegressor()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_predictions_have_the_solvers_own_risk(activation):
    X, y = make_moons(40, noise=0.2, random_state=0)
    weights = np.arange(40.0)
    model = MirrorFlowClassifier(activation=activation, p=1.5, scale=2, time=6, points=256)
    model.fit(100 * X + 7, np.array(["up", "down"])[y], sample_weight=weights)
    shares = pickle.loads(pickle.dumps(model)).predict_proba(100 * X + 7)
    risks = model.histories_[0]["risk"]
    assert log_loss(1 - y, shares, sample_weight=weights) == pytest.approx(risks.iloc[-1], abs=1e-9)
    assert risks.iloc[-1] < 0.9 * risks.iloc[0]


@pytest.mark.parametrize(("width", "tolerance"), [(None, 1e-3), (400, 0.15)])
def test_a_linear_network_ends_at_least_squares(width, tolerance):
    random = np.random.default_rng(0)
    X = random.normal(3, [1, 10, 0.1], (60, 3))
    y = X @ [1, 0.2, -8] + 5 + random.normal(0, 0.3, 60)
    model = MirrorFlowRegressor(activation="linear", time=20, points=256, width=width).fit(X, y)
    design = np.column_stack([X, np.ones(60)])
    assert_allclose(model.predict(X), design @ np.linalg.lstsq(design, y)[0], atol=tolerance)


def test_each_column_of_y_has_its_own_least_squares():
    random = np.random.default_rng(1)
    X = random.normal(size=(40, 2))
    y = X @ [[1, 30], [-2, 50]] + [5, -100] + random.normal(0, 0.3, (40, 2))
    model = MirrorFlowRegressor(activation="linear", time=20).fit(X, y)
    design = np.column_stack([X, np.ones(40)])
    assert_allclose(model.predict(X), design @ np.linalg.lstsq(design, y)[0], rtol=1e-3, atol=0.01)


def test_one_network_tells_the_digits_apart_as_well_as_logistic_regression():
    X, y = load_digits(return_X_y=True)
    rival, gains = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)), []
    for seed in range(5):
        seen, unseen = np.split(np.random.default_rng(seed).permutation(len(y)), [500])
        model = MirrorFlowClassifier().fit(X[seen], y[seen])
        wanted = rival.fit(X[seen], y[seen]).score(X[unseen], y[unseen])
        gains.append(model.score(X[unseen], y[unseen]) - wanted)
    assert np.mean(gains) >= 0
    (history,) = model.histories_
    risk = log_loss(y[seen], model.predict_proba(X[seen]))
    assert risk == pytest.approx(history["risk"].iloc[-1], rel=1e-4)


def test_three_classes_in_a_pipeline_and_a_grid_search():
    X, y = load_iris(return_X_y=True, as_frame=True)
    pipeline = make_pipeline(MinMaxScaler(), MirrorFlowClassifier(points=256))
    search = GridSearchCV(pipeline, {"mirrorflowclassifier__time": [0.01, 200]}, cv=2).fit(X, y)
    assert search.best_params_ == {"mirrorflowclassifier__time": 200}
    assert search.best_score_ > 0.9
    assert_array_equal(search.predict_proba(X).argmax(axis=1), search.predict(X))


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [({"activation": "cos"}, "activation is one of"), ({"overrides": {"unit.scale": 2}}, "itself")],
)
def test_bad_parameters_are_named(parameters, cause):
    with pytest.raises(ValueError, match=cause):
        MirrorFlowRegressor(**parameters).fit([[0], [1]], [0, 1])


def test_the_package_works_without_scikit_learn():
    code = f"import sys; sys.path[:] = {sys.path}; sys.modules['sklearn'] = None\n"
    code += (
        "from mirrorflow import *; print(load.__name__); from mirrorflow import MirrorFlowRegressor"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.stdout == "load\n"
    assert done.stderr.endswith("pip install scikit-learn\n")


def test_neither_the_weights_scale_nor_pandas_output_nor_a_constant_changes_a_prediction():
    z = np.random.default_rng(3).normal(size=(30, 3))
    X, y, weights = z * [5, 1, 0] + [2000, 0, 0.1], np.tanh(z[:, 0]), 1 + np.arange(30) / 20

    def predictions(factor, new=X):
        model = MirrorFlowRegressor(points=128, time=3)
        return model.fit(X, y, sample_weight=factor * weights).predict(new)

    plain = predictions(1)
    for factor in (1e12, 1e307, 1e-300):
        assert_allclose(predictions(factor), plain, atol=1e-9)
    assert_allclose(predictions(1, X + [0, 0, 5]), plain, atol=1e-12)
    with config_context(transform_output="pandas"):
        assert_array_equal(predictions(1), plain, strict=True)


def test_a_class_without_weight_is_left_out():
    X, y = np.random.default_rng(4).normal(size=(24, 2)), np.tile(["ash", "birch", "cedar"], 8)
    kept = y != "birch"
    weighted = MirrorFlowClassifier(points=128, time=5).fit(X, y, sample_weight=kept)
    without = MirrorFlowClassifier(points=128, time=5).fit(X[kept], y[kept])
    assert list(weighted.classes_) == ["ash", "cedar"]
    assert_allclose(weighted.predict_proba(X), without.predict_proba(X), atol=1e-9)


def test_columns_are_found_by_names_that_are_not_strings():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 2)), columns=[450, 550])
    model = MirrorFlowRegressor(points=64, time=1).fit(X, X[450])
    assert_array_equal(model.predict(X[[550, 450]]), model.predict(X.to_numpy()))
    with pytest.raises(ValueError, match="no column 550"):
        model.predict(X.set_axis([450, 650], axis=1))
