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
Settings = dict[str, Any]
Curve = list[tuple[float, float]]  # the seconds and the error of each run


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


def density_error(bench: Bench, settings: Settings, reference: Array) -> tuple[float, float]:
    """The time is the whole run's, with its frames and without its estimates of the errors."""
    summary = bench.quickest("triangles-p2", {**settings, **FRAMES, "output.errors": False})
    frame = load(bench.folder / "run").frames[-1]
    if "scheme.points" in settings:
        require(summary.get("density_traced_until") == 4, "the density was not traced")
        masses = interpolated(frame["density"])
    else:
        masses = refined(frame["density"] * frame.volumes)
    return summary["wall_seconds"], abs(masses - reference).sum()


def risk_error(bench: Bench, settings: Settings) -> tuple[float, float]:
    """The same without frames."""
    summary = bench.quickest("triangles-p2", {**settings, "output.errors": False})
    return summary["wall_seconds"], max(abs(summary["final"]["risk"] - RISK), RISK_DIGITS)


def on_the_mesh(order: int) -> list[Settings]:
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


def along_characteristics(levels: list[tuple[int, int, float]]) -> list[Settings]:
    """The cells are those whose centres are traced back."""
    return [
        {
            "scheme.method": "characteristics",
            "scheme.points": points,
            "scheme.scramblings": 1,
            "mesh.cells": cells,
            "field.tolerance": max(tolerance, 1e-6),
            "time.tolerance": tolerance,
        }
        for points, cells, tolerance in levels
    ]


def report_times(bench: Bench, curves: dict[str, Curve], what: str, error: float) -> None:
    for name, curve in curves.items():
        # Of the first run from which on all are good, since one alone may be so by chance.
        good = [run for k, run in enumerate(curve) if all(r[1] <= error for r in curve[k:])]
        if good:
            bench.report(f"{name}: seconds to {what} of {error:g}", good[0][0])
        else:
            bench.report(f"{name}: no run has {what} of {error:g}, but", curve[-1][1])


def time_to_accuracy(bench: Bench) -> None:
    finest = {"mesh.cells": FINEST, "scheme.order": 4, "output.errors": False}
    frame = bench.solve("triangles-p2", {**finest, **FRAMES}).frames[-1]
    reference = frame["density"] * frame.volumes
    meshes = {f"mesh, order {order}": on_the_mesh(order) for order in (2, 4)}
    # A density needs many cells to be traced, and the risk many points.
    traced = [(256, 64, 1e-2), (256, 104, 1e-3), (256, 144, 1e-3), (1024, 208, 1e-4)]
    traced += [(4096, 352, 1e-7)]
    sampled = [(4**k, 8, 10.0 ** (2 - k)) for k in range(4, 7)]
    sampled += [(16384, 8, 1e-4), (65536, 8, 1e-5), (262144, 8, 1e-6)]
    densities = {
        name: [density_error(bench, settings, reference) for settings in runs]
        for name, runs in {**meshes, "characteristics": along_characteristics(traced)}.items()
    }
    risks = {
        name: [risk_error(bench, settings) for settings in runs]
        for name, runs in {**meshes, "characteristics": along_characteristics(sampled)}.items()
    }
    for error in (1e-2, 1e-3, 1e-4):
        report_times(bench, densities, "an L1 error", error)
    for error in (1e-4, 1e-5, 1e-6):
        report_times(bench, risks, "a risk error", error)

    figure, panels = plt.subplots(1, 2, figsize=(9.5, 4), layout="constrained")
    titles = ("L1 error of the density", "error of the risk")
    for axes, title, curves in zip(panels, titles, (densities, risks), strict=True):
        for name, curve in curves.items():
            axes.loglog(*np.transpose(curve), "o-", label=name)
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
    """Whole runs with their estimates of the errors. erf has 256² cells, and ReLU as many more as it
    needs to state no greater error in the risk."""
    cases = {"mixture": CONFIGS / "triangles-p2.toml", "table": case_with_a_table(bench, 1200)}
    for data, case in cases.items():

        def measure(name: str, cells: int, case: Path = case) -> tuple[float, float]:
            settings = {"mesh.cells": cells, "unit.activation": name}
            runs = [bench.solve(case, settings).summary for _ in range(5)]
            return min(run["wall_seconds"] for run in runs), runs[0]["errors"]["risk"]

        seconds, error = measure("erf", 256)
        bench.report(f"erf on a {data}: seconds", seconds)
        bench.report(f"erf on a {data}: the risk's stated error", error)
        for cells in range(256, 513, 32):
            relu_seconds, relu_error = measure("relu", cells)
            bench.report(f"relu on a {data} at {cells}²: seconds", relu_seconds)
            bench.report(f"relu on a {data} at {cells}²: the risk's stated error", relu_error)
            if relu_error <= error:
                break
        require(relu_error <= error, "ReLU does not reach erf's stated error")
        bench.report(f"ReLU over erf on a {data}, at that error", relu_seconds / seconds, most=3)
