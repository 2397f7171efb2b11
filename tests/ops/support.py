"""What jax emits for a function, and the oracle's word on a result."""

import jax
import numpy as np
import pytest

from xladiff.backends import parse_arithmetic
from xladiff.base import TensorType, Unavailable, element_named
from xladiff.ir import Block, Graph, Value, inlined
from xladiff.mlir import bindings, to_graph
from xladiff.ops import make_op
from xladiff.oracle import evaluate, judge_op


def parsed_graph(text):
    """Raises if MLIR's verifier refuses the module."""
    with bindings.parsed(text) as module:
        return to_graph(module)


def graph_of(function, *arguments):
    return inlined(parsed_graph(jax.jit(function).lower(*arguments).as_text().encode()))


def array(values, element="f32"):
    try:
        return np.array(values).astype(element_named(element).dtype)
    except Unavailable as error:
        pytest.skip(error.message)


def op_on(kind, operands, attributes=None, regions=(), like=None):
    types = None if like is None else [TensorType.of(like)]
    return make_op(kind, [Value(TensorType.of(each)) for each in operands], attributes, regions, types)


def results_of(op, operands):
    return evaluate(Graph(Block(op.operands, (op,), op.results)), operands).outputs


def judged(op, operands, *results, arithmetic="cpu"):
    """`within`, `beyond` or `unknown`."""
    return judge_op(op, operands, results, parse_arithmetic(arithmetic)).rounding.value
