"""The mesh on an NVIDIA card: against the card's memory, jitted JAX on it, and the CPU's cores.

It needs a build with -DMIRRORFLOW_CUDA=ON, and JAX with CUDA.
"""

import json
import os
import subprocess
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.interpolate import BarycentricInterpolator

from harness import CONFIGS, ENVIRONMENT, Bench, require
from numpy_field import CASE, Array

SIDE = CASE["mesh"]["upper"][0] - CASE["mesh"]["lower"][0]
NODES = 12  # of each piece of the velocity's interpolation
PIECES = 12


def run(bench: Bench, device: str, ranks: int, *settings: str) -> tuple[float, dict[str, Any]]:
    """The seconds of the whole command, and its summary."""
    words = ["mpirun", "-n", ranks] if ranks > 1 else []
    words += [bench.programs / "mirrorflow", "run", CONFIGS / "triangles-p2.toml", "--quiet"]
    words += ["-o", bench.folder / "run", "--overwrite", "--device", device]
    words += [f"--set={setting}" for setting in ("output.frames=false", *settings)]
    began = time.perf_counter()
    subprocess.run(list(map(str, words)), env=ENVIRONMENT, check=True)
    seconds = time.perf_counter() - began
    return seconds, json.loads((bench.folder / "run/summary.json").read_text())


def our_step(bench: Bench, cells: int) -> float:
    """The difference of two runs leaves out the moving of the start to the card."""
    settings = (f"mesh.cells={cells}", "output.errors=false")
    short, long = (
        run(bench, "cuda", 1, *settings, f"time.end={end}", f"output.times=[{end}]")[1]
        for end in (1, 4)
    )
    return float(
        (long["solve_seconds"] - short["solve_seconds"]) / (long["steps"] - short["steps"])
    )


def from_nodes(places: Array) -> Array:
    """The weights of the nodes at places between 0 and 1."""
    nodes = (1 - np.cos(np.pi * (np.arange(NODES) + 0.5) / NODES)) / 2
    piece = np.minimum((places * PIECES).astype(int), PIECES - 1)
    weights = np.zeros((len(places), PIECES, NODES))
    within = places * PIECES - piece
    weights[np.arange(len(places)), piece] = BarycentricInterpolator(nodes, np.eye(NODES))(within)
    return weights.reshape(len(places), -1)


def hancock_step(masses: Any, mean: Any, present: Any, vertices: Any, centres: Any) -> Any:
    """The new masses, their spread to the nodes, and the history's sums.

    The velocities are at the nodes, in cells a step. The passes over the data are left out.
    """
    import jax.numpy as jnp

    def padded(values: Any, axis: int, before: int, after: int) -> Any:
        return jnp.pad(values, [(before, after) if a == axis else (0, 0) for a in range(2)])

    def ends(values: Any, axis: int) -> tuple[Any, Any]:
        return (values[:-1], values[1:]) if axis == 0 else (values[:, :-1], values[:, 1:])

    outward, faces = [], []
    for axis in range(2):
        lower, upper = ends(vertices @ mean[axis] @ vertices.T, 1 - axis)
        inner = ends(ends((lower + upper) / 2, axis)[0], axis)[1]
        lower, upper = ends(padded(inner, axis, 1, 1), axis)
        behind, ahead = ends(padded(jnp.diff(masses, axis=axis), axis, 1, 1), axis)
        size = jnp.minimum(jnp.minimum(abs(behind), abs(ahead)), abs(behind + ahead) / 4)
        rise = jnp.where(behind * ahead > 0, jnp.copysign(size, ahead), 0)
        outward += [-lower, upper]
        faces += [masses - rise, masses + rise]
    loss = sum(speed * face for speed, face in zip(outward, faces, strict=True)) / 2
    leaving = [jnp.maximum(speed, 0) for speed in outward]
    sent = [speed * jnp.maximum(face - loss, 0) for speed, face in zip(leaving, faces, strict=True)]
    share = jnp.where(sum(sent) > masses, masses / sum(sent), 1)
    result = masses - share * sum(sent)
    for axis in range(2):
        result += padded(ends(share * sent[2 * axis], axis)[1], axis, 0, 1)
        result += padded(ends(share * sent[2 * axis + 1], axis)[0], axis, 1, 0)
    power = sum((centres @ part @ centres.T) ** 2 for part in present)
    entropy = -jnp.sum(masses * jnp.log(jnp.maximum(masses, 1e-300)))
    sums = masses.sum(), jnp.sum(masses * power), entropy, masses.min(), jnp.max(sum(leaving))
    return result, centres.T @ result @ centres, sums


def seconds_in_jax(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    """The best of some calls, and the result."""
    import jax

    compiled, best = jax.jit(function), np.inf
    for _ in range(6):
        began = time.perf_counter()
        for _ in range(10):
            result = compiled(*arguments)
        jax.block_until_ready(result)
        best = min(best, (time.perf_counter() - began) / 10)
    return best, result


def against_jax_and_cores(bench: Bench, cells: int = 8192, platform: str = "gpu") -> None:
    step = our_step(bench, cells)
    bench.report(f"a step at {cells}² on the card, ps a cell", 1e12 * step / cells**2)
    cores = min(len(os.sched_getaffinity(0)), 16)
    on_card, ours = run(bench, "cuda", 1, f"mesh.cells={cells // 2}")
    on_cores, theirs = run(bench, "cpu", cores, f"mesh.cells={cells // 2}")
    require(abs(ours["final"]["risk"] - theirs["final"]["risk"]) < 1e-10, "the devices differ")
    name = f"the whole command at {cells // 2}²: {cores} cores' time over the card's"
    bench.report(name, on_cores / on_card, least=3)

    # JAX comes last, since it keeps most of the card's memory.
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    require(jax.default_backend() == platform, "JAX does not use the card")
    print(f"  on {jax.devices()[0].device_kind}")
    line = jnp.arange(4.0 * cells**2)
    triad = seconds_in_jax(lambda b, c: b + 3 * c, line, line + 1)[0] / line.size
    bench.report("a step on the card in its triad elements", step / cells**2 / triad, most=5)

    centres = (np.arange(cells) + 0.5) / cells
    bell = np.exp(-((SIDE * (centres - 0.5) / CASE["initial"]["std"]) ** 2) / 2)
    wave = np.sin(np.linspace(0, 6, NODES * PIECES))
    velocity = 0.2 * np.array([np.outer(wave, 1 - wave), np.outer(1 + wave, wave)])
    weights = from_nodes(np.linspace(0, 1, cells + 1)), from_nodes(centres)
    arrays = np.outer(bell, bell) / bell.sum() ** 2, velocity, velocity, *weights
    seconds, (masses, spread, _) = seconds_in_jax(hancock_step, *map(jnp.asarray, arrays))
    require(abs(masses.sum() - 1) + abs(spread.sum() - 1) < 1e-10, "JAX's step loses mass")
    bench.report("the same step in jitted JAX over ours", seconds / step, least=4)
