"""Donation and layouts reach XLA, and the user's values stay row-major and untouched."""

import itertools

import jax
import numpy as np
import pytest

import xladiff as api
from tests.support import CASES, IREE, forget_executables, gate_words, write, xladiff
from xladiff.backends import open_backend
from xladiff.base import element_named
from xladiff.mlir import load
from xladiff.model import CPU, Source

SIX = "2x3xi32=1 2 3 4 5 6"
NEGATED = "2x3xi32=-1 -2 -3 -4 -5 -6"
T = "tensor<2x3xi32>"
BOTH = f"""func.func @f(%t: tuple<tensor<i32>, tensor<i32>>, %k: !stablehlo.token,
    %a: {T} {{tf.aliasing_output = 2 : i32, mhlo.layout_mode = "{{0,1}}"}})
    -> (!stablehlo.token, tuple<tensor<i32>, tensor<i32>>, {T} {{mhlo.layout_mode = "{{0,1}}"}}) {{
  %0 = stablehlo.negate %a : {T}
  return %k, %t, %0 : !stablehlo.token, tuple<tensor<i32>, tensor<i32>>, {T}
}}"""
HLO = """HloModule m, input_output_alias={ {1}: (1, {1}, may-alias) }, buffer_donor={ (0, {}) },
  entry_computation_layout={(s32[], (s32[], s32[2,3]{0,1}))->((s32[], s32[]), s32[2,3]{0,1})}
ENTRY e {
  a = s32[] parameter(0)
  p = (s32[], s32[2,3]{0,1}) parameter(1)
  b = s32[] get-tuple-element(p), index=0
  c = s32[2,3]{0,1} get-tuple-element(p), index=1
  ROOT t = ((s32[], s32[]), s32[2,3]{0,1}) tuple(tuple(a, b), negate(c))
}"""


@pytest.mark.parametrize(("text", "function"), [(BOTH, "f"), (HLO, "main")], ids=["stablehlo", "hlo"])
def test_xla_compiles_them_though_tuples_are_taken_apart(tmp_path, text, function):
    module = write(tmp_path / "model", text)
    backend = f"cpu+xla_dump_to={tmp_path}/dump"
    values = "i32=7", "i32=8", SIX, "--", "i32=7", "i32=8", NEGATED
    assert xladiff("check", backend, module, function, "--repeat", "3", *values).status == 0
    headers = [path.read_text().partition("\n")[0] for path in tmp_path.glob("dump/*after_optimizations.txt")]
    (header,) = [header for header in headers if "s32[]" in header]
    assert "{2}: (2, {}, may-alias)" in header and header.count("s32[2,3]{0,1}") == 2


@pytest.mark.parametrize("backend", ["interpreter", "reference", "cpu+eager", IREE])
def test_other_backends_run_them(tmp_path, backend):
    values = "i32=7", "i32=8", SIX, "--", "i32=7", "i32=8", NEGATED
    assert xladiff("check", backend, write(tmp_path / "m.mlir", BOTH), "f", *values).status == 0


def test_an_exported_function_donates_the_right_argument(tmp_path):
    x = np.arange(4, dtype=np.int32)
    jitted = jax.jit(lambda unused, a, b: a - b, donate_argnums=2)
    module = tmp_path / "f.export"
    module.write_bytes(jax.export.export(jitted, platforms=["cpu", "cuda"])(x, x, x).serialize())
    signature = xladiff("rewrite", module, "main").out.partition("@main(")[2].partition(")")[0]
    assert ["aliasing" in each or "donor" in each for each in signature.split("%")[1:]] == [
        False,
        False,
        True,
    ]
    assert api.check(module, x, 3 * x, x, expected=[2 * x], repeat=2)


def test_the_donated_buffer_is_really_written_over():
    program = load(Source.of_file(CASES / "forms/donated-buffers/model.mlir"), "cpu")
    executable = open_backend(CPU, 0).compile(program, CPU)
    inputs = [np.arange(4, dtype=np.int32), np.ones(4, np.int32)]
    buffers = executable._put(list(inputs))
    addresses = [buffer.unsafe_buffer_pointer() for buffer in buffers]
    assert [output.unsafe_buffer_pointer() for output in executable._loaded.execute(buffers)] == addresses
    assert inputs[0].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("name", ["f64", "i1", "bf16", "i4", "complex<f32>"])
def test_values_are_row_major_in_every_layout(name):
    assert_row_major_in_every_layout(name, "cpu")


def assert_row_major_in_every_layout(name, backend):
    type = f"tensor<2x3x4x{name}>"
    orders = [",".join(map(str, order)) for order in itertools.permutations(range(3))]
    laid_out = [f'{type} {{mhlo.layout_mode = "{{{order}}}"}}' for order in orders]
    arguments = ", ".join(f"%a{at}: {each}" for at, each in enumerate(laid_out))
    body = f"return {', '.join(f'%a{at}' for at in range(6))} : {', '.join([type] * 6)}"
    text = f"func.func @main({arguments}) -> ({', '.join(laid_out[1:] + laid_out[:1])}) {{ {body} }}"
    arrays = list(np.random.default_rng(0).integers(0, 7 if name != "i1" else 2, (6, 2, 3, 4)))
    arrays = [array.astype(element_named(name).dtype) for array in arrays]
    assert api.check(text.encode(), *arrays, expected=arrays, backend=backend).status == "exact"


def test_they_are_cached_timed_and_never_packed(tmp_path):
    cases = [CASES / "forms" / name for name in ("donated-buffers", "layout-mode")]
    words = "sweep", *cases, "--pack", "4", "-j1", "--cache-dir", tmp_path, "--repeat", "2", "--json"
    results = []
    for _ in range(2):
        forget_executables(tmp_path / "evicting")
        results += xladiff(*words).json["results"]
    assert {(result["status"], result["packed"]) for result in results} == {("exact", False)}
    assert results[2]["cached"]
    assert xladiff("bench", *gate_words(cases[0])[:-3], "--iterations", "5").status == 0
