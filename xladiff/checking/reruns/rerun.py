"""A capture against another run of its command, call by call."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from xladiff.base.compare.tolerance import EXACT, ROUNDING, Tolerance
from xladiff.base.errors import BadInput, XladiffError
from xladiff.base.values.types import Array, TensorType
from xladiff.cases.capture import Captured
from xladiff.cases.case_file import read_case
from xladiff.cases.goldens import read_goldens
from xladiff.cases.provenance import golden_was_edited
from xladiff.checking.golden import judge
from xladiff.checking.preparing import Prepared
from xladiff.checking.reruns.changes import Experiment, changed_ops, setup_changes, what_changed
from xladiff.checking.reruns.matching import match
from xladiff.checking.reruns.replaying import Compiler, Replayer, Unstable
from xladiff.hook.calls import Call
from xladiff.model.backend import BackendSpec
from xladiff.model.case import Case
from xladiff.model.program import Program
from xladiff.model.rerun import CallResult, Changed, Rerun
from xladiff.model.run import Run
from xladiff.model.verdict import NO_VERDICT, Status, Verdict, worst
from xladiff.runtime.settings import Settings

_CHANGED = {
    "lowering": "the lowering changed",
    "compiler": "the compiler changed",
    "both": "the lowering and the compiler both changed",
}


def compare_runs(earlier: Captured, later: Captured, tolerance: Tolerance, settings: Settings) -> Rerun:
    partners = match(earlier.calls, later.calls)
    pairs = [
        _Pair(earlier, later, earlier.calls[old], later.calls[new], tolerance, settings)
        for new, old in partners.items()
    ]
    judged: list[tuple[_Pair, CallResult]] = []
    failing: set[str] = set()
    for pair in pairs:
        result = pair.result(is_known_to_differ=pair.old.module in failing)
        if result.verdict.status.wrong_bits:
            failing.add(pair.old.module)
        if not pair.old.is_left_out or result.verdict.fails_sweep:
            judged.append((pair, result))
    results = [result for _, result in judged]
    gone, added = _alone(earlier, set(partners.values())), _alone(later, set(partners))
    results += [_unmatched(call, "this run made no such call") for call in gone]
    results += [_unmatched(call, "the capture has no such call") for call in added]
    reason = _doubt(earlier, judged) or _retyped(gone, added, pairs)
    statuses = [result.verdict.exit_status for result in results if result.verdict.fails_sweep]
    changes = dict.fromkeys(line for pair in pairs for line in setup_changes(pair.old.setup, pair.new.setup))
    return Rerun(tuple(results), worst([*statuses, NO_VERDICT * bool(reason)]), reason, tuple(changes))


def _alone(run: Captured, matched: set[int]) -> list[Call]:
    return [call for index, call in enumerate(run.calls) if index not in matched and not call.is_left_out]


def _unmatched(call: Call, why: str) -> CallResult:
    verdict = Verdict(_title(call), call.setup.platform, Status.SKIPPED, f"it has no partner: {why}")
    return CallResult(call.function, call.step, verdict)


def _retyped(gone: Sequence[Call], added: Sequence[Call], pairs: Sequence["_Pair"]) -> str:
    """A function that both runs call has results that matter, so it must not slip through unseen."""
    unmatched = {call.function for call in added} - {pair.old.function for pair in pairs}
    return next(
        (
            f"{call.function} takes arrays of other types or shapes in this run, so it was not compared"
            for call in gone
            if call.function in unmatched and not call.of_jax
        ),
        "",
    )


def _title(call: Call) -> str:
    return f"{call.function} (step {call.step})"


def _doubt(earlier: Captured, judged: Sequence[tuple["_Pair", CallResult]]) -> str:
    """Why the run cannot pass, even if no call differs."""
    compared = [pair.old for pair, result in judged if result.verdict.status is not Status.SKIPPED]
    has_own = any(not call.of_jax for call in earlier.calls)
    if not compared and all(call.is_left_out for call in earlier.calls):
        return f"{earlier.folder} holds no case to compare with; jax's one-op programs need --one-op"
    if all(has_own and call.of_jax for call in compared):
        whose = "none of the command's own functions" if compared else "no call"
        return f"{whose} had a partner with equal inputs, so nothing was compared"
    if any(result.verdict.status.wrong_bits for _, result in judged):
        return ""
    has_drifted = False
    for pair, result in judged:
        is_tolerated = result.verdict.status is Status.WITHIN_TOLERANCE
        # Steps that were not kept may have drifted as this one does.
        is_expected = has_drifted or pair.is_concurrent or (is_tolerated and pair.follows_unkept_steps)
        if result.verdict.status is Status.SKIPPED and not (result.evidence and is_expected):
            return f"{_title(pair.old)} was not compared: {result.verdict.message}"
        if not (result.equal_inputs or is_expected):
            return f"{_title(pair.old)} got other inputs in this run, and no earlier difference explains that"
        has_drifted |= is_tolerated
    return ""


@dataclass(frozen=True)
class _Pair:
    earlier: Captured
    later: Captured
    old: Call
    new: Call
    tolerance: Tolerance
    settings: Settings

    @property
    def is_concurrent(self) -> bool:
        """Then chance decides which calls come first."""
        processes = {call.process for call in self.earlier.calls if call.module == self.old.module}
        return len(processes) > 1 or not self.old.on_main_thread

    @property
    def follows_unkept_steps(self) -> bool:
        return self.old.step > 0 and not self.earlier.choice.has_step(self.old.step - 1)

    def result(self, is_known_to_differ: bool) -> CallResult:
        try:
            if self.old.outputs is None or self.new.outputs is None:
                return self._plain(Status.SKIPPED, self.old.reason or self.new.reason)
            if self.old.inputs != self.new.inputs:
                return self._on_recorded_inputs(is_known_to_differ)
            if not (self.old.case and self.new.case):
                return self._by_hashes()
            return self._judged(read_goldens(self._case(self.later, self.new)))
        except XladiffError as error:
            return self._result(Verdict.of_error(self._name, self.new.setup.platform, error))

    @property
    def _name(self) -> str:
        return str(self.earlier.folder / self.old.case) if self.old.case else _title(self.old)

    def _case(self, run: Captured, call: Call) -> Case:
        case = read_case(run.folder / call.case)
        # That tolerance is for a replay without the prints, and both of these runs had them.
        is_for_replay = call.had_prints and case.tolerance == Tolerance(allow=(ROUNDING,))
        return replace(case, tolerance=(EXACT if is_for_replay else case.tolerance) | self.tolerance)

    def _result(self, verdict: Verdict) -> CallResult:
        return CallResult(self.old.function, self.old.step, verdict, self.old.inputs == self.new.inputs)

    def _plain(self, status: Status, message: str, hint: str = "") -> CallResult:
        return self._result(Verdict(self._name, self.new.setup.platform, status, message, hint))

    def _replayer(self) -> Replayer:
        cases = self._case(self.earlier, self.old), self._case(self.later, self.new)
        return Replayer(Compiler(self.settings, self.new), *cases)

    def _by_hashes(self) -> CallResult:
        if self.old.outputs == self.new.outputs:
            return self._plain(Status.EXACT, "")
        reason = self.old.reason or self.new.reason
        hint = f"only their hashes were kept, since {reason or 'it has one op; --one-op keeps the values'}"
        result = self._plain(Status.DIFFERS, "its outputs differ", hint)
        return _blamed(result, *what_changed(self.old, self.new, None))

    def _on_recorded_inputs(self, is_known_to_differ: bool) -> CallResult:
        """After one difference all else has other inputs. So the new module gets the recorded ones."""
        message = f"it got other inputs in this run{self._other_inputs()}"
        if is_known_to_differ or not (self.old.case and self.new.case):
            return self._plain(Status.SKIPPED, message)
        replayer = self._replayer()
        try:
            outputs = replayer.later_on_earlier_inputs(read_goldens(replayer.later))
        except XladiffError as error:
            return self._plain(Status.SKIPPED, f"{message}, and cannot be replayed: {error.message}")
        result = self._judged(outputs)
        if result.verdict.status is Status.EXACT:
            result = self._plain(Status.SKIPPED, f"{message}; on the recorded ones it is exact")
        return replace(result, evidence=(*result.evidence, f"{message}, and was run on the recorded ones"))

    def _other_inputs(self) -> str:
        names = self._case(self.earlier, self.old).input_names if self.old.case else ()
        pairs = zip(names, self.old.inputs, self.new.inputs, strict=False)
        other = [name for name, old, new in pairs if name and old != new]
        return f" ({', '.join(other[:3])}{', ...' * (len(other) > 3)})" * bool(other)

    def _judged(self, outputs: Sequence[Array]) -> CallResult:
        replayer = self._replayer()
        case, goldens = replayer.earlier, read_goldens(replayer.earlier)
        if not goldens:
            raise BadInput(f"{case.name} has no expected outputs to compare with")
        # The comparison needs no module, and this jaxlib may not read that of a newer one.
        types = tuple(map(TensorType.of, outputs))
        program = Program(b"", "", case.name, (), types, {}, frozenset(), frozenset())
        prepared = Prepared(case, program.named((), case.output_names), (), goldens)
        prepared = replace(prepared, golden_edited=golden_was_edited(case, goldens))
        verdict = judge(prepared, BackendSpec.parse(self.new.setup.platform), Run(tuple(outputs)))
        if prepared.golden_edited or verdict.status is Status.EXACT:
            return self._result(verdict)
        verdict = replayer.with_rounding(verdict, outputs)
        try:
            replayer.confirm(read_goldens(replayer.later))
            is_faithful = True
        except Unstable as error:
            status = verdict.status if verdict.passed else Status.NONDETERMINISTIC
            return _blamed(self._result(replace(verdict, status=status)), None, error.message)
        except XladiffError:
            is_faithful = False
        experiment = Experiment(replayer, goldens, outputs, is_faithful)
        changed, evidence = what_changed(self.old, self.new, experiment)
        if changed == "compiler":
            command = replayer.explain_command() if is_faithful and not verdict.passed else ""
            return _blamed(self._result(replace(verdict, command=command)), changed, evidence)
        return _blamed(self._result(verdict), changed, evidence, *changed_ops(case, replayer.later))


def _blamed(result: CallResult, changed: Changed | None, *evidence: str) -> CallResult:
    message = result.verdict.message + (f"; {_CHANGED[changed]}" if changed else "")
    verdict = replace(result.verdict, message=message)
    return replace(result, verdict=verdict, changed=changed, evidence=evidence)
