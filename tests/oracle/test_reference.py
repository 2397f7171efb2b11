import warnings

import numpy as np
import pytest

from xladiff.backends import parse_arithmetic
from xladiff.base import ELEMENTS, BadInput, TensorType, Unsupported, bits_of, element_named
from xladiff.ir import Block, Graph, Op, Value, constant, direction, format_attribute
from xladiff.ops import SpecFreedom
from xladiff.oracle import evaluate, judge_op

WRAPPING, OPEN, ROUNDING, ORDER, APPROXIMATE, SUBNORMAL, NAN, SIGNED_ZERO, LOOSER = SpecFreedom
INF = float("inf")


def array(element, values):
    return np.array(values, element_named(element).dtype)


def value(type):
    return Value(TensorType.parse(type))


def make(kind, operands, *types, regions=(), **attributes):
    return Op(f"stablehlo.{kind}", tuple(operands), tuple(map(value, types)), attributes, tuple(regions))


def run(kind, inputs, *types, regions=(), **attributes):
    """The results of one op, and then its freedoms."""
    arguments = tuple(Value(TensorType.of(each)) for each in inputs)
    op = make(kind, arguments, *types or [str(arguments[0].type)], regions=regions, **attributes)
    before = [each.tobytes() for each in inputs]
    with warnings.catch_warnings(action="error"):
        evaluation = evaluate(Graph(Block(arguments, (op,), op.results)), inputs)
    assert [each.tobytes() for each in inputs] == before
    assert [TensorType.of(output) for output in evaluation.outputs] == [each.type for each in op.results]
    return *evaluation.outputs, set(evaluation.freedoms.get(op, ()))


def check(outcome, expected, freedoms=()):
    result, taken = outcome
    assert bits_of(result).tolist() == bits_of(np.array(expected, result.dtype)).tolist(), result
    assert taken == set(freedoms)


def body(kind, element):
    a, b = value(element), value(element)
    if kind == "second":
        return Block((a, b), (), (b,))
    op = make(kind, (a, b), element)
    return Block((a, b), (op,), op.results)


def comparator(way, *elements):
    arguments = tuple(value(element) for element in elements for _ in range(2))
    op = make("compare", arguments[:2], "i1", comparison_direction=direction(way))
    return Block(arguments, (op,), op.results)


