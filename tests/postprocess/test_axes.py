"""Frames and figures of meshes with one and with three axes.

Under weight decay and the potential θᵀAθ/2, a Gaussian stays one: θ(t) = exp(-t A⁻¹) θ(0).
"""

import functools

import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.linalg import expm
from scipy.stats import multivariate_normal
from vtkmodules import vtkIOXML
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersCore import vtkCellCenters

import drawn
import mirrorflow
import program
from mirrorflow._plot_command import main

pytestmark = pytest.mark.filterwarnings("ignore:.*(resolve|bound|vouch):UserWarning")

MEAN, STD, END = np.array([0.6, -0.3, 0.2]), np.array([0.5, 0.7, 0.6]), 0.4
COUPLED = np.array([[2, 0.5, 0.2], [0.5, 1.5, -0.3], [0.2, -0.3, 1.8]])
CELLS = {1: [203], 3: [53, 50, 47]}
# The dimension, the ranks, A and the mesh.
MESHES = {
    "line": (1, 3, 2 * np.eye(1), {"lower": -3, "upper": 4}),
    "graded mirror line": (
        *(1, 2, 2 * np.eye(1)),
        {"lower": -6, "upper": 7, "grading": 4, "coordinates": "mirror"},
    ),
    "graded box": (3, 4, 2 * np.eye(3), {"lower": -4, "upper": 4, "grading": 3}),
    "periodic box": (3, 1, 2 * np.eye(3), {"lower": -3.6, "upper": 3.6, "boundary": "periodic"}),
    "sheared box": (3, 3, COUPLED, {"lower": -6.5, "upper": 6.5, "coordinates": "mirror"}),
}


@pytest.fixture(scope="module")
def decay(tmp_path_factory):
    @functools.cache
    def solved(name):
        d, ranks, matrix, mesh = MESHES[name]
        potential = {"type": "euclidean", "scale": 2}
        if matrix is COUPLED:
            potential = {"type": "quadratic", "matrix": matrix}
        case = {
            "model.parameters": d,
            "potential": potential,
            "energy.weight_decay": 1,
            "initial": {"type": "gaussian", "mean": MEAN[:d], "std": STD[:d]},
            "mesh": mesh | {"cells": CELLS[d]},
            "time.end": END,
            "output": {"interval": END / (10 if d == 1 else 1), "errors": False},
        }
        return mirrorflow.run(case, output=tmp_path_factory.mktemp("run"), ranks=ranks, quiet=True)

    return solved


def exact(name, time, axes=None, coordinates="theta"):
    """The Gaussian of some coordinates, counted from 0."""
    d, _, matrix, _ = MESHES[name]
    flow = expm(-time * np.linalg.inv(matrix))
    flow = (matrix @ flow if coordinates == "omega" else flow)[axes or slice(None)]
    return multivariate_normal(flow @ MEAN[:d], flow @ np.diag(STD[:d] ** 2) @ flow.T)


def distance(line, gaussian):
    x, y = line.get_data()
    return np.trapezoid(np.abs(y - gaussian.pdf(x)), x)


def pixels_of(mesh):
    """The centres of a picture's pixels, its values there, and the pixels' areas."""
    corners = np.asarray(mesh.get_coordinates())
    areas = (corners[1:, 1:] - corners[:-1, :-1]).prod(axis=-1)
    return (corners[1:, 1:] + corners[:-1, :-1]) / 2, mesh.get_array(), areas


@pytest.mark.parametrize("name", MESHES)
def test_a_frame_has_d_axes_and_holds_the_gaussian(decay, name):
    d, _, matrix, mesh = MESHES[name]
    frame = decay(name).frames[-1]
    cells = tuple(CELLS[d])
    assert (frame.cells, frame["density"].shape, frame.volumes.shape) == (cells,) * 3
    assert frame.centres.shape == frame["velocity"].shape == (*cells, d)
    for edges, count in zip(frame.edges, cells, strict=True):
        assert (len(edges), edges[0], edges[-1]) == (count + 1, mesh["lower"], mesh["upper"])
        widths = np.diff(edges)
        assert widths.max() / widths.min() == pytest.approx(mesh.get("grading", 1), rel=0.1)
    volume = (mesh["upper"] - mesh["lower"]) ** d
    if "coordinates" in mesh:
        assert_allclose(frame.mirror_vertices, frame.vertices @ matrix, atol=1e-12)
        volume /= np.linalg.det(matrix)
    assert frame.volumes.sum() == pytest.approx(volume, rel=1e-12)
    assert frame.masses.sum() == pytest.approx(1, abs=1e-12)
    assert_allclose(frame.masses, frame["density"] * frame.volumes, rtol=1e-9)
    error = np.abs(frame["density"] - exact(name, END).pdf(frame.centres))
    assert (error * frame.volumes).sum() < (0.002 if d == 1 else 0.03)
    inner = (slice(2, -2),) * d  # the drift jumps at a periodic seam
    velocity = -frame.centres @ np.linalg.inv(matrix)
    assert_allclose(frame["velocity"][inner], velocity[inner], atol=1e-6)


