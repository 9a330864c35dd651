"""The figures of `train` and of the studies, from folders that the program wrote."""

from decimal import ROUND_CEILING, Context

import numpy as np
import pytest
from matplotlib.collections import PathCollection, QuadMesh
from numpy.testing import assert_array_equal

import mirrorflow
import program


def lines(axes):
    return {line.get_label().split(",")[0]: line for line in axes.lines}


def slope(line):
    x, y = np.log(np.array(line.get_data(), dtype=float))
    return (y[-1] - y[0]) / (x[-1] - x[0])


def test_particles_are_drawn_over_the_density(linear_case, linear_run, tmp_path):
    settings = {"potential.scale": 2}
    program.mirrorflow("train", linear_case, "--width", 50, "-o", tmp_path, settings=settings)
    cloud = mirrorflow.load(tmp_path).particles.at(0.5)
    assert_array_equal(cloud.omega, 2 * cloud.theta)
    assert cloud.theta[:, 1].mean() == pytest.approx(program.history(tmp_path)["mean_2"][-1])

    mesh, dots = mirrorflow.plot(linear_run, tmp_path, times=[0.5]).axes[0].collections
    assert (type(mesh), type(dots)) == (QuadMesh, PathCollection)
    assert_array_equal(dots.get_offsets(), cloud.theta)
    (dots,) = mirrorflow.plot(tmp_path, times=[0.5]).axes[0].collections
    assert_array_equal(dots.get_offsets(), cloud.theta)


@pytest.mark.parametrize(
    ("levels", "size", "sign"),
    [("--cells=24,48,96", "cells", -1), ("--substeps=1,2,4", "step_size", 1)],
)
def test_convergence_has_reference_slopes(linear_case, tmp_path, levels, size, sign):
    printed = program.mirrorflow("converge", linear_case, levels, "--successive", "-o", tmp_path)
    table = program.table(tmp_path / "convergence.csv")
    errors, limit = mirrorflow.plot(tmp_path).axes
    assert (errors.get_xscale(), errors.get_yscale()) == ("log", "log")
    assert_array_equal(lines(errors)["$L^1$"].get_data(), [table[size][1:], table["error_l1"][1:]])
    dashed = [line for line in errors.lines if line.get_linestyle() == "--"]
    assert [slope(line) for line in dashed] == pytest.approx([sign, 2 * sign])

    summary = program.summary(tmp_path)
    risk, uncertainty = map(float, limit.get_title().split("=")[1].split("±"))
    assert f"extrapolated {limit.get_title().replace(' = ', ' ')}" in printed.stdout
    # The uncertainty is rounded up to one digit, and the risk is rounded to that digit's place.
    shown = Context(prec=1, rounding=ROUND_CEILING).create_decimal(str(summary["risk_uncertainty"]))
    assert uncertainty == float(shown)
    assert risk == round(summary["extrapolated_risk"], -shown.adjusted())


def test_comparison_shows_the_fitted_rate(linear_case, tmp_path):
    program.mirrorflow("compare", linear_case, "--widths=20,80,320", "--seeds=3", "-o", tmp_path)
    table, summary = program.table(tmp_path / "comparison.csv"), program.summary(tmp_path)
    measures = [("risk_error", "risk_rate"), ("wasserstein", "wasserstein_rate")]
    for axes, (column, rate) in zip(mirrorflow.plot(tmp_path).axes, measures, strict=True):
        points, fit, theory = axes.lines
        assert_array_equal(points.get_ydata(), table[column])
        assert (slope(fit), slope(theory)) == pytest.approx((summary[rate], -0.5))


def test_sweep_has_a_curve_and_a_panel_for_each_run(linear_case, tmp_path):
    program.mirrorflow("sweep", linear_case, "--vary=potential.scale=1,4", "-o", tmp_path)
    curves, _, first, second, _ = mirrorflow.plot(tmp_path).axes
    names = ["potential.scale = 1", "potential.scale = 4"]
    assert [text.get_text() for text in curves.get_legend().get_texts()] == names
    assert [axes.get_title().split("\n")[0] for axes in (first, second)] == names
    fast, slow = (line.get_ydata()[-1] for line in curves.lines)
    assert [fast, slow] == mirrorflow.load(tmp_path).table["risk"].tolist()
    assert fast < slow


@pytest.mark.parametrize("name", ["random", "blend"])
def test_descent_lies_under_its_bounds(tmp_path, name):
    problem = program.config(f"descend/{name}")
    program.mirrorflow("descend", problem, "-o", tmp_path, settings={"problem.iterations": 200})
    table = program.table(tmp_path / "descent.csv")
    curves = [line.get_ydata() for line in mirrorflow.plot(tmp_path).axes[0].lines]
    assert_array_equal(curves[::2], [table["subgradient"], table["mirror"]])
    assert np.less(curves[::2], curves[1::2]).all()
    with pytest.raises(mirrorflow.ResultError, match="`descend` wrote"):
        mirrorflow.plot(tmp_path, kind="density")
