"""Elementwise ops whose operands and result differ in type. `Value.apply` has the others."""

import operator

import numpy as np

from .. import scalars
from ..elements import DTYPES, is_integer, narrow, raw_bytes, width
from ..graph import Value, names

DIRECTIONS = {
    "EQ": operator.eq,
    "NE": operator.ne,
    "LT": operator.lt,
    "LE": operator.le,
    "GT": operator.gt,
    "GE": operator.ge,
}


def compare(direction: str, a: Value, b: Value) -> Value:
    result = np.asarray(DIRECTIONS[direction](a.wide, b.wide), dtype=bool)
    return a.graph.pretty(f"compare {direction}, {names([a, b])}", [a, b], result)


def select(mask: Value, a: Value, b: Value) -> Value:
    result = a.graph.store(np.where(mask.data, a.wide, b.wide), a.element)
    return a.graph.pretty(f"select {names([mask, a, b])}", [mask, a, b], result)


def clamp(low: Value, x: Value, high: Value) -> Value:
    raised = np.where(x.wide < low.wide, low.wide, x.wide)
    result = x.graph.store(np.where(raised > high.wide, high.wide, raised), x.element)
    return x.graph.pretty(f"clamp {names([low, x, high])}", [low, x, high], result)


def convert(x: Value, element: str) -> Value:
    values = x.wide
    if element == "i1":
        values = values != 0
    elif is_integer(element) and not is_integer(x.element):
        values = np.trunc(values)
    return x.graph.pretty(f"convert {x.name}", [x], x.graph.store(values, element))


def bitcast(x: Value, element: str) -> Value:
    """Between types of whole bytes; a change of width adds or removes the last dimension."""
    before, after = width(x.element), width(element)
    shape = x.shape
    if before > after:
        shape = (*shape, before // after)
    elif before < after:
        shape = shape[:-1]
    result = np.frombuffer(raw_bytes(x.data), DTYPES[element]).reshape(shape)
    return x.graph.pretty(f"bitcast_convert {x.name}", [x], result)


def unary_to(op: str, x: Value, element: str) -> Value:
    return x.graph.pretty(f"{op} {x.name}", [x], narrow(scalars.evaluate(op, x.data), element))
