"""The elementwise ops whose result the spec fixes, up to one rounding."""

from functools import partial

import numpy as np

from xladiff.ir import Value
from xladiff.ops.elementwise import complexes, floats, integers
from xladiff.ops.elementwise.floats import basic
from xladiff.ops.elementwise.integers import exact, wrapping
from xladiff.ops.elementwise.templates import (
    binary,
    by_element,
    sample_any,
    small_numbers,
    ternary,
    unary,
    with_result_element,
)
from xladiff.ops.op_def import ANY, FLOAT, INEXACT, INTEGER, NUMBER, REAL, SIGNED
from xladiff.ops.sampling.operands import partner
from xladiff.ops.sampling.sampler import Sampler

_multiply = by_element(integer=wrapping(np.multiply), real=floats.multiply, complex=complexes.multiply)
_add = by_element(integer=wrapping(np.add), real=floats.add, complex=complexes.add)
_subtract = by_element(integer=wrapping(np.subtract), real=floats.subtract, complex=complexes.subtract)
_negate = by_element(integer=integers.negate, real=floats.negate, complex=complexes.negate)
_abs = by_element(integer=wrapping(np.abs), real=basic(np.abs), complex=complexes.function(np.abs))
_sqrt = by_element(real=floats.sqrt, complex=complexes.function(np.sqrt))
_divide = by_element(
    integer=lambda step, a, b: integers.division(step, a, b)[0],
    real=floats.divide,
    complex=complexes.function(np.divide),
)
_remainder = by_element(integer=lambda step, a, b: integers.division(step, a, b)[1], real=basic(np.fmod))
_sign = by_element(
    integer=exact(np.sign),
    real=basic(lambda x: np.copysign(np.sign(x), x)),
    complex=complexes.function(lambda z: np.where(z == 0, z, z / np.abs(z))),
)


def _sample_subtract(s: Sampler, kind: str, x: Value) -> Value:
    lhs, rhs = s.rng.shuffled([x, partner(s, x)])
    if x.type.element.kind == "uint" and not s.style.wrapping and (s.array(lhs) < s.array(rhs)).any():
        lhs = s.emit(s.rng.choice(("maximum", "or")), [lhs, rhs])
    return s.emit(kind, [lhs, rhs])


def _powers_of_two(s: Sampler, like: Value, options: tuple[float, ...]) -> Value:
    if s.rng.chance(0.5):
        return s.filled(s.rng.choice(options), like)
    picks = s.rng.integers(like.type.size, 0, len(options) - 1)
    return s.leaf(np.array(options)[picks].astype(like.type.element.dtype).reshape(like.type.shape))


def _sample_divide(s: Sampler, kind: str, x: Value) -> Value:
    if x.type.element.kind == "float" and kind == "divide":
        if s.style.reals:
            return sample_any(s, kind, x)
        return s.emit(kind, [x, _powers_of_two(s, x, (1, 2, 4, 0.5, -1, -2))])
    divisor = small_numbers(s, x, -8 if s.style.is_signed else 1, 16) if s.rng.chance(0.5) else partner(s, x)
    if not s.array(divisor).astype(np.bool_).all():
        one = s.filled(1, x)
        if s.rng.chance(0.5):
            divisor = s.emit("or" if x.type.element.is_integer else "maximum", [divisor, one])
        else:
            is_zero = s.compare("EQ", divisor, s.filled(0, x))
            divisor = s.emit("select", [is_zero, one, divisor])
    return s.emit(kind, [x, divisor])


def _sample_square_root(s: Sampler, kind: str, x: Value) -> Value:
    """If the program must be exact, take the root of a power of four and multiply `x` by it."""
    if s.style.reals:
        return s.emit(kind, [x])
    return s.emit("multiply", [x, s.emit(kind, [_powers_of_two(s, x, (1, 4, 16))])])


_rounding = partial(unary, is_discontinuous=True, rounds=False)

OPS = [
    binary("add", ANY, _add),
    binary("subtract", NUMBER, _subtract, sample=_sample_subtract),
    binary("multiply", ANY, _multiply),
    binary("divide", NUMBER, _divide, sample=_sample_divide),
    binary("remainder", REAL, _remainder, sample=_sample_divide, is_discontinuous=True, rounds=False),
    unary("negate", NUMBER, _negate, rounds=False),
    unary("abs", SIGNED, _abs, types=with_result_element(lambda element: element.part), rounds=False),
    unary("sign", SIGNED, _sign, is_discontinuous=True, rounds=False),
    unary("sqrt", INEXACT, _sqrt, sample=_sample_square_root),
    ternary("fma", FLOAT, floats.fma),
    _rounding("ceil", FLOAT, basic(np.ceil)),
    _rounding("floor", FLOAT, basic(np.floor)),
    _rounding("round_nearest_afz", FLOAT, basic(floats.round_away)),
    _rounding("round_nearest_even", FLOAT, basic(np.rint)),
    unary("chlo.square", INEXACT, lambda step, x: _multiply(step, x, x)),
    binary("chlo.mulhi", INTEGER, integers.multiply_high),
    binary("chlo.next_after", FLOAT, floats.next_after, is_discontinuous=True, rounds=False, reads_bits=True),
]
