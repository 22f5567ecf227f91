#!/bin/bash
# One task of the array that submit-array.sh starts: shard.sbatch SHARDS OUT.h5 MODEL [options]
#SBATCH --job-name=clockrace-shard
#SBATCH --cpus-per-task=1
#SBATCH --time=4:00:00
#SBATCH --signal=B:USR1@60
#SBATCH --requeue
#SBATCH --open-mode=append
shards=$1 output=$2 index=$SLURM_ARRAY_TASK_ID
shift 2

# A minute before the time limit, save the finished work and queue again. A shell runs a trap only between commands,
# so the run goes in the background.
trap 'warned=1; kill -USR1 "$run"' USR1
"${CLOCKRACE:-clockrace}" run "$@" --shard "$index/$shards" -o "$output.shards/$index.h5" --resume \
  --threads "${SLURM_CPUS_PER_TASK:-1}" &
run=$!
wait "$run"
status=$?
if [[ -n $warned ]]; then
  wait "$run"
  status=$?
  ((status == 0)) || scontrol requeue "$SLURM_ARRAY_JOB_ID"_"$index"
fi
# Under --keep-going a whole shard may come with status 1. The merge should still run, and reports the failures.
((status == 1)) && [[ -f $output.shards/$index.h5 ]] && status=0
exit "$status"
