"""Rare events, degenerate weights, undefined values, failed replicates and whole derivatives, as users meet them."""

import json
import shutil
import subprocess

import numpy as np
import pytest
import xarray as xr
from scipy import stats

ARRIVALS = """
parameters.k = 2
places.X = 0
transitions.come = { reaction = "-> X", rate = "k" }
run.times = [0, 1]
"""

RATIO = """
parameters.k = 0.5
places = { A = 0, B = 0 }
transitions.a = { reaction = "-> A", rate = "k" }
transitions.b = { reaction = "-> B", rate = 1 }
observables.share = "A / (A + B)"
run.times = [0, 1, 30]
"""

FRAGILE = ARRIVALS.replace('rate = "k"', 'hazard = "if(X < 3, k, -1)"')


def run(clockrace, model, *arguments, output="out.h5", status=0):
    model = clockrace.write("m.toml", model)
    return clockrace("run", model, "--seed", 1, "-o", output, "--force", *arguments, status=status)


def summary(clockrace, *arguments, estimate="value"):
    rows = json.loads(clockrace("summary", "out.h5", "--format", "json", *arguments).stdout)
    return [row for row in rows if row["estimate"] == estimate]


def report(clockrace):
    clockrace("plot", "out.h5", "-o", "out.html", "--force")
    return (clockrace.folder / "out.html").read_text()


@pytest.mark.parametrize("options", [[], ["--summary-only"]])
@pytest.mark.parametrize("rate, replicates", [(1e-9, 1000), (2e-3, 1000), (0.3, 10)])
def test_a_share_has_an_exact_interval(clockrace, rate, replicates, options):
    model = ARRIVALS + 'run.stop = "X > 0"\nobservables = { seen = "if(X > 0, 1, 0)", cost = "1000 * X" }'
    run(clockrace, model, "-n", replicates, "--set", f"k={rate}", *options)
    hits = int(clockrace.arrays("out.h5")["outcome/status"].sum())
    exact = stats.binomtest(hits, replicates).proportion_ci()
    stopped, seen, cost, count = summary(clockrace, "stopped", "seen", "cost", "X", "--time", 1)
    for row in (stopped, seen, *([count] if hits and replicates == 1000 else [])):
        assert (row["ci_low"], row["ci_high"], row["note"]) == (
            pytest.approx(exact.low),
            pytest.approx(exact.high),
            None,
        )
    if hits == 0:
        assert [(row["ci_high"], row["note"]) for row in (cost, count)] == [(None, "all equal")] * 2
    elif replicates == 1000:
        assert (cost["ci_high"], cost["note"]) == (None, "few hits")
    assert f"to {exact.high:.5g}<" in report(clockrace)


def test_splitting_prints_its_hits(clockrace):
    done = run(clockrace, ARRIVALS + 'splitting = { importance = "X", levels = [2, 4, 5.5], copies = 3 }', "-n", 500)
    data = clockrace.arrays("out.h5")
    hits = data["outcome/hits"][0]
    np.testing.assert_allclose(hits[:, 2] / 9, data["outcome/reached"][0])
    assert hits.mean(axis=0) == pytest.approx([1, 3, 9] * stats.poisson.sf([1, 3, 5], 2), rel=0.3)
    sentence = "hits at each level: {} at 2, {} at 4, {} at 5.5".format(*hits.sum(axis=0))
    assert all(sentence in text for text in (done.stderr, clockrace("summary", "out.h5").stderr, report(clockrace)))
    run(
        clockrace,
        FRAGILE + 'splitting = { importance = "X", levels = [2, 4], copies = 3 }',
        "-n",
        50,
        "--keep-going",
        status=1,
    )
    data = clockrace.arrays("out.h5")
    assert ((data["outcome/hits"] == -1) == (data["outcome/status"] > 1)[..., None]).all()


