#!/bin/bash
# One task of an array that submit-array.sh starts: shard.sbatch FIRST SHARDS OUT.h5 MODEL [options]
# The array's task 0 runs shard FIRST.
#SBATCH --job-name=clockrace-shard
#SBATCH --cpus-per-task=1
#SBATCH --time=4:00:00
#SBATCH --signal=B:USR1@60
#SBATCH --requeue
#SBATCH --open-mode=append
index=$(($1 + SLURM_ARRAY_TASK_ID)) shards=$2 output=$3
shift 3

# A minute before the time limit, save the finished work and queue again. SIGTERM, from scancel or a preemption, only
# saves it. A shell runs a trap only between commands, so the run goes in the background.
trap 'warned=1; kill -USR1 "$run"' USR1
trap 'kill -TERM "$run"' TERM

# A job that is submitted from within srun or mpirun inherits their count of tasks, which --no-mpi ignores.
"${CLOCKRACE:-clockrace}" run "$@" --shard "$index/$shards" -o "$output.shards/$index.h5" --resume --no-mpi \
  --threads "${SLURM_CPUS_PER_TASK:-1}" &
run=$!
while kill -0 "$run" 2>/dev/null; do wait "$run"; done # a trap ends a wait early
wait "$run"
status=$?
# Under --keep-going a whole shard may come with status 1. The merge should still run, and reports the failures.
((status == 1)) && [[ -f $output.shards/$index.h5 ]] && status=0
if [[ -n $warned ]] && ((status != 0)); then scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"; fi
exit "$status"
