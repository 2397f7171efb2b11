"""The one table of element types, and tensor types made of them."""

import math
import re
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal

import numpy as np

from xladiff.base.errors import BadInput, Unavailable, clip, did_you_mean, require

Array = np.ndarray[Any, np.dtype[Any]]
Kind = Literal["bool", "int", "uint", "float", "complex"]

DYNAMIC = -1
MAX_RANK = 32
MAX_VALUE_BYTES = 64 << 30


@dataclass(frozen=True, eq=False)
class Element:
    name: str
    numpy_name: str
    kind: Kind
    bits: int

    def __reduce__(self) -> tuple[Any, ...]:
        return element_named, (self.name,)

    def __repr__(self) -> str:
        return self.name

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        # Importing ml_dtypes can take longer than a whole check, so only its own types pay for it.
        home = np if self.is_native else require("ml_dtypes", self.name)
        if not hasattr(home, self.numpy_name):
            raise Unavailable(f"this ml_dtypes has no {self.numpy_name}", "upgrade ml_dtypes")
        return np.dtype(getattr(home, self.numpy_name))

    @cached_property
    def is_integer(self) -> bool:
        return self.kind in ("int", "uint")

    @cached_property
    def is_inexact(self) -> bool:
        return self.kind in ("float", "complex")

    @cached_property
    def is_native(self) -> bool:
        """Whether NumPy knows the type without ml_dtypes."""
        return hasattr(np, self.numpy_name)

    @cached_property
    def part(self) -> "Element":
        """The type of a complex number's real and imaginary parts. Any other type is its own part."""
        return element_named(f"f{self.bits // 2}") if self.kind == "complex" else self

    @cached_property
    def limits(self) -> tuple[int, int]:
        """The least and greatest value of an integer or boolean type."""
        low = -(1 << (self.bits - 1)) if self.kind == "int" else 0
        return low, low + (1 << self.bits) - 1

    @cached_property
    def finfo(self) -> Any:
        return (np if self.is_native else require("ml_dtypes", self.name)).finfo(self.part.dtype)


def _table() -> list[Element]:
    rows: list[tuple[str, str, Kind, int]] = [("i1", "bool", "bool", 1)]
    rows += [(f"i{bits}", f"int{bits}", "int", bits) for bits in (2, 4, 8, 16, 32, 64)]
    rows += [(f"ui{bits}", f"uint{bits}", "uint", bits) for bits in (2, 4, 8, 16, 32, 64)]
    rows += [(f"f{bits}", f"float{bits}", "float", bits) for bits in (16, 32, 64)]
    rows += [("bf16", "bfloat16", "float", 16)]
    rows += [(f"complex<f{bits}>", f"complex{2 * bits}", "complex", 2 * bits) for bits in (32, 64)]
    small = "4E2M1FN 6E2M3FN 6E3M2FN 8E3M4 8E4M3 8E4M3B11FNUZ 8E4M3FN 8E4M3FNUZ 8E5M2 8E5M2FNUZ 8E8M0FNU"
    for name in small.split():
        rows.append((f"f{name}", f"float{name[0]}_{name[1:].lower()}", "float", int(name[0])))
    return [Element(*row) for row in rows]


# The types that every supported jax has, so that xladiff can write programs with them.
ELEMENTS = tuple(_table())
# A user's program may also have this type, which is new in jax 0.12.2.
ALL_ELEMENTS = (*ELEMENTS, Element("f8E5M3FNU", "float8_e5m3fnu", "float", 8))
_BY_NAME = {name.lower(): element for element in ALL_ELEMENTS for name in (element.name, element.numpy_name)}
_BY_NAME |= {f"si{element.bits}": element for element in ELEMENTS if element.kind == "int"}
_BY_NAME |= {f"u{element.bits}": element for element in ELEMENTS if element.kind == "uint"}
_BY_NAME |= {f"fp{bits}": _BY_NAME[f"f{bits}"] for bits in (16, 32, 64)}
_BY_NAME |= {f"cf{bits}": _BY_NAME[f"complex{bits}"] for bits in (64, 128)}
_BY_NAME |= {"half": _BY_NAME["f16"], "single": _BY_NAME["f32"], "double": _BY_NAME["f64"]}


def find_element(name: str) -> Element | None:
    """The type with this name, as MLIR or NumPy spells it in any letter case, or None."""
    return _BY_NAME.get(name.lower())


def element_named(name: str) -> Element:
    """As `find_element`, but raising `BadInput` for an unknown name."""
    element = find_element(name)
    if element is None:
        raise BadInput(f"unknown element type {clip(name)!r}", did_you_mean(name, _BY_NAME))
    return element


@cache
def element_of(dtype: np.dtype[Any]) -> Element:
    """The element type of a dtype. Raises `BadInput` if StableHLO has none for it."""
    element = find_element(dtype.name)
    if element is None or not dtype.isnative:
        raise BadInput(f"StableHLO has no element type for {clip(str(dtype))}")
    return element


@dataclass(frozen=True)
class TensorType:
    shape: tuple[int, ...]
    element: Element

    @staticmethod
    def of(array: Array) -> "TensorType":
        return TensorType(array.shape, element_of(array.dtype))

    @staticmethod
    def parse(text: str) -> "TensorType":
        """Read `2x?xf32`, or the same inside `tensor<>`."""
        text = text.strip()
        if text.lower().startswith("tensor<") and text.endswith(">"):
            text = text[7:-1]
        dimensions = _DIMENSIONS.match(text)
        assert dimensions is not None
        sizes = dimensions[0].lower().split("x")[:-1]
        shape = tuple(DYNAMIC if size == "?" else int(size) for size in sizes)
        return TensorType(shape, element_named(text[dimensions.end() :]))

    def __str__(self) -> str:
        return "".join("?x" if size == DYNAMIC else f"{size}x" for size in self.shape) + self.element.name

    @property
    def mlir(self) -> str:
        return f"tensor<{self}>"

    @property
    def is_static(self) -> bool:
        return DYNAMIC not in self.shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.element.dtype.itemsize

    def admits(self, shape: tuple[int, ...]) -> bool:
        """Whether an array of this shape fits the type, whose dynamic dimensions take any size."""
        return len(shape) == len(self.shape) and all(
            wanted in (size, DYNAMIC) for wanted, size in zip(self.shape, shape, strict=True)
        )


_DIMENSIONS = re.compile(r"(?:(?:[0-9]{1,30}|\?)[xX])*")


def check_limits(shape: tuple[int, ...], itemsize: int) -> None:
    """Raise `BadInput` if one value of this shape would have too many axes or bytes."""
    if len(shape) > MAX_RANK:
        raise BadInput(f"rank {len(shape)} is over the limit of {MAX_RANK}")
    if math.prod(size or 1 for size in shape) * itemsize > MAX_VALUE_BYTES:
        spelled = clip("x".join(map(str, shape)))
        raise BadInput(f"shape {spelled} is over the limit of {MAX_VALUE_BYTES >> 30} GiB for one value")


def bits_of(array: Array) -> Array:
    """The same memory as unsigned integers. A complex array gains a last axis of two."""
    if array.dtype.kind == "c":
        return array[..., np.newaxis].view(f"u{array.itemsize // 2}")
    return array.view(f"u{array.itemsize}")


def bytes_of(array: Array) -> Array:
    """The elements in row-major order as flat bytes. They are copied only if they are not contiguous."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def from_bytes(buffer: Any, type: TensorType) -> Array:
    return np.frombuffer(buffer, np.uint8).view(type.element.dtype).reshape(type.shape)
