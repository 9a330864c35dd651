"""Ranks, checkpoints and studies along the characteristics."""

import shutil

import numpy as np
import pytest

from faults import stop_at
from particles import write_case
from program import ROOT, config, history, mirrorflow, solve, summary, table
from run_folder import SMALL, assert_identical, contents, has_cause

CASES = ROOT / "tests" / "reference" / "characteristics"
PAPER = {
    "scheme.method": "characteristics",
    "scheme.points": 1000,
    "scheme.scramblings": 4,
    "field.quadrature": 3,
}


def assert_same_history(folder, reference, tolerance):
    ours, theirs = history(folder), history(reference)
    assert len(ours) == len(theirs)
    for column in ("time", "risk", "entropy", "dissipation", "mean_1", "var_2"):
        assert np.abs(ours[column] - theirs[column]).max() <= tolerance, column


def test_ranks_agree_to_rounding_early(tmp_path):
    for ranks in (1, 2, 3, 4):
        solve(config("triangles-p2"), tmp_path / str(ranks), {**PAPER, "time.end": 40}, ranks=ranks)
        assert_same_history(tmp_path / str(ranks), tmp_path / "1", 1e-10)
        assert summary(tmp_path / str(ranks))["errors"] == summary(tmp_path / "1")["errors"]


def test_ranks_agree_within_the_stated_errors_late(tmp_path):
    for ranks in (1, 2):
        solve(
            config("triangles-p2"), tmp_path / str(ranks), {**PAPER, "time.end": 4000}, ranks=ranks
        )
    one, two = summary(tmp_path / "1"), summary(tmp_path / "2")
    for name, error in one["errors"].items():
        assert abs(one["final"][name] - two["final"][name]) <= error, name


def test_more_ranks_than_points(tmp_path):
    settings = {
        "scheme.method": "characteristics",
        "initial.type": "point",
        "initial.at": [0.3, -0.2],
    }
    alone = solve(SMALL, tmp_path / "1", settings)
    shared = solve(SMALL, tmp_path / "3", {**settings, "output.frames": True}, ranks=3)
    assert np.abs(alone["risk"] - shared["risk"]).max() < 1e-12
    assert alone["risk"][-1] < alone["risk"][0] / 2


def test_a_signalled_run_resumes_on_any_ranks(tmp_path):
    settings = {"scheme.method": "characteristics", "scheme.points": 1000, "time.max_step": 0.3}
    whole, broken = tmp_path / "whole", tmp_path / "broken"
    mirrorflow("run", SMALL, "-o", whole, settings=settings)
    stop_at(5, SMALL, broken, settings=settings)
    assert (summary(broken)["status"], summary(broken)["steps"]) == ("stopped", 5)
    for ranks in (1, 3):
        folder = shutil.copytree(broken, tmp_path / f"on-{ranks}")
        result = mirrorflow("run", SMALL, "-o", folder, "--resume", settings=settings, ranks=ranks)
        assert "resuming" in result.stdout
        assert_same_history(folder, whole, 1e-12)
        assert summary(folder)["errors"] == summary(whole)["errors"]
    assert_identical(tmp_path / "on-1", whole)

    other = mirrorflow(
        "run",
        SMALL,
        "-o",
        broken,
        "--resume",
        "--events",
        settings={**settings, "scheme.seed": 1},
        status=2,
    )
    assert has_cause(other, {"code": "other-case", "key": "scheme.seed"})
    content = bytearray((broken / "checkpoint.bin").read_bytes())
    content[100] ^= 1
    (broken / "checkpoint.bin").write_bytes(content)
    words = ("run", SMALL, "-o", broken, "--resume", "--events")
    assert has_cause(mirrorflow(*words, settings=settings, status=2), {"code": "damaged-file"})


def test_a_run_resumes_among_its_implicit_steps(tmp_path):
    case, settings = (
        CASES / "cancer-p10.toml",
        {"scheme.points": 128, "output.frames": False, "time.end": 1e5},
    )
    rows = solve(case, tmp_path / "whole", settings)
    step = np.flatnonzero(rows["linear_iterations"])[-3]
    stop_at(step, case, tmp_path / "broken", settings=settings)
    mirrorflow("run", case, "-o", tmp_path / "broken", "--resume", settings=settings)
    assert_identical(tmp_path / "broken", tmp_path / "whole")


def test_case_toml_repeats_the_run(tmp_path):
    solve(CASES / "relu-p1.5.toml", tmp_path / "first", {"scheme.points": 256, "scheme.seed": 4})
    solve(tmp_path / "first" / "case.toml", tmp_path / "again")
    assert (
        contents(tmp_path / "again")["history.csv"] == contents(tmp_path / "first")["history.csv"]
    )


