"""CHLO's broadcasting ops. Each brings its operands to one shape, and applies an elementwise op."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from xladiff.base import Array, TensorType, Unsupported
from xladiff.ir import Op, Shape, Value, integers
from xladiff.ops.elementwise import arithmetic, bitwise, comparisons, conversions, functions
from xladiff.ops.op_def import IllTyped, OpDef, Role
from xladiff.ops.registry import definition
from xladiff.ops.step import Step

_WITH_BROADCASTING_FORM = """add and atan2 compare complex divide maximum minimum multiply next_after or
polygamma power remainder select shift_left shift_right_arithmetic shift_right_logical subtract xor zeta"""


def _elementwise_form(op: Op, shape: Shape) -> Op:
    """The elementwise op, on operands of that shape."""
    applies = definition(op).elementwise_op
    assert applies is not None
    operands = tuple(Value(TensorType(shape, value.type.element)) for value in op.operands)
    return replace(op, name=applies.name, operands=operands)


def _spread(op: Op, x: Array, rank: int) -> Array:
    """The operand with its axes where `broadcast_dimensions` puts them; without that, they stay last."""
    places = integers(op, "broadcast_dimensions") if x.ndim < rank else ()
    if not places:
        return x
    return np.expand_dims(x.transpose(np.argsort(places)), tuple(set(range(rank)) - set(places)))


def _value(step: Step, *operands: Array) -> Any:
    shape = step.op.result.type.shape
    plain = _elementwise_form(step.op, shape)
    rule, element = definition(plain).value, plain.operands[0].type.element
    if rule is None or not definition(plain).accepts(element):
        raise Unsupported(f"the reference cannot evaluate {step.op.kind} on {element.name}")
    spread = (np.broadcast_to(_spread(step.op, x, len(shape)), shape) for x in operands)
    return rule(replace(step, op=plain), *spread)


def _types(op: Op) -> Sequence[TensorType]:
    shapes = [value.type.shape for value in op.operands]
    try:
        spread = [_spread(op, np.broadcast_to(0, shape), max(map(len, shapes))).shape for shape in shapes]
        plain = _elementwise_form(op, np.broadcast_shapes(*spread))
    except ValueError:
        raise IllTyped(f"{op.name} needs shapes that broadcast, and has {shapes}") from None
    return definition(plain).types(plain)


def _broadcasting(plain: OpDef) -> OpDef:
    return replace(
        plain,
        kind=f"chlo.broadcast_{plain.kind.removeprefix('chlo.')}",
        role=Role.BROADCASTING,
        value=_value,
        types=_types,
        sample=None,
        propagate_masks=None,
        elementwise_op=plain,
    )


OPS = [
    _broadcasting(plain)
    for module in (arithmetic, bitwise, comparisons, conversions, functions)
    for plain in module.OPS
    if plain.kind.removeprefix("chlo.") in _WITH_BROADCASTING_FORM.split()
]
