"""Time to accuracy on the paper's case: the mesh against the characteristics."""

from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from scipy.interpolate import CubicSpline

from harness import CONFIGS, Bench, require
from mirrorflow import load
from numpy_field import CASE, Array

RISK = 0.41360237
RISK_DIGITS = 5e-9  # no smaller error can be told
FINEST = 1024
FRAMES = {"output.frames": True, "output.fields": ["density"], "output.times": [4]}
# For each run: its seconds, and the errors of its density and of its risk.
Curve = list[tuple[float, float, float]]


def refined(masses: Array) -> Array:
    """On the reference's cells, by a spline through the cumulative mass along each side."""
    for _ in range(2):
        cumulative = np.cumsum(np.pad(masses, ((1, 0), (0, 0))), axis=0)
        spline = CubicSpline(np.linspace(0, 1, len(cumulative)), cumulative)
        masses = np.diff(spline(np.linspace(0, 1, FINEST + 1)), axis=0).T
    return masses


def interpolated(densities: Array) -> Array:
    """The masses of the reference's cells, by a spline through the values at the centres."""
    side = CASE["mesh"]["upper"][0] - CASE["mesh"]["lower"][0]
    for _ in range(2):
        centres = (np.arange(len(densities)) + 0.5) / len(densities)
        cumulative = CubicSpline(centres, densities).antiderivative()
        densities = side * np.diff(cumulative(np.linspace(0, 1, FINEST + 1)), axis=0).T
    return densities


def measured(
    bench: Bench, settings: dict[str, Any], reference: Array
) -> tuple[float, float, float]:
    """The time is the whole run's, with its frames and without its estimates of the errors."""
    summary = bench.quickest("triangles-p2", {**settings, **FRAMES, "output.errors": False})
    frame = load(bench.folder / "run").frames[-1]
    if "scheme.points" in settings:
        require(summary.get("density_traced_until") == 4, "the density was not traced")
        masses = interpolated(frame["density"])
    else:
        masses = refined(frame["density"] * frame.areas)
    risk_error = max(abs(summary["final"]["risk"] - RISK), RISK_DIGITS)
    return summary["wall_seconds"], abs(masses - reference).sum(), risk_error


def on_the_mesh(order: int) -> list[dict[str, Any]]:
    """The velocity's tolerance follows the mesh's error, as a user in a hurry would set it."""
    levels = (
        (64, 1e-2),
        (96, 1e-2),
        (128, 1e-3),
        (192, 1e-3),
        (256, 1e-3),
        (384, 1e-4),
        (512, 1e-4),
    )
    power = 1 if order == 2 else 1.5
    return [
        {"mesh.cells": cells, "scheme.order": order, "field.tolerance": tolerance**power}
        for cells, tolerance in levels
    ]


def along_characteristics() -> list[dict[str, Any]]:
    """The cells are those whose centres are traced back."""
    levels = ((256, 48, 3), (1024, 64, 3), (4096, 96, 4), (16384, 128, 5), (65536, 192, 6))
    return [
        {
            "scheme.method": "characteristics",
            "scheme.points": points,
            "scheme.scramblings": 1,
            "mesh.cells": cells,
            "field.tolerance": 10.0**-digits,
            "time.tolerance": 0.1 * 10.0**-digits,
        }
        for points, cells, digits in levels
    ]


def time_to_accuracy(bench: Bench) -> None:
    finest = {"mesh.cells": FINEST, "scheme.order": 4, "output.errors": False}
    frame = bench.solve("triangles-p2", {**finest, **FRAMES}).frames[-1]
    reference = frame["density"] * frame.areas
    methods = {
        "mesh, order 2": on_the_mesh(2),
        "mesh, order 4": on_the_mesh(4),
        "characteristics": along_characteristics(),
    }
    curves: dict[str, Curve] = {
        name: [measured(bench, settings, reference) for settings in runs]
        for name, runs in methods.items()
    }
    for column, what, error in (
        (1, "an L1 error", 1e-2),
        (1, "an L1 error", 1e-3),
        (2, "a risk error", 1e-5),
    ):
        for name, curve in curves.items():
            # Of the first run from which on all are good, since one alone may be so by chance.
            good = [
                run for k, run in enumerate(curve) if all(r[column] <= error for r in curve[k:])
            ]
            if good:
                bench.report(f"{name}: seconds to {what} of {error:g}", good[0][0])
            else:
                bench.report(f"{name}: no run has {what} of {error:g}, but", curve[-1][column])

    figure, panels = plt.subplots(1, 2, figsize=(9.5, 4), layout="constrained")
    for column, title in enumerate(("L1 error of the density", "error of the risk"), 1):
        axes = panels[column - 1]
        for name, curve in curves.items():
            axes.loglog(*np.transpose(curve)[[0, column]], "o-", label=name)
        axes.set(xlabel="seconds on one core", ylabel=f"{title} at t = 4")
        axes.grid(alpha=0.3)
    panels[0].legend(frameon=False)
    figure.savefig(bench.folder / "time-to-accuracy.png", dpi=110)


def case_with_a_table(bench: Bench, rows: int) -> Path:
    """The paper's case, on a sample of its data."""
    rng = np.random.default_rng(0)
    clusters = [CASE["data"]["components"][k % 6] for k in range(rows)]
    table = [[*rng.normal(c["mean"], c["std"]), c["label"]] for c in clusters]
    np.savetxt(bench.folder / "sample.csv", table, delimiter=",", header="x1,x2,y", comments="")
    text = (CONFIGS / "triangles-p2.toml").read_text()
    data = '[data]\ntype = "csv"\nfile = "sample.csv"\nlabel = "y"\n'
    path = bench.folder / "sample.toml"
    path.write_text(text[: text.index("[data]")] + data + text[text.index("[initial]") :])
    return path


def relu_against_erf(bench: Bench) -> None:
    """Whole runs at 256², with their estimates of the errors."""
    cases = {"mixture": CONFIGS / "triangles-p2.toml", "table": case_with_a_table(bench, 1200)}
    for data, case in cases.items():
        seconds = {}
        for name in ("erf", "relu"):
            settings = {"mesh.cells": 256, "unit.activation": name}
            runs = [bench.solve(case, settings).summary for _ in range(3)]
            seconds[name] = min(run["wall_seconds"] for run in runs)
            bench.report(f"{name} on a {data}: seconds", seconds[name])
            bench.report(f"{name} on a {data}: the risk's stated error", runs[0]["errors"]["risk"])
        bench.report(f"ReLU over erf on a {data}", seconds["relu"] / seconds["erf"], most=3)
