"""`train` against updates that are worked out here, with NumPy's own Philox generator."""

import json

import numpy as np
import pytest
from scipy.optimize import root
from scipy.special import erf

from mirrorflow import load
from program import (
    ROOT,
    config,
    history,
    mirrorflow,
    solve,
    summary,
)

WIDTH, SEED, STEP, BATCH, UPDATES = 5, 11, 0.5, 2, 4
ROWS = np.array([[1, 0.4, 1], [-0.3, 0.9, -1], [0.2, -1.1, -0.5]])
CASE = """
unit = { type = "ridge", activation = "erf" }
loss = { type = "squared" }
data = { type = "csv", file = "rows.csv", features = ["a", "b"], label = "y" }
initial = { type = "uniform", lower = [0.1, 0.2], upper = [1.1, 0.7] }
time = { end = 0.4 }
"""


def uniforms(stream, first, second):
    # NumPy adds one to the counter before it draws.
    counter = (stream + (first << 64) + (second << 128) - 1) % 2**256
    bits = np.random.Philox(counter=counter, key=SEED + (WIDTH << 64)).random_raw(4)
    return ((bits >> 11) | 1) / 2**53


def start():
    return np.array([[0.1, 0.2] + uniforms(0, i, 0)[:2] * [1, 0.5] for i in range(WIDTH)])


def batch(theta, update):
    """Each sample's derivative of the loss, and its gradient of each unit."""
    for sample in range(BATCH):
        *x, y = ROWS[int(3 * uniforms(1, update, sample)[0])]
        z = theta @ x
        yield erf(z).mean() - y, np.outer(2 / np.sqrt(np.pi) * np.exp(-z * z), x)


def gradient(theta, update):
    return sum(error * slopes for error, slopes in batch(theta, update)) / BATCH


def trained(folder, *words, **options):
    np.savetxt(folder / "rows.csv", ROWS, delimiter=",", header="a,b,y", comments="")
    (folder / "case.toml").write_text(CASE)
    sizes = ["--width", WIDTH, "--seed", SEED, "--step", STEP, "--batch", BATCH]
    mirrorflow("train", folder / "case.toml", "-o", folder / "out", *sizes, *words, **options)
    return load(folder / "out").particles[-1]


def norm_squared_gradient(theta, p=1.5):
    return 2 * np.linalg.norm(theta, p) ** (2 - p) * np.sign(theta) * np.abs(theta) ** (p - 1)


@pytest.mark.parametrize(
    ("settings", "mirror_map", "ranks"),
    [
        ({"potential.type": "shannon"}, np.log, 1),
        ({"potential.type": "norm-squared", "potential.p": 1.5}, norm_squared_gradient, 3),
    ],
)
def test_mirror_descent_is_equation_9(tmp_path, settings, mirror_map, ranks):
    theta = start()
    for update in range(UPDATES):
        omega = np.array([mirror_map(t) for t in theta]) - STEP / WIDTH * gradient(theta, update)
        for i in range(WIDTH):
            theta[i] = root(lambda t, w: mirror_map(t) - w, theta[i], (omega[i],), tol=1e-13).x
    assert np.abs(theta - start()).min() > 1e-4

    particles = trained(tmp_path, settings=settings, ranks=ranks)
    assert particles.theta == pytest.approx(theta, abs=1e-12)
    assert particles.omega == pytest.approx(omega, abs=1e-12)
    last = history(tmp_path / "out")[-1]
    risk = np.mean((erf(ROWS[:, :2] @ theta.T).mean(axis=1) - ROWS[:, 2]) ** 2) / 2
    expected = [0.4, UPDATES, risk, theta[:, 0].mean(), np.cov(theta.T, bias=True)[0, 1]]
    names = ["time", "step", "risk", "mean_1", "cov_12"]
    assert [last[name] for name in names] == pytest.approx(expected, abs=1e-12)


def textbook(name, alpha=STEP / WIDTH, momentum=0.8, decay=0.7, damping=0.05):
    """Each method as its authors wrote it, not through the general update."""
    theta = start()
    first, second, fisher = np.zeros_like(theta), np.zeros_like(theta), 0
    for k in range(UPDATES):
        g = gradient(theta + momentum * first if name == "nesterov" else theta, k)
        if name in ("heavy-ball", "nesterov"):
            first = momentum * first - alpha * g
            theta = theta + first
        elif name in ("adagrad", "rmsprop"):
            second = second + g * g if name == "adagrad" else decay * second + (1 - decay) * g * g
            theta = theta - alpha * g / (np.sqrt(second) + damping)
        elif name == "adam":
            first = momentum * first + (1 - momentum) * g
            second = decay * second + (1 - decay) * g * g
            scale = np.sqrt(second / (1 - decay ** (k + 1))) + damping
            theta = theta - alpha * first / (1 - momentum ** (k + 1)) / scale
        else:
            outer = sum(np.einsum("ia,ib->iab", s, s) for _, s in batch(theta, k)) / BATCH
            fisher = decay * fisher + (1 - decay) * outer
            metric = fisher / (1 - decay ** (k + 1)) + damping * np.eye(2)
            theta = theta - alpha * np.linalg.solve(metric, g[..., None])[..., 0]
    return theta


