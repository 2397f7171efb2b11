"""Reading the attributes of an op as typed values, and writing values as MLIR's text.

An `Op` keeps its attributes as text, so that those which xladiff does not know survive an edit. The records
in `dimensions.py` and `accuracy.py` are built on the readers here.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from xladiff.base import Array, Element
from xladiff.ir.graph import Op, computed_once
from xladiff.ir.literals import format_dense, parse_dense, parse_scalar

Attribute = bool | int | str | Sequence[int] | Array

_CALLEE_KEYS = {"func.call": "callee", "stablehlo.composite": "decomposition"}
HIGHEST = "[#stablehlo<precision HIGHEST>, #stablehlo<precision HIGHEST>]"
TOTAL_ORDER = "#stablehlo<comparison_type TOTALORDER>"
_CACHED_TEXTS = 4096


def integer(op: Op, name: str, default: int = 0) -> int:
    """Read `3 : i64`."""
    return int(op.attributes[name].partition(":")[0]) if name in op.attributes else default


def integers(op: Op, name: str, default: Iterable[int] = ()) -> tuple[int, ...]:
    """Read `array<i64: 1, 2>`, `array<i1: true>` or a dense tensor, flattened."""
    text = op.attributes.get(name)
    return tuple(default) if text is None else _parse_integers(text)


@lru_cache(_CACHED_TEXTS)
def _parse_integers(text: str) -> tuple[int, ...]:
    if text.startswith("dense<"):
        return tuple(int(value) for value in parse_dense(text).reshape(-1))
    words = re.findall(r"-?\d+|true|false", text.partition(":")[2])
    return tuple(int(word == "true") if word.isalpha() else int(word) for word in words)


def scalar(op: Op, name: str, element: Element) -> Array:
    """Read `0.25 : f32`, a float's bits in hexadecimal, or `#complex.number<:f32 1.0, 2.0>`."""
    text = op.attributes[name]
    parts = re.fullmatch(r"#complex\.number<:\w+ (.*?)>.*", text)
    return parse_scalar(f"({parts[1]})" if parts else text.partition(":")[0].strip(), element)


def dense(op: Op, name: str) -> Array:
    """Read `dense<[1, 2]> : tensor<2xi64>`."""
    return parse_dense(op.attributes[name])


def string(op: Op, name: str) -> str:
    """Read `"text"`. An absent attribute reads as the empty string."""
    return unquote(op.attributes.get(name, ""))


def flag(op: Op, name: str) -> bool:
    """Read `true`, `false` or a unit attribute. An absent attribute reads as false."""
    return op.attributes.get(name) in ("true", "unit")


def enum(op: Op, name: str, default: str = "") -> str:
    """Read the `LT` of `#stablehlo<comparison_direction LT>`."""
    return _last_word(op.attributes[name]) if name in op.attributes else default


@lru_cache(_CACHED_TEXTS)
def _last_word(text: str) -> str:
    return str(re.findall(r"\w+", text)[-1])


def struct_fields(op: Op, name: str) -> Mapping[str, tuple[int, ...]]:
    """Read `#stablehlo.gather<offset_dims = [1], index_vector_dim = 1>`. MLIR omits empty fields."""
    return _parse_struct(op.attributes.get(name, ""))


@lru_cache(_CACHED_TEXTS)
def _parse_struct(text: str) -> Mapping[str, tuple[int, ...]]:
    pairs = re.findall(r"(\w+) = (\[[^\]]*\]|-?\d+)", text)
    return {key: tuple(map(int, re.findall(r"-?\d+", value))) for key, value in pairs}


@computed_once
def callee(op: Op) -> str | None:
    """The name of the function that a call or a composite runs, or None for any other op."""
    return symbols(op, _CALLEE_KEYS[op.name])[0] if op.name in _CALLEE_KEYS else None


def call_target(op: Op) -> str:
    """The target of a custom call, or the empty string for any other op."""
    return string(op, "call_target_name") if op.kind == "custom_call" else ""


def symbols(op: Op, name: str) -> list[str]:
    """Read `@f` or `[@f, @"g h"]`."""
    found = re.findall(r'@("(?:[^"\\]|\\.)*"|[\w.$-]+)', op.attributes.get(name, ""))
    return list(map(unquote, found))


def functions_named(op: Op) -> list[str]:
    """The op's callee, or the computations that a custom call refers to."""
    name = callee(op)
    return symbols(op, "called_computations") if name is None else [name]


def unquote(text: str) -> str:
    """The content of an MLIR string literal. Text without quotes is returned as it is."""
    if not text.startswith('"'):
        return text
    escape = re.compile(rb"\\([0-9A-Fa-f]{2}|\\)")
    raw = escape.sub(lambda m: m[1] if m[1] == b"\\" else bytes([int(m[1], 16)]), text[1:-1].encode())
    return raw.decode(errors="replace")


def symbol(name: str) -> str:
    """A reference to the symbol, quoted if its name needs that."""
    if re.fullmatch(r"[A-Za-z_][\w.$]*", name, re.ASCII):
        return f"@{name}"
    escaped = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:02X}" for byte in name.encode()
    )
    return f'@"{"".join(escaped)}"'


def i64_array(values: Iterable[int]) -> str:
    listed = ", ".join(map(str, values))
    return f"array<i64: {listed}>" if listed else "array<i64>"


def i1_array(values: Iterable[int]) -> str:
    return f"array<i1: {', '.join(str(bool(value)).lower() for value in values)}>"


def format_struct(name: str, given: Mapping[str, int | Sequence[int]]) -> str:
    """Write the text that `struct_fields` reads."""
    values = {key: value if isinstance(value, int) else list(value) for key, value in given.items()}
    return f"#{name}<{', '.join(f'{key} = {value}' for key, value in values.items() if value != [])}>"


def direction(name: str) -> str:
    """Write a `comparison_direction`, such as LT."""
    return f"#stablehlo<comparison_direction {name}>"


def format_attribute(value: Attribute) -> str:
    """A string is taken as MLIR text. Numbers become i64, and a NumPy array becomes a dense tensor."""
    if isinstance(value, np.ndarray):
        return format_dense(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | np.integer):
        return f"{value} : i64"
    return value if isinstance(value, str) else i64_array(value)


def with_attributes(op: Op, values: Mapping[str, Attribute]) -> Op:
    """The op with these attributes added or replaced. Its results stay the same values."""
    texts = {name: format_attribute(value) for name, value in values.items()}
    return replace(op, attributes={**op.attributes, **texts})
