"""The mirror Langevin dynamics on points."""

import shutil

import numpy as np
import pytest

from faults import stop_at
from one_axis import fokker_planck
from particles import read_points, write_case
from program import ROOT, history, mirrorflow, solve, summary, table
from reference_cases import assert_holds
from run_folder import assert_identical

CASES = ROOT / "tests" / "reference" / "noisy-points"
ROWS = np.array([[1, 0.5, 0.6], [-0.5, 1, -0.2], [0.3, -1, 0.4], [-1, -0.4, -0.1]])
NETWORK = {
    "unit": {"type": "ridge", "activation": "tanh"},
    "loss": {"type": "squared"},
    "energy": {"weight_decay": 0.5, "temperature": 0.1},
    "initial": {"type": "gaussian", "mean": [0.2, 0.3], "std": 0.04},
    "time": {"end": 1},
}
POINTS = {"scheme.method": "characteristics", "scheme.points": 4096}


@pytest.mark.parametrize("name", ["linear", "parity", "simplex", "wells"])
def test_reference_case(name, tmp_path):
    assert_holds(CASES / f"noisy-{name}.toml", tmp_path)


def box(lower, upper, coordinates="primal"):
    return {"mesh.lower": lower, "mesh.upper": upper, "mesh.coordinates": coordinates}


@pytest.mark.parametrize(
    ("potential", "mesh"),
    [
        ({"type": "quadratic", "matrix": [[2, 0.8], [0.8, 1]]}, box(-2, 2.5)),
        ({"type": "hypentropy", "beta": 0.5}, box(-2, 2.5)),
        ({"type": "bit"}, box(-9, 9, "mirror")),
        ({"type": "simplex"}, box(-9, 9, "mirror")),
        ({"type": "norm-squared", "p": 1.5}, box(-2, 2)),
        ({"type": "norm-squared", "p": 3}, box(-2, 2)),
    ],
    ids=lambda value: f"{value.get('type', '')}{value.get('p', '')}",
)
def test_the_points_and_the_mesh_agree_within_their_errors(potential, mesh, tmp_path):
    case = write_case(tmp_path, {**NETWORK, "potential": potential}, ROWS)
    solve(case, tmp_path / "points", POINTS)
    solve(case, tmp_path / "mesh", {**mesh, "mesh.cells": 128})
    ours, theirs = summary(tmp_path / "points"), summary(tmp_path / "mesh")
    assert ours["warnings"] == []
    for name in ("risk", "mean_1", "mean_2", "var_1", "var_2"):
        gap = abs(ours["final"][name] - theirs["final"][name])
        assert gap <= ours["errors"][name] + theirs["errors"][name] < 0.015, name


def wells(size, potential):
    terms = (f"theta{d}^4 / 4 - theta{d}^2 / 2" for d in range(1, size + 1))
    return {
        "model": {"parameters": size},
        "potential": potential,
        "energy": {"confinement": " + ".join(terms), "temperature": 0.25},
        "initial": {"type": "uniform", "lower": 0, "upper": 0.75},
        "scheme": {"method": "characteristics", "points": 1000},
        "time": {"end": 1},
    }


def test_the_weak_order_is_two(tmp_path):
    """Against the Fokker–Planck equation of one axis. All the runs follow the same paths."""
    _, variance = fokker_planck(
        np.linspace(-3, 3, 1537),
        lambda t: np.arcsinh(2 * t),
        lambda t: t**4 / 4 - t**2 / 2,
        0.25,
        lambda t: np.clip(t / 0.75, 0, 1),
        1,
    )
    case = write_case(tmp_path, wells(8, {"type": "hypentropy", "beta": 0.5}))
    errors = []
    for steps in (16, 32):
        settings = {"time.max_step": 1 / steps, "time.tolerance": 0.01, "output.errors": False}
        rows = solve(case, tmp_path / str(steps), {**settings, "scheme.points": 2**16})
        assert len(rows) == steps + 1
        errors.append(np.mean([rows[f"var_{d + 1}"][-1] for d in range(8)]) - variance)
    assert 3 < errors[0] / errors[1] < 5.5


def test_shorter_steps_follow_the_same_paths(tmp_path):
    case = write_case(tmp_path, wells(4, {"type": "euclidean"}))
    ends = []
    for name, settings in enumerate([{}, {"time.tolerance": 1e-4}, {"scheme.seed": 1}]):
        solve(case, tmp_path / str(name), {**settings, "output.frames": True})
        ends.append(read_points(tmp_path / str(name))["theta"].ravel())
    assert summary(tmp_path / "1")["steps"] > 2 * summary(tmp_path / "0")["steps"]
    assert np.corrcoef(ends)[0, 1] > 0.9 and abs(np.corrcoef(ends)[0, 2]) < 0.3


@pytest.mark.parametrize(
    ("potential", "mean", "variance"),
    [("bit", 1 / 2, 1 / 12), ("hellinger", 0, 1 / 3), ("simplex", 1 / 5, 4 / 150)],
)
def test_noise_alone_fills_a_bounded_domain_evenly(potential, mean, variance, tmp_path):
    """The density does not vanish at the boundary, so many points come close to it."""
    case = {
        "model": {"parameters": 4},
        "potential": {"type": potential},
        "energy": {"temperature": 1},
        "initial": {"type": "point", "at": 0.05},
        "scheme": {"points": 4096},
        "time": {"end": 8 if potential == "hellinger" else 4, "tolerance": 3e-3},
    }
    solve(write_case(tmp_path, case), tmp_path / "out")
    found = summary(tmp_path / "out")
    for name, value, most in (("mean_1", mean, 0.01), ("var_4", variance, variance / 10)):
        assert abs(found["final"][name] - value) <= found["errors"][name] < most, name
    assert found["warnings"] == [] and found["final"]["entropy"] is None


