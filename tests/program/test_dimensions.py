"""The mesh with one parameter and with three."""

import json
import re

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from program import ROOT, history, mirrorflow, solve, summary, table
from reference_cases import assert_holds, cases_in
from run_folder import (
    assert_close,
    cell_values,
    densities,
    has_cause,
    listed,
    only_error,
    read_grid,
)

CASES = ROOT / "tests" / "reference" / "dimensions"
NETWORK = CASES / "network-3d.toml"
SMALL_NETWORK = {
    "mesh.cells": [29, 23, 19],
    "mesh.lower": -4,
    "mesh.upper": 4,
    "time.end": 0.6,
    "output.errors": False,
    "output.frames": True,
}
COUPLED = [[2, 0.6, 0.3], [0.6, 1, -0.2], [0.3, -0.2, 1.5]]


def case_with(folder, parameters):
    """A Gaussian under weight decay, which the settings then change."""
    path = folder / f"case-{parameters}.toml"
    path.write_text(
        f"model.parameters = {parameters}\nenergy.weight_decay = 1\ntime.end = 0.5\n"
        'initial = { type = "gaussian", std = 0.7 }\n'
    )
    return path


@pytest.mark.parametrize("case", cases_in("dimensions"), ids=lambda case: case.stem)
def test_reference_cases_hold(case, tmp_path):
    assert_holds(case, tmp_path)
    for row in json.loads(case.with_suffix(".expected.json").read_text())["rows"]:
        del row["time"]
        for column, (value, bound) in row.items():
            found = summary(tmp_path)
            error = abs(history(tmp_path)[column][-1] - value)
            assert error - bound / 20 <= found["errors"][column], column


LEAST_ORDER = {1: 0.9, 2: 1.85, 4: 3.7}


@pytest.mark.parametrize("order", LEAST_ORDER)
@pytest.mark.parametrize("parameters", [1, 3])
def test_orders_under_a_linear_unit(order, parameters, tmp_path):
    case = tmp_path / "case.toml"
    means = [mean[:parameters] for mean in ([1, 0.6, -0.8], [-0.7, -0.8, 0.9], [-0.3, -0.2, 0.25])]
    case.write_text(
        'unit = { type = "ridge", activation = "linear" }\nloss.type = "squared"\n'
        'data.type = "gaussian-mixture"\n'
        f"data.components = [{{ label = 1, mean = {means[0]}, std = 0.5 }},"
        f" {{ label = -1, mean = {means[1]}, std = 0.5 }}]\n"
        f'initial = {{ type = "gaussian", mean = {means[2]}, std = 0.4 }}\n'
        "mesh = { lower = -2.8, upper = 2.8 }\ntime.end = 0.5\noutput.frames = false\n"
    )
    cells = "128,256" if parameters == 1 else "32,64" if order == 4 else "64,128"
    words = ("--cells", cells, "-o", tmp_path / "out")
    mirrorflow("converge", case, *words, settings={"scheme.order": order})
    assert table(tmp_path / "out" / "convergence.csv")["order_l1"][-1] >= LEAST_ORDER[order]


@pytest.mark.parametrize(
    ("parameters", "order", "cells"),
    [
        *((1, order, "128,256") for order in LEAST_ORDER),
        (3, 1, "80,120"),
        # The limiter clips the peak, which barely moves, by an amount that depends on where it lies
        # in its cell. On coarser meshes that scatters the observed order between 1 and 2.5.
        pytest.param(3, 2, "128,256", marks=pytest.mark.slow),
        (3, 4, "48,72"),
    ],
)
@pytest.mark.parametrize("grading", [1, 3])
def test_orders_on_a_contracting_gaussian(parameters, order, cells, grading, tmp_path):
    settings = {
        "initial.mean": [0.3, -0.2, 0.1][:parameters],
        "mesh.lower": -4.5,
        "mesh.upper": 4.5,
        "mesh.grading": grading,
        "time.end": 0.15,
        "scheme.order": order,
        "output.frames": False,
    }
    case = case_with(tmp_path, parameters)
    mirrorflow("converge", case, "--cells", cells, "-o", tmp_path / "out", settings=settings)
    assert table(tmp_path / "out" / "convergence.csv")["order_l1"][-1] >= LEAST_ORDER[order]


