"""The cost of a step beside the memory's own speed."""

import json
import subprocess

from harness import ENVIRONMENT, Bench

# The box that the example chooses, for some tens of steps.
NETWORK = {
    "mesh.cells": 192,
    "mesh.lower": [-4.7, -4.6, -3.2],
    "mesh.upper": [4.7, 4.6, 3.2],
    "time.end": 0.25,
    "output.errors": False,
}


def start_kernels(bench: Bench, *options: str) -> "subprocess.Popen[bytes]":
    words = [str(bench.programs / "mirrorflow_kernels"), "--benchmark_format=json", *options]
    return subprocess.Popen(words, env=ENVIRONMENT, stdout=subprocess.PIPE)


def nanoseconds(process: "subprocess.Popen[bytes]") -> dict[str, float]:
    """For one cell or element, in each benchmark's best repetition."""
    best: dict[str, float] = {}
    for row in json.loads(process.communicate()[0])["benchmarks"]:
        if row["run_type"] == "iteration":
            cost = 1e9 / row["items_per_second"] * row["real_time"] / row["cpu_time"]
            best[row["name"]] = min(cost, best.get(row["name"], cost))
    return best


def one_core(bench: Bench) -> None:
    options = ["--benchmark_repetitions=5", "--benchmark_enable_random_interleaving"]
    cost = nanoseconds(start_kernels(bench, *options, "--benchmark_min_time=0.2"))
    for name in sorted(cost):
        bench.report(f"{name}, ns a cell", cost[name])
    for name, top, bottom, most in (
        ("a step at 2048² in triad elements", "step/2048", "triad", 6),
        ("a step of network-3d at 192³ in triad elements", "step/network", "triad", 25),
        ("p = 1.5 on the primal mesh over p = 2", "step/primal", "step/2048", 1.5),
        ("p = 1.5 on the mirror mesh over p = 2", "step/mirror", "step/2048", 2.5),
        ("order 4 over order 2", "step/order4", "step/2048", 6),
        ("a cell at 4096² over one at 1024²", "step/4096", "step/1024", 1.3),
        ("a step at t = 40 over one at the start", "step/late", "step/1024", 1),
    ):
        bench.report(name, cost[top] / cost[bottom], most=most)

    settings = {"time.end": 0.05, "output.frames": True}
    small, large = (
        bench.solve("triangles-p2", {**settings, "mesh.cells": n}).summary["peak_memory_bytes"]
        for n in (1024, 4096)
    )
    slope = (large - small) / (4096**2 - 1024**2)
    bench.report("peak bytes a cell, with frames", slope, most=100)
    bench.report("peak MB beside the cells", (small - slope * 1024**2) / 1e6)
    summary = bench.solve("network-3d", {**NETWORK, "output.frames": True}).summary
    bytes_a_cell = summary["peak_memory_bytes"] / 192**3
    bench.report("network-3d at 192³: all peak bytes a cell, with frames", bytes_a_cell, most=150)
