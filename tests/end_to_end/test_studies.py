"""Extension, precision, draws, dates and selections, through the command line and Python."""

import csv
import datetime
import io
import signal

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from conftest import BUSY, SIR, assert_resumes, start_until_saved
from test_python import Model

import clockrace as module  # isort: skip

PEAKS = (
    SIR
    + """
[outcomes]
peak = "maximum(I)"

[tallies]
ill = { on = "recover", value = "I" }

[sweep]
grid = { beta = [2e-3, 3e-3] }
"""
)
AGES = """
sets.age = ["young", "old"]
parameters = { lam = { for = "a in age", value = 3 }, cut = 1 }
places.X.for = "a in age"
transitions.come = { for = "a in age", reaction = "-> X[a]", rate = "lam[a] * cut" }
observables.pace = { for = "a in age", value = "lam[a]" }
observables.idle = "0 * sum(X)"
outcomes.last = { for = "a in age", value = "X[a]" }
run = { until = 2, every = 1 }
"""


def table(clockrace, *arguments):
    return pd.read_csv(io.StringIO(clockrace("summary", *arguments, "--format", "csv").stdout))


@pytest.mark.parametrize("options", [[], ["--summary-only"], ["--log-events"]], ids=str)
@pytest.mark.parametrize("first", [1, 77, 600])
def test_an_extended_study_is_the_larger_one(clockrace, first, options):
    study = ["run", clockrace.write("m.toml", PEAKS), "--seed", 4, *options]
    clockrace(*study, "-n", first, "-o", "out.h5")
    assert_resumes(clockrace, [*study, "-n", 1500])


def test_a_study_is_not_shrunk_or_changed(clockrace):
    clockrace("run", "sir.toml", "-n", 50, "-o", "out.h5")
    before = (clockrace.folder / "out.h5").read_bytes()
    resume = ["run", "sir.toml", "--resume", "-o", "out.h5"]
    assert "more than the 20" in clockrace(*resume, "-n", 20, status=2).stderr
    assert "has changed" in clockrace(*resume, "-n", 90, "--set", "beta=1e-3", status=2).stderr
    assert (clockrace.folder / "out.h5").read_bytes() == before


def test_a_killed_extension_keeps_the_result_and_goes_on(clockrace):
    study = ["run", "busy.toml", "--seed", 1]
    clockrace(*study, "-n", 100, "-o", "out.h5")
    process = start_until_saved(clockrace, *study, "-n", 20000, "--resume", "--checkpoint", 0.02)
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert clockrace.arrays("out.h5")["replicate"].size in (100, 20000)
    assert_resumes(clockrace, [*study, "-n", 20000])


@pytest.mark.parametrize("name", ["peak", "ill", "R"])
def test_a_precise_study_is_a_plain_one_whatever_the_threads(clockrace, name):
    study = ["run", clockrace.write("m.toml", PEAKS), "--seed", 2]
    for threads in 1, 3:
        clockrace(*study, "--precision", f"{name}=2%", "--threads", threads, "-o", f"{threads}.h5")
    clockrace.assert_same("1.h5", "3.h5")
    rows = table(clockrace, "1.h5", name, "--time", "last")
    assert 0.012 < (rows.ci_high / rows["mean"] - 1).max() <= 0.02
    clockrace(*study, "-n", clockrace.arrays("1.h5")["replicate"].size, "-o", "plain.h5")
    clockrace.assert_same("1.h5", "plain.h5")


def test_a_precision_that_is_out_of_reach_says_so(clockrace):
    study = ["run", "sir.toml", "--precision", "R=0.001", "-n", 300, "--seed", 1]
    assert "precision was not reached" in clockrace(*study, "-o", "out.h5").stderr
    assert clockrace.arrays("out.h5")["replicate"].size == 300
    never = ["run", clockrace.write("m.toml", AGES), "--precision", "idle=1%", "-n", 20000, "-o", "idle.h5"]
    assert "the run goes on to 20,000" in clockrace(*never).stderr
    assert "shard" in clockrace(*study, "--shard", "0/2", "-o", "shard.h5", status=2).stderr


