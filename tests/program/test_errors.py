"""A run is right, or says that it is not: stated errors, step control, monitors and solves."""

import json
import re

import numpy as np
import pytest

from program import ROOT, config, mirrorflow, solve, summary, table
from reference_cases import assert_holds, cases_in
from run_folder import has_cause

TRUST = ROOT / "tests" / "reference" / "trust"


@pytest.mark.parametrize("case", cases_in("trust"), ids=lambda case: case.stem)
def test_a_hard_case_is_right_or_says_that_it_is_not(case, tmp_path):
    assert_holds(case, tmp_path)


def test_the_console_ends_with_the_risk_and_its_error(tmp_path):
    settings = {"mesh.cells": 128, "output.frames": False}
    result = mirrorflow("run", config("triangles-p2"), "-o", tmp_path, settings=settings)
    value, error = map(
        float, re.search(r"^risk +(\S+) ± (\S+)$", result.stdout, re.MULTILINE).groups()
    )
    stated = summary(tmp_path)["errors"]["risk"]
    assert abs(value - 0.41360237) <= error
    assert stated <= error <= 2 * stated
    assert table(tmp_path / "errors.csv")["risk"][-1] == stated


def contracting_gaussian(folder, settings):
    """Weight decay alone shrinks each deviation by exp(-t). Returns the exact entropy."""
    (folder / "case.toml").write_text("""
        energy.weight_decay = 1
        initial = { type = "gaussian", mean = [0.4, -0.3], std = [0.8, 0.6] }
        scheme.order = 4
        time.end = 0.3
    """)
    solve(folder / "case.toml", folder / "out", settings)
    return np.log(2 * np.pi * np.e * 0.8 * 0.6) - 2 * 0.3


@pytest.mark.parametrize("grading", [1, 4])
def test_the_entropy_is_of_order_4_without_noise(grading, tmp_path):
    def error(cells):
        settings = {"mesh.cells": cells, "mesh.lower": -6, "mesh.upper": 6, "mesh.grading": grading}
        exact = contracting_gaussian(tmp_path, settings | {"output.errors": False})
        return abs(summary(tmp_path / "out")["final"]["entropy"] - exact)

    assert error(192) < error(96) / 2**3.7


@pytest.mark.parametrize("cells", [48, 320], ids=["by a finer mesh", "by coarser ones"])
def test_a_bound_at_order_4_is_close_to_the_true_error(cells, tmp_path):
    exact = contracting_gaussian(tmp_path, {"mesh.cells": cells})
    found = summary(tmp_path / "out")
    for name, value in (("entropy", exact), ("var_1", 0.64 * np.exp(-0.6))):
        error = abs(found["final"][name] - value)
        assert error <= found["errors"][name] <= 6 * error


def test_errors_can_be_turned_off(tmp_path):
    solve(config("shannon"), tmp_path, {"mesh.cells": 32, "output.errors": False})
    assert "errors" not in summary(tmp_path) and not (tmp_path / "errors.csv").exists()
    assert summary(tmp_path)["phase_seconds"]["errors"] == 0


@pytest.mark.parametrize(("name", "ranks"), [("shannon", 1), ("shannon", 3), ("gaussian-decay", 2)])
def test_a_resumed_run_states_the_same_errors(name, ranks, tmp_path):
    settings = {"mesh.cells": 48, "output.frames": False}
    solve(config(name), tmp_path / "whole", settings)
    words = ("run", config(name), "-o", tmp_path / "parts")
    mirrorflow(*words, "--max-wall-time", "1e-6", settings=settings, status=75)
    mirrorflow(*words, "--resume", settings=settings, ranks=ranks)
    errors = summary(tmp_path / "whole")["errors"]
    assert errors["var_1"] > 0
    assert summary(tmp_path / "parts")["errors"] == errors


@pytest.mark.parametrize("drift", ["auto", "transport"])
def test_the_tolerance_governs_the_error_in_time(drift, tmp_path):
    """On N cells the heat equation's mode decays at the rate (2 sin(h/2) / h)², h = 2π/N."""
    rate = (2 * np.sin(np.pi / 16) / (np.pi / 8)) ** 2
    for tolerance in (1e-3, 1e-5):
        settings = {"mesh.cells": 16, "time.tolerance": tolerance, "scheme.drift": drift}
        settings |= {"scheme.order": 2}
        means = solve(TRUST / "heat.toml", tmp_path, settings)["mean_1"]
        error = abs(means[-1] / means[0] - np.exp(-3 * rate))
        assert tolerance / 300 < error < tolerance


@pytest.mark.parametrize("order", [1, 2, 4])
def test_a_lull_is_not_steady_and_a_short_pulse_is_not_skipped(order, tmp_path):
    settings = {
        "velocity.v1": "(t > 7 && t < 7.001) ? 500 : 0",
        "time.steady_tolerance": 1e-6,
        "scheme.order": order,
    }
    history = solve(TRUST / "pulse.toml", tmp_path, settings)
    assert history["mean_1"][-1] == pytest.approx(0.5, abs=2e-3)


@pytest.mark.parametrize(
    ("case", "settings", "words"),
    [
        ("thin", {"mesh.cells": 48, "time.end": 100}, ["thinner than a cell", "mesh.cells"]),
        ("blow-up", {}, ["collapse in finite time", "time.end"]),
        ("pulse", {"mesh.upper": [1.5, 2]}, ["closed walls", "mesh.upper"]),
        (
            "study-near-l1",
            {"mesh.cells": 48, "mesh.grading": 1, "mesh.coordinates": "primal"},
            ['coordinates = "mirror"'],
        ),
        ("resolved", {"mesh.cells": 12}, ["mesh.cells"]),
        ("resolved", {"mesh.cells": 48, "energy.confinement": "theta1 > 0.3"}, ["jump"]),
    ],
)
def test_a_monitors_words_name_the_cause_and_it_withholds_the_errors(
    case, settings, words, tmp_path
):
    solve(TRUST / f"{case}.toml", tmp_path, settings)
    found = summary(tmp_path)
    assert any(all(word in text for word in words) for text in found["warnings"]), found["warnings"]
    assert set(found["errors"].values()) == {None}


