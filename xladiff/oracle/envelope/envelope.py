"""Does rounding explain these outputs? A precise run, and a few with noise of each op's rounding size.

The first runs settle most outputs. Only what fails them is given more runs, and then runs that tip close
choices the other way.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from xladiff.base.compare.tolerance import Rounding
from xladiff.base.errors import Unsupported
from xladiff.base.values.types import Array
from xladiff.ir.editing import pruned
from xladiff.ir.graph import Graph
from xladiff.ops.cost import estimate_work
from xladiff.ops.float_model import FloatModel
from xladiff.ops.linalg.products import factor_digits
from xladiff.ops.registry import definition
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.emulations import emulations_for
from xladiff.oracle.envelope.assessment import Assessment, JudgedOutput, assessment_of, is_only_wide
from xladiff.oracle.envelope.last_ops import LastOps
from xladiff.oracle.envelope.noisy_runs import NoisyRuns
from xladiff.oracle.envelope.output_proof import Standing, standing_of
from xladiff.oracle.envelope.spread import Spread, distance
from xladiff.oracle.evaluation.walker import TooLong, check_inputs

_ROUNDS_OF_FORCED_CHOICES = 3
_MOST_WORK_TO_EMULATE = 2e6


class Envelope:
    """For a graph on one device. It keeps its runs, so that further outputs are judged at little cost."""

    def __init__(
        self,
        graph: Graph,
        inputs: Sequence[Array],
        max_steps: int | None = None,
        tries_strictest: bool = True,
    ) -> None:
        """Without `tries_strictest`, it takes half the time to pass what needs TF32, and does not say so."""
        check_inputs(graph.main, inputs)
        self.graph, self.inputs, self.max_steps = pruned(graph), inputs, max_steps
        self._kept: dict[FloatModel, NoisyRuns] = {}
        self._tries_strictest = tries_strictest
        self._last_ops = LastOps(self.graph, inputs)

    def precise(self, model: FloatModel | None = None) -> list[Array]:
        """The outputs in high precision. Raises `Unsupported` for an op that the reference lacks."""
        return [spread.precise for spread in self.spreads(model or FloatModel())]

    def spreads(self, model: FloatModel) -> list[Spread]:
        """Under the strictest reading of the model."""
        return self._runs(self._models(model)[0]).spreads

    def judge(self, outputs: Sequence[Array | None], model: FloatModel) -> Assessment:
        """An output that is None is not judged. The others may be of another element type."""
        return self._assess(outputs, model)[0]

    def weigh(
        self, outputs: Sequence[Array | None], model: FloatModel, stops_early: bool = False
    ) -> Assessment:
        """Like `judge`, with the standing of each output.

        With `stops_early`, no more runs are made once the first ones show that it cannot pass on these alone.
        """
        found, judged, spreads = self._assess(outputs, model, stops_early)
        with np.errstate(all="ignore"):
            standings = [
                Standing() if array is None else standing_of(spread, array, each.ratio, each.sharpness)
                for spread, array, each in zip(spreads, outputs, judged, strict=False)
            ]
            doubtful = {
                at: array
                for at, (array, each) in enumerate(zip(outputs, standings, strict=False))
                if array is not None and not (each.is_reproduced or each.is_sharp)
            }
            for at in self._emulated({} if found.is_cut_short else doubtful, model):
                standings[at] = replace(standings[at], is_reproduced=True)
        return replace(found, standings=tuple(standings))

    def first_ratios(self, outputs: Sequence[Array | None], model: FloatModel) -> list[float]:
        """For each output, its largest error over its limit as the first runs have it."""
        with np.errstate(all="ignore"):
            return [each.ratio for each in self._runs(self._models(model)[-1]).judged(outputs)]

    def _assess(
        self, outputs: Sequence[Array | None], model: FloatModel, stops_early: bool = False
    ) -> tuple[Assessment, list[JudgedOutput], list[Spread]]:
        types = [value.type for value in self.graph.main.returns]
        if len(outputs) != len(types) or any(
            x is not None and x.shape != t.shape for x, t in zip(outputs, types, strict=True)
        ):
            reason = "the count or the shapes of the outputs differ"
            return Assessment(Rounding.BEYOND, np.inf, reason=reason), [], []
        sharp, *loose = self._models(model)
        try:
            with np.errstate(all="ignore"):
                runs = self._runs(sharp)
                judged = runs.judged(outputs)
                if stops_early and any(map(_is_past_passing, judged)):
                    return Assessment(Rounding.UNKNOWN, is_cut_short=True), [], []
                judged, spreads = self._judge(outputs, sharp, not loose, judged)
                found = assessment_of(judged, spreads)
                if found.rounding is not Rounding.WITHIN and loose and any(each.exceeds for each in judged):
                    judged, spreads = self._judge(
                        outputs, loose[0], True, self._runs(loose[0]).judged(outputs)
                    )
                    found = assessment_of(judged, spreads)
                    needs = found.rounding is Rounding.WITHIN and loose[0].factor_digits is not None
                    found = replace(found, needs=model.factor_format if needs else "")
        except Unsupported as error:
            return (
                Assessment(Rounding.UNKNOWN, reason=error.message, is_cut_short=isinstance(error, TooLong)),
                [],
                [],
            )
        if found.rounding is Rounding.BEYOND and not model.is_declared:
            found = self._unless_factors_explain(found, outputs, model)
        return found, judged, spreads

    def _unless_factors_explain(
        self, found: Assessment, outputs: Sequence[Array | None], model: FloatModel
    ) -> Assessment:
        """A backend that declares no arithmetic may round factors as an accelerator does."""
        for coarse in model.with_coarser_factors():
            if self._rounds_factors(coarse) and self.judge(outputs, coarse).rounding is not Rounding.BEYOND:
                return Assessment(
                    Rounding.UNKNOWN,
                    reason=coarse.undeclared_reason,
                    needs=coarse.factor_format,
                    output=found.output,
                    index=found.index,
                    beyond=tuple(np.broadcast_to(False, mask.shape) for mask in found.beyond),
                    unknown=tuple(map(np.logical_or, found.beyond, found.unknown)),
                    rounds=found.rounds,
                )
        return found

    def _rounds_factors(self, model: FloatModel) -> bool:
        strict = replace(model, factor_digits=None)
        return any(
            definition(op).is_contraction and factor_digits(op, model) != factor_digits(op, strict)
            for op in self.graph.walk()
        )

    def first_look(self, outputs: Sequence[Array | None], model: FloatModel) -> Assessment:
        """From the runs so far, and with no other choices. What it finds beyond may yet pass `judge`."""
        runs = self._runs(self._models(model)[-1])
        with np.errstate(all="ignore"):
            return assessment_of(runs.judged(outputs), runs.spreads)

    def _models(self, model: FloatModel) -> list[FloatModel]:
        """The strictest reading of the model, and then the model itself if that allows this program more."""
        ops = list(self.graph.walk())
        sharp = replace(model, factor_digits=None, longest_narrow_chain=CALIBRATION.short_chain)
        coarse = self._rounds_factors(model)
        chains = any(
            op.kind in ("reduce", "reduce_window", "scatter")
            and op.results[0].type.element.is_inexact
            and op.results[0].type.element.bits < 32
            and any(inner.kind == "add" for inner in op.regions[0].ops)
            for op in ops
        )
        loose = model if coarse else replace(model, factor_digits=None)
        return [sharp] if not (coarse or chains) else [sharp, loose] if self._tries_strictest else [loose]

    def _runs(self, model: FloatModel) -> NoisyRuns:
        if model not in self._kept:
            self._kept[model] = NoisyRuns(self.graph, self.inputs, model, self.max_steps)
        return self._kept[model]

    def _judge(
        self, outputs: Sequence[Array | None], model: FloatModel, is_last: bool, judged: list[JudgedOutput]
    ) -> tuple[list[JudgedOutput], list[Spread]]:
        """`judged` is what the first runs say."""
        runs = self._runs(model)
        for _ in range(_ROUNDS_OF_FORCED_CHOICES):
            if (forced := runs.forced_choices(outputs)) is None:
                break
            runs = NoisyRuns(self.graph, self.inputs, model, self.max_steps, forced)
            judged = runs.judged(outputs)
        is_hopeless = any(each.is_far for each in judged) and not (is_last and runs.may_jump)
        if any(each.ratio > 1 for each in judged) and not is_hopeless:
            runs.extend()
            judged = runs.judged(outputs)
        if any(each.exceeds for each in judged) and not is_hopeless:
            judged = runs.with_alternatives(outputs, judged)
        wide = {
            at: found
            for at, (found, each) in enumerate(zip(outputs, judged, strict=True))
            if found is not None and is_only_wide(each, runs.spreads[at], found)
        }
        for at in self._emulated(wide, model):
            judged[at] = replace(judged[at], unknown=np.broadcast_to(False, wide[at].shape))
        each_output = enumerate(zip(judged, runs.spreads, outputs, strict=True))
        return [self._last_ops.sharpened(at, *each, model) for at, each in each_output], runs.spreads

    def _emulated(self, outputs: Mapping[int, Array], model: FloatModel) -> set[int]:
        """Those of which a lawful evaluation gives every element, however wide their envelope is."""
        left = dict(outputs)
        if left and estimate_work(self.graph) <= _MOST_WORK_TO_EMULATE:
            for emulation in emulations_for(self.graph, model.partial_sums):
                if left and emulation.is_rounding and (given := emulation.outputs(self.graph, self.inputs)):
                    left = {at: found for at, found in left.items() if distance(found, given[at]).any()}
        return outputs.keys() - left.keys()


def _is_past_passing(judged: JudgedOutput) -> bool:
    return judged.is_far or bool(judged.unknown.any()) or judged.sharpness > CALIBRATION.sharp_error
