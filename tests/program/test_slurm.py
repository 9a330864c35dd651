"""The example job script, with stand-ins for Slurm's two commands."""

import os
import subprocess

from program import ENVIRONMENT, PROGRAM, ROOT, TIMEOUT, mirrorflow, summary
from run_folder import SMALL, only_error


def test_the_job_requeues_itself_only_when_it_has_stopped_early_after_a_step(tmp_path):
    for name, body in {"srun": 'shift 2; exec "$@"', "scontrol": 'echo "scontrol $*"'}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    path = os.pathsep.join([str(tmp_path), str(PROGRAM.parent), os.environ["PATH"]])
    folder = tmp_path / "my run"

    def submit(*options):
        result = subprocess.run(
            ["bash", ROOT / "examples" / "slurm" / "job.sbatch", SMALL, folder, "-q", *options],
            env={**ENVIRONMENT, "PATH": path, "SLURM_JOB_ID": "17"},
            capture_output=True,
            text=True,
            timeout=TIMEOUT,
            check=False,
        )
        return result.returncode, result.stdout, summary(folder)["status"]

    assert submit("--max-wall-time", "0") == (0, "scontrol requeue 17\n", "stopped")
    assert submit("--set", "potential.p=2") == (2, "", "stopped")
    assert submit() == (0, "", "finished")

    # Picard's iteration is not saved, so a job that is too short for it gets nowhere.
    folder = tmp_path / "picard"
    short = ["--set", "time.method=picard", "--max-wall-time", "0"]
    submit(*short)
    assert submit(*short) == (75, "", "stopped")


def test_tasks_that_mpi_has_not_joined_are_refused(tmp_path):
    run = ["run", SMALL, "--set", "time.end=0.1", "-o", tmp_path / "run", "--overwrite"]
    error = only_error(mirrorflow(*run, env={"SLURM_STEP_NUM_TASKS": "4"}, status=2))
    assert "4 tasks" in error and "--mpi=pmix" in error
    assert not (tmp_path / "run").exists()
    mirrorflow(*run, env={"SLURM_NTASKS": "4"})
    mirrorflow(*run, env={"SLURM_STEP_NUM_TASKS": "1"}, ranks=2)
