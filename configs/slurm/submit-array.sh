#!/bin/bash
# Submits a study as an array of shards, and a merge that waits for them. Prints the two job numbers.
#
#   submit-array.sh SHARDS OUT.h5 MODEL --seed S [other options of clockrace run]
#
# Run it again with the same arguments to finish what is missing. sbatch takes the partition, account and time limit
# from SBATCH_PARTITION, SBATCH_ACCOUNT and SBATCH_TIMELIMIT. CLOCKRACE names the program, if it is not on the PATH.
set -euo pipefail
if (($# < 3)) || [[ ! $1 =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: $0 SHARDS OUT.h5 MODEL --seed S [options]" >&2
  exit 2
fi
here=$(dirname "$0") shards=$1 output=$2
shift 2

mkdir -p "$output.shards"
array=$(sbatch --parsable --array="0-$((shards - 1))" "$here/shard.sbatch" "$shards" "$output" "$@")
merge=$(sbatch --parsable --dependency="afterok:${array%%;*}" "$here/merge.sbatch" "$output")
echo "${array%%;*} ${merge%%;*}"
