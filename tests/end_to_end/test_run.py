"""The run and check commands: options, messages, exit statuses and memory."""

import os
import pty
import re
import sys
import textwrap

import h5py
import numpy as np
import pytest

# A replicate fails if X reaches 6, which about one in eight does.
FRAGILE = """
[places]
X = 0
[transitions]
grow = { reaction = "-> X", hazard = "if(X < 6, 1, -1)" }
[run]
until = 3.5
every = 0.5
"""


def peak_mib(clockrace, *arguments):
    # A child's peak starts from its parent's, so the parent must be smaller than pytest.
    script = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); "
    script += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    done = clockrace("run", *arguments, "--threads", 2, "--force", "-o", "out.h5", under=[sys.executable, "-c", script])
    return int(done.stdout) / 1024


def test_the_model_in_the_help_runs(clockrace):
    text = clockrace("--help").stdout
    clockrace.write("help.toml", textwrap.dedent(text[text.index("  [places]") : text.index("Then:")]))
    assert "infect" in clockrace("check", "help.toml").stdout
    done = clockrace("run", "help.toml", "-n", 100, "--seed", 3, "-o", "out.h5")
    assert done.stdout == ""
    assert "100 replicates" in done.stderr and "seed 3" in done.stderr
    assert f"mean {clockrace.arrays('out.h5')['R'][0, :, -1].mean():.6g} " in done.stderr


def test_the_closing_summary_leaves_no_variable_out_silently(clockrace):
    places = "".join(f"P{k} = {k}\n" for k in range(9))
    model = f'[sets]\nkind = "1..3"\n[places]\nA = {{ for = "k in kind", initial = "k" }}\n{places}[run]\nuntil = 1'
    message = clockrace("run", clockrace.write("many.toml", model), "-n", 2, "-o", "out.h5").stderr
    assert "A mean 6 in total, over 3 elements" in " ".join(message.split())
    assert "and 2 more variables" in message


def test_flags_override_the_model(clockrace):
    flags = ["--set", "beta=0", "--set", "gamma=1e9", "--until", 2, "--times", "0,0.5,2", "--record", "S,R"]
    clockrace("run", "sir.toml", "-n", 4, *flags, "-o", "out.h5")
    result = clockrace.arrays("out.h5")
    assert list(result["time"]) == [0, 0.5, 2]
    assert "I" not in result and (result["S"] == 99).all() and (result["R"] == [0, 1, 1]).all()


def test_a_fresh_seed_is_stored(clockrace):
    seeds = []
    for name in "ab":
        clockrace("run", "sir.toml", "-n", 20, "-o", name)
        with h5py.File(clockrace.folder / name) as file:
            seeds.append(file.attrs["seed"])
    assert seeds[0] != seeds[1]
    clockrace("run", "sir.toml", "-n", 20, "--seed", seeds[0], "-o", "again")
    clockrace.assert_same("a", "again")


def test_paths_depend_on_neither_threads_nor_replicates(clockrace):
    for threads in (1, 2, 5):
        clockrace("run", "sir.toml", "-n", 20011, "--seed", 1, "--threads", threads, "--log-events", "-o", threads)
    clockrace.assert_same("1", "2")
    clockrace.assert_same("1", "5")
    clockrace("run", "sir.toml", "-n", 3, "--seed", 1, "-o", "few")
    assert (clockrace.arrays("few")["I"] == clockrace.arrays("1")["I"][:, :3]).all()


