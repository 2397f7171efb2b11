"""The ops whose result at an index depends only on their operands at that index."""

from typing import Any

import numpy as np

from xladiff.base.errors import Unsupported
from xladiff.base.values.types import Array, bits_of, element_of
from xladiff.ir.attributes import enum
from xladiff.ops.elementwise import complexes, floats, integers
from xladiff.ops.elementwise.conversions import bitcast, convert
from xladiff.ops.freedoms import SpecFreedom
from xladiff.ops.precision import alike, join
from xladiff.ops.step import Rule, Step

_BY_KIND = {"float": floats.RULES, "complex": complexes.RULES}
_DIRECTIONS = {
    "EQ": np.equal,
    "NE": np.not_equal,
    "LT": np.less,
    "LE": np.less_equal,
    "GT": np.greater,
    "GE": np.greater_equal,
}


def _by_element(kind: str) -> Rule:
    def rule(step: Step, *operands: Array) -> Any:
        element = step.op.operands[0].type.element
        rules = _BY_KIND.get(element.kind, integers.RULES)
        if kind not in rules:
            raise Unsupported(f"the reference cannot evaluate {kind} on {element.name}")
        return rules[kind](step, *operands)

    return rule


def _compare(step: Step, a: Array, b: Array) -> Any:
    direction = enum(step.op, "comparison_direction")
    holds, element = _DIRECTIONS[direction], step.op.operands[0].type.element
    if not element.is_inexact:
        return holds(integers.native(a), integers.native(b))
    if element.kind == "complex" and direction not in ("EQ", "NE"):
        step.take(SpecFreedom.OPEN)
    total = enum(step.op, "compare_type") == "TOTALORDER"
    wide = step.read(a, zeros=total), step.read(b, zeros=total)
    if not total:
        return holds(*wide)
    if step.precise:
        return np.where(
            wide[0] < wide[1],
            holds(0, 1),
            np.where(
                wide[0] > wide[1], holds(1, 0), holds(*(total_order(x.astype(np.float64)) for x in wide))
            ),
        )
    return holds(total_order(a), total_order(b))


def total_order(x: Array) -> Array:
    """Integers that are ordered as IEEE 754's totalOrder orders the floats."""
    element, bits = element_of(x.dtype), bits_of(x).astype(np.int64)
    if element.finfo.min > 0:
        return bits
    magnitude = bits & ((1 << (element.bits - 1)) - 1)
    return np.where(bits == magnitude, magnitude, ~magnitude)


def _clamp(step: Step, low: Array, x: Array, high: Array) -> Any:
    low, high = (
        bound if bound.shape == x.shape else np.broadcast_to(bound, x.shape) for bound in (low, high)
    )
    return RULES["minimum"](step, RULES["maximum"](step, x, low), high)


RULES: dict[str, Rule] = {
    **{kind: _by_element(kind) for kind in (*integers.RULES, *floats.RULES)},
    "bitcast_convert": bitcast,
    "clamp": _clamp,
    "compare": _compare,
    "complex": lambda step, real, imaginary: join(*alike([real, imaginary])),
    "convert": lambda step, x: convert(step, x, step.op.result.type.element),
    "select": lambda step, predicate, *choices: np.where(predicate, *alike(choices)),
}
