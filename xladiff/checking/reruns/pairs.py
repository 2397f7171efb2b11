"""One call of a capture against its partner in another run."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from xladiff.base import EXACT, ROUNDING, Array, BadInput, Rounding, TensorType, Tolerance, XladiffError
from xladiff.cases import Captured, golden_was_edited, read_case
from xladiff.checking.golden import judge
from xladiff.checking.preparing import Prepared
from xladiff.checking.reruns.changes import Experiment, changed_ops, what_changed
from xladiff.checking.reruns.replay import CommandCompiler, Replayer, Unrepeatable, read_goldens, read_values
from xladiff.checking.rounding.by_envelope import WORKER
from xladiff.hook.calls import Call
from xladiff.model import BackendSpec, CallResult, Case, Changed, Program, Run, Status, Verdict
from xladiff.runtime import Settings

_CHANGED = {
    "lowering": "the lowering changed",
    "compiler": "the compiler changed",
    "both": "the lowering and the compiler both changed",
}


def own_tolerance(captured: Captured, call: Call) -> Tolerance:
    """Returns the tolerance of the call's case, unless it is there only because callbacks were removed."""
    try:
        tolerance = read_case(captured.folder / call.case).tolerance
    except BadInput:
        return EXACT  # its comparison will say what is wrong
    is_for_replay = call.program.has_callbacks and tolerance == Tolerance(allow=(ROUNDING,))
    return EXACT if is_for_replay else tolerance


