"""The way in which a testcase's outputs are wrong, so that a search can keep it. This runs in a worker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from xladiff.auditing import Finding, examine
from xladiff.base import ROUNDING, Array, Rounding, Tolerance, element_of, mismatch_mask
from xladiff.ir import Graph, Op, backward_slice, producers_in
from xladiff.model import Testcase
from xladiff.ops import FloatModel, Role, SpecFreedom, canonical_op, definition
from xladiff.oracle import (
    Cause,
    Diagnosis,
    Envelope,
    Evaluation,
    OpContext,
    computes,
    evaluate,
    exact_miscompile,
    program_cause,
)
from xladiff.sharding import unsharded

MOST_STEPS = 100_000  # of one evaluation by the reference
_MOST_OPS_FOR_BOUNDS = 8  # through more, the bounds of single ops add up to too much
# A search may lose these freedoms but must not gain one, or it would trade the fault for a lawful difference.
_TRACKED_FREEDOMS = frozenset(
    {
        SpecFreedom.OPEN,
        SpecFreedom.LOOSER_IN_XLA,
        SpecFreedom.WRAPPING,
        SpecFreedom.NAN,
        SpecFreedom.SUBNORMAL,
    }
)


@dataclass(frozen=True)
class Symptom:
    rounding: Rounding
    proof: Diagnosis | None = None  # the cause, where one is proved for the whole testcase
    output: int = 0
    mask: Array | None = None  # the elements of that output that show it
    signature: str = ""  # set for a failure that is not one of wrong elements, such as a crash
    freedoms: frozenset[SpecFreedom] = frozenset()  # that those elements depend on
    has_nan: bool = False  # whether the output has a NaN where the reference has none
    finding: Finding | None = None  # the judgement of the last op, where only a few lead to the output

    @property
    def cause(self) -> Cause | None:
        return self.proof.cause if self.proof else None

    @property
    def diagnosis(self) -> Diagnosis | None:
        return self.proof or (self.finding.diagnosis if self.finding else None)

    def continues(self, earlier: "Symptom") -> bool:
        """Whether this is still the failure that a larger testcase showed as `earlier`."""
        if earlier.signature or self.signature:
            return self.signature == earlier.signature
        if self.freedoms - earlier.freedoms or (earlier.has_nan and not self.has_nan):
            return False
        if earlier.cause is not None:
            has_become_lawful = earlier.rounding is Rounding.BEYOND and self.rounding is not Rounding.BEYOND
            return self.cause == earlier.cause and not has_become_lawful
        # Cutting up a program that only rounds differently could expose a fault that the user never had.
        return earlier.rounding in (self.rounding, Rounding.UNKNOWN)


def symptom_of(
    testcase: Testcase, actual: Sequence[Array], model: FloatModel, tolerance: Tolerance
) -> Symptom | None:
    """The symptom of the worst output, or None if all are within the tolerance of the reference's."""
    graph, inputs = unsharded(testcase.graph), testcase.inputs
    strict = evaluate(graph, inputs, max_steps=MOST_STEPS)
    masks = {at: mismatch_mask(actual[at], right, tolerance) for at, right in enumerate(strict.outputs)}
    masks = {at: mask for at, mask in masks.items() if mask.any()}
    if not masks:
        return None
    findings = {at: _judge_last_op(graph, strict, at, actual[at], model) for at in masks}
    rounding, allows_rounding = Rounding.WITHIN, ROUNDING in tolerance.allow
    if allows_rounding or None in findings.values():
        assessment = Envelope(graph, inputs, MOST_STEPS).judge(actual, model)
        rounding = assessment.rounding
        beyond = {at: masks[at] & mask for at, mask in enumerate(assessment.beyond) if at in masks}
        masks = {at: mask for at, mask in beyond.items() if mask.any()} or masks
    if allows_rounding and rounding is not Rounding.BEYOND:
        return None

    output = min(masks, key=lambda at: _urgency(findings[at]))
    array, mask, finding, right = actual[output], masks[output], findings[output], strict.outputs[output]
    has_nan = element_of(right.dtype).is_inexact and bool((np.isnan(array) & ~np.isnan(right)).any())
    freedoms = strict.freedoms_at(output, mask) & _TRACKED_FREEDOMS
    symptom = Symptom(rounding, output=output, mask=mask, freedoms=freedoms, has_nan=has_nan, finding=finding)
    is_fault = finding is not None and finding.rounding is Rounding.BEYOND
    if proof := program_cause(graph, inputs, strict, {output: array}, {output: mask}).proof:
        is_beyond = allows_rounding or (is_fault and proof.cause is Cause.REDUCED_PRECISION)
        return replace(symptom, rounding=Rounding.BEYOND if is_beyond else Rounding.WITHIN, proof=proof)
    if is_fault:
        return replace(symptom, rounding=Rounding.BEYOND, proof=symptom.diagnosis)
    if rounding is Rounding.BEYOND and (proof := exact_miscompile(strict, output, array, mask)):
        return replace(symptom, proof=proof, freedoms=freedoms & {SpecFreedom.WRAPPING})
    return symptom


def _urgency(finding: Finding | None) -> tuple[bool, float]:
    """An output whose last op cannot be judged ranks after faults, and before lawful differences."""
    return (False, np.inf) if finding is None else finding.urgency


def _judge_last_op(
    graph: Graph, strict: Evaluation, output: int, actual: Array, model: FloatModel
) -> Finding | None:
    """Judge the op that gives an output as an audit would, if it could expose none of the op's operands."""
    value = graph.main.returns[output]
    ops = backward_slice(graph.main, value)
    if not ops or not _can_carry_bounds([canonical_op(op) for op in ops if computes(op)]):
        return None
    producers = producers_in(ops)
    results = [actual if result is value else strict.values[result] for result in ops[-1].results]
    finding = examine(ops[-1], results, OpContext(graph, model, strict.values, producers, producers.keys()))
    return None if finding.rounding is Rounding.UNKNOWN else finding


def _can_carry_bounds(ops: Sequence[Op]) -> bool:
    """Whether the error bounds of these ops, one after another, still say something."""
    if len(ops) > _MOST_OPS_FOR_BOUNDS or any(definition(op).is_control for op in ops):
        return False
    return len(ops) < 2 or not any(
        definition(op).role is Role.OTHER or definition(op).is_discontinuous or len(op.results) > 1
        for op in ops
    )
