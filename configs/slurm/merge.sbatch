#!/bin/bash
# Joins the shards of submit-array.sh: merge.sbatch OUT.h5. They are left in OUT.h5.shards for you to remove.
#SBATCH --job-name=clockrace-merge
#SBATCH --time=4:00:00
#SBATCH --kill-on-invalid-dep=yes
exec "${CLOCKRACE:-clockrace}" merge "$1".shards/*.h5 -o "$1"
