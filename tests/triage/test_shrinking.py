"""A reduced finding keeps only what its fault needs."""

import pytest

from tests.support import needs_old_jax, write, xladiff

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


@pytest.mark.slow
@needs_old_jax
def test_the_branch_the_donation_and_the_layout_go(tmp_path):
    module = write(tmp_path / "m.mlir", SHIFT_IN_A_BRANCH)
    values = ("2x3xi4=3", "2x3xi8=1", "i32=0", "--", "2x3xi8=-8")
    assert xladiff("reduce", "-j1", "-o", tmp_path / "small", module, "main", *values).status == 0
    small = (tmp_path / "small" / "model.mlir").read_text()
    assert "shift_left" in small and not any(word in small for word in ("case", "donor", "layout", "2x3"))


BATCHED_GATHER = """
func.func @main(%x: tensor<2x3xi32>, %at: tensor<2x1xi32>) -> tensor<2xi32> {
  %0 = "stablehlo.gather"(%x, %at) {slice_sizes = array<i64: 1, 1>, dimension_numbers = #stablehlo.gather<
    collapsed_slice_dims = [1], operand_batching_dims = [0], start_indices_batching_dims = [0],
    start_index_map = [1], index_vector_dim = 1>} : (tensor<2x3xi32>, tensor<2x1xi32>) -> tensor<2xi32>
  return %0 : tensor<2xi32>
}
"""
BATCHED_SCATTER = """
func.func @main(%x: tensor<2x3xi32>, %at: tensor<2x1xi32>) -> tensor<2x3xi32> {
  %new = stablehlo.constant dense<[70, 80]> : tensor<2xi32>
  %0 = "stablehlo.scatter"(%x, %at, %new) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    stablehlo.return %b : tensor<i32>
  }) {scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [1], input_batching_dims = [0],
    scatter_indices_batching_dims = [0], scatter_dims_to_operand_dims = [1], index_vector_dim = 1>}
    : (tensor<2x3xi32>, tensor<2x1xi32>, tensor<2xi32>) -> tensor<2x3xi32>
  return %0 : tensor<2x3xi32>
}
"""


@pytest.mark.slow
@pytest.mark.usefixtures("_faulty_backend")
@pytest.mark.parametrize(
    ("module", "type", "result"),
    [(BATCHED_GATHER, "2xi32", "30,40"), (BATCHED_SCATTER, "2x3xi32", "10,20,70,80,50,60")],
    ids=["gather", "scatter"],
)
def test_batching_is_spelled_as_indices_that_give_the_same_result(module, type, result, tmp_path):
    """The backend is wrong only where an op gives this very result, so no other rewrite keeps the fault."""
    values = ("2x3xi32=10,20,30,40,50,60", "2x1xi32=2,0", "--", f"{type}={result}")
    options = ("-j1", "-b", f"mutant+fault=one-result+result={result}", "-o", tmp_path / "small")
    assert xladiff("reduce", *options, write(tmp_path / "m.mlir", module), "main", *values).status == 0
    small = (tmp_path / "small" / "model.mlir").read_text()
    assert "tensor<2x2xi32>" in small and "batching_dims" not in small
