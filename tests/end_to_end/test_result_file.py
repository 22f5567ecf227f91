"""The result file, as its readers see it."""

import shutil
import subprocess

import h5py
import numpy as np
import pytest
import xarray as xr

# Every axis has a length of its own.
TOWNS = """
[sets]
town = ["Åre", "Bath", "Cork"]
age = "4..10"

[parameters]
pace = 1

[places]
N = { for = "i in town, a in age", initial = "a" }
trips = { for = "i in town, j in town" }

[transitions.travel]
for = "i in town, j in town, a in age"
where = "i != j"
reaction = "N[i,a] -> N[j,a] + trips[i,j]"
rate = "pace"

[observables]
half = "sum(trips) / 2"

[sweep]
grid = { pace = [0.1, 0.2] }

[run]
until = 3
every = 1
replicates = 5
seed = 7
"""


@pytest.fixture
def towns(clockrace):
    clockrace("run", clockrace.write("towns.toml", TOWNS), "--log-events", "-o", "out.h5")
    return clockrace.folder / "out.h5"


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
def test_xarray_sees_named_axes(towns, engine):
    result = xr.load_dataset(towns, engine=engine)
    assert dict(result.sizes) == {"scenario": 2, "replicate": 5, "time": 4, "town": 3, "town_2": 3, "age": 7}
    assert result.N.dims == ("scenario", "replicate", "time", "town", "age") and result.N.dtype == np.int64
    assert result.trips.dims[3:] == ("town", "town_2") and result.half.dtype == np.float64
    assert list(result.pace) == [0.1, 0.2] and result.attrs["seed"] == 7
    assert (result.N.sel(time=0, town="Åre", age=9) == 9).all()

    for name, expected in (("mean", result.N.mean("replicate")), ("sd", result.N.std("replicate", ddof=1))):
        summary = xr.load_dataset(towns, engine=engine, group=f"summary/{name}")
        assert summary.N.dims == expected.dims
        np.testing.assert_allclose(summary.N, expected)
    outcome = xr.load_dataset(towns, engine=engine, group="outcome")
    assert (outcome.status == 0).all() and (outcome.end_time == 3).all()
    assert (outcome.events == 2 * result.half.sel(time=3)).all()
    assert xr.load_dataset(towns, engine=engine, group="events").sizes["event"] == outcome.events.sum()


@pytest.mark.skipif(not shutil.which("ncdump"), reason="needs ncdump")
def test_ncdump_reads_everything(towns):
    text = subprocess.run(["ncdump", towns], capture_output=True, check=True).stdout.decode()
    assert "int64 N(scenario, replicate, time, town, age)" in text
    assert "phony" not in text and "_FillValue" not in text


def test_storage_is_what_old_readers_know(towns):
    assert towns.read_bytes()[8] == 2  # the superblock of HDF5 1.8
    with h5py.File(towns) as file:
        counts = file["N"]
        assert (counts.shuffle, counts.compression, counts.fletcher32) == (True, "gzip", True)
        assert [axis[0].name for axis in counts.dims] == ["/scenario", "/replicate", "/time", "/town", "/age"]
        assert h5py.h5ds.is_attached(counts.id, file["age"].id, 4)
        assert file["model-source/text"][:].tobytes().decode() == TOWNS
        assert file.attrs["format_version"] == 1 and "--log-events" in file.attrs["command_line"]


def test_the_event_log_rebuilds_the_paths(clockrace, towns):
    result = clockrace.arrays(towns)
    columns = [result[f"events/{name}"] for name in ("scenario", "replicate", "time", "index_1", "index_2")]
    assert (np.lexsort(columns[2::-1]) == np.arange(columns[0].size)).all()
    assert result["events/family"][result["events/transition"]].tolist() == [b"travel"] * columns[0].size
    trips = np.zeros_like(result["trips"])
    for scenario, replicate, time, origin, goal in zip(*columns, strict=True):
        trips[scenario, replicate, result["time"] >= time, origin, goal] += 1
    assert trips.any() and (trips == result["trips"]).all()


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
def test_one_replicate_with_no_events(clockrace, engine):
    clockrace("run", "sir.toml", "-n", 1, "--set", "beta=0", "--set", "gamma=0", "--log-events", "-o", "out.h5")
    assert not any(path.startswith("summary") for path in clockrace.arrays("out.h5"))
    assert xr.load_dataset(clockrace.folder / "out.h5", engine=engine, group="events").time.size == 0


def test_summary_only_drops_nothing_but_the_paths(clockrace):
    clockrace("run", "sir.toml", "-n", 1001, "--seed", 1, "-o", "all.h5")
    clockrace("run", "sir.toml", "-n", 1001, "--seed", 1, "--summary-only", "-o", "brief.h5")
    whole, brief = clockrace.arrays("all.h5"), clockrace.arrays("brief.h5")
    assert whole.keys() - brief.keys() == {"S", "I", "R", "share"}
    assert all((brief[path] == whole[path]).all() for path in brief)


def test_the_mean_of_infinite_values_is_infinite(clockrace):
    model = "places.A = 1\nobservables.y = 'log(A)'\ntransitions.die = { reaction = 'A ->', rate = 1 }\nrun.until = 50"
    clockrace.write("dying.toml", model)
    clockrace("run", "dying.toml", "-n", 70, "--seed", 1, "-o", "out.h5")
    arrays = clockrace.arrays("out.h5")
    np.testing.assert_array_equal(arrays["summary/mean/y"], arrays["y"].mean(axis=1))
