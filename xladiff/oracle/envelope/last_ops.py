"""Two checks that are sharper than the envelope, and depend on the op that makes an output.

The result of a lone op is held to that op's own bound. A conversion to a narrower type must not err one way.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xladiff.base import Array, Rounding
from xladiff.ir import Graph, Op, backward_slice, producers_in, pruned
from xladiff.ops import FloatModel, definition, format_of, narrow, widen
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.classifier import classify
from xladiff.oracle.distances import index_of_max
from xladiff.oracle.envelope.assessment import JudgedOutput
from xladiff.oracle.envelope.spread import Spread
from xladiff.oracle.evaluation.evaluator import evaluate
from xladiff.oracle.single_op.context import OpContext, computes


class LastOps:
    def __init__(self, graph: Graph, inputs: Sequence[Array]) -> None:
        self._graph, self._inputs = graph, inputs
        self._producers = producers_in(graph.main.ops)

    def sharpened(
        self, at: int, judged: JudgedOutput, spread: Spread, found: Array, model: FloatModel
    ) -> JudgedOutput:
        op = self._producers.get(self._graph.main.returns[at])
        if op is None or not definition(op).is_elementwise or judged.beyond.any():
            return judged
        if found.dtype != spread.element.dtype or spread.element.kind != "float" or not spread.rounds:
            return judged
        if self._is_only_computing_op(op):
            beyond, ratio = self._beyond_own_bound(op, found, model)
        elif _is_narrowing_conversion(op) and spread.is_biased(found):
            beyond, ratio = widen(found) != widen(narrow(spread.precise, spread.element)), np.inf
        else:
            return judged
        if not beyond.any():
            return judged
        # These limits are exact and not measured, so being just past one must not count as borderline.
        ratio = ratio if ratio > CALIBRATION.borderline_ratio else np.inf
        return replace(judged, beyond=beyond, ratio=ratio, index=index_of_max(beyond), misses_finite=True)

    def _is_only_computing_op(self, op: Op) -> bool:
        """Whether all the ops before it only move data."""
        pending, seen = [op], {op}
        while pending:
            operands = pending.pop().operands
            feeders = {self._producers[value] for value in operands if value in self._producers} - seen
            if any(map(computes, feeders)):
                return False
            pending += feeders
            seen |= feeders
        return computes(op)

    def _beyond_own_bound(self, op: Op, found: Array, model: FloatModel) -> tuple[Array, float]:
        ops = backward_slice(self._graph.main, op.result)
        graph = pruned(replace(self._graph, main=replace(self._graph.main, ops=ops, returns=op.results)))
        values = evaluate(graph, self._inputs, track_freedoms=False).values
        answer = classify(op, [found], OpContext(graph, model, values, self._producers))
        if answer.rounding is not Rounding.BEYOND or answer.judged is None or not answer.judged.results:
            return np.zeros((), bool), 0.0
        return answer.judged.results[0].beyond, answer.ratio


def _is_narrowing_conversion(op: Op) -> bool:
    source = op.operands[0].type.element
    if op.kind != "convert" or source.kind != "float":
        return False
    return format_of(source).digits > format_of(op.result.type.element).digits
