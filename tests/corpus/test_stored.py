"""What a release wrote stays readable. The files of tests/stored are never regenerated."""

import jax
import numpy as np
import pytest

import xladiff as api
from tests.support import ROOT, xladiff
from xladiff.fuzz.findings import known_findings

STORED = ROOT / "tests" / "stored"
FORMATS = sorted(STORED.glob("[0-9]*"))


@pytest.fixture(params=FORMATS, ids=lambda path: path.name)
def stored(request, monkeypatch):
    monkeypatch.chdir(request.param)
    return request.param


def test_cases_and_goldens(stored):
    assert xladiff("sweep", ".", "-b", "interpreter", "--json").statuses == ["exact"] * 3


def test_a_baseline(stored):
    outcome = xladiff("sweep", "recorded", "int64", "--baseline", "sweep.json", "--json")
    assert (outcome.status, outcome.json["regressions"]) == (0, [])


def test_benchmark_results(stored):
    result = xladiff("bench", "recorded", "--compare", "bench.json", "--iterations", 5, "--json").result
    assert result["earlier_median_latency_us"] > 0


def test_a_finding_is_still_known(stored):
    assert [(each.fault.cause, each.fault.ops) for each in known_findings(stored)] == [
        ("miscompile", {"add"})
    ]


@pytest.mark.parametrize("folder", sorted(STORED.glob("capture-*")), ids=lambda path: path.name)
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
