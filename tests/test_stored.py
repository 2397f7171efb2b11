"""What a release wrote stays readable. The files of tests/stored are never regenerated."""

import pytest

from tests.support import ROOT, xladiff
from xladiff.fuzz.findings import known_findings

FORMATS = sorted((ROOT / "tests" / "stored").iterdir())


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
