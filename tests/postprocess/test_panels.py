"""The panels, drawn on the user's own axes."""

import json
import re
import shutil
import warnings

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import drawn
import mirrorflow
import program
from mirrorflow import panels
from mirrorflow._plot_command import main


def legend(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def band(collection, time):
    """The lower and upper edge."""
    x, y = np.vstack([path.vertices for path in collection.get_paths()]).T
    return [y[x == time].min(), y[x == time].max()]


@pytest.fixture
def edited(linear_run, tmp_path):
    """A copy of a run, with other files and other entries in its summary."""

    def copy(name, summary=None, **tables):
        folder = shutil.copytree(linear_run, tmp_path / name)
        (folder / "summary.json").write_text(json.dumps(program.summary(folder) | (summary or {})))
        (folder / "errors.csv").unlink(missing_ok=True)
        for stem, columns in tables.items():
            pd.DataFrame(columns).to_csv(folder / f"{stem}.csv", index=False)
        return mirrorflow.load(folder)

    return copy


@pytest.fixture(scope="module")
def grid(linear_case, tmp_path_factory):
    folder = tmp_path_factory.mktemp("grid")
    keys = ["--vary=potential.scale=4,1,2", "--vary=initial.std=0.2,0.4"]
    program.mirrorflow("sweep", linear_case, *keys, "-o", folder, settings={"output.frames": False})
    return mirrorflow.load(folder)


def test_panels_draw_on_the_given_axes_and_return_their_artists(linear_run):
    result = mirrorflow.load(linear_run)
    figure, (a, b, c, d, unused) = pyplot.subplots(1, 5)
    mesh = result.plot.density(0.25, ax=a, cmap="gray", label="mine", colorbar=False)
    assert (mesh.axes, mesh.cmap.name, a.get_title()) == (a, "gray", "mine\n$t$ = 0.25")
    (line,) = result.plot.history("entropy", ax=b, label="mine", color="green", lw=3)
    assert (line.axes, line.get_color(), line.get_lw(), legend(b)) == (b, "green", 3, ["mine"])
    assert_array_equal(line.get_ydata(), program.history(linear_run)["entropy"])
    mesh = result.plot.prediction(ax=c, clim=(-2, 3), colorbar=False)
    assert (mesh.axes, mesh.get_clim()) == (c, (-2, 3))
    assert {each.axes for each in result.plot.data(ax=d)} == {d}
    assert not unused.has_data()
    assert (pyplot.get_fignums(), len(figure.axes)) == ([figure.number], 5)


@pytest.mark.parametrize(
    ("options", "tolerance"), [({}, 0.012), ({"log_time": True}, 0.012), ({"scale": "log"}, 0.03)]
)
def test_long_steps_are_drawn_as_the_curve_and_not_its_chords(edited, options, tolerance):
    time = np.array([0, 0.5, 2, 3.5, 5])
    decay = np.exp(-time)
    rows = {"time": time, "risk": decay, "energy": decay, "dissipation": decay}
    (line,) = edited("long", history=rows).plot.history("risk", **{"scale": "linear"} | options)
    line.figure.canvas.draw()
    i, j = np.nonzero(drawn.has_colour(line.axes, "C0"))
    places = np.column_stack([i, j]) + line.axes.bbox.min + 2.5
    t, risk = line.axes.transData.inverted().transform(places).T
    errors = np.log(risk) + t if "scale" in options else risk - np.exp(-t)
    assert (t > 0.6).sum() > 300
    assert np.abs(errors[t > 0.6]).max() < tolerance  # a chord is off by 0.08


def test_a_curve_never_passes_its_rows(edited):
    random = np.random.default_rng(0)
    time, risk = np.cumsum(random.random(30) ** 3), random.random(30)
    rows = {"time": time, "risk": risk, "energy": risk, "dissipation": random.normal(0, 9, 30)}
    (line,) = edited("rough", history=rows).plot.history("risk")
    for k in range(29):
        between = line.values(np.linspace(time[k], time[k + 1], 20))
        assert_allclose(between[[0, -1]], risk[k : k + 2], atol=1e-9)
        assert (np.diff(between) * (risk[k + 1] - risk[k]) > -1e-12).all()


def test_stated_errors_are_bands_and_the_unresolved_time_is_marked(edited):
    result = edited(
        "errors",
        {"errors": {"risk": None, "mean_1": 0.5}, "unresolved_from": 2.5},
        history={"time": [0, 1, 2, 3, 4], "risk": [9, 8, 7, 6, 5]},
        errors={"time": [0, 2, 4], "risk": [0.1, 0.3, None]},
    )
    assert (result.errors, result.unresolved_from) == ({"risk": None, "mean_1": 0.5}, 2.5)
    assert_array_equal(result.error_history["risk"], [0.1, 0.3, np.nan])
    axes = result.plot.history("risk")[0].axes
    shade, _, ring, _, cross = axes.collections
    assert band(shade, 0) + band(shade, 2) == pytest.approx([8.9, 9.1, 6.7, 7.3])
    assert max(path.vertices[:, 0].max() for path in shade.get_paths()) == 2
    assert_allclose(ring.get_offsets(), [[2.5, 6.5]])
    assert_allclose(cross.get_offsets(), [[4, 5]])
    assert legend(axes) == ["unresolved from here", "no error bound"]
    assert not result.plot.history(ax=pyplot.subplots()[1], errors=False)[0].axes.collections


def test_a_predictions_title_has_the_error_of_its_risk(edited):
    result = edited(
        "titles",
        history={"time": [0, 0.25, 0.5], "risk": [0.51234, 0.41234, 0.31234]},
        errors={"time": [0, 0.2, 0.3, 0.5], "risk": [1e-4, 1e-3, 0.02, None]},
    )
    meshes = result.plot.prediction([0, 0.25, 0.5], ax=pyplot.subplots(1, 3)[1])
    risks = [mesh.axes.get_title().partition("risk ")[2].replace("\n", " ") for mesh in meshes]
    assert risks == ["0.5123 ± 0.0001", "0.41 ± 0.02", "0.3123 (no bound)"]


def test_the_solvers_own_errors_reach_the_figures(linear_case, linear_run, tmp_path):
    result = mirrorflow.load(linear_run)
    (shade,) = result.plot.history("risk")[0].axes.collections
    risk, error = (program.summary(linear_run)[key]["risk"] for key in ("final", "errors"))
    assert band(shade, 0.5) == pytest.approx([risk - error, risk + error], abs=1e-12)

    settings = {"energy.weight_decay": 1, "time.end": 4, "output.interval": 4, "initial.std": 0.5}
    program.mirrorflow("run", linear_case, "-o", tmp_path, settings=settings)
    thin = mirrorflow.load(tmp_path)
    axes = thin.plot.history("entropy", ax=pyplot.subplots()[1])[0].axes
    assert legend(axes) == ["unresolved from here", "no error bound"]
    with pytest.warns(UserWarning, match="drawn at t = 4, but is not resolved"):
        thin.plot.density([4, 0], ax=pyplot.subplots(1, 2)[1], streamlines=False)
    with warnings.catch_warnings(action="error"):
        thin.plot.density(0, ax=pyplot.subplots()[1], streamlines=False)


def test_a_released_folder_states_no_errors():
    result = mirrorflow.load(program.ROOT / "tests/fixtures/run-format-1")
    assert (result.errors, len(result.error_history), result.unresolved_from) == ({}, 0, None)


def test_the_test_risk_is_dashed_beside_the_risk(edited):
    rows = {"time": [0, 1], "risk": [3, 1], "test_risk": [3, 2]}
    one, two = edited("one", history=rows), edited("two", history=rows)
    train, test = one.plot.history()
    assert (test.get_ydata().tolist(), test.get_ls(), test.get_c()) == ([3, 2], "--", train.get_c())
    assert legend(train.axes) == ["risk", "test risk"]
    lines = panels.history([one, two], ax=pyplot.subplots()[1])
    assert [(each.get_c(), each.get_ls()) for each in lines] == [
        (colour, dashes) for colour in ("C0", "C1") for dashes in ("-", "--")
    ]
    assert legend(lines[0].axes) == ["one", "two", "risk", "test risk"]


def test_different_cases_are_labelled_across_calls(grid, mirror_run):
    axes = pyplot.subplots()[1]
    axes.axhline(0.1, label="my own line", color="black")
    for run in (grid.runs[0], grid.runs[3]):
        run.plot.history(ax=axes)
    assert legend(axes) == [
        "potential.scale = 4, initial.std = 0.2",
        "potential.scale = 1, initial.std = 0.4",
        "my own line",
    ]
    assert len({line.get_color() for line in axes.lines}) == 3
    panels.history(mirror_run, ax=axes)
    assert all(re.search(r"cases differ in potential.*data", text) for text in legend(axes)[:3])


def test_final_values_against_a_key_and_over_two(grid):
    risk = grid.table.set_index(["potential.scale", "initial.std"])["risk"]
    table = [[risk[scale, std] for scale in (1, 2, 4)] for std in (0.2, 0.4)]
    curves = grid.plot.final("risk")
    assert_array_equal(
        [bars.lines[0].get_data() for bars in curves], [[(1, 2, 4), r] for r in table]
    )
    assert legend(pyplot.gca()) == ["initial.std = 0.2", "initial.std = 0.4"]
    curves = grid.plot.final("var_1", "initial.std", ax=pyplot.subplots()[1])
    assert_allclose(curves[0].lines[0].get_xydata()[:, 1], [0.04, 0.16], atol=0.005)

    mesh = grid.plot.heatmap(ax=pyplot.subplots()[1])
    assert_array_equal(mesh.get_array(), table)
    assert [text.get_text() for text in mesh.axes.get_xticklabels()] == ["1", "2", "4"]
    mesh = panels.heatmap(
        grid.runs[1:], keys=["initial.std", "potential.scale"], ax=pyplot.subplots()[1]
    )
    assert mesh.get_array().mask.tolist() == [[False, False], [False, False], [True, False]]


def test_final_values_have_bars_and_leave_out_unfinished_runs(edited):
    runs = [edited("a", {"errors": {"risk": 0.125}}), edited("b", {"status": "stopped"})]
    case = runs[1].folder / "case.toml"
    case.write_text(case.read_text().replace('"squared"', '"huber"'))
    runs[1] = mirrorflow.load(runs[1].folder)
    with pytest.warns(UserWarning, match="has not finished"):
        (curve,) = panels.final(runs)
    risk = runs[0].summary["final"]["risk"]
    assert_allclose(curve.lines[0].get_xydata(), [[0, risk], [1, np.nan]])
    assert_allclose(curve.lines[2][0].get_segments()[0][:, 1], [risk - 0.125, risk + 0.125])
    assert [text.get_text() for text in pyplot.gca().get_xticklabels()] == ["squared", "huber"]


def test_final_values_average_seeds_and_mark_those_without_a_bound(edited):
    runs = []
    for k, (scale, risk, error) in enumerate([(1, 3, 0.5), (1, 5, 1.5), (2, 7, None)]):
        rows = {"time": [0, 1], "risk": [9, risk]}
        case = edited(str(k), {"errors": {"risk": error}}, history=rows).folder / "case.toml"
        case.write_text(f"potential.scale = {scale}\ndata.seed = {k}\n")
        runs.append(case.parent)
    (curve,) = panels.final(runs, "risk")
    assert_allclose(curve.lines[0].get_xydata(), [[1, 4], [2, 7]])
    assert_allclose(curve.lines[2][0].get_segments()[0][:, 1], [2, 6])
    assert_allclose(pyplot.gca().lines[-1].get_xydata(), [[2, 7]])
    assert legend(pyplot.gca()) == ["no error bound"]


def test_widths_are_bands_over_seeds_and_comparisons_have_bars(linear_case, linear_run, tmp_path):
    finals = {}
    for width in (80, 20):
        for seed in range(3):
            folder = tmp_path / f"{width}-{seed}"
            program.mirrorflow("train", linear_case, "--width", width, "--seed", seed, "-o", folder)
            finals.setdefault(width, []).append(program.history(folder)["risk"][-1])
    axes = mirrorflow.plot(linear_run, sorted(tmp_path.iterdir()), kind="widths").axes[0]
    assert legend(axes) == ["width = 20", "width = 80", "limit", "± 1 s.d. over seeds"]
    for shade, width in zip(axes.collections, (20, 80), strict=False):
        mean, deviation = np.mean(finals[width]), np.std(finals[width], ddof=1)
        assert band(shade, 0.5) == pytest.approx([mean - deviation, mean + deviation])

    study = tmp_path / "study"
    program.mirrorflow("compare", linear_case, "--widths=20,80", "--seeds=3", "-o", study)
    axes = panels.comparison(study, ax=pyplot.subplots()[1]).axes
    limit = program.history(study / "pde")["risk"][-1]
    for bar, width in zip(axes.collections[0].get_segments(), (20, 80), strict=True):
        squares = (np.array(finals[width]) - limit) ** 2
        rms = np.sqrt(squares.mean())
        error = squares.std(ddof=1) / np.sqrt(3) / (2 * rms)
        assert bar[:, 1] == pytest.approx([rms - error, rms + error], rel=1e-3)


def test_particles_of_another_case_say_so(linear_case, linear_run, tmp_path):
    for scale, note in ((1, ""), (2, "particles: potential.scale = 2")):
        folder, settings = tmp_path / str(scale), {"potential.scale": scale}
        program.mirrorflow("train", linear_case, "--width=9", "-o", folder, settings=settings)
        axes = panels.density(linear_run, ax=pyplot.subplots()[1], streamlines=False).axes
        dots = panels.particles(folder, ax=axes, color="red")
        assert (len(dots.get_offsets()), drawn.notes(axes)) == (9, note)


def test_a_movie_from_python(linear_run, tmp_path):
    result = mirrorflow.load(linear_run)
    path = result.plot.animate(tmp_path / "a.gif", fps=4, dpi=30, streamlines=False)
    movie = Image.open(path)
    assert (movie.n_frames, movie.info["duration"]) == (3, 250)
    with pytest.raises(ValueError, match="must end in"):
        result.plot.animate(tmp_path / "a.png")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--width", "85"], "in inches"),
        (["--width", "nan"], "in inches"),
        (["--clim", "-1,-2"], "low < high"),
        (["--clim", "0,1", "--scale", "log"], "must be positive"),
        (["--cmap", "nosuch"], "nosuch"),
        (["--pair", "1,1"], "two different"),
        (["--pair", "1,3"], "1 to 2, and no 3"),
        (["--columns", "loss"], 'no values of "loss"'),
        (["--kind", "final"], "vary no key"),
        (["--kind", "final", "--keys", "potential.q"], 'no key "potential.q"'),
        (["--kind", "heatmap"], "two keys"),
        (["--kind", "widths"], "`train`"),
    ],
)
def test_bad_options_are_named(linear_run, tmp_path, capsys, options, cause):
    assert main([str(linear_run), "--no-streamlines", "-o", str(tmp_path / "a.png"), *options]) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message
    assert list(tmp_path.iterdir()) == []


def test_a_steady_solve_is_not_drawn_as_a_course_in_time(tmp_path):
    case, settings = program.config("gibbs"), {"time.method": "steady", "mesh.cells": 32}
    vary = "--vary=energy.temperature=0.5,1"
    program.mirrorflow("sweep", case, vary, "-o", tmp_path, settings=settings)
    study = mirrorflow.load(tmp_path)
    values, _, last, *_ = study.plot(streamlines=False).axes
    assert_array_equal(values.lines[0].get_xydata(), study[["energy.temperature", "energy"]])
    assert last.get_title().endswith("steady state")
    *planes, _ = study.runs[0].plot(streamlines=False).axes
    assert [axes.get_title() for axes in planes] == ["start", "steady state"]
    (line,) = study.runs[0].plot.history(ax=pyplot.subplots()[1])
    assert (line.get_linestyle(), line.get_marker()) == ("None", "o")
