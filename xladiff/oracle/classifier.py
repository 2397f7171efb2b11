"""Is an op's result lawful, and which freedom did it take? Every command that names a cause asks here."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from xladiff.base import ANY_NAN, Array, Rounding, Unsupported, compare_output, identical, mismatch_mask
from xladiff.ir import Op
from xladiff.ops import (
    BF16_DIGITS,
    TF32_DIGITS,
    FloatModel,
    at_least_single,
    canonical_op,
    definition,
    format_of,
    rounds_products,
    shortened,
    widen,
)
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.causes import LOOSER_IN_XLA, Cause
from xladiff.oracle.emulations import emulations_for, with_reciprocal
from xladiff.oracle.single_op.bounds import Bound
from xladiff.oracle.single_op.context import OpContext, Rejudged, computes
from xladiff.oracle.single_op.fused_causes import PRODUCTS, fused_cause
from xladiff.oracle.single_op.judgement import OpJudgement
from xladiff.oracle.single_op.reordering import REORDERED, is_reordered

_DIGITS_BY_FORMAT = {"f32": 24, "TF32 or f16": TF32_DIGITS, "bf16": BF16_DIGITS}
# The lawful causes other than rounding, the most telling first.
_EVIDENCE = {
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
    judged: OpJudgement | None = None  # of the op alone; None where it has the very bits of the spec's result
    ratio: float = 0.0  # its largest error over its bound, with what the ops that feed it may add
    fused: tuple[Op, ...] = ()  # the ops that feed it, if they have a part in the result
    needs: str = ""  # "TF32" or "bf16", if the result needs such factors and the backend declares nothing


def classify(op: Op, results: Sequence[Array], context: OpContext) -> Classification:
    """Classifies the results of any op but a loop, a branch or a call."""
    with np.errstate(all="ignore"):
        if context.is_plainly_right(op, results):
            return Classification(Rounding.WITHIN)
        judged = context.judge(op, results)
        if not judged.results:
            cause = Cause.MISCOMPILE if judged.rounding is Rounding.BEYOND else None
            return Classification(judged.rounding, cause, judged.reason, judged, judged.ratio)
        if identical(results, judged.right):
            return Classification(Rounding.WITHIN)
        if judged.rounding is Rounding.BEYOND and _is_harmless(op, results, context, judged):
            evidence = "lgamma has few right digits near its roots, which does not show where it is added"
            judged = replace(judged, rounding=Rounding.WITHIN, ratio=1.0)
            return Classification(Rounding.WITHIN, Cause.APPROXIMATION, evidence, judged, judged.ratio)
        if judged.rounding is Rounding.BEYOND:
            return _with_its_feeders(op, results, context, judged)
        if context.reads_only_arguments(op) and any(result.wrong_zeros.any() for result in judged.results):
            evidence = "IEEE 754 fixes the sign of this zero, and no other op has a part in it"
            return Classification(Rounding.BEYOND, Cause.SIGNED_ZERO, evidence, judged, np.inf)
        cause, evidence = _lawful_cause(op, results, context, judged)
        return Classification(Rounding.WITHIN, cause, evidence, judged, judged.ratio)


def ratio_in_words(ratio: float) -> str:
    return f"{ratio:,.0f}" if 100 <= ratio < 1e9 else f"{ratio:.3g}"


def _is_harmless(op: Op, results: Sequence[Array], context: OpContext, judged: OpJudgement) -> bool:
    bound, error = judged.results[0].bound, context.harmless_error(op)
    if not error:
        return False
    return bool((replace(bound, bound=bound.bound + error).ratios(results[0]) <= 1)[judged.beyond[0]].all())


def _lawful_cause(
    op: Op, results: Sequence[Array], context: OpContext, judged: OpJudgement
) -> tuple[Cause, str]:
    """Why an op that lies within its own bound is not correctly rounded, with the evidence."""
    if any((result.unequal & result.bound.looser & ~result.bound.open).any() for result in judged.results):
        return Cause.IMPLEMENTATION_DEFINED, LOOSER_IN_XLA
    noted = (cause for cause in _EVIDENCE if any(result.noted[cause].any() for result in judged.results))
    cause = next(noted, Cause.SIGNED_ZERO)
    is_rounded = any(result.rounded.any() for result in judged.results)
    if is_rounded and cause in (Cause.SIGNED_ZERO, Cause.NAN_HANDLING):
        return _rounding_cause(op, results, context, judged)
    return cause, _EVIDENCE[cause]


def _rounding_cause(
    op: Op, results: Sequence[Array], context: OpContext, judged: OpJudgement
) -> tuple[Cause, str]:
    step, model = context.step(op), context.model
    kind, traits = step.op.kind, definition(step.op)

    def is_beyond_under(stricter: FloatModel) -> bool:
        return replace(context, model=stricter).judge(op, results).rounding is Rounding.BEYOND

    is_f32_product = traits.is_contraction and op.operands[0].type.element.part.name == "f32"
    if is_f32_product and model.factor_digits and is_beyond_under(replace(model, factor_digits=None)):
        return Cause.REDUCED_PRECISION, f"it multiplies in {model.factor_format}, as it may below HIGHEST"
    if rounds_products(op, model) and is_beyond_under(replace(model, rounds_products=False)):
        return Cause.REDUCED_PRECISION, "it rounds each product before the sum, as its arithmetic allows"
    if traits.terms_at or traits.is_combining:
        if is_reordered(step, context.operands(op), judged):
            return Cause.REASSOCIATION, REORDERED
        return (
            Cause.UNKNOWN,
            "it is within its bound, but no order of its terms that was tried gives its bits",
        )
    if kind == "convert":
        return Cause.IMPLEMENTATION_DEFINED, "the spec does not say how a conversion rounds"
    if kind == "divide" and op.result.type.element.kind == "float":
        product = with_reciprocal(*context.operands(op))
        if not (mismatch_mask(results[0], product, ANY_NAN) & judged.results[0].rounded).any():
            return Cause.RECIPROCAL, "a product with a rounded reciprocal gives these very bits"
    return Cause.APPROXIMATION, f"{kind} is at most {_ulps(judged)} from the true value, within its limit"


def _ulps(judged: OpJudgement) -> str:
    worst = judged.results[judged.result]
    steps = compare_output(worst.actual, worst.right).max_ulp
    return "more than any number of ULP" if steps is None else f"{steps:,} ULP"


def _with_its_feeders(
    op: Op, results: Sequence[Array], context: OpContext, judged: OpJudgement
) -> Classification:
    """An op beyond its own bound is still lawful if the ops that feed it were computed anew inside it."""
    unexplained, ratio = judged.beyond, judged.ratio
    tried: list[Rejudged] = []
    attempts = context.rejudged(op, results) if _computing_feeders(op, context, 1) else ()
    with contextlib.suppress(Unsupported):
        for attempt in attempts:
            tried.append(attempt)
            unexplained = list(map(np.logical_and, unexplained, attempt.beyond))
            ratio = min(ratio, attempt.ratio)
            if not any(mask.any() for mask in unexplained):
                return replace(_lawful_when_fused(op, results, context, judged, tried), ratio=min(ratio, 1))
    found = _by_emulation(op, results, context, unexplained) or _fault(
        op, results, context, judged, unexplained
    )
    hidden = [x for x in context.feeders(op, 0) if x.literal is None and x.results[0] in context.hidden]
    ratio = judged.ratio if found.rounding is Rounding.BEYOND else 1
    return replace(found, judged=judged, ratio=ratio, fused=tuple(hidden))


def _lawful_when_fused(
    op: Op, results: Sequence[Array], context: OpContext, judged: OpJudgement, tried: list[Rejudged]
) -> Classification:
    depth, at = tried[-1].depth, judged.result
    if not depth:
        tried = [*tried, context.unrounded(op, 1)]
    cause, evidence = fused_cause(op, results[at], context, judged.beyond[at], tried)
    fused = _computing_feeders(op, context, max(depth, 1))
    if cause is Cause.FMA:
        fused = list(filter(_fuses_into_a_sum, fused))
    return Classification(Rounding.WITHIN, cause, evidence, judged, fused=tuple(fused))


def _computing_feeders(op: Op, context: OpContext, depth: int) -> list[Op]:
    """They include ops that were found faulty, which may still have been fused into this one."""
    return list(filter(computes, replace(context, faulty=()).feeders(op, depth)))


def _fuses_into_a_sum(op: Op) -> bool:
    traits = definition(op)
    return traits.is_contraction or traits.is_combining or op.kind in (*PRODUCTS, "add", "negate", "subtract")


def _by_emulation(
    op: Op, results: Sequence[Array], context: OpContext, unexplained: Sequence[Array]
) -> Classification | None:
    """A rewrite of an elementwise op can make or avoid an overflow, which no bound covers."""
    if not definition(canonical_op(op)).is_elementwise:
        return None
    graph, inputs = context.excerpt(op, 2)
    for emulation in emulations_for(graph):
        outputs = emulation.outputs(graph, inputs)
        if outputs is not None and not mismatch_mask(results[0], outputs[0], ANY_NAN).any():
            rounding = Rounding.BEYOND if emulation.cause is Cause.REDUCED_PRECISION else Rounding.WITHIN
            return Classification(rounding, emulation.cause, emulation.evidence)
    computed = [
        context.values[value]
        for value in op.operands
        if value in context.producers and computes(context.producers[value]) and value.type == op.result.type
    ]
    has_overflowed = any(np.isinf(widen(operand[unexplained[0]])).all() for operand in computed)
    if has_overflowed and np.isfinite(widen(results[0][unexplained[0]])).all():
        evidence = "it is finite where an operand overflowed, so the two ops may have been rewritten as one"
        return Classification(Rounding.UNKNOWN, Cause.ALGEBRAIC_IDENTITY, evidence)
    return None


def _fault(
    op: Op, results: Sequence[Array], context: OpContext, judged: OpJudgement, unexplained: Sequence[Array]
) -> Classification:
    """Classifies an op that neither its own bound nor fusion explains."""
    at = next(index for index, mask in enumerate(unexplained) if mask.any())
    count = f"{np.count_nonzero(judged.beyond[at]):,} of {results[at].size:,} elements"
    if computes(op) and np.isnan(widen(judged.right[at][unexplained[at]])).all():
        evidence = f"it gives numbers for {count} where a NaN is due"
        return Classification(Rounding.BEYOND, Cause.NAN_HANDLING, evidence)
    if name := _narrower_format(op, results, context):
        if coarse := _undeclared_model(op, results, context):
            reason = coarse.undeclared_reason
            return Classification(
                Rounding.UNKNOWN, Cause.REDUCED_PRECISION, reason, needs=coarse.factor_format
            )
        evidence = f"it is right only for operands rounded to {name}"
        return Classification(Rounding.BEYOND, Cause.REDUCED_PRECISION, evidence)
    kind, limit = canonical_op(op).kind, definition(canonical_op(op)).ulps
    if limit and op.result.type.element.is_inexact and _is_merely_inaccurate(op, results[0], context):
        evidence = f"{kind} is up to {_ulps(judged)} off, past its limit of {limit:g} ULP"
        return Classification(Rounding.BEYOND, Cause.APPROXIMATION, evidence)
    evidence = f"exact arithmetic on its own operands gives another result for {count}"
    if np.isfinite(judged.ratio):
        evidence += f", by up to {ratio_in_words(judged.ratio)} times what rounding can do"
    return Classification(Rounding.BEYOND, Cause.MISCOMPILE, evidence)


def _undeclared_model(op: Op, results: Sequence[Array], context: OpContext) -> FloatModel | None:
    """The model of an accelerator under which the op is lawful, if the backend declares none of its own."""
    if not context.model.is_declared:
        for model in context.model.with_coarser_factors():
            if replace(context, model=model).judge(op, results).rounding is Rounding.WITHIN:
                return model
    return None


def _narrower_format(op: Op, results: Sequence[Array], context: OpContext) -> str | None:
    """The format that the op was computed in, if that is narrower than its own type."""
    if not computes(op) or any(value.type.element.kind != "float" for value in op.results):
        return None

    def fits(bound: Bound, result: Array, digits: int) -> bool:
        """A result that has only that many digits may have been rounded to them too."""
        is_short = identical([shortened(result, digits)], [result])
        return _is_within(bound, result, is_short * 2.0 ** (1 - digits))

    for name, digits in _DIGITS_BY_FORMAT.items():
        if digits >= format_of(op.results[0].type.element).digits:
            continue
        for rounding in (np.rint, np.trunc, _half_away_from_zero):
            operands = [
                shortened(array, digits, rounding) if value.type.element.kind == "float" else array
                for array, value in zip(context.operands(op), op.operands, strict=True)
            ]
            if all(fits(*pair, digits) for pair in zip(context.bounds(op, operands), results, strict=True)):
                return name
    return None


def _half_away_from_zero(array: Array) -> Array:
    """How NVIDIA's GPUs round to TF32."""
    return np.trunc(array + np.copysign(0.5, array))


def _is_merely_inaccurate(op: Op, result: Array, context: OpContext) -> bool:
    error = CALIBRATION.most_inaccurate_ulps * 2 * format_of(at_least_single(op.result.type.element)).roundoff
    (bound,) = context.bounds(op, slack=[error * np.abs(widen(array)) for array in context.operands(op)])
    return _is_within(bound, result, error)


def _is_within(bound: Bound, result: Array, further_relative_error: float) -> bool:
    widened = replace(bound, bound=bound.bound + further_relative_error * np.abs(widen(bound.value)))
    return bool((widened.ratios(result) <= 1).all())
