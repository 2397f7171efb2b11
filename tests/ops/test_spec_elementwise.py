"""The elementwise and structural ops at the edges of their types and attributes."""

import numpy as np
import pytest

from tests.ops.support import array, judged, parsed_graph, results_of
from xladiff.backends import parse_arithmetic
from xladiff.base import TensorType, Unsupported
from xladiff.ir import TOTAL_ORDER, Op, Value, direction, format_attribute
from xladiff.oracle import evaluate, judge_op


def op_on(name, operands, result=None, **attributes):
    """No type rule is asked, since MLIR accepts some modules that the builder refuses."""
    values = tuple(Value(TensorType.of(each)) for each in operands)
    type = TensorType.parse(result) if result else values[0].type
    texts = {key: format_attribute(value) for key, value in attributes.items()}
    return Op(name if "." in name else f"stablehlo.{name}", values, (Value(type),), texts)


def value_of(op, operands):
    return results_of(op, operands)[0]


def verdicts(op, operands, *candidates, arithmetic="interpreter"):
    element = op.result.type.element.name
    return [judged(op, operands, array(each, element), arithmetic=arithmetic) for each in candidates]


@pytest.mark.parametrize(("way", "relation"), [("LT", np.less), ("EQ", np.equal), ("GE", np.greater_equal)])
def test_the_weak_order_has_one_zero_and_one_nan_which_comes_last(way, relation):
    x, ranks = array([-np.inf, -0.0, 0.0, np.inf, -np.nan, np.nan], "f32"), np.array([0, 1, 1, 2, 3, 3])
    pair, weak = np.meshgrid(x, x), "#stablehlo<comparison_type WEAKORDER>"
    op = op_on("compare", pair, "6x6xi1", comparison_direction=direction(way), compare_type=weak)
    assert np.array_equal(value_of(op, pair), relation(*np.meshgrid(ranks, ranks)))


def test_the_top_bit_of_an_unsigned_float_is_no_sign():
    pair = [array(each, "f8E5M3FNU") for each in ([0, 1, 2], [1, 2, 4])]
    op = op_on("compare", pair, "3xi1", comparison_direction=direction("LT"), compare_type=TOTAL_ORDER)
    assert value_of(op, pair).all()


@pytest.mark.parametrize(
    ("element", "divisor", "arithmetic", "of_zero"),
    [
        ("f16", 60000, "cpu", "beyond"),
        ("f8E4M3FN", 96, "cpu", "beyond"),
        ("f32", 3e38, "interpreter", "beyond"),
        ("f32", 3e38, "cpu", "within"),
    ],
)
def test_a_quotient_is_lost_only_where_the_reciprocal_is_flushed(element, divisor, arithmetic, of_zero):
    pair = [array(0.9 * divisor, element), array(divisor, element)]
    product = float(pair[0]) * float(array(1 / float(pair[1]), element))
    assert verdicts(op_on("divide", pair), pair, product, 0, arithmetic=arithmetic) == ["within", of_zero]


@pytest.mark.parametrize(("element", "odd"), [("f32", 2**23 + 1), ("bf16", 2**7 + 1)])
def test_a_tiny_addend_breaks_the_tie_of_an_fma(element, odd):
    operands = [array(each, element) for each in (3, odd, -1e-30)]
    assert verdicts(op_on("fma", operands), operands, 3 * odd - 1, 3 * odd + 1) == ["within", "beyond"]


@pytest.mark.parametrize("base", [-np.inf, -0.0])
def test_a_power_of_one_half_is_no_square_root(base):
    pair = [array(base, "f32"), array(0.5, "f32")]
    assert value_of(op_on("power", pair), pair).tobytes() == np.abs(pair[0]).tobytes()


def test_the_one_value_of_a_uniform_distribution_keeps_all_its_digits():
    operands = [np.array(2**60 + 128), np.array(2**60 + 129), np.array([8])]
    op = op_on("rng", operands, "8xi64", rng_distribution="#stablehlo<rng_distribution UNIFORM>")
    assert value_of(op, operands).tolist() == [2**60 + 128] * 8


@pytest.mark.parametrize(
    ("name", "element", "values", "candidate", "verdict"),
    [
        ("add", "f8E5M2", (57344, 1), 1, "beyond"),  # it rounds to the largest number
        ("add", "f8E4M3FN", (448, 448), 448, "within"),  # the type has no infinity
        ("multiply", "f8E8M0FNU", (2.0**-100, 2.0**-100), 2.0**-127, "within"),  # nor has this one a zero
        ("multiply", "complex<f32>", (2e19 + 2e19j, 2e19 + 2e19j), complex(-np.inf, np.inf), "within"),
        ("multiply", "complex<f32>", (1e19 + 1e19j, 1e19 + 1e19j), complex(-np.inf, np.inf), "beyond"),
    ],
)
def test_a_result_is_open_only_where_its_type_fails_it(name, element, values, candidate, verdict):
    pair = [array(each, element) for each in values]
    assert verdicts(op_on(name, pair), pair, candidate) == [verdict]


