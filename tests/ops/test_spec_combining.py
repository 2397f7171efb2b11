"""Reductions, lookups and linear algebra at the edges of the spec: what is lawful passes, and no more."""

import jax
import numpy as np
import pytest
from jax import lax
from jax import numpy as jnp

from tests.ops.support import array, graph_of, judged, op_on, results_of
from xladiff.base import TensorType, element_named
from xladiff.ir import DotDimensions, DotSide, IndexDimensions, Value, format_struct
from xladiff.ops import Builder, SpecFreedom, scalars
from xladiff.oracle import evaluate

MATMUL = DotDimensions(DotSide((), [1]), DotSide((), [0])).attributes
ROWS = np.arange(12, dtype="f4").reshape(3, 4)


def region_of(compute, elements):
    region, arguments = Builder(), scalars(map(element_named, elements))
    return region.block(arguments, compute(region, *arguments))


def monoid(kind, element="f32"):
    return region_of(lambda region, *pair: [region.emit(kind, pair)], [element] * 2)


def left_open(function, *inputs):
    found = evaluate(graph_of(function, *inputs), inputs)
    return found.taken(0, SpecFreedom.OPEN, SpecFreedom.LOOSER_IN_XLA)


def sorted_sums(x, segments):
    return jax.ops.segment_sum(x, segments, 3, indices_are_sorted=True)


@pytest.mark.parametrize(
    ("function", "indices", "is_open"),
    [
        (lambda x, at: x[at], [3, 0, 2], False),
        (lambda x, at: x.at[at].set(7), [3, 0, 2], False),
        (sorted_sums, [[0, 1, 1, 2]] * 3, False),
        (sorted_sums, [[0, 1, 1, 2], [0, 0, 1, 1], [0, 2, 1, 2]], True),
    ],
)
def test_indices_need_to_be_sorted_only_within_each_batch(function, indices, is_open):
    assert left_open(jax.vmap(function), ROWS, array(indices, "i32")).any() == is_open


@pytest.mark.parametrize(("vectors", "verdict"), [([[1, 0], [0, 1]], "beyond"), ([[0, 1], [1, 0]], "within")])
def test_indices_are_sorted_by_the_axes_of_the_operand(vectors, verdict):
    operands, layout = [ROWS, array(vectors, "i32")], IndexDimensions([], [0, 1], [], [], [1, 0], 1)
    attributes = {**layout.attributes("gather"), "slice_sizes": [1, 1], "indices_are_sorted": True}
    assert judged(op_on("gather", operands, attributes), operands, array([-1, -1])) == verdict


@pytest.mark.parametrize("element", ["f32", "bf16", "i32", "ui8"])
def test_a_scatter_subtracts_every_update_of_one_place(element):
    operands = [array([20, 20], element), array([[1], [1], [0]], "i32"), array([1, 2, 4], element)]
    layout = IndexDimensions([], [0], [], [], [0], 1)
    op = op_on("scatter", operands, layout.attributes("scatter"), [monoid("subtract", element)])
    assert [judged(op, operands, array([16, last], element)) for last in (17, 18)] == ["within", "beyond"]


def test_an_argmax_is_fixed_beside_infinities_and_zeros_of_both_signs():
    x = array([[1, -np.inf, 2], [0.0, -0.0, -1], [-np.inf] * 3, [np.nan, 1, np.nan]])
    assert left_open(lambda x: jnp.argmax(x, 1), x).tolist() == [False, False, False, True]


