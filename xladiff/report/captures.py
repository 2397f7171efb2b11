"""A capture, and a run against one, as text and as JSON."""

import shlex
from collections import Counter
from collections.abc import Iterator

from xladiff.errors import counted
from xladiff.frontends.capture import Captured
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


def describe_capture(captured: Captured) -> Iterator[str]:
    kept = [call for call in captured.calls if call.case]
    functions = Counter(call.function for call in kept)
    yield f"captured {counted(len(kept), 'call')} in {captured.folder}"
    yield from _capped([f"  {name}: {counted(number, 'case')}" for name, number in functions.most_common()])
    lost = Counter((call.function, call.reason) for call in captured.calls if call.reason)
    yield from _capped(
        [f"not kept: {counted(number, 'call')} of {name}: {why}" for (name, why), number in lost.items()]
    )
    if not kept and not lost:
        has_small = any(call.is_left_out for call in captured.calls)
        yield "note: " + (
            "it ran only jax's one-op programs, which --one-op keeps" if has_small else _NO_CALLS
        )
    for flags in dict.fromkeys(call.setup.xla_flags for call in kept if call.setup.xla_flags):
        yield f"note: a replay gives the same bits only with the same XLA_FLAGS: {flags}"
    for call in kept:
        if call.made_nan:
            yield f"first NaN: step {call.step} of {call.function}"
            words = ["xladiff", "audit", str(captured.folder / call.case), "-b", call.setup.platform]
            yield f"  next: {shlex.join(words)}"


def _capped(lines: list[str]) -> list[str]:
    more = [f"  and {len(lines) - _MOST_LINES:,} more, which --json lists"] * (len(lines) > _MOST_LINES)
    return lines[:_MOST_LINES] + more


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
    yield from _capped([text.headline(each.verdict) for each in others])
    yield from text.tally([each.verdict for each in rerun.results])
    if first is not None:
        yield f"the first call that differs on equal inputs is step {first.step} of {first.function}:"
        yield from text.describe(first.verdict)
        yield from (f"  {line}" for line in first.evidence)
    if rerun.reason:
        yield f"no verdict: {rerun.reason}"
