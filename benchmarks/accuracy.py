"""Time to accuracy on the paper's case, against particles in NumPy."""

import time

import matplotlib.pyplot as plt
import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter

from harness import Bench, require
from numpy_field import CASE, Array, DirectField

RISK = 0.41360237
RISK_DIGITS = 5e-9  # no smaller error can be told
WANTED = 1e-2
FINEST = 1024
BOX = [CASE["mesh"]["lower"][0], CASE["mesh"]["upper"][0]]
Curve = list[tuple[float, float]]


def refined(masses: Array) -> Array:
    """On the reference's cells, by a spline through the cumulative mass along each side."""
    for _ in range(2):
        cumulative = np.cumsum(np.pad(masses, ((1, 0), (0, 0))), axis=0)
        spline = CubicSpline(np.linspace(0, 1, len(cumulative)), cumulative)
        masses = np.diff(spline(np.linspace(0, 1, FINEST + 1)), axis=0).T
    return masses


def moved(field: DirectField, theta: Array, masses: Array, steps: int) -> Array:
    """The classical Runge-Kutta method to t = 4."""
    step = 4 / steps
    for _ in range(steps):
        a = field.velocity(theta, masses)
        b = field.velocity(theta + step / 2 * a, masses)
        c = field.velocity(theta + step / 2 * b, masses)
        d = field.velocity(theta + step * c, masses)
        theta = theta + step / 6 * (a + 2 * b + 2 * c + d)
    return theta


def final_masses(bench: Bench, settings: dict[str, float]) -> Array:
    frames = {"output.frames": True, "output.fields": ["density"], "output.times": [4]}
    frame = bench.solve("triangles-p2", {**settings, **frames}).frames[-1]
    return frame["density"] * frame.areas


def sampled(reference: Array) -> Curve:
    """The kernel's width is the best in hindsight, and the estimate's time is not counted."""
    curve = []
    for count in (4_000, 32_000, 256_000, 2_048_000):
        theta = CASE["initial"]["std"] * np.random.default_rng(0).standard_normal((2, count))
        began = time.perf_counter()
        theta = moved(DirectField(3), theta, np.full(count, 1 / count), 2)
        seconds = time.perf_counter() - began
        binned = np.histogram2d(theta[0], theta[1], FINEST, [BOX, BOX])[0] / count
        widths = np.geomspace(1.5, 20, 14)
        curve.append(
            (seconds, min(abs(gaussian_filter(binned, w) - reference).sum() for w in widths))
        )
    return curve


def on_nodes() -> Curve:
    """Particles on a uniform grid with Gaussian weights: the trapezoidal rule."""
    curve = []
    for side, order, steps in (
        (12, 2, 1),
        (20, 3, 2),
        (32, 3, 3),
        (48, 4, 4),
        (72, 5, 8),
        (96, 6, 12),
    ):
        line = np.linspace(-5.5, 5.5, side)
        theta = np.reshape(np.meshgrid(line, line), (2, -1))
        masses = np.exp(-np.sum(theta**2, axis=0) / 2)
        masses /= masses.sum()
        began = time.perf_counter()
        field = DirectField(order)
        risk = field.risk(moved(field, CASE["initial"]["std"] * theta, masses, steps), masses)
        curve.append((time.perf_counter() - began, abs(risk - RISK)))
    return curve


def on_the_mesh(bench: Bench, reference: Array, order: int) -> tuple[Curve, Curve]:
    """The velocity's tolerance follows the mesh's error, as a user in a hurry would set it."""
    density, risk = [], []
    for cells, tolerance in ((64, 1e-2), (128, 1e-3), (256, 1e-3), (512, 1e-4)):
        settings: dict[str, float] = {"mesh.cells": cells, "scheme.order": order}
        settings |= {"field.tolerance": tolerance ** (1 if order == 2 else 1.5)}
        summary = bench.quickest("triangles-p2", settings)
        error = abs(refined(final_masses(bench, settings)) - reference).sum()
        density.append((summary["wall_seconds"], error))
        risk.append(
            (summary["wall_seconds"], max(abs(summary["final"]["risk"] - RISK), RISK_DIGITS))
        )
    return density, risk


def seconds_to(curve: Curve, error: float) -> float:
    """Along the line through the two points that are nearest to that error."""
    seconds, errors = np.log(sorted(curve, key=lambda point: abs(np.log(point[1] / error)))[:2]).T
    return float(np.exp(np.polyval(np.polyfit(errors, seconds, 1), np.log(error))))


def time_to_accuracy(bench: Bench) -> None:
    reference = final_masses(bench, {"mesh.cells": FINEST, "scheme.order": 4})
    second, fourth = (on_the_mesh(bench, reference, order) for order in (2, 4))
    particles, nodes = sampled(reference), on_nodes()
    require(nodes[-1][1] < 1e-5, "the particles do not reach the reference risk")
    ours, theirs = seconds_to(second[0], WANTED), seconds_to(particles, WANTED)
    bench.report("seconds to an L1 error of 0.01, order 2", ours)
    bench.report("the least L1 error of the sampled particles", particles[-1][1])
    bench.report("their seconds to 0.01, along their slope", theirs)
    bench.report("sampled particles over the mesh", theirs / ours, least=100)
    bench.report("seconds to a risk error of 1e-5, order 4", seconds_to(fourth[1], 1e-5))
    bench.report("the same for particles on quadrature nodes", seconds_to(nodes, 1e-5))

    figure, panels = plt.subplots(1, 2, figsize=(9.5, 4), layout="constrained")
    rivals = (
        ("sampled particles, kernel estimate", particles),
        ("particles on quadrature nodes", nodes),
    )
    for k, title in enumerate(("L1 error of the density", "error of the risk")):
        for label, curve in (("order 2", second[k]), ("order 4", fourth[k]), rivals[k]):
            panels[k].loglog(*np.transpose(curve), "o-", label=label)
        panels[k].set(xlabel="seconds on one core", ylabel=f"{title} at t = 4")
        panels[k].grid(alpha=0.3)
        panels[k].legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    figure.savefig(bench.folder / "time-to-accuracy.png", dpi=110)
