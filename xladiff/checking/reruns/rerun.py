"""Compares a capture with another run of its command. A pass must account for every call of both runs."""

from dataclasses import replace

from xladiff.base import Tolerance
from xladiff.cases import Captured
from xladiff.checking.reruns.call_by_call import RunComparison
from xladiff.checking.reruns.changes import setup_changes
from xladiff.checking.reruns.pairs import CallPair
from xladiff.checking.reruns.partners import find_partners, with_like_inputs
from xladiff.checking.reruns.unpartnered import describe_unpartnered
from xladiff.hook.plan import DEFAULT_CALLS, CallChoice
from xladiff.model import NO_VERDICT, PASS, Rerun, worst
from xladiff.runtime import Settings

_FORMAT_1 = (
    "has format 1, which holds only the chosen calls: it cannot tell what the later ones gave, "
    "how many there were, how its command ended, or what jax's settings were"
)


def compare_runs(
    earlier: Captured, later: Captured, tolerance: Tolerance, asked: CallChoice, settings: Settings
) -> Rerun:
    """If `asked` has steps, a call that checksums cannot settle needs a verdict only at those steps."""
    doubts, notes = _doubts_about_runs(earlier, later), []
    if earlier.format == 1:
        later, cut_off = _as_format_1(later, earlier.choice)
        notes.append(f"{earlier.folder} {_FORMAT_1}")
        if cut_off and not asked.steps:
            doubts.append(
                f"{earlier.folder} cannot tell whether all calls of {cut_off} are the same; "
                f"capture that run again, or add --calls {DEFAULT_CALLS} to ask only about the first ones"
            )
    earlier, later = with_like_inputs(earlier, later), with_like_inputs(later, earlier)
    partners = find_partners(earlier.calls, later.calls)
    first_kept = {call.program: call for call in reversed(earlier.calls) if call.case}
    pairs = []
    for new_index, old_index in partners.items():
        old, new = earlier.calls[old_index], later.calls[new_index]
        example = old if old.case else first_kept.get(old.program)
        pairs.append(CallPair(earlier, later, old, new, example, tolerance, settings))
    comparison = RunComparison(pairs, asked)
    unpartnered = [
        *describe_unpartnered(earlier.calls, set(partners.values()), later.calls, is_earlier=True),
        *describe_unpartnered(later.calls, partners, earlier.calls, is_earlier=False),
    ]
    results = [*comparison.results, *(result for result, _ in unpartnered)]
    if not comparison.has_failed:
        doubts = [comparison.other_data, *doubts, *(why for _, why in unpartnered), *comparison.doubts]
    reason = next(filter(None, doubts), "")
    statuses = [result.verdict.exit_status for result in results if result.verdict.fails_sweep]
    setups = dict.fromkeys((pair.old.setup, pair.new.setup) for pair in pairs)
    if earlier.calls and later.calls and not setups:
        setups[earlier.calls[0].setup, later.calls[0].setup] = None
    return Rerun(
        tuple(results),
        exit_status=worst([*statuses, NO_VERDICT if reason else PASS]),
        reason=reason,
        changes=tuple(dict.fromkeys(line for old, new in setups for line in setup_changes(old, new))),
        calls=len(pairs),
        by_checksums=comparison.by_checksums,
        notes=(*notes, *comparison.notes),
    )


def _doubts_about_runs(earlier: Captured, later: Captured) -> list[str]:
    """Returns the reasons for no verdict that concern a run as a whole."""
    doubts = [f"this run was not seen whole: {gap}" for gap in later.gaps]
    if earlier.command_status is None:
        doubts.append(f"the capture {earlier.folder} was cut short")
    elif earlier.command_status:
        doubts.append(f"the command of {earlier.folder} exited with status {earlier.command_status}")
    doubts += [f"{earlier.folder} is not whole: {gap}" for gap in earlier.gaps]
    return doubts if earlier.calls else [*doubts, f"{earlier.folder} holds no call to compare with"]


def _as_format_1(run: Captured, choice: CallChoice) -> tuple[Captured, str]:
    """Returns the run as format 1 would hold it: only the chosen calls, with hashes in place of checksums.

    It also returns the name of a function, if any, that may have had calls which that format leaves out.
    """
    calls, cut_off = [], []
    last_steps = {last for _, last in choice.steps}
    for call in run.calls:
        is_held = choice.has_step(call.step) and not (call.program.is_helper and call.step >= DEFAULT_CALLS)
        if not is_held or call.step in last_steps:
            cut_off.append(call)
        if is_held:
            hashes, count = call.hashes.split(), len(call.inputs.split())
            is_unread = not hashes and bool(call.inputs or call.outputs)
            program = replace(call.program, setup=replace(call.setup, system="", settings=""))
            inputs, outputs = " ".join(hashes[:count]), None if is_unread else " ".join(hashes[count:])
            calls.append(replace(call, program=program, inputs=inputs, outputs=outputs))
    cut_off.sort(key=lambda call: call.program.is_helper)
    return replace(run, calls=tuple(calls)), cut_off[0].function if cut_off else ""
