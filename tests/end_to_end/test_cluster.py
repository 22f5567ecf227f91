"""Kills, signals, shards, ranks and faults. CLOCKRACE_KILLS=200 makes the kill test a soak."""

import os
import random
import re
import resource
import shutil
import signal
import subprocess
import time

import h5py
import pytest
from conftest import assert_resumes, make_shards, start_until_saved

SPARSE = """
[places]
S = 300
I = 3
[transitions]
infect = { reaction = "S + I -> 2 I", rate = 0.002 }
recover = { reaction = "I ->", delay = "gamma(shape=2.5, scale=1)" }
[run]
until = 20
every = 4
"""

# Scenario 0 takes no time, and scenario 1 for ever.
ENDLESS = """
[parameters]
pace = 1
[places]
X = 0
[transitions]
tick = { reaction = "-> X", rate = "pace" }
[sweep]
grid = { pace = [1, 1e14] }
[run]
method = "direct"
until = 1
replicates = 64
"""

STUDY = ["run", "sir.toml", "-n", 15013, "--every", 0.5, "--seed", 1, "--threads", 1]
LONG_STUDY = ["run", "sir.toml", "-n", 10**10, "--summary-only", "--threads", 1, "--checkpoint", 0.02]


def test_kills_at_random_moments_change_nothing(clockrace):
    study = ["run", "sir.toml", "-n", 5003, "--every", 1, "--seed", 1, "--log-events", "--checkpoint", 0.004]
    start = time.monotonic()
    clockrace(*study, "-o", "unbroken.h5")
    duration = time.monotonic() - start
    moments = random.Random(1)
    output, work = clockrace.folder / "out.h5", clockrace.folder / "out.h5.parts"

    def joining():  # a part's draft has a hyphen in its name
        return work.exists() and any(re.fullmatch(r"\w+\.draft", name) for name in os.listdir(work))

    kills = 0
    while kills < int(os.environ.get("CLOCKRACE_KILLS", 10)):
        process = clockrace.start(*study, "--threads", moments.choice([1, 2]), "--resume", "-o", output)
        time.sleep(moments.uniform(0, duration / 2))
        if kills % 4 == 3:
            clockrace.wait_until(lambda: output.exists() or joining(), pause=0.0005)
        process.kill()
        assert process.wait() in (0, -signal.SIGKILL), process.stderr.read()
        kills += process.returncode != 0
        if output.exists():
            clockrace.assert_same("out.h5", "unbroken.h5")
            output.unlink()
    assert_resumes(clockrace, study)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1])
def test_a_signal_saves_the_work_in_mid_replicate(clockrace, stop):
    study = ["run", clockrace.write("endless.toml", ENDLESS), "--threads", 1, "--checkpoint", 0.05]
    process = start_until_saved(clockrace, *study)
    process.send_signal(stop)
    assert process.wait(timeout=60) == 1
    assert re.search(rf"{stop.name}, with [1-9].*--resume", process.stderr.read(), re.DOTALL)
    assert not (clockrace.folder / "out.h5").exists()


def test_one_output_has_one_run_and_one_study(clockrace):
    process = start_until_saved(clockrace, *LONG_STUDY)
    for option in ([], ["--resume"], ["--force"]):
        assert "another run" in clockrace(*LONG_STUDY, *option, "-o", "out.h5", status=2).stderr
    process.terminate()
    process.wait()
    parts = clockrace.parts("out.h5")

    resume = [*LONG_STUDY, "--resume", "-o", "out.h5"]
    for change in (["--set", "beta=1"], ["--stop", "I > 5"], ["--seed", 1], ["--log-events"]):
        assert "cannot resume" in clockrace(*resume, *change, status=2).stderr
    model = clockrace.folder / "sir.toml"
    model.write_text(model.read_text().replace("0.1", "0.2"))
    assert "changed" in clockrace(*resume, status=2).stderr
    assert clockrace.parts("out.h5") == parts
    clockrace("run", "sir.toml", "--force", "-o", "out.h5")


@pytest.mark.parametrize("model", ["sir.toml", "sparse.toml"])
@pytest.mark.parametrize("split", ["shards", "ranks"])
def test_shards_and_ranks_give_the_result_of_one_process(clockrace, request, model, split):
    clockrace.write("sparse.toml", SPARSE)
    study = ["run", model, "-n", 1009, "--seed", 1, "--log-events"]
    if split == "shards":
        clockrace("merge", *reversed(make_shards(clockrace, study, 3)), "-o", "split.h5")
    else:
        clockrace(*study, "--threads", 1, "-o", "split.h5", under=request.getfixturevalue("mpirun")(3))
    clockrace(*study, "-o", "one.h5")
    clockrace.assert_same("one.h5", "split.h5")


def test_more_shards_than_replicates(clockrace):
    study = ["run", "sir.toml", "-n", 3, "--seed", 1]
    shards = make_shards(clockrace, study, 5)
    assert clockrace.arrays(shards[1])["S"][0, :, 0].tolist() == [-1, 99, -1]
    clockrace("merge", *shards, "-o", "merged.h5")
    clockrace(*study, "-o", "one.h5")
    clockrace.assert_same("one.h5", "merged.h5")


