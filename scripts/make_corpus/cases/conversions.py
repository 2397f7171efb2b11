"""Conversions, comparisons and selections."""

import math
from collections.abc import Iterator

import numpy as np

from ..elements import parse, whole_range
from ..graph import Case, Graph, names
from ..ops.elementwise import bitcast, clamp, compare, convert, select

_CONVERTS = {
    "33xi1": "bf16",
    "17xi4": "f32",
    "17xui4": "i32",
    "65xi8": "i64 i4 f8E4M3FN f4E2M1FN",
    "33xui8": "f16 ui4",
    "17xi16": "f8E4M3B11FNUZ complex<f32>",
    "9xui32": "f64",
    "9xi64": "ui16",
    "17xf32": "f8E5M2 i32",
    "9xf64": "ui64",
    "17xf16": "bf16",
    "13xf8E4M3FN": "f32",
    "15xf4E2M1FN": "f32",
    "5xcomplex<f32>": "complex<f64>",
}
_BITCASTS = {"17xf32": "ui32", "5xi32": "ui8", "3x4xui16": "i64", "11xf8E5M2": "i8"}
_COMPARES = {
    "EQ": "33xi1 17xi64 17xcomplex<f32>",
    "NE": "17xui4",
    "LT": "65xi8 17xui64",
    "LE": "17xi4 33xbf16",
    "GT": "33xui8 17xf8E4M3FN",
    "GE": "3x7xui32",
}


def _convert(spec: str, target: str) -> Case:
    g = Graph("convert", spec, "to", target)
    shape, source = parse(spec)
    lows, highs = zip(whole_range(source), whole_range(target), strict=True)
    x = g.given(g.numbers(shape, max(lows), min(highs)), source)
    return g.finish(f"Converts {spec} to {target}, with values that both types hold.", convert(x, target))


def _special_converts() -> Iterator[Case]:
    g = Graph("convert-truncates")
    yield g.finish("f32 to i16 drops the fraction.", convert(g.drawn("33xf32", 999, 0.125), "i16"))
    g = Graph("convert-to-i1")
    x = g.given([0, 1, 2, -1, 256, 0, -(2**31), 65536], "i32")
    yield g.finish("Any nonzero integer is true, whatever its low bit.", convert(x, "i1"))
    g = Graph("convert-from-f8E8M0FNU")
    x = g.given(2.0 ** g.numbers((13,), -100, 100), "f8E8M0FNU")
    yield g.finish("Converts powers of two from f8E8M0FNU to f32.", convert(x, "f32"))


def _bitcast(spec: str, target: str) -> Case:
    g = Graph("bitcast", spec, "to", target)
    return g.finish(f"Reads the bits of {spec} as {target}.", bitcast(g.drawn(spec), target))


def _reduce_precision(spec: str, exponent: int, mantissa: int) -> Case:
    g = Graph("reduce_precision", spec, f"e{exponent}m{mantissa}")
    x = g.drawn(spec, 2 ** (mantissa + 4), 0.5)
    fractions, exponents = np.frexp(x.wide)
    rounded = np.ldexp(np.rint(np.ldexp(fractions, mantissa + 1)), exponents - mantissa - 1)
    text = f"reduce_precision {x.name}, format = e{exponent}m{mantissa}"
    out = g.pretty(text, [x], g.store(rounded, x.element))
    return g.finish(f"Rounds {spec} to {mantissa} mantissa bits, ties to even.", out)


def _compare(direction: str, spec: str) -> Case:
    g = Graph("compare", direction, spec)
    a = g.drawn(spec)
    b = g.given(np.where(g.numbers(a.shape, 0, 2) == 0, a.wide, np.roll(a.wide, 1)), a.element)
    return g.finish(f"Compares {spec} with {direction}; some pairs are equal.", compare(direction, a, b))


def _special_compares() -> Iterator[Case]:
    left, right = [math.nan, 1, -0.0, 0.0, -math.inf, 2], [1, math.nan, 0.0, -0.0, math.inf, 2]
    g = Graph("compare-unordered")
    out = compare("GE", g.given(left, "f32"), g.given(right, "f32"))
    yield g.finish("A NaN fails GE on either side, and the two zeros are equal.", out)
    g = Graph("compare-total-order")
    pair = [g.given(left, "f32"), g.given(right, "f32")]
    out = g.pretty(f"compare LT, {names(pair)}, TOTALORDER", pair, g.store([0, 1, 1, 0, 1, 0], "i1"))
    yield g.finish("In the total order -0 is below +0, and a positive NaN is above every number.", out)


def _select(mask: str, spec: str) -> Case:
    g = Graph("select", spec)
    return g.finish(f"Selects {spec} by {mask}.", select(g.drawn(mask), g.drawn(spec), g.drawn(spec)))


def _clamp(spec: str, scalar_bounds: bool) -> Case:
    g = Graph("clamp", spec)
    shape, element = parse(spec)
    low, high = whole_range(element)
    third, bounds = (high - low) // 3, () if scalar_bounds else shape
    floor = g.given(g.numbers(bounds, low + third // 2, low + third), element)
    x = g.drawn(spec)
    ceiling = g.given(g.numbers(bounds, high - third, high - third // 2), element)
    kind = "scalar" if scalar_bounds else "elementwise"
    return g.finish(f"Clamps {spec} between {kind} bounds.", clamp(floor, x, ceiling))


def cases() -> Iterator[Case]:
    yield from (_convert(spec, target) for spec, targets in _CONVERTS.items() for target in targets.split())
    yield from _special_converts()
    yield from (_bitcast(spec, target) for spec, target in _BITCASTS.items())
    yield _reduce_precision("65xf32", 5, 2)
    yield from (_compare(direction, spec) for direction, specs in _COMPARES.items() for spec in specs.split())
    yield from _special_compares()
    yield from (_select("65xi1", "65xi8"), _select("i1", "3x5xui64"))
    yield from (_clamp("33xi8", False), _clamp("17xui32", True), _clamp("17xf16", True))
