"""repro.py runs a program as the backend's spelling says."""

import runpy

import pytest

from tests.support import python, write, xladiff

PRODUCT = """func.func @main(%a: tensor<2xf32>) -> tensor<f32> {
  %0 = stablehlo.dot_general %a, %a, contracting_dims = [0] x [0]
    : (tensor<2xf32>, tensor<2xf32>) -> tensor<f32>
  return %0 : tensor<f32>
}"""


@pytest.mark.slow
def test_it_keeps_eager_and_the_highest_precision(tmp_path):
    """XLA's CPU flushes the subnormal products under every spelling."""
    subject = (write(tmp_path / "m.mlir", PRODUCT), "main", "2xf32=1e-20 1e-20")
    options = ("-b", "cpu+eager+precision=highest", "-o", tmp_path / "small")
    assert xladiff("reduce", *subject, *options, "--", "f32=2e-40").status == 0
    script = tmp_path / "small" / "repro.py"
    assert python("-I", script).out.splitlines()[-1] == "the fault shows"
    assert "run = op_by_op()" in script.read_text()
    ((module, _),) = runpy.run_path(str(script))["MODULES"]
    assert "HIGHEST" in module
