#!/usr/bin/env bash
# Usage: sbatch job.sbatch CASE FOLDER [MIRRORFLOW_OPTIONS]
#
# Runs a case to its end, over as many allocations as that takes.
#SBATCH --job-name=mirrorflow
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=32
#SBATCH --time=04:00:00
# Five minutes before the limit every rank gets SIGUSR1, and the run saves itself.
#SBATCH --signal=USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

# Load here the modules, or activate the environment, with which mirrorflow was built.

srun mirrorflow run "$1" -o "$2" --resume "${@:3}"
status=$?
if ((status == 75)); then
  exec scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
