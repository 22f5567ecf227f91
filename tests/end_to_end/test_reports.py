"""The summary, export, plot and replay commands, against NumPy on the same file, and the manual's examples of them."""

import csv
import html
import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
from scipy import stats

ROOT = Path(__file__).parents[2]
LABELS = ["<b>&amp;</b>", '=1+1,"x"', "é"]

TOWNS = f"""
[sets]
town = {json.dumps(LABELS, ensure_ascii=False)}
age = "1..2"
[parameters]
n = 1
size = {{ draw = "uniform(low=1, high=2)" }}
[places]
N = {{ for = "i in town, a in age" }}
[transitions]
arrive = {{ for = "i in town, a in age", reaction = "-> N[i, a]", rate = "n * a" }}
[observables]
load = "size * sum(N)"
[sweep]
grid = {{ n = [1, 2] }}
[run]
until = 3
every = 1
stop = "sum(N) >= 30"
"""

POISSON = """
[parameters]
a = 1
b = 1
[places]
X = 0
[transitions]
arrive = { reaction = "-> X", rate = "a * b" }
[run]
until = 2
every = 1
"""

FRAGILE = POISSON.replace('rate = "a * b"', 'hazard = "if(X < 4, 1, -1)"')


def run(clockrace, model, *arguments, status=0):
    clockrace("run", clockrace.write("m.toml", model), "--seed", 1, "-o", "out.h5", *arguments, status=status)
    return clockrace.arrays("out.h5")


def summary(clockrace, *arguments):
    return json.loads(clockrace("summary", "out.h5", "--format", "json", *arguments).stdout)


def export(clockrace, *arguments, file="out.h5"):
    return list(csv.DictReader(io.StringIO(clockrace("export", file, *arguments).stdout)))


def assert_mean(row, values, is_share=False):
    error = values.std(ddof=1) / np.sqrt(values.size)
    margin = stats.t.ppf(0.975, values.size - 1) * error
    interval = [values.mean() - margin, values.mean() + margin]
    if is_share or set(values) == {0, 1}:
        interval = stats.binomtest(int(values.sum()), values.size).proportion_ci()
    elif np.ptp(values) == 0:
        interval = [None, None]
    wanted = [values.size, values.mean(), error, *interval]
    assert [row[key] for key in ("n", "mean", "se", "ci_low", "ci_high")] == pytest.approx(wanted, rel=1e-8, abs=1e-12)


def assert_describes(row, values):
    assert_mean(row, values)
    wanted = [values.std(ddof=1), *np.quantile(values, [0.025, 0.5, 0.975])]
    assert [row[key] for key in ("sd", "q2.5", "q50", "q97.5")] == pytest.approx(wanted, rel=1e-10, abs=1e-12)


@pytest.mark.parametrize("replicates", [40, 60000])
def test_summary_agrees_with_numpy(clockrace, replicates):
    data = run(clockrace, TOWNS, "-n", replicates)
    rows = summary(clockrace)
    assert len(rows) == 2 * (4 * 6 + 4 + 3)
    for row in rows:
        name, scenario = row["name"], row["scenario"]
        assert row["n_"] == scenario + 1
        stopped = data["outcome/status"][scenario] == 1
        if name == "N":
            assert_describes(row, data["N"][scenario, :, row["time"], LABELS.index(row["town"]), int(row["age"]) - 1])
        elif name == "load":
            assert_describes(row, data["load"][scenario, :, row["time"]])
        elif name == "size":
            assert_describes(row, data["size"][scenario])
        elif name == "stop_time":
            assert_describes(row, data["outcome/end_time"][scenario][stopped])
        else:
            assert_mean(row, stopped.astype(float), is_share=True)


def test_selection_and_paired_differences(clockrace):
    data = run(clockrace, TOWNS, "-n", 200)
    rows = summary(clockrace, "N", "--index", "town=é", "--index", "age=2", "--time", "1..2", "--versus", "n=1")
    assert [(row["scenario"], row["time"], row["estimate"]) for row in rows] == [(1, t, "difference") for t in (1, 2)]
    for row in rows:
        assert_describes(row, data["N"][1, :, row["time"], 2, 1] - data["N"][0, :, row["time"], 2, 1])
    table = clockrace("summary", "out.h5", "load", "--time", "last", "--scenario", 1).stdout.splitlines()
    assert float(dict(zip(*map(str.split, table), strict=True))["mean"]) == pytest.approx(
        data["load"][1, :, 3].mean(), 1e-5
    )
    for arguments, cause in [
        (["lode"], "did you mean 'load'"),
        (["--time", "1.4"], "the nearest is 1"),
        (["--index", "age=3"], "'3' is not in the set 'age'"),
        (["--scenario", "2"], "numbered from 0 to 1"),
        (["--quantiles", "50"], "between 0 and 1"),
    ]:
        done = clockrace("summary", "out.h5", *arguments, status=2)
        assert cause in done.stderr and not done.stdout


