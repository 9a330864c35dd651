"""Drives the solver as a child process."""

import json
import os
import re
import shutil
import subprocess
import sysconfig
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from mirrorflow._errors import SolverError
from mirrorflow._result import Result, load

# Open MPI would refuse root, which is usual in containers, and more ranks than physical cores.
OPEN_MPI_DEFAULTS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def _toml(value: object) -> str:
    if isinstance(value, np.ndarray | np.generic):
        return _toml(value.tolist())
    if isinstance(value, str | os.PathLike | bool):
        return json.dumps(value, ensure_ascii=False, default=os.fspath)
    if isinstance(value, int | float):
        return repr(value)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_toml(k)} = {_toml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, Iterable):
        return "[" + ", ".join(map(_toml, value)) + "]"
    raise TypeError(f"a case file cannot hold the value {value!r}")


def _program(name: str, remedy: str) -> str:
    """pip puts the solver among this interpreter's scripts, which need not be on the PATH."""
    folders = [sysconfig.get_path("scripts"), *os.get_exec_path()]
    found = shutil.which(name, path=os.pathsep.join(folders))
    if found is None:
        raise SolverError(f"the program {name} is not on the PATH: {remedy}")
    return found


def _execute(command: list[str]) -> tuple[int, str]:
    """The exit status and standard error. Progress is printed from Python, where a notebook sees it."""
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as errors:
        with subprocess.Popen(
            command,
            env=OPEN_MPI_DEFAULTS | os.environ,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            encoding="utf-8",
            errors="replace",
        ) as solver:
            try:
                for line in solver.stdout or ():
                    print(line, end="", flush=True)
            except BaseException:
                solver.terminate()  # it saves a checkpoint and stops
                solver.communicate()
                raise
        errors.seek(0)
        return solver.returncode, errors.read()


def run(
    case: str | os.PathLike[str],
    overrides: Mapping[str, object] | None = None,
    *,
    output: str | os.PathLike[str] | None = None,
    ranks: int = 1,
    overwrite: bool = False,
    resume: bool = False,
    quiet: bool = False,
) -> Result:
    """Solves a case file, as `mirrorflow run` does, and opens the results.

    `overrides` maps keys to values, as in {"potential.p": 1.2, "mesh.cells": (97, 61)}. `output` is
    by default results/NAME for the case NAME.toml. More than one rank runs under mpirun. The
    solver's warnings become Python warnings, and its failure a SolverError.
    """
    if ranks < 1:
        raise ValueError(f"ranks must be at least 1, not {ranks}")
    folder = Path("results", Path(case).stem) if output is None else Path(output)
    command = [_program("mpirun", "install MPI"), "-n", str(ranks)] if ranks > 1 else []
    command += [_program("mirrorflow", "install the solver"), "run", str(Path(case).absolute())]
    command += [f"--output={folder}"]
    command += [f"--set={key}={_toml(value)}" for key, value in (overrides or {}).items()]
    switches = {"--overwrite": overwrite, "--resume": resume, "--quiet": quiet}
    status, errors = _execute(command + [switch for switch, on in switches.items() if on])

    for warning in re.findall(r"^mirrorflow: warning: (.*)", errors, re.MULTILINE):
        warnings.warn(warning, stacklevel=2)
    if status == 0:
        return load(folder)
    if status == 75:
        raise SolverError("the run was stopped early: pass resume=True to go on", status)
    # mpirun adds notices of its own, between lines of hyphens.
    own = re.search(r"^mirrorflow: error: (.*?)(?=^-{20}|\Z)", errors, re.MULTILINE | re.DOTALL)
    message = (own[1] if own else errors).strip()
    raise SolverError(message or f"the solver ended with status {status}", status)
