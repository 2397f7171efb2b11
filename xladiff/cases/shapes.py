"""`--shapes`: sizes for the dynamic dimensions of a signature."""

import ast
import json
import operator
import re
from collections.abc import Mapping
from typing import Any

from xladiff.base import DYNAMIC, MAX_VALUE_BYTES, BadInput, TensorType, check_limits, clip, counted
from xladiff.model import Program

Shapes = Mapping[str, int | list[int]]

_EXAMPLE = """write it as in '{"batch": 8}' or '{"arg0": [8, 4]}'"""
_ARGUMENT = re.compile(r"(?:%?arg|in)?([0-9]{1,6})")
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}
_FUNCTIONS: dict[str, Any] = {"floordiv": operator.floordiv, "mod": operator.mod, "min": min, "max": max}
_WORD = re.compile(r"\b[^\W\d]\w*+(?!\()")
_GREATEST_EXPONENT = 32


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
    """Returns the types of the program's inputs, with each dynamic dimension given its size."""
    symbols = {word for sizes in program.dimensions for size in sizes for word in _WORD.findall(size)}
    by_argument, named = {}, {}
    for key, size in (shapes or {}).items():
        if (argument := _ARGUMENT.fullmatch(key)) and key not in symbols:
            by_argument[int(argument[1])] = size
        elif isinstance(size, int):
            named[key] = size
    if by_argument and max(by_argument) >= len(program.inputs):
        inputs = counted(len(program.inputs), "input")
        raise BadInput(f"--shapes names input {max(by_argument)}, but {program.label} has {inputs}")
    types = tuple(_static_input(program, at, by_argument.get(at), named) for at in range(len(program.inputs)))
    for type in types:
        check_limits(type.shape, type.element.dtype.itemsize)
    return types


def _static_input(
    program: Program, index: int, own: int | list[int] | None, named: Mapping[str, int]
) -> TensorType:
    """`own` is what `--shapes` gives for this very input: its shape, or one size for all dynamic axes."""
    type = program.inputs[index]
    if isinstance(own, list):
        if not type.admits(tuple(own)):
            raise BadInput(
                f"--shapes gives input {index} of {program.label} the shape {own}, but it is {type}"
            )
        return TensorType(tuple(own), type.element)
    names = program.dimensions[index] if program.dimensions else ()
    sizes: list[int | None] = list(type.shape)
    for axis, size in enumerate(type.shape):
        if size == DYNAMIC:
            sizes[axis] = own if own is not None else _size(names[axis] if names else None, named)
    if None in sizes:
        called = f" ({', '.join(names)})" if names else ""
        raise BadInput(
            f"input {index} of {program.label} is {type}{called}, and nothing says how large it is",
            f"give inputs, or --shapes: {_EXAMPLE}",
        )
    return TensorType(tuple(size or 0 for size in sizes), type.element)


def _size(expression: str | None, named: Mapping[str, int]) -> int | None:
    """Evaluates a dimension's expression. An unnamed dimension takes the only size given, under any key."""
    if expression is None or "?" in named:
        return named.get("?", next(iter(named.values())) if len(named) == 1 else None)
    try:
        # The symbols are replaced before parsing, since jax allows names that Python does not, such as `in`.
        numbers = _WORD.sub(lambda word: str(named[word[0]]), expression[:200]).replace("^", "**")
        size = _evaluate(ast.parse(numbers, mode="eval").body)
    except (ArithmeticError, KeyError, SyntaxError, TypeError):
        return None
    return size if size >= 0 else None


def _evaluate(node: ast.expr) -> int:
    match node:
        case ast.Constant(int(number)):
            return number
        case ast.UnaryOp(ast.USub(), operand):
            return -_evaluate(operand)
        case ast.BinOp(left, ast.Pow(), ast.Constant(int(exponent))) if exponent <= _GREATEST_EXPONENT:
            return min(_evaluate(left) ** exponent, MAX_VALUE_BYTES + 1)
        case ast.BinOp(left, op, right):
            return _OPERATORS[type(op)](_evaluate(left), _evaluate(right))
        case ast.Call(ast.Name(name), arguments):
            return _FUNCTIONS[name](*map(_evaluate, arguments))
    raise SyntaxError
