"""What a run writes, as VTK and other programs read it."""

import csv
import math
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

from program import ROOT, config, history, mirrorflow, summary
from run_folder import SMALL, assert_close, assert_identical, cell_values, listed, read_grid

FIELDS = ["density", "mirror_density", "riemannian_density", "velocity", "first_variation"]
SHEARED = {
    "mesh.coordinates": "mirror",
    "potential.type": "quadratic",
    "potential.matrix": [[1.5, 0.5], [0.5, 1]],
}
erf = np.vectorize(math.erf)


def vertices(grid):
    """Each vertex's θ, by row and column."""
    points = np.array([grid.GetPoint(k)[:2] for k in range(grid.GetNumberOfPoints())])
    return points.reshape(grid.GetExtent()[3] + 1, grid.GetExtent()[1] + 1, 2)


def areas_and_centres(grid):
    corner = vertices(grid)
    rising, falling = corner[1:, 1:] - corner[:-1, :-1], corner[1:, :-1] - corner[:-1, 1:]
    areas = (rising[..., 0] * falling[..., 1] - rising[..., 1] * falling[..., 0]) / 2
    centres = (corner[1:, 1:] + corner[:-1, :-1] + corner[1:, :-1] + corner[:-1, 1:]) / 4
    return areas.ravel(), centres.reshape(-1, 2)


@pytest.mark.parametrize(
    "mesh",
    [{}, {"mesh.grading": 5}, SHEARED],
    ids=["primal", "graded", "mirror"],
)
def test_a_series_from_three_ranks_has_every_cell_once_and_in_its_place(tmp_path, mesh):
    """The start is affine in θ, so each cell's value tells where it belongs."""
    start = {"initial.type": "formula", "initial.density": "40 + 3 * theta1 + 4.7 * theta2"}
    settings = {**mesh, **start, "time.end": 0.5, "output.interval": 0.25}
    mirrorflow("run", SMALL, "-o", tmp_path / "three", settings=settings, ranks=3)
    frames = listed(tmp_path / "three" / "density.pvd")
    assert [time for time, _ in frames] == [0, 0.25, 0.5]
    for _, path in frames:
        owners = np.zeros((23, 29), int)
        pieces = [
            path.with_name(piece.get("Source")) for piece in ElementTree.parse(path).iter("Piece")
        ]
        for piece in pieces:
            left, right, bottom, top, _, _ = read_grid(piece).GetExtent()
            owners[bottom:top, left:right] += 1
            assert b'header_type="UInt64"' in piece.read_bytes()
        assert len(pieces) == 3 and (owners == 1).all()

        grid = read_grid(path)
        areas, _ = areas_and_centres(grid)
        assert (areas > 0).all()
        assert abs(areas @ cell_values(grid, "density") - 1) < 1e-12
        for name in FIELDS:
            assert len(cell_values(grid, name)) == 29 * 23
            assert np.isfinite(cell_values(grid, name)).all()

    first = read_grid(frames[0][1])
    areas, centres = areas_and_centres(first)
    expected = 40 + centres @ [3, 4.7]
    np.testing.assert_allclose(
        cell_values(first, "density"), expected / (areas @ expected), rtol=1e-12
    )

    mirrorflow("run", SMALL, "-o", tmp_path / "one", settings=settings)
    assert_close(tmp_path / "three", tmp_path / "one", 1e-12)
    three, one = (read_grid(listed(tmp_path / n / "density.pvd")[-1][1]) for n in ("three", "one"))
    for name in FIELDS:
        assert np.abs(cell_values(three, name) - cell_values(one, name)).max() < 1e-11


def test_the_prediction_is_the_mean_of_the_unit_over_the_density(tmp_path):
    """At the start θ is Gaussian, and E erf(θ·x) has a closed form."""
    settings = {"mesh.cells": 128, "time.end": 0.2, "output.interval": 0.1}
    mirrorflow("run", SMALL, "-o", tmp_path, settings=settings, ranks=3)
    frames = listed(tmp_path / "prediction.pvd")
    assert [time for time, _ in frames] == [0, 0.1, 0.2]
    first, last = read_grid(frames[0][1]), read_grid(frames[-1][1])
    x = vertices(first).reshape(-1, 2)
    exact = erf(x @ [0.2, -0.1] / np.sqrt(1 + 2 * 0.6**2 * (x**2).sum(axis=1)))
    h = [np.array(image.GetPointData().GetArray("prediction")) for image in (first, last)]
    assert np.abs(h[0] - exact).max() < 2e-4

    grid = read_grid(listed(tmp_path / "density.pvd")[-1][1])
    areas, centres = areas_and_centres(grid)
    some = slice(None, None, 400)
    mean = erf(x[some] @ centres.T) @ (areas * cell_values(grid, "density"))
    assert np.abs(h[1][some] - mean).max() < 2e-4 < np.abs(h[1] - h[0]).max() / 10


