"""The example cases against the method of characteristics, and what every run must keep."""

import json

import numpy as np
import pytest

from mirrorflow import load
from program import ROOT, config, solve, summary

REFERENCES = ROOT / "tests" / "reference"
NAMES = sorted(path.name.removesuffix(".expected.json") for path in REFERENCES.glob("*.json"))
EXAMPLES = sorted(path.stem for path in (ROOT / "configs").glob("*.toml"))


def upper_mass(folder):
    """A cell that the axis cuts counts by half."""
    frame = load(folder).frames[-1]
    side = np.sign(frame.centres[..., 1].round(12))
    return np.sum(frame["density"] * frame.volumes * (1 + side) / 2)


@pytest.mark.parametrize("name", NAMES)
def test_matches_the_reference_values(name, tmp_path):
    rows = json.loads((REFERENCES / f"{name}.expected.json").read_text())["rows"]
    history = solve(config(name), tmp_path)
    for row in rows:
        (found,) = history[history["time"] == row["time"]]
        assert found["risk"] == pytest.approx(row["risk"], abs=2e-4)
        for d in "12":
            assert found[f"mean_{d}"] == pytest.approx(row[f"mean_{d}"], abs=1e-3)
            assert found[f"var_{d}"] == pytest.approx(row[f"var_{d}"], rel=0.02)
    assert np.all(abs(history["mass"] - 1) <= 1e-12)
    assert np.all(history["min_density"] >= 0)
    assert np.all(np.diff(history["risk"]) <= 0)
    assert summary(tmp_path)["warnings"] == []


@pytest.mark.parametrize("cells", [512, 511])
def test_mass_crosses_the_axes_at_p_one_and_a_half(cells, tmp_path):
    settings = {"mesh.cells": cells, "output.frames": True, "output.fields": ["density"]}
    solve(config("triangles-p1.5"), tmp_path, settings)
    assert upper_mass(tmp_path) == pytest.approx(0.546, abs=0.003)


@pytest.mark.parametrize("name", ["triangles-p2", "triangles-p1.5", "triangles-p1.5-mirror"])
def test_the_risk_falls_by_the_integrated_dissipation(name, tmp_path):
    gaps = []
    for cells in (64, 128, 256):
        history = solve(config(name), tmp_path, {"mesh.cells": cells})
        fall = history["risk"][0] - history["risk"][-1]
        gaps.append(abs(np.trapezoid(history["dissipation"], history["time"]) / fall - 1))
    assert gaps[1] < 0.7 * gaps[0]
    assert gaps[2] < min(0.7 * gaps[1], 0.02)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("triangles-p2", {"mesh.cells": [97, 61]}),
        ("triangles-p1.5", {"mesh.cells": [200, 190]}),
        ("logistic-power3", {"mesh.cells": [97, 61], "scheme.order": 4, "time.end": 1}),
        ("disc", {"mesh.cells": [41, 37], "time.end": 0.1, "mesh.boundary": "periodic"}),
    ],
)
def test_the_history_is_the_same_on_any_number_of_ranks(name, settings, tmp_path):
    serial = solve(config(name), tmp_path, settings)
    for ranks in (2, 3, 4):
        parallel = solve(config(name), tmp_path, settings, ranks=ranks)
        for column in serial.dtype.names:
            assert parallel[column] == pytest.approx(serial[column], rel=0, abs=1e-12), column


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_example_runs(name, tmp_path):
    history = solve(config(name), tmp_path, {"mesh.cells": 40, "output.frames": True})
    assert all(np.all(np.isfinite(history[column])) for column in history.dtype.names)
    assert np.all(abs(history["mass"] - 1) <= 1e-10)
    assert history["energy"][-1] < history["energy"][0] or name in ("rotation", "swirl")


def test_a_unit_with_kinks_is_summed_directly_and_says_so(tmp_path):
    solve(config("relu-huber"), tmp_path, {"mesh.cells": 40, "time.end": 0.1})
    field = summary(tmp_path)["field"]
    assert (field["method"], field["error"]) == ("direct", 0)
    assert "kinks" in field["reason"]


def test_picard_and_marching_meet_under_refinement(tmp_path):
    gaps = []
    for cells in (128, 256, 512):  # on coarser meshes both take the same few steps
        settings = {"mesh.cells": cells, "time.end": 1.5}
        march = solve(config("shannon"), tmp_path, settings)
        picard = solve(config("shannon"), tmp_path, {**settings, "time.method": "picard"})
        gaps.append(max(abs(march[c][-1] - picard[c][-1]) for c in ("risk", "mean_1", "var_2")))
        residuals = summary(tmp_path)["picard_residuals"]
        assert residuals[0] > 1e-3
        assert residuals[-1] <= 1e-9
    assert gaps[2] < gaps[1] / 2.5 < gaps[0] / 6
    assert gaps[2] < 1e-4
