"""Threads take turns with HDF5, which is thread-safe only in some builds."""

import re
import subprocess

from test_python import _core, python

# Ends the process if two threads are in these functions at once. Each has at most six arguments, all whole numbers.
OVERLAP_DETECTOR = """
#include <dlfcn.h>
#include <unistd.h>
static _Atomic int threads;
static _Thread_local int depth;
#define WATCH(name) long name(long a, long b, long c, long d, long e, long f) { \\
  if (depth++ == 0 && threads++ > 0) write(2, "overlap in " #name, sizeof #name + 10), _exit(1); \\
  usleep(100); \\
  long (*real)(long, long, long, long, long, long) = dlsym(dlopen(LIBRARY, RTLD_LAZY), #name); \\
  const long result = real(a, b, c, d, e, f); \\
  if (--depth == 0) --threads; \\
  return result; }
WATCH(H5Fcreate) WATCH(H5Fopen) WATCH(H5Dopen2) WATCH(H5Aread) WATCH(H5Awrite) WATCH(H5Idec_ref)
WATCH(H5Dwrite_chunk) WATCH(H5Dread_chunk) WATCH(H5Dread) WATCH(H5Oopen) WATCH(H5Lexists)
"""

STUDIES = """
from concurrent.futures import ThreadPoolExecutor
from clockrace import Model

model = Model.from_file("sir.toml")

def study(index):
    name = f"{index}.h5"
    for _ in range(2):
        result = model.run(replicates=50, seed=1, log_events=True, output=name, resume=True)
    return result["I"].values.sum(), model.likelihood(name)().sum().item()

with ThreadPoolExecutor(4) as pool:
    print(len(set(pool.map(study, range(8)))))
"""


def test_no_two_threads_are_in_hdf5_at_once(clockrace):
    libraries = subprocess.check_output(["ldd", _core.__file__], text=True)
    library = re.search(r"libhdf5(?:_serial)?\.so\S* => (\S+)", libraries)[1]
    environment = clockrace.preloading(f'#define LIBRARY "{library}"\n{OVERLAP_DETECTOR}')
    assert python(STUDIES, cwd=clockrace.folder, LD_PRELOAD=environment["LD_PRELOAD"]).strip() == "1"
