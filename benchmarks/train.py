"""`mirrorflow train` against the same loop in vectorised NumPy, at width 10,000 on one core.

Usage: python benchmarks/train.py build/bin/mirrorflow
"""

import itertools
import json
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import erf

Array = NDArray[np.float64]
Map = Callable[[Array], Array]

CONFIGS = Path(__file__).resolve().parents[1] / "configs"
WIDTH = 10_000
UPDATES = 10_000
REPEATS = 3


def gradient_at_one_and_a_half(theta: Array) -> Array:
    omega: Array = 2 * np.sign(theta) * np.sqrt(np.abs(theta) * np.linalg.norm(theta, 1.5, axis=0))
    return omega


def inverse_at_one_and_a_half(omega: Array) -> Array:
    """The dual exponent is 3, so NumPy is spared its slow general power, as `train` is."""
    signed_squares = omega * np.abs(omega)
    cubes = signed_squares * omega
    theta: Array = signed_squares * (0.5 / np.cbrt(cubes[0] + cubes[1]))
    return theta


MAPS: dict[str, tuple[Map, Map]] = {
    "p2": (lambda theta: 2 * theta, lambda omega: 0.5 * omega),
    "p1.5": (gradient_at_one_and_a_half, inverse_at_one_and_a_half),
}


def risk_of(theta: Array, clusters: list[dict[str, Any]]) -> float:
    nodes, weights = np.polynomial.hermite_e.hermegauss(4)
    rule = list(zip(nodes, weights / weights.sum(), strict=True))
    total = 0.0
    for cluster, (a, u), (b, v) in itertools.product(clusters, rule, rule):
        x = cluster["mean"] + cluster["std"] * np.array([a, b])
        total += u * v * (erf(x @ theta).mean() - cluster["label"]) ** 2 / 2
    return total / len(clusters)


def numpy_run(case: Path, gradient: Map, inverse: Map) -> tuple[float, float]:
    """The seconds in the loop, and the final risk. The samples are drawn before the clock starts."""
    settings = tomllib.loads(case.read_text())
    clusters = settings["data"]["components"]
    random = np.random.default_rng(0)
    theta = settings["initial"]["std"] * random.standard_normal((2, WIDTH))
    omega = gradient(theta)
    drawn = [clusters[k] for k in random.integers(len(clusters), size=UPDATES)]
    samples = [(random.normal(c["mean"], c["std"]), c["label"]) for c in drawn]

    start = time.perf_counter()
    for x, y in samples:
        z = x @ theta
        factor = (y - erf(z).mean()) * 2 / np.sqrt(np.pi) / WIDTH
        omega += (factor * x)[:, None] * np.exp(-z * z)
        theta = inverse(omega)
    return time.perf_counter() - start, risk_of(theta, clusters)


def program_run(program: Path, case: Path, folder: Path) -> tuple[float, float]:
    words = ["train", case, "--width", WIDTH, "--rows", 1, "-o", folder, "--overwrite", "--quiet"]
    words += ["--set", f"time.end={UPDATES / WIDTH}", "--set", "output.frames=false"]
    subprocess.run([program, *map(str, words)], check=True)
    summary = json.loads((folder / "summary.json").read_text())
    return summary["solve_seconds"], summary["final"]["risk"]


def measure(program: Path, folder: Path) -> dict[str, float]:
    """Nanoseconds for one unit's update, the best of some runs in turn, and their ratios."""
    figures: dict[str, float] = {}
    for name, maps in MAPS.items():
        case = CONFIGS / f"triangles-{name}.toml"
        runs = [
            (program_run(program, case, folder / f"train-{name}"), numpy_run(case, *maps))
            for _ in range(REPEATS)
        ]
        (ours, our_risk), (theirs, their_risk) = map(min, zip(*runs, strict=True))
        # The draws differ. The risk falls by 0.025, and scatters by 0.002.
        if not abs(our_risk - their_risk) < 0.008:
            raise RuntimeError(f"the two loops end at the risks {our_risk} and {their_risk}")
        figures[f"{name}_train_ns"] = 1e9 * ours / WIDTH / UPDATES
        figures[f"{name}_numpy_ns"] = 1e9 * theirs / WIDTH / UPDATES
        figures[f"{name}_speedup"] = theirs / ours
    return figures


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(measure(Path(sys.argv[1]), Path(scratch)), indent=2))