def test_failed_replicates_are_left_out(clockrace):
    data = run(clockrace, FRAGILE, "-n", 300, "--keep-going", status=1)
    kept = data["outcome/status"][0] < 2
    assert 0 < kept.sum() < 300
    assert_describes(summary(clockrace, "--time", 1)[0], data["X"][0, kept, 1])
    assert f"{300 - kept.sum()} failed" in clockrace("summary", "out.h5").stderr
    assert [row["value"] == "" for row in export(clockrace, "--time", 2)] == list(~kept)
    done = clockrace("replay", "out.h5", "--replicate", np.argmin(kept), "-o", "one.h5", status=1)
    assert "arrive" in done.stderr and len(export(clockrace, "--events", file="one.h5")) == 4 + 1


def test_summary_only(clockrace):
    data = run(clockrace, POISSON, "-n", 100, "--summary-only")
    row = summary(clockrace, "--time", "last")[0]
    assert (row["mean"], row["sd"], row["q50"]) == (data["summary/mean/X"][0, 2], data["summary/sd/X"][0, 2], None)
    assert "no paths" in clockrace("export", "out.h5", status=2).stderr
    clockrace("plot", "out.h5", "-o", "out.svg")
    assert "standard deviation" in (clockrace.folder / "out.svg").read_text()


def test_weighted_estimates(clockrace):
    data = run(clockrace, POISSON + "stop = 'X >= 6'\n[proposal]\na = 3", "-n", 5000)
    x, weight = data["X"][0, :, 2], np.exp(data["outcome/log_weight"][0])
    stopped, end_time = data["outcome/status"][0] == 1, data["outcome/end_time"][0]
    value, probability, stop_time = summary(clockrace, "--time", 2)
    assert_mean(value, weight * x)
    assert value["q50"] == next(v for v in np.unique(x) if weight[x <= v].sum() >= weight.sum() / 2)
    assert_mean(probability, weight * stopped)
    assert abs(probability["mean"] - stats.poisson.sf(5, 2)) < 4 * probability["se"]
    assert stop_time["mean"] == pytest.approx(np.average(end_time[stopped], weights=weight[stopped]))


def test_gradients(clockrace):
    data = run(clockrace, POISSON, "-n", 5000, "--score", "a")
    gradient = summary(clockrace, "--time", 2)[1]
    assert gradient["estimate"] == "d/d a"
    assert gradient["mean"] == pytest.approx(np.cov(data["X"][0, :, 2], data["outcome/score_a"][0])[0, 1])
    assert abs(gradient["mean"] - 2) < 4 * gradient["se"]


def test_rare_event_probability(clockrace):
    data = run(clockrace, POISSON + "[splitting]\nimportance = 'X'\nlevels = [3, 5, 7]\ncopies = 3", "-n", 2000)
    (row,) = summary(clockrace)
    assert_mean(row, data["outcome/reached"][0])
    clockrace("plot", "out.h5", "-o", "out.html")
    assert "<td>reached</td>" in (clockrace.folder / "out.html").read_text()


def test_export_agrees_with_numpy(clockrace):
    data = run(clockrace, TOWNS, "-n", 5, "--log-events")
    rows = export(clockrace, "--verbatim")
    assert [float(row["value"]) for row in rows] == [*data["N"].ravel(), *data["load"].ravel()]
    keys = [tuple(row[key] for key in ("scenario", "replicate", "time", "town", "age")) for row in rows]
    assert keys[: data["N"].size] == [
        (*map(str, i[:3]), LABELS[i[3]], str(i[4] + 1)) for i in np.ndindex(data["N"].shape)
    ]
    assert {row["town"] for row in export(clockrace, "N")} == {LABELS[0], "'" + LABELS[1], LABELS[2]}

    outcomes = export(clockrace, "--outcomes", "--replicate", "1..3")
    for column, array in [("size", "size"), ("status", "outcome/status"), ("end_time", "outcome/end_time")]:
        assert [float(row[column]) for row in outcomes] == list(data[array][:, 1:4].ravel())

    times = {"arrive": list(data["events/time"]), "(end)": list(data["outcome/end_time"].ravel())}
    log = export(clockrace, "--events")
    assert {name: [float(row["time"]) for row in log if row["transition"] == name] for name in times} == times
    events = export(
        clockrace, "--events", "arrive", "--scenario", 1, "--replicate", 2, "--time", "..1", "--index", "age=2"
    )
    assert [sum(row["index_1"].lstrip("'") == town for row in events) for town in LABELS] == list(
        data["N"][1, 2, 1, :, 1]
    )


