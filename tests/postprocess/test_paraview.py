"""Most of these need ParaView's pvpython, and xvfb-run, on the PATH."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image
from scipy.stats import chi2

import mirrorflow
import program

SCRIPT = program.ROOT / "postprocess/mirrorflow_paraview.py"
needs_paraview = pytest.mark.skipif(
    not (shutil.which("pvpython") and shutil.which("xvfb-run")), reason="ParaView is not installed"
)

MEASURE = """
import json, sys
from paraview import servermanager, simple
simple.LoadState(sys.argv[1])
source = simple.FindSource(sys.argv[2])
sums = simple.IntegrateVariables(source)
sums.UpdatePipeline(0)
total = servermanager.Fetch(sums).GetCellData().GetArray(sys.argv[3]).GetValue(0)
about = source.GetDataInformation()
print(json.dumps([about.GetNumberOfCells(), about.GetBounds()[:4], total]))
simple.Disconnect()
"""

SURFACES = """
import json, sys
from paraview import servermanager, simple
simple.LoadState(sys.argv[1])
bounds = []
for share in (30, 80):
    surface = simple.FindSource(f"{share} % of the mass")
    surface.UpdatePipeline(0)
    bounds.append(surface.GetDataInformation().GetBounds())
sums = simple.IntegrateVariables(simple.FindSource("density.pvd"))
sums.UpdatePipeline(0)
cells = servermanager.Fetch(sums).GetCellData()
print(json.dumps([bounds, *(cells.GetArray(name).GetValue(0) for name in ("Volume", "density"))]))
simple.Disconnect()
"""
MEAN, STD = np.array([0.6, -0.3, 0.2]), np.array([0.5, 0.7, 0.6])


def gaussian(d, mesh):
    return {
        "model.parameters": d,
        "potential": {"type": "euclidean", "scale": 2},
        "energy.weight_decay": 1,
        "initial": {"type": "gaussian", "mean": MEAN[:d], "std": STD[:d]},
        "mesh": mesh,
        "time.end": 0.1,
        "output.errors": False,
    }


def pvpython(*words, status=0):
    command = ["xvfb-run", "-a", "-s", "-noreset -screen 0 1280x1024x24", "pvpython", *words]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def measured(state, source, field):
    """The cells, the bounds and the integral of a field, as ParaView finds them in a saved state."""
    script = state.with_suffix(".py")
    script.write_text(MEASURE)
    return json.loads(pvpython(script, state, source, field).splitlines()[-1])


def test_raw_data_follow_the_blanks_that_some_paraviews_need(linear_run):
    """With Expat 2.6, ParaView 5.11 parses the block of 4,096 bytes after the tag's own as XML."""
    pieces = list((linear_run / "frames").glob("*.vt?"))
    assert len(pieces) == 12
    for content in (path.read_bytes() for path in pieces):
        block = content.index(b">", content.index(b"<AppendedData")) // 4096 + 1
        assert content[4096 * block : 4096 * (block + 1)] == b" " * 4096


@needs_paraview
def test_three_pieces_under_particles(linear_case, linear_run, tmp_path):
    program.mirrorflow("train", linear_case, "--width", 300, "-o", tmp_path / "train", ranks=2)
    outputs = [f"--output={tmp_path}/view.{suffix}" for suffix in ("png", "ogv", "pvsm")]
    pvpython(SCRIPT, linear_run, tmp_path / "train", "--size=600x500", *outputs)

    cells, bounds, mass = measured(tmp_path / "view.pvsm", "density.pvd", "density")
    assert (cells, bounds, mass) == (53 * 41, [-3, 5, -3, 2], pytest.approx(1, abs=1e-9))
    assert (tmp_path / "view.ogv").read_bytes().startswith(b"OggS")
    picture = np.array(Image.open(tmp_path / "view.png").convert("RGB"), dtype=int)[:, :500]
    red, green, blue = picture.transpose(2, 0, 1)
    particles, peak = green > red + 100, (red > 240) & (green > 150) & (blue < 200)
    assert particles.sum() > 300
    assert peak.sum() > 300
    assert np.argwhere(particles).mean(0) == pytest.approx(np.argwhere(peak).mean(0), abs=15)


@needs_paraview
def test_a_mirror_mesh_switches_to_omega(mirror_run, linear_run, tmp_path):
    state = tmp_path / "view.pvsm"
    pvpython(SCRIPT, mirror_run, "--omega", "--scale=log", "-o", state)
    _, bounds, mass = measured(state, "density in omega", "mirror_density")
    assert bounds == pytest.approx([-3.5, 4.5, -5, 3.5], abs=1e-6)
    assert mass == pytest.approx(1, abs=1e-6)
    assert "mesh.coordinates" in pvpython(SCRIPT, linear_run, "--omega", "-o", state, status=2)


@needs_paraview
@pytest.mark.parametrize(("coordinates", "side"), [("primal", 4), ("mirror", 8)])
def test_isosurfaces_of_a_gaussian_are_its_ellipsoids(coordinates, side, tmp_path):
    mesh = {"cells": [47, 45, 43], "lower": -side, "upper": side, "grading": 3}
    case = gaussian(3, mesh | {"coordinates": coordinates})
    run = mirrorflow.run(case, output=tmp_path / "run", ranks=4, quiet=True)
    outputs = [f"--output={tmp_path}/view.{suffix}" for suffix in ("png", "pvsm")]
    pvpython(SCRIPT, run.folder, "--time=0", "--enclose=0.3,0.8", "--size=600x500", *outputs)

    (tmp_path / "measure.py").write_text(SURFACES)
    printed = pvpython(tmp_path / "measure.py", tmp_path / "view.pvsm")
    bounds, volume, mass = json.loads(printed.splitlines()[-1])
    assert (volume, mass) == pytest.approx((8**3, 1), rel=1e-6)
    for share, found in zip((0.3, 0.8), bounds, strict=True):
        ends = MEAN[:, None] + np.outer(STD, [-1, 1]) * np.sqrt(chi2.ppf(share, 3))
        assert found == pytest.approx(ends.ravel(), abs=0.04)
    picture = np.array(Image.open(tmp_path / "view.png").convert("RGB"), dtype=int)[:, :500]
    assert (np.ptp(picture, axis=-1) > 20).mean() > 0.08


@needs_paraview
def test_one_parameter_gives_a_chart_on_which_particles_follow_the_density(linear_run, tmp_path):
    case = gaussian(1, {"cells": 200, "lower": -3, "upper": 4})
    run = mirrorflow.run(case, output=tmp_path / "run", ranks=2, quiet=True)
    training = mirrorflow.train(case, width=50000, output=tmp_path / "train")
    heights = []
    for folders in ([run.folder], [run.folder, training.folder]):
        pvpython(SCRIPT, *folders, "--size=600x500", "-o", tmp_path / "view.png")
        picture = np.array(Image.open(tmp_path / "view.png").convert("RGB"), dtype=int)
        red, green, _ = picture[:, 150:450].transpose(2, 0, 1)
        curve = green > red + 60 if heights else red > green + 60
        assert curve.any(axis=0).all()
        heights.append(curve.argmax(axis=0))
    assert np.ptp(heights[0]) > 200
    assert np.abs(heights[0] - heights[1]).mean() < 12
    assert "numbers of parameters" in pvpython(SCRIPT, linear_run, training.folder, status=2)
