"""A precise evaluation and several that round differently, in step with each other.

All of them make the same choices, so that they differ by rounding alone. A choice is the outcome of a
comparison, a sort or an argmax. The precise run makes it, unless the state says that the noisy run does.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from xladiff.base import Array
from xladiff.ir import Graph, Op, Value
from xladiff.ops import (
    NONE,
    FloatModel,
    Mask,
    SpecFreedom,
    Step,
    compact,
    definition,
    flushed,
    is_quantizing,
    joined,
    keeps_second,
    may_round,
    scatter_selected,
    scatter_targets,
    selected_places,
    union,
    widen,
)
from xladiff.oracle.envelope import choices
from xladiff.oracle.envelope.noise import NoiseSettings, deviation, overflowed, perturbed
from xladiff.oracle.evaluation.dependence import copied_labels, is_copy, result_masks
from xladiff.oracle.evaluation.op_evaluator import OpEvaluator, compute, compute_each
from xladiff.oracle.evaluation.walker import Budget, Walker

_LEFT_OPEN = SpecFreedom.OPEN.bit | SpecFreedom.LOOSER_IN_XLA.bit
_UNLABELLED = np.array(-1)
_Rule = Callable[[Sequence[Step], Sequence[Sequence[Array]]], list[list[Array]]]


class EnsembleValue(NamedTuple):
    """One value of the program, in all the runs."""

    precise: Array
    noisy: tuple[Array, ...] | None = None  # one for each noisy run; None if nothing was rounded yet
    mask: Mask = NONE  # the elements that the spec leaves open
    labels: Array | None = None  # a number for each element that is an index from a choice, and else -1

    def of(self, run: int) -> Array:
        return self.precise if self.noisy is None else self.noisy[run]


@dataclass
class EnsembleState:
    """The first fields steer an evaluation, and it fills in the others."""

    noisy_run_chooses: bool = False
    overflows_types: bool = True  # whether values overflow as in their types, or have no limit
    forced: choices.ForcedChoices | None = None
    # The positions that each op with forced choices chose, by the label of its first result element.
    positions: dict[int, Array] = field(default_factory=dict)
    granted: dict[int, Array] = field(default_factory=dict)  # the same, where every forced choice was taken
    has_choices: bool = False  # whether any choice depends on a value that was rounded
    overflows: bool = False  # whether any value overflowed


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
        self._plain = OpEvaluator(graph.functions, precise=True, budget=budget)
        self._measuring = replace(self._plain, model=model)
        self._site = self._next_label = 0  # the site counts ops, so that each gets other noise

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
        is_noisy = any(cell.noisy is not None for cell in (*operands, *outer.values()))

        def step_of(run: int) -> Step:
            return self._plain.step(op, {value: cell.of(run) for value, cell in outer.items()})

        if is_noisy and choices.is_choice(op) and (chosen := self._chosen(step, operands)) is not None:
            cells = chosen
        elif is_noisy and _is_piecewise_constant(op):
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
            at: np.asarray(mask & _LEFT_OPEN) for at, mask in step.masks.items() if (mask & _LEFT_OPEN).any()
        }
        masks = result_masks(
            step, precise, [cell.mask for cell in operands], [cell.mask for cell in outer.values()]
        )
        return [
            cell if mask is NONE else cell._replace(mask=mask)
            for cell, mask in zip(cells, masks, strict=True)
        ]

    def _with_flushing(self, cell: EnsembleValue, value: Value) -> EnsembleValue:
        if cell.noisy is not None or (zeroed := flushed(cell.precise, value.type.element)) is cell.precise:
            return cell
        return cell._replace(noisy=tuple(zeroed if run.flushes else cell.precise for run in self._runs))

    def _deciding(self, operands: Sequence[EnsembleValue]) -> list[Array]:
        """The operands in the run that makes the choices."""
        return [cell.of(0) if self._state.noisy_run_chooses else cell.precise for cell in operands]

    def _rule(self, step: Step, operands: Sequence[EnsembleValue]) -> _Rule:
        """What computes the op for several runs. In select_and_scatter they must all select alike."""
        if step.op.kind != "select_and_scatter":
            return compute_each
        self._state.has_choices |= operands[0].noisy is not None
        targets = selected_places(step, self._deciding(operands)[0])
        return lambda steps, runs: [
            [scatter_selected(each, targets, *given[1:3])] for each, given in zip(steps, runs, strict=True)
        ]

    def _rounded(
        self, step: Step, results: list[Array], others: list[list[Array]] | None, is_rounding: bool
    ) -> list[EnsembleValue]:
        """Adds the op's own noise to `others`, which holds the results of each noisy run."""
        cells = []
        for at, (result, value) in enumerate(zip(results, step.op.results, strict=True)):
            element, size = value.type.element, None
            if not element.is_inexact:
                cells.append(EnsembleValue(result))
                continue
            runs = [each[at] for each in others or ()]
            if is_rounding:
                size = deviation(widen(result), step.limits.get(at), element, self._model.flushes)
                if self._state.overflows_types and (bounded := overflowed(result, element)) is not result:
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
        """The results of an argmax, a sort or a top_k, for which all runs pick the same positions."""
        op, state, first = step.op, self._state, self._next_label
        positions = choices.positions_of(step, self._deciding(operands))
        if positions is None:
            return None
        state.has_choices = True
        precise = [cell.precise for cell in operands]
        noisy = [[cell.of(run) for cell in operands] for run in range(len(self._runs))]
        at, shape = choices.index_result(op), op.results[0].type.shape
        self._next_label += op.results[0].type.size
        wanted = state.forced.for_result(first, shape) if state.forced else None
        if at is not None and wanted is not None:
            positions, are_all_granted = choices.with_forced(op, precise, noisy, positions, wanted)
            state.positions[first] = positions
            if are_all_granted:
                state.granted[first] = positions
        elif first in state.positions and state.positions[first].shape == positions.shape:
            positions = state.positions[first]
        others = [choices.chosen_at(op, each, positions) for each in noisy]
        cells = list(map(EnsembleValue, choices.chosen_at(op, precise, positions)))
        for index, value in enumerate(op.results):
            if value.type.element.is_inexact:
                cells[index] = cells[index]._replace(noisy=tuple(run[index] for run in others))
        if at is not None:
            cells[at] = cells[at]._replace(labels=np.arange(first, self._next_label).reshape(shape))
        return cells


def _is_piecewise_constant(op: Op) -> bool:
    if op.kind == "convert":
        return is_quantizing(op.result.type.element)
    if (definition(op).elementwise_op or op).kind in ("remainder", "chlo.next_after", "select_and_scatter"):
        return False
    has_floats = any(value.type.element.is_inexact for value in op.results)
    if not has_floats or op.kind == "reduce_precision":
        return True
    return definition(op).is_discontinuous and op.operands[0].type.element.kind != "complex"


def _labels(step: Step, operands: Sequence[EnsembleValue]) -> Sequence[Array | None]:
    """The labels of the op's results. An index keeps its label as long as it is only copied."""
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
