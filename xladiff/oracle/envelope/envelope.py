"""Does rounding explain these outputs? A precise run, and a few with noise of each op's rounding size.

The first runs settle most outputs. Only what fails them is given more runs, and then runs that tip close
choices the other way.
"""

from collections.abc import Sequence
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
from xladiff.oracle.envelope.noisy_runs import NoisyRuns
from xladiff.oracle.envelope.spread import Spread, distance
from xladiff.oracle.evaluation.walker import check_inputs

_ROUNDS_OF_WISHES = 3
_MOST_WORK_TO_EMULATE = 2e6


class Envelope:
    """For a graph on one device. It keeps its runs, so that further outputs are judged at little cost."""

    def __init__(self, graph: Graph, inputs: Sequence[Array], max_steps: int | None = None) -> None:
        check_inputs(graph.main, inputs)
        self.graph, self.inputs, self.max_steps = pruned(graph), inputs, max_steps
        self._kept: dict[FloatModel, NoisyRuns] = {}

    def precise(self, model: FloatModel | None = None) -> list[Array]:
        """The outputs in high precision. Raises `Unsupported` for an op that the reference lacks."""
        return [spread.precise for spread in self.spreads(model or FloatModel())]

    def spreads(self, model: FloatModel) -> list[Spread]:
        """Under the strictest reading of the model."""
        return self._runs(self._models(model)[0]).spreads

    def judge(self, outputs: Sequence[Array | None], model: FloatModel) -> Assessment:
        """An output that is None is not judged. The others may be of another element type."""
        types = [value.type for value in self.graph.main.returns]
        if len(outputs) != len(types) or any(
            x is not None and x.shape != t.shape for x, t in zip(outputs, types, strict=True)
        ):
            return Assessment(Rounding.BEYOND, np.inf, reason="the count or the shapes of the outputs differ")
        sharp, *loose = self._models(model)
        try:
            with np.errstate(all="ignore"):
                judged, spreads = self._judge(outputs, sharp, is_last=not loose)
                found = assessment_of(judged, spreads)
                if found.rounding is Rounding.WITHIN or not loose or not any(each.exceeds for each in judged):
                    return found
                found = assessment_of(*self._judge(outputs, loose[0], is_last=True))
        except Unsupported as error:
            return Assessment(Rounding.UNKNOWN, reason=error.message)
        needs = found.rounding is Rounding.WITHIN and loose[0].factor_digits is not None
        return replace(found, needs=model.factor_format if needs else "")

    def _models(self, model: FloatModel) -> list[FloatModel]:
        """The strictest reading of the model, and then the model itself if that allows this program more."""
        ops = list(self.graph.walk())
        sharp = replace(model, factor_digits=None, longest_narrow_chain=CALIBRATION.short_chain)
        coarse = any(
            definition(op).is_contraction and factor_digits(op, model) != factor_digits(op, sharp)
            for op in ops
        )
        chains = any(
            op.kind in ("reduce", "reduce_window", "scatter")
            and op.results[0].type.element.is_inexact
            and op.results[0].type.element.bits < 32
            and any(inner.kind == "add" for inner in op.regions[0].ops)
            for op in ops
        )
        return (
            [sharp, model if coarse else replace(model, factor_digits=None)] if coarse or chains else [sharp]
        )

    def _runs(self, model: FloatModel) -> NoisyRuns:
        if model not in self._kept:
            self._kept[model] = NoisyRuns(self.graph, self.inputs, model, self.max_steps)
        return self._kept[model]

    def _judge(
        self, outputs: Sequence[Array | None], model: FloatModel, is_last: bool
    ) -> tuple[list[JudgedOutput], list[Spread]]:
        runs = self._runs(model)
        for _ in range(_ROUNDS_OF_WISHES):
            wishes = runs.wishes(outputs)
            if wishes is None:
                break
            runs = NoisyRuns(self.graph, self.inputs, model, self.max_steps, wishes)
        judged = runs.judged(outputs)
        is_hopeless = any(each.is_far for each in judged) and not (is_last and runs.may_jump)
        if any(each.ratio > 1 for each in judged) and not is_hopeless:
            runs.extend()
            judged = runs.judged(outputs)
        if any(each.exceeds for each in judged) and not is_hopeless:
            judged = runs.with_alternatives(outputs, judged)
        if any(each.unknown.any() for each in judged) and estimate_work(self.graph) <= _MOST_WORK_TO_EMULATE:
            judged = self._with_emulations(outputs, judged, runs.spreads, model)
        return judged, runs.spreads

    def _with_emulations(
        self,
        outputs: Sequence[Array | None],
        judged: list[JudgedOutput],
        spreads: list[Spread],
        model: FloatModel,
    ) -> list[JudgedOutput]:
        """However wide the envelope is, an output is explained if a lawful evaluation gives all of it."""
        for emulation in emulations_for(self.graph, model.partial_sums):
            doubtful = {
                at: found
                for at, (found, each) in enumerate(zip(outputs, judged, strict=True))
                if found is not None and is_only_wide(each, spreads[at], found)
            }
            if doubtful and emulation.is_rounding and (given := emulation.outputs(self.graph, self.inputs)):
                for at in (at for at, found in doubtful.items() if not distance(found, given[at]).any()):
                    judged[at] = replace(judged[at], unknown=np.broadcast_to(False, given[at].shape))
        return judged
