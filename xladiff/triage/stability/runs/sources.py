"""The elements of an op's operands that one element of its result is made from."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from xladiff.base import Array
from xladiff.ir import main_axis
from xladiff.ops import (
    Role,
    Step,
    definition,
    keeps_second,
    matrices_of,
    scatter_targets,
    terms_of,
    window_at,
)
from xladiff.oracle import copied_labels
from xladiff.triage.stability.runs.arithmetic import role_of
from xladiff.triage.stability.runs.paired_run import Execution


class OperandElements(NamedTuple):
    operand: int
    indices: Array  # flat. Those of a contraction's two operands pair up as the factors of its terms


# Gives the elements that one element comes from, for the number of a result and a flat index in it.
SourcesOf = Callable[[int, int], list[OperandElements]]


class Sources:
    """Finds an element's sources by running the op's data movement on flat indices in place of values."""

    def __init__(self) -> None:
        self._numbers = np.arange(0)

    def _numbered(self, shapes: Sequence[tuple[int, ...]]) -> tuple[list[Array], Array]:
        """Arrays of these shapes that number their elements in one sequence, and where each starts."""
        starts = np.cumsum([0, *(int(np.prod(shape)) for shape in shapes)])
        if len(self._numbers) < starts[-1]:
            self._numbers = np.arange(starts[-1], dtype=np.int32 if starts[-1] < 2**31 else np.int64)
        parts = zip(starts, starts[1:], shapes, strict=False)
        return [self._numbers[start:stop].reshape(shape) for start, stop, shape in parts], starts

    def of_copy(self, step: Step, execution: Execution, indices: Array) -> list[tuple[int, int]]:
        """For each of these elements, the operand and the flat index that it was copied from."""
        count = definition(step.op).operands or len(execution.operands)
        labels, starts = self._numbered([value.type.shape for value in step.op.operands[:count]])
        others = [each.rounded for each in execution.operands[count:]]
        found = copied_labels(step, [*labels, *others], labels)[0].flat[indices]
        operands = np.searchsorted(starts, found, "right") - 1
        return list(zip(operands.tolist(), (found - starts[operands]).tolist(), strict=True))

    def of(self, step: Step, execution: Execution) -> SourcesOf:
        """The sources of the elements of an op that computes, and does not only copy."""
        op, shapes = step.op, [each.rounded.shape for each in execution.operands]
        if role_of(op) is Role.ELEMENTWISE or op.kind == "map":
            return lambda _, index: [
                OperandElements(at, np.array([index if shape else 0])) for at, shape in enumerate(shapes)
            ]
        if role_of(op) is Role.CONTRACTION:
            return self._of_contraction(step, execution)
        numbers = [self._numbered([shape])[0][0] for shape in shapes]
        if op.kind == "scatter":
            return _of_scatter(step, execution)

        def sources(result: int, index: int) -> list[OperandElements]:
            shape = op.results[result].type.shape
            place = tuple(map(int, np.unravel_index(index, shape)))
            if op.kind == "reduce":
                terms = np.moveaxis(terms_of(op, numbers[0]), 0, -1)[place]
                # An integer result, as that of an argmax, depends on the floats that are reduced beside it.
                is_float = op.results[result].type.element.is_inexact
                return [
                    OperandElements(at, terms) for at in ([result] if is_float else range(len(op.results)))
                ]
            if op.kind == "reduce_window":
                window = window_at(op, numbers[0], np.array(-1, numbers[0].dtype), place)
                return [OperandElements(result, window[window >= 0])]
            if op.kind == "sort":
                axis = main_axis(op)
                row = np.moveaxis(numbers[0], axis, -1)[place[:axis] + place[axis + 1 :]]
                return [OperandElements(at, row) for at in range(len(shapes))]
            return [OperandElements(at, _same_batch(each, shape, place)) for at, each in enumerate(numbers)]

        return sources

    def _of_contraction(self, step: Step, execution: Execution) -> SourcesOf:
        # A convolution pads with zeros, so the elements count from 1.
        (_, lhs, rhs), starts = self._numbered([(1,), *(x.rounded.shape for x in execution.operands[:2])])
        found = matrices_of(step.op, lhs, rhs, *(each.rounded for each in execution.operands[2:]))
        pairs = list(found.pairs)
        places, firsts = self._numbered([(*a.shape[:2], b.shape[1]) for a, b in pairs])
        assembled = found.assemble(places)

        def sources(_: int, index: int) -> list[OperandElements]:
            place = int(assembled.flat[index])
            piece = int(np.searchsorted(firsts, place, "right")) - 1
            batch, row, column = np.unravel_index(place - firsts[piece], places[piece].shape)
            a, b = pairs[piece][0][batch, row], pairs[piece][1][batch, column]
            return [OperandElements(0, a[a > 0] - starts[1]), OperandElements(1, b[a > 0] - starts[2])]

        return sources


def _of_scatter(step: Step, execution: Execution) -> SourcesOf:
    count = len(execution.operands) // 2
    targets, inside = scatter_targets(step, execution.operands[count].rounded)

    def sources(result: int, index: int) -> list[OperandElements]:
        old = OperandElements(result, np.array([index]))
        updates = OperandElements(count + 1 + result, np.flatnonzero((targets == index) & inside))
        if not len(updates.indices):
            return [old]
        return [updates] if keeps_second(step.op.regions[0]) else [old, updates]

    return sources


def _same_batch(numbers: Array, shape: tuple[int, ...], place: Sequence[int]) -> Array:
    """A factorization or a solve keeps to one matrix of a batch."""
    batch = max(numbers.ndim - 2, 0)
    is_batched = numbers.shape[:batch] == shape[:batch]
    return np.asarray(numbers[tuple(place[:batch])] if is_batched else numbers).reshape(-1)
