"""The example job script, with stand-ins for Slurm's two commands."""

import os
import subprocess

from program import ENVIRONMENT, PROGRAM, ROOT, TIMEOUT, summary
from run_folder import SMALL


def test_the_job_requeues_itself_only_when_it_has_stopped_early(tmp_path):
    for name, body in {"srun": 'exec "$@"', "scontrol": 'echo "scontrol $*"'}.items():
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
