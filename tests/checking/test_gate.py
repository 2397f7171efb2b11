"""check and xla_run.py."""

import os
import pickle
import shutil
import signal

import numpy as np
import pytest

from tests.support import (
    CASES,
    JAXLIB,
    ROOT,
    binary,
    cases_in,
    gate_words,
    identity,
    is_gone,
    python,
    started,
    table_of,
    wait_for,
    write,
    xladiff,
)

ONES = ("4xi32=1", "4xi32=1")


@pytest.mark.parametrize("name", cases_in("forms"))
def test_each_form_passes_until_a_bit_of_its_golden_is_flipped(name, tmp_path):
    case = shutil.copytree(CASES / "forms" / name, tmp_path / name)
    assert xladiff("check", "cpu", *gate_words(case)).status == 0
    golden = case / table_of(case)["expected"][-1].partition("@")[2]
    data = bytearray(golden.read_bytes())
    data[-1] ^= 1
    golden.write_bytes(data)
    assert xladiff("check", "cpu", *gate_words(case)).status == 1


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("hlo-elided-constant", "elided"),
        ("host-callback", "host callback"),
        ("linalg-dialect", "not StableHLO"),
        ("truncated-bytecode", "truncated"),
        ("unknown-custom-call", "acme_fused_attention"),
    ],
)
def test_a_module_that_cannot_run_is_refused_with_its_cause(name, words):
    outcome = xladiff("check", "cpu", *gate_words(CASES / "refuse" / name))
    assert (outcome.status, outcome.out) == (2, "")
    assert words in outcome.err


@pytest.mark.parametrize(
    "name", [n for n in cases_in("bugs") if f"wrong-on:xla-{JAXLIB}" in table_of(CASES / "bugs" / n)["tags"]]
)
def test_a_known_bug_is_caught(name):
    assert xladiff("check", "cpu", *gate_words(CASES / "bugs" / name)).status == 1


def test_a_difference_is_reported_with_values_bits_and_a_next_step(add):
    words = (add, "main", *ONES, "--", "4xi32=2 2 6 2")
    outcome = xladiff("check", "cpu", *words)
    assert outcome.status == 1
    for piece in ("1 of 4", "[2]", "got 2", "0x00000002", "expected 6", "0x00000006", "xladiff explain"):
        assert piece in outcome.out
    (output,) = xladiff("check", "--json", "cpu", *words).result["outputs"]
    assert (output["elements"], output["mismatches"], output["max_abs_diff"]) == (4, 1, 4)


def test_json_stays_valid_with_nan(tmp_path):
    module = write(tmp_path / "m.mlir", identity("2xf32"))
    outcome = xladiff("check", "--json", "cpu", module, "main", "2xf32=nan inf", "--", "2xf32=1 0")
    assert (outcome.status, outcome.json["schema"], outcome.result["status"]) == (1, 1, "differs")


def test_a_pass_by_tolerance_is_not_called_exact(tmp_path):
    words = ("cpu", write(tmp_path / "m.mlir", identity("f32")), "main", "f32=0x3f800002", "--", "f32=1")
    assert xladiff("check", "--json", "--ulp", 2, *words).statuses == ["within-tolerance"]
    assert xladiff("check", "--ulp", 1, *words).status == 1


@pytest.mark.parametrize("expected", [["4xi32=2", "4xi32=2"], ["2x2xi32=2"], ["3xi32=2"], ["4xf32=2.5"]])
def test_another_count_shape_or_value_differs(expected, add):
    assert xladiff("check", "cpu", add, "main", *ONES, "--", *expected).status == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("main 4xi32=1 -- 4xi32=2", "takes 2 inputs"),
        ("main 4xi32=1 4xf32=1 -- 4xi32=2", "is 4xf32, but @main takes 4xi32"),
        ("main 4xi32=1 2x2xi32=1 -- 4xi32=2", "is 2x2xi32, but @main takes 4xi32"),
        ("main 4xi32=1 4xi32=@{}/short.bin -- 4xi32=2", "short.bin has 15 bytes"),
        ("main 4xi32=1 {}/missing.npy -- 4xi32=2", "missing.npy: no such file"),
        ("main 4xi32=1 {}/cut.npy -- 4xi32=2", "cut.npy: it is truncated"),
        ("main 4xi32=1 {}/objects.npy -- 4xi32=2", "objects.npy: it holds pickled objects"),
        ("main 4xi32=1 {}/pickle.npy -- 4xi32=2", "pickle.npy: it is a pickle"),
        ("main 4xi32=1 4xi32=1 -- {}/short.bin", "short.bin has 15 bytes"),
        ("main 4xi32=1 4xi32=1 -- {}", "is a folder"),
        ("mian 4xi32=1 4xi32=1 -- 4xi32=2", "main"),
        ("main 4xi32=1 4xi32=1 4xi32=2", "--"),
        ("main 4xi32=1 4xi32=1 --", "nothing to compare"),
        ("main 4xi32=1 4xi32=1 --timeout 0 -- 4xi32=2", "--timeout"),
        ("main 4xi32=1 4xi32=1 --atol nan -- 4xi32=2", "atol"),
    ],
)
def test_bad_input_gets_one_message(words, message, add, tmp_path):
    (tmp_path / "short.bin").write_bytes(bytes(15))
    np.save(tmp_path / "cut.npy", np.ones(4, np.int32))
    os.truncate(tmp_path / "cut.npy", 130)
    np.save(tmp_path / "objects.npy", np.array([{}] * 4), allow_pickle=True)
    (tmp_path / "pickle.npy").write_bytes(pickle.dumps([1]))
    outcome = xladiff("check", "cpu", add, *(word.format(tmp_path) for word in words.split()))
    assert (outcome.status, outcome.out, outcome.err.count("error:")) == (2, "", 1)
    assert message in outcome.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_module_as_editors_save_it(encoding, tmp_path):
    module = tmp_path / "Modèle 1.MLIR"
    module.write_text("// déjà vu\n" + binary("add"), encoding=encoding, newline="\r\n")
    assert xladiff("check", "cpu", module, "main", *ONES, "--", "4xi32=2").status == 0


