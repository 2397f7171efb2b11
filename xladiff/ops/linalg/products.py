"""A batch of matrix products through BLAS, with the freedoms and the error limit of each element."""

import math
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from xladiff.base.values.types import Array, Element, element_named, find_element
from xladiff.ir.accuracy import DotAlgorithm
from xladiff.ir.dimensions import DotDimensions
from xladiff.ir.graph import Op
from xladiff.ops.combining.accumulation import Sums, integer_overflow, is_exact_sum, magnitudes, repetition
from xladiff.ops.elementwise.conversions import convert
from xladiff.ops.float_model import BF16_DIGITS, TF32_DIGITS, FloatModel
from xladiff.ops.freedoms import NONE, Mask, SpecFreedom, marked, union
from xladiff.ops.integer_types import native, wrap
from xladiff.ops.precision import FloatFormat, at_least_single, format_of, units, widen
from xladiff.ops.step import Step, as_double, special_values

_BLOCK = 1 << 19  # elements
_SAMPLE = 32
# Where partial sums are looked at. The steps are uneven, so that no period of the terms hides from all.
_CHECKPOINTS = (0, 0.22, 0.47, 0.76)


class Product(NamedTuple):
    total: Array  # a float one is not rounded yet
    mask: Mask = NONE
    limit: Array = np.zeros(())


def multiply(step: Step, a: Array, b: Array) -> Product:
    """The operands have the axes batch, free and contracted."""
    element = step.op.result.type.element
    if element.is_inexact:
        return _in_blocks(step, a, b, element) if step.model is not None else _of_floats(step, a, b, element)
    inner = replace(step, masks={})
    if not any(value.type.element.is_inexact for value in step.op.operands[:2]):
        a, b = (native(convert(inner, x, element)) for x in (a, b))
        product = _of_integers(step, a, b, element)
        return product._replace(mask=np.asarray(product.mask | union(inner.masks.get(None, NONE))))
    # The spec does not say whether the factors, the products or the sum become integers.
    a, b = widen(a), widen(b)
    total = convert(inner, _matmul(a, b), element)
    is_exact = _is_exact(a, b, step.op.operands[0].type.element) & ~union_of_row_and_column(
        units(a) < 1, units(b) < 1
    )
    return Product(total, np.asarray(marked(SpecFreedom.OPEN, ~is_exact) | inner.masks.get(None, NONE)))


