"""A function that checks itself, turned into one with inputs and goldens.

Its inputs are constants, which a compiler would fold. As arguments, they reach the device.
"""

from typing import Any

from xladiff.base import ANY_NAN_OR_ZERO, Array, BadInput, Tolerance, Unsupported
from xladiff.mlir import bindings
from xladiff.mlir.bindings import call_target, callee, is_used
from xladiff.mlir.entry import scopes
from xladiff.mlir.graphs import literal_of
from xladiff.mlir.jaxlib import ir
from xladiff.mlir.self_checks.own_inputs import constant_behind, lift_inputs
from xladiff.model import TEXT, OwnChecks, Source, form_of, own_tests, read_source, with_callers

_LOOSE = ANY_NAN_OR_ZERO.allow
_KNOWN = ("expect_eq", "eq", "expect_close", "expect_almost_eq")
_MOST_INLINED_CALLS = 10_000


def lift_own_checks(module: Any, label: str) -> OwnChecks | None:
    """Make `main` take its inputs and return what it checks. Returns None if it has no checks."""
    if not (every_check := _checks(bindings.walk(module))):
        return None
    main = bindings.main_of(module)
    for check in every_check:
        if call_target(check).removeprefix("check.") not in _KNOWN:
            raise BadInput(f"{label} uses @{call_target(check)}, which is not a check that xladiff knows")
    if bindings.signature(main)[0]:
        raise BadInput(
            f"{label} checks itself in a function that takes arguments", "give it inputs and goldens"
        )
    _inline_checking_calls(module, main, label)
    functions, checks = bindings.functions(module), _checks(bindings.children(main))
    if len(checks) < len(_checks(bindings.walk(module))):
        raise Unsupported(f"{label} has a check inside a loop, a branch or another region")
    actual, expected = zip(*(_actual_and_expected(check, functions, label) for check in checks), strict=True)
    tolerances = tuple(_tolerance(check, label) for check in checks)
    _return(main, actual, checks)
    inputs = lift_inputs(main, functions)
    arguments, results = bindings.arguments(main), bindings.returned(main)
    bindings.set_signature(main, [value.type for value in arguments], [value.type for value in results])
    bindings.run_passes(module, "symbol-dce")
    return OwnChecks(inputs, expected, tolerances)


def drop_checks(module: Any, label: str) -> None:
    """Erase the checks that were not lifted, as when the user gives the function other inputs."""
    for op in _checks(bindings.walk(module)):
        if is_used(op):
            raise BadInput(f"{label} uses the result of @{call_target(op)}, and a check has none")
        op.erase()


def refuse_unlisted_tests(module: Any, source: Source) -> None:
    """Refuse a file with checks in a function that `own_tests` does not find, since they would never run."""
    if sum(len(bindings.functions(scope)) for scope in scopes(module)) == 1:
        return
    checking = {name for scope in scopes(module) for name in _checking_functions(scope)} - {source.function}
    uncalled = checking - set(map(callee, bindings.walk(module)))
    if not uncalled:
        return
    text = read_source(source)
    listed = {test.function for test in own_tests(text)} if form_of(text) == TEXT else set()
    if unlisted := uncalled - listed:
        raise BadInput(
            f"{source.label} has checks in @{min(unlisted)} too, which would not be run",
            "give the file as text, in the form that stablehlo-opt prints",
        )


def _checking_functions(module: Any) -> list[str]:
    return [name for name, function in bindings.functions(module).items() if _checks(bindings.walk(function))]


def _checks(ops: list[Any]) -> list[Any]:
    return [op for op in ops if call_target(op).startswith("check.")]


def refuse_interpreter_ops(module: Any, label: str) -> None:
    for target in map(call_target, bindings.walk(module)):
        if target.startswith("interpreter.") or target == "check.expect_serialized_eq":
            raise Unsupported(f"{label} uses {target}, which only StableHLO's own interpreter has")


def _inline_checking_calls(module: Any, main: Any, label: str) -> None:
    functions, checking = bindings.functions(module), set(_checking_functions(module))
    if checking == {"main"}:
        return
    callees = {name: set(map(callee, bindings.walk(function))) for name, function in functions.items()}
    checking = with_callers(checking, callees)
    calls = [op for op in bindings.children(main) if callee(op) in checking]
    for call in calls:
        if len(calls) > _MOST_INLINED_CALLS:
            raise Unsupported(f"{label} calls functions with checks more than {_MOST_INLINED_CALLS:,} times")
        calls += [op for op in _inline(call, functions[callee(call)]) if callee(op) in checking]
    bindings.run_passes(module, "symbol-dce")


def _inline(call: Any, function: Any) -> list[Any]:
    copy = function.clone(ir.InsertionPoint(function))
    body = bindings.inline(call, copy)
    copy.erase()
    return body


def _return(main: Any, values: tuple[Any, ...], checks: list[Any]) -> None:
    terminator = bindings.children(main)[-1]
    with ir.InsertionPoint(terminator):
        bindings.build("func.return", [], values)
    terminator.erase()
    for check in checks:
        if not is_used(check):
            check.erase()
    if "res_attrs" in main.attributes:
        del main.attributes["res_attrs"]


def _tolerance(check: Any, label: str) -> Tolerance:
    def setting(name: str, default: Any) -> Any:
        return getattr(check.attributes[name], "value", None) if name in check.attributes else default

    if setting("min_ulp_difference", 0):
        raise Unsupported(f"{label} has a check that demands a least distance, min_ulp_difference")
    if call_target(check) == "check.expect_close":
        return Tolerance(ulp=setting("max_ulp_difference", 3), allow=_LOOSE)
    if call_target(check) == "check.expect_almost_eq":
        return Tolerance(atol=setting("tolerance", 0.001), allow=_LOOSE)
    return Tolerance(allow=_LOOSE)


def _actual_and_expected(check: Any, functions: dict[str, Any], label: str) -> tuple[Any, Array]:
    operands = list(check.operands)
    if len(operands) != 2:
        raise BadInput(f"{label} has a @{call_target(check)} that does not compare two values")
    if isinstance(operands[0], ir.OpResult) and callee(operands[0].owner.operation) == "expected":
        operands.reverse()
    for actual, expected in (operands, operands[::-1]):
        if (constant := constant_behind(expected, functions)) is not None:
            try:
                return actual, literal_of(constant)
            except BadInput:
                raise Unsupported(f"{label} checks a {expected.type}, a type that xladiff lacks") from None
    raise Unsupported(f"{label} has a @{call_target(check)} that does not compare a value with a constant")
