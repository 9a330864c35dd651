"""Points and trainings stay within the memory that --dry-run states, or are refused at once."""

import re
import subprocess

import numpy as np
import pytest

from particles import write_case
from program import ENVIRONMENT, command_line, config, mirrorflow, summary
from run_folder import has_cause

TRIANGLES = config("triangles-p1.5")
POINTS = {"scheme.method": "characteristics", "time.end": 0.01, "output.times": []}


def peak_and_bound(command, case, folder, *words, **options):
    text = mirrorflow(command, case, *words, "--dry-run", **options).stdout
    mirrorflow(command, case, *words, "-o", folder, **options)
    bound = float(re.search(r"at most about (\d+) MB", text)[1])
    return summary(folder)["peak_memory_bytes"] / 1e6, bound


def network(folder, rows, inputs):
    table = np.random.default_rng(0).normal(size=(rows, inputs + 1)).round(3)
    case = {
        "unit": {"type": "two-layer", "activation": "tanh"},
        "loss": {"type": "squared"},
        "initial": {"type": "gaussian"},
        "time": {"end": 0.01},
        "output": {"times": []},
    }
    return write_case(folder, case, table)


def test_the_frames_of_a_fine_mesh(tmp_path):
    """Tracing all the cells at once would take 2.5 GB."""
    settings = POINTS | {"mesh.cells": 2048, "time.end": 0, "field.quadrature": 2}
    peak, bound = peak_and_bound("run", TRIANGLES, tmp_path, settings=settings)
    assert summary(tmp_path)["density_traced_until"] == 0
    assert peak < min(bound, 600)


def test_many_points(tmp_path):
    settings = POINTS | {"scheme.points": 2**16, "scheme.scramblings": 2}
    peak, bound = peak_and_bound("run", network(tmp_path, 8, 14), tmp_path / "a", settings=settings)
    assert peak < bound


def test_many_rows_and_sets(tmp_path):
    settings = POINTS | {"scheme.points": 128, "scheme.scramblings": 128, "output.errors": False}
    case = network(tmp_path, 60000, 4)
    peak, bound = peak_and_bound("run", case, tmp_path / "a", settings=settings)
    assert peak < bound


@pytest.mark.parametrize(
    ("optimizer", "width", "updates", "settings"),
    [
        ("mirror", 200000, 2, {}),
        (
            "mirror",
            100000,
            2,
            {"energy.temperature": 0.1, "potential.type": "power", "potential.p": 3},
        ),
        ("adam", 200000, 2, {}),
        ("natural-gradient", 50000, 2, {}),
        ("lbfgs", 40000, 12, {"energy.weight_decay": 0.01}),
    ],
)
def test_a_wide_training(optimizer, width, updates, settings, tmp_path):
    words = ("--optimizer", optimizer, "--width", width, "--step", width * 0.01 / updates)
    case = network(tmp_path, 8, 14)
    peak, bound = peak_and_bound("train", case, tmp_path / "a", *words, settings=settings)
    assert bound / 4 < peak < bound


@pytest.mark.parametrize(
    "words",
    [
        ("train", "--width", 10**7, "--step", 1000),
        ("compare", "--widths", f"10,{10**7}", "--step", 0.1),
        ("sweep", "--vary", f"width=10,{10**7}", "--step", 0.1),
        ("run", "--set", f"scheme.points={2**23}"),
    ],
    ids=lambda words: words[0],
)
def test_what_cannot_fit_is_refused(words, tmp_path):
    """Each needs 80 GB or more, and may have 8."""
    case = network(tmp_path, 8, 98)
    line = command_line(words[0], case, *words[1:], "-o", tmp_path / "a", "--events")
    limited = ["prlimit", f"--as={8 * 10**9}", *line]
    result = subprocess.run(limited, env=ENVIRONMENT, capture_output=True, text=True, check=False)
    assert result.returncode == 2
    assert has_cause(result, {"code": "over-limit", "holder": "rank"})
    assert not (tmp_path / "a").exists()
