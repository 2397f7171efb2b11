"""Element types, and the moves between them and the wide types that goldens are computed in."""

import re
from typing import Any

import ml_dtypes
import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
Shape = tuple[int, ...]

DTYPES: dict[str, np.dtype[Any]] = {
    "i1": np.dtype(np.bool_),
    "i4": np.dtype(ml_dtypes.int4),
    "ui4": np.dtype(ml_dtypes.uint4),
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "f8E3M4": np.dtype(ml_dtypes.float8_e3m4),
    "f8E4M3": np.dtype(ml_dtypes.float8_e4m3),
    "f8E4M3FN": np.dtype(ml_dtypes.float8_e4m3fn),
    "f8E4M3FNUZ": np.dtype(ml_dtypes.float8_e4m3fnuz),
    "f8E4M3B11FNUZ": np.dtype(ml_dtypes.float8_e4m3b11fnuz),
    "f8E5M2": np.dtype(ml_dtypes.float8_e5m2),
    "f8E5M2FNUZ": np.dtype(ml_dtypes.float8_e5m2fnuz),
    "f8E8M0FNU": np.dtype(ml_dtypes.float8_e8m0fnu),
    "f4E2M1FN": np.dtype(ml_dtypes.float4_e2m1fn),
    "complex<f32>": np.dtype(np.complex64),
    "complex<f64>": np.dtype(np.complex128),
}
_ELEMENTS = {dtype: element for element, dtype in DTYPES.items()}


def element_of(data: Array) -> str:
    return _ELEMENTS[data.dtype]


def parse(spec: str) -> tuple[Shape, str]:
    """Split `2x3xi32` into its shape and element type."""
    *sizes, element = re.split(r"(?<=\d)x", spec)
    return tuple(map(int, sizes)), element


def spec_of(data: Array) -> str:
    return "x".join([*map(str, data.shape), element_of(data)])


def is_integer(element: str) -> bool:
    return element.startswith(("i", "ui"))


def is_complex(element: str) -> bool:
    return element.startswith("complex")


def width(element: str) -> int:
    return int(re.findall(r"\d+", element)[0]) * (2 if is_complex(element) else 1)


def whole_range(element: str) -> tuple[int, int]:
    """The bounds between which the type holds every whole number."""
    if element == "i1" or element.startswith("ui"):
        return 0, (1 << width(element)) - 1
    if is_integer(element):
        half = 1 << (width(element) - 1)
        return -half, half - 1
    info = ml_dtypes.finfo(DTYPES[element])
    top = min(2 << int(info.nmant), int(float(info.max)))
    return -top, top


def widen(data: Array) -> Array:
    """Python integers, f64 or complex<f64>."""
    element = element_of(data)
    if is_integer(element):
        return data.astype(np.uint64 if element == "ui64" else np.int64).astype(object)
    return data.astype(np.complex128 if is_complex(element) else np.float64)


def wrap(number: int, element: str) -> int:
    low, high = whole_range(element)
    return (number - low) % (high - low + 1) + low


def narrow(values: Any, element: str, lossy: bool = False) -> Array:
    """Store wide values in a type. Wrapping or rounding is an error unless `lossy`."""
    if is_integer(element):
        wide = np.asarray(values, dtype=object)
        wrapped = [wrap(int(number), element) for number in wide.flat]
        stored = np.array(wrapped, np.uint64 if element == "ui64" else np.int64).reshape(wide.shape)
    else:
        wide = np.asarray(values, dtype=np.complex128 if is_complex(element) else np.float64)
        # The sign of a computed NaN depends on the host.
        stored = np.where(np.isnan(wide), np.nan, wide)
    with np.errstate(all="ignore"):
        result = stored.astype(DTYPES[element])
    if not lossy and not np.array_equal(widen(result), wide, equal_nan=not is_integer(element)):
        raise ValueError(f"{element} cannot hold these values exactly: {wide}")
    return result


def raw_bytes(data: Array) -> bytes:
    """Little-endian, with types narrower than a byte in the low bits of one byte each."""
    bits = width(element_of(data))
    if bits < 8:
        return bytes(byte & ((1 << bits) - 1) for byte in data.tobytes())
    return (data if np.little_endian else data.byteswap()).tobytes()
