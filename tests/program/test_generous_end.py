"""With a stopping rule, a time.end that is never reached has no bearing on the answer."""

import json
import re

import numpy as np
import pytest

from program import config, history, mirrorflow, solve, summary
from run_folder import has_cause

STOP = {"time.stop_risk": 0.45, "mesh.cells": 64}
CASES = {
    "rest": ("gibbs", {"mesh.cells": 32}),
    "rest in the upwind scheme": ("gibbs", {"mesh.cells": 32, "scheme.drift": "transport"}),
    "risk": ("triangles-p2", STOP),
    "longest step": ("triangles-p2", STOP | {"time.max_step": 0.1}),
    "learning rate": ("triangles-p2", STOP | {"time.learning_rate": "1 + exp(-t)"}),
    "jumps": ("triangles-p2", STOP | {"energy.weight_decay": "t < 0.7 ? 0 : (t < 0.8 ? 1 : 0)"}),
    "pulse": ("triangles-p2", STOP | {"energy.weight_decay": "exp(-400 * (t - 1.5)^2)"}),
    "rest after a pulse": (
        "gibbs",
        {"mesh.cells": 32, "energy.temperature": "0.5 + 0.1 * exp(-(t - 60)^2)"},
    ),
    "points": ("triangles-p2", STOP | {"scheme.method": "characteristics", "scheme.points": 1024}),
}


@pytest.mark.parametrize("name", CASES)
def test_the_run_ends_where_it_would_with_a_near_end(name, tmp_path):
    case, settings = CASES[name]
    settings = settings | {"output.times": [0.5, 1]}
    near = solve(config(case), tmp_path, settings | {"time.end": 1000})
    far = solve(config(case), tmp_path, settings | {"time.end": 1e13})
    assert {0.5, 1} < set(far["time"])
    assert far["time"][-1] == pytest.approx(near["time"][-1], rel=0.03 if "rest" in name else 1e-4)
    for column in ("energy", "var_1"):
        assert far[column][-1] == pytest.approx(near[column][-1], rel=1e-4)
    assert summary(tmp_path)["warnings"] == []


def test_a_training_ends_at_its_risk(tmp_path):
    for end in (4, 1e300):
        words = ("train", config("triangles-p2"), "--width", 200, "-o", tmp_path / str(end))
        mirrorflow(*words, settings=STOP | {"time.end": end, "output.frames": False})
    near, far = (history(tmp_path / str(end))[-1] for end in (4, 1e300))
    assert (far["time"], far["risk"]) == (near["time"], near["risk"])
    assert far["risk"] <= 0.45


def test_frames_come_at_their_interval(tmp_path):
    case = tmp_path / "case.toml"
    case.write_text(config("triangles-p2").read_text().replace("times = [0, 2, 4]", "interval = 1"))
    rows = solve(case, tmp_path / "out", STOP | {"time.end": 1e9})
    assert {1, 2} < set(rows["time"]) and rows["risk"][-1] == pytest.approx(0.45)


@pytest.mark.parametrize("rule", [{"time.stop_risk": 0.45}, {"time.steady_tolerance": 0.1}])
def test_the_automatic_box_is_for_the_time_until_the_stop(rule, tmp_path):
    """The mass of this case goes on spreading, to |θ| = 50 by t = 1e8."""
    case = tmp_path / "case.toml"
    case.write_text(re.sub(r"(lower|upper) = .*", "", config("triangles-p2").read_text()))
    settings = rule | {"mesh.cells": 64, "time.end": 1e9, "output.frames": False}
    said = mirrorflow("run", case, "-o", tmp_path / "out", settings=settings).stdout
    assert np.abs(json.loads(re.search(r"lower = (\[.*?\])", said)[1])).max() < 11
    assert history(tmp_path / "out")["boundary_mass"].max() < 1e-5


def test_a_step_that_has_collapsed_still_ends_the_run(tmp_path):
    settings = {"mesh.cells": 32, "time.end": 1e6, "energy.temperature": 0}
    settings |= {"energy.confinement": "theta1^2 + 1e-4 * theta2^30", "output.frames": False}
    failed = mirrorflow(
        "run", config("gibbs"), "-o", tmp_path, "--events", settings=settings, status=1
    )
    assert has_cause(failed, {"code": "step-collapsed"})
