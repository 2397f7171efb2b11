"""Outputs of which more is known than their envelope says, thanks to the op that makes them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xladiff.base.compare.tolerance import Rounding
from xladiff.base.values.types import Array
from xladiff.ir.editing import backward_slice, pruned
from xladiff.ir.graph import Graph, Op
from xladiff.ops.float_model import FloatModel
from xladiff.ops.precision import format_of, narrow, widen
from xladiff.ops.registry import definition
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.classifier import classify
from xladiff.oracle.envelope.assessment import JudgedOutput
from xladiff.oracle.envelope.spread import Spread
from xladiff.oracle.evaluation.evaluator import evaluate
from xladiff.oracle.single_op.context import OpContext, computes


class LastOps:
    def __init__(self, graph: Graph, inputs: Sequence[Array]) -> None:
        self._graph, self._inputs = graph, inputs
        self._makers = {value: op for op in graph.main.ops for value in op.results}

    def sharpened(
        self, at: int, judged: JudgedOutput, spread: Spread, found: Array | None, model: FloatModel
    ) -> JudgedOutput:
        op = self._makers.get(self._graph.main.returns[at])
        if found is None or op is None or not definition(op).is_elementwise or judged.beyond.any():
            return judged
        if found.dtype != spread.element.dtype or spread.element.kind != "float" or not spread.rounds:
            return judged
        if self._stands_alone(op):
            beyond, ratio = self._by_its_bound(op, found, model)
        elif _narrows(op) and spread.is_biased(found):
            beyond, ratio = widen(found) != widen(narrow(spread.precise, spread.element)), np.inf
        else:
            return judged
        if not beyond.any():
            return judged
        index = tuple(map(int, np.unravel_index(beyond.argmax(), beyond.shape)))
        # The limit of one op is no measurement, so it has no borderline.
        ratio = ratio if ratio > CALIBRATION.borderline_ratio else np.inf
        return replace(judged, beyond=beyond, ratio=ratio, index=index, misses_finite=True)

    def _stands_alone(self, op: Op) -> bool:
        """Whether it is the only op that computes on the way to its result."""
        pending, seen = [op], {op}
        while pending:
            feeders = {
                self._makers[value] for value in pending.pop().operands if value in self._makers
            } - seen
            if any(map(computes, feeders)):
                return False
            pending += feeders
            seen |= feeders
        return computes(op)

    def _by_its_bound(self, op: Op, found: Array, model: FloatModel) -> tuple[Array, float]:
        ops = backward_slice(self._graph.main, op.result)
        graph = pruned(replace(self._graph, main=replace(self._graph.main, ops=ops, returns=op.results)))
        values = evaluate(graph, self._inputs, track_freedoms=False).values
        answer = classify(op, [found], OpContext(graph, model, values, self._makers))
        if answer.rounding is not Rounding.BEYOND or answer.judged is None or not answer.judged.results:
            return np.zeros((), bool), 0.0
        return answer.judged.results[0].beyond, answer.ratio


def _narrows(op: Op) -> bool:
    source = op.operands[0].type.element
    return (
        op.kind == "convert"
        and source.kind == "float"
        and format_of(source).digits > format_of(op.result.type.element).digits
    )
