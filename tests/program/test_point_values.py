"""The fitted flux of order 4, which is the default with a temperature, and its three kinds of step."""

import shutil

import numpy as np
import pytest
from scipy.integrate import dblquad, quad
from scipy.special import i0

from faults import stop_at
from mirrorflow import load
from program import ROOT, config, history, mirrorflow, solve, summary, table

PLANE = ROOT / "tests" / "reference" / "noise" / "plane.csv"
NO_ERRORS = {"output.errors": False}


@pytest.fixture
def blank(tmp_path):
    (tmp_path / "blank.toml").write_text("output.frames = false\n")
    return tmp_path / "blank.toml"


def box(lower, upper, cells=None):
    return {"mesh.lower": lower, "mesh.upper": upper} | ({"mesh.cells": cells} if cells else {})


def gaussian(mean, std):
    return {"initial.type": "gaussian", "initial.mean": mean, "initial.std": std}


def relaxing(d):
    settings = {"model.parameters": d, "energy.temperature": 0.5, "energy.weight_decay": 1}
    return settings | gaussian([1, -0.5, 0.3][:d], 0.5) | box(-4.5, 4.5) | {"time.end": 1}


# Under V = θ₁ − θ₂ and τ = ½, this is the Gibbs state plus the slowest mode between the walls.
MODE = "exp(-theta1) * (pi*cos(pi*theta1) - sin(pi*theta1)) * exp(-(1 + pi^2)*{t}/2)"
PRESSED = f"(exp(-2*theta1) + 0.05*{MODE}) * exp(2*theta2)"
WALLS = {"energy.temperature": 0.5, "energy.confinement": "theta1 - theta2", "time.end": 0.1}
WALLS |= {"initial.type": "formula", "initial.density": PRESSED.format(t=0), **box(0, 1)}
WALLS |= {"exact.density": PRESSED.format(t="t")}
# W = r²/2 pulls toward the mean, which stays where it is.
PULLED = "exp(-((theta1 - 1)^2 + (theta2 + 0.5)^2) / (1 - exp(-2*t)/2))"
ATTRACTION = relaxing(2) | {"energy.weight_decay": 0, "energy.interaction": "r^2/2"}
ATTRACTION |= {"exact.density": PULLED, **box([-3.5, -5], [5.5, 4])}
SKEW = {"potential.type": "quadratic", "potential.matrix": [[1, 1.6], [1.6, 3.2]], "time.end": 0.1}


CHANNEL = {"mesh.boundary": ["periodic", "closed"], **box([0, 0], [2, 1]), "time.end": 2}
CHANNEL |= {"energy.temperature": 0.3, "initial.type": "formula", "initial.density": "1"}
SHEAR = {
    "velocity.v1": "1.5*theta2 + 0.3*sin(pi*theta1)",
    "velocity.v2": "0.4*cos(pi*theta1) - 0.8",
}
SHEAR |= {"velocity.type": "formula"}
# The drift turns a Gaussian about the origin, while the weight decay and the noise keep its width.
CIRCLING = "exp(-(theta1 - exp(-t)*cos(2*t))^2 - (theta2 - exp(-t)*sin(2*t))^2)"
ROTATING = relaxing(2) | gaussian([1, 0], 0.5**0.5) | {"exact.density": CIRCLING}
ROTATING |= {"velocity.type": "formula", "velocity.v1": "-2*theta2", "velocity.v2": "2*theta1"}


@pytest.mark.parametrize(
    ("settings", "cells"),
    [
        pytest.param(relaxing(1), "32,64", id="line"),
        pytest.param(relaxing(2), "32,64", id="plane"),
        pytest.param(relaxing(3), "20,40", id="space"),
        pytest.param(relaxing(2) | {"mesh.grading": 5}, "32,64", id="graded"),
        pytest.param(relaxing(2) | SKEW, "48,96", id="long links"),
        pytest.param(WALLS, "32,64", id="walls"),
        pytest.param(ROTATING, "48,96", id="rotating drift"),
        pytest.param(CHANNEL | SHEAR, "16,32,64", id="a drift with curl along a wall"),
        pytest.param(ATTRACTION, "32,64", id="interaction"),
    ],
)
def test_the_density_converges_at_order_4(settings, cells, blank, tmp_path):
    mirrorflow("converge", blank, "--cells", cells, "-o", tmp_path / "a", settings=settings)
    assert table(tmp_path / "a" / "convergence.csv")["order_l1"][-1] >= 3.7


@pytest.mark.parametrize("boundary", [["periodic", "closed"], "closed"])
def test_a_skew_potential_is_of_order_2_against_a_wall(boundary, blank, tmp_path):
    settings = (
        CHANNEL | SKEW | {"potential.matrix": [[1, 0.3], [0.3, 1]], "mesh.boundary": boundary}
    )
    settings |= {"energy.confinement": "0.3*cos(pi*theta1) + 0.8*theta2", "time.end": 0.3}
    mirrorflow("converge", blank, "--cells", "24,48,96", "-o", tmp_path / "a", settings=settings)
    assert table(tmp_path / "a" / "convergence.csv")["order_l1"][-1] >= 1.85


