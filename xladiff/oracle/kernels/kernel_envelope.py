"""Does rounding explain a kernel's outputs, with the freedoms that it is given?"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from xladiff.base.compare.tolerance import Rounding
from xladiff.base.values.types import Array, Element, bits_of, element_named, element_of
from xladiff.ir.graph import Graph
from xladiff.ops.float_model import TF32_DIGITS, FloatModel
from xladiff.ops.precision import format_of, is_flushable, spacing, widen
from xladiff.ops.registry import definition
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.distances import distance
from xladiff.oracle.envelope.assessment import Assessment
from xladiff.oracle.envelope.envelope import Envelope
from xladiff.oracle.envelope.spread import Spread
from xladiff.oracle.kernels.freedoms import KernelFreedom, narrow_type, with_roundings
from xladiff.oracle.kernels.mean_bias import mean_bias
from xladiff.oracle.kernels.sampled_graph import Selection, picked, sampled

_SUMS = frozenset({"reduce", "reduce_window", "scatter", "chlo.scan", "chlo.ragged_dot"})
_TOO_WIDE = "rounding alone moves it so far that a bug could hide there"
_STALLED = "a narrow sum of so many terms can be off by any amount"
_MOST_STEPS = 400_000


@dataclass(frozen=True)
class KernelAssessment:
    assessment: Assessment
    found: list[Array]  # the sample of the kernel's outputs that was judged
    precise: list[Array]
    bias: str = ""  # which way the errors lean, if that is all that is wrong

    @property
    def rounding(self) -> Rounding:
        return self.assessment.rounding

    @property
    def is_wide(self) -> bool:
        return (self.assessment.sharpness or 0) > CALIBRATION.largest_error_of_cause

    @property
    def typical_error(self) -> float:
        """Of the elements that are beyond, over the typical size of that output's elements."""
        at = self.assessment.output
        sizes, errors = np.abs(widen(self.precise[at])), distance(self.found[at], self.precise[at])
        sizes, errors = sizes[np.isfinite(sizes) & (sizes > 0)], errors[self.assessment.beyond[at]]
        return float(np.median(errors) / np.median(sizes)) if sizes.size and errors.size else 0.0

    @property
    def leans_to_zero(self) -> bool:
        """Whether the errors of the worst output look like those of truncation."""
        found, precise = (np.abs(widen(each[self.assessment.output])) for each in (self.found, self.precise))
        return bool(
            np.count_nonzero(found < precise) > CALIBRATION.truncated_odds * np.count_nonzero(found > precise)
        )


class KernelEnvelope:
    """For a graph without calls. Only the selected elements of each output are computed and judged."""

    def __init__(
        self,
        graph: Graph,
        inputs: Sequence[Array],
        model: FloatModel,
        sample: Sequence[Selection],
        forward_outputs: int,
    ) -> None:
        self._graph, self._inputs, self._sample = graph, inputs, sample
        self._forward_outputs, self.narrow = forward_outputs, narrow_type(graph)
        widths = [value.type.element.bits for value in graph.main.arguments if value.type.shape]
        # A reference spells a product of narrow inputs in f32, but the kernel gives it to a matrix unit.
        self._model = replace(model, factor_bits=min((bits for bits in widths if bits > 1), default=None))
        self._envelopes: dict[frozenset[KernelFreedom], Envelope] = {}
        self._applies: dict[KernelFreedom, bool] = {}

    def applicable(self, freedoms: Collection[KernelFreedom]) -> frozenset[KernelFreedom]:
        """Those that make a difference to this reference."""
        for freedom in set(freedoms) - self._applies.keys():
            self._applies[freedom] = self._makes_a_difference(freedom)
        return frozenset(freedom for freedom in freedoms if self._applies[freedom])

    def _makes_a_difference(self, freedom: KernelFreedom) -> bool:
        ops = list(self._graph.walk())
        if freedom is KernelFreedom.TRUNCATION:
            return any(_is_narrow(value.type.element) for value in self._graph.main.returns)
        if freedom is KernelFreedom.TF32:
            return any(definition(op).is_contraction and op.operands[0].type.element.bits == 32 for op in ops)
        if freedom is KernelFreedom.NARROW_ACCUMULATOR:
            sums = [op for op in ops if definition(op).is_contraction or op.kind in _SUMS]
            return any(value.type.element.is_inexact for op in sums for value in op.results)
        return with_roundings(self._graph, [freedom], self.narrow, self._forward_outputs) is not self._graph

    def judge(
        self,
        outputs: Sequence[Array],
        freedoms: Collection[KernelFreedom],
        *,
        is_generic: bool,
        is_first_look: bool = False,
    ) -> KernelAssessment:
        """Where the reference gives a NaN, the inputs are outside its domain, and any answer will do.

        `is_generic` says that the inputs are independent random numbers, whose roundings cancel on average.
        """
        freedoms = self.applicable(freedoms)
        envelope, model = self._envelope(freedoms), self._model_with(freedoms)
        found = list(map(picked, outputs, self._sample))
        with np.errstate(all="ignore"):
            precise = envelope.precise(model)
            judged = (
                list(map(_untruncated, found, precise)) if KernelFreedom.TRUNCATION in freedoms else found
            )
            judged = list(map(_without_undefined, judged, precise))
            if KernelFreedom.NARROW_ACCUMULATOR in freedoms and self.narrow is element_named("f16"):
                judged = list(map(_without_overflows, judged, precise))
            if KernelFreedom.SAVED_VALUES in freedoms and self.narrow is element_named("f16"):
                judged[self._forward_outputs :] = map(
                    _without_underflows, *(x[self._forward_outputs :] for x in (judged, precise))
                )
            assessment = envelope.first_look(judged, model)
            if _is_ill_conditioned(assessment, judged, envelope.spreads(model)):
                assessment = replace(assessment, rounding=Rounding.UNKNOWN, reason=_TOO_WIDE, ratio=1.0)
            elif assessment.rounding is Rounding.BEYOND:
                assessment = assessment if is_first_look else envelope.judge(judged, model)
            elif not any(mask.any() for mask in assessment.unknown):
                # More runs could only call it borderline, and among many trials chance alone gets there.
                assessment = replace(
                    assessment, rounding=Rounding.WITHIN, reason="", ratio=min(assessment.ratio, 1)
                )
            if KernelFreedom.NARROW_ACCUMULATOR in freedoms and _may_have_stalled(assessment):
                assessment = replace(assessment, rounding=Rounding.UNKNOWN, reason=_STALLED)
            result = KernelAssessment(assessment, found, precise)
            if assessment.rounding is not Rounding.WITHIN or not is_generic:
                return result
            for at, (each, spread) in enumerate(zip(judged, envelope.spreads(model), strict=True)):
                if _is_narrow(spread.element) and (bias := mean_bias(each, spread)) and bias.ratio > 1:
                    beyond = [np.zeros(x.shape, np.bool_) for x in found]
                    beyond[at] = bias.leaning
                    index = tuple(map(int, np.unravel_index(bias.leaning.argmax(), each.shape)))
                    leaning = Assessment(Rounding.BEYOND, bias.ratio, at, index, beyond=tuple(beyond))
                    return replace(result, assessment=leaning, bias=str(bias))
        return result

    def _envelope(self, freedoms: frozenset[KernelFreedom]) -> Envelope:
        edits = freedoms - {KernelFreedom.TRUNCATION, KernelFreedom.TF32, KernelFreedom.NARROW_ACCUMULATOR}
        if edits not in self._envelopes:
            graph = with_roundings(self._graph, edits, self.narrow, self._forward_outputs)
            inputs = self._inputs
            if any(map(any, self._sample)):
                part = sampled(graph, self._sample)
                graph, inputs = part.graph, part.inputs(inputs)
            self._envelopes[edits] = Envelope(graph, inputs, _MOST_STEPS)
        return self._envelopes[edits]

    def _model_with(self, freedoms: frozenset[KernelFreedom]) -> FloatModel:
        model = self._model
        if KernelFreedom.TF32 in freedoms:
            # A matrix unit that is given f32 cuts the factors off, which costs a digit more than rounding.
            model = replace(model, factor_digits=TF32_DIGITS - 1, ignores_precision=True)
        if KernelFreedom.NARROW_ACCUMULATOR in freedoms:
            model = replace(model, accumulator=self.narrow or element_named("bf16"))
        return model


