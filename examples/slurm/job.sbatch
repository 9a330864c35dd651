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

progress() { cksum "$1/history.csv" 2>/dev/null; }
before=$(progress "$2")

# srun --mpi=list shows the site's interfaces. Without --kill-on-bad-exit=0, the first rank to exit
# with status 75 may get the others killed, and srun then reports their signal.
srun --mpi="${SLURM_MPI_TYPE:-pmix}" --kill-on-bad-exit=0 mirrorflow run "$1" -o "$2" --resume "${@:3}"
status=$?
if ((status == 75)); then
  [[ $(progress "$2") == "$before" ]] || exec scontrol requeue "$SLURM_JOB_ID"
  echo "job.sbatch: this job took no step, so it is not requeued. Ask for more --time" >&2
fi
exit "$status"
