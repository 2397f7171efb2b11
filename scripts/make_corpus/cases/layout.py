"""Ops that move elements, alone and where they meet."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..elements import Shape
from ..graph import Case, Graph
from ..ops import layout
from ..ops.layout import Range
from ..syntax import listed

_RESHAPES: dict[str, Shape] = {"1x1xi64": (), "3x5xi4": (5, 3), "2x3x7xf8E4M3": (7, 6), "0x5xi8": (5, 0, 2)}
_TRANSPOSES: dict[str, Shape] = {
    "7x9xi1": (1, 0),
    "5x7xui4": (1, 0),
    "33x65xi8": (1, 0),
    "3x17x5xbf16": (2, 0, 1),
    "2x1x2x3x1x2x2xi32": (6, 3, 0, 5, 1, 2, 4),
    "3x5xcomplex<f64>": (1, 0),
}
_REVERSES: dict[str, Shape] = {"33xi4": (0,), "3x4x5xui16": (0, 2), "5x17xf64": (1,)}
_BROADCASTS: dict[str, tuple[Shape, Shape]] = {
    "i8": ((3, 17), ()),
    "5x1xi1": ((5, 2, 7), (0, 2)),
    "3x5xui32": ((5, 2, 3), (2, 0)),
    "7xf4E2M1FN": ((7, 3), (0,)),
}
_SLICES: dict[str, list[Range]] = {
    "65xi8": [(1, 64, 3)],
    "5x7xi4": [(1, 4), (3, 6)],
    "7x5x9xf16": [(0, 7, 2), (4, 5), (2, 9, 5)],
    "3x4xi64": [(2, 2), (0, 4)],
}
_CONCATENATIONS = {"3xi4 5xi4 1xi4": 0, "3x2xi32 3x0xi32 3x5xi32": 1, "17xi1 16xi1": 0}
_PADS: dict[str, tuple[Shape, Shape, Shape]] = {
    "17xui8": ((3,), (12,), (0,)),
    "3x5xi32": ((1, 0), (0, 2), (2, 1)),
    "5x7xi16": ((-1, -3), (2, -2), (0, 1)),
    "0x3xi64": ((1, 0), (1, 1), (3, 0)),
    "7xi4": ((1,), (2,), (1,)),
}
_IOTAS = {"65xui8": 0, "3x5x7xi64": 1, "2x33xbf16": 1, "7x3xi4": 0}
_CONSTANTS: dict[str, Any] = {
    "i1": [[1, 0, 1], [0, 0, 1]],
    "ui64": [0, 2**63, 2**64 - 1, 2**53 + 1],
    "f16": [-0.0, 65504, -np.inf, 0.125],
    "complex<f32>": [1.5 - 2j, -3 + 0.25j],
}


def _single_ops() -> Iterator[Case]:
    for spec, shape in _RESHAPES.items():
        g = Graph("reshape", spec)
        yield g.finish(f"Reshapes {spec} to {listed(shape)}.", layout.reshape(g.drawn(spec), shape))
    for spec, order in _TRANSPOSES.items():
        g = Graph("transpose", spec)
        yield g.finish(f"Transposes {spec} by {listed(order)}.", layout.transpose(g.drawn(spec), order))
    for spec, axes in _REVERSES.items():
        g = Graph("reverse", spec)
        yield g.finish(f"Reverses {spec} along {listed(axes)}.", layout.reverse(g.drawn(spec), axes))
    for spec, (shape, axes) in _BROADCASTS.items():
        g = Graph("broadcast_in_dim", spec)
        yield g.finish(f"Broadcasts {spec} to {listed(shape)}.", layout.broadcast(g.drawn(spec), shape, axes))
    for spec, ranges in _SLICES.items():
        g = Graph("slice", spec)
        out = layout.sliced(g.drawn(spec), *ranges)
        yield g.finish(f"Slices {spec} down to {listed(out.shape)}.", out)


def _concatenate(specs: list[str], axis: int) -> Case:
    g = Graph("concatenate", specs[0])
    out = layout.concatenate([g.drawn(spec) for spec in specs], axis)
    return g.finish(f"Joins {', '.join(specs)} along dimension {axis}.", out)


def _pad(spec: str, low: Shape, high: Shape, interior: Shape) -> Case:
    g = Graph("pad", spec)
    x = g.drawn(spec)
    out = layout.pad(x, g.drawn(x.element), low, high, interior)
    return g.finish(f"Pads {spec} by {listed(low)} low, {listed(high)} high, {listed(interior)} inside.", out)


def _sources() -> Iterator[Case]:
    for spec, axis in _IOTAS.items():
        g = Graph("iota", spec)
        yield g.finish(f"Counts along dimension {axis} of {spec}.", layout.iota(g, spec, axis))
    for element, values in _CONSTANTS.items():
        g = Graph("constant", element)
        yield g.finish(f"Returns a constant of {element}, with no inputs.", g.constant(values, element))


def _shared_operands() -> Iterator[Case]:
    g = Graph("slices-rejoined")
    x = g.drawn("5x11xi16")
    out = layout.concatenate([layout.sliced(x, (0, 5), (4, 11)), layout.sliced(x, (0, 5), (0, 4))], 1)
    yield g.finish("Rolls the columns by joining two slices of one operand.", out)
    g = Graph("pad-reverse-slice")
    x = g.drawn("13xi32")
    spread = layout.reverse(layout.pad(x, g.drawn("i32"), (2,), (-1,), (1,)), (0,))
    yield g.finish("A slice of a reversed pad meets its own operand.", layout.sliced(spread, (1, 14)) ^ x)


def _prefix_broadcast() -> Case:
    g = Graph("broadcast", "5xi16")
    x = g.drawn("5xi16")
    out = g.pretty(f"broadcast {x.name}, sizes = [2, 3]", [x], np.broadcast_to(x.data, (2, 3, 5)))
    return g.finish("The older broadcast op, which prepends dimensions.", out)


def cases() -> Iterator[Case]:
    yield from _single_ops()
    yield from (_concatenate(specs.split(), axis) for specs, axis in _CONCATENATIONS.items())
    yield from (_pad(spec, *widths) for spec, widths in _PADS.items())
    yield from _sources()
    yield from _shared_operands()
    yield _prefix_broadcast()
