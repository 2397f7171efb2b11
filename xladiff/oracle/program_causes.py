"""Which freedom a whole program took. A cause is named only if an evaluation with it gives the outputs."""

from collections.abc import Mapping, Sequence

from xladiff.base.compare.outputs import mismatch_mask
from xladiff.base.compare.tolerance import ANY_NAN, ANY_NAN_OR_ZERO, EXACT, Tolerance
from xladiff.base.values.types import Array
from xladiff.ir.graph import Graph
from xladiff.ops.freedoms import SpecFreedom
from xladiff.oracle.causes import LOOSER_IN_XLA, Cause, Diagnosis
from xladiff.oracle.emulations import emulations_for
from xladiff.oracle.evaluation.evaluator import Evaluation

Outputs = Mapping[int, Array]  # some of a program's outputs, or masks for them, by index


def program_cause(
    graph: Graph, inputs: Sequence[Array], strict: Evaluation, actual: Outputs, masks: Outputs
) -> Diagnosis | None:
    """The one freedom that accounts for how `actual` differs from the strict evaluation, if there is one.

    `masks` holds the elements in question.
    """

    def is_excused(tolerance: Tolerance, *freedoms: SpecFreedom) -> bool:
        for at, array in actual.items():
            differing = mismatch_mask(array, strict.outputs[at], tolerance) & masks[at]
            if (differing & ~strict.taken(at, *freedoms) if freedoms else differing).any():
                return False
        return True

    def matches(outputs: Sequence[Array], tolerance: Tolerance) -> bool:
        return not any(mismatch_mask(outputs[at], array, tolerance).any() for at, array in actual.items())

    if is_excused(ANY_NAN):
        evidence = "it passes once NaNs count as equal: only sign or payload differs"
        return Diagnosis(Cause.NAN_HANDLING, (evidence,))
    if is_excused(ANY_NAN_OR_ZERO):
        return Diagnosis(Cause.SIGNED_ZERO, ("it passes once -0 counts as +0",))
    if is_excused(ANY_NAN_OR_ZERO, SpecFreedom.OPEN):
        return Diagnosis(Cause.IMPLEMENTATION_DEFINED, ("the spec leaves the elements that differ open",))
    if is_excused(ANY_NAN_OR_ZERO, SpecFreedom.OPEN, SpecFreedom.LOOSER_IN_XLA):
        return Diagnosis(Cause.IMPLEMENTATION_DEFINED, (LOOSER_IN_XLA,))
    has_subnormals = any(SpecFreedom.SUBNORMAL in strict.freedoms_at(at, mask) for at, mask in masks.items())
    for emulation in emulations_for(graph):
        if emulation.cause is Cause.SUBNORMAL_FLUSH and not has_subnormals:
            continue
        outputs = emulation.outputs(graph, inputs)
        if outputs is not None and matches(outputs, ANY_NAN_OR_ZERO):
            but_for_signs = f"evaluation with {emulation.description} gives these values"
            return Diagnosis(
                emulation.cause, (emulation.evidence if matches(outputs, EXACT) else but_for_signs,)
            )
    return None


def exact_miscompile(strict: Evaluation, output: int, actual: Array, mask: Array) -> Diagnosis | None:
    """A diagnosis if one of the masked elements depends on no freedom but wrap-around, and is wrong."""
    if not (mask & strict.contradicted(output, actual, SpecFreedom.WRAPPING)).any():
        return None
    evidence = "nothing on the way is rounded or open, and exact arithmetic gives another result"
    return Diagnosis(Cause.MISCOMPILE, (evidence,))
