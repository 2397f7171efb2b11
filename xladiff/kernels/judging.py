"""A kernel's outputs against the oracle: the fewest freedoms that explain them, or what is wrong."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from xladiff.base.compare.tolerance import Rounding
from xladiff.base.values.types import Array, bits_of, element_of
from xladiff.kernels.places import describe_sample, wrong_elements
from xladiff.kernels.preparing import NoTrial, PreparedTrial
from xladiff.kernels.trial import KernelTrial, OutcomeKind, TrialOutcome
from xladiff.kernels.values import FAMILIES
from xladiff.ops.float_model import FloatModel
from xladiff.ops.precision import narrow, spacing, widen
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.kernels.freedoms import ON_REQUEST, KernelFreedom
from xladiff.oracle.kernels.kernel_envelope import KernelAssessment, KernelEnvelope
from xladiff.oracle.kernels.sampling import Selection, choose_sample, cost_of, sampled

Freedoms = frozenset[KernelFreedom]
_Judge = Callable[[Freedoms], KernelAssessment]

# What the reference may cost in one trial, in elements. A million take about a fifth of a second.
_BUDGET, _BUDGET_AT_REAL_SIZE, _MOST_COST = 1.2e6, 2e7, 1.5e8
_REAL_SIZE = 1 << 22
_LEAST_FINITE_SHARE = 0.1
_PIECE = 1 << 24


class TrialJudge:
    def __init__(self, trial: KernelTrial, prepared: PreparedTrial, model: FloatModel) -> None:
        self._prepared, self._model = prepared, model
        self._is_generic = FAMILIES[trial.values].is_generic
        graph = prepared.lowered.graph
        is_large = max(value.type.size for value in graph.main.arguments) > _REAL_SIZE
        budget = _BUDGET_AT_REAL_SIZE if is_large else _BUDGET
        self.sample = choose_sample(graph, budget, np.random.default_rng(trial.seed))
        self.cost = cost_of(sampled(graph, self.sample).graph) if prepared.cost > budget else prepared.cost
        if self.cost > _MOST_COST:
            raise NoTrial(OutcomeKind.NOT_TRIED, "the reference is too large, and cannot be cut into rows")
        self._envelope = self._envelope_for(self.sample)

    def _envelope_for(self, sample: Sequence[Selection]) -> KernelEnvelope:
        lowered = self._prepared.lowered
        inputs = self._prepared.reference_inputs
        return KernelEnvelope(lowered.graph, inputs, self._model, sample, len(lowered.outputs))

    def judge(
        self, outputs: Sequence[Array], needed: Freedoms, permitted: Freedoms, is_hasty: bool
    ) -> TrialOutcome:
        """It starts with the freedoms that earlier trials needed, which saves finding them again."""
        sample = list(map(_with_first_nonfinite, outputs, self.sample))
        envelope = self._envelope if sample == self.sample else self._envelope_for(sample)

        under = functools.partial(envelope.judge, outputs, is_generic=self._is_generic)
        look = functools.partial(under, is_first_look=True)
        permitted = envelope.applicable(permitted)
        needed = envelope.applicable(needed)
        is_far = (
            is_hasty
            and not _may_pass(look(needed))
            and look(permitted).assessment.ratio > CALIBRATION.far_ratio
        )
        needed, found = (permitted, look(permitted)) if is_far else _fewest(under, look, needed, permitted)
        outcome = TrialOutcome(
            OutcomeKind.PASSED,
            largest_errors=_largest_errors(found),
            sampled=describe_sample(outputs, sample),
        )
        if found.rounding is Rounding.BEYOND:
            wrong = wrong_elements(found, sample, self._prepared.output_names)
            has_nan = bool(np.isnan(widen(found.found[found.assessment.output][found.assessment.index])))
            candidates = frozenset() if has_nan or is_hasty else envelope.applicable(ON_REQUEST) - permitted
            candidates -= {KernelFreedom.TF32} if envelope.narrow else set()
            # In 16 bits, any error that shows at all is as large as these freedoms make.
            least = 0 if envelope.narrow or found.bias else CALIBRATION.least_ratio_of_cause
            looks = {each: look(permitted | {each}) for each in ON_REQUEST if each in candidates}
            return replace(
                outcome,
                kind=OutcomeKind.WRONG,
                message=f"{wrong.output} is biased: {found.bias}"
                if found.bias
                else f"{wrong.output} is wrong",
                wrong=wrong,
                explained_by=tuple(each for each, seen in looks.items() if _may_pass(seen, least)),
            )
        if reason := found.assessment.reason or _why_empty(found.precise):
            return replace(outcome, kind=OutcomeKind.UNPROVEN, message=reason)
        is_exact = all(map(_is_rounded, found.found, found.precise))
        return replace(outcome, needs=needed, is_exact=is_exact, sharpness=found.assessment.sharpness)


def _may_pass(look: KernelAssessment, least_ratio: float = 0) -> bool:
    if look.rounding is Rounding.UNKNOWN and not least_ratio:
        return True
    return not look.bias and least_ratio <= look.assessment.ratio <= CALIBRATION.first_look_ratio


def _fewest(
    under: _Judge, look: _Judge, needed: Freedoms, permitted: Freedoms
) -> tuple[Freedoms, KernelAssessment]:
    """A failing judgement costs ten first looks, so those say which freedoms are worth one."""
    if needed == permitted or _may_pass(look(needed)):
        found = under(needed)
        if needed == permitted or found.assessment.ratio <= 1:
            return needed, found
    fewer = permitted
    for each in reversed(KernelFreedom) if _may_pass(look(permitted)) else ():
        is_spare = each in fewer - needed and fewer - {each} != needed
        if is_spare and look(fewer - {each}).rounding is not Rounding.BEYOND:
            fewer -= {each}
    found = under(fewer)
    return (
        (fewer, found) if fewer == permitted or found.assessment.ratio <= 1 else (permitted, under(permitted))
    )


def _why_empty(precise: Sequence[Array]) -> str:
    if not sum(each.size for each in precise):
        return "the outputs are empty"
    shares = [np.isfinite(widen(each)).mean() for each in precise if each.size]
    return "the reference overflows, or gives NaN" if min(shares) < _LEAST_FINITE_SHARE else ""


def _largest_errors(judged: KernelAssessment) -> tuple[float, ...]:
    largest = np.zeros(3)
    with np.errstate(all="ignore"):
        for found, precise in zip(judged.found, map(widen, judged.precise), strict=True):
            element, gap = element_of(found.dtype), np.abs(widen(found) - precise)
            errors = (
                gap / spacing(precise, element) if element.is_inexact else gap,
                gap,
                gap / np.abs(precise),
            )
            largest = np.maximum(largest, [np.max(x, where=np.isfinite(x), initial=0) for x in errors])
    return tuple(map(float, largest))


def _is_rounded(found: Array, precise: Array) -> bool:
    element = element_of(found.dtype)
    with np.errstate(all="ignore"):
        rounded = narrow(widen(precise), element) if element.is_inexact else precise
        return np.array_equal(widen(found), widen(rounded), equal_nan=True)


def _with_first_nonfinite(output: Array, selection: Selection) -> Selection:
    """An element that was never written is a NaN, and must not slip between the sampled rows."""
    element = element_of(output.dtype)
    if not any(selection) or element.kind != "float" or element.bits < 16:
        return selection
    bits = bits_of(np.ascontiguousarray(output)).reshape(-1)
    infinity = bits_of(np.asarray(np.inf, output.dtype))
    for start in range(0, bits.size, _PIECE):
        if (found := bits[start : start + _PIECE] & infinity == infinity).any():
            index = np.unravel_index(start + int(found.argmax()), output.shape)
            return tuple(
                kept and tuple(sorted({*kept, int(at)})) for kept, at in zip(selection, index, strict=True)
            )
    return selection
