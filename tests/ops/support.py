"""What jax emits for a function, and the oracle's word on a result."""

import jax

from xladiff.backends import parse_arithmetic
from xladiff.ir import inlined
from xladiff.mlir import bindings, to_graph
from xladiff.oracle import judge_op


def parsed_graph(text):
    """Raises if MLIR's verifier refuses the module."""
    with bindings.parsed(text) as module:
        return to_graph(module)


def graph_of(function, *arguments):
    return inlined(parsed_graph(jax.jit(function).lower(*arguments).as_text().encode()))


def judged(op, operands, *results, arithmetic="cpu"):
    """`within`, `beyond` or `unknown`."""
    return judge_op(op, operands, results, parse_arithmetic(arithmetic)).rounding.value
