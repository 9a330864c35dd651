"""The characteristics as a researcher would write them well: jitted JAX and diffrax."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"

import diffrax
import jax
import jax.numpy as jnp

jax.config.update("jax_enable_x64", True)

Velocity = Callable[[Any], Any]
Unit = Callable[[Any, Any, Any], tuple[Any, Callable[[Any], Any]]]
SOLVERS = {"Tsit5": diffrax.Tsit5, "Bosh3": diffrax.Bosh3}


@dataclass
class Problem:
    """θ has a column for each point."""

    x: Any
    y: Any
    weights: Any
    end: float
    # From θ, the masses and some rows: h, and the velocity as a function of the rows' w ∂ℓ.
    units: Sequence[Unit]  # ways to write the same one
    loss: Callable[[Any, Any], tuple[Any, Any]]
    decay: float = 0
    temperature: float = 0
    theta: Any = None
    masses: Any = None

    def rounded(self, precision: Any) -> "Problem":
        names = ("x", "y", "weights", "theta", "masses")
        return replace(self, **{n: jnp.asarray(getattr(self, n), precision) for n in names})

    def risk(self, theta: Any) -> Any:
        return self.weights @ self.loss(self.y, self.units[0](theta, self.masses, self.x)[0])[0]


def erf_ridge(theta: Any, masses: Any, x: Any) -> tuple[Any, Callable[[Any], Any]]:
    """Under ψ = ‖θ‖². With two inputs, XLA fuses a sum of products but not a matrix product."""
    z = x[:, :1] * theta[0] + x[:, 1:] * theta[1]
    return jax.lax.erf(z) @ masses, lambda c: (-c * x.T / jnp.pi**0.5) @ jnp.exp(-z * z)


def network(tanh: Any, theta: Any, masses: Any, x: Any) -> tuple[Any, Callable[[Any], Any]]:
    """x has a column of ones."""
    f, a = tanh(x @ theta[: x.shape[1]]), theta[x.shape[1] :]
    if len(a) > 1:
        return f @ (a * masses).T, lambda c: -jnp.vstack([x.T @ (c @ a * (1 - f * f)), c.T @ f])
    return f @ (a[0] * masses), lambda c: -jnp.vstack([((c * x.T) @ (1 - f * f)) * a, c @ f])


NETWORKS = [partial(network, jnp.tanh), partial(network, lambda z: 1 - 2 / (1 + jnp.exp(2 * z)))]


def squared(y: Any, h: Any) -> tuple[Any, Any]:
    return (h - y) ** 2 / 2, h - y


def logistic(y: Any, h: Any) -> tuple[Any, Any]:
    return jax.nn.softplus(-y * h), -y * jax.nn.sigmoid(-y * h)


def softmax(y: Any, h: Any) -> tuple[Any, Any]:
    return -jnp.sum(y * jax.nn.log_softmax(h), 1), jax.nn.softmax(h) - y


def velocity_by_blocks(problem: Problem, unit: Unit, count: int) -> Velocity:
    """Small blocks of rows keep the activations in the cache."""
    spare = -len(problem.y) % count
    blocks = [
        jnp.pad(part, [(0, spare)] + [(0, 0)] * (part.ndim - 1)).reshape(count, -1, *part.shape[1:])
        for part in (problem.x, problem.y, problem.weights)
    ]

    def velocity(theta: Any) -> Any:
        def add(total: Any, block: list[Any]) -> tuple[Any, None]:
            x, y, weights = block
            h, pull = unit(theta, problem.masses, x)
            return total + pull((weights * problem.loss(y, h)[1].T).T), None

        return jax.lax.scan(add, -problem.decay * theta, blocks)[0]

    return velocity


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    found = jax.block_until_ready(work())
    return time.perf_counter() - began, found


def tuned(problem: Problem) -> tuple[Problem, Velocity, dict[str, float]]:
    """In the quicker precision, with its quickest velocity. Also each precision's least nanoseconds
    for a point and a row."""
    costs: dict[str, float] = {}
    tried = []
    for precision in ("float32", "float64"):
        rounded = problem.rounded(precision)
        for unit in problem.units:
            for count in (1, 4, 8, 32):
                velocity = velocity_by_blocks(rounded, unit, count)
                compiled = partial(jax.jit(velocity).lower(rounded.theta).compile(), rounded.theta)
                seconds = min(timed(compiled)[0] for _ in range(4))
                cost = 1e9 * seconds / len(problem.masses) / len(problem.y)
                costs[precision] = min(cost, costs.get(precision, cost))
                tried.append((cost, rounded, velocity))
    return *min(tried, key=lambda entry: entry[0])[1:], costs


def compiled_solver(
    problem: Problem, velocity: Velocity, solver: str
) -> Callable[[float], tuple[float, float]]:
    """From a tolerance to the seconds and the risk at the end."""
    number = problem.theta.dtype.type

    def risk(start: Any, tolerance: Any) -> Any:
        found = diffrax.diffeqsolve(
            diffrax.ODETerm(lambda _t, y, _args: velocity(y)),
            SOLVERS[solver](),
            number(0),
            number(problem.end),
            None,
            start,
            stepsize_controller=diffrax.PIDController(
                tolerance, tolerance, pcoeff=0.2, icoeff=0.65
            ),
            max_steps=100_000,
        )
        return problem.risk(found.ys[-1])

    compiled = jax.jit(risk).lower(problem.theta, number(1)).compile()
    return lambda tolerance: timed(lambda: float(compiled(problem.theta, number(tolerance))))


def langevin_solver(
    problem: Problem, velocity: Velocity, heun: bool, generator: str
) -> Callable[[int, int], tuple[float, float]]:
    """By Heun's method, or Euler's and Maruyama's. From the steps and the draws in each to the
    seconds and the risk. Runs with as many draws in all follow the same Brownian paths."""
    key = jax.random.key(0, impl=generator)

    def risk(start: Any, steps: Any, draws: int) -> Any:
        length = (problem.end / steps).astype(start.dtype)

        def step(k: Any, theta: Any) -> Any:
            def draw(j: Any) -> Any:
                return jax.random.normal(
                    jax.random.fold_in(key, k * draws + j), theta.shape, theta.dtype
                )

            noise = jax.lax.fori_loop(1, draws, lambda j, total: total + draw(j), draw(0))
            first = velocity(theta)
            guess = (
                theta + length * first + (2 * problem.temperature * length / draws) ** 0.5 * noise
            )
            return guess + length / 2 * (velocity(guess) - first) if heun else guess

        return problem.risk(jax.lax.fori_loop(0, steps, step, start))

    compiled = jax.jit(risk, static_argnums=2)
    return lambda steps, draws: timed(lambda: float(compiled(problem.theta, steps, draws)))
