"""The public functions. Programs run in workers, so the caller's jax stays as it is."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from xladiff.compare.tolerance import Tolerance
from xladiff.corpus.shapes import checked_shapes
from xladiff.errors import BadInput, clip
from xladiff.execution.session import Session
from xladiff.execution.settings import Settings, default_timeout, parse_seconds
from xladiff.frontends.python import case_of
from xladiff.judge import check as checking
from xladiff.judge.commands import command_for
from xladiff.judge.preparing import Generation
from xladiff.model.backend import BackendSpec, parse_backends
from xladiff.model.case import Case
from xladiff.model.diff import Diff
from xladiff.model.verdict import Status, Verdict
from xladiff.report import text

__all__ = ["Diff", "Status", "Verdict", "assert_exact", "check", "diff"]


def check(
    program: Any,
    *inputs: Any,
    expected: Any = None,
    function: str | None = None,
    backend: str = "cpu",
    ulp: int = 0,
    atol: float = 0.0,
    rtol: float = 0.0,
    allow: str | Iterable[str] = (),
    repeat: int = 1,
    timeout: float | None = None,
    memory_limit: int | None = None,
) -> Verdict:
    """Run a program on one backend, and compare its outputs with `expected`.

    The program is the path of a module or a case, a module's text or bytes, a jax `Lowered` or `Exported`,
    or a function for jax to trace. A value is an array, a spelling such as "2xf32=1 2", or a pytree of those.
    The verdict is true only if it is a pass.
    """
    spec = BackendSpec.parse(backend)
    case = _loosened(case_of(program, inputs, expected, function, [spec]), ulp, atol, rtol, allow)
    with Session(_settings(timeout, memory_limit, 1)) as session:
        verdict = checking.check(session, case, spec, _positive(repeat, "repeat"))
    if verdict.status.backend_failed and not verdict.blameless:
        return replace(verdict, command=command_for("explain", case, [spec]))
    return verdict


def diff(
    program: Any,
    *inputs: Any,
    expected: Any = None,
    function: str | None = None,
    backends: str | Sequence[str] = (),
    ulp: int = 0,
    atol: float = 0.0,
    rtol: float = 0.0,
    allow: str | Iterable[str] = (),
    seed: int = 0,
    trials: int | None = None,
    shapes: Mapping[str, int | list[int]] | None = None,
    repeat: int = 1,
    timeout: float | None = None,
    memory_limit: int | None = None,
    jobs: int | None = None,
) -> Diff:
    """Run a program on several backends, by default all that are present, and compare them.

    With no inputs, it runs on `trials` generated sets. The result is true only if the backends agree.
    """
    from xladiff.judge.diff import diff as compare_backends  # the gate does without the reference

    specs = parse_backends(backends)
    case = _loosened(case_of(program, inputs, expected, function, specs), ulp, atol, rtol, allow)
    generation = Generation(seed, None if shapes is None else checked_shapes(dict(shapes)))
    with Session(_settings(timeout, memory_limit, jobs), specs) as session:
        counts = None if trials is None else _positive(trials, "trials"), _positive(repeat, "repeat")
        return compare_backends(session, case, specs, generation, *counts)


def assert_exact(
    program: Any,
    *inputs: Any,
    expected: Any = None,
    function: str | None = None,
    backends: str | Sequence[str] = (),
    repeat: int = 1,
    timeout: float | None = None,
) -> None:
    """Raise `AssertionError` unless the backends give the bits of `expected`, or without it each other's.

    Having no verdict fails too. Input that does not fit raises `BadInput`.
    """
    __tracebackhide__ = True
    specs = parse_backends(backends)
    case = replace(case_of(program, inputs, expected, function, specs), ignore_tolerances=True)
    outcome = diff(case, backends=backends, repeat=repeat, timeout=timeout)
    for result in outcome.results:
        if result.status is Status.INVALID:
            raise BadInput(result.message, result.hint)
    # A golden needs no second backend.
    passes = [result.passed for result in outcome.results if specs or result.status is not Status.UNSUPPORTED]
    if not (outcome.passed or (passes and all(passes))):
        raise AssertionError("\n".join([f"{case.name} is not exact", *text.describe_diff(outcome)]))


def _loosened(case: Case, ulp: int, atol: float, rtol: float, allow: str | Iterable[str]) -> Case:
    words = [word.strip() for word in allow.split(",")] if isinstance(allow, str) else allow or ()
    return replace(case, tolerance=case.tolerance | Tolerance(ulp, atol, rtol, tuple(words)))


def _settings(timeout: float | None, memory_limit: int | None, jobs: int | None) -> Settings:
    return Settings(
        default_timeout() if timeout is None else parse_seconds(timeout, "timeout"),
        None if jobs is None else _positive(jobs, "jobs"),
        None if memory_limit is None else _positive(memory_limit, "memory_limit"),
    )


def _positive(number: int, name: str) -> int:
    if not isinstance(number, int) or number < 1:
        raise BadInput(f"{name} must be a whole number from 1 up, not {clip(repr(number))}")
    return number
