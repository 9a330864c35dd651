"""Test rows, predictions and sweeps over widths, from Python."""

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal

import mirrorflow
import program

RANDOM = np.random.default_rng(2)
TABLE = pd.DataFrame(RANDOM.normal([5, -300, 0], [1, 80, 1e-3], (40, 3)), columns=["a", "b", "c"])
SIGNS = np.sign(TABLE["a"] - 5 + 1e3 * TABLE["c"] + RANDOM.normal(0, 0.5, 40)).to_numpy()
WORDS = np.where(SIGNS > 0, "yes", "no")
ROWS = {"data": (TABLE[:30], WORDS[:30]), "test": (TABLE[30:][["c", "a", "b"]], WORDS[30:])}
CASE = {
    "unit": {"type": "two-layer", "bias": True, "activation": "tanh"},
    "loss.type": "logistic",
    "data.standardize": True,
    "initial.type": "gaussian",
    "scheme.points": 256,
    "time.end": 2,
    "output.times": [1],
}


@pytest.mark.parametrize("command", [mirrorflow.run, mirrorflow.train])
def test_the_test_risk_is_the_mean_loss_of_the_predictions(command, tmp_path):
    result = command(CASE, output=tmp_path / "a", **ROWS)
    result = mirrorflow.load((tmp_path / "a").rename(tmp_path / "moved"))
    rows = result.history.set_index("time")
    for time, given in ((1, 1), (2, None)):
        h = result.predict(TABLE[30:].assign(note="x")[["note", "b", "c", "a"]], given)
        loss = np.logaddexp(0, -SIGNS[30:] * h).mean()
        assert rows["test_risk"][time] == pytest.approx(loss, abs=1e-9)
        assert rows["test_accuracy"][time] == pytest.approx(np.mean(SIGNS[30:] * h > 0))
    assert_array_equal(result.predict(TABLE[30:].to_numpy()), h)
    assert_allclose(result.predict(TABLE[30:31]), h[:1], rtol=1e-13)

    for X, cause in [
        (TABLE[["a", "b"]], 'X has no column "c"'),
        (np.ones((4, 2)), "X has 2 column"),
        ([[1, np.nan, 1]], "X has NaN in row 0"),
    ]:
        with pytest.raises(ValueError, match=cause):
            result.predict(X)
    with pytest.raises(mirrorflow.SolverError, match="1.5") as caught:
        result.predict(TABLE, time=1.5)
    assert "--" not in str(caught.value)


def test_a_linear_unit_on_a_mesh_predicts_by_its_mean(linear_run):
    result = mirrorflow.load(linear_run)
    X = np.array([[1, 2], [2, 3], [3, 5], [4.5, 1], [10.5, 11]])  # the last row is the others' sum
    mean = result.history[["mean_1", "mean_2"]].iloc[-1]
    assert_allclose(result.predict(X), X @ mean, rtol=1e-6)
    with pytest.raises(mirrorflow.SolverError, match="2"):
        result.predict(X[:, :1])


def test_test_rows_for_the_cases_own_file(tmp_path):
    case = program.config("two-layer")
    x, y = np.array([-1, 0.25, 2]), np.array([0.5, 0, -1])
    result = mirrorflow.run(case, {"mesh.cells": 32, "time.end": 0.5}, test=(x, y), output=tmp_path)
    loss = np.mean((result.predict(x) - y) ** 2) / 2
    assert result.history["test_risk"].iloc[-1] == pytest.approx(loss, abs=1e-9)


def test_a_sweep_of_widths_ends_in_the_limit(tmp_path):
    vary = {"width": [20, 80, np.inf], "seed": range(3)}
    study = mirrorflow.sweep(CASE, vary=vary, output=tmp_path, **ROWS)
    finals = study.table.groupby("width")["test_risk"]
    (bars,) = study.plot.final("test_risk")
    assert_allclose(bars.lines[0].get_xydata(), finals.mean()[:2].reset_index())
    assert_allclose(np.ptp(bars.lines[2][0].get_segments(), axis=1)[:, 1], 2 * finals.sem()[:2])
    limit = bars.lines[0].axes.lines[-1]
    assert (limit.get_label(), limit.get_ydata()[0]) == ("limit", finals.mean()[np.inf])
    names = study.plot(kind="widths", columns="test_risk").axes[0].get_legend().get_texts()
    assert [name.get_text() for name in names][:3] == ["width = 20", "width = 80", "limit"]
    assert study.history.groupby("width")["time"].max().tolist() == [2, 2, 2]


def test_a_sweep_over_whole_potentials_reads_well(tmp_path, capsys):
    tables = [{"type": "euclidean"}, {"type": "hypentropy", "beta": 0.1}]
    tables.append({"type": "formula", "formula": "cosh(theta)"})
    vary = {"potential": tables, "seed": [0, 1]}
    study = mirrorflow.sweep(CASE, vary=vary, training={"width": 8}, output=tmp_path, **ROWS)
    notes = capsys.readouterr().out.splitlines()
    assert len(notes) == len(set(notes))
    assert 'note      data: 30 rows. Features: "a", "b", "c". Label: "y".' in notes
    assert study["seed"].dtype == int

    names = ["euclidean", "hypentropy (beta = 0.1)", "cosh(theta)"]
    ticks = study.plot.final()[0].lines[0].axes.get_xticklabels()
    assert [tick.get_text().replace("\n", " ") for tick in ticks] == names
    lines = mirrorflow.panels.history(study.runs[::2], ax=pyplot.subplots()[1], test=False)
    assert [line.get_label() for line in lines] == [f"potential = {name}" for name in names]

    run = study.runs[0]
    dots = run.plot.density(ax=pyplot.subplots()[1])  # the output weight is the fifth
    assert_array_equal(dots.get_offsets(), run.particles[-1].theta[:, [0, 4]])
    (dots,) = run.plot(kind="density", times=1, pairs=(2, 3)).axes[0].collections
    assert_array_equal(dots.get_offsets(), run.particles.at(1).theta[:, [1, 2]])
    assert_array_equal(run.predict(TABLE.iloc[3]), run.predict(TABLE[3:4]))
    with pytest.raises(IndexError, match="has .particles"):
        run.frames[-1]


def test_a_warning_of_a_sweep_names_its_run_and_the_callers_line(linear_case, tmp_path):
    with pytest.warns(UserWarning) as caught:
        mirrorflow.sweep(linear_case, vary={"mesh.upper": [4, 1]}, output=tmp_path)
    assert {(each.filename, str(each.message).split(":")[0]) for each in caught} == {
        (__file__, "mesh.upper = 1")
    }
