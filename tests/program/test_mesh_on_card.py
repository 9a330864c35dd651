"""Whole runs on the mesh with --device cuda, against the same runs on the CPU."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cards import (
    assert_repeats_and_resumes,
    bytes_moved,
    on_card,
    solve_on_card,
    stand_in_only,
)
from program import config, solve, summary, table

QUICK = {"output.errors": False, "field.tolerance": 1e-2}


def short(cells, end, **more):
    """Keywords have a double underscore for the dot."""
    settings = {"mesh.cells": cells, "time.end": end, "output.times": [end]}
    return settings | QUICK | {key.replace("__", "."): value for key, value in more.items()}


PLANE = [61, 45]
SOLID = [16, 14, 18]
# An example, and its settings.
CASES = {
    "order 1": ("triangles-p2", short(PLANE, 4, scheme__order=1)),
    "order 2": ("triangles-p2", short([150, 130], 1)),
    "order 4": ("triangles-p2", short(PLANE, 4, scheme__order=4)),
    "minmod": ("triangles-p2", short([120, 110], 1, scheme__limiter="minmod", mesh__grading=2)),
    "koren": ("triangles-p2", short(PLANE, 1, scheme__limiter="koren", time__tolerance=1e-2)),
    "curved": ("triangles-p1.5", short(PLANE, 1)),
    "curved, order 4": ("triangles-p1.5", short(PLANE, 4, scheme__order=4)),
    "mirror": ("triangles-p1.5-mirror", short([130, 120], 1.5)),
    "relu": ("relu-huber", short(32, 0.3, field__quadrature=4)),
    "built-in flow": ("swirl", short([70, 60], 0.05)),
    "network, order 1": ("network-3d", short(SOLID, 0.3, scheme__order=1)),
    "network, order 2": ("network-3d", short(SOLID, 0.3)),
    "network, order 4": ("network-3d", short(SOLID, 0.3, scheme__order=4)),
    "langevin": ("triangles-langevin", short([40, 36], 2)),
    "langevin, hot": ("triangles-langevin", short(32, 1, energy__temperature=1, potential__p=2)),
    "network with noise": ("network-3d-noise", short([12, 14, 12], 0.5)),
    "gibbs": ("gibbs", short(24, 0.3, time__method="march")),
    "interaction": ("ring", short([36, 30], 0.1)),
    "interaction, order 4": ("ring", short([36, 30], 0.1, scheme__order=4)),
    "periodic interaction": ("kuramoto", short([24, 20], 0.5, time__method="march")),
    "interaction on a line": ("kuramoto-1d", short(48, 0.5, time__method="march")),
    "interaction in space": ("network-3d", short(12, 0.1, energy__interaction="exp(-r^2)")),
    "periodic strips": ("swirl", short([70, 61], 0.05, mesh__boundary="periodic")),
    "jump": ("gibbs", short(20, 0.1, energy__confinement="theta1^2 + 2 * (theta2 > 0.3)")),
    "skew noise": ("relu-huber", short(24, 0.05, energy__temperature=0.1, unit__activation="tanh")),
    "relu with noise": ("relu-huber", short(24, 0.05, energy__temperature=0.1)),
    "noise across seams": (
        "triangles-langevin",
        short(24, 2, mesh__boundary="periodic", potential__p=2, mesh__lower=-3, mesh__upper=3),
    ),
    "cooling": ("gibbs", short(20, 0.05, energy__temperature="0.5 / (1 + t)")),
    "observed, to a risk": (
        "triangles-p2",
        short(PLANE, 4, time__stop_risk=0.44, output__observe__far="theta1^2 > 4"),
    ),
    "picard": ("triangles-p2", short(40, 3, time__method="picard", time__picard_tolerance=1e-4)),
    "drift with curl": (
        "gibbs",
        short(20, 0.1, time__method="march", velocity__type="rotation"),
    ),
}
ON_TWO_RANKS = [
    *("order 1", "order 2", "order 4", "network, order 2"),
    *("langevin", "skew noise", "periodic strips", "interaction", "periodic interaction"),
]


def assert_same_rows(rows, expected):
    assert len(expected) > 2
    assert rows.dtype.names == expected.dtype.names
    assert np.isfinite(rows["mass"]).all()
    for name in expected.dtype.names:
        assert_allclose(rows[name], expected[name], rtol=1e-10, atol=1e-10, err_msg=name)


@pytest.mark.parametrize(
    ("name", "ranks"), [*((name, 1) for name in CASES), *((name, 2) for name in ON_TWO_RANKS)]
)
def test_a_run_agrees_with_the_cpus(name, ranks, tmp_path):
    example, settings = CASES[name]
    expected = solve(config(example), tmp_path / "cpu", settings)
    assert_same_rows(
        solve_on_card(config(example), tmp_path / "card", settings, ranks=ranks), expected
    )


def test_frames_agree_with_the_cpus(tmp_path):
    import mirrorflow as library

    fields = ["density", "velocity", "first_variation"]
    settings = short(24, 0.1, output__frames=True, output__fields=fields, field__tolerance=1e-9)
    solve(config("ring"), tmp_path / "cpu", settings)
    solve_on_card(config("ring"), tmp_path / "card", settings)
    frame, expected = (library.load(tmp_path / name).frames[-1] for name in ("card", "cpu"))
    for name in fields:
        assert abs(expected[name]).max() > 0.01
        assert_allclose(frame[name], expected[name], atol=1e-10, equal_nan=False)


@pytest.mark.parametrize("name", ["order 2", "order 4", "langevin"])
def test_a_run_repeats_to_the_bit_and_resumes_on_either_device(name, tmp_path):
    example, settings = CASES[name]
    case, settings = config(example), settings | {"output.frames": False}
    assert_repeats_and_resumes(case, settings, tmp_path, assert_same_rows)


@pytest.mark.parametrize(("mean", "temperature"), [([1], 0), ([1, 0], 0.5)])
def test_a_default_run_refines_and_states_the_cpus_errors(mean, temperature, tmp_path):
    case = tmp_path / "case.toml"
    case.write_text(
        f"energy = {{ weight_decay = 1, temperature = {temperature} }}\n"
        f'initial = {{ type = "gaussian", mean = {mean}, std = 0.6 }}\n'
        f"model.parameters = {len(mean)}\n"
        "time.end = 0.2\n"
    )
    expected = solve(case, tmp_path / "cpu")
    assert_same_rows(solve_on_card(case, tmp_path / "card"), expected)
    found = summary(tmp_path / "card")
    assert found["refinement"]["met"]
    exact = 0.36 * np.exp(-0.4) + temperature * (1 - np.exp(-0.4))
    assert abs(found["final"]["var_1"] - exact) <= found["errors"]["var_1"] < 1e-3
    stated, on_cpu = (table(tmp_path / name / "errors.csv")["var_1"] for name in ("card", "cpu"))
    assert_allclose(stated, on_cpu, rtol=0.1, equal_nan=False)


@stand_in_only
@pytest.mark.parametrize(
    ("example", "settings"),
    [
        ("linear", short(160, 0.001)),
        ("ring", short(120, 0.001, scheme__order=4, time__tolerance=1e-3)),
        ("gibbs", short(48, 1e-4, energy__interaction="-exp(-r^2)")),
    ],
)
def test_more_steps_do_not_bring_the_state_to_the_host(example, settings, tmp_path):
    moved, steps = [], []
    for count in (1, 3):
        more = {"time.max_step": settings["time.end"] / count}
        moved.append(bytes_moved(config(example), tmp_path, settings | more))
        steps.append(summary(tmp_path)["steps"])
    assert steps == [1, 3]
    assert moved[0] > 0
    # Two steps together move less than one state: only the velocity at the few nodes crosses.
    assert moved[1] - moved[0] < 8 * settings["mesh.cells"] ** 2


@pytest.mark.parametrize(
    ("example", "settings", "reason"),
    [
        ("kuramoto", {}, "steady"),
        ("gibbs", {"scheme.order": 2}, "implicit"),
        ("gibbs", {"energy.confinement": "(theta1 - t)^2"}, "formula in t"),
        ("gibbs", {"energy.weight_decay": "1 + t"}, "changes with time"),
        ("gibbs", {"exact.manufactured": True, "exact.density": "exp(-t)"}, "manufactured"),
    ],
)
def test_what_the_card_cannot_do_is_refused_in_words_at_the_start(
    example, settings, reason, tmp_path
):
    result = on_card("run", config(example), "-o", tmp_path / "out", settings=settings, status=2)
    assert reason in result.stderr
    assert 'Use the device "cpu"' in result.stderr
    assert not (tmp_path / "out").exists()


@stand_in_only
def test_a_mesh_that_the_card_cannot_hold_is_refused(tmp_path):
    words = ["run", config("triangles-p2"), "-o", tmp_path / "out"]
    assert "of its card" in on_card(*words, status=2, env={"STAND_IN_BYTES": "1e7"}).stderr
    assert not (tmp_path / "out").exists()