@pytest.mark.parametrize("text", ["", "hello", binary("add")[:70], "module {" * 100_000])
def test_a_broken_module_is_named(text, tmp_path):
    outcome = xladiff("check", "cpu", write(tmp_path / "broken.mlir", text), "main", *ONES, "--", "4xi32=2")
    assert outcome.status == 2
    assert "broken.mlir" in outcome.err


@pytest.mark.parametrize("backend", ["cuda:99", "cpu:7", "cpuu", "cpu@/no/such/python"])
def test_an_absent_backend_gives_no_verdict(backend, add):
    outcome = xladiff("check", "--json", backend, add, "main", *ONES, "--", "4xi32=2")
    assert (outcome.status, outcome.statuses) == (3, ["unavailable"])


def test_an_option_reaches_xla():
    words = gate_words(CASES / "bugs" / "divide-by-constant")
    assert xladiff("check", "cpu", *words).status == 1
    assert xladiff("check", "cpu+xla_disable_hlo_passes=algsimp", *words).status == 0
    assert xladiff("check", "cpu+xla_no_such_option=1", *words).status == 2


def test_maximum_keeps_a_nan_as_under_jit(tmp_path):
    module = write(tmp_path / "m.mlir", binary("maximum", "2xf32"))
    words = (module, "main", "2xf32=nan 1", "2xf32=1 nan", "--allow", "nan-payload", "--", "2xf32=nan")
    assert xladiff("check", "cpu", *words).status == 0


def test_a_program_that_never_returns_times_out():
    outcome = xladiff("check", "--json", "--timeout", 1, "cpu", *gate_words(CASES / "bugs" / "never-returns"))
    assert (outcome.status, outcome.statuses) == (3, ["timeout"])


@pytest.mark.slow
def test_the_script_runs_isolated_from_a_bare_copy(add, tmp_path):
    shutil.copytree(ROOT / "xladiff", tmp_path / "copy" / "xladiff")
    script = shutil.copy(ROOT / "xla_run.py", tmp_path / "copy")
    write(tmp_path / "numpy.py", "raise SystemExit('the working directory was on the path')")
    statuses = [
        python("-I", script, "cpu", add.name, "main", *ONES, *tail, cwd=tmp_path).status
        for tail in (["--", "4xi32=2"], ["--", "4xi32=3"], ["4xi32=2"])
    ]
    assert statuses == [0, 1, 2]


@pytest.mark.slow
def test_the_parent_imports_nothing_optional(add):
    words = ["check", "cpu", str(add), "main", *ONES, "--", "4xi32=2"]
    script = f"""import sys
from xladiff.cli.app import invoke
assert invoke({words}) == 0 and invoke(["--help"]) == 0
print(sorted({{"jax", "jaxlib", "rich", "jinja2", "safetensors", "distributed"}} & set(sys.modules)))"""
    assert python("-c", script, cwd=ROOT).out.splitlines()[-1] == "[]"


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda n: n.name)
def test_a_signal_leaves_no_process(number):
    with started("check", "cpu", *gate_words(CASES / "bugs" / "never-returns")) as gate:
        wait_for(lambda: any(child.num_threads() > 8 for child in gate.children(recursive=True)))
        children = gate.children(recursive=True)
        gate.send_signal(number)
        assert "Traceback" not in gate.communicate(timeout=30)[1]
        assert gate.returncode == (-number if number == signal.SIGKILL else 128 + number)
        wait_for(lambda: all(map(is_gone, children)), 10)


def test_large_inputs(tmp_path):
    a, b = np.random.default_rng(0).integers(0, 1 << 30, (2, 5 << 20), np.int32)
    np.savez(tmp_path / "in.npz", a, b)
    np.save(tmp_path / "want.npy", a - b)
    module = write(tmp_path / "m.mlir", binary("subtract", f"{a.size}xi32"))
    assert (
        xladiff("check", "cpu", module, "main", tmp_path / "in.npz", "--", tmp_path / "want.npy").status == 0
    )


@pytest.mark.slow
def test_a_module_with_large_weights(tmp_path):
    weights = np.random.default_rng(0).integers(0, 256, 33 << 20, np.uint8)
    type = f"tensor<{weights.size}xui8>"
    text = f"""func.func @main(%at: tensor<i32>) -> tensor<2xui8> {{
      %w = stablehlo.constant dense<"0x{weights.tobytes().hex()}"> : {type}
      %0 = stablehlo.dynamic_slice %w, %at, sizes = [2] : ({type}, tensor<i32>) -> tensor<2xui8>
      return %0 : tensor<2xui8>
    }}"""
    words = (f"i32={weights.size - 2}", "--", f"2xui8={weights[-2]} {weights[-1]}")
    assert xladiff("check", "cpu", write(tmp_path / "m.mlir", text), "main", *words).status == 0
