"""The oracle's answer for one execution of an op, as a finding that shows the element in question."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from xladiff.auditing.findings import Finding, Place, preview
from xladiff.base import (
    ANY_NAN,
    ANY_NAN_OR_ZERO,
    TOO_WIDE,
    Array,
    Mismatch,
    Rounding,
    Unsupported,
    agree,
    element_of,
    format_number,
    identical,
)
from xladiff.ir import Op, call_target
from xladiff.model import Testcase
from xladiff.ops import FloatModel, canonical_op, definition, widen
from xladiff.oracle import Cause, Envelope, OpContext, OpJudgement, classify, computes, outputs_of


def examine(op: Op, results: Sequence[Array], context: OpContext) -> Finding:
    """The finding for any op but a loop, a branch or a call."""
    found = classify(op, results, context)
    if found.rounding is Rounding.BEYOND and _is_fused_across_a_region(op, results, context):
        evidence = "it is right for an operand that was not rounded on its way into or out of a region"
        found = replace(found, rounding=Rounding.WITHIN, cause=Cause.UNKNOWN, evidence=evidence, ratio=1)
    together = tuple(map(Place.of, [*found.fused, op])) if found.fused else ()
    finding = Finding(
        Place.of(op),
        found.rounding,
        found.cause,
        found.evidence,
        found.ratio,
        together=together,
        needs=found.needs,
    )
    if found.judged is None or not found.judged.results:
        return replace(finding, call=call_target(op) or None if found.rounding is Rounding.UNKNOWN else None)
    is_excused = found.rounding is Rounding.WITHIN and found.judged.rounding is Rounding.BEYOND
    element, error = _worst_element(found.judged)
    return replace(
        finding,
        error=error,
        operands=operands_at(op, context, element.index),
        element=element,
        own_ratio=found.judged.ratio if is_excused else 0.0,
    )


def _is_fused_across_a_region(op: Op, results: Sequence[Array], context: OpContext) -> bool:
    """A compiler inlines a manual region, a known branch or a single trip, and then fuses across its edge."""
    ops = [*context.feeders(op, 0), op]
    read = {value for each in ops for value in each.operands} - {v for each in ops for v in each.results}
    if not computes(op) or read <= set(context.graph.main.arguments):
        return False
    with contextlib.suppress(Unsupported), np.errstate(all="ignore"):
        for attempt in islice(context.rejudged(op, results), 1):
            return not any(mask.any() for mask in attempt.beyond)
    return False


def examine_as_a_whole(op: Op, part: Testcase, actual: Sequence[Array], model: FloatModel) -> Finding:
    """One finding for several ops whose intermediate values are not exposed. It names `op`."""
    try:
        right = outputs_of(part.graph, part.inputs)
    except Unsupported as error:
        return Finding(Place.of(op), Rounding.UNKNOWN, evidence=error.message)
    return compared_as_a_whole(op, part, actual, right, model)


def compared_as_a_whole(
    op: Op, part: Testcase, actual: Sequence[Array], right: Sequence[Array], model: FloatModel
) -> Finding:
    """As `examine_as_a_whole`, for a caller that already has the spec's results."""
    place = Place.of(op)
    if identical(actual, right):
        return Finding(place, Rounding.WITHIN)
    if agree(actual, right, ANY_NAN):
        return Finding(place, Rounding.WITHIN, Cause.NAN_HANDLING, "only the bits of a NaN differ")
    if agree(actual, right, ANY_NAN_OR_ZERO):
        return Finding(place, Rounding.WITHIN, Cause.SIGNED_ZERO, "only the sign of a zero differs")
    # A long computation can have an envelope that is wide enough to hide a fault.
    must_be_sharp = definition(op).is_control and any(element_of(x.dtype).is_inexact for x in actual)
    found = Envelope(part.graph, part.inputs).judge(actual, model, with_proofs=must_be_sharp)
    if found.rounding is Rounding.UNKNOWN and found.reason != TOO_WIDE:
        return Finding(place, Rounding.UNKNOWN, evidence=found.reason)
    if found.rounding is not Rounding.BEYOND:
        if must_be_sharp and not found.is_sharply_within:
            return Finding(place, Rounding.UNKNOWN, evidence="it rounds too much in ops that are not exposed")
        return Finding(
            place, Rounding.WITHIN, Cause.UNKNOWN, "as a whole, it is within rounding", found.ratio
        )
    at, wrong = found.output, found.beyond[found.output]
    element = Mismatch.at(int(wrong.argmax()), actual[at], right[at])
    cause = Cause.MISCOMPILE if found.misses_exact or not must_be_sharp else Cause.UNKNOWN
    evidence = "the spec gives another result for its own operands, and no rounding explains it"
    if np.isnan(widen(right[at][wrong])).all():
        cause, evidence = Cause.NAN_HANDLING, "it gives numbers where a NaN is due"
    return Finding(place, Rounding.BEYOND, cause, evidence, found.ratio, np.inf, element=element)


def operands_at(op: Op, context: OpContext, index: tuple[int, ...]) -> tuple[str, ...]:
    arrays = context.operands(op)
    if not definition(canonical_op(op)).is_elementwise:
        return tuple(map(preview, arrays))
    return tuple(format_number(np.asarray(array[index[: array.ndim]])) for array in arrays)


def _worst_element(judged: OpJudgement) -> tuple[Mismatch, float]:
    """The element to show, and its error relative to the largest element of its result."""
    result = judged.results[judged.result]
    if judged.ratio and result.unequal[judged.index]:
        position = np.ravel_multi_index(judged.index, result.unequal.shape) if judged.index else 0
    else:
        result = next(each for each in judged.results if each.unequal.any())
        position = (result.wrong if result.wrong.any() else result.unequal).argmax()
    element = Mismatch.at(int(position), result.actual, result.right)
    with np.errstate(all="ignore"):
        actual, right = (widen(np.asarray(each[element.index])) for each in (result.actual, result.right))
        size = np.abs(widen(result.right))
        error = np.abs(actual - right) / (size.max(where=np.isfinite(size), initial=0) or 1)
    return element, float(np.nan_to_num(error, nan=np.inf, posinf=np.inf))