def test_the_history_and_the_summary(tmp_path):
    mirrorflow("run", SMALL, "-o", tmp_path, settings={"output.times": [0.1, 1 / 3]}, ranks=2)
    with open(tmp_path / "history.csv", newline="") as file:
        header, *rows = csv.reader(file)
    promised = "time step risk energy dissipation entropy mass min_density boundary_mass "
    assert header[:14] == (promised + "mean_1 mean_2 var_1 var_2 cov_12").split()
    assert [row[1] for row in rows] == [str(step) for step in range(len(rows))]
    times = [float(row[0]) for row in rows]
    assert times == sorted(set(times)) and {0, 0.1, 1 / 3, 3} <= set(times)

    report = summary(tmp_path)
    assert (report["format"], report["status"], report["ranks"]) == (1, "finished", 2)
    assert f"mirrorflow {report['version']}\n" == mirrorflow("--version").stdout
    assert report["steps"] == len(rows) - 1 and report["warnings"] == []
    assert report["final"] == dict(zip(header, map(float, rows[-1]), strict=True))
    assert 0 < report["solve_seconds"] < report["wall_seconds"]
    assert all(report["phase_seconds"][phase] > 0 for phase in ("field", "sweep", "output"))
    assert report["peak_memory_bytes"] > 1e6


def test_a_long_series_lists_every_frame(tmp_path):
    settings = {"mesh.cells": 8, "time.end": 0.131, "output.interval": 0.001}
    mirrorflow("run", config("swirl"), "-o", tmp_path, settings=settings)
    assert [time for time, _ in listed(tmp_path / "density.pvd")] == [k / 1000 for k in range(132)]


@pytest.mark.parametrize(
    ("case", "mesh"),
    [("csv-classes", None), ("triangles-p1.5", "meshes/sinh.vtr"), ("teacher", None)],
)
def test_the_resolved_case_repeats_the_run_from_another_folder(tmp_path, case, mesh):
    settings = {"mesh.cells": 20, "time.end": 0.5, **({"mesh.file": mesh} if mesh else {})}
    relative = config(case).relative_to(ROOT)
    mirrorflow("run", relative, "-o", tmp_path / "first", settings=settings, cwd=ROOT)
    elsewhere = tmp_path / "else" / "where"
    elsewhere.mkdir(parents=True)
    shutil.copy(tmp_path / "first" / "case.toml", elsewhere)
    mirrorflow("run", "case.toml", "-o", "again", cwd=elsewhere)
    assert_identical(elsewhere / "again", tmp_path / "first")


def test_a_decimal_comma_locale_and_an_awkward_folder_change_nothing(tmp_path):
    subprocess.run(
        ["localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "de_DE.UTF-8"], check=True
    )
    german = {"LOCPATH": str(tmp_path), "LC_ALL": "de_DE.UTF-8"}
    assert subprocess.check_output([shutil.which("locale"), "decimal_point"], env=german) == b",\n"

    settings = {"mesh.cells": 16, "time.end": 1.5, "energy.confinement": "0.01 * theta1^2"}
    case, plain = config("csv-classes"), tmp_path / "plain"
    awkward = tmp_path / "Müller & Sørensen" / "résultats <12:30> ${run} 100%"
    mirrorflow("run", case, "-o", plain, settings=settings, ranks=2)
    options = {"settings": settings, "ranks": 2, "env": german}
    mirrorflow("run", case, "-o", awkward, "--max-wall-time", "0", status=75, **options)
    mirrorflow("run", case, "-o", awkward, "--resume", **options)
    assert_identical(awkward, plain)
    assert_close(awkward, plain, 0)  # through VTK's reader
    assert history(awkward)["time"][-1] == 1.5
