"""What the oracle says of a probe's outputs, with the distances and examples that the table shows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from xladiff.base.compare.exact import ulp_distance
from xladiff.base.errors import Unsupported
from xladiff.base.values.numbers import format_bits, format_number
from xladiff.base.values.types import Array
from xladiff.conform.probe import Probe, testcase_of
from xladiff.conform.results import Example
from xladiff.ops.precision import spacing, widen
from xladiff.ops.registry import definition
from xladiff.oracle import (
    Bound,
    Evaluation,
    FloatModel,
    ResultJudgement,
    SpecFreedom,
    canonical_op,
    evaluate,
    judge_op,
    op_bounds,
)
from xladiff.oracle.causes import Cause
from xladiff.oracle.single_op import judgement

_NOTES = {Cause.NAN_HANDLING: "nan-payload"}  # the others are spelled as their causes


@dataclass(frozen=True, eq=False)
class Judged:
    """One result of a probe. Its masks and arrays have the result's shape."""

    probe: Probe
    result: ResultJudgement

    @property
    def unequal(self) -> Array:
        return self.result.unequal

    @property
    def wrong(self) -> Array:
        return self.result.wrong

    @property
    def noted(self) -> dict[str, Array]:
        noted = self.result.noted if self.unequal.any() else {}
        return {_NOTES.get(cause, str(cause)): mask for cause, mask in noted.items()}

    @cached_property
    def measured(self) -> Array:
        """Where a distance means something."""
        excused = np.logical_or.reduce([np.zeros_like(self.unequal), *self.noted.values()])
        result = self.result
        with np.errstate(invalid="ignore"):
            is_finite = (
                np.isfinite(result.actual) & np.isfinite(result.right) & np.isfinite(result.bound.value)
            )
        return ~excused & is_finite

    @cached_property
    def errors(self) -> Array:
        """From the true value, in ULP. A complex number's ULP is that of its larger part."""
        with np.errstate(all="ignore"):
            value = widen(self.result.bound.value)
            errors = np.abs(widen(self.result.actual) - value) / spacing(
                value, self.result.bound.element.part
            )
            return np.where(self.measured, np.nan_to_num(errors.astype(np.float64)), 0.0)

    @property
    def max_ulp(self) -> int:
        element = self.result.bound.element
        if not element.is_inexact or not self.unequal.any():
            return 0
        counted = self.measured & self.unequal
        if element.kind == "complex":
            return int(min(np.ceil(self.errors[counted].max(initial=0)), 2.0**63))
        return int(ulp_distance(self.result.actual[counted], self.result.right[counted]).max(initial=0))

    def example(self, place: int) -> Example:
        index: Any = (*np.unravel_index(place, self.unequal.shape), ...)
        actual, right = self.result.actual[index], self.result.right[index]
        given = tuple(format_number(operand[index]) for operand in operands_by_element(self.probe))
        return Example(given, *map(format_number, (actual, right)), *map(format_bits, (actual, right)))


def operands_by_element(probe: Probe) -> Sequence[Array]:
    return judgement.operands_by_element(probe.op, probe.operands)


def subnormal_operands(probe: Probe) -> Array:
    return judgement.subnormal_operands(probe.op, probe.operands)


def bounds_of(probe: Probe, model: FloatModel) -> list[Bound]:
    """Raises `Unsupported` if the reference lacks the op."""
    if (known := _handed_on(probe)) is not None:
        return list(map(Bound.exact, known))
    bounds = op_bounds(canonical_op(probe.op), probe.operands, model, probe.functions)
    return [replace(bound, open=bound.open | probe.is_open) for bound in bounds]


def right_results(probe: Probe, bounds: Sequence[Bound]) -> list[Array]:
    return judgement.right_results(probe.op, probe.operands, bounds)


def judge(probe: Probe, outputs: Sequence[Array], model: FloatModel) -> list[Judged]:
    """`outputs` have the op's types. Raises `Unsupported` if the reference lacks the op."""
    if (known := _handed_on(probe)) is not None:
        return [Judged(probe, ResultJudgement.of_copy(*pair)) for pair in zip(outputs, known, strict=True)]
    found = judge_op(probe.op, probe.operands, outputs, model, probe.functions)
    if found.reason:
        raise Unsupported(found.reason)
    return [Judged(probe, each.left_open(_is_open(probe, at, each))) for at, each in enumerate(found.results)]


def _is_open(probe: Probe, at: int, result: ResultJudgement) -> Array | bool:
    """jax relies on integers that wrap around, but the table goes by the spec, which leaves that open."""
    if probe.is_open or result.bound.element.is_inexact or not result.beyond.any():
        return probe.is_open
    return _evaluated(probe).taken(at, SpecFreedom.WRAPPING)


def _handed_on(probe: Probe) -> Sequence[Array] | None:
    """The results of a probe that computes nothing, and so needs no bounds."""
    if probe.known is not None or not definition(probe.op).is_control:
        return probe.known
    return _evaluated(probe).outputs


def _evaluated(probe: Probe) -> Evaluation:
    testcase = testcase_of([probe])
    return evaluate(testcase.graph, testcase.inputs)
