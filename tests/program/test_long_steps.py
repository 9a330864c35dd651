"""At order 4 a smooth density takes steps beyond the bound that proves it positive."""

import numpy as np

from program import solve, summary

CASE = """
velocity = { type = "formula", v1 = "-theta1", v2 = "0" }
initial = { type = "gaussian", mean = [0, 0], std = STD }
mesh = { lower = -4, upper = 4, cells = [128, 32] }
scheme.order = 4
time.end = 1
output.errors = false
"""
# The fastest cell has the speed 4, and a face may carry three times its cell's density.
PROVEN_STEP = 1.508 * (8 / 128) / (3 * 4)


def contracted(folder, deviation):
    case = folder / "case.toml"
    case.write_text(CASE.replace("STD", str(deviation)))
    rows = solve(case, folder / "out")
    assert (rows["min_density"] >= 0).all()
    assert (abs(rows["mass"] - 1) < 1e-14).all()
    return rows, summary(folder / "out")


def test_long_steps_keep_the_accuracy(tmp_path):
    rows, _ = contracted(tmp_path, [0.6, 0.6])
    assert np.median(rows["step_size"]) > 2 * PROVEN_STEP
    assert abs(rows["var_1"][-1] / (0.36 * np.exp(-2)) - 1) < 1e-4


def test_a_step_that_empties_a_cell_is_taken_again(tmp_path):
    """The start reaches the walls, and its edge then moves in at the greatest speed."""
    rows, found = contracted(tmp_path, [3, 0.6])
    assert found["retaken_steps"] > 0
    assert rows["step_size"][1:].min() < 1.1 * PROVEN_STEP
