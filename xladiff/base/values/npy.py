"""NumPy's `.npy` format.

`np.load` rejects the files that NumPy itself writes for f8E5M2, and allocates whatever a header asks for.
"""

import io
import math
import mmap
import re
from pathlib import Path
from typing import IO, Any

import numpy as np

from xladiff.base.errors import BadInput, clip
from xladiff.base.files import writing
from xladiff.base.values.given import Given
from xladiff.base.values.types import Array, TensorType, bytes_of, check_limits, element_named

MAGIC = b"\x93NUMPY"
_MAX_HEADER_BYTES = 1 << 16
_READ_BYTES = 1 << 24
_LEAST_MAPPED_BYTES = 1 << 20
_TYPE_CODES = re.compile(r"[<>|=]?(b1|[iu][1248]|f[1248]|c8|c16|V[12])")


def read_npy(file: IO[bytes], size: int, label: str) -> Given:
    """Read a `.npy` file of `size` bytes. Raises `BadInput`, which names the file by `label`."""
    try:
        header, data_bytes = _read_header(file, size)
        descr, fortran, shape = _parse_header(header)
        dtype, untyped = _storage_of(descr)
        check_limits(shape, dtype.itemsize)
        needed = math.prod(shape) * dtype.itemsize
        if needed != data_bytes:
            problem = "it is truncated" if data_bytes < needed else "it has bytes left over"
            raise BadInput(
                f"{problem}: its header calls for {needed:,} bytes of data, and {data_bytes:,} follow"
            )
        array = read_buffer(file, needed).view(dtype)
    except BadInput as error:
        raise BadInput(f"{label}: {error.message}", error.hint) from None
    if descr.startswith(">"):
        array.byteswap(inplace=True)
    array = array.reshape(shape, order="F" if fortran else "C")
    return Given(label, np.asarray(array, order="C"), "untyped" if untyped else "typed")


def read_buffer(file: IO[bytes], size: int) -> Array:
    """The next `size` bytes of the file, as a writable array."""
    buffer = _mapped(size) if size >= _LEAST_MAPPED_BYTES else np.empty(size, np.uint8)
    for start in range(0, size, _READ_BYTES):
        piece = buffer[start : start + _READ_BYTES]
        if file.readinto(piece) != piece.size:  # type: ignore[attr-defined]
            raise BadInput("it is truncated")
    return buffer


def _mapped(size: int) -> Array:
    """Memory that goes back to the system when it is dropped. Memory from malloc may not."""
    return np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE), np.uint8)


def _read_header(file: IO[bytes], size: int) -> tuple[str, int]:
    """The header's text, and the number of bytes that follow it."""
    start = file.read(8)
    if start[:1] == b"\x80":
        raise BadInput("it is a pickle, which is never loaded", "save the array with np.save")
    if len(start) < 8 or not start.startswith(MAGIC):
        raise BadInput("it is truncated" if MAGIC.startswith(start[:6]) else "it is not a NumPy file")
    if start[6] not in (1, 2, 3):
        raise BadInput(f"it has the unknown .npy version {start[6]}")
    width = 2 if start[6] == 1 else 4
    length = int.from_bytes(file.read(width), "little")
    if length > _MAX_HEADER_BYTES:
        raise BadInput(f"its header is over the limit of {_MAX_HEADER_BYTES:,} bytes")
    if 8 + width + length > size:
        raise BadInput("it is truncated inside its header")
    return file.read(length).decode("latin-1"), size - 8 - width - length


def _parse_header(header: str) -> tuple[str, bool, tuple[int, ...]]:
    descr = re.search(r"""['"]descr['"]\s*:\s*(?:['"]([^'"]*)['"]|\[)""", header)
    order = re.search(r"""['"]fortran_order['"]\s*:\s*(True|False)""", header)
    shape = re.search(r"""['"]shape['"]\s*:\s*\(([^()]{0,2000})\)""", header)
    sizes = shape[1].replace("L", "").replace(",", " ").split() if shape else []
    if not (descr and order and shape) or not all(re.fullmatch("[0-9]{1,30}", size) for size in sizes):
        raise BadInput("its header is corrupt")
    if descr[1] is None:
        raise BadInput("it holds records, not a tensor")
    return descr[1], order[1] == "True", tuple(map(int, sizes))


def _storage_of(descr: str) -> tuple[np.dtype[Any], bool]:
    """The dtype to read the data in, and whether the file leaves its type open."""
    if descr.lstrip("<>|=").startswith("O"):
        raise BadInput("it holds pickled objects, which are never loaded", "save an array of numbers")
    known = _TYPE_CODES.fullmatch(descr)
    if known is None:
        raise BadInput(f"its type {clip(descr, 30)!r} is not an element type of StableHLO")
    code = known[1]
    if code == "f1":
        return element_named("f8E5M2").dtype, False
    return np.dtype(code.replace("V", "u")), code.startswith("V")


def npy_header(array: Array) -> bytes:
    """The header for an array. Types that NumPy lacks are saved untyped, so that `np.load` reads them."""
    native = TensorType.of(array).element.is_native
    descr = array.dtype.str if native else f"|V{array.itemsize}"
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": descr, "fortran_order": False, "shape": array.shape}
    )
    return header.getvalue()


def write_npy(path: Path, array: Array) -> None:
    with writing(path) as file:
        file.writelines([npy_header(array), bytes_of(array).data])
