"""A prescribed velocity beside noise, energy terms or data.

Every drift here is linear, so the mean and the covariance follow linear equations of their own.
"""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import linear_problem
from linear_problem import TRAIN, X, Y, assert_within_stated_errors
from program import history, mirrorflow, solve, summary, table
from run_folder import is_error

SHEAR = np.array([[0, -2], [0.5, 0]])
DRIFT = {"velocity.type": "formula", "velocity.v1": "-2*theta2", "velocity.v2": "theta1/2"}
CASE = """
velocity = { type = "formula", v1 = "-2*theta2", v2 = "theta1/2" }
energy = { temperature = 0.2, weight_decay = 0.5 }
initial = { type = "gaussian", mean = [-0.4, 0.3], std = 0.5 }
mesh.cells = 80
time.end = 2
"""


def moments(end, decay=0.0, temperature=0.0, pull=lambda mean: 0, rate=lambda t: 1):
    def slopes(t, state):
        matrix, covariance = rate(t) * SHEAR - decay * np.eye(2), state[2:].reshape(2, 2)
        spread = matrix @ covariance + covariance @ matrix.T + 2 * temperature * np.eye(2)
        return np.append(matrix @ state[:2] + pull(state[:2]), spread)

    last = solve_ivp(slopes, (0, end), [-0.4, 0.3, 0.25, 0, 0, 0.25], rtol=1e-11, atol=1e-13).y
    return dict(zip(["mean_1", "mean_2", "var_1", "var_2"], last[[0, 1, 2, 5], -1], strict=True))


@pytest.fixture
def case(tmp_path):
    (tmp_path / "driven.toml").write_text(CASE)
    return tmp_path / "driven.toml"


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_drift_that_is_no_gradient_with_noise(ranks, case, tmp_path):
    rows = solve(case, tmp_path / "a", ranks=ranks)
    assert_within_stated_errors(tmp_path / "a", moments(2, 0.5, 0.2))
    assert summary(tmp_path / "a")["warnings"] == []
    assert np.abs(rows["mass"] - 1).max() < 1e-12 and np.isnan(rows["dissipation"]).all()


def test_a_drift_that_turns_round(case, tmp_path):
    turning = {"velocity.v1": "-2*theta2*cos(2*t)", "velocity.v2": "theta1/2*cos(2*t)"}
    solve(case, tmp_path / "a", turning)
    assert_within_stated_errors(tmp_path / "a", moments(2, 0.5, 0.2, rate=lambda t: np.cos(2 * t)))


def test_its_steady_state_is_found_by_marching(case, tmp_path):
    solve(case, tmp_path / "a", {"time.end": 1000, "time.steady_tolerance": 1e-5, "mesh.cells": 48})
    assert summary(tmp_path / "a")["steady"]
    variances = {k: v for k, v in moments(100, 0.5, 0.2).items() if k.startswith("var")}
    assert_within_stated_errors(tmp_path / "a", variances, most=0.2)
    words = ["run", case, "-o", tmp_path / "b", "--set=time.method=steady"]
    assert is_error(mirrorflow(*words, "--events", status=2), "unsupported", key="time.method")


@pytest.mark.parametrize("order", [2, 4])
def test_the_density_converges_at_its_order(order, case, tmp_path):
    """A rotation leaves a round Gaussian round."""
    variance = "(0.4 - 0.15*exp(-t))"
    x, y = "exp(-t/2)*(-0.4*cos(t) - 0.3*sin(t))", "exp(-t/2)*(0.3*cos(t) - 0.4*sin(t))"
    settings = {
        "velocity.v1": "-theta2",
        "velocity.v2": "theta1",
        "exact.density": f"exp(-((theta1 - {x})^2 + (theta2 - {y})^2)/(2*{variance}))",
        "mesh.lower": -4,
        "mesh.upper": 4,
        "time.end": 1,
        "scheme.order": order,
        "output.frames": False,
    }
    mirrorflow("converge", case, "--cells=48,96,192", "-o", tmp_path / "a", settings=settings)
    # The next term leaves a gap to the order that at least halves with the cells' width.
    _, coarse, fine = order - table(tmp_path / "a" / "convergence.csv")["order_l1"]
    assert abs(fine) < min(0.2, 0.6 * abs(coarse))


@pytest.mark.parametrize(
    ("method", "temperature"), [("upwind", 0), ("upwind", 0.1), ("characteristics", 0)]
)
def test_it_is_added_to_the_velocity_of_data(method, temperature, tmp_path):
    settings = DRIFT | {"energy.temperature": temperature, "time.end": 1, "mesh.lower": -5}
    settings |= {"mesh.upper": 5}
    linear_problem.run(linear_problem.write_case(tmp_path), tmp_path / "a", method, settings)
    expected = moments(1, 0, temperature, lambda m: X[TRAIN].T @ (Y[TRAIN] - X[TRAIN] @ m) / 12)
    mean = [expected["mean_1"], expected["mean_2"]]
    expected["risk"] = np.mean((X @ mean - Y)[TRAIN] ** 2) / 2
    assert_within_stated_errors(tmp_path / "a", expected)
    assert np.isnan(history(tmp_path / "a")["dissipation"]).all()
