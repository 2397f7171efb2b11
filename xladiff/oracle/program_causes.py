"""Which freedom a whole program took. A cause is named only if an evaluation with it gives the outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from xladiff.base import ANY_NAN, ANY_NAN_OR_ZERO, EXACT, Array, Tolerance, mismatch_mask
from xladiff.ir import Graph
from xladiff.ops import SpecFreedom
from xladiff.oracle.causes import LOOSER_IN_XLA, Cause, Diagnosis
from xladiff.oracle.distances import overall_distance
from xladiff.oracle.emulations import emulations_for
from xladiff.oracle.evaluation.evaluator import Evaluation

Outputs = Mapping[int, Array]  # some of a program's outputs, or masks for them, by index
NEGLIGIBLE_SHARE = 1 / 8  # of a difference between two runs


@dataclass(frozen=True)
class ProgramCause:
    proof: Diagnosis | None = None  # the one freedom that gives the outputs
    # Without a proof, a freedom that comes much nearer to them. It tells where to look, and is no cause.
    nearest: Cause | None = None


def program_cause(
    graph: Graph, inputs: Sequence[Array], strict: Evaluation, actual: Outputs, masks: Outputs
) -> ProgramCause:
    """Why `actual` differs from the strict evaluation in the elements that `masks` holds."""
    if proof := _left_open(strict, actual, masks):
        return ProgramCause(proof)
    right, nearest = {at: strict.outputs[at] for at in actual}, None
    has_subnormals = any(SpecFreedom.SUBNORMAL in strict.freedoms_at(at, mask) for at, mask in masks.items())
    for emulation in emulations_for(graph):
        if emulation.cause is Cause.SUBNORMAL_FLUSH and not has_subnormals:
            continue
        outputs = emulation.outputs(graph, inputs)
        if outputs is None:
            continue
        emulated = {at: outputs[at] for at in actual}
        if _are_equal(emulated, actual, EXACT):
            return ProgramCause(Diagnosis(emulation.cause, (emulation.evidence,)))
        if _are_equal(emulated, actual, ANY_NAN_OR_ZERO):
            evidence = f"evaluation with {emulation.description} gives these values"
            return ProgramCause(Diagnosis(emulation.cause, (evidence,)))
        if nearest is None and is_much_nearer(emulated, right, actual):
            nearest = emulation.cause
    return ProgramCause(nearest=nearest)


def _left_open(strict: Evaluation, actual: Outputs, masks: Outputs) -> Diagnosis | None:
    """A diagnosis if only NaNs' bits, signs of zeros, or elements that the spec leaves open differ."""

    def is_excused(tolerance: Tolerance, *freedoms: SpecFreedom) -> bool:
        for at, array in actual.items():
            differing = mismatch_mask(array, strict.outputs[at], tolerance) & masks[at]
            if (differing & ~strict.taken(at, *freedoms) if freedoms else differing).any():
                return False
        return True

    if is_excused(ANY_NAN):
        evidence = "it passes once NaNs count as equal: only sign or payload differs"
        return Diagnosis(Cause.NAN_HANDLING, (evidence,))
    if is_excused(ANY_NAN_OR_ZERO):
        return Diagnosis(Cause.SIGNED_ZERO, ("it passes once -0 counts as +0",))
    if is_excused(ANY_NAN_OR_ZERO, SpecFreedom.OPEN):
        return Diagnosis(Cause.IMPLEMENTATION_DEFINED, ("the spec leaves the elements that differ open",))
    if is_excused(ANY_NAN_OR_ZERO, SpecFreedom.OPEN, SpecFreedom.LOOSER_IN_XLA):
        return Diagnosis(Cause.IMPLEMENTATION_DEFINED, (LOOSER_IN_XLA,))
    return None


def is_much_nearer(near: Outputs, far: Outputs, target: Outputs) -> bool:
    """Whether the distance of `near` from `target` is negligible beside that of `far`."""
    near_unshared, near_gap = outputs_distance(near, target)
    far_unshared, far_gap = outputs_distance(far, target)
    if near_unshared or far_unshared:
        return not near_unshared
    return _are_equal(near, target, ANY_NAN) or near_gap < NEGLIGIBLE_SHARE * far_gap


def outputs_distance(one: Outputs, other: Outputs) -> tuple[int, float]:
    return overall_distance(list(one.values()), list(other.values()))


def _are_equal(one: Outputs, other: Outputs, tolerance: Tolerance) -> bool:
    return not any(mismatch_mask(one[at], other[at], tolerance).any() for at in other)


def exact_miscompile(strict: Evaluation, output: int, actual: Array, mask: Array) -> Diagnosis | None:
    """A diagnosis if one of the masked elements depends on no freedom but wrap-around, and is wrong."""
    if not (mask & strict.contradicted(output, actual, SpecFreedom.WRAPPING)).any():
        return None
    evidence = "nothing on the way is rounded or open, and exact arithmetic gives another result"
    return Diagnosis(Cause.MISCOMPILE, (evidence,))
