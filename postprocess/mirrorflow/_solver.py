"""Drives the solver as a child process."""

import json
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
from dataclasses import dataclass, field
from typing import Any, NoReturn

from tqdm import tqdm

from mirrorflow._errors import EntropyWarning, SolverError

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


@dataclass(frozen=True)
class Wording:
    """Puts the solver's messages in Python's terms."""

    files: Mapping[str, str]
    """The argument that each of some files stands for."""

    def __call__(self, message: str) -> str:
        for path, argument in self.files.items():
            message = re.sub(re.escape(path) + r"(, line \d+)?", argument, message)
            if argument != "case":
                message = message.replace(os.path.basename(path), argument)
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


@dataclass
class Outcome:
    status: int = 0
    warnings: dict[str, type[Warning]] = field(default_factory=dict)
    error: str = ""


class Listener:
    """Takes the solver's events. It shows one bar, prints some lines, and keeps what went wrong."""

    def __init__(self, wording: Wording, every_line: bool, quiet: bool) -> None:
        self.outcome = Outcome()
        self._wording, self._every_line, self._quiet = wording, every_line, quiet
        self._start = time.monotonic()
        self._bar: tqdm[NoReturn] | None = None
        self._part, self._parts, self._title, self._member = 0, 1, "", ""
        self._shown = self._start
        self._notes: set[str] = set()

    def read(self, line: str) -> None:
        """PETSc's own options, such as -log_view, print plain lines."""
        event: dict[str, Any] = {"event": "line", "text": line.removesuffix("\n")}
        match json.loads(line) if line.startswith('{"event":') else event:
            case {"event": "progress", "done": done, "left": left, "text": text}:
                # A notebook stores every update of the bar.
                if self._bar is None or time.monotonic() - self._shown > BAR_DELAY / 5:
                    self._show(done, self._title + f"{left} left  {text}" * (self._parts == 1))
            case {"event": "member", "index": index, "count": count, "name": name}:
                self._part, self._parts, self._member = index, count, f"{name}: "
                self._title = f"run {index + 1} of {count}: {name} "
                self._show(0, self._title)
            case {"event": "level", "name": name}:
                self._title = f"{name}: "
                self._show(0, self._title)
            case {"event": "note", "text": text} | {"severity": "note", "message": text}:
                if text not in self._notes and not self._quiet:
                    tqdm.write(f"note      {self._wording(text)}")
                self._notes.add(text)
            case {"event": "line", "text": text} if self._every_line:
                self.close()  # the run has left its steps
                tqdm.write(self._wording(text))
            case {"event": "diagnostic", "message": message, "concerns": concerns}:
                category = EntropyWarning if concerns == "entropy" else UserWarning
                self.outcome.warnings[self._wording(self._member + message)] = category
            case {"event": "error", "message": message}:
                self.outcome.error = self._wording(message)

    def _show(self, done: float, text: str) -> None:
        if self._bar is None:
            if self._quiet or time.monotonic() - self._start < BAR_DELAY:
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


def solve(
    words: Sequence[str], wording: Wording, ranks: int = 1, every_line: bool = False
) -> Outcome:
    """Runs the program. What it says is printed from Python, where a notebook sees it."""
    command = [_program("mpirun", "install MPI"), "-n", str(ranks)] if ranks > 1 else []
    command += [_program("mirrorflow", "install the solver"), *words, "--events"]
    listener = Listener(wording, every_line, "--quiet" in words)
    outcome = listener.outcome
    try:
        outcome.status, errors = _execute(command, listener.read)
    finally:
        listener.close()
    # Without an error of the solver's own, MPI or the system may have given one.
    outcome.error = (
        outcome.error or errors.strip() or f"the solver ended with status {outcome.status}"
    )
    return outcome
