"""Mass on pixels, and the coordinates ω, against answers from elsewhere."""

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.collections import LineCollection
from numpy.testing import assert_allclose
from scipy.stats import norm

import mirrorflow
from mirrorflow._figures.fields.mirror_map import GRADIENTS, mirror_map
from mirrorflow._figures.fields.rebinning import deposit, deposit_smoothly

UNIT = np.array([[0.0, 0.0], [1.0, 1.0]])


def grid(x, y):
    return np.stack(np.meshgrid(x, y, indexing="ij"), axis=-1)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("shear", [0, 0.2])
def test_any_mesh_keeps_its_mass_and_its_mean(seed, shear):
    random = np.random.default_rng(seed)
    # Most of these cells are slivers, and rounding leaves some with no width at all.
    x, y = (0.4 + 0.3 * np.sort(random.uniform(-1, 1, count)) ** 15 for count in (40, 25))
    vertices = grid(x, y) @ [[1, shear], [0, 1]]
    masses = random.random((39, 24))
    (image,) = deposit(vertices, [masses], UNIT, (90, 70))
    assert image.min() >= 0
    assert image.sum() == pytest.approx(masses.sum(), rel=1e-12)
    centres = (vertices[1:, 1:] + vertices[:-1, :-1]) / 2
    places = grid((np.arange(90) + 0.5) / 90, (np.arange(70) + 0.5) / 70)
    means = [np.tensordot(m, p, 2) / m.sum() for m, p in ((image, places), (masses, centres))]
    assert_allclose(*means, rtol=0, atol=0.5 / 70)


