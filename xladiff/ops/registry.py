"""Finding the `OpDef` of an op."""

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from xladiff.ir import Op, call_target, computed_once
from xladiff.ops.library_calls import routine_of
from xladiff.ops.op_def import OpDef, Role

_FAMILIES = ("elementwise", "structure", "combining", "linalg")
_UNDEFINED = OpDef("", role=Role.OTHER)


@cache
def definitions() -> Mapping[str, OpDef]:
    """Every `OpDef` by its kind. They are imported on first use, since most checks need none."""
    modules = (
        importlib.import_module(f"{__package__}.{family}.{found.name}")
        for family in _FAMILIES
        for found in pkgutil.iter_modules([str(Path(__file__).with_name(family))])
    )
    return {found.kind: found for module in modules for found in getattr(module, "OPS", ())}


@computed_once
def definition(op: Op) -> OpDef:
    """The op's `OpDef`. An unknown op gets one with the role OTHER and no rules."""
    kind = f"@{routine_of(op) or call_target(op)}" if op.kind == "custom_call" else op.kind
    return definitions().get(kind, _UNDEFINED)


@cache
def collective_names() -> frozenset[str]:
    """The names of the collective ops, with their dialect."""
    return frozenset(found.name for found in definitions().values() if found.is_collective)
