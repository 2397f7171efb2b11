"""Calls that only one of two runs made."""

from collections.abc import Collection, Iterator, Sequence

from xladiff.base.errors import counted
from xladiff.hook.calls import Call, CapturedProgram
from xladiff.model.rerun import CallResult
from xladiff.model.verdict import Status, Verdict


def without_partner(calls: Sequence[Call], matched: Collection[int], others: Sequence[Call]) -> list[Call]:
    """Those that count. `others` are the calls of the other run.

    Another jax may reach the same values with other helpers. So a helper does not count then, if each of its
    results occurs in the other run too, or goes on into a call that has a partner or does not count.
    """
    alone = [call for index, call in enumerate(calls) if index not in matched]
    if not alone or {call.setup.jax for call in calls} == {call.setup.jax for call in others}:
        return alone
    accounted = {value for call in others for value in f"{call.inputs} {call.outputs or ''}".split()}
    counting = []
    for index, call in reversed(list(enumerate(calls))):
        is_means = (
            call.program.is_helper and call.outputs is not None and accounted >= set(call.outputs.split())
        )
        if index in matched or is_means:
            accounted.update(call.inputs.split())
        else:
            counting.append(call)
    return counting[::-1]


def describe_unpartnered(
    alone: Sequence[Call], others: Sequence[Call], is_earlier: bool
) -> Iterator[tuple[CallResult, str]]:
    """A result for each program, with a sentence that names it. The command's own come first."""
    by_program: dict[CapturedProgram, list[Call]] = {}
    for call in sorted(alone, key=lambda call: call.program.is_helper):
        by_program.setdefault(call.program, []).append(call)
    types: dict[str, set[str]] = {}
    for call in others:
        types.setdefault(call.function, set()).add(call.program.input_types)
    here, there = ("the capture", "this run") if is_earlier else ("this run", "the capture")
    for program, calls in by_program.items():
        first, known = calls[0], types.get(program.function)
        more = counted(len(calls), "more call")
        why = f"{here} has {more} of {program.function} than {there}, from step {first.step}"
        if known is None:
            why = f"{here} calls {program.function}, and {there} does not"
        elif program.input_types not in known and not program.is_helper:
            why = f"{program.function} takes arrays of other types or shapes in this run"
        verdict = Verdict(first.title, first.setup.platform, Status.SKIPPED, f"it has no partner: {why}")
        yield CallResult(first.function, first.step, verdict), why
