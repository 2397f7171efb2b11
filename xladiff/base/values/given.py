"""Values as the user gave them, and binding them to a function's signature."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from xladiff.base.errors import BadInput, counted
from xladiff.base.values.types import Array, TensorType, bits_of


@dataclass(frozen=True)
class Given:
    label: str
    array: Array
    # "untyped" holds unsigned integers of the right width. "int64" is a flat raw golden.
    form: Literal["typed", "untyped", "int64"] = "typed"

    def describe(self) -> str:
        if self.form == "untyped":
            shape = "x".join(map(str, self.array.shape)) or "a scalar"
            return f"{shape} of untyped {self.array.itemsize}-byte elements"
        return str(TensorType.of(self.array))


def bind_inputs(givens: list[Given], wanted: tuple[TensorType, ...], function: str) -> tuple[Array, ...]:
    """The inputs as arrays of the wanted types. Raises `BadInput` where one would need a cast."""
    if len(givens) != len(wanted):
        listed = ", ".join(map(str, wanted[:12])) + (", ..." if len(wanted) > 12 else "")
        raise BadInput(f"@{function} takes {counted(len(wanted), 'input')} ({listed}), but got {len(givens)}")
    return tuple(
        _bind_input(given, type, f"input {index} ({given.label})", function)
        for index, (given, type) in enumerate(zip(givens, wanted, strict=True))
    )


def _bind_input(given: Given, wanted: TensorType, subject: str, function: str) -> Array:
    array = _adopt_type(given, wanted) if given.form == "untyped" else given.array
    if array is not None and wanted.element.kind == "int":
        found = TensorType.of(array).element
        if found.kind == "uint" and found.bits == wanted.element.bits:
            array = array.view(wanted.element.dtype)
    mismatch = f"{subject} is {given.describe()}, but @{function} takes {wanted}"
    if array is None or array.dtype != wanted.element.dtype:
        raise BadInput(
            mismatch, f'save it with .astype("{wanted.element.numpy_name}"); inputs are never cast'
        )
    if not wanted.admits(array.shape):
        raise BadInput(mismatch, "inputs are never reshaped")
    if wanted.element.bits < 8 and array.size and bits_of(array).max() >> wanted.element.bits:
        raise BadInput(f"{subject} holds bytes that are not values of {wanted.element.name}")
    return array


def bind_expected(givens: list[Given], outputs: tuple[TensorType, ...]) -> tuple[Array, ...]:
    """Give untyped goldens their type and flat ones their shape. The comparison reports a mismatch."""
    return tuple(
        _bind_golden(given, outputs[index], index) if index < len(outputs) else given.array
        for index, given in enumerate(givens)
    )


def _bind_golden(given: Given, output: TensorType, index: int) -> Array:
    if given.form == "int64":
        array = given.array.view(np.uint64) if output.element.name == "ui64" else given.array
        return array.reshape(output.shape) if output.is_static and array.size == output.size else array
    adopted = _adopt_type(given, output) if given.form == "untyped" else given.array
    if adopted is None:
        raise BadInput(
            f"expected output {index} ({given.label}) is {given.describe()}, which cannot be {output}",
            "save it in a type that NumPy names, or give it as SHAPExTYPE=@raw.bin",
        )
    return adopted


def _adopt_type(given: Given, wanted: TensorType) -> Array | None:
    # A .npy file always names a native NumPy type, so untyped data cannot be of such a type.
    if wanted.element.is_native or given.array.itemsize != wanted.element.dtype.itemsize:
        return None
    return strip_sign_extension(given.array.view(wanted.element.dtype))


def strip_sign_extension(array: Array) -> Array:
    """Turn a narrow integer stored as an i8 into its own bits. Other stray bits stay, to be noticed."""
    element = TensorType.of(array).element
    if element.kind != "int" or element.bits >= 8:
        return array
    signed = array.view(np.int8)
    extended = (signed < 0) & (signed >= element.limits[0])
    return np.where(extended, signed & ((1 << element.bits) - 1), signed).view(element.dtype)


def as_given(value: object, label: str) -> Given:
    """Take an array, or anything that NumPy can make one of without a cast."""
    try:
        array = np.asarray(value)
        if not array.dtype.isnative:
            array = array.astype(array.dtype.newbyteorder("="))
        TensorType.of(array)
    except (BadInput, TypeError, ValueError) as error:
        raise BadInput(f"{label} is not a tensor: {error}") from None
    return Given(label, array)
