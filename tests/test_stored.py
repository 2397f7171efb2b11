"""What a release wrote stays readable. The files of tests/stored are never regenerated."""

import re
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

import xladiff as api
from tests.support import CASES, ROOT, gate_words, xladiff
from xladiff.fuzz import known_findings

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


def statuses(folder, *options):
    results = xladiff("sweep", folder, "--json", *options).by_name
    return {name: result["status"] for name, result in results.items()}


def test_cases_pass_and_their_hashes_still_guard_them(stored):
    assert statuses(".", "-b", "interpreter") == {"finding": "exact", "int64": "exact", "recorded": "exact"}
    flip_a_bit(stored / "recorded/in0.bin")
    flip_a_bit(stored / "finding/want0.bin")
    flip_a_bit(stored / "int64/want0.bin")
    results = xladiff("sweep", ".", "-b", "interpreter", "--json").by_name
    assert results["recorded"]["status"] == "invalid"
    assert "the inputs have changed" in results["recorded"]["message"]
    for name in ("finding", "int64"):
        assert (results[name]["status"], results[name]["outputs"][0]["mismatches"]) == ("differs", 1)


def test_the_hash_of_a_module_still_guards_it(stored):
    with (stored / "recorded/model.mlir").open("a") as module:
        module.write("// edited\n")
    assert "the module has changed" in xladiff("sweep", "recorded", "--json").result["message"]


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
    def compared():
        return xladiff("bench", "recorded", "--compare", "bench.json", "--iterations", 5, "--json").result

    assert compared()["earlier_median_latency_us"] == 6.86
    # With every stored latency at several seconds, any run is faster.
    file = stored / "bench.json"
    file.write_text(re.sub(r'(_latency_us": [0-9.]+)', r"\1e6", file.read_text()))
    result = compared()
    assert (result["earlier_median_latency_us"], result["change"]) == (6.86e6, "faster")


def test_a_finding_is_still_known(stored):
    assert [(each.fault.cause, each.fault.ops) for each in known_findings(stored)] == [
        ("miscompile", {"add"})
    ]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["capture-1", "capture-2"])
def test_a_capture(name, tmp_path):
    folder = shutil.copytree(STORED / name, tmp_path / name)

    def run(factor=3, start=0):
        @jax.jit
        def step(state):
            return {"w": state["w"] * factor + 1}

        with api.capture(against=folder) as outcome:
            jax.numpy.negative(step(step({"w": np.arange(start, start + 4, dtype=np.int32)}))["w"])
        return [(Path(result.case).name, result.status) for result in outcome.results]

    assert list(statuses(folder).items()) == run() == [("step-0", "exact"), ("step-1", "exact")]
    with pytest.raises(AssertionError, match=r"(?s)step 0 of step.*output 0 \(w\) differs in 3 of 4"):
        run(factor=4)
    with pytest.raises(AssertionError, match=r"no verdict: step \(step 0\) got other inputs.*\(state.w\)"):
        run(start=1)
    # The two steps share this array: it is the golden of the first, and the input of the second.
    flip_a_bit(folder / "arrays/e319e25d079458d2eaeaaa0f.bin")
    assert statuses(folder) == {"step-0": "differs", "step-1": "invalid"}


def test_the_helpers_of_a_capture():
    assert statuses(STORED / "capture-2/helpers") == {"negative-0": "exact"}


@pytest.mark.slow
def test_a_capture_with_the_plain_bytecode_of_jaxlib_0_10(tmp_path):
    """Its dot_general, custom_call and top_k have gained attributes since."""
    assert statuses(STORED / "capture-1-bytecode") == {"large-0": "exact"}
    (module,) = STORED.glob("capture-1-bytecode/arrays/*.module")
    (tmp_path / "cut.mlirbc").write_bytes(module.read_bytes()[:-9])
    outcome = xladiff("inspect", tmp_path / "cut.mlirbc")
    assert outcome.status == 2 and "truncated" in outcome.err and "xladiff rewrite" in outcome.err


def test_bytecode_of_jaxlib_0_10_whose_weights_are_in_an_aligned_section():
    _, *words = gate_words(CASES / "forms/dense-resource")
    outcome = xladiff("check", "--json", "cpu", STORED / "bytecode-0.10/dense-resource.mlirbc", *words)
    assert outcome.statuses == ["exact"]
