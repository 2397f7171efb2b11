"""inspect, rewrite, run, devices and tour."""

import json

import numpy as np
import pytest

from tests.support import CASES, JAXLIB, add_case, binary, write, xladiff

CALLS = (
    binary("add")
    + binary("multiply", name="unused")
    + """func.func private @chosen(%a: tensor<4xi32>) -> tensor<4xi32> {
  %0 = call @main(%a, %a) : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  %1 = stablehlo.negate %0 : tensor<4xi32>
  return %1 : tensor<4xi32>
}"""
)


def test_inspect_lists_functions_signatures_and_ops(tmp_path):
    functions = xladiff("inspect", write(tmp_path / "m.mlir", CALLS), "--json").json["functions"]
    assert [each["name"] for each in functions] == ["main", "unused", "chosen"]
    assert functions[0]["inputs"] == ["4xi32", "4xi32"]
    assert functions[2]["ops"] == {"func.call": 1, "stablehlo.negate": 1}


def test_rewrite_makes_the_function_main_and_keeps_its_calls(tmp_path):
    module, rewritten = write(tmp_path / "m.mlir", CALLS), tmp_path / "out.mlir"
    assert xladiff("rewrite", module, "chosen", "-o", rewritten).status == 0
    assert "multiply" not in rewritten.read_text()
    functions = xladiff("inspect", rewritten, "--json").json["functions"]
    assert [each["name"] for each in functions if each["public"]] == ["main"]
    assert xladiff("check", "cpu", rewritten, "main", "4xi32=3", "--", "4xi32=-6").status == 0
    assert xladiff("rewrite", module, "chosen").out == rewritten.read_text()


def test_nothing_is_overwritten_unasked(add, tmp_path):
    assert xladiff("rewrite", add, "main", "-o", add).status == 2
    assert xladiff("devices", "--output", add).status == 2
    assert add.read_text() == binary("add")
    run = ("run", "cpu", add, "main", "4xi32=1", "-o", tmp_path / "out")
    assert [xladiff(*run, "4xi32=2").status, xladiff(*run, "4xi32=5").status] == [0, 2]
    assert np.load(tmp_path / "out" / "out0.npy").tolist() == [3] * 4
    stale, mine = (write(tmp_path / "out" / f"out{number}.npy", "") for number in (1, 2024))
    assert xladiff(*run, "4xi32=5", "--force").status == 0 and mine.exists() and not stale.exists()
    assert np.load(tmp_path / "out" / "out0.npy").tolist() == [6] * 4


@pytest.mark.slow
@pytest.mark.usefixtures("_faulty_backend")
def test_reduce_replaces_only_what_it_wrote(tmp_path):
    def reduce(folder):
        return xladiff("reduce", case, "-b", "faulty+fault=wrong", "-j1", "-o", folder, "--force").status

    case, by_hand, small = add_case(tmp_path / "a", size=1), add_case(tmp_path / "b"), tmp_path / "small"
    assert [reduce(by_hand), reduce(small), reduce(small)] == [2, 0, 0]
    mine = write(small / "in7.bin", "mine")
    assert reduce(small) == 2 and mine.exists() and not (by_hand / "report.md").exists()


def test_rewrite_fixes_dynamic_dimensions():
    module = CASES / "forms" / "export-polymorphic" / "model.jaxexport"
    assert xladiff("rewrite", module, "main", "--shapes", '{"b": 7}', "--json").json["outputs"] == [
        "21xi32",
        "7xi32",
    ]


def test_devices_says_what_is_there(tmp_path):
    outcome = xladiff(
        "devices", "-b", "cpu", "-b", "cuda:99", "--output", tmp_path / "devices.json", "--json"
    )
    cpu, absent = outcome.json["backends"]
    assert (outcome.status, absent["available"], cpu["version"]) == (3, False, JAXLIB)
    assert cpu["architecture"] and {"bf16", "i64", "f8E4M3FN"} <= set(cpu["types"])
    assert json.loads((tmp_path / "devices.json").read_text()) == outcome.json


@pytest.mark.slow
def test_the_tour_does_each_thing():
    outcome = xladiff("tour", "--json")
    steps = outcome.json["steps"]
    assert (outcome.status, [step["exit_status"] for step in steps]) == (0, [0, 0, 0, 1, 1, 0, 0, 2, 3])
    assert "reciprocal" in steps[4]["output"] and "repro.py" in steps[5]["output"]
