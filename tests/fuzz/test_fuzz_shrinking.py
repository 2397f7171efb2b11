"""A reduced finding keeps only what its fault needs."""

from types import SimpleNamespace

import pytest

from tests.support import needs_old_jax, write, xladiff
from xladiff.base.compare.outputs import identical
from xladiff.fuzz.conditions import conditions_of
from xladiff.fuzz.generator import Steering, generate
from xladiff.oracle import evaluate
from xladiff.triage.shrinking.attributes import _batch_as_index

SHIFT_IN_A_BRANCH = """
func.func @main(%x: tensor<2x3xi4> {jax.buffer_donor = true}, %y: tensor<2x3xi8> {mhlo.layout_mode = "{0,1}"},
                %which: tensor<i32>) -> (tensor<2x3xi8>) {
  %three = stablehlo.constant dense<3> : tensor<2x3xi4>
  %wide = "stablehlo.case"(%which) ({
    %shifted = stablehlo.shift_left %x, %three : tensor<2x3xi4>
    %converted = stablehlo.convert %shifted : (tensor<2x3xi4>) -> tensor<2x3xi8>
    stablehlo.return %converted : tensor<2x3xi8>
  }, {
    stablehlo.return %y : tensor<2x3xi8>
  }) : (tensor<i32>) -> tensor<2x3xi8>
  return %wide : tensor<2x3xi8>
}
"""


@needs_old_jax
def test_the_branch_the_donation_and_the_layout_go(tmp_path):
    module = write(tmp_path / "m.mlir", SHIFT_IN_A_BRANCH)
    values = ("2x3xi4=3", "2x3xi8=1", "i32=0", "--", "2x3xi8=-8")
    assert xladiff("reduce", "-j1", "-o", tmp_path / "small", module, "main", *values).status == 0
    small = (tmp_path / "small" / "model.mlir").read_text()
    assert "shift_left" in small and not any(word in small for word in ("case", "donor", "layout", "2x3"))


@pytest.mark.parametrize("kind", ["gather", "scatter"])
def test_batching_spelled_as_indices_gives_the_same_result(kind):
    checked = 0
    for index in range(60):
        testcase = generate(3, index, Steering(frozenset([kind]))).testcase
        known = evaluate(testcase.graph, testcase.inputs).values
        search = SimpleNamespace(testcase=testcase, best=SimpleNamespace(known=known))
        for op in (op for op in testcase.main.ops if op.kind == kind):
            for plain in _batch_as_index(search, op):
                assert f"{kind}:batched" not in conditions_of(plain)
                assert identical(evaluate(plain.graph, plain.inputs).outputs, [known[x] for x in op.results])
                checked += 1
    assert checked >= 3
