"""MLIR's `dense<...>` text, to and from arrays."""

import re

import numpy as np

from xladiff.base import (
    Array,
    Element,
    TensorType,
    bits_of,
    bytes_of,
    element_of,
    format_bits,
    format_number,
    from_bytes,
)

_MAX_LISTED_ELEMENTS = 64  # larger arrays are written in hexadecimal


def parse_dense(text: str) -> Array:
    """Read `dense<...> : tensor<...>` as MLIR prints it. A splat comes back as a view of one element."""
    body, _, spelled_type = text.removeprefix("dense<").rpartition("> : ")
    type = TensorType.parse(spelled_type)
    if body.startswith('"'):
        flat = _unhex(body[3:-1], type)
    else:
        flat = _parse_words(re.findall(r"[^\s\[\](),]+", body), type.element.part).view(type.element.dtype)
    return flat.reshape(type.shape) if flat.size == type.size else np.broadcast_to(flat[0, ...], type.shape)


def parse_scalar(text: str, element: Element) -> Array:
    """Read one element as it stands inside `dense<>`."""
    return parse_dense(f"dense<{text}> : {TensorType((), element).mlir}")


def _unhex(digits: str, type: TensorType) -> Array:
    data: Array = np.frombuffer(bytes.fromhex(digits), np.uint8)
    if type.element.kind == "bool" and data.size != type.size:
        # Older MLIR packs booleans eight to a byte.
        return np.unpackbits(data, bitorder="little")[: type.size].view(np.bool_)
    if type.element.bits < 8:
        data = data & ((1 << type.element.bits) - 1)
    return from_bytes(data, TensorType((-1,), type.element))


def _parse_words(words: list[str], element: Element) -> Array:
    storage = f"u{element.dtype.itemsize}"
    if element.kind != "float":
        integers = [int(word == "true") if word[0] in "tf" else int(word) for word in words]
        return np.array([value % (1 << element.bits) for value in integers], storage).view(element.dtype)
    floats = np.array([0.0 if "x" in word else float(word) for word in words]).astype(element.dtype)
    for index, word in enumerate(words):
        if "x" in word:
            floats.view(storage)[index] = int(word, 16)
    return floats


def format_dense(array: Array) -> str:
    """Write the text that `parse_dense` reads."""
    return f"dense<{_body(array)}> : {TensorType.of(array).mlir}"


def is_splat(array: Array) -> bool:
    """Whether the array has elements, and all of them have the same bits."""
    if array.size == 0 or not any(array.strides):
        return array.size > 0
    bits = bits_of(array)
    return bool((bits == bits[(0,) * array.ndim]).all())


def _body(array: Array) -> str:
    if array.size == 0:
        return ""
    if is_splat(array):
        return _scalar(array[(0,) * array.ndim + (...,)])
    # MLIR releases disagree on how hexadecimal booleans are packed.
    if array.size <= _MAX_LISTED_ELEMENTS or array.dtype == np.bool_:
        return _nested(array)
    return f'"0x{bytes_of(array).tobytes().hex().upper()}"'


def _nested(array: Array) -> str:
    if array.dtype.kind in "biu":
        return str(array.tolist()).lower()
    if array.ndim == 0:
        return _scalar(array)
    return f"[{', '.join(_nested(array[index, ...]) for index in range(len(array)))}]"


def _scalar(scalar: Array) -> str:
    element = element_of(scalar.dtype)
    if element.kind == "complex":
        return f"({_scalar(scalar.real)}, {_scalar(scalar.imag)})"
    if element.kind != "float":
        return format_number(scalar)
    value = float(scalar)
    if not np.isfinite(value):
        return format_bits(scalar)
    mantissa, e, exponent = repr(value).partition("e")
    return f"{mantissa}{'' if '.' in mantissa else '.0'}{e}{exponent}"
