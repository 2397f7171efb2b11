"""A precise evaluation and several that round differently, in step with each other.

All of them make the same choices, so that they differ by rounding alone. The precise one chooses, unless
the first of the others is told to lead.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from xladiff.base.values.types import Array
from xladiff.ir.graph import Graph, Op, Value
from xladiff.ops.combining import windows
from xladiff.ops.combining.combiners import keeps_second, may_round
from xladiff.ops.combining.scatter import scatter_targets
from xladiff.ops.elementwise.conversions import is_quantizing
from xladiff.ops.float_model import FloatModel
from xladiff.ops.freedoms import NONE, Mask, SpecFreedom, compact, joined, union
from xladiff.ops.precision import flushed, widen
from xladiff.ops.registry import definition
from xladiff.ops.step import Step
from xladiff.oracle.envelope import choices
from xladiff.oracle.envelope.noise import NoiseSettings, deviation, overflowed, perturbed
from xladiff.oracle.evaluation.calculator import Calculator, compute, compute_each
from xladiff.oracle.evaluation.dependence import copied_labels, is_copy, result_masks
from xladiff.oracle.evaluation.walker import Budget, Walker

_UNFIXED = SpecFreedom.OPEN.bit | SpecFreedom.LOOSER_IN_XLA.bit
_UNLABELLED = np.array(-1)
_Rule = Callable[[Sequence[Step], Sequence[Sequence[Array]]], list[list[Array]]]


class EnsembleValue(NamedTuple):
    precise: Array
    others: tuple[Array, ...] | None = None  # None where no rounding came before
    mask: Mask = NONE  # of what the spec leaves open
    labels: Array | None = None  # for an index that a choice made, which one; -1 for other elements

    def of(self, run: int) -> Array:
        return self.precise if self.others is None else self.others[run]


@dataclass
class EnsembleState:
    """What steers an evaluation, and what it met."""

    led: bool = False
    has_range: bool = True  # whether values overflow as their types do
    forced: choices.ForcedChoices | None = None
    # The positions that each op with forced choices chose, by the label of its first result element.
    positions: dict[int, Array] = field(default_factory=dict)
    settled: dict[int, Array] = field(default_factory=dict)  # the ops whose choices all went as forced
    has_choices: bool = False  # whether anything jumps with a value that was rounded
    overflows: bool = False


class Ensemble(Walker[EnsembleValue]):
    def __init__(
        self,
        graph: Graph,
        model: FloatModel,
        runs: Sequence[NoiseSettings],
        state: EnsembleState,
        budget: Budget,
    ) -> None:
        super().__init__(graph.functions, budget)
        self._main, self._model, self._runs, self._state = graph.main, model, runs, state
        self._plain = Calculator(graph.functions, precise=True, budget=budget)
        self._measuring = replace(self._plain, model=model)
        self._site = self._next_label = 0

    def outputs(self, inputs: Sequence[Array]) -> list[EnsembleValue]:
        with np.errstate(all="ignore"):
            return self.run(self._main, list(map(EnsembleValue, inputs)), {})

    def array(self, cell: EnsembleValue) -> Array:
        return cell.precise

    def decided_by(self, results: list[EnsembleValue], decision: EnsembleValue) -> list[EnsembleValue]:
        if decision.mask is NONE:
            return results
        return [cell._replace(mask=compact(joined([cell.mask, union(decision.mask)]))) for cell in results]

    def apply(
        self, op: Op, operands: list[EnsembleValue], outer: Mapping[Value, EnsembleValue]
    ) -> list[EnsembleValue]:
        self._site += 1
        is_rounding = may_round(op)
        step = (self._measuring if is_rounding else self._plain).step(
            op, {v: cell.precise for v, cell in outer.items()}
        )
        if not definition(op).only_copies and any(run.flushes for run in self._runs):
            operands = list(map(self._with_flushing, operands, op.operands))
        precise = [cell.precise for cell in operands]
        is_noisy = any(cell.others is not None for cell in (*operands, *outer.values()))

        def step_of(run: int) -> Step:
            return self._plain.step(op, {value: cell.of(run) for value, cell in outer.items()})

        if is_noisy and choices.is_choice(op) and (chosen := self._chosen(step, operands)) is not None:
            cells = chosen
        elif is_noisy and _jumps(op):
            self._state.has_choices = True
            results = compute(step, self._deciding(operands))
            cells = [EnsembleValue(result) for result in results]
        else:
            rule = self._rule(step, operands) if is_noisy else compute_each
            (results,), runs = rule([step], [precise]), range(len(self._runs))
            others = (
                rule(list(map(step_of, runs)), [[cell.of(run) for cell in operands] for run in runs])
                if is_noisy
                else None
            )
            cells = self._rounded(step, results, others, is_rounding)
            if any(cell.labels is not None for cell in operands):
                cells = [
                    cell._replace(labels=labels)
                    for cell, labels in zip(cells, _labels(step, operands), strict=True)
                ]
        step.masks = {
            at: np.asarray(mask & _UNFIXED) for at, mask in step.masks.items() if (mask & _UNFIXED).any()
        }
        masks = result_masks(
            step, precise, [cell.mask for cell in operands], [cell.mask for cell in outer.values()]
        )
        return [
            cell if mask is NONE else cell._replace(mask=mask)
            for cell, mask in zip(cells, masks, strict=True)
        ]

    def _with_flushing(self, cell: EnsembleValue, value: Value) -> EnsembleValue:
        if cell.others is not None or (zeroed := flushed(cell.precise, value.type.element)) is cell.precise:
            return cell
        return cell._replace(others=tuple(zeroed if run.flushes else cell.precise for run in self._runs))

    def _deciding(self, operands: Sequence[EnsembleValue]) -> list[Array]:
        return [cell.of(0) if self._state.led else cell.precise for cell in operands]

    def _rule(self, step: Step, operands: Sequence[EnsembleValue]) -> _Rule:
        if step.op.kind != "select_and_scatter":
            return compute_each
        self._state.has_choices |= operands[0].others is not None
        targets = windows.selected_places(step, self._deciding(operands)[0])
        return lambda steps, runs: [
            [windows.scatter_selected(each, targets, *given[1:3])]
            for each, given in zip(steps, runs, strict=True)
        ]

    def _rounded(
        self, step: Step, results: list[Array], others: list[list[Array]] | None, is_rounding: bool
    ) -> list[EnsembleValue]:
        cells = []
        for at, (result, value) in enumerate(zip(results, step.op.results, strict=True)):
            element, size = value.type.element, None
            if not element.is_inexact:
                cells.append(EnsembleValue(result))
                continue
            runs = [each[at] for each in others or ()]
            if is_rounding:
                size = deviation(widen(result), step.limits.get(at), element, self._model.flushes)
                if self._state.has_range and (bounded := overflowed(result, element)) is not result:
                    self._state.overflows, result = True, bounded
                    runs = [overflowed(each, element) for each in runs]
            if is_rounding and (runs or size is not None):
                runs = runs or [result] * len(self._runs)
                for index, run in enumerate(self._runs):
                    runs[index] = perturbed(runs[index], size, element, run, self._site + at * 2**40)
                    if others:
                        others[index][at] = runs[index]  # frees the unperturbed one
            cells.append(EnsembleValue(result, tuple(runs) if runs else None))
        return cells

    def _chosen(self, step: Step, operands: Sequence[EnsembleValue]) -> list[EnsembleValue] | None:
        op, state, first = step.op, self._state, self._next_label
        positions = choices.positions_of(step, self._deciding(operands))
        if positions is None:
            return None
        state.has_choices = True
        precise = [cell.precise for cell in operands]
        noisy = [[cell.of(run) for cell in operands] for run in range(len(self._runs))]
        at, shape = choices.index_result(op), op.results[0].type.shape
        self._next_label += op.results[0].type.size
        if (
            at is not None
            and state.forced is not None
            and (wanted := state.forced.among(first, shape)) is not None
        ):
            positions, is_settled = choices.granted(op, precise, noisy, positions, wanted)
            state.positions[first] = positions
            if is_settled:
                state.settled[first] = positions
        elif first in state.positions and state.positions[first].shape == positions.shape:
            positions = state.positions[first]
        others = [choices.chosen_at(op, each, positions) for each in noisy]
        return [
            EnsembleValue(result, tuple(each[index] for each in others))
            if op.results[index].type.element.is_inexact
            else EnsembleValue(
                result, labels=np.arange(first, self._next_label).reshape(shape) if index == at else None
            )
            for index, result in enumerate(choices.chosen_at(op, precise, positions))
        ]


def _jumps(op: Op) -> bool:
    """Whether its results are constant between the points at which they jump."""
    if op.kind == "convert":
        return is_quantizing(op.result.type.element)
    if op.kind in ("remainder", "chlo.next_after", "select_and_scatter"):
        return False
    has_floats = any(value.type.element.is_inexact for value in op.results)
    return (
        not has_floats
        or op.kind == "reduce_precision"
        or (definition(op).is_discontinuous and op.operands[0].type.element.kind != "complex")
    )


def _labels(step: Step, operands: Sequence[EnsembleValue]) -> Sequence[Array | None]:
    """An index keeps its label as long as it is only copied."""
    op, precise = step.op, [cell.precise for cell in operands]
    labels = [_UNLABELLED if cell.labels is None else cell.labels for cell in operands]
    if op.kind == "select":
        return [np.broadcast_to(np.where(precise[0], labels[1], labels[2]), op.result.type.shape)]
    if not all(value.type.element.is_integer for value in op.results):
        return [None] * len(op.results)
    if op.kind == "convert":
        return [operands[0].labels]
    if op.kind == "scatter" and len(operands) == 3 and keeps_second(op.regions[0]):
        flat, inside = scatter_targets(replace(step, masks={}), precise[1])
        result = np.broadcast_to(labels[0], precise[0].shape).copy()
        result.reshape(-1)[flat[inside]] = np.broadcast_to(labels[2], flat.shape)[inside]
        return [result]
    return copied_labels(step, precise, labels) if is_copy(step) else [None] * len(op.results)
