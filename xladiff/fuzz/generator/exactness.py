"""Restricts floats to values that stay exact however a compiler optimizes across ops.

The reference judges each op alone. A compiler also regroups and distributes across ops, multiplies by
reciprocals, and applies identities that flip the sign of a zero. The tracker follows every float array
through an evaluation, and rejects an op whose result could show any of that.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from xladiff.base import Array, element_of
from xladiff.ir import Op, enum
from xladiff.ops import Rejected, Role, definition, format_of, lowest_bits, magnitudes, quantum, widen

_ROUNDING = frozenset({"ceil", "floor", "round_nearest_afz", "round_nearest_even"})
_KEEPING_THE_SPAN = frozenset({"abs", "negate", "reduce_precision", "remainder", "sign"})
_CHOOSING = frozenset({"compare", "constant", "maximum", "minimum", "select"})

# The digits of bf16, the narrowest type in which a device multiplies matrices by default.
_MATRIX_DIGITS = 8


class Span(NamedTuple):
    """However an array's expression is regrouped, each part is a multiple of `unit` within `bound`."""

    bound: float  # at least 1
    unit: float  # at most 1
    is_computed: bool = False
    has_loose_zero: bool = False  # a computed zero, to which a compiler may give either sign
    has_infinity: bool = False


class ExactnessTracker:
    """An intercept for the reference. It knows arrays by identity, so it sees through loops and calls."""

    def __init__(self) -> None:
        self._spans: dict[int, tuple[Array, Span]] = {}
        self._is_combining = False

    def __call__(
        self, op: Op, operands: Sequence[Array], compute: Callable[[Sequence[Array]], Sequence[Array]]
    ) -> Sequence[Array]:
        if self._is_combining or not any(value.type.element.is_inexact for value in op.operands + op.results):
            return compute(operands)
        spans = [self._span(operand) for operand in operands if _is_inexact(operand)]
        if any(span.has_loose_zero for span in spans) and _tells_zeros_apart(op):
            raise Rejected
        self._is_combining = _combines(op)
        try:
            results = compute(operands)
        finally:
            self._is_combining = False
        for result in results:
            if _is_inexact(result) and id(result) not in self._spans:
                self._spans[id(result)] = result, _span_of_result(op, operands, spans, result)
        return results

    def _span(self, array: Array) -> Span:
        if id(array) not in self._spans:
            self._spans[id(array)] = array, _measure(array)
        return self._spans[id(array)][1]

    def accepts(self, array: Array) -> bool:
        """Whether the array has no NaN, no subnormal and no negative zero."""
        return not _is_inexact(array) or not _has_special_values(array)

    def has_loose_zero(self, array: Array) -> bool:
        return _is_inexact(array) and self._span(array).has_loose_zero


def _is_inexact(array: Array) -> bool:
    return element_of(array.dtype).is_inexact


def _parts(array: Array) -> Array:
    wide = widen(array)
    return np.stack([wide.real, wide.imag]) if wide.dtype.kind == "c" else wide


def _has_special_values(array: Array) -> bool:
    parts = _parts(array)
    not_normal = parts[~(np.abs(parts) >= format_of(element_of(array.dtype)).least_normal)]
    return bool(np.count_nonzero(not_normal.view(np.uint64)))  # only +0 has no bit set


def _measure(array: Array) -> Span:
    if _has_special_values(array):
        raise Rejected
    parts = _parts(array)
    sizes, finite = np.abs(parts), np.isfinite(parts)
    bound = float(sizes.max(initial=1, where=finite)) * (2 if array.dtype.kind == "c" else 1)
    return Span(bound, min(quantum(parts), 1.0), has_infinity=not finite.all())


def _combines(op: Op) -> bool:
    """Whether the op is judged as a whole. The region of a map is followed op by op instead."""
    return definition(op).is_combining and op.kind != "map"


def _inner_ops(op: Op) -> list[Op]:
    return [inner for region in op.regions for inner in region.walk()] if _combines(op) else []


