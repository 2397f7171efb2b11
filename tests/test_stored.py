"""What a release wrote stays readable. The files of tests/stored are never regenerated."""

import shutil

import jax
import numpy as np
import pytest

import xladiff as api
from tests.support import ROOT, xladiff
from xladiff.fuzz.findings import known_findings

STORED = ROOT / "tests" / "stored"


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """A copy of what was written in format 1, as the working directory."""
    monkeypatch.chdir(shutil.copytree(STORED / "1", tmp_path / "1"))
    return tmp_path / "1"


def flip_a_bit(file):
    data = bytearray(file.read_bytes())
    data[0] ^= 1
    file.write_bytes(data)


def test_cases_pass_and_their_hashes_still_guard_them(stored):
    def statuses():
        results = xladiff("sweep", ".", "-b", "interpreter", "--json").by_name
        return {name: result["status"] for name, result in results.items()}

    assert statuses() == {"finding": "exact", "int64": "exact", "recorded": "exact"}
    flip_a_bit(stored / "recorded/in0.bin")
    flip_a_bit(stored / "finding/want0.bin")
    assert statuses() == {"finding": "differs", "int64": "exact", "recorded": "invalid"}


def test_a_baseline_still_knows_its_cases(stored):
    def changes(*paths):
        outcome = xladiff("sweep", *paths, "--baseline", "sweep.json", "--json")
        return outcome.status, [each["change"] for each in outcome.json["regressions"]]

    assert changes("recorded", "int64") == (0, [])
    flip_a_bit(stored / "recorded/want0.bin")
    shutil.rmtree(stored / "int64")
    assert changes("recorded") == (1, ["was exact, and is differs", "was exact, and is missing"])


@pytest.mark.slow
def test_benchmark_results(stored):
    result = xladiff("bench", "recorded", "--compare", "bench.json", "--iterations", 5, "--json").result
    assert result["earlier_median_latency_us"] == 6.86
    assert result["ratio"] == pytest.approx(result["median_latency_us"] / 6.86, rel=1e-3)


def test_a_finding_is_still_known(stored):
    assert [(each.fault.cause, each.fault.ops) for each in known_findings(stored)] == [
        ("miscompile", {"add"})
    ]


@pytest.mark.slow
@pytest.mark.parametrize("folder", [STORED / "capture-1", STORED / "capture-2"], ids=lambda path: path.name)
def test_a_capture(folder):
    def run(factor):
        @jax.jit
        def step(state):
            return {"w": state["w"] * factor + 1}

        with api.capture(against=folder) as outcome:
            jax.numpy.negative(step(step({"w": np.arange(4, dtype=np.int32)}))["w"])
        return [result.status for result in outcome.results]

    assert xladiff("sweep", folder, "--json").statuses == run(3) == ["exact"] * 2
    with pytest.raises(AssertionError, match="step 0 of step"):
        run(4)