@pytest.mark.parametrize("name", MESHES)
def test_vtks_reader_finds_the_same_cells(decay, name):
    result = decay(name)
    frame = result.frames[-1]
    path = max((result.folder / "frames").glob("density*.pvt?"))
    kind = "Structured" if path.suffix == ".pvts" else "Rectilinear"
    reader = getattr(vtkIOXML, f"vtkXMLP{kind}GridReader")()
    reader.SetFileName(str(path))
    centres = vtkCellCenters()
    centres.SetInputConnection(reader.GetOutputPort())
    centres.Update()
    grid, d = reader.GetOutput(), result.dimension
    assert grid.GetCell(0).GetCellDimension() == d

    def rows(values):
        return values.reshape(grid.GetNumberOfCells(), -1, order="F")

    places = vtk_to_numpy(centres.GetOutput().GetPoints().GetData())
    assert_allclose(places[:, :d], rows(frame.centres), atol=1e-12)
    for field, values in frame.fields.items():
        found = vtk_to_numpy(grid.GetCellData().GetArray(field))
        assert_array_equal(found.reshape(len(found), -1)[:, :d], rows(values))


@pytest.mark.parametrize("coordinates", ["theta", "omega"])
@pytest.mark.parametrize("name", MESHES)
def test_curves_are_the_exact_marginals(decay, name, coordinates):
    result = decay(name)
    for axis in range(result.dimension):
        lines = result.plot.marginal(axis + 1, [0, END], coordinates=coordinates)
        for line, time in zip(lines, [0, END], strict=True):
            error = distance(line, exact(name, time, [axis], coordinates))
            assert error < (0.002 if result.dimension == 1 else 0.03)


@pytest.mark.parametrize(
    ("name", "pair", "coordinates"),
    [
        ("graded box", (3, 1), "theta"),
        ("graded box", (1, 2), "omega"),
        ("periodic box", (2, 3), "theta"),
        ("sheared box", (2, 1), "theta"),
        ("sheared box", (1, 3), "omega"),
    ],
    ids=str,
)
def test_a_plane_is_the_exact_marginal_with_its_velocity(decay, name, pair, coordinates):
    """A picture of whole cells is off by about a third of a cell over the deviation."""
    mesh = decay(name).plot.density(pair=pair, coordinates=coordinates)
    places, values, areas = pixels_of(mesh)
    gaussian = exact(name, END, [number - 1 for number in pair], coordinates)
    assert (np.abs(values - gaussian.pdf(places)) * areas).sum() < 0.15
    mean = np.tensordot(values * areas, places, 2) / (values * areas).sum()
    assert_allclose(mean, gaussian.mean, atol=0.02)
    assert mesh.axes.figure.axes[-1].get_ylabel() == "marginal density"
    if "sheared" not in name:  # the flow is then straight toward the origin
        steps = np.array([s[[0, -1]] for s in mesh.axes.collections[1].get_segments()])
        start, end = (steps[:, k] @ [1, 1j] for k in (0, 1))
        assert np.median(np.abs(np.angle(end / start))) < 0.01
        assert np.mean(np.abs(end) < np.abs(start)) > 0.95


def test_curved_cells_give_the_marginals_of_the_start(tmp_path):
    case = {
        "model.parameters": 3,
        "potential": {"type": "norm-squared", "p": 1.5},
        "energy.weight_decay": 1,
        "initial": {"type": "gaussian", "mean": MEAN, "std": STD},
        "mesh": {"cells": 48, "lower": -8, "upper": 8, "coordinates": "mirror"},
        "time.end": 0,
        "output.errors": False,
    }
    result = mirrorflow.run(case, output=tmp_path, quiet=True)
    assert result.frames[0].mirror_vertices is not None
    for axis in range(3):
        (line,) = result.plot.marginal(axis + 1)
        assert distance(line, multivariate_normal(MEAN[axis], STD[axis] ** 2)) < 0.05


