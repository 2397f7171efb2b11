"""Model layers, written as jax lowers them, since compilers match those patterns to special kernels."""

import math
from collections.abc import Sequence

from xladiff.base import Element, TensorType, element_named
from xladiff.fuzz.generator.builder import ProgramBuilder
from xladiff.ir import HIGHEST, ConvolutionDimensions, DotDimensions, DotSide, Value, WindowAxis
from xladiff.ops import Rejected, combiner, data, identity, positions

# Whole tiles and vectors, and sizes just beside them that leave a tail.
SMALL_SIZES = (1, 3, 8, 16, 17, 24, 31, 32, 33, 48, 64, 65, 72, 96)
LARGE_SIZES = (1, 16, 32, 33, 64, 72, 96, 127, 128, 129, 200, 256, 257, 384, 512)
_F32 = element_named("f32")


def _weights(b: ProgramBuilder, shape: Sequence[int], element: Element, reach: float = 1) -> Value:
    numbers = data.uniform(b.rng, math.prod(shape), -reach, reach)
    return b.argument(numbers.astype(element.dtype).reshape(shape))


def _reduced_along(b: ProgramBuilder, kind: str, x: Value, axis: int) -> Value:
    """A reduction, broadcast back to the operand's shape."""
    element, kept = x.type.element, [at for at in range(len(x.type.shape)) if at != axis]
    operands = [x, b.constant(identity(kind, element))]
    (reduced,) = b.emit_all("reduce", operands, {"dimensions": [axis]}, [combiner(b, [kind], [element])])
    return b.broadcast(reduced, x.type.shape, kept)


def _any_axis(b: ProgramBuilder, x: Value) -> int:
    last = len(x.type.shape) - 1
    return last if b.rng.chance(0.75) else b.rng.between(0, last)


def _times(b: ProgramBuilder, x: Value, number: float) -> Value:
    return b.emit("multiply", [x, b.filled(number, x)])


def _plus(b: ProgramBuilder, x: Value, number: float) -> Value:
    return b.emit("add", [x, b.filled(number, x)])


def _per_feature(b: ProgramBuilder, kind: str, x: Value, axis: int) -> Value:
    weights = _weights(b, [x.type.shape[axis]], x.type.element)
    return b.emit(kind, [x, b.broadcast(weights, x.type.shape, [axis])])


def _widened(b: ProgramBuilder, x: Value) -> Value:
    """jax sums narrow floats in f32."""
    return b.convert(x, _F32) if x.type.element.bits < 32 else x


def softmax(b: ProgramBuilder, x: Value, axis: int | None = None) -> Value:
    is_logarithm = axis is None and b.rng.chance(0.3)
    axis, wide = _any_axis(b, x) if axis is None else axis, _widened(b, x)
    shifted = b.emit("subtract", [wide, _reduced_along(b, "maximum", wide, axis)])
    powers = b.emit("exponential", [shifted])
    total = _reduced_along(b, "add", powers, axis)
    if is_logarithm:
        return b.convert(b.emit("subtract", [shifted, b.emit("log", [total])]), x.type.element)
    return b.convert(b.emit("divide", [powers, total]), x.type.element)


def norm(b: ProgramBuilder, x: Value) -> Value:
    """A layer norm, or without the mean an RMS norm."""
    axis, y = _any_axis(b, x), _widened(b, x)
    count = b.filled(x.type.shape[axis], y)
    if b.rng.chance(0.6) and x.type.shape[axis] > 3:
        y = b.emit("subtract", [y, b.emit("divide", [_reduced_along(b, "add", y, axis), count])])
    variance = _plus(
        b, b.emit("divide", [_reduced_along(b, "add", b.emit("multiply", [y, y]), axis), count]), 1e-5
    )
    kind, root = b.rng.choice((("multiply", "rsqrt"), ("divide", "sqrt")))
    normalized = b.convert(b.emit(kind, [y, b.emit(root, [variance])]), x.type.element)
    y = _per_feature(b, "multiply", normalized, axis)
    return _per_feature(b, "add", y, axis) if b.rng.chance(0.5) else y


def activation(b: ProgramBuilder, x: Value) -> Value:
    name = b.rng.choice(("relu", "relu", "relu6", "tanh", "silu", "gelu", "gelu", "exact gelu"))
    if name == "relu":
        return b.emit("maximum", [x, b.filled(0, x)])
    if name == "relu6":
        return b.emit("clamp", [b.filled(0, x), x, b.filled(6, x)])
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


def _precision(b: ProgramBuilder) -> dict[str, str]:
    return {"precision_config": HIGHEST} if b.rng.chance(0.5) else {}


