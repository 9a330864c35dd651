"""What a user would write in NumPy in place of each command.

The model is h(x) = E a tanh(w·x) with the squared loss, under ψ = Σ |θ|ᵖ, from a standard normal
start. θ has a column for each unit, and a is its last row. Sums are in single precision.

Usage: python user_scripts.py FUNCTION TABLE ARGUMENTS_AS_JSON
"""

import json
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
TOLERANCE = 1e-3
BLOCK = 2**17  # activations that stay in the cache


def to_omega(theta: Array, p: float) -> Array:
    return 2 * theta if p == 2 else p * np.sign(theta) * np.abs(theta) ** (p - 1)


def to_theta(omega: Array, p: float) -> Array:
    return omega / 2 if p == 2 else np.sign(omega) * np.abs(omega / p) ** (1 / (p - 1))


def risk_and_velocity(rows: Array, theta: Array, masses: Array) -> tuple[float, Array]:
    theta = theta.astype(np.float32)
    weights = (theta[-1] * masses).astype(np.float32)
    risk, velocity = 0.0, np.zeros_like(theta)
    size = max(BLOCK // len(masses), 16)
    for first in range(0, len(rows), size):
        x, y = rows[first : first + size, :-1], rows[first : first + size, -1]
        f = np.tanh(x @ theta[:-1])
        residual = y - f @ weights
        risk += float(residual @ residual) / 2
        velocity[-1] += residual @ f
        velocity[:-1] += (residual * x.T) @ (1 - f * f)
    velocity[:-1] *= theta[-1]
    return risk / len(rows), velocity / len(rows)


def flow(rows: Array, p: float, end: float, points: int) -> tuple[float, Array]:
    from scipy.integrate import solve_ivp
    from scipy.special import ndtri
    from scipy.stats.qmc import Sobol

    start = ndtri(Sobol(rows.shape[1], seed=points).random(points)).T
    masses = np.full(points, 1 / points)

    def slope(_time: float, omega: Array) -> Array:
        return risk_and_velocity(rows, to_theta(omega.reshape(start.shape), p), masses)[1].ravel()

    omega = to_omega(start, p).ravel()
    found = solve_ivp(slope, (0, end), omega, t_eval=[end], rtol=1e-4, atol=1e-4)
    theta = to_theta(found.y.reshape(start.shape), p)
    return risk_and_velocity(rows, theta, masses)[0], theta


def limit(rows: Array, p: float, end: float, tolerance: float = TOLERANCE) -> tuple[float, Array]:
    """Doubles the points until the numbers that `run` holds to its tolerance have settled twice."""
    found: list[Array] = []
    while True:
        risk, theta = flow(rows, p, end, 256 << len(found))
        numbers, scales = [risk], [max(risk, float(np.mean(rows[:, -1] ** 2)) / 20)]
        if len(theta) <= 3:
            numbers += [*theta.mean(1), *theta.var(1)]
            scales += [*np.sqrt((theta**2).mean(1)), *theta.var(1)]
        found.append(np.array(numbers))
        if len(found) > 2 and (np.ptp(found[-3:], axis=0) < tolerance * np.array(scales)).all():
            return risk, theta


def run(rows: Array, p: float, end: float) -> float:
    return limit(rows, p, end)[0]


def sweep(rows: Array, powers: Sequence[float], end: float) -> float:
    return [run(rows, p, end) for p in powers][-1]


def upwind(rows: Array, end: float, half_width: float, cells: int) -> float:
    """The scheme of order 1, with two parameters and p = 2."""
    width = 2 * half_width / cells
    centres = width * (np.arange(cells) + 0.5) - half_width
    theta = np.reshape(np.meshgrid(centres, centres, indexing="ij"), (2, -1))
    masses = np.exp(-(theta**2).sum(0) / 2).reshape(cells, cells)
    masses /= masses.sum()
    left = end
    while True:
        risk, velocity = risk_and_velocity(rows, theta, masses.ravel())
        if left == 0:
            return risk
        speeds = velocity.reshape(2, cells, cells) / (2 * width)
        step = min(0.9 / float(np.abs(speeds).sum(0).max()), left)
        left -= step
        before = masses.copy()
        for speed, old, new in ((speeds[0], before, masses), (speeds[1].T, before.T, masses.T)):
            face = step * (speed[1:] + speed[:-1]) / 2
            flux = face * np.where(face > 0, old[:-1], old[1:])
            new[:-1] -= flux
            new[1:] += flux


def converge(rows: Array, end: float, half_width: float, levels: Sequence[int]) -> float:
    return [upwind(rows, end, half_width, cells) for cells in levels][-1]


def train(rows: Array, p: float, end: float, width: int, seeds: int = 1) -> float:
    """Several seeds are trained at once. The result is their mean risk."""
    random = np.random.default_rng(0)
    theta = random.standard_normal((seeds, rows.shape[1], width), np.float32)
    omega = to_omega(theta, p)
    for drawn in random.integers(len(rows), size=(round(end * width), seeds)):
        x, y, a = rows[drawn, None, :-1], rows[drawn, None, -1:], theta[:, -1:]
        f = np.tanh(x @ theta[:, :-1])
        residual = (y - (f * a).mean(2, keepdims=True)) / width
        omega[:, :-1] += (residual * x).transpose(0, 2, 1) * (a * (1 - f * f))
        omega[:, -1:] += residual * f
        theta = to_theta(omega, p)
    masses = np.full(width, 1 / width)
    return float(np.mean([risk_and_velocity(rows, each, masses)[0] for each in theta]))


def compare(rows: Array, p: float, end: float, widths: Sequence[int], seeds: int) -> float:
    for width in widths:
        train(rows, p, end, width, seeds)
    return run(rows, p, end)


def outputs(x: Array, theta: Array) -> Array:
    theta = theta.astype(np.float32)
    blocks = np.array_split(x.astype(np.float32), 1 + len(x) * theta.shape[1] // BLOCK)
    outer = theta[-1] / theta.shape[1]
    return np.concatenate([np.tanh(b @ theta[:-1]) @ outer for b in blocks])


def predict(rows: Array, units: str, output: str) -> float:
    h = outputs(rows[:, :-1], np.load(units))
    np.savetxt(output, h)
    return float(h.std())


def descend(dimension: int, count: int, iterations: int) -> float:
    """Projected subgradients, and then entropic mirror descent, on a random problem."""
    a = np.random.default_rng(0).standard_normal((count, dimension))
    b = a[:, :5].mean(1)
    ranks = np.arange(1, dimension + 1)
    for entropic in (False, True):
        slope = np.abs(a).sum(0).max() if entropic else np.linalg.norm(a, 2) * np.sqrt(count)
        step = np.sqrt((2 * np.log(dimension) if entropic else 1) / iterations) / slope
        x, total = np.full(dimension, 1 / dimension), np.zeros(dimension)
        for _ in range(iterations):
            total += x
            move = -step * (np.sign(a @ x - b) @ a)
            if entropic:
                x = x * np.exp(move)
                x /= x.sum()
            else:
                levels = (np.cumsum(np.sort(x + move)[::-1]) - 1) / ranks
                x = np.maximum(x + move - levels.max(), 0)
    return float(np.abs(a @ total / iterations - b).sum())


if __name__ == "__main__":
    name, table, arguments = sys.argv[1:]
    given = [np.loadtxt(table, np.float32, delimiter=",", skiprows=1)] if table else []
    print(globals()[name](*given, *json.loads(arguments)))