@pytest.mark.parametrize("name", ["line", "graded mirror line"])
def test_a_space_time_picture_has_each_frame_at_its_time(decay, name):
    result = decay(name)
    mesh = result.plot.space_time()
    places, values, _ = pixels_of(mesh)
    bands, x = np.asarray(mesh.get_coordinates())[:, 0, 1], places[0, :, 0]
    assert (bands[0], bands[-1], len(values)) == (0, END, 11)
    for k, time in enumerate(np.linspace(0, END, 11)):
        assert bands[k] <= time <= bands[k + 1]
        assert np.trapezoid(np.abs(values[k] - exact(name, time).pdf(x)), x) < 0.02

    for coordinates in ("theta", "omega"):
        ax = pyplot.subplots()[1]
        x, y = result.plot.density(ax=ax, field="velocity", coordinates=coordinates).get_data()
        assert_allclose(y, -x / 2, atol=1e-6)


@pytest.mark.parametrize(("name", "pictures"), [("graded mirror line", 1), ("sheared box", 6)])
def test_the_command_draws_an_overview_and_a_movie(decay, name, pictures, tmp_path):
    result = decay(name)
    figure = result.plot(width=7)
    assert drawn.text_faults(figure) == []
    coloured = [axes for axes in figure.axes if axes.get_label() != "<colorbar>"]
    coloured = [axes for axes in coloured if any(c.get_rasterized() for c in axes.collections)]
    assert [drawn.extent(drawn.lit(axes)).min() > 0.3 for axes in coloured] == [True] * pictures
    assert main([str(result.folder), "-o", str(tmp_path / "a.gif"), "--dpi=30"]) == 0
    assert Image.open(tmp_path / "a.gif").n_frames == len(result.frames)


def test_too_few_frames_for_a_space_time_picture_are_said_to_be(tmp_path):
    result = mirrorflow.run(
        program.config("kuramoto-1d"), {"output.interval": 1000}, output=tmp_path, quiet=True
    )
    with pytest.warns(UserWarning, match="has 2 frames.*output.interval"):
        figure = result.plot()
    assert figure.axes[0].get_xlim() == pytest.approx((-np.pi, np.pi))


def test_a_start_from_a_point_does_not_flatten_the_later_curve(tmp_path):
    case = {"model.parameters": 1, "energy.temperature": 0.5, "initial": {"type": "point", "at": 0}}
    case |= {"mesh": {"lower": -6, "upper": 6, "cells": 401}, "time.end": 1}
    result = mirrorflow.run(case, output=tmp_path, quiet=True)
    _, last = result.plot.density([0, 1])
    assert distance(last, multivariate_normal(0, 1)) < 0.01
    assert 0.4 < last.axes.get_ylim()[1] < 0.8
    with pytest.raises(mirrorflow.ResultError, match="leave out the whole mesh"):
        result.plot.density(limits=(7, 8, 0, 1))


@pytest.mark.filterwarnings("ignore:.*too few for a space-time picture")
@pytest.mark.parametrize(("d", "label"), [(1, "first variation"), (3, "mean first variation")])
def test_frames_without_a_density_show_the_field_that_they_have(d, label, tmp_path):
    case = {"model.parameters": d, "energy.weight_decay": 1, "initial.type": "gaussian"}
    case |= {"mesh.cells": 16, "time.end": 0, "output.fields": ["first_variation"]}
    figure = mirrorflow.run(case, output=tmp_path, quiet=True).plot()
    assert any(axes.get_ylabel().startswith(label) for axes in figure.axes)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "cells", "kinds"),
    [
        ("kuramoto-1d", 64, "overview density marginals space-time sweep final history"),
        ("network-3d", 24, "overview density marginals prediction sweep final history data"),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")  # the meshes are coarse
def test_studies_are_drawn(name, cells, kinds, tmp_path):
    case, coarse = program.config(name), {"mesh.cells": cells, "time.end": 2}
    coarse["output.interval"] = 0.25 if name == "kuramoto-1d" else 1
    vary = {"energy.temperature": [0.01, 0.1, 0.2]}
    sweep = mirrorflow.sweep(case, coarse, vary=vary, output=tmp_path / "sweep")
    studies = [
        mirrorflow.converge(case, coarse, cells=[16, 24, 36], output=tmp_path / "converge"),
        mirrorflow.compare(case, coarse, widths=[20, 80], seeds=3, output=tmp_path / "compare"),
    ]
    for source, kind in [*((s, None) for s in studies), *((sweep, k) for k in kinds.split())]:
        figure = source.plot(kind=kind, width=7)
        assert drawn.text_faults(figure) == [], kind
        assert drawn.lit(figure.axes[0]).any(), kind
