"""Several classes and several labels, from Python and in figures."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_rgb
from numpy.testing import assert_allclose
from scipy.special import log_softmax, softmax

import mirrorflow

CASE = {
    "unit": {"type": "two-layer", "activation": "tanh", "bias": True, "scale": 3},
    "initial": {"type": "gaussian"},
    "scheme": {"method": "characteristics", "points": 256},
    "time": {"end": 6},
    "output": {"errors": False},
}
X = np.random.default_rng(5).uniform(-2, 2, (90, 2))
NAMES = np.array(["07", "a, b", "true"])
KINDS = np.digitize(X[:, 0] + 0.3 * X[:, 1], [-0.7, 0.7])
LABELS = pd.DataFrame({"wave": 100 + 20 * np.sin(X[:, 0]), "slope": X[:, 0] + X[:, 1]})


def solved(folder, inputs, loss, **arguments):
    y = NAMES[KINDS] if loss == "softmax" else LABELS
    case = CASE | {"loss": {"type": loss}, "data": {"standardize_label": loss != "softmax"}}
    return mirrorflow.run(case, data=(X[:, :inputs], y), output=folder, quiet=True, **arguments)


def grid_of(frame):
    return np.stack(np.meshgrid(*frame.axes, indexing="ij"), -1).reshape(-1, len(frame.axes))


@pytest.mark.parametrize("inputs", [1, 2])
def test_classes_are_predicted_and_drawn_in_their_colours(inputs, tmp_path):
    result = solved(tmp_path, inputs, "softmax")
    h, frame = result.predict(X[:, :inputs]), result.predictions[-1]
    risk = -log_softmax(h, axis=1)[np.arange(90), KINDS].mean()
    assert result.history["risk"].iloc[-1] == pytest.approx(risk)
    assert frame.outputs == tuple(NAMES) == tuple(result.summary["data"]["classes"])
    assert set(result.examples["class"]) == set(NAMES)
    assert_allclose(frame.values.reshape(-1, 3), result.predict(grid_of(frame)), atol=1e-10)

    axes = pyplot.subplots()[1]
    drawn = result.plot.prediction(ax=axes)
    assert [text.get_text() for text in axes.get_legend().get_texts()] == list(NAMES)
    if inputs == 1:
        curves = np.transpose([line.get_ydata() for line in axes.lines])
        assert_allclose(curves, softmax(frame.values, axis=1))
    else:
        palette = 0.55 + 0.45 * np.array([to_rgb(f"C{k}") for k in range(3)])
        for column, kind in [(0, 0), (-1, 2)]:
            assert np.abs(palette - drawn.get_array()[40, column, :3]).sum(1).argmin() == kind
    for kind in ("overview", "data"):
        result.plot(kind=kind)


@pytest.mark.parametrize("inputs", [1, 2])
def test_labels_keep_their_names_and_their_units(inputs, tmp_path):
    result = solved(tmp_path, inputs, "squared", test=(X[:, :inputs], LABELS[["slope", "wave"]]))
    misses = (result.predict(X[:, :inputs]) - LABELS) / LABELS.std(ddof=0)
    last, frame = result.history.iloc[-1], result.predictions[-1]
    assert last["risk"] == last["test_risk"] == pytest.approx((misses**2).mean().sum() / 2)
    assert_allclose(frame.values.reshape(-1, 2), result.predict(grid_of(frame)), atol=1e-9)
    assert result.examples["label_wave"].between(79, 121).all()

    drawn = result.plot.prediction(ax=pyplot.subplots()[1], output="slope")
    shown = drawn.get_ydata() if inputs == 1 else drawn.get_array().T
    assert_allclose(shown, frame.values[..., 1])
    with pytest.raises(ValueError, match="one of wave, slope"):
        result.plot.prediction(output="height")
    for kind in ("overview", "prediction", "data"):
        result.plot(kind=kind)


def test_one_table_may_name_several_labels(tmp_path):
    table = LABELS.assign(a=X[:, 0], b=X[:, 1])
    case = CASE | {"loss": {"type": "squared"}, "data": {"label": ["slope", "wave"]}}
    result = mirrorflow.run(case, {"time.end": 0}, data=table, output=tmp_path, quiet=True)
    assert result.summary["data"]["labels"] == ["slope", "wave"]
    misses = result.predict(table) - table[["slope", "wave"]]
    assert result.history["risk"][0] == pytest.approx((misses**2).mean().sum() / 2)


@pytest.mark.filterwarnings("ignore:.*error")
def test_a_comparison_has_the_generalisation_gap_of_each_width(tmp_path):
    case = CASE | {"loss": {"type": "softmax"}}
    rows = {"data": (X[:30], KINDS[:30]), "test": (X[30:], KINDS[30:]), "quiet": True}
    study = mirrorflow.compare(case, widths=[8, 32], seeds=3, output=tmp_path / "all", **rows)
    scores = ["risk", "test_risk", "accuracy", "test_accuracy"]
    one = mirrorflow.train(
        case, width=32, seed=study.members["seed"].iloc[-1], output=tmp_path / "one", **rows
    )
    assert_allclose(study.members[scores].iloc[-1], one.history[scores].iloc[-1])
    gaps = (study.members["test_risk"] - study.members["risk"]).groupby(study.members["width"])
    limit = study.runs[-1].history.iloc[-1]

    axes = pyplot.subplots()[1]
    assert_allclose(study.plot.comparison("generalisation_gap", ax=axes).get_ydata(), gaps.mean())
    assert_allclose(axes.lines[-1].get_ydata(), limit["test_risk"] - limit["risk"])
    again = mirrorflow.compare(
        case, widths=[8, 32], seeds=3, output=tmp_path / "all", resume=True, **rows
    )
    assert_allclose(again.table, study.table)
    study.plot()
