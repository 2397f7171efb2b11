"""`--shapes`: sizes for the dynamic dimensions of a signature."""

import ast
import json
import operator
import re
from collections.abc import Mapping
from typing import Any

from xladiff.errors import BadInput, clip
from xladiff.model.program import Program
from xladiff.values.types import DYNAMIC, TensorType, check_limits

Shapes = Mapping[str, int | list[int]]

_EXAMPLE = """write it as in '{"batch": 8}' or '{"arg0": [8, 4]}'"""
_ARGUMENT = re.compile(r"(?:%?arg|in)?([0-9]{1,6})")
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}


def parse_shapes(text: str) -> list[Shapes]:
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError):
        raise BadInput(f"--shapes is not JSON: {clip(text)}", _EXAMPLE) from None
    listed = parsed if isinstance(parsed, list) and parsed else [parsed]
    return [checked_shapes(shapes) for shapes in listed]


def checked_shapes(shapes: Any) -> Shapes:
    if not isinstance(shapes, dict) or not shapes:
        raise BadInput("--shapes takes an object of sizes, or a list of such objects", _EXAMPLE)
    for name, value in shapes.items():
        sizes = value if isinstance(value, list) and _ARGUMENT.fullmatch(name) else [value]
        if not all(type(size) is int and size >= 0 for size in sizes):
            raise BadInput(f"--shapes gives {clip(name)} the size {clip(json.dumps(value))}", _EXAMPLE)
    return shapes


def static_inputs(program: Program, shapes: Shapes | None) -> tuple[TensorType, ...]:
    types = tuple(_static_input(program, index, shapes or {}) for index in range(len(program.inputs)))
    for type in types:
        check_limits(type.shape, type.element.dtype.itemsize)
    return types


def _static_input(program: Program, index: int, shapes: Shapes) -> TensorType:
    type = program.inputs[index]
    if type.is_static:
        return type
    named = {
        key: size for key, size in shapes.items() if isinstance(size, int) and not _ARGUMENT.fullmatch(key)
    }
    own = next(
        (size for key, size in shapes.items() if (m := _ARGUMENT.fullmatch(key)) and int(m[1]) == index), None
    )
    if isinstance(own, list):
        if not type.admits(tuple(own)):
            raise BadInput(
                f"--shapes gives input {index} of {program.label} the shape {own}, but it is {type}"
            )
        return TensorType(tuple(own), type.element)
    names = program.dimensions[index] if program.dimensions else ()
    sizes = [
        size if size != DYNAMIC else own if own is not None else _size(names[axis] if names else None, named)
        for axis, size in enumerate(type.shape)
    ]
    if None in sizes:
        called = f" ({', '.join(names)})" if names else ""
        raise BadInput(
            f"input {index} of {program.label} is {type}{called}, and nothing says how large it is",
            f"give inputs, or --shapes: {_EXAMPLE}",
        )
    return TensorType(tuple(size or 0 for size in sizes), type.element)


def _size(expression: str | None, named: Mapping[str, int]) -> int | None:
    """A dimension with no name takes the one size that is given, under whatever name."""
    if expression is None or "?" in named:
        return named.get("?", next(iter(named.values())) if len(named) == 1 else None)
    try:
        size = _evaluate(ast.parse(expression[:200], mode="eval").body, named)
    except (KeyError, SyntaxError):
        return None
    return size if size >= 0 else None


def _evaluate(node: ast.expr, named: Mapping[str, int]) -> int:
    if isinstance(node, ast.BinOp):
        return int(_OPERATORS[type(node.op)](_evaluate(node.left, named), _evaluate(node.right, named)))
    if isinstance(node, ast.Constant) and isinstance(node.value, int):
        return node.value
    return named[node.id if isinstance(node, ast.Name) else ""]
