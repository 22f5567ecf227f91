"""The ids of tokens in the event log."""

import csv
import signal

import numpy as np
import pytest
import xarray as xr
from conftest import assert_resumes, make_shards, start_until_saved

# The tallies know the ids by another way than the log.
OUTBREAK = """
[parameters]
N = 60
[tokens.person]
z = "exponential(mean=1)"
[places]
S = { holds = "person", initial = "N - 3" }
I = { holds = "person", initial = 3 }
R = 0
[transitions]
infect = { reaction = "S + I -> 2 I", rate = "3 * I.z / N" }
recover = { reaction = "I -> R", delay = "gamma(shape=2, mean=1)" }
[tallies]
pairs = { on = "infect", value = "I.id * S.id^2" }
[run]
until = 30
"""

# Nothing reads the token of `shed`, whose firings are many enough to leap.
SHEDDING = """
[tokens.host]
born = "t"
[places]
Host = { holds = "host", initial = 4 }
Virus = 0
[transitions]
shed = { reaction = "Host -> Host + Virus", rate = 2e4 }
decay = { reaction = "Virus ->", rate = 1 }
[run]
until = 1
"""

MOVES = """
[sets]
side = "1..2"
[tokens.part]
born = "t"
[places]
A = { holds = "part", initial = 1 }
B = { holds = "part" }
C = { for = "s in side", holds = "part" }
[transitions]
make = { reaction = "-> 4 A", at = 1 }
batch = { reaction = "3 A -> 3 B", at = 2, take = "newest" }
look = { reaction = "2 B -> 2 B", at = 3 }
fork = { reaction = "A -> C[1] + C[2]", at = 4, take = "oldest" }
join = { reaction = "C[1] + C[2] -> B", at = 5, match = "id" }
add = { at = 6, do = ["B += 2"] }
cull = { at = 7, do = ["B -= 2"], take = "newest" }
breed = { reaction = "A -> A + (binomial(n=2, p=1)) B", at = 8 }
[run]
until = 9
"""


def run(clockrace, text, *options, output="out.h5"):
    clockrace("run", clockrace.write("m.toml", text), "--seed", 1, "-o", output, *options)
    return clockrace.arrays(output)


def exported(clockrace, *arguments):
    return list(csv.DictReader(clockrace("export", *arguments, "--events").stdout.splitlines()))


def test_the_log_says_who_infected_whom(clockrace):
    arrays = run(clockrace, OUTBREAK, "-n", 20, "--log-events")
    rows = exported(clockrace, "out.h5")
    assert list(rows[0])[4:] == ["token", "in_S", "in_I", "out_I"]
    infectious, pairs = [{"1", "2", "3"} for _ in range(20)], np.zeros(20)
    for row in rows:
        replicate = int(row["replicate"])
        if row["transition"] == "infect":
            assert row["in_I"] in infectious[replicate] and row["in_S"] == row["out_I"]
            infectious[replicate].add(row["out_I"])
            pairs[replicate] += int(row["in_I"]) * int(row["in_S"]) ** 2
        elif row["transition"] == "recover":
            assert row["in_S"] == row["out_I"] == ""
            infectious[replicate].remove(row["in_I"])
    assert pairs.any() and not any(infectious)
    np.testing.assert_array_equal(pairs, arrays["tally/pairs/sum"][0])
    assert xr.open_dataset(clockrace.folder / "out.h5", group="events")["in_I"].dims == ("event",)


def test_of_several_tokens_in_one_place_the_first_is_named(clockrace):
    run(clockrace, MOVES, "--log-events")
    named = {
        row["transition"]: {name: int(cell) for name, cell in row.items() if name.startswith(("in", "out")) and cell}
        for row in exported(clockrace, "out.h5")
    }
    assert named == {
        "make": {"out_A": 2},
        "batch": {"in_A": 5, "out_B": 5},
        "look": {},
        "fork": {"in_A": 1, "out_C": 1, "out2_C": 1},
        "join": {"in_C": 1, "in2_C": 1, "out_B": 1},
        "add": {"out_B": 6},
        "cull": {"in_B": 7},
        "breed": {"in_A": 2, "out_B": 8},
        "(end)": {},
    }


@pytest.mark.parametrize("method", ["auto", "direct", "next-reaction"])
@pytest.mark.parametrize("model", [OUTBREAK, SHEDDING], ids=["outbreak", "shedding"])
def test_logging_changes_no_path(clockrace, model, method):
    plain = run(clockrace, model, "-n", 2, "--method", method, output="plain.h5")
    logged = run(clockrace, model, "-n", 2, "--method", method, "--log-events")
    for path, values in plain.items():
        np.testing.assert_array_equal(logged[path], values, err_msg=path)


def test_an_input_that_nothing_reads_is_chosen_at_random(clockrace):
    arrays = run(clockrace, SHEDDING, "--log-events")
    shed = arrays["events/transition"] == 1
    assert (arrays["events/in_Host"][~shed] == -1).all()
    counts = np.bincount(arrays["events/in_Host"][shed])
    assert counts[0] == 0 and len(counts) == 5 and (abs(counts[1:] - 2e4) < 4 * np.sqrt(2e4)).all()


def test_a_model_without_kinds_stores_no_ids(clockrace):
    clockrace("run", "sir.toml", "--log-events", "-o", "out.h5")
    stored = {path.removeprefix("events/") for path in clockrace.arrays("out.h5") if path.startswith("events/")}
    assert stored - {"event"} == set("scenario replicate time transition instance token family family_sets".split())


def test_shards_and_replays_have_the_same_ids(clockrace):
    run(clockrace, OUTBREAK, "-n", 900, "--log-events", "--threads", 2)
    shards = make_shards(clockrace, ["run", "m.toml", "--seed", 1, "-n", 900, "--log-events"], 3)
    clockrace("merge", *shards, "-o", "merged.h5")
    clockrace.assert_same("out.h5", "merged.h5")
    run(clockrace, OUTBREAK, "-n", 900, output="plain.h5")
    clockrace("replay", "plain.h5", "--replicate", 700, "-o", "one.h5")
    assert exported(clockrace, "one.h5") == exported(clockrace, "out.h5", "--replicate", 700)


def test_a_resumed_run_has_the_same_ids(clockrace):
    study = ["run", clockrace.write("m.toml", OUTBREAK), "--seed", 1, "-n", 20000, "--log-events", "--threads", 1]
    process = start_until_saved(clockrace, *study, "--checkpoint", 0.01)
    process.send_signal(signal.SIGKILL)
    assert process.wait(timeout=60) != 0
    assert_resumes(clockrace, study)
