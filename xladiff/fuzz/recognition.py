"""Telling, in a compile or two, whether a suspect is only a known fault again. Reducing it takes hundreds."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from xladiff.auditing.runner import Runner
from xladiff.fuzz.findings import Fault
from xladiff.fuzz.generator import Mode, Sample
from xladiff.fuzz.known import KnownFaults
from xladiff.fuzz.screening import Outcome, Screened, screen
from xladiff.ir.graph import Block, Op, Value
from xladiff.model.backend import BackendSpec
from xladiff.model.compile_options import is_storable
from xladiff.oracle import evaluate
from xladiff.sharding.unsharding import unsharded
from xladiff.triage.symptoms import signature_of


@dataclass(frozen=True)
class Suspect:
    runner: Runner
    screened: Screened
    mode: Mode

    @property
    def sample(self) -> Sample:
        return self.screened.sample

    def again(
        self, sample: Sample | None = None, backend: BackendSpec | None = None, mode: Mode | None = None
    ) -> "Suspect":
        """Run once more, with something changed."""
        runner, mode = replace(self.runner, backend=backend or self.runner.backend), mode or self.mode
        return Suspect(runner, screen(runner, [sample or self.sample], mode)[0], mode)

    def __bool__(self) -> bool:
        return self.screened.outcome is Outcome.SUSPECT


def plainest(suspect: Suspect, named: BackendSpec) -> Suspect:
    """Without the campaign's options, the shardings and the right outputs, if it fails without them."""
    if suspect.runner.backend != named:
        suspect = suspect.again(backend=named) or suspect
    if suspect.mode is Mode.SHARDED:
        whole = replace(suspect.sample, graph=unsharded(suspect.sample.graph))
        suspect = suspect.again(whole, mode=Mode.EXACT) or suspect
    main = suspect.sample.graph.main
    if suspect.screened.outputs and len(main.returns) > 1:
        wrong = [main.returns[index] for index in suspect.screened.outputs]
        suspect = suspect.again(_part(suspect.sample, main.ops, wrong)) or suspect
    return suspect


def beyond_known(suspect: Suspect, known: KnownFaults) -> Suspect | None:
    """What is left of it once the known faults are taken out, if that still fails."""
    faults, signature = known.on(suspect.runner.backend), signature_of(suspect.screened.failure)
    possible = [
        fault
        for fault in known.possible_in(suspect.sample.testcase, suspect.mode)
        if fault in faults and fault.signature == signature
    ]
    if signature:
        is_known = bool(possible) or any(f.has_crash_site and f.signature == signature for f in faults)
        known.note_hit(possible)
        return None if is_known else suspect
    for fault in possible:
        if _passes_with_workaround(suspect, fault):
            known.note_hit([fault])
            return None
    if without_workaround := [
        fault for fault in possible if not (fault.identifying_passes and fault.workaround)
    ]:
        rest = _without(suspect.sample, {kind for fault in without_workaround for kind in fault.ops})
        if rest is None or not (suspect := suspect.again(rest)):
            known.note_hit(without_workaround)
            return None
    return suspect


def _passes_with_workaround(suspect: Suspect, fault: Fault) -> bool:
    """Only the options of a workaround are used: a case folder must not name a program to run."""
    if not (fault.identifying_passes and fault.workaround):
        return False
    spec = suspect.runner.backend.with_options(*_harmless_options(BackendSpec.parse(fault.workaround)))
    return suspect.again(backend=spec).screened.outcome is Outcome.PASSED


def _harmless_options(backend: BackendSpec) -> list[tuple[str, str]]:
    return [option for option in backend.options if is_storable(*option)]


def _without(sample: Sample, kinds: Collection[str]) -> Sample | None:
    """With arguments that hold the results of those ops."""
    main = sample.graph.main
    gone = {op for op in main.ops if any(each.kind in kinds for each in Block((), (op,), ()).walk())}
    made = {value for op in gone for value in op.results}
    returns = [value for value in main.returns if value not in made]
    if not returns:
        return None
    return _part(sample, [op for op in main.ops if op not in gone], returns) if gone else sample


def _part(sample: Sample, ops: Sequence[Op], returns: Sequence[Value]) -> Sample:
    values = evaluate(unsharded(sample.graph), sample.inputs, track_freedoms=False).values
    testcase = sample.testcase.rebuilt(ops, returns, values)
    expected = dict(zip(sample.graph.main.returns, sample.expected, strict=True))
    return Sample(testcase.graph, testcase.inputs, tuple(expected[value] for value in returns))
