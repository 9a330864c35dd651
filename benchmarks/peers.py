"""The paper's case at 1024² against NumPy's direct sum and PyClaw's transport."""

import contextlib
import time
from typing import Any

import numpy as np

from harness import Bench, require
from mirrorflow import load
from numpy_field import CASE, Array, DirectField

CELLS = 1024
QUADRATURE = 6  # 216 points: fewer than the solver picks, which flatters the direct sum
END = 4


def start() -> tuple[Array, Array]:
    edges = np.linspace(CASE["mesh"]["lower"][0], CASE["mesh"]["upper"][0], CELLS + 1)
    centres = (edges[1:] + edges[:-1]) / 2
    theta = np.reshape(np.meshgrid(centres, centres, indexing="ij"), (2, -1))
    masses = np.exp(-np.sum(theta**2, axis=0) / (2 * CASE["initial"]["std"] ** 2))
    return theta, masses / masses.sum()


def set_velocity(state: Any, velocity: Array) -> None:
    """PyClaw wants it at each cell's lower faces."""
    for d, centred in enumerate(velocity.reshape(2, CELLS, CELLS)):
        state.aux[d] = (centred + np.roll(centred, 1, axis=d)) / 2


def pyclaw_run(
    velocity: Array, masses: Array, split: bool, steps: int | None = None, before_step: Any = None
) -> tuple[float, int]:
    """Seconds and steps of the classic second-order solver, with its Fortran kernels."""
    from clawpack import pyclaw, riemann

    solver = pyclaw.ClawSolver2D(riemann.vc_advection_2D)
    solver.limiters = pyclaw.limiters.tvd.MC
    solver.dimensional_split, solver.transverse_waves = split, 0 if split else 2
    solver.all_bcs = pyclaw.BC.extrap
    solver.aux_bc_lower = solver.aux_bc_upper = [pyclaw.BC.extrap] * 2
    solver.cfl_desired, solver.cfl_max, solver.before_step = 0.9, 1.0, before_step
    domain = pyclaw.Domain(CASE["mesh"]["lower"], CASE["mesh"]["upper"], [CELLS, CELLS])
    state = pyclaw.State(domain, 1, 2)
    state.q[0] = masses.reshape(CELLS, CELLS)
    set_velocity(state, velocity)
    solver.dt = solver.dt_initial = 0.9 * domain.grid.delta[0] / np.abs(state.aux).max()
    solution = pyclaw.Solution(state, domain)
    solver.setup(solution)
    began = time.perf_counter()
    solver.evolve_to_time(solution, END if steps is None else (steps - 0.5) * solver.dt)
    seconds = time.perf_counter() - began
    require(bool(np.isfinite(state.q).all()), "PyClaw's density is not finite")
    return seconds, solver.status["numsteps"]


def against_peers(bench: Bench) -> None:
    theta, masses = start()
    field = DirectField(QUADRATURE)
    began = time.perf_counter()
    velocity = field.velocity(theta, masses)
    direct = time.perf_counter() - began
    same = bench.quickest("triangles-p2", {"mesh.cells": CELLS, "field.quadrature": QUADRATURE})
    first_row = load(bench.folder / "run").history.iloc[0]
    dissipation = 2 * np.sum(masses * velocity**2)
    require(abs(first_row["dissipation"] / dissipation - 1) < 1e-3, "the velocities differ")
    step = same["solve_seconds"] / same["steps"]
    bench.report("NumPy's direct velocity, ns a cell", 1e9 * direct / CELLS**2)
    bench.report("that over a whole step", direct / step, least=100)

    with contextlib.chdir(bench.folder):
        split = min((True, False), key=lambda s: pyclaw_run(velocity, masses, s, steps=3)[0])
        # In turn, so that both sides meet the same moods of a shared machine.
        summaries, theirs = [], []
        for _ in range(5):
            summaries.append(bench.solve("triangles-p2", {"mesh.cells": CELLS}).summary)
            theirs.append(pyclaw_run(velocity, masses, split))
        ours = min(summaries, key=lambda summary: summary["wall_seconds"])
        frozen, steps = min(theirs)

        def recompute(_solver: Any, state: Any) -> None:
            set_velocity(state, field.velocity(theta, state.q[0].ravel()))

        few, taken = pyclaw_run(velocity, masses, split, 3, recompute)
    bench.report(
        "mirrorflow to t = 4, seconds with set-up and error estimates", ours["wall_seconds"]
    )
    bench.report("mirrorflow's time loop, seconds", ours["solve_seconds"])
    for phase in ("setup", "errors"):
        bench.report(f"mirrorflow's {phase} phase, seconds", ours["phase_seconds"][phase])
    bench.report("mirrorflow's steps", ours["steps"])
    bench.report(f"PyClaw ({'split' if split else 'unsplit'}), frozen velocity, seconds", frozen)
    bench.report("PyClaw's steps", steps)
    bench.report("PyClaw frozen over the whole run", frozen / ours["wall_seconds"], least=5)
    bench.report("PyClaw frozen over the time loop", frozen / ours["solve_seconds"])
    name = f"PyClaw with NumPy (scaled from {taken} steps) over the whole run"
    bench.report(name, few / taken * steps / same["wall_seconds"], least=100)
