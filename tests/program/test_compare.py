"""Theorem 1, measured: finite ensembles approach the PDE as width^(-1/2)."""

import numpy as np
import pytest

from program import ROOT, codes, config, history, mirrorflow, summary, table
from run_folder import diagnostics_of, has_cause

SMALL = {"mesh.cells": 32, "time.end": 1, "output.frames": False}
LANGEVIN = """
potential = { type = "hypentropy" }
energy = { weight_decay = 0.5, temperature = 0.2, interaction = "exp(-r^2)" }
initial = { type = "gaussian", mean = [1, 0], std = 0.3 }
mesh = { cells = 64 }
time = { end = 0.5 }
"""


def compare(folder, *words, case=None, settings=SMALL, **options):
    case = case or config("triangles-p2")
    return mirrorflow("compare", case, "-o", folder, *words, settings=settings, **options)


@pytest.mark.parametrize("name", ["triangles-p2", "triangles-p1.5-mirror"])
def test_the_errors_fall_at_the_rate_of_one_half(tmp_path, name):
    words = ["--widths", "100,400,1600", "--seeds", 64, "--step", 4]
    compare(
        tmp_path, *words, case=config(name), settings={"mesh.cells": 256, "output.frames": False}
    )
    found = summary(tmp_path)
    assert -0.6 < found["risk_rate"] < -0.4
    assert -0.6 < found["wasserstein_rate"] < -0.4
    assert found["warnings"] == []

    rows, members = table(tmp_path / "comparison.csv"), table(tmp_path / "members.csv")
    errors = np.sqrt(np.mean(members["risk_error"].reshape(3, 64) ** 2, axis=1))
    assert rows["risk_error"] == pytest.approx(errors)
    slope = np.polyfit(np.log(rows["width"]), np.log(errors), 1)[0]
    assert found["risk_rate"] == pytest.approx(slope)
    assert found["risk_rate_interval"][0] < slope < found["risk_rate_interval"][1]


def test_langevin_dynamics_approach_the_pde_with_diffusion(tmp_path):
    case = tmp_path / "case.toml"
    case.write_text(LANGEVIN)
    compare(tmp_path / "out", "--widths", "50,200,800", "--seeds", 64, case=case, settings={})
    found = summary(tmp_path / "out")
    assert -0.6 < found["wasserstein_rate"] < -0.4
    assert -0.6 < found["potential_energy_rate"] < -0.4
    assert found["risk_rate"] is None


def test_a_member_is_the_training_with_its_width_and_seed(tmp_path):
    compare(tmp_path / "all", "--widths", 70, "--seeds", 2, "--seed", 5, "--batch", 2)
    words = ["--width", 70, "--seed", 6, "--batch", 2, "-o", tmp_path / "one"]
    mirrorflow("train", config("triangles-p2"), *words, settings=SMALL)
    error = history(tmp_path / "one")["risk"][-1] - history(tmp_path / "all/pde")["risk"][-1]
    assert table(tmp_path / "all/members.csv")["risk_error"][1] == pytest.approx(error, abs=1e-7)
    assert summary(tmp_path / "all")["risk_rate"] is None


def test_a_coarse_mesh_is_warned_of(tmp_path):
    result = compare(tmp_path, "--widths", "100,1600", "--seeds", 2, "--events")
    told = [each for each in diagnostics_of(result) if each["code"] == "rough-limit"]
    assert told and not told[0]["on_points"] and "rough-limit" in codes(tmp_path)


@pytest.mark.parametrize(
    ("parameters", "temperature", "end"), [(1, 0.1, 1), (2, 0.1, 1), (2, 0, 9), (30, 0, 1)]
)
def test_the_limit_chooses_its_own_numerics(parameters, temperature, end, tmp_path):
    """An Ornstein-Uhlenbeck process, which without noise is soon too thin for any mesh."""
    case = tmp_path / "case.toml"
    case.write_text('initial = { type = "gaussian", mean = 1 }\nenergy.weight_decay = 1')
    settings = {"model.parameters": parameters, "energy.temperature": temperature, "time.end": end}
    line = (tmp_path / "out", "--widths", "100,400", "--resume")
    compare(*line, "--seeds", 2, case=case, settings=settings)
    assert "4 already finished" in compare(*line, case=case, settings=settings, ranks=2).stdout
    square = temperature + (2 - temperature) * np.exp(-2 * end)
    found = summary(tmp_path / "out")
    assert found["pde"]["potential_energy"] == pytest.approx(parameters * square / 2, rel=1e-3)
    assert found["warnings"] == []