def _in_blocks(step: Step, a: Array, b: Array, element: Element) -> Product:
    """A bound takes many passes over its factors, which are far quicker if a large one comes in parts."""
    count = min(b.size // max(_BLOCK, 2 * a.size), b.shape[1])
    if count < 4:
        return _of_floats(step, a, b, element)
    a = widen(a)
    parts = [_of_floats(step, a, part, element) for part in np.array_split(b, count, axis=1)]
    whole = ([np.broadcast_to(field, each.total.shape) for field in each] for each in parts)
    return Product(*(np.concatenate(fields, axis=2) for fields in zip(*whole, strict=True)))


def _matmul(a: Array, b: Array) -> Array:
    return np.asarray(a @ b.swapaxes(1, 2))


def union_of_row_and_column(a: Array, b: Array) -> Array:
    """For each element of the product, the bits that are set anywhere in its row or its column."""
    rows, columns = (np.bitwise_or.reduce(x, axis=2) for x in (a, b))
    return np.asarray(rows[:, :, np.newaxis] | columns[:, np.newaxis, :])


def _of_integers(step: Step, lhs: Array, rhs: Array, element: Element) -> Product:
    a, b = widen(lhs), widen(rhs)
    total = _matmul(a, b)
    if element.kind == "bool":
        return Product(np.asarray(total > 0))
    mask = NONE
    if step.track_freedoms:
        magnitude = _matmul(np.abs(a), np.abs(b))
        mask = integer_overflow((magnitude + total) / 2, (magnitude - total) / 2, element)
    if np.abs(a).max(initial=0) * np.abs(b).max(initial=0) * a.shape[2] < 2.0**53:
        return Product(wrap(total.astype(np.int64), element), mask)
    return Product(wrap(_matmul(lhs.astype(np.uint64), rhs.astype(np.uint64)), element), mask)


def _of_floats(step: Step, lhs: Array, rhs: Array, element: Element) -> Product:
    a, b = widen(lhs), widen(rhs)
    total = (_extended_matmul(a, b) if step.is_double else _matmul(a, b)) + 0.0
    if not total.size or (not step.track_freedoms and step.model is None):
        return Product(total)
    a, b = as_double(a), as_double(b)
    overflows, underflow = _out_of_range(step.op, a, b)
    mask = marked(SpecFreedom.OPEN, overflows)
    if step.model is not None:
        return Product(total, mask, _limit(step.op, step.model, a, b, as_double(total)) + underflow)
    is_exact = _is_exact(a, b, element) & (underflow == 0)
    if DotAlgorithm.of(step.op):
        is_exact &= _is_exact(a, b, _accumulator(step.op, FloatModel()))
    if is_exact.any() and (digits := factor_digits(step.op, FloatModel(factor_digits=TF32_DIGITS))):
        is_exact &= ~union_of_row_and_column(*(magnitudes(x) >= units(x) * 2.0**digits for x in (a, b)))
    mask = mask | marked(SpecFreedom.ORDER, ~is_exact)
    mask = mask | marked(SpecFreedom.SIGNED_ZERO, _is_negative_zero(a, b, total))
    special = [
        special_values(x, value.type.element) if value.type.element.is_inexact else NONE
        for x, value in zip((a, b), step.op.operands, strict=False)
    ]
    if any(each is not NONE for each in special):
        mask = mask | union_of_row_and_column(
            *(np.broadcast_to(each, x.shape) for each, x in zip(special, (a, b), strict=True))
        )
    return Product(total, np.asarray(mask))


def _extended_matmul(a: Array, b: Array) -> Array:
    """About 20 bits better than f64: the leading parts multiply without error (Ozaki's splitting)."""
    if a.dtype.kind == "c" or b.dtype.kind == "c":
        real = _extended_matmul(np.concatenate([a.real, -a.imag], 2), np.concatenate([b.real, b.imag], 2))
        return np.asarray(
            real
            + 1j * _extended_matmul(np.concatenate([a.real, a.imag], 2), np.concatenate([b.imag, b.real], 2))
        )
    digits = (52 - math.ceil(math.log2(a.shape[2] + 1))) // 2

    def split(x: Array) -> tuple[Array, Array]:
        scale = digits - np.frexp(np.abs(as_double(x)).max(axis=2, keepdims=True, initial=0))[1]
        high = np.ldexp(np.rint(np.ldexp(as_double(x), scale)), -scale)
        return high, as_double(x - high)

    (a_high, a_low), (b_high, b_low) = split(a), split(b)
    rest = _matmul(a_high, b_low) + _matmul(a_low, as_double(b))
    total: Array = _matmul(a_high, b_high).astype(np.longdouble) + rest
    return (
        total
        if np.isfinite(total).all()
        else np.where(np.isfinite(total), total, _matmul(as_double(a), as_double(b)))
    )


def _is_exact(a: Array, b: Array, element: Element) -> Array:
    """Where every order gives the true sum. A few terms are enough to rule that out for most data."""
    if a.shape[2] > _SAMPLE:
        stride = a.shape[2] // _SAMPLE + 1
        hopeful = _sums_exactly(a[:, :, ::stride], b[:, :, ::stride], element)
        rows, columns = (np.flatnonzero(hopeful.any(axis=axes)) for axes in ((0, 2), (0, 1)))
        if rows.size:
            hopeful[:, rows[:, np.newaxis], columns] = _sums_exactly(a[:, rows], b[:, columns], element)
        return hopeful
    return _sums_exactly(a, b, element)


def _sums_exactly(a: Array, b: Array, element: Element) -> Array:
    rows, columns = (units(x).min(axis=2, initial=math.inf) for x in (a, b))
    unit = rows[:, :, np.newaxis] * columns[:, np.newaxis, :]
    magnitude = _matmul(magnitudes(a), magnitudes(b))
    return np.asarray(
        is_exact_sum(magnitude, unit, element)
        & ((unit >= format_of(element).least_normal) | (magnitude == 0))
    )


def _is_negative_zero(a: Array, b: Array, total: Array) -> Array:
    """Terms that are all -0 add up to -0, or to +0 with an initial zero among them."""
    if total.all() or total.dtype.kind == "c" or not a.shape[2]:
        return np.zeros((), np.bool_)
    return np.asarray((total == 0) & (_matmul(np.copysign(1.0, a), np.copysign(1.0, b)) == -a.shape[2]))


def _factor_format(name: str) -> FloatFormat:
    if element := find_element(name):
        return format_of(element)
    return replace(format_of(element_named("f32")), digits=TF32_DIGITS)


def _out_of_range(op: Op, a: Array, b: Array) -> tuple[Array, Array]:
    """Where the types of the op's algorithm may overflow, and how much their underflow may lose."""
    overflows, lost = np.zeros((), np.bool_), np.zeros(())
    if (algorithm := DotAlgorithm.of(op)) is None:
        return overflows, lost
    sizes, formats = [magnitudes(a), magnitudes(b)], list(map(_factor_format, algorithm.factor_types))
    pairs = list(zip(sizes, formats, strict=True))
    overflows = union_of_row_and_column(*(np.isfinite(x) & (x > format.greatest) for x, format in pairs))
    sums = format_of(_accumulator(op, FloatModel()))
    if sums.greatest < format_of(op.result.type.element).greatest:
        overflows |= _matmul(*sizes) > sums.greatest
    # Below the least normal number, a factor is rounded to a fixed step, and not to its own size.
    steps = [np.minimum(x, f.least_normal * f.roundoff) * (x < f.least_normal) for x, f in pairs]
    if any(step.any() for step in steps):
        lost = _matmul(steps[0], sizes[1] + steps[1]) + _matmul(sizes[0], steps[1])
    return overflows, lost


def factor_digits(op: Op, model: FloatModel) -> int | None:
    """The digits to which the op's algorithm, or else the backend, may round the factors."""
    if algorithm := DotAlgorithm.of(op):
        digits = min(_factor_format(name).digits for name in algorithm.factor_types)
        passes = algorithm.passes
        return digits * (1 if passes < 3 else 2 if passes < 6 else 3) - (passes > 1)
    precisions = "" if model.ignores_precision else op.attributes.get("precision_config", "")
    if precisions.count("HIGHEST") == 2 or not any(
        v.type.element.part.name == "f32" for v in op.operands[:2]
    ):
        return None
    is_three_passes = model.factor_digits == BF16_DIGITS and precisions.count("HIGH") == 2
    return 2 * BF16_DIGITS - 1 if is_three_passes else model.factor_digits


def _accumulator(op: Op, model: FloatModel) -> Element:
    element = op.result.type.element.part
    if model.accumulator is not None:
        return model.accumulator
    if algorithm := DotAlgorithm.of(op):
        return find_element(algorithm.accumulation_type) or element
    if element.bits == 64 and all(
        value.type.element.part.bits < 64 and value.type.element.is_inexact for value in op.operands[:2]
    ):
        return element_named("f32")
    return element if model.narrow_accumulator else at_least_single(element)


def _limit(op: Op, model: FloatModel, a: Array, b: Array, total: Array) -> Array:
    count, accumulator = a.shape[2], _accumulator(op, model)
    peak, partial = np.abs(total), np.zeros((), total.dtype)
    for start, stop in pairwise(round(share * count) for share in _CHECKPOINTS) if count > _SAMPLE else ():
        partial = partial + _matmul(a[:, :, start:stop], b[:, :, start:stop])
        np.maximum(peak, np.abs(partial), out=peak)
    pairs = [a[0, at * (a.shape[1] - 1) // 2] * b[0, at * (b.shape[1] - 1) // 2] for at in range(3)]
    sums = Sums(
        count * (2 if total.dtype.kind == "c" else 1), _norm(a, b, accumulator), peak, repetition(pairs)
    )
    limit = sums.limit(accumulator, model) + sums.limit_of_parts(op.result.type.element, model)
    digits = factor_digits(op, model)
    widths = [value.type.element.part.bits for value in op.operands[:2]]
    taken = [min(width, model.factor_bits or width) for width in widths]
    is_imprecise = (algorithm := DotAlgorithm.of(op)) is not None and algorithm.is_imprecise
    if (model.truncates_sums or is_imprecise) and (digits or min(taken) < 32):
        # A matrix unit cuts off its sum after every few terms, always towards zero; for f8, at 14 bits.
        limit = limit + (
            count / 4 * format_of(accumulator).roundoff + (max(taken) <= 8) * 2.0**-9
        ) * np.maximum(peak, sums.norm)
    if max(widths) > op.result.type.element.part.bits and all(
        v.type.element.is_inexact for v in op.operands[:2]
    ):
        digits = min(digits or 53, format_of(op.result.type.element).digits)  # factors may be converted first
    # What an f8 matrix unit keeps of a sum holds the digits of an f16, but not those of an f32.
    kept = element_named("f16") if model.truncates_sums and max(taken) <= 8 else accumulator
    limit = np.where(_is_exact(a, b, kept), 0, limit) if model.partial_sums == 1 else limit
    alike = math.sqrt(1 + count * sums.repetition)
    if rounds_products(op, model):
        format = format_of(op.result.type.element)
        lost = format.roundoff * (3 * alike * sums.norm + count * format.least_normal)
        limit = limit + np.where(_is_exact(a, b, op.result.type.element), 0, lost)
    if digits and any(
        (magnitudes(x) >= units(x) * 2.0**digits).any() for x in (a[:, :, :_SAMPLE], b[:, :, :_SAMPLE], a, b)
    ):
        limit = limit + 2.0**-digits * (4 * alike * sums.norm + np.abs(total))
    return np.asarray(limit)


def rounds_products(op: Op, model: FloatModel) -> bool:
    """XLA's GPU backend makes a dot with a vector a multiply in the result's type, and then a sum in f32."""
    if not model.rounds_products or not op.kind.startswith("dot") or op.result.type.element.part.bits >= 32:
        return False
    sides = zip(DotDimensions.of(op), op.operands, strict=True)
    return any(math.prod(side.free_sizes(value.type.shape)) == 1 for side, value in sides)


def _norm(a: Array, b: Array, accumulator: Element) -> Array:
    """For each element, the root of the sum of the squares of its terms."""
    scales = [
        np.abs(x).max(axis=2, keepdims=True, initial=1e-300) if accumulator.bits == 64 else np.ones((1, 1, 1))
        for x in (a, b)
    ]
    squares = (
        np.square(np.abs(x / scale) if accumulator.bits == 64 or x.dtype.kind == "c" else x)
        for x, scale in zip((a, b), scales, strict=True)
    )
    return np.asarray(np.sqrt(_matmul(*squares)) * scales[0] * scales[1].swapaxes(1, 2))