@pytest.mark.parametrize(
    ("kind", "element", "terms", "result", "verdict"),
    [
        ("add", "f32", [3e38, 3e38, -3e38], np.inf, "within"),
        ("add", "f16", [6e4, -6e4, 6e4, -6e4], np.nan, "within"),
        ("add", "f16", [6e4, 6e4, -1], 65504 / 2, "beyond"),
        ("add", "f16", [2e4, 2e4, -2e4], np.inf, "beyond"),
        ("multiply", "f32", [1e-30, 1e-30, 1e30], 0, "within"),
        ("multiply", "f32", [1e-30, 1e-30, np.inf], np.nan, "within"),
        ("multiply", "f32", [1e-10, 1e-10, 1e30], 0, "beyond"),
        ("multiply", "f16", [1e-3, 1e-3, 1e3], 0.001013, "within"),
        ("multiply", "f16", [1e-3, 1e-3, 1e3], 0.002, "beyond"),
    ],
)
def test_a_reduction_may_leave_its_range_on_the_way(kind, element, terms, result, verdict):
    operands = [array(terms, element), array(kind == "multiply", element)]
    op = op_on("reduce", operands, {"dimensions": [0]}, [monoid(kind, element)])
    assert judged(op, operands, array(result, element)) == verdict


@pytest.mark.parametrize("initial", [0.0, -0.0])
def test_a_sum_of_negative_zeros_has_the_sign_of_its_initial_value(initial):
    operands = [array([-0.0, -0.0]), array(initial)]
    for kind, attributes in {"reduce": "dimensions", "reduce_window": "window_dimensions"}.items():
        op = op_on(kind, operands, {attributes: [0 if kind == "reduce" else 2]}, [monoid("add")])
        assert np.signbit(results_of(op, operands)[0]) == np.signbit(initial)


def test_a_long_fold_that_is_not_associative_may_run_in_sequence():
    operands = [array(np.random.default_rng(0).normal(size=300)), array(0)]
    body = region_of(lambda region, a, b: [region.emit("add", [a, region.emit("abs", [b])])], ["f32"] * 2)
    op = op_on("reduce", operands, {"dimensions": [0]}, [body])
    assert judged(op, operands, np.asarray(np.abs(operands[0]).sum())) == "within"


def test_a_fold_that_rounds_may_swap_its_terms():
    def composed(region, a, b, c, d):
        return [region.emit("multiply", [a, c]), region.emit("add", [region.emit("multiply", [b, c]), d])]

    operands = [array([2, 3]), array([5, 7]), array(1), array(0)]
    op = op_on("reduce", operands, {"dimensions": [0]}, [region_of(composed, ["f32"] * 4)])
    assert judged(op, operands, array(6), array(7 * 2 + 5)) == "within"


@pytest.mark.parametrize(
    ("last", "wrong"),
    [
        (lambda region, product, c: region.emit("ceil", [product]), [1, 5]),
        (lambda region, product, c: region.compare("EQ", product, c), [True, True]),
    ],
)
def test_a_map_may_round_before_a_step(last, wrong):
    operands = [array([0.1, 0.25]), array([10, 10]), array([1, 7])]
    body = region_of(lambda r, a, b, c: [last(r, r.emit("multiply", [a, b]), c)], ["f32"] * 3)
    op = op_on("map", operands, {"dimensions": [0]}, [body])
    (right,) = results_of(op, operands)
    assert right[0] == 1 and judged(op, operands, right) == "within"
    assert judged(op, operands, np.array(wrong, right.dtype)) == "beyond"


def test_the_keys_of_a_sort_may_tie_once_they_are_rounded():
    x = array([-200, -300, 2, 1])
    by_exp = region_of(
        lambda r, *pair: [r.compare("LT", *(r.emit("exponential", [a]) for a in pair))], ["f32"] * 2
    )
    op = op_on("sort", [x], {"dimension": 0, "is_stable": True}, [by_exp])
    assert judged(op, [x], x[[0, 1, 3, 2]]) == "within"
    assert judged(op, [x], x) == "beyond"


