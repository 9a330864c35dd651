"""Seeded cases for noisy points, whose answers are known. The seed alone fixes a case."""

from typing import Any

import answers
import numpy as np
from random_cases import Problem, log_uniform

from one_axis import Curve, fokker_planck

Case = dict[str, Any]
Answer = dict[str, tuple[float, float]]


def with_points(rng: np.random.Generator, case: Case) -> None:
    case["scheme"] = {
        "method": "characteristics",
        "points": int(rng.choice([256, 1024, 2048])),
        "seed": int(rng.integers(1000)),
    }
    case["time"]["tolerance"] = log_uniform(rng, 1e-3, 1e-2)


# The case's table, ψ′, the interval that holds the mass, and the start's.
SEPARABLE: list[tuple[Case, Curve, tuple[float, float], tuple[float, float]]] = [
    ({"type": "hypentropy", "beta": 0.3}, lambda t: np.arcsinh(t / 0.3), (-3, 3), (0, 0.75)),
    ({"type": "shannon"}, np.log, (0, 4), (0.25, 1)),
    ({"type": "bit"}, lambda t: np.log(t / (1 - t)), (0, 1), (0.125, 0.375)),
    ({"type": "hellinger"}, lambda t: t / np.sqrt(1 - t * t), (-1, 1), (-0.5, 0)),
    ({"type": "burg"}, lambda t: -1 / t, (0, 4), (0.25, 1)),
    ({"type": "softplus"}, lambda t: 1 / (1 + np.exp(-t)), (-3, 3), (0, 0.75)),
    *(
        (
            {"type": "power", "p": p},
            lambda t, p=p: p * np.sign(t) * np.abs(t) ** (p - 1),
            (-3, 3),
            (-0.75, 0),
        )
        for p in (1.2, 1.5, 3, 5)
    ),
]


def separable(rng: np.random.Generator) -> Problem:
    """Each axis is by itself, in a quadratic well."""
    potential, slope, span, (lower, upper) = SEPARABLE[rng.integers(len(SEPARABLE))]
    size, tau = int(rng.choice([1, 2, 6])), rng.uniform(0.1, 0.25)
    centre, end = round(rng.uniform(0.2, 0.6), 2), log_uniform(rng, 0.2, 2)
    case: Case = {
        "model": {"parameters": size},
        "potential": potential,
        "energy": {
            "confinement": " + ".join(f"(theta{d + 1} - {centre})^2 / 2" for d in range(size)),
            "temperature": tau,
        },
        "initial": {"type": "uniform", "lower": lower, "upper": upper},
        "time": {"end": end},
    }
    with_points(rng, case)

    def answer() -> Answer:
        coarse, fine = (
            fokker_planck(
                np.linspace(*span, cells + 1),
                slope,
                lambda t: (t - centre) ** 2 / 2,
                tau,
                lambda t: np.clip((t - lower) / (upper - lower), 0, 1),
                end,
            )
            for cells in (384, 768)
        )
        return {
            f"{name}_{d}": (value, abs(value - other))
            for name, value, other in zip(("mean", "var"), fine, coarse, strict=True)
            for d in {1, size}
        }

    return Problem(potential["type"], case, answer, None, True)


def linear(rng: np.random.Generator) -> Problem:
    """A linear unit keeps a Gaussian Gaussian. Its mean feels no noise."""
    size = int(rng.choice([1, 3, 10]))
    mean, deviation = rng.normal(0, 0.7, size), rng.choice([0, 1]) * rng.uniform(0.4, 1.2)
    decay, tau, end = (log_uniform(rng, *span) for span in ((0.1, 1), (0.01, 1), (0.3, 5)))
    x, y = rng.normal(size=(4, size)) / size**0.5, rng.choice([-1.0, 1.0], 4)
    case: Case = {
        "unit": {"type": "ridge", "activation": "linear"},
        "loss": {"type": "squared"},
        "data": {"type": "csv", "file": "rows.csv", "label": "y"},
        "energy": {"weight_decay": decay, "temperature": tau},
        "initial": {"type": "gaussian", "mean": mean.tolist(), "std": deviation}
        if deviation
        else {"type": "point", "at": mean.tolist()},
        "time": {"end": end},
    }
    with_points(rng, case)
    rates, axes = np.linalg.eigh(x.T @ x / 4 + decay * np.eye(size))
    rest = axes.T @ x.T @ y / 4 / rates
    m = axes @ (rest + np.exp(-end * rates) * (axes.T @ mean - rest))
    variance = tau / decay + (deviation**2 - tau / decay) * np.exp(-2 * decay * end)
    values = {
        "risk": np.mean((x @ m - y) ** 2) / 2,
        "potential_energy": decay * (m @ m + size * variance) / 2,
        "mean_1": m[0],
        f"var_{size}": variance,
    }
    return Problem("linear unit", case, lambda: answers.exactly(values), np.c_[x, y], True)


def simplex(rng: np.random.Generator) -> Problem:
    """Toward a Dirichlet law, the first two moments of each weight follow linear equations."""
    size, tau = int(rng.choice([1, 2, 5])), 0.1
    counts = rng.integers(1, 5, size + 1)
    start, end = rng.dirichlet(np.full(size + 1, 3.0))[:size], log_uniform(rng, 0.3, 3)
    names = [f"theta{d + 1}" for d in range(size)]
    weights = [*names, f"1 - {' - '.join(names)}"]
    logarithms = [f"{n - 1} * log({weight})" for n, weight in zip(counts, weights, strict=True)]
    case: Case = {
        "model": {"parameters": size},
        "potential": {"type": "simplex"},
        "energy": {"confinement": f"-{tau} * ({' + '.join(logarithms)})", "temperature": tau},
        "initial": {"type": "point", "at": start.tolist()},
        "time": {"end": end},
    }
    with_points(rng, case)
    n, total = counts[0], counts.sum()
    rates = tau * np.array([[0, 0, 0], [n, -total, 0], [0, 2 * n + 2, -2 * total - 2]])
    values, modes = np.linalg.eig(rates)
    _, mean, square = modes @ (
        np.exp(end * values) * np.linalg.solve(modes, start[0] ** np.arange(3))
    )
    found = answers.exactly({"mean_1": mean, "var_1": square - mean**2})
    return Problem("simplex", case, lambda: found, None, True)


def norm(rng: np.random.Generator) -> Problem:
    """Under noise alone, ω keeps its mean and ψ* grows at the rate τd. For a squared norm, ψ* = ψ."""
    size, p = int(rng.choice([2, 3, 8])), float(rng.choice([1.1, 1.5, 3, 6]))
    start = rng.choice([0, 1]) * rng.normal(0, 0.5, size)
    tau, end = log_uniform(rng, 0.03, 0.5), log_uniform(rng, 0.3, 3)
    case: Case = {
        "model": {"parameters": size},
        "potential": {"type": "norm-squared", "p": p},
        "energy": {"temperature": tau},
        "initial": {"type": "point", "at": start.tolist()},
        "time": {"end": end},
    }
    with_points(rng, case)
    found = answers.exactly({"potential": np.linalg.norm(start, p) ** 2 + tau * size * end})
    return Problem("norm", case, lambda: found, None, True)


FAMILIES = [separable, linear, separable, simplex, separable, norm]


def problem(seed: int) -> Problem:
    return FAMILIES[seed % len(FAMILIES)](np.random.default_rng(seed))
