"""The oracle's answer for one op among the ops that feed it."""

import ml_dtypes
import numpy as np
import pytest

from xladiff.base import TensorType
from xladiff.ir import Block, Graph, Op, Value
from xladiff.ops import FloatModel
from xladiff.oracle import OpContext, classify


def test_a_reader_may_see_another_lawful_result_of_a_large_product_but_no_unlawful_one():
    a, b = np.random.default_rng(0).standard_normal((2, 512, 512)).astype(ml_dtypes.bfloat16)
    true = a.astype(float) @ b.astype(float)
    exposed, nearest_to_zero = true.astype(a.dtype), np.unravel_index(np.abs(true).argmin(), true.shape)
    x, y, product, wide = (Value(TensorType.of(each)) for each in (a, b, exposed, exposed.astype("f4")))
    dot, convert = Op("stablehlo.dot", (x, y), (product,)), Op("stablehlo.convert", (product,), (wide,))
    graph = Graph(Block((x, y), (dot, convert), (wide,)))
    context = OpContext(graph, FloatModel(), {x: a, y: b, product: exposed}, {product: dot})

    def answer(error):
        seen = exposed.astype("f4")
        seen[nearest_to_zero] += error
        return classify(convert, [seen], context).rounding

    assert abs(true[nearest_to_zero]) * 2.0**-7 < 2e-6
    assert (answer(2e-6), answer(1e-2)) == ("within", "beyond")


def test_an_unknown_call_among_the_feeders_is_taken_as_given():
    x, y = np.random.default_rng(0).standard_normal((2, 64)).astype(ml_dtypes.bfloat16)
    given, called, other, product, total = (Value(TensorType.of(x)) for _ in range(5))
    call = Op("stablehlo.custom_call", (given,), (called,), {"call_target_name": '"mine"'})
    multiply = Op("stablehlo.multiply", (called, other), (product,))
    add = Op("stablehlo.add", (product, other), (total,))
    graph = Graph(Block((given, other), (call, multiply, add), (total,)))
    values, producers = {given: x, called: x, other: y, product: x * y}, {called: call, product: multiply}
    fused = (x.astype(float) * y.astype(float) + y.astype(float)).astype(x.dtype)
    found = classify(add, [fused], OpContext(graph, FloatModel(), values, producers, hidden={product}))
    assert (found.rounding, found.cause) == ("within", "excess-precision")


def judged_alone(kind, operands, result, model, attributes=None):
    *arguments, total = (Value(TensorType.of(array)) for array in (*operands, result))
    op = Op(f"stablehlo.{kind}", tuple(arguments), (total,), attributes or {})
    graph = Graph(Block(op.operands, (op,), op.results))
    return classify(op, [result], OpContext(graph, model, dict(zip(arguments, operands, strict=True)), {}))


@pytest.mark.parametrize(
    ("terms", "result", "cause"),
    [
        ([2**24, 1, 1], 2**24, "reassociation"),  # each 1 is lost in turn
        ([2**24, 1, 1], 2**24 + 4, "unknown"),  # as near to the true sum, but no order gives it
        ([2**24, 1], 2**24 + 2, "unknown"),  # a tie that is rounded away from even
    ],
)
def test_a_sum_is_reassociated_only_if_an_order_gives_its_bits(terms, result, cause):
    operands = [np.float32(terms), np.ones(len(terms), np.float32)]
    found = judged_alone("dot", operands, np.asarray(result, np.float32), FloatModel())
    assert (found.rounding, found.cause) == ("within", cause)


@pytest.mark.parametrize(("rounds_products", "expected"), [(True, "within"), (False, "beyond")])
def test_an_einsum_with_a_vector_may_round_its_products_where_a_dot_may(rounds_products, expected):
    a, b = np.random.default_rng(0).standard_normal((2, 40, 5)).astype(np.float16)
    result = (a * b[0]).sum(1, np.float32).astype(a.dtype)
    model, attributes = FloatModel(rounds_products=rounds_products), {"einsum_config": '"ab,b->a"'}
    assert judged_alone("einsum", [a, b[0]], result, model, attributes).rounding == expected


@pytest.mark.parametrize("dtype", ["f4", "c8"])
@pytest.mark.parametrize(("kept_digits", "expected"), [(11, "within"), (10, "beyond")])
def test_tf32_factors_may_be_cut_off_although_the_errors_then_add_up(dtype, kept_digits, expected):
    a, b = np.random.default_rng(0).uniform(1, 1.5, (2, 256, 512)).astype("f4").view(dtype)
    mask = np.uint32(2**32 - 2 ** (24 - kept_digits))
    cut_a, cut_b = ((x.view("u4") & mask).view(dtype) for x in (a, b))
    found = judged_alone("dot", [a, b.T], cut_a @ cut_b.T, FloatModel(factor_digits=11))
    assert (found.rounding, found.cause == "reduced-precision") == (expected, expected == "within")


