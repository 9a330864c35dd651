"""Runs the built program as a user would, and reads what it wrote."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MIRRORFLOW_BUILD", ROOT / "build"))
PROGRAM = BUILD / "bin" / "mirrorflow"
# Seconds after which a command counts as hung.
TIMEOUT = float(os.environ.get("MIRRORFLOW_TEST_TIMEOUT", "300"))

# Open MPI reads these and other launchers ignore them.
ENVIRONMENT = {
    **os.environ,
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",  # skips the search for a cluster's network, which is slow
}


def config(name):
    return ROOT / "configs" / f"{name}.toml"


def command_line(*words, settings=None, ranks=1, petsc=()):
    """`settings` maps case keys to values, which are passed with --set."""
    line = ["mpirun", "-n", ranks] if ranks > 1 else []
    line += [PROGRAM, *words]
    for key, value in (settings or {}).items():
        line += ["--set", f"{key}={json.dumps(value)}"]
    return [str(word) for word in (*line, *(["--", *petsc] if petsc else []))]


def mirrorflow(*words, status=0, timeout=TIMEOUT, env=None, cwd=None, **options):
    """Runs a command and checks its exit status."""
    result = subprocess.run(
        command_line(*words, **options),
        env={**ENVIRONMENT, **(env or {})},
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=timeout,
        check=False,
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result


def table(path):
    """A CSV file's columns by name. An empty value is NaN, which fails every comparison."""
    return np.atleast_1d(np.genfromtxt(path, delimiter=",", names=True))


def history(folder):
    return table(Path(folder) / "history.csv")


def summary(folder):
    return json.loads((Path(folder) / "summary.json").read_text())


def codes(folder):
    return [diagnostic["code"] for diagnostic in summary(folder)["diagnostics"]]


def solve(case, folder, settings=None, **options):
    """Runs a case without frames, unless the settings ask for them, and returns its history."""
    settings = {"output.frames": False, **(settings or {})}
    mirrorflow("run", case, "-o", folder, "--overwrite", settings=settings, **options)
    return history(folder)
