"""The time to an L1 error of 10⁻³ on two Fokker-Planck cases, against FiPy and py-pde.

Each tool gets the mesh and the steps with which it is soonest. Its answer counts as point values or
as cell averages, whichever is nearer. The others' set-up and compiling are left out.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import fipy
import numpy as np
import pde
from numpy.polynomial import Polynomial
from numpy.typing import NDArray
from scipy.linalg import eigh_tridiagonal

from harness import Bench, require

Array = NDArray[np.float64]
TARGET = 1e-3
CELLS = (84, 96, 112, 128, 168, 192, 224)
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

# On one mesh, with ever shorter steps: the seconds taken, and the density.
Tries = Iterator[tuple[float, Array]]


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
        "scheme.drift": "diffusion",
        "time.end": problem.end,
        "output.times": [problem.end],
        "output.errors": False,
    }
    frames = {"output.frames": True, "output.fields": ["density"]}
    for tolerance in (0.04, 0.01, 0.003):
        settings["time.tolerance"] = tolerance
        seconds = bench.quickest("gaussian-decay", settings)["wall_seconds"]
        yield seconds, bench.solve("gaussian-decay", settings | frames).frames[-1]["density"]


def by_fipy(_: Bench, problem: Problem, cells: int) -> Tries:
    """Scharfetter and Gummel's flux, with BDF2 in place of FiPy's own backward Euler."""
    dx, dy = (2 * half / cells for half in problem.half_widths)
    mesh = fipy.Grid2D(dx=dx, dy=dy, nx=cells, ny=cells)
    faces = mesh.faceCenters.value - np.array(problem.half_widths)[:, None]
    slopes = [well.deriv()(x) for well, x in zip(problem.wells, faces, strict=True)]
    drift = fipy.ExponentialConvectionTerm(fipy.FaceVariable(mesh=mesh, rank=1, value=slopes))
    equation = fipy.TransientTerm() == fipy.DiffusionTerm(problem.temperature) + drift
    solver = fipy.LinearLUSolver(tolerance=1e-10)
    for steps in (10, 15, 22, 33, 50, 75, 110):
        now = before = problem.start(cells).T.ravel()
        density = fipy.CellVariable(mesh=mesh, value=now)
        began = time.perf_counter()
        for step in range(steps):
            density.value = (4 * now - before) / 3
            equation.solve(density, dt=problem.end / steps * (2 / 3 if step else 1), solver=solver)
            before, now = now, density.value.copy()
        yield time.perf_counter() - began, now.reshape(cells, cells).T


def by_py_pde(_: Bench, problem: Problem, cells: int) -> Tries:
    """Compiled Euler steps at the limit of stability, which no explicit method of its undercuts."""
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
    began = time.perf_counter()
    advance(field, 0, problem.end)
    yield time.perf_counter() - began, field.data


def soonest(problem: Problem, meshes: Iterable[Tries], to_beat: float) -> tuple[float, int]:
    """The seconds and the cells, which are 0 if it is slower than `to_beat`. Meshes are tried until
    one is of no use but for being slower."""
    best = (to_beat, 0)
    for tries in meshes:
        last = np.inf
        for seconds, density in tries:
            if seconds > best[0] and last == np.inf:
                return best
            error = problem.error(density)
            if error <= TARGET:
                require(len(density) > CELLS[0], "a coarser mesh might be sooner")
                best = min(best, (seconds, len(density)))
            if error <= TARGET or seconds > best[0] or not error < 0.9 * last:
                break
            last = error
    require(best[0] < np.inf, "a tool does not reach the target")
    return best


def time_to_accuracy(bench: Bench) -> None:
    tools: dict[str, Callable[[Bench, Problem, int], Tries]] = {
        "mirrorflow": by_mirrorflow,
        "FiPy": by_fipy,
        "py-pde": by_py_pde,
    }
    for name, problem in PROBLEMS.items():
        times: list[float] = []
        for tool, solve in tools.items():
            meshes = (solve(bench, problem, n) for n in CELLS)
            seconds, cells = soonest(problem, meshes, min(times[1:], default=np.inf))
            how = f"on {cells}²" if cells else "needs more than"
            bench.report(f"{name}: {tool} {how}, seconds", seconds)
            times.append(seconds)
        bench.report(f"{name}: sooner than the better by", min(times[1:]) / times[0], least=20)
