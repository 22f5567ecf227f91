"""Failed replicates, undefined values and degenerate weights, as the Python module gives them."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from test_honest_summaries import ARRIVALS, FRAGILE, RATIO
from test_python import Context, Law, Model


@pytest.fixture(params=["memory", "file"])
def output(request, tmp_path):
    return tmp_path / "out.h5" if request.param == "file" else None


def test_failed_samples_are_missing(output):
    with pytest.warns(RuntimeWarning, match="failed"):
        result = Model.from_string(FRAGILE).run(replicates=100, seed=1, keep_going=True, output=output)
    xr.testing.assert_equal(result.X.isel(time=1, drop=True).isnull(), result["outcome.status"] > 1)
    assert result.X[0, :, 1].mean() == pytest.approx(result["summary.mean.X"][0, 1].item())
    assert result["outcome.events"].dtype == np.int64


def test_undefined_values_are_counted(output):
    with pytest.warns(RuntimeWarning, match="share is undefined"):
        result = Model.from_string(RATIO).run(replicates=100, seed=1, times=[1], output=output)
    assert result["summary.undefined.share"].item() == result.share.isnull().sum() > 0
    assert result["summary.mean.share"].item() == pytest.approx(result.share.mean().item())


def test_degenerate_weights_give_a_warning(output):
    with pytest.warns(RuntimeWarning, match="degenerate"):
        Model.from_string(ARRIVALS + "proposal.k = 20").run(replicates=100, seed=1, output=output)


def test_plain_arrays_come_with_the_same_warnings():
    with pytest.warns(RuntimeWarning, match="degenerate"):
        Model.from_string(ARRIVALS + "proposal.k = 20").arrays(replicates=100, seed=1)


@pytest.mark.parametrize("name", ["town", None])
def test_a_data_frame_keeps_its_index(name):
    people = pd.DataFrame({"N": [5, 7]}, pd.Index(["north", "east"], name=name))
    tables = {"sets": {"town": {"file": people}}, "places": {"N": {"for": "i in town", "file": people}}}
    result = Model.from_dict(tables).run(times=[0])
    assert result.N.sel(town="east").item() == 7


def test_partial_derivatives_are_at_hand(output):
    model = Model.from_string(ARRIVALS + 'observables.cost = "k * X"\nrun.score = ["k"]')
    result = model.run(replicates=10, seed=1, output=output)
    np.testing.assert_array_equal(result["partial-derivative.k.cost"], result.X)


def test_a_score_at_the_edge_of_a_range():
    context = Context(1, parameters=[1 - 2**-30], scores=[0])
    context.enable(0, lambda p: Law("exponential", rate=1 - p[0]))
    context.force(0, 3 * 2**30)
    assert context.scores(context.time) == pytest.approx([2**31], rel=1e-4)
