"""Figures that once were black or overprinted, judged by their pixels, and figures for print."""

import re
import shutil

import numpy as np
import pytest
from matplotlib import pyplot
from PIL import Image

import drawn
import mirrorflow
import program
from mirrorflow._plot_command import main

POWERS = "--vary=potential.p=1.1,1.5,2,3"
SWEEPS = {
    "powers": [POWERS],
    "narrow": [POWERS, "--set=initial.std=0.05"],
    "late": [POWERS, "--set=time.end=200"],
    "two keys": ["--vary=potential.p=1.1,3", "--vary=initial.std=0.05,0.5,1.588"],
}


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """The paper's problem under `power`, in boxes that the program chooses."""
    root = tmp_path_factory.mktemp("sweeps")
    text = program.config("triangles-p1.5-mirror").read_text().replace("norm-squared", "power")
    (root / "case.toml").write_text(re.sub(r"(?m)^(lower|upper) .*", "", text))
    cheap = ["mesh.cells=48", "time.end=5", "field.quadrature=2", "field.tolerance=1e-2"]

    def solved(name):
        if not (root / name).exists():
            words = [*(f"--set={setting}" for setting in cheap), *SWEEPS[name]]
            program.mirrorflow("sweep", root / "case.toml", "-o", root / name, *words)
        return mirrorflow.load(root / name)

    return solved


@pytest.mark.parametrize(
    ("name", "width"), [("powers", None), ("narrow", 7), ("late", None), ("two keys", 3.4)]
)
def test_every_panel_of_a_sweep_shows_its_structure(sweep, name, width):
    figure = sweep(name).plot(streamlines=False, width=width)
    assert drawn.text_faults(figure) == []
    panels = drawn.planes(figure)
    assert len(panels) == len(sweep(name).table)
    for axes in panels:
        lit, colours = drawn.lit(axes), drawn.pixels(axes)
        assert 0.005 < lit.mean() < 0.9, axes.get_title()
        assert drawn.extent(lit).max() > 0.25, axes.get_title()
        assert np.ptp(colours[lit].mean(axis=-1)) > 0.2, axes.get_title()
        assert (colours.min(axis=-1) > 0.98).mean() < 0.01  # no white around the box
    for curves in figure.axes[:2]:
        across, up = drawn.extent(np.ptp(drawn.pixels(curves), axis=-1) > 0.2)
        assert across > 0.95
        assert up > 0.7


def test_a_panel_says_when_it_has_its_own_view_or_scale(sweep):
    runs = sweep("two keys").runs[3:]  # the first starts 10 and 30 times narrower than the others
    meshes = mirrorflow.panels.density(runs[:1] + runs[2:] * 2, ax=pyplot.subplots(1, 3)[1])
    narrow, wide, again = (mesh.axes for mesh in meshes)
    assert [drawn.notes(axes) for axes in (narrow, wide, again)] == ["own view, scale", "", ""]
    assert wide.get_xlim() == again.get_xlim()
    assert np.ptp(narrow.get_xlim()) < np.ptp(wide.get_xlim()) / 5
    assert meshes[1].norm is meshes[2].norm
    assert meshes[0].norm.vmax > 20 * meshes[1].norm.vmax
    assert (len(narrow.child_axes), len(wide.child_axes)) == (1, 0)  # its own bar

    fixed = {"limits": (-6, 6, -5, 7), "clim": (1e-3, 10), "streamlines": False}
    for mesh in mirrorflow.panels.density(runs, ax=pyplot.subplots(1, 3)[1], **fixed):
        assert (mesh.axes.axis(), mesh.get_clim()) == (fixed["limits"], fixed["clim"])
        assert drawn.notes(mesh.axes) == ""


def test_slivers_keep_their_mass_in_the_picture(sweep):
    run = sweep("powers").runs[0]
    assert run.frames[-1].volumes.min() < 1e-20
    for coordinates in ("theta", "omega"):
        mesh = run.plot.density(ax=pyplot.subplots()[1], coordinates=coordinates)
        area = np.ptp(mesh.axes.get_xlim()) * np.ptp(mesh.axes.get_ylim())
        assert mesh.get_array().mean() * area == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("kind", ["sweep", "final", "heatmap"])
