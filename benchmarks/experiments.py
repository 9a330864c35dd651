"""Parts by formula against their built-in twins, and a sweep on one rank and on two."""

import json
import shutil
import subprocess
import tempfile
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


def sweeps_at_once(bench: Bench, runs: int, ranks: int, copies: int = 1) -> float:
    """The seconds of whole commands side by side. Some file systems are slow to make files where
    others were just removed, so each gets a new folder."""
    line = ["mpirun", "-n", str(ranks)] if ranks > 1 else []
    line += [str(bench.programs / "mirrorflow"), "sweep", str(CONFIGS / "triangles-p2.toml")]
    line += ["--set=mesh.cells=128", "--quiet"]
    line += ["--vary=initial.std=" + ",".join(f"{1.4 + k / 1000:g}" for k in range(runs))]
    folders = [tempfile.mkdtemp(dir=bench.folder / "sweeps") for _ in range(copies)]
    start = time.perf_counter()
    jobs = [subprocess.Popen([*line, "-o", folder], env=ENVIRONMENT) for folder in folders]
    require([job.wait() for job in jobs] == [0] * copies, "a sweep failed")
    return time.perf_counter() - start


def sweep_on_two_ranks(bench: Bench) -> None:
    """Eight runs take little longer than mpirun's start, so the target is for more."""
    (bench.folder / "sweeps").mkdir(exist_ok=True)
    for runs, least in ((8, None), (200, 1.8)):
        ways = ((runs, 1, 1), (runs, 2, 1), (runs // 2, 1, 2))
        turns = [[sweeps_at_once(bench, *way) for way in ways] for _ in range(3)]
        one, two, halves = map(min, zip(*turns, strict=True))
        bench.report(f"{runs} runs at 128² on one rank, seconds", one)
        bench.report(f"{runs} runs at 128², one rank over two", one / two, least=least)
        bench.report(f"{runs} runs at 128², one rank over two separate halves", one / halves)
    shutil.rmtree(bench.folder / "sweeps")
