"""submit-array.sh where the cluster is unwilling, with stand-ins for Slurm's commands."""

import os
import subprocess

import pytest
from test_slurm import SCRIPTS


@pytest.mark.parametrize(
    "scontrol, accepted, status, message",
    [
        ("echo ClusterName = test", 9, 0, ""),
        ("exit 1", 9, 2, "cannot read the cluster's limits"),
        ("echo MaxArraySize = 0", 9, 2, "allows no job arrays"),
        ("echo MaxJobCount = 5", 9, 2, "more jobs than MaxJobCount"),
        ("echo MaxArraySize = 2", 2, 2, "the shards from 4 on, so no merge is queued. Arrays already submitted: 1 2."),
        ("echo SchedulerParameters = a,max_array_tasks=2", 3, 2, "refused the merge"),
    ],
)
def test_it_never_stops_without_saying_why(tmp_path, scontrol, accepted, status, message):
    sbatch = f"echo >> jobs; count=$(wc -l < jobs); ((count <= {accepted})) && echo $count"
    for name, script in (("scontrol", scontrol), ("sbatch", sbatch)):
        (tmp_path / name).write_text(f"#!/bin/bash\n{script}\n")
        (tmp_path / name).chmod(0o755)
    command = [SCRIPTS / "submit-array.sh", "5", "out.h5", "m.toml"]
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == status and message in done.stderr
