"""Frames from points have the fields that those of the mesh have."""

import numpy as np
import pytest

from particles import read_points, write_case
from program import solve
from run_folder import cell_values, listed, read_grid


@pytest.mark.parametrize("ranks", [1, 3])
def test_the_velocity_and_the_first_variation_are_those_of_the_points(ranks, tmp_path):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(6, 2)), rng.normal(size=6)
    case = {
        "potential": {"type": "hypentropy", "beta": 1},
        "unit": {"type": "ridge", "activation": "tanh"},
        "loss": {"type": "squared"},
        "energy": {"weight_decay": 0.3, "interaction": "r^2 / 4"},
        "initial": {"type": "gaussian", "mean": 0.4},
        "mesh": {"cells": 8},
        "scheme": {"method": "characteristics", "points": 200},
        "time": {"end": 0.5},
        "output": {"errors": False, "fields": ["density", "velocity", "first_variation"]},
    }
    out = tmp_path / "out"
    solve(write_case(tmp_path, case, np.c_[x, y]), out, {"output.frames": True}, ranks=ranks)
    points, grid = read_points(out), read_grid(listed(out / "density.pvd")[-1][1])
    theta, masses = points["theta"][:, :2], points["weight"]
    sides = [
        a + (b - a) * (np.arange(8) + 0.5) / 8 for a, b in np.reshape(grid.GetBounds(), (3, 2))
    ]
    centres = np.stack(np.meshgrid(*sides[:2]), -1).reshape(-1, 2)

    misses, values = (masses @ np.tanh(theta @ x.T) - y) / 6, np.tanh(centres @ x.T)
    gaps = centres[:, None] - theta
    phi = values @ misses + 0.15 * np.sum(centres**2, 1) + np.sum(gaps**2, 2) @ masses / 4
    slopes = (1 - values**2) * misses @ x + 0.3 * centres + (centres - masses @ theta) / 2
    assert np.abs(cell_values(grid, "first_variation") - phi).max() < 1e-6
    velocity = np.c_[-np.hypot(centres, 1) * slopes, np.zeros(64)]
    assert np.abs(cell_values(grid, "velocity").reshape(-1, 3) - velocity).max() < 1e-6


def test_a_case_that_names_no_method_gets_them_unasked(tmp_path):
    case = {
        "energy": {"weight_decay": 0.5},
        "initial": {"type": "point", "at": [1, 2]},
        "time": {"end": 1},
    }
    solve(write_case(tmp_path, case), tmp_path / "out", {"output.frames": True})
    assert (tmp_path / "out" / "particles.pvd").exists()
    grid = read_grid(listed(tmp_path / "out" / "density.pvd")[-1][1])
    at = np.exp(-0.5) * np.array([1, 2, 0])
    assert np.abs(cell_values(grid, "velocity").reshape(-1, 3) + at / 2).max() < 1e-3
    assert np.abs(cell_values(grid, "first_variation") - at @ at / 4).max() < 1e-3
