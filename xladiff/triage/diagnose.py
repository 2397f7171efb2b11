"""How a testcase's outputs differ from the reference's, and what that proves. It runs in a worker."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from xladiff.auditing.findings import Finding
from xladiff.auditing.op_findings import examine
from xladiff.base.compare.outputs import mismatch_mask
from xladiff.base.compare.tolerance import ANY_NAN, ANY_NAN_OR_ZERO, EXACT, ROUNDING, Tolerance
from xladiff.base.values.types import Array, element_of
from xladiff.ir.editing import backward_slice, producers_in
from xladiff.ir.graph import Graph
from xladiff.model.testcase import Testcase
from xladiff.ops.definition import Role
from xladiff.ops.registry import definition
from xladiff.oracle import Envelope, Evaluation, FloatModel, Rounding, SpecFreedom, canonical_op, evaluate
from xladiff.oracle.causes import LOOSER_IN_XLA, Cause, Diagnosis
from xladiff.oracle.distances import overall_distance
from xladiff.oracle.emulations import emulations_for
from xladiff.oracle.single_op.context import OpContext, computes
from xladiff.sharding.unsharding import unsharded

MOST_STEPS = 100_000
# A cause accounts for a difference if it leaves no more than this share of it.
REMAINDER = 1 / 8
_MOST_OPS_FOR_BOUNDS = 8  # through more, the bounds of single ops add up to too much
# A search may drop these, but must not bring them in.
_PERILS = frozenset(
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
    proof: Diagnosis | None = None
    output: int = 0
    mask: Array | None = None  # the elements of that output that show it
    signature: str = ""  # of a failure that has no bits
    perils: frozenset[SpecFreedom] = frozenset()
    has_nan: bool = False  # where the reference has none
    finding: Finding | None = None  # of the last op, where there are only a few

    @property
    def cause(self) -> Cause | None:
        return self.proof.cause if self.proof else None

    def continues(self, earlier: "Symptom") -> bool:
        if earlier.signature or self.signature:
            return self.signature == earlier.signature
        if self.perils - earlier.perils or (earlier.has_nan and not self.has_nan):
            return False
        if earlier.cause is not None:
            return self.cause == earlier.cause and (self.rounding is Rounding.BEYOND) >= (
                earlier.rounding is Rounding.BEYOND
            )
        # Cutting up a program that is only rounded otherwise could wake a fault that was never the user's.
        return earlier.rounding in (self.rounding, Rounding.UNKNOWN)


def symptom_of(
    testcase: Testcase, actual: Sequence[Array], model: FloatModel, tolerance: Tolerance
) -> Symptom | None:
    """The gravest among the outputs."""
    graph, inputs = unsharded(testcase.graph), testcase.inputs
    strict = evaluate(graph, inputs, max_steps=MOST_STEPS)
    masks = {at: mismatch_mask(actual[at], right, tolerance) for at, right in enumerate(strict.outputs)}
    masks = {at: mask for at, mask in masks.items() if mask.any()}
    findings = {at: _last_op(graph, strict, at, actual[at], model) for at in masks}
    rounding, is_allowed = Rounding.WITHIN, ROUNDING in tolerance.allow
    if masks and (is_allowed or None in findings.values()):
        assessment = Envelope(graph, inputs, MOST_STEPS).judge(actual, model)
        rounding, beyond = assessment.rounding, dict(enumerate(assessment.beyond))
        masks = {
            at: mask & beyond[at] for at, mask in masks.items() if (mask & beyond.get(at, False)).any()
        } or masks
    if not masks or (is_allowed and rounding is not Rounding.BEYOND):
        return None
    output = min(masks, key=lambda at: found.urgency if (found := findings[at]) else (False, np.inf))
    mask, finding, right = masks[output], findings[output], strict.outputs[output]
    has_nan = element_of(right.dtype).is_inexact and bool((np.isnan(actual[output]) & ~np.isnan(right)).any())
    found = Symptom(
        rounding, None, output, mask, "", strict.freedoms_at(output, mask) & _PERILS, has_nan, finding
    )
    is_fault = finding is not None and finding.rounding is Rounding.BEYOND
    if proof := _harmless(graph, inputs, strict, {output: actual[output]}, {output: mask}, is_fault):
        is_beyond = is_allowed or (is_fault and proof.cause is Cause.REDUCED_PRECISION)
        return replace(found, rounding=Rounding.BEYOND if is_beyond else Rounding.WITHIN, proof=proof)
    if finding is not None and is_fault:
        return replace(found, rounding=Rounding.BEYOND, proof=finding.diagnosis)
    if (
        rounding is Rounding.BEYOND
        and (mask & strict.contradicted(output, actual[output], SpecFreedom.WRAPPING)).any()
    ):
        proof = Diagnosis(
            Cause.MISCOMPILE,
            ("nothing on the way is rounded or open, and exact arithmetic gives another result",),
        )
        return replace(found, proof=proof, perils=found.perils & {SpecFreedom.WRAPPING})
    return found


def _last_op(
    graph: Graph, strict: Evaluation, output: int, actual: Array, model: FloatModel
) -> Finding | None:
    """As an audit judges it with none of its operands exposed, if bounds can be carried that far."""
    value = graph.main.returns[output]
    ops = backward_slice(graph.main, value)
    computing = [canonical_op(op) for op in ops if computes(op)]
    is_smooth = len(computing) < 2 or not any(
        definition(op).role is Role.OTHER or definition(op).is_discontinuous or len(op.results) > 1
        for op in computing
    )
    if (
        not ops
        or not is_smooth
        or len(computing) > _MOST_OPS_FOR_BOUNDS
        or any(definition(op).is_control for op in computing)
    ):
        return None
    producers = producers_in(ops)
    results = [actual if each is value else strict.values[each] for each in ops[-1].results]
    found = examine(ops[-1], results, OpContext(graph, model, strict.values, producers, producers.keys()))
    return None if found.rounding is Rounding.UNKNOWN else found


def whole_proof(
    testcase: Testcase, actual: dict[int, Array], golden: dict[int, Array]
) -> tuple[Diagnosis | None, list[Array]]:
    """A harmless cause of all that lies between those outputs and the golden; and the reference's outputs."""
    graph = unsharded(testcase.graph)
    strict = evaluate(graph, testcase.inputs, keep_values=False)
    masks = {at: mismatch_mask(actual[at], golden[at]) for at in actual}
    right = [strict.outputs[at] for at in actual]
    is_golden_right = _accounts(right, list(golden.values()), list(actual.values()))
    return _harmless(graph, testcase.inputs, strict, actual, masks, False) if is_golden_right else None, right


