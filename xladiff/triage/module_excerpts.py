"""What an HTML page shows of failures: their modules, and for the first few an explanation."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from xladiff.base import XladiffError, decode_text
from xladiff.checking import Generation
from xladiff.model import HLO, TEXT, BackendSpec, BrokenCase, Case, Status, Verdict, form_of, read_source
from xladiff.runtime import Session
from xladiff.triage.explanation import Explanation, explain_case

_MOST_EXCERPTS = 300
_MOST_EXPLAINED = 10
_SECONDS_FOR_EXPLAINING = 30
_LINES_AROUND = 40
_LONGEST_LINE = 240


@dataclass(frozen=True)
class Line:
    number: int
    text: str
    marked: bool


@dataclass(frozen=True)
class Excerpt:
    module: str
    lines: tuple[Line, ...]  # all of a short module, and of a long one those near its marks
    explanation: Explanation | None


def gather_excerpts(
    session: Session,
    cases: Sequence[Case | BrokenCase],
    verdicts: Sequence[Verdict],
    reference: BackendSpec | None = None,
    seed: int = 0,
) -> dict[int, Excerpt]:
    """An excerpt for each failure, by the index of its verdict. Unexpected failures are served first."""
    by_name = {case.name: case for case in cases if isinstance(case, Case)}
    failing = [at for at, each in enumerate(verdicts) if each.status.backend_failed and each.case in by_name]
    deadline, excerpts = time.monotonic() + _SECONDS_FOR_EXPLAINING, dict[int, Excerpt]()
    for index in sorted(failing, key=lambda index: not verdicts[index].fails_sweep)[:_MOST_EXCERPTS]:
        verdict, explanation = verdicts[index], None
        case, seconds = by_name[verdict.case], deadline - time.monotonic()
        has_wrong_bits = verdict.status in (Status.DIFFERS, Status.UNKNOWN) and verdict.fails_sweep
        if has_wrong_bits and len(excerpts) < _MOST_EXPLAINED and seconds > 0:
            subject = case.without_values() if verdict.shape_params else case
            backend, generation = BackendSpec.parse(verdict.backend), Generation(seed, verdict.shape_params)
            stand_in = None if subject.expected else reference
            explanation = explain_case(session, subject, backend, stand_in, generation, seconds)
        excerpts[index] = excerpt(session, case, explanation)
    return excerpts


def excerpt(session: Session, case: Case, explanation: Explanation | None) -> Excerpt:
    """The lines of the case's module, with those of the explanation's ops marked."""
    culprit = explanation and explanation.culprit
    places = culprit.places if culprit else ()
    try:
        data = read_source(case.source)
        if form_of(data) not in (TEXT, HLO):
            lines = session.reader().as_text(session.load(case.source)).split("\n")
            # A binary module has no lines of its own, so every op of the kinds in question is marked.
            marks = {n for n, line in enumerate(lines, 1) for place in places if place.name in _words(line)}
        else:
            lines = decode_text(data).split("\n")
            marks = {place.line for place in places if place.line}
    except XladiffError:
        return Excerpt(case.source.label, (), explanation)
    centres = sorted(marks)[:_MOST_EXPLAINED] or [_LINES_AROUND]
    near = {n for centre in centres for n in range(centre - _LINES_AROUND, centre + _LINES_AROUND + 1)}
    shown = (Line(n, _clipped(lines[n - 1]), n in marks) for n in sorted(near) if 1 <= n <= len(lines))
    return Excerpt(case.source.label, tuple(shown), explanation)


def _words(line: str) -> list[str]:
    return line[:_LONGEST_LINE].replace('"', " ").replace("(", " ").split()


def _clipped(line: str) -> str:
    return line.rstrip() if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + " ..."
