"""The characteristics as a researcher would write them well: jitted JAX and diffrax, in double."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
os.environ["JAX_ENABLE_X64"] = "1"

import diffrax
import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import erfcx

from numpy_field import Array

Velocity = Callable[[Any], Any]
Unit = Callable[[Any, Any], tuple[Any, Callable[[Any], Any]]]
SOLVERS = {"Tsit5": diffrax.Tsit5, "Bosh3": diffrax.Bosh3}


@dataclass
class Problem:
    """θ has a column for each point."""

    x: Array
    y: Array
    weights: Array
    end: float
    # From θ and some rows: h, and the velocity as a function of the rows' w ∂ℓ.
    units: Sequence[Unit]  # ways to write the same one
    loss: Callable[[Any, Any], tuple[Any, Any]]


def erf_ridge(theta: Any, x: Any) -> tuple[Any, Callable[[Any], Any]]:
    """Under ψ = ‖θ‖². With two inputs, XLA fuses a sum of products but not a matrix product."""
    z = x[:, :1] * theta[0] + x[:, 1:] * theta[1]
    return jax.lax.erf(z).mean(1), lambda c: (-c * x.T / jnp.sqrt(jnp.pi)) @ jnp.exp(-z * z)


# exp(z²) erfc(z) as a polynomial in 3 / (3 + z), good to 1e-11 for z up to 6.
SCALED_ERFC = (
    np.polynomial.Chebyshev.interpolate(lambda u: erfcx(3 / u - 3), 12, (1 / 3, 1))
    .convert(kind=np.polynomial.Polynomial)
    .coef
)


def erf_ridge_by_series(theta: Any, x: Any) -> tuple[Any, Callable[[Any], Any]]:
    """XLA's erf takes one double at a time. This one is vectorised, and shares the slope's exp."""
    z = x[:, :1] * theta[0] + x[:, 1:] * theta[1]
    bell, u, series = jnp.exp(-z * z), 3 / (3 + jnp.abs(z)), 0.0
    for coefficient in SCALED_ERFC[::-1]:
        series = series * u + coefficient
    values = jnp.where(z < 0, bell * series - 1, 1 - bell * series)
    return values @ jnp.full(
        z.shape[1], 1 / z.shape[1]
    ), lambda c: (-c * x.T / jnp.sqrt(jnp.pi)) @ bell


def tanh_network(theta: Any, x: Any) -> tuple[Any, Callable[[Any], Any]]:
    """x has a column of ones. tanh is quicker through exp than as XLA has it."""
    f = 1 - 2 / (1 + jnp.exp(2 * (x @ theta[:-1])))
    a = theta[-1]
    return f @ a / a.size, lambda c: -jnp.vstack([((c * x.T) @ (1 - f * f)) * a, c @ f])


def squared(y: Any, h: Any) -> tuple[Any, Any]:
    return (h - y) ** 2 / 2, h - y


def logistic(y: Any, h: Any) -> tuple[Any, Any]:
    return jax.nn.softplus(-y * h), -y * jax.nn.sigmoid(-y * h)


def velocity_by_blocks(problem: Problem, unit: Unit, rows: int) -> Velocity:
    """Small blocks of rows keep the activations in the cache."""
    spare = -len(problem.y) % rows
    blocks = [
        jnp.pad(part, [(0, spare)] + [(0, 0)] * (part.ndim - 1)).reshape(-1, rows, *part.shape[1:])
        for part in (problem.x, problem.y, problem.weights)
    ]

    def velocity(theta: Any) -> Any:
        def add(total: Any, block: list[Any]) -> tuple[Any, None]:
            x, y, weights = block
            h, pull = unit(theta, x)
            return total + pull(weights * problem.loss(y, h)[1]), None

        return jax.lax.scan(add, jnp.zeros_like(theta), blocks)[0]

    return velocity


def seconds_of(work: Callable[[], Any]) -> float:
    began = time.perf_counter()
    jax.block_until_ready(work())
    return time.perf_counter() - began


def quickest_velocity(problem: Problem, theta: Array) -> tuple[Velocity, dict[str, float]]:
    """Also each unit's least nanoseconds for a point and a row."""
    costs: dict[str, float] = {}
    tried = []
    for unit in problem.units:
        for rows in (4, 16, 50, len(problem.y)):
            velocity = velocity_by_blocks(problem, unit, rows)
            compiled = jax.jit(velocity).lower(theta).compile()
            seconds = min(seconds_of(partial(compiled, theta)) for _ in range(4))
            cost = 1e9 * seconds / theta.shape[1] / len(problem.y)
            costs[unit.__name__] = min(cost, costs.get(unit.__name__, cost))
            tried.append((cost, velocity))
    return min(tried, key=lambda pair: pair[0])[1], costs


def compiled_solver(
    problem: Problem, velocity: Velocity, solver: str, theta: Array
) -> Callable[[float], tuple[float, float]]:
    """From a tolerance to the seconds and the risk at the end."""

    def risk(start: Any, tolerance: Any) -> Any:
        found = diffrax.diffeqsolve(
            diffrax.ODETerm(lambda _t, y, _args: velocity(y)),
            SOLVERS[solver](),
            0.0,
            problem.end,
            None,
            start,
            stepsize_controller=diffrax.PIDController(
                tolerance, tolerance, pcoeff=0.2, icoeff=0.65
            ),
            max_steps=100_000,
        )
        h = problem.units[0](found.ys[-1], problem.x)[0]
        return problem.weights @ problem.loss(problem.y, h)[0]

    compiled = jax.jit(risk).lower(theta, 1.0).compile()

    def solve(tolerance: float) -> tuple[float, float]:
        began = time.perf_counter()
        value = float(compiled(theta, tolerance))
        return time.perf_counter() - began, value

    return solve
