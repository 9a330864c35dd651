"""The linear solver's iterations a step of order 2, as the mesh is refined."""

from typing import Any

from harness import Bench

POTENTIALS: dict[str, dict[str, Any]] = {
    "euclidean": {},
    "quadratic": {"potential.matrix": [[2, 0.8], [0.8, 1]]},
    "hypentropy": {},
    "norm-squared": {"potential.p": 1.5},
}


def iterations(bench: Bench) -> None:
    for name, keys in POTENTIALS.items():
        means = []
        for cells in (128, 1024):
            settings = {"potential.type": name, **keys, "mesh.cells": cells, "time.end": 3 / cells}
            settings["scheme.order"] = 2
            means.append(bench.solve("gibbs", settings).history["linear_iterations"][1:].mean())
            bench.report(f"{name} at {cells}², iterations a step", means[-1])
        bench.report(
            f"{name}, growth", means[1] / means[0], most=None if "potential.p" in keys else 2
        )
