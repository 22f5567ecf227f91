#!/bin/bash
# One study over several nodes, with one rank on each:
#
#   sbatch --nodes=8 --cpus-per-task=64 mpi.sbatch MODEL -o OUT.h5 [other options of clockrace run]
#
# Submit it again, with any number of nodes, to go on. `srun --mpi=list` shows what SLURM_MPI_TYPE may be.
#SBATCH --job-name=clockrace
#SBATCH --ntasks-per-node=1
#SBATCH --time=4:00:00
#SBATCH --signal=B:USR1@60
#SBATCH --requeue
#SBATCH --open-mode=append
threads=${SLURM_CPUS_PER_TASK:-1}

# A minute before the time limit, save the finished work and queue again. srun passes the signal on to the ranks.
trap 'warned=1; kill -USR1 "$run"' USR1
srun --mpi="${SLURM_MPI_TYPE:-pmix}" --cpus-per-task="$threads" --kill-on-bad-exit \
  "${CLOCKRACE:-clockrace}" run "$@" --resume --threads "$threads" &
run=$!
wait "$run"
status=$?
if [[ -n $warned ]]; then
  wait "$run"
  status=$?
  ((status == 0)) || scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
