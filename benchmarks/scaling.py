"""What ranks gain, measured on this machine's cores, and beyond them by counts."""

import math
import os
import subprocess
import time

from harness import CONFIGS, ENVIRONMENT, Bench, require

SHARE = 256  # cells along a side of each rank's block
COUNTS = ("messages", "message_bytes", "reductions", "reduced_bytes")


def seconds_together(commands: list[list[str]]) -> float:
    """From the start of all to the end of the last."""
    began = time.perf_counter()
    processes = [subprocess.Popen(words, env=ENVIRONMENT) for words in commands]
    statuses = [process.wait() for process in processes]
    require(not any(statuses), "a run failed")
    return time.perf_counter() - began


def against_copies(bench: Bench) -> None:
    """Whole commands, with the launcher. Independent copies show what the cores can gain at all."""
    cores = min(len(os.sched_getaffinity(0)), 16)
    for name, case, settings in (
        ("2048²", "triangles-p2", ["mesh.cells=2048"]),
        ("128³", "network-3d", ["mesh.cells=128", "time.end=0.5"]),
    ):

        def command(
            ranks: int, copy: int, case: str = case, own: list[str] = settings
        ) -> list[str]:
            words = ["mpirun", "-n", ranks, "--bind-to", "none", bench.programs / "mirrorflow"]
            words += ["run", CONFIGS / f"{case}.toml", "-o", bench.folder / f"copy-{copy}"]
            words += ["--overwrite", "--quiet", "--set=output.frames=false"]
            return [*map(str, words), *(f"--set={setting}" for setting in own)]

        trials = ([command(1, 0)], [command(1, k) for k in range(cores)], [command(cores, 0)])
        # In turn, so that all meet the same moods of a shared machine.
        turns = [[seconds_together(trial) for trial in trials] for _ in range(3)]
        alone, copies, ranks = map(min, zip(*turns, strict=True))
        bench.report(f"{name}: seconds on one rank", alone)
        bench.report(f"{name}: the gain of {cores} independent copies", cores * alone / copies)
        bench.report(f"{name}: the gain of {cores} ranks", alone / ranks)
        bench.report(
            f"{name}: the ranks' gain over the copies'", copies / cores / ranks, least=0.85
        )


def counts(bench: Bench) -> None:
    # MPI-IO gathers a checkpoint in a buffer of 16 MB, which small meshes do not fill. A small one
    # keeps that from passing for growth.
    hints = bench.folder / "romio-hints"
    hints.write_text("cb_buffer_size 262144\n")
    ENVIRONMENT["ROMIO_HINTS"] = str(hints)
    a_step: dict[int, dict[str, float]] = {}
    for ranks in (4, 16, 64):
        side = math.isqrt(ranks)
        settings = {"mesh.cells": SHARE * side, "time.end": 0.25 / side}
        summary = bench.solve("triangles-p2", settings, ranks).summary
        # The libraries, and MPI's buffers for the other ranks of the node.
        idle = bench.solve("swirl", {"mesh.cells": 8 * side, "time.end": 0.01}, ranks).summary
        busiest = summary["busiest_rank"]
        # The first step has no past from which to forecast the velocity, and is taken twice.
        taken = sum(summary[name] for name in ("steps", "corrected_steps", "retaken_steps"))
        a_step[ranks] = {
            **{name: busiest[name] / taken for name in COUNTS},
            "cells": busiest["cells"],
            "node_multiply_adds": busiest["node_multiply_adds"],
            "own_megabytes": (summary["peak_memory_bytes"] - idle["peak_memory_bytes"]) / 1e6,
        }
        for name, count in a_step[ranks].items():
            bench.report(f"{ranks} ranks: {name}", count, most=2 if name == "reductions" else None)
    del ENVIRONMENT["ROMIO_HINTS"]
    # On 2 x 2 ranks none has all eight neighbours, so growth is measured from 4 x 4.
    growth = {name: a_step[64][name] / a_step[16][name] for name in a_step[64]}
    bench.report("from 16 to 64 ranks, the growth of memory", growth.pop("own_megabytes"), most=1)
    bench.report("and the largest growth of any count", max(growth.values()), most=1)