def test_a_list_of_runs_draws_what_their_sweep_does(sweep, kind):
    study = sweep("two keys")
    images = []
    for source in (study, [run.folder for run in study.runs]):
        figure = mirrorflow.plot(source, kind=kind, streamlines=False, width=7)
        assert drawn.text_faults(figure) == []
        images.append(np.array(figure.canvas.buffer_rgba()))
    np.testing.assert_array_equal(*images)


def test_overlapping_and_cut_texts_are_noticed():
    figure = pyplot.figure()
    first, second, cut = (figure.text(x, 0.5, "some words") for x in (0.2, 0.22, 0.97))
    assert drawn.text_faults(figure) == [(first, second), cut]


def test_long_names_fit_one_column(linear_run, tmp_path):
    folders = [tmp_path / f"a_folder_with_a_very_long_name_and_$_number_{k}" for k in (1, 2)]
    for folder in folders:
        shutil.copytree(linear_run, folder)
    figure = mirrorflow.plot(folders, kind="sweep", width=3.3, streamlines=False)
    assert drawn.text_faults(figure) == []
    assert figure.get_figwidth() == 3.3
    assert min(text.get_fontsize() for text in drawn.texts(figure)) >= 7


def test_pdf_has_truetype_text_over_images(linear_run, tmp_path):
    options = ["--width=3.5", "--times=0.5", "--no-streamlines"]
    assert main([str(linear_run), *options, f"-o={tmp_path}/a.pdf", f"-o={tmp_path}/a.png"]) == 0
    assert Image.open(tmp_path / "a.png").width == 1050
    mirrorflow.plot(linear_run, times=[0.5], streamlines=False).savefig(tmp_path / "b.pdf")
    assert b"/MediaBox [ 0 0 252 " in (tmp_path / "a.pdf").read_bytes()
    for name in ("a.pdf", "b.pdf"):
        content = (tmp_path / name).read_bytes()
        assert b"/FontFile2" in content
        assert b"/Type3" not in content
        assert b"/Subtype /Image" in content
        assert len(content) < 400_000  # a vector square for each pixel would take megabytes


def test_a_warning_goes_to_the_console_and_not_into_the_figure(linear_case, tmp_path, capsys):
    program.mirrorflow("converge", linear_case, "--cells=8,12,16", "--successive", "-o", tmp_path)
    assert not program.summary(tmp_path)["asymptotic"]
    with pytest.warns(UserWarning, match="asymptotic"):
        figure = mirrorflow.plot(tmp_path, width=3.4)
    assert not any("asymptotic" in text.get_text() for text in drawn.texts(figure))
    assert drawn.text_faults(figure) == []
    assert main([str(tmp_path), "--dpi=30"]) == 0
    assert re.match(r"mirrorflow-plot: warning: .*asymptotic", capsys.readouterr().err)


def test_the_runs_of_released_studies():
    stored = program.ROOT / "tests/fixtures/folders-format-1"
    levels = mirrorflow.load(stored / "study").runs
    assert [run.case["mesh"]["cells"][0] for run in levels] == [16, 24, 32]
    coarse, fine = mirrorflow.load(stored / "comparison").runs
    assert coarse.case["mesh"]["cells"] < fine.case["mesh"]["cells"]


@pytest.mark.parametrize("kind", ["overview", "density", "history", "prediction", "data"])
def test_released_options_work_on_a_released_folder(kind, tmp_path):
    folder = program.ROOT / "tests/fixtures/run-format-1"
    last = mirrorflow.load(folder).frames.times[-1]
    options = ["--kind", kind, "--times", str(last), "--field", "density", "--scale", "log"]
    options += ["--limits", "-3,3,-3,3", "--no-streamlines", "--dpi", "40", "--fps", "2"]
    assert main([str(folder), "-o", str(tmp_path / "a.png"), *options]) == 0
    assert np.ptp(np.array(Image.open(tmp_path / "a.png").convert("RGB")), axis=-1).max() > 50
