"""The characteristics against JAX and diffrax, on two ranks, and their memory."""

import os
import resource
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness import CONFIGS, Bench, require
from numpy_field import Array, DirectField

NETWORK = CONFIGS.parent / "tests" / "reference" / "characteristics" / "cancer-network.toml"
POINTS = 4096
QUADRATURE = 4
# Below the error of sampling with so many points, which both sides share.
ERROR = 2e-5
TOLERANCES = [10 ** (-k / 2) for k in range(3, 15)]
ONE_SET = {"scheme.method": "characteristics", "scheme.scramblings": 1, "output.errors": False}
Solve = Callable[[float], tuple[float, float]]


def timed(bench: Bench, case: Path, settings: dict[str, Any]) -> tuple[float, float]:
    """The CPU seconds of the whole command, and the risk."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    risk = bench.solve(case, settings).summary["final"]["risk"]
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, risk


def loosest(solve: Solve, answer: float) -> tuple[float, float]:
    """The CPU seconds and the loosest tolerance at which it and the next one reach the error."""
    earlier = None
    for tolerance in TOLERANCES:
        seconds, risk = solve(tolerance)
        good = abs(risk - answer) <= ERROR
        if good and earlier:
            return earlier
        earlier = (seconds, tolerance) if good else None
    raise RuntimeError("the comparison is void: one side does not reach the error")


def race(bench: Bench, case: Path, settings: dict[str, Any], problem: Any, least: float) -> None:
    import jax_particles

    settings = {**ONE_SET, "scheme.points": POINTS, "output.times": [], **settings}
    start = {**settings, "time.end": 0}
    frame = bench.solve(case, {**start, "output.frames": True}).particles[0]
    theta: Array = np.ascontiguousarray(frame.theta.T)
    idle = min(timed(bench, case, start)[0] for _ in range(3))

    def ours(tolerance: float) -> tuple[float, float]:
        seconds, risk = timed(bench, case, {**settings, "time.tolerance": tolerance})
        return seconds - idle, risk

    answer = ours(1e-8)[1]
    velocity = jax_particles.quickest_velocity(problem, theta)
    solvers = {
        name: jax_particles.compiled_solver(problem, velocity, name, theta)
        for name in jax_particles.SOLVERS
    }
    tuned = {name: loosest(solve, answer) for name, solve in solvers.items()}
    best = min(tuned, key=tuned.__getitem__)
    sides = [partial(ours, loosest(ours, answer)[1]), partial(solvers[best], tuned[best][1])]
    mine, theirs = np.min([[side()[0] for side in sides] for _ in range(3)], axis=0)
    require(mine > 0, "the run is lost in the time to start the program")
    bench.report(f"{case.stem}: CPU seconds at the tolerance {sides[0].args[0]:.1g}", mine)
    bench.report(f"{case.stem}: diffrax's {best} at {tuned[best][1]:.1g}", theirs)
    bench.report(f"{case.stem}: JAX over mirrorflow", theirs / mine, least=least)


def against_jax(bench: Bench) -> None:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})  # JAX sizes its pools of threads as it is imported
    import jax_particles as peer

    rows = pd.read_csv(NETWORK.with_name("cancer-train.csv"))
    y = np.where(rows.pop("kind") == "malignant", 1.0, -1.0)
    x = np.c_[(rows - rows.mean()) / rows.std(ddof=0), np.ones(len(y))]
    network = peer.Problem(x, y, np.full(len(y), 1 / len(y)), 50, peer.tanh_network, peer.logistic)
    race(bench, NETWORK, {}, network, 3)

    data = DirectField(QUADRATURE)
    paper = peer.Problem(data.x, data.y * 1.0, data.w, 4000, peer.erf_ridge, peer.squared)
    settings = {"time.end": 4000, "field.quadrature": QUADRATURE, "mesh.cells": 8}
    race(bench, CONFIGS / "triangles-p2.toml", settings, paper, 20)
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
