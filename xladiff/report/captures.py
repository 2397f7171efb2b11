"""A capture, and a run against one, as text and as JSON."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from xladiff.backends import reported_profile
from xladiff.base import counted, one_line
from xladiff.cases import Captured
from xladiff.checking import CaptureOutcome
from xladiff.hook.calls import HELPERS_FOLDER, Call
from xladiff.model import CallResult, Rerun, Status, Verdict
from xladiff.report import documents, text

_MOST_LINES = 20
_NO_CALLS = (
    "the command made no compiled call that was chosen. "
    "A Python that is started with -I or -E, or without the environment's variables, is not seen"
)


def _size_of(captured: Captured) -> int:
    return sum(path.lstat().st_size for path in captured.folder.rglob("*") if path.is_file())


def cases_of(outcome: CaptureOutcome) -> list[Call]:
    """Returns the calls whose cases a sweep runs. Helpers count only if there are no other calls."""
    calls = () if outcome.is_discarded else outcome.captured.calls
    own = [call for call in calls if not call.program.is_helper]
    return [call for call in own or calls if call.case]


def _first_nan(captured: Captured) -> Call | None:
    return next((call for call in captured.calls if call.has_nan), None)


def capture_document(outcome: CaptureOutcome) -> documents.Document:
    captured = outcome.captured
    nan = None if outcome.is_discarded else _first_nan(captured)
    return {
        "cases": [
            {"case": str(captured.folder / call.case), "function": call.function, "step": call.step}
            for call in cases_of(outcome)
        ],
        "not_kept": [
            {"function": call.function, "step": call.step, "reason": call.reason}
            for call in captured.calls
            if call.is_lost
        ],
        "not_seen": captured.gaps,
        "first_nan": str(captured.folder / nan.case) if nan and nan.case else None,
        "bytes": 0 if outcome.is_discarded else _size_of(captured),
    }


def describe_capture(outcome: CaptureOutcome) -> Iterator[str]:
    captured = outcome.captured
    if outcome.is_discarded:
        why = "the command failed" if captured.command_status else "the new one is not whole"
        yield f"the earlier capture stays as it was, since {why}"
    else:
        yield from _kept_lines(outcome)
    yield from _capped(
        [
            f"not kept: {counted(len(calls), 'call')} of {program.function} ({program.source}): {why}"
            for (program, why), calls in captured.lost.items()
        ]
    )
    yield from _capped([f"not seen: {gap}" for gap in captured.gaps])
    if not captured.calls:
        yield f"note: {_NO_CALLS}"
    if not outcome.is_discarded:
        yield from _notes(outcome)
        yield from _nan_lines(captured)


def _kept_lines(outcome: CaptureOutcome) -> Iterator[str]:
    captured, kept = outcome.captured, cases_of(outcome)
    yield one_line(f"captured {counted(len(kept), 'call')} in {captured.folder}")
    functions = Counter(call.function for call in kept if not call.program.is_helper)
    yield from _capped([f"  {name}: {counted(number, 'case')}" for name, number in functions.most_common()])
    if helpers := Counter(call.function for call in kept if call.program.is_helper):
        cases = counted(helpers.total(), "case")
        yield f"  jax's helpers, in {HELPERS_FOLDER}/: {cases} ({text.few(list(helpers))})"


def _notes(outcome: CaptureOutcome) -> Iterator[str]:
    kept = cases_of(outcome)
    for flags in dict.fromkeys(call.program.other_flags for call in kept if call.program.other_flags):
        yield f"note: a case cannot hold these XLA_FLAGS, so set them again for a replay: {flags}"
    if outcome.loosened:
        names = _names(outcome.loosened)
        yield f"note: the cases of {names} give other bits without their callbacks, so they allow rounding"
    if varying := [call for call in kept if call.is_unrepeatable]:
        yield f"note: {_names(varying)} gave other bits when repeated, so the cases allow rounding"
        profiles = [reported_profile(call.setup.platform) for call in varying]
        options = dict(option for profile in profiles for option in profile.deterministic_options)
        if flags := " ".join(f"--{name}={value}" for name, value in options.items()):
            yield f"  for exact comparisons, run the command with XLA_FLAGS={shlex.quote(flags)}"


def _names(calls: Sequence[Call]) -> str:
    return text.few(list(dict.fromkeys(call.function for call in calls)))


def _nan_lines(captured: Captured) -> Iterator[str]:
    """A helper's NaN is often discarded at once, so the first of the command's own functions is named too."""
    own = next((call for call in captured.calls if call.has_nan and not call.program.is_helper), None)
    for number, call in enumerate(dict.fromkeys(filter(None, [_first_nan(captured), own]))):
        yield f"{'a later' if number else 'first'} NaN: step {call.step} of {one_line(call.function)}"
        if call.case:
            words = ["xladiff", "audit", str(captured.folder / call.case), "-b", call.setup.platform]
            yield f"  next: {text.shell_line(shlex.join(words))}"
        elif not call.reason:
            yield "  next: keep that call with capture --stop-at-nan, and give its case to xladiff audit"


def _capped(lines: list[str]) -> Iterator[str]:
    yield from map(one_line, lines[:_MOST_LINES])
    if len(lines) > _MOST_LINES:
        yield f"  and {len(lines) - _MOST_LINES:,} more, which --json lists"


def rerun_document(rerun: Rerun) -> documents.Document:
    first = rerun.first_difference
    return {
        "results": list(map(_result, rerun.results)),
        "first": first and first.verdict.case,
        "reason": rerun.reason or None,
        "changes": rerun.changes,
        "calls": rerun.calls,
        "by_checksums": rerun.by_checksums,
    }


def _result(result: CallResult) -> documents.Document:
    keys = ("function", "step", "equal_inputs", "changed", "evidence")
    return documents.result(result.verdict) | {key: getattr(result, key) for key in keys}


def describe_rerun(rerun: Rerun) -> Iterator[str]:
    """The first difference is printed last, so that it is still on the screen."""
    yield from (one_line(f"changed: {change}") for change in rerun.changes)
    first = rerun.first_difference
    others = [result.verdict for result in rerun.results if result is not first]
    others.sort(key=lambda verdict: not verdict.fails_sweep)
    yield from _capped([_headline(verdict) for verdict in others if verdict.status is not Status.EXACT])
    yield from text.tally([result.verdict for result in rerun.results])
    if rerun.by_checksums:
        yield f"compared only by checksums: {rerun.by_checksums:,} of {counted(rerun.calls, 'call')}"
    yield from (one_line(f"note: {note}") for note in rerun.notes)
    if first is not None:
        function = one_line(first.function)
        yield f"the first call that differs on equal inputs is step {first.step} of {function}:"
        yield from text.describe(replace(first.verdict, command=""))
        yield from (f"  {line}" for line in first.evidence)
        if first.verdict.command:
            yield f"  next: {text.shell_line(first.verdict.command)}"
    if rerun.reason:
        yield one_line(f"no verdict: {rerun.reason}")


def _headline(verdict: Verdict) -> str:
    rounding = f" (rounding: {verdict.rounding})" if verdict.rounding and not verdict.passed else ""
    return text.headline(verdict) + rounding
