"""Tallies in the result file, and in the commands that read it."""

import csv
import signal

import h5py
import numpy as np
import pytest
import xarray as xr
from conftest import assert_resumes, make_shards, start_until_saved

# The values follow from the event log. They have both signs, zeros, and sizes from 1e-300 to 1e300.
TICKS = """
[sets]
side = ["early", "late"]
[parameters]
pace = 2
[places]
X = 0
[transitions]
tick = { reaction = "-> X", rate = "pace" }
[tallies]
moment = { on = "tick", for = "s in side", value = "t", when = "(t < 5) == (s == 'early')" }
wild = { on = "tick", value = "(mod(X, 4) - 1) * 10 ^ (60 * t - 300)" }
never = { on = "tick", value = 1, when = "X < 0" }
[sweep]
grid = { pace = [2, 3] }
[run]
until = 10
"""

MM1 = """
[parameters]
arrivals = 0.5
[places]
Queue = 0
Busy = 0
[transitions]
come = { reaction = "-> Queue", rate = "arrivals" }
start = { reaction = "Queue -> Busy", immediate = true, guard = "Busy == 0" }
finish = { reaction = "Busy ->", rate = 1 }
[tallies]
wait = { on = "start", value = "waited", when = "t > 50" }
[run]
times = [1000]
"""


def table(clockrace, *arguments):
    return list(csv.DictReader(clockrace(*arguments, "--format", "csv").stdout.splitlines()))


def run(clockrace, text, *options, status=0):
    clockrace("run", clockrace.write("m.toml", text), "--seed", 1, "--force", "-o", "out.h5", *options, status=status)
    return clockrace.arrays("out.h5")


def test_a_summary_is_of_the_values_of_the_replicates_that_did_not_fail(clockrace):
    arrays = run(clockrace, TICKS, "-n", 300, "--log-events", "--max-events", 33, "--keep-going", status=1)
    good = arrays["outcome/status"][1] == 0
    assert 0 < good.sum() < 300 and (arrays["tally/wild/count"][1, ~good] == -1).all()
    kept = (arrays["events/scenario"] == 1) & good[arrays["events/replicate"]]
    times, owners = arrays["events/time"][kept], arrays["events/replicate"][kept]
    ranks = np.arange(len(owners)) - np.searchsorted(owners, owners) + 1
    levels = [0, 0.01, 0.1, 0.4, 0.6, 0.9, 0.999, 1]
    chosen = ["--scenario", 1, "--quantiles", ",".join(map(str, levels))]
    early, late, wild, never = table(clockrace, "summary", "out.h5", "moment", "wild", "never", *chosen)
    cases = (early, times[times < 5]), (late, times[times >= 5]), (wild, (ranks % 4 - 1) * 10 ** (60 * times - 300))
    for row, values in cases:
        assert int(row["n"]) == len(values)
        assert float(row["mean"]) == pytest.approx(values.mean(), rel=1e-9)
        quantiles = [float(row[f"q{100 * level:g}"]) for level in levels]
        np.testing.assert_allclose(quantiles, np.quantile(values, levels), rtol=1 / 128)
    assert float(late["sd"]) == pytest.approx(times[times >= 5].std(ddof=1), rel=1e-9)
    sums, counts = (arrays[f"tally/moment/{name}"][1, good, 1] for name in ("sum", "count"))
    terms = (sums - sums.sum() / counts.sum() * counts) / counts.mean()
    assert float(late["se"]) == pytest.approx(terms.std(ddof=1) / np.sqrt(good.sum()), rel=1e-9)
    assert (never["n"], never["mean"], never["q10"], never["note"]) == ("0", "", "", "no values")


def test_intervals_cover_the_mean_wait_of_a_queue(clockrace):
    run(clockrace, MM1 + f"[sweep]\ngrid = {{ arrivals = {[0.5] * 200} }}", "-n", 20)
    rows = table(clockrace, "summary", "out.h5", "wait", "--quantiles", "0.4,0.9")
    covered = sum(float(row["ci_low"]) < 1 < float(row["ci_high"]) for row in rows if row["ci_low"])
    assert 172 <= covered <= 198
    assert {row["q40"] for row in rows} == {"0"}
    assert np.mean([float(row["q90"]) for row in rows]) == pytest.approx(2 * np.log(5), rel=0.02)


def test_differences_and_derivatives_of_a_mean(clockrace):
    """The mean wait is a / (1 - a)."""
    run(clockrace, MM1 + "score = ['arrivals']\n[sweep]\ngrid = { arrivals = [0.2, 0.5] }", "-n", 2000)
    (difference,) = table(clockrace, "summary", "out.h5", "wait", "--versus", 0)
    _, derivative = table(clockrace, "summary", "out.h5", "wait", "--scenario", 1)
    for row, expected in (difference, 0.75), (derivative, 4):
        assert abs(float(row["mean"]) - expected) < 4 * float(row["se"]) < 0.3 * expected


