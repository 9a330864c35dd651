"""Every command with its defaults, from the shell and from Python, against a user's own script."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

import mirrorflow
import user_scripts
from harness import Bench, require
from user_scripts import Array

CASE = """
potential = {{ type = "power", p = {p} }}
unit = {{ type = "two-layer", activation = "tanh" }}
loss = {{ type = "squared" }}
data = {{ type = "csv", file = "{table}", label = "y" }}
initial = {{ type = "gaussian" }}
time = {{ end = {end} }}
"""


@dataclass
class Problem:
    name: str
    case: Path
    table: Path
    rows: Array
    p: float
    end: float


def make_problem(folder: Path, count: int, inputs: int, p: float, end: float) -> Problem:
    random = np.random.default_rng(count + inputs)
    x = random.standard_normal((count, inputs)) / np.sqrt(inputs)
    y = np.sin(2 * x @ random.standard_normal(inputs)) + 0.2 * random.standard_normal(count)
    rows = np.column_stack([x, y]).astype(np.float32)
    table = folder / f"{count}x{inputs}.csv"
    header = ",".join([*(f"x{k + 1}" for k in range(inputs)), "y"])
    np.savetxt(table, rows, "%.9g", ",", header=header, comments="")
    case = table.with_suffix(".toml")
    case.write_text(CASE.format(p=p, table=table.name, end=end))
    return Problem(f"{count:,} × {inputs}, p = {p:g}", case, table, rows, p, end)


def timed(work: Callable[[], float]) -> tuple[float, float]:
    """The least seconds, of several turns if they are short, and the result."""
    turns: list[float] = []
    while len(turns) < 3 and sum(turns) < 1:
        start = time.perf_counter()
        result = work()
        turns.append(time.perf_counter() - start)
    return min(turns), result


def script(name: str, table: Path | str, *arguments: object) -> float:
    words = [sys.executable, user_scripts.__file__, name, str(table), json.dumps(arguments)]
    return float(subprocess.run(words, capture_output=True, check=True).stdout)


def final_risk(folder: Path) -> float:
    return float(json.loads((folder / "summary.json").read_text())["final"]["risk"])


def last_risk(table: Path) -> float:
    return float(mirrorflow.load(table).table["risk"].iloc[-1])


class Contest:
    def __init__(self, bench: Bench, folder: Path) -> None:
        self.bench, self.folder = bench, folder

    def fresh(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder)) / "out"

    def shell(self, *words: object) -> Path:
        output = self.fresh()
        line = [self.bench.programs / "mirrorflow", *words, "-o", output, "--quiet"]
        subprocess.run(list(map(str, line)), check=True)
        return output

    def race(
        self, name: str, ours: Callable[[], float], theirs: Callable[[], float], gap: float
    ) -> None:
        """Both sides give one number, which may differ by the share `gap`."""
        (seconds, value), (their_seconds, their_value) = timed(ours), timed(theirs)
        require(abs(value / their_value - 1) < gap, f"{name} gives {value} and {their_value}")
        self.bench.report(f"{name} ({seconds:.2g} s)", their_seconds / seconds, least=1)

    def run(self, problem: Problem) -> None:
        given = problem.p, problem.end
        self.race(
            f"run, {problem.name}",
            lambda: final_risk(self.shell("run", problem.case)),
            partial(script, "run", problem.table, *given),
            0.005,
        )
        data = problem.rows[:, :-1], problem.rows[:, -1]
        self.race(
            f"mirrorflow.run, {problem.name}",
            lambda: final_risk(
                mirrorflow.run(problem.case, data=data, output=self.fresh(), quiet=True).folder
            ),
            partial(user_scripts.run, problem.rows, *given),
            0.005,
        )

    def sweep(self, problem: Problem) -> None:
        powers = [1.5, 1.75, 2, 2.5, 3]
        vary = "--vary=potential.p=" + ",".join(map(str, powers))
        self.race(
            f"sweep of five p, {problem.name.split(', p')[0]}",
            lambda: last_risk(self.shell("sweep", problem.case, vary)),
            partial(script, "sweep", problem.table, powers, problem.end),
            0.005,
        )

    def converge(self, problem: Problem, levels: list[int]) -> None:
        keys = ["scheme.order=1", "mesh.lower=[-7,-7]", "mesh.upper=[7,7]"]
        words = ["--cells=" + ",".join(map(str, levels)), *(f"--set={key}" for key in keys)]
        self.race(
            f"converge to {levels[-1]}², {problem.name}",
            lambda: last_risk(self.shell("converge", problem.case, *words)),
            partial(script, "converge", problem.table, problem.end, 7, levels),
            0.01,
        )

    def train(self, problem: Problem, width: int) -> None:
        self.race(
            f"train {width:,} units, {problem.name}",
            lambda: final_risk(self.shell("train", problem.case, f"--width={width}")),
            partial(script, "train", problem.table, problem.p, problem.end, width),
            0.05,
        )

    def compare(self, problem: Problem) -> None:
        self.race(
            f"compare, {problem.name}",
            lambda: mirrorflow.load(self.shell("compare", problem.case)).summary["pde"]["risk"],
            partial(script, "compare", problem.table, problem.p, problem.end, [100, 400, 1600], 8),
            0.005,
        )

    def predict(self, problem: Problem, new: Problem) -> None:
        trained = mirrorflow.load(self.shell("train", problem.case, "--width=2000"))
        theta = trained.particles[-1].theta.T
        units = self.folder / "units.npy"
        np.save(units, theta)
        name = f"{len(new.rows):,} rows, {len(theta) - 1} inputs"

        def from_shell() -> float:
            table = self.shell("predict", trained.folder, "--data", new.table)
            return float(np.loadtxt(table, delimiter=",", skiprows=1, usecols=-1).std())

        output = str(self.folder / "predictions.txt")
        theirs = partial(script, "predict", new.table, str(units), output)
        self.race(f"predict {name}", from_shell, theirs, 1e-4)
        x = new.rows[:, :-1]
        self.race(
            f"Result.predict {name}",
            lambda: float(trained.predict(x).std()),
            lambda: float(user_scripts.outputs(x, theta).std()),
            1e-4,
        )

    def descend(self, dimension: int, count: int, iterations: int) -> None:
        case = self.folder / "descend.toml"
        keys = f"{dimension = }, rows = {count}, support = 5, {iterations = }"
        case.write_text(f'problem = {{ type = "random", {keys} }}')
        self.race(
            f"descend, {count} × {dimension:,}",
            lambda: mirrorflow.load(self.shell("descend", case)).summary["mirror"]["value"],
            partial(script, "descend", "", dimension, count, iterations),
            0.5,  # the matrices are drawn apart
        )


def against_scripts(bench: Bench) -> None:
    """Each figure is the script's time over ours. From the shell, both sides' start-up counts."""
    os.environ["PATH"] = f"{bench.programs}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryDirectory(dir=bench.folder) as scratch:
        contest = Contest(bench, Path(scratch))
        problem = partial(make_problem, Path(scratch))
        small, solid = problem(100, 1, 2, 5), problem(2000, 2, 1.5, 10)
        narrow, wide = problem(150, 5, 3, 10), problem(5000, 30, 2, 20)
        for each in (small, solid, narrow, wide):
            contest.run(each)
        contest.sweep(small)
        contest.sweep(narrow)
        contest.converge(small, [16, 32, 64])
        contest.converge(small, [64, 128, 256])
        contest.train(small, 1000)
        contest.train(wide, 2000)
        contest.compare(small)
        contest.compare(narrow)
        contest.predict(small, small)
        contest.predict(wide, problem(100_000, 30, 2, 1))
        contest.descend(50, 20, 10_000)
        contest.descend(2000, 200, 10_000)
