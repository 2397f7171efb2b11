"""The oracle's answer for one execution of an op, as a finding that shows the element in question."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xladiff.auditing.findings import Finding, Place, preview
from xladiff.base import ANY_NAN, Array, Mismatch, Rounding, Unsupported, format_number, mismatch_mask
from xladiff.ir import Op, Value, call_target
from xladiff.model import Testcase
from xladiff.ops import SpecFreedom, canonical_op, definition, widen
from xladiff.oracle import OpContext, OpJudgement, classify, evaluate

_INEXACT = [each for each in SpecFreedom if each is not SpecFreedom.WRAPPING]


def examine(op: Op, results: Sequence[Array], context: OpContext) -> Finding:
    """The finding for any op but a loop, a branch or a call."""
    found = classify(op, results, context)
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


def examine_as_a_whole(
    op: Op, ops: Sequence[Op], returns: Sequence[Value], actual: Sequence[Array], context: OpContext
) -> Finding:
    """One finding for several ops whose intermediate values are not exposed. It names `op`."""
    part = Testcase.of_ops(context.graph, ops, returns, context.values)
    try:
        right = evaluate(part.graph, part.inputs, keep_values=False)
    except Unsupported as error:
        return Finding(Place.of(op), Rounding.UNKNOWN, evidence=error.message)
    masks = [mismatch_mask(*pair, ANY_NAN) for pair in zip(actual, right.outputs, strict=True)]
    for index, mask in enumerate(masks):
        if (wrong := mask & ~right.taken(index, *_INEXACT)).any():
            element = Mismatch.at(int(wrong.argmax()), actual[index], right.outputs[index])
            return Finding.miscompile(
                op, "exact arithmetic on its own operands gives another result", element
            )
    if any(mask.any() for mask in masks):
        return Finding(Place.of(op), Rounding.UNKNOWN, evidence="it rounds in ops that are not exposed")
    return Finding(Place.of(op), Rounding.WITHIN)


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