def test_instruction_sets(clockrace):
    refusal = clockrace("run", "sir.toml", "--instruction-set", "mmx", "-o", "x", status=2).stderr
    names = refusal.split("there are ")[1].strip().split(", ")
    for name in names:
        clockrace("run", "sir.toml", "-n", 300, "--seed", 1, "--instruction-set", name, "-o", name)
        with h5py.File(clockrace.folder / name) as file:
            assert file.attrs["instruction_set"] == name
    if "avx512" in names:
        clockrace.assert_same("avx512", "avx2")


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("rnu sir.toml", "did you mean 'run'"),
        ("run sir.toml", "--output"),
        ("run absent.toml -o out.h5", "absent.toml"),
        ("run sir.toml -o out.h5 --thread 2", "did you mean '--threads'"),
        ("run sir.toml -o out.h5 --threads 0", "--threads"),
        ("run sir.toml -o out.h5 --set bta=1", "did you mean 'beta'"),
        ("run sir.toml -o out.h5 --set beta", "NAME=VALUE"),
        ("run sir.toml -o out.h5 -n 0", "replicate"),
        ("run sir.toml -o out.h5 --seed -1", "seed"),
        ("run sir.toml -o out.h5 --checkpoint nan", "--checkpoint"),
        ("run sir.toml -o out.h5 --shard 0/2", "need a seed"),
        ("run sir.toml -o out.h5 --seed 1 --shard 2/2", "count from 0"),
        ("run sir.toml -o out.h5 --seed 1 --shard 1", "I/N"),
        ("run sir.toml -o out.h5 --resume --force", "exclude"),
        ("run sir.toml -o absent/out.h5", "absent/out.h5: No such file"),
        ("run sir.toml -o . --force", "not a plain file"),
        ("run sir.toml -o sir.toml --force", "would replace the input"),
        ("run sir.toml -o busy.toml", "--force"),
        ("run sir.toml -o busy.toml --resume", "cannot resume"),
        ("merge sir.toml -o out.h5", "sir.toml cannot be read"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(clockrace, arguments, words):
    before = {path: path.read_text() for path in clockrace.folder.iterdir()}
    assert words in clockrace(*arguments.split(), status=2).stderr
    assert {path: path.read_text() for path in clockrace.folder.iterdir()} == before


def test_a_failure_names_the_first_replicate_and_harms_no_result(clockrace):
    run = ["run", clockrace.write("fragile.toml", FRAGILE), "-n", 5000, "--seed", 1, "-o", "out.h5"]
    assert "failed" in clockrace(*run, "--keep-going", status=1).stderr
    result = clockrace.arrays("out.h5")
    failed = result["outcome/status"][0] >= 2
    assert 0 < failed.sum() < 5000 and result["summary/count"][0] == (~failed).sum()
    assert (result["X"][0, failed, -1] == -1).all() and (result["X"][0, ~failed] >= 0).all()
    np.testing.assert_allclose(result["summary/mean/X"][0], result["X"][0, ~failed].mean(0))
    clockrace(*run, "--keep-going", "--resume", status=1)

    before = (clockrace.folder / "out.h5").read_bytes()
    (message,) = {clockrace(*run, "--force", "--threads", threads, status=1).stderr for threads in (1, 2, 3)}
    assert "grow" in message and re.search(rf"replicate {failed.argmax()}\b", message)
    assert (clockrace.folder / "out.h5").read_bytes() == before
    assert not (clockrace.folder / "out.h5.parts").exists()


def test_a_terminal_shows_a_bar_and_the_time_left(clockrace):
    screen, terminal = pty.openpty()
    clockrace.start("run", "sir.toml", "-n", 10**10, "--summary-only", "--threads", 1, "-o", "out.h5", stderr=terminal)
    os.close(terminal)
    shown = b""
    while b" left" not in shown:
        shown += os.read(screen, 1000)
    os.close(screen)
    assert re.search(rb"\r\[ +\] +0% [\d,]+ of 10,000,000,000 replicates", shown)


def test_memory_does_not_grow_with_the_replicates(clockrace):
    few, many = (peak_mib(clockrace, "sir.toml", "--every", 0.24, "-n", n) for n in (30_000, 300_000))
    assert many < min(256, 1.5 * few)


@pytest.mark.parametrize(
    "extra, arguments",
    [
        ("", "-n 100000 --log-events"),
        ("", "-n 1 --every 6e-5"),
        ("[sweep]\nsobol = { points = 1000000, ranges = { beta = [1e-4, 2e-4] } }", "-n 1"),
        ('[sets]\ncell = "1..1000000"\n[places.wide]\nfor = "c in cell"\ninitial = "c"', "-n 9 --times 60"),
    ],
    ids=["events", "times", "scenarios", "elements"],
)
def test_memory_is_bounded_along_every_axis(clockrace, extra, arguments):
    clockrace.write("large.toml", (clockrace.folder / "sir.toml").read_text() + extra)
    assert peak_mib(clockrace, "large.toml", *arguments.split()) < 400
    with h5py.File(clockrace.folder / "out.h5") as file:
        for array in (item for item in file.values() if isinstance(item, h5py.Dataset)):
            assert np.prod(array.chunks) * array.dtype.itemsize <= 2**20
        assert sum(file[place][-1, -1, -1] for place in "SIR") == 100
