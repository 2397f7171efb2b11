"""Regions for sampled ops: mostly the scalar ones of reductions, scatters, sorts and maps."""

import math
from collections.abc import Sequence

from xladiff.base import Array, Element
from xladiff.ir import Block, Op, Value, captured
from xladiff.ops.builder import Builder, scalars
from xladiff.ops.sampling import data
from xladiff.ops.sampling.sampler import Sampler

_INTEGER_MONOIDS = ("add", "add", "add", "maximum", "maximum", "minimum", "multiply", "and", "or", "xor")
_MONOIDS = {
    "bool": ("and", "or", "or", "xor", "maximum", "minimum"),
    "int": _INTEGER_MONOIDS,
    "uint": _INTEGER_MONOIDS,
    "float": ("add", "add", "add", "maximum", "minimum"),
    "complex": ("add",),
}


def free_values(block: Block) -> tuple[Value, ...]:
    """The values that the block uses and does not define."""
    return captured(Op("region", (), (), regions=(block,)))


def any_monoid(s: Sampler, element: Element) -> str:
    """The kind of an associative op that has an identity in this type."""
    return s.rng.choice(_MONOIDS[element.kind] if data.has_zero(element) else ("maximum", "minimum"))


def identity(kind: str, element: Element) -> Array:
    if kind in ("add", "or", "xor", "multiply"):
        return data.scalar(kind == "multiply", element)
    if element.kind == "float":
        if math.isinf(data.scalar(math.inf, element)):
            return data.scalar(-math.inf if kind == "maximum" else math.inf, element)
        return data.scalar(element.finfo.min if kind == "maximum" else element.finfo.max, element)
    low, high = element.limits
    return data.scalar({"maximum": low, "minimum": high, "and": -1 if low else high}[kind], element)


def combiner(s: Sampler, kinds: Sequence[str], elements: Sequence[Element]) -> Block:
    """A region with one op for each input of a reduction. The kind `second` returns its second argument."""
    region, arguments, returns = Builder(), scalars([*elements, *elements]), []
    for column, kind in enumerate(kinds):
        pair = arguments[column :: len(kinds)]
        if kind == "second":
            returns.append(pair[1])
        else:
            returns.append(region.emit(kind, pair[::-1] if s.unusual() else pair))
    return region.block(arguments, returns)


def precedes(
    region: Builder, directions: Sequence[str], first: Sequence[Value], second: Sequence[Value]
) -> Value:
    """Compare two tuples lexicographically, with a direction for each place. Imaginary parts are ignored."""
    pair = [region.convert(each[0], each[0].type.element.part) for each in (first, second)]
    strictly = region.compare(directions[0], *pair)
    if len(directions) == 1:
        return strictly
    tied = region.compare("EQ", *pair)
    later = precedes(region, directions[1:], first[1:], second[1:])
    return region.emit("or", [strictly, region.emit("and", [tied, later])])


def best_of(directions: Sequence[str], elements: Sequence[Element]) -> Block:
    """A region that keeps the tuple which comes first in a lexicographic order, as an argmax does."""
    region, first, second = Builder(), scalars(elements), scalars(elements)
    wins = precedes(region, directions, first, second)
    chosen = [region.emit("select", [wins, *pair]) for pair in zip(first, second, strict=True)]
    return region.block(first + second, chosen)
