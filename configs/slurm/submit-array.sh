#!/bin/bash
# Submits a study as arrays of shards, and a merge that waits for them. Prints the job numbers, the merge's last.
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

fail() {
  echo "$0: $1" >&2
  exit 2
}

# The least value of any of the settings that match $1, or else the default $2.
config=$(scontrol show config) || fail "scontrol cannot read the cluster's limits"
limit() {
  local least
  least=$(grep -oiE "($1) *= *[0-9]+" <<<"$config" | grep -oE '[0-9]+$' | sort -n | sed -n 1p) || true
  echo "${least:-$2}"
}

# An array's indices must be below MaxArraySize, and a site may also limit their number with max_array_tasks.
most=$(limit 'MaxArraySize|max_array_tasks' 1001)
((most > 0)) || fail "this cluster allows no job arrays; use mpi.sbatch"
jobs=$(limit MaxJobCount 10000)
((shards < jobs)) || fail "$shards shards and their merge are more jobs than MaxJobCount, $jobs; use fewer shards"

arrays=()
refused() {
  fail "sbatch refused $1, so no merge is queued. Arrays already submitted: ${arrays[*]:-none}.
Once they have ended, run this again with the same arguments; finished shards are kept."
}

mkdir -p "$output.shards"
for ((first = 0; first < shards; first += most)); do
  count=$((shards - first < most ? shards - first : most))
  array=$(sbatch --parsable --array="0-$((count - 1))" "$here/shard.sbatch" "$first" "$shards" "$output" "$@") ||
    refused "the shards from $first on"
  arrays+=("${array%%;*}")
done
merge=$(sbatch --parsable --dependency="afterok$(printf ':%s' "${arrays[@]}")" "$here/merge.sbatch" "$output") ||
  refused "the merge"
echo "${arrays[*]} ${merge%%;*}"