def test_a_run_and_a_figure_say_what_their_means_hide(clockrace):
    assert "share is undefined" in run(clockrace, RATIO, "-n", 100, "--until", 1).stderr
    assert "share is undefined" in clockrace("plot", "out.h5", "-o", "out.svg").stderr
    assert "degenerate" in run(clockrace, ARRIVALS + "proposal.k = 20", "-n", 100).stderr
    assert "degenerate" not in run(clockrace, ARRIVALS + "proposal.k = 2.1", "-n", 100).stderr
    scored = run(clockrace, ARRIVALS + 'observables.cost = "k * X"', "-n", 100, "--score", "k").stderr
    assert "partial" not in scored and "more variable" not in scored


def test_splitting_without_hits_has_no_interval(clockrace):
    run(clockrace, ARRIVALS + 'splitting = { importance = "X", levels = [1, 30], copies = 2 }', "-n", 100)
    (row,) = summary(clockrace)
    assert (row["mean"], row["ci_low"], row["ci_high"], row["note"]) == (0, None, None, "no hits")


@pytest.mark.parametrize(
    "keys, name, truth, least_given",
    [
        ('splitting = { importance = "X", levels = [4, 6, 8, 9], copies = 3 }', "reached", stats.poisson.sf(8, 2), 0),
        ('splitting = { importance = "X", levels = [4, 6, 7], copies = 6 }', "reached", stats.poisson.sf(6, 2), 0.9),
        ("proposal.k = 3", "X", 2, 0.9),
        ("proposal.k = 7", "X", 2, 0),
        ("proposal.k = 0.4", "X", 2, 0),
        ('run.stop = "X >= 9"', "stopped", stats.poisson.sf(8, 2), 1),
    ],
)
def test_the_intervals_that_are_given_cover_the_truth(clockrace, keys, name, truth, least_given):
    studies = 300
    run(clockrace, f"{ARRIVALS}{keys}\nparameters.study = 0\nsweep.grid.study = {list(range(studies))}", "-n", 1000)
    given = [row for row in summary(clockrace, name, "--time", 1, "--quantiles", "none") if row["ci_low"] is not None]
    assert len(given) >= least_given * studies
    assert sum(not row["ci_low"] <= truth <= row["ci_high"] for row in given) < stats.binom.isf(1e-3, studies, 0.05)


@pytest.mark.parametrize("options", [[], ["--summary-only"]])
def test_a_rare_event_is_known_whatever_the_usual_value(clockrace, options):
    model = ARRIVALS + 'observables = { x = "1000.5 * X", more = "50 + x", less = "50 - x" }'
    for rate, note in ((0.004, "few hits"), (0.1, None)):
        run(clockrace, model, "-n", 1000, "--set", f"k={rate}", *options)
        assert [row["note"] for row in summary(clockrace, "x", "more", "less", "--time", 1)] == [note] * 3


def test_the_early_extremes_are_those_of_the_first_replicates(clockrace):
    run(clockrace, RATIO, "-n", 1000, "--threads", 3)
    data = clockrace.arrays("out.h5")
    for name in ("A", "share"):
        early = data[name][0, :128, 1:]
        np.testing.assert_array_equal(data[f"summary/early_min/{name}"][0, 1:], np.nanmin(early, axis=0))
        np.testing.assert_array_equal(data[f"summary/early_max/{name}"][0, 1:], np.nanmax(early, axis=0))
    for shard in range(20):
        run(clockrace, RATIO, "-n", 1000, "--shard", f"{shard}/20", output=f"{shard}.h5")
    clockrace("merge", *(f"{shard}.h5" for shard in range(20)), "-o", "merged.h5")
    clockrace.assert_same("out.h5", "merged.h5")


def test_an_interval_under_degenerate_weights_is_marked(clockrace):
    model = ARRIVALS + 'observables.extreme = "X <= 75 or X >= 126"\nproposal.k = 80'
    done = run(clockrace, model, "-n", 5000, "--set", "k=100")
    assert "degenerate" in done.stderr and "trust" not in done.stderr
    assert summary(clockrace, "extreme", "--time", 1)[0]["note"] == "sampled paths only"


