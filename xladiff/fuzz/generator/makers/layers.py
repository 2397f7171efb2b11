"""The layers of models, spelled as jax spells them, since compilers match them whole for special kernels."""

import math
from collections.abc import Sequence

from xladiff.base.values.types import Element, TensorType, element_named
from xladiff.fuzz.generator import data
from xladiff.fuzz.generator.builder import Builder
from xladiff.fuzz.generator.makers.regions import combiner, identity
from xladiff.fuzz.generator.operands import compared, converted, filled
from xladiff.ir.attributes import i64, i64_array
from xladiff.ir.graph import Value
from xladiff.oracle.regrouping import Rejected

# Whole tiles and vectors, and sizes just beside them that leave a tail.
SMALL_SIZES = (1, 3, 8, 16, 17, 24, 31, 32, 33, 48, 64, 65, 72, 96)
LARGE_SIZES = (1, 16, 32, 33, 64, 72, 96, 127, 128, 129, 200, 256, 257, 384, 512)
_F32 = element_named("f32")
_HIGHEST = "[#stablehlo<precision HIGHEST>, #stablehlo<precision HIGHEST>]"


def _weights(b: Builder, shape: Sequence[int], element: Element, reach: float = 1) -> Value:
    numbers = data.uniform(b.rng, math.prod(shape), -reach, reach)
    return b.argument(numbers.astype(element.dtype).reshape(shape))


def _spread(b: Builder, x: Value, like: Value, axes: Sequence[int]) -> Value:
    return b.emit("broadcast_in_dim", [x], like.type.shape, broadcast_dimensions=i64_array(axes))


def _along(b: Builder, kind: str, x: Value, axis: int) -> Value:
    """A reduction, broadcast back to the operand's shape."""
    element, kept = x.type.element, [at for at in range(len(x.type.shape)) if at != axis]
    (reduced,) = b.emit_all(
        "reduce",
        [x, b.constant(identity(kind, element))],
        [TensorType(tuple(x.type.shape[at] for at in kept), element)],
        {"dimensions": i64_array([axis])},
        [combiner(b, [kind], [element])],
    )
    return _spread(b, reduced, x, kept)


def _any_axis(b: Builder, x: Value) -> int:
    last = len(x.type.shape) - 1
    return last if b.rng.chance(0.75) else b.rng.between(0, last)


def _times(b: Builder, x: Value, number: float) -> Value:
    return b.emit("multiply", [x, filled(b, number, x)])


def _plus(b: Builder, x: Value, number: float) -> Value:
    return b.emit("add", [x, filled(b, number, x)])


def _per_feature(b: Builder, kind: str, x: Value, axis: int) -> Value:
    return b.emit(kind, [x, _spread(b, _weights(b, [x.type.shape[axis]], x.type.element), x, [axis])])


def _widened(b: Builder, x: Value) -> Value:
    """As jax sums narrow floats."""
    return converted(b, x, _F32) if x.type.element.bits < 32 else x


def softmax(b: Builder, x: Value, axis: int | None = None) -> Value:
    is_logarithm = axis is None and b.rng.chance(0.3)
    axis, wide = _any_axis(b, x) if axis is None else axis, _widened(b, x)
    shifted = b.emit("subtract", [wide, _along(b, "maximum", wide, axis)])
    powers = b.emit("exponential", [shifted])
    total = _along(b, "add", powers, axis)
    if is_logarithm:
        return converted(b, b.emit("subtract", [shifted, b.emit("log", [total])]), x.type.element)
    return converted(b, b.emit("divide", [powers, total]), x.type.element)


def norm(b: Builder, x: Value) -> Value:
    """A layer norm, or without the mean an RMS norm."""
    axis, y = _any_axis(b, x), _widened(b, x)
    count = filled(b, x.type.shape[axis], y)
    if b.rng.chance(0.6) and x.type.shape[axis] > 3:
        y = b.emit("subtract", [y, b.emit("divide", [_along(b, "add", y, axis), count])])
    variance = _plus(b, b.emit("divide", [_along(b, "add", b.emit("multiply", [y, y]), axis), count]), 1e-5)
    kind, root = b.rng.choice((("multiply", "rsqrt"), ("divide", "sqrt")))
    y = _per_feature(
        b, "multiply", converted(b, b.emit(kind, [y, b.emit(root, [variance])]), x.type.element), axis
    )
    return _per_feature(b, "add", y, axis) if b.rng.chance(0.5) else y


def activation(b: Builder, x: Value) -> Value:
    name = b.rng.choice(("relu", "relu", "relu6", "tanh", "silu", "gelu", "gelu", "exact gelu"))
    if name == "relu":
        return b.emit("maximum", [x, filled(b, 0, x)])
    if name == "relu6":
        return b.emit("clamp", [filled(b, 0, x), x, filled(b, 6, x)])
    if name == "tanh":
        return b.emit(name, [x])
    if name == "silu":
        gate = b.emit("logistic", [x])
    elif name == "gelu":
        cube = b.emit("multiply", [b.emit("multiply", [x, x]), x])
        inner = _times(b, b.emit("add", [x, _times(b, cube, 0.044715)]), math.sqrt(2 / math.pi))
        gate = _times(b, _plus(b, b.emit("tanh", [inner]), 1), 0.5)
    else:
        gate = _times(b, _plus(b, b.emit("chlo.erf", [_times(b, x, math.sqrt(0.5))]), 1), 0.5)
    return b.emit("multiply", [x, gate])


def _precision(b: Builder) -> dict[str, str]:
    return {"precision_config": _HIGHEST} if b.rng.chance(0.5) else {}


