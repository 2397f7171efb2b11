"""Ops that stand for other ops."""

import re
from dataclasses import replace

from xladiff.ir.attributes import call_target, unquote
from xladiff.ir.graph import Block, Op, computed_once
from xladiff.ops.annotations import is_annotation
from xladiff.ops.registry import definition, definitions

_NAMING_KEYS = {"composite": "name", "custom_call": "call_target_name"}
# They say where or how a value is kept, and give it back.
_ANNOTATIONS = ("LayoutConstraint", "annotate_device_placement")


def canonical_op(op: Op) -> Op:
    """A composite or a custom call that names a function of CHLO means that function, not its expansion."""
    return _renamed(op) or op


@computed_once
def _renamed(op: Op) -> Op | None:
    if len(op.results) == 1 and is_annotation(op):  # it only says where a value lives
        return replace(op, name="stablehlo.reshape", attributes={})
    if op.kind not in _NAMING_KEYS:
        return None
    if call_target(op) in _ANNOTATIONS:
        return replace(op, name="stablehlo.optimization_barrier")
    name = re.sub(r"^mhlo\.", "chlo.", unquote(op.attributes.get(_NAMING_KEYS[op.kind], "")))
    name = re.sub(r"^(?:cpu|cu|hip)_(\w+)_ffi$", r"chlo.\1", name)
    name = {"chlo.topk": "chlo.top_k"}.get(name, name)
    return replace(op, name=name) if name.startswith("chlo.") and name in definitions() else None


@computed_once
def expansion(op: Op) -> Block | None:
    """The ops that this one is defined as, if any. They may use what its regions capture."""
    expand = definition(op).expansion
    return expand(op) if expand else None