@pytest.mark.parametrize(
    ("kind", "element", "operands", "expected", "freedoms"),
    [
        ("add", "i8", ([100, -100], [27, -28]), [127, -128], []),
        ("add", "i8", (100, 28), -128, [WRAPPING]),
        ("add", "i64", (2**63 - 2, 1), 2**63 - 1, []),
        ("add", "i64", (2**63 - 1, 1), -(2**63), [WRAPPING]),
        ("add", "i4", (7, 1), -8, [WRAPPING]),
        ("add", "i1", ([1, 1, 0], [1, 0, 0]), [1, 1, 0], []),
        ("subtract", "ui64", (0, 1), 2**64 - 1, [WRAPPING]),
        ("multiply", "ui32", (2**16, 2**16), 0, [WRAPPING]),
        ("abs", "i8", (-128,), -128, [WRAPPING]),
        ("negate", "ui8", (1,), 255, []),
        ("not", "ui4", (1,), 14, []),
        ("divide", "i32", ([-7, 7], [2, -2]), [-3, -3], []),
        ("divide", "i8", ([5, -128], [0, -1]), [-1, -128], [OPEN]),
        ("remainder", "i32", ([-7, 7], [2, -2]), [-1, 1], []),
        ("remainder", "ui8", (7, 0), 7, [OPEN]),
        ("power", "i32", ([-2, 0], [3, 0]), [-8, 1], []),
        ("power", "i32", ([2, -1], [-1, -3]), [0, -1], [OPEN]),
        ("shift_left", "i8", ([3, 3, 3], [7, 8, -1]), [-128, 0, 0], []),
        ("shift_right_logical", "i8", ([-1, -1], [1, 8]), [127, 0], []),
        ("shift_right_arithmetic", "ui8", ([128, 128, 64], [1, 200, 8]), [192, 255, 0], []),
        ("count_leading_zeros", "i16", ([0, 1, -1],), [16, 15, 0], []),
        ("popcnt", "i8", ([-1, 5],), [8, 2], []),
        ("add", "f32", ([1.5, INF], [2.25, 1]), [3.75, INF], []),
        ("add", "f32", (2.0**100, 1), 2.0**100, [ROUNDING]),
        ("add", "f64", (2.0**53, 1), 2.0**53, [ROUNDING]),
        ("add", "bf16", (256, 1), 256, [ROUNDING]),
        ("add", "f32", (2.0**-149, 0), 2.0**-149, [SUBNORMAL]),
        ("multiply", "f64", (2.0**27 + 1, 2.0**27 + 1), 2.0**54 + 2.0**28, [ROUNDING]),
        ("multiply", "f64", (2.0**-600, 2.0**-600), 0, [ROUNDING]),
        ("multiply", "f16", (256, 256), INF, [ROUNDING]),
        ("multiply", "f32", (-1, 0), -0.0, [SIGNED_ZERO]),
        ("multiply", "complex<f32>", (1 + 2j, 3 + 4j), -5 + 10j, []),
        ("divide", "f64", (6, 3), 2, []),
        ("divide", "f64", (1, 3), 1 / 3, [ROUNDING]),
        ("sqrt", "f32", (2.25,), 1.5, []),
        ("sqrt", "f64", (2,), 2**0.5, [ROUNDING]),
        ("maximum", "f32", ([-0.0, 0.0], [0.0, -0.0]), [0, 0], [SIGNED_ZERO]),
        ("minimum", "f32", (np.nan, 1), np.nan, [NAN]),
        ("clamp", "i32", (5, [0, 9], 3), [3, 3], []),
        ("round_nearest_afz", "f32", ([2.5, -2.5, 0.49999997],), [3, -3, 0], []),
        ("round_nearest_even", "f32", ([2.5, 3.5],), [2, 4], []),
        ("exponential", "f64", (1,), np.e, [APPROXIMATE]),
    ],
)
def test_arithmetic(kind, element, operands, expected, freedoms):
    inputs = [array(element, operand) for operand in operands]
    check(run(kind, inputs, str(TensorType.of(array(element, expected)))), expected, freedoms)


@pytest.mark.parametrize(
    ("source", "given", "target", "expected", "freedoms"),
    [
        ("f32", -128.9, "i8", -128, []),
        ("f32", 2.0**31, "i32", 2**31 - 1, [OPEN]),
        ("f64", 2.0**63, "ui64", 2**63, []),
        ("f32", np.nan, "i32", 0, [OPEN, NAN]),
        ("i32", 256, "ui8", 0, [WRAPPING]),
        ("i32", 256, "i1", True, []),
        ("i8", -1, "ui64", 2**64 - 1, [WRAPPING]),
        ("f64", 1 + 2.0**-8 + 2.0**-40, "bf16", 1 + 2.0**-7, [ROUNDING]),
        ("f64", 1 + 2.0**-4 + 2.0**-40, "f8E4M3FN", 1.125, [ROUNDING]),
        ("i64", 2**62 + 2**38 + 1, "f32", 2.0**62 + 2.0**39, [ROUNDING]),
        ("i64", 2**53 + 1, "f64", 2.0**53, [ROUNDING]),
        ("complex<f64>", 2 + 3j, "i4", 2, []),
    ],
)
def test_convert_rounds_once(source, given, target, expected, freedoms):
    check(run("convert", [array(source, given)], target), expected, freedoms)


@pytest.mark.parametrize("element", ELEMENTS, ids=str)
def test_every_element_type_is_computed_with(element):
    ones = np.ones(3, element.dtype)
    check(run("multiply", [ones, ones]), ones)
    check(run("convert", [ones], "3xf32"), [1, 1, 1])
    window = {"window_dimensions": format_attribute([2]), "regions": [body("multiply", element.name)]}
    assert (
        run("reduce_window", [ones, ones[0, ...]], f"2x{element}", **window)[0].tobytes()
        == ones[:2].tobytes()
    )


