"""Does rounding explain a kernel's outputs, with the freedoms that it is given?"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from xladiff.base import Array, Element, Rounding, bits_of, element_named, element_of
from xladiff.ir import Graph
from xladiff.ops import TF32_DIGITS, FloatModel, definition, format_of, is_flushable, spacing, widen
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.distances import distance, index_of_max
from xladiff.oracle.envelope.assessment import Assessment
from xladiff.oracle.envelope.envelope import Envelope
from xladiff.oracle.envelope.spread import Spread
from xladiff.oracle.kernels.freedoms import Freedoms, KernelFreedom, narrow_type, with_roundings
from xladiff.oracle.kernels.mean_bias import mean_bias
from xladiff.oracle.kernels.sampled_graph import Selection, picked, sampled_program

_TOO_WIDE = "rounding alone moves it so far that a bug could hide there"
_STALLED = "a narrow sum of so many terms can be off by any amount"
_MOST_STEPS = 400_000


@dataclass(frozen=True, kw_only=True)
class KernelAssessment(Assessment):
    found: list[Array]  # the sample of the kernel's outputs that was judged
    precise: list[Array]  # the true values of that sample
    bias: str = ""  # which way the errors lean, if that is all that is wrong

    @property
    def may_pass(self) -> bool:
        """For a first look, whether a full judgement could end in anything but a failure."""
        is_near = not self.bias and self.ratio <= CALIBRATION.first_look_ratio
        return is_near or self.rounding is Rounding.UNKNOWN

    @property
    def typical_error(self) -> float:
        """In the worst output, the median error of the wrong elements over the median size of all."""
        found, precise = self.found[self.output], self.precise[self.output]
        sizes, errors = np.abs(widen(precise)), distance(found, precise)[self.beyond[self.output]]
        sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
        return float(np.median(errors) / np.median(sizes)) if sizes.size and errors.size else 0.0

    @property
    def leans_to_zero(self) -> bool:
        """Whether the errors of the worst output look like those of truncation."""
        found, precise = (np.abs(widen(each[self.output])) for each in (self.found, self.precise))
        inward, outward = np.count_nonzero(found < precise), np.count_nonzero(found > precise)
        return bool(inward > CALIBRATION.truncated_odds * outward)


class KernelEnvelope:
    """The envelopes of a reference without calls, one for each set of freedoms, on a sample."""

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
        self._envelopes: dict[Freedoms, Envelope] = {}
        self._applies: dict[KernelFreedom, bool] = {}

    def applicable(self, freedoms: Collection[KernelFreedom]) -> Freedoms:
        """The given freedoms that make a difference to this reference."""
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
            sums = [op for op in ops if definition(op).terms or op.kind == "chlo.scan"]
            return any(value.type.element.is_inexact for op in sums for value in op.results)
        return with_roundings(self._graph, [freedom], self.narrow, self._forward_outputs) is not self._graph

    def judge(
        self, outputs: Sequence[Array], freedoms: Freedoms, is_generic: bool, is_first_look: bool
    ) -> KernelAssessment:
        """`is_generic` says that the inputs are independent random numbers, whose roundings average out."""
        freedoms = self.applicable(freedoms)
        envelope, model = self._envelope(freedoms), self._model_with(freedoms)
        found = list(map(picked, outputs, self._sample))
        with np.errstate(all="ignore"):
            precise = envelope.precise(model)
            judged = self._excused(found, precise, freedoms)
            assessment = envelope.first_look(judged, model)
            if _is_ill_conditioned(assessment, judged, envelope.spreads(model)):
                assessment = replace(assessment, rounding=Rounding.UNKNOWN, reason=_TOO_WIDE, ratio=1.0)
            elif assessment.rounding is Rounding.BEYOND:
                assessment = assessment if is_first_look else envelope.judge(judged, model)
            elif not any(mask.any() for mask in assessment.unknown):
                # More runs could only call it borderline, and among many trials chance alone gets there.
                ratio = min(assessment.ratio, 1)
                assessment = replace(assessment, rounding=Rounding.WITHIN, reason="", ratio=ratio)
            if KernelFreedom.NARROW_ACCUMULATOR in freedoms and _may_have_stalled(assessment):
                assessment = replace(assessment, rounding=Rounding.UNKNOWN, reason=_STALLED)
            bias = ""
            if assessment.rounding is Rounding.WITHIN and is_generic:
                assessment, bias = _first_bias(judged, envelope.spreads(model)) or (assessment, "")
        return KernelAssessment(**vars(assessment), found=found, precise=precise, bias=bias)

    def _excused(self, found: list[Array], precise: Sequence[Array], freedoms: Freedoms) -> list[Array]:
        """The outputs without the errors that the freedoms allow, but that no added rounding can model."""
        is_f16, excused = self.narrow is element_named("f16"), []
        for at, (output, true) in enumerate(zip(found, precise, strict=True)):
            if KernelFreedom.TRUNCATION in freedoms:
                output = _untruncated(output, true)
            output = _without_undefined(output, true)
            if is_f16 and KernelFreedom.NARROW_ACCUMULATOR in freedoms:
                output = _without_overflows(output, true)
            if is_f16 and KernelFreedom.SAVED_VALUES in freedoms and at >= self._forward_outputs:
                output = _without_underflows(output, true)
            excused.append(output)
        return excused

    def _envelope(self, freedoms: Freedoms) -> Envelope:
        edits = freedoms - {KernelFreedom.TRUNCATION, KernelFreedom.TF32, KernelFreedom.NARROW_ACCUMULATOR}
        if edits not in self._envelopes:
            graph = with_roundings(self._graph, edits, self.narrow, self._forward_outputs)
            graph, inputs = sampled_program(graph, self._inputs, self._sample)
            self._envelopes[edits] = Envelope(graph, inputs, _MOST_STEPS)
        return self._envelopes[edits]

    def _model_with(self, freedoms: Freedoms) -> FloatModel:
        model = self._model
        if KernelFreedom.TF32 in freedoms:
            # A matrix unit that is given f32 cuts the factors off, which costs a digit more than rounding.
            model = replace(model, factor_digits=TF32_DIGITS - 1, ignores_precision=True)
        if KernelFreedom.NARROW_ACCUMULATOR in freedoms:
            model = replace(model, accumulator=self.narrow or element_named("bf16"))
        return model


def _is_narrow(element: Element) -> bool:
    return element.kind == "float" and element.bits == 16


def _first_bias(outputs: Sequence[Array], spreads: Sequence[Spread]) -> tuple[Assessment, str] | None:
    """The failure of the first 16-bit output whose mean error is past its limit, and that error in words."""
    for at, (output, spread) in enumerate(zip(outputs, spreads, strict=True)):
        bias = mean_bias(output, spread) if _is_narrow(spread.element) else None
        if bias is not None and bias.ratio > 1:
            beyond = [np.zeros(each.shape, np.bool_) for each in outputs]
            beyond[at] = bias.wrong_way
            index = index_of_max(bias.wrong_way)
            return Assessment(Rounding.BEYOND, bias.ratio, at, index, beyond=tuple(beyond)), str(bias)
    return None


def _is_ill_conditioned(assessment: Assessment, found: Sequence[Array], spreads: Sequence[Spread]) -> bool:
    """Whether only a few elements fail, in outputs so noisy that a long tail of errors explains them."""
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
    """Past a few hundred terms a narrow sum stops growing, and the noisy runs cannot model that."""
    is_wide = (assessment.sharpness or 0) > CALIBRATION.deviations * CALIBRATION.wide_deviation
    misses_only_rounded = assessment.misses_finite and not assessment.misses_exact
    return assessment.rounding is Rounding.BEYOND and is_wide and misses_only_rounded


def _without_undefined(found: Array, precise: Array) -> Array:
    """Excuses any value where the reference gives NaN, and any subnormal in place of another subnormal.

    A NaN means that the inputs are outside the reference's domain. Hardware may flush subnormals on the way.
    """
    element = element_of(found.dtype)
    if not element.is_inexact:
        return found
    wide, precise = widen(found), widen(precise)
    is_free = np.isnan(precise)
    if is_flushable(element):
        are_subnormal = np.maximum(np.abs(wide), np.abs(precise)) < format_of(element).least_normal
        is_free |= are_subnormal & (wide != precise)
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
    """Each element or the next float away from zero, whichever is nearer to the precise value."""
    if not _is_narrow(element_of(found.dtype)):
        return found
    outer = np.asarray(bits_of(found) + np.uint16(1)).view(found.dtype)
    is_nearer = np.abs(widen(outer) - widen(precise)) < np.abs(widen(found) - widen(precise))
    return np.where(is_nearer, outer, found)