def test_a_temperature_may_be_switched_on_and_fall(tmp_path):
    """Without a drift, the variance is twice the temperature's integral."""
    case = {
        "model": {"parameters": 4},
        "energy": {"temperature": "(t > 1 / 3) * (1 - t)^2"},
        "initial": {"type": "point", "at": 1},
        "scheme": {"points": 4096},
        "time": {"end": 1},
    }
    solve(write_case(tmp_path, case), tmp_path / "out")
    found = summary(tmp_path / "out")
    assert abs(found["final"]["var_1"] - 16 / 81) <= found["errors"]["var_1"] < 0.003


def test_the_output_layer_has_the_noise_of_its_own_potential(tmp_path):
    """With no pull from the data, each ψ* grows at the rate τ."""
    case = {
        "potential": {"type": "power", "p": 1.5},
        "potential.outer": {"type": "shannon"},
        "unit": {"type": "two-layer", "activation": "linear"},
        "loss": {"type": "squared"},
        "energy": {"temperature": 0.2},
        "initial": {"type": "point", "at": [0, 0, 0, 0.1]},
        "scheme": {"points": 4096},
        "time": {"end": 1},
        "output.observe": {"conjugate": "abs(theta1)^1.5 / 2"},
    }
    solve(write_case(tmp_path, case, np.array([[0.0, 0, 0, 1], [0, 0, 0, 2]])), tmp_path / "out")
    found = summary(tmp_path / "out")
    for name, value in (("conjugate", 0.2), ("mean_4", 0.3)):
        assert abs(found["final"][name] - value) <= found["errors"][name] < 0.005, name


@pytest.mark.parametrize("potential", [{"type": "hypentropy"}, {"type": "norm-squared", "p": 3}])
def test_a_run_resumes_on_any_ranks(potential, tmp_path):
    case, whole, broken = write_case(tmp_path, wells(3, potential)), tmp_path / "a", tmp_path / "b"
    mirrorflow("run", case, "-o", whole)
    stop_at(5, case, broken)
    for ranks in (1, 3):
        folder = shutil.copytree(broken, tmp_path / f"on-{ranks}")
        mirrorflow("run", case, "-o", folder, "--resume", ranks=ranks)
        for column in ("time", "potential_energy", "mean_1", "var_3"):
            assert np.abs(history(folder)[column] - history(whole)[column]).max() < 1e-10
        assert summary(folder)["errors"] == summary(whole)["errors"]
    assert_identical(tmp_path / "on-1", whole)


def test_a_run_stops_at_a_risk_and_goes_on(tmp_path):
    case = write_case(tmp_path, NETWORK, ROWS)
    rows = solve(case, tmp_path / "out", {**POINTS, "time.stop_risk": 0.058})
    assert rows["time"][-1] < 1 and abs(rows["risk"][-1] - 0.058) < 1e-6
    mirrorflow("run", case, "-o", tmp_path / "out", "--resume", settings=POINTS)
    solve(case, tmp_path / "whole", POINTS)
    ours, whole = summary(tmp_path / "out"), summary(tmp_path / "whole")
    assert abs(ours["final"]["risk"] - whole["final"]["risk"]) < 2 * ours["errors"]["risk"] < 1e-3


def test_converge_meets_a_target(tmp_path):
    words = ("-o", tmp_path, "--points", "256,1024", "--target", 6e-4)
    mirrorflow("converge", CASES / "noisy-linear.toml", *words)
    found, levels = summary(tmp_path), table(tmp_path / "convergence.csv")
    assert abs(found["extrapolated_risk"] - 0.118577) <= found["risk_uncertainty"] <= 6e-4
    assert len(levels) > 2 and np.all(levels["stated_error_potential_energy"] > 0)


def test_noisy_ensembles_approach_the_limit(tmp_path):
    words = ("-o", tmp_path, "--widths", "25,100,400", "--seeds", 8, "--batch", 32)
    mirrorflow("compare", CASES / "noisy-linear.toml", *words, settings={"scheme.points": 16384})
    found = summary(tmp_path)
    assert abs(found["pde"]["risk"] - 0.118577) < 1e-3 and found["pde"]["potential_energy"] > 0
    assert abs(found["wasserstein_rate"] + 0.5) < 0.1


@pytest.mark.parametrize(
    ("confinement", "jumps"), [("theta1 > 0.5 ? 1 : 0", True), ("theta1 > 0 ? theta1^2 : 0", False)]
)
def test_a_jump_in_the_confinement_is_not_passed_over_in_silence(confinement, jumps, tmp_path):
    case = write_case(tmp_path, wells(4, {"type": "euclidean"}))
    solve(case, tmp_path / "out", {"energy.confinement": confinement})
    found = summary(tmp_path / "out")
    assert (found["errors"]["mean_1"] is None) == jumps
    assert any(each["code"] == "jump-on-points" for each in found["diagnostics"]) == jumps
