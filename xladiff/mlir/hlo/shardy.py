"""Restoring Shardy's ops from the custom calls that stand for them in HLO."""

from collections.abc import Sequence
from typing import Any

from xladiff.base import BadInput, clip
from xladiff.ir import KEY
from xladiff.mlir import bindings
from xladiff.mlir.devices import mesh_size
from xladiff.mlir.entry import members
from xladiff.mlir.jaxlib import ir

_FRONTEND = "mhlo.frontend_attributes"
_BODY, _ENTER, _LEAVE = (
    f"xla.sdy.{name}" for name in ("manual_computation_body", "GlobalToLocalShape", "LocalToGlobalShape")
)
_NO_SHARDINGS = "#sdy.sharding_per_value<[]>"


def import_shardy(module: Any, label: str) -> None:
    """Turn Shardy's custom calls into its ops, in place. A module for one device is left as it is."""
    if mesh_size(_frontend(module.operation).get("xla.sdy.meshes", "")) == 1:
        return
    try:
        for op in _custom_calls(module):
            if _frontend(op) and [type(value.type) for value in op.results] == [ir.TupleType]:
                _untuple(op)
        bindings.run_passes(module, "xla-sdy-round-trip-import-shardy-attrs")
        for op in _custom_calls(module):
            if bindings.call_target(op) == "Sharding" and KEY in op.attributes:
                _import_constraint(op)
        # Each body is copied to its call site. The copy may call nested bodies, so search again each time.
        while calls := [op for op in bindings.walk(module) if bindings.callee(op).startswith(_BODY)]:
            _import_manual_computation(calls[0], bindings.functions(module)[bindings.callee(calls[0])])
        bindings.run_passes(module, "symbol-dce")
    except (ir.MLIRError, KeyError, ValueError) as error:
        raise BadInput(
            f"{label} has Shardy annotations that cannot be read: {clip(str(error), 300)}"
        ) from None


def _frontend(op: Any) -> dict[str, str]:
    listed = op.attributes[_FRONTEND] if op is not None and _FRONTEND in op.attributes else ()
    return {listed[at].name: str(getattr(listed[at].attr, "value", "")) for at in range(len(listed))}


def _custom_calls(module: Any) -> list[Any]:
    return list(filter(bindings.call_target, bindings.walk(module)))


def _import_constraint(op: Any) -> None:
    only = str(op.attributes[KEY]).removeprefix("#sdy.sharding_per_value<[").removesuffix("]>")
    with ir.InsertionPoint(op), op.location:
        sharding = ir.Attribute.parse(f"#sdy.sharding{only}")
        results = bindings.build(
            "sdy.sharding_constraint", [op.results[0].type], op.operands, sharding=sharding
        )
    bindings.replace(op, results)


def _untuple(op: Any) -> None:
    """Give a custom call a result for each member of the tuple that it returns, as Shardy counts them."""
    attributes = {name: op.attributes[name] for name in op.attributes}
    with ir.InsertionPoint(op), op.location:
        results = bindings.build(op.name, members(op.results[0].type), op.operands, **attributes)
        for user in [use.owner.operation for use in op.results[0].uses]:
            if user.name == "stablehlo.get_tuple_element":
                bindings.replace(user, [results[user.attributes["index"].value]])
        if bindings.is_used(op):
            (whole,) = bindings.build("stablehlo.tuple", [op.results[0].type], results)
            op.results[0].replace_all_uses_with(whole)
    op.erase()


def _import_manual_computation(call: Any, body: Any) -> None:
    enter = _only(
        _ENTER, [value.owner.operation for value in call.operands if isinstance(value, ir.OpResult)]
    )
    leave = _only(_LEAVE, [use.owner.operation for value in call.results for use in value.uses])
    frontend = _frontend(call) | _frontend(enter) | _frontend(leave)
    attributes = {
        name: ir.Attribute.parse(frontend.get(f"xla.sdy.{name}", absent))
        for name, absent in (
            ("in_shardings", _NO_SHARDINGS),
            ("out_shardings", _NO_SHARDINGS),
            ("manual_axes", "#sdy<manual_axes{}>"),
        )
    }
    types = [value.type for value in leave.results] if leave else []
    operands = list(enter.operands) if enter else []
    manual = ir.Operation.create(
        "sdy.manual_computation",
        types,
        operands,
        attributes,
        regions=1,
        loc=call.location,
        ip=ir.InsertionPoint(call),
    )
    copy = body.clone(ir.InsertionPoint(call)).operation
    terminator = bindings.children(copy)[-1]
    with ir.InsertionPoint(terminator):
        bindings.build("sdy.return", [], list(terminator.operands) if leave else [])
    terminator.erase()
    copy.regions[0].blocks[0].append_to(manual.regions[0])
    copy.erase()
    if leave:
        bindings.replace(leave, list(manual.results))
    for used_up in filter(None, (call, enter)):
        if bindings.is_used(used_up):
            raise ValueError("the shards of a manual region are used outside it")
        used_up.erase()


def _only(target: str, ops: Sequence[Any]) -> Any:
    """The one custom call to `target` that all these ops must be, or None if there are no ops."""
    if ops and (bindings.call_target(ops[0]) != target or any(op != ops[0] for op in ops)):
        raise ValueError(f"a manual region lacks its {target}")
    return ops[0] if ops else None