@pytest.mark.parametrize("uniform", [0, 1, 2])
@pytest.mark.parametrize(
    "scheme",
    [
        {},
        {"scheme.order": 1},
        # Order 4 reconstructs π across the faces too, so π must be uniform as well as ρ.
        {"scheme.order": 4, "potential.type": "euclidean"},
        {"scheme.order": 4, "mesh.coordinates": "primal"},
        {"scheme.integrator": "runge-kutta", "mesh.coordinates": "mirror"},
        {"energy.temperature": 0.2, "scheme.drift": "diffusion"},
    ],
    ids=["hancock", "1", "4", "4, thin", "mirror", "noise"],
)
def test_a_case_that_is_uniform_along_an_axis_is_the_plane_one(uniform, scheme, tmp_path):
    def run(axes):
        """`axes` has the plane's axis for each of the mesh's, or None for the uniform one."""
        x, y = (f"theta{axes.index(k) + 1}" for k in range(2))
        path = tmp_path / f"{len(axes)}.toml"
        path.write_text(
            f"model.parameters = {len(axes)}\n"
            'potential.type = "hypentropy"\n'
            f'energy.confinement = "{x}^2 / 2 + {y}^2 / 4 + sin({x} + {y} / 2) / 2"\n'
            f'initial = {{ type = "formula", density = "exp(-({x} - 0.3)^2 - 2 * {y}^2)" }}\n'
        )
        settings = {
            "mesh.cells": [{0: 30, 1: 26, None: 5}[axis] for axis in axes],
            "mesh.lower": [0 if axis is None else -3 for axis in axes],
            "mesh.upper": [1e-3 if axis is None else 3 for axis in axes],
            "time.end": 0.004,
            "time.max_step": 0.0004,
            "field.tolerance": 1e-12,
            "output.errors": False,
            "output.frames": True,
            **scheme,
        }
        if "mesh.coordinates" not in scheme:
            settings |= {"time.end": 0.03, "time.max_step": 0.003}
            settings["mesh.upper"] = [1 if axis is None else 3 for axis in axes]
        folder = tmp_path / str(len(axes))
        rows = solve(path, folder, settings)
        density = densities(folder)[-1].reshape(settings["mesh.cells"][::-1]).T
        return rows, density / density.max()

    axes = [0, 1]
    axes.insert(uniform, None)
    (flat_rows, flat), (rows, solid) = run([0, 1]), run(axes)
    assert list(rows["time"]) == list(flat_rows["time"])
    assert np.abs(solid - np.expand_dims(flat, uniform)).max() <= 1e-10
    for k in range(2):
        for moment in ("mean", "var"):
            theirs = flat_rows[f"{moment}_{k + 1}"]
            assert np.abs(rows[f"{moment}_{axes.index(k) + 1}"] - theirs).max() <= 1e-10
            assert abs(theirs[-1] - theirs[0]) > 1e-6


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"scheme.order": 4, "mesh.grading": [2, 1, 3], "energy.weight_decay": 0.1},
        {"potential.type": "norm-squared", "potential.p": 1.7, "mesh.coordinates": "mirror"},
        {
            "energy.interaction": "0.3 * exp(-r^2)",
            "mesh.boundary": ["closed", "periodic", "closed"],
        },
    ],
    ids=["plain", "graded", "curved", "fft"],
)
def test_ranks_agree_and_every_cell_is_written_once(settings, tmp_path):
    settings = {**SMALL_NETWORK, **settings}
    solve(NETWORK, tmp_path / "1", settings)
    for ranks in (2, 3, 8):
        folder = tmp_path / str(ranks)
        solve(NETWORK, folder, settings, ranks=ranks)
        assert_close(folder, tmp_path / "1", 1e-12)
        _, index = listed(folder / "density.pvd")[-1]
        assert read_grid(index).GetExtent() == (0, 29, 0, 23, 0, 19)
        written = np.zeros((29, 23, 19), int)
        for piece in index.parent.glob(f"{index.stem}_*"):
            x0, x1, y0, y1, z0, z1 = read_grid(piece).GetExtent()
            written[x0:x1, y0:y1, z0:z1] += 1
        assert (written == 1).all()
    assert summary(folder)["rank_grid"] == [2, 2, 2]


