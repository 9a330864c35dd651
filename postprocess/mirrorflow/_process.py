"""The solver as a child process, which is kept between calls since it is slow to start."""

import atexit
import contextlib
import fcntl
import io
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, cast

from mirrorflow._errors import SolverError

# Open MPI would refuse root, which is usual in containers, and more ranks than physical cores.
OPEN_MPI_DEFAULTS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}
BEGIN, END = b'{"event":"begin"}\n', b'{"event":"end"}\n'

Read = Callable[[bytes, IO[bytes]], None]
"""Takes a line of the solver's output, and from the stream any numbers that the line announces."""


def _program(name: str, remedy: str) -> str:
    """pip puts the solver among this interpreter's scripts, which need not be on the PATH."""
    folders = [sysconfig.get_path("scripts"), *os.get_exec_path()]
    found = shutil.which(name, path=os.pathsep.join(folders))
    if found is None:
        raise SolverError(f"the program {name} is not on the PATH: {remedy}")
    return found


def _solver() -> str:
    return _program("mirrorflow", "install the solver")


def _inheritance() -> object:
    """All that a solver which started now would take from this process."""
    status = Path("/proc/self/status").read_bytes().splitlines()
    return (
        [line for line in status if line.startswith((b"Umask", b"Uid", b"Gid", b"Cpus_allowed"))],
        Path("/proc/self/limits").read_bytes(),
        dict(os.environb),
        (os.stat(".").st_dev, os.stat(".").st_ino, os.stat(_solver()).st_ctime_ns),
    )


class _Process:
    """One that serves has an `inheritance`. Any other carries out the command on its line."""

    def __init__(self, line: Sequence[str], inheritance: object = None) -> None:
        self.inheritance, self.is_new = inheritance, True
        self._launcher = os.path.basename(line[0]) == "mpirun"
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        theirs, ours = os.pipe()
        self._input = io.BufferedWriter(io.FileIO(ours, "w"))
        # The child never sees SIGINT, on which mpirun would kill the ranks.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            self._child = subprocess.Popen(
                line,
                env=OPEN_MPI_DEFAULTS | os.environ,
                stdin=theirs,
                stdout=subprocess.PIPE,
                stderr=self._errors,
            )
            self._output = cast(io.BufferedReader, self._child.stdout)
            _alive.add(self)
            # If this process dies, the pipe closes, and the system asks a busy child to stop.
            fcntl.fcntl(theirs, fcntl.F_SETOWN, self._child.pid)
            fcntl.fcntl(theirs, fcntl.F_SETSIG, signal.SIGUSR1)
            fcntl.fcntl(theirs, fcntl.F_SETFL, os.O_ASYNC if inheritance is None else 0)
        finally:
            os.close(theirs)
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def converse(self, request: Sequence[bytes | memoryview], read: Read, saves: bool) -> bytes:
        """Returns the last of BEGIN and END that came, if any."""
        reached = b""
        try:
            with contextlib.suppress(BrokenPipeError):
                self._input.writelines(request)
                self._input.flush()
            while reached != END and (line := self._output.readline()):
                if line in (BEGIN, END):
                    reached = line
                else:
                    read(line, self._output)
        except BaseException:
            # On SIGUSR1 the solver saves a checkpoint and stops.
            self._child.send_signal(signal.SIGUSR1 if saves else signal.SIGKILL)
            self.close()
            raise
        return reached

    def close(self) -> tuple[int, str]:
        """Waits for the end, and gives the exit status and standard error. Ctrl-C does not wait."""
        if self.inheritance is not None:
            self._input.raw.close()
        with contextlib.closing(self._input.raw), self._output, self._errors:
            try:
                self._output.read()
                self._child.wait()
            except KeyboardInterrupt:
                # On SIGTERM mpirun ends the ranks too.
                self._child.send_signal(signal.SIGTERM if self._launcher else signal.SIGKILL)
                self._child.wait()
                raise
            self._errors.seek(0)
            return self._child.returncode, self._errors.read().decode(errors="replace")

    def disown(self) -> None:
        """In a fork, whose copy of the pipe would keep the parent's solver alive."""
        for stream in (self._input.raw, self._output.raw, self._errors):
            stream.close()
        self._child.returncode = 0


_alive: weakref.WeakSet[_Process] = weakref.WeakSet()
_idle: list[_Process] = []  # a thread takes one out for as long as it uses it


def _take_idle() -> _Process | None:
    try:
        return _idle.pop()
    except IndexError:
        return None


@atexit.register
def close_idle() -> None:
    while process := _take_idle():
        process.close()


def _disown_all() -> None:
    for process in list(_alive):
        process.disown()
    _idle.clear()


os.register_at_fork(after_in_child=_disown_all)


def ask(words: Sequence[str], read: Read, numbers: memoryview | None = None) -> tuple[int, str]:
    """Puts a request to a kept solver, as src/cli/serve.cpp describes it.

    One with `numbers` names its folder in full and writes nothing, so any solver will do for it.
    """
    text = b"".join(os.fsencode(word) + b"\0" for word in words)
    if text.count(b"\0") != len(words):
        raise ValueError("a name or a value has a null character")
    request = [len(text).to_bytes(8, sys.byteorder) + text, numbers or b""]
    inheritance = _inheritance() if numbers is None else None
    while True:
        if (process := _take_idle()) is None:
            process = _Process([_solver(), "--serve", "--events"], inheritance or _inheritance())
        if inheritance not in (None, process.inheritance):
            process.close()
            continue
        reached = process.converse(request, read, saves=numbers is None)
        if reached == END:
            process.is_new = False
            _idle.append(process)
            return 0, ""
        ending = process.close()
        if reached or process.is_new:  # or else it had ended while it was idle
            return ending


def execute(words: Sequence[str], read: Read, ranks: int) -> tuple[int, str]:
    """The exit status and the standard error of a command."""
    # PETSc reads its options as it starts, and acts on some only as it ends.
    files = map(os.path.expanduser, ("petscrc", ".petscrc", "~/.petscrc"))
    options = {"PETSC_OPTIONS", "PETSC_OPTIONS_YAML"} & os.environ.keys()
    if ranks == 1 and not options and not any(map(os.path.exists, files)):
        return ask([*words, "--events"], read)
    launcher = [_program("mpirun", "install MPI"), "-n", str(ranks)] if ranks > 1 else []
    process = _Process([*launcher, _solver(), *words, "--events"])
    process.converse([], read, saves=True)
    return process.close()
