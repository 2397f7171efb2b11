"""A capture, and a run against one, as text and as JSON."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from xladiff.base.errors import counted, one_line
from xladiff.cases.capture import Captured
from xladiff.hook.calls import Call
from xladiff.model.rerun import CallResult, Rerun
from xladiff.model.verdict import Status
from xladiff.report import documents, text

_MOST_LINES = 20
_NO_CALLS = (
    "the command made no compiled call that was chosen. "
    "A Python that is started with -I or -E, or without the environment's variables, is not seen"
)


def _size_of(captured: Captured) -> int:
    return sum(path.lstat().st_size for path in captured.folder.rglob("*") if path.is_file())


def capture_document(captured: Captured) -> documents.Document:
    return {
        "cases": [
            {"case": str(captured.folder / call.case), "function": call.function, "step": call.step}
            for call in captured.calls
            if call.case
        ],
        "not_kept": [
            {"function": call.function, "step": call.step, "reason": call.reason}
            for call in captured.calls
            if call.reason
        ],
        "first_nan": next(
            (str(captured.folder / c.case) for c in captured.calls if c.made_nan and c.case), None
        ),
        "bytes": _size_of(captured),
    }


def describe_capture(captured: Captured, loosened: Sequence[Call]) -> Iterator[str]:
    """`loosened` are the calls whose cases allow rounding."""
    kept = [call for call in captured.calls if call.case]
    functions = Counter(call.function for call in kept if not call.of_jax)
    yield one_line(f"captured {counted(len(kept), 'call')} in {captured.folder}")
    yield from _capped([f"  {name}: {counted(number, 'case')}" for name, number in functions.most_common()])
    if of_jax := Counter(call.function for call in kept if call.of_jax):
        yield f"  jax's own functions: {counted(of_jax.total(), 'case')} ({text.few(list(of_jax))})"
    lost = Counter((call.function, call.reason) for call in captured.calls if call.reason)
    yield from _capped(
        [f"not kept: {counted(number, 'call')} of {name}: {why}" for (name, why), number in lost.items()]
    )
    if not kept and not lost:
        has_small = any(call.is_left_out for call in captured.calls)
        yield "note: " + (
            "it ran only jax's one-op programs, which --one-op keeps" if has_small else _NO_CALLS
        )
    for flags in dict.fromkeys(call.other_flags for call in kept if call.other_flags):
        yield f"note: a case cannot hold these XLA_FLAGS, so set them again for a replay: {flags}"
    if loosened:
        names = text.few(list(dict.fromkeys(call.function for call in loosened)))
        yield f"note: the cases of {names} give other bits without their prints, so they allow rounding"
    for call in kept:
        if call.made_nan:
            yield f"first NaN: step {call.step} of {one_line(call.function)}"
            words = ["xladiff", "audit", str(captured.folder / call.case), "-b", call.setup.platform]
            yield f"  next: {text.shell_line(shlex.join(words))}"


def _capped(lines: list[str]) -> list[str]:
    more = [f"  and {len(lines) - _MOST_LINES:,} more, which --json lists"] * (len(lines) > _MOST_LINES)
    return [*map(one_line, lines[:_MOST_LINES]), *more]


def rerun_document(rerun: Rerun) -> documents.Document:
    first = rerun.first_difference
    return {
        "results": list(map(_result, rerun.results)),
        "first": first and first.verdict.case,
        "reason": rerun.reason or None,
        "changes": rerun.changes,
    }


def _result(result: CallResult) -> documents.Document:
    keys = ("function", "step", "equal_inputs", "changed", "evidence")
    return documents.result(result.verdict) | {key: getattr(result, key) for key in keys}


def describe_rerun(rerun: Rerun) -> Iterator[str]:
    """The first difference comes last, where the eye is."""
    yield from (f"changed: {change}" for change in rerun.changes)
    first = rerun.first_difference
    others = [each for each in rerun.results if each is not first and each.verdict.status is not Status.EXACT]
    others.sort(key=lambda each: not each.verdict.fails_sweep)
    yield from _capped([text.headline(each.verdict) + _rounding(each) for each in others])
    yield from text.tally([each.verdict for each in rerun.results])
    if first is not None:
        function = one_line(first.function)
        yield f"the first call that differs on equal inputs is step {first.step} of {function}:"
        yield from text.describe(replace(first.verdict, command=""))
        yield from (f"  {line}" for line in first.evidence)
        if first.verdict.command:
            yield f"  next: {text.shell_line(first.verdict.command)}"
    if rerun.reason:
        yield f"no verdict: {rerun.reason}"
    elif not rerun.exit_status:
        yield from _limits_of_a_pass(rerun.results)


def _rounding(result: CallResult) -> str:
    verdict = result.verdict
    return f" (rounding: {verdict.rounding})" if verdict.rounding and not verdict.passed else ""


def _limits_of_a_pass(results: Sequence[CallResult]) -> Iterator[str]:
    if alone := [result.function for result in results if result.equal_inputs is None]:
        names = text.few(list(dict.fromkeys(alone)))
        yield f"note: {counted(len(alone), 'call')} had no partner to be compared with: {names}"
    if moved := sum(result.equal_inputs is False for result in results):
        yield f"note: {counted(moved, 'call')} got other inputs, so the recorded ones were used instead"
