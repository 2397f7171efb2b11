"""Right results that lie at the edges of the spec pass, and wrong ones beside them do not."""

from dataclasses import replace

import numpy as np
import pytest
from jax import lax
from jaxlib.mlir.dialects import stablehlo

import xladiff
from tests.ops.support import graph_of, judged, op_on, results_of
from xladiff.base import ELEMENTS, element_named
from xladiff.ir import TOTAL_ORDER, DotDimensions, DotSide, direction
from xladiff.ops import Builder, scalars

F32, I32 = np.finfo(np.float32), element_named("i32")
SMALL_FLOATS = [each for each in ELEMENTS if each.kind == "float" and each.bits <= 8]


def in_total_order(way, *operands):
    return op_on("compare", operands, {"comparison_direction": direction(way), "compare_type": TOTAL_ORDER})


@pytest.mark.parametrize(
    ("dtype", "exponent", "mantissa"), [("f4", 8, 7), ("f4", 11, 7), ("f2", 5, 2), ("f8", 11, 3)]
)
def test_reduce_precision_overflows_where_it_rounds_past_the_largest_number(dtype, exponent, mantissa):
    x = np.array([np.finfo(dtype).min, np.finfo(dtype).max], dtype)
    widths = {"exponent_bits": f"{exponent} : i32", "mantissa_bits": f"{mantissa} : i32"}
    op = op_on("reduce_precision", [x], widths)
    assert results_of(op, [x])[0].tolist() == [-np.inf, np.inf]
    assert judged(op, [x], np.array([-np.inf, np.inf], dtype)) == "within"
    assert judged(op, [x], x) == "beyond"


@pytest.mark.parametrize("element", SMALL_FLOATS, ids=str)
def test_the_total_order_of_a_small_float_is_that_of_its_numbers(element):
    every = np.arange(1 << element.bits, dtype=np.uint8).view(element.dtype)
    x = np.random.default_rng(0).permutation(every[~np.isnan(every.astype("f8"))])
    top, _ = results_of(op_on("chlo.top_k", [x], {"k": len(x)}), [x])
    assert top.astype("f8").tolist() == sorted(x.astype("f8"), reverse=True)
    pair = [top[1:], top[:-1]]
    assert judged(in_total_order("LT", *pair), pair, np.ones(len(x) - 1, bool)) == "within"


@pytest.mark.parametrize(
    ("element", "first", "second", "right"),
    [
        ("f8E4M3FNUZ", 0x80, 0x40, [False, True]),  # its one NaN has no sign, so it may lie at either end
        ("f8E5M2", 0x7D, 0x7E, [False, True]),  # NaNs of one sign may be the same once they are widened
        ("f8E5M2", 0xFE, 0x7E, [True]),
        ("f8E4M3FN", 0x7F, 0x7E, [False]),
        ("f8E4M3FN", 0xFF, 0xFE, [True]),
        ("f8E8M0FNU", 0xFF, 0xFE, [False]),
    ],
)
def test_where_a_nan_lies_in_the_order(element, first, second, right):
    pair = [np.array([bits], np.uint8).view(element_named(element).dtype) for bits in (first, second)]
    op = in_total_order("LT", *pair)
    assert [each for each in (False, True) if judged(op, pair, np.array([each])) == "within"] == right


@pytest.mark.parametrize(
    ("is_stable", "arithmetic", "verdict"),
    [(False, "cpu", "within"), (True, "cpu", "beyond"), (False, "interpreter", "beyond")],
)
def test_subnormals_tie_only_where_they_are_flushed(is_stable, arithmetic, verdict):
    operands = [np.array([2, 1e-41, 2e-41, 3e-41, 1], "f4"), np.arange(5, dtype="i4")]
    region, arguments = Builder(), scalars([element_named("f32")] * 2 + [I32] * 2)
    comparator = region.block(arguments, [region.compare("LT", *arguments[:2])])
    op = op_on("sort", operands, {"dimension": 0, "is_stable": is_stable}, [comparator])
    assert judged(op, operands, *(x[[3, 1, 2, 4, 0]] for x in operands), arithmetic=arithmetic) == verdict
    assert judged(op, operands, *(x[[1, 2, 3, 0, 4]] for x in operands), arithmetic=arithmetic) == "beyond"


def test_an_unstable_top_k_may_give_any_of_equal_elements():
    x, values = np.array([3, 1, 5, 3, 3], "f4"), np.array([5, 3], "f4")
    stable, unstable = (op_on("chlo.top_k", [x], {"k": 2, "is_stable": each}) for each in (True, False))
    assert judged(unstable, [x], values, np.array([2, 4], "i4")) == "within"
    assert judged(stable, [x], values, np.array([2, 4], "i4")) == "beyond"
    assert judged(unstable, [x], values, np.array([1, 4], "i4")) == "beyond"


