"""A run harms neither another run's files nor its own inputs, and reports success only for a whole file."""

import os
import re
import signal
import time

import pytest

ENDLESS = ["run", "sir.toml", "-n", 10**10, "--summary-only", "--threads", 1, "--checkpoint", 0.02, "-o", "out.h5"]
STUDY = ["run", "busy.toml", "-n", 12007, "--every", 0.002, "--seed", 1, "--threads", 1, "--checkpoint", 0.01]
FLOCKS = {"absent": "errno = ENOLCK; return -1;", "local to a node": "return 0;"}


@pytest.fixture(params=FLOCKS)
def lockless(clockrace, request):
    return clockrace.preloading(f"#include <errno.h>\nint flock(int file, int how) {{ {FLOCKS[request.param]} }}")


def start_and_suspend(clockrace, *arguments, **options):
    process = clockrace.start(*arguments, "-o", "out.h5", **options)
    clockrace.wait_until(lambda: any(file.stat().st_size for file in clockrace.folder.glob("out.h5.parts/*.places")))
    clockrace.wait_until(lambda: clockrace.parts("out.h5"))
    process.send_signal(signal.SIGSTOP)
    assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
    return process


def go_on(process):
    process.send_signal(signal.SIGCONT)
    message = process.communicate(timeout=60)[1]
    return process.returncode, message


def work_files(clockrace):
    return {file.name: file.read_bytes() for file in clockrace.folder.glob("out.h5.parts/*")}


def move_to_another_node(clockrace, silent_for=0):
    lock = clockrace.folder / "out.h5.parts" / "lock"
    token, _, pid, _ = lock.read_text().splitlines()
    lock.write_text(f"{token}\nfar\n{pid}\nanother kernel\n")
    os.utime(lock, (time.time() - silent_for,) * 2)


def assert_whole(clockrace):
    clockrace(*STUDY, "-o", "unbroken.h5")
    clockrace.assert_same("out.h5", "unbroken.h5")
    assert not (clockrace.folder / "out.h5.parts").exists()


def test_a_second_run_is_refused_and_touches_nothing(clockrace, lockless):
    first = start_and_suspend(clockrace, *STUDY, env=lockless)
    before = work_files(clockrace)
    refusals = [
        clockrace(*STUDY, *option, "-o", "out.h5", env=lockless, status=None)
        for option in ([], ["--resume"], ["--force"])
    ]
    after = work_files(clockrace)
    assert go_on(first)[0] == 0
    assert all(refusal.returncode == 2 and f"process {first.pid}" in refusal.stderr for refusal in refusals)
    assert after == before
    assert_whole(clockrace)


def test_a_killed_run_leaves_no_lock_in_the_way(clockrace, lockless):
    first = start_and_suspend(clockrace, *STUDY, env=lockless)
    first.kill()
    first.wait()
    assert "waiting" not in clockrace(*STUDY, "--resume", "-o", "out.h5", env=lockless).stderr
    assert_whole(clockrace)


@pytest.mark.parametrize("lockless", ["local to a node"], indirect=True)
def test_a_run_on_another_node_is_known_by_its_heartbeat(clockrace, lockless):
    first = clockrace.start(*ENDLESS, env=lockless)
    clockrace.wait_until(lambda: clockrace.parts("out.h5"))
    move_to_another_node(clockrace)
    assert "another run is writing out.h5" in clockrace(*ENDLESS, "--force", env=lockless, status=2).stderr
    assert first.poll() is None


@pytest.mark.parametrize("lockless", ["local to a node"], indirect=True)
def test_a_silent_run_is_taken_over_and_gives_way_if_it_wakes(clockrace, lockless):
    first = start_and_suspend(clockrace, *STUDY, env=lockless)
    try:
        move_to_another_node(clockrace, silent_for=100)
        before = work_files(clockrace)
        assert "unfinished run" in clockrace(*STUDY, "-o", "out.h5", env=lockless, status=2).stderr
        assert work_files(clockrace) == before
        second = clockrace.start(*STUDY, "--resume", "-o", "out.h5", env=lockless)
        clockrace.wait_until(lambda: len(clockrace.parts("out.h5")) == 2 or second.poll() is not None)
    finally:
        status, message = go_on(first)
    assert status == 1, message
    assert second.wait(timeout=60) == 0
    assert_whole(clockrace)


