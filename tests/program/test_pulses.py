"""No method passes over a pulse in time, however short it is and however its time is written."""

import numpy as np
import pytest

from program import history, mirrorflow, solve, summary

# Each has the integral 1, and none names a number near its time.
PULSES = {
    "box": "(abs(t - 2*pi) < 1e-6) * 5e5",
    "bell": "exp(-((t - 2*pi) / 1e-5)^2) / 1e-5 / sqrt(pi)",
    "repeated": "(t / e - floor(t / e) > 1 - 1e-5) / 3e-5 / e",
}
DECAYED = {"mean_1": 1 / np.e, "var_1": 0.09 / np.e**2}
# The tables of a case with the pulse in them, and its moments at the end.
PLACES = {
    "weight_decay": ('energy.weight_decay = "{}"', DECAYED),
    "confinement": ('energy.confinement = "-theta1 * {}"', {"mean_1": 2, "var_1": 0.09}),
    "velocity": ('velocity = {{ type = "formula", v1 = "{}" }}', {"mean_1": 2, "var_1": 0.09}),
    "temperature": ('energy.temperature = "0.1 * {}"', {"mean_1": 1, "var_1": 0.29}),
    "learning_rate": ('energy.weight_decay = 1\ntime.learning_rate = "{}"', DECAYED),
    "both": ('energy.weight_decay = "{} / 3"\ntime.learning_rate = "3"', DECAYED),
}
SETTINGS = {
    "upwind": {"scheme.method": "upwind", "mesh.cells": 256},
    "characteristics": {"scheme.method": "characteristics", "scheme.points": 2048},
}


def write_case(folder, place, pulse):
    text = PLACES[place][0].format(PULSES[pulse])
    (folder / "case.toml").write_text(
        f"model.parameters = 1\ntime.end = 10\n{text}\n"
        'initial = { type = "gaussian", mean = 1, std = 0.3 }\n'
    )
    return folder / "case.toml"


@pytest.mark.parametrize("pulse", PULSES)
@pytest.mark.parametrize(
    ("method", "place"),
    [(m, p) for m in SETTINGS for p in PLACES if (m, p) != ("characteristics", "temperature")],
)
def test_a_run_meets_the_pulse(method, place, pulse, tmp_path):
    case = write_case(tmp_path, place, pulse)
    last = solve(case, tmp_path / "out", {**SETTINGS[method], "output.frames": False})[-1]
    errors = summary(tmp_path / "out")["errors"]
    for column, value in PLACES[place][1].items():
        assert abs(last[column] - value) <= errors[column] < 0.02, column


@pytest.mark.parametrize("method", SETTINGS)
@pytest.mark.parametrize(
    "decay", ["(t < 1e-7) * 1e7", "1e7 * exp(-1e7 * t)", "1e8 * exp(-pi * (1e8 * (t - e))^2)"]
)
def test_the_steps_of_a_strong_pulse_do_not_pass_for_a_collapse(method, decay, tmp_path):
    case = write_case(tmp_path, "weight_decay", "box")
    settings = {**SETTINGS[method], "output.frames": False, "energy.weight_decay": decay}
    last = solve(case, tmp_path / "out", settings)[-1]
    assert abs(last["mean_1"] - 1 / np.e) <= summary(tmp_path / "out")["errors"]["mean_1"] < 0.02


@pytest.mark.parametrize("pulse", PULSES)
@pytest.mark.parametrize("place", ["weight_decay", "confinement", "temperature", "both"])
def test_a_training_takes_the_whole_of_the_pulse(place, pulse, tmp_path):
    case = write_case(tmp_path, place, pulse)
    case.write_text(case.read_text().replace(PULSES[pulse], f"0.01 * {PULSES[pulse]}"))
    if place == "temperature":
        case.write_text(case.read_text().replace("0.01 *", "100 *"))
    mirrorflow("train", case, "--width", "4000", "--step", "40", "-o", tmp_path / "out")
    rows = history(tmp_path / "out")
    if place == "temperature":
        assert rows["var_1"][-1] == pytest.approx(20.09, rel=0.08)
    else:
        moved = 0.01 if place == "confinement" else np.expm1(-0.01) * rows["mean_1"][0]
        assert rows["mean_1"][-1] - rows["mean_1"][0] == pytest.approx(moved, rel=0.005)


@pytest.mark.parametrize(
    ("decay", "end", "integral"),
    [
        ("t > 6.37 && t < 6.37 + 1e-9 ? 1e9 : 0", 10, 1),
        ("t > 1e5 && t < 1e5 + 1e-5 ? 1e5 : 0", 2e5, 1),
        ("1e10 * exp(-pi * (1e10 * (t - 6.37))^2)", 10, 1),
        ("0.001 * max(0, t - 5)", 50, 1.0125),
        ("t > 5 ? 0.1 * (t - 5) : 0", 9, 0.8),
    ],
)
def test_the_mesh_meets_a_pulse_near_the_rounding_and_a_late_ramp(decay, end, integral, tmp_path):
    settings = {**SETTINGS["upwind"], "energy.weight_decay": decay, "time.end": end}
    last = solve(write_case(tmp_path, "weight_decay", "box"), tmp_path / "out", settings)[-1]
    error = abs(last["mean_1"] - np.exp(-integral))
    assert error <= summary(tmp_path / "out")["errors"]["mean_1"] < 0.02


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_training_does_not_overshoot_in_a_strong_pulse(ranks, tmp_path):
    case = write_case(tmp_path, "weight_decay", "box")
    settings = {"energy.weight_decay": "t > 6.37 && t < 6.371 ? 3000 : 0", "output.frames": False}
    mirrorflow("train", case, "--width=100", "-o", tmp_path / "out", settings=settings, ranks=ranks)
    means = history(tmp_path / "out")["mean_1"]
    assert means[-1] / means[0] == pytest.approx(np.exp(-3), rel=0.003)


def test_a_training_takes_a_smooth_schedule_at_the_start_of_each_update(tmp_path):
    case = write_case(tmp_path, "weight_decay", "box")
    settings = {"energy.weight_decay": "0.1 * (1 + cos(20 * t))", "output.frames": False}
    mirrorflow("train", case, "--width=100", "-o", tmp_path / "out", settings=settings)
    means, starts = history(tmp_path / "out")["mean_1"], 0.01 * np.arange(1000)
    factors = 1 - 0.001 * (1 + np.cos(20 * starts))
    assert means[-1] / means[0] == pytest.approx(factors.prod(), rel=1e-12)
