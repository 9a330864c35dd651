"""The time to an L1 error of 10⁻⁴ on the paper's case, against PyClaw's transport alone.

PyClaw is handed the true velocity at every stage, and the time that this takes is left out, as is
its set-up. Its Riemann solver carries ρ along the velocity u, so -ρ div u is a source. It works on
the values at the cells' centres, on which SharpClaw is of order 5 in space.
"""

import contextlib
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.integrate import solve_ivp
from scipy.interpolate import make_interp_spline

from harness import Bench, require
from numpy_field import CASE, Array, DirectField

TARGET = 1e-4
END = 4
QUADRATURE = 6  # for both sides and the reference
HALF = CASE["mesh"]["upper"][0]
STD = CASE["initial"]["std"]
FINEST = 1024
CELLS = (192, 224, 256, 288, 320, 352, 384, 416, 448, 512, 768, 1024, 1280, 1536)
SETTINGS: dict[str, Any] = {
    "scheme.order": 4,
    "field.quadrature": QUADRATURE,
    "output.errors": False,
}
SETTINGS |= {"output.times": [END]}
FRAMES = {"output.frames": True, "output.fields": ["density"]}


def square(line: Array) -> Array:
    return np.reshape(np.meshgrid(line, line, indexing="ij"), (2, -1))


def edges(cells: int) -> Array:
    return np.linspace(-HALF, HALF, cells + 1)


def centres(cells: int) -> Array:
    return np.asarray(edges(cells)[1:] - HALF / cells)


def start(theta: Array) -> Array:
    density: Array = np.exp(-np.sum(theta**2, 0) / (2 * STD**2)) / (2 * np.pi * STD**2)
    return density


class TrueFlow:
    """The residuals come from the characteristics, and the velocity from a spline through nodes."""

    def __init__(self) -> None:
        field = DirectField(QUADRATURE)
        points = square(centres(144))
        masses = start(points) / start(points).sum()
        times = END / 2 * (1 - np.cos(np.linspace(0, np.pi, 20)))
        paths = solve_ivp(
            lambda _, theta: field.velocity(theta.reshape(2, -1), masses).ravel(),
            (0, END),
            points.ravel(),
            t_eval=times,
            rtol=1e-7,
            atol=1e-7,
        )
        residuals = [field.residuals(theta.reshape(2, -1), masses) for theta in paths.y.T]
        self.nodes = edges(160)
        z = field.x @ square(self.nodes)
        pull, bumps = -field.w * np.array(residuals) / np.sqrt(np.pi), np.exp(-z * z)
        parts = [pull * x @ bumps for x in field.x.T]
        parts.append(-2 * pull * np.sum(field.x**2, 1) @ (z * bumps))
        self.at = make_interp_spline(times, np.stack(parts, 1).reshape(20, 3, 161, 161), 7)

    def weights(self, line: Array) -> Array:
        """From the nodes to these places."""
        return np.asarray(make_interp_spline(self.nodes, np.eye(len(self.nodes)), 7)(line))


