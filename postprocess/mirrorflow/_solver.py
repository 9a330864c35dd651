"""Drives the solver as a child process."""

import os
import re
import shutil
import signal
import subprocess
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NoReturn

from tqdm import tqdm

from mirrorflow._errors import SolverError

# Open MPI would refuse root, which is usual in containers, and more ranks than physical cores.
OPEN_MPI_DEFAULTS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}
SWITCHES = "overwrite|resume|quiet|successive|warm-start|share-ranks"
OPTIONS = (
    "cells|substeps|target|reference|widths|width|seeds|seed|step|batch|rows|optimizer|momentum|"
    "decay|damping|max-wall-time|time|vary|points"
)
BAR_DELAY = 1.0  # seconds of work before a progress bar shows


def _program(name: str, remedy: str) -> str:
    """pip puts the solver among this interpreter's scripts, which need not be on the PATH."""
    folders = [sysconfig.get_path("scripts"), *os.get_exec_path()]
    found = shutil.which(name, path=os.pathsep.join(folders))
    if found is None:
        raise SolverError(f"the program {name} is not on the PATH: {remedy}")
    return found


def _about_arrays(message: str, argument: str) -> str:
    """The file that stands for an argument has a header, and counts from 1. The argument does not."""
    message = re.sub(
        rf'\b{argument}, row (\d+)(?:(, column) \d+ \((".*?")\))?',
        lambda found: (
            f"{argument}, row {int(found[1]) - 2} (counted from 0)"
            + (f"{found[2]} {found[3]}" if found[2] else "")
        ),
        message,
    )
    read = re.search(rf"\b{argument}: read (\d+ rows?), from row .*?\. (?=Features)", message)
    if read is None:
        return message
    columns = re.sub(r'(?:columns? )?\d+ \((".*?")\)', r"\1", message[read.end() :])
    return f"{message[: read.start()]}{argument}: {read[1]}. {columns}"


@dataclass(frozen=True)
class Wording:
    """Puts the solver's messages in Python's terms."""

    files: Mapping[str, str]
    """The argument that each of some files stands for."""

    def __call__(self, message: str) -> str:
        for path, argument in self.files.items():
            message = re.sub(re.escape(path) + r"(, line \d+)?", argument, message)
            if argument != "case":
                message = _about_arrays(message.replace(os.path.basename(path), argument), argument)
        message = re.sub(
            r"`mirrorflow (run|converge|sweep|train|compare)`", r"mirrorflow.\1", message
        )
        start = r"(?<![\w/=\"'-])"
        message = re.sub(start + r"--set data=\{.*?: ", "data: ", message)
        message = re.sub(start + r"--set ([\w.\[\]]+)=(.*?): ", r'overrides["\1"]: ', message)
        message = re.sub(
            start + r"--set ([\w.\[\]]+)=(\S*[^\s.,])", r"the override \1 = \2", message
        )
        message = re.sub(start + r"--set\b", "overrides", message)
        message = re.sub(start + r"--vary ([\w.\[\]]+)=.*?: ", r'vary["\1"]: ', message)
        message = re.sub(start + r"--vary ([\w.]+)=\S+", r'vary["\1"]', message)
        message = re.sub(
            start + rf"--({SWITCHES})(?![\w-])",
            lambda found: found[1].replace("-", "_") + "=True",
            message,
        )
        message = re.sub(start + r"--([a-z]+) (?=\d)", r"--\1=", message)
        message = re.sub(start + r"--(optimizer|reference) (?!must)([\w-]+)", r'\1="\2"', message)
        message = re.sub(
            start + rf"--({OPTIONS})(?![\w-])", lambda found: found[1].replace("-", "_"), message
        )
        return re.sub(r"(?<= )-o(?![\w-])", "output", message)


class Progress:
    """Turns the solver's lines about its progress into one bar, and passes on some others."""

    def __init__(self, wording: Wording, every_line: bool) -> None:
        self._wording, self._every_line = wording, every_line
        self._start = time.monotonic()
        self._bar: tqdm[NoReturn] | None = None
        self._part, self._parts, self._name = 0, 1, ""
        self._shown = self._start
        self._notes: set[str] = set()

    def read(self, line: str) -> None:
        if step := re.match(r" *(\d+)%  (.*)", line):
            # A notebook stores every update of the bar.
            if self._bar is None or time.monotonic() - self._shown > BAR_DELAY / 5:
                self._show(int(step[1]) / 100, self._name + step[2] * (self._parts == 1))
            return
        if run := re.match(r"run (\d+) of (\d+): .*", line):
            self._part, self._parts, self._name = int(run[1]) - 1, int(run[2]), run[0] + " "
            self._show(0, self._name)
        elif level := re.match(r"level +(.*)", line):
            self._name = level[1] + ": "
            self._show(0, self._name)
        if self._every_line:
            self.close()  # the run has left its steps
        if self._every_line or (line.startswith("note ") and line not in self._notes):
            self._notes.add(line)
            tqdm.write(self._wording(line), end="")

    def _show(self, done: float, text: str) -> None:
        if self._bar is None:
            if time.monotonic() - self._start < BAR_DELAY:
                return
            self._bar = tqdm(total=1, bar_format="{percentage:3.0f}%|{bar:20}| {desc}", leave=False)
        self._bar.n = (self._part + done) / self._parts
        self._bar.set_description_str(text)
        self._shown = time.monotonic()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A child that starts meanwhile never sees SIGINT, on which mpirun would kill the ranks."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _stop(solver: "subprocess.Popen[str]", launcher: bool) -> None:
    """On SIGUSR1 the solver saves a checkpoint and stops. A second interrupt does not wait."""
    try:
        solver.send_signal(signal.SIGUSR1)
        solver.communicate()
    except KeyboardInterrupt:
        if launcher:
            solver.terminate()  # which ends the ranks too
        else:
            solver.kill()
        solver.wait()
        raise


def _execute(command: Sequence[str], read: Callable[[str], None]) -> tuple[int, str]:
    """The exit status and standard error. The lines of standard output go to `read`."""
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as errors:
        solver = None
        try:
            with _interrupts_held():
                solver = subprocess.Popen(
                    command,
                    env=OPEN_MPI_DEFAULTS | os.environ,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=errors,
                    encoding="utf-8",
                    errors="replace",
                )
            for line in solver.stdout or ():
                read(line)
            solver.communicate()
        except BaseException:
            if solver is not None:
                _stop(solver, launcher=os.path.basename(command[0]) == "mpirun")
            raise
        errors.seek(0)
        return solver.returncode, errors.read()


@dataclass(frozen=True)
class Outcome:
    status: int
    warnings: list[str]
    error: str


def solve(
    words: Sequence[str], wording: Wording, ranks: int = 1, every_line: bool = False
) -> Outcome:
    """Runs the program. What it says is printed from Python, where a notebook sees it."""
    command = [_program("mpirun", "install MPI"), "-n", str(ranks)] if ranks > 1 else []
    command += [_program("mirrorflow", "install the solver"), *words]
    progress = Progress(wording, every_line)
    try:
        status, errors = _execute(command, progress.read)
    finally:
        progress.close()
    warnings = re.findall(r"^mirrorflow: warning: (.*)", errors, re.MULTILINE)
    # mpirun adds notices of its own, between lines of hyphens.
    own = re.search(r"^mirrorflow: error: (.*?)(?=^-{20}|\Z)", errors, re.MULTILINE | re.DOTALL)
    message = (wording(own[1]) if own else errors).strip()
    message = message or f"the solver ended with status {status}"
    return Outcome(status, [wording(warning) for warning in warnings], message)
