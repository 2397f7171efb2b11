"""Sums of products: dot, dot_general and convolution."""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np

from xladiff.errors import Unsupported
from xladiff.graph.attributes import fields, integer, integers
from xladiff.graph.ir import Op
from xladiff.reference.accumulation import check_float_sum, check_integer_sum, greatest, magnitudes
from xladiff.reference.conversions import convert
from xladiff.reference.integers import native, wrap
from xladiff.reference.movement import numbers, pad
from xladiff.reference.precision import inspected, lowest_bits, quantum, rounded, widen
from xladiff.reference.step import Liberty, Rule, Step
from xladiff.values.types import Array, Element, element_of

# Contracts two arrays of any one type that NumPy computes with.
Bilinear = Callable[[Array, Array], Array]

_TF32_DIGITS = 11


def _contract(step: Step, lhs: Array, rhs: Array, product: Bilinear) -> Array:
    element = step.op.result.type.element
    if element.is_inexact:
        return _contract_floats(step, lhs, rhs, product, element)
    lhs, rhs = native(convert(step, lhs, element)), native(convert(step, rhs, element))
    a, b = widen(lhs), widen(rhs)
    total = product(a, b)
    if element.kind == "bool":
        return np.asarray(total > 0)
    magnitude = product(np.abs(a), np.abs(b))
    check_integer_sum(step, greatest(magnitude + total) / 2, greatest(magnitude - total) / 2, element)
    if greatest(magnitude) < 2.0**53:
        return wrap(total.astype(np.int64), element)
    return wrap(product(lhs.astype(np.uint64), rhs.astype(np.uint64)), element)


def _contract_floats(step: Step, lhs: Array, rhs: Array, product: Bilinear, element: Element) -> Array:
    a, b = (
        inspected(step, x if element_of(x.dtype).is_inexact else convert(step, x, element))
        for x in (lhs, rhs)
    )
    check_float_sum(step, greatest(product(magnitudes(a), magnitudes(b))), quantum(a) * quantum(b), element)
    if "algorithm" in step.op.attributes or _tf32_would_round(step.op, lhs, rhs):
        step.take(Liberty.ORDER)
    total = product(a, b) + 0.0
    return rounded(step, total if element.kind == "complex" else total.real, element)


def _tf32_would_round(op: Op, *operands: Array) -> bool:
    if op.attributes.get("precision_config", "").count("HIGHEST") == len(operands):
        return False
    singles = [x for x in operands if element_of(x.dtype).part.name == "f32"]
    parts = [
        widen(part[part != 0]) for x in singles for part in ((x.real, x.imag) if x.itemsize > 4 else (x,))
    ]
    return any((np.abs(part) >= lowest_bits(part) * 2.0**_TF32_DIGITS).any() for part in parts)


def grouped(x: Array, batch: Sequence[int], contracted: Sequence[int]) -> Array:
    """Three dimensions: batch, free and contracted."""
    free = [dimension for dimension in range(x.ndim) if dimension not in (*batch, *contracted)]
    sizes = [math.prod(x.shape[dimension] for dimension in group) for group in (batch, free, contracted)]
    return x.transpose(*batch, *free, *contracted).reshape(sizes) if x.ndim else x.reshape(sizes)


def _dot(step: Step, lhs: Array, rhs: Array) -> Array:
    if step.op.kind == "dot":
        found: dict[str, tuple[int, ...]] = {
            "lhs_contracting_dimensions": (lhs.ndim - 1,),
            "rhs_contracting_dimensions": (0,),
        }
    else:
        found = fields(step.op, "dot_dimension_numbers")

    def product(a: Array, b: Array) -> Array:
        a, b = (
            grouped(x, *(found.get(f"{side}_{role}_dimensions", ()) for role in ("batching", "contracting")))
            for x, side in ((a, "lhs"), (b, "rhs"))
        )
        return np.asarray(a @ b.swapaxes(1, 2)).reshape(step.op.result.type.shape)

    return _contract(step, lhs, rhs, product)


def _convolution_orders(op: Op) -> list[list[int]]:
    """The dimensions of the input as (b, f, 0, ...), the kernel as (o, i, 0, ...), and the output."""
    layouts = [
        re.findall(r"\w+", text) for text in re.findall(r"\[(.*?)\]", op.attributes["dimension_numbers"])
    ]
    try:
        return [
            [layout.index(label) for label in (*leading, *map(str, range(len(layout) - 2)))]
            for layout, leading in zip(layouts, ("bf", "oi", "bf"), strict=True)
        ]
    except ValueError:
        raise Unsupported(f"the reference cannot read the dimension numbers of this {op.name}") from None


def _convolution(step: Step, lhs: Array, rhs: Array, *stated: Array) -> Array:
    op, rank = step.op, lhs.ndim - 2
    lhs_order, rhs_order, result_order = _convolution_orders(op)
    shape = [op.result.type.shape[dimension] for dimension in result_order]
    padding = numbers(stated[0]) if stated else integers(op, "padding", [0, 0] * rank)
    gaps = [dilation - 1 for dilation in integers(op, "lhs_dilation", [1] * rank)]
    reversed_axes = [2 + at for at, is_reversed in enumerate(integers(op, "window_reversal")) if is_reversed]

    def product(a: Array, b: Array) -> Array:
        low, high = [0, 0, *padding[::2]], [0, 0, *padding[1::2]]
        padded = pad(a.transpose(lhs_order), np.zeros((), a.dtype), low, high, [0, 0, *gaps])
        kernel = np.flip(b.transpose(rhs_order), tuple(reversed_axes))
        return _correlate(op, padded, kernel, shape).transpose(np.argsort(result_order))

    return _contract(step, lhs, rhs, product)


def _correlate(op: Op, x: Array, kernel: Array, shape: Sequence[int]) -> Array:
    """One matrix product for each group and each place in the kernel."""
    batch, features, *extent = shape
    dtype = np.result_type(x, kernel)
    if 0 in shape or kernel.size == 0:
        return np.zeros(shape, dtype)
    batch_groups, feature_groups = integer(op, "batch_group_count", 1), integer(op, "feature_group_count", 1)
    groups, depth = batch_groups * feature_groups, kernel.shape[1]
    x = x.reshape(batch_groups, batch, feature_groups, depth, *x.shape[2:]).swapaxes(0, 1)
    kernel = kernel.reshape(groups, features // groups, *kernel.shape[1:])
    strides, dilations = (
        integers(op, name, [1] * len(extent)) for name in ("window_strides", "rhs_dilation")
    )
    result = np.zeros((batch, groups, features // groups, math.prod(extent)), dtype)
    for place in np.ndindex(kernel.shape[3:]):
        window = tuple(
            slice(at * dilation, at * dilation + (size - 1) * stride + 1, stride)
            for at, dilation, size, stride in zip(place, dilations, extent, strides, strict=True)
        )
        result += kernel[:, :, :, *place] @ x[:, :, :, :, *window].reshape(batch, groups, depth, -1)
    return result.reshape(shape)


RULES: dict[str, Rule] = {
    "convolution": _convolution,
    "dot": _dot,
    "dot_general": _dot,
    "dynamic_conv": _convolution,
}
