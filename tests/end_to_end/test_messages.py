"""What a run says while it is slow, and about what it cannot read or hold."""

import os
import pty
import re
import resource
import select
import signal
import time

import pytest
from conftest import PATIENCE

EXPLOSION = 'places.X = 1\ntransitions.split = { reaction = "X -> 2 X", rate = 1 }\nrun.until = 100'
RESTLESS = """
places.X = 1000
transitions.come = { reaction = "-> X", rate = 1000 }
transitions.go = { reaction = "X ->", rate = 1 }
run = { until = 1e8, every = 1e8 }
"""


def run_until_shown(clockrace, pattern, *arguments):
    """Run on a terminal until it shows the pattern. Returns the process and the terminal's other end."""
    screen, terminal = pty.openpty()
    process = clockrace.start("run", *arguments, "-o", "out.h5", stderr=terminal)
    os.close(terminal)
    shown, deadline = "", time.monotonic() + PATIENCE
    while not re.search(pattern, shown):
        assert time.monotonic() < deadline and select.select([screen], [], [], PATIENCE)[0], shown
        shown += os.read(screen, 1000).decode()
    return process, open(screen, "rb", buffering=0)


@pytest.mark.parametrize("method", ["direct", "rssa", "tau --dt 0.1", "langevin --dt 0.1", "ode --dt 0.1"])
def test_a_long_replicate_shows_its_time(clockrace, method):
    firings = "" if method.startswith("ode") else r", [\d,]+"
    pattern = rf"0 of 1 replicate; replicate 0 is at time [1-9][\d.e+]* of 1e\+08{firings}"
    _, screen = run_until_shown(clockrace, pattern, clockrace.write("m.toml", RESTLESS), "--method", *method.split())
    screen.close()


def test_a_long_replicate_shows_its_time_under_splitting(clockrace):
    clockrace.write("m.toml", RESTLESS + 'splitting = { importance = "X", levels = [1001, 5000], copies = 2 }')
    _, screen = run_until_shown(clockrace, r"replicate 0 is at time [1-9]", "m.toml")
    screen.close()


@pytest.mark.parametrize("method", ["direct", "rssa"])
def test_an_explosion_is_named(clockrace, method):
    pattern = r"'X' is growing without bound in replicate 0: .* double every 0\.(69|7)"
    _, screen = run_until_shown(clockrace, pattern, clockrace.write("m.toml", EXPLOSION), "--method", method, "-q")
    screen.close()


def test_loading_shows_progress_and_counts_in_the_time(clockrace):
    os.mkfifo(clockrace.folder / "slow.toml")
    process, screen = run_until_shown(clockrace, r"Reading the model, [1-9][\d.]* s so far", "slow.toml")
    with screen:
        clockrace.write("slow.toml", "places.X = 1\nrun.until = 1")
        assert process.wait(timeout=PATIENCE) == 0
        assert re.search(rb"Wrote out.h5 .* in [1-9][\d.]* s", screen.read(4000))


def test_a_signal_while_loading_ends_the_run_with_status_1(clockrace):
    os.mkfifo(clockrace.folder / "slow.toml")
    process = clockrace.start("run", "slow.toml", "-o", "out.h5")
    with open(clockrace.folder / "slow.toml", "w"):
        process.send_signal(signal.SIGUSR1)
        assert process.wait(timeout=PATIENCE) == 1
    assert "stopped by SIGUSR1 while loading" in process.stderr.read()


@pytest.mark.parametrize(
    "name, text, words",
    [
        ("m.json", '{"places": {"X": 1}}', "unknown format"),
        ("m.ant", "k = 1\nJ0: A -> B; k * A", "unknown format"),
        ("m.cps", '<?xml version="1.0"?>\n<COPASI/>', "unknown format"),
        ("m", "1.2.3.4.5.6.7.8.9.10.11.12.13.14.15.16.17.18", "unknown format"),
        ("m.h5", "HDF\0\0", "format is unknown"),
        ("m.txt", "[places]\nX = one", "not valid TOML"),
        ("m.TOML", "X = one", "not valid TOML"),
    ],
)
def test_an_unknown_format_is_called_that(clockrace, name, text, words):
    assert words in clockrace("check", clockrace.write(name, text), status=2).stderr


@pytest.mark.parametrize("limit", [resource.RLIMIT_AS, resource.RLIMIT_DATA])
def test_a_limit_on_memory_is_honoured(clockrace, limit):
    def refusal(size, *options):
        clockrace.write("m.toml", f'sets.s = "1..{size}"\nplaces.X = {{ for = "i in s" }}\nrun.until = 1')
        limited = {"preexec_fn": lambda: resource.setrlimit(limit, (1 << 30, 1 << 30))}
        return clockrace("run", "m.toml", *options, "-o", "out.h5", status=2, **limited).stderr

    assert "this process may use 1.0" in refusal(20_000_000)
    assert "this process may use 1024 MiB" in refusal(10_000, "--every", 1e-4)
    assert "so the run needs" in refusal(2000, "--every", 1e-4, "-n", 4)


def test_events_of_an_unknown_format_are_called_that(clockrace):
    assert "unknown format" in clockrace("likelihood", "sir.toml", clockrace.write("e.json", "{}"), status=2).stderr


JOBS = """
tokens.job.size = "1 + poisson(mean=1)"
places.Queue = { holds = "job", initial = 2 }
places.Done = 0
run.until = 1
[transitions.serve]
"""


@pytest.mark.parametrize(
    ("keys", "advice"),
    [
        ('reaction = "Queue -> (job.size) Done"\nrate = 1', 'guard = "job.size == k"'),
        ('reaction = "Queue -> Done"\nhazard = "job.size"', "write a `rate`"),
    ],
)
def test_a_key_that_cannot_read_a_token_says_what_can(clockrace, keys, advice):
    assert advice in clockrace("check", clockrace.write("m.toml", JOBS + keys), status=2).stderr


def test_a_law_that_reads_its_token_is_not_worked_out_without_one(clockrace):
    model = clockrace.write("m.toml", JOBS + 'reaction = "Queue -> Done"\ndelay = "exponential(mean=job.size)"')
    assert "at first" not in clockrace("check", model).stdout