def test_bitcast():
    check(run("bitcast_convert", [array("ui16", [0x0201])], "1x2xui8"), [[1, 2]])
    check(run("bitcast_convert", [array("ui4", [1, 2])], "ui8"), 0x21, [OPEN])


def test_reduce_precision():
    half = {"exponent_bits": "5 : i32", "mantissa_bits": "10 : i32"}
    check(run("reduce_precision", [array("f32", [2049, 65520, 1e-6])], **half), [2048, INF, 0], [ROUNDING])


def test_total_order():
    inputs = [array("f32", [-0.0, INF, -2]), array("f32", [0, np.nan, -1])]
    total = {
        "comparison_direction": direction("LT"),
        "compare_type": "#stablehlo<comparison_type TOTALORDER>",
    }
    check(run("compare", inputs, "3xi1", **total), [1, 1, 1], [NAN, SIGNED_ZERO])


def test_movement_keeps_the_payload_of_a_nan():
    nans = np.array([0x7F800001, 0xFFC12345], np.uint32).view(np.float32)
    check(run("reverse", [nans], dimensions=format_attribute([0])), nans[::-1])
    check(run("select", [array("i1", True), nans, nans[::-1]], "2xf32"), nans)


def test_negative_and_interior_padding():
    amounts = {"edge_padding_low": [-1], "edge_padding_high": [1], "interior_padding": [1]}
    attributes = {name: format_attribute(amount) for name, amount in amounts.items()}
    check(run("pad", [array("i8", [1, 2, 3]), array("i8", 9)], "5xi8", **attributes), [9, 2, 9, 3, 9])


def test_dynamic_indices_are_clamped():
    x = array("i8", [1, 2, 3, 4])
    check(run("dynamic_slice", [x, array("ui8", 200)], "2xi8"), [3, 4])
    check(run("dynamic_update_slice", [x, x[2:], array("i8", -1)]), [3, 4, 3, 4])
    numbers = "#stablehlo.gather<offset_dims = [1], start_index_map = [0], index_vector_dim = 1>"
    gathered = run(
        "gather",
        [x, array("i32", [9, -9])],
        "2x2xi8",
        dimension_numbers=numbers,
        slice_sizes=format_attribute([2]),
    )
    check(gathered, [[3, 4], [1, 2]])
    with pytest.raises(Unsupported, match="do not fit"):
        run("dynamic_gather", [x, array("i32", [0]), array("i64", [13])], "1x2xi8", dimension_numbers=numbers)


@pytest.mark.parametrize(
    ("kind", "element", "terms", "initial", "expected", "freedoms"),
    [
        ("add", "f32", [1, 2, 0.5], 0, 3.5, []),
        ("add", "f32", [2**24, -(2**24), 1], 0, 1, [ORDER]),
        ("add", "i8", [100, -100, 100], 0, 100, [WRAPPING]),
        ("add", "i32", [1, 2], 5, 8, [OPEN]),
        ("add", "i32", [], 0, 0, []),
        ("maximum", "i32", [1, 7], 5, 7, []),
        ("multiply", "i8", [64, 0, 2], 1, 0, [WRAPPING]),
        ("multiply", "f16", [3, 0.5, 5], 1, 7.5, []),
        ("subtract", "i32", [1, 2], 0, -3, [OPEN]),
    ],
)
def test_reduce(kind, element, terms, initial, expected, freedoms):
    inputs = [array(element, terms), array(element, initial)]
    check(
        run("reduce", inputs, element, regions=[body(kind, element)], dimensions=format_attribute([0])),
        expected,
        freedoms,
    )