def test_what_has_no_value_says_so(clockrace):
    model = ARRIVALS + 'observables = { never = "0 * X / 0", endless = "log(X)" }'
    assert "nan" not in run(clockrace, model, "-n", 100).stderr
    run(clockrace, FRAGILE, "-n", 10, "--set", "k=100", "--keep-going", status=1)
    assert [(row["n"], row["note"]) for row in summary(clockrace, "--time", 1)] == [(0, "no values")]


def test_degenerate_weights_are_named(clockrace):
    model = ARRIVALS + 'proposal.k = "10 * k"\nsweep.grid.k = [2, 3]\nrun.score = ["k"]'
    run(clockrace, model, "-n", 500)
    rows = summary(clockrace, "--time", 1) + summary(clockrace, "--time", 1, estimate="d/d k")
    rows += summary(clockrace, "--time", 1, "--versus", 0, estimate="difference")
    assert [(row["ci_high"], row["note"]) for row in rows] == [(None, "degenerate weights")] * 5
    assert "nearer to the model" in clockrace("summary", "out.h5").stderr
    assert "nearer to the model" in report(clockrace)


@pytest.mark.parametrize("proposal", ["", "proposal.k = 0.55"])
def test_undefined_values_are_left_out_and_counted(clockrace, proposal):
    run(clockrace, RATIO + proposal, "-n", 1000)
    data = clockrace.arrays("out.h5")
    share, weight = data["share"][0], np.exp(data.get("outcome/log_weight", np.zeros((1, 1000))))[0]
    defined = ~np.isnan(share[:, 1])
    mean = np.average(share[defined, 1], weights=weight[defined])
    sd = np.sqrt(np.cov(share[defined, 1], aweights=weight[defined]))
    assert list(data["summary/undefined/share"][0]) == [1000, 1000 - defined.sum(), 0]
    assert np.isnan(data["summary/mean/share"][0, 0])
    assert f"{1000 - defined.sum()} undefined" == summary(clockrace, "share", "--time", 1)[0]["note"]
    assert "share is undefined" in report(clockrace)
    if not proposal:
        assert summary(clockrace, "share", "--time", 1)[0]["q97.5"] == np.nanquantile(share[:, 1], 0.975)
    for options in ([], ["--summary-only"]):
        run(clockrace, RATIO + proposal, "-n", 1000, *options)
        at_start, row, _ = summary(clockrace, "share")
        assert (at_start["n"], at_start["mean"]) == (0, None)
        assert [row["n"], row["mean"], row["sd"]] == pytest.approx([defined.sum(), mean, sd], rel=1e-10)


def test_undefined_values_survive_shards(clockrace):
    run(clockrace, RATIO, "-n", 333)
    for shard in range(3):
        run(clockrace, RATIO, "-n", 333, "--shard", f"{shard}/3", output=f"{shard}.h5")
    clockrace("merge", "0.h5", "1.h5", "2.h5", "-o", "merged.h5")
    clockrace.assert_same("out.h5", "merged.h5")
    assert xr.load_dataset(clockrace.folder / "merged.h5").A.dtype == np.int64


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
def test_xarray_sees_failed_and_absent_samples_as_missing(clockrace, engine):
    run(clockrace, FRAGILE, "-n", 100, "--keep-going", status=1)
    failed = clockrace.arrays("out.h5")["outcome/status"][0] > 1
    counts = xr.load_dataset(clockrace.folder / "out.h5", engine=engine).X[0, :, 1]
    assert 0 < failed.sum() < 100 and (counts.isnull() == failed).all()
    assert counts.mean() == pytest.approx(summary(clockrace, "--time", 1)[0]["mean"])

    run(clockrace, ARRIVALS, "-n", 100, "--shard", "1/4", output="shard.h5")
    assert xr.load_dataset(clockrace.folder / "shard.h5", engine=engine).X[0, :, 1].count() == 25
    assert xr.load_dataset(clockrace.folder / "shard.h5", engine=engine, group="outcome").status.count() == 25

    run(clockrace, ARRIVALS, "-n", 100, "--keep-going")
    assert xr.load_dataset(clockrace.folder / "out.h5", engine=engine).X.dtype == np.int64


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_r_sees_failed_samples_as_missing(clockrace):
    run(clockrace, FRAGILE, "-n", 100, "--keep-going", status=1)
    script = 'x <- ncdf4::ncvar_get(ncdf4::nc_open("out.h5"), "X")[2, ]; cat(sum(!is.na(x)), mean(x, na.rm = TRUE))'
    done = subprocess.run(["Rscript", "-e", script], cwd=clockrace.folder, capture_output=True, text=True, check=True)
    (row,) = summary(clockrace, "--time", 1)
    assert list(map(float, done.stdout.splitlines()[-1].split())) == pytest.approx([row["n"], row["mean"]])


