"""The elementwise ops that test, compare and choose."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from xladiff.base import Array, Element, TensorType, bits_of, element_of
from xladiff.ir import TOTAL_ORDER, Op, Value, direction, enum
from xladiff.ops.elementwise import complexes, floats
from xladiff.ops.elementwise.integers import exact
from xladiff.ops.elementwise.templates import binary, by_element, ternary, unary, with_result_element
from xladiff.ops.freedoms import Mask, SpecFreedom, joined
from xladiff.ops.integer_types import native
from xladiff.ops.op_def import ANY, FLOAT, expect
from xladiff.ops.precision import in_common_dtype, widen
from xladiff.ops.sampling.operands import BOOL, any_direction, partner, predicate, some
from xladiff.ops.sampling.sampler import Sampler
from xladiff.ops.step import Step

_DIRECTIONS = {
    "EQ": np.equal,
    "NE": np.not_equal,
    "LT": np.less,
    "LE": np.less_equal,
    "GT": np.greater,
    "GE": np.greater_equal,
}


_maximum = by_element(integer=exact(np.maximum), real=floats.maximum, complex=complexes.extreme(np.greater))
_minimum = by_element(integer=exact(np.minimum), real=floats.minimum, complex=complexes.extreme(np.less))


def _compare(step: Step, a: Array, b: Array) -> Any:
    direction = enum(step.op, "comparison_direction")
    relation, element = _DIRECTIONS[direction], step.op.operands[0].type.element
    if not element.is_inexact:
        return relation(native(a), native(b))
    if element.kind == "complex" and direction not in ("EQ", "NE"):
        step.mark(SpecFreedom.OPEN, np.isnan(a) | np.isnan(b))
    order = enum(step.op, "compare_type")
    wide = [step.read(x, zeros=order == "TOTALORDER") for x in (a, b)]
    if order == "WEAKORDER":  # all NaNs are equal, and lie above every number
        nans = np.isnan(wide[0]), np.isnan(wide[1])
        return np.where(nans[0] | nans[1], relation(*nans), relation(*wide))
    if order != "TOTALORDER":
        return relation(*wide)
    step.mark(SpecFreedom.OPEN, _has_open_order(a, b, element))
    if a.dtype == b.dtype == element.dtype:
        return relation(total_order(a), total_order(b))
    # A precise evaluation may have operands in long double, whose bits have no such order.
    keys = (total_order(x.astype(np.float64)) for x in wide)
    return np.where((wide[0] < wide[1]) | (wide[0] > wide[1]), relation(*wide), relation(*keys))


def total_order(x: Array) -> Array:
    """Integers that are ordered as IEEE 754's totalOrder orders the floats."""
    element, bits = element_of(x.dtype), bits_of(x).astype(np.int64)
    if float(element.finfo.min) >= 0:  # it has no sign bit
        return bits
    magnitude = bits & ((1 << (element.bits - 1)) - 1)
    keys = np.where(bits == magnitude, magnitude, ~magnitude)
    return np.where(keys == -1, -(1 << element.bits), keys) if has_unsigned_nan(element) else keys


def has_unsigned_nan(element: Element) -> bool:
    """Whether the type has a single NaN, with the bits of -0. Its place in the total order is open."""
    return element.name.endswith("FNUZ")


def _has_open_order(a: Array, b: Array, element: Element) -> Array | bool:
    """Where two NaNs have no fixed order. Compilers widen narrow floats, which may merge NaNs of one sign."""
    if element.bits >= 32:
        return False
    x, y = widen(a), widen(b)
    if has_unsigned_nan(element):
        return np.asarray(np.isnan(x) != np.isnan(y))
    is_same = a.dtype == b.dtype == element.dtype and bits_of(a) == bits_of(b)
    return np.asarray(np.isnan(x) & np.isnan(y) & (np.signbit(x) == np.signbit(y)) & np.logical_not(is_same))


def _clamp(step: Step, low: Array, x: Array, high: Array) -> Any:
    low, high = np.broadcast_to(low, x.shape), np.broadcast_to(high, x.shape)
    return _minimum(step, _maximum(step, x, low), high)


def _clamp_types(op: Op) -> list[TensorType]:
    low, type, high = (value.type for value in op.operands)
    expect(op, {low, high} <= {type, TensorType((), type.element)}, "bounds that are scalars, or like x")
    return [type]


def _select_types(op: Op) -> list[TensorType]:
    which, type, other = (value.type for value in op.operands)
    expect(op, type == other, "choices of one type")
    expect(op, which.element is BOOL and which.shape in ((), type.shape), "booleans to choose by")
    return [type]


def _select_masks(step: Step, operands: Sequence[Array], masks: Sequence[Mask]) -> Mask:
    return joined([masks[0], np.where(operands[0], masks[1], masks[2])])


def _is_finite(step: Step, x: Array) -> Any:
    step.mark(SpecFreedom.NAN, np.isnan(widen(x)))
    return np.isfinite(widen(x))


def _sample_compare(s: Sampler, kind: str, x: Value) -> Value:
    attributes = {"comparison_direction": direction(any_direction(s, x.type.element))}
    if x.type.element.kind == "float" and s.unusual():
        attributes["compare_type"] = TOTAL_ORDER
    return s.emit(kind, s.rng.shuffled([x, partner(s, x)]), attributes)


def _sample_select(s: Sampler, kind: str, x: Value) -> Value:
    choices = s.rng.shuffled([x, partner(s, x)])
    return s.emit(kind, [predicate(s, () if s.rng.chance(0.1) else x.type.shape), *choices])


def _sample_clamp(s: Sampler, kind: str, x: Value) -> Value:
    scalar = TensorType((), x.type.element)
    low, high = (some(s, scalar) if s.rng.chance(0.15) else partner(s, x) for _ in range(2))
    return s.emit(kind, [low, x, high])


def _sample_with_infinities(s: Sampler, kind: str, x: Value) -> Value:
    infinite = s.filled(np.inf, x)
    return s.emit(kind, [s.emit("select", [predicate(s, x.type.shape), x, infinite])])


_test = partial(
    unary, types=with_result_element(lambda _: BOOL), sample=_sample_with_infinities, is_discontinuous=True
)

OPS = [
    binary("maximum", ANY, _maximum, rounds=False),
    binary("minimum", ANY, _minimum, rounds=False),
    ternary("clamp", ANY, _clamp, types=_clamp_types, sample=_sample_clamp, rounds=False),
    ternary(
        "select",
        ANY,
        lambda step, which, *choices: np.where(which, *in_common_dtype(choices)),
        types=_select_types,
        sample=_sample_select,
        propagate_masks=_select_masks,
        rounds=False,
    ),
    _test("compare", ANY, _compare, sample=_sample_compare, operands=2),
    _test("is_finite", FLOAT, _is_finite),
    _test("chlo.is_inf", FLOAT, lambda step, x: np.isinf(widen(x))),
    _test("chlo.is_neg_inf", FLOAT, lambda step, x: widen(x) == -np.inf),
    _test("chlo.is_pos_inf", FLOAT, lambda step, x: widen(x) == np.inf),
]