@pytest.mark.parametrize("parameters", [1, 3])
def test_a_checkpoint_resumes_on_other_ranks(parameters, tmp_path):
    case = case_with(tmp_path, parameters)
    settings = {
        "energy.interaction": "exp(-r^2)",
        "mesh.cells": [29, 23, 19][:parameters],
        "mesh.lower": -4,
        "mesh.upper": 4,
        "output.interval": 0.25,
        "output.errors": False,
        "output.frames": True,
    }
    whole = solve(case, tmp_path / "whole", settings)
    solve(case, tmp_path / "parts", {**settings, "time.end": 0.25}, ranks=2)
    mirrorflow("run", case, "-o", tmp_path / "parts", "--resume", settings=settings, ranks=3)
    assert len(history(tmp_path / "parts")) == len(whole)
    assert np.abs(densities(tmp_path / "parts") - densities(tmp_path / "whole")).max() <= 1e-12


def test_a_coupled_potential_gets_a_mirror_mesh_and_the_right_noise(tmp_path):
    settings = {
        "potential.type": "quadratic",
        "potential.matrix": COUPLED,
        "energy.temperature": 0.3,
        "initial.mean": [0.5, -0.3, 0.2],
    }
    last = solve(case_with(tmp_path, 3), tmp_path / "out", settings)[-1]
    assert 'coordinates = "mirror"' in (tmp_path / "out" / "case.toml").read_text()
    values, vectors = np.linalg.eigh(COUPLED)
    flow = vectors @ np.diag(np.exp(-0.5 / values)) @ vectors.T
    mean, covariance = flow @ settings["initial.mean"], 0.3 * np.eye(3) + 0.19 * flow @ flow
    exact = {f"mean_{i + 1}": mean[i] for i in range(3)}
    exact |= {f"var_{i + 1}": covariance[i, i] for i in range(3)}
    exact["entropy"] = multivariate_normal(mean, covariance).entropy()
    errors = summary(tmp_path / "out")["errors"]
    for column, value in exact.items():
        assert abs(last[column] - value) <= errors[column] <= 0.1, column
    for i, j in ((0, 1), (0, 2), (1, 2)):
        assert last[f"cov_{i + 1}{j + 1}"] == pytest.approx(covariance[i, j], abs=0.01)


def test_a_coupled_potential_refuses_a_primal_mesh(tmp_path):
    coupled = {"potential.type": "quadratic", "potential.matrix": COUPLED}
    for more in ({"mesh.coordinates": "primal"}, {"mesh.lower": -4, "mesh.upper": 4}):
        words = ("run", case_with(tmp_path, 3), "-o", tmp_path / "out")
        result = mirrorflow(*words, "--events", settings=coupled | more, status=2, ranks=2)
        assert has_cause(result, {"code": "unsupported", "key": "mesh.coordinates"})
        assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("parameters", [1, 3])
def test_the_steady_state_is_gibbs(parameters, tmp_path):
    settings = {
        "energy.temperature": 0.5,
        "energy.interaction": "r^2 / 2",
        "time.method": "steady",
        "mesh.cells": 32,
        "mesh.lower": -3.5,
        "mesh.upper": 3.5,
    }
    last = solve(case_with(tmp_path, parameters), tmp_path / "out", settings)[-1]
    for i in range(parameters):
        assert last[f"var_{i + 1}"] == pytest.approx(0.5 / 2, abs=1e-6)


@pytest.mark.parametrize("parameters", [1, 3])
def test_a_start_thinner_than_a_cell_keeps_its_mean(parameters, tmp_path):
    mean = [0.31, -0.57, 0.13][:parameters]
    box = {"mesh.cells": 20, "mesh.lower": -4, "mesh.upper": 4, "time.end": 0}
    spike = " - ".join(f"(theta{i + 1} - ({x}))^2 / 0.0008" for i, x in enumerate(mean))
    for start in (
        {"initial.mean": mean, "initial.std": [0.001, 0.5, 0.01][:parameters]},
        {"initial.type": "formula", "initial.density": f"exp(0 - {spike})"},
    ):
        first = solve(case_with(tmp_path, parameters), tmp_path / "out", box | start)[0]
        found = [first[f"mean_{i + 1}"] for i in range(parameters)]
        assert found == pytest.approx(mean, abs=1e-5)


