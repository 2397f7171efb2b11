"""Is this op's result right for these operands? The op in high precision, with a bound for each element."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from xladiff.base.compare.tolerance import Rounding
from xladiff.base.errors import Unsupported
from xladiff.base.values.types import Array, Element, TensorType
from xladiff.ir.graph import Block, Op, Value
from xladiff.ops.combining.combiners import differing, monoids
from xladiff.ops.float_model import FloatModel
from xladiff.ops.freedoms import SpecFreedom
from xladiff.ops.precision import flushed, format_of, has_no_value_for, is_flushable, narrow, spacing, widen
from xladiff.ops.rules import meaning
from xladiff.ops.traits import COPYING, TRAITS, Role
from xladiff.oracle.calibration import CALIBRATION
from xladiff.oracle.evaluation.calculator import Calculator, compute, own_masks
from xladiff.oracle.residuals import has_residuals, worst_residual


@dataclass(frozen=True)
class Bound:
    value: Array  # in high precision; an integer result in its own type
    bound: Array  # how far from it a right result may be, the last rounding included
    open: Array  # the elements that the spec leaves open
    looser: Array  # those that it fixes, and for which XLA documents a looser rule
    element: Element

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


@dataclass(frozen=True)
class OpJudgement:
    rounding: Rounding
    ratio: float = 0.0  # the largest error over its bound, among the elements that the spec fixes
    result: int = 0
    index: tuple[int, ...] = ()  # of that element
    right: tuple[Array, ...] = ()  # the correctly rounded results
    beyond: tuple[Array, ...] = ()  # for each result, the elements that are past their bounds
    reason: str = ""  # why it is unknown
    flushed: bool = False  # whether it is within only as subnormals were taken as zero
    open: bool = False  # whether elements that the spec leaves open differ, which is no fault
    looser: bool = False  # whether elements differ that the spec fixes and XLA's documentation does not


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
            if element.is_inexact and step.op.kind not in COPYING:
                limit = np.nan_to_num(step.limits.get(at, 0.0), posinf=np.inf)
                bound = limit + CALIBRATION.last_rounding * spacing(
                    np.abs(widen(value)) + limit if at in step.limits else widen(value), element
                )
                bound = np.maximum(bound, np.finfo(np.float64).smallest_subnormal)
            taken = [
                np.broadcast_to(mask & each.bit != 0, value.shape)
                for each in (SpecFreedom.OPEN, SpecFreedom.LOOSER_IN_XLA)
            ]
            if element.kind == "float" and element.bits < 16 and step.op.kind not in COPYING:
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
    is_contraction = op.kind in TRAITS and TRAITS[op.kind].role is Role.CONTRACTION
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


def judge_op(
    op: Op,
    operands: Sequence[Array],
    results: Sequence[Array],
    model: FloatModel,
    functions: Mapping[str, Block] | None = None,
    slack: Sequence[Array | None] | None = None,
    outer: Mapping[Value, Array] | None = None,
) -> OpJudgement:
    """For any op but a loop, a branch or a call. An integer that overflows must wrap around."""
    op = meaning(op)
    if [TensorType.of(result) for result in results] != [value.type for value in op.results]:
        return OpJudgement(Rounding.BEYOND, np.inf, reason="its results do not have the op's types")
    if has_residuals(op):
        return _judge_by_residual(op, operands, results)
    try:
        bounds = op_bounds(op, operands, model, functions, slack, outer)
    except Unsupported as error:
        return OpJudgement(Rounding.UNKNOWN, reason=error.message)
    ratios = [bound.ratios(result) for bound, result in zip(bounds, results, strict=True)]
    was_beyond = sum(np.count_nonzero(each > 1) for each in ratios)
    if was_beyond and model.flushes:
        for others in _flushing(op, operands, results, bounds, model, functions, slack, outer):
            ratios = [
                np.where(old > 1, np.minimum(old, new), old) for old, new in zip(ratios, others, strict=True)
            ]
    is_flushed = bool(sum(np.count_nonzero(each > 1) for each in ratios) < was_beyond)
    is_open = any((bound.open & (each > 1)).any() for bound, each in zip(bounds, ratios, strict=True))
    is_looser = any(
        (bound.looser & ~bound.open & (each > 1)).any() for bound, each in zip(bounds, ratios, strict=True)
    )
    fixed = [
        np.where(b.open | b.looser, 0, each) if is_open or is_looser else each
        for b, each in zip(bounds, ratios, strict=True)
    ]
    worst = max(range(len(fixed)), key=lambda at: fixed[at].max(initial=0), default=0)
    ratio = float(fixed[worst].max(initial=0)) if fixed else 0.0
    index = tuple(map(int, np.unravel_index(fixed[worst].argmax(), fixed[worst].shape))) if ratio else ()
    with np.errstate(all="ignore"):
        right = tuple(bound.right for bound in bounds)
    rounding = Rounding.BEYOND if ratio > 1 else Rounding.WITHIN
    return OpJudgement(
        rounding,
        ratio,
        worst,
        index,
        right,
        tuple(each > 1 for each in fixed),
        "",
        is_flushed,
        is_open,
        is_looser,
    )


def _judge_by_residual(op: Op, operands: Sequence[Array], results: Sequence[Array]) -> OpJudgement:
    """There is no one right result, and a residual does not tell which elements are wrong."""
    with np.errstate(all="ignore"):
        ratio = worst_residual(op, operands, results)
    beyond = tuple(np.full(result.shape, ratio > 1) for result in results)
    rounding = Rounding.BEYOND if ratio > 1 else Rounding.WITHIN
    return OpJudgement(rounding, ratio, 0, (0,) * results[0].ndim, (), beyond)


def _flushing(
    op: Op,
    operands: Sequence[Array],
    results: Sequence[Array],
    bounds: Sequence[Bound],
    model: FloatModel,
    functions: Mapping[str, Block] | None,
    slack: Sequence[Array | None] | None,
    outer: Mapping[Value, Array] | None,
) -> Iterator[list[Array]]:
    """The ratios if subnormal results may be zero, and then if subnormal operands are."""

    def ratios(bounds: Sequence[Bound]) -> list[Array]:
        found = []
        for bound, result in zip(bounds, results, strict=True):
            if bound.element.is_inexact and is_flushable(bound.element):
                least = format_of(bound.element).least_normal
                parts = (
                    np.abs(part(widen(bound.value)))
                    for part in (np.real, np.imag)[: 1 + (bound.element.kind == "complex")]
                )
                is_tiny = np.minimum.reduce(list(parts)) < least + bound.bound
                bound = replace(bound, bound=bound.bound + least * is_tiny)
            found.append(bound.ratios(result))
        return found

    yield ratios(bounds)
    with np.errstate(all="ignore"):
        zeroed = [flushed(x, value.type.element) for x, value in zip(operands, op.operands, strict=True)]
    if any(new is not old for new, old in zip(zeroed, operands, strict=True)):
        yield ratios(op_bounds(op, zeroed, model, functions, slack, outer))