def test_a_precise_study_survives_a_kill_and_runs_on_ranks(clockrace, mpirun):
    study = ["run", clockrace.write("m.toml", BUSY), "--seed", 1, "--precision", "X=0.15"]
    process = start_until_saved(clockrace, *study, "--checkpoint", 0.02)
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert_resumes(clockrace, study)
    clockrace(*study, "-o", "ranks.h5", under=mpirun(2))
    clockrace.assert_same("out.h5", "ranks.h5")


@pytest.mark.parametrize(
    "text",
    [
        "lam[young],lam[old]\n1,2\n3,4\n5,6\n",
        '"","lam.old.","lam.young.","lp__"\r\n"1",2,1,0\r\n"2",4,3,0\r\n"3",6,5,0\r\n',
        "# model = ages\nlp__,lam.1,lam.2\n# Adaptation terminated\n0,1,2\n0,3,4\n0,5,6\n# Elapsed Time\n",
        ".chain;lam[0];lam[1]\n1;1,0;2\n1;3;4\n2;5;6\n",
    ],
)
def test_draws_are_taken_in_turn_in_each_scenario(clockrace, text):
    model = clockrace.write("m.toml", AGES + "sweep.grid.cut = [1, 2]")
    clockrace("run", model, "--draws", clockrace.write("draws.csv", text), "-n", 4, "-o", "out.h5")
    result = clockrace.arrays("out.h5")
    assert result["lam"].tolist() == result["pace"][:, :, 0].tolist() == [[[1, 2], [3, 4], [5, 6], [1, 2]]] * 2


def test_draws_must_be_whole_and_may_be_a_result(clockrace):
    model = clockrace.write("m.toml", AGES)
    done = clockrace("run", model, "--draws", clockrace.write("d.csv", "lam[old]\n1\n"), "-o", "no.h5", status=2)
    assert "none for 'lam[young]'" in done.stderr
    clockrace.write("prior.toml", AGES.replace("value = 3", 'draw = "exponential(mean=3)"'))
    clockrace("run", "prior.toml", "-n", 7, "-o", "prior.h5")
    clockrace("run", model, "--draws", "prior.h5", "-o", "out.h5")
    np.testing.assert_array_equal(clockrace.arrays("out.h5")["lam"], clockrace.arrays("prior.h5")["lam"])


def test_a_precision_weighs_every_draw_alike(clockrace):
    study = [
        "run",
        clockrace.write("m.toml", AGES),
        "--draws",
        clockrace.write("d.csv", "cut\n" + "1\n" * 300 + "2\n" * 300),
    ]
    clockrace(*study, "--precision", "last=2%", "--seed", 1, "-o", "out.h5")
    assert clockrace.arrays("out.h5")["cut"].mean() == 1.5
    assert "only the first 9 of its 600 draws" in clockrace(*study, "-n", 9, "-o", "few.h5").stderr


def test_a_draw_does_not_cut_a_parameter_off_from_a_sweep(clockrace):
    model = clockrace.write("m.toml", AGES.replace("value = 3", 'value = "3 * cut"') + "sweep.grid.cut = [1, 2]")
    done = clockrace("run", model, "--draws", clockrace.write("d.csv", "cut,lam[1],lam[2]\n1,3,3\n"), "-o", "out.h5")
    assert "follows 'cut'" in done.stderr
    assert clockrace.arrays("out.h5")["pace"][:, 0, 0, 0].tolist() == [3, 6]


def test_a_lone_replicate_that_stops_has_no_batch_means(clockrace):
    model = clockrace.write("m.toml", BUSY + '[outcomes]\nload = "average(X)"')
    clockrace("run", model, "--until", 50, "--stop", "count(come) > 4.9e5", "-o", "out.h5")
    rows = table(clockrace, "out.h5", "load")
    assert rows.note.item() == "stopped early" and rows.se.isna().all()