@pytest.mark.parametrize("text", [TICKS, MM1], ids=["lanes", "sparse"])
@pytest.mark.parametrize("split", ["threads", "shards", "ranks"])
def test_the_division_of_the_work_changes_nothing(clockrace, request, text, split):
    study = ["run", clockrace.write("m.toml", text), "-n", 1009, "--seed", 1]
    if split == "threads":
        clockrace(*study, "--threads", 3, "-o", "split.h5")
    elif split == "shards":
        clockrace("merge", *reversed(make_shards(clockrace, study, 3)), "-o", "split.h5")
    else:
        clockrace(*study, "--threads", 1, "-o", "split.h5", under=request.getfixturevalue("mpirun")(3))
    clockrace(*study, "--threads", 1, "-o", "one.h5")
    clockrace.assert_same("one.h5", "split.h5")


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_a_resumed_run_has_each_value_once(clockrace, stop):
    study = ["run", clockrace.write("m.toml", MM1), "-n", 5000, "--seed", 1, "--threads", 1, "--checkpoint", 0.01]
    process = start_until_saved(clockrace, *study)
    process.send_signal(stop)
    assert process.wait(timeout=60) != 0
    assert_resumes(clockrace, study)


def test_the_file_opens_as_netcdf_and_exports_its_bins(clockrace):
    arrays = run(clockrace, TICKS, "-n", 50, "--summary-only")
    for name in "moment", "never":
        with xr.open_dataset(clockrace.folder / "out.h5", group=f"tally/{name}") as tally:
            assert tally["bin_count"].sum() == tally["count"].sum()
            assert tally["bin_end"].dims == tuple(axis for axis in tally["sum"].dims if axis != "replicate")
    rows = table(clockrace, "export", "out.h5", "moment", "--histograms", "--scenario", 1, "--index", "side=late")
    assert list(rows[0]) == ["name", "scenario", "pace", "side", "value", "count"]
    bins = slice(*arrays["tally/moment/bin_end"][1])
    assert [float(row["value"]) for row in rows] == arrays["tally/moment/bin_value"][bins].tolist()
    assert sum(int(row["count"]) for row in rows) == arrays["tally/moment/count"][1, :, 1].sum()
    rows = table(clockrace, "export", "out.h5", "wild", "--outcomes")
    assert [float(row["tally/wild/sum"]) for row in rows] == arrays["tally/wild/sum"].ravel().tolist()
    assert "'X' is not a tally" in clockrace("export", "out.h5", "X", "--histograms", status=2).stderr


def test_check_plot_and_replay_know_tallies(clockrace):
    arrays = run(clockrace, TICKS, "-n", 50)
    assert "never = 1 when X < 0" in clockrace("check", "m.toml").stdout
    clockrace("plot", "out.h5", "-o", "out.html")
    figure = (clockrace.folder / "out.html").read_text().partition("<h2>Tallies</h2>")[2].partition("</figure>")[0]
    assert "moment[late]" in figure and "pace = 3" in figure and "nan" not in figure
    clockrace("replay", "out.h5", "--scenario", 1, "--replicate", 7, "-o", "one.h5")
    one = clockrace.arrays("one.h5")
    assert one["tally/wild/sum"] == arrays["tally/wild/sum"][1, 7]
    assert one["tally/wild/bin_count"].sum() == one["outcome/events"] > 0
    (row,) = table(clockrace, "summary", "one.h5", "moment", "--index", "side=late")
    assert 5 < float(row["mean"]) < 10 and row["se"] == ""


def test_only_a_model_with_tallies_reserves_their_group(clockrace):
    text = MM1.replace("Busy", "tally")
    assert "'tally'" in clockrace("run", clockrace.write("m.toml", text), "-o", "out.h5", status=2).stderr
    run(clockrace, text.replace("[tallies]\nwait", "#"), "-n", 5)
    assert table(clockrace, "summary", "out.h5", "tally")
    with h5py.File(clockrace.folder / "out.h5") as file:
        assert isinstance(file["tally"], h5py.Dataset)


@pytest.mark.parametrize("name", ["bin", "bin_end", "count", "max"])
def test_a_set_that_a_tallys_own_arrays_would_hide_is_refused(clockrace, name):
    text = TICKS.replace("side", name)
    refusal = clockrace("check", clockrace.write("m.toml", text), status=2).stderr
    assert f"tally 'moment', in `for`: the result file has a '{name}' of its own" in refusal


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_an_sd_whose_square_is_out_of_range_is_left_empty(clockrace, scale):
    arrays = run(clockrace, TICKS.replace('value = "t"', f'value = "{scale} * t"'), "-n", 20, "--log-events")
    times = arrays["events/time"][arrays["events/scenario"] == 0]
    early, _ = table(clockrace, "summary", "out.h5", "moment", "--scenario", 0)
    assert float(early["mean"]) / scale == pytest.approx(times[times < 5].mean())
    assert early["sd"] == ""
