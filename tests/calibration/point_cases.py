"""Seeded cases for the characteristics, whose answers are known. The seed alone fixes a case."""

from typing import Any

import answers
import numpy as np
import random_cases
from random_cases import Problem, log_uniform

Case = dict[str, Any]
Answer = dict[str, tuple[float, float]]
Generator = np.random.Generator


def with_points(rng: Generator, case: Case, sizes: tuple[int, ...] = (256, 1024, 4096)) -> None:
    case.pop("mesh", None)
    case["scheme"] = {
        "method": "characteristics",
        "points": int(rng.choice(sizes)),
        "seed": int(rng.integers(1000)),
    }
    if rng.random() < 0.25:
        case["time"]["tolerance"] = log_uniform(rng, 1e-6, 1e-3)


def moments(mean: np.ndarray, variances: np.ndarray) -> dict[str, float]:
    """Of the first and the last parameter."""
    ends = (0, len(mean) - 1)
    return {
        f"{name}_{d + 1}": v[d] for name, v in (("mean", mean), ("var", variances)) for d in ends
    }


def linear(rng: Generator) -> Problem:
    """A linear unit keeps a Gaussian Gaussian. The data are rows, or a mixture that is sampled."""
    size = int(rng.choice([1, 2, 3, 5, 10, 30]))
    mean, deviation = rng.normal(0, 0.7, size), rng.uniform(0.4, 1.2, size)
    decay, end = log_uniform(rng, 0.05, 0.5), log_uniform(rng, 0.3, 10)
    x, y = rng.normal(size=(4, size)) / size**0.5, rng.choice([-1.0, 1.0], 4)
    blur = rng.uniform(0.2, 1) / size**0.5 if rng.random() < 0.3 else 0.0
    clusters = [{"label": b, "mean": a.tolist(), "std": blur} for a, b in zip(x, y, strict=True)]
    case: Case = {
        "unit": {"type": "ridge", "activation": "linear"},
        "loss": {"type": "squared"},
        "data": {"type": "gaussian-mixture", "components": clusters}
        if blur
        else {"type": "csv", "file": "rows.csv", "label": "y"},
        "energy": {"weight_decay": decay},
        "initial": {"type": "gaussian", "mean": mean.tolist(), "std": deviation.tolist()},
        "time": {"end": end},
    }
    with_points(rng, case, (256, 1024) if blur else (256, 1024, 4096, 16384))

    def answer() -> Answer:
        rates, axes = np.linalg.eigh(x.T @ x / 4 + (blur**2 + decay) * np.eye(size))
        rest = axes.T @ x.T @ y / 4 / rates
        m = axes @ (rest + np.exp(-end * rates) * (axes.T @ mean - rest))
        variances = (deviation * np.exp(-decay * end)) ** 2
        risk = (np.mean((x @ m - y) ** 2) + blur**2 * m @ m) / 2
        energy = risk + decay * (m @ m + variances.sum()) / 2
        entropy = np.log(2 * np.pi * np.e * variances).sum() / 2
        values = {"risk": risk, "energy": energy, "entropy": entropy}
        return answers.exactly(values | moments(m, variances))

    rows = None if blur else np.c_[x, y]
    return Problem("sampled data" if blur else "Gaussian", case, answer, rows, True)


def attraction(rng: Generator) -> Problem:
    """W = k r²/2 keeps the mean, and shrinks all else at the rate k."""
    size = int(rng.choice([1, 2, 4]))
    lower, sides = rng.normal(size=size), rng.uniform(0.5, 3, size)
    strength, end = round(rng.uniform(-0.5, 1), 3), rng.uniform(0.3, 2)
    case: Case = {
        "model": {"parameters": size},
        "energy": {"interaction": f"{strength} * r^2 / 2"},
        "initial": {"type": "uniform", "lower": lower.tolist(), "upper": (lower + sides).tolist()},
        "time": {"end": end},
    }
    with_points(rng, case, (256, 1024))
    later = sides * np.exp(-strength * end)
    values = {"energy": strength * np.sum(later**2) / 12 / 2, "entropy": np.log(later).sum()}
    found = answers.exactly(values | moments(lower + sides / 2, later**2 / 12), 1e-9)
    return Problem("interaction", case, lambda: found, None, True)


def single(rng: Generator) -> Problem:
    """One point has no error of sampling, so that of the steps is all there is."""
    size = int(rng.choice([2, 5, 20]))
    potential = [
        {"type": "hypentropy", "beta": rng.uniform(0.2, 2)},
        {"type": "power", "p": float(rng.choice([1.5, 2, 3]))},
    ][rng.integers(2)]
    activation, loss = str(rng.choice(["tanh", "erf"])), str(rng.choice(list(answers.LOSSES)))
    x, y = rng.normal(size=(8, size)) / size**0.5, rng.choice([-1.0, 1.0], 8)
    start, end = rng.normal(0, 0.5, size), log_uniform(rng, 1, 50)
    case: Case = {
        "potential": potential,
        "unit": {"type": "ridge", "activation": activation},
        "loss": {"type": loss},
        "data": {"type": "csv", "file": "rows.csv", "label": "y"},
        "initial": {"type": "point", "at": start.tolist()},
        "scheme": {"method": "characteristics"},
        "time": {"end": end, "tolerance": log_uniform(rng, 1e-7, 1e-3)},
    }
    to_omega, to_theta, _ = answers.mirror_map(potential)
    value, slope = answers.LOSSES[loss]

    def velocity(_: float, omega: np.ndarray) -> np.ndarray:
        f, first, _ = answers.ACTIVATIONS[activation](x @ to_theta(omega))
        return -(first * slope(y, f)) @ x / 8

    def answer() -> Answer:
        theta = to_theta(answers.integrate(velocity, to_omega(start), end, 1e-13))
        risk = np.mean(value(y, answers.ACTIVATIONS[activation](x @ theta)[0]))
        return answers.exactly({"risk": risk, "mean_1": theta[0], f"mean_{size}": theta[-1]}, 1e-10)

    # It has no entropy, and says so.
    return Problem("one point", case, answer, np.c_[x, y], False)


def learning(rng: Generator) -> Problem:
    chosen = random_cases.learning(rng)
    with_points(rng, chosen.case)
    chosen.well_resolved = chosen.case["unit"]["activation"] != "relu"
    return chosen


def flow(rng: Generator) -> Problem:
    chosen = random_cases.flow(rng)
    with_points(rng, chosen.case)
    chosen.family, chosen.well_resolved = "prescribed", True
    return chosen


FAMILIES = [
    learning,
    linear,
    single,
    learning,
    flow,
    linear,
    learning,
    attraction,
    learning,
    linear,
]


def problem(seed: int) -> Problem:
    return FAMILIES[seed % len(FAMILIES)](np.random.default_rng(seed))
