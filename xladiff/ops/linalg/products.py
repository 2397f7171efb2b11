"""A batch of matrix products through BLAS, with the freedoms and the error limit of each element."""

import math
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from xladiff.base import Array, Element, element_named, find_element
from xladiff.ir import ConvolutionDimensions, DotAlgorithm, Op, integer, precisions_of
from xladiff.ops.combining.accumulation import (
    SumStatistics,
    integer_overflow,
    is_exact_sum,
    magnitudes,
    repetition,
)
from xladiff.ops.elementwise.conversions import convert
from xladiff.ops.float_model import BF16_DIGITS, TF32_DIGITS, FloatModel
from xladiff.ops.freedoms import NONE, Mask, SpecFreedom, marked, union
from xladiff.ops.integer_types import native, wrap
from xladiff.ops.precision import FloatFormat, at_least_single, format_of, shortened, units, widen
from xladiff.ops.registry import definition
from xladiff.ops.step import Step, as_double, special_values

_BLOCK = 1 << 19  # elements of a factor whose error limits are computed at once
_SAMPLE = 32  # terms that are tested first, which for most data settles the test
# The shares of the terms after which partial sums are measured. They are uneven, to catch periodic terms.
_CHECKPOINTS = (0, 0.22, 0.47, 0.76)
# Winograd's F(4x4, 3x3) errs by up to this many roundoffs of the terms' norm, times the root of their count.
# Longer sums are added in parts, so the error stops growing.
_WINOGRAD_ROUNDOFFS, _MOST_WINOGRAD_TERMS = 32, 4096


class Product(NamedTuple):
    total: Array  # not rounded yet, if it is a float
    mask: Mask = NONE
    limit: Array = np.zeros(())


