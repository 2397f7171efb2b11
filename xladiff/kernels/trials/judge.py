"""Judges a kernel's outputs with the oracle: a trial passes, fails, or proves nothing."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xladiff.base import Array, Rounding, bits_of, element_of
from xladiff.kernels.trials.preparation import PreparedTrial
from xladiff.kernels.trials.trial import EarlyOutcome, KernelTrial, OutcomeKind, TrialOutcome
from xladiff.kernels.trials.values import FAMILIES
from xladiff.kernels.trials.wrong_elements import describe_sample, rounded_to, wrong_elements
from xladiff.ops import FloatModel, spacing, widen
from xladiff.oracle import (
    CALIBRATION,
    Freedoms,
    FreedomSearch,
    KernelAssessment,
    KernelEnvelope,
    Selection,
    choose_sample,
    cost_of,
    narrowed_to,
    sampled,
)

# What the reference may cost in one trial, by `cost_of`. A cost of a million takes about 0.2 s.
_BUDGET, _BUDGET_AT_REAL_SIZE, _MOST_COST = 1.2e6, 1.4e7, 1.5e8
_MOST_COST_TO_SEARCH = 4e6  # for the freedoms that a kernel takes, on the whole sample
_REAL_SIZE = 1 << 22  # an input with more elements than this stands for a real model's
_PIECE = 1 << 24


class TrialJudge:
    """Holds the envelope of one trial's inputs, on a sample of the outputs if the whole costs too much."""

    def __init__(self, trial: KernelTrial, prepared: PreparedTrial, model: FloatModel) -> None:
        self.prepared, self._model = prepared, model
        self._is_generic = FAMILIES[trial.values].is_generic
        graph = prepared.lowered.graph
        is_large = max(value.type.size for value in graph.main.arguments) > _REAL_SIZE
        budget = _BUDGET_AT_REAL_SIZE if is_large else _BUDGET
        self.sample = choose_sample(graph, budget, np.random.default_rng(trial.seed))
        self.cost = cost_of(sampled(graph, self.sample)) if prepared.cost > budget else prepared.cost
        if self.cost > _MOST_COST:
            reason = "the reference is too large, and cannot be cut into rows"
            raise EarlyOutcome(OutcomeKind.NOT_TRIED, reason)
        self._envelope = self._envelope_for(self.sample)

    def _envelope_for(self, sample: Sequence[Selection]) -> KernelEnvelope:
        lowered = self.prepared.lowered
        inputs = self.prepared.reference_inputs
        return KernelEnvelope(lowered.graph, inputs, self._model, sample, len(lowered.outputs))

    def judge(
        self, outputs: Sequence[Array], taken: Freedoms, permitted: Freedoms, is_hasty: bool
    ) -> TrialOutcome:
        """The search starts from the freedoms that earlier trials have `taken`, which saves time."""
        sample = list(map(_with_first_nonfinite, outputs, self.sample))
        envelope = self._envelope if sample == self.sample else self._envelope_for(sample)
        search = FreedomSearch(envelope, outputs, self._is_generic, permitted)
        first = search.look(taken)
        if is_hasty and not first.may_pass and search.look(permitted).ratio > CALIBRATION.far_ratio:
            found = search.look(permitted)
        elif self.cost > _MOST_COST_TO_SEARCH and not first.may_pass and not first.bias:
            # The search takes many evaluations, so it is made on a few rows around the worst element.
            few_rows = self._envelope_for(narrowed_to(sample, first.output, first.index))
            cheaper = FreedomSearch(few_rows, outputs, self._is_generic, permitted)
            taken, found = cheaper.fewest(taken)
            if found.rounding is Rounding.BEYOND and search.look(permitted).rounding is Rounding.BEYOND:
                found, search = search.look(permitted), cheaper
            else:
                taken, found = search.fewest(taken)
        else:
            taken, found = search.fewest(taken)
        errors, described = _largest_errors(found), describe_sample(outputs, sample)
        outcome = TrialOutcome(OutcomeKind.PASSED, largest_errors=errors, sampled=described)
        if found.rounding is Rounding.BEYOND:
            wrong = wrong_elements(found, sample, self.prepared.output_names)
            message = f"{wrong.output} is " + (f"biased: {found.bias}" if found.bias else "wrong")
            causes = () if is_hasty else search.causes(found)
            return replace(outcome, kind=OutcomeKind.WRONG, message=message, wrong=wrong, explained_by=causes)
        if reason := found.reason or _why_vacuous(found.precise):
            return replace(outcome, kind=OutcomeKind.UNPROVEN, message=reason)
        is_exact = all(map(_is_correctly_rounded, found.found, found.precise))
        return replace(outcome, freedoms_taken=taken, is_exact=is_exact, sharpness=found.sharpness)


def _why_vacuous(precise: Sequence[Array]) -> str:
    """Why a pass with these true values would prove nothing. It is empty for a trial that counts."""
    if not sum(each.size for each in precise):
        return "the outputs are empty"
    shares = [np.isfinite(widen(each)).mean() for each in precise if each.size]
    return "the reference overflows, or gives NaN" if min(shares) < CALIBRATION.least_finite_share else ""


def _largest_errors(judged: KernelAssessment) -> tuple[float, ...]:
    """Over all outputs, the largest finite error in ULP, in absolute terms, and relative."""
    largest = np.zeros(3)
    with np.errstate(all="ignore"):
        for found, precise in zip(judged.found, map(widen, judged.precise), strict=True):
            element, gap = element_of(found.dtype), np.abs(widen(found) - precise)
            ulps = gap / spacing(precise, element) if element.is_inexact else gap
            errors = ulps, gap, gap / np.abs(precise)
            largest = np.maximum(largest, [np.max(x, where=np.isfinite(x), initial=0) for x in errors])
    return tuple(map(float, largest))


def _is_correctly_rounded(found: Array, precise: Array) -> bool:
    with np.errstate(all="ignore"):
        return np.array_equal(widen(found), widen(rounded_to(found, precise)), equal_nan=True)


def _with_first_nonfinite(output: Array, selection: Selection) -> Selection:
    """The selection, extended to the output's first non-finite element and its first NaN.

    An element that the kernel never wrote is a NaN, and must not slip between the sampled rows.
    """
    element = element_of(output.dtype)
    if not any(selection) or element.kind != "float" or element.bits < 16:
        return selection
    flat = np.ascontiguousarray(output).reshape(-1)
    infinity = bits_of(np.asarray(np.inf, output.dtype))
    firsts: list[int] = []
    for start in range(0, flat.size, _PIECE):
        piece = flat[start : start + _PIECE]
        nonfinite = np.flatnonzero(bits_of(piece) & infinity == infinity)
        if len(nonfinite) and not firsts:
            firsts.append(start + nonfinite[0])
        # An infinity may be a mask that the reference has too, so the search goes on for a NaN.
        if len(nans := nonfinite[np.isnan(piece[nonfinite])]):
            firsts.append(start + nans[0])
            break
    places = np.unravel_index(np.array(firsts, np.intp), output.shape)
    return tuple(
        kept and tuple(sorted({*kept, *more.tolist()})) for kept, more in zip(selection, places, strict=True)
    )
