"""Seeded cases whose answers are known. The seed alone fixes a case."""

from collections.abc import Callable
from dataclasses import dataclass

import answers
import numpy as np


@dataclass
class Problem:
    family: str
    case: dict
    answer: Callable
    rows: np.ndarray | None = None
    # Whether the mesh gives the narrowest feature several cells, so that no warning is called for.
    well_resolved: bool = False


def log_uniform(rng, lower, upper):
    return float(np.exp(rng.uniform(np.log(lower), np.log(upper))))


def numerics(rng, case, sizes=(24, 32, 48, 64, 96, 128, 192)):
    case["scheme"] = {"order": int(rng.choice([1, 2, 2, 4]))}
    if case["scheme"]["order"] == 2 and rng.random() < 0.4:
        case["scheme"]["limiter"] = str(rng.choice(["minmod", "van-leer", "koren"]))
    cells = int(rng.choice(sizes))
    case.setdefault("mesh", {})["cells"] = [cells + int(rng.choice([0, 0, 0, 1, 6])), cells]
    return cells


def with_rows(case, activation, loss):
    case["unit"] = {"type": "ridge", "activation": activation}
    case["loss"] = {"type": loss}
    case["data"] = {"type": "csv", "file": "rows.csv", "features": ["x1", "x2"], "label": "y"}


def gaussian(rng):
    """With and without noise and data; from far away, or from almost the state of rest."""
    temperature = log_uniform(rng, 0.05, 1) if rng.random() < 0.6 else 0.0
    decay = log_uniform(rng, 0.1, 1)
    at_rest = temperature > 0 and rng.random() < 0.35
    shear = rng.uniform(-0.4, 0.4) if rng.random() < 0.4 else 0.0
    matrix = np.array([[rng.uniform(1, 2), shear], [shear, 1.0]])
    deviation = np.sqrt([temperature / decay] * 2) if at_rest else rng.uniform(0.4, 1.2, 2)
    mean = rng.normal(0, 0.003 if at_rest else 0.7, 2)
    rows = rng.normal(size=(int(rng.choice([0, 6])), 3)) * [1, 1, 0.02 if at_rest else 1]
    end = log_uniform(rng, 0.3, 3)
    case = {
        "potential": {"type": "quadratic", "matrix": matrix.tolist()},
        "energy": {"weight_decay": decay, "temperature": temperature},
        "initial": {"type": "gaussian", "mean": mean.tolist(), "std": deviation.tolist()},
        "mesh": {"coordinates": str(rng.choice(["primal", "mirror"]))},
        "time": {"end": end},
    }
    if len(rows):
        with_rows(case, "linear", "squared")
    if case["mesh"]["coordinates"] == "primal" and rng.random() < 0.4:
        half = (
            rng.uniform(4, 7) * max(*deviation, np.sqrt(temperature / decay)) + max(abs(mean)) + 0.5
        )
        case["mesh"] |= {"lower": -half, "upper": half}
    cells = numerics(rng, case, (24, 32, 48, 64, 96) if temperature else (24, 48, 64, 96, 128, 192))
    narrowest = min(deviation) * np.exp(-1.2 * decay * end)
    narrowest = min(*deviation, max(narrowest, np.sqrt(temperature / decay)))
    widest = max(*deviation, np.sqrt(temperature / decay))
    return Problem(
        "near rest" if at_rest else "noisy Gaussian" if temperature else "Gaussian",
        case,
        lambda: answers.gaussian(
            mean, np.diag(deviation**2), matrix, decay, temperature, rows, end
        ),
        rows,
        narrowest >= 3 * (14 * widest + 2) / cells,
    )


def ripple(rng):
    """A small wave on the torus, which decays or grows."""
    temperature = log_uniform(rng, 0.2, 1) if rng.random() < 0.75 else 0.0
    width, wave = 0.6, 1
    growth = rng.uniform(0.1, 0.5) if temperature == 0 or rng.random() < 0.5 else -temperature
    strength = (growth + temperature) * 2 * np.pi / width**2 * np.exp(width**2 / 2)
    amplitude, end = log_uniform(rng, 1e-7, 1e-5 if strength else 1e-2), rng.uniform(0.5, 2)
    case = {
        "energy": {"temperature": temperature},
        "initial": {"type": "formula", "density": f"1 + {amplitude!r} * sin(theta1)"},
        "mesh": {"lower": -np.pi, "upper": np.pi, "boundary": "periodic"},
        "time": {"end": end},
    }
    if strength:
        case["energy"]["interaction"] = f"-{float(strength)!r} * exp(-r^2 / {2 * width**2!r})"
    numerics(rng, case, (32, 48, 64, 96))
    return Problem(
        "near rest",
        case,
        lambda: answers.ripple(amplitude, wave, temperature, strength, width, end),
        None,
        True,
    )


