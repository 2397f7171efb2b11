"""One op in high precision, with a bound on the error of each element of its results."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from xladiff.base.values.types import Array, Element, element_of
from xladiff.ir.graph import Block, Op, Value
from xladiff.ops.combining.combiners import differing, monoids
from xladiff.ops.float_model import FloatModel
from xladiff.ops.freedoms import SpecFreedom
from xladiff.ops.precision import format_of, has_no_value_for, narrow, spacing, widen
from xladiff.ops.registry import definition
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.evaluation.calculator import Calculator, compute, own_masks


@dataclass(frozen=True)
class Bound:
    value: Array  # in high precision; an integer result in its own type
    bound: Array  # how far from it a right result may be, the last rounding included
    open: Array  # the elements that the spec leaves open
    looser: Array  # those that it fixes, and for which XLA documents a looser rule
    element: Element

    @staticmethod
    def exact(value: Array) -> "Bound":
        """For a result that is only handed on."""
        nowhere = np.zeros((), bool)
        return Bound(value, np.zeros(()), nowhere, nowhere, element_of(value.dtype))

    @property
    def right(self) -> Array:
        """Correctly rounded."""
        return self.value if self.value.dtype == self.element.dtype else narrow(self.value, self.element)

    def ratios(self, actual: Array) -> Array:
        """Each element's error over its bound. NaNs are all alike here, and so are the two zeros."""
        if not self.element.is_inexact:
            return np.where(differing([actual], [self.value]), np.inf, 0.0)
        with np.errstate(all="ignore"):
            found, value = widen(actual), widen(self.value)
            if self.element.kind == "complex":
                parts = (
                    replace(self, value=part(value), element=self.element.part).ratios(part(found))
                    for part in (np.real, np.imag)
                )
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


def op_bounds(
    op: Op,
    operands: Sequence[Array],
    model: FloatModel,
    functions: Mapping[str, Block] | None = None,
    slack: Sequence[Array | None] | None = None,
    outer: Mapping[Value, Array] | None = None,
) -> list[Bound]:
    """Float operands may be wider than their types. `slack` is how far each may be from what the op got.

    `outer` holds the values that the op's regions capture. Raises `Unsupported` for an op with no rule.
    """
    calculator = Calculator(functions or {}, precise=True, model=model)
    step = calculator.step(op, outer or {})
    with np.errstate(all="ignore"):
        values = compute(step, operands)
        bounds = []
        for at, (value, mask) in enumerate(zip(values, own_masks(step), strict=True)):
            element, bound = op.results[at].type.element, np.zeros(())
            if element.is_inexact and not definition(step.op).only_copies:
                limit = np.nan_to_num(step.limits.get(at, 0.0), posinf=np.inf)
                bound = limit + CALIBRATION.last_rounding * spacing(
                    np.abs(widen(value)) + limit if at in step.limits else widen(value), element
                )
                bound = np.maximum(bound, np.finfo(np.float64).smallest_subnormal)
            taken = [
                np.broadcast_to(mask & each.bit != 0, value.shape)
                for each in (SpecFreedom.OPEN, SpecFreedom.LOOSER_IN_XLA)
            ]
            if element.kind == "float" and element.bits < 16 and not definition(step.op).only_copies:
                taken[0] = taken[0] | has_no_value_for(widen(value), element)
            bounds.append(Bound(value, bound, taken[0], taken[1], element))
        for at, size in enumerate(slack or ()):
            if size is not None:
                bounds = _slackened(
                    replace(calculator, model=None), step.op, step.outer, operands, at, size, bounds
                )
    return bounds


def _slackened(
    calculator: Calculator,
    op: Op,
    outer: Mapping[Value, Array],
    operands: Sequence[Array],
    at: int,
    size: Array,
    bounds: list[Bound],
) -> list[Bound]:
    """Widened by what moving one operand by `size` does. An integer that it changes counts as open."""
    size = np.broadcast_to(np.nan_to_num(size, posinf=0), operands[at].shape)
    if _is_sum(op):
        # The operands' errors are independent, so those of the terms add in squares.
        squares = [
            np.square(np.abs(widen(x)))
            if value.type.element.is_inexact and op.kind.startswith(("dot", "conv"))
            else np.zeros(x.shape)
            if value.type.element.is_inexact
            else x
            for x, value in zip(operands, op.operands, strict=True)
        ]
        squares[at] = np.square(size)
        moves = [4 * np.sqrt(np.abs(each)) for each in compute(calculator.step(op, outer), squares)]
        return [replace(each, bound=each.bound + move) for each, move in zip(bounds, moves, strict=True)]
    widened = bounds
    for sign in (1, -1):
        moved = [widen(x) + sign * size if index == at else x for index, x in enumerate(operands)]
        results = compute(calculator.step(op, outer), moved)
        widened = [_covering(*each) for each in zip(widened, bounds, results, strict=True)]
    return widened


def _is_sum(op: Op) -> bool:
    is_contraction = definition(op).is_contraction
    adds = op.kind in ("reduce", "reduce_window", "scatter") and monoids(op.regions[0]) == ["add"]
    return (is_contraction or adds) and op.results[0].type.element.is_inexact


def _covering(widened: Bound, plain: Bound, other: Array) -> Bound:
    if not plain.element.is_inexact:
        return replace(widened, open=widened.open | differing([other], [plain.value]))
    move = np.abs(widen(other) - widen(plain.value))
    is_lost = ~np.isfinite(move) & np.isfinite(widen(plain.value))
    return replace(
        widened,
        bound=np.fmax(widened.bound, plain.bound + np.where(is_lost, 0, move)),
        open=widened.open | is_lost,
    )
