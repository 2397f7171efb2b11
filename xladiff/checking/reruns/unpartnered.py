"""Calls that only one of two runs made."""

from collections.abc import Collection, Iterator, Sequence

from xladiff.base import counted
from xladiff.hook.calls import Call, CapturedProgram
from xladiff.model import CallResult, Status, Verdict


def _without_partner(calls: Sequence[Call], matched: Collection[int], others: Sequence[Call]) -> list[Call]:
    """Returns the calls without a partner that keep a run from passing. `others` are the other run's.

    Another jax may reach the same values with other helpers. So between two releases a helper is excused, if
    each of its results occurs in the other run too, or goes into a call that has a partner or is excused.
    """
    alone = [call for index, call in enumerate(calls) if index not in matched]
    if not alone or {call.setup.jax for call in calls} == {call.setup.jax for call in others}:
        return alone
    accounted = {value for call in others for value in f"{call.inputs} {call.outputs or ''}".split()}
    missed = []
    for index, call in reversed(list(enumerate(calls))):
        is_intermediate = (
            call.program.is_helper and call.outputs is not None and accounted >= set(call.outputs.split())
        )
        if index in matched or is_intermediate:
            accounted.update(call.inputs.split())
        else:
            missed.append(call)
    return missed[::-1]


def describe_unpartnered(
    run: Sequence[Call], matched: Collection[int], others: Sequence[Call], is_earlier: bool
) -> Iterator[tuple[CallResult, str]]:
    """Yields a result and a reason for each program of `run` with calls whose index is not in `matched`.

    The command's own functions come first.
    """
    by_program: dict[CapturedProgram, list[Call]] = {}
    for call in sorted(_without_partner(run, matched, others), key=lambda call: call.program.is_helper):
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