def test_dates_that_xarray_cannot_hold_stay_numbers():
    assert Model.from_string(AGES).run(start="1665-06-01").time.values.tolist() == [0, 1, 2]


def test_where_and_sum_are_what_numpy_gives(clockrace):
    said = clockrace("run", clockrace.write("m.toml", AGES), "-n", 500, "--seed", 1, "-o", "out.h5").stderr
    assert "from 3 to 3" in said
    counts = clockrace.arrays("out.h5")["X"][0]
    kept = (counts[:, -1, 1] > 6) & (counts[:, -1].sum(axis=1) < 16)
    totals = counts[kept].sum(axis=2)
    chosen = ["--where", "last[old] > 6 and X < 16", "--sum", "age"]
    rows = table(clockrace, "out.h5", "X", *chosen)
    assert (rows.n == kept.sum()).all()
    np.testing.assert_allclose(
        rows[["mean", "sd", "q50"]].T, [totals.mean(0), totals.std(0, ddof=1), np.median(totals, 0)]
    )
    exported = csv.DictReader(io.StringIO(clockrace("export", "out.h5", "X", "--time", 1, *chosen).stdout))
    assert [int(row["value"]) for row in exported] == totals[:, 1].tolist()
    assert f"{kept.sum()} of 500 replicates" in clockrace("plot", "out.h5", *chosen, "-o", "out.html").stderr
    assert "did you mean 'last'" in clockrace("summary", "out.h5", "--where", "lost > 1", status=2).stderr


def test_the_report_leads_with_outcomes_and_draws_no_constant(clockrace):
    clockrace("run", clockrace.write("m.toml", AGES), "-n", 100, "-o", "out.h5")
    clockrace("plot", "out.h5", "-o", "out.html")
    before, _, after = (clockrace.folder / "out.html").read_text().partition("<svg")
    assert "last[young]" in before and "X[young]" not in before
    assert ">idle</text>" not in after and ">X[young]</text>" in after


def test_dates_go_from_the_model_to_every_reader(clockrace):
    clockrace("run", "sir.toml", "--start", "2020-02-20", "--until", "2020-04-20", "-n", 9, "-o", "out.h5")
    rows = table(clockrace, "out.h5", "I", "--time", "2020-03-01..2020-03-15")
    assert (rows.time.tolist(), rows.date.tolist()) == ([10, 20], ["2020-03-01", "2020-03-11"])
    with xr.open_dataset(clockrace.folder / "out.h5") as result:
        assert result.I.sel(time="2020-03-11").mean() == pytest.approx(rows["mean"][1])
    clockrace("plot", "out.h5", "I", "-o", "paths.svg")
    assert ">2020-03-05<" in (clockrace.folder / "paths.svg").read_text()
    assert "time 0 has no date" in clockrace("check", "sir.toml", "--until", "2020-04-20", status=2).stderr


@pytest.mark.parametrize("name", [None, "out.h5"])
def test_python_asks_the_same_questions(tmp_path, name):
    result = Model.from_string(AGES).run(
        seed=1,
        draws=pd.DataFrame({"cut": [1, 3]}),
        start=datetime.date(2020, 2, 28),
        precision={"of": "last", "absolute": 0.5},
        output=name and tmp_path / name,
    )
    assert result.time[-1] == np.datetime64("2020-03-01")
    rows = module.summary(result, "last")
    assert 0.3 < (rows.ci_high - rows["mean"]).max() <= 0.5
    totals = result["outcome.last"][0, 1::2].sum("age")
    assert module.summary(result, "last", where="cut > 2", sum="age")["mean"].item() == pytest.approx(totals.mean())
    assert module.export(result, "X", where="cut > 2", sum="age", time="last").value.tolist() == totals.values.tolist()
    module.plot(result, tmp_path / "report.html")
    assert "last[old]" in (tmp_path / "report.html").read_text()