def _tells_zeros_apart(op: Op) -> bool:
    if op.kind == "bitcast_convert" or enum(op, "compare_type") == "TOTALORDER":
        return True
    return any(inner.kind == "func.call" or _tells_zeros_apart(inner) for inner in _inner_ops(op))


def _span_of_result(op: Op, operands: Sequence[Array], spans: Sequence[Span], result: Array) -> Span:
    if not spans or op.kind == "bitcast_convert":
        return _measure(result)
    grown = _computed_range(op, operands, spans)
    if grown is None:
        return _span_of_copy(op, spans, result)
    bound, unit = grown
    format = format_of(element_of(result.dtype))
    fits = bound <= min(unit * 2.0**format.digits, format.greatest) and unit >= format.least_normal
    if not fits or any(span.has_infinity for span in spans):
        raise Rejected
    return Span(bound, unit, is_computed=True, has_loose_zero=_has_zero(result))


def _has_zero(array: Array) -> bool:
    parts = _parts(array)
    return bool(np.count_nonzero(parts) < parts.size)


def _span_of_copy(op: Op, spans: Sequence[Span], result: Array) -> Span:
    """The span of a result whose elements all come from the operands."""
    bounds, units, computed, loose, infinite = zip(*spans, strict=True)
    return Span(
        sum(bounds) if op.kind == "complex" else max(bounds),
        min(units),
        any(computed),
        any(loose) and _has_zero(result),
        any(infinite) and not np.isfinite(widen(result)).all(),
    )


def _computed_range(op: Op, operands: Sequence[Array], spans: Sequence[Span]) -> tuple[float, float] | None:
    """The bound and unit of the result, or None if the op computes nothing."""
    kind, first, last = op.kind, spans[0], spans[-1]
    if kind in ("add", "subtract"):
        return first.bound + last.bound, min(first.unit, last.unit)
    if kind == "multiply":
        return first.bound * last.bound, first.unit * last.unit
    if kind == "divide":
        _require_powers(operands[1], last, of=2)
        return first.bound / last.unit, first.unit / last.bound
    if kind == "sqrt":
        _require_powers(operands[0], first, of=4)
    if kind in _KEEPING_THE_SPAN or kind == "sqrt":
        return max(first.bound, last.bound), min(first.unit, last.unit)
    if kind in _ROUNDING:
        return first.bound + 1, first.unit
    if definition(op).is_contraction:
        if len(spans) < 2 or any(span.bound > span.unit * 2.0**_MATRIX_DIGITS for span in spans):
            raise Rejected
        return first.bound * last.bound * max(_terms(op), 1), first.unit * last.unit
    if _combines(op):
        return _accumulated_range(op, spans)
    op_def = definition(op)
    computes = op_def.rounds and op_def.role in (Role.ELEMENTWISE, Role.BROADCASTING, Role.TRANSFORM)
    if (computes and kind != "convert") or kind == "chlo.next_after":
        raise Rejected  # nothing is known of its span
    return None


def _require_powers(array: Array, span: Span, *, of: int) -> None:
    """Division and square root by approximation are exact only where the significand is 1."""
    sizes = magnitudes(widen(array))
    if span.is_computed or span.has_infinity or array.dtype.kind == "c" or not sizes.all():
        raise Rejected
    if (lowest_bits(sizes) != sizes).any() or (of == 4 and (np.frexp(sizes)[1] % 2 == 0).any()):
        raise Rejected


def _accumulated_range(op: Op, spans: Sequence[Span]) -> tuple[float, float] | None:
    inner = [each for each in _inner_ops(op) if any(value.type.element.is_inexact for value in each.results)]
    kinds = [each.kind for each in inner if each.kind not in _CHOOSING]
    if not kinds or op.kind == "sort":
        return None
    if len(kinds) > len(op.results) or any(each.kind not in ("add", "subtract") for each in inner):
        raise Rejected
    return max(span.bound for span in spans) * (_terms(op) + 1), min(span.unit for span in spans)


def _terms(op: Op) -> int:
    count = definition(op).terms
    return count(op) if count else 1
