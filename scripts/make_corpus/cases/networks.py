"""Quantized neural network layers, in integer arithmetic throughout."""

from collections.abc import Iterator

from ..graph import Case, Graph, Value
from ..ops.elementwise import clamp, convert
from ..ops.layout import broadcast, reshape, transpose
from ..ops.linalg import Convolution, convolve, dot
from ..ops.reductions import Window, reduce, reduce_window

_TOKENS, _HEADS, _HEAD_SIZE, _HIDDEN = 13, 2, 16, 48
_MODEL = _HEADS * _HEAD_SIZE


def _requantize(x: Value, shift: int) -> Value:
    low, high = x.graph.constant(-128, "i32"), x.graph.constant(127, "i32")
    return convert(clamp(low, (x + (1 << shift - 1)) >> shift, high), "i8")


def _dense(x: Value, features: int) -> Value:
    return dot("ti,io->to", x, x.graph.drawn(f"{x.shape[1]}x{features}xi8"), "i32")


def _across_last(op: str, x: Value) -> Value:
    *leading, last = range(len(x.shape))
    return broadcast(reduce(op, x, (last,)), x.shape, tuple(leading))


def _normalize(x: Value) -> Value:
    """Centres each row and scales it by its mean absolute deviation, which needs no square root."""
    centred = x - _across_last("add", x).apply("divide", _MODEL)
    deviation = _across_last("add", centred.apply("abs")) + 1
    return _requantize((centred * (_MODEL << 6)).apply("divide", deviation), 1)


def _softmax(scores: Value) -> Value:
    """In base two, with weights that sum to at most 127."""
    halvings = ((_across_last("maximum", scores) - scores) >> 11).apply("minimum", 15)
    weights = scores.splat(1 << 15) >> halvings
    return convert((weights * 127).apply("divide", _across_last("add", weights)), "i8")


def _attention(x: Value) -> Value:
    q, k, v = (reshape(_requantize(_dense(x, _MODEL), 9), (_TOKENS, _HEADS, _HEAD_SIZE)) for _ in range(3))
    mixed = dot("hts,shd->htd", _softmax(dot("thd,shd->hts", q, k, "i32")), v, "i32")
    return _dense(reshape(transpose(_requantize(mixed, 7), (1, 0, 2)), (_TOKENS, _MODEL)), _MODEL)


def _transformer_block() -> Case:
    g = Graph("int8-transformer-block")
    x = convert(g.drawn(f"{_TOKENS}x{_MODEL}xi8"), "i32")
    x = x + (_attention(_normalize(x)) >> 8)
    hidden = _requantize(_dense(_normalize(x), _HIDDEN).apply("maximum", 0), 8)
    out = _requantize(x + (_dense(hidden, _MODEL) >> 9), 1)
    return g.finish("A pre-norm transformer block with two heads, in int8.", out, tags=["model"])


def _convolution_layer() -> Case:
    g = Graph("int8-convolution-layer")
    how = Convolution(padding=((1, 1), (1, 1)))
    sums = convolve(g.drawn("2x10x10x4xi8"), g.drawn("3x3x4x8xi8"), how, "i32")
    active = (sums + broadcast(g.drawn("8xi32", 9999), sums.shape, (3,))).apply("maximum", 0)
    out = reduce_window("maximum", _requantize(active, 10), Window((1, 2, 2, 1), (1, 2, 2, 1)))
    return g.finish("Convolution, bias, ReLU, requantization and max pooling in int8.", out, tags=["model"])


def _int4_dense_layer() -> Case:
    g = Graph("int4-weight-dense-layer")
    x, weights = g.drawn("5x33xbf16", 15), convert(g.drawn("33x17xi4"), "bf16")
    scales = broadcast(g.given(0.5 ** g.numbers((17,), 0, 4), "bf16"), weights.shape, (1,))
    out = dot("ti,io->to", x, weights * scales, "f32")
    return g.finish("A dense layer whose int4 weights are scaled to bf16 by column.", out, tags=["model"])


def cases() -> Iterator[Case]:
    yield from (_transformer_block(), _convolution_layer(), _int4_dense_layer())
