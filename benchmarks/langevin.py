"""The time to the risk of `triangles-langevin` within 10⁻⁴, against particles in jitted JAX.

The particles start from scrambled Sobol points, in pairs with opposite noise, and take Heun's step
for the drift. Their error is the root mean square over three seeds, and compiling is left out.
Their time is that of the processor.
"""

import time
import tomllib
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from scipy.stats import norm, qmc

from harness import CONFIGS, Bench, require
from numpy_field import DirectField

NAME = "triangles-langevin"
CASE = tomllib.loads((CONFIGS / f"{NAME}.toml").read_text())
TARGET = 1e-4
CELLS = (32, 40, 48, 56, 64, 96, 128, 192)
PATIENCE = 600  # seconds for one run of the particles
QUADRATURE = 3  # for both sides and the reference


def theta_of(omega: jax.Array) -> jax.Array:
    """For ψ = ‖θ‖ₚ² at p = 1.5."""
    return omega * abs(omega) / (2 * jnp.cbrt(jnp.sum(abs(omega) ** 3, 0)))


@partial(jax.jit, static_argnums=2)
def final_risk(start: jax.Array, key: jax.Array, steps: int) -> jax.Array:
    data = DirectField(QUADRATURE)
    step = CASE["time"]["end"] / steps

    def residuals(theta: jax.Array) -> jax.Array:
        return jnp.mean(jax.lax.erf(data.x @ theta), 1) - data.y

    def velocity(omega: jax.Array) -> jax.Array:
        theta = theta_of(omega)
        pull = 2 / np.sqrt(np.pi) * data.w * residuals(theta) * data.x.T
        slope: jax.Array = pull @ jnp.exp(-jnp.square(data.x @ theta))
        return -slope - float(CASE["energy"]["weight_decay"]) * theta

    def advance(omega: jax.Array, key: jax.Array) -> tuple[jax.Array, None]:
        # H = diag(‖ω‖₃ / |ω|) + ωωᵀ / ‖ω‖₃².
        size = jnp.cbrt(jnp.sum(abs(omega) ** 3, 0))
        half = jax.random.normal(key, (3, omega.shape[1] // 2), omega.dtype)
        draws = jnp.hstack([half, -half])
        noise = jnp.sqrt(size / abs(omega)) * draws[:2] + omega / size * draws[2]
        moved = omega + np.sqrt(2 * CASE["energy"]["temperature"] * step) * noise
        first = velocity(omega)
        return moved + step / 2 * (first + velocity(moved + step * first)), None

    omega = 2 * jnp.cbrt(jnp.sum(abs(start) ** 1.5, 0)) * jnp.sign(start) * jnp.sqrt(abs(start))
    omega, _ = jax.lax.scan(advance, omega, jax.random.split(key, steps))
    return jnp.dot(data.w, residuals(theta_of(omega)) ** 2) / 2


def by_particles(count: int, steps: int, exact: float) -> tuple[float, float, float]:
    """The seconds of a run, and the errors' mean and deviation."""
    seconds, errors = [], []
    for seed in range(3):
        points = CASE["initial"]["std"] * norm.ppf(qmc.Sobol(2, rng=seed).random(count // 2).T)
        arguments = jnp.asarray(np.hstack([points, points])), jax.random.key(seed)
        if seed == 0:
            compiled = final_risk.lower(*arguments, steps).compile()
        began = time.process_time()
        errors.append(float(compiled(*arguments)) - exact)
        seconds.append(time.process_time() - began)
    return min(seconds), float(np.mean(errors)), float(np.std(errors, ddof=1))


def time_to_accuracy(bench: Bench) -> None:
    jax.config.update("jax_enable_x64", True)
    settings = {"field.quadrature": QUADRATURE, "output.errors": False, "output.times": [0]}
    settings |= {"mesh.lower": -7.5, "mesh.upper": 7.5}
    settings |= {"mesh.grading": 10}
    runs = [bench.solve(NAME, {**settings, "mesh.cells": n}).summary for n in CELLS]
    risks = np.array([run["final"]["risk"] for run in runs])
    squares = np.square(CELLS)
    # Richardson's extrapolation. The cusp makes the order 2.
    *_, rougher, exact = np.diff(risks * squares) / np.diff(squares)
    print(f"  the meshes give {risks}, and in the limit {exact:.6f}")
    require(abs(rougher - exact) < TARGET / 3, "the reference is too rough")
    good = [run for run, risk in zip(runs, risks, strict=True) if abs(risk - exact) <= TARGET]
    require(0 < len(good) < len(runs), "the meshes do not bracket the target")
    settings["mesh.cells"] = good[0]["cells"]
    # So short a run is easily held up by the disk.
    repeats = (bench.solve(NAME, settings).summary for _ in range(15))
    mesh = min(repeats, key=lambda run: run["wall_seconds"])
    bench.report(f"the mesh, on {mesh['cells'][0]}², seconds", mesh["wall_seconds"])

    count, steps = 2**10, 25
    while True:
        seconds, bias, deviation = by_particles(count, steps, exact)
        error = np.hypot(bias, deviation * np.sqrt(2 / 3))
        print(
            f"  {count} particles, {steps} steps: {bias:.1e} ± {deviation:.1e} in {seconds:.1f} s"
        )
        if error <= TARGET or seconds > PATIENCE:
            break
        count, steps = (count, 2 * steps) if abs(bias) > deviation else (2 * count, steps)
    bound = "" if error <= TARGET else "more than "
    bench.report(f"the particles take longer by {bound}", seconds / mesh["wall_seconds"], least=100)
