"""Cases that name few or no numerical keys, and numbers that a run cannot compute."""

import numpy as np
import pytest
from scipy.stats import norm

from program import ROOT, config, solve, summary
from reference_cases import assert_holds, cases_in

CASES = ROOT / "tests" / "reference" / "defaults"
POINTS = {"scheme.method": "characteristics", "scheme.points": 256}


@pytest.mark.parametrize("case", cases_in("defaults"), ids=lambda case: case.stem)
def test_reference_case(case, tmp_path):
    assert_holds(case, tmp_path)


@pytest.mark.parametrize(
    ("formula", "slope"),
    [
        ("log(1 + exp(theta1))", 1),
        ("log(2*cosh(2*theta1))", 2),
        ("log(exp(theta1) + exp(3*theta1))", 3),
        ("theta1*exp(theta1)/(1 + exp(theta1))", 1),
        ("theta1 - log(exp(-theta1))", 2),
    ],
)
def test_an_overflow_within_a_formula_does_no_harm(formula, slope, tmp_path):
    settings = {
        "model.parameters": 4,
        "energy.weight_decay": 0,
        "energy.confinement": formula,
        "initial.mean": [1e5, 0, 0, 0],
        "scheme.points": 256,
    }
    rows = solve(CASES / "far-tail.toml", tmp_path, settings)
    assert rows["mean_1"][0] - rows["mean_1"][-1] == pytest.approx(slope, rel=1e-6)
    np.testing.assert_allclose(rows["energy"], slope * rows["mean_1"], rtol=1e-12)


@pytest.mark.parametrize(("rate", "flow"), [("1/sqrt(t)", 4), ("t^-0.9", 10 * 4**0.1)])
def test_a_rate_may_be_infinite_at_the_start(rate, flow, tmp_path):
    rows = solve(CASES / "rate-one-over-root.toml", tmp_path, {"time.learning_rate": rate})
    assert summary(tmp_path)["flow_time"] == pytest.approx(flow, rel=1e-11)
    assert np.isnan(rows["dissipation"][0])
    assert np.isfinite(rows["dissipation"][1:]).all()


@pytest.mark.parametrize("method", [POINTS, {"mesh.cells": 64}], ids=["points", "mesh"])
def test_mass_at_rest_on_a_kink_has_no_dissipation(method, tmp_path):
    settings = {"time.end": 60, "output.errors": False, **method}
    rows = solve(config("relu-huber"), tmp_path, settings)
    falls = -np.diff(rows["risk"]) / np.diff(rows["time"])
    assert rows["dissipation"][1:6] == pytest.approx(falls[:5], rel=0.2)
    assert not np.any(rows["dissipation"][1:] > 2 * falls)
    assert np.isnan(rows["dissipation"][-1])


def test_an_entropy_that_the_steps_cannot_follow_is_left_empty(tmp_path):
    settings = {**POINTS, "potential.p": 4, "time.end": 3, "output.errors": False}
    entropy = solve(config("triangles-p2"), tmp_path, settings)["entropy"]
    assert np.isfinite(entropy[:5]).all()
    assert np.nanmin(entropy) > -10
    assert np.isnan(entropy[-1])


@pytest.mark.parametrize("order", [2, 4])
@pytest.mark.parametrize("power", [2, 4])
@pytest.mark.parametrize("p", [1.1, 1.125, 1.25])
def test_the_moments_on_a_steep_mirror_mesh_are_those_of_the_start(p, power, order, tmp_path):
    """θ is a polynomial in ω for these p, and its square and V have far higher degrees."""
    (tmp_path / "case.toml").write_text(
        f'model.parameters = 1\npotential = {{ type = "power", p = {p} }}\n'
        f'energy.confinement = "theta1^{power}"\n'
        'initial = { type = "gaussian", mean = 0.7, std = 0.3 }\n'
        'mesh = { coordinates = "mirror", cells = 2048 }\n'
        f"scheme.order = {order}\ntime.end = 0\n"
    )
    (row,) = solve(tmp_path / "case.toml", tmp_path / "out")
    assert row["var_1"] == pytest.approx(0.09, rel=2e-4)
    assert row["energy"] == pytest.approx(norm(0.7, 0.3).moment(power), rel=2e-4)
