"""Parts by formula against their built-in twins, and a sweep on one rank and on two."""

import json
import shutil
import subprocess
import time
from typing import Any

from harness import CONFIGS, ENVIRONMENT, Bench, require

TWINS = {
    "potential": ['potential={type = "formula", formula = "abs(theta)^3 / 4"}'],
    "activation": ["unit.activation=formula", "unit.formula=tanh(z)"],
    "loss": ['loss={type = "formula", formula = "log(1 + exp(-y * h))"}'],
}
COMMANDS = {
    "mesh": ["run", "--set", "mesh.cells=256"],
    "characteristics": ["run", "--set", "scheme.method=characteristics"],
    "train": ["train", "--width", "4000"],
}


def timed(bench: Bench, words: list[str], ranks: int = 1) -> tuple[float, dict[str, Any]]:
    """The seconds of the whole command, and its summary."""
    folder = bench.folder / "experiment"
    shutil.rmtree(folder, ignore_errors=True)
    line = ["mpirun", "-n", str(ranks)] if ranks > 1 else []
    line += [str(bench.programs / "mirrorflow"), *words, "-o", str(folder)]
    start = time.perf_counter()
    subprocess.run(line, env=ENVIRONMENT, capture_output=True, check=True)
    return time.perf_counter() - start, json.loads((folder / "summary.json").read_text())


def formula_parts(bench: Bench) -> None:
    for name, command in COMMANDS.items():
        words = [*command, str(CONFIGS / "logistic-power3.toml"), "--set=output.frames=false"]
        seconds: dict[str, list[float]] = {part: [] for part in ["built in", *TWINS]}
        risks = []
        for _ in range(3):
            for part, found in seconds.items():
                whole, summary = timed(bench, words + [f"--set={s}" for s in TWINS.get(part, [])])
                found.append(whole)
                risks.append(summary["final"]["risk"])
        require(max(risks) - min(risks) < 1e-7, f"the risks are {risks}")
        for part in TWINS:
            ratio = min(seconds[part]) / min(seconds["built in"])
            bench.report(f"{name}: the {part} by formula, over the built-in one", ratio, most=2)


def sweep_on_two_ranks(bench: Bench) -> None:
    """Whole commands. Eight runs take little longer than mpirun's start, so the target is for more."""
    for runs, least in ((8, None), (200, 1.8)):
        words = ["sweep", str(CONFIGS / "triangles-p2.toml"), "--set=mesh.cells=128"]
        words += ["--vary=initial.std=" + ",".join(f"{1.4 + k / 1000:g}" for k in range(runs))]
        turns = [[timed(bench, words, ranks)[0] for ranks in (1, 2)] for _ in range(2)]
        one, two = map(min, zip(*turns, strict=True))
        bench.report(f"{runs} runs at 128² on one rank, seconds", one)
        bench.report(f"{runs} runs at 128², one rank over two", one / two, least=least)