@pytest.mark.parametrize(("angle", "tolerance"), [(0, 1e-9), (0.4, 0.1)])
def test_a_view_inside_one_vast_cell_is_even(angle, tolerance):
    turn = [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    vertices = grid([-3e5, 7e5], [-4e5, 6e5]) @ turn
    (image,) = deposit(vertices, [np.array([[1e12]])], UNIT, (50, 40))
    assert_allclose(image[1:-1, 1:-1], 1 / 2000, rtol=tolerance)


def test_a_coarse_mesh_is_drawn_smoothly_and_its_cells_keep_their_mass():
    edges, pixel_edges = np.linspace(0, 1, 21), np.linspace(0, 1, 161)
    masses, exact = (
        np.outer(np.diff(norm.cdf(x, 0.4, 0.12)), np.diff(norm.cdf(x, 0.6, 0.15)))
        for x in (edges, pixel_edges)
    )
    smooth = deposit_smoothly([edges, edges], masses, UNIT, (160, 160))
    (squares,) = deposit(grid(edges, edges), [masses], UNIT, (160, 160))
    assert_allclose(smooth.reshape(20, 8, 20, 8).sum((1, 3)), masses, atol=1e-15)
    assert abs(smooth - exact).sum() < abs(squares - exact).sum() / 5
    spike = np.zeros((20, 20))
    spike[3, 5] = 1
    drawn = deposit_smoothly([edges, edges], spike, UNIT, (160, 160))
    assert drawn.min() >= 0 and drawn[24:32, 40:48].sum() == pytest.approx(1)


POTENTIALS = {
    "quadratic": {"matrix": [[2, 0.5], [0.5, 1]]},
    "norm-squared": {"p": 1.4},
    "power": {"p": 2.5},
    "quasi-norm": {"p": 0.6},
    "hypentropy": {"beta": 0.3},
}


@pytest.mark.filterwarnings("ignore::UserWarning")  # the mass fills the box
@pytest.mark.parametrize("name", GRADIENTS)
def test_mirror_map_undoes_the_solvers_inverse(name, tmp_path):
    box = [-0.9, -0.2] if name in ("quasi-norm", "burg", "inverse") else [0.2, 0.9]
    (tmp_path / "case.toml").write_text(
        "velocity = { type = 'constant', value = 0 }\ntime.end = 0\n"
        "initial = { type = 'formula', density = '1' }\n"
        f"mesh = {{ coordinates = 'mirror', cells = 4, lower = {box[0]}, upper = {box[1]} }}\n"
    )
    potential = {"type": name, "scale": 1.5, **POTENTIALS.get(name, {})}
    result = mirrorflow.run(tmp_path / "case.toml", {"potential": potential}, output=tmp_path / "a")
    omega = mirror_map(result.case["potential"], result.frames[0].vertices)
    assert_allclose(omega, grid(*[np.linspace(*box, 5)] * 2), rtol=1e-9)


def test_mirror_map_takes_the_outer_potential_for_the_last_parameters(linear_case, tmp_path):
    outer = {"type": "power", "p": 4, "scale": 0.5, "parameters": 1}
    overrides = {"potential": {"type": "euclidean", "scale": 3, "outer": outer}, "time.end": 0}
    result = mirrorflow.run(linear_case, overrides | {"mesh.cells": 16}, output=tmp_path)
    assert_allclose(mirror_map(result.case["potential"], np.array([[2.0, -2.0]])), [[6, -16]])


def test_omega_of_a_primal_mesh(linear_case, tmp_path):
    matrix = np.array([[2, 0.8], [0.8, 1]])
    overrides = {"potential": {"type": "quadratic", "matrix": matrix}, "time.end": 0}
    result = mirrorflow.run(linear_case, overrides | {"mesh.cells": 160}, output=tmp_path)
    mesh = result.plot.density(coordinates="omega")
    corners = np.array(mesh.get_coordinates())
    offsets = (corners[1:, 1:] + corners[:-1, :-1]) / 2 - matrix @ [0.5, -0.25]
    covariance = matrix @ np.diag([0.25, 0.09]) @ matrix
    exact = np.exp(-np.sum(offsets @ np.linalg.inv(covariance) * offsets, axis=-1) / 2)
    exact /= 2 * np.pi * np.sqrt(np.linalg.det(covariance))
    assert_allclose(mesh.get_array(), exact, rtol=0, atol=0.05 * exact.max())
    assert mesh.axes.get_xlabel() == r"$\omega_1$"
    # dω/dt is (0.37375, -0.15125), whatever the potential.
    (flow,) = (each for each in mesh.axes.collections if isinstance(each, LineCollection))
    steps = np.array([line[-1] - line[0] for line in flow.get_segments()]).sum(axis=0)
    assert steps / steps[0] == pytest.approx([1, -0.15125 / 0.37375], abs=1e-3)
    assert steps[0] > 0


def test_density_is_zero_outside_the_box_and_other_fields_are_absent(linear_run):
    for field, outside in (("density", 0), ("velocity", np.nan)):
        limits = (0, 10, -2, 1)  # the box ends at 5
        axes = pyplot.subplots()[1]
        mesh = mirrorflow.panels.density(linear_run, ax=axes, field=field, limits=limits)
        values = mesh.get_array().filled(np.nan)
        np.testing.assert_array_equal(values[:, len(values) // 2 + 3 :], outside)
        assert values[:, : len(values) // 2 - 3].max() > 0.1


@pytest.mark.parametrize(("number", "mean", "std"), [(1, 0.5, 0.5), (2, -0.25, 0.3)])
def test_marginals_of_the_start_are_its_gaussians(linear_run, number, mean, std):
    (line,) = mirrorflow.panels.marginal(linear_run, number, 0)
    x, y = line.get_data()
    assert_allclose(y, norm.pdf(x, mean, std), rtol=0, atol=0.13 * y.max())  # steps of a cell
    assert np.average(x, weights=y) == pytest.approx(mean, abs=0.005)

    mesh = mirrorflow.panels.density(linear_run, 0, ax=pyplot.subplots()[1], marginals=True)
    outline = mesh.axes.child_axes[number - 1].collections[0].get_paths()[0].vertices
    place, height = outline.T if number == 1 else outline.T[::-1]
    assert np.average(place, weights=height) == pytest.approx(mean, abs=0.005)


def test_a_pair_in_the_other_order_turns_the_picture(linear_run):
    usual, turned = (
        mirrorflow.panels.density(linear_run, ax=pyplot.subplots()[1], pair=pair)
        for pair in ((1, 2), (2, 1))
    )
    assert_allclose(turned.get_array(), usual.get_array().T, rtol=1e-5)
    assert turned.axes.get_xlabel() == r"$\theta_2$"
