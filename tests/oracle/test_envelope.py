"""What the envelope says of lawful errors that add up, which noise does not show."""

import ml_dtypes
import numpy as np
import pytest

from xladiff.base import TensorType
from xladiff.ir import Block, Graph, Op, Value
from xladiff.ops import FloatModel
from xladiff.oracle import Envelope


def truncated(x):
    return (x.view("u4") & np.uint32(0xFFFFE000)).view("f4")


@pytest.mark.parametrize(
    ("cutting", "scale", "digits", "expected"),
    [
        (4, 1, 11, "unknown"),
        (2, 1, 11, "unknown"),
        (4, 0.99, 11, "beyond"),
        (0, 1.003, 11, "beyond"),
        (4, 1, None, "beyond"),
    ],
)
def test_truncation_in_any_of_the_products_is_no_fault_but_more_error_is(cutting, scale, digits, expected):
    x, weights = np.random.default_rng(0).uniform(0, 1, (2, 96, 96)).astype("f4")
    values = [Value(TensorType.of(x)) for _ in range(6)]
    dots = tuple(Op("stablehlo.dot", (values[at], values[0]), (values[at + 1],)) for at in range(1, 5))
    envelope = Envelope(Graph(Block(tuple(values[:2]), dots, (values[-1],))), [weights, x])
    for at in range(4):
        x = truncated(x) @ truncated(weights) if at < cutting else x @ weights
    assert envelope.judge([x * np.float32(scale)], FloatModel(factor_digits=digits)).rounding == expected


@pytest.mark.parametrize(("steps", "expected"), [(1, "within"), (4, "beyond")])
def test_a_compiler_may_skip_one_of_two_roundings_whose_biases_cancel(steps, expected):
    x = np.random.default_rng(0).uniform(1.1, 1.9, 4096).astype(ml_dtypes.bfloat16)
    small = np.full_like(x, 3 * 2.0**-10)  # under half an ULP, so adding it changes nothing
    given, step, up, down = (Value(TensorType.of(x)) for _ in range(4))
    wide, ones, total = (Value(TensorType.of(each)) for each in (*[x.astype("f4")] * 2, np.zeros((), "f4")))
    ops = (
        Op("stablehlo.add", (given, step), (up,)),
        Op("stablehlo.subtract", (up, step), (down,)),
        Op("stablehlo.convert", (down,), (wide,)),
        Op("stablehlo.dot", (wide, ones), (total,)),
    )
    envelope = Envelope(Graph(Block((given, step, ones), ops, (total,))), [x, small, np.ones(4096, "f4")])
    found = np.asarray((x.astype(float) - steps * small.astype(float)).sum(), "f4")
    assert envelope.judge([found], FloatModel()).rounding == expected
