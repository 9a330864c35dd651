"""The characteristics against JAX and diffrax, on two ranks, and their memory."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness import CONFIGS, Bench
from numpy_field import Array, DirectField

NETWORK = CONFIGS.parent / "tests" / "reference" / "characteristics" / "cancer-network.toml"
TOLERANCES = [10 ** (-k / 2) for k in range(2, 15)]
ONE_SET = {"scheme.method": "characteristics", "scheme.scramblings": 1, "output.errors": False}
Solve = Callable[[float], tuple[float, float]]


def loosest(solve: Solve, answer: float, error: float) -> tuple[float, float]:
    """The seconds and the loosest tolerance at which it and the next one reach the error."""
    earlier = None
    for tolerance in TOLERANCES:
        seconds, risk = solve(tolerance)
        good = abs(risk - answer) <= error
        if good and earlier:
            return earlier
        earlier = (seconds, tolerance) if good else None
    raise RuntimeError("the comparison is void: one side does not reach the error")


def race(
    bench: Bench,
    case: Path,
    settings: dict[str, Any],
    problem: Any,
    error: float,
    least: float | None,
) -> None:
    """Both sides have the same points and rows, and `error` is about what those leave in the risk.

    Our time is the whole run's, with its set-up, entropy, history and checkpoint. JAX's is that of
    one call of the compiled solver.
    """
    import jax_particles

    name = f"{case.stem}, {settings['scheme.points']} points"
    settings = {**ONE_SET, "output.times": [], **settings}
    frame = bench.solve(case, {**settings, "time.end": 0, "output.frames": True}).particles[0]
    theta: Array = np.ascontiguousarray(frame.theta.T)

    def ours(tolerance: float, method: str = "auto") -> tuple[float, float]:
        chosen = {
            "time.tolerance": tolerance,
            "field.tolerance": min(tolerance, 1e-3),
            "field.method": method,
        }
        summary = bench.solve(case, {**settings, **chosen}).summary
        return summary["wall_seconds"], summary["final"]["risk"]

    answer = ours(1e-6, "direct")[1]
    velocity, costs = jax_particles.quickest_velocity(problem, theta)
    for unit, cost in costs.items():
        bench.report(f"{name}: ns a term in {unit}", cost)
    solvers = {
        solver: jax_particles.compiled_solver(problem, velocity, solver, theta)
        for solver in jax_particles.SOLVERS
    }
    tuned = {solver: loosest(solve, answer, error) for solver, solve in solvers.items()}
    best = min(tuned, key=tuned.__getitem__)
    tolerance = loosest(ours, answer, error)[1]
    sides = [partial(ours, tolerance), partial(solvers[best], tuned[best][1])]
    mine, theirs = np.min([[side()[0] for side in sides] for _ in range(3)], axis=0)
    bench.report(f"{name}: seconds at the tolerance {tolerance:.1g}", mine)
    bench.report(f"{name}: diffrax's {best} at {tuned[best][1]:.1g}", theirs)
    bench.report(f"{name}: JAX over mirrorflow", theirs / mine, least=least)


def against_jax(bench: Bench) -> None:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})  # JAX sizes its pools of threads as it is imported
    import jax_particles as peer

    rows = pd.read_csv(NETWORK.with_name("cancer-train.csv"))
    y = np.where(rows.pop("kind") == "malignant", 1.0, -1.0)
    x = np.c_[(rows - rows.mean()) / rows.std(ddof=0), np.ones(len(y))]
    weights = np.full(len(y), 1 / len(y))
    network = peer.Problem(x, y, weights, 50, [peer.tanh_network], peer.logistic)
    race(bench, NETWORK, {"scheme.points": 4096}, network, 2e-5, 3)

    # The points and the quadrature that the case gets by default, and a quick look.
    for points, order, error, least in ((16384, 8, 2e-6, 20), (1024, 6, 1e-5, None)):
        data = DirectField(order)
        units = [peer.erf_ridge, peer.erf_ridge_by_series]
        paper = peer.Problem(data.x, data.y * 1.0, data.w, 4000, units, peer.squared)
        settings = {
            "scheme.points": points,
            "time.end": 4000,
            "field.quadrature": order,
            "mesh.cells": 8,
        }
        race(bench, CONFIGS / "triangles-p2.toml", settings, paper, error, least)
    os.sched_setaffinity(0, cores)


def ranks_and_memory(bench: Bench) -> None:
    short = {"time.end": 1, "output.errors": False}
    runs = [[bench.solve(NETWORK, short, ranks).summary for ranks in (1, 2)] for _ in range(3)]
    one, two = np.min([[run["solve_seconds"] for run in pair] for pair in runs], axis=0)
    bench.report("cancer-network on two ranks over one", one / two, least=1.8)

    def peak(settings: dict[str, Any]) -> float:
        return float(bench.solve(NETWORK, {**short, **settings}).summary["peak_memory_bytes"])

    usual, fewer = runs[0][0]["peak_memory_bytes"], peak({"scheme.points": 8192})
    bench.report("bytes for a point and a parameter", (usual - fewer) / (32768 - 8192) / 32)
    bench.report(
        "memory with 398 rows over that with 100", usual / peak({"data.train_rows": 100}), most=1.05
    )
