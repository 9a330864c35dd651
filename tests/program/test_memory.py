"""On the mesh, a run's peak memory stays under the figure that --dry-run gives."""

import os
import re

import numpy as np
import pytest

from program import mirrorflow, summary

pytestmark = pytest.mark.skipif(
    "ASAN_OPTIONS" in os.environ, reason="the sanitizer needs memory of its own"
)

CASE = """
[initial]
type = "gaussian"
std = 0.7
[mesh]
lower = -4
upper = 4
[time]
end = 1e-6
"""
DECAY = {"energy.weight_decay": 1}
NOISE = DECAY | {"energy.temperature": 0.3}
MIRROR = {"mesh.coordinates": "mirror", "potential.type": "norm-squared", "potential.p": 1.7}
DATA = {"unit.type": "ridge", "unit.activation": "tanh", "loss.type": "squared"}
DIRECT = DATA | {"field.method": "direct"}

# The settings, and the cells a side for one, two and three parameters. They are enough for the
# arrays and tables to outweigh the libraries, which every estimate allows for.
METHODS = {
    "order 1": (DECAY | {"scheme.order": 1}, [None, 1400, None]),
    "order 2": (DECAY, [200_000, 1400, 128]),
    "order 4": (DECAY | {"scheme.order": 4, "time.tolerance": 1e-4}, [200_000, 1200, None]),
    "mirror": (DECAY | MIRROR | {"scheme.order": 4, "field.method": "direct"}, [None, 600, 48]),
    "interaction": (DECAY | {"energy.interaction": "exp(-r^2)"}, [200_000, 768, 64]),
    "noise": (NOISE, [100_000, 400, 48]),
    "steady": (NOISE | {"time.method": "steady"}, [100_000, 600, 64]),
    "picard": (DATA | {"time.method": "picard"}, [None, 1200, None]),
    "direct sum": (DIRECT, [32_768, 192, 40]),
}


@pytest.mark.parametrize(
    ("name", "parameters"),
    [(name, d) for name, (_, cells) in METHODS.items() for d in (1, 2, 3) if cells[d - 1]],
)
def test_the_peak_is_under_the_dry_runs_figure(name, parameters, tmp_path):
    settings, cells = METHODS[name]
    settings = settings | {"model.parameters": parameters, "mesh.cells": cells[parameters - 1]}
    if "unit.type" in settings:
        inputs = np.random.default_rng(0).normal(size=(1200, parameters))
        rows = np.c_[inputs, np.sin(inputs.sum(axis=1))]
        np.savetxt(tmp_path / "rows.csv", rows, delimiter=",")
        settings |= {"data.type": "csv", "data.file": "rows.csv", "data.label": parameters + 1}
    case = tmp_path / "case.toml"
    case.write_text(CASE)
    said = mirrorflow("run", case, "--dry-run", settings=settings).stdout
    figure = 1e6 * float(re.search(r"about (\d+) MB a rank", said)[1])
    mirrorflow("run", case, "-o", tmp_path / "out", settings=settings)
    assert figure / 5 < summary(tmp_path / "out")["peak_memory_bytes"] < figure
