"""The example studies, and the models and commands in the manual, do what is said of them."""

import csv
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import brentq

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"(?:`([\w.]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def run(clockrace, name, *options):
    clockrace("run", ROOT / "configs" / f"{name}.toml", "--seed", 1, "-o", "out.h5", "--force", *options)
    return clockrace.arrays("out.h5")


def assert_mean(values, expected):
    assert abs(values.mean() - expected) < 4 * values.std() / np.sqrt(values.size)


def mean_length(D0, D1, alpha, A):
    """Of the MAP/PH/1 queue: level n >= 1 has the probabilities p1 R^(n-1), over the pairs of phases."""
    D0, D1, alpha, A = map(np.atleast_2d, (D0, D1, alpha, A))
    arrivals, stages, exits = np.eye(len(D0)), np.eye(len(A)), -A.sum(axis=1, keepdims=True)
    up, down = np.kron(D1, stages), np.kron(arrivals, exits @ alpha)
    level = np.kron(D0, stages) + np.kron(arrivals, A)
    R = np.zeros_like(up)
    for _ in range(2000):
        R = -(up + R @ R @ down) @ np.linalg.inv(level)
    powers = np.linalg.inv(np.eye(len(R)) - R)
    balance = np.block([[D0, np.kron(D1, alpha)], [np.kron(arrivals, exits), level + R @ down]])
    balance[:, 0] = np.concatenate([np.ones(len(D0)), powers.sum(axis=1)])
    p1 = np.linalg.solve(balance.T, np.eye(len(balance))[0])[len(D0) :]
    return (p1 @ powers @ powers).sum()


def test_the_queues_have_their_matrix_geometric_means(clockrace):
    service = [1.0, 0], [[-2.0, 2], [0, -2]]
    bursty = mean_length([[-1.4, 0.1], [0.05, -0.45]], [[1.3, 0], [0, 0.4]], *service)
    poisson = mean_length(-0.7, 0.7, *service)
    assert np.isclose(poisson, 0.7 + 0.7**2 * 1.5 / (2 * 0.3))  # Pollaczek and Khinchine
    assert bursty > 2 * poisson
    result = run(clockrace, "map_queue")
    assert_mean(result["mean_bursty"][0, :, 2:].mean(axis=1), bursty)
    assert_mean(result["mean_poisson"][0, :, 2:].mean(axis=1), poisson)


def test_gamma_periods_change_the_peak_but_not_the_final_size(clockrace):
    peaked, exponential = (run(clockrace, "sir_gamma", "-n", 300, "--set", f"shape={k}") for k in (4, 1))
    escaping = brentq(lambda s: s - 995 * np.exp(-2.5 * (1 - s / 1000)), 1, 900)
    for result in peaked, exponential:
        final = result["S"][0, :, -1]
        assert abs(final[final < 500].mean() - escaping) < 6
    assert peaked["summary/mean/I"].max() > 1.2 * exponential["summary/mean/I"].max()
    assert peaked["summary/mean/I"].argmax() < exponential["summary/mean/I"].argmax()


def test_more_crews_keep_more_machines_up(clockrace):
    availability = run(clockrace, "fleet", "-n", 500)["summary/mean/availability"][:, -1]
    assert (np.diff(availability) > 0).all()
    assert abs(availability[-1] - 26.59 / (26.59 + 2)) < 0.005  # with no waiting; 26.59 is the mean life


def test_every_call_is_answered_at_once_by_enough_agents(clockrace):
    result = run(clockrace, "call_centre", "-n", 20, "--set", "agents=100")
    assert (result["service_level"][0, :, -1] == 1).all()
    assert not result["mean_wait"].any()
    assert not result["abandoned"].any()


def tally_means(result, name):
    """By scenario, replicate and element."""
    return result[f"tally/{name}/sum"] / result[f"tally/{name}/count"]


def test_the_urgent_wait_least_and_more_doctors_see_more_in_time(clockrace):
    result = run(clockrace, "emergency_department", "-n", 5)
    assert (np.diff(tally_means(result, "wait").mean(axis=1)) > 0).all()
    in_time, gave_up = (tally_means(result, name) for name in ("seen_in_four_hours", "gave_up"))
    assert (np.diff(in_time.mean(axis=1)) > 0).all()
    assert (gave_up > 0).all() and (in_time + gave_up < 1).all()


def test_a_dispatching_rule_changes_the_lateness_but_not_the_load(clockrace):
    result = run(clockrace, "job_shop", "-n", 8, "--until", 2000)
    for machine, hours in enumerate([0.98, 0.975, 0.96]):  # of an average order
        assert_mean(result["utilisation"][:, :, -1, machine], 0.85 * hours)
    assert tally_means(result, "flow_time").mean(axis=1).argmin() == 1
    assert tally_means(result, "late").mean(axis=1).argmax() == 0