@pytest.mark.parametrize(("rounds_products", "expected"), [(True, "within"), (False, "beyond")])
def test_a_grouped_convolution_may_round_its_products(rounds_products, expected):
    x, kernel = np.random.default_rng(0).standard_normal((2, 40, 40, 3)).astype(np.float16)
    result = (x * kernel[0]).sum(2, np.float32, keepdims=True).astype(x.dtype)
    attributes = {
        "dimension_numbers": "#stablehlo.conv<[b, f, 0]x[i, o, 0]->[b, f, 0]>",
        "feature_group_count": "40 : i64",
        "batch_group_count": "1 : i64",
    }
    model = FloatModel(rounds_products=rounds_products)
    assert judged_alone("convolution", [x, kernel[:1]], result, model, attributes).rounding == expected


@pytest.mark.parametrize(
    ("transforms", "dropped_bits", "expected"),
    [(True, 0, "within"), (False, 0, "beyond"), (True, 13, "beyond")],
)
def test_a_convolution_by_an_fft_is_lawful_where_declared_but_hides_no_tf32(
    transforms, dropped_bits, expected
):
    rng = np.random.default_rng(0)
    x, kernel = rng.standard_normal((1, 16, 256), "f4"), rng.standard_normal((16, 16, 9), "f4")
    x[..., 100:150] = 0
    seen = (x.view("u4") >> dropped_bits << dropped_bits).view("f4")
    result = np.fft.irfft((np.fft.rfft(seen) * np.fft.rfft(kernel, 256).conj()).sum(1))[np.newaxis, :, :248]
    attributes = {
        "dimension_numbers": "#stablehlo.conv<[b, f, 0]x[o, i, 0]->[b, f, 0]>",
        "feature_group_count": "1 : i64",
        "batch_group_count": "1 : i64",
    }
    model = FloatModel(transforms_convolutions=transforms)
    assert judged_alone("convolution", [x, kernel], result, model, attributes).rounding == expected


@pytest.mark.parametrize(
    ("reader", "error", "expected"),
    [
        ("add", 5e-7, "within"),
        ("add", 1e-4, "beyond"),
        ("multiply", 5e-7, "beyond"),
        ("divide", 5e-7, "beyond"),
    ],
)
def test_lgamma_may_lose_its_digits_near_a_root_only_where_it_is_added(reader, error, expected):
    ones = np.ones(4, "f4")
    x, logarithm, output = (Value(TensorType.of(ones)) for _ in range(3))
    lgamma = Op("chlo.lgamma", (x,), (logarithm,))
    graph = Graph(Block((x,), (lgamma, Op(f"stablehlo.{reader}", (x, logarithm), (output,))), (output,)))
    context = OpContext(graph, FloatModel(), {x: ones}, {})
    assert classify(lgamma, [ones * np.float32(error)], context).rounding == expected


@pytest.mark.parametrize(("limit", "expected"), [(1 + 2.0**-11, "within"), (1.01, "beyond")])
def test_a_reduction_may_see_a_close_comparison_go_the_other_way(limit, expected):
    a, limits, no = np.full(4, 1 + 2.0**-12, "f4"), np.full(4, limit, "f4"), np.asarray(False)
    arrays = a, limits, no, a * a, a * a > limits, no
    x, y, initial, square, above, is_any = values = [Value(TensorType.of(array)) for array in arrays]
    multiply = Op("stablehlo.multiply", (x, x), (square,))
    direction = {"comparison_direction": "#stablehlo<comparison_direction GT>"}
    compare = Op("stablehlo.compare", (square, y), (above,), direction)
    left, right, either = (Value(initial.type) for _ in range(3))
    body = Block((left, right), (Op("stablehlo.or", (left, right), (either,)),), (either,))
    reduce = Op("stablehlo.reduce", (above, initial), (is_any,), {"dimensions": "array<i64: 0>"}, (body,))
    graph = Graph(Block((x, y, initial), (multiply, compare, reduce), (is_any,)))
    known, producers = dict(zip(values, arrays, strict=True)), {square: multiply, above: compare}
    assert not known[above].any()
    assert classify(reduce, [~no], OpContext(graph, FloatModel(), known, producers)).rounding == expected