@dataclass(frozen=True)
class CallPair:
    """A call of the earlier run and its partner. Its public methods are the ways to compare the two."""

    earlier: Captured
    later: Captured
    old: Call
    new: Call
    example: Call | None  # a kept call of the earlier program: `old` itself, if that was kept
    asked_tolerance: Tolerance
    settings: Settings

    @property
    def has_values(self) -> bool:
        return bool(self.old.case and self.new.case)

    @property
    def took_callback_results(self) -> bool:
        return self.old.took_answers or self.new.took_answers

    @property
    def is_same_code(self) -> bool:
        """Whether both runs compute the same function, whatever their inputs."""
        old, new = self.old.program, self.new.program

        return old.machine_code == new.machine_code and not (
            self.took_callback_results or old.has_unseen_code
        )

    @property
    def differs_only_in_constants(self) -> bool:
        old, new = self.old.program, self.new.program
        return (
            old.module != new.module
            and old.outline == new.outline
            and old.setup.compiler == new.setup.compiler
        )

    @property
    def tolerance(self) -> Tolerance:
        return self.asked_tolerance | (own_tolerance(self.earlier, self.example) if self.example else EXACT)

    def result(self, status: Status, message: str, hint: str = "") -> CallResult:
        return self._result_of(Verdict(self._name, self.new.setup.platform, status, message, hint))

    def result_of_error(self, error: XladiffError) -> CallResult:
        return self._result_of(Verdict.of_error(self._name, self.new.setup.platform, error))

    def by_values(self) -> CallResult:
        """Compares the kept outputs of two calls with equal inputs."""
        replayer = self._replayer()
        return self._judged(replayer, read_goldens(replayer.later))

    def by_checksums(self) -> CallResult:
        """Reports two calls with equal inputs and unequal outputs, of which only checksums were kept."""
        names = _differing(self._example_names()[1], self.old.outputs or "", self.new.outputs or "")
        if reason := self.old.reason or self.new.reason:
            hint = f"its values were not kept: {reason}"
        else:
            one_op = " --one-op" if self.old.program.is_helper else ""
            hint = f"to see its values, capture both runs with --step {self.old.step}{one_op}"
        result = self.result(Status.DIFFERS, f"its outputs have other checksums{names}", hint)
        return _with_cause(result, *what_changed(self.old, self.new, None))

    def on_recorded_inputs(self) -> CallResult:
        """Runs the new module on the earlier call's inputs, since after one difference all inputs differ."""
        message, replayer = self.describe_other_inputs(), self._replayer()
        try:
            outputs = replayer.run_later_on(
                self._inputs(replayer.later, self.new, replayer.earlier, self.old)
            )
        except XladiffError as error:
            return self.result(Status.SKIPPED, f"{message}, and cannot be replayed: {error.message}")
        result = self._judged(replayer, outputs)
        if result.verdict.status is Status.EXACT:
            result = self.result(Status.SKIPPED, f"{message}; on the recorded ones it is exact")
        return replace(result, evidence=(*result.evidence, f"{message}, and was run on the recorded ones"))

    @property
    def can_run_on_new_inputs(self) -> bool:
        has_module = self.example is not None or self.old.program.module == self.new.program.module
        return bool(self.new.case) and has_module and not self.took_callback_results

    def on_new_inputs(self) -> CallResult:
        """Runs the earlier module on this run's inputs, where the earlier run kept no values.

        If the compiler has changed since, the reference stands in. Then only an error beyond rounding fails.
        """
        compiler = CommandCompiler(self.settings, self.new)
        later = read_case(self.later.folder / self.new.case)
        example = read_case(self.earlier.folder / self.example.case) if self.example else later
        inputs = self._inputs(example, self.example or self.new, later, self.new)
        case = replace(example, name=self._name, inputs=inputs, expected=(), provenance={}, path=None)
        is_gone = self.old.setup.compiler != self.new.setup.compiler
        expected = compiler.run(case, instead=WORKER if is_gone else None).outputs
        replayer = Replayer(
            compiler, replace(case, expected=tuple(expected), tolerance=self.tolerance), later
        )
        outputs = read_goldens(later)
        verdict = self._compared(replayer.earlier, expected, outputs)
        if not verdict.passed:
            verdict = replayer.with_rounding(verdict, outputs)
        if is_gone and verdict.status.wrong_bits and verdict.rounding is not Rounding.BEYOND:
            verdict = replace(verdict, status=Status.UNKNOWN)
        by = "the reference ran the earlier module" if is_gone else "the earlier module was run"
        changed: Changed | None = None if is_gone or verdict.passed else "lowering"
        return _with_cause(self._result_of(verdict), changed, f"{by} on this run's inputs")

    @staticmethod
    def _inputs(case: Case, call: Call, other_case: Case, other: Call) -> tuple[Array, ...]:
        """Returns inputs for the module of `case`: its own constants, and the arguments of the other call."""
        own, others = case.inputs[: call.program.constants], other_case.inputs[other.program.constants :]
        return read_values(case, own) + read_values(other_case, others)

    def describe_other_inputs(self, only: Sequence[int] | None = None) -> str:
        """Names the inputs that differ, or those of them whose positions are in `only`."""
        names = self._example_names()[0][self.old.program.constants :]
        chosen = [name if only is None or index in only else "" for index, name in enumerate(names)]
        return "it got other inputs in this run" + _differing(chosen, self.old.inputs, self.new.inputs)

    def _example_names(self) -> tuple[Sequence[str], Sequence[str]]:
        """Returns the names of the inputs and of the outputs, if any call of the program was kept."""
        if self.example:
            with contextlib.suppress(BadInput):
                case = read_case(self.earlier.folder / self.example.case)
                return case.input_names, case.output_names
        return (), ()

    @property
    def _name(self) -> str:
        return str(self.earlier.folder / self.old.case) if self.old.case else self.old.title

    def _result_of(self, verdict: Verdict) -> CallResult:
        return CallResult(self.old.function, self.old.step, verdict, self.old.inputs == self.new.inputs)

    def _replayer(self) -> Replayer:
        earlier = replace(read_case(self.earlier.folder / self.old.case), tolerance=self.tolerance)
        return Replayer(
            CommandCompiler(self.settings, self.new), earlier, read_case(self.later.folder / self.new.case)
        )

    def _compared(self, case: Case, goldens: Sequence[Array], outputs: Sequence[Array]) -> Verdict:
        # The comparison needs no module, and this jaxlib may not read that of a newer one.
        program = Program(
            b"", "", case.name, (), tuple(map(TensorType.of, outputs)), {}, frozenset(), frozenset()
        )
        prepared = Prepared(case, program.named((), case.output_names), (), tuple(goldens))
        prepared = replace(prepared, golden_edited=golden_was_edited(case, goldens))
        return judge(prepared, BackendSpec.parse(self.new.setup.platform), Run(tuple(outputs)))

    def _judged(self, replayer: Replayer, outputs: Sequence[Array]) -> CallResult:
        """Compares `outputs` with the earlier goldens. If they differ, it finds out why, and what changed."""
        case, goldens = replayer.earlier, read_goldens(replayer.earlier)
        if not goldens:
            raise BadInput(f"{case.name} has no expected outputs to compare with")
        verdict = self._compared(case, goldens, outputs)
        checksums_differ = self.old.inputs == self.new.inputs and self.old.outputs != self.new.outputs
        if verdict.status is Status.EXACT and checksums_differ:
            verdict = replace(verdict, status=Status.DIFFERS, message="a device's copy of an output differs")
            return _with_cause(self._result_of(verdict), *what_changed(self.old, self.new, None))
        if verdict.status is Status.EXACT or golden_was_edited(case, goldens):
            return self._result_of(verdict)
        if self.is_same_code and self.old.program.may_vary:
            return self._result_of(replayer.with_variation(verdict, outputs))
        verdict = replayer.with_rounding(verdict, outputs)
        try:
            replayer.confirm()
            is_faithful = True
        except Unrepeatable as error:
            if not self.new.program.may_vary:
                status = verdict.status if verdict.passed else Status.NONDETERMINISTIC
                return _with_cause(self._result_of(replace(verdict, status=status)), None, error.message)
            is_faithful = False
        except XladiffError:
            is_faithful = False
        changed, evidence = what_changed(
            self.old, self.new, Experiment(replayer, goldens, outputs, is_faithful)
        )
        if changed == "compiler":
            command = replayer.explain_command() if is_faithful and not verdict.passed else ""
            return _with_cause(self._result_of(replace(verdict, command=command)), changed, evidence)
        return _with_cause(self._result_of(verdict), changed, evidence, *changed_ops(case, replayer.later))


def _differing(names: Sequence[str], old_checksums: str, new_checksums: str) -> str:
    """Returns a suffix such as ` (w, b)`, with the names of the values whose checksums differ."""
    rows = zip(names, old_checksums.split(), new_checksums.split(), strict=False)
    found = [name for name, old, new in rows if name and old != new]
    if len(found) > 3:
        found[3:] = ["..."]
    return f" ({', '.join(found)})" if found else ""


def _with_cause(result: CallResult, changed: Changed | None, *evidence: str) -> CallResult:
    message = result.verdict.message + (f"; {_CHANGED[changed]}" if changed else "")
    verdict = replace(result.verdict, message=message)
    return replace(result, verdict=verdict, changed=changed, evidence=evidence)