@pytest.mark.parametrize(
    "words",
    [
        "heavy-ball --momentum 0.8",
        "nesterov --momentum 0.8",
        "adagrad --damping 0.05",
        "rmsprop --decay 0.7 --damping 0.05",
        "adam --momentum 0.8 --decay 0.7 --damping 0.05",
        "natural-gradient --decay 0.7 --damping 0.05",
    ],
)
def test_the_general_update_gives_each_optimizer(tmp_path, words):
    particles = trained(tmp_path, "--optimizer", *words.split())
    assert particles.theta == pytest.approx(textbook(words.split()[0]), abs=1e-13)


def test_a_seed_means_the_same_on_any_ranks_with_every_term(tmp_path):
    energy = {"temperature": 0.1, "confinement": "theta1^4 / 9", "interaction": "exp(-r^2)"}
    settings = {"time.end": 0.5, **{f"energy.{key}": value for key, value in energy.items()}}
    thetas = []
    for ranks, seed in [(1, 3), (3, 3), (1, 4)]:
        out = tmp_path / f"{ranks}-{seed}"
        words = ["--width", 101, "--seed", seed, "-o", out]
        mirrorflow("train", config("triangles-p2"), *words, settings=settings, ranks=ranks)
        thetas.append(load(out).particles[-1].theta)
    assert thetas[1] == pytest.approx(thetas[0], abs=1e-12)
    assert np.abs(thetas[2] - thetas[0]).mean() > 0.5
    one, three = history(tmp_path / "1-3"), history(tmp_path / "3-3")
    for name in one.dtype.names:
        assert three[name] == pytest.approx(one[name], abs=1e-12)


@pytest.mark.parametrize("name", ["shannon", "logistic-power3", "two-layer"])
def test_a_wide_ensemble_is_near_the_reference_values(tmp_path, name):
    mirrorflow("train", config(name), "--width", 10000, "--step", 4, "-o", tmp_path)
    rows = history(tmp_path)
    for expected in json.loads((ROOT / f"tests/reference/{name}.expected.json").read_text())[
        "rows"
    ]:
        (row,) = rows[rows["time"] == expected["time"]]
        assert row["risk"] == pytest.approx(expected["risk"], abs=5e-3)
        assert row["var_1"] == pytest.approx(expected["var_1"], rel=0.08)


@pytest.mark.parametrize(
    "name", ["bump", "csv-classes", "relu-huber", "simplex-regression", "teacher"]
)
def test_the_other_examples_train_to_the_risk_of_the_pde(tmp_path, name):
    limit = solve(config(name), tmp_path / "pde", {"mesh.cells": 64})["risk"]
    mirrorflow("train", config(name), "--width", 4000, "--rows", 1, "-o", tmp_path / "train")
    fall = limit[0] - limit[-1]
    assert history(tmp_path / "train")["risk"][-1] == pytest.approx(limit[-1], abs=0.05 * fall)


@pytest.mark.parametrize(
    ("name", "words", "cause"),
    [
        ("teacher", "--width 0", "--width must be a whole number from 1"),
        ("teacher", "--step -1", "--step must be a positive number"),
        ("teacher", "--step 1e-9", "the limit is 1e+10"),
        ("teacher", "--width 2 --step 100", "more than time.end"),
        ("teacher", "--optimizer sgd", "heavy-ball"),
        ("teacher", "--momentum 0.5", "does not apply to --optimizer mirror"),
        ("teacher", "--optimizer adam --set energy.temperature=1", "no Langevin form"),
        ("shannon", "--optimizer adam", "potential.type=euclidean"),
        ("rotation", "", "nothing to train"),
    ],
)
def test_the_words_for_bad_input_name_its_cause(tmp_path, name, words, cause):
    result = mirrorflow("train", config(name), "-o", tmp_path / "out", *words.split(), status=2)
    assert cause in result.stderr
    assert not (tmp_path / "out").exists()


def test_a_failure_on_some_ranks_is_reported_once(tmp_path):
    settings = {"potential.type": "burg", "energy.confinement": "-theta1^4"}
    words = ["train", config("shannon"), "--set", "mesh={}", "--width", 50, "-o", tmp_path]
    result = mirrorflow(*words, settings=settings, ranks=3, status=1)
    assert result.stderr.count("outside the potential's mirror domain") == 1
    assert summary(tmp_path)["status"] == "failed"