def _product(b: ProgramBuilder, x: Value, y: Value, axis: int, element: Element | None = None) -> Value:
    """Sums x's last axis with one of y's. The axes of y before its last two are batch axes."""
    batch, rank = range(len(y.type.shape) - 2), len(y.type.shape)
    dimensions = DotDimensions(DotSide(batch, [len(x.type.shape) - 1]), DotSide(batch, [axis % rank]))
    return b.emit("dot_general", [x, y], dimensions.attributes | _precision(b), element=element)


def _epilogue(b: ProgramBuilder, y: Value, axis: int) -> Value:
    """What compilers fuse into the kernel of a product: a scale, a residual, a bias, an activation."""
    if b.rng.chance(0.2):
        y = _times(b, y, 0.3)
    if b.rng.chance(0.2):
        y = b.emit("add", [y, _weights(b, y.type.shape, y.type.element)])
    y = _per_feature(b, "add", y, axis) if b.rng.chance(0.7) else y
    return activation(b, y) if b.rng.chance(0.7) else y


def dense(b: ProgramBuilder, x: Value) -> Value:
    depth, axis = x.type.shape[-1], b.rng.choice((-2, -2, -1))
    shape = (depth, b.size()) if axis == -2 else (b.size(), depth)
    y = _product(b, x, _weights(b, shape, x.type.element, depth**-0.5), axis)
    return _epilogue(b, y, len(y.type.shape) - 1)


def scaled_product(b: ProgramBuilder, x: Value) -> Value:
    """A product of two new f8 or int8 matrices, scaled before or after it. Only the type of `x` is used."""
    element, narrow = x.type.element, element_named(b.rng.choice(("i8", "i8", "ui8", "f8E4M3FN", "f8E5M2")))
    depth, axis = b.size(), b.rng.choice((-2, -1))
    *rows, columns = x.type.shape
    shapes = [(*rows, depth), (depth, columns) if axis == -2 else (columns, depth)]
    if narrow.is_integer:
        sides = [b.argument(data.full_range(b.rng, TensorType(shape, narrow))) for shape in shapes]
    else:
        sides = [b.argument(data.drawn(b.rng, TensorType(shape, narrow), -8, 8)) for shape in shapes]
    scale = 2 / (128 if narrow.is_integer else 8) / depth**0.25
    scales = [b.argument(data.scalar(scale * factor, element)) for factor in (0.7, 0.9)]
    if b.rng.chance(0.5):
        lhs, rhs = (
            b.emit("multiply", [b.convert(side, element), b.broadcast(scale, side.type.shape, [])])
            for side, scale in zip(sides, scales, strict=True)
        )
        y = _product(b, lhs, rhs, axis)
    else:
        total = _product(b, sides[0], sides[1], axis, element_named("i32") if narrow.is_integer else _F32)
        scaled = b.broadcast(b.convert(b.emit("multiply", scales), _F32), total.type.shape, [])
        y = b.convert(b.emit("multiply", [b.convert(total, _F32), scaled]), element)
    return _epilogue(b, y, len(y.type.shape) - 1)


def attention(b: ProgramBuilder, x: Value) -> Value:
    (*batch, _, width), length = x.type.shape, b.size()
    keys, values = (_weights(b, (*batch, length, width), x.type.element) for _ in range(2))
    scores = _times(b, _product(b, x, keys, -1), width**-0.5)
    rank = len(scores.type.shape)
    if b.rng.chance(0.5):
        rows, columns = (positions(b, scores, axis) for axis in (rank - 2, rank - 1))
        choices = [b.compare("GE", rows, columns), scores, b.filled(-30, scores)]
        scores = b.emit("select", choices)
    return _product(b, softmax(b, scores, rank - 1), values, -2)


def convolution(b: ProgramBuilder, x: Value) -> Value:
    """A convolution of an image made of the rows of `x`, whose columns are the channels."""
    (*batch, rows, channels), element = x.type.shape, x.type.element
    height = b.rng.choice([count for count in range(1, 17) if rows % count == 0][-3:])
    image = b.emit("reshape", [x], shape=(math.prod(batch), height, rows // height, channels))
    size, stride, groups = b.rng.choice((1, 3, 3)), b.rng.choice((1, 1, 2)), b.rng.choice((1, 1, 1, channels))
    features = channels if groups > 1 else b.size()
    if x.type.size * features * size**2 > groups * 2e8:
        raise Rejected
    reach = (groups / channels) ** 0.5 / size
    kernel = _weights(b, (size, size, channels // groups, features), element, reach)
    window = [WindowAxis(size, stride, size // 2, size // 2)] * 2
    attributes = ConvolutionDimensions(("b01f", "01io", "b01f"), window, groups).attributes | _precision(b)
    y = _epilogue(b, b.emit("convolution", [image, kernel], attributes), 3)
    return b.emit("reshape", [y], shape=(*batch, math.prod(y.type.shape[1:3]), features))


LAYERS = (softmax, norm, activation, dense, dense, scaled_product, attention, convolution)