@pytest.mark.parametrize("breaks_ties", [True, False])
def test_an_argmax_is_fixed_only_if_it_breaks_ties(breaks_ties):
    a, i, b, j = arguments = tuple(map(value, ["f32", "i32"] * 2))
    ops = []

    def emit(kind, type, *operands, way=None):
        ops.append(make(kind, operands, type, **{"comparison_direction": direction(way)} if way else {}))
        return ops[-1].result

    first = emit("compare", "i1", a, b, way="GT")
    if breaks_ties:
        tie = emit("and", "i1", emit("compare", "i1", a, b, way="EQ"), emit("compare", "i1", i, j, way="LT"))
        first = emit("or", "i1", first, tie)
    returns = emit("select", "f32", first, a, b), emit("select", "i32", first, i, j)
    inputs = [array("f32", [1, 5, 5]), array("i32", [0, 1, 2]), array("f32", -INF), array("i32", 0)]
    region = Block(arguments, tuple(ops), returns)
    _, index, taken = run("reduce", inputs, "f32", "i32", regions=[region], dimensions=format_attribute([0]))
    assert (index, taken) == ((1, set()) if breaks_ties else (2, {LOOSER}))


def test_reduce_window_with_dilation_and_negative_padding():
    window = {
        "window_dimensions": format_attribute([3]),
        "base_dilations": format_attribute([2]),
        "padding": "dense<[[-1, 1]]> : tensor<1x2xi64>",
    }
    inputs = [array("i32", [1, 2, 4]), array("i32", 0)]
    check(run("reduce_window", inputs, "3xi32", regions=[body("add", "i32")], **window), [2, 6, 4])


@pytest.mark.parametrize(
    ("x", "expected", "freedoms"), [([1, 5, 2], [0, 30, 0], []), ([5, 5, 2], [10, 20, 0], [LOOSER])]
)
def test_select_and_scatter(x, expected, freedoms):
    inputs = [array("i32", x), array("i32", [10, 20]), array("i32", 0)]
    regions = [comparator("GE", "i32"), body("add", "i32")]
    check(
        run("select_and_scatter", inputs, regions=regions, window_dimensions=format_attribute([2])),
        expected,
        freedoms,
    )


@pytest.mark.parametrize(
    ("kind", "starts", "expected", "freedoms"),
    [
        ("add", [0, 1], [1, 5, 4, 0], []),
        ("second", [2, 7], [0, 0, 1, 2], []),
        ("second", [0, 1], [1, 3, 4, 0], [OPEN]),
        ("add", [0, 3], [1, 2, 0, 3], [LOOSER]),
    ],
)
def test_scatter(kind, starts, expected, freedoms):
    fields = "update_window_dims = [1], scatter_dims_to_operand_dims = [0], index_vector_dim = 1"
    numbers = f"#stablehlo.scatter<{fields}>"
    inputs = [array("i32", [0] * 4), array("i32", starts), array("i32", [[1, 2], [3, 4]])]
    check(
        run("scatter", inputs, regions=[body(kind, "i32")], scatter_dimension_numbers=numbers),
        expected,
        freedoms,
    )


@pytest.mark.parametrize("length", [5, 1500])
@pytest.mark.parametrize(
    ("way", "stable", "freedoms"), [("LT", "true", []), ("LT", "false", [OPEN]), ("LE", "true", [OPEN])]
)
def test_sort(length, way, stable, freedoms):
    keys, places = np.random.default_rng(0).integers(0, 3, length), np.arange(length)
    types = [f"{length}xi64"] * 2
    _, order, taken = run(
        "sort", [keys, places], *types, regions=[comparator(way, "i64", "i64")], is_stable=stable
    )
    assert taken == set(freedoms)
    assert taken or order.tolist() == np.argsort(keys, kind="stable").tolist()


