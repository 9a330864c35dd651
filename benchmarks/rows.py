"""Large CSV files at 256², against the sum over every row."""

from pathlib import Path

import numpy as np

from harness import Bench, require

CASE = """
unit = { type = "ridge", activation = "tanh" }
loss.type = "logistic"
data = { type = "csv", file = "rows.csv", features = ["a", "b"], label = "y" }
initial = { type = "gaussian", mean = [0.3, 0], std = 1 }
mesh = { lower = -6, upper = 6, cells = 256 }
time.end = 2
"""


def write_rings(folder: Path, rows: int) -> Path:
    """Two noisy rings that overlap, with about unit variance."""
    random = np.random.default_rng(1)
    y = random.choice([-1, 1], rows)
    angle = random.uniform(0, 2 * np.pi, rows)
    x = (1 + 0.4 * y) * np.array([np.cos(angle), np.sin(angle)]) + random.normal(0, 0.3, (2, rows))
    table = np.column_stack([x[0] + 0.3 * y, x[1], y])
    np.savetxt(folder / "rows.csv", table, fmt="%.6g", delimiter=",", header="a,b,y", comments="")
    (folder / "rows.toml").write_text(CASE)
    return folder / "rows.toml"


def many_rows(bench: Bench) -> None:
    case = write_rings(bench.folder, 100_000)
    fast = bench.solve(case, {})
    first, summary = fast.history.iloc[0], fast.summary
    # With no step to take, a run still computes the velocity twice.
    direct = bench.solve(case, {"field.method": "direct", "time.end": 0})
    for column in ("risk", "dissipation"):
        gap = abs(first[column] / direct.history[column][0] - 1)
        require(gap < 2 * summary["field"]["tolerance"], f"the {column} differs by {gap}")
    velocities = summary["steps"] + summary["corrected_steps"] + 2
    whole = direct.summary["phase_seconds"]["field"] / 2 * velocities
    bench.report("100,000 rows, seconds with the set-up", summary["wall_seconds"])
    bench.report(
        "every row (scaled from two velocities) over that",
        whole / summary["wall_seconds"],
        least=10,
    )

    large = bench.solve(write_rings(bench.folder, 1_000_000), {}).summary
    bench.report(
        "1,000,000 rows over 100,000", large["wall_seconds"] / summary["wall_seconds"], most=10
    )
    bench.report("1,000,000 rows, peak GB", large["peak_memory_bytes"] / 1e9, most=0.4)
    three_parameters(bench)


def three_parameters(bench: Bench) -> None:
    """A run of a few steps, which is mostly its set-up."""
    case = write_rings(bench.folder, 50_000)
    settings: dict[str, object] = {
        "unit.type": "affine",
        "initial.mean": [0.3, 0, 0],
        "mesh.cells": 24,
    }
    settings |= {"time.end": 1, "output.errors": False}
    fast = bench.solve(case, settings).summary
    direct = bench.solve(case, settings | {"field.method": "direct"}).summary
    gap = abs(fast["final"]["risk"] / direct["final"]["risk"] - 1)
    require(gap < fast["field"]["tolerance"], f"the risk differs by {gap}")
    bench.report("three parameters, 50,000 rows, seconds with the set-up", fast["wall_seconds"])
    bench.report("every row over that", direct["wall_seconds"] / fast["wall_seconds"], least=1)
