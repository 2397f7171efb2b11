"""A kernel's outputs against the oracle: whether a trial passes, counts, or fails."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xladiff.base.compare.tolerance import Rounding
from xladiff.base.values.types import Array, bits_of, element_of
from xladiff.kernels.trials.preparation import NoTrial, PreparedTrial
from xladiff.kernels.trials.trial import KernelTrial, OutcomeKind, TrialOutcome
from xladiff.kernels.trials.values import FAMILIES
from xladiff.kernels.trials.wrong_elements import describe_sample, wrong_elements
from xladiff.ops.float_model import FloatModel
from xladiff.ops.precision import narrow, spacing, widen
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.kernels.freedom_search import Freedoms, FreedomSearch, may_pass
from xladiff.oracle.kernels.kernel_envelope import KernelAssessment, KernelEnvelope
from xladiff.oracle.kernels.sampled_graph import Selection, choose_sample, cost_of, narrowed_to, sampled

# What the reference may cost in one trial, in elements. A million take about a fifth of a second.
_BUDGET, _BUDGET_AT_REAL_SIZE, _MOST_COST = 1.2e6, 1.4e7, 1.5e8
_MOST_COST_TO_SEARCH = 4e6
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
        whole = part = FreedomSearch(envelope, outputs, self._is_generic, permitted)
        look = whole.look(needed)
        if is_hasty and not may_pass(look) and whole.look(permitted).assessment.ratio > CALIBRATION.far_ratio:
            found = whole.look(permitted)
        elif self.cost > _MOST_COST_TO_SEARCH and not may_pass(look) and not look.bias:
            # The search takes many evaluations, so it is made on a few rows around the worst element.
            few = self._envelope_for(narrowed_to(sample, look.assessment.output, look.assessment.index))
            part = FreedomSearch(few, outputs, self._is_generic, permitted)
            needed, found = part.fewest(needed)
            if found.rounding is not Rounding.BEYOND or whole.look(permitted).rounding is not Rounding.BEYOND:
                part, (needed, found) = whole, whole.fewest(needed)
            else:
                found = whole.look(permitted)
        else:
            needed, found = whole.fewest(needed)
        described = describe_sample(outputs, sample)
        outcome = TrialOutcome(OutcomeKind.PASSED, largest_errors=_largest_errors(found), sampled=described)
        if found.rounding is Rounding.BEYOND:
            wrong = wrong_elements(found, sample, self._prepared.output_names)
            message = f"{wrong.output} is " + (f"biased: {found.bias}" if found.bias else "wrong")
            causes = () if is_hasty else part.causes(found)
            return replace(outcome, kind=OutcomeKind.WRONG, message=message, wrong=wrong, explained_by=causes)
        if reason := found.assessment.reason or _why_empty(found.precise):
            return replace(outcome, kind=OutcomeKind.UNPROVEN, message=reason)
        is_exact = all(map(_is_rounded, found.found, found.precise))
        return replace(outcome, needs=needed, is_exact=is_exact, sharpness=found.assessment.sharpness)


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