def multiply(step: Step, a: Array, b: Array) -> Product:
    """Multiply operands that have the axes batch, free and contracted, as the step's op would."""
    element = step.op.result.type.element
    if element.is_inexact:
        return _in_blocks(step, a, b, element) if step.model is not None else _of_floats(step, a, b, element)
    inner = replace(step, masks={})
    if not any(factor.is_inexact for factor in _factor_elements(step.op)):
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
    """`_of_floats` on parts of a large `b`, since an error limit takes many passes over its factors."""
    count = min(b.size // max(_BLOCK, 2 * a.size), b.shape[1])
    if count < 4:
        return _of_floats(step, a, b, element)
    a = widen(a)
    parts = [_of_floats(step, a, part, element) for part in np.array_split(b, count, axis=1)]
    whole = ([np.broadcast_to(field, part.total.shape) for field in part] for part in parts)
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
    if total.dtype.kind == "c":  # as in a complex `multiply`
        overflows = overflows | union_of_row_and_column(np.isinf(a), np.isinf(b))
    if step.model is not None:
        double, own = as_double(total), _accumulator(step.op, replace(step.model, accumulator=None))
        sums = _statistics(a, b, double, _accumulator(step.op, step.model))
        overflows = overflows | sums.may_overflow(own, double, lambda: _matmul(magnitudes(a), magnitudes(b)))
        limit = _limit(step.op, step.model, a, b, double, sums) + underflow
        return Product(total, marked(SpecFreedom.OPEN, overflows), limit)
    is_exact = _is_exact(a, b, element) & (underflow == 0)
    if DotAlgorithm.of(step.op):
        is_exact &= _is_exact(a, b, _accumulator(step.op, FloatModel()))
    if is_exact.any() and (digits := factor_digits(step.op, FloatModel(factor_digits=TF32_DIGITS))):
        is_exact &= ~union_of_row_and_column(_exceeds_digits(a, digits), _exceeds_digits(b, digits))
    mask = marked(SpecFreedom.OPEN, overflows) | marked(SpecFreedom.ORDER, ~is_exact)
    mask = mask | marked(SpecFreedom.SIGNED_ZERO, _is_negative_zero(a, b, total))
    special = [
        special_values(x, value.type.element) if value.type.element.is_inexact else NONE
        for x, value in zip((a, b), step.op.operands, strict=False)
    ]
    if any(found is not NONE for found in special):
        rows, columns = np.broadcast_to(special[0], a.shape), np.broadcast_to(special[1], b.shape)
        mask = mask | union_of_row_and_column(rows, columns)
    return Product(total, np.asarray(mask))


def _exceeds_digits(x: Array, digits: int) -> Array:
    """Where rounding to that many digits would change an element."""
    return np.asarray(magnitudes(x) >= units(x) * 2.0**digits)


def _extended_matmul(a: Array, b: Array) -> Array:
    """A product with about 20 more bits than f64, whose leading parts multiply exactly (Ozaki's scheme)."""
    if a.dtype.kind == "c" or b.dtype.kind == "c":
        real = _extended_matmul(np.concatenate([a.real, -a.imag], 2), np.concatenate([b.real, b.imag], 2))
        imaginary = _extended_matmul(np.concatenate([a.real, a.imag], 2), np.concatenate([b.imag, b.real], 2))
        return np.asarray(real + 1j * imaginary)
    digits = (52 - math.ceil(math.log2(a.shape[2] + 1))) // 2

    def split(x: Array) -> tuple[Array, Array]:
        scale = digits - np.frexp(np.abs(as_double(x)).max(axis=2, keepdims=True, initial=0))[1]
        high = np.ldexp(np.rint(np.ldexp(as_double(x), scale)), -scale)
        return high, as_double(x - high)

    (a_high, a_low), (b_high, b_low) = split(a), split(b)
    rest = _matmul(a_high, b_low) + _matmul(a_low, as_double(b))
    total: Array = _matmul(a_high, b_high).astype(np.longdouble) + rest
    is_finite = np.isfinite(total)
    return total if is_finite.all() else np.where(is_finite, total, _matmul(as_double(a), as_double(b)))


def _is_exact(a: Array, b: Array, element: Element) -> Array:
    """Where every order gives the true sum. A few terms are enough to rule that out for most data."""
    if a.shape[2] > _SAMPLE:
        stride = a.shape[2] // _SAMPLE + 1
        may_be_exact = _sums_exactly(a[:, :, ::stride], b[:, :, ::stride], element)
        rows, columns = (np.flatnonzero(may_be_exact.any(axis=axes)) for axes in ((0, 2), (0, 1)))
        if rows.size:
            may_be_exact[:, rows[:, np.newaxis], columns] = _sums_exactly(a[:, rows], b[:, columns], element)
        return may_be_exact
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
    """Where the narrower types that the op may use overflow, and how much their underflow may lose."""
    overflows, lost = np.zeros((), np.bool_), np.zeros(())
    if algorithm := DotAlgorithm.of(op):
        formats = list(map(_factor_format, algorithm.factor_types))
    elif _narrows_factors(op):
        formats = [format_of(op.result.type.element)] * 2
    else:
        return overflows, lost
    sizes = [magnitudes(a), magnitudes(b)]
    pairs = list(zip(sizes, formats, strict=True))
    overflows = union_of_row_and_column(*(np.isfinite(x) & (x > format.greatest) for x, format in pairs))
    sums = format_of(_accumulator(op, FloatModel()))
    if algorithm and sums.greatest < format_of(op.result.type.element).greatest:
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
        if passes == 1:
            return digits
        # Each factor is split into two parts for three passes, and into three for six.
        parts = 1 + (passes >= 3) + (passes >= 6)
        return digits * parts - 1
    precisions = () if model.ignores_precision else precisions_of(op)
    has_f32 = any(element.part.name == "f32" for element in _factor_elements(op))
    if precisions == ("HIGHEST", "HIGHEST") or not has_f32:
        return None
    is_three_passes = (
        model.factor_digits == BF16_DIGITS and len(precisions) == 2 and "DEFAULT" not in precisions
    )
    return 2 * BF16_DIGITS - 1 if is_three_passes else model.factor_digits


def _factor_elements(op: Op) -> list[Element]:
    return [value.type.element for value in op.operands[:2]]


def _narrows_factors(op: Op) -> bool:
    """Whether the result's type, to which the factors may be converted first, lacks some of their values."""
    new = format_of(op.results[0].type.element)
    return any(
        format_of(old).digits > new.digits or format_of(old).greatest > new.greatest
        if old.is_inexact
        else old.bits > new.digits
        for old in _factor_elements(op)
    )


def _accumulator(op: Op, model: FloatModel) -> Element:
    """The narrowest type in which the op may keep its sums."""
    element = op.result.type.element.part
    if model.accumulator is not None:
        return model.accumulator
    if algorithm := DotAlgorithm.of(op):
        return find_element(algorithm.accumulation_type) or element
    has_narrow_factors = all(factor.is_inexact and factor.part.bits < 64 for factor in _factor_elements(op))
    if element.bits == 64 and has_narrow_factors:
        return element_named("f32")
    return element if model.narrow_accumulator else at_least_single(element)


def _statistics(a: Array, b: Array, total: Array, accumulator: Element) -> SumStatistics:
    count = a.shape[2]
    peak, partial = np.abs(total), np.zeros((), total.dtype)
    if count > _SAMPLE:
        for start, stop in pairwise(round(share * count) for share in _CHECKPOINTS):
            partial = partial + _matmul(a[:, :, start:stop], b[:, :, start:stop])
            np.maximum(peak, np.abs(partial), out=peak)
    samples = [a[0, at * (a.shape[1] - 1) // 2] * b[0, at * (b.shape[1] - 1) // 2] for at in range(3)]
    terms = 2 * count if total.dtype.kind == "c" else count
    return SumStatistics(terms, _norm(a, b, accumulator), peak, repetition(samples))


def _limit(op: Op, model: FloatModel, a: Array, b: Array, total: Array, sums: SumStatistics) -> Array:
    """How far each element may be off, by the roundings of its sum, of its products and of its factors."""
    count, element, accumulator = a.shape[2], op.result.type.element, _accumulator(op, model)
    digits = factor_digits(op, model)
    limit = sums.limit(accumulator, model) + sums.limit_of_parts(element, model)

    algorithm, widths = DotAlgorithm.of(op), [factor.part.bits for factor in _factor_elements(op)]
    read_widths = [min(width, model.factor_bits or width) for width in widths]
    is_f8 = max(read_widths) <= 8
    truncates = model.truncates_sums or (algorithm is not None and algorithm.is_imprecise)
    if truncates and (digits or min(read_widths) < 32):
        # A matrix unit cuts off its sum after every few terms, always towards zero; for f8, at 14 bits.
        relative = count / 4 * format_of(accumulator).roundoff + (2.0**-9 if is_f8 else 0)
        limit = limit + relative * np.maximum(sums.peak, sums.norm)
    if model.partial_sums == 1:
        # An f8 matrix unit keeps enough bits of a sum for an f16, but not for an f32.
        kept = element_named("f16") if model.truncates_sums and is_f8 else accumulator
        limit = np.where(_is_exact(a, b, kept), 0, limit)

    if model.transforms_convolutions and _can_be_transformed(op):
        # The transforms mix neighbouring places, so an element also gets the errors of larger ones.
        largest = np.max(sums.norm, axis=1, keepdims=True, where=np.isfinite(sums.norm), initial=0)
        roundoffs = _WINOGRAD_ROUNDOFFS * math.sqrt(min(count, _MOST_WINOGRAD_TERMS))
        limit = limit + roundoffs * format_of(accumulator).roundoff * largest

    correlation = math.sqrt(1 + count * sums.repetition)  # equal terms have equal errors, which add up
    if rounds_products(op, model):
        format = format_of(element)
        lost = format.roundoff * (3 * correlation * sums.norm + count * format.least_normal)
        limit = limit + np.where(_is_exact(a, b, element), 0, lost)

    is_tf32 = digits == TF32_DIGITS and (algorithm is None or "tf32" in algorithm.factor_types)
    if _narrows_factors(op):
        digits = min(digits or 53, format_of(element).digits)
    if digits and any(_exceeds_digits(x, digits).any() for x in (a[:, :, :_SAMPLE], b[:, :, :_SAMPLE], a, b)):
        lost = 2.0**-digits * (4 * correlation * sums.norm + np.abs(total))
        limit = limit + (np.maximum(lost, _truncation_error(a, b, total)) if is_tf32 else lost)
    return np.asarray(limit)


def _can_be_transformed(op: Op) -> bool:
    """Whether the op is a convolution that Winograd's algorithm or an FFT can compute."""
    if op.kind not in ("convolution", "dynamic_conv"):
        return False
    window = ConvolutionDimensions.of(op).window
    is_dense = all(axis.stride == axis.dilation == axis.base_dilation == 1 for axis in window)
    return is_dense and any(axis.size > 1 for axis in window)


def _truncation_error(a: Array, b: Array, total: Array) -> Array:
    """What a product loses if its factors are cut off to TF32, as in some kernels of cuDNN and Triton."""
    return np.asarray(np.abs(_matmul(*(shortened(x, TF32_DIGITS, np.trunc) for x in (a, b))) - total))


def rounds_products(op: Op, model: FloatModel) -> bool:
    """Whether each term is rounded to the result's type, as a GPU does with a vector and with groups."""
    terms = definition(op).terms
    if not model.rounds_products or terms is None or op.results[0].type.element.part.bits >= 32:
        return False
    if max(integer(op, "feature_group_count"), integer(op, "batch_group_count")) > 1:
        return True
    # One side is a vector if each element of the other makes just one term.
    is_product = definition(op).matrices is not None
    return is_product and any(v.type.size == op.result.type.size * terms(op) for v in op.operands[:2])


def _norm(a: Array, b: Array, accumulator: Element) -> Array:
    """For each element, the root of the sum of the squares of its terms."""
    if accumulator.bits < 64:
        return np.sqrt(_matmul(*(np.square(np.abs(x) if x.dtype.kind == "c" else x) for x in (a, b))))
    # The squares of f64 values could overflow, so each row is scaled first.
    a_scale, b_scale = (np.abs(x).max(axis=2, keepdims=True, initial=1e-300) for x in (a, b))
    squares = _matmul(np.square(np.abs(a / a_scale)), np.square(np.abs(b / b_scale)))
    return np.asarray(np.sqrt(squares) * a_scale * b_scale.swapaxes(1, 2))
