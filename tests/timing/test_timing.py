"""bench and tune. No test here depends on how fast the machine is."""

import json
from datetime import datetime

import pytest

from tests.support import CASES, IREE, add_case, binary, gate_words, write, xladiff
from xladiff.model import Status, Verdict
from xladiff.timing import Candidate, Latency, Tuning

BRIEF = ("--iterations", 7, "--json")


@pytest.mark.slow
def test_a_result_has_its_figures_and_is_saved_whole(tmp_path):
    outcome = xladiff("bench", CASES / "forms" / "int8-mlp", "--output", tmp_path / "bench.json", *BRIEF)
    result = outcome.result
    assert (outcome.status, result["numerics_passed"], result["max_abs_diff"]) == (0, True, 0)
    assert (result["dtype"], result["num_iters"], result["shape_params"]) == ("i8", 7, None)
    latencies = [result[f"{name}_latency_us"] for name in ("min", "median", "p90", "p99", "max")]
    assert latencies[0] > 0 and latencies == sorted(latencies)
    assert "dot_general" in result["ops"] and result["platform_arch"]
    assert min(result["tflops"], result["bandwidth_gb_s"], result["compile_time_ms"]) > 0
    assert datetime.fromisoformat(result["timestamp"]).tzinfo
    assert json.loads((tmp_path / "bench.json").read_text()) == outcome.json


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["interpreter", "cpu+eager", IREE])
def test_a_backend_with_no_cost_model(backend, tmp_path):
    result = xladiff("bench", add_case(tmp_path), "-b", backend, *BRIEF).result
    assert (result["numerics_passed"], result["tflops"], result["bandwidth_gb_s"]) == (True, None, None)


def test_with_no_golden_the_numerics_are_not_called_passed(add):
    outcome = xladiff("bench", add, "main", *BRIEF)
    assert (outcome.status, outcome.result["numerics_passed"]) == (0, None)
    assert (
        xladiff("bench", add, "main", "--reference", "interpreter", *BRIEF).result["numerics_passed"] is True
    )
    assert xladiff("bench", add, "main", "4xi32=1", "4xi32=1", *BRIEF, "--", "4xi32=3").status == 1


def test_compare_matches_by_case_backend_and_shapes(tmp_path):
    write(add_case(tmp_path / "case") / "model.mlir", binary("add", "?xi32"))
    earlier = xladiff("bench", tmp_path / "case", "--shapes", '{"n": 3}', *BRIEF).json
    earlier["results"][0] |= {key: 1e9 for key in earlier["results"][0] if key.endswith("_us")}
    options = (
        "--shapes",
        '[{"n": 3}, {"n": 4}]',
        "--compare",
        write(tmp_path / "old.json", json.dumps(earlier)),
    )
    matched, new = xladiff("bench", tmp_path / "case", *options, *BRIEF).json["results"]
    assert (matched["change"], new["change"]) == ("faster", None)
    assert matched["ratio"] == pytest.approx(matched["median_latency_us"] / 1e9, rel=1e-3)
    assert "x faster" in xladiff("bench", tmp_path / "case", *options, "--iterations", 7).out


def test_bad_input_to_bench(tmp_path):
    case = add_case(tmp_path / "case")
    sweep = write(tmp_path / "sweep.json", xladiff("sweep", case, "--json").out)
    assert xladiff("bench", case, "--compare", sweep).status == 2
    assert xladiff("bench", case, "-k", "nothing").status == 2
    assert xladiff("bench", case, tmp_path / "missing").status == 2
    assert xladiff("bench", case, "-b", "cuda:99").status == 3


def spread(median, width):
    return Latency.of([1e-6 * median * (1 + width * step / 10) for step in range(-10, 11)])


@pytest.mark.parametrize(
    ("before", "after", "change"),
    [
        (spread(1000, 0.02), spread(1300, 0.02), "slower"),
        (spread(1300, 0.02), spread(1000, 0.02), "faster"),
        (spread(1000, 0.5), spread(1300, 0.5), "noise"),
        (spread(1000, 0.001), spread(1030, 0.001), "noise"),
        (spread(5, 0.01), spread(10, 0.01), "noise"),
        (Latency.of([1.0]), Latency.of([2.0]), "noise"),
    ],
)
def test_a_change_is_told_from_noise(before, after, change):
    assert after.change_from(before) == change


def test_the_best_is_the_fastest_that_keeps_the_bits_beyond_noise():
    def candidate(name, status, speedup, change):
        return Candidate(Verdict("case", name, status), spread(1000 / speedup, 0.01), speedup, change)

    baseline = candidate("plain", Status.EXACT, 1, None)
    lucky, good = candidate("lucky", Status.EXACT, 3, "noise"), candidate("good", Status.EXACT, 2, "faster")
    loose, poor = (
        candidate("loose", Status.DIFFERS, 4, "faster"),
        candidate("poor", Status.DIFFERS, 1.5, "faster"),
    )
    tuning = Tuning(baseline, (lucky, good, loose, poor))
    assert (tuning.best, tuning.faster_inexact) == (good, [loose])
    assert Tuning(baseline, (lucky, loose)).best is baseline


def test_tune_sees_that_fast_min_max_loses_a_nan(tmp_path):
    module = write(tmp_path / "m.mlir", binary("maximum", "2xf32"))
    outcome = xladiff("tune", module, "main", "2xf32=nan 1", "2xf32=1 nan", *BRIEF)
    statuses = {result["backend"]: result["status"] for result in outcome.json["results"]}
    assert (outcome.status, statuses["cpu+xla_cpu_enable_fast_min_max=true"]) == (0, "differs")
    assert outcome.json["best"] == "cpu" or statuses[outcome.json["best"]] == "exact"


def test_tune_fails_a_wrong_baseline_and_names_what_is_right():
    words = (*BRIEF, *gate_words(CASES / "bugs" / "divide-by-constant"))
    outcome = xladiff("tune", "--option", "xla_disable_hlo_passes=algsimp", *words)
    assert (outcome.status, outcome.json["best"]) == (1, "cpu+xla_disable_hlo_passes=algsimp")
    assert xladiff("tune", "--option", "xla_no_such_option=1", *words).status == 2
