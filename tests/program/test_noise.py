"""The implicit scheme, the steady solver, schedules, and kernels and boundaries with direction."""

import numpy as np
import pytest
from scipy.integrate import quad, solve_ivp
from scipy.optimize import brentq
from scipy.special import i0, i1

from mirrorflow import load
from program import ROOT, config, history, mirrorflow, solve, summary
from reference_cases import assert_holds, cases_in
from run_folder import has_cause

NOISE = ROOT / "tests" / "reference" / "noise"
STEADY = {"time.method": "steady"}
ORDER_2 = {"scheme.order": 2}
DENSITY = {"output.frames": True, "output.fields": ["density", "first_variation"]}
# The corners of its box set the step, and it takes some 20,000.
SLOW = {"ellipse": pytest.mark.slow}


@pytest.mark.parametrize(
    "case", [pytest.param(c, id=c.stem, marks=SLOW.get(c.stem, ())) for c in cases_in("noise")]
)
def test_a_reference_case_holds(case, tmp_path):
    assert_holds(case, tmp_path)


@pytest.mark.parametrize("method", ["march", "steady"])
def test_the_steady_state_is_the_gibbs_state_of_its_own_first_variation(method, tmp_path):
    settings = {"mesh.cells": 40, "time.end": 1e4, "time.method": method, "output.errors": False}
    settings |= {"energy.temperature": 0.01, "energy.interaction": "0.05 * exp(-r^2)", **DENSITY}
    settings |= ORDER_2
    rows = solve(NOISE / "cold-data.toml", tmp_path, settings, ranks=2)
    frame = load(tmp_path).frames[-1]
    gibbs = np.exp(-(frame["first_variation"] - frame["first_variation"].min()) / 0.01)
    assert np.sum(abs(frame["density"] * frame.volumes - gibbs / gibbs.sum())) < 1e-8
    assert np.all(abs(rows["mass"] - 1) < 1e-13) and np.all(rows["min_density"] >= 0)
    assert np.all(np.diff(rows["energy"]) < 1e-14)


def test_a_cold_front_stays_with_the_upwind_scheme_until_it_comes_to_rest(tmp_path):
    settings = {"energy.temperature": 0.004, "initial.mean": [2, 0], "initial.std": 0.2}
    settings |= {"mesh.lower": [-1, -1], "mesh.upper": [3, 1], "mesh.cells": [128, 64]}
    settings |= {"time.end": 12, "output.times": [1], "output.errors": False, **ORDER_2}
    rows = solve(config("gaussian-decay"), tmp_path, settings)
    exact = 0.004 + 0.036 * np.exp(-2 * rows["time"])
    assert rows["var_1"] == pytest.approx(exact, rel=0.1)
    assert rows["var_1"][-1] == pytest.approx(exact[-1], rel=1e-5)
    assert 0 < summary(tmp_path)["diffusion"]["implicit_steps"] < rows["step"][-1]


def test_the_choice_of_scheme_keeps_a_symmetry(tmp_path):
    ends = [
        solve(config("gaussian-decay"), tmp_path, {"mesh.cells": 16, "initial.mean": [side, 0]})[-1]
        for side in (1, -1)
    ]
    assert ends[0]["var_1"] == pytest.approx(ends[1]["var_1"], rel=1e-7)


@pytest.mark.parametrize("cells", [24, 96, pytest.param(512, marks=pytest.mark.slow)])
def test_the_gibbs_state_takes_few_steps_and_iterations_on_any_mesh(cells, tmp_path):
    rows = solve(
        config("gibbs"), tmp_path, {"mesh.cells": cells, "output.errors": False, **ORDER_2}
    )
    assert summary(tmp_path)["steady"] and rows["step"][-1] <= 300
    assert rows["linear_iterations"].mean() < 18


def kuramoto_order(coupling):
    """The r for which r = I₁(Kr) / I₀(Kr)."""
    return brentq(lambda r: i1(coupling * r) / i0(coupling * r) - r, 1e-6, 1) if coupling > 2 else 0


@pytest.mark.parametrize("coupling", [1.98, 2.02, 3])
def test_the_steady_solver_finds_the_stable_state_from_a_uniform_start(coupling, tmp_path):
    settings = {"energy.interaction": f"-{coupling} * cos(z1)", "initial.density": "1"}
    rows = solve(config("kuramoto"), tmp_path, settings)
    order = kuramoto_order(coupling)
    gain = np.log(i0(coupling * order)) - coupling * order**2 / 2
    assert rows["energy"][0] - rows["energy"][-1] == pytest.approx(gain, rel=0.03, abs=1e-12)


