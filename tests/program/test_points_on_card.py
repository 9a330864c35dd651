"""Whole runs of the characteristics with --device cuda, against the same runs on the CPU."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cards import (
    assert_repeats_and_resumes,
    bytes_moved,
    on_card,
    solve_on_card,
    stand_in_only,
)
from program import ROOT, config, solve, summary, table

REFERENCE = ROOT / "tests" / "reference"
CANCER = REFERENCE / "characteristics" / "cancer-network.toml"
DIGITS = REFERENCE / "networks" / "digits.toml"
PARITY = REFERENCE / "noisy-points" / "noisy-parity.toml"
NETWORK = """
[unit]
type = "two-layer"
activation = "tanh"
[loss]
type = "squared"
[data]
type = "teacher"
units = [{ weight = 1, theta = [1, -0.5, 2] }]
train_rows = 20
[initial]
type = "gaussian"
std = 0.05
mean = [0.3, 0.2, 0.25]
[time]
end = 1
"""


def few(end, points=64, **more):
    """Keywords have a double underscore for the dot. The CPU sums directly too."""
    settings = {"scheme.method": "characteristics", "scheme.points": points, "time.end": end}
    settings |= {"output.times": [end / 2], "output.errors": False, "field.method": "direct"}
    return settings | {key.replace("__", "."): value for key, value in more.items()}


# A case, which is that network by default, and its settings.
CASES = {
    "cancer": (CANCER, few(4, time__tolerance=1e-3)),
    "digits": (DIGITS, few(1, 32, time__tolerance=1e-2)),
    "parity": (PARITY, few(4, 256, time__tolerance=1e-2)),
    "paper": (config("triangles-p2"), few(4, 256, field__quadrature=3)),
    "paper, p = 1.5": (config("triangles-p1.5"), few(1, field__quadrature=2)),
    "paper, with noise": (config("triangles-langevin"), few(1, 256, field__quadrature=2)),
    "relu": (config("relu-huber"), few(0.5, field__quadrature=3)),
    "network": (config("network-3d"), few(0.5, field__quadrature=3)),
    "cusp": (None, few(2, potential__type="power", potential__p=3, energy__weight_decay=0.5)),
    "two potentials": (
        None,
        few(1, potential__type="norm-squared", potential__p=1.5, potential__outer__type="shannon"),
    ),
    "two potentials, with noise": (
        None,
        few(0.5, potential__type="simplex", potential__outer__type="bit", energy__temperature=0.1),
    ),
    "periodic": (
        config("triangles-p2"),
        few(1, field__quadrature=2, mesh__boundary="periodic", mesh__lower=-3, mesh__upper=3),
    ),
    "driven": (
        None,
        few(
            1,
            velocity__type="formula",
            velocity__v1="-theta2",
            velocity__v2="t * theta1",
            velocity__v3="0",
        ),
    ),
    "stiff": (None, few(3, 16, energy__confinement="5e3 * theta1^2", time__tolerance=1e-3)),
    "formulas": (
        None,
        few(
            1,
            energy__confinement="theta1^4 + t * theta2^2",
            output__observe__wave="sin(theta3)",
            time__steady_tolerance=1e-9,
        ),
    ),
}
POTENTIALS = {
    "quadratic": {"matrix": [[2, 0.5, 0], [0.5, 1, 0.2], [0, 0.2, 1]]},
    "norm-squared": {"p": 3},
    "power": {"p": 1.5},
    "quasi-norm": {"p": 0.5},
    "hypentropy": {"beta": 0.5},
    **{name: {} for name in ("shannon", "bit", "burg", "hellinger", "exponential", "inverse")},
    **{name: {} for name in ("euclidean", "softplus", "gamma", "simplex")},
}


def case_of(path, folder):
    if path is None:
        (path := folder / "network.toml").write_text(NETWORK)
    return path


def assert_same_rows(rows, expected, by_differences=False):
    """A curvature `by_differences` has about seven digits, and so have the densities."""
    assert len(expected) > 2
    assert rows.dtype.names == expected.dtype.names
    assert np.isfinite(rows["risk"]).all()
    for name in expected.dtype.names:
        gap = 1e-7 if by_differences and name in ("entropy", "min_density") else 1e-10
        assert_allclose(rows[name], expected[name], rtol=gap, atol=gap, err_msg=name)


def assert_agreement(case, settings, folder, ranks=1):
    case = case_of(case, folder)
    expected = solve(case, folder / "cpu", settings)
    found = solve_on_card(case, folder / "card", settings, ranks=ranks)
    assert_same_rows(found, expected, "energy.confinement" in settings or "velocity.v1" in settings)


@pytest.mark.parametrize(
    ("name", "ranks"), [*((name, 1) for name in CASES), ("cancer", 2), ("parity", 2), ("paper", 2)]
)
def test_a_run_agrees_with_the_cpus(name, ranks, tmp_path):
    assert_agreement(*CASES[name], tmp_path, ranks)
    assert name != "stiff" or summary(tmp_path / "card")["implicit_steps"] > 0


@pytest.mark.parametrize("temperature", [0, 0.1])
@pytest.mark.parametrize("kind", POTENTIALS)
def test_every_potential_agrees(kind, temperature, tmp_path):
    keys = {"type": kind, "scale": 1.5, **POTENTIALS[kind]}
    settings = few(0.2, 32, energy__temperature=temperature, energy__weight_decay=0.3)
    settings |= {f"potential.{key}": value for key, value in keys.items()}
    if kind == "gamma":
        settings["initial.mean"] = [-0.3, -0.2, -0.25]
    assert_agreement(None, settings, tmp_path)


def test_single_precision_is_used_and_is_close(tmp_path):
    case, settings = CASES["cancer"]
    expected = solve(case, tmp_path / "cpu", settings)["risk"][-1]
    found = solve_on_card(case, tmp_path / "card", settings | {"field.precision": "single"})
    assert 1e-13 < abs(found["risk"][-1] - expected) < 1e-6


@pytest.mark.parametrize("name", ["two potentials", "parity"])
def test_a_run_repeats_to_the_bit_and_resumes_on_either_device(name, tmp_path):
    case, settings = case_of(CASES[name][0], tmp_path), CASES[name][1] | {"output.frames": False}
    assert_repeats_and_resumes(case, settings, tmp_path, assert_same_rows)


@pytest.mark.parametrize("temperature", [0, 0.5])
def test_a_default_run_refines_and_states_the_cpus_errors(temperature, tmp_path):
    case = tmp_path / "case.toml"
    case.write_text(
        f"energy = {{ weight_decay = 1, temperature = {temperature} }}\n"
        'initial = { type = "gaussian", mean = 1, std = 0.6 }\n'
        "model.parameters = 4\n"
        "time.end = 0.2\n"
        "refine.tolerance = 0.03\n"
    )
    settings = {"output.frames": True}
    expected = solve(case, tmp_path / "cpu", settings)
    assert_same_rows(solve_on_card(case, tmp_path / "card", settings), expected)
    found = summary(tmp_path / "card")
    assert found["refinement"]["met"]
    exact = 0.36 * np.exp(-0.4) + temperature * (1 - np.exp(-0.4))
    assert abs(found["final"]["var_1"] - exact) <= found["errors"]["var_1"] < 0.03 * exact
    stated, on_cpu = (table(tmp_path / name / "errors.csv")["var_1"] for name in ("card", "cpu"))
    assert_allclose(stated, on_cpu, rtol=0.1, equal_nan=False)


@stand_in_only
@pytest.mark.parametrize("name", ["cusp", "two potentials, with noise", "formulas"])
def test_more_steps_do_not_move_the_state(name, tmp_path):
    # One axis of the points is two pages, and what each step may move is less than one.
    settings = CASES[name][1] | {"scheme.points": 1024, "data.train_rows": 4}
    settings |= {"time.end": 0.002, "output.times": []}
    case = case_of(None, tmp_path)
    moved = [
        bytes_moved(case, tmp_path / "out", settings | {"time.max_step": step})
        for step in (2e-3, 1e-3)
    ]
    assert moved[0] == moved[1] > 8 * 1024


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"unit.activation": "formula", "unit.formula": "sin(z)"}, "its unit is a formula"),
        ({"potential.type": "formula", "potential.formula": "cosh(theta)"}, "its potential"),
        ({"energy.interaction": "r^2"}, "it has an interaction"),
        ({"energy.confinement": "abs(theta1)"}, "has kinks"),
    ],
)
def test_what_the_card_cannot_do_is_refused_in_words_that_give_the_reason(
    settings, reason, tmp_path
):
    words = ["run", case_of(None, tmp_path), "-o", tmp_path / "out"]
    assert reason in on_card(*words, settings=few(1) | settings, status=2).stderr
    assert not (tmp_path / "out").exists()


@stand_in_only
def test_too_many_points_for_the_card_are_refused(tmp_path):
    words = ["run", CANCER, "-o", tmp_path / "out"]
    assert "of its card" in on_card(*words, status=2, env={"STAND_IN_BYTES": "1e8"}).stderr
    assert not (tmp_path / "out").exists()
