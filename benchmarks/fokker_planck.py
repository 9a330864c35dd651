"""The time to an L1 error of 10⁻³ on two Fokker-Planck cases, against FiPy and py-pde.

Each tool gets the mesh and the steps with which it is soonest. Its answer counts as point values or
as cell averages, whichever is nearer. The others' times are those of the processor.
Each case is compared with all set-up and compiling left out, and with mirrorflow's counted. On the
short case the others' is counted too.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import fipy
import numpy as np
import pde
from numpy.polynomial import Polynomial
from numpy.typing import NDArray
from scipy.linalg import eigh_tridiagonal

from harness import Bench, require

Array = NDArray[np.float64]
TARGET = 1e-3
CELLS = (12, 14, 16, 21, 24, 28, 32, 42, 48, 56, 64, 84, 96, 112, 128, 168, 192, 224)
FINE = 2688  # cells of the reference along each axis, which every mesh divides


def formula(polynomial: Polynomial, x: str) -> str:
    return " + ".join(f"({c})*{x}**{k}" for k, c in enumerate(polynomial.coef) if c != 0)


@dataclass
class Problem:
    """V and the start are separable, so the answer is a product of two in one dimension."""

    wells: tuple[Polynomial, Polynomial]
    half_widths: tuple[float, float]
    mean: tuple[float, float]
    deviation: float
    temperature: float
    end: float

    def centres(self, d: int, cells: int) -> Array:
        return self.half_widths[d] * ((2 * np.arange(cells, dtype=np.float64) + 1) / cells - 1)

    def start_along(self, d: int, cells: int) -> Array:
        values = np.exp(-(((self.centres(d, cells) - self.mean[d]) / self.deviation) ** 2) / 2)
        start: Array = values / values.mean() / (2 * self.half_widths[d])
        return start

    def start(self, cells: int) -> Array:
        return np.outer(self.start_along(0, cells), self.start_along(1, cells))

    @cached_property
    def answers(self) -> list[Array]:
        """By the eigenfunctions of the symmetrised generator."""
        answers = []
        for d, well in enumerate(self.wells):
            root = np.exp(-well(self.centres(d, FINE)) / (2 * self.temperature))
            link = self.temperature * (FINE / (2 * self.half_widths[d])) ** 2
            outflow = link * (np.r_[root[1:], 0] + np.r_[0, root[:-1]]) / root
            rates, modes = eigh_tridiagonal(
                outflow, np.full(FINE - 1, -link), select="i", select_range=(0, 40)
            )
            weights = modes.T @ (self.start_along(d, FINE) / root)
            answers.append(root * (modes @ (np.exp(-rates * self.end) * weights)))
        return answers

    def error(self, density: Array) -> float:
        """Of values indexed by θ₁ and then θ₂."""
        cells = len(density)
        averages = [answer.reshape(cells, -1).mean(1) for answer in self.answers]
        points = [
            np.interp(self.centres(d, cells), self.centres(d, FINE), answer)
            for d, answer in enumerate(self.answers)
        ]
        area = 4 * self.half_widths[0] * self.half_widths[1]
        return float(min(abs(density - np.outer(*k)).mean() * area for k in (averages, points)))


BOWL = Polynomial([0, 0, 0.5])
PROBLEMS = {
    "a Gaussian relaxes": Problem((BOWL, BOWL), (4, 4), (1, -0.5), 0.5, 0.5, 1),
    "a barrier is crossed": Problem(
        (Polynomial([1, 0, -2, 0, 1]), 2 * BOWL), (1.8, 1.9), (-1, 0), 0.2, 0.2, 100
    ),
}


class Seconds(NamedTuple):
    solving: float
    in_all: float  # with the set-up


# On one mesh, with ever shorter steps: the seconds taken, and the density.
Tries = Iterator[tuple[Seconds, Array]]
Solver = Callable[[Bench, Problem, int], Tries]


def by_mirrorflow(bench: Bench, problem: Problem, cells: int) -> Tries:
    wells = [formula(well, f"theta{d + 1}") for d, well in enumerate(problem.wells)]
    settings = {
        "energy.weight_decay": 0,
        "energy.confinement": " + ".join(wells).replace("**", "^"),
        "energy.temperature": problem.temperature,
        "initial.mean": problem.mean,
        "initial.std": problem.deviation,
        "mesh.lower": [-half for half in problem.half_widths],
        "mesh.upper": problem.half_widths,
        "mesh.cells": cells,
        "time.end": problem.end,
        "output.times": [problem.end],
        "output.errors": False,
    }
    frames = {"output.frames": True, "output.fields": ["density"]}
    # The steps of a linear equation are exact, so there are no shorter ones to try.
    summary = bench.quickest("gaussian-decay", settings)
    density = bench.solve("gaussian-decay", settings | frames).frames[-1]["density"]
    yield Seconds(summary["solve_seconds"], summary["wall_seconds"]), density


def by_fipy(_: Bench, problem: Problem, cells: int) -> Tries:
    """Scharfetter and Gummel's flux, with BDF2 in place of FiPy's own backward Euler."""
    started = time.process_time()
    dx, dy = (2 * half / cells for half in problem.half_widths)
    mesh = fipy.Grid2D(dx=dx, dy=dy, nx=cells, ny=cells)
    faces = mesh.faceCenters.value - np.array(problem.half_widths)[:, None]
    slopes = [well.deriv()(x) for well, x in zip(problem.wells, faces, strict=True)]
    drift = fipy.ExponentialConvectionTerm(fipy.FaceVariable(mesh=mesh, rank=1, value=slopes))
    equation = fipy.TransientTerm() == fipy.DiffusionTerm(problem.temperature) + drift
    solver = fipy.LinearLUSolver(tolerance=1e-10)
    set_up = time.process_time() - started
    for steps in (10, 15, 22, 33, 50, 75, 110):
        now = before = problem.start(cells).T.ravel()
        density = fipy.CellVariable(mesh=mesh, value=now)
        began = time.process_time()
        for step in range(steps):
            density.value = (4 * now - before) / 3
            equation.solve(density, dt=problem.end / steps * (2 / 3 if step else 1), solver=solver)
            before, now = now, density.value.copy()
        solving = time.process_time() - began
        yield Seconds(solving, set_up + solving), now.reshape(cells, cells).T


def by_py_pde(_: Bench, problem: Problem, cells: int) -> Tries:
    """Compiled Euler steps at the limit of stability, which no explicit method of its undercuts."""
    started = time.process_time()
    grid = pde.CartesianGrid([(-half, half) for half in problem.half_widths], cells)
    slopes = {
        f"slope_{x}": pde.ScalarField.from_expression(grid, formula(well.deriv(), x))
        for well, x in zip(problem.wells, "xy", strict=True)
    }
    text = f"{problem.temperature} * laplace(c) + d_dx(c * slope_x) + d_dy(c * slope_y)"
    equation = pde.PDE({"c": text}, bc={"value": 0}, consts=slopes)
    longest = 1 / (2 * problem.temperature * np.sum(grid.discretization**-2))
    step = problem.end / np.ceil(problem.end / (0.95 * longest))
    field = pde.ScalarField(grid, problem.start(cells))
    advance = pde.solvers.EulerSolver(equation, backend="numba").make_stepper(field, step)
    advance(field.copy(), 0, step)
    began = time.process_time()
    advance(field, 0, problem.end)
    ended = time.process_time()
    yield Seconds(ended - began, ended - started), field.data


def soonest(problem: Problem, meshes: Iterable[Tries]) -> tuple[Seconds, int]:
    """The seconds and the cells. Meshes are tried until one is of no use but for being slower."""
    best = (Seconds(np.inf, np.inf), 0)
    for tries in meshes:
        last = np.inf
        for seconds, density in tries:
            if seconds > best[0] and last == np.inf:
                return best
            error = problem.error(density)
            if error <= TARGET:
                best = min(best, (seconds, len(density)))
            if error <= TARGET or seconds > best[0] or not error < 0.9 * last:
                break
            last = error
    require(best[1] > 0, "a tool does not reach the target")
    return best


def time_to_accuracy(bench: Bench) -> None:
    def seconds_of(name: str, tool: str, solve: Solver, fewest_cells: int) -> Seconds:
        problem = PROBLEMS[name]
        meshes = (solve(bench, problem, n) for n in CELLS if n >= fewest_cells)
        seconds, cells = soonest(problem, meshes)
        require(cells > fewest_cells, "a coarser mesh might be sooner")
        bench.report(f"{name}: {tool} on {cells}², seconds", seconds.solving)
        bench.report(f"{name}: {tool} with its set-up", seconds.in_all)
        return seconds

    # Explicit steps win the short case, and implicit ones the long case.
    name = "a Gaussian relaxes"
    ours = seconds_of(name, "mirrorflow", by_mirrorflow, CELLS[0])
    theirs = seconds_of(name, "py-pde", by_py_pde, 96)
    bench.report(f"{name}: sooner without set-up by", theirs.solving / ours.solving, least=20)
    bench.report(f"{name}: sooner with both set-ups by", theirs.in_all / ours.in_all, least=1)
    bench.report(f"{name}: sooner with only ours by", theirs.solving / ours.in_all)

    name = "a barrier is crossed"
    ours = seconds_of(name, "mirrorflow", by_mirrorflow, CELLS[0])
    theirs = seconds_of(name, "FiPy", by_fipy, 64)
    bench.report(f"{name}: sooner with only our set-up by", theirs.solving / ours.in_all, least=40)
