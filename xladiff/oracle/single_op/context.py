"""An op among the ops that feed it.

A compiler may compute an operand anew inside the op that reads it, unrounded or by another formula.
The op then does not get the value that was exposed, and yet it is right.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from xladiff.base import Array, Unsupported, identical
from xladiff.ir import Block, Graph, Op, Value, captured, pruned, uses
from xladiff.ops import (
    NONE,
    FloatModel,
    SpecFreedom,
    Step,
    at_least_single,
    canonical_op,
    definition,
    format_of,
    joined,
    marked,
    monoids,
    spacing,
    widen,
)
from xladiff.oracle.evaluation.dependence import result_masks
from xladiff.oracle.evaluation.op_evaluator import OpEvaluator, compute
from xladiff.oracle.single_op.bounds import Bound, op_bounds
from xladiff.oracle.single_op.judgement import OpJudgement, judge_op

_DEPTHS = (0, 1, 2, 4, 8)
_DEPTHS_FOR_A_PRODUCT = (0, 1, 2)  # a product reads each operand many times, so little is fused into it
_MOST_FEEDERS = 64
_LEAST_LARGE_FACTOR = 1 << 18  # elements


@dataclass(frozen=True)
class _Estimate:
    """What an op may have got as an operand."""

    value: Array
    slack: Array | None = None  # how far from that value it may be
    open: Array | None = None  # the elements that may be anything


@dataclass(frozen=True)
class Rejudged:
    """An op judged on operands that were computed anew by the ops that feed it."""

    depth: int
    feeders: Sequence[Op]
    operands: Sequence[Array]  # with none of the feeders' roundings
    beyond: Sequence[Array] = ()  # for each result, the elements that those roundings do not explain
    ratio: float = 0.0


@dataclass(frozen=True)
class OpContext:
    """The values around an op, and the ops that made them."""

    graph: Graph
    model: FloatModel
    values: Mapping[Value, Array]
    producers: Mapping[Value, Op]
    hidden: Collection[Value] = ()  # values that the backend did not show, so the reference stands in
    faulty: Collection[Op] = ()  # ops found wrong, whose results are taken as they were exposed

    def judge(self, op: Op, results: Sequence[Array], operands: Sequence[Array] | None = None) -> OpJudgement:
        """Judges the op on its exposed operands, or else on these estimates of them."""
        given = self.operands(op) if operands is None else operands
        slack = None if operands is None else [None] * len(operands)
        return judge_op(op, given, results, self.model, self.graph.functions, slack, self._outer(op))

    def reads_only_arguments(self, op: Op) -> bool:
        """If so, no compiler can have merged the op with another, or split it over devices."""
        return self.graph.devices == 1 and all(value in self.graph.main.arguments for value in op.operands)

    def harmless_error(self, op: Op) -> float:
        """An absolute error beyond the op's bound, which its readers do not mind.

        CHLO's own formula for lgamma is a difference of terms near 1, and log-densities only add its result.
        """
        traits = definition(canonical_op(op))
        if traits.kind != "chlo.lgamma" or not self._is_only_added(op):
            return 0
        return traits.ulps * format_of(at_least_single(op.result.type.element)).roundoff

    def _is_only_added(self, op: Op) -> bool:
        """Whether its result goes only into sums and exponentials, where its absolute error alone counts."""
        copies, returned = set(op.results), set(self.graph.main.returns)
        for reader in self.graph.main.walk():
            returned.update(*(region.returns for region in reader.regions))
            if copies.isdisjoint(reader.operands) or _adds(reader):
                continue
            copies.update(reader.results)
            if computes(reader) and reader.kind not in ("convert", "multiply", "negate"):
                return False
        return copies.isdisjoint(returned)

    def excerpt(self, op: Op, depth: int) -> tuple[Graph, tuple[Array, ...]]:
        """The op with those that feed it, as a program with its inputs."""
        ops = (*self.feeders(op, depth), op)
        made = {value for each in ops for value in each.results}
        given = tuple(dict.fromkeys(value for each in ops for value in uses(each) if value not in made))
        graph = pruned(replace(self.graph, main=Block(given, ops, op.results), signatures={}))
        return graph, tuple(self.values[value] for value in given)

    def is_plainly_right(self, op: Op, results: Sequence[Array]) -> bool:
        """Most ops have the very bits of the spec's result, which is far quicker to see than a bound."""
        traits = definition(op)
        if not (traits.only_copies or traits.is_elementwise) or traits.ulps or op.kind == "divide":
            return False
        try:
            return identical(results, self.by_spec(op))
        except Unsupported:
            return False

    def by_spec(self, op: Op) -> list[Array]:
        return compute(self.step(op), self.operands(op))

    def step(self, op: Op) -> Step:
        return OpEvaluator(self.graph.functions).step(op, self._outer(op))

    def operands(self, op: Op) -> list[Array]:
        return [self.values[value] for value in op.operands]

    def bounds(
        self, op: Op, operands: Sequence[Array] | None = None, slack: Sequence[Array | None] | None = None
    ) -> list[Bound]:
        given = self.operands(op) if operands is None else operands
        return op_bounds(op, given, self.model, self.graph.functions, slack, self._outer(op))

    def feeders(self, op: Op, depth: int, skips_large: bool = False) -> list[Op]:
        """The ops that feed it through at most that many others that compute, in program order."""
        reached: dict[Op, int] = {}

        def visit(reader: Op, left: int) -> None:
            for value in (*reader.operands, *captured(reader)):
                feeder = self.producers.get(value)
                if feeder is None or feeder in self.faulty or not _can_be_recomputed(feeder):
                    continue
                if skips_large and value not in self.hidden and _is_large_product(feeder):
                    continue
                rest = left - (value not in self.hidden and computes(feeder))
                if rest > reached.get(feeder, -1) and len(reached) < _MOST_FEEDERS:
                    visit(feeder, rest)
                    reached[feeder] = rest

        visit(op, depth)
        return _in_order(reached, self.producers)

    def rejudged(self, op: Op, results: Sequence[Array]) -> Iterator[Rejudged]:
        """Judges the op again with more and more of its feeders computed anew.

        A large product takes long to compute again, and is nearly always read as it was exposed, but for its
        last rounding. Not always: a GPU may add up its partial sums anew for each reader.
        """
        yield from self._rejudged(op, results, skips_large=True)
        if any(map(_is_large_product, self.feeders(op, _DEPTHS[-1]))):
            yield from self._rejudged(op, results, skips_large=False)

    def _rejudged(self, op: Op, results: Sequence[Array], skips_large: bool) -> Iterator[Rejudged]:
        before: list[Op] | None = None
        tried: list[list[_Estimate]] = []
        for depth in _DEPTHS_FOR_A_PRODUCT if definition(op).is_contraction else _DEPTHS:
            feeders = self.feeders(op, depth, skips_large)
            if feeders == before:
                return
            before, operands = feeders, self._estimates(op, feeders)
            # In narrow floats, summed bounds soon grow large enough to hide a fault. So past the nearest
            # feeders, an operand's slack is only the change that leaving out their roundings really makes.
            if depth > 1 and any(map(is_narrow, (*feeders, op))):
                operands = [
                    _with_slack_of_changes(new, old) for new, *old in zip(operands, *tried, strict=True)
                ]
            tried.append(operands)
            arrays, slack = [each.value for each in operands], [each.slack for each in operands]
            found = judge_op(op, arrays, results, self.model, self.graph.functions, slack, self._outer(op))
            undecided = self._undecided_elements(op, operands)
            beyond = [mask if undecided is None else mask & ~undecided for mask in found.beyond]
            if beyond:
                yield Rejudged(depth, feeders, arrays, beyond, found.ratio)

    def unrounded(self, op: Op, depth: int) -> Rejudged:
        """Only the op's operands with no rounding in its feeders, which is far quicker than judging it."""
        feeders = self.feeders(op, depth)
        evaluator, known = OpEvaluator(self.graph.functions, precise=True), dict[Value, Array]()
        for feeder in _without_constants(feeders):
            given = [known.get(value, self.values[value]) for value in feeder.operands]
            results = compute(evaluator.step(feeder, self._outer(feeder)), given)
            known.update(zip(feeder.results, results, strict=True))
        return Rejudged(depth, feeders, [known.get(value, self.values[value]) for value in op.operands])

    def _estimates(self, op: Op, feeders: Sequence[Op]) -> list[_Estimate]:
        known: dict[Value, _Estimate] = {}

        def operands_of(reader: Op) -> list[_Estimate]:
            return [known.get(value) or self._as_exposed(value) for value in reader.operands]

        for feeder in _without_constants(feeders):
            given = operands_of(feeder)
            undecided = self._undecided_elements(feeder, given)
            bounds = self.bounds(feeder, [each.value for each in given], [each.slack for each in given])
            for value, bound in zip(feeder.results, bounds, strict=True):
                error = bound.bound + self.harmless_error(feeder)
                slack = error if bound.element.is_inexact and error.any() else None
                known[value] = _Estimate(
                    bound.value, slack, bound.open if undecided is None else bound.open | undecided
                )
        return operands_of(op)

    def _undecided_elements(self, op: Op, operands: Sequence[_Estimate]) -> Array | None:
        """The elements of the result that depend on a comparison which is too close to call.

        A sum of floats has too many terms to be excused for one of them.
        """
        masks = [NONE if each.open is None else marked(SpecFreedom.OPEN, each.open) for each in operands]
        if not any(mask.any() for mask in masks):
            return None
        if definition(canonical_op(op)).is_elementwise:
            return np.asarray(joined(masks) != 0)
        if computes(op) and any(value.type.element.is_inexact for value in op.operands):
            return None
        inherited = result_masks(self.step(op), [each.value for each in operands], masks, ())
        return np.asarray(inherited[0] != 0) if len(inherited) == 1 else None

    def _as_exposed(self, value: Value) -> _Estimate:
        """Half a ULP of slack, since a rewritten formula is right for operands that are off by that."""
        array, element, producer = self.values[value], value.type.element, self.producers.get(value)
        if not element.is_inexact or (element.bits < 32 and producer is None):
            return _Estimate(array)
        return _Estimate(array, np.where(array == 0, 0, spacing(widen(array), element) / 2))

    def _outer(self, op: Op) -> dict[Value, Array]:
        return {value: self.values[value] for value in captured(op)}