def _product(b: Builder, x: Value, y: Value, axis: int, element: Element | None = None) -> Value:
    """Sums x's last axis with one of y's. The axes of y before its last two are batch axes."""
    batch = list(range(len(y.type.shape) - 2))
    numbers = [f"{side}_batching_dimensions = {batch}" for side in ("lhs", "rhs") if batch]
    numbers += [f"lhs_contracting_dimensions = [{len(x.type.shape) - 1}]"]
    numbers += [f"rhs_contracting_dimensions = [{axis % len(y.type.shape)}]"]
    shape = (*x.type.shape[:-1], y.type.shape[-3 - axis])
    attributes = {"dot_dimension_numbers": f"#stablehlo.dot<{', '.join(numbers)}>", **_precision(b)}
    return b.emit_all("dot_general", [x, y], [TensorType(shape, element or x.type.element)], attributes)[0]


def _epilogue(b: Builder, y: Value, axis: int) -> Value:
    if b.rng.chance(0.2):
        y = _times(b, y, 0.3)
    if b.rng.chance(0.2):
        y = b.emit("add", [y, _weights(b, y.type.shape, y.type.element)])
    y = _per_feature(b, "add", y, axis) if b.rng.chance(0.7) else y
    return activation(b, y) if b.rng.chance(0.7) else y


def dense(b: Builder, x: Value) -> Value:
    depth, axis = x.type.shape[-1], b.rng.choice((-2, -2, -1))
    shape = (depth, b.size()) if axis == -2 else (b.size(), depth)
    y = _product(b, x, _weights(b, shape, x.type.element, depth**-0.5), axis)
    return _epilogue(b, y, len(y.type.shape) - 1)


def scaled_product(b: Builder, x: Value) -> Value:
    """Of two f8 or int8 matrices, scaled before or after the product. It takes the place of x."""
    element, narrow = x.type.element, element_named(b.rng.choice(("i8", "i8", "ui8", "f8E4M3FN", "f8E5M2")))
    depth, axis = b.size(), b.rng.choice((-2, -1))
    shapes = (
        (*x.type.shape[:-1], depth),
        ((depth, x.type.shape[-1]) if axis == -2 else (x.type.shape[-1], depth)),
    )
    if narrow.is_integer:
        sides = [b.argument(data.full_range(b.rng, TensorType(shape, narrow))) for shape in shapes]
    else:
        sides = [b.argument(data.drawn(b.rng, TensorType(shape, narrow), -8, 8)) for shape in shapes]
    scale = 2 / (128 if narrow.is_integer else 8) / depth**0.25
    scales = [b.argument(data.scalar(scale * factor, element)) for factor in (0.7, 0.9)]
    if b.rng.chance(0.5):
        lhs, rhs = (
            b.emit("multiply", [converted(b, side, element), _spread(b, scale, side, [])])
            for side, scale in zip(sides, scales, strict=True)
        )
        y = _product(b, lhs, rhs, axis)
    else:
        total = _product(b, sides[0], sides[1], axis, element_named("i32") if narrow.is_integer else _F32)
        scaled = _spread(b, converted(b, b.emit("multiply", scales), _F32), total, [])
        y = converted(b, b.emit("multiply", [converted(b, total, _F32), scaled]), element)
    return _epilogue(b, y, len(y.type.shape) - 1)


def attention(b: Builder, x: Value) -> Value:
    (*batch, _, width), length = x.type.shape, b.size()
    keys, values = (_weights(b, (*batch, length, width), x.type.element) for _ in range(2))
    scores = _times(b, _product(b, x, keys, -1), width**-0.5)
    rank = len(scores.type.shape)
    if b.rng.chance(0.5):
        rows, columns = (
            b.emit("iota", [], scores.type.shape, element_named("i32"), iota_dimension=i64(axis))
            for axis in (rank - 2, rank - 1)
        )
        choices = [compared(b, "GE", rows, columns), scores, filled(b, -30, scores)]
        scores = b.emit("select", choices, element=x.type.element)
    return _product(b, softmax(b, scores, rank - 1), values, -2)


def convolution(b: Builder, x: Value) -> Value:
    """Over x's rows folded into an image, with x's columns as its channels."""
    (*batch, rows, channels), element = x.type.shape, x.type.element
    height = b.rng.choice([count for count in range(1, 17) if rows % count == 0][-3:])
    image = b.emit("reshape", [x], (math.prod(batch), height, rows // height, channels))
    size, stride, groups = b.rng.choice((1, 3, 3)), b.rng.choice((1, 1, 2)), b.rng.choice((1, 1, 1, channels))
    features = channels if groups > 1 else b.size()
    if x.type.size * features * size**2 > groups * 2e8:
        raise Rejected
    kernel = _weights(
        b, (size, size, channels // groups, features), element, (groups / channels) ** 0.5 / size
    )
    shape = (math.prod(batch), -(-height // stride), -(-rows // height // stride), features)
    attributes = _precision(b) | {
        "dimension_numbers": "#stablehlo.conv<[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]>",
        "window_strides": i64_array([stride, stride]),
        "padding": f"dense<{size // 2}> : tensor<2x2xi64>",
        "feature_group_count": i64(groups),
        "batch_group_count": i64(1),
    }
    y = _epilogue(
        b, b.emit_all("convolution", [image, kernel], [TensorType(shape, element)], attributes)[0], 3
    )
    return b.emit("reshape", [y], (*batch, shape[1] * shape[2], features))


LAYERS = (softmax, norm, activation, dense, dense, scaled_product, attention, convolution)