@pytest.mark.parametrize(
    ("factors", "row", "column", "total", "lawful", "unlawful"),
    [
        ("f32", [1e30, 1e30], [1e30, -2e30], "f32", np.nan, None),
        ("f32", [3e38, 3e38, -3e38], [1, 1, 1], "f32", np.inf, None),
        ("f32", [1e30, 1e30], [1e30, 2e30], "f32", np.inf, np.nan),
        ("f32", [1e6], [1e-6], "f16", np.inf, None),
        ("f32", [1e-8], [1e4], "f16", 0, 1e-3),
        ("f16", [1 + 2**-10, 1], [1, -1], "bf16", 0, 0.1),
        ("i16", [257, 256], [1, -1], "bf16", 0, 20),
        ("i8", [127, 126], [1, -1], "bf16", 1, 0),
        ("complex<f32>", [np.inf], [1 + 1j], "complex<f32>", complex(np.inf, np.inf), None),
    ],
)
def test_a_dot_has_the_range_and_the_digits_of_its_result(factors, row, column, total, lawful, unlawful):
    operands, lawful = [array([row], factors), array([column], factors).T], array([[lawful]], total)
    op = op_on("dot_general", operands, MATMUL, like=lawful)
    assert judged(op, operands, lawful) == "within"
    assert unlawful is None or judged(op, operands, array([[unlawful]], total)) == "beyond"


def test_the_epsilon_of_a_batch_norm_has_the_type_of_its_operand():
    operands = [array(values, "f16") for values in ([[1]], [1], [0], [0], [0])]
    op = op_on("batch_norm_inference", operands, {"epsilon": "8.0e-8 : f32", "feature_index": 1})
    assert results_of(op, operands)[0].item() == 2**12


def test_tied_complex_pivots_are_open():
    tied, plain = (array([[1, 0, 0], [0, 2 + 1j, 1], [0, x, 2]], "complex<f32>") for x in (3, 2.5))
    assert [left_open(lambda a: lax.linalg.lu(a)[1], a).any() for a in (tied, plain)] == [True, False]


def test_an_empty_list_of_a_window_stands_for_its_default():
    x, empty = array([[[1, 2, 3]]]), {"window_strides": [], "padding": "dense<> : tensor<0x2xi64>"}
    pool = op_on("reduce_window", [x, array(0)], {**empty, "window_dimensions": [1, 1, 2]}, [monoid("add")])
    assert results_of(pool, [x, array(0)])[0].tolist() == [[[3, 5]]]
    layouts = {"dimension_numbers": "#stablehlo.conv<[b, f, 0]x[o, i, 0]->[b, f, 0]>"}
    assert results_of(op_on("convolution", [x, x], empty | layouts), [x, x])[0].tolist() == [[[14]]]


def test_the_batch_axes_of_an_index_select_may_be_counted_from_the_end():
    operands = [ROWS, array([[3], [0], [2]], "i32")]
    op = op_on("torch_index_select", operands, {"dim": -1, "batch_dims": -1})
    assert results_of(op, operands)[0].tolist() == [[3], [4], [10]]


def test_a_scan_may_have_empty_rows():
    operands, region = [np.zeros((3, 0), "f4"), np.zeros(0, "f4")], Builder()
    pair = [Value(TensorType.of(operands[1])) for _ in range(2)]
    body = region.block(pair, [region.emit("add", pair)] * 2)
    op = op_on("chlo.scan", operands, {"dimension": 0, "is_associative": True}, [body])
    assert [each.shape for each in results_of(op, operands)] == [(3, 0), (0,)]


@pytest.mark.parametrize(("depth", "sizes"), [(0, [1, 1]), (3, [0, 0]), (3, [])])
def test_a_ragged_dot_of_no_terms_is_zero(depth, sizes):
    operands = [np.ones((2, depth), "f4"), np.ones((len(sizes), depth, 1), "f4"), array(sizes, "i32")]
    numbers = DotDimensions(DotSide((), [1]), DotSide((), [1])).fields
    numbers |= {"lhs_ragged_dimensions": [0], "rhs_group_dimensions": [0]}
    attributes = {"ragged_dot_dimension_numbers": format_struct("chlo.ragged_dot", numbers)}
    op = op_on("chlo.ragged_dot", operands, attributes)
    assert results_of(op, operands)[0].tolist() == [[0], [0]]
    assert judged(op, operands, array([[0], [1]])) == "beyond"