# X is Poisson with the mean k t, at k = 2 and t = 1.
DERIVATIVES = {
    "k * X": 4,
    "k^2": 4,
    "price * X": 36,
    "2 * cost + X": 9,
    "sum(each)": 12,
    "integral(k * X)": 2,
    "integral(cost * t)": 4 / 3,
    "k * integral(X)": 2,
    "change(k * X)": 4,
    "change(integral(price))": 12,
    "integral(min(t, k / 4))": 1 / 8,
    "if(X > 0, k, 0)": 1 + np.exp(-2),
    "if(k > 1, k, 0) * X": 4,
    "min(X, k / 4)": 0.25 + 0.25 * np.exp(-2),
    "k * X / X": 1,
    "X > k": None,
    "floor(k * X)": None,
    "min(X, k)": None,
    "abs(k - 2)": None,
    "if(k > 2, 1, 0) * X": None,
    "integral(X > k)": None,
    "integral(t < k / 4)": None,
    "sqrt(k - 2)": None,
}


@pytest.mark.parametrize("keys", ["", 'run.method = "next-reaction"', "proposal.k = 2.2"])
def test_a_derivative_includes_the_direct_use(clockrace, keys):
    model = ARRIVALS + 'sets.i = "1..2"\nparameters.price = "3 * k^2"\nrun.score = ["k"]\n' + keys
    model += '\n[observables]\ncost = "k * X"\neach = { for = "j in i", value = "j * k * X" }\n'
    model += "".join(f'y{i} = "{text}"\n' for i, text in enumerate(DERIVATIVES))
    run(clockrace, model, "-n", 20000)
    rows = {row["name"]: row for row in summary(clockrace, "--time", 1, estimate="d/d k")}
    for i, (text, truth) in enumerate(DERIVATIVES.items()):
        row = rows[f"y{i}"]
        if truth is None:
            assert (row["mean"], row["note"]) == (None, "not differentiable"), text
        else:
            assert abs(row["mean"] - truth) <= 4 * row["se"] + 1e-8 < 0.2 * truth, text


def test_the_speed_of_an_arrival_process_is_scored_through_its_matrices(clockrace):
    def model(delay):
        return ARRIVALS.replace('rate = "k"', delay) + 'run.score = ["k"]\nsweep.grid.k = [1.5, 2, 2.5]'

    process = 'delay = "map(D0=[[-5 * {0}, 0], [{0} / 8, -{0} / 2]], D1=[[4 * {0}, {0}], [0, 3 * {0} / 8]])"'
    assert "multiply its matrices" in run(clockrace, model(process.format(1) + ', speed = "k"'), status=2).stderr
    run(clockrace, model(process.format("k")), "-n", 20000)
    slower, _, faster = summary(clockrace, "--time", 1)
    row = summary(clockrace, "--time", 1, estimate="d/d k")[1]
    assert abs(row["mean"] - (faster["mean"] - slower["mean"])) < 4 * np.hypot(row["se"], 1.5 * faster["se"]) < 0.3


def test_the_derivative_of_a_mean_over_some_replicates(clockrace):
    run(clockrace, RATIO, "-n", 20000, "--score", "k", "--until", 1)
    (row,) = summary(clockrace, "share", "--time", 1, estimate="d/d k")
    assert abs(row["mean"] - 1 / 1.5**2) < 4 * row["se"] < 0.1
