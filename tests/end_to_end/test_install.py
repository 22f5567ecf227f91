"""The package that CPack makes, used outside the source tree."""

import os
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import h5py
import pytest

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ["CLOCKRACE"]).resolve().parents[1]

pytestmark = pytest.mark.skipif(
    "CLOCKRACE_SANITIZE:STRING=\n" not in (BUILD / "CMakeCache.txt").read_text(), reason="needs a plain build"
)


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder, cwd=folder)
    (archive,) = folder.glob("*.tar.gz")
    run("tar", "-xf", archive, cwd=folder)
    return folder / archive.name.removesuffix(".tar.gz")


def test_the_program_runs_the_example_study(prefix, tmp_path):
    study = prefix / "share/clockrace/configs/sir.toml"
    run(prefix / "bin/clockrace", "run", study, "-n", "100", "-o", "sir.h5", cwd=tmp_path)
    with h5py.File(tmp_path / "sir.h5") as file:
        assert file["I"].shape == (1, 100, 251)
    plug_ins = "lib/clockrace/*.so"
    assert [path.name for path in prefix.glob(plug_ins)] == [path.name for path in BUILD.glob(plug_ins)]


def test_the_program_has_the_wheels_version(prefix):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert run(prefix / "bin/clockrace", "--version", cwd=prefix) == f"clockrace {version}\n"


def test_the_manuals_headers_are_installed_and_leave_the_engines_names_free(prefix, tmp_path):
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    includes = sorted(f"#include {name}\n" for name in set(re.findall(r"<clockrace/[\w/]+\.hpp>", manual)))
    own = "using namespace clockrace;\nstruct Row {}; struct State {}; struct Net {}; int none;\n"
    (tmp_path / "all.cpp").write_text("".join(includes) + own + "Row row; State state; Net net; int* x = &none;\n")
    cache = (BUILD / "CMakeCache.txt").read_text()
    compiler = re.search("CMAKE_CXX_COMPILER:.*=(.*)", cache)[1]
    run(compiler, "-std=c++20", "-fsyntax-only", f"-I{prefix}/include", "all.cpp", cwd=tmp_path)
    assert not (prefix / "include/clockrace/runtime/drivers").exists()


@pytest.mark.parametrize(
    "layer, example, options",
    [
        ("runtime", "context_fleet", ["-DCMAKE_DISABLE_FIND_PACKAGE_HDF5=ON", "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON"]),
        ("io", "user_model", []),
    ],
)
def test_the_manuals_project_finds_the_library(prefix, tmp_path, layer, example, options):
    (project,) = re.findall("```cmake\n(.*?)```", (ROOT / "docs/installing.md").read_text(), re.DOTALL)
    (tmp_path / "CMakeLists.txt").write_text(project.replace("runtime", layer))
    shutil.copy(ROOT / f"tests/docs/{example}.cpp", tmp_path / "study.cpp")
    run("cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", *options, cwd=tmp_path)
    run("cmake", "--build", "build", cwd=tmp_path)
    run(tmp_path / "build/study", cwd=tmp_path)
