"""A start from the state of an earlier run or training."""

import numpy as np
import pytest

from linear_problem import METHODS, assert_within_stated_errors, exact, run, write_case
from program import history, summary
from run_folder import contents, diagnostics_of, has_cause

MOMENTS = ["risk", "mean_1", "mean_2", "var_1", "var_2", "cov_12"]
POWER = {"potential.type": "power", "potential.p": 1.5}
# Here |ω| is about 2|θ|, so a box in ω must be twice as wide.
NORM = {"potential.type": "norm-squared", "potential.p": 1.5, "mesh.lower": -8, "mesh.upper": 8}
MIRROR = {"mesh.coordinates": "mirror"}


@pytest.fixture
def case(tmp_path):
    return write_case(tmp_path)


def start(folder, **more):
    keys = {"type": "run", "folder": str(folder), **more}
    return {f"initial.{key}": value for key, value in keys.items()}


def moments(row):
    return [row[name] for name in MOMENTS]


@pytest.mark.parametrize(
    ("method", "settings"),
    [*((method, {}) for method in [*METHODS, "train"]), ("upwind", NORM | MIRROR)],
)
def test_the_same_method_takes_the_state_as_it_is(method, settings, case, tmp_path):
    frames = {"output.frames": True, "output.times": [0.5]}
    run(case, tmp_path / "a", method, settings | frames, ranks=3)
    rows = history(tmp_path / "a")
    for time, more in ((0.5, {"time": 0.5}), (2, {})):
        later = settings | start(tmp_path / "a", **more) | {"time.end": 0.1}
        run(case, tmp_path / "b", method, later, "--overwrite", ranks=2)
        first, stored = history(tmp_path / "b")[0], rows[rows["time"] == time][0]
        assert moments(first) == pytest.approx(moments(stored), abs=1e-8)
        if method != "train":
            assert first["entropy"] == pytest.approx(stored["entropy"], abs=1e-10)


@pytest.mark.parametrize(
    ("first", "second", "settings"),
    [
        ("upwind", "upwind", {"mesh.lower": [-3.7, -3.9], "mesh.cells": [83, 101]}),
        ("upwind", "characteristics", {}),
        ("characteristics", "characteristics", {}),
        ("characteristics", "characteristics", {"scheme.points": 1024}),
    ],
)
def test_two_runs_in_turn_reach_the_exact_solution(first, second, settings, case, tmp_path):
    fine = {"mesh.cells": 192, "scheme.order": 4, "time.end": 0.5}
    run(case, tmp_path / "a", first, fine)
    run(case, tmp_path / "b", second, settings | start(tmp_path / "a") | {"time.end": 1.5})
    earlier, errors = (summary(tmp_path / name)["errors"] for name in "ab")
    for name, value in exact(2).items():
        error = abs(history(tmp_path / "b")[name][-1] - value)
        assert error <= earlier[name] + errors[name] < 0.05, name


@pytest.mark.parametrize(
    ("before", "after"),
    [(POWER | MIRROR, {}), ({}, POWER | MIRROR), (NORM | MIRROR, {}), ({}, NORM | MIRROR)],
)
def test_the_density_carries_over_to_other_coordinates(before, after, case, tmp_path):
    still = {"time.end": 0, "output.errors": False}
    run(case, tmp_path / "a", "upwind", before | still | {"mesh.cells": 256})
    run(case, tmp_path / "b", "upwind", after | still | start(tmp_path / "a") | {"mesh.cells": 200})
    found = moments(history(tmp_path / "b")[0])[1:]
    assert found == pytest.approx([-0.4, 0.3, 0.25, 0.25, 0], abs=1e-3)


def test_a_box_is_chosen_for_it_and_one_that_cuts_it_is_noticed(case, tmp_path):
    run(case, tmp_path / "a", "upwind", {"time.end": 0, "mesh.cells": 256})
    run(case, tmp_path / "b", "upwind", start(tmp_path / "a"), "--set", "mesh={cells = 96}")
    assert_within_stated_errors(tmp_path / "b", exact(2))
    cut = start(tmp_path / "a") | {"mesh.lower": [-1, -4]}
    run(case, tmp_path / "c", "upwind", cut)
    (warning,) = (d for d in diagnostics_of(tmp_path / "c") if d["code"] == "start-cut-off")
    assert round(warning["percent"], 1) == 11.5


@pytest.mark.parametrize(
    ("first", "second"),
    [("upwind", "train"), ("characteristics", "train"), ("train", "characteristics")],
)
def test_units_are_drawn_from_another_kind_of_state(first, second, case, tmp_path):
    wide = ["--width", 5000]
    run(case, tmp_path / "a", first, {"time.end": 0.2}, *wide * (first == "train"))
    later = start(tmp_path / "a") | {"time.end": 0.01}
    run(case, tmp_path / "b", second, later, *wide * (second == "train"))
    stored, drawn = moments(history(tmp_path / "a")[-1]), moments(history(tmp_path / "b")[0])
    assert drawn[1:] == pytest.approx(stored[1:], abs=4 * 0.5 / np.sqrt(5000))


def test_refusals_name_the_cause_and_change_nothing(case, tmp_path):
    run(case, tmp_path / "a", "characteristics")
    run(case, tmp_path / "stopped", "upwind", {}, "--max-wall-time", 0, status=75)
    run(case, tmp_path / "b", "characteristics", start(tmp_path / "a"))
    run(case, tmp_path / "a", "characteristics", {"scheme.seed": 1}, "--overwrite")
    before = contents(tmp_path)
    for method, out, settings, cause in [
        ("upwind", "b", start(tmp_path / "a"), {"code": "unsupported", "key": "initial.folder"}),
        ("characteristics", "a", start(tmp_path / "a"), {"code": "input-at-risk"}),
        (
            "characteristics",
            "b",
            start(tmp_path / "a", time=1),
            {"code": "no-results", "key": "initial.folder", "nearest": 2},
        ),
        (
            "characteristics",
            "b",
            start(tmp_path / "a") | {"scheme.points": 4096},
            {"code": "bad-value", "key": "scheme.points", "highest": 2048},
        ),
        (
            "train",
            "b",
            start(tmp_path / "a") | {"unit.type": "affine"},
            {"code": "bad-value", "key": "initial.folder", "parameters": 2},
        ),
        (
            "train",
            "b",
            start(tmp_path / "a") | {"potential.type": "shannon"},
            {"code": "bad-value", "domain": "theta1 > 0 and theta2 > 0"},
        ),
        ("upwind", "b", start(tmp_path / "stopped"), {"code": "no-results", "status": "stopped"}),
        (
            "upwind",
            "b",
            start(tmp_path / "none"),
            {"code": "no-results", "reason": "does not exist"},
        ),
    ]:
        result = run(case, tmp_path / out, method, settings, "--overwrite", "--events", status=2)
        assert has_cause(result, cause)
    other = run(
        case,
        tmp_path / "b",
        "characteristics",
        start(tmp_path / "a"),
        "--resume",
        "--events",
        status=2,
    )
    assert has_cause(other, {"code": "other-case", "key": "initial.folder"})
    assert contents(tmp_path) == before
