"""`unknown` neither passes nor accuses, wherever a verdict goes."""

import json
import sys
from xml.etree import ElementTree

import pytest

from tests.support import write, xladiff

# The logistic map is chaotic: after 200 steps, rounding explains any value and so none.
CHAOS = """func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %r:2 = stablehlo.while(%i = %zero, %y = %x) : tensor<i32>, tensor<f32> cond {
    %n = stablehlo.constant dense<200> : tensor<i32>
    %go = stablehlo.compare LT, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %one = stablehlo.constant dense<1> : tensor<i32>
    %rate = stablehlo.constant dense<3.9> : tensor<f32>
    %next = stablehlo.add %i, %one : tensor<i32>
    %square = stablehlo.multiply %y, %y : tensor<f32>
    %rest = stablehlo.subtract %y, %square : tensor<f32>
    %z = stablehlo.multiply %rate, %rest : tensor<f32>
    stablehlo.return %next, %z : tensor<i32>, tensor<f32>
  }
  return %r#1 : tensor<f32>
}"""


def chaotic_case(folder, golden):
    write(folder / "model.mlir", CHAOS)
    table = f'inputs = ["f32=0.3"]\nexpected = ["f32={golden}"]\n[tolerance]\nallow = ["rounding"]'
    return write(folder / "case.toml", table).parent


@pytest.mark.slow
def test_reports_and_baselines(tmp_path):
    case, junit, page = chaotic_case(tmp_path / "c", 0.5), tmp_path / "junit.xml", tmp_path / "page.html"
    outcome = xladiff("sweep", case, "--json", "--junit", junit, "--html", page)
    assert (outcome.status, outcome.statuses) == (3, ["unknown"])
    assert ElementTree.parse(junit).find(".//error").get("type") == "unknown"
    assert (
        "unknown" in page.read_text() and not xladiff("sweep", case, "--resume", "--json").result["resumed"]
    )
    as_released = outcome.json | {"results": [outcome.result | {"status": "differs"}]}
    baseline = write(tmp_path / "baseline.json", json.dumps(as_released))
    assert xladiff("sweep", case, "--baseline", baseline).status == 0
    nearer = json.dumps(outcome.json).replace('"max_abs_diff": ', '"max_abs_diff": 1e-9, "was": ')
    grown = xladiff("sweep", case, "--baseline", write(baseline, nearer))
    assert grown.status == 3 and "an error that grew" in grown.out


@pytest.mark.slow
def test_bench_neither_passes_nor_fails_its_numerics(tmp_path):
    outcome = xladiff("bench", chaotic_case(tmp_path, 0.5), "--iterations", 5, "--json")
    assert (outcome.status, outcome.result["numerics_passed"]) == (3, None)


@pytest.mark.slow
def test_record_refuses_an_answer_that_it_cannot_clear(tmp_path):
    script = "import numpy as np, sys; np.save(sys.argv[3] + '/out0.npy', np.float32(0.5))"
    command = write(tmp_path / "half.sh", f'#!/bin/sh\nexec {sys.executable} -c "{script}" "$@"\n')
    command.chmod(0o755)
    words = (
        write(tmp_path / "m.mlir", CHAOS),
        "main",
        "f32=0.3",
        "-o",
        tmp_path / "case",
        "--allow",
        "rounding",
    )
    outcome = xladiff("record", *words, "-b", "interpreter", "-b", "reference", "-b", f"command@{command}")
    assert outcome.status in (1, 3) and not (tmp_path / "case").exists()
