"""What the envelope says of products whose factors a GPU has cut off to TF32."""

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
    x, weights = np.random.default_rng(0).uniform(0, 1, (2, 256, 256)).astype("f4")
    values = [Value(TensorType.of(x)) for _ in range(6)]
    dots = tuple(Op("stablehlo.dot", (values[at], values[0]), (values[at + 1],)) for at in range(1, 5))
    envelope = Envelope(Graph(Block(tuple(values[:2]), dots, (values[-1],))), [weights, x])
    for at in range(4):
        x = truncated(x) @ truncated(weights) if at < cutting else x @ weights
    assert envelope.judge([x * np.float32(scale)], FloatModel(factor_digits=digits)).rounding == expected
