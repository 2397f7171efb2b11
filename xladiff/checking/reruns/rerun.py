"""A capture against another run of its command. It passes only if every call of both is accounted for."""

from collections import Counter
from dataclasses import replace

from xladiff.base.compare.tolerance import EXACT, Tolerance
from xladiff.base.errors import XladiffError, counted
from xladiff.cases.captures.reader import Captured
from xladiff.checking.reruns.changes import setup_changes
from xladiff.checking.reruns.pairs import CallPair
from xladiff.checking.reruns.partners import match, with_like_inputs
from xladiff.checking.reruns.unpartnered import describe_unpartnered, without_partner
from xladiff.hook.calls import Call, CapturedProgram
from xladiff.hook.plan import DEFAULT_CALLS, MOST_JUDGED_CALLS, CallChoice
from xladiff.model.rerun import CallResult, Rerun
from xladiff.model.verdict import NO_VERDICT, Status, worst
from xladiff.runtime.settings import Settings

_FORMAT_1 = (
    "has format 1, which holds only the chosen calls: it cannot tell what the later ones gave, "
    "how many there were, how its command ended, or what jax's settings were"
)


def compare_runs(
    earlier: Captured, later: Captured, tolerance: Tolerance, asked: CallChoice, settings: Settings
) -> Rerun:
    """If `asked` has steps, only those need be judged where checksums cannot settle a call."""
    doubts, notes = _flaws(earlier, later), []
    if earlier.format == 1:
        later, unknown = _as_format_1(later, earlier)
        notes.append(f"{earlier.folder} {_FORMAT_1}")
        if unknown and not asked.steps:
            doubts.append(
                f"{earlier.folder} cannot tell whether all calls of {unknown} are the same; "
                f"capture that run again, or add --calls {DEFAULT_CALLS} to ask only about the first ones"
            )
    earlier, later = with_like_inputs(earlier, later), with_like_inputs(later, earlier)
    partners = match(earlier.calls, later.calls)
    examples = {call.program: call for call in reversed(earlier.calls) if call.case}
    olds = [earlier.calls[old] for old in partners.values()]
    pairs = [
        CallPair(
            earlier,
            later,
            old,
            later.calls[new],
            old if old.case else examples.get(old.program),
            tolerance,
            settings,
        )
        for new, old in zip(partners, olds, strict=True)
    ]
    comparison = _RunComparison(pairs, asked)
    for pair in pairs:
        comparison.add(pair)
    alone = [
        *describe_unpartnered(
            without_partner(earlier.calls, set(partners.values()), later.calls), later.calls, True
        ),
        *describe_unpartnered(without_partner(later.calls, partners, earlier.calls), earlier.calls, False),
    ]
    results = [*comparison.results, *(result for result, _ in alone)]
    if not comparison.has_failed:
        doubts = [*comparison.other_data[:1], *doubts, *(why for _, why in alone[:1]), *comparison.doubts]
    statuses = [result.verdict.exit_status for result in results if result.verdict.fails_sweep]
    setups = dict.fromkeys((pair.old.setup, pair.new.setup) for pair in pairs)
    if earlier.calls and later.calls and not setups:
        setups[earlier.calls[0].setup, later.calls[0].setup] = None
    return Rerun(
        tuple(results),
        worst([*statuses, NO_VERDICT * bool(doubts)]),
        next(iter(doubts), ""),
        tuple(dict.fromkeys(line for each in setups for line in setup_changes(*each))),
        len(pairs),
        comparison.by_checksums,
        (*notes, *comparison.notes()),
    )


def _flaws(earlier: Captured, later: Captured) -> list[str]:
    """Of the two runs as wholes."""
    flaws = [f"this run was not seen whole: {gap}" for gap in later.gaps]
    if earlier.command_status is None:
        flaws.append(f"the capture {earlier.folder} was cut short")
    elif earlier.command_status:
        flaws.append(f"the command of {earlier.folder} exited with status {earlier.command_status}")
    flaws += [f"{earlier.folder} is not whole: {gap}" for gap in earlier.gaps]
    return flaws if earlier.calls else [*flaws, f"{earlier.folder} holds no call to compare with"]


