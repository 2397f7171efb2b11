"""Judging outputs against a precise run, and a few runs that add noise of the size of each op's rounding.

The first runs settle most outputs. An output that fails them gets more runs, and then "tipping" runs, which
flip close choices such as an argmax.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from xladiff.base import Array, Rounding, Unsupported, element_of
from xladiff.ir import Graph, Op, pruned
from xladiff.ops import TF32_DIGITS, FloatModel, definition, estimate_work, factor_digits, narrow, widen
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.distances import distance
from xladiff.oracle.emulations import emulations_for, with_truncated_factors
from xladiff.oracle.envelope.assessment import Assessment, JudgedOutput, assessment_of, is_only_wide
from xladiff.oracle.envelope.last_ops import LastOps
from xladiff.oracle.envelope.noisy_runs import NoisyRuns
from xladiff.oracle.envelope.output_proof import OutputProof, proof_of
from xladiff.oracle.envelope.spread import Spread
from xladiff.oracle.evaluation.walker import check_inputs

AskedOutputs = Sequence[Array | None]  # None for an output that is not to be judged

_ROUNDS_OF_FORCED_CHOICES = 3
_MOST_WORK_TO_EMULATE = 2e6


class Envelope:
    """The envelope of a graph on one device. It keeps its runs, so further outputs cost little to judge."""

    def __init__(
        self,
        graph: Graph,
        inputs: Sequence[Array],
        max_steps: int | None = None,
        tries_strictest: bool = True,
    ) -> None:
        """With `tries_strictest` off, outputs that need TF32 pass twice as fast, but `needs` may be wrong."""
        check_inputs(graph.main, inputs)
        self.graph, self.inputs, self.max_steps = pruned(graph), inputs, max_steps
        self._runs_by_model: dict[FloatModel, NoisyRuns] = {}
        self._tries_strictest = tries_strictest
        self._last_ops = LastOps(self.graph, inputs)

    def precise(self, model: FloatModel | None = None) -> list[Array]:
        """The outputs in high precision. Raises `Unsupported` for an op that the reference lacks."""
        return [spread.precise for spread in self.spreads(model or FloatModel())]

    def spreads(self, model: FloatModel) -> list[Spread]:
        """The spread of each output, under the strictest reading of the model."""
        return self._runs(self._readings(model)[0]).spreads

    def first_look(self, outputs: AskedOutputs, model: FloatModel) -> Assessment:
        """An answer from the runs so far, with no tipping. An output that fails may still pass `judge`."""
        with np.errstate(all="ignore"):
            runs = self._runs(self._readings(model)[-1])
            return assessment_of(runs.judge(outputs), runs.spreads)

    def first_ratios(self, outputs: AskedOutputs, model: FloatModel) -> list[float]:
        """For each output, its largest error over its limit at a first look."""
        with np.errstate(all="ignore"):
            return [output.ratio for output in self._runs(self._readings(model)[-1]).judge(outputs)]

    def judge(
        self,
        outputs: AskedOutputs,
        model: FloatModel,
        *,
        with_proofs: bool = False,
        stops_early: bool = False,
    ) -> Assessment:
        """The outputs may be of other element types than the program's.

        With `stops_early`, no more runs are made once the first ones show that they cannot prove a pass.
        """
        shapes = [value.type.shape for value in self.graph.main.returns]
        if len(outputs) != len(shapes) or any(
            array is not None and array.shape != shape for array, shape in zip(outputs, shapes, strict=True)
        ):
            return Assessment(Rounding.BEYOND, np.inf, reason="the count or the shapes of the outputs differ")
        try:
            with np.errstate(all="ignore"):
                return self._judge(outputs, model, with_proofs, stops_early)
        except Unsupported as error:
            return Assessment.of_error(error)

    def _judge(
        self, outputs: AskedOutputs, model: FloatModel, with_proofs: bool, stops_early: bool
    ) -> Assessment:
        readings = self._readings(model)
        for reading in readings:
            judged = self._runs(reading).judge(outputs)
            if stops_early and reading is readings[0] and any(map(_cannot_pass_sharply, judged)):
                return Assessment(Rounding.UNKNOWN, is_cut_short=True)
            judged, spreads = self._with_more_runs(outputs, reading, reading is readings[-1], judged)
            found = assessment_of(judged, spreads)
            if found.rounding is Rounding.WITHIN or not any(output.exceeds for output in judged):
                break
        if found.rounding is Rounding.WITHIN and reading is not readings[0] and reading.factor_digits:
            found = replace(found, needs=model.factor_format)
        if found.rounding is Rounding.BEYOND and self._truncation_may_explain(outputs, model):
            found = found.in_doubt("it is as far off as products whose factors are cut off to TF32 would be")
        if found.rounding is Rounding.BEYOND and not model.is_declared:
            found = self._unless_coarse_factors_explain(found, outputs, model)
        return replace(found, proofs=self._proofs(outputs, model, judged, spreads)) if with_proofs else found

    def _readings(self, model: FloatModel) -> list[FloatModel]:
        """The strictest reading of the model, and then the model itself if that allows this program more."""
        strict = replace(model, factor_digits=None, longest_narrow_chain=CALIBRATION.short_chain)
        if self._rounds_factors(model):
            loose = model
        elif any(map(_is_narrow_sum, self.graph.walk())):
            loose = replace(model, factor_digits=None)
        else:
            return [strict]
        return [strict, loose] if self._tries_strictest else [loose]

    def _rounds_factors(self, model: FloatModel) -> bool:
        strict = replace(model, factor_digits=None)
        return any(
            definition(op).is_contraction and factor_digits(op, model) != factor_digits(op, strict)
            for op in self.graph.walk()
        )

    def _runs(self, model: FloatModel) -> NoisyRuns:
        if model not in self._runs_by_model:
            self._runs_by_model[model] = NoisyRuns(self.graph, self.inputs, model, self.max_steps)
        return self._runs_by_model[model]

    def _with_more_runs(
        self, outputs: AskedOutputs, model: FloatModel, is_loosest: bool, judged: list[JudgedOutput]
    ) -> tuple[list[JudgedOutput], list[Spread]]:
        """Improves on `judged`, which is what the first runs say."""
        runs = self._runs(model)
        for _ in range(_ROUNDS_OF_FORCED_CHOICES):
            if (forced := runs.forced_choices(outputs)) is None:
                break
            runs = NoisyRuns(self.graph, self.inputs, model, self.max_steps, forced)
            judged = runs.judge(outputs)
        is_hopeless = any(output.is_far for output in judged) and not (is_loosest and runs.may_jump)
        if any(output.ratio > 1 for output in judged) and not is_hopeless:
            runs.extend()
            judged = runs.judge(outputs)
        if any(output.exceeds for output in judged) and not is_hopeless:
            judged = runs.judge_with_tipping(outputs, judged)
        asked = {at: array for at, array in enumerate(outputs) if array is not None}
        wide = {at: array for at, array in asked.items() if is_only_wide(judged[at], runs.spreads[at], array)}
        for at in self._reproduced(wide, model):
            judged[at] = replace(judged[at], unknown=np.broadcast_to(False, wide[at].shape))
        for at, array in asked.items():
            judged[at] = self._last_ops.sharpened(at, judged[at], runs.spreads[at], array, model)
        return judged, runs.spreads

    def _truncation_may_explain(self, outputs: AskedOutputs, model: FloatModel) -> bool:
        """Any of the products may truncate its factors. Such errors add up, and noise does not show that."""
        if model.factor_digits != TF32_DIGITS or not self._rounds_factors(model):
            return False
        truncated = with_truncated_factors(model).outputs(self.graph, self.inputs)
        if truncated is None:
            return False
        moved = list(map(_moved_towards, outputs, self.precise(model), truncated))
        judged, spreads = self._with_more_runs(moved, model, True, self._runs(model).judge(moved))
        return assessment_of(judged, spreads).rounding is not Rounding.BEYOND

    def _unless_coarse_factors_explain(
        self, found: Assessment, outputs: AskedOutputs, model: FloatModel
    ) -> Assessment:
        """A backend that declares no arithmetic may round factors as an accelerator does."""
        for coarse in model.with_coarser_factors():
            if self._rounds_factors(coarse) and self.judge(outputs, coarse).rounding is not Rounding.BEYOND:
                return found.in_doubt(coarse.undeclared_reason, needs=coarse.factor_format)
        return found

    def _proofs(
        self, outputs: AskedOutputs, model: FloatModel, judged: list[JudgedOutput], spreads: list[Spread]
    ) -> tuple[OutputProof, ...]:
        proofs, unproved = [OutputProof()] * len(outputs), {}
        for at, array in enumerate(outputs):
            if array is not None:
                proofs[at] = proof_of(spreads[at], array, judged[at].ratio, judged[at].sharpness)
                if not (proofs[at].is_reproduced or proofs[at].is_sharp):
                    unproved[at] = array
        for at in self._reproduced(unproved, model):
            proofs[at] = replace(proofs[at], is_reproduced=True)
        return tuple(proofs)

    def _reproduced(self, outputs: Mapping[int, Array], model: FloatModel) -> set[int]:
        """The outputs that a lawful emulation gives exactly. They pass however wide their envelope is."""
        if not outputs or estimate_work(self.graph) > _MOST_WORK_TO_EMULATE:
            return set()
        left = set(outputs)
        for emulation in emulations_for(self.graph, model.partial_sums):
            if left and emulation.is_rounding and (given := emulation.outputs(self.graph, self.inputs)):
                left = {at for at in left if distance(outputs[at], given[at]).any()}
        return outputs.keys() - left


def _moved_towards(output: Array | None, precise: Array, truncated: Array) -> Array | None:
    """The output with as much of its error taken away as lies between the precise and the truncated value."""
    if output is None or element_of(output.dtype).kind != "float":
        return output
    error, shift = widen(output) - widen(precise), widen(truncated) - widen(precise)
    explained = np.clip(error, np.minimum(shift, 0), np.maximum(shift, 0))
    return narrow(widen(output) - np.where(np.isfinite(explained), explained, 0), element_of(output.dtype))


def _is_narrow_sum(op: Op) -> bool:
    if not definition(op).is_reduction:
        return False
    element = op.results[0].type.element
    return (
        element.is_inexact and element.bits < 32 and any(inner.kind == "add" for inner in op.regions[0].ops)
    )


def _cannot_pass_sharply(judged: JudgedOutput) -> bool:
    return judged.is_far or bool(judged.unknown.any()) or judged.sharpness > CALIBRATION.sharp_error
