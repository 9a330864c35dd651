"""Seeded cases that name no numerical key, with answers that owe nothing to the solver."""

import answers
import line_answers
import numpy as np
from random_cases import Problem, log_uniform
from scipy.linalg import expm
from scipy.stats import norm, qmc


def rounded(values):
    return np.vectorize(lambda x: float(f"{x:.3g}"))(values)


def dimension(rng, noisy):
    return int(rng.choice([1, 1, 2, 2, 2, 3] if noisy else [1, 1, 2, 2, 2, 3, 4, 6, 12]))


def product_start(rng, size):
    """The table [initial], and the start along each axis."""
    kinds = ["gaussian", "gaussian", "gaussian-mixture", "uniform", "point", "formula"]
    kind = str(rng.choice(kinds))
    mean = rounded(rng.normal(0, 0.6, size))
    std = rounded([log_uniform(rng, 0.15, 1)] * size)
    axes = [line_answers.Normals([1], [m], [s]) for m, s in zip(mean, std, strict=True)]
    if kind == "point":
        return {"type": kind, "at": mean.tolist()}, [line_answers.Point(m) for m in mean]
    if kind == "uniform":
        table = {"type": kind, "lower": (mean - std).tolist(), "upper": (mean + std).tolist()}
        return table, [line_answers.Uniform(m - s, m + s) for m, s in zip(mean, std, strict=True)]
    if kind == "formula":
        squares = " + ".join(f"(theta{k + 1} - ({m}))^2" for k, m in enumerate(mean))
        return {"type": kind, "density": f"exp(-({squares})/(2*{std[0]}^2))"}, axes
    if kind == "gaussian":
        return {"type": kind, "mean": mean.tolist(), "std": std.tolist()}, axes
    weight = float(rounded(rng.uniform(0.2, 0.8)))
    parts = line_answers.Normals(
        [weight, 1 - weight], rounded(rng.normal([-1, 1], 0.3)), rounded(rng.uniform(0.2, 0.4, 2))
    )
    components = [
        {"weight": w, "mean": [m, *mean[1:].tolist()], "std": [s, *std[1:].tolist()]}
        for w, m, s in zip(parts.weights, parts.means.tolist(), parts.stds.tolist(), strict=True)
    ]
    return {"type": kind, "components": components}, [parts, *axes[1:]]


def some_potential(rng):
    kind = rng.choice(["euclidean", "hypentropy", "power", "power", "power"])
    if kind == "power":
        return {"type": "power", "p": float(rng.choice([1.1, 1.2, 1.5, 2.5, 3, 4, 6]))}
    if kind == "hypentropy":
        return {"type": "hypentropy", "beta": float(rounded(log_uniform(rng, 0.05, 1)))}
    return {"type": "euclidean"}


def wells(rng):
    """A sum of one or two wells along each axis, from a product start, so the axes do not meet."""
    temperature = float(rounded(log_uniform(rng, 0.03, 0.8))) if rng.random() < 0.5 else 0.0
    size = dimension(rng, temperature)
    polynomials = []
    for k in range(size):
        a, b = rounded([rng.uniform(0.5, 1.6), rng.normal(0, 0.4)])
        double = k == 0 and rng.random() < 0.5
        polynomials.append([0, b / 2, -a / 2, 0, a / 4] if double else [0, b, a / 2, 0, 0.1])
    terms = (
        f"({c})*theta{k + 1}^{n}"
        for k, each in enumerate(polynomials)
        for n, c in enumerate(each)
        if c != 0
    )
    initial, starts = product_start(rng, size)
    end = float(rounded(log_uniform(rng, 0.1, 1e4 if rng.random() < 0.3 else 10)))
    case = {
        "model": {"parameters": size},
        "potential": some_potential(rng),
        "energy": {"confinement": " + ".join(terms), "temperature": temperature},
        "initial": initial,
        "time": {"end": end},
    }

    def answer():
        to_omega, _, curvature = answers.mirror_map(case["potential"])
        found = {"entropy": np.zeros(2)}
        for k, (each, start) in enumerate(zip(polynomials, starts, strict=True)):
            energy = np.polynomial.Polynomial(each)
            coarse, fine = (
                line_answers.diffused(energy, to_omega, start, temperature, end, n)
                if temperature
                else line_answers.carried(energy, to_omega, curvature, start, end, 40 * n)
                for n in (1000, 2000)
            )
            mean, variance, entropy = np.c_[fine, 2 * abs(fine - coarse) + 1e-9]
            found |= {f"mean_{k + 1}": mean, f"var_{k + 1}": variance}
            found["entropy"] = found["entropy"] + entropy
        return {name: tuple(pair) for name, pair in found.items() if np.isfinite(pair).all()}

    return Problem("noisy wells" if temperature else "wells", case, answer)


def with_table(case, unit, rows):
    names = [f"x{k}" for k in range(1, rows.shape[1])]
    case["unit"] = unit
    case["loss"] = {"type": "squared"}
    case["data"] = {"type": "csv", "file": "rows.csv", "features": names, "label": "y"}


