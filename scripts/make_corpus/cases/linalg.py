"""Products, convolutions, factorizations, transforms and normalizations."""

from collections.abc import Iterator

import numpy as np

from ..graph import Case, Graph, names
from ..ops.elementwise import compare, select
from ..ops.layout import iota
from ..ops.linalg import Convolution, contracted, convolve, dot

# Formula, operands, result type, and a limit on the elements that keeps every partial sum exact.
# TF32 holds whole numbers up to 2048.
_DOTS = [
    ("ik,kj->ij", "17x33xi8", "33x9xi8", "i32", 127),
    ("ik,jk->ij", "5x13xui8", "3x13xui8", "ui32", 255),
    ("k,k->", "65xi32", "65xi32", "i32", 5000),
    ("ik,k->i", "7x5xi64", "5xi64", "i64", 2**30),
    ("i,j->ij", "7xi16", "9xi16", "i16", 181),
    ("ik,kj->ij", "3x7xi4", "7x5xi4", "i32", 8),
    ("ik,kj->ij", "33x65xf32", "65x17xf32", "f32", 255),
    ("bik,bkj->bij", "3x5x17xbf16", "3x17x7xbf16", "f32", 255),
    ("ki,kj->ij", "17x5xf16", "17x9xf16", "f16", 10),
    ("kbil,lbjk->bij", "3x2x5x2xf64", "2x2x3x3xf64", "f64", 2**24),
    ("ik,kj->ij", "5x16xf8E4M3FN", "16x3xf8E4M3FN", "f32", 7),
    ("ik,kj->ij", "3x5xcomplex<f32>", "5x2xcomplex<f32>", "complex<f32>", 255),
]
_SAME = ((1, 1), (1, 1))
_CONVOLUTIONS = [
    ("padded", "1x7x9x3xf32", "3x3x3x5xf32", "f32", Convolution(padding=_SAME)),
    ("strided", "2x3x9x7xf16", "4x3x3x2xf16", "f16", Convolution("bf01 oi01 bf01", strides=(2, 3))),
    ("widening", "1x5x5x4xi8", "2x2x4x4xi8", "i32", Convolution()),
    ("dilated", "1x17x2xi32", "3x2x3xi32", "i32", Convolution("b0f 0io b0f", kernel_dilations=(3,))),
    ("transposed", "1x3x4x2xf32", "3x3x2x3xf32", "f32", Convolution(padding=_SAME, input_dilations=(2, 2))),
    ("depthwise", "1x5x7x3xbf16", "2x2x1x6xbf16", "bf16", Convolution(feature_groups=3)),
    ("batch-grouped", "4x4x3x2xf32", "2x2x2x4xf32", "f32", Convolution(batch_groups=2)),
    ("volumetric", "1x3x4x5x2xf64", "2x2x2x2x3xf64", "f64", Convolution("b012f 012io b012f")),
]
_DFT4 = np.array([[(1, -1j, -1, 1j)[row * column % 4] for column in range(4)] for row in range(4)])
_PER_FEATURE = {"epsilon": "0.0 : f32", "feature_index": "1"}


def _dot(formula: str, left: str, right: str, element: str, limit: int) -> Case:
    g = Graph("dot_general", left)
    out = dot(formula, g.drawn(left, limit), g.drawn(right, limit), element)
    return g.finish(f"The product {formula} of {left} and {right}, as {element}.", out)


def _older_products() -> Iterator[Case]:
    g = Graph("dot")
    a, b = g.drawn("3x7xi32", 999), g.drawn("7x5xi32", 999)
    out = g.pretty(f"dot {names([a, b])}", [a, b], contracted("ik,kj->ij", a, b, "i32"))
    yield g.finish("A matrix product with the older dot op.", out)
    g = Graph("einsum")
    a, b, formula = g.drawn("2x3x5xi32", 999), g.drawn("2x5x4xi32", 999), "bik,bkj->bji"
    (out,) = g.generic("einsum", [a, b], [contracted(formula, a, b, "i32")], einsum_config=f'"{formula}"')
    yield g.finish("A transposed batch product with the older einsum op.", out)


def _convolution(kind: str, spec: str, kernel: str, element: str, how: Convolution) -> Case:
    g = Graph("convolution", kind)
    out = convolve(g.drawn(spec, 7), g.drawn(kernel, 7), how, element)
    return g.finish(f"A {kind} convolution of {spec} with {kernel}.", out)


