"""`explain --releases`. No test here reaches an index: uv works offline, on wheels that the tests make."""

import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support import CASES, JAXLIB, OTHER_PYTHON, add_case, needs_other_jax, write, xladiff
from xladiff.model import Status, Verdict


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


@pytest.mark.slow
def test_releases_are_listed_whatever_python_they_need_and_installed_whole(wheels, tmp_path):
    wheels("jax", "0.1")
    for version in ("0.9.0", "0.10.1", "0.12.0"):
        wheels("jaxlib", version)
    wheels("jaxlib", "0.11.0", ">=3.99")
    outcome = xladiff("explain", add_case(tmp_path / "case"), "--releases", "0.10..0.11.5", "--json")
    results = {each["release"]: each for each in outcome.json["releases"]["results"]}
    assert list(results) == ["0.10.0", "0.10.1", "0.11.0", "0.11.5"]
    assert "3.99" in results["0.11.0"]["message"]
    assert [path.name for path in (tmp_path / "releases").iterdir()] == ["jaxlib-0.10.1-cpu"]


@pytest.mark.slow
def test_bisection_names_each_change_past_a_release_that_cannot_run(wheels, tmp_path, monkeypatch):
    """The environments are empty folders, and the run of the case in each is replaced by a verdict."""
    statuses = [Status.DIFFERS] * 21 + [Status.CRASH] * 30 + [Status.UNAVAILABLE] + [Status.EXACT] * 12
    for minor in range(len(statuses)):
        write(tmp_path / "releases" / f"jaxlib-0.{minor}.0-cpu" / "bin" / "python", "")

    def verdict_there(session, prepared, backend, repeat):
        minor = int(re.search(r"jaxlib-0\.([0-9]+)", str(backend))[1])
        return Verdict("case", str(backend), statuses[minor])

    monkeypatch.setattr("xladiff.checking.releases.history.check_prepared", verdict_there)
    found = xladiff("explain", add_case(tmp_path / "case"), "--releases", "0.0..0.63", "--json").json[
        "releases"
    ]
    assert found["changes"] == [
        {"change": "changes", "release": "0.21.0", "previous": "0.20.0", "between": []},
        {"change": "goes", "release": "0.52.0", "previous": "0.50.0", "between": ["0.51.0"]},
    ]
    assert len(found["results"]) <= 15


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
