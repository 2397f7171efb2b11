"""Is an op's result lawful, and which freedom did it take? Every command that names a cause asks here."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from xladiff.base.compare.outputs import compare_output, identical, mismatch_mask
from xladiff.base.compare.tolerance import ANY_NAN, Rounding
from xladiff.base.errors import Unsupported
from xladiff.base.values.types import Array
from xladiff.ir.graph import Op
from xladiff.ops.combining.combiners import monoids
from xladiff.ops.equivalents import canonical_op
from xladiff.ops.float_model import BF16_DIGITS, TF32_DIGITS, FloatModel
from xladiff.ops.linalg.products import rounds_products
from xladiff.ops.precision import at_least_single, format_of, widen
from xladiff.ops.registry import definition
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.causes import LOOSER_IN_XLA, Cause
from xladiff.oracle.emulations import emulations_for, shortened, with_reciprocal
from xladiff.oracle.single_op.bounds import Bound
from xladiff.oracle.single_op.context import OpContext, Rejudged, computes
from xladiff.oracle.single_op.fused_causes import PRODUCTS, fused_cause
from xladiff.oracle.single_op.judgement import OpJudgement
from xladiff.oracle.single_op.reordering import NO_ORDER_FOUND, REORDERED, sampled_places, some_order_gives

_NARROWER = {"f32": 24, "TF32 or f16": TF32_DIGITS, "bf16": BF16_DIGITS}
_NOTED = {
    Cause.IMPLEMENTATION_DEFINED: "the spec leaves the elements that differ open",
    Cause.SUBNORMAL_FLUSH: "it is right with subnormals taken as zero",
    Cause.SIGNED_ZERO: "only the sign of a zero differs",
    Cause.NAN_HANDLING: "only the sign or the payload of a NaN differs",
}


@dataclass(frozen=True)
class Classification:
    rounding: Rounding
    cause: Cause | None = None  # None where the result is the correctly rounded one
    evidence: str = ""
    judged: OpJudgement | None = None  # the op alone; None where it has the very bits of the spec's result
    ratio: float = 0.0  # its largest error over its bound, with what the ops that feed it may add
    fused: tuple[Op, ...] = ()  # the ops that feed it, if they have a part in it


def classify(op: Op, results: Sequence[Array], context: OpContext) -> Classification:
    """For any op but a loop, a branch or a call."""
    with np.errstate(all="ignore"):
        if context.is_plainly_right(op, results):
            return Classification(Rounding.WITHIN)
        judged = context.judge(op, results)
        if not judged.results:
            cause = Cause.MISCOMPILE if judged.rounding is Rounding.BEYOND else None
            return Classification(judged.rounding, cause, judged.reason, judged, judged.ratio)
        if identical(results, judged.right):
            return Classification(Rounding.WITHIN)
        if judged.rounding is Rounding.BEYOND:
            return _with_its_feeders(op, results, context, judged)
        if context.reads_only_arguments(op) and any(each.wrong_zeros.any() for each in judged.results):
            evidence = "IEEE 754 fixes the sign of this zero, and no other op has a part in it"
            return Classification(Rounding.BEYOND, Cause.SIGNED_ZERO, evidence, judged, np.inf)
        return Classification(
            Rounding.WITHIN, *_own_freedom(op, results, context, judged), judged, judged.ratio
        )


def ratio_in_words(ratio: float) -> str:
    return f"{ratio:,.0f}" if 100 <= ratio < 1e9 else f"{ratio:.3g}"


def _own_freedom(
    op: Op, results: Sequence[Array], context: OpContext, judged: OpJudgement
) -> tuple[Cause, str]:
    """For an op that lies within its bound."""
    noted = [cause for cause in _NOTED if any(each.noted[cause].any() for each in judged.results)]
    if any((each.unequal & each.bound.looser & ~each.bound.open).any() for each in judged.results):
        return Cause.IMPLEMENTATION_DEFINED, LOOSER_IN_XLA
    is_rounded = any(each.rounded.any() for each in judged.results)
    if not is_rounded or (noted and noted[0] in (Cause.IMPLEMENTATION_DEFINED, Cause.SUBNORMAL_FLUSH)):
        cause = noted[0] if noted else Cause.SIGNED_ZERO
        return cause, _NOTED[cause]
    return _rounding_freedom(op, results, context, judged)


def _rounding_freedom(
    op: Op, results: Sequence[Array], context: OpContext, judged: OpJudgement
) -> tuple[Cause, str]:
    kind, model = canonical_op(op).kind, context.model

    def needs(**stricter: bool | None) -> bool:
        strict = replace(context, model=replace(model, **stricter))  # type: ignore[arg-type]
        return strict.judge(op, results).rounding is Rounding.BEYOND

    is_single = definition(op).is_contraction and op.operands[0].type.element.part.name == "f32"
    if is_single and model.factor_digits and needs(factor_digits=None):
        return Cause.REDUCED_PRECISION, f"it multiplies in {model.factor_format}, as it may below HIGHEST"
    if rounds_products(op, model) and needs(rounds_products=False):
        return Cause.REDUCED_PRECISION, "it rounds each product before the sum, as XLA does for a vector"
    if definition(canonical_op(op)).terms_at or definition(canonical_op(op)).is_combining:
        if _is_reordered(op, context, judged):
            return Cause.REASSOCIATION, REORDERED
        return Cause.UNKNOWN, NO_ORDER_FOUND
    if kind == "convert":
        return Cause.IMPLEMENTATION_DEFINED, "the spec does not say how a conversion rounds"
    if kind == "divide" and op.result.type.element.kind == "float":
        product = with_reciprocal(*(context.values[value] for value in op.operands))
        if not (mismatch_mask(results[0], product, ANY_NAN) & judged.results[0].rounded).any():
            return Cause.RECIPROCAL, "a product with a rounded reciprocal gives these very bits"
    return Cause.APPROXIMATION, f"{kind} is at most {_ulps(judged)} from the true value, within its limit"


def _is_reordered(op: Op, context: OpContext, judged: OpJudgement) -> bool:
    """Whether other orders of its terms give a sample of the elements that are rounded otherwise."""
    terms_at = definition(canonical_op(op)).terms_at
    for at, result in enumerate(judged.results):
        if not result.rounded.any():
            continue
        if terms_at is None or (combine := _combining_ufunc(op, at)) is None:
            return False
        places = sampled_places(result.actual, result.rounded)
        rows = terms_at(context.step(op), context.operands(op), at, places)
        for target, terms in zip(result.actual.flat[places], rows, strict=True):
            if not some_order_gives(target, widen(terms), combine, result.bound.element):
                return False
    return True


def _combining_ufunc(op: Op, result: int) -> np.ufunc | None:
    """How the op combines the terms of that result, if it only adds or only multiplies them."""
    if not op.regions:
        return np.add
    body = op.regions[-1]
    kinds = monoids(replace(body, returns=body.returns[: len(body.arguments) // 2]))
    return {"add": np.add, "multiply": np.multiply}.get(kinds[result % len(kinds)]) if kinds else None


def _ulps(judged: OpJudgement) -> str:
    worst = judged.results[judged.result]
    steps = compare_output(worst.actual, worst.right).max_ulp
    return "more than any number of ULP" if steps is None else f"{steps:,} ULP"


def _with_its_feeders(
    op: Op, results: Sequence[Array], context: OpContext, judged: OpJudgement
) -> Classification:
    """For an op beyond its own bound. It is still lawful if its feeders were computed anew inside it."""
    left, ratio = judged.beyond, judged.ratio
    tried: list[Rejudged] = []
    with contextlib.suppress(Unsupported):
        for each in context.rejudged(op, results) if _feeders(op, context, 1) else ():
            tried.append(each)
            left, ratio = list(map(np.logical_and, left, each.beyond)), min(ratio, each.ratio)
            if not any(mask.any() for mask in left):
                if not each.depth:
                    tried.append(context.unrounded(op, 1))
                at = judged.result
                cause, evidence = fused_cause(op, results[at], context, judged.beyond[at], tried)
                feeders = _feeders(op, context, max(each.depth, 1))
                fused = (each for each in feeders if cause is not Cause.FMA or _fuses_into_a_sum(each))
                return Classification(Rounding.WITHIN, cause, evidence, judged, min(ratio, 1), tuple(fused))
    found = _emulated(op, results, context, left) or _beyond(op, results, context, judged, left)
    hidden = (x for x in context.within(op, 0) if x.literal is None and x.results[0] in context.hidden)
    ratio = judged.ratio if found.rounding is Rounding.BEYOND else 1
    return replace(found, judged=judged, ratio=ratio, fused=tuple(hidden))


def _feeders(op: Op, context: OpContext, depth: int) -> list[Op]:
    """Those that compute. A faulty one may still have been fused into it."""
    return [each for each in replace(context, faulty=()).within(op, depth) if computes(each)]


def _emulated(
    op: Op, results: Sequence[Array], context: OpContext, left: Sequence[Array]
) -> Classification | None:
    """Regrouping can overflow, which no bound covers."""
    if not definition(canonical_op(op)).is_elementwise:
        return None
    graph, inputs = context.excerpt(op, 2)
    for emulation in emulations_for(graph):
        outputs = emulation.outputs(graph, inputs)
        if outputs is not None and not mismatch_mask(results[0], outputs[0], ANY_NAN).any():
            cause = Cause(emulation.cause)
            rounding = Rounding.BEYOND if cause is Cause.REDUCED_PRECISION else Rounding.WITHIN
            evidence = f"evaluation with {emulation.description} gives these very bits"
            return Classification(rounding, cause, evidence)
    overflowed = [
        np.isinf(widen(context.values[value])) & left[0]
        for value in op.operands
        if value in context.producers and computes(context.producers[value]) and value.type == op.result.type
    ]
    if any((mask == left[0]).all() for mask in overflowed) and np.isfinite(widen(results[0][left[0]])).all():
        evidence = "it is finite where an operand overflowed, so the two ops may have been rewritten as one"
        return Classification(Rounding.UNKNOWN, Cause.ALGEBRAIC_IDENTITY, evidence)
    return None


def _beyond(
    op: Op, results: Sequence[Array], context: OpContext, judged: OpJudgement, left: Sequence[Array]
) -> Classification:
    at = next(index for index, mask in enumerate(left) if mask.any())
    right, kind = widen(judged.right[at][left[at]]), canonical_op(op).kind
    count = f"{np.count_nonzero(judged.beyond[at]):,} of {results[at].size:,} elements"
    is_on_floats = computes(op) and all(value.type.element.kind == "float" for value in op.results)
    ulps = definition(canonical_op(op)).ulps
    is_library = ulps and op.result.type.element.is_inexact
    if np.isnan(right).all() and computes(op):
        cause, evidence = Cause.NAN_HANDLING, f"it gives numbers for {count} where a NaN is due"
    elif is_on_floats and (name := _narrower(op, results, context)):
        if (coarse := _undeclared_factors(op, results, context)) is not None:
            return Classification(Rounding.UNKNOWN, Cause.REDUCED_PRECISION, coarse.undeclared_reason)
        cause, evidence = Cause.REDUCED_PRECISION, f"it is right only for operands rounded to {name}"
    elif is_library and _is_merely_inaccurate(op, results[0], context):
        cause = Cause.APPROXIMATION
        evidence = f"{kind} is up to {_ulps(judged)} off, past its limit of {ulps:g} ULP"
    else:
        cause, evidence = (
            Cause.MISCOMPILE,
            f"exact arithmetic on its own operands gives another result for {count}",
        )
        if np.isfinite(judged.ratio):
            evidence += f", by up to {ratio_in_words(judged.ratio)} times what rounding can do"
    return Classification(Rounding.BEYOND, cause, evidence)


def _undeclared_factors(op: Op, results: Sequence[Array], context: OpContext) -> FloatModel | None:
    """The model of an accelerator under which it is lawful, for a backend that has not said what it is."""
    models = context.model.with_coarser_factors() if not context.model.is_declared else []
    lawful = (x for x in models if replace(context, model=x).judge(op, results).rounding is Rounding.WITHIN)
    return next(lawful, None)


def _narrower(op: Op, results: Sequence[Array], context: OpContext) -> str | None:
    """The type that it was computed in, if that is narrower than its own."""
    operands = [context.values[value] for value in op.operands]
    is_float = [value.type.element.kind == "float" for value in op.operands]
    own = format_of(op.results[0].type.element).digits

    def holds(bound: Bound, result: Array, digits: int) -> bool:
        is_short = identical([shortened(result, digits)], [result])
        allowed = bound.bound + is_short * 2.0 ** (1 - digits) * np.abs(widen(bound.value))
        return bool((replace(bound, bound=allowed).ratios(result) <= 1).all())

    for name, digits in (each for each in _NARROWER.items() if each[1] < own):
        for cut in (np.rint, np.trunc, _half_away):
            short = [
                shortened(x, digits, cut) if can else x for x, can in zip(operands, is_float, strict=True)
            ]
            if all(holds(*pair, digits) for pair in zip(context.bounds(op, short), results, strict=True)):
                return name
    return None


def _half_away(array: Array) -> Array:
    """How NVIDIA's GPUs round to TF32."""
    return np.trunc(array + np.copysign(0.5, array))


def _is_merely_inaccurate(op: Op, result: Array, context: OpContext) -> bool:
    step = CALIBRATION.most_inaccurate_ulps * 2 * format_of(at_least_single(op.result.type.element)).roundoff
    (bound,) = context.bounds(
        op, slack=[step * np.abs(widen(context.values[value])) for value in op.operands]
    )
    allowed = bound.bound + step * np.abs(widen(bound.value))
    return bool((replace(bound, bound=allowed).ratios(result) <= 1).all())


def _fuses_into_a_sum(op: Op) -> bool:
    found = definition(op)
    return found.is_contraction or found.is_combining or op.kind in (*PRODUCTS, "add", "negate", "subtract")
