"""The characteristics as a researcher would write them well: jitted JAX and diffrax, in double."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
os.environ["JAX_ENABLE_X64"] = "1"

import diffrax
import jax
import jax.numpy as jnp

from numpy_field import Array

Velocity = Callable[[Any], Any]
SOLVERS = {"Tsit5": diffrax.Tsit5, "Bosh3": diffrax.Bosh3}


@dataclass
class Problem:
    """θ has a column for each point."""

    x: Array
    y: Array
    weights: Array
    end: float
    # From θ and some rows: h, and the velocity as a function of the rows' w ∂ℓ.
    unit: Callable[[Any, Any], tuple[Any, Callable[[Any], Any]]]
    loss: Callable[[Any, Any], tuple[Any, Any]]


def erf_ridge(theta: Any, x: Any) -> tuple[Any, Callable[[Any], Any]]:
    """Under ψ = ‖θ‖². With two inputs, XLA fuses a sum of products but not a matrix product."""
    z = x[:, :1] * theta[0] + x[:, 1:] * theta[1]
    return jax.lax.erf(z).mean(1), lambda c: (-c * x.T / jnp.sqrt(jnp.pi)) @ jnp.exp(-z * z)


def tanh_network(theta: Any, x: Any) -> tuple[Any, Callable[[Any], Any]]:
    """x has a column of ones. tanh is quicker through exp than as XLA has it."""
    f = 1 - 2 / (1 + jnp.exp(2 * (x @ theta[:-1])))
    a = theta[-1]
    return f @ a / a.size, lambda c: -jnp.vstack([((c * x.T) @ (1 - f * f)) * a, c @ f])


def squared(y: Any, h: Any) -> tuple[Any, Any]:
    return (h - y) ** 2 / 2, h - y


def logistic(y: Any, h: Any) -> tuple[Any, Any]:
    return jax.nn.softplus(-y * h), -y * jax.nn.sigmoid(-y * h)


def velocity_by_blocks(problem: Problem, rows: int) -> Velocity:
    """Small blocks of rows keep the activations in the cache."""
    spare = -len(problem.y) % rows
    blocks = [
        jnp.pad(part, [(0, spare)] + [(0, 0)] * (part.ndim - 1)).reshape(-1, rows, *part.shape[1:])
        for part in (problem.x, problem.y, problem.weights)
    ]

    def velocity(theta: Any) -> Any:
        def add(total: Any, block: list[Any]) -> tuple[Any, None]:
            x, y, weights = block
            h, pull = problem.unit(theta, x)
            return total + pull(weights * problem.loss(y, h)[1]), None

        return jax.lax.scan(add, jnp.zeros_like(theta), blocks)[0]

    return velocity


def cpu_seconds(work: Callable[[], Any]) -> float:
    began = time.process_time()
    jax.block_until_ready(work())
    return time.process_time() - began


def quickest_velocity(problem: Problem, theta: Array) -> Velocity:
    def cost(velocity: Velocity) -> float:
        compiled = jax.jit(velocity).lower(theta).compile()
        return min(cpu_seconds(lambda: compiled(theta)) for _ in range(5))

    sizes = (4, 16, 50, len(problem.y))
    return min((velocity_by_blocks(problem, rows) for rows in sizes), key=cost)


def compiled_solver(
    problem: Problem, velocity: Velocity, solver: str, theta: Array
) -> Callable[[float], tuple[float, float]]:
    """From a tolerance to the CPU seconds and the risk at the end."""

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
        h = problem.unit(found.ys[-1], problem.x)[0]
        return problem.weights @ problem.loss(problem.y, h)[0]

    compiled = jax.jit(risk).lower(theta, 1.0).compile()

    def solve(tolerance: float) -> tuple[float, float]:
        began = time.process_time()
        value = float(compiled(theta, tolerance))
        return time.process_time() - began, value

    return solve