def _as_format_1(later: Captured, earlier: Captured) -> tuple[Captured, str]:
    """With the name of a function that may have had calls which that format leaves out."""
    calls, unknown = [], []
    limits = {last for _, last in earlier.choice.steps}
    for call in later.calls:
        is_held = earlier.choice.has_step(call.step) and not (
            call.program.is_helper and call.step >= DEFAULT_CALLS
        )
        if not is_held or call.step in limits:
            unknown.append(call)
        if is_held:
            hashes, count = call.hashes.split(), len(call.inputs.split())
            program = replace(call.program, setup=replace(call.setup, system="", settings=""))
            outputs = " ".join(hashes[count:]) if hashes or not call.inputs + (call.outputs or "") else None
            calls.append(replace(call, program=program, inputs=" ".join(hashes[:count]), outputs=outputs))
    unknown.sort(key=lambda call: call.program.is_helper)
    return replace(later, calls=tuple(calls)), unknown[0].function if unknown else ""


class _RunComparison:
    """It takes the pairs in the later run's order, and follows each difference into the calls it feeds."""

    def __init__(self, pairs: list[CallPair], asked: CallChoice) -> None:
        self.results: list[CallResult] = []
        self.other_data: list[str] = []  # about inputs that no call's results explain
        self.by_checksums = 0
        self._asked = asked
        self._has_varied = False  # whether unchanged code has given other bits, as it may
        self._doubts: list[str] = []
        self._drift: set[tuple[str, str]] = set()  # the two checksums of each result that differs
        self._failing: set[CapturedProgram] = set()
        self._unexplained: set[CapturedProgram] = set()  # that differ, though no change is known
        self._unjudged: Counter[str] = Counter()
        self._counts: Counter[str] = Counter()
        self._last_steps = {pair.old.program: pair.old.step for pair in pairs}

    @property
    def has_failed(self) -> bool:
        return bool(self._failing)

    @property
    def doubts(self) -> list[str]:
        unjudged = [
            f"{counted(count, 'call')} of {function} gave other results, and could not be judged "
            f"by their values; to ask only about the first ones, add --calls {DEFAULT_CALLS}"
            for function, count in self._unjudged.most_common(1)
        ]
        return self._doubts + unjudged

    def notes(self) -> list[str]:
        words = {
            "varied": "need not give the same bits twice, and ran the same code as before on equal inputs",
            "carried": "got the results of calls that differ, and ran the same code as before",
            "waived": "gave other results, and were not among the steps to judge",
            "replayed": "got other inputs, so the recorded ones were used instead",
            "judged": "had no recorded values, so the earlier module was run on this run's inputs",
            "after": "got other inputs after the first difference",
        }
        return [
            f"{counted(self._counts[key], 'call')} {each}" for key, each in words.items() if self._counts[key]
        ]

    def add(self, pair: CallPair) -> None:
        old, new = pair.old, pair.new
        try:
            result = self._result(pair)
        except XladiffError as error:
            result = pair.failed(error)
        if old.outputs != new.outputs and old.outputs and new.outputs:
            self._has_varied |= pair.is_same_code and old.program.may_vary
            self._drift.update(zip(old.outputs.split(), new.outputs.split(), strict=False))
        if result is None:
            return
        if result.verdict.status.wrong_bits:
            self._failing.add(old.program)
        is_listed = bool(old.case) and not old.program.is_helper
        if (
            is_listed
            or not result.verdict.passed
            or (result.equal_inputs and result.verdict.status is not Status.EXACT)
        ):
            self.results.append(result)

    def _result(self, pair: CallPair) -> CallResult | None:
        """None for a call that is only counted."""
        old, new = pair.old, pair.new
        if old.outputs is None or new.outputs is None:
            if (old.error, old.inputs) == (new.error, new.inputs) and old.error:
                return None
            return self._doubted(pair, _why_no_outputs(old, new))
        if self._has_varied and old.outputs != new.outputs and pair.differs_only_in_constants:
            return self._doubted(pair, "it closes over other arrays, which may be results that do not repeat")
        if old.inputs != new.inputs:
            return self._on_other_inputs(pair)
        if old.outputs == new.outputs:
            if pair.has_values and not old.program.is_helper:
                return pair.by_values()
            self.by_checksums += 1
            return pair.plain(Status.EXACT, "") if old.case else None
        if pair.is_same_code and not old.program.may_vary:
            self._unexplained.add(old.program)
        if pair.has_values:
            return pair.by_values()
        if pair.is_same_code and old.program.may_vary:
            return self._counted("varied")
        if old.program.may_vary and old.program.machine_code == new.program.machine_code:
            return self._doubted(
                pair, "it need not give the same bits twice, and runs code that was not seen"
            )
        if old.program in self._failing:
            self.by_checksums += 1
            return None
        if pair.tolerance == EXACT:
            self.by_checksums += 1
            return pair.by_checksums()
        return self._judged_late(pair)

    def _on_other_inputs(self, pair: CallPair) -> CallResult | None:
        old, new = pair.old, pair.new
        values = enumerate(zip(old.inputs.split(), new.inputs.split(), strict=False))
        outside = [at for at, each in values if each[0] != each[1] and each not in self._drift]
        is_first_outside = bool(outside) and not (self.has_failed or self.other_data)
        if is_first_outside:
            message = pair.other_inputs(outside).removeprefix("it ")
            self.other_data.append(f"{old.title} {message}, and no earlier difference explains that")
        is_unchanged = pair.is_same_code and old.program not in self._unexplained
        if self.has_failed or self.other_data:
            # The run cannot pass. But a changed program can still be shown to differ, or not to be at fault.
            is_own = pair.has_values and not old.program.is_helper
            if is_own and old.program not in self._failing and not (is_unchanged and old.program.may_vary):
                return pair.on_recorded_inputs()
            return (
                pair.plain(Status.SKIPPED, pair.other_inputs())
                if is_own or is_first_outside
                else self._counted("after")
            )
        if is_unchanged:
            return self._counted("carried")
        if old.took_answers or new.took_answers:
            return self._doubted(pair, f"{pair.other_inputs()}, and takes values from a Python callback")
        if not pair.has_values:
            return self._judged_late(pair)
        result = pair.on_recorded_inputs()
        if not result.evidence:
            return self._doubted(pair, result.verdict.message)
        self._counted("replayed")
        return None if old.program.is_helper and not result.verdict.fails_sweep else result

    def _judged_late(self, pair: CallPair) -> CallResult | None:
        """A call of a changed program, of which the earlier run left no values."""
        old, last = pair.old, self._last_steps[pair.old.program]
        if self._asked.steps and not self._asked.has_step(old.step):
            return self._counted("waived")
        # Where there are too many to pass, the last one can still show a fault.
        is_in_vain = not self._asked.steps and last > MOST_JUDGED_CALLS and old.step != last
        if pair.can_be_run_anew and not is_in_vain:
            self._counted("judged")
            return pair.on_new_inputs()
        self._unjudged[old.function] += 1
        return None

    def _counted(self, kind: str) -> CallResult | None:
        self._counts[kind] += 1
        return None

    def _doubted(self, pair: CallPair, message: str) -> CallResult | None:
        self._doubts.append(f"{pair.old.title} was not compared: {message}")
        return pair.plain(Status.SKIPPED, message) if pair.old.case or len(self._doubts) == 1 else None


def _why_no_outputs(old: Call, new: Call) -> str:
    if old.error or new.error:
        return f"it raised {new.error} in this run" if new.error else f"it raised {old.error} in the capture"
    return old.reason or new.reason or "its outputs could not be read"
