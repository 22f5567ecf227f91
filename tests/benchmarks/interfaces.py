"""Times the workloads through the command line and Python, on one thread, beside their figures from C++.

    benchmark_workloads --keep FOLDER
    PYTHONPATH=build/python python3 tests/benchmarks/interfaces.py build/bin/clockrace FOLDER [PREFIX]...

With many replicates, the time to read and compile the model is taken off, as it is in C++, and the result goes to a
file unless the column says memory. One replicate is all that a user waits for: a whole process on the command line, and
a first call of Model.arrays in Python, which compiles the model. In C++ the model is compiled already.
"""

import argparse
import resource
import subprocess
import time
import tomllib
from collections.abc import Callable
from pathlib import Path

from clockrace import Model

BRIEF = 0.02  # CPU seconds; anything quicker is repeated until it has taken this long


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def timed(work: Callable[[int], object]) -> float:
    """The mean CPU seconds of work(seed), with seeds from 1."""
    start, calls = cpu_seconds(), 0
    while calls == 0 or cpu_seconds() - start < BRIEF:
        calls += 1
        work(calls)
    return (cpu_seconds() - start) / calls


class Case:
    """A workload at one size, as benchmark_workloads left it."""

    def __init__(self, folder: Path) -> None:
        self.model, self.output = folder / "model.toml", folder / "result.h5"
        self.cpp = tomllib.loads((folder / "timing.toml").read_text())

    def command_line(self, program: Path) -> tuple[float, float]:
        """Seconds for many replicates, and for one."""

        def run(replicates: int, seed: int) -> None:
            options = f"-n {replicates} --seed {seed} --threads 1 -q" + " --log-events" * self.cpp["log_events"]
            subprocess.run([program, "run", self.model, "-o", self.output, *options.split()], check=True)
            self.output.unlink()

        load = timed(lambda _: subprocess.run([program, "check", self.model], check=True, stdout=subprocess.DEVNULL))
        return timed(lambda _: run(self.cpp["replicates"], 1)) - load, timed(lambda seed: run(1, seed))

    def python(self) -> tuple[float, float, float]:
        """Seconds for many replicates into a file and into memory, and for one."""
        model = Model.from_file(self.model)
        options = {"threads": 1, "log_events": self.cpp["log_events"], "progress": False}
        many = {"replicates": self.cpp["replicates"], "seed": 1, **options}
        model.explain(replicates=many["replicates"])
        in_file = timed(lambda _: model.run(output=self.output, force=True, **many).close())
        self.output.unlink()
        in_memory = min(timed(lambda _: model.run(**many)) for _ in range(2))  # the first waits for fresh pages
        read = timed(lambda _: Model.from_file(self.model))
        one = timed(lambda seed: Model.from_file(self.model).arrays(replicates=1, seed=seed, **options))
        return in_file, in_memory, one - read


def name_and_size(folder: Path) -> tuple[str, int]:
    name, size = folder.name.rsplit("-", 1)
    return name, int(size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clockrace", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("prefixes", nargs="*")
    arguments = parser.parse_args()
    folders = [timing.parent for timing in arguments.folder.glob("*/timing.toml")]
    folders = [folder for folder in folders if folder.name.startswith(tuple(arguments.prefixes) or "")]
    if not folders:
        parser.error(f"{arguments.folder} has no such workloads; make them with benchmark_workloads --keep")

    warm_up = folders[0] / "result.h5"  # Python imports xarray and h5py at their first use
    Model.from_dict({"places": {"X": 0}, "run": {"until": 1}}).run(output=warm_up, force=True).close()
    warm_up.unlink()

    print(f"{'':28}{'CPU ns per event, many replicates':>36}{'CPU ms, one replicate':>30}")
    print(f"{'workload':19}{'size':>9}{'C++':>9}{'command':>9}{'Python':>9}{'memory':>9}", end="")
    print(f"{'C++':>10}{'command':>10}{'Python':>10}")
    for folder in sorted(folders, key=name_and_size):
        case = Case(folder)
        command_many, command_one = case.command_line(arguments.clockrace.resolve())
        in_file, in_memory, python_one = case.python()
        many = [1e9 * x / case.cpp["events"] for x in (case.cpp["many_seconds"], command_many, in_file, in_memory)]
        one = [1e3 * x for x in (case.cpp["one_seconds"], command_one, python_one)]
        name, size = name_and_size(folder)
        print(f"{name:19}{size:9}", *(f"{x:9.1f}" for x in many), *(f"{x:10.3f}" for x in one), sep="", flush=True)


if __name__ == "__main__":
    main()