def by_pyclaw(flow: TrueFlow, cells: int, weno: int | None, courant: float) -> tuple[float, Array]:
    """The seconds and the density, by SharpClaw with WENO of that order, or else by classic."""
    from clawpack import pyclaw, riemann

    middle, lower = flow.weights(centres(cells)), flow.weights(edges(cells)[:-1])
    source = np.zeros((cells, cells), order="F")
    handing_over = 0.0

    def hand_over(solver: Any, state: Any) -> None:
        nonlocal handing_over
        began = time.perf_counter()
        if weno:
            state.aux[0], state.aux[1], source[:] = middle @ flow.at(state.t) @ middle.T
        else:
            # The classic scheme is of order 2 only if it is told how the flow compresses.
            *velocity, divergence = flow.at(state.t + solver.dt / 2)
            u, v = np.array(velocity) * (1 + solver.dt / 2 * divergence)
            state.aux[0], state.aux[1] = lower @ u @ middle.T, middle @ v @ lower.T
            source[:] = np.exp(-solver.dt / 2 * middle @ divergence @ middle.T)
        handing_over += time.perf_counter() - began

    if weno:
        solver = pyclaw.SharpClawSolver2D(riemann.vc_advection_2D)
        solver.weno_order, solver.call_before_step_each_stage = weno, True
        solver.dq_src = lambda _, state, step: -step * source * state.q
    else:
        solver = pyclaw.ClawSolver2D(riemann.vc_advection_2D)
        solver.limiters = pyclaw.limiters.tvd.MC
        solver.dimensional_split, solver.transverse_waves, solver.source_split = False, 2, 2
        solver.step_source = lambda _, state, __: np.multiply(state.q, source, out=state.q)
    solver.all_bcs = pyclaw.BC.extrap
    solver.aux_bc_lower = solver.aux_bc_upper = [pyclaw.BC.extrap] * 2
    domain = pyclaw.Domain(CASE["mesh"]["lower"], CASE["mesh"]["upper"], [cells, cells])
    state = pyclaw.State(domain, 1, 2)
    state.q[0] = start(square(centres(cells))).reshape(cells, cells)
    # The flow is fastest at the start, and the error in time asks for no longer steps later.
    steps = np.ceil(END * abs(flow.at(0)[:2]).max() / (courant * domain.grid.delta[0]))
    solver.dt = solver.dt_initial = END / steps
    solver.before_step, solver.dt_variable, solver.cfl_max = hand_over, False, 1e3 if weno else 1
    solution = pyclaw.Solution(state, domain)
    solver.setup(solution)
    began = time.perf_counter()
    for _ in range(int(steps)):
        solver.evolve_to_time(solution)
    seconds = time.perf_counter() - began - handing_over
    require(abs(solution.t - END) < 1e-9, "PyClaw ends at another time")
    return seconds, solution.state.q[0]


class Reference:
    """A spline through its integral gives its averages and its values on any mesh."""

    def __init__(self, density: Array) -> None:
        self.density = density
        below = 2 * HALF / FINEST * np.tri(FINEST + 1, FINEST, -1)
        self.integral = make_interp_spline(edges(FINEST), below, 7)

    def error(self, density: Array, averages: bool) -> float:
        cells = len(density)
        width = 2 * HALF / cells
        weights = (
            np.diff(self.integral(edges(cells)), axis=0) / width
            if averages
            else self.integral(centres(cells), 1)
        )
        return float(abs(density - weights @ self.density @ weights.T).sum() * width**2)


def soonest(solve: Callable[[int], tuple[float, float]], patience: float) -> tuple[float, int]:
    """The seconds and cells of the first mesh that is good enough, if it takes less than `patience`."""
    for cells in CELLS:
        seconds, error = solve(cells)
        if error <= TARGET:
            require(cells > CELLS[0], "a coarser mesh might be sooner")
            return min(seconds, *(solve(cells)[0] for _ in range(2))), cells
        if seconds > patience:
            break
    return np.inf, 0


def time_to_accuracy(bench: Bench) -> None:
    def density(settings: dict[str, Any]) -> Array:
        return bench.solve("triangles-p2", SETTINGS | FRAMES | settings).frames[-1]["density"]

    reference = Reference(density({"mesh.cells": FINEST, "field.tolerance": 1e-6}))
    flow = TrueFlow()

    def ours(cells: int) -> tuple[float, float]:
        settings = {"mesh.cells": cells, "field.tolerance": TARGET}
        seconds = bench.solve("triangles-p2", SETTINGS | settings).summary["wall_seconds"]
        return seconds, reference.error(density(settings), averages=True)

    def theirs(weno: int | None, courant: float, cells: int) -> tuple[float, float]:
        with contextlib.chdir(bench.folder):
            seconds, values = by_pyclaw(flow, cells, weno, courant)
        return seconds, reference.error(values, averages=False)

    seconds, cells = soonest(ours, np.inf)
    bench.report(f"to an L1 error of {TARGET:g}: the whole run on {cells}², seconds", seconds)
    classic, cells = soonest(partial(theirs, None, 0.9), np.inf)
    bench.report(f"PyClaw's classic transport on {cells}², seconds", classic)
    best = (np.inf, 0, 0)
    for weno, courant in ((7, 2.45), (7, 3.5), (5, 2.45), (9, 2.45)):
        best = min(best, (*soonest(partial(theirs, weno, courant), best[0]), weno))
    bench.report(f"SharpClaw's with WENO {best[2]} on {best[1]}², seconds", best[0])
    require(max(seconds, best[0]) < np.inf, "a tool does not reach the target")
    bench.report("sooner than the classic solver by", classic / seconds)
    bench.report("sooner than PyClaw's better solver by", min(classic, best[0]) / seconds, least=10)
