"""The scripts of configs/slurm, on a one-node Slurm that the test starts and stops."""

import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "configs" / "slurm"
PATH = os.environ["PATH"] + ":/usr/sbin"
NEEDED = ["munged", "slurmctld", "slurmd", "sbatch", "srun"]

pytestmark = pytest.mark.skipif(
    os.geteuid() != 0 or not all(shutil.which(name, path=PATH) for name in NEEDED), reason="needs Slurm, and root"
)

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthInfo=socket={home}/munge.socket,cred_expire=5
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
TmpFS={home}
MailProg=/bin/true
MaxArraySize=3
WaitTime=1
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes={host} Default=YES
"""

STUDY = ["busy.toml", "-n", "60013", "--seed", "1", "--checkpoint", "0.02"]


class Slurm:
    def __init__(self, clockrace, network, home):
        self.clockrace, self.network, self.home = clockrace, network, home
        self.environment = {"PATH": PATH, "SLURM_CONF": str(home / "slurm.conf"), "CLOCKRACE": clockrace.path}
        self.environment |= {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader"}
        self.daemons = []

    def __call__(self, *command, check=True):
        options = {"cwd": self.clockrace.folder, "env": self.environment, "capture_output": True, "text": True}
        done = subprocess.run([*self.network, *command], timeout=60, **options)
        assert not check or done.returncode == 0, done.stderr
        return done.stdout.strip()

    def start_daemon(self, *command):
        with open(self.home / f"{command[0]}.out", "w") as log:
            self.daemons.append(subprocess.Popen([*self.network, *command], env=self.environment, stderr=log))

    def start(self):
        home, host = self.home, socket.gethostname().split(".")[0]
        (home / "slurm.conf").write_text(CONFIGURATION.format(home=home, host=host))
        (home / "spool").mkdir()
        (home / "munge.key").write_bytes(os.urandom(128))
        (home / "munge.key").chmod(0o600)
        files = [f"--{kind}-file={home}/munge.{kind}" for kind in ("key", "pid", "seed")]
        # Without --force, munged wants its socket in a folder that every user can reach.
        self.start_daemon("munged", "--foreground", "--force", f"--socket={home}/munge.socket", *files)
        self.clockrace.wait_until((home / "munge.socket").exists)
        self.start_daemon("slurmctld", "-D")
        self.start_daemon("slurmd", "-D")
        self.wait_for("idle", "sinfo", "--noheader", "--format=%T")

    def stop(self):
        self("scancel", "--user=root", check=False)
        try:
            self.wait_for("", "squeue", "--noheader")
        finally:
            for daemon in reversed(self.daemons):
                daemon.terminate()
                daemon.wait(timeout=60)

    def wait_for(self, text, *command):
        self.clockrace.wait_until(lambda: self(*command, check=False) == text, pause=0.1)

    def submit_mpi(self, *arguments):
        plug_ins = list(Path(self.clockrace.path).parents[1].glob("lib/clockrace/*mpi*"))
        if "pmix" not in self("srun", "--mpi=list") or not plug_ins:
            pytest.skip("needs MPI, and Slurm's PMIx plug-in")
        return self("sbatch", "--parsable", "--ntasks-per-node=3", SCRIPTS / "mpi.sbatch", *arguments)

    def warn_and_finish(self, job, output):
        """Send the signal that comes before a time limit, once some work is saved, and see the queue empty."""
        self.clockrace.wait_until(lambda: self.clockrace.parts(output))
        self("scancel", "--batch", "--signal=USR1", job)
        self.wait_for("", "squeue", "--noheader")
        return self.logs()

    def logs(self):
        return "".join(log.read_text() for log in self.clockrace.folder.glob("slurm-*.out"))


@pytest.fixture
def slurm(clockrace, loopback, tmp_path_factory):
    cluster = Slurm(clockrace, loopback, tmp_path_factory.mktemp("slurm"))
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.stop()


def test_an_array_requeues_on_a_signal_and_merges(clockrace, slurm):
    array, _ = slurm(SCRIPTS / "submit-array.sh", "2", "out.h5", *STUDY).split()
    logs = slurm.warn_and_finish(f"{array}_0", "out.h5.shards/0.h5")
    assert "stopped by SIGUSR1" in logs and "Wrote out.h5 " in logs, logs
    clockrace("run", *STUDY, "-o", "one.h5")
    clockrace.assert_same("one.h5", "out.h5")


def test_more_shards_than_an_array_holds_from_within_a_step(clockrace, slurm):
    study = ["sir.toml", "-n", "1009", "--seed", "1"]
    jobs = slurm("env", "SLURM_STEP_NUM_TASKS=3", SCRIPTS / "submit-array.sh", "7", "out.h5", *study).split()
    assert len(jobs) == 4
    slurm.wait_for("", "squeue", "--noheader")
    clockrace("run", *study, "-o", "one.h5")
    clockrace.assert_same("one.h5", "out.h5")


@pytest.mark.parametrize("script", ["array", "mpi"])
def test_a_cancelled_job_saves_its_work_and_stays_cancelled(clockrace, slurm, script):
    study = ["busy.toml", "-n", "1e9", "--seed", "1", "--checkpoint", "1000"]
    if script == "array":
        output, ranks = "out.h5.shards/0.h5", 1
        job, _ = slurm(SCRIPTS / "submit-array.sh", "1", "out.h5", *study).split()
    else:
        output, ranks = "out.h5", 3
        job = slurm.submit_mpi(*study, "-o", output)
    clockrace.wait_until(lambda: len(list(clockrace.folder.glob(f"{output}.parts/*.chunks"))) == ranks)
    slurm("scancel", job)
    slurm.wait_for("", "squeue", "--noheader")
    assert len(clockrace.parts(output)) == ranks, slurm.logs()


def test_rank_0_may_outlast_the_others(clockrace, slurm):
    slow = f'#!/bin/bash\n"{clockrace.path}" "$@"\nif ((SLURM_PROCID == 0)); then sleep 3; touch joined; fi\n'
    program = clockrace.folder / clockrace.write("slow", slow)
    program.chmod(0o755)
    slurm.environment["CLOCKRACE"] = str(program)
    slurm.submit_mpi("sir.toml", "-o", "out.h5")
    slurm.wait_for("", "squeue", "--noheader")
    assert (clockrace.folder / "joined").exists(), slurm.logs()


def test_an_mpi_job_requeues_on_a_signal(clockrace, slurm):
    job = slurm.submit_mpi(*STUDY, "-o", "out.h5")
    logs = slurm.warn_and_finish(job, "out.h5")
    assert "stopping the ranks" in logs and logs.count("Wrote out.h5 ") == 1, logs
    clockrace("run", *STUDY, "-o", "one.h5")
    clockrace.assert_same("one.h5", "out.h5")
