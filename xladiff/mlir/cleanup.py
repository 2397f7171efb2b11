"""Removing what matters only to the process that made a module, and refusing what cannot run."""

import graphlib
import re
from collections.abc import Iterable
from typing import Any

from xladiff.base import Array, BadInput, from_bytes
from xladiff.ir import format_dense
from xladiff.mlir import bindings
from xladiff.mlir.jaxlib import ir
from xladiff.mlir.parser import OWN_DIALECTS, not_stablehlo

# XLA's importer of HLO leaves these on a module. `main` itself carries the same aliases and layouts.
_OF_MODULE = re.compile(r"mhlo\.(xla_entry_computation|input_output_alias|spmd_|cross_program|frontend_attr)")
_OF_OPS = re.compile(r"sdy\.|mhlo\.sharding$|(arg|res)_attrs$")
_SHARDING_OPS = ("sdy.sharding_constraint", "sdy.reshard", "sdy.propagation_barrier")
_SHARDING_CALLS = re.compile(r"Sharding$|SPMD(FullToShard|ShardToFull)Shape$|xla\.sdy\.")
_HOST_OPS = ("stablehlo.infeed", "stablehlo.outfeed", "stablehlo.send", "stablehlo.recv")
_BLOB = re.compile(r'^\s*("(?:[^"\\]|\\.)*"|[^\s:]+): "0x[0-9A-Fa-f]{8}([0-9A-Fa-f]*)"', re.MULTILINE)


def clean(module: Any, label: str, keeps_shardings: bool) -> None:
    """Edit the module in place so that any compiler can take it. Raises `BadInput` if none could."""
    _refuse_recursion(module, label)
    bindings.drop_attributes(module.operation, _OF_MODULE)
    resources = []
    for op in bindings.walk(module):
        name = op.name
        if name in ("stablehlo.constant", "arith.constant"):
            op = _as_stablehlo_constant(op, label)
            if _is_resource(op):
                resources.append(op)
        else:
            _refuse(op, name, label)
        if not keeps_shardings:
            bindings.drop_attributes(op, _OF_OPS)
            _drop_sharding(op, name, label)
    if resources:
        _inline_resources(module, resources, label)


def _refuse_recursion(module: Any, label: str) -> None:
    """A compiler inlines calls, so a recursive one would overflow its stack."""
    callees = {
        name: set(map(bindings.callee, bindings.walk(function)))
        for name, function in bindings.functions(module).items()
    }
    try:
        graphlib.TopologicalSorter(callees).prepare()
    except graphlib.CycleError as error:
        raise BadInput(
            f"{label} is recursive: @{error.args[1][0]} calls itself", "use a while loop"
        ) from None


def _refuse(op: Any, name: str, label: str) -> None:
    dialect = name.partition(".")[0]
    if dialect not in OWN_DIALECTS:
        raise not_stablehlo(label, dialect)
    if name == "func.func" and not len(op.regions[0].blocks):
        raise BadInput(f"{label} calls @{bindings.string(op, 'sym_name')}, which is declared but has no body")
    if name in _HOST_OPS:
        raise BadInput(f"{label} has {name}, which waits for a host program that is not in the file")
    target = bindings.call_target(op)
    if re.search("python.*callback", target):
        raise BadInput(
            f"{label} has a Python host callback ({target}), which lives only in the process that lowered it",
            "lower the function without jax.debug.print, pure_callback and io_callback",
        )


def _drop_sharding(op: Any, name: str, label: str) -> None:
    """On one device, sharding is the identity."""
    if name in ("sdy.mesh", "sdy.sharding_group"):
        op.erase()
    elif name == "sdy.manual_computation":
        if _types(bindings.arguments(op)) != _types(op.operands):
            raise BadInput(f"{label} has mhlo.num_partitions = 1, but a region that works on shards")
        bindings.inline(op, op)
    elif name in _SHARDING_OPS or _is_sharding_call(op):
        bindings.replace(op, list(op.operands))


def _is_sharding_call(op: Any) -> bool:
    return bool(_SHARDING_CALLS.match(bindings.call_target(op))) and _types(op.operands) == _types(op.results)


def _types(values: Iterable[Any]) -> list[Any]:
    return [value.type for value in values]


def _as_stablehlo_constant(op: Any, label: str) -> Any:
    if op.name == "stablehlo.constant":
        return op
    if not isinstance(op.results[0].type, ir.RankedTensorType):
        raise not_stablehlo(label, "arith")
    with ir.InsertionPoint(op), op.location:
        (value,) = bindings.build("stablehlo.constant", [op.results[0].type], value=op.attributes["value"])
    bindings.replace(op, [value])
    return value.owner.operation


def _is_resource(constant: Any) -> bool:
    try:
        value = constant.attributes["value"]
    except TypeError:  # the bindings cannot return a dense complex constant
        return False
    return not isinstance(value, ir.DenseElementsAttr) and str(value).startswith("dense_resource<")


def _inline_resources(module: Any, constants: list[Any], label: str) -> None:
    """Inline resources, which XLA rejects and the interpreter misreads. Only printing gives their data."""
    printed = module.operation.get_asm(assume_verified=True)
    section = printed.rfind("dialect_resources:")
    blobs = {blob[1]: blob.span(2) for blob in _BLOB.finditer(printed, section)} if section >= 0 else {}
    for op in constants:
        key = str(op.attributes["value"]).removeprefix("dense_resource<").rpartition("> : ")[0]
        if key not in blobs:
            what = "an elided constant" if "__elided__" in key else "a constant with no data"
            raise BadInput(
                f"{label} has {what}, dense_resource<{key}>, so its values are not in the file",
                "print the module without eliding large constants",
            )
        data = bytes.fromhex(printed[slice(*blobs[key])])
        type = bindings.tensor_type(op.results[0].type)
        if len(data) != type.nbytes:
            raise BadInput(
                f"{label}: resource {key} has {len(data):,} bytes, but {type} needs {type.nbytes:,}"
            )
        _replace_constant(op, from_bytes(data, type))


def _replace_constant(op: Any, value: Array) -> None:
    if value.dtype.kind != "c":
        op.attributes["value"] = bindings.dense_attribute(value)
        return
    # The bindings cannot hold a dense complex attribute, only an op that has one.
    holder = ir.Module.parse(f"%0 = stablehlo.constant {format_dense(value)}")
    bindings.replace(op, list(bindings.children(holder)[0].clone(ir.InsertionPoint(op)).results))
