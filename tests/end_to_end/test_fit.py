"""Fits and filters through the command line and Python."""

import csv
import io
import pickle
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray as xr
from conftest import assert_resumes
from scipy import stats
from test_python import Model, open_result

SCHOOL = Path(__file__).parents[2] / "configs/school_influenza.toml"
ARRIVALS = """
parameters = { lam.draw = "gamma(shape=2, rate=0.2)", cut = 1 }
places.X = 0
transitions.come = { reaction = "-> X", rate = "lam * if(t < 4, 1, cut)" }
data.file = "reports.csv"
observations.y = "binomial(n=change(X), p=0.5)"
sweep.grid.cut = [1, 0.5]
run = { until = 6, every = 1, replicates = 2000 }
"""


@pytest.fixture
def arrivals(clockrace):
    clockrace.write("reports.csv", "time,y\n1,3\n2,6\n3,\n4,2\n")
    return clockrace.write("arrivals.toml", ARRIVALS)


def rows(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


def test_a_fit_is_an_ordinary_result_with_diagnostics(clockrace, arrivals):
    said = clockrace("fit", arrivals, "--seed", 1, "-o", "fit.h5").stderr
    assert "The 2 scenarios share 1 fit" in said and "R-hat" in said
    with xr.open_dataset(clockrace.folder / "fit.h5", group="fit") as fit:
        assert fit["converged"].all() and (fit["effective_size"] >= 500).all()
        assert abs(fit["estimate"].sel(parameter="lam")[0] - 13 / 1.7) < 0.4
    np.testing.assert_array_equal(clockrace.arrays("fit.h5")["data/y"], [3, 6, np.nan, 2])

    (row,) = rows(clockrace("summary", "fit.h5", "lam", "--scenario", 0, "--format", "csv"))
    assert 1.2 < float(row["se"]) / (float(row["sd"]) / np.sqrt(2000)) < 2
    assert len(rows(clockrace("export", "fit.h5", "--outcomes"))) == 4000
    clockrace("plot", "fit.h5", "-o", "fit.html")
    page = (clockrace.folder / "fit.html").read_text()
    assert all(f"<h2>{title}</h2>" in page for title in ["Fit", "Data, fit and forecast", "Posteriors"])
    assert (
        "cannot be run again"
        in clockrace("replay", "fit.h5", "--replicate", 0, "--scenario", 0, "-o", "r.h5", status=2).stderr
    )


def test_a_fit_that_has_not_converged_has_status_1(clockrace, arrivals):
    study = ["fit", arrivals, "--iterations", 20, "-o", "fit.h5"]
    assert "has not converged: after 20 iterations" in clockrace(*study, "-q", status=1).stderr
    assert "has not converged" in clockrace(*study, "--resume", status=1).stderr
    assert "has not converged" in clockrace("summary", "fit.h5").stderr


def test_threads_and_ranks_change_nothing(clockrace, arrivals, mpirun):
    study = ["fit", arrivals, "--seed", 1]
    clockrace(*study, "--threads", 3, "-o", "threads.h5")
    clockrace(*study, "--threads", 1, "-o", "ranks.h5", under=mpirun(3))
    clockrace.assert_same("threads.h5", "ranks.h5")
    assert clockrace(*study, "-o", "ranks.h5", under=mpirun(2), status=2).stderr.count("exists") == 1


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_a_fit_resumes_from_its_journal(clockrace, arrivals, stop):
    study = ["fit", arrivals, "--seed", 1, "--particles", 1500, "--checkpoint", 0.02]
    process = clockrace.start(*study, "-o", "out.h5")
    clockrace.wait_until((clockrace.folder / "out.h5.parts/journal").exists)
    process.send_signal(stop)
    assert process.wait(timeout=60) != 0 and not (clockrace.folder / "out.h5").exists()
    assert "unfinished run" in clockrace(*study, "-o", "out.h5", status=2).stderr
    assert "has changed" in clockrace(*study, "--chains", 8, "--resume", "-o", "out.h5", status=2).stderr
    assert_resumes(clockrace, study)


def test_shards_of_a_model_with_data_keep_them(clockrace, arrivals):
    study = ["run", arrivals, "--seed", 1]
    for k in range(2):
        clockrace(*study, "--shard", f"{k}/2", "-o", f"{k}.h5")
    clockrace("merge", "0.h5", "1.h5", "-o", "merged.h5")
    clockrace(*study, "-o", "one.h5")
    clockrace.assert_same("one.h5", "merged.h5")
    assert "data/y" in clockrace.arrays("merged.h5")


def test_python_fits_as_the_command_does(clockrace, arrivals):
    clockrace("fit", arrivals, "--seed", 1, "-o", "fit.h5")
    model = Model.from_file(clockrace.folder / arrivals)
    fitted = model.fit(seed=1)
    with open_result(clockrace.folder / "fit.h5") as stored:
        xr.testing.assert_equal(fitted, stored)
    with pytest.warns(RuntimeWarning, match="not converged"):
        model.fit(iterations=10, output=clockrace.folder / "short.h5").close()
    with h5py.File(clockrace.folder / "short.h5") as file:
        assert not file["fit/converged"][0]


def test_a_likelihood_function_of_a_data_frame_compiles_once():
    pandas = pytest.importorskip("pandas")
    model = Model.from_dict(
        {
            "parameters": {"lam": 1},
            "places": {"X": 0},
            "transitions": {"come": {"reaction": "-> X", "rate": "lam"}},
            "data": {"file": pandas.DataFrame({"day": [1, 2, 3, 4], "y": [3, 6, None, 2]})},
            "observations": {"y": "binomial(n=change(X), p=0.5)"},
        }
    )
    likelihood = model.likelihood(particles=20000, seed=1)
    for lam in 5, 7.5, 9:
        found = likelihood({"lam": lam})
        assert abs(found - stats.poisson(lam / 2).logpmf([3, 6, 2]).sum()) < 5 * found["se"] < 0.2
    assert model._loaded.compilations == 1
    assert pickle.loads(pickle.dumps(likelihood)).value({"lam": 9}) == float(found[0])
    with pytest.warns(RuntimeWarning, match="no particle fits 'y' = 3 at time 1"):
        assert likelihood.value({"lam": 0}) == -np.inf


def test_the_school_example_fits_its_data(clockrace):
    clockrace("fit", SCHOOL, "--seed", 1, "-o", "school.h5")
    result = clockrace.arrays("school.h5")
    low, high = np.quantile(result["beds"][0, :, 1:15], [0.01, 0.99], axis=0)
    assert ((low <= result["data/beds"]) & (result["data/beds"] <= high)).all()
