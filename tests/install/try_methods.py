"""Runs every method of an installed program, whose libraries may be newer than the tests' own.

It needs only NumPy. MIRRORFLOW_BUILD names the prefix, and PYTHONPATH must hold tests/support.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np

from program import ROOT, config, history, mirrorflow, solve, summary
from reference_cases import assert_holds

REFERENCE = ROOT / "tests" / "reference"
PAPER, PAPERS_RISK = config("triangles-p2"), 0.4136
# Noise with each way to carry the drift, an interaction, three dimensions, and explicit points.
CASES = [
    "noise/annealing",
    "noise/cold-data",
    "noise/tilted",
    "trust/kuramoto",
    "dimensions/gaussian-3d",
    "characteristics/relu-p1.5",
]


def reference_cases(folder: Path) -> None:
    for name in CASES:
        assert_holds(REFERENCE / f"{name}.toml", folder / name)


def orders_and_picard(folder: Path) -> None:
    for key, value, bound in [
        ("scheme.order", 1, 1e-2),
        ("scheme.order", 2, 1e-3),
        ("scheme.order", 4, 1e-3),
        ("time.method", "picard", 1e-3),
        ("field.method", "direct", 1e-3),
    ]:
        rows = solve(PAPER, folder, {key: value, "mesh.cells": 160}, ranks=2)
        assert abs(rows["risk"][-1] - PAPERS_RISK) < bound, (key, value)


def steady_state(folder: Path) -> None:
    """The Gibbs variance is τ/λ."""
    settings = {"time.method": "steady", "energy.temperature": 0.25, "energy.weight_decay": 1}
    rows = solve(config("gaussian-decay"), folder, settings, ranks=2)
    assert abs(rows["var_1"][-1] - 0.25) < 1e-3


def implicit_points(folder: Path) -> None:
    """The steps are few, and a run that goes on from its earlier checkpoint repeats them."""
    case = REFERENCE / "characteristics" / "long.toml"
    settings = {"scheme.points": 256, "time.end": 1e6, "output.errors": False}
    settings |= {"output.frames": False, "checkpoint.steps": 40}
    rows = solve(case, folder / "whole", settings)
    work = summary(folder / "whole")
    assert work["implicit_steps"] > 0 and work["evaluations"] < 20_000, work
    shutil.copytree(folder / "whole", folder / "resumed")
    (folder / "resumed" / "checkpoint.previous.bin").replace(folder / "resumed" / "checkpoint.bin")
    mirrorflow("run", case, "-o", folder / "resumed", "--resume", settings=settings)
    assert np.array_equal(history(folder / "resumed")["risk"], rows["risk"])


def trainings(folder: Path) -> None:
    mirrorflow("train", PAPER, "-o", folder / "smd", "--width", 4000, ranks=2)
    assert abs(history(folder / "smd")["risk"][-1] - PAPERS_RISK) < 0.02
    mirrorflow("train", PAPER, "-o", folder / "lbfgs", "--width", 50, "--optimizer", "lbfgs")
    assert history(folder / "lbfgs")["risk"][-1] < PAPERS_RISK


def no_scratch_folder_is_left(folder: Path) -> None:
    mirrorflow("run", PAPER, "--dry-run", env={"TMPDIR": str(folder)})
    assert list(folder.iterdir()) == []


for check in (
    reference_cases,
    orders_and_picard,
    steady_state,
    implicit_points,
    trainings,
    no_scratch_folder_is_left,
):
    with tempfile.TemporaryDirectory() as scratch:
        check(Path(scratch))
    print(f"holds: {check.__name__.replace('_', ' ')}", flush=True)
