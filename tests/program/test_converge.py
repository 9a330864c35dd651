"""Observed orders, extrapolation and what `converge` says about them."""

import numpy as np
import pytest

from program import ROOT, config, mirrorflow, solve, summary, table
from run_folder import has_cause

LEAST = {1: 0.9, 2: 1.85, 4: 3.7}
MIRROR_P = {"potential.type": "norm-squared", "potential.p": 1.5}


def study(name, folder, levels, settings=None, *words, option="--cells", **options):
    settings = {"output.frames": False, **(settings or {})}
    words = ("converge", config(name), option, levels, "-o", folder, *words)
    mirrorflow(*words, settings=settings, **options)
    return table(folder / "convergence.csv")


@pytest.mark.parametrize("signs", [(1, 1), (1, -1), (-1, 1), (-1, -1)])
@pytest.mark.parametrize("order", [1, 2, 4])
def test_order_on_the_linear_unit(order, signs, tmp_path):
    settings = {
        "scheme.order": order,
        "data.components[0].mean": [signs[0], 0.6 * signs[1]],
        "data.components[1].mean": [-0.7 * signs[0], -0.8 * signs[1]],
        "initial.mean": [-0.4 * signs[0], -0.3 * signs[1]],
    }
    rows = study("linear", tmp_path, "128,256", settings)
    assert rows["order_l1"][-1] >= LEAST[order]


def test_the_linear_units_risk_is_the_closed_form(tmp_path):
    means = np.array([[1, 0.6], [-0.7, -0.8]])
    pull, gram = (means[0] - means[1]) / 2, means.T @ means / 2 + 0.25 * np.eye(2)
    best = np.linalg.solve(gram, pull)
    rates, axes = np.linalg.eigh(gram)
    mean = best + axes @ (np.exp(-rates) * (axes.T @ ([-0.4, -0.3] - best)))
    rows = study("linear", tmp_path, "48,64,96", {"scheme.order": 4}, ranks=3)
    risk = 0.5 - pull @ mean + mean @ gram @ mean / 2
    assert summary(tmp_path)["exact_risk"] == pytest.approx(risk, abs=1e-10)
    assert rows["error_risk"] == pytest.approx(abs(rows["risk"] - risk), abs=1e-10)


@pytest.mark.parametrize(("order", "cells"), [(1, "128,256"), (2, "64,128"), (4, "48,96")])
def test_order_on_the_swirl(order, cells, tmp_path):
    rows = study("swirl", tmp_path, cells, {"scheme.order": order})
    assert rows["order_l1"][-1] >= LEAST[order]


@pytest.mark.parametrize("order", [1, 2, 4])
def test_self_convergence_on_the_papers_case(order, tmp_path):
    rows = study("triangles-p2", tmp_path, "64,128,256", {"scheme.order": order, "time.end": 1})
    assert np.isnan(rows["error_l1"][0])
    assert rows["order_l1"][-1] >= LEAST[order]


@pytest.mark.parametrize("limiter", ["minmod", "van-leer", "koren", "none"])
def test_order_of_the_other_limiters(limiter, tmp_path):
    rows = study("linear", tmp_path, "256,512", {"scheme.limiter": limiter, "time.end": 0.5})
    assert rows["order_l1"][-1] >= LEAST[2]


@pytest.mark.parametrize("order", [2, 4])
def test_a_graded_mesh_keeps_the_order(order, tmp_path):
    rows = study("linear", tmp_path, "96,192", {"mesh.grading": 4, "scheme.order": order})
    assert rows["order_l1"][-1] >= LEAST[order]


@pytest.mark.parametrize("order", [2, 4])
def test_a_periodic_mesh_against_the_users_formula(order, tmp_path):
    wave = "2 + sin(2 * pi * (theta1 - {0})) * cos(2 * pi * (theta2 + {0} / 2))"
    settings = {
        "velocity.type": "constant",
        "velocity.value": [1, -0.5],
        "initial.density": wave.format(0),
        "mesh.boundary": "periodic",
        "time.end": 0.7,
        "scheme.order": order,
    }
    known = study("swirl", tmp_path / "known", "64,128", settings)
    given = study(
        "swirl",
        tmp_path / "given",
        "64,128",
        {**settings, "exact.density": wave.format("t")},
        ranks=2,
    )
    assert summary(tmp_path / "given")["reference"] == "exact.density"
    assert given["error_l1"] == pytest.approx(known["error_l1"], rel=1e-6)
    assert given["order_l1"][-1] >= LEAST[order]


@pytest.mark.parametrize(("coordinates", "size"), [("primal", 3.2), ("mirror", 7.5)])
def test_the_linear_unit_crosses_the_axes_at_p_one_and_a_half(coordinates, size, tmp_path):
    box = {"mesh.coordinates": coordinates, "mesh.lower": -size, "mesh.upper": size}
    rows = study("linear", tmp_path, "64,128,256,512", {**MIRROR_P, **box, "time.end": 2})
    # π has square-root cusps on the axes' images, so the order is near 1 on either mesh.
    assert np.all(rows["order_l1"][1:3] > 0.8) and rows["order_l1"][3] > 0.5
    assert rows["error_l1"][-1] < 0.03
    assert rows["error_risk"][-1] < 1e-4
    assert rows["error_risk"][2] < rows["error_risk"][0] / 4


@pytest.mark.parametrize("integrator", ["auto", "runge-kutta"])
def test_few_steps_are_refined_in_proportion(integrator, tmp_path):
    settings = {"time.end": 1, "scheme.integrator": integrator}
    rows = study("triangles-p2", tmp_path, "50,100,200,400", settings)
    assert list(rows["steps"] / rows["steps"][0]) == [1, 2, 4, 8]
    assert rows["order_l1"][-1] >= LEAST[2]