@pytest.fixture
def linear(tmp_path):
    """Five parameters, and the exact risk at the end. The points do not have a ball's exact mean."""
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(8, 5)), rng.normal(size=8)
    case = {
        "unit": {"type": "ridge", "activation": "linear"},
        "loss": {"type": "squared"},
        "initial": {"type": "uniform", "radius": 1},
        "time": {"end": 1},
        "output": {"frames": False},
    }
    rates, axes = np.linalg.eigh(x @ x.T / 8)
    return write_case(tmp_path, case, np.c_[x, y]), np.mean(
        (np.exp(-rates) * (axes.T @ y)) ** 2
    ) / 2


def test_converge_adds_points_until_the_target_is_met(linear, tmp_path):
    case, risk = linear
    words = ("converge", case, "-o", tmp_path / "out", "--points", "256,1024", "--target", 2e-5)
    mirrorflow(*words)
    found, levels = summary(tmp_path / "out"), table(tmp_path / "out" / "convergence.csv")
    assert abs(found["extrapolated_risk"] - risk) <= found["risk_uncertainty"] <= 2e-5
    assert len(levels) > 2 and np.all(np.abs(levels["risk"] - risk) <= levels["stated_error_risk"])

    before = contents(tmp_path / "out")
    mirrorflow(*words, "--resume", settings={"initial.radius": 2}, status=2)
    assert contents(tmp_path / "out") == before
    mirrorflow(*words, "--resume")
    assert contents(tmp_path / "out")["convergence.csv"] == before["convergence.csv"]


def test_converge_shortens_the_steps_of_a_single_point(linear, tmp_path):
    case, risk = linear
    settings = {"initial.type": "point", "initial.at": 0, "time.tolerance": 1e-4}
    mirrorflow("converge", case, "-o", tmp_path / "out", "--target", 1e-9, settings=settings)
    found = summary(tmp_path / "out")
    assert abs(found["extrapolated_risk"] - risk) <= found["risk_uncertainty"] <= 1e-9


def test_sweep_and_compare_with_five_parameters(linear, tmp_path):
    case, risk = linear
    mirrorflow("sweep", case, "-o", tmp_path / "sweep", "--vary", "scheme.seed=1,2")
    risks = np.genfromtxt(tmp_path / "sweep" / "sweep.csv", delimiter=",", names=True)["risk"]
    assert np.abs(risks - risk).max() < 1e-4 and risks[0] != risks[1]

    # The noise of single samples would add to the risk a part that falls as 1 / width.
    words = ("--widths", "25,100,400", "--seeds", 24, "--batch", 32)
    mirrorflow("compare", case, "-o", tmp_path / "compare", *words)
    found = summary(tmp_path / "compare")
    assert abs(found["pde"]["risk"] - risk) < 1e-4
    assert abs(found["wasserstein_rate"] + 0.5) < 0.1 and abs(found["risk_rate"] + 0.5) < 0.25


def test_the_reference_measures_the_meshs_true_errors(tmp_path):
    """Against a linear unit's exact solution, `converge` must find the same errors."""
    words = ("converge", config("linear"), "--cells", "24,48")
    mirrorflow(*words, "-o", tmp_path / "exact")
    mirrorflow(
        *words, "-o", tmp_path / "traced", "--reference", "characteristics", "--points", 65536
    )
    assert summary(tmp_path / "traced")["density_reference"] == "characteristics"
    exact, traced = (table(tmp_path / name / "convergence.csv") for name in ("exact", "traced"))
    assert np.abs(traced["error_l1"] / exact["error_l1"] - 1).max() < 0.02
    doubt = summary(tmp_path / "traced")["reference_errors"]["risk"]
    assert np.abs(traced["error_risk"] - exact["error_risk"]).max() <= doubt < 1e-4


def test_a_reference_without_a_density_still_measures_the_risk(tmp_path):
    words = ("--cells", "16,32", "--reference", "characteristics", "--points", 4096)
    settings = {"unit.activation": "relu", "time.end": 1}
    mirrorflow("converge", SMALL, "-o", tmp_path, *words, settings=settings)
    found, levels = summary(tmp_path), table(tmp_path / "convergence.csv")
    assert found["density_reference"] == "successive levels"
    risk = summary(tmp_path / "reference")["final"]["risk"]
    assert np.array_equal(levels["error_risk"], np.abs(levels["risk"] - risk))


@pytest.mark.parametrize(
    ("words", "settings", "cause"),
    [
        (("--reference", "particles"), {}, {"code": "bad-option", "option": "reference"}),
        (
            ("--reference", "characteristics"),
            {"energy.temperature": 0.1},
            {"code": "option-conflict", "key": "energy.temperature"},
        ),
        (("--points", "64,128"), {}, {"code": "option-conflict", "option": "points"}),
        (
            ("--cells", "16,32"),
            {"scheme.method": "characteristics"},
            {"code": "option-conflict", "option": "cells"},
        ),
    ],
)
def test_converge_refuses_options_of_the_other_method(words, settings, cause, tmp_path):
    result = mirrorflow(
        "converge", SMALL, "-o", tmp_path / "out", *words, "--events", settings=settings, status=2
    )
    assert has_cause(result, cause) and not (tmp_path / "out").exists()
