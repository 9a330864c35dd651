"""The characteristics against JAX and diffrax, on two ranks, and their memory."""

import os
import subprocess
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness import CONFIGS, ENVIRONMENT, Bench, require
from numpy_field import Array, DirectField

CASES = CONFIGS.parent / "tests" / "reference"
CANCER = CASES / "characteristics" / "cancer-network.toml"
DIGITS = CASES / "networks" / "digits.toml"
PARITY = CASES / "noisy-points" / "noisy-parity.toml"
TOLERANCES = [10 ** (-k / 2) for k in range(2, 13)]
# With noise the steps go as the root of the tolerance, so these are as far apart as JAX's counts.
NOISY_TOLERANCES = [0.04 / 2**k for k in range(8)]
ONE_SET = {"scheme.method": "characteristics", "output.errors": False, "output.times": []}
Timed = Callable[[], tuple[float, float]]


def loosest(
    solve: Callable[[Any], tuple[float, float]], knobs: Iterable[Any], answer: float, error: float
) -> tuple[float, Any]:
    """The seconds and the knob of the quicker of the first two in a row that reach the error."""
    earlier = None
    for knob in knobs:
        seconds, risk = solve(knob)
        good = abs(risk - answer) <= error
        if good and earlier:
            return min(earlier, (seconds, knob))
        earlier = (seconds, knob) if good else None
    return np.inf, None


def quickest_ode(problem: Any, velocity: Any, answer: float, error: float) -> tuple[str, Timed]:
    import jax_particles as peer

    solvers = {name: peer.compiled_solver(problem, velocity, name) for name in peer.SOLVERS}
    found = {name: loosest(solve, TOLERANCES, answer, error) for name, solve in solvers.items()}
    best = min(found, key=lambda name: found[name][0])
    require(found[best][1] is not None, "JAX does not reach the error")
    return f"diffrax's {best} at {found[best][1]:.1g}", partial(solvers[best], found[best][1])