def _harmless(
    graph: Graph,
    inputs: Sequence[Array],
    strict: Evaluation,
    actual: dict[int, Array],
    masks: dict[int, Array],
    needs_bits: bool,
) -> Diagnosis | None:
    def is_left(tolerance: Tolerance, *excused: SpecFreedom) -> bool:
        return any(
            (
                mismatch_mask(array, strict.outputs[at], tolerance)
                & masks[at]
                & ~(strict.taken(at, *excused) if excused else np.False_)
            ).any()
            for at, array in actual.items()
        )

    if not is_left(ANY_NAN):
        return Diagnosis(
            Cause.NAN_HANDLING, ("it passes once NaNs count as equal: only sign or payload differs",)
        )
    if not is_left(ANY_NAN_OR_ZERO):
        return Diagnosis(Cause.SIGNED_ZERO, ("it passes once -0 counts as +0",))
    if not is_left(ANY_NAN_OR_ZERO, SpecFreedom.OPEN):
        return Diagnosis(Cause.IMPLEMENTATION_DEFINED, ("the spec leaves the elements that differ open",))
    if not is_left(ANY_NAN_OR_ZERO, SpecFreedom.OPEN, SpecFreedom.LOOSER_IN_XLA):
        return Diagnosis(Cause.IMPLEMENTATION_DEFINED, (LOOSER_IN_XLA,))
    found, right = list(actual.values()), [strict.outputs[at] for at in actual]
    has_subnormals = any(SpecFreedom.SUBNORMAL in strict.freedoms_at(at, mask) for at, mask in masks.items())
    nearly = None
    for emulation in (
        each for each in emulations_for(graph) if has_subnormals or each.cause != Cause.SUBNORMAL_FLUSH
    ):
        outputs = emulation.outputs(graph, inputs)
        emulated = [outputs[at] for at in actual] if outputs else right
        words = f"evaluation with {emulation.description}"
        if _are_alike(emulated, found, ANY_NAN_OR_ZERO):
            how = "these very bits" if _are_alike(emulated, found, EXACT) else "these values"
            return Diagnosis(emulation.cause, (f"{words} gives {how}",))
        if nearly is None and not needs_bits and _accounts(emulated, found, right):
            nearly = Diagnosis(emulation.cause, (f"{words} leaves only a small part of the difference",))
    return nearly


def _are_alike(one: Sequence[Array], other: Sequence[Array], tolerance: Tolerance) -> bool:
    return not any(mismatch_mask(x, y, tolerance).any() for x, y in zip(one, other, strict=True))


def _accounts(near: Sequence[Array], target: Sequence[Array], far: Sequence[Array]) -> bool:
    """Whether going from `far` to `near` covers nearly all the way to `target`."""
    left, whole = overall_distance(near, target), overall_distance(far, target)
    if whole[0]:
        return left[0] == 0
    return _are_alike(near, target, ANY_NAN) or (not left[0] and left[1] < REMAINDER * whole[1])
