"""Why an op's result is not the correctly rounded one."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xladiff.auditing.excerpts import excerpt_of
from xladiff.auditing.findings import Finding, Place, preview, ratio_in_words
from xladiff.base.compare.outputs import Mismatch, compare_output, identical, mismatch_mask
from xladiff.base.compare.tolerance import ANY_NAN, ANY_NAN_OR_ZERO, Tolerance
from xladiff.base.errors import Unsupported
from xladiff.base.values.numbers import format_number
from xladiff.base.values.types import Array
from xladiff.ir.graph import Op
from xladiff.ops.float_model import BF16_DIGITS, TF32_DIGITS
from xladiff.ops.linalg.products import rounds_products
from xladiff.ops.precision import at_least_single, format_of, widen
from xladiff.ops.traits import COMBINING, CONTRACTIONS, ELEMENTWISE, LIBRARY, TRAITS
from xladiff.oracle import Bound, OpJudgement, Rounding, meaning
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.causes import LOOSER_IN_XLA, Cause
from xladiff.oracle.emulations import emulations_for, shortened
from xladiff.oracle.neighbours import Neighbours, computes

SUMS = CONTRACTIONS | COMBINING | {"add", "negate", "subtract"}
_PRODUCTS = frozenset({"multiply", "chlo.square"})
_NARROWER = {"f32": 24, "TF32 or f16": TF32_DIGITS, "bf16": BF16_DIGITS}
_ACROSS_OPS = {
    Cause.EXCESS_PRECISION: "it is right for operands that were not rounded to their type",
    Cause.FMA: "it is right for a product that was not rounded",
    Cause.REASSOCIATION: "it is right for the same terms in another order",
    Cause.RECIPROCAL: "it is right for a product with a reciprocal",
    Cause.ALGEBRAIC_IDENTITY: "together with the ops that feed it, it is right in real arithmetic",
}

Ruling = tuple[Rounding, Cause, str]


def examine(op: Op, results: Sequence[Array], around: Neighbours) -> Finding:
    """For any op but a loop, a branch or a call."""
    with np.errstate(all="ignore"):
        if around.is_plainly_right(op, results):
            return Finding(Place.of(op), Rounding.WITHIN)
        judged = around.judge(op, results)
        if not judged.right:
            cause = Cause.MISCOMPILE if judged.rounding is Rounding.BEYOND else None
            return Finding(Place.of(op), judged.rounding, cause, judged.reason, judged.ratio)
        if identical(results, judged.right):
            return Finding(Place.of(op), Rounding.WITHIN)
        found = _described(op, results, around, judged)
        if judged.rounding is Rounding.WITHIN:
            cause, evidence = _within_its_bound(op, results, around, judged)
            return replace(found, cause=cause, evidence=evidence)
        return _among_neighbours(op, results, around, judged, found)


def _described(op: Op, results: Sequence[Array], around: Neighbours, judged: OpJudgement) -> Finding:
    at = (
        judged.result
        if judged.ratio
        else next(i for i, x in enumerate(results) if not identical([x], [judged.right[i]]))
    )
    actual, right = results[at], judged.right[at]
    is_plain = judged.ratio and not identical(
        [np.asarray(actual[judged.index])], [np.asarray(right[judged.index])]
    )
    position = (
        np.ravel_multi_index(judged.index, actual.shape)
        if is_plain and actual.ndim
        else mismatch_mask(actual, right).argmax()
    )
    element = Mismatch.at(int(position), actual, right)
    size = np.abs(widen(right))
    gap = np.abs(widen(np.asarray(actual[element.index])) - widen(np.asarray(right[element.index])))
    error = float(
        np.nan_to_num(gap / (size.max(where=np.isfinite(size), initial=0) or 1), nan=np.inf, posinf=np.inf)
    )
    operands = operands_at(op, around, element.index)
    return Finding(Place.of(op), judged.rounding, None, "", judged.ratio, error, operands, element)


def operands_at(op: Op, around: Neighbours, index: tuple[int, ...]) -> tuple[str, ...]:
    arrays = [around.values[value] for value in op.operands]
    if meaning(op).kind not in ELEMENTWISE:
        return tuple(map(preview, arrays))
    return tuple(format_number(np.asarray(array[index[: array.ndim]])) for array in arrays)


def _within_its_bound(
    op: Op, results: Sequence[Array], around: Neighbours, judged: OpJudgement
) -> tuple[Cause, str]:
    kind, model = meaning(op).kind, around.model
    if judged.looser:
        return Cause.IMPLEMENTATION_DEFINED, LOOSER_IN_XLA
    if judged.open:
        return Cause.IMPLEMENTATION_DEFINED, "the spec leaves the elements that differ open"
    if judged.flushed:
        return Cause.SUBNORMAL_FLUSH, "it is right with subnormals taken as zero"
    if not (judged.ratio and _differ(results, judged.right, ANY_NAN_OR_ZERO)):
        if _differ(results, judged.right, ANY_NAN):
            return Cause.SIGNED_ZERO, "only the sign of a zero differs"
        return Cause.NAN_HANDLING, "only the sign or the payload of a NaN differs"
    if kind in CONTRACTIONS and model.factor_digits and op.operands[0].type.element.part.name == "f32":
        strict = replace(around, model=replace(model, factor_digits=None))
        if strict.judge(op, results).rounding is Rounding.BEYOND:
            return Cause.REDUCED_PRECISION, f"it multiplies in {model.factor_format}, as it may below HIGHEST"
    if rounds_products(op, model):
        strict = replace(around, model=replace(model, rounds_products=False))
        if strict.judge(op, results).rounding is Rounding.BEYOND:
            return Cause.REDUCED_PRECISION, "it rounds each product before the sum, as XLA does for a vector"
    if kind in CONTRACTIONS | COMBINING:
        return Cause.REASSOCIATION, "it is within what the order of its terms can change"
    if kind == "convert":
        return Cause.IMPLEMENTATION_DEFINED, "the spec does not say how a conversion rounds"
    if kind == "divide":
        return Cause.RECIPROCAL, "it is within what a product with a rounded reciprocal gives"
    if kind in ("add", "subtract", "multiply") and op.result.type.element.kind == "float":
        return _across(op, around, 1)
    return (
        Cause.APPROXIMATION,
        f"{kind} is at most {_ulps(results, judged)} from the true value, within its limit",
    )


def _differ(results: Sequence[Array], right: Sequence[Array], tolerance: Tolerance) -> bool:
    pairs = list(zip(results, right, strict=True))
    is_plain = any((np.abs(widen(x.flat[:256]) - widen(y.flat[:256])) > 0).any() for x, y in pairs)
    return is_plain or any(mismatch_mask(x, y, tolerance).any() for x, y in pairs)


def _ulps(results: Sequence[Array], judged: OpJudgement) -> str:
    steps = compare_output(results[judged.result], judged.right[judged.result]).max_ulp
    return "more than any number of ULP" if steps is None else f"{steps:,} ULP"


def _among_neighbours(
    op: Op, results: Sequence[Array], around: Neighbours, judged: OpJudgement, found: Finding
) -> Finding:
    left, ratio = judged.beyond, judged.ratio
    with contextlib.suppress(Unsupported):
        for depth, beyond, least in around.rejudged(op, results) if _feeders(op, around, 1) else ():
            left, ratio = tuple(map(np.logical_and, left, beyond)), min(ratio, least)
            if not any(mask.any() for mask in left):
                cause, evidence = _across(op, around, max(depth, 1))
                feeders = _feeders(op, around, max(depth, 1))
                fused = [each for each in feeders if cause is not Cause.FMA or each.kind in _PRODUCTS | SUMS]
                together = tuple(map(Place.of, [*fused, op]))
                found = replace(found, rounding=Rounding.WITHIN, ratio=min(ratio, 1), together=together)
                return replace(found, cause=cause, evidence=evidence, own_ratio=judged.ratio)
    rounding, cause, evidence = _emulated(op, results, around, left) or _beyond(
        op, results, around, judged, left
    )
    fused = [
        each for each in around.within(op, 0) if each.literal is None and each.results[0] in around.hidden
    ]
    together = tuple(map(Place.of, [*fused, op])) if fused else ()
    ratio = judged.ratio if rounding is Rounding.BEYOND else 1
    return replace(found, rounding=rounding, cause=cause, evidence=evidence, together=together, ratio=ratio)


def _feeders(op: Op, around: Neighbours, depth: int) -> list[Op]:
    """Those that compute. A faulty one may still have been fused into it."""
    return [each for each in replace(around, faulty=()).within(op, depth) if computes(each)]


def _across(op: Op, around: Neighbours, depth: int) -> tuple[Cause, str]:
    ops = [meaning(each) for each in (*_feeders(op, around, depth), op)]
    kinds = {each.kind for each in ops}
    widths = {v.type.element.part.bits for each in ops for v in each.operands if v.type.element.is_inexact}
    if min(widths, default=32) < 32 or len(widths) > 1:
        cause = Cause.EXCESS_PRECISION
    elif kinds & _PRODUCTS and kinds & (SUMS - {"negate"}):
        cause = Cause.FMA
    elif kinds <= SUMS or kinds <= {"multiply", "negate"}:
        cause = Cause.REASSOCIATION
    else:
        cause = Cause.RECIPROCAL if "divide" in kinds else Cause.ALGEBRAIC_IDENTITY
    return cause, _ACROSS_OPS[cause]


def _emulated(op: Op, results: Sequence[Array], around: Neighbours, left: Sequence[Array]) -> Ruling | None:
    """Regrouping can overflow, which no bound covers."""
    if meaning(op).kind not in ELEMENTWISE:
        return None
    excerpt = excerpt_of(op, around, 2)
    for emulation in emulations_for(excerpt.graph):
        outputs = emulation.outputs(excerpt.graph, excerpt.inputs)
        if outputs is not None and not mismatch_mask(results[0], outputs[0], ANY_NAN).any():
            cause = Cause(emulation.cause)
            rounding = Rounding.BEYOND if cause is Cause.REDUCED_PRECISION else Rounding.WITHIN
            return rounding, cause, f"evaluation with {emulation.description} gives these very bits"
    overflowed = [
        np.isinf(widen(around.values[value])) & left[0]
        for value in op.operands
        if value in around.producers and computes(around.producers[value]) and value.type == op.result.type
    ]
    if any((mask == left[0]).all() for mask in overflowed) and np.isfinite(widen(results[0][left[0]])).all():
        evidence = "it is finite where an operand overflowed, so the two ops may have been rewritten as one"
        return Rounding.UNKNOWN, Cause.ALGEBRAIC_IDENTITY, evidence
    return None


def _beyond(
    op: Op, results: Sequence[Array], around: Neighbours, judged: OpJudgement, left: Sequence[Array]
) -> Ruling:
    at = next(index for index, mask in enumerate(left) if mask.any())
    right, kind = widen(judged.right[at][left[at]]), meaning(op).kind
    count = f"{np.count_nonzero(judged.beyond[at]):,} of {results[at].size:,} elements"
    if np.isnan(right).all() and computes(op):
        return Rounding.BEYOND, Cause.NAN_HANDLING, f"it gives numbers for {count} where a NaN is due"
    is_on_floats = computes(op) and all(value.type.element.kind == "float" for value in op.results)
    if is_on_floats and (name := _narrower(op, results, around)):
        return Rounding.BEYOND, Cause.REDUCED_PRECISION, f"it is right only for operands rounded to {name}"
    if (
        kind in LIBRARY
        and op.result.type.element.is_inexact
        and _is_merely_inaccurate(op, results[0], around)
    ):
        evidence = (
            f"{kind} is up to {_ulps(results, judged)} off, past its limit of {TRAITS[kind].ulps:g} ULP"
        )
        return Rounding.BEYOND, Cause.APPROXIMATION, evidence
    how = (
        f", by up to {ratio_in_words(judged.ratio)} times what rounding can do"
        if np.isfinite(judged.ratio)
        else ""
    )
    return (
        Rounding.BEYOND,
        Cause.MISCOMPILE,
        f"exact arithmetic on its own operands gives another result for {count}{how}",
    )


def _narrower(op: Op, results: Sequence[Array], around: Neighbours) -> str | None:
    """The type that it was computed in, if that is narrower than its own."""
    operands = [around.values[value] for value in op.operands]
    is_float = [value.type.element.kind == "float" for value in op.operands]
    own = format_of(op.results[0].type.element).digits

    def holds(bound: Bound, result: Array, digits: int) -> bool:
        is_short = identical([shortened(result, digits)], [result])
        allowed = bound.bound + is_short * 2.0 ** (1 - digits) * np.abs(widen(bound.value))
        return bool((replace(bound, bound=allowed).ratios(result) <= 1).all())

    for name, digits in (each for each in _NARROWER.items() if each[1] < own):
        for cut in (np.rint, np.trunc):
            short = [
                shortened(x, digits, cut) if can else x for x, can in zip(operands, is_float, strict=True)
            ]
            if all(holds(*pair, digits) for pair in zip(around.bounds(op, short), results, strict=True)):
                return name
    return None


def _is_merely_inaccurate(op: Op, result: Array, around: Neighbours) -> bool:
    step = CALIBRATION.most_inaccurate_ulps * 2 * format_of(at_least_single(op.result.type.element)).roundoff
    (bound,) = around.bounds(op, slack=[step * np.abs(widen(around.values[value])) for value in op.operands])
    allowed = bound.bound + step * np.abs(widen(bound.value))
    return bool((replace(bound, bound=allowed).ratios(result) <= 1).all())