def test_moments_are_of_order_4_against_a_wall_and_across_a_seam(blank, tmp_path):
    settings = {"energy.temperature": 0.5, "energy.confinement": "cos(theta1 - 1) + theta2"}
    settings |= {"initial.type": "formula", "initial.density": "1", "time.end": 100, **NO_ERRORS}
    settings |= {"mesh.boundary": ["periodic", "closed"], **box([-np.pi, 0], [np.pi, 1])}
    around = quad(lambda x: x * np.exp(-2 * np.cos(x - 1)), -np.pi, np.pi)[0] / (2 * np.pi * i0(2))
    exact = np.array([around, 0.5 - 1 / np.expm1(2)])
    ends = [solve(blank, tmp_path / "a", settings | {"mesh.cells": n})[-1] for n in (32, 64)]
    coarse, fine = (abs([end["mean_1"], end["mean_2"]] - exact) for end in ends)
    assert np.all(fine < coarse / 2**3.7)


def test_a_point_start_leaves_no_error_of_order_2(blank, tmp_path):
    """Shared among the nearest points, its variance would start up to 0.016 too large."""
    settings = {"energy.temperature": 0.5, "energy.weight_decay": 1, "time.end": 0.5, **NO_ERRORS}
    settings |= {"initial.type": "point", "initial.at": [0.26, -0.51], **box(-4, 4, 32)}
    last = solve(blank, tmp_path / "a", settings)[-1]
    assert [last["var_1"], last["var_2"]] == pytest.approx([-np.expm1(-1) / 2] * 2, abs=3e-4)


@pytest.mark.parametrize("coordinates", ["primal", "mirror"])
@pytest.mark.parametrize("p", [1.1, 1.5, 3, 6])
def test_the_gibbs_variance_is_within_its_stated_error(p, coordinates, blank, tmp_path):
    settings = {"potential.type": "power", "potential.p": p, "mesh.coordinates": coordinates}
    settings |= {"energy.temperature": 0.2, "energy.weight_decay": 1, "time.end": 1e5}
    settings |= {"model.parameters": 1, **gaussian(0.2, 1)}
    error = abs(solve(blank, tmp_path / "a", settings)["var_1"][-1] - 0.2)
    assert error <= summary(tmp_path / "a")["errors"]["var_1"] + 1e-12
    assert error < 1e-3


@pytest.mark.parametrize("coordinates", ["primal", "mirror"])
@pytest.mark.parametrize("p", [1.1, 1.5, 3, 6])
@pytest.mark.parametrize("potential", ["power", "norm-squared"])
def test_so_are_those_of_two_parameters(potential, p, coordinates, blank, tmp_path):
    """The steepest mirror meshes need more cells, on which the steady solver is far quicker."""
    settings = {"potential.type": potential, "potential.p": p, "mesh.coordinates": coordinates}
    settings |= {"energy.temperature": 0.2, "energy.weight_decay": 1, "time.end": 1e5}
    steep = coordinates == "mirror" and p in (1.1, 6)
    settings |= {"mesh.cells": 160, "time.method": "steady"} if steep else {"mesh.cells": 56}
    last = solve(blank, tmp_path / "a", settings | gaussian([0.2, -0.1], 0.6))[-1]
    for name in ("var_1", "var_2"):
        error = abs(last[name] - 0.2)
        assert error <= summary(tmp_path / "a")["errors"][name] + 1e-12
        assert error < 2e-3


@pytest.mark.parametrize("method", ["march", "steady"])
def test_a_steady_state_with_data_is_the_gibbs_state_of_its_own_mean(method, blank, tmp_path):
    """With a linear unit it is a Gaussian about the ridge regression's answer."""
    x1, x2, y = (np.genfromtxt(PLANE, delimiter=",", names=True)[k] for k in ("x1", "x2", "y"))
    x = np.array([x1, x2])
    mean = np.linalg.solve(x @ x.T / len(y) + 0.1 * np.eye(2), x @ y / len(y))
    settings = {"mesh.cells": 64, "time.end": 1e6, "time.method": method, **NO_ERRORS}
    rows = solve(PLANE.parent / "cold-data.toml", tmp_path / "a", settings)
    assert [rows["mean_1"][-1], rows["mean_2"][-1]] == pytest.approx(mean, abs=1e-8)
    assert rows["var_1"][-1] == pytest.approx(1e-3, rel=1e-6) and len(rows) < 1000


def test_frames_hold_the_averages_of_cells(tmp_path):
    settings = {"mesh.cells": 32, "output.frames": True, "time.end": 30, **NO_ERRORS}
    solve(config("gaussian-decay"), tmp_path, settings | {"output.interval": 30})
    side = 9 / 32
    mass = dblquad(lambda a, b: np.exp(-a * a - b * b) / np.pi, 0, side, 0, side)[0]
    assert load(tmp_path).frames[-1]["density"].max() == pytest.approx(mass / side**2, rel=1e-4)


