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

# An array's indices must be below MaxArraySize, and a site may also limit their number with max_array_tasks.
most=$(scontrol show config | grep -oiE '(MaxArraySize *= *|max_array_tasks=)[0-9]+' | grep -oE '[0-9]+' | sort -n | sed -n 1p)
if ((most == 0)); then
  echo "$0: this cluster allows no job arrays; use mpi.sbatch" >&2
  exit 2
fi

mkdir -p "$output.shards"
arrays=()
for ((first = 0; first < shards; first += most)); do
  count=$((shards - first < most ? shards - first : most))
  array=$(sbatch --parsable --array="0-$((count - 1))" "$here/shard.sbatch" "$first" "$shards" "$output" "$@")
  arrays+=("${array%%;*}")
done
merge=$(sbatch --parsable --dependency="afterok$(printf ':%s' "${arrays[@]}")" "$here/merge.sbatch" "$output")
echo "${arrays[*]} ${merge%%;*}"
