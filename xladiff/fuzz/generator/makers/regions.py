"""The scalar regions of reductions, scatters, sorts and maps."""

import math
from collections.abc import Sequence

from xladiff.base.values.types import Array, Element, TensorType
from xladiff.fuzz.generator import data
from xladiff.fuzz.generator.builder import Builder
from xladiff.fuzz.generator.operands import BOOL
from xladiff.ir.attributes import direction
from xladiff.ir.graph import Block, Op, Value
from xladiff.ops.precision import format_of

_INTEGER_MONOIDS = ("add", "add", "add", "maximum", "maximum", "minimum", "multiply", "and", "or", "xor")
_MONOIDS = {
    "bool": ("and", "or", "or", "xor", "maximum", "minimum"),
    "int": _INTEGER_MONOIDS,
    "uint": _INTEGER_MONOIDS,
    "float": ("add", "add", "add", "maximum", "minimum"),
    "complex": ("add",),
}


class ScalarRegion:
    def __init__(self, elements: Sequence[Element]) -> None:
        self.arguments = tuple(Value(TensorType((), element)) for element in elements)
        self._ops: list[Op] = []

    def emit(self, kind: str, *operands: Value) -> Value:
        self._ops.append(Op(f"stablehlo.{kind}", operands, (Value(operands[-1].type),)))
        return self._ops[-1].result

    def compare(self, way: str, lhs: Value, rhs: Value, *, total: bool = False) -> Value:
        attributes = {"comparison_direction": direction(way)}
        if total:
            attributes["compare_type"] = "#stablehlo<comparison_type TOTALORDER>"
        self._ops.append(Op("stablehlo.compare", (lhs, rhs), (Value(TensorType((), BOOL)),), attributes))
        return self._ops[-1].result

    def precedes(self, ways: Sequence[str], first: Sequence[Value], second: Sequence[Value]) -> Value:
        """Compare by the first pair, and break its ties by the pairs that follow."""
        strictly = self.compare(ways[0], first[0], second[0])
        if len(ways) == 1:
            return strictly
        tied = self.compare("EQ", first[0], second[0])
        return self.emit(
            "or", strictly, self.emit("and", tied, self.precedes(ways[1:], first[1:], second[1:]))
        )

    def block(self, *returns: Value) -> Block:
        return Block(self.arguments, tuple(self._ops), returns)


def any_monoid(b: Builder, element: Element) -> str:
    return b.rng.choice(_MONOIDS[element.kind])


def identity(kind: str, element: Element) -> Array:
    if kind in ("add", "or", "xor", "multiply"):
        return data.scalar(kind == "multiply", element)
    if element.kind == "float":
        has_infinity = math.isinf(data.scalar(math.inf, element))
        high = math.inf if has_infinity else format_of(element).greatest
        return data.scalar(-high if kind == "maximum" else high, element)
    low, high = element.limits
    return data.scalar({"maximum": low, "minimum": high, "and": -1 if low else high}[kind], element)


def combiner(b: Builder, kinds: Sequence[str], elements: Sequence[Element]) -> Block:
    """One op for each column. The kinds `first` and `second` return that argument."""
    region, returns = ScalarRegion([*elements, *elements]), []
    for column, kind in enumerate(kinds):
        pair = region.arguments[column :: len(kinds)]
        if kind in ("first", "second"):
            returns.append(pair[kind == "second"])
        else:
            returns.append(region.emit(kind, *(reversed(pair) if b.odd() else pair)))
    return region.block(*returns)


def best_of(ways: Sequence[str], elements: Sequence[Element]) -> Block:
    """Keeps the tuple that comes first in a lexicographic order, as an argmax does."""
    region = ScalarRegion([*elements, *elements])
    first, second = region.arguments[: len(elements)], region.arguments[len(elements) :]
    wins = region.precedes(ways, first, second)
    return region.block(*(region.emit("select", wins, *pair) for pair in zip(first, second, strict=True)))
