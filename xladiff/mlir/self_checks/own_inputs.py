"""Which constants of a self-checking function are its inputs, and making them its arguments."""

from typing import Any

from xladiff.base import Array, BadInput
from xladiff.mlir import bindings
from xladiff.mlir.bindings import callee, is_used
from xladiff.mlir.graphs import literal_of
from xladiff.mlir.jaxlib import ir

# For each op, its first operand that holds sizes. Those must stay constants, for compilers to know them.
_FIRST_SIZE = {
    "stablehlo.dynamic_iota": 0,
    "stablehlo.dynamic_broadcast_in_dim": 1,
    "stablehlo.dynamic_reshape": 1,
    "stablehlo.real_dynamic_slice": 1,
    "stablehlo.set_dimension_size": 1,
    "stablehlo.dynamic_conv": 2,
    "stablehlo.dynamic_gather": 2,
    "stablehlo.dynamic_pad": 2,
}


def lift_inputs(main: Any, functions: dict[str, Any]) -> tuple[Array, ...]:
    """Make main's inputs its arguments, and return their values.

    In a file of StableHLO's testdata they are the results of @inputs, and elsewhere the constants of `main`.
    """
    ops = bindings.children(main)
    if any(callee(op) in ("inputs", "expected") for op in ops):
        holders = [op for op in ops if callee(op) == "inputs"]
    else:
        holders = _data_constants(main)
    block, lifted = main.regions[0].blocks[0], []
    for op in holders:
        for result in op.results:
            if (value := _value_of(constant_behind(result, functions))) is not None:
                result.replace_all_uses_with(block.add_argument(result.type, op.location))
                lifted.append(value)
    for op in ops:
        if (op.name == "stablehlo.constant" or callee(op) in ("inputs", "expected")) and not is_used(op):
            op.erase()
    return tuple(lifted)


def constant_behind(value: Any, functions: dict[str, Any]) -> Any:
    """The op of a constant, or of the constant that a call returns, or None."""
    if isinstance(value, ir.OpResult) and (name := callee(value.owner.operation)):
        value = bindings.returned(functions[name])[value.result_number]
    is_constant = isinstance(value, ir.OpResult) and value.owner.operation.name == "stablehlo.constant"
    return value.owner.operation if is_constant else None


def _value_of(constant: Any) -> Array | None:
    try:
        return None if constant is None else literal_of(constant)
    except BadInput:
        return None  # of a type that no argument can have


def _data_constants(main: Any) -> list[Any]:
    """The constants that ops take as data. A constant that is only returned is under test, so it stays."""
    *ops, _ = bindings.children(main)
    fixed: set[Any] = set()  # the values that have to stay constants
    for op in reversed(ops):
        operands = list(op.operands)
        if not fixed.isdisjoint(op.results):
            fixed.update(operands)
        elif op.name in _FIRST_SIZE:
            fixed.update(operands[_FIRST_SIZE[op.name] :])
        # A reducer or a comparator can capture a constant, and nothing else.
        if op.name not in ("stablehlo.while", "stablehlo.if", "stablehlo.case"):
            fixed.update(operand for inner in bindings.walk(op) for operand in inner.operands)
    used = {operand for op in ops for inner in (op, *bindings.walk(op)) for operand in inner.operands} - fixed
    return [op for op in ops if op.name == "stablehlo.constant" and op.results[0] in used]
