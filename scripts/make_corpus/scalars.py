"""What the elementwise ops do to Python integers and to wide floats."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .elements import Array, element_of, is_integer, widen, width, wrap


def _truncated_quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _unsigned(a: int, element: str) -> int:
    return a % (1 << width(element))


_ON_INTEGERS: dict[str, Callable[..., int]] = {
    "abs": abs,
    "add": operator.add,
    "and": operator.and_,
    "divide": _truncated_quotient,
    "maximum": max,
    "minimum": min,
    "multiply": operator.mul,
    "negate": operator.neg,
    "or": operator.or_,
    "power": operator.pow,
    "remainder": lambda a, b: a - b * _truncated_quotient(a, b),
    "sign": lambda a: (a > 0) - (a < 0),
    "subtract": operator.sub,
    "xor": operator.xor,
}

_ON_BITS: dict[str, Callable[..., int]] = {
    "count_leading_zeros": lambda element, a: width(element) - _unsigned(a, element).bit_length(),
    "not": lambda element, a: ~a,
    "popcnt": lambda element, a: _unsigned(a, element).bit_count(),
    "shift_left": lambda element, a, by: a << by,
    "shift_right_arithmetic": lambda element, a, by: wrap(a, element.removeprefix("u")) >> by,
    "shift_right_logical": lambda element, a, by: _unsigned(a, element) >> by,
}

_ON_FLOATS: dict[str, Callable[..., Any]] = {
    "abs": np.abs,
    "add": np.add,
    "atan2": np.arctan2,
    "ceil": np.ceil,
    "divide": np.divide,
    "floor": np.floor,
    "imag": np.imag,
    "is_finite": np.isfinite,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "multiply": np.multiply,
    "negate": np.negative,
    "power": np.power,
    "real": np.real,
    "remainder": np.fmod,
    "round_nearest_afz": lambda x: np.copysign(np.floor(np.abs(x) + 0.5), x),
    "round_nearest_even": np.rint,
    "sign": lambda x: np.copysign(np.sign(x), x),
    "sqrt": np.sqrt,
    "subtract": np.subtract,
}


def evaluate(op: str, *operands: Array) -> Any:
    """The result before it is stored, so that the caller can tell whether it fits."""
    element = element_of(operands[0])
    wide = [widen(operand) for operand in operands]
    if not is_integer(element):
        with np.errstate(all="ignore"):
            return _ON_FLOATS[op](*wide)
    results = [_on_integers(op, element, numbers) for numbers in zip(*(x.flat for x in wide), strict=True)]
    return np.array(results, dtype=object).reshape(operands[0].shape)


def _on_integers(op: str, element: str, numbers: tuple[int, ...]) -> int:
    if op in _ON_BITS:
        return wrap(_ON_BITS[op](element, *numbers), element)
    result = _ON_INTEGERS[op](*numbers)
    # On i1, add is a logical or.
    return min(result, 1) if element == "i1" else result