def test_the_mirror_mesh_has_a_risk_of_second_order(tmp_path):
    rows = study("triangles-p1.5-mirror", tmp_path, "128,256,512")
    errors = rows["risk"] - 0.4117793
    assert np.all(np.log2(errors[:-1] / errors[1:]) >= 1.8)
    found = summary(tmp_path)
    assert abs(found["extrapolated_risk"] - 0.4117793) <= found["risk_uncertainty"]


@pytest.mark.parametrize(("order", "widest"), [(2, 2e-4), (4, 2e-5)])
def test_the_uncertainty_covers_the_true_risk(order, widest, tmp_path):
    rows = study("triangles-p2", tmp_path, "64,128,256", {"scheme.order": order})
    found = summary(tmp_path)
    assert abs(found["extrapolated_risk"] - 0.41360237) <= found["risk_uncertainty"] < widest
    assert order == 2 or abs(rows["risk"][-1] - 0.4136024) < 1e-6


@pytest.mark.parametrize("order", [1, 2, 4])
def test_the_time_step_study(order, tmp_path):
    settings = {"scheme.order": order, "scheme.limiter": "none", "mesh.cells": 64}
    rows = study("linear", tmp_path, "2,4,8", settings, option="--substeps")
    assert summary(tmp_path)["study"] == "time"
    assert rows["order_risk"][-1] == pytest.approx(order, rel=0.1)


@pytest.mark.parametrize("order", [1, 2, 4])
def test_the_slotted_cylinder_at_the_largest_step(order, tmp_path):
    settings = {"scheme.order": order, "scheme.cfl": 1, "mesh.cells": 80}
    history = solve(config("rotation"), tmp_path, settings)
    assert np.all(history["min_density"] >= 0)
    assert np.all(abs(history["mass"] - 1) <= 1e-12)


def test_coarse_levels_are_called_out(tmp_path):
    study("shannon", tmp_path, "8,12,16")
    found = summary(tmp_path)
    assert not found["asymptotic"]
    assert {"finest-level-in-doubt", "no-order", "low-order", "levels-disagree"} & {
        each["code"] for each in found["diagnostics"]
    }


def test_a_chosen_box_that_the_mass_meets_is_widened_for_all_levels(tmp_path):
    case = ROOT / "tests" / "support" / "smeared-drift.toml"
    mirrorflow("converge", case, "-o", tmp_path / "whole")
    found = summary(tmp_path / "whole")
    assert abs(found["extrapolated_energy"] + 3) <= found["energy_uncertainty"] < 1e-6
    walls = {summary(tmp_path / "whole" / n)["identity"]["mesh.upper"] for n in found["levels"]}
    assert len(walls) == 1

    line = ("converge", case, "-o", tmp_path / "parts", "--resume")
    for _ in range(3):
        mirrorflow(*line, "--max-wall-time", "0.000001", status=75)
    mirrorflow(*line)
    assert summary(tmp_path / "parts")["extrapolated_energy"] == found["extrapolated_energy"]


def test_a_cusp_that_no_primal_mesh_resolves_moves_the_study_to_the_mirror_mesh(tmp_path):
    settings = {"mesh": {}, "potential.p": 1.15}
    study("triangles-p1.5", tmp_path / "study", "32,64,128", settings)
    found = summary(tmp_path / "study")
    points = {"scheme.method": "characteristics", "scheme.points": 1024, "output.errors": False}
    risk = solve(config("triangles-p1.5"), tmp_path / "points", settings | points)["risk"][-1]
    assert abs(found["extrapolated_risk"] - risk) <= found["risk_uncertainty"]
    for name in found["levels"]:
        assert summary(tmp_path / "study" / name)["identity"]["mesh.coordinates"] == '"mirror"'


def test_resuming_keeps_finished_levels_and_adds_new_ones(tmp_path):
    whole = study("shannon", tmp_path / "whole", "24,32,48")
    folder = tmp_path / "parts"
    study("shannon", folder, "24,32")
    written = (folder / "cells-32" / "history.csv").stat().st_mtime_ns
    study("shannon", folder, "24,32,48", {}, "--resume", "--max-wall-time", "0.000001", status=75)
    parts = study("shannon", folder, "24,32,48", {}, "--resume")
    assert (folder / "cells-32" / "history.csv").stat().st_mtime_ns == written
    for column in ("error_l1", "order_l1", "risk"):
        np.testing.assert_array_equal(parts[column], whole[column])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (
            ["--cells", "16,32", "--substeps", "1,2"],
            {"code": "option-conflict", "option": "cells"},
        ),
        (["--cells", "64"], {"code": "bad-option", "rule": "two or more levels"}),
        (["--cells", "64,64"], {"code": "bad-option", "rule": "two or more levels"}),
        (["--cells", "2,64"], {"code": "bad-option", "option": "cells", "lowest": 4}),
        (["--cells", "32,x"], {"code": "bad-option", "option": "cells", "value": "x"}),
        (
            ["--cells", "16,32", "--set", "exact.density='0'"],
            {"code": "undefined-value", "exact": "exact.density"},
        ),
    ],
)
def test_bad_input_costs_no_earlier_results(words, cause, tmp_path):
    study("linear", tmp_path, "16,32")
    before = (tmp_path / "convergence.csv").read_text()
    result = mirrorflow(
        "converge", config("linear"), "-o", tmp_path, "--overwrite", *words, "--events", status=2
    )
    assert has_cause(result, cause)
    assert (tmp_path / "convergence.csv").read_text() == before
