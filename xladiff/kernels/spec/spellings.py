"""Spellings of inputs with named sizes and types, such as `MxKxT` and `Mx(K/32)xf8E8M0FNU`."""

import ast
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from xladiff.base import MAX_RANK, BadInput, Element, TensorType, clip, find_element

_EXAMPLE = 'write sizes and a type with x between them, as in "MxKxT", "64xf32" or "Mx(K/32)xi8"'
_TYPE_AT_END = re.compile(r"(?:^|x)(complex<\w+>|complex\d+|[^x]*)$")
_MOST_CHARACTERS = 400
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
}


@dataclass(frozen=True)
class Spelling:
    text: str
    axes: tuple[ast.expr, ...]
    element: Element | str  # or the name that stands for one

    @staticmethod
    def parse(text: str) -> "Spelling":
        last = _TYPE_AT_END.search(text.strip())
        assert last is not None
        is_scalar = last[0] == last[1]
        words = [] if is_scalar else text.strip()[: last.start()].split("x")
        if len(text) > _MOST_CHARACTERS or len(words) > MAX_RANK:
            raise BadInput(f"the spelling {clip(text)!r} is too long")
        element = find_element(last[1].strip()) or last[1].strip()
        if isinstance(element, str) and not element.isidentifier():
            raise BadInput(f"the spelling {clip(text)!r} does not end in a type", _EXAMPLE)
        return Spelling(text, tuple(_axis(word, text) for word in words), element)

    def names_by_axis(self) -> list[list[str]]:
        return [[node.id for node in ast.walk(axis) if isinstance(node, ast.Name)] for axis in self.axes]

    def divisors(self) -> Iterator[tuple[str, int]]:
        """Each size that is divided by a number, with that number: `K/32` makes K a multiple of 32."""
        for node in (node for axis in self.axes for node in ast.walk(axis)):
            match node:
                case ast.BinOp(ast.Name(name), ast.Div(), ast.Constant(int(divisor))) if divisor:
                    yield name, divisor

    def shape(self, sizes: Mapping[str, int]) -> tuple[int, ...] | None:
        """The shape at these sizes, or None if an axis would be a fraction or negative."""
        try:
            shape = [_value(axis, sizes) for axis in self.axes]
        except ZeroDivisionError:
            return None
        return tuple(map(int, shape)) if all(size >= 0 and size == int(size) for size in shape) else None

    def type(self, sizes: Mapping[str, int], types: Mapping[str, Element]) -> TensorType:
        shape = self.shape(sizes)
        assert shape is not None
        return TensorType(shape, self.element_with(types))

    def element_with(self, types: Mapping[str, Element]) -> Element:
        return types[self.element] if isinstance(self.element, str) else self.element


def _axis(word: str, text: str) -> ast.expr:
    try:
        axis = ast.parse(word.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        axis = None
    if axis is None or not all(map(_is_arithmetic, ast.walk(axis))):
        raise BadInput(f"{clip(word)!r} in the spelling {clip(text)!r} is no size", _EXAMPLE)
    return axis


def _is_arithmetic(node: ast.AST) -> bool:
    if isinstance(node, ast.Constant):
        return type(node.value) is int
    return isinstance(node, (ast.Name, ast.Load, ast.BinOp, *_OPERATORS))


def _value(node: ast.expr, sizes: Mapping[str, int]) -> Fraction:
    if isinstance(node, ast.BinOp):
        return Fraction(_OPERATORS[type(node.op)](_value(node.left, sizes), _value(node.right, sizes)))
    return Fraction(sizes[node.id] if isinstance(node, ast.Name) else ast.literal_eval(node))