def test_an_output_is_never_replaced_unasked(clockrace):
    run(clockrace, POISSON, "-n", 3)
    clockrace.write("kept.csv", "mine")
    assert "--force" in clockrace("export", "out.h5", "-o", "kept.csv", status=2).stderr
    clockrace("export", "out.h5", "Y", "-o", "kept.csv", "--force", status=2)
    assert (clockrace.folder / "kept.csv").read_text() == "mine"
    for command in (["export", "--format", "csv"], ["replay", "--replicate", 0]):
        assert "the result itself" in clockrace(*command, "out.h5", "-o", "out.h5", "--force", status=2).stderr
    assert not list(clockrace.folder.glob("*.draft"))


def test_bad_files_are_named(clockrace):
    run(clockrace, POISSON, "-n", 50)
    whole = (clockrace.folder / "out.h5").read_bytes()
    (clockrace.folder / "cut.h5").write_bytes(whole[: len(whole) // 2])
    with h5py.File(clockrace.folder / "out.h5") as file:
        at = file["X"].id.get_chunk_info(0).byte_offset + 9
    (clockrace.folder / "flipped.h5").write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
    (clockrace.folder / "newer.h5").write_bytes(whole)
    with h5py.File(clockrace.folder / "newer.h5", "r+") as file:
        file.attrs["format_version"] = np.uint64(99)
    h5py.File(clockrace.folder / "foreign.h5", "w").close()
    clockrace("run", "m.toml", "-n", 10, "--seed", 1, "--shard", "0/2", "-o", "shard.h5")
    causes = {"cut.h5": "truncated", "flipped.h5": "checksum", "newer.h5": "newer", "foreign.h5": "did not write it"}
    for name, cause in {
        **causes,
        "shard.h5": "merge",
        "m.toml": "not a whole clockrace result",
        "none.h5": "no such",
    }.items():
        error = clockrace("summary", name, status=2).stderr
        assert name in error and cause in error


RING = """
[sets]
node = "0..299"
next = { of = ["node", "node"], file = "ring.csv" }
[parameters]
a = 1
b = 1
[places]
X = { for = "i in node", initial = 2 }
[transitions]
hop = { for = "(i, j) in next", reaction = "X[i] -> X[j]", delay = "gamma(shape=2, rate=a * b)" }
[sweep]
grid = { b = [1, 2] }
[run]
until = 2
every = 1
"""


@pytest.mark.parametrize(
    "model, options",
    [(TOWNS, []), (RING, ["--set", "a=2"]), (POISSON + "[sweep]\ngrid = { a = [900, 1000] }", ["--method", "tau"])],
    ids=["lanes", "sparse", "leaping"],
)
def test_replay_matches_the_stored_replicate(clockrace, model, options):
    clockrace.write("ring.csv", "from,to\n" + "".join(f"{i},{(i + 1) % 300}\n" for i in range(300)))
    data = run(clockrace, model, "-n", 70, *options)
    for name in ("m.toml", "ring.csv"):
        (clockrace.folder / name).unlink()
    clockrace("replay", "out.h5", "--scenario", 1, "--replicate", 66, "-o", "one.h5")
    one = clockrace.arrays("one.h5")
    for name in {"N", "load", "size", "X", "outcome/end_time", "outcome/events"} & data.keys():
        np.testing.assert_array_equal(one[name][0, 0], data[name][1, 66])
    if "tau" not in options:
        assert one["events/time"].size == data["outcome/events"][1, 66]
    assert (list(one["scenario"]), list(one["replicate"])) == ([1], [66])
    for table in ("--verbatim", "--outcomes", "--events")[: 2 if "tau" in options else 3]:
        rows = csv.DictReader(io.StringIO(clockrace("export", "one.h5", table, "--replicate", 66).stdout))
        assert {(row["scenario"], row["replicate"]) for row in rows} == {("1", "66")}
    clockrace("replay", "one.h5", "--replicate", 66, "-o", "again.h5")
    assert "from 66 to 66" in clockrace("replay", "one.h5", "--replicate", 0, "-o", "other.h5", status=2).stderr


def test_a_replay_that_differs_is_not_written(clockrace):
    run(clockrace, TOWNS, "-n", 3)
    with h5py.File(clockrace.folder / "out.h5", "r+") as file:
        file.attrs["seed"] = np.uint64(2)
    assert (
        "differs" in clockrace("replay", "out.h5", "--scenario", 0, "--replicate", 0, "-o", "one.h5", status=1).stderr
    )
    assert not (clockrace.folder / "one.h5").exists()


def svg_of(clockrace, *arguments):
    clockrace("plot", "out.h5", "-o", "out.svg", "--force", *arguments)
    return ElementTree.parse(clockrace.folder / "out.svg").getroot()


def test_the_median_is_drawn_where_the_axis_says(clockrace):
    data = run(clockrace, POISSON, "-n", 101, "--set", "a=20")
    svg = svg_of(clockrace)
    ticks = {float(text.text): float(text.get("y")) - 4 for text in svg.iterfind(".//{*}text[@text-anchor='end']")}
    median = svg.find(".//{*}g/{*}path[@stroke-width='2']").get("d").replace("h0", "")
    heights = [float(point.split()[1]) for point in re.split("[ML]", median)[1:]]
    assert heights == pytest.approx(
        np.interp(np.median(data["X"][0], axis=0), list(ticks), list(ticks.values())), abs=0.2
    )


@pytest.mark.parametrize(
    "sweep, panels, cells",
    [
        ("grid = { a = [1, 10, 100] }", 1, 0),
        ("grid = { a = [1, 2, 3, 4, 5], b = [1, 2, 3, 4, 5, 6] }", 1, 30),
        ("sobol = { points = 16, ranges = { a = [1, 2], b = [1, 2] } }", 2, 0),
    ],
)
def test_sweep_figures(clockrace, sweep, panels, cells):
    run(clockrace, f"{POISSON}[sweep]\n{sweep}", "-n", 5)
    svg = svg_of(clockrace, "--figure", "sweep")
    assert len(svg.findall("{*}g")) == panels
    assert sum(float(rect.get("width")) > 20 for rect in svg.iterfind("{*}g/{*}rect")) == cells


# Runs in a page that frames the report, which itself may run no script.
INSPECTION = """<iframe src="out.html" width="1200" height="900"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, all = (selector, root = page) => [...root.querySelectorAll(selector)];
  const box = (element) => element.getBoundingClientRect();
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
  const inside = (a, b) => a.left >= b.left && a.right <= b.right && a.top >= b.top && a.bottom <= b.bottom;
  document.querySelector("pre").textContent = JSON.stringify({
    headings: all("h2").map((heading) => heading.textContent),
    titles: all(".panel > text:first-child").map((title) => title.textContent),
    foreign: all("b, script, img, link").length,
    blank: all(".panel").filter((panel) => !all(".series", panel).some((series) => box(series).width > 50)).length,
    clipped: all("text, .series").filter((part) => !inside(box(part), box(part.closest("svg")))).length,
    colliding: all("svg").flatMap((svg) => all("text", svg).filter(
      (a, i, texts) => texts.slice(i + 1).some((b) => meet(box(a), box(b)))).map((text) => text.textContent)),
  });
};
</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_the_report_in_a_browser(clockrace):
    run(clockrace, TOWNS + "# </pre><script>alert(1)</script>", "-n", 200)
    clockrace("plot", "out.h5", "-o", "out.html")
    page = clockrace.folder / clockrace.write("inspect.html", INSPECTION)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    flags += "--disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
    command = ["chromium", *flags.split(), f"--user-data-dir={clockrace.folder / 'profile'}", page.as_uri()]
    command += ["--no-sandbox"] if os.geteuid() == 0 else []
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    seen = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", shown)[1]))
    assert seen["headings"] == ["Outcomes", "Sweep", "Paths", "Final values", "Estimates", "How it was run"]
    assert {f"N[{label}, 2]" for label in LABELS} < set(seen["titles"])
    assert (seen["foreign"], seen["blank"], seen["clipped"], seen["colliding"]) == (0, 0, 0, [])


def examples(language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / "docs/analysis.md").read_text(), re.DOTALL)


@pytest.mark.parametrize("language, interpreter", [("python", sys.executable), ("r", "Rscript")])
def test_the_manual(clockrace, language, interpreter):
    if not shutil.which(interpreter):
        pytest.skip("R is not installed")
    clockrace.write("epidemic.toml", examples("toml")[0])
    for line in "".join(examples("sh")).splitlines():
        clockrace(*shlex.split(line)[1:])
    script = clockrace.write("example", examples(language)[0])
    done = subprocess.run([interpreter, script], cwd=clockrace.folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    data = clockrace.arrays("epidemic.h5")
    final_size = data["R"][1, :, 100].mean()
    assert list(map(float, done.stdout.split())) == pytest.approx(
        [final_size, data["outcome/end_time"].max(), final_size]
    )


def test_the_manuals_cpp_is_what_the_unit_tests_compile():
    assert examples("cpp") == [(ROOT / "tests/io/report_example.hpp").read_text()]


def test_a_file_ending_that_names_no_format_is_refused(clockrace):
    run(clockrace, POISSON, "-n", 2)
    assert "--format" in clockrace("export", "out.h5", "-o", "paths.xlsx", status=2).stderr
    clockrace("summary", "out.h5", "-o", "MEANS.CSV")
    assert (clockrace.folder / "MEANS.CSV").read_text().startswith("name,")
