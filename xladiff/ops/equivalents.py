"""Ops that are evaluated as another op, or as a block of other ops."""

import re
from dataclasses import replace

from xladiff.ir import Block, Op, call_target, computed_once, string
from xladiff.ops.annotations import is_annotation
from xladiff.ops.registry import definition, definitions

_NAMING_KEYS = {"composite": "name", "custom_call": "call_target_name"}
# These custom calls say where or how a value is stored, and return it unchanged.
_ANNOTATIONS = ("LayoutConstraint", "annotate_device_placement")


def canonical_op(op: Op) -> Op:
    """The op that is judged in this one's place, which for most ops is the op itself.

    An annotation is an identity. A composite or a custom call that names a function of CHLO is that function,
    and not its decomposition.
    """
    return _renamed(op) or op


@computed_once
def _renamed(op: Op) -> Op | None:
    if len(op.results) == 1 and is_annotation(op):
        return replace(op, name="stablehlo.reshape", attributes={})
    if op.kind not in _NAMING_KEYS:
        return None
    if call_target(op) in _ANNOTATIONS:
        return replace(op, name="stablehlo.optimization_barrier")
    name = re.sub(r"^mhlo\.", "chlo.", string(op, _NAMING_KEYS[op.kind]))
    name = re.sub(r"^(?:cpu|cu|hip)_(\w+)_ffi$", r"chlo.\1", name)
    if name in ("chlo.topk", "chlo.top_k"):
        return replace(op, name="chlo.top_k")
    # The other ops of CHLO need attributes or regions that a call does not have in the same form.
    is_function = name.startswith("chlo.") and name in definitions() and definitions()[name].is_elementwise
    return replace(op, name=name) if is_function else None


@computed_once
def expansion(op: Op) -> Block | None:
    """The block that computes the op from its operands and captured values, or None if it has a rule."""
    expand = definition(op).expansion
    return expand(op) if expand else None
