"""The risk falls below time.stop_risk for a moment, and rises again. A run must stop there.

A linear unit has one example, so the risk is (h - y)²/2, and dh/dt = |x|²(y - h) - λh. Weight decay
pulls h through y, and h relaxes exponentially.
"""

import numpy as np
import pytest

from linear_problem import METHODS, run
from particles import write_case
from program import config, history, summary

X, Y, MEAN = np.array([1.0, 0.5]), 1.0, np.array([1.5, 1.0])


def case_in(folder, decay=3, mean=MEAN, end=5):
    case = {
        "unit": {"type": "ridge", "activation": "linear"},
        "loss": {"type": "squared"},
        "energy": {"weight_decay": decay},
        "initial": {"type": "gaussian", "mean": list(mean), "std": 0.3},
        "mesh": {"lower": -1.5, "upper": 3.5, "cells": 64},
        "scheme": {"points": 1024},
        "output": {"frames": False, "errors": False, "times": [end]},
        "time": {"end": end},
    }
    return write_case(folder, case, np.array([[*X, Y]]))


def moment(risk, start=MEAN @ X, decay=3):
    rate = X @ X + decay
    rest = X @ X * Y / rate
    return np.log((start - rest) / (Y + np.sqrt(2 * risk) - rest)) / rate


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("risk", "scale", "settings", "time_of"),
    [
        (1e-4, 1, {}, lambda s: s),
        (1e-10, 1, {}, lambda s: s),
        (1e-8, 0.503, {}, lambda s: s),
        (1e-8, 1, {"time.learning_rate": "t < 1 ? 0.1 : 20"}, lambda s: 1 + (s - 0.1) / 20),
    ],
    ids=["wide", "narrow", "in the first step", "after a jump in the rate"],
)
def test_a_run_ends_where_the_dip_begins(method, risk, scale, settings, time_of, tmp_path):
    run(
        case_in(tmp_path, mean=scale * MEAN),
        tmp_path / "a",
        method,
        settings | {"time.stop_risk": risk},
    )
    rows = history(tmp_path / "a")
    start = X @ [rows["mean_1"][0], rows["mean_2"][0]]
    assert rows["risk"][-1] == pytest.approx(risk, rel=1e-6)
    assert X @ [rows["mean_1"][-1], rows["mean_2"][-1]] > Y
    bound = 1e-3 if method == "upwind" else 1e-6
    assert rows["time"][-1] == pytest.approx(time_of(moment(risk, start)), abs=bound)


@pytest.mark.parametrize("method", METHODS)
def test_the_search_leaves_a_run_without_a_dip_as_it_is(method, tmp_path):
    case = case_in(tmp_path, end=0.5)
    run(case, tmp_path / "plain", method)
    run(case, tmp_path / "a", method, {"time.stop_risk": -1e-9})
    for name in ("time", "risk", "var_1"):
        plain = history(tmp_path / "plain")[name]
        assert history(tmp_path / "a")[name] == pytest.approx(plain, abs=1e-12)


@pytest.mark.parametrize(
    ("decay", "settings"),
    [
        (3, {}),
        (3, {"time.learning_rate": "t < 3.1 ? 0 : 1"}),
        ("abs(t - 3.3) < 0.1 ? 9 : 0", {"energy.confinement": "-theta1"}),
    ],
    ids=["plain", "after a pause", "in a pulse"],
)
def test_a_training_ends_at_the_first_update_in_the_dip(decay, settings, tmp_path):
    case = case_in(tmp_path, decay)
    run(case, tmp_path / "all", "train", settings, "--width", 500, "--rows", 2500)
    settings = settings | {"time.stop_risk": 1e-4}
    run(case, tmp_path / "a", "train", settings, "--width", 500, "--rows", 1)
    every = history(tmp_path / "all")
    assert every["risk"][-1] > 0.01
    assert summary(tmp_path / "a")["steps"] == every["step"][every["risk"] <= 1e-4][0]


@pytest.mark.parametrize("seed", range(3))
def test_a_training_ends_in_a_dip_that_its_samples_make(seed, tmp_path):
    """The risk has long been at rest but for its noise, and the target is its least value."""
    settings = {"energy.weight_decay": 0.05, "time.end": 60, "output.frames": False}
    case, words = config("csv-classes"), ("--width", 200, "--seed", seed)
    run(case, tmp_path / "all", "train", settings, *words, "--rows", 12000)
    every = history(tmp_path / "all")
    settings["time.stop_risk"] = every["risk"].min()
    run(case, tmp_path / "a", "train", settings, *words, "--rows", 1)
    assert summary(tmp_path / "a")["steps"] == every["step"][every["risk"].argmin()]


def test_a_noisy_run_ends_in_the_dip_too(tmp_path):
    """Under a linear unit, noise leaves the mean as it is."""
    settings = {"energy.temperature": 0.2, "time.stop_risk": 1e-10}
    run(case_in(tmp_path), tmp_path / "a", "upwind", settings)
    assert history(tmp_path / "a")["time"][-1] == pytest.approx(moment(1e-10), abs=1e-3)