def computes(op: Op) -> bool:
    return not definition(canonical_op(op)).only_copies


def is_narrow(op: Op) -> bool:
    return any(v.type.element.is_inexact and v.type.element.bits < 32 for v in op.operands + op.results)


def _adds(op: Op) -> bool:
    if op.kind == "reduce":
        return monoids(op.regions[0]) == ["add"]
    return op.kind in ("add", "subtract", "exponential")


def _can_be_recomputed(op: Op) -> bool:
    """The results of a loop, a branch or an unknown call are taken as given."""
    return not definition(op).is_control and bool(definition(canonical_op(op)).kind)


def _without_constants(ops: Sequence[Op]) -> list[Op]:
    return [op for op in ops if op.literal is None]


def _is_large_product(op: Op) -> bool:
    return definition(op).is_contraction and any(v.type.size >= _LEAST_LARGE_FACTOR for v in op.operands)


def _in_order(ops: Collection[Op], producers: Mapping[Value, Op]) -> list[Op]:
    ordered: dict[Op, None] = {}

    def place(op: Op | None) -> None:
        if op is not None and op in ops and op not in ordered:
            for value in (*op.operands, *captured(op)):
                place(producers.get(value))
            ordered[op] = None

    for op in ops:
        place(op)
    return list(ordered)


def _with_slack_of_changes(new: _Estimate, others: Sequence[_Estimate]) -> _Estimate:
    if new.slack is None:
        return new
    moves = (np.abs(widen(new.value) - widen(other.value)) for other in others)
    least = others[0].slack
    return replace(new, slack=reduce(np.fmax, moves) + (0 if least is None else least))
