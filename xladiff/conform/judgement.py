"""What the oracle says of a probe's outputs, with the distances and examples that the table shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from xladiff.base import Array, TensorType, format_bits, format_number, ulp_distance
from xladiff.conform.cell import Example
from xladiff.conform.probe import Probe, testcase_of
from xladiff.model import Status
from xladiff.ops import FloatModel, canonical_op, definition, spacing, widen
from xladiff.oracle import (
    Cause,
    ResultJudgement,
    evaluate,
    judge_op,
    op_bounds,
    operands_by_element,
    right_results,
)
from xladiff.sharding import unsharded

_NOTES = {Cause.NAN_HANDLING: "nan-payload"}  # the other notes are spelled as their causes


@dataclass(frozen=True)
class ProbeFailure:
    probe: Probe
    status: Status
    message: str


@dataclass(frozen=True, eq=False)
class ProbeResult:
    """One result of a probe, as the oracle judged it. Its masks and arrays have the result's shape."""

    probe: Probe
    judgement: ResultJudgement

    @cached_property
    def notes(self) -> dict[str, Array]:
        """The lawful differences other than rounding, each with the elements that have it."""
        noted = self.judgement.noted if self.judgement.unequal.any() else {}
        return {_NOTES.get(cause, str(cause)): mask for cause, mask in noted.items() if mask.any()}

    @cached_property
    def measured(self) -> Array:
        """The elements whose distance counts: they are finite, and no note covers them."""
        judgement = self.judgement
        with np.errstate(invalid="ignore"):
            masks = [np.isfinite(x) for x in (judgement.actual, judgement.right, judgement.bound.value)]
        return np.asarray(reduce(np.logical_and, [*masks, *(~mask for mask in self.notes.values())]))

    @cached_property
    def errors(self) -> Array:
        """The distances from the true value, in ULP. A complex number's ULP is that of its larger part."""
        bound = self.judgement.bound
        with np.errstate(all="ignore"):
            value = widen(bound.value)
            errors = np.abs(widen(self.judgement.actual) - value) / spacing(value, bound.element.part)
            return np.where(self.measured, np.nan_to_num(errors.astype(np.float64)), 0.0)

    @property
    def max_ulp(self) -> int:
        """The largest distance from the correctly rounded result."""
        judgement, element = self.judgement, self.judgement.bound.element
        if not element.is_inexact or not judgement.unequal.any():
            return 0
        counted = self.measured & judgement.unequal
        if element.kind == "complex":
            return int(min(np.ceil(self.errors[counted].max(initial=0)), 2.0**63))
        return int(ulp_distance(judgement.actual[counted], judgement.right[counted]).max(initial=0))

    def example(self, position: int) -> Example:
        """The element at this flat position, with its operands if the op works element by element."""
        index: Any = (*np.unravel_index(position, self.judgement.actual.shape), ...)
        actual, right = self.judgement.actual[index], self.judgement.right[index]
        operands = tuple(
            format_number(x[index]) for x in operands_by_element(self.probe.op, self.probe.operands)
        )
        return Example(operands, *map(format_number, (actual, right)), *map(format_bits, (actual, right)))


def judge(probe: Probe, outputs: Sequence[Array], model: FloatModel) -> list[ProbeResult] | ProbeFailure:
    """A result for each output, or the reason why they cannot be compared."""
    found, wanted = list(map(TensorType.of, outputs)), [value.type for value in probe.op.results]
    if found != wanted:
        listed = (", ".join(map(str, types)) or "nothing" for types in (found, wanted))
        return ProbeFailure(probe, Status.DIFFERS, "it gives {}, but the op returns {}".format(*listed))
    if _only_moves_data(probe):
        results = list(map(ResultJudgement.of_copy, outputs, expected_results(probe, model)))
    else:
        judged = judge_op(probe.op, probe.operands, outputs, model, probe.functions)
        if judged.reason:
            return ProbeFailure(probe, Status.SKIPPED, f"no verdict, since {judged.reason}")
        results = list(judged.results)
    return [ProbeResult(probe, result) for result in results]


def expected_results(probe: Probe, model: FloatModel) -> Sequence[Array]:
    """The correctly rounded results. Raises `Unsupported` if the reference lacks the op."""
    if _only_moves_data(probe):
        testcase = testcase_of([probe])
        return evaluate(unsharded(testcase.graph), testcase.inputs).outputs
    with np.errstate(all="ignore"):
        bounds = op_bounds(canonical_op(probe.op), probe.operands, model, probe.functions)
        return right_results(probe.op, probe.operands, bounds)


def _only_moves_data(probe: Probe) -> bool:
    """The regions of a probe's loop or branch round nothing, and its collective runs on one device."""
    return definition(probe.op).is_control or definition(probe.op).is_collective
