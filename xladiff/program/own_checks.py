"""Self-checking files of StableHLO's testdata, turned into a function with inputs and goldens.

Their inputs are constants, which a compiler would fold. As arguments, they reach the device.
"""

from typing import Any

from xladiff.compare.tolerance import NAN_PAYLOAD, SIGNED_ZERO, Tolerance
from xladiff.errors import BadInput
from xladiff.model.program import OwnChecks
from xladiff.program import mlir
from xladiff.program.graphs import literal_of
from xladiff.program.jaxlib import ir
from xladiff.values.types import Array


def lift_own_checks(module: Any, label: str) -> OwnChecks | None:
    """Make `main` take the results of @inputs and return what it checks."""
    functions = mlir.functions(module)
    main = functions["main"]
    checks = [op for op in mlir.children(main) if _target(op).startswith("check.")]
    if not checks:
        return None
    if mlir.signature(main)[0]:
        raise BadInput(f"{label} checks itself, but its main takes arguments", "give it inputs and goldens")
    pairs = [_actual_and_expected(check, functions, label) for check in checks]
    tolerances = tuple(_tolerance(check, label) for check in checks)
    terminator = mlir.children(main)[-1]
    with ir.InsertionPoint(terminator):
        mlir.build("func.return", [], [actual for actual, _ in pairs])
    terminator.erase()
    for check in checks:
        if not _is_used(check):
            check.erase()
    inputs = _lift_inputs(main, functions)
    block = main.regions[0].blocks[0]
    mlir.set_signature(
        main, [value.type for value in block.arguments], [v.type for v in mlir.children(main)[-1].operands]
    )
    for op in mlir.children(main):
        if _callee(op) == "expected" and not _is_used(op):
            op.erase()
    mlir.run_passes(module, "symbol-dce")
    return OwnChecks(inputs, tuple(expected for _, expected in pairs), tolerances)


def drop_checks(module: Any, label: str, are_needed: bool) -> None:
    """Those that were not lifted. XLA would drop one as dead code, and pass what it should have failed."""
    for op in mlir.walk(module):
        if _target(op).startswith("check."):
            if are_needed or _is_used(op):
                raise BadInput(
                    f"{label} has a @{_target(op)} that xladiff cannot honour",
                    "it takes checks that stand in main itself, in a file that is given no other values",
                )
            op.erase()


def _target(op: Any) -> str:
    return mlir.string(op, "call_target_name") if op.name == "stablehlo.custom_call" else ""


def _callee(op: Any) -> str:
    return mlir.string(op, "callee") if op.name == "func.call" else ""


def _is_used(op: Any) -> bool:
    return any(True for result in op.results for _ in result.uses)


def _tolerance(check: Any, label: str) -> Tolerance:
    def setting(name: str, default: Any) -> Any:
        return check.attributes[name].value if name in check.attributes else default

    target = _target(check)
    if target in ("check.expect_eq", "check.eq"):
        return Tolerance(allow=(NAN_PAYLOAD, SIGNED_ZERO))
    if target == "check.expect_close":
        return Tolerance(ulp=setting("max_ulp_difference", 3), allow=(NAN_PAYLOAD, SIGNED_ZERO))
    if target == "check.expect_almost_eq":
        return Tolerance(atol=setting("tolerance", 0.001), allow=(NAN_PAYLOAD, SIGNED_ZERO))
    raise BadInput(f"{label} uses @{target}, which is not a check that xladiff knows")


def _actual_and_expected(check: Any, functions: dict[str, Any], label: str) -> tuple[Any, Array]:
    operands = list(check.operands)
    if len(operands) == 2:
        if isinstance(operands[0], ir.OpResult) and _callee(operands[0].owner.operation) == "expected":
            operands.reverse()
        for actual, expected in (operands, operands[::-1]):
            if (value := _constant(expected, functions)) is not None:
                return actual, value
    raise BadInput(f"{label} has a @{_target(check)} that does not compare a value with a constant")


def _constant(value: Any, functions: dict[str, Any]) -> Array | None:
    """The value of a constant, or of a call that returns one."""
    if isinstance(value, ir.OpResult) and (name := _callee(value.owner.operation)):
        value = mlir.children(functions[name])[-1].operands[value.result_number]
    if isinstance(value, ir.OpResult) and value.owner.operation.name == "stablehlo.constant":
        return literal_of(value.owner.operation)
    return None


def _lift_inputs(main: Any, functions: dict[str, Any]) -> tuple[Array, ...]:
    block = main.regions[0].blocks[0]
    lifted = []
    for op in mlir.children(main):
        if _callee(op) != "inputs":
            continue
        for result in op.results:
            if (value := _constant(result, functions)) is not None:
                result.replace_all_uses_with(block.add_argument(result.type, op.location))
                lifted.append(value)
        if not _is_used(op):
            op.erase()
    return tuple(lifted)
