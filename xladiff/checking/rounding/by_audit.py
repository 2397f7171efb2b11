"""The audit of a backend's run, as an answer to whether rounding explains its outputs."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from xladiff.auditing import Finding, Findings, Runner, audit_testcase
from xladiff.backends import declaration_hint
from xladiff.base import CALL, LEFT_OPEN, ROUNDING, Array, Evidence, NamedOp, Rounding, XladiffError, counted
from xladiff.checking.preparing import Prepared, with_lines
from xladiff.model import BackendSpec, Testcase
from xladiff.ops import SpecFreedom
from xladiff.oracle import Assessment, Cause, evaluate
from xladiff.runtime import Session, restored_inputs
from xladiff.sharding import unsharded

_MOST_NAMED = 10


def assess_by_audit(
    session: Session, prepared: Prepared, backend: BackendSpec, outputs: Sequence[Array]
) -> Assessment:
    """`outputs` are what the backend gave for the program as the user has it."""
    nowhere = _outputs_reached((), outputs)
    lawful = Assessment(Rounding.WITHIN, beyond=nowhere, unknown=nowhere, rounds=(False,) * len(outputs))
    if session.profile(backend).is_reference:
        return replace(lawful, evidence=Evidence.OP_BY_OP)
    prepared = replace(prepared, inputs=restored_inputs(prepared.inputs))
    runner = Runner(session, backend, compile_options=prepared.program.compile_options)
    try:
        testcase = runner.testcase(with_lines(session, prepared, backend), prepared.inputs)
        findings = audit_testcase(runner, testcase, outputs)
        left_open = _left_open(runner, testcase, findings, outputs)
    except XladiffError as error:
        return Assessment(Rounding.UNKNOWN, reason=error.message)
    found = replace(
        lawful, evidence=findings.evidence or Evidence.OP_BY_OP, rounds=_rounds(findings, outputs)
    )
    if findings.faults:
        ops = _named(findings.faults, backend)
        return replace(
            found, rounding=Rounding.BEYOND, beyond=_outputs_reached(findings.faults, outputs), ops=ops
        )
    if unchecked := findings.unchecked_but(prepared.tolerance(0).accepted_calls):
        return replace(
            found,
            rounding=Rounding.UNKNOWN,
            reason=f"{counted(len(unchecked), 'op')} of {len(findings.ops):,} on {backend} cannot be judged",
            unknown=_outputs_reached(unchecked, outputs),
            ops=_named(unchecked, backend),
            hint=hint_for(
                unchecked, backend, lambda calls: f"say --allow {shlex.quote(f'{ROUNDING},{calls}')}"
            ),
        )
    found = replace(found, ops=_named(findings.unchecked, backend))
    if any(mask.any() for mask in left_open):
        return replace(found, rounding=Rounding.UNKNOWN, reason=LEFT_OPEN, unknown=left_open)
    return found


def hint_for(unchecked: Sequence[Finding], backend: BackendSpec, how: Callable[[str], str]) -> str:
    """What the user can do about these ops. `how` words the advice for accepting some custom calls."""
    if formats := {finding.needs for finding in unchecked if finding.needs}:
        return declaration_hint(backend, "TF32" if "TF32" in formats else "bf16")
    calls = ",".join(dict.fromkeys(f"{CALL}{finding.call}" for finding in unchecked if finding.call))
    return calls and f"to take the results of these calls as given, {how(calls)}"


def _outputs_reached(findings: Iterable[Finding], outputs: Sequence[Array]) -> tuple[Array, ...]:
    """A mask for each output, which is all true if one of these ops reaches that output."""
    reached = {at for each in findings for at in each.outputs}
    return tuple(np.broadcast_to(at in reached, array.shape) for at, array in enumerate(outputs))


def _rounds(findings: Findings, outputs: Sequence[Array]) -> tuple[bool, ...]:
    """For each output, whether an op on the way to it may have rounded."""
    exact = (None, Cause.SIGNED_ZERO, Cause.NAN_HANDLING)
    reached = {at for each in findings.ops if each.cause not in exact or each.call for at in each.outputs}
    return tuple(at in reached or not findings.same_bits for at in range(len(outputs)))


def _named(findings: Sequence[Finding], backend: BackendSpec) -> tuple[NamedOp, ...]:
    return tuple(
        NamedOp(
            str(backend), **vars(x.place), cause=x.cause and str(x.cause), evidence=x.evidence, call=x.call
        )
        for x in findings[:_MOST_NAMED]
    )


def _left_open(
    runner: Runner, testcase: Testcase, findings: Findings, outputs: Sequence[Array]
) -> tuple[Array, ...]:
    """The elements that the spec leaves open. Any value is lawful there, but is not due to rounding."""
    chose = [each for each in findings.allowed if each.cause is Cause.IMPLEMENTATION_DEFINED]
    reached = _outputs_reached(chose, outputs)
    if not chose or findings.faults or findings.unchecked:
        return reached
    return tuple(map(np.logical_and, reached, runner.in_worker(_open_elements, testcase)))


def _open_elements(testcase: Testcase) -> list[Array]:
    found = evaluate(unsharded(testcase.graph), testcase.inputs, max_steps=None, keep_values=False)
    return [found.taken(at, SpecFreedom.OPEN, SpecFreedom.LOOSER_IN_XLA) for at in range(len(found.outputs))]
