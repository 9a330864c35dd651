"""What a reader is told: symbols, bands over seeds, clear legends, and the console's errors."""

import re

import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose

import drawn
import mirrorflow
import program
from mirrorflow import panels


def legend(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


@pytest.fixture(scope="module")
def sweep(linear_case, tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeds")
    keys = ["--vary=potential.p=2,3", "--vary=seed=0,1,2", "--width=10"]
    settings = {"potential.type": "norm-squared", "potential.p": 2}
    program.mirrorflow("sweep", linear_case, *keys, "-o", folder, settings=settings)
    return mirrorflow.load(folder)


def test_a_swept_key_goes_by_its_symbol(sweep):
    assert sweep.plot.final()[0].lines[0].axes.get_xlabel() == "p"
    titles = [axes.get_title().split("\n")[0] for axes in drawn.planes(sweep.plot())]
    assert titles == [f"p = {p}, seed = {seed}" for p in (2, 3) for seed in range(3)]


@pytest.mark.parametrize("listed", [False, True])
def test_seeds_are_drawn_as_their_mean_in_a_band(sweep, listed):
    lines = panels.history(sweep.runs if listed else sweep, "risk")
    axes = lines[0].axes
    assert legend(axes) == ["p = 2, width = 10", "p = 3, width = 10", "± 1 s.d. over seeds"]
    for line, band, p in zip(lines, axes.collections, (2, 3), strict=True):
        risks = sweep.history[sweep.history["potential.p"] == p].groupby("time")["risk"]
        assert_allclose(line.get_xydata(), risks.mean().reset_index())
        x, y = band.get_paths()[0].vertices.T
        assert np.ptp(y[x == 0.5]) == pytest.approx(2 * risks.std()[0.5])

    lines = sweep.plot.history("risk", ax=pyplot.subplots()[1], pool_seeds=False)
    assert [line.get_ydata()[-1] for line in lines] == sweep["risk"].tolist()


@pytest.mark.parametrize("own_axes", [False, True])
def test_no_curve_shows_under_the_legend(sweep, own_axes):
    if own_axes:
        figure, axes = pyplot.subplots(figsize=(3.2, 2.4))
        panels.history(sweep, "risk", ax=axes, pool_seeds=False)
    else:
        figure = mirrorflow.plot(sweep, kind="history", width=2.3)
        axes = figure.axes[0]
    figure.canvas.draw()
    box = axes.get_legend().get_window_extent()
    axes.get_legend().set_visible(False)
    figure.set_layout_engine("none")
    figure.canvas.draw()
    places = np.argwhere(drawn.lit(axes)) + axes.bbox.min + 2
    assert len(places) > 100
    assert box.count_contains(places) == 0


@pytest.mark.parametrize(
    "settings",
    [
        {"mesh.cells": 32},
        {
            "scheme.method": "characteristics",
            "initial.std": 1e-9,
            "time.tolerance": 1e-10,
            "field.tolerance": 1e-10,
        },
    ],
    ids=["a few digits", "many digits"],
)
def test_a_title_gives_the_error_that_the_console_does(linear_case, tmp_path, settings):
    printed = program.mirrorflow("run", linear_case, "-o", tmp_path, settings=settings).stdout
    (stated,) = re.findall(r"^risk +(.* ± .*)$", printed, re.MULTILINE)
    assert panels.prediction(tmp_path).axes.get_title().endswith(f"risk {stated}")


def test_the_marginal_of_points_has_no_steps(sweep):
    (line,) = sweep.runs[0].plot.marginal()
    x, y = line.get_data()
    assert np.trapezoid(y, x) == pytest.approx(1, abs=0.01)
    assert np.abs(np.diff(y)).max() < 0.1 * y.max()


def test_a_long_error_stays_within_a_narrow_panel(linear_run):
    figure, axes = pyplot.subplots(figsize=(1.6, 1.6), layout="constrained")
    panels.prediction(linear_run, ax=axes, colorbar=False)
    figure.draw_without_rendering()
    assert "±" in axes.get_title()
    assert axes.title.get_window_extent().width < 1.1 * axes.bbox.width