@pytest.mark.parametrize(("z", "of_false"), [(1j, "within"), (1 + 1j, "beyond")])
def test_a_complex_number_with_a_real_part_is_true(z, of_false):
    operands = [array(z, "complex<f32>")]
    assert verdicts(op_on("convert", operands, "i1"), operands, True, False) == ["within", of_false]


@pytest.mark.parametrize(
    ("name", "element", "x", "candidate", "verdict"),
    [
        ("logistic", "f16", -11.1, 0, "within"),
        ("logistic", "f16", -11, 0, "beyond"),
        ("logistic", "f32", -89, 0, "within"),
        ("chlo.acosh", "bf16", 1.53125, 0.99609375, "within"),
        ("chlo.acosh", "bf16", 1.53125, 1.0078125, "beyond"),
    ],
)
def test_a_function_may_be_computed_by_its_formula(name, element, x, candidate, verdict):
    operands = [array(x, element)]
    assert verdicts(op_on(name, operands), operands, candidate) == [verdict]


@pytest.mark.parametrize(
    ("name", "types"),
    [
        ("chlo.broadcast_subtract", "i1 i1"),
        ("chlo.broadcast_next_after", "i32 i32"),
        ("chlo.bessel_i1e", "complex<f32>"),
    ],
)
def test_a_type_that_only_the_verifier_admits_is_unsupported(name, types):
    operands = [array([1], element) for element in types.split()]
    with pytest.raises(Unsupported, match=name):
        value_of(op_on(name, operands), operands)


@pytest.mark.parametrize(
    ("name", "amounts"),
    [
        ("real_dynamic_slice", (-3, -1, 1)),
        ("real_dynamic_slice", (3, 9, 1)),
        ("real_dynamic_slice", (0, 2, 0)),
        ("real_dynamic_slice", (0, 3, 1)),
        ("dynamic_pad", (0, 1, -1)),
        ("dynamic_pad", (2**62, 0, 0)),
    ],
)
def test_dynamic_amounts_that_do_not_fit_are_unsupported(name, amounts):
    fill = [np.array(0)] if name == "dynamic_pad" else []
    operands = [np.arange(5), *fill, *(np.array([each]) for each in amounts)]
    with pytest.raises(Unsupported, match="2xi64"):
        value_of(op_on(name, operands, "2xi64"), operands)


@pytest.mark.parametrize(
    ("name", "result", "right", "wrong"),
    [("maximum", None, 1 + 2j, 1 + 1j), ("minimum", None, 1 + 1j, 1 + 2j), ("compare", "i1", True, False)],
)
def test_complex_numbers_are_ordered_by_their_parts(name, result, right, wrong):
    pair = [array(each, "complex<f32>") for each in (1 + 1j, 1 + 2j)]
    op = op_on(name, pair, result, comparison_direction=direction("LT"))
    assert verdicts(op, pair, right, wrong) == ["within", "beyond"]
    assert verdicts(op, [pair[0], array(np.nan, "complex<f32>")], right, wrong) == ["within", "within"]


@pytest.mark.parametrize(("name", "right"), [("chlo.conj", 1e8 - 1j), ("negate", -1e8 - 1j)])
def test_the_small_part_of_a_complex_result_is_held_to_its_own_size(name, right):
    z = [array([1e8 + 1j], "complex<f32>")]
    assert verdicts(op_on(name, z), z, [right], [np.conj(right)]) == ["within", "beyond"]


@pytest.mark.parametrize(("name", "part"), [("real", 3.0), ("imag", 4.0)])
def test_either_part_of_a_complex_operand_may_be_off_by_its_slack(name, part):
    z, model = [array([3 + 4j], "complex<f32>")], parse_arithmetic("cpu")
    found = [
        judge_op(op_on(name, z, "1xf32"), z, [array([part + error], "f32")], model, slack=[np.array(0.01)])
        for error in (0.009, 0.02)
    ]
    assert [each.rounding.value for each in found] == ["within", "beyond"]


def test_a_complex_constant_of_chlo_is_read():
    graph = parsed_graph(b"""func.func @main() -> tensor<complex<f32>> {
      %0 = chlo.constant dense<(1.0, -2.0)> : tensor<complex<f32>>
      return %0 : tensor<complex<f32>>
    }""")
    assert evaluate(graph, []).outputs[0] == 1 - 2j
