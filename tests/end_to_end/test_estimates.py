"""The commands and model of docs/estimates.md, and the README's example."""

import csv
import io
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture
def follow(clockrace):
    """Runs a block of commands, and returns what the last one printed."""
    (clockrace.folder / "configs").symlink_to(ROOT / "configs")
    return lambda block: [clockrace(*shlex.split(line)[1:]).stdout for line in block.splitlines()][-1]


def block_with(word):
    (block,) = [block for block in blocks("docs/estimates.md", "sh") if word in block]
    return block


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_the_readme_model_and_its_picture(clockrace, follow):
    clockrace.write("sir.toml", blocks("README.md", "toml")[0])
    follow(blocks("README.md", "sh")[1])
    assert "<svg" in (clockrace.folder / "sir.svg").read_text()


def test_pairing_removes_most_of_the_variance(clockrace, follow):
    assert "difference" in follow(block_with("paired"))
    cases = clockrace.arrays("paired.h5")["cases"][:, :, -1]
    assert (cases[0].var() + cases[1].var()) / (cases[1] - cases[0]).var() > 10


def test_the_profile_peaks_at_the_values_that_made_the_events(follow):
    best = max(rows(follow(block_with("likelihood"))), key=lambda row: float(row["log_likelihood"]))
    assert (best["shape"], best["life"]) == ("2", "10")


def test_a_score_has_the_mean_zero(clockrace, follow):
    assert "gamma" in follow(block_with("--score"))
    score = clockrace.arrays("scored.h5")["outcome/score_gamma"]
    assert abs(score.mean()) < 4 * score.std() / np.sqrt(score.size)


def test_a_proposal_finds_an_overflow(clockrace):
    clockrace("run", clockrace.write("m.toml", blocks("docs/estimates.md", "toml")[0]), "--seed", 1, "-o", "m.h5")
    assert clockrace.arrays("m.h5")["summary/mean/overflow"][0, -1] == pytest.approx(2.0**-30, rel=0.05, abs=0)


def test_splitting_finds_a_rare_failure(clockrace, follow):
    assert "reached" in follow(block_with("rare"))
    assert clockrace.arrays("rare.h5")["outcome/reached"].mean() == pytest.approx(1.0002e-9, rel=0.25, abs=0)


WEAR = """
sets.kind = ["+/+", "old"]
parameters.life = 2
places.Up = { for = "k in kind", initial = 2 }
transitions.fail = { for = "k in kind", reaction = "Up[k] ->", delay = "weibull(shape=2, scale=life)" }
run.until = 1
"""


def likelihoods(clockrace, events, *arguments):
    done = clockrace("likelihood", clockrace.write("m.toml", WEAR), events, "--each", *arguments)
    return {(row["scenario"], row["replicate"]): float(row["log_likelihood"]) for row in rows(done.stdout)}


@pytest.mark.parametrize("keys", ["", 'run.stop = "sum(Up) < 4"', "sweep.grid.life = [50, 2, 50]"])
def test_a_logged_run_and_its_export_have_one_likelihood(clockrace, keys):
    clockrace("run", clockrace.write("run.toml", WEAR + keys), "-n", 20, "--seed", 1, "--log-events", "-o", "m.h5")
    assert (clockrace.arrays("m.h5")["outcome/events"] == 0).any()
    clockrace("export", "m.h5", "--events", "-o", "all.csv")
    clockrace("export", "m.h5", "--events", "--replicate", "3..5,19", "-o", "some.csv")
    logged = likelihoods(clockrace, "m.h5", "--until", 5)
    assert likelihoods(clockrace, "all.csv", "--until", 5) == logged
    assert likelihoods(clockrace, "some.csv", "--until", 5) == {
        path: value for path, value in logged.items() if path[1] in ("3", "4", "5", "19")
    }


def test_a_path_without_an_end_row_runs_to_the_horizon(clockrace):
    table = "scenario,replicate,time,transition,index_1,token\n0,4,0.5,fail,old,0\n"
    fired = np.log(0.25) - 1 / 16
    assert likelihoods(clockrace, clockrace.write("e.csv", table)) == {("0", "4"): pytest.approx(fired - 3 / 4)}
    clockrace.write("e.csv", table + "0,4,0.25,(end),,\n")
    assert "after its path's end" in clockrace("likelihood", "m.toml", "e.csv", status=2).stderr


def test_an_impossible_event_is_named(clockrace):
    done = clockrace("likelihood", "sir.toml", clockrace.write("e.csv", "time,transition\n1,recover\n2,infect\n"))
    assert rows(done.stdout) == [{"log_likelihood": "-inf"}]
    assert "event 2 ('infect' at time 2)" in done.stderr


def test_a_logged_run_is_censored_where_it_ended(clockrace):
    model = clockrace.write("m.toml", "transitions.tick = { rate = 2 }\nplaces.X = 0\nrun.until = 100")
    clockrace("run", model, "--until", 3, "--seed", 1, "--log-events", "-o", "m.h5")
    (row,) = rows(clockrace("likelihood", model, "m.h5").stdout)
    ticks = clockrace.arrays("m.h5")["outcome/events"].item()
    assert float(row["log_likelihood"]) == pytest.approx(ticks * np.log(2) - 6)


def test_events_may_start_with_a_byte_order_mark(clockrace):
    clockrace.write("m.toml", "transitions.a = { rate = 2 }\nrun.until = 3")
    clockrace.write("events.csv", "\ufefftime,transition\n1,a\n")
    (row,) = rows(clockrace("likelihood", "m.toml", "events.csv").stdout)
    assert float(row["log_likelihood"]) == pytest.approx(np.log(2) - 6)
