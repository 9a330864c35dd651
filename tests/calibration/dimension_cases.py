"""Seeded cases for the mesh with one and three parameters. The seed alone fixes a case."""

import answers
import numpy as np
from random_cases import Problem, log_uniform
from scipy.linalg import expm


def with_mesh(rng, case, size, finest=True):
    """Returns whether it is fine enough that no warning is expected."""
    cells = int(rng.choice([64, 256, 1024] if size == 1 else [32, 48, 64] if finest else [32, 40]))
    case["mesh"] = {"cells": cells}
    case["scheme"] = {"order": int(rng.choice([1, 2, 2, 2, 4]))}
    return size == 1 and cells >= 256


def moments(mean, variances):
    columns = (("mean", mean), ("var", variances))
    return {f"{name}_{d + 1}": values[d] for name, values in columns for d in range(len(mean))}


def gaussian(rng, size):
    """Weight decay, a quadratic attraction and noise keep a Gaussian Gaussian."""
    mean, deviation = rng.normal(0, 0.5, size), rng.uniform(0.5, 1.2, size)
    decay, end = rng.uniform(0.2, 1), rng.uniform(0.2, 1)
    temperature = rng.uniform(0.05, 0.5) * (rng.random() < 0.5)
    pull = round(rng.uniform(-0.1, 0.5), 3) * (rng.random() < 0.4)
    skew = rng.normal(0, 0.25, (size, size)) * (pull == 0 and rng.random() < 0.5)
    matrix = np.eye(size) + skew @ skew.T
    case = {
        "model": {"parameters": size},
        "energy": {"weight_decay": decay, "temperature": temperature},
        "initial": {"type": "gaussian", "mean": mean.tolist(), "std": deviation.tolist()},
        "time": {"end": end},
    }
    if pull:
        case["energy"]["interaction"] = f"{pull} * r^2 / 2"
    if skew.any():
        case["potential"] = {"type": "quadratic", "matrix": ((matrix + matrix.T) / 2).tolist()}
    fine = with_mesh(rng, case, size, temperature == 0 and pull == 0)

    mobility, rest = np.linalg.inv(matrix), temperature / (decay + pull) * np.eye(size)
    flow = expm(-(decay + pull) * end * mobility)
    covariance = rest + flow @ (np.diag(deviation**2) - rest) @ flow
    centre = expm(-decay * end * mobility) @ mean
    entropy = np.linalg.slogdet(2 * np.pi * np.e * covariance)[1] / 2
    energy = (decay * centre @ centre + (decay + pull) * np.trace(covariance)) / 2
    values = {"entropy": entropy, "energy": energy - temperature * entropy}
    found = answers.exactly(values | moments(centre, np.diag(covariance)))
    return Problem(f"Gaussian, d = {size}", case, lambda: found, None, fine)


def learning(rng, size):
    """f(w x), or a f(w x + b), against weighted points on a grid that SciPy moves."""
    potential = [
        {"type": "euclidean"},
        {"type": "hypentropy", "beta": rng.uniform(0.5, 2)},
        {"type": "power", "p": 1.5},
    ][rng.integers(3)]
    activation, loss = str(rng.choice(["tanh", "erf"])), str(rng.choice(list(answers.LOSSES)))
    x, y = rng.uniform(-1.5, 1.5, 6), rng.choice([-1.0, 1.0], 6)
    mean, deviation = rng.normal(0, 0.3, size), rng.uniform(0.5, 1, size)
    end = log_uniform(rng, 0.3, 3)
    unit = {"type": "ridge"} if size == 1 else {"type": "two-layer", "bias": True}
    case = {
        "potential": potential,
        "unit": unit | {"activation": activation},
        "loss": {"type": loss},
        "data": {"type": "csv", "file": "rows.csv", "label": "y"},
        "initial": {"type": "gaussian", "mean": mean.tolist(), "std": deviation.tolist()},
        "time": {"end": end},
    }
    fine = with_mesh(rng, case, size)
    to_omega, to_theta, _ = answers.mirror_map(potential)
    value, slope = answers.LOSSES[loss]

    def solve(count):
        z = np.stack(np.meshgrid(*size * [np.linspace(-5.5, 5.5, count)])).reshape(size, -1)
        z = z[:, (z**2).sum(axis=0) < 36]
        weights = np.exp(-(z**2).sum(axis=0) / 2)
        weights /= weights.sum()

        def units(omega):
            theta = to_theta(omega).reshape(size, -1)
            w, b, a = theta if size == 3 else (theta[0], 0, 1)
            f, first, _ = answers.ACTIVATIONS[activation](x[:, None] * w + b)
            return theta, (a * f) @ weights, [a * first * x[:, None], a * first, f][:size]

        def velocity(_, omega):
            _, h, slopes = units(omega)
            return -np.concatenate([slope(y, h) @ part for part in slopes]) / len(x)

        start = to_omega((mean[:, None] + deviation[:, None] * z).ravel())
        theta, h, _ = units(answers.integrate(velocity, start, end, 1e-8 if size == 3 else 1e-11))
        centre = theta @ weights
        return {"risk": np.mean(value(y, h))} | moments(centre, theta**2 @ weights - centre**2)

    def answer():
        coarse, finer = (solve(count) for count in ((26, 36) if size == 3 else (2000, 8000)))
        # The grid leaves out tails that hold about 1e-6 of a variance.
        return {name: (v, 2 * abs(v - coarse[name]) + 3e-6) for name, v in finer.items()}

    return Problem(f"learning, d = {size}", case, answer, np.c_[x, y], fine)


def problem(seed):
    family = (learning, gaussian)[seed % 2]
    return family(np.random.default_rng(seed), (1, 3)[seed // 2 % 2])