@pytest.mark.parametrize("parameters", [1, 3])
def test_a_run_starts_from_an_earlier_one_on_another_mesh(parameters, tmp_path):
    case = case_with(tmp_path, parameters)
    mean = [0.6, -0.4, 0.2][:parameters]
    box = {"mesh.lower": -4.5, "mesh.upper": 4.5, "output.errors": False, "time.end": 0.2}
    solve(case, tmp_path / "first", {**box, "mesh.cells": 48, "initial.mean": mean})
    again = {**box, "initial.type": "run", "initial.folder": str(tmp_path / "first")}
    for method in ({"mesh.cells": 40}, {"scheme.method": "characteristics"}):
        last = solve(case, tmp_path / "second", again | method)[-1]
        for i in range(parameters):
            assert last[f"mean_{i + 1}"] == pytest.approx(mean[i] * np.exp(-0.4), abs=3e-3)
            assert last[f"var_{i + 1}"] == pytest.approx(0.49 * np.exp(-0.8), abs=0.01)


def test_signed_relu_units_agree_with_the_characteristics(tmp_path):
    relu = {"unit.activation": "relu", "time.end": 0.5}
    mesh = solve(NETWORK, tmp_path / "mesh", {**relu, "mesh.cells": 48})[-1]
    points = solve(NETWORK, tmp_path / "points", {**relu, "scheme.method": "characteristics"})[-1]
    stated = [summary(tmp_path / name)["errors"] for name in ("mesh", "points")]
    for column in ("risk", "var_1", "var_3"):
        assert abs(mesh[column] - points[column]) <= sum(errors[column] for errors in stated) < 0.05


def test_a_mesh_file_lists_the_edges_of_three_axes(tmp_path):
    edges = [[-4, -1, 0, 1, 4], [-4, -2, -1, 0, 2, 4], [-3, -2, -1, 0, 1, 2, 3]]
    (tmp_path / "mesh.toml").write_text("".join(f"edges_{k + 1} = {edges[k]}\n" for k in range(3)))
    settings = {"mesh.file": str(tmp_path / "mesh.toml"), "output.frames": True, "time.end": 0}
    solve(case_with(tmp_path, 3), tmp_path / "out", settings)
    grid = read_grid(listed(tmp_path / "out" / "density.pvd")[0][1])
    volumes = np.einsum("k,j,i", *(np.diff(edges[k]) for k in (2, 1, 0))).T
    assert grid.GetBounds() == (-4, 4, -4, 4, -3, 3)
    assert cell_values(grid, "density") @ volumes.ravel() == pytest.approx(1, abs=1e-14)


@pytest.mark.parametrize("noise", [{}, {"energy.temperature": 0.01, "mesh.cells": 40}])
def test_the_dry_run_bounds_the_memory(noise, tmp_path):
    settings = {"time.end": 0.05, "output.frames": True, **noise}
    text = mirrorflow("run", NETWORK, "--dry-run", settings=settings).stdout
    megabytes = float(re.search(r"at most about (\d+) MB a rank", text)[1])
    solve(NETWORK, tmp_path, settings)
    assert summary(tmp_path)["peak_memory_bytes"] <= 1e6 * megabytes


def test_a_mesh_that_cannot_fit_is_refused_at_once(tmp_path):
    for settings, cause in (
        ({"mesh.cells": 4096}, "indices"),
        ({"mesh.cells": 1200, "field.method": "direct", "scheme.order": 4}, "GB of memory"),
    ):
        words = ("run", NETWORK, "-o", tmp_path / "out")
        error = only_error(mirrorflow(*words, settings=settings, status=2))
        assert "mesh.cells = " in error and cause in error


def test_sweep_and_compare_take_one_and_three_parameters(tmp_path):
    for parameters in (1, 3):
        case, out = case_with(tmp_path, parameters), tmp_path / f"sweep-{parameters}"
        settings = {"mesh.cells": 40, "output.frames": False}
        mirrorflow(
            "sweep", case, "--vary", "energy.weight_decay=0.5,1", "-o", out, settings=settings
        )
        found = np.genfromtxt(out / "sweep.csv", delimiter=",", names=True)[f"var_{parameters}"]
        assert found == pytest.approx(0.49 * np.exp([-0.5, -1]), abs=0.01)
    words = ("--widths", "100,1600", "--seeds", "6", "--step", "0.02", "-o", tmp_path / "compare")
    mirrorflow("compare", NETWORK, *words, settings={"mesh.cells": 48, "time.end": 0.4})
    assert summary(tmp_path / "compare")["status"] == "finished"
