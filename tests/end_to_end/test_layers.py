"""Includes point one way: io -> runtime -> systems -> components."""

import graphlib
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LAYERS = ["components", "systems", "runtime", "io"]
INCLUDE = re.compile(r'^\s*#\s*(?:include|define\s+HWY_TARGET_INCLUDE)\s*[<"](.+?)[>"]', re.MULTILINE)
OUTSIDE = re.compile(r"hdf5|H5|mpi\.h|sbml/|toml\+\+|CLI/|pybind11/|isa-l")  # libraries for the io layer alone


def forbidden(layer, text):
    """The includes in `text` that a file of `layer` may not have."""
    above = tuple(f"clockrace/{name}/" for name in LAYERS[LAYERS.index(layer) + 1 :])
    return [
        name
        for name in INCLUDE.findall(text)
        if name.startswith(above) or ".." in name or (layer != "io" and OUTSIDE.match(name))
    ]


@pytest.mark.parametrize("layer", LAYERS)
def test_no_layer_includes_one_above_it(layer):
    found = {path: forbidden(layer, path.read_text()) for path in (ROOT / layer).rglob("*.[ch]pp")}
    assert found
    assert {path: names for path, names in found.items() if names} == {}


@pytest.mark.parametrize("name", ["<clockrace/runtime/compile.hpp>", '"../io/model/csv.hpp"', "<hdf5.h>", "<mpi.h>"])
def test_a_planted_include_is_found(name):
    assert forbidden("systems", f"#include <clockrace/components/law.hpp>\n#include {name}\n") == [name[1:-1]]


def folder_cycle(files):
    """Folders that include one another in a ring, if any. `files` has the text of each path from the root."""
    included = {}
    for path, text in files.items():
        folders = {
            Path(name).parent.relative_to("clockrace")
            for name in INCLUDE.findall(text)
            if name.startswith("clockrace/")
        }
        included.setdefault(path.parent, set()).update(folders - {path.parent})
    try:
        graphlib.TopologicalSorter(included).prepare()
    except graphlib.CycleError as error:
        return [str(folder) for folder in error.args[1]]
    return []


@pytest.mark.parametrize("layer", LAYERS)
def test_no_folders_include_one_another(layer):
    assert folder_cycle({path.relative_to(ROOT): path.read_text() for path in (ROOT / layer).rglob("*.[ch]pp")}) == []


def test_a_planted_cycle_is_found():
    files = {Path(f"io/{a}/x.cpp"): f"#include <clockrace/io/{b}/y.hpp>" for a, b in ("ab", "bc", "ca", "da")}
    assert set(folder_cycle(files)) == {"io/a", "io/b", "io/c"}


def test_the_context_links_neither_hdf5_nor_mpi():
    def libraries(program):
        path = Path(os.environ["CLOCKRACE"]).with_name(program)
        return subprocess.run(["ldd", path], capture_output=True, text=True, check=True).stdout

    assert not re.search("libhdf5|libmpi", libraries("example_context_fleet"))
    assert "libhdf5" in libraries("example_user_model")


def declared_types(text):
    """The qualified names of the types that a file defines at namespace scope, outside unnamed namespaces."""
    namespaces = []
    for line in text.splitlines():
        if opened := re.match(r"namespace ?([\w:]*) \{", line):
            namespaces.append(opened[1])
        elif line.startswith("}  // namespace") and namespaces:
            namespaces.pop()
        elif (found := re.match(r"(?:struct|class|enum class|enum) (\w+)(?: final)? [{:]", line)) and all(namespaces):
            yield "::".join([*namespaces, found[1]])


def test_no_two_types_share_a_name():
    """The linker would merge their members without a word."""
    homes = {}
    for path in (path for layer in LAYERS for path in (ROOT / layer).rglob("*.[ch]pp")):
        for name in declared_types(path.read_text()):
            homes.setdefault(name, []).append(str(path.relative_to(ROOT)))
    assert "clockrace::Net" in homes
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
