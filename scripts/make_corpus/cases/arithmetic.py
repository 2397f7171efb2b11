"""Elementwise arithmetic, logic and library functions."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ..elements import is_complex, is_integer, parse, whole_range, width
from ..graph import Case, Graph, Value
from ..ops.elementwise import unary_to

Operands = Callable[[Graph, str], list[Value]]
_TINY = 2.0**-40


def _step(element: str) -> float:
    """Quarters, except in types too narrow to hold them as normal numbers."""
    return 1 if is_integer(element) or width(element) <= 8 else 0.25


def _anything(g: Graph, spec: str) -> list[Value]:
    return [g.drawn(spec)]


def _any_pair(g: Graph, spec: str) -> list[Value]:
    return [g.drawn(spec), g.drawn(spec)]


def _negatable(g: Graph, spec: str) -> list[Value]:
    _, element = parse(spec)
    return [g.drawn(spec, whole_range(element)[1], _step(element))]


def _summands(g: Graph, spec: str) -> list[Value]:
    _, element = parse(spec)
    return [g.drawn(spec, max(whole_range(element)[1] // 2, 1), _step(element)) for _ in range(2)]


def _minuend_and_subtrahend(g: Graph, spec: str) -> list[Value]:
    shape, element = parse(spec)
    low, high = whole_range(element)
    if low < 0:
        return _summands(g, spec)
    return [g.given(g.numbers(shape, *bounds), element) for bounds in [(high // 2, high), (0, high // 2)]]


def _factors(g: Graph, spec: str) -> list[Value]:
    _, element = parse(spec)
    limit = math.isqrt(whole_range(element)[1] // (2 if is_complex(element) else 1))
    return [g.drawn(spec, limit, _step(element)) for _ in range(2)]


def _dividend_and_divisor(g: Graph, spec: str) -> list[Value]:
    shape, element = parse(spec)
    low, high = whole_range(element)
    if is_integer(element):
        limit = math.isqrt(high)
        divisors = g.numbers(shape, max(low, -limit), limit, nonzero=True)
    else:
        divisors = g.numbers(shape, -1, 1, nonzero=True) * 2 ** g.numbers(shape, 0, 4)
    return [g.drawn(spec, min(high, 1000) if not is_integer(element) else high), g.given(divisors, element)]


def _base_and_exponent(g: Graph, spec: str) -> list[Value]:
    shape, element = parse(spec)
    return [g.drawn(spec, 3), g.given(g.numbers(shape, 0, width(element) // 2), element)]


def _bits_and_distance(g: Graph, spec: str) -> list[Value]:
    shape, element = parse(spec)
    return [g.drawn(spec), g.given(g.numbers(shape, 0, width(element) - 1), element)]


def _every_magnitude(g: Graph, spec: str) -> list[Value]:
    shape, element = parse(spec)
    return [g.given(g.numbers(shape, *whole_range(element)) >> g.numbers(shape, 0, width(element)), element)]


def _quarters(g: Graph, spec: str) -> list[Value]:
    return [g.drawn(spec, 22, 0.25)]


def _squares(g: Graph, spec: str) -> list[Value]:
    shape, element = parse(spec)
    return [g.given(g.numbers(shape, 1, 15) ** 2, element)]


_SWEEPS: list[tuple[str, Operands, str]] = [
    ("add", _summands, "17xi1 33xi4 65xi8 i32 0x3xi32 257xf32 13xf8E4M3FN 5xcomplex<f32>"),
    ("subtract", _minuend_and_subtrahend, "9xui4 33xui8 2x1x3x1x2x3xi16 17xui64 f64 11xf8E5M2"),
    ("multiply", _factors, "19xi1 65xi8 9xi64 5x7xui32 33xbf16 7xcomplex<f64> 9xf4E2M1FN"),
    ("divide", _dividend_and_divisor, "15xi4 33xi8 9xui64 33xf32"),
    ("remainder", _dividend_and_divisor, "33xui8 17xi16 3x3xi64 9xf32"),
    ("maximum", _any_pair, "9xi1 17xi4 65xui8 5xui64 33xf32 13xf8E4M3FNUZ"),
    ("minimum", _any_pair, "17xui4 33xi16 1x7x1xui32 11xf8E3M4"),
    ("power", _base_and_exponent, "17xi8 9xui32"),
    ("and", _any_pair, "33xi1 5x3xi64"),
    ("or", _any_pair, "65xi1 ui32"),
    ("xor", _any_pair, "17xi1 19xi4 9xui64"),
    ("shift_left", _bits_and_distance, "17xui4 33xi8 9xi64"),
    ("shift_right_arithmetic", _bits_and_distance, "17xi4 33xui8 17xi32"),
    ("shift_right_logical", _bits_and_distance, "65xi8 17xi16 9xui64"),
    ("abs", _negatable, "15xi4 9xi64 17xf16"),
    ("negate", _negatable, "33xi16 9xf8E5M2FNUZ 3xcomplex<f32>"),
    ("sign", _negatable, "33xi4 17xi32 9xf64"),
    ("not", _anything, "33xi1 17xi4 2x3x5xui16"),
    ("popcnt", _anything, "17xi4 65xi8 9xui64"),
    ("count_leading_zeros", _every_magnitude, "17xui4 33xi16 17xui64"),
    ("ceil", _quarters, "17xbf16"),
    ("floor", _quarters, "17xf64"),
    ("round_nearest_afz", _quarters, "65xf32"),
    ("round_nearest_even", _quarters, "65xf16 33xf64"),
    ("sqrt", _squares, "17xf16 33xf32"),
]

# Arguments at which no approximation is needed, each with its result.
_FIXED_POINTS: dict[str, list[tuple[float, float]]] = {
    "cbrt": [(0.0, 0.0), (-0.0, -0.0), (1, 1), (-1, -1), (math.inf, math.inf)],
    "cosine": [(0.0, 1), (-0.0, 1), (_TINY, 1)],
    "exponential": [(0.0, 1), (-0.0, 1), (-math.inf, 0.0), (math.inf, math.inf)],
    "exponential_minus_one": [(0.0, 0.0), (-math.inf, -1), (math.inf, math.inf)],
    "log": [(1, 0.0), (math.inf, math.inf)],
    "log_plus_one": [(0.0, 0.0), (_TINY, _TINY), (math.inf, math.inf)],
    "logistic": [(0.0, 0.5), (-math.inf, 0.0), (math.inf, 1)],
    "rsqrt": [(1, 1), (4, 0.5), (0.0625, 4), (math.inf, 0.0)],
    "sine": [(0.0, 0.0), (_TINY, _TINY), (-_TINY, -_TINY)],
    "tan": [(0.0, 0.0), (_TINY, _TINY), (-_TINY, -_TINY)],
    "tanh": [(0.0, 0.0), (-0.0, -0.0), (math.inf, 1), (-math.inf, -1)],
}


def _elementwise(op: str, operands: Operands, spec: str) -> Case:
    g = Graph(op, spec)
    first, *rest = operands(g, spec)
    return g.finish(f"Elementwise {op} on {spec}.", first.apply(op, *rest))


def _fixed_points(op: str) -> Case:
    g = Graph(op, "fixed-points")
    arguments, results = zip(*_FIXED_POINTS[op], strict=True)
    x = g.given(arguments, "f32")
    out = g.pretty(f"{op} {x.name}", [x], g.store(results, "f32"))
    return g.finish(f"{op} at arguments that need no approximation.", out)


def _is_finite(element: str) -> Case:
    g = Graph("is_finite", element)
    x = g.given([1, math.inf, -0.0, math.nan, -math.inf, -57344, 0.5], element)
    return g.finish(f"is_finite on {element} numbers, infinities and a NaN.", unary_to("is_finite", x, "i1"))


def _complex_part(op: str, element: str) -> Case:
    g = Graph(op, f"complex<{element}>")
    x = g.drawn(f"3x3xcomplex<{element}>", 999, 0.125)
    return g.finish(f"The {op} parts of a complex<{element}> matrix.", unary_to(op, x, element))


def _complex_from_parts() -> Case:
    g = Graph("complex", "17xf32")
    re, im = g.drawn("17xf32"), g.drawn("17xf32")
    (out,) = g.generic("complex", [re, im], [(re.wide + 1j * im.wide).astype(np.complex64)])
    return g.finish("Complex numbers from their real and imaginary parts.", out)


def cases() -> Iterator[Case]:
    yield from (_elementwise(op, operands, spec) for op, operands, specs in _SWEEPS for spec in specs.split())
    yield from map(_fixed_points, _FIXED_POINTS)
    yield from map(_is_finite, ["f32", "f8E5M2"])
    yield from (_complex_part("real", "f32"), _complex_part("imag", "f64"), _complex_from_parts())
