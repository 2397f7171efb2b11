"""Fragments of MLIR text."""

from collections.abc import Iterable, Sequence

import numpy as np

from .elements import Array, element_of, is_complex, is_integer, raw_bytes, widen


def commas(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def listed(items: Iterable[object]) -> str:
    return f"[{commas(items)}]"


def i64_array(items: Iterable[int]) -> str:
    body = commas(items)
    return f"array<i64: {body}>" if body else "array<i64>"


def window_attributes(padding: Sequence[tuple[int, int]], **arrays: Sequence[int]) -> dict[str, str]:
    """The arrays and then the padding, without those that are empty and so have their default."""
    attributes = {name: i64_array(values) for name, values in arrays.items() if values}
    if padding:
        attributes["padding"] = f"dense<{listed(map(listed, padding))}> : tensor<{len(padding)}x2xi64>"
    return attributes


def dense(data: Array) -> str:
    raw = raw_bytes(data)
    if not raw:
        return "dense<>"
    first = np.asarray(data.flat[0])
    return f"dense<{_literal(first if raw == raw_bytes(first) * data.size else data)}>"


def _literal(data: Array) -> str:
    element = element_of(data)
    if data.ndim:
        return listed(_literal(np.asarray(row)) for row in data)
    number = widen(data).item()
    if element == "i1":
        return "true" if number else "false"
    if is_integer(element):
        return str(number)
    if is_complex(element):
        return f"({number.real}, {number.imag})"
    return str(number) if np.isfinite(number) else "0x" + raw_bytes(data)[::-1].hex().upper()