def drawn_case(seed):
    """Often cold, on a few cells, and from a point."""
    random = np.random.default_rng(seed)
    d = int(random.choice([1, 2, 2, 3]))
    wells = [
        "(X - 0.3)^2",
        "(X^2 - 1)^2/2 + X/5",
        "abs(X - 0.3)",
        "X^2 + (X > 0.4 ? 3 : 0)",
        "cos(3*X)",
    ]
    terms = [str(random.choice(wells)).replace("X", f"theta{k + 1}") for k in range(d)]
    settings = {"model.parameters": d, "energy.confinement": " + ".join(terms), **NO_ERRORS}
    settings |= {
        "energy.temperature": 10 ** random.uniform(-3.5, 0),
        "mesh.grading": 1 + 9 * (seed % 2),
    }
    settings |= box(-2.5, 2.5, int(random.integers(6, [80, 30, 12][d - 1])))
    settings |= {"time.end": 10 ** random.uniform(0, 3.5)}
    if d < 3:
        settings |= [
            {},
            {"potential.type": "hypentropy"},
            {"potential.type": "norm-squared", "potential.p": 1.5},
            {"potential.type": "power", "potential.p": 4},
            {"energy.interaction": "-exp(-r^2)", "mesh.grading": 1},
        ][seed % 5]
    at = random.uniform(-1, 1, d).tolist()
    return settings | (
        gaussian(at, 0.3) if seed % 3 == 0 else {"initial.type": "point", "initial.at": at}
    )


@pytest.mark.parametrize("seed", range(30))
def test_mass_is_kept_and_the_free_energy_falls(seed, blank, tmp_path):
    rows = solve(blank, tmp_path / "a", drawn_case(seed))
    assert np.all(abs(rows["mass"] - 1) < 1e-11) and np.all(rows["min_density"] >= 0)
    assert np.all(np.diff(rows["energy"]) < 1e-11) and rows["energy"][-1] < rows["energy"][0]
    assert len(rows) < 3000


DATA = {"unit.type": "ridge", "unit.activation": "tanh", "loss.type": "squared", "data.type": "csv"}
DATA |= {"data.file": str(PLANE), "data.label": "y", "data.features": ["x1", "x2"]}
DATA |= {"energy.temperature": 0.05, "energy.weight_decay": 0.2, **gaussian([0.3, -0.2], 0.5)}
TURNING = {"velocity.type": "formula", "velocity.v1": "-theta2*cos(t)", "velocity.v2": "theta1"}
KINDS = {
    "explicit": DATA | {"energy.temperature": 0.005, "time.end": 2, "time.tolerance": 1e-7},
    "exponential": relaxing(2) | SKEW | TURNING | {"mesh.boundary": ["periodic", "closed"]},
    "implicit": DATA
    | {"potential.type": "power", "potential.p": 5, "mesh.grading": 30, "time.end": 1},
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_step_resumes_exactly_and_on_any_ranks(kind, blank, tmp_path):
    settings = (
        KINDS[kind]
        | box(-3, 3, [20, 18])
        | NO_ERRORS
        | {"time.max_step": 0.02 if kind == "exponential" else 1}
    )
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    mirrorflow("run", blank, "-o", whole, settings=settings)
    counts = summary(whole)["diffusion"]
    counts["explicit_steps"] = (
        summary(whole)["steps"] - counts["exponential_steps"] - counts["implicit_steps"]
    )
    assert counts[f"{kind}_steps"] > 0
    stop_at(summary(whole)["steps"] - 3, blank, broken, settings=settings)
    resumed = shutil.copytree(broken, tmp_path / "resumed")
    mirrorflow("run", blank, "-o", resumed, "--resume", settings=settings)
    assert history(resumed).tobytes() == history(whole).tobytes()
    for ranks in (2, 3, 4):
        mirrorflow("run", blank, "-o", tmp_path / f"on-{ranks}", settings=settings, ranks=ranks)
        rows = history(tmp_path / f"on-{ranks}")
        for column in set(rows.dtype.names) - {"linear_iterations"}:
            expected = history(whole)[column]
            np.testing.assert_allclose(rows[column], expected, 0, 1e-10, err_msg=column)


def test_the_tolerance_governs_the_error_in_time(tmp_path):
    """It bounds each step's error, which the instability of this start then magnifies."""

    def end(tolerance):
        settings = {"mesh.cells": 48, "time.tolerance": tolerance, "time.end": 5, **NO_ERRORS}
        return solve(config("kuramoto-1d"), tmp_path, settings | {"output.interval": 5})[-1]

    exact = end(1e-11)["var_1"]
    for tolerance in (1e-4, 1e-7):
        assert tolerance / 100 < abs(end(tolerance)["var_1"] / exact - 1) < 30 * tolerance