def quickest_sde(problem: Any, velocity: Any, answer: float, error: float) -> tuple[str, Timed]:
    """Its noise is not ours, so its steps are held against short ones on its own paths."""
    import jax_particles as peer

    finest, counts = 96, (6, 8, 12, 16, 24, 32, 48, 96)
    own = peer.langevin_solver(problem, velocity, True, "rbg")(finest, 1)[1]
    require(abs(own - answer) < 20 * error, f"the risks are {own} and {answer}")
    found = {}
    for name in ("Heun", "Euler"):
        solve = peer.langevin_solver(problem, velocity, name == "Heun", "rbg")
        steps = loosest(lambda n, solve=solve: solve(n, finest // n), counts, own, error)[1]  # type: ignore[misc]
        for generator in ("rbg", "threefry2x32") if steps else ():
            run = partial(
                peer.langevin_solver(problem, velocity, name == "Heun", generator), steps, 1
            )
            found[f"{steps} of {name}'s steps, with {generator}"] = min(run()[0], run()[0]), run
    require(bool(found), "JAX does not reach the error")
    best = min(found, key=lambda name: found[name][0])
    return best, found[best][1]


def with_start(bench: Bench, case: Path, settings: dict[str, Any], problem: Any) -> Any:
    frame = bench.solve(
        case, {**ONE_SET, **settings, "time.end": 0, "output.frames": True}
    ).particles[0]
    return replace(problem, theta=np.ascontiguousarray(frame.theta.T), masses=frame.weights)


def race(
    bench: Bench, case: Path, settings: dict[str, Any], problem: Any, error: float, least: float
) -> None:
    """Both sides have the same points and rows, and `error` is about what those leave in the risk.

    Our time is the whole run's, with its set-up, entropy, history and checkpoint. JAX's is that of
    one call of the compiled solver.
    """
    import jax_particles as peer

    name = f"{case.stem}, {settings['scheme.points']} points"

    def ours(tolerance: float, **more: Any) -> tuple[float, float]:
        chosen = {"time.tolerance": tolerance, "field.tolerance": min(tolerance, 1e-3)}
        summary = bench.solve(case, {**ONE_SET, **settings, **chosen, **more}).summary
        return summary["wall_seconds"], summary["final"]["risk"]

    answer = ours(1e-5 if problem.end > 100 else 2e-4, **{"field.precision": "double"})[1]
    problem, velocity, costs = peer.tuned(with_start(bench, case, settings, problem))
    for precision, cost in costs.items():
        bench.report(f"{name}: JAX's ns a term in {precision}", cost)
    quickest = quickest_sde if problem.temperature > 0 else quickest_ode
    method, rival = quickest(problem, velocity, answer, error)
    knobs = NOISY_TOLERANCES if problem.temperature > 0 else TOLERANCES
    tolerance = loosest(ours, knobs, answer, error)[1]
    require(tolerance is not None, "mirrorflow does not reach the error")
    mine, theirs = np.min([[ours(tolerance)[0], rival()[0]] for _ in range(3)], axis=0)
    bench.report(f"{name}: seconds at the tolerance {tolerance:.1g}", mine)
    bench.report(f"{name}: {method}", theirs)
    bench.report(f"{name}: JAX over mirrorflow", theirs / mine, least=least)


def whole_run(bench: Bench, case: Path, problem: Any) -> None:
    """With its levels and its errors, against a plain script that is told how many points it takes.
    That compiles once, and solves once in single precision at the tolerance 1e-3."""
    import jax_particles as peer

    free = bench.folder / case.name
    lines = case.read_text().replace('file = "', f'file = "{case.parent}/').splitlines()
    free.write_text("\n".join(line for line in lines if not line.startswith("points")))
    summary = bench.solve(free, {"output.frames": True, "refine.columns": ["risk"]}).summary
    problem = with_start(bench, case, {"scheme.points": summary["points"]}, problem)
    problem = problem.rounded("float32")
    velocity = peer.velocity_by_blocks(problem, problem.units[0], 1)
    seconds, risk = peer.timed(lambda: peer.compiled_solver(problem, velocity, "Tsit5")(1e-3)[1])
    require(abs(risk / summary["final"]["risk"] - 1) < 0.01, "the risks differ")
    name = f"{case.stem} by default, {summary['points']} points"
    bench.report(
        f"{name}: a JAX script over mirrorflow", seconds / summary["wall_seconds"], least=1
    )


def table(case: Path, name: str, label: str, standardize: bool) -> tuple[Array, Any, Array]:
    """The inputs with a column of ones, the labels and the weights."""
    rows = pd.read_csv(case.with_name(name))
    labels = rows.pop(label)
    x = ((rows - rows.mean()) / rows.std(ddof=0)).fillna(0) if standardize else rows
    return np.c_[x, np.ones(len(x))], labels, np.full(len(x), 1 / len(x))


def against_jax(bench: Bench) -> None:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})  # JAX sizes its pools of threads as it is imported
    import jax_particles as peer

    x, kinds, weights = table(CANCER, "cancer-train.csv", "kind", True)
    y = np.where(kinds == "malignant", 1.0, -1.0)
    cancer = peer.Problem(x, y, weights, 50, peer.NETWORKS, peer.logistic)
    race(bench, CANCER, {"scheme.points": 32768}, cancer, 2e-5, 2.5)
    whole_run(bench, CANCER, cancer)

    x, kinds, weights = table(DIGITS, "digits-train.csv", "kind", True)
    digits = peer.Problem(
        x, pd.get_dummies(kinds).to_numpy(), weights, 60, peer.NETWORKS, peer.softmax
    )
    race(bench, DIGITS, {"scheme.points": 16384}, digits, 2e-4, 2)
    whole_run(bench, DIGITS, digits)

    x, y, weights = table(PARITY, "parity.csv", "y", False)
    parity = peer.Problem(x, y.to_numpy(), weights, 40, peer.NETWORKS, peer.squared, 0.02, 0.005)
    race(bench, PARITY, {"scheme.points": 32768}, parity, 3e-4, 2)

    data = DirectField(8)
    paper = peer.Problem(data.x, data.y, data.w, 4000, [peer.erf_ridge], peer.squared)
    settings = {"scheme.points": 16384, "time.end": 4000, "field.quadrature": 8, "mesh.cells": 8}
    race(bench, CONFIGS / "triangles-p2.toml", settings, paper, 2e-6, 10)
    os.sched_setaffinity(0, cores)


def commands_at_once(bench: Bench, ranks: int, copies: int) -> float:
    """The seconds of whole commands side by side, each started by mpirun."""
    line = ["mpirun", "--bind-to", "none", "-n", str(ranks), str(bench.programs / "mirrorflow")]
    line += ["run", str(CANCER), "--overwrite", "--quiet", "-o"]
    start = time.perf_counter()
    folders = [str(bench.folder / f"copy-{k}") for k in range(copies)]
    jobs = [subprocess.Popen([*line, folder], env=ENVIRONMENT) for folder in folders]
    require([job.wait() for job in jobs] == [0] * copies, "a run failed")
    return time.perf_counter() - start


def ranks_and_memory(bench: Bench) -> None:
    ways = ((1, 1), (2, 1), (1, 2))
    one, two, both = np.min([[commands_at_once(bench, *way) for way in ways] for _ in range(3)], 0)
    bench.report("cancer-network, 32768 points: the whole command, seconds", one)
    bench.report("the gain of two ranks", one / two)
    bench.report("the gain of two independent copies", 2 * one / both)
    bench.report("the first gain over the second", both / two / 2, least=0.85)

    def peak(settings: dict[str, Any]) -> float:
        short = {"time.end": 1, "output.errors": False}
        return float(bench.solve(CANCER, {**short, **settings}).summary["peak_memory_bytes"])

    usual, fewer = peak({}), peak({"scheme.points": 8192})
    bench.report("bytes for a point and a parameter", (usual - fewer) / (32768 - 8192) / 32)
    bench.report(
        "memory with 398 rows over that with 100", usual / peak({"data.train_rows": 100}), most=1.05
    )
