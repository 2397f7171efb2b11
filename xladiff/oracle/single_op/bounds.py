"""One op in high precision, with a bound on the error of each element of its results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from xladiff.base import Array, Element, element_of
from xladiff.ir import Block, Op, Value
from xladiff.ops import (
    FloatModel,
    Mask,
    SpecFreedom,
    Step,
    definition,
    differing,
    format_of,
    has_no_value_for,
    monoids,
    narrow,
    spacing,
    widen,
)
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.evaluation.op_evaluator import OpEvaluator, compute, own_masks

_COMPLEX_DIRECTIONS = (1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j)  # each part may be off by all of its slack


@dataclass(frozen=True)
class Bound:
    value: Array  # in high precision; an integer result in its own type
    bound: Array  # how far from it a right result may be, the last rounding included
    open: Array  # the elements that the spec leaves open
    looser: Array  # the elements that the spec fixes, but for which XLA documents a looser rule
    element: Element
    rounds_by_parts: bool = False  # whether a complex result errs only by the rounding of each of its parts

    @staticmethod
    def exact(value: Array) -> "Bound":
        """The bound of a result that is only copied."""
        nowhere = np.zeros((), bool)
        return Bound(value, np.zeros(()), nowhere, nowhere, element_of(value.dtype))

    @property
    def right(self) -> Array:
        """The correctly rounded result."""
        return self.value if self.value.dtype == self.element.dtype else narrow(self.value, self.element)

    def ratios(self, actual: Array) -> Array:
        """Each element's error over its bound. NaNs are all alike here, and so are the two zeros."""
        if not self.element.is_inexact:
            return np.where(differing([actual], [self.value]), np.inf, 0.0)
        with np.errstate(all="ignore"):
            found, value = widen(actual), widen(self.value)
            if self.element.kind == "complex":
                parts = (self._of_part(part(value)).ratios(part(found)) for part in (np.real, np.imag))
                return np.asarray(np.maximum(*parts))
            ratios = np.asarray(np.abs(found - value) / self.bound, np.float64)
            if np.isfinite(ratios).all():
                return ratios
            # An infinity stands for every number past the largest.
            is_past = np.isinf(found) & (
                np.sign(found) * value + self.bound > format_of(self.element).greatest
            )
            right = widen(self.right)
            is_same = (found == right) | (np.isnan(found) & np.isnan(right)) | is_past
            return np.where(np.isfinite(ratios), ratios, np.where(is_same, 0.0, np.inf))

    def _of_part(self, part: Array) -> "Bound":
        """`bound` counts the last rounding of the larger part, which may exceed all of the smaller."""
        bound = self.bound
        if self.rounds_by_parts:
            of_larger, own = (_last_rounding(each, self.element) for each in (widen(self.value), part))
            bound = bound - of_larger + own
        return replace(self, value=part, bound=bound, element=self.element.part)


def op_bounds(
    op: Op,
    operands: Sequence[Array],
    model: FloatModel,
    functions: Mapping[str, Block] | None = None,
    slack: Sequence[Array | None] | None = None,
    outer: Mapping[Value, Array] | None = None,
) -> list[Bound]:
    """Float operands may be wider than their types. `slack` is how far each may be from the real operand.

    `outer` holds the values that the op's regions capture. Raises `Unsupported` for an op with no rule.
    """
    evaluator = OpEvaluator(functions or {}, precise=True, model=model)
    step = evaluator.step(op, outer or {})

    def precise_results(moved: Sequence[Array]) -> list[Array]:
        return compute(replace(evaluator, model=None).step(step.op, step.outer), moved)

    with np.errstate(all="ignore"):
        values = compute(step, operands)
        bounds = [
            _bound_of(step, at, *pair) for at, pair in enumerate(zip(values, own_masks(step), strict=True))
        ]
        for at, size in enumerate(slack or ()):
            if size is None:
                continue
            size = np.broadcast_to(np.nan_to_num(size, posinf=0), operands[at].shape)
            if _is_sum(step.op):
                variances = precise_results(_squares(step.op, operands, at, size))
                moves = [CALIBRATION.slack_deviations * np.sqrt(np.abs(variance)) for variance in variances]
                bounds = [
                    replace(old, bound=old.bound + move) for old, move in zip(bounds, moves, strict=True)
                ]
                continue
            before, operand = bounds, widen(operands[at])
            for direction in _COMPLEX_DIRECTIONS if operand.dtype.kind == "c" else (1, -1):
                moved = precise_results([*operands[:at], operand + direction * size, *operands[at + 1 :]])
                bounds = list(map(_covering, bounds, before, moved))
    return bounds


def _bound_of(step: Step, at: int, value: Array, mask: Mask) -> Bound:
    """The bound of one result, from what the op's rule has noted in the step."""
    element = step.op.results[at].type.element
    is_open = np.broadcast_to(mask & SpecFreedom.OPEN.bit != 0, value.shape)
    is_looser = np.broadcast_to(mask & SpecFreedom.LOOSER_IN_XLA.bit != 0, value.shape)
    if not element.is_inexact or definition(step.op).only_copies:
        return Bound(value, np.zeros(()), is_open, is_looser, element)
    limit = np.nan_to_num(step.limits.get(at, 0.0), posinf=np.inf)
    farthest = np.abs(widen(value)) + limit if at in step.limits else widen(value)
    bound = limit + _last_rounding(farthest, element)
    if element.kind == "float" and element.bits < 16:
        is_open = is_open | has_no_value_for(widen(value), element)
    return Bound(value, bound, is_open, is_looser, element, rounds_by_parts=at not in step.limits)


def _last_rounding(value: Array, element: Element) -> Array:
    """It is never zero, since errors are divided by it."""
    error = CALIBRATION.last_rounding * spacing(value, element)
    return np.asarray(np.maximum(error, np.finfo(np.float64).smallest_subnormal))


def _squares(op: Op, operands: Sequence[Array], at: int, size: Array) -> list[Array]:
    """Operands on which a sum gives the variance of its error, if operand `at` has independent errors."""
    squares = list(operands)
    for index, (array, value) in enumerate(zip(operands, op.operands, strict=True)):
        if value.type.element.is_inexact:
            is_factor = definition(op).is_contraction
            squares[index] = np.square(np.abs(widen(array))) if is_factor else np.zeros(array.shape)
    squares[at] = np.square(size)
    return squares


def _is_sum(op: Op) -> bool:
    adds = definition(op).is_reduction and monoids(op.regions[0]) == ["add"]
    return (definition(op).is_contraction or adds) and op.results[0].type.element.is_inexact


def _covering(widened: Bound, plain: Bound, other: Array) -> Bound:
    """Widens a bound to cover `other`, the result for a moved operand. An integer that moves is open."""
    if not plain.element.is_inexact:
        return replace(widened, open=widened.open | differing([other], [plain.value]))
    move = np.abs(widen(other) - widen(plain.value))
    is_lost = ~np.isfinite(move) & np.isfinite(widen(plain.value))
    return replace(
        widened,
        bound=np.fmax(widened.bound, plain.bound + np.where(is_lost, 0, move)),
        open=widened.open | is_lost,
    )
