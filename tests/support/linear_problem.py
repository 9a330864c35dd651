"""A linear unit on a small table. Its Gaussian start stays Gaussian, so every column is known."""

import itertools

import numpy as np
from scipy.integrate import solve_ivp
from scipy.stats import norm

from program import history, mirrorflow, summary

_RANDOM = np.random.default_rng(5)
RAW = _RANDOM.normal([170, -0.003], [12, 0.001], (18, 2))
TRAIN, TEST = slice(12), slice(12, None)
X = (RAW - RAW[TRAIN].mean(0)) / RAW[TRAIN].std(0)
Y = np.sign(X @ [1, -0.6] + _RANDOM.normal(0, 0.4, 18))
MEAN, STD = np.array([-0.4, 0.3]), 0.5

CASE = """
unit = { type = "ridge", activation = "linear" }
loss.type = "squared"
data = { type = "csv", file = "train.csv", test_file = "test.csv", label = "y", standardize = true }
initial = { type = "gaussian", mean = [-0.4, 0.3], std = 0.5 }
mesh = { lower = [-4, -4], upper = [4, 4], cells = 96 }
scheme.points = 2048
time.end = 2

[output]
frames = false
observe = { wave = "cos(3 * theta1)", mean_right = "theta1 > 0.2" }
"""
METHODS = ["upwind", "characteristics"]


def write_case(folder):
    for name, rows in (("train", TRAIN), ("test", TEST)):
        table = np.column_stack([RAW[rows], Y[rows]])
        np.savetxt(folder / f"{name}.csv", table, "%.17g", ",", header="tall,tiny,y", comments="")
    (folder / "case.toml").write_text(CASE)
    return folder / "case.toml"


def exact(time, rate=lambda t: 1, decay=lambda t: 0, jumps=()):
    """The columns at that time, from the equations for the mean and the deviation."""

    def slopes(t, state):
        gradient = X[TRAIN].T @ (X[TRAIN] @ state[:2] - Y[TRAIN]) / 12
        return -rate(t) * (np.append(gradient, 0) + decay(t) * state)

    state, ends = np.append(MEAN, STD), [0, *(t for t in jumps if t < time), time]
    for start, end in itertools.pairwise(ends):
        span = (start + 1e-14, end - 1e-14)
        state = solve_ivp(slopes, span, state, "DOP853", rtol=1e-12, atol=1e-13).y[:, -1]
    mean, std = state[:2], state[2]
    return {
        "risk": np.mean((X @ mean - Y)[TRAIN] ** 2) / 2,
        "test_risk": np.mean((X @ mean - Y)[TEST] ** 2) / 2,
        "margin": min((Y * (X @ mean))[TRAIN]),
        "mean_1": mean[0],
        "var_2": std**2,
        "potential": mean @ mean / 2 + std**2,
        "wave": np.cos(3 * mean[0]) * np.exp(-4.5 * std**2),
        "mean_right": norm.sf(0.2, mean[0], std),
    }


def assert_within_stated_errors(folder, expected, most=0.03):
    last, errors = history(folder)[-1], summary(folder)["errors"]
    for name, value in expected.items():
        assert abs(last[name] - value) <= errors[name] <= most, name


def run(case, folder, method="upwind", settings=None, *words, **options):
    """`method` may also be "train"."""
    if method == "train":
        return mirrorflow("train", case, "-o", folder, *words, settings=settings, **options)
    settings = {"scheme.method": method, **(settings or {})}
    return mirrorflow("run", case, "-o", folder, *words, settings=settings, **options)
