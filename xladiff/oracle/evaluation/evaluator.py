"""Evaluation by the spec: each op rounded once to its type, with the freedoms of each element."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xladiff.base import ANY_NAN, Array, mismatch_mask
from xladiff.ir import Graph, Op, Value
from xladiff.ops import NONE, Mask, SpecFreedom, compact, freedoms_in, joined, union
from xladiff.oracle.evaluation.dependence import result_masks
from xladiff.oracle.evaluation.op_evaluator import Intercept, OpEvaluator, compute
from xladiff.oracle.evaluation.walker import Budget, Walker, check_inputs


@dataclass(frozen=True)
class Evaluation:
    outputs: tuple[Array, ...]
    values: Mapping[Value, Array]  # the arguments and top-level results of main, if they were kept
    freedoms: Mapping[Op, frozenset[SpecFreedom]]  # a top-level op also has those of the ops that it runs
    masks: tuple[Mask, ...]

    def taken(self, output: int, *freedoms: SpecFreedom) -> Array:
        """The elements of an output that depend on one of these freedoms, or on any if none is named."""
        bits = np.uint16(sum(int(freedom.bit) for freedom in freedoms or SpecFreedom))
        return np.broadcast_to(self.masks[output] & bits != 0, self.outputs[output].shape)

    def freedoms_at(self, output: int, where: Array | None = None) -> frozenset[SpecFreedom]:
        """The freedoms that an output depends on, at the elements `where` or at any."""
        mask = np.broadcast_to(self.masks[output], self.outputs[output].shape)
        return freedoms_in(mask if where is None else mask[where])

    def contradicted(self, output: int, actual: Array, *ignored: SpecFreedom) -> Array:
        """The elements that the spec fixes and `actual` gets wrong. A NaN's payload is never fixed."""
        excused = self.taken(output, *(freedom for freedom in SpecFreedom if freedom not in ignored))
        return np.asarray(mismatch_mask(actual, self.outputs[output], ANY_NAN) & ~excused)


def evaluate(
    graph: Graph,
    inputs: Sequence[Array],
    *,
    intercept: Intercept | None = None,
    max_steps: int | None = 400_000,
    keep_values: bool = True,
    track_freedoms: bool = True,
) -> Evaluation:
    """Run `main`. The arrays that come back may share memory with the inputs and with each other.

    `intercept` stands between every op and its rule. In the scalar region of a reduction, a scatter, a
    sort or a map it sees whole arrays, one element for each application of the region; a plain sum or
    maximum does not run its region. Without `track_freedoms`, it computes only the values, which is faster.
    """
    main = graph.main
    check_inputs(main, inputs)
    evaluator = OpEvaluator(
        graph.functions, track_freedoms=track_freedoms, budget=Budget(max_steps), intercept=intercept
    )
    walker = _SpecWalker(evaluator, frozenset(main.ops), keep_values)
    with np.errstate(all="ignore"):
        results = walker.run(main, [_MaskedArray(array, NONE) for array in inputs], {})
    values = dict(zip(main.arguments, inputs, strict=True)) | walker.values if keep_values else {}
    outputs = tuple(np.asarray(cell.array, order="C") for cell in results)
    return Evaluation(outputs, values, walker.freedoms, tuple(cell.mask for cell in results))


def outputs_of(
    graph: Graph, inputs: Sequence[Array], intercept: Intercept | None = None, max_steps: int | None = 400_000
) -> tuple[Array, ...]:
    """Like `evaluate`, but quicker, for a caller that wants nothing but the outputs."""
    return evaluate(
        graph, inputs, intercept=intercept, max_steps=max_steps, keep_values=False, track_freedoms=False
    ).outputs


class _MaskedArray(NamedTuple):
    array: Array
    mask: Mask


class _SpecWalker(Walker[_MaskedArray]):
    _outermost: Op

    def __init__(self, evaluator: OpEvaluator, top_level: frozenset[Op], keep_values: bool) -> None:
        super().__init__(evaluator.functions, evaluator.budget)
        self._evaluator, self._top_level, self._keep_values = evaluator, top_level, keep_values
        self.values: dict[Value, Array] = {}
        self.freedoms: dict[Op, frozenset[SpecFreedom]] = {}

    def array(self, cell: _MaskedArray) -> Array:
        return cell.array

    def decided_by(self, results: list[_MaskedArray], decision: _MaskedArray) -> list[_MaskedArray]:
        if decision.mask is NONE:
            return results
        return [
            _MaskedArray(cell.array, compact(joined([cell.mask, union(decision.mask)]))) for cell in results
        ]

    def execute(
        self, op: Op, operands: list[_MaskedArray], scope: dict[Value, _MaskedArray]
    ) -> list[_MaskedArray]:
        if op in self._top_level:
            self._outermost = op
        if self._evaluator.intercept is None:
            results = super().execute(op, operands, scope)
        else:
            results = self._intercepted(self._evaluator.intercept, op, operands, scope)
        if self._keep_values and op in self._top_level:
            self.values.update(zip(op.results, (cell.array for cell in results), strict=True))
        return results

    def _intercepted(
        self, intercept: Intercept, op: Op, operands: list[_MaskedArray], scope: dict[Value, _MaskedArray]
    ) -> list[_MaskedArray]:
        execute, masks = super().execute, [joined(union(cell.mask) for cell in operands)] * len(op.results)

        def run(arrays: Sequence[Array]) -> list[Array]:
            results = execute(
                op,
                [_MaskedArray(array, cell.mask) for array, cell in zip(arrays, operands, strict=True)],
                scope,
            )
            masks[:] = [cell.mask for cell in results]
            return [cell.array for cell in results]

        arrays = intercept(op, [cell.array for cell in operands], run)
        return [_MaskedArray(np.asarray(array), mask) for array, mask in zip(arrays, masks, strict=True)]

    def apply(
        self, op: Op, operands: list[_MaskedArray], outer: Mapping[Value, _MaskedArray]
    ) -> list[_MaskedArray]:
        step = self._evaluator.step(op, {value: cell.array for value, cell in outer.items()})
        arrays = [cell.array for cell in operands]
        results = compute(step, arrays)
        if not self._evaluator.track_freedoms:
            return [_MaskedArray(array, NONE) for array in results]
        if step.masks and (taken := freedoms_in(joined(map(union, step.masks.values())))):
            for credited in (op, self._outermost):
                self.freedoms[credited] = self.freedoms.get(credited, frozenset()) | taken
        masks = result_masks(
            step, arrays, [cell.mask for cell in operands], [cell.mask for cell in outer.values()]
        )
        return list(map(_MaskedArray, results, masks))