@pytest.mark.parametrize("harm", ["cut", "replaced"])
def test_a_file_that_was_harmed_meanwhile_is_not_published(clockrace, harm):
    first = start_and_suspend(clockrace, *STUDY)
    (chunks,) = clockrace.folder.glob("out.h5.parts/*.chunks")
    if harm == "cut":
        os.truncate(chunks, chunks.stat().st_size // 2)
    else:
        chunks.unlink()
        chunks.write_text("other")
    status, message = go_on(first)
    assert status == 1 and "cut short or removed" in message
    assert not (clockrace.folder / "out.h5").exists()


@pytest.mark.parametrize(
    "command, victim",
    [
        ("run top.toml", "top.toml"),
        ("run top.toml", "base.toml"),
        ("run top.toml", "sizes.csv"),
        ("merge shard.h5", "shard.h5"),
        ("replay whole.h5 --replicate 0", "whole.h5"),
        ("replay whole.h5 --replicate 0", "base.toml"),
        ("summary whole.h5 --format csv", "whole.h5"),
        ("export whole.h5 --format csv", "sizes.csv"),
    ],
)
def test_no_output_replaces_an_input_under_any_name(clockrace, command, victim):
    clockrace.write("sizes.csv", "kind,N\n1,5\n2,6\n")
    clockrace.write("base.toml", 'sets.kind = "1..2"\nplaces.N = { for = "k in kind", file = "sizes.csv" }')
    clockrace.write("top.toml", 'import = "base.toml"\nrun = { until = 1, seed = 1, replicates = 2 }')
    clockrace("run", "top.toml", "-o", "whole.h5")
    clockrace("run", "top.toml", "--shard", "0/1", "-o", "shard.h5")
    path = clockrace.folder / victim
    before = path.read_bytes()
    (clockrace.folder / "soft").symlink_to(victim)
    (clockrace.folder / "hard").hardlink_to(path)
    (clockrace.folder / "here").symlink_to(".")
    for output in (victim, path, "soft", "hard", f"here/{victim}"):
        message = clockrace(*command.split(), "--force", "-o", output, status=2).stderr
        assert "would replace the input" in message or "the result itself" in message
    assert path.read_bytes() == before


def test_an_input_in_the_work_folder_is_not_cleared_away(clockrace):
    (clockrace.folder / "out.h5.parts").mkdir()
    clockrace("run", "sir.toml", "--seed", 1, "--shard", "0/1", "-o", "out.h5.parts/0.h5")
    assert "holds the input" in clockrace("merge", "out.h5.parts/0.h5", "--force", "-o", "out.h5", status=2).stderr
    assert clockrace.parts("out.h5")


@pytest.mark.parametrize("command", ["export ../out.h5", "replay ../out.h5 --replicate 0"])
def test_no_output_replaces_an_input_from_another_folder(clockrace, command):
    clockrace.write("sizes.csv", "kind,N\n1,5\n")
    clockrace.write("m.toml", 'sets.kind = "1..2"\nplaces.N = { for = "k in kind", file = "sizes.csv" }\nrun.until = 1')
    clockrace("run", "m.toml", "-o", "out.h5")
    (clockrace.folder / "sizes.csv").rename(clockrace.folder / "moved.csv")
    clockrace.write("sizes.csv", "kind,N\n1,50\n")
    clockrace.folder /= "below"
    clockrace.folder.mkdir()
    for victim in ("../sizes.csv", "../moved.csv"):
        assert "would replace the input" in clockrace(*command.split(), "--force", "-o", victim, status=2).stderr


@pytest.mark.parametrize("obstacle", ["file", "no renaming"])
def test_a_result_that_cannot_have_its_name_is_kept(clockrace, obstacle):
    if obstacle == "file":
        first = start_and_suspend(clockrace, *STUDY)
        clockrace.write("out.h5", "another's")
        status, message = go_on(first)
    else:
        refusing = clockrace.preloading("#include <errno.h>\nint rename(char* a, char* b) { errno = EIO; return -1; }")
        done = clockrace(*STUDY[:-2], "-o", "out.h5", env=refusing, status=None)
        status, message = done.returncode, done.stderr
    assert status == 1
    clockrace(*STUDY, "-o", "unbroken.h5")
    clockrace.assert_same(re.search(r"kept as (\S+);", message)[1], "unbroken.h5")
