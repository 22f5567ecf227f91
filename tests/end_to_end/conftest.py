"""Fixtures for tests of the program that the environment variable CLOCKRACE names."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

PATIENCE = 60  # seconds; a limit on hangs, not a measure of speed

SIR = """
[parameters]
beta = 2e-3
gamma = 0.1

[places]
S = 99
I = 1
R = 0

[transitions]
infect = { reaction = "S + I -> 2 I", rate = "beta" }
recover = { reaction = "I -> R", rate = "gamma" }

[observables]
share = "I / 100"

[run]
until = 60
every = 10
"""

# Many events and little output, for runs that must last a while.
BUSY = """
[places]
X = 0

[transitions]
come = { reaction = "-> X", rate = 1e4 }
go = { reaction = "X ->", rate = 100 }

[run]
until = 1
every = 0.5
"""


class Program:
    """Runs clockrace in a folder of its own, which holds sir.toml and busy.toml."""

    def __init__(self, folder):
        self.path = str(Path(os.environ["CLOCKRACE"]).resolve())
        self.folder = folder
        self.started = []
        self.write("sir.toml", SIR)
        self.write("busy.toml", BUSY)

    def __call__(self, *arguments, status=0, under=(), **options):
        """Run to the end, behind the command `under`, and check the exit status unless that is None."""
        command = [*map(str, under), self.path, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=PATIENCE, **options)
        assert status is None or done.returncode == status, done.stderr
        return done

    def start(self, *arguments, under=(), **options):
        command = [*map(str, under), self.path, *map(str, arguments)]
        options = {"stderr": subprocess.PIPE, **options}
        self.started.append(subprocess.Popen(command, cwd=self.folder, text=True, **options))
        return self.started[-1]

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return name

    def arrays(self, name):
        """Every dataset of a result, by path, but for the model's source."""
        found = {}

        def keep(path, item):
            if isinstance(item, h5py.Dataset) and not path.startswith("model-source"):
                found[path] = item[...]

        with h5py.File(self.folder / name) as file:
            file.visititems(keep)
        return found

    def assert_same(self, first, second):
        a, b = self.arrays(first), self.arrays(second)
        assert a.keys() == b.keys()
        for path in a:
            np.testing.assert_array_equal(a[path], b[path], err_msg=path)

    def preloading(self, source):
        """An environment in which the functions of this C source replace the libraries' own."""
        if not shutil.which("cc"):
            pytest.skip("needs a C compiler")
        library = self.folder / "preloaded.so"
        subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=source, text=True, check=True)
        return {**os.environ, "LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}

    def parts(self, output):
        return sorted((self.folder / f"{output}.parts").glob("*.h5"))

    @staticmethod
    def wait_until(condition, pause=0.002):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(pause)


@pytest.fixture
def clockrace(tmp_path):
    program = Program(tmp_path)
    yield program
    for process in program.started:
        process.terminate()
        process.communicate(timeout=PATIENCE)


def unshare(*kinds):
    """The command that runs another in new namespaces. Skips the test where there can be none."""
    command = ["unshare", *([] if os.geteuid() == 0 else ["--map-root-user"]), *kinds]
    if subprocess.run(["env", *command, "true"], capture_output=True).returncode != 0:
        pytest.skip("namespaces are not available")
    return command


@pytest.fixture
def own_mounts():
    return unshare("--mount")


@pytest.fixture
def loopback():
    """A command prefix for a network with nothing but loopback: mpirun and srun listen on every interface they find."""
    # getaddrinfo gives no IPv4 address, not even 127.0.0.1, while that is the only one configured.
    script = "PATH=$PATH:/usr/sbin:/sbin; ip link set lo up && ip address add 127.0.0.2/8 dev lo && echo up && exec cat"
    command = [*unshare("--net"), "sh", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        if holder.stdout.readline() != "up\n":
            pytest.skip("iproute2 is not installed")
        as_root = [] if os.geteuid() == 0 else ["--user", "--preserve-credentials"]
        yield ["nsenter", f"--target={holder.pid}", "--net", *as_root]


def start_until_saved(clockrace, *arguments, **options):
    process = clockrace.start(*arguments, "-o", "out.h5", **options)
    clockrace.wait_until(lambda: clockrace.parts("out.h5") or process.poll() is not None)
    return process


def assert_resumes(clockrace, study, **options):
    clockrace(*study, "--resume", "-o", "out.h5", **options)
    clockrace(*study, "--force", "-o", "unbroken.h5")
    clockrace.assert_same("out.h5", "unbroken.h5")
    assert not (clockrace.folder / "out.h5.parts").exists()


def make_shards(clockrace, study, count, stem="shard"):
    names = [f"{stem}{index}.h5" for index in range(count)]
    for index, name in enumerate(names):
        clockrace(*study, "--shard", f"{index}/{count}", "-o", name)
    return names


@pytest.fixture
def mpirun(clockrace, loopback):
    if not shutil.which("mpirun") or not list(Path(clockrace.path).parents[1].glob("lib/clockrace/*mpi*")):
        pytest.skip("needs Open MPI")
    options = "--allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader"
    options += " --mca oob_tcp_if_include lo"
    return lambda ranks: [*loopback, "mpirun", *options.split(), "-n", ranks]