def linear(rng):
    """A linear unit, weight decay and an attraction, under which the moments have closed forms."""
    temperature = float(rounded(log_uniform(rng, 0.01, 0.5))) if rng.random() < 0.6 else 0.0
    size = dimension(rng, temperature)
    decay = float(rounded(log_uniform(rng, 0.1, 1)))
    attraction = float(rounded(rng.uniform(0.2, 1.5))) if size < 3 and rng.random() < 0.25 else 0
    rows = rng.normal(size=(2 * size + 3, size + 1))
    initial, starts = product_start(rng, size)
    end = float(rounded(log_uniform(rng, 0.1, 100)))
    case = {
        "energy": {"weight_decay": decay, "temperature": temperature},
        "initial": initial,
        "time": {"end": end},
    }
    if attraction:
        case["energy"]["interaction"] = f"{attraction}*r^2/2"
    with_table(case, {"type": "ridge", "activation": "linear"}, rows)

    def answer():
        x, y = rows[:, :-1], rows[:, -1]
        mean, variances, entropies = np.transpose([start.moments() for start in starts])
        pull = x.T @ x / len(y) + decay * np.eye(size)
        rest = np.linalg.solve(pull, x.T @ y / len(y))
        mean = rest + expm(-pull * end) @ (mean - rest)
        rate = decay + attraction
        variances = temperature / rate + (variances - temperature / rate) * np.exp(-2 * rate * end)
        found = {"risk": np.mean((x @ mean - y) ** 2) / 2}
        if size <= 3:
            found |= {f"mean_{k + 1}": mean[k] for k in range(size)}
            found |= {f"var_{k + 1}": variances[k] for k in range(size)}
        if size <= 3 and not temperature and initial["type"] != "point" and rate * end < 15:
            found["entropy"] = entropies.sum() - size * rate * end
        if temperature and initial["type"] in ("gaussian", "formula", "point"):
            found["entropy"] = np.sum(np.log(2 * np.pi * np.e * variances)) / 2
        return answers.exactly(found, 1e-9)

    return Problem("noisy linear" if temperature else "linear", case, answer, rows)


def network(rng):
    """A ridge unit on a table, without noise."""
    size = dimension(rng, False)
    rows = rng.normal(size=(10, size + 1))
    rows[:, -1] = np.tanh(rows[:, :-1] @ rng.normal(size=size)) + 0.2 * rows[:, -1]
    mean, std = rounded(rng.normal(0, 0.5, size)), float(rounded(log_uniform(rng, 0.2, 1)))
    point = rng.random() < 0.25
    end = float(rounded(log_uniform(rng, 0.2, 20)))
    case = {
        "potential": some_potential(rng),
        "energy": {"weight_decay": float(rounded(log_uniform(rng, 0.01, 0.2)))},
        "initial": {"type": "point", "at": mean.tolist()}
        if point
        else {"type": "gaussian", "mean": mean.tolist(), "std": std},
        "time": {"end": end},
    }
    with_table(case, {"type": "ridge", "activation": "tanh"}, rows)
    to_omega, to_theta, _ = answers.mirror_map(case["potential"])
    x, y, decay = rows[:, :-1], rows[:, -1], case["energy"]["weight_decay"]

    def solve(seed, steps):
        wide = 1.3 if size <= 3 else 1
        normals = wide * norm.ppf(qmc.Sobol(size, seed=seed).random(1 if point else 4096))
        weights = np.exp(-np.sum(normals**2, 1) * (1 - wide**-2) / 2)
        weights /= weights.sum()

        def velocity(theta):
            f = np.tanh(np.atleast_2d(theta) @ x.T)
            pull = ((1 - f * f) * (weights @ f - y)) @ x / len(y)
            return -pull.reshape(theta.shape) - decay * theta

        if point and case["potential"].get("p", 2) > 2:
            theta = answers.march_stiffly(velocity, to_omega, to_theta, mean, end, steps)[None]
        else:
            start = to_omega(mean + (0 if point else std) * normals)
            theta = to_theta(answers.march(lambda _, at: velocity(to_theta(at)), start, end, steps))
        centre = weights @ theta
        found = {"risk": np.mean((weights @ np.tanh(theta @ x.T) - y) ** 2) / 2}
        for k in range(size if size <= 3 else 0):
            found[f"mean_{k + 1}"] = centre[k]
            found[f"var_{k + 1}"] = weights @ (theta[:, k] - centre[k]) ** 2
        return found

    def answer():
        tries = [solve(k, (2000 if point else 40) * 2**k) for k in range(3)]
        return {
            name: (value, 2 * np.ptp([each[name] for each in tries]) + 1e-9)
            for name, value in tries[-1].items()
        }

    return Problem("network", case, answer, rows)


def problem(seed):
    rng = np.random.default_rng(seed)
    return [wells, linear, wells, network][seed % 4](rng)