def flow(rng):
    """A prescribed linear velocity whose pace varies, from a Gaussian or a start with jumps."""
    matrix, shift = rng.normal(0, 0.3, (2, 2)), rng.normal(0, 0.5, 2)
    end, beat = rng.uniform(0.5, 2), round(rng.uniform(1, 6), 3)
    text, pace = [
        ("1", lambda _: 1),
        (f"sin({beat} * t)^2", lambda t: np.sin(beat * t) ** 2),
        (f"cos({beat} * t)", lambda t: np.cos(beat * t)),
        ("(t > 0.3 ? 1 : 0)", lambda t: float(t > 0.3)),
    ][rng.integers(4)]
    mean, size = rng.normal(0, 0.3, 2), rng.uniform(0.6, 1, 2)
    jumps = rng.random() < 0.5
    if jumps:
        start = {
            "type": "uniform",
            "lower": (mean - size).tolist(),
            "upper": (mean + size).tolist(),
        }
        covariance, entropy = np.diag(size**2 / 3), np.log(4 * size.prod())
    else:
        start = {"type": "gaussian", "mean": mean.tolist(), "std": size.tolist()}
        covariance, entropy = np.diag(size**2), np.log(2 * np.pi * np.e * size.prod())
    velocity = {
        f"v{d + 1}": "{} * ({!r} * theta1 + {!r} * theta2 + {!r})".format(
            text, *matrix[d].tolist(), float(shift[d])
        )
        for d in (0, 1)
    }
    case = {"velocity": {"type": "formula", **velocity}, "initial": start, "time": {"end": end}}
    cells = numerics(rng, case)
    return Problem(
        "kinked" if jumps else "prescribed",
        case,
        lambda: answers.linear_flow(mean, covariance, entropy, matrix, shift, pace, end),
        None,
        cells >= 96 and not jumps,
    )


def learning(rng):
    """A nonlinear unit without noise."""
    potential = [
        {"type": "power", "p": 2},
        {"type": "hypentropy", "beta": rng.uniform(0.5, 2)},
        {"type": "power", "p": float(rng.choice([1.2, 1.5, 1.5, 1.8, 3]))},
    ][rng.choice(3, p=[0.35, 0.2, 0.45])]
    activation = str(rng.choice(["tanh", "erf", "relu"], p=[0.45, 0.35, 0.2]))
    x = rng.normal(0, 0.9, (8, 2))
    rows = np.c_[x, np.where(x @ rng.normal(size=2) + rng.normal(0, 0.7, 8) > 0, 1.0, -1.0)]
    end = log_uniform(rng, 0.3, 3 if potential["type"] == "hypentropy" else 10)
    case = {
        "potential": potential,
        "energy": {"weight_decay": float(rng.choice([0, 0, 0.1]))},
        "initial": {
            "type": "gaussian",
            "mean": rng.normal(0, 0.3, 2).tolist(),
            "std": rng.uniform(0.6, 1.1, 2).tolist(),
        },
        "mesh": {"coordinates": str(rng.choice(["primal", "mirror"]))},
        "time": {"end": end},
    }
    with_rows(case, activation, str(rng.choice(["squared", "logistic"])))
    cells = numerics(rng, case)
    smooth = activation != "relu" and potential.get("p", 2) == 2
    return Problem(
        "smooth" if smooth else "kinked",
        case,
        lambda: answers.characteristics(case, rows),
        rows,
        cells >= 96
        and end <= 3
        and activation != "relu"
        and potential.get("p", 2) in (1.5, 1.8, 2),
    )


FAMILIES = [
    learning,
    gaussian,
    learning,
    flow,
    gaussian,
    learning,
    ripple,
    learning,
    gaussian,
    flow,
]


def problem(seed):
    return FAMILIES[seed % len(FAMILIES)](np.random.default_rng(seed))