def test_the_first_cases_have_negative_binomial_offspring_at_the_profiles_intervals(clockrace):
    result = run(clockrace, "superspreading", "-n", 40, "--until", 11, "--set", "N=1e9", "--set", "seeds=100")
    assert_mean(tally_means(result, "first_offspring"), 2.5)
    assert_mean(result["tally/first_offspring/squares"] / 99, 2.5 + 2.5**2 / 0.2)
    assert_mean(tally_means(result, "first_intervals"), 16 / 3)


def test_the_age_groups_reach_their_final_sizes(clockrace):
    contacts = np.loadtxt(ROOT / "configs/data/age_contacts.csv", delimiter=",", skiprows=1, usecols=(1, 2, 3, 4))
    expected = np.ones(4)
    for _ in range(200):
        expected = 1 - np.exp(-0.035 * 5 * contacts @ expected)
    attack = run(clockrace, "seir_ages", "-n", 100)["attack_rate"][0, :, -1]
    np.testing.assert_allclose(attack[attack[:, 0] > 0.1].mean(axis=0), expected, atol=0.01)


def test_hubs_keep_an_infection_alive_below_the_threshold_of_even_mixing(clockrace):
    degree = 2 * len(np.loadtxt(ROOT / "configs/data/contacts.csv", delimiter=",", skiprows=1)) / 300
    result = run(clockrace, "network_sis", "-n", 40)
    assert result["beta"][1] * degree < 1
    assert result["summary/mean/prevalence"][1, -1] > 0.03


def follow(clockrace, page):
    """Save each named block, run each model, command and script, and find each text in the output just before it."""
    (clockrace.folder / "configs").symlink_to(ROOT / "configs")
    printed = ""
    with_module = {**os.environ, "PYTHONPATH": str(Path(clockrace.path).parents[1] / "python")}
    for name, language, text in BLOCK.findall((ROOT / "docs" / page).read_text()):
        if language == "sh":
            for line in text.splitlines():
                program, *arguments = shlex.split(line, comments=True)
                assert program == "clockrace"
                done = clockrace(*arguments, status=2 if line.endswith("# fails") else 0)
                printed = done.stdout + done.stderr
        elif language == "python":
            subprocess.run([sys.executable, "-c", text], cwd=clockrace.folder, check=True, env=with_module)
        elif language == "text":
            assert text.strip() in printed
        elif language != "cpp":
            assert name, f"this block has no file name above it: {text}"
            clockrace.write(name, text)
            if language == "toml":
                clockrace("run", name, "-n", 1 if "sobol" in text else 20, "--seed", 1, "-o", f"{name}.h5")
                assert clockrace.arrays(f"{name}.h5")["outcome/events"].any()


@pytest.mark.parametrize(
    "page", ["models.md", "indices.md", "tokens.md", "tallies.md", "fitting.md", "studies.md", "architecture.md"]
)
def test_a_page_can_be_followed(clockrace, page):
    follow(clockrace, page)


def test_the_queues_of_the_manual_have_their_known_means(clockrace):
    follow(clockrace, "queues.md")
    result = clockrace.arrays("priority.toml.h5")
    urgent, total = 0.18, 0.6  # loads; with a service time of 1, the mean work left of a job in hand is half the load
    free = np.array([1 - urgent, (1 - urgent) * (1 - total)])
    expected = {
        "at_desk": 1 + total / 2 / free,
        "at_bench": np.array([1, 1 / (1 - urgent)]) + np.array([urgent, total]) / 2 / free,
    }
    for name, stays in expected.items():
        for rank, stay in enumerate(stays):
            assert_mean(tally_means(result, name)[0, :, rank], stay)
    assert (clockrace.arrays("oven.toml.h5")["tally/stay/count"] % 4 == 0).all()


def test_the_tutorial_finds_what_it_says(clockrace):
    follow(clockrace, "tutorial.md")
    final = clockrace.arrays("sir.h5")["R"][0, :, -1]
    assert_mean(final, 535)
    assert_mean(final < 100, 0.4)
    assert abs(final[final > 100].mean() - 890) < 5
    assert clockrace.arrays("lockdown.h5")["outcome/cases"].mean(axis=1).argmin() == 1
    rows = csv.DictReader(clockrace("summary", "causes.h5", "peak", "--format", "csv").stdout.splitlines())
    assert max(rows, key=lambda row: float(row["mean"]))["estimate"] == "total day"


def test_the_stated_limits_are_those_of_the_code():
    stated = (ROOT / "docs/models.md").read_text().partition("## Limits")[2]
    limits = re.findall(r"size_t \w+ = ([\d']+);", (ROOT / "runtime/model/limits.hpp").read_text())
    assert limits
    assert {limit.replace("'", "") for limit in limits} <= set(re.findall(r"\d+", stated.replace(",", "")))
