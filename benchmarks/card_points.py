"""One velocity of the points on a card, against jitted JAX on the same card and at equal precision.

It needs a build with -DMIRRORFLOW_CUDA=ON, and JAX with its CUDA plug-in.
"""

import os
import subprocess
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from harness import Bench, require
from mirrorflow import load

# With noise the points carry no entropy, which JAX's velocity lacks too.
CASE = """
unit = {{ type = "two-layer", activation = "tanh" }}
loss = {{ type = "squared" }}
data = {{ type = "csv", file = "rows.npz" }}
energy = {{ temperature = 1e-12 }}
initial = {{ type = "gaussian" }}
scheme = {{ method = "characteristics", points = {points} }}
field = {{ precision = "{precision}" }}
time = {{ end = 0.01, max_step = {step} }}
output = {{ errors = false, frames = false }}
"""
# The rows, the inputs, the points, and the least ratio.
SHAPES = [(4096, 4, 262_144, 4.0), (398, 31, 32_768, 2.5), (60_000, 784, 4096, 1.0)]


def our_seconds(bench: Bench, case: Path, points: int, precision: str) -> float:
    """The difference of two runs leaves out the first evaluation, which copies the rows."""
    totals = []
    for steps in (4, 16):
        case.write_text(CASE.format(points=points, precision=precision, step=0.01 / steps))
        words = [bench.programs / "mirrorflow", "run", case, "-o", bench.folder / "run"]
        subprocess.run([*map(str, words), "--overwrite", "--quiet", "--device=cuda"], check=True)
        summary = load(bench.folder / "run").summary
        totals.append(np.array([summary["phase_seconds"]["field"], summary["evaluations"]]))
    seconds, evaluations = totals[1] - totals[0]
    return float(seconds / evaluations)


def against_jax(bench: Bench) -> None:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # which leaves room for our runs
    import jax

    import jax_particles as peer

    require(jax.default_backend() == "gpu", "JAX has no card")
    jax.config.update("jax_default_matmul_precision", "highest")  # not TF32's ten bits
    random = np.random.default_rng(0)
    for rows, inputs, points, least in SHAPES:
        x = random.standard_normal((rows, inputs)) / np.sqrt(inputs)
        y = np.sin(x.sum(1))
        np.savez(bench.folder / "rows.npz", X=x, y=y)
        problem = replace(
            peer.Problem(x, y, np.full(rows, 1 / rows), 1, peer.NETWORKS, peer.squared),
            theta=random.standard_normal((inputs + 1, points)),
            masses=np.full(points, 1 / points),
        )
        costs = peer.tuned(problem)[2]
        ours = partial(our_seconds, bench, bench.folder / "velocity.toml", points)
        for precision, theirs in (("single", "float32"), ("double", "float64")):
            seconds = ours(precision)
            name = f"{rows} rows × {inputs} inputs × {points} points, in {precision}"
            bench.report(f"{name}: ms", 1e3 * seconds)
            ratio = 1e-9 * costs[theirs] * rows * points / seconds
            bench.report(f"{name}: JAX over it", ratio, least=least)