def test_merge_refuses_all_but_one_whole_study(clockrace):
    study = ["run", "sir.toml", "-n", 1009, "--seed", 1]
    shards = make_shards(clockrace, study, 6)
    clockrace(*study, "--set", "beta=0", "--shard", "5/6", "-o", "other.h5")
    clockrace(*study, "--shard", "5/7", "-o", "seventh.h5")

    def refusal(*names, status=2):
        message = clockrace("merge", *names, "-o", "out.h5", status=status).stderr
        assert not list(clockrace.folder.glob("out.h5*"))
        return message

    assert "missing shards 0, 2 to 4 of 6" in refusal(shards[1], shards[5])
    assert "overlap" in refusal(*shards, shards[2])
    assert "different studies" in refusal(*shards[:5], "other.h5")
    assert "one of 7" in refusal(*shards[:5], "seventh.h5")

    victim = clockrace.folder / shards[3]
    with h5py.File(victim) as file:
        offset = file["I"].id.get_chunk_info(0).byte_offset
    damaged = bytearray(victim.read_bytes())
    damaged[offset + 20] ^= 1
    victim.write_bytes(damaged)
    assert f"{shards[3]} cannot be read: a chunk of /I fails its checksum" in refusal(*shards, status=1)
    victim.write_bytes(damaged[:-100])
    assert "truncated" in refusal(*shards)


def test_a_dead_rank_keeps_the_work_for_other_ranks(clockrace, mpirun):
    study = ["run", "busy.toml", "-n", 20011, "--seed", 1, "--threads", 1, "--checkpoint", 0.01]
    launcher = start_until_saved(clockrace, *study, under=mpirun(3))
    ranks = subprocess.check_output(["pgrep", "--parent", str(launcher.pid)]).split()
    os.kill(int(ranks[-1]), signal.SIGKILL)
    assert launcher.wait(timeout=60) != 0
    assert clockrace.parts("out.h5") and not (clockrace.folder / "out.h5").exists()
    assert_resumes(clockrace, study, under=mpirun(2))


def test_ranks_report_an_error_once(clockrace, mpirun):
    study = ["run", "sir.toml", "-n", 5000, "--seed", 1, "--max-events", 170, "-o", "out.h5"]
    alone = clockrace(*study, status=1).stderr.splitlines()[0]
    assert clockrace(*study, under=mpirun(3), status=1).stderr.count(alone) == 1


def test_a_launcher_without_mpi_is_refused(clockrace):
    clockrace.path = shutil.copy(clockrace.path, clockrace.folder)  # away from its plug-in
    launched = {**os.environ, "OMPI_COMM_WORLD_SIZE": "3"}
    assert "no MPI" in clockrace("run", "sir.toml", "-o", "out.h5", env=launched, status=2).stderr
    clockrace("run", "sir.toml", "-o", "out.h5", "--no-mpi", env=launched)


def test_a_file_size_limit_keeps_the_parts(clockrace):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2 << 20, 2 << 20))

    message = clockrace(*STUDY, "--checkpoint", 0.005, "-o", "out.h5", preexec_fn=limit, status=1).stderr
    assert "File too large" in message and "--resume" in message
    assert_resumes(clockrace, STUDY)


def test_a_failed_join_gives_its_room_back(clockrace):
    clockrace(*STUDY, "-o", "size.h5")
    size = (clockrace.folder / "size.h5").stat().st_size

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size * 3 // 4, size * 3 // 4))

    for _ in range(2):
        clockrace(*STUDY, "--checkpoint", 0.001, "-o", "out.h5", "--resume", preexec_fn=limit, status=1)
    assert sum(file.stat().st_size for file in clockrace.folder.glob("out.h5.parts/*.chunks")) < 1.1 * size
    assert_resumes(clockrace, STUDY)


def test_a_full_disk_keeps_the_parts(clockrace, own_mounts):
    script = 'mkdir disk && mount -t tmpfs -o size=2m tmpfs disk && "$@"; status=$?; cp -r disk/* .; exit $status'
    small_disk = [*own_mounts, "sh", "-c", script, "sh"]
    message = clockrace(*STUDY, "--checkpoint", 0.005, "-o", "disk/out.h5", under=small_disk, status=1).stderr
    assert re.search(r"will take [\d.]+ MB.*2\.\d+ MB free.*No space left.*--resume", message, re.DOTALL)
    assert_resumes(clockrace, STUDY)


def test_a_read_only_folder_is_refused(clockrace, own_mounts):
    read_only = [*own_mounts, "sh", "-c", 'mkdir disk && mount -t tmpfs -o ro tmpfs disk && exec "$@"', "sh"]
    assert "Read-only" in clockrace(*STUDY, "-o", "disk/out.h5", under=read_only, status=2).stderr
