"""train --optimizer lbfgs finds the minima that are known in closed form."""

import numpy as np
import pytest

from particles import write_case
from program import config, history, mirrorflow, summary
from run_folder import only_error


def train(case, folder, *words, **options):
    mirrorflow("train", case, "-o", folder, "--optimizer", "lbfgs", *words, **options)
    return history(folder)


@pytest.mark.parametrize("ranks", [1, 3])
def test_ridge_regression_with_unequal_scales(ranks, tmp_path):
    """The condition number is above 1,000, so 200 steps of gradient descent would not do."""
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(30, 6)) * np.geomspace(0.1, 10, 6), rng.normal(size=30)
    case = {
        "unit": {"type": "ridge", "activation": "linear"},
        "loss": {"type": "squared"},
        "energy": {"weight_decay": 0.05},
        "initial": {"type": "gaussian"},
        "time": {"end": 10},
    }
    rows = train(
        write_case(tmp_path, case, np.c_[x, y]), tmp_path / "out", "--width", 20, ranks=ranks
    )
    best = np.linalg.solve(x.T @ x / 30 + 0.05 * np.eye(6), x.T @ y / 30)
    assert np.abs([rows[f"mean_{i + 1}"][-1] - best[i] for i in range(6)]).max() < 1e-6
    assert np.all(np.diff(rows["energy"]) <= 1e-14)
    assert summary(tmp_path / "out")["converged_after"] < 200


def test_attraction_and_repulsion_settle_on_a_ring(tmp_path):
    """Under W = r⁴/4 − r²/2 the minimum is a ring of radius 1/√3."""
    case = {
        "energy": {"interaction": "r^4 / 4 - r^2 / 2"},
        "initial": {"type": "gaussian"},
        "time": {"end": 10},
    }
    rows = train(write_case(tmp_path, case), tmp_path / "out", "--width", 40)
    assert abs(rows["var_1"][-1] + rows["var_2"][-1] - 1 / 3) < 1e-5


def test_a_trial_step_may_overflow(tmp_path):
    case = {
        "energy": {"confinement": "cosh(6 * (theta1 - 1)) + theta2^2"},
        "initial": {"type": "gaussian", "std": 0.2},
        "time": {"end": 200},
    }
    rows = train(write_case(tmp_path, case), tmp_path / "out", "--width", 4)
    assert abs(rows["mean_1"][-1] - 1) < 1e-6 and abs(rows["energy"][-1] - 1) < 1e-10


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--batch", 4), "full batch"),
        (("--momentum", 0.5), "does not apply"),
        (("--set", "energy.temperature=0.1"), "Langevin"),
        (("--set", 'energy.weight_decay="t"'), "formula in t"),
    ],
)
def test_the_words_of_its_refusals(words, cause, tmp_path):
    words = ("train", config("triangles-p2"), "-o", tmp_path, "--optimizer", "lbfgs", *words)
    assert cause in only_error(mirrorflow(*words, status=2))
