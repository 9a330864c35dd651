"""The whole command and its frames, against the release cd3780e."""

import json
import os
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import CONFIGS, ENVIRONMENT, Bench, require

COMMIT = "cd3780e"


def released_program(bench: Bench) -> Path:
    """The one that MIRRORFLOW_RELEASE names, or else built from git's history beside this build."""
    if named := os.environ.get("MIRRORFLOW_RELEASE"):
        return Path(named)
    folder = bench.programs.parent / f"release-{COMMIT}"
    source, build = folder / "source", folder / "build"
    if not (build / "bin" / "mirrorflow").exists():
        print(f"  building {COMMIT} in {folder}, which takes some minutes", flush=True)
        source.mkdir(parents=True, exist_ok=True)
        archive = folder / "source.tar"
        commands: list[list[str | Path]] = [
            ["git", "-C", CONFIGS.parent, "archive", "-o", archive, COMMIT],
            ["tar", "-xf", archive, "-C", source],
            ["cmake", "-S", source, "-B", build, "-G", "Ninja", "-DMIRRORFLOW_TESTS=OFF"],
            ["cmake", "--build", build, "--target", "mirrorflow_program"],
        ]
        for command in commands:
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return build / "bin" / "mirrorflow"


@dataclass
class Timing:
    seconds: float
    frame_bytes: int
    summary: dict[str, Any]


def whole_command(program: Path, cells: int, folder: Path) -> Timing:
    """The paper's case with the program's own defaults, from the start of the process to its end."""
    shutil.rmtree(folder, ignore_errors=True)
    line = [program, "run", CONFIGS / "triangles-p2.toml", f"--set=mesh.cells={cells}"]
    start = time.perf_counter()
    subprocess.run(
        [*map(str, line), "-o", folder], env=ENVIRONMENT, capture_output=True, check=True
    )
    seconds = time.perf_counter() - start
    size = sum(path.stat().st_size for path in (folder / "frames").iterdir())
    return Timing(seconds, size, json.loads((folder / "summary.json").read_text()))


def seconds_on_one_core(
    bench: Bench, programs: tuple[Path, Path], case: str, settings: list[str]
) -> list[tuple[float, int]]:
    """Each program's processor time and steps. They run at once on the same core, so that both meet
    the same moods of a shared machine."""
    core = str(min(os.sched_getaffinity(0)))
    folders = bench.folder / "then", bench.folder / "now"
    jobs = []
    for program, folder, own in zip(programs, folders, ([], ["output.errors=false"]), strict=True):
        line = ["taskset", "-c", core, program, "run", CONFIGS / f"{case}.toml", "-o", folder]
        line += ["--overwrite", "--quiet", *(f"--set={setting}" for setting in settings + own)]
        jobs.append(subprocess.Popen(list(map(str, line)), env=ENVIRONMENT))
    found = []
    for job, folder in zip(jobs, folders, strict=True):
        _, status, usage = os.wait4(job.pid, 0)
        require(status == 0, "a run failed")
        found.append((usage.ru_utime, json.loads((folder / "summary.json").read_text())["steps"]))
    return found


def steps_against_the_release(bench: Bench, programs: tuple[Path, Path]) -> None:
    """A run less one that takes no step. With the same tolerance, the tables are alike."""
    for name, case, order, end in (
        ("p = 2", "triangles-p2", 2, 16),
        ("p = 1.5", "triangles-p1.5", 2, 8),
        ("p = 1.5 on the mirror mesh", "triangles-p1.5-mirror", 2, 12),
        ("order 4", "triangles-p2", 4, 1.5),
    ):
        settings = ["mesh.cells=1024", f"scheme.order={order}", "field.tolerance=1e-6"]
        settings.append("output.frames=false")
        ratios = []
        for _ in range(3):
            idle, whole = (
                seconds_on_one_core(bench, programs, case, [*settings, f"time.end={until}"])
                for until in (0, end)
            )
            then, now = ((b[0] - a[0]) / b[1] for a, b in zip(idle, whole, strict=True))
            ratios.append(now / then)
        bench.report(f"1024², {name}: a step over the release's", sorted(ratios)[1], most=1)


def seconds_to_start(program: Path) -> float:
    start = time.perf_counter()
    subprocess.run([program, "--version"], env=ENVIRONMENT, capture_output=True, check=True)
    return time.perf_counter() - start


def against_the_release(bench: Bench) -> None:
    programs = released_program(bench), bench.programs / "mirrorflow"
    steps_against_the_release(bench, programs)
    start = min(seconds_to_start(programs[1]) for _ in range(15))
    bench.report("loading the libraries and starting MPI, seconds", start)
    for cells, repeats in ((128, 15), (1024, 3)):
        # In turn, so that both sides meet the same moods of a shared machine.
        turns = [
            [whole_command(program, cells, bench.folder / "release") for program in programs]
            for _ in range(repeats)
        ]
        sides = list(zip(*turns, strict=True))
        then, now = turns[0]
        gap = abs(now.summary["final"]["risk"] - then.summary["final"]["risk"])
        require(gap < now.summary["errors"]["risk"] / 10, f"the risks differ by {gap}")
        whole = [min(run.seconds for run in side) for side in sides]
        output = [min(run.summary["phase_seconds"]["output"] for run in side) for side in sides]
        size = f"{cells}²"
        bench.report(f"{size}: the whole command, seconds", whole[1])
        bench.report(
            f"{size}: the release's over that",
            whole[0] / whole[1],
            least=4 if cells == 128 else None,
        )
        bench.report(f"{size}: the output phase, seconds", output[1])
        bench.report(
            f"{size}: the release's output phase over that", output[0] / output[1], least=4
        )
        bench.report(f"{size}: a frame's bytes a cell", now.frame_bytes / 3 / cells**2)
        bench.report(
            f"{size}: those over the release's", now.frame_bytes / then.frame_bytes, most=0.5
        )