@pytest.mark.parametrize(
    ("element", "lhs", "rhs", "precision", "expected", "freedoms"),
    [
        ("f32", [1, 2], [3, 0.5], "DEFAULT", 4, []),
        ("f32", [2049, 0], [1, 1], "DEFAULT", 2049, [ORDER]),
        ("f32", [2049, 0], [1, 1], "HIGHEST", 2049, []),
        ("bf16", [128, 1], [2, 2], "DEFAULT", 258, []),
        ("bf16", [128, 1], [2, 1], "DEFAULT", 256, [ORDER, ROUNDING]),
        ("i8", [100, 1], [1, 28], "DEFAULT", -128, [WRAPPING]),
        ("i64", [2**60 + 1, 1], [2, 1], "DEFAULT", 2**61 + 3, []),
    ],
)
def test_dot(element, lhs, rhs, precision, expected, freedoms):
    config = f"[#stablehlo<precision {precision}>, #stablehlo<precision {precision}>]"
    result, taken = run("dot", [array(element, lhs), array(element, rhs)], element, precision_config=config)
    assert result == expected
    assert taken >= set(freedoms) and (element == "bf16" or taken == set(freedoms))


def test_grouped_convolution():
    inputs = [array("i32", [[[1, 2, 3], [4, 5, 6]]]), array("i32", [[[1, 10]], [[1, -1]]])]
    layout = "#stablehlo.conv<[b, f, 0]x[o, i, 0]->[b, f, 0]>"
    outcome = run(
        "convolution", inputs, "1x2x2xi32", dimension_numbers=layout, feature_group_count=format_attribute(2)
    )
    check(outcome, [[[21, 32], [-1, -1]]])


def doubling_loop():
    """Doubles an i8, in a call, while it is positive."""
    x, tested, carried, parameter = (value("i8") for _ in range(4))
    zero, twice = constant(array("i8", 0)), make("add", [parameter, parameter], "i8")
    positive = make("compare", [tested, zero.result], "i1", comparison_direction=direction("GT"))
    call = Op("func.call", (carried,), (value("i8"),), {"callee": "@twice"})
    regions = Block((tested,), (positive,), positive.results), Block((carried,), (call,), call.results)
    loop = make("while", [x], "i8", regions=regions)
    functions = {"twice": Block((parameter,), (twice,), twice.results)}
    return Graph(Block((x,), (zero, loop), loop.results), functions), loop, twice


def test_an_inner_freedom_is_credited_to_the_top_level_op():
    graph, loop, twice = doubling_loop()
    evaluation = evaluate(graph, [array("i8", 1)])
    assert evaluation.values[loop.result] == -128
    assert len(evaluation.values) == 3
    assert evaluation.freedoms == {loop: {WRAPPING}, twice: {WRAPPING}}


def test_an_intercept_replaces_inner_results():
    graph, _, twice = doubling_loop()

    def negating(op, operands, compute):
        return [-operands[0]] if op is twice else compute(operands)

    assert evaluate(graph, [array("i8", 3)], intercept=negating).outputs[0] == -3


def test_refusals():
    graph, _, _ = doubling_loop()
    with pytest.raises(Unsupported, match="10 op evaluations"):
        evaluate(graph, [array("i8", 1)], max_steps=10)
    with pytest.raises(BadInput, match="input 0 is i16"):
        evaluate(graph, [array("i16", 1)])
    with pytest.raises(Unsupported, match="custom_call @kernel"):
        run("custom_call", [array("f32", [[1]])], call_target_name='"kernel"')


def test_only_cuda_may_round_the_products_of_a_dot_with_a_vector():
    def is_within(platform, rows):
        x, w = (np.random.default_rng(rows).normal(size=(count, 64)).astype(bf16) for count in (rows, 200))
        numbers = "#stablehlo.dot<lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1]>"
        result = (x[:, None] * w).astype(np.float32).sum(2).astype(bf16)
        values = [Value(TensorType.of(each)) for each in (x, w, result)]
        op = Op("stablehlo.dot_general", tuple(values[:2]), (values[2],), {"dot_dimension_numbers": numbers})
        return judge_op(op, [x, w], [result], parse_arithmetic(platform)).rounding == "within"

    bf16 = element_named("bf16").dtype
    assert [is_within("cuda", 1), is_within("cuda", 2), is_within("cpu", 1)] == [True, False, False]
