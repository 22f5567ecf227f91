"""The manual's C++ is what the build compiles and runs, its links lead somewhere, and the example studies run."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def test_the_cpp_blocks_are_the_tested_examples():
    blocks = [code for page in PAGES for language, code in FENCED.findall(page.read_text()) if language == "cpp"]
    files = [*ROOT.glob("tests/docs/*.cpp"), ROOT / "tests/io/report_example.hpp"]
    assert set(blocks) == {path.read_text() for path in files}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", FENCED.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("study", sorted(ROOT.glob("configs/**/*.toml")), ids=lambda path: path.name)
def test_an_example_study_runs(clockrace, study):
    clockrace("run", study, "-n", 2, "--seed", 1, "-o", "out.h5")
    assert (clockrace.arrays("out.h5")["outcome/status"] < 2).all()