def test_the_steady_solver_and_a_long_march_agree(tmp_path):
    settings = {"mesh.cells": 72, "mesh.lower": -6, "mesh.upper": 6}
    settings |= {"field.quadrature": 4, "output.errors": False}
    march = solve(config("triangles-langevin"), tmp_path, {**settings, "time.end": 1e5})[-1]
    steady = solve(config("triangles-langevin"), tmp_path, {**settings, **STEADY})[-1]
    for column in ("risk", "energy"):
        assert steady[column] == pytest.approx(march[column], rel=1e-6)
    # The march ends with an asymmetry too slow to decay, which the energy feels to second order.
    for column in ("entropy", "var_1", "var_2"):
        assert steady[column] == pytest.approx(march[column], rel=1e-3)


def test_the_steady_solver_carries_a_current_and_states_its_error(tmp_path):
    settings = {"initial.type": "formula", "initial.density": "1", "mesh.cells": [128, 16]}
    rows = solve(NOISE / "tilted.toml", tmp_path, {**settings, **STEADY})
    error = abs(rows["mean_1"][-1] - tilted_mean("euclidean"))
    assert error < summary(tmp_path)["errors"]["mean_1"] < 1e-5


def tilted_mean(potential):
    """The steady current is J = −(ρV′ + τρ′) / ψ″, so ρ e^(V/τ) falls as ψ″ e^(V/τ)."""
    weight = (lambda x: 1 / np.hypot(x, 1)) if potential == "hypentropy" else (lambda x: 1)
    tilted = lambda x: (np.cos(x) - 1.5 * x) / 0.5
    ahead = lambda x: quad(
        lambda y: weight(y % (2 * np.pi)) * np.exp(tilted(y) - tilted(x)),
        x,
        x + 2 * np.pi,
        points=[2 * np.pi],
    )[0]
    return quad(lambda x: x * ahead(x), 0, 2 * np.pi)[0] / quad(ahead, 0, 2 * np.pi)[0]


UNIFORM_START = {"initial.type": "formula", "initial.density": "1", "time.end": 25}


@pytest.mark.parametrize(
    ("potential", "drift"),
    [("euclidean", "transport"), ("euclidean", "diffusion"), ("hypentropy", "diffusion")],
)
def test_a_periodic_axis_under_a_separable_potential(potential, drift, tmp_path):
    settings = {"potential.type": potential, "scheme.drift": drift, "mesh.cells": [96, 4]}
    settings |= {**UNIFORM_START, "output.errors": False}
    rows = solve(NOISE / "tilted.toml", tmp_path, settings, ranks=2)
    assert rows["mean_1"][-1] == pytest.approx(tilted_mean(potential), abs=0.01)


def test_the_upwind_scheme_states_its_error_where_the_noise_jumps_at_the_seam(tmp_path):
    settings = {"potential.type": "hypentropy", "scheme.drift": "transport", "mesh.cells": [64, 4]}
    rows = solve(NOISE / "tilted.toml", tmp_path, {**settings, **UNIFORM_START})
    error = abs(rows["mean_1"][-1] - tilted_mean("hypentropy"))
    assert error < summary(tmp_path)["errors"]["mean_1"] < 10 * error


@pytest.mark.parametrize("coordinates", ["primal", "mirror"])
def test_strong_off_diagonal_terms_keep_the_sign_and_the_order(coordinates, tmp_path):
    settings = {"potential.type": "quadratic", "potential.matrix": [[1, 1.6], [1.6, 3.2]]}
    settings |= {"mesh.coordinates": coordinates, "time.end": 0.1, "output.frames": False}
    size = [7, 13] if coordinates == "mirror" else 4.5
    settings |= {"mesh.upper": size, "mesh.lower": np.negative(size).tolist()}
    words = ("converge", config("gaussian-decay"), "--cells", "64,128", "-o", tmp_path)
    mirrorflow(*words, settings=settings, ranks=2)
    assert load(tmp_path).table["order_l1"].iloc[-1] > 1.85
    assert np.all(history(tmp_path / "cells-64")["min_density"] >= 0)


@pytest.mark.parametrize("boundary", ["closed", ["periodic", "closed"], ["closed", "periodic"]])
def test_a_kernel_with_direction(boundary, tmp_path):
    """Under W = zᵀAz / 2 the covariance is exp(−At) C exp(−At)."""
    kernel = "(z1^2 + 0.8 * z1 * z2 + 0.4 * z2^2) / 2"
    settings = {"energy.interaction": kernel, "mesh.boundary": boundary, "time.end": 0.3}
    settings |= {"potential.type": "euclidean", "initial.std": 0.3, "mesh.cells": [96, 80]}
    settings |= {"mesh.lower": -3.5, "mesh.upper": 3.5, "scheme.order": 4, "output.errors": False}
    rates, axes = np.linalg.eigh([[1, 0.4], [0.4, 0.4]])
    exact = 0.09 * axes @ np.diag(np.exp(-0.6 * rates)) @ axes.T
    last = solve(NOISE / "ellipse.toml", tmp_path, settings, ranks=3)[-1]
    found = [last["var_1"], last["cov_12"], last["var_2"]]
    assert found == pytest.approx(exact[np.triu_indices(2)], abs=1e-4)

    mirrorflow("train", tmp_path / "case.toml", "--width", "4000", "-o", tmp_path / "train")
    assert history(tmp_path / "train")["cov_12"][-1] == pytest.approx(exact[0, 1], abs=5e-3)


