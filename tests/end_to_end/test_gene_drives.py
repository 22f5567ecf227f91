"""The gene-drive examples hold their equilibria, and give the values that MGDrivE2 does."""

from pathlib import Path

import numpy as np
import pytest

CONFIGS = Path(__file__).parents[2] / "configs"
MEAN_FIELD = ("--method", "ode", "--dt", 100, "-n", 1)
PLACES = "E,L,P,M,U,F"


def run(clockrace, name, *options, **values):
    settings = [word for key, value in values.items() for word in ("--set", f"{key}={value}")]
    clockrace("run", CONFIGS / f"{name}.toml", "--seed", 1, "-o", "out.h5", "--force", *options, *settings)
    return {path: array[0] for path, array in clockrace.arrays("out.h5").items() if array.ndim > 1}


@pytest.mark.parametrize(
    ("name", "places", "values"),
    [
        ("lifecycle", PLACES, {}),
        ("lifecycle", PLACES, {"nE": 3, "nL": 5, "nP": 1, "phi": 0.4, "muM": 0.2, "NF": 90}),
        ("homing_drive", PLACES, {}),
        ("villages", PLACES, {"villages": 1}),
        ("villages", PLACES, {"villages": 4}),
        ("malaria_sis", PLACES + ",H", {}),
        ("malaria_sis", PLACES + ",H", {"nEIP": 2, "prevalence": 0.6}),
        ("malaria_seir", PLACES + ",H", {}),
    ],
)
def test_an_example_holds_its_equilibrium_until_the_first_release(clockrace, name, places, values):
    result = run(clockrace, name, *MEAN_FIELD, "--times", "0,19.99,20", "--until", 20, "--record", places, **values)
    for place in places.split(","):
        np.testing.assert_allclose(result[place][0, 1], result[place][0, 0], rtol=1e-7, err_msg=place)
    assert sum(result[adults][0, 2].sum() - result[adults][0, 1].sum() for adults in "MF") == pytest.approx(50)


def test_the_lifecycle_has_the_reference_values(clockrace):
    result = run(clockrace, "lifecycle", *MEAN_FIELD)
    start = np.concatenate([result[stage][0, 0, :, 0] for stage in "ELP"])
    np.testing.assert_allclose(start, [14545.4545, 13223.1405, 1732.8028, 454.1441, 119.0250, 310.5, 270], atol=1e-4)
    expected = [[493.581, 5.698, 70.329], [438.386, 56.994, 83.564], [412.936, 82.966, 4.142]]
    np.testing.assert_allclose(result["females"][0, [30, 60, 125]], expected, atol=0.01)


@pytest.mark.parametrize("method", ["tau", "langevin"])
def test_leaping_follows_the_mean_field(clockrace, method):
    females = run(clockrace, "lifecycle", "--method", method, "--dt", 0.1, "-n", 256)["females"][:, -1]
    np.testing.assert_allclose(females.mean(axis=0), [412.936, 82.966, 4.142], rtol=0.02, atol=0.5)


def test_malaria_starts_at_the_reference_values(clockrace):
    result = run(clockrace, "malaria_sis", *MEAN_FIELD, "--record", "F,H")
    wild = result["F"][0, 0, 0, 0]
    np.testing.assert_allclose(
        [wild.sum(), *wild[[0, 1, -1]]], [229.289530, 203.812916, 3.608276, 10.190281], rtol=1e-6
    )
    assert result["H"][0, -1, 1] < 0.95 * result["H"][0, 0, 1]


def test_the_homing_cube_conserves_eggs_and_has_the_stated_shares(clockrace):
    clockrace.write(
        "cube.toml",
        f"import = '{CONFIGS / 'homing_drive.toml'}'\n[observables]\n"
        "offspring = { for = 'f in genotype, m in genotype, o in genotype', value = 'cube[f,m,o]' }",
    )
    values = ["cutting=0.8", "homing=0.5", "working=0.25", "dF=0.5", "dhF=0.2", "drF=0.1"]
    settings = [word for value in values for word in ("--set", value)]
    clockrace("run", "cube.toml", *MEAN_FIELD, "--until", 1, "--record", "offspring", *settings, "-o", "cube.h5")
    cube = clockrace.arrays("cube.h5")["offspring"][0, 0, 0]
    np.testing.assert_allclose(cube.sum(axis=2), 1)
    WW, WH, HH = 0, 1, 4
    np.testing.assert_allclose(cube[WW, WH, :4], [0.1, 0.7, 0.05, 0.15])
    np.testing.assert_allclose(cube[HH, WW], [0, 0.5, 0, 0, 0.1, 0.04, 0.36, 0, 0, 0], atol=1e-15)


def test_a_drive_spreads_only_if_it_homes(clockrace):
    clockrace("run", CONFIGS / "homing_sweep.toml", "--until", 365, "-o", "sweep.h5")
    drive = clockrace.arrays("sweep.h5")["frequency"][:, 0, -1, 1].reshape(4, 4)
    assert (np.diff(drive, axis=1) > 0).all()
    assert drive[:, 0].max() < 0.2 < 0.9 < drive[-1, -1]


def test_flights_and_trips_each_carry_the_drive_to_other_villages(clockrace):
    def far_village(**values):
        return run(clockrace, "villages", *MEAN_FIELD, "--until", 200, villages=2, **values)["frequency"][0, -1, 1, 1]

    assert far_village(leaving=0, trips=0) == 0
    assert far_village(leaving=0) > 0.001
    assert far_village(trips=0) > 0.01


def test_a_leaped_replicate_replays_but_has_no_events(clockrace):
    model = CONFIGS / "malaria_sis.toml"
    assert "--log-events" in clockrace("run", model, "--log-events", "-o", "out.h5", status=2).stderr
    females = run(clockrace, "malaria_sis", "-n", 20)["females"]
    clockrace("replay", "out.h5", "--replicate", 13, "-o", "one.h5")
    np.testing.assert_array_equal(clockrace.arrays("one.h5")["females"][0, 0], females[13])