def test_the_energy_must_fall_as_the_dissipation_says(tmp_path):
    """At p = 10 the point of rest lies within one cell of ω = 0."""
    settings = {
        "potential.type": "norm-squared",
        "potential.p": 10,
        "mesh.coordinates": "mirror",
        "mesh.grading": 1,
        "mesh.cells": 64,
        "time.end": 50,
    }
    solve(TRUST / "resolved.toml", tmp_path, {**settings, "energy.weight_decay": 0.1})
    found = summary(tmp_path)
    assert found["warnings"] and found["errors"]["risk"] is None


def test_bounds_are_kept_for_the_time_before_the_density_grew_thin(tmp_path):
    solve(TRUST / "thin.toml", tmp_path, {"mesh.cells": 64, "time.end": 100})
    rows = table(tmp_path / "errors.csv")
    early = rows["time"] < summary(tmp_path)["unresolved_from"]
    assert early.sum() > 2 and np.all(rows["risk"][early] > 0)
    assert np.isnan(rows["risk"][-1])


@pytest.mark.parametrize("mean", [0.0, 0.0625, 0.33])
@pytest.mark.parametrize("deviation", [1e-6, 0.02, 0.07])
def test_a_narrow_start_keeps_its_mean_and_what_it_can_of_its_variance(mean, deviation, tmp_path):
    settings = {"initial.mean": [mean, 0.21], "initial.std": deviation, "time.end": 0}
    (row,) = solve(TRUST / "point-start.toml", tmp_path, settings)
    width = 8 / 64
    share = (mean / width - 0.5) % 1
    least = share * (1 - share) * width**2  # of two cells with that mean
    assert row["mass"] == pytest.approx(1, abs=1e-13)
    assert row["mean_1"] == pytest.approx(mean, abs=1e-6)
    assert row["var_1"] == pytest.approx(max(deviation**2, least), rel=0.1, abs=1e-6)


@pytest.mark.parametrize(
    "options",
    ["-ksp_type cg", "-ksp_type bcgs", "-ksp_type preonly -pc_type lu", "-ksp_rtol 0.01"],
)
def test_another_linear_solver_gives_the_same_answer(options, tmp_path):
    settings = {"mesh.cells": 32, "time.end": 1, "output.errors": False}
    usual = solve(config("gibbs"), tmp_path, settings)
    other = solve(config("gibbs"), tmp_path, settings, petsc=options.split())
    assert other["energy"] == pytest.approx(usual["energy"], abs=1e-7)


@pytest.mark.parametrize(
    "options",
    [
        "-ksp_type preonly -ksp_initial_guess_nonzero 0 -pc_type jacobi",
        "-ksp_convergence_test skip -ksp_max_it 1 -pc_type none",
        "-snes_type ksponly -ksp_rtol 0.5",
    ],
)
def test_options_that_leave_a_system_unsolved_end_the_run(options, tmp_path):
    words = ("run", config("gibbs"), "-o", tmp_path, "--set=scheme.order=2")
    result = mirrorflow(*words, "--events", petsc=options.split(), status=1)
    assert has_cause(result, {"code": "diffusion-unsolved"})


def converge(case, folder, *words, settings=None, **options):
    settings = {"output.frames": False, **(settings or {})}
    return mirrorflow("converge", case, "-o", folder, *words, settings=settings, **options)


def test_a_target_chooses_the_levels(tmp_path):
    exact = json.loads((TRUST / "resolved.expected.json").read_text())["rows"][0]["risk"][0]
    converge(TRUST / "resolved.toml", tmp_path, "--target", "2e-6")
    found = summary(tmp_path)
    assert found["target_met"] and found["warnings"] == [] and len(found["levels"]) > 3
    # The reference is itself good to about 1e-6.
    assert abs(found["extrapolated_risk"] - exact) - 1e-6 <= found["risk_uncertainty"] <= 2e-6


def test_a_target_that_the_box_rules_out_is_an_error(tmp_path):
    result = converge(
        TRUST / "study-in-a-tight-box.toml", tmp_path, "--target", "1e-6", "--events", status=1
    )
    assert has_cause(result, {"code": "out-of-reach", "cure_key": "mesh.lower"})
    assert not summary(tmp_path)["target_met"]


@pytest.mark.parametrize("settings", [{}, {"time.max_step": 0.5}, {"output.interval": 0.25}])
def test_a_study_refines_the_step_with_the_mesh(settings, tmp_path):
    converge(
        TRUST / "study-from-the-prior.toml", tmp_path, "--cells", "16,32,64", settings=settings
    )
    steps = table(tmp_path / "convergence.csv")["steps"]
    assert np.all(steps[1:] >= 1.6 * steps[:-1])


@pytest.mark.parametrize("order", [2, 4])
def test_an_axis_of_few_cells_counts_in_what_is_summed_over_it(order, tmp_path):
    """The density is uniform on [0, 1] along θ₂, which has 4 cells."""
    settings = {"scheme.order": order, "output.observe.cube": "theta2^3"}
    solve(config("kuramoto"), tmp_path, settings)
    found = summary(tmp_path)
    for name, exact in (("var_2", 1 / 12), ("cube", 1 / 4)):
        assert abs(found["final"][name] - exact) <= found["errors"][name] < 0.03, name
    assert found["errors"]["var_1"] < 1e-3
