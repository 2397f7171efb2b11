"""Tells in a compile or two whether a suspect is a known fault. Reducing it would take hundreds."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from xladiff.fuzz.findings import Fault
from xladiff.fuzz.generator import Mode, Sample
from xladiff.fuzz.known_faults import KnownFaults
from xladiff.fuzz.screening import Outcome, Screened
from xladiff.ir import Block, Op, Value
from xladiff.model import BackendSpec, is_storable
from xladiff.oracle import evaluate
from xladiff.sharding import unsharded


def simplified(suspect: Screened, named: BackendSpec) -> Screened:
    """Take away the campaign's options, the shardings and the right outputs, as long as it still fails.

    `named` is the backend as the user spelled it.
    """
    if suspect.runner.backend != named:
        suspect = _if_suspect(suspect.rerun(backend=named)) or suspect
    if suspect.mode is Mode.SHARDED:
        whole = replace(suspect.sample, graph=unsharded(suspect.sample.graph))
        suspect = _if_suspect(replace(suspect, mode=Mode.EXACT).rerun(whole)) or suspect
    main = suspect.sample.main
    if suspect.wrong_outputs and len(main.returns) > 1:
        wrong = [main.returns[index] for index in suspect.wrong_outputs]
        suspect = _if_suspect(suspect.rerun(_part(suspect.sample, main.ops, wrong))) or suspect
    return suspect


def without_known_faults(suspect: Screened, known: KnownFaults) -> Screened | None:
    """What is left of the suspect once the known faults are taken out, or None if that no longer fails."""
    alike = [fault for fault in known.on(suspect.runner.backend) if fault.signature == suspect.signature]
    possible = [fault for fault in known.possible_in(suspect.sample, suspect.mode) if fault in alike]
    if suspect.signature:
        known.note_hit(possible)
        return None if possible or any(fault.has_crash_site for fault in alike) else suspect
    with_workaround = [fault for fault in possible if fault.identifying_passes and fault.workaround]
    for fault in with_workaround:
        if _passes_with_workaround(suspect, fault):
            known.note_hit([fault])
            return None
    others = [fault for fault in possible if fault not in with_workaround]
    if not others:
        return suspect
    rest = _without_ops(suspect.sample, {kind for fault in others for kind in fault.ops})
    remaining = None if rest is None else _if_suspect(suspect.rerun(rest))
    if remaining is None:
        known.note_hit(others)
    return remaining


def _if_suspect(screened: Screened) -> Screened | None:
    return screened if screened.outcome is Outcome.SUSPECT else None


def _passes_with_workaround(suspect: Screened, fault: Fault) -> bool:
    """Only the harmless options of a workaround are used: a case folder must not name a program to run."""
    options = [option for option in BackendSpec.parse(fault.workaround).options if is_storable(*option)]
    return suspect.rerun(backend=suspect.runner.backend.with_options(*options)).outcome is Outcome.PASSED


def _without_ops(sample: Sample, kinds: Collection[str]) -> Sample | None:
    """The sample with arguments in the place of the ops of these kinds. None if no output is left."""
    main = sample.main
    gone = {op for op in main.ops if any(inner.kind in kinds for inner in Block((), (op,), ()).walk())}
    made = {value for op in gone for value in op.results}
    returns = [value for value in main.returns if value not in made]
    if not returns:
        return None
    return _part(sample, [op for op in main.ops if op not in gone], returns) if gone else sample


def _part(sample: Sample, ops: Sequence[Op], returns: Sequence[Value]) -> Sample:
    values = evaluate(unsharded(sample.graph), sample.inputs, track_freedoms=False).values
    part = sample.rebuilt(ops, returns, values)
    expected = dict(zip(sample.main.returns, sample.expected, strict=True))
    return Sample(part.graph, part.inputs, tuple(expected[value] for value in returns))
