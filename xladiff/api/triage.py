"""`explain` and `audit`."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from xladiff.api.arguments import Sizes, Words, generation_of, loosened, settings_of, tolerance_of
from xladiff.api.results import CheckResult, fields_of
from xladiff.cases import Subject, case_of
from xladiff.model import BackendSpec
from xladiff.report import audit_page, audits, pages
from xladiff.report.triage import explanations
from xladiff.runtime import Session, parse_seconds
from xladiff.triage import audit_case, excerpt, explain_case

Op = Mapping[str, Any]  # as in the JSON


@dataclass(frozen=True, kw_only=True)
class _TriageResult(CheckResult):
    _text: tuple[str, ...] = field(repr=False)
    _render: Callable[[], str] = field(repr=False, compare=False)

    @classmethod
    def _of(cls, verdict: CheckResult, result: Mapping[str, Any], lines: Iterable[str], render: Any) -> Self:
        """The subclass's own fields are filled from the keys of the same names in the command's JSON."""
        own = {name: result[name] for name in cls.__annotations__}
        return cls(**fields_of(verdict) | own, _text=tuple(lines), _render=render)

    def _lines(self) -> Iterable[str]:
        return self._text

    def _page(self) -> str:
        return self._render()


@dataclass(frozen=True, kw_only=True)
class ExplainResult(_TriageResult):
    cause: str | None
    evidence: tuple[str, ...]
    op: Op | None
    passes: tuple[str, ...]
    workaround: str | None
    unstable: list[Op]
    first_nonfinite: Op | None


@dataclass(frozen=True, kw_only=True)
class AuditResult(_TriageResult):
    faults: list[Op]
    unchecked: list[Op]
    unstable: list[Op]
    stability_unknown: str | None
    first_nonfinite: Op | None


def explain(
    program: Any,
    *inputs: Any,
    expected: Any = None,
    function: str | None = None,
    kwargs: Mapping[str, Any] | None = None,
    x64: bool | None = None,
    backend: str = "cpu",
    reference: str | None = None,
    ulp: int = 0,
    atol: float = 0.0,
    rtol: float = 0.0,
    allow: Words = (),
    seed: int = 0,
    shapes: Sizes | None = None,
    seconds: float = 600,
    timeout: float | None = None,
    memory_limit: int | None = None,
    jobs: int | None = None,
) -> ExplainResult:
    """Say why and where a backend's bits differ from `expected`, or from a reference's if it is None."""
    spec, other = BackendSpec.parse(backend), None if reference is None else BackendSpec.parse(reference)
    case, notes = case_of(Subject(program, inputs, expected, function, kwargs, x64), [spec])
    case, generation = loosened(case, tolerance_of(ulp, atol, rtol, allow)), generation_of(seed, shapes)
    with Session(settings_of(timeout, memory_limit, jobs), [spec]) as session:
        found = explain_case(session, case, spec, other, generation, parse_seconds(seconds, "seconds"))
        excerpts = {} if found.diagnosis is None else {0: excerpt(session, case, found)}
    return ExplainResult._of(
        CheckResult.of(found.verdict, notes),
        explanations.as_result(found),
        [*explanations.describe(found, case.source.label), *notes],
        lambda: pages.render("explain", notes, [found.verdict], excerpts),
    )


def audit(
    program: Any,
    *inputs: Any,
    function: str | None = None,
    kwargs: Mapping[str, Any] | None = None,
    x64: bool | None = None,
    backend: str = "cpu",
    seed: int = 0,
    shapes: Sizes | None = None,
    seconds: float | None = None,
    timeout: float | None = None,
    memory_limit: int | None = None,
    jobs: int | None = None,
) -> AuditResult:
    """Judge each op on the operands that the backend gave it. The result is true if all are lawful."""
    spec = BackendSpec.parse(backend)
    case, notes = case_of(Subject(program, inputs, None, function, kwargs, x64), [spec])
    limit = math.inf if seconds is None else parse_seconds(seconds, "seconds")
    with Session(settings_of(timeout, memory_limit, jobs), [spec]) as session:
        found = audit_case(session, case, spec, generation_of(seed, shapes), limit)
    return AuditResult._of(
        CheckResult.of(found.verdict, notes),
        audits.as_result(found),
        [*audits.describe(found, case.source.label), *notes],
        lambda: audit_page.render(found, case.source.label),
    )