def test_a_top_k_may_ask_for_the_smallest():
    x = np.array([3, 1, 5, 1], "i4")
    op = op_on("chlo.top_k", [x], {"k": 3, "mhlo.attributes": "{k = 3 : i64, largest = false}"})
    assert [each.tolist() for each in results_of(op, [x])] == [[1, 1, 3], [1, 3, 0]]


@pytest.mark.parametrize("function", [lax.exp, lax.sqrt])
@pytest.mark.parametrize(
    ("tolerance", "lawful", "unlawful"),
    [
        ({"rtol": 1e-2}, 5e-3, 2e-2),
        ({"atol": 1e-3}, 1e-4, 1e-2),
        ({"ulps": 1000}, 400 * F32.eps, 3000 * F32.eps),
    ],
)
def test_a_function_is_held_to_the_accuracy_that_it_states(function, tolerance, lawful, unlawful):
    x = np.linspace(0.5, 2, 8, dtype="f4")
    (op,) = graph_of(lambda a: function(a, accuracy=lax.Tolerance(**tolerance)), x).main.ops
    (right,) = results_of(op, [x])
    assert judged(op, [x], right * np.float32(1 + lawful)) == "within"
    assert judged(op, [x], right * np.float32(1 + unlawful)) == "beyond"
    assert judged(replace(op, attributes={}), [x], right * np.float32(1 + lawful)) == "beyond"


@pytest.mark.parametrize(
    ("accumulator", "scales"),
    [("f32", (1e-7, 1)), ("f32", (1e5, 1)), ("f16", (300, 300))],
    ids=["factors underflow", "factors overflow", "sums overflow"],
)
def test_a_dot_has_the_range_of_its_algorithms_types(accumulator, scales):
    a, b = (np.random.default_rng(0).uniform(1, 2, (4, 4)).astype("f4") * np.float32(s) for s in scales)
    algorithm = (
        f"#stablehlo.dot_algorithm<lhs_precision_type = f16, rhs_precision_type = f16, "
        f"accumulation_type = {accumulator}, lhs_component_count = 1, rhs_component_count = 1, "
        "num_primitive_operations = 1, allow_imprecise_accumulation = false>"
    )
    plain = DotDimensions(DotSide((), [1]), DotSide((), [0])).attributes
    op = op_on("dot_general", [a, b], {**plain, "algorithm": algorithm})
    with np.errstate(over="ignore"):
        total = a.astype("f2").astype("f4") @ b.astype("f2").astype("f4")
        total = total.astype("f2").astype("f4") if accumulator == "f16" else total
    assert judged(op, [a, b], total) == "within"
    assert judged(replace(op, attributes=plain), [a, b], total) == "beyond"
    ordinary = [a / np.float32(scales[0]), b / np.float32(scales[1])]
    assert judged(op, ordinary, ordinary[0] @ ordinary[1] * np.float32(1.05)) == "beyond"


COMPOSITE = """func.func @main(%x: tensor<3xi32>) -> tensor<3xi32> {
  %0 = stablehlo.composite "NAME" %x {decomposition = @body} : (tensor<3xi32>) -> tensor<3xi32>
  return %0 : tensor<3xi32>
}
func.func private @body(%x: tensor<3xi32>) -> tensor<3xi32> {
  %0 = stablehlo.negate %x : tensor<3xi32>
  return %0 : tensor<3xi32>
}"""


@pytest.mark.parametrize("name", ["chlo.scan", "chlo.ragged_dot"])
def test_a_composite_that_lacks_the_attributes_of_the_op_it_names_is_its_decomposition(name):
    x = np.arange(3, dtype="i4")
    assert xladiff.check(COMPOSITE.replace("NAME", name), x, expected=[-x], backend="reference")


SCALED_DOT = """func.func @main(%a: tensor<2x4xf32>, %scales: tensor<2x1xf32>) -> tensor<2x2xf32> {
  %0 = "stablehlo.dot_general"(%a, %a, %scales) {
    dot_dimension_numbers = #stablehlo.dot<
      lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1]>,
    block_scaling_config = #stablehlo.block_scaling_config<
      lhs = <scale_idx = 2, strides = [1, 1], steps = [1, 1]>>
  } : (tensor<2x4xf32>, tensor<2x4xf32>, tensor<2x1xf32>) -> tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}"""


def test_a_dot_with_block_scaling_is_unsupported():
    if not hasattr(stablehlo.DotGeneralOp, "block_scaling_config"):
        pytest.skip("this jaxlib has no block scaling")
    inputs = np.ones((2, 4), "f4"), np.ones((2, 1), "f4")
    verdict = xladiff.check(SCALED_DOT, *inputs, expected=[np.full((2, 2), 4, "f4")], backend="reference")
    assert verdict.status == "unsupported" and "block scaling" in verdict.message