def _is_narrow(element: Element) -> bool:
    return element.kind == "float" and element.bits == 16


def _is_ill_conditioned(assessment: Assessment, found: Sequence[Array], spreads: Sequence[Spread]) -> bool:
    """Where rounding moves most of an output wildly, its errors have long tails, and a few prove nothing."""
    is_beyond = assessment.rounding is Rounding.BEYOND and any(mask.any() for mask in assessment.beyond)
    return is_beyond and all(
        mask.mean() <= CALIBRATION.stray_share
        and np.isfinite(widen(x[mask])).all()
        and spread.element.is_inexact
        and spread.sharpness(spread.deviation) > CALIBRATION.deviations * CALIBRATION.wide_deviation
        for x, mask, spread in zip(found, assessment.beyond, spreads, strict=True)
        if mask.any()
    )


def _may_have_stalled(assessment: Assessment) -> bool:
    """Past a few hundred terms a narrow sum stops growing, which no noise of modest size stands for."""
    is_wide = (assessment.sharpness or 0) > CALIBRATION.deviations * CALIBRATION.wide_deviation
    return (
        assessment.rounding is Rounding.BEYOND
        and is_wide
        and assessment.misses_finite
        and not assessment.misses_exact
    )


def _without_undefined(found: Array, precise: Array) -> Array:
    """Also without the subnormals that hardware may flush on the way, or round more than once."""
    element = element_of(found.dtype)
    if not element.is_inexact:
        return found
    wide, precise = widen(found), widen(precise)
    is_free = np.isnan(precise)
    if is_flushable(element):
        is_free |= (np.maximum(np.abs(wide), np.abs(precise)) < format_of(element).least_normal) & (
            wide != precise
        )
    return np.where(is_free, precise, wide) if is_free.any() else found


def _without_overflows(found: Array, precise: Array) -> Array:
    """A partial sum in f16 may overflow where the whole result does not."""
    is_lost = np.isinf(widen(found)) & np.isfinite(widen(precise))
    return np.where(is_lost, widen(precise), widen(found)) if is_lost.any() else found


def _without_underflows(found: Array, precise: Array) -> Array:
    """A value that is saved in f16 may be a subnormal, whose error does not shrink with it."""
    step = spacing(np.zeros(()), element_named("f16"))
    is_near = np.abs(widen(found) - widen(precise)) <= CALIBRATION.saved_subnormal_steps * step
    return np.where(is_near, widen(precise), widen(found))


def _untruncated(found: Array, precise: Array) -> Array:
    """Each element or its outer neighbour, whichever is nearer to the precise value."""
    if not _is_narrow(element_of(found.dtype)):
        return found
    outer = np.asarray(bits_of(found) + np.uint16(1)).view(found.dtype)
    return np.where(
        np.abs(widen(outer) - widen(precise)) < np.abs(widen(found) - widen(precise)), outer, found
    )