def test_stopping_resuming_and_other_ranks_change_nothing(tmp_path):
    words = ["--widths", "50,100", "--seeds", 4]
    compare(tmp_path / "whole", *words)
    out = tmp_path / "parts"
    compare(out, *words, "--resume", "--max-wall-time", 0, status=75)
    assert summary(out)["status"] == "stopped"
    compare(out, "--widths", 50, "--seeds", 3, "--resume")
    # Stopped among the ensembles, of which the widest would take hours.
    wide = ["--widths", "50,1000000", "--seeds", 3, "--max-wall-time", 2]
    compare(out, *wide, "--resume", status=75)
    assert "5 to train, 3 already finished" in compare(out, *words, "--resume", ranks=3).stdout
    for name in ["risk_error", "wasserstein"]:
        expected = table(tmp_path / "whole/members.csv")[name]
        assert table(out / "members.csv")[name] == pytest.approx(expected, abs=1e-10)

    before = (out / "summary.json").read_text()
    assert has_cause(
        compare(out, "--step", 2, "--resume", "--events", status=2),
        {"code": "other-case", "key": "--step"},
    )
    later = {**SMALL, "time.end": 2}
    longer = compare(out, "--resume", "--events", settings=later, status=2)
    assert has_cause(longer, {"code": "other-case", "key": "time.end"})
    tiny = {**SMALL, "mesh.cells": 6}
    refused = compare(out, "--overwrite", "--events", settings=tiny, status=2)
    assert has_cause(refused, {"code": "bad-mesh", "key": "mesh.cells"})
    assert (out / "summary.json").read_text() == before


def test_the_limits_energy_follows_a_cooling_schedule_under_a_learning_rate(tmp_path):
    case = tmp_path / "case.toml"
    case.write_text(
        """
        model.parameters = 1
        energy = { weight_decay = 0.5, temperature = "0.3 - 0.2*t" }
        initial = { type = "gaussian", mean = 1, std = 0.3 }
        time = { end = 1, learning_rate = 2 }
        """
    )
    compare(tmp_path / "out", "--widths", "20,40", "--seeds", 2, case=case, settings={})
    # The second moment m obeys m' = 2 (2 temperature - m), and the energy is m / 4.
    moment = 0.8 - 0.4 + (1.09 - 0.8) * np.exp(-2)
    found = summary(tmp_path / "out")["pde"]["potential_energy"]
    assert found == pytest.approx(moment / 4, rel=1e-3)


def test_a_limit_on_given_cells_widens_a_chosen_box_that_its_mass_meets(tmp_path):
    case = ROOT / "tests" / "support" / "smeared-drift.toml"
    words = ("--widths", "20,40", "--seeds", 2)
    compare(tmp_path / "out", *words, case=case, settings={"mesh.cells": 40})
    assert summary(tmp_path / "out")["pde"]["potential_energy"] == pytest.approx(-3, abs=1e-4)
    fine, coarse = (summary(tmp_path / "out" / name)["identity"] for name in ("pde", "pde-coarse"))
    assert fine["mesh.upper"] == coarse["mesh.upper"]


def test_the_stored_case_has_the_coordinates_that_the_limit_chose(tmp_path):
    words = ("--widths", "10,20", "--seeds", 2)
    settings = {"mesh": {}, "mesh.cells": 24, "potential.p": 1.15, "output.frames": False}
    compare(tmp_path / "out", *words, case=config("triangles-p1.5"), settings=settings)
    assert summary(tmp_path / "out" / "pde")["identity"]["mesh.coordinates"] == '"mirror"'
    stored = tmp_path / "out" / "case.toml"
    compare(tmp_path / "again", *words, case=stored, settings={})
    assert summary(tmp_path / "again")["pde"] == summary(tmp_path / "out")["pde"]
    compare(tmp_path / "out", *words, "--resume", case=stored, settings={})
    compare(tmp_path / "out", *words, "--resume", case=config("triangles-p1.5"), settings=settings)
