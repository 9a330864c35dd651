import shutil

import numpy as np
import pytest
from matplotlib import rc_context
from matplotlib.collections import LineCollection, QuadMesh
from matplotlib.colors import LogNorm
from matplotlib.contour import ContourSet
from numpy.testing import assert_array_equal
from PIL import Image

import mirrorflow
import program
from mirrorflow._plot_command import main


def drawn(axes, kind):
    return [artist for artist in axes.collections if isinstance(artist, kind)]


def panels(figure, xlabel):
    return [axes for axes in figure.axes if axes.get_xlabel() == xlabel]


def test_overview_shows_density_flow_risk_and_boundary(linear_run):
    figure = mirrorflow.plot(linear_run)
    first, _, last = panels(figure, r"$\theta_1$")
    assert (first.get_title(), last.get_title()) == ("$t$ = 0", "$t$ = 0.5")
    (mesh,) = drawn(first, QuadMesh)
    i, j = np.unravel_index(mesh.get_array().argmax(), mesh.get_array().shape)
    peak = mesh.get_coordinates()[i : i + 2, j : j + 2].mean(axis=(0, 1))
    assert peak.tolist() == pytest.approx([0.5, -0.25], abs=0.08)

    # At t = 0 the velocity is (0.37375, -0.15125) everywhere, and h vanishes across the mean of θ.
    (flow,) = drawn(first, LineCollection)
    steps = np.array([line[-1] - line[0] for line in flow.get_segments()]).sum(axis=0)
    assert steps[0] > 0
    assert steps[1] / steps[0] == pytest.approx(-0.15125 / 0.37375, abs=1e-3)
    history = program.history(linear_run)
    (boundary,) = drawn(panels(figure, "$x_1$")[0], ContourSet)
    points = boundary.get_paths()[0].vertices
    assert np.abs(points @ [history["mean_1"][-1], history["mean_2"][-1]]).max() < 1e-3
    assert_array_equal(panels(figure, "time $t$")[0].lines[0].get_ydata(), history["risk"])


def test_the_start_still_shows_beside_a_concentrated_density(tmp_path):
    case = tmp_path / "collapse.toml"
    case.write_text(
        "energy.weight_decay = 1\ninitial.type = 'gaussian'\ntime.end = 4\n"
        "mesh = { lower = -6, upper = 6, cells = 96 }\n"
    )
    figure = mirrorflow.plot(mirrorflow.run(case, output=tmp_path / "out"))
    (start,), (end,) = (drawn(axes, QuadMesh) for axes in panels(figure, r"$\theta_1$"))
    assert end.get_array().max() > 50 * start.get_array().max()
    assert isinstance(start.norm, LogNorm)
    assert 0.4 < start.norm(start.get_array().max()) < start.norm(end.get_array().max())
    assert panels(figure, "time $t$")[0].get_ylabel() == "free energy"


def test_a_point_mass_shows_on_a_mesh_finer_than_the_picture(tmp_path):
    case = tmp_path / "spike.toml"
    case.write_text(
        "velocity = { type = 'constant', value = 1 }\ntime.end = 0\n"
        "initial = { type = 'uniform', lower = [0.7005, 0.25], upper = [0.701, 0.5] }\n"
        "mesh = { lower = 0, upper = 1, cells = [2000, 8] }\n"
    )
    figure = mirrorflow.plot(mirrorflow.run(case, output=tmp_path / "out"), limits=[0, 1, 0, 1])
    (mesh,) = drawn(figure.axes[0], QuadMesh)
    assert mesh.get_array().shape[0] < 2000
    assert mesh.get_array().mean() == pytest.approx(1)


def test_rows_are_named_by_the_setting_that_differs(linear_case, linear_run, tmp_path):
    other = mirrorflow.run(linear_case, {"scheme.order": 1}, output=tmp_path)
    labels = [axes.get_ylabel() for axes in mirrorflow.plot(linear_run, other).axes]
    assert [label for label in labels if "\n" in label] == [
        f"scheme.order = {order}\n$\\theta_2$" for order in (2, 1)
    ]


def test_users_text_is_not_read_as_mathematics(tmp_path):
    name = r"cost in $\nosuch{ $"
    (tmp_path / "data.csv").write_text(f"{name},y\n-1,0.5\n0.5,0.25\n2,1\n")
    overrides = {"data.file": tmp_path / "data.csv", "data.features": [name], "mesh.cells": 16}
    result = mirrorflow.run(program.config("two-layer"), overrides, output=tmp_path / "out")
    with rc_context({"svg.fonttype": "none"}):
        assert main([str(result.folder), "--kind=prediction", f"-o={tmp_path}/a.svg"]) == 0
    assert f">{name}</text>" in (tmp_path / "a.svg").read_text()


def test_command_writes_png_pdf_and_animation(mirror_run, tmp_path):
    outputs = [f"--output={tmp_path}/new/a.{suffix}" for suffix in ("png", "pdf", "gif")]
    options = ["--limits", "-0.1,1,-0.1,1", "--field", "velocity", "--dpi", "40"]
    assert main([str(mirror_run), *outputs, *options]) == 0
    assert np.array(Image.open(tmp_path / "new/a.png").convert("L")).std() > 20
    assert (tmp_path / "new/a.pdf").read_bytes().startswith(b"%PDF")
    assert Image.open(tmp_path / "new/a.gif").n_frames == 2


def test_default_file_is_in_the_folder(linear_run, tmp_path):
    folder = shutil.copytree(linear_run, tmp_path / "copy")
    assert main([str(folder), "--kind", "data"]) == 0
    assert Image.open(folder / "data.png").format == "PNG"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--times", "7"], "no frame at t = 7"),
        (["--field", "mass"], 'no "mass"'),
        (["--limits", "1,0,0,1"], "left < right"),
        (["--limits", "50,60,50,60"], "whole mesh"),
        (["-o", "figure.docx"], "must end in"),
    ],
)
def test_bad_options_are_named_and_lose_nothing(linear_run, tmp_path, capsys, options, cause):
    (tmp_path / "a.png").write_text("earlier")
    assert main([str(linear_run), "-o", str(tmp_path / "a.png"), *options]) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
