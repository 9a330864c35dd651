"""Default runs of units with kinks on Gaussian data, beside a user's JAX script.

The script has Sobol points and rows in single precision, and fixed steps. It states no error, and
its true one is printed, since at these sizes it may still miss the tolerance.
"""

import json
import os
import time
from collections.abc import Callable
from typing import Any

os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"

import jax
import jax.numpy as jnp
import numpy as np
from scipy.stats import norm, qmc

from harness import CONFIGS, Bench, require
from numpy_field import Array

CASES = CONFIGS.parent / "tests" / "reference" / "kinks"
TEACHER = np.array([[0.928665, 0.370920, 1], [-0.750755, 0.660581, 1], [-0.082296, -0.996608, -1]])
# From θ, some rows and their z: h, and the gradient as a function of the rows' w ∂ℓ.
Unit = Callable[[Any, Any, Any], tuple[Any, Callable[[Any], Any]]]


def normals(count: int, size: int, seed: int) -> Array:
    return np.asarray(norm.ppf(qmc.Sobol(size, seed=seed).random(count)), np.float32)


def flow(
    unit: Unit, x: Array, y: Any, theta: Array, stages: list[tuple[float, int]]
) -> dict[str, float]:
    """The midpoint rule, with so many steps of each length. The rows come in blocks that stay in
    the cache."""
    blocks = x.reshape(-1, 32, 2), y.reshape(-1, 32)

    def velocity_and_risk(at: Any) -> Any:
        def add(sums: Any, block: Any) -> Any:
            rows, labels = block
            h, pull_back = unit(at, rows, rows[:, :1] * at[0] + rows[:, 1:] * at[1])
            misses = (h - labels) / len(y)
            return sums - pull_back(misses), misses @ (h - labels) / 2

        return jax.lax.scan(add, 0 * at, blocks)

    def march(at: Any, step: float, count: int) -> Any:
        def advance(_: int, now: Any) -> Any:
            return now + step * velocity_and_risk(now + step / 2 * velocity_and_risk(now)[0])[0]

        return jax.lax.fori_loop(0, count, advance, at)

    compiled = jax.jit(march)
    for step, count in stages:
        theta = compiled(theta, step, count)
    found = {"risk": float(velocity_and_risk(theta)[1].sum())}
    for d, column in enumerate(np.asarray(theta, float), 1):
        found |= {f"mean_{d}": column.mean(), f"var_{d}": column.var()}
    return found


def kinked_activation() -> dict[str, float]:
    def unit(_: Any, rows: Any, z: Any) -> tuple[Any, Callable[[Any], Any]]:
        rising = (jnp.abs(z - 1) < 0.5).astype(z.dtype)
        return 10 * jnp.clip(z, 0.5, 1.5).mean(1) - 7.5, lambda c: 10 * c * rows.T @ rising

    x = np.r_[1.8 * normals(4096, 2, 1), 0.2 * normals(4096, 2, 2)]
    y = np.repeat(np.array([1, -1], np.float32), 4096)
    return flow(unit, x, y, 0.565685424949238 * normals(4096, 2, 0).T, [(0.025, 20), (0.25, 38)])


def relu_teacher() -> dict[str, float]:
    def unit(at: Any, rows: Any, z: Any) -> tuple[Any, Callable[[Any], Any]]:
        def pull_back(c: Any) -> Any:
            sums = c * rows.T @ (z > 0).astype(z.dtype)
            return jnp.vstack([at[2] * sums, (at[:2] * sums).sum(0)])

        return (jax.nn.relu(z) * at[2]).mean(1), pull_back

    x = normals(512, 2, 1)
    y = (np.maximum(x @ TEACHER[:, :2].T, 0) @ TEACHER[:, 2]).astype(np.float32)
    return flow(unit, x, y, normals(2048, 3, 0).T, [(0.1, 100), (0.999, 10_000)])


def against_jax(bench: Bench) -> None:
    jax.config.update("jax_enable_x64", True)
    for name, script in {
        "kinked-activation": kinked_activation,
        "relu-teacher": relu_teacher,
    }.items():
        wanted = json.loads((CASES / f"{name}.expected.json").read_text())["rows"][0]
        del wanted["time"]
        start = time.perf_counter()
        ours = bench.solve(CASES / f"{name}.toml", {"output.frames": True}).summary
        seconds = time.perf_counter() - start
        start = time.process_time()  # XLA may use several cores
        theirs = script()
        theirs_seconds = time.process_time() - start
        our_error, their_error = (
            np.max(
                [abs(found[column] - value) / bound for column, (value, bound) in wanted.items()]
            )
            for found in (ours["final"], theirs)
        )
        require(ours["refinement"]["met"] and our_error < 1, f"{name} misses the tolerance")
        bench.report(f"{name}, seconds", seconds, most=5)
        bench.report(f"{name}, true error in tolerances", our_error)
        bench.report(f"{name}, the script's true error in tolerances", their_error)
        bench.report(f"{name}, the script's time over ours", theirs_seconds / seconds, least=1)
