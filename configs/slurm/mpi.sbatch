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

# A minute before the time limit, save the finished work and queue again. SIGTERM, from scancel or a preemption, only
# saves it. Either reaches the ranks as SIGUSR1, because srun answers SIGTERM by killing them.
trap 'warned=1; kill -USR1 "$run"' USR1
trap 'kill -USR1 "$run"' TERM

# Rank 0 joins the parts after the others have ended. Without --wait=0, the site's WaitTime would kill it meanwhile.
srun --mpi="${SLURM_MPI_TYPE:-pmix}" --cpus-per-task="$threads" --kill-on-bad-exit --wait=0 \
  "${CLOCKRACE:-clockrace}" run "$@" --resume --threads "$threads" &
run=$!
while kill -0 "$run" 2>/dev/null; do wait "$run"; done # a trap ends a wait early
wait "$run"
status=$?
if [[ -n $warned ]] && ((status != 0)); then scontrol requeue "$SLURM_JOB_ID"; fi
exit "$status"
