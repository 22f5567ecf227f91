"""Many calls of one model: from a loop, and from a pool of processes."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pytest
import xarray as xr
from conftest import SIR
from test_python import TOWNS, InputError, Model, open_result

EVENTS = {"time": [1, 2.5], "transition": ["infect", "recover"]}


def test_a_later_call_compiles_nothing_and_gives_the_command_lines_result(clockrace):
    model = Model.from_file(clockrace.folder / "sir.toml")
    model.arrays({"beta": 0, "gamma": 1}, replicates=3, until=2)
    with pytest.raises(InputError, match="not negative"):
        model.arrays({"gamma": -1})
    clockrace("run", "sir.toml", "-n", 9, "--seed", 3, "--set", "beta=0.003", "-o", "sir.h5")
    with open_result(clockrace.folder / "sir.h5") as stored:
        other = model.run({"beta": 0.003}, replicates=9, seed=4)
        with model.run({"beta": 0.003}, replicates=9, seed=3, output=clockrace.folder / "later.h5") as later:
            xr.testing.assert_equal(later, stored)
        assert not other.equals(stored)
        clockrace("replay", "later.h5", "--replicate", 7, "-o", "one.h5")
        np.testing.assert_array_equal(clockrace.arrays("one.h5")["I"][0, 0], stored["I"][0, 7])
    assert model._loaded.compilations == 1


def test_a_likelihood_is_compiled_once():
    model = Model.from_string(SIR)
    log_likelihood = model.likelihood(EVENTS)
    for gamma in 0.1, 1, 0.3:
        assert log_likelihood({"gamma": gamma}) == Model.from_string(SIR).likelihood(EVENTS)({"gamma": gamma})
    assert model._loaded.compilations == 1


def test_a_spawned_pool_runs_pickled_models_without_their_files(tmp_path):
    (tmp_path / "sir.toml").write_text(SIR)
    (tmp_path / "gammas.csv").write_bytes("gamma\n0.1\n0.4\n".encode("utf-8-sig"))
    swept = Model.from_file(tmp_path / "sir.toml").extend({"sweep": {"table": tmp_path / "gammas.csv"}})
    towns = Model.from_dict(TOWNS).extend({"observables": {"all": "sum(N)"}}).points(death=[1, 2])
    for path in tmp_path.iterdir():
        path.unlink()
    betas = [{"beta": beta} for beta in (1e-3, 2e-3, 3e-3)]
    calls = [partial(swept.arrays, replicates=5, seed=1), swept.likelihood(EVENTS)]
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        np.testing.assert_equal(list(pool.map(calls[0], betas)), list(map(calls[0], betas)))
        assert all(there.equals(calls[1](beta)) for there, beta in zip(pool.map(calls[1], betas), betas, strict=True))
        np.testing.assert_equal(pool.submit(towns.arrays, seed=1).result(), towns.arrays(seed=1))
        with pytest.raises(InputError, match="did you mean 'beta'"):
            pool.submit(swept.arrays, {"bet": 1}).result()


def test_an_unpickled_model_extends_and_spares_its_files(clockrace):
    path = clockrace.folder / "sir.toml"
    model = pickle.loads(pickle.dumps(Model.from_file(path).extend({"observables": {"twice": "2 * I"}})))
    found = model.extend({"observables": {"thrice": "twice + I"}}).arrays(seed=1)
    assert (found["thrice"] == 3 * found["I"]).all()
    with pytest.raises(InputError, match="would replace the input"):
        model.run(output=path, force=True)


def test_a_stepper_reads_sets_and_resamples_by_index():
    model = Model.from_dict(
        {
            "sets": {"kind": ["a", "b"]},
            "parameters": {"length": 3},
            "places": {"A": {"for": "k in kind", "initial": 2}},
            "transitions": {"go": {"for": "k in kind", "reaction": "A[k] ->", "delay": "fixed(length)"}},
            "run": {"until": 9, "stop": "sum(A) == 0"},
        }
    )
    stepper = model.start({"length": 4}, replicates=3, seed=5)
    stepper.advance(2)
    stepper["A"] = [2, 3]
    stepper.resample([0, 0])
    stepper["length"] = [4, 1]
    stepper.advance(4)
    assert stepper["A"].tolist() == [[0, 1], [0, 0]]
    assert stepper.stopped.tolist() == [False, True]
    assert (stepper.time, len(stepper), stepper.seed) == (4, 2, 5)
    with pytest.raises(InputError, match=r"fit the shape \(2, 2\)"):
        stepper["A"] = [1, 2, 3]
    with pytest.raises(InputError, match="flatnonzero"):
        stepper.resample(stepper.stopped)
    with pytest.raises(ValueError, match="read-only"):
        stepper["A"][0] = 1
