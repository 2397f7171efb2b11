"""`explain --releases`. No test here reaches an index: uv works offline, on wheels that the tests make."""

import subprocess
import sys
import zipfile
from functools import cache
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import CASES, JAXLIB, OTHER_PYTHON, add_case, needs_other_jax, write, xladiff
from xladiff.base.errors import Unavailable
from xladiff.checking.releases.bisection import find_changes
from xladiff.checking.releases.environments import Environments, published


@given(st.integers(0, 40), st.integers(0, 40), st.integers(0, 5), st.sets(st.integers(0, 85), max_size=4))
def test_bisection_finds_each_change_past_what_cannot_run(differing, crashing, passing, broken):
    outcomes = ["differs"] * differing + ["crash"] * crashing + ["passes"] * passing
    outcome = cache(lambda at: None if at in broken else outcomes[at])
    running = [at for at in range(len(outcomes)) if at not in broken]
    neighbours = pairwise(running)
    assert find_changes(range(len(outcomes)), outcome) == [
        (a, b) for a, b in neighbours if outcomes[a] != outcomes[b]
    ]
    assert outcome.cache_info().currsize <= 16 + len(broken)


@pytest.fixture
def wheels(tmp_path, monkeypatch):
    """Empty packages, as all that uv can see."""
    for name, value in {
        "UV_OFFLINE": "1",
        "UV_PYTHON_DOWNLOADS": "never",
        "XLADIFF_CACHE_DIR": tmp_path,
    }.items():
        monkeypatch.setenv(name, str(value))
    folder = write(
        tmp_path / "wheels" / "uv.toml", f"no-index = true\nfind-links = ['{tmp_path}/wheels']"
    ).parent
    monkeypatch.setenv("UV_CONFIG_FILE", str(folder / "uv.toml"))

    def add(name, version, pythons=">=3.11"):
        with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            about = f"{name}-{version}.dist-info"
            facts = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nRequires-Python: {pythons}\n"
            wheel.writestr(f"{about}/METADATA", facts)
            wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
            wheel.writestr(f"{about}/RECORD", "")

    return add


def test_releases_are_listed_whatever_python_they_need_and_installed_whole(wheels, tmp_path):
    wheels("jax", "0.1")
    for version, pythons in {
        "0.9.0": ">=3.11",
        "0.10.1": ">=3.11",
        "0.11.0": ">=3.99",
        "0.12.0": ">=3.11",
    }.items():
        wheels("jaxlib", version, pythons)
    assert published((0, 1, 0), (0, 11, 5)) == [(0, 9, 0), (0, 10, 1), (0, 11, 0)]
    environments = Environments(tmp_path / "releases", "cpu")
    environments.make((0, 10, 1))
    with pytest.raises(Unavailable, match=r"3\.99"):
        environments.make((0, 11, 0))
    assert [path.name for path in environments.root.iterdir()] == ["jaxlib-0.10.1-cpu"]
    assert environments.kept() == [(0, 10, 1)]


@needs_other_jax
def test_it_names_the_release_in_which_a_fault_goes(wheels, tmp_path):
    asking = [OTHER_PYTHON, "-c", "import jaxlib.version as v; print(v.__version__)"]
    other = subprocess.check_output(asking, text=True).strip()
    (tmp_path / "releases").mkdir()
    for version, program in ((JAXLIB, sys.executable), (other, OTHER_PYTHON)):
        (tmp_path / "releases" / f"jaxlib-{version}-cpu").symlink_to(Path(program).parents[1])
    if {JAXLIB, other} != {"0.10.2", "0.12.1"}:
        pytest.skip("needs jax 0.10.2 and 0.12.1")
    wheels("jaxlib", "0.11.0")
    words = ("explain", CASES / "bugs" / "max-of-clamp", "--releases", "0.10.2..0.12.1", "--seconds", 0.01)
    found = xladiff(*words, "--json").json["releases"]
    assert found["changes"] == [
        {"change": "goes", "release": "0.12.1", "previous": "0.10.2", "between": ["0.11.0"]}
    ]
    assert [each["status"] for each in found["results"]] == ["differs", "unavailable", "exact"]
    out = xladiff(*words).out
    assert "the fault goes in jaxlib 0.12.1, or already in 0.11.0\ncould not run: 0.11.0" in out


def test_releases_that_cannot_be_run_give_no_verdict(wheels, tmp_path):
    outcome = xladiff("explain", add_case(tmp_path / "case"), "--releases", "0.1..0.2")
    assert outcome.status == 3 and "could not run: 0.1.0, 0.2.0" in outcome.out


@pytest.mark.parametrize(
    "words", ["0.10.2", "0.12..0.10", "a..b", "0.1..0.2 -biree", "0.1..0.2 -bcpu@python"]
)
def test_a_bad_range_or_backend(words, wheels, tmp_path):
    assert xladiff("explain", add_case(tmp_path / "case"), "--releases", *words.split()).status == 2