SCHEDULES = {
    "annealing with a restart": {"temperature": ("t < 0.6 ? 0.5 * (1 - t) : 0.5", 0.6)},
    "a pulse of heat": {"temperature": ("(t > 0.5 && t < 0.501) ? 100 : 0.1", 0.5, 0.501)},
    "weight decay": {"weight_decay": ("t < 0.4 ? 0 : 2 * t", 0.4)},
    "a moving well": {"confinement": ("t > 0.3 ? sin(3 * t) * theta1 : 0", 0.3)},
}
TERMS = {
    "annealing with a restart": lambda t: (0.5 * (1 - t) if t < 0.6 else 0.5, 1, 0),
    "a pulse of heat": lambda t: (100 if 0.5 < t < 0.501 else 0.1, 1, 0),
    "weight decay": lambda t: (0, 0 if t < 0.4 else 2 * t, 0),
    "a moving well": lambda t: (0.3, 1, np.sin(3 * t) if t > 0.3 else 0),
}


@pytest.mark.parametrize("name", SCHEDULES)
def test_a_schedule_with_jumps_is_followed_within_the_stated_error(name, tmp_path):
    ((key, (formula, *jumps)),) = SCHEDULES[name].items()

    def slope(time, moments):
        temperature, decay, force = TERMS[name](time)
        return [-decay * moments[0] - force, 2 * temperature - 2 * decay * moments[1]]

    exact = [0.4, 0.25]
    for start, end in zip([0, *jumps], [*jumps, 1], strict=True):
        exact = solve_ivp(slope, (start + 1e-13, end - 1e-13), exact, rtol=1e-10).y[:, -1]
    settings = {"energy.temperature": TERMS[name](0)[0], f"energy.{key}": formula, "time.end": 1}
    settings |= {"initial.mean": [0.4, 0], "mesh.cells": 64, "mesh.lower": -3.6, "mesh.upper": 3.6}
    last = solve(NOISE / "annealing.toml", tmp_path, settings)[-1]
    for column, value in zip(("mean_1", "var_1"), exact, strict=True):
        assert abs(last[column] - value) <= summary(tmp_path)["errors"][column] < 0.04, column

    words = ("--width", "20000", "--step", "10", "-o", tmp_path / "train")
    mirrorflow("train", tmp_path / "case.toml", *words)
    assert history(tmp_path / "train")["var_1"][-1] == pytest.approx(exact[1], rel=0.2)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"energy.temperature": "1 - t"}, {"code": "undefined-value", "key": "energy.temperature"}),
        ({"energy.temperature": "theta1"}, {"code": "bad-formula", "variables": "t"}),
        ({"energy.interaction": "z1 + r^2"}, {"code": "not-even", "key": "energy.interaction"}),
        ({"energy.interaction": "z3^2"}, {"code": "bad-value", "variable": "z3", "parameters": 2}),
        (
            {"mesh.boundary": ["closed", "closed", "periodic"]},
            {"code": "bad-value", "key": "mesh.boundary", "size": 2},
        ),
        ({"mesh.boundary": ["closed", "round"]}, {"code": "bad-value", "value": "round"}),
        (
            {"energy.temperature": 0, **STEADY},
            {"code": "bad-value", "key": "time.method", "other": "energy.temperature"},
        ),
        (
            {"mesh.boundary": "periodic", "potential.type": "norm-squared", "potential.p": 1.5},
            {"code": "unsupported"},
        ),
    ],
)
def test_bad_input_is_refused(settings, cause, tmp_path):
    words = ("run", NOISE / "annealing.toml", "-o", tmp_path / "out")
    assert has_cause(mirrorflow(*words, "--events", settings=settings, status=2), cause)


@pytest.mark.parametrize("cells", [24, 32])
def test_the_steady_solver_ends_with_the_longest_step_that_it_can_solve(cells, tmp_path):
    rows = solve(NOISE / "tilted.toml", tmp_path, {"mesh.cells": cells, **UNIFORM_START, **STEADY})
    error = abs(rows["mean_1"][-1] - tilted_mean("euclidean"))
    assert error < summary(tmp_path)["errors"]["mean_1"] < 1e-4
