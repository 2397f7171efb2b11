"""Reading and writing the text of attributes. Each text is parsed once."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import numpy as np

from xladiff.base.values.types import Array
from xladiff.ir.graph import Op, computed_once
from xladiff.ir.literals import format_dense, parse_dense

Attribute = bool | int | str | Sequence[int] | Array

CALLEE_KEYS = {"func.call": "callee", "stablehlo.composite": "decomposition"}
HIGHEST = "[#stablehlo<precision HIGHEST>, #stablehlo<precision HIGHEST>]"
TOTAL_ORDER = "#stablehlo<comparison_type TOTALORDER>"
_MOST_TEXTS = 4096


def integer(op: Op, name: str, default: int = 0) -> int:
    """Read `3 : i64`."""
    return int(op.attributes[name].partition(":")[0]) if name in op.attributes else default


def integers(op: Op, name: str, default: Iterable[int] = ()) -> tuple[int, ...]:
    """Read `array<i64: 1, 2>`, `array<i1: true>` or a dense tensor, flattened."""
    text = op.attributes.get(name)
    return tuple(default) if text is None else _parse_integers(text)


@lru_cache(_MOST_TEXTS)
def _parse_integers(text: str) -> tuple[int, ...]:
    if text.startswith("dense<"):
        return tuple(int(value) for value in parse_dense(text).reshape(-1))
    words = re.findall(r"-?\d+|true|false", text.partition(":")[2])
    return tuple(int(word == "true") if word.isalpha() else int(word) for word in words)


def real(text: str, bits: int) -> float:
    """Read `0.25 : f32`, or the float's bits in hexadecimal."""
    number = text.partition(":")[0].strip()
    return float(parse_dense(f"dense<{number}> : tensor<f{bits}>"))


def flag(op: Op, name: str) -> bool:
    return op.attributes.get(name) in ("true", "unit")


def enum(op: Op, name: str, default: str = "") -> str:
    """Read the `LT` of `#stablehlo<comparison_direction LT>`."""
    return _last_word(op.attributes[name]) if name in op.attributes else default


@lru_cache(_MOST_TEXTS)
def _last_word(text: str) -> str:
    return str(re.findall(r"\w+", text)[-1])


def struct_fields(op: Op, name: str) -> dict[str, tuple[int, ...]]:
    """Read `#stablehlo.gather<offset_dims = [1], index_vector_dim = 1>`. MLIR omits empty fields."""
    pairs = re.findall(r"(\w+) = (\[[^\]]*\]|-?\d+)", op.attributes[name])
    return {key: tuple(map(int, re.findall(r"-?\d+", value))) for key, value in pairs}


@computed_once
def callee(op: Op) -> str | None:
    """The function that a call or a composite runs."""
    return symbols(op, CALLEE_KEYS[op.name])[0] if op.name in CALLEE_KEYS else None


def call_target(op: Op) -> str:
    """Empty for any op but a custom call."""
    return unquote(op.attributes["call_target_name"]) if op.kind == "custom_call" else ""


def symbols(op: Op, name: str) -> list[str]:
    """Read `@f` or `[@f, @"g h"]`."""
    return [
        unquote(found) for found in re.findall(r'@("(?:[^"\\]|\\.)*"|[\w.$-]+)', op.attributes.get(name, ""))
    ]


def unquote(text: str) -> str:
    if not text.startswith('"'):
        return text
    escape = re.compile(rb"\\([0-9A-Fa-f]{2}|\\)")
    raw = escape.sub(lambda m: m[1] if m[1] == b"\\" else bytes([int(m[1], 16)]), text[1:-1].encode())
    return raw.decode(errors="replace")


def symbol(name: str) -> str:
    if re.fullmatch(r"[A-Za-z_][\w.$]*", name, re.ASCII):
        return f"@{name}"
    escaped = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:02X}" for byte in name.encode()
    )
    return f'@"{"".join(escaped)}"'


def i64(value: int) -> str:
    return f"{value} : i64"


def i64_array(values: Iterable[int]) -> str:
    listed = ", ".join(map(str, values))
    return f"array<i64: {listed}>" if listed else "array<i64>"


def i1_array(values: Sequence[int]) -> str:
    return f"array<i1: {', '.join(str(bool(value)).lower() for value in values)}>"


def format_struct(name: str, given: Mapping[str, int | Sequence[int]]) -> str:
    """The text that `fields` reads."""
    values = {key: value if isinstance(value, int) else list(value) for key, value in given.items()}
    return f"#{name}<{', '.join(f'{key} = {value}' for key, value in values.items() if value != [])}>"


def direction(name: str) -> str:
    return f"#stablehlo<comparison_direction {name}>"


def format_attribute(value: Attribute) -> str:
    """Text stays as it is. Numbers are i64, and an array is a dense tensor."""
    if isinstance(value, np.ndarray):
        return format_dense(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | np.integer):
        return i64(value)
    return value if isinstance(value, str) else i64_array(value)
