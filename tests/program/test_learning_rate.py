"""A learning rate η(t) gives the run of constant rate at the time ∫η."""

from itertools import product

import numpy as np
import pytest

from linear_problem import METHODS, assert_within_stated_errors, exact, run, write_case
from program import config, history, mirrorflow, solve, summary, table
from run_folder import assert_identical, has_cause

RESTARTS = "1 + cos(pi * (t / 0.7 - floor(t / 0.7)))"


def restarts(t):
    return 1 + np.cos(np.pi * (t / 0.7 % 1))


@pytest.fixture
def case(tmp_path):
    return write_case(tmp_path)


@pytest.mark.parametrize("method", METHODS)
def test_restarts_give_the_constant_rate_at_the_integral(method, case, tmp_path):
    integral = 2 + 0.7 / np.pi * np.sin(np.pi * 0.6 / 0.7)
    rows = solve(case, tmp_path / "a", {"scheme.method": method, "time.learning_rate": RESTARTS})
    constant = solve(case, tmp_path / "b", {"scheme.method": method, "time.end": integral})
    assert_within_stated_errors(tmp_path / "a", exact(2, restarts, jumps=(0.7, 1.4)))
    assert summary(tmp_path / "a")["flow_time"] == pytest.approx(integral, abs=1e-12)
    assert len(rows) == len(constant)
    assert rows["risk"] == pytest.approx(constant["risk"], abs=1e-9)
    flow = rows["time"] + 0.7 / np.pi * np.sin(np.pi * (rows["time"] / 0.7 % 1))
    assert flow == pytest.approx(constant["time"], abs=1e-8)
    assert rows["dissipation"] == pytest.approx(restarts(rows["time"]) * constant["dissipation"])
    assert np.cumsum(rows["step_size"]) == pytest.approx(rows["time"])
    assert set(table(tmp_path / "a" / "errors.csv")["time"]) <= set(rows["time"])


@pytest.mark.parametrize(
    ("method", "key"),
    [
        *product(METHODS, ["weight_decay", "confinement"]),
        ("train", "weight_decay"),
        pytest.param("train", "confinement", marks=pytest.mark.slow),
    ],
)
def test_other_schedules_keep_their_own_time(method, key, case, tmp_path):
    decay = "(t > 1.1 ? 0.1 : 0.4 * t)"
    formula = decay if key == "weight_decay" else f"{decay} * (theta1^2 + theta2^2) / 2"
    settings = {"time.learning_rate": RESTARTS, f"energy.{key}": formula}
    run(case, tmp_path / "a", method, settings, *["--width", 4000] * (method == "train"))
    expected = exact(2, restarts, lambda t: 0.1 if t > 1.1 else 0.4 * t, (0.7, 1.1, 1.4))
    if method != "train":
        return assert_within_stated_errors(tmp_path / "a", expected)
    for name in ("mean_1", "var_2"):
        assert history(tmp_path / "a")[name][-1] == pytest.approx(expected[name], abs=0.025)


def test_a_temperature_and_a_short_pulse_keep_their_own_time(tmp_path):
    (tmp_path / "heat.toml").write_text(
        'initial = { type = "gaussian", std = 0.5 }\n'
        "mesh = { lower = -6, upper = 6, cells = 128 }\n"
        'time = { end = 1, learning_rate = "3 * t^2" }\n'
        'energy.temperature = "0.2 * t + 1000 * (t > 0.5 && t < 0.50001)"\n'
    )
    solve(tmp_path / "heat.toml", tmp_path / "a")
    variance = 0.25 + 2 * (0.15 + 1000 * (0.50001**3 - 0.5**3))  # dσ²/dt = 2ητ
    assert_within_stated_errors(tmp_path / "a", {"var_1": variance}, most=0.012)


def test_a_prescribed_velocity_keeps_its_own_time(tmp_path):
    (tmp_path / "flow.toml").write_text(
        'initial = { type = "gaussian", std = 0.5 }\n'
        "mesh = { lower = -4, upper = 4, cells = 64 }\n"
        'time = { end = 1, learning_rate = "4 * t" }\n'
        'velocity = { type = "formula", v1 = "1 - t", v2 = "0" }\n'
    )
    solve(tmp_path / "flow.toml", tmp_path / "a")
    assert_within_stated_errors(tmp_path / "a", {"mean_1": 2 - 4 / 3})


@pytest.mark.parametrize("method", METHODS)
def test_a_pause_has_its_rows_and_resumes(method, case, tmp_path):
    settings = {"time.learning_rate": "t > 0.3 && t < 0.6 || t > 1.3 && t < 1.7", "mesh.cells": 48}
    settings |= {"output.interval": 0.25, "output.frames": True}
    run(case, tmp_path / "whole", method, settings)
    rows = history(tmp_path / "whole")
    assert list(rows["step"]) == list(range(len(rows)))
    risks = dict(zip(rows["time"], rows["risk"], strict=True))
    assert (
        risks[0] == risks[0.25] > risks[0.5] > risks[0.75] == risks[1.25] > risks[1.75] == risks[2]
    )
    assert_within_stated_errors(tmp_path / "whole", {"risk": exact(0.7)["risk"]})

    for _ in range(3):
        run(case, tmp_path / "a", method, settings, "--resume", "--max-wall-time", 0, status=75)
    run(case, tmp_path / "a", method, settings, "--resume")
    assert_identical(tmp_path / "a", tmp_path / "whole")


def test_a_warning_gives_the_time_on_the_users_clock(case, tmp_path):
    tight = {"mesh.upper": [1.5, 4], "initial.std": 0.4, "time.end": 4}
    plain = run(case, tmp_path / "a", "upwind", tight).stderr
    fast = run(
        case, tmp_path / "b", "upwind", tight | {"time.learning_rate": 8, "time.end": 0.5}
    ).stderr
    times = [float(text.split("at t = ")[1].split(",")[0]) for text in (plain, fast)]
    assert times[0] == pytest.approx(8 * times[1], rel=1e-4)
    assert times[0] > 0
    stored = [summary(tmp_path / name)["diagnostics"][0]["fields"]["time"] for name in "ab"]
    assert stored == pytest.approx(times, rel=1e-5)


def test_a_study_measures_against_the_exact_solution_at_the_integral(tmp_path):
    settings = {"time.learning_rate": "6 * t", "time.end": 0.5}
    mirrorflow("converge", config("linear"), "--cells=32,64,128", "-o", tmp_path, settings=settings)
    assert table(tmp_path / "convergence.csv")["order_l1"][-1] > 1.7


@pytest.mark.parametrize(
    ("rate", "cause"),
    [
        ("1 - t", {"code": "undefined-value"}),
        ("1 / t", {"code": "undefined-value", "at": 0}),
        ("0", {"code": "bad-value", "integral": 0}),
        ("theta1", {"code": "bad-formula", "name": "theta1"}),
    ],
)
def test_a_bad_rate_is_refused(rate, cause, case, tmp_path):
    result = run(case, tmp_path / "a", "upwind", {"time.learning_rate": rate}, "--events", status=2)
    assert has_cause(result, {"key": "time.learning_rate", **cause})
