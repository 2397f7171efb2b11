"""A capture against another run of its command, call by call."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from xladiff.compare.tolerance import Tolerance
from xladiff.corpus.case_file import read_case
from xladiff.corpus.goldens import read_goldens
from xladiff.corpus.provenance import golden_was_edited
from xladiff.errors import BadInput, XladiffError
from xladiff.execution.settings import Settings
from xladiff.frontends.capture import Captured
from xladiff.hook.calls import Call
from xladiff.judge.check import judge
from xladiff.judge.matching import match
from xladiff.judge.preparing import Prepared
from xladiff.judge.replaying import Replayer, Unstable, setup_changes, what_changed
from xladiff.model.backend import BackendSpec
from xladiff.model.case import Case
from xladiff.model.program import Program
from xladiff.model.rerun import CallResult, Changed, Rerun
from xladiff.model.run import Run
from xladiff.model.verdict import NO_VERDICT, Status, Verdict, worst
from xladiff.values.types import Array, TensorType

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
    results += _alone(earlier, set(partners.values()), "this run made no such call")
    results += _alone(replace(later, folder=earlier.folder), set(partners), "the capture has no such call")
    reason = _doubt(earlier, judged)
    statuses = [result.verdict.exit_status for result in results if result.verdict.fails_sweep]
    changes = dict.fromkeys(line for pair in pairs for line in setup_changes(pair.old.setup, pair.new.setup))
    return Rerun(tuple(results), worst([*statuses, NO_VERDICT * bool(reason)]), reason, tuple(changes))


def _alone(run: Captured, matched: set[int], why: str) -> list[CallResult]:
    return [
        CallResult(
            call.function, call.step, Verdict(_title(call), call.setup.platform, Status.SKIPPED, message)
        )
        for index, call in enumerate(run.calls)
        if index not in matched and not call.is_left_out and (message := f"it has no partner: {why}")
    ]


def _title(call: Call) -> str:
    return f"{call.function} (step {call.step})"


def _doubt(earlier: Captured, judged: Sequence[tuple["_Pair", CallResult]]) -> str:
    """Why the run cannot pass, even if no call differs."""
    compared = [pair.old for pair, result in judged if result.verdict.status is not Status.SKIPPED]
    has_own = any(not call.of_jax for call in earlier.calls)
    if not any(not (has_own and call.of_jax) for call in compared):
        whose = "none of the command's own functions" if compared else "no call"
        return f"{whose} had a partner with equal inputs, so nothing was compared"
    if any(result.verdict.status.wrong_bits for _, result in judged):
        return ""
    has_drifted = False
    for pair, result in judged:
        has_drifted |= result.verdict.status is Status.WITHIN_TOLERANCE
        is_expected = bool(result.evidence) and (has_drifted or pair.is_concurrent)
        if result.verdict.status is Status.SKIPPED and not is_expected:
            return f"{_title(pair.old)} was not compared: {result.verdict.message}"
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
        return replace(case, tolerance=case.tolerance | self.tolerance)

    def _result(self, verdict: Verdict) -> CallResult:
        return CallResult(self.old.function, self.old.step, verdict, self.old.inputs == self.new.inputs)

    def _plain(self, status: Status, message: str, hint: str = "") -> CallResult:
        return self._result(Verdict(self._name, self.new.setup.platform, status, message, hint))

    def _replayer(self) -> Replayer:
        cases = self._case(self.earlier, self.old), self._case(self.later, self.new)
        return Replayer(self.settings, *cases, self.new)

    def _by_hashes(self) -> CallResult:
        if self.old.outputs == self.new.outputs:
            return self._plain(Status.EXACT, "")
        reason = self.old.reason or self.new.reason
        hint = f"only their hashes were kept, since {reason or 'it has one op; --one-op keeps the values'}"
        result = self._plain(Status.DIFFERS, "its outputs differ", hint)
        return _blamed(result, *what_changed(self.old, self.new, None))

    def _on_recorded_inputs(self, is_known_to_differ: bool) -> CallResult:
        """After one difference all else has other inputs. So the new module gets the recorded ones."""
        message = "it got other inputs in this run"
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
        with contextlib.suppress(XladiffError):
            try:
                replayer.confirm(read_goldens(replayer.later))
            except Unstable as error:
                if not verdict.passed:
                    verdict = replace(verdict, status=Status.NONDETERMINISTIC)
                return _blamed(self._result(verdict), None, error.message)
        changed = what_changed(self.old, self.new, (replayer, goldens, outputs))
        return _blamed(self._result(verdict), *changed)


def _blamed(result: CallResult, changed: Changed | None, evidence: str) -> CallResult:
    message = result.verdict.message + (f"; {_CHANGED[changed]}" if changed else "")
    return replace(
        result, verdict=replace(result.verdict, message=message), changed=changed, evidence=(evidence,)
    )
