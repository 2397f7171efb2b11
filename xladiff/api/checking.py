"""`check`, `diff` and `assert_exact`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from xladiff.api.arguments import Sizes, Words, generation_of, loosened, positive, settings_of, tolerance_of
from xladiff.api.results import CheckResult, DiffResult
from xladiff.base import BadInput
from xladiff.cases import Subject, case_of, leaves_of, values_of
from xladiff.checking import check_case, command_for
from xladiff.model import BackendSpec, Case, Status, parse_backends
from xladiff.runtime import Session


def check(
    program: Any,
    *inputs: Any,
    expected: Any = None,
    function: str | None = None,
    kwargs: Mapping[str, Any] | None = None,
    x64: bool | None = None,
    backend: str = "cpu",
    ulp: int = 0,
    atol: float = 0.0,
    rtol: float = 0.0,
    allow: Words = (),
    repeat: int = 1,
    timeout: float | None = None,
    memory_limit: int | None = None,
) -> CheckResult:
    """Run a program on one backend, and compare its outputs with `expected`.

    The program is the path of a module or a case, a module's text or bytes, a jax `Lowered` or `Exported`,
    a function for jax to trace, or a PyTorch module, function or `ExportedProgram`.
    A value is an array, a spelling such as "2xf32=1 2", or a pytree of those.
    For a function, `expected` may be a function too, which is then run here without jit.
    The result is true only if the check passes.
    """
    spec = BackendSpec.parse(backend)
    case, notes = case_of(Subject(program, inputs, expected, function, kwargs, x64), [spec])
    case = loosened(case, tolerance_of(ulp, atol, rtol, allow))
    with Session(settings_of(timeout, memory_limit, 1)) as session:
        verdict = check_case(session, case, spec, positive(repeat, "repeat"))
    if verdict.status.backend_failed and not verdict.is_fault_elsewhere:
        verdict = replace(verdict, command=command_for("explain", case, [spec]))
    return CheckResult.of(verdict, notes)


def diff(
    program: Any,
    *inputs: Any,
    expected: Any = None,
    function: str | None = None,
    kwargs: Mapping[str, Any] | None = None,
    x64: bool | None = None,
    against: Any = None,
    backends: Words = (),
    ulp: int = 0,
    atol: float = 0.0,
    rtol: float = 0.0,
    allow: Words = (),
    seed: int = 0,
    trials: int | None = None,
    shapes: Sizes | None = None,
    repeat: int = 1,
    timeout: float | None = None,
    memory_limit: int | None = None,
    jobs: int | None = None,
) -> DiffResult:
    """Run a program on several backends, by default all that are present, and compare them.

    With no inputs, it runs on `trials` generated sets. The result is true only if the backends agree.
    `against` is a second program, or a module and the name of its function: each backend, by default cpu,
    then runs both on the same inputs, and the two programs are compared.
    """
    from xladiff.checking import diff as compare_backends
    from xladiff.checking import diff_against  # only now: the gate must not load the oracle

    specs = parse_backends(backends)
    subject = Subject(program, inputs, expected, function, kwargs, x64)
    case, notes = case_of(subject, specs)
    case = loosened(case, tolerance_of(ulp, atol, rtol, allow))
    other = None if against is None else _other_case(against, replace(subject, expected=None), specs)
    generation = generation_of(seed, shapes)
    with Session(settings_of(timeout, memory_limit, jobs), specs) as session:
        counts = None if trials is None else positive(trials, "trials"), positive(repeat, "repeat")
        if other is not None:
            return DiffResult.of(diff_against(session, (case, other), specs, generation, *counts), notes)
        return DiffResult.of(compare_backends(session, case, specs, generation, *counts), notes)


def _other_case(against: Any, first: Subject, backends: Sequence[BackendSpec]) -> Case:
    """Returns the case of the program `against`, on the inputs of `first`."""
    program, function = against if isinstance(against, tuple) and len(against) == 2 else (against, None)
    if isinstance(program, str | os.PathLike | bytes | bytearray | Case):
        values = [*first.inputs, first.kwargs] if first.kwargs else first.inputs
        is_abstract = any(type(leaf).__name__ == "ShapeDtypeStruct" for leaf in leaves_of(values))
        case = case_of(Subject(program, function=function), backends)[0].without_values()
        return case if is_abstract else replace(case, inputs=values_of(values, "input"), folder=Path())
    return case_of(replace(first, program=program, function=function), backends)[0]


def assert_exact(
    program: Any,
    *inputs: Any,
    expected: Any = None,
    function: str | None = None,
    kwargs: Mapping[str, Any] | None = None,
    x64: bool | None = None,
    backends: Words = (),
    repeat: int = 1,
    timeout: float | None = None,
) -> None:
    """Raise `AssertionError` unless the backends match `expected` bit for bit, or each other if it is None.

    Having no verdict fails too. Input that does not fit raises `BadInput`.
    """
    __tracebackhide__ = True
    specs = parse_backends(backends)
    case, notes = case_of(Subject(program, inputs, expected, function, kwargs, x64), specs)
    case = replace(case, ignore_tolerances=True)
    outcome = diff(case, backends=map(str, specs), repeat=repeat, timeout=timeout)
    for result in outcome.results:
        if result.status is Status.INVALID:
            raise BadInput(result.message, result.hint)
    # With a golden, one backend's pass is enough, although `diff` wants two.
    passes = [result.passed for result in outcome.results if specs or result.status is not Status.UNSUPPORTED]
    if not (outcome.passed or (passes and all(passes))):
        raise AssertionError(f"{case.name} is not exact\n{DiffResult.of(outcome, notes)}")