def _cholesky() -> Case:
    g = Graph("cholesky")
    factor = np.tril(g.numbers((5, 5), 1, 9), -1) + np.diag([1, 2, 4, 1, 2])
    a = g.given(factor @ factor.T, "f64")
    (full,) = g.generic("cholesky", [a], [g.store(factor, "f64")], lower="true")
    # The spec leaves the other triangle open.
    lower = compare("GE", iota(g, "5x5xi32", 0), iota(g, "5x5xi32", 1))
    return g.finish("A Cholesky factor with powers of two on its diagonal.", select(lower, full, a.splat(0)))


def _triangular_solve() -> Case:
    g = Graph("triangular_solve")
    a, solution = g.drawn("5x5xf32", 3), g.numbers((5, 3), -9, 9, nonzero=True)
    b = g.given((np.tril(a.wide, -1) + np.eye(5)) @ solution, "f32")
    flags = dict.fromkeys(["left_side", "lower", "unit_diagonal"], "true")
    flags["transpose_a"] = "#stablehlo<transpose NO_TRANSPOSE>"
    (out,) = g.generic("triangular_solve", [a, b], [g.store(solution, "f32")], (), **flags)
    return g.finish("Forward substitution with a unit diagonal; the rest of the matrix is ignored.", out)


def _fft(kind: str, element: str) -> Case:
    g = Graph(kind, element)
    x = g.drawn(f"3x4x{element}", 10**5)
    result = g.store(x.wide @ (_DFT4 if kind == "FFT" else _DFT4.conj() / 4), element)
    out = g.pretty(f"fft {x.name}, type = {kind}, length = [4]", [x], result)
    return g.finish(f"An {kind} of length 4, whose twiddle factors are exact.", out)


def _batch_norms() -> Iterator[Case]:
    # Samples one deviation either side of the mean make each variance a power of four.
    signs, deviation, mean = np.array([[1], [-1], [-1], [1]]), np.array([1, 2, 4]), np.array([3, -5, 8])
    samples = mean + signs * deviation
    g = Graph("batch_norm_inference")
    x, scale, offset = g.drawn("4x3xf32", 99), g.drawn("3xf32", 9), g.drawn("3xf32", 99)
    statistics = [g.constant(mean, "f32"), g.constant(deviation**2, "f32")]
    results = [g.store((x.wide - mean) / deviation * scale.wide + offset.wide, "f32")]
    (out,) = g.generic("batch_norm_inference", [x, scale, offset, *statistics], results, (), **_PER_FEATURE)
    yield g.finish("Batch normalization with given statistics.", out)

    g = Graph("batch_norm_training")
    x, scale, offset = g.given(samples, "f32"), g.drawn("3xf32", 9), g.drawn("3xf32", 99)
    results = [g.store(part, "f32") for part in (signs * scale.wide + offset.wide, mean, deviation**2)]
    outputs = g.generic("batch_norm_training", [x, scale, offset], results, (), **_PER_FEATURE)
    yield g.finish("Batch normalization that also returns the mean and variance.", *outputs)

    g = Graph("batch_norm_grad")
    x, scale, grad = g.given(samples, "f32"), g.drawn("3xf32", 9), g.drawn("4x3xf32", 99)
    statistics = [g.constant(mean, "f32"), g.constant(deviation**2, "f32")]
    by_scale, by_offset = (grad.wide * signs).sum(0), grad.wide.sum(0)
    by_x = scale.wide / deviation * (grad.wide - (by_offset + signs * by_scale) / len(signs))
    results = [g.store(part, "f32") for part in (by_x, by_scale, by_offset)]
    outputs = g.generic("batch_norm_grad", [x, scale, *statistics, grad], results, (), **_PER_FEATURE)
    yield g.finish("The three gradients of batch normalization.", *outputs)


def cases() -> Iterator[Case]:
    yield from (_dot(*row) for row in _DOTS)
    yield from _older_products()
    yield from (_convolution(*row) for row in _CONVOLUTIONS)
    yield from (_cholesky(), _triangular_solve(), _fft("FFT", "complex<f32>"), _fft("IFFT", "complex<f64>"))
    yield from _batch_norms()
