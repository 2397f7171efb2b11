"""The layouts of an input in its buffer, and the guard bytes that show an access out of bounds."""

import math
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from xladiff.base import Array

CONTIGUOUS, TRANSPOSED, STRIDED, SLICED = "contiguous", "transposed", "strided", "sliced"
LAYOUTS = {
    CONTIGUOUS: "contiguous inputs",
    TRANSPOSED: "transposed inputs",
    STRIDED: "inputs that are every other element of a larger array",
    SLICED: "inputs whose rows are slices of longer rows",
}
# All bits set is a NaN in nearly every float type, and -1 in an integer.
POISON = 0xFF
# The guard of an array that starts as zeros. Kernels add to such an array, which would not change a NaN.
TINY = 0x01
# A guard of this size keeps an array aligned, and catches an overrun by a tile of a few hundred rows.
GUARD_BYTES = 1 << 16
MOST_GUARDS = 64  # only a kernel's last allocations are watched, since a guard keeps its buffer alive
_ROW_GAP = 16
_LIBRARIES = ("jax", "jaxlib", "ml_dtypes", "numpy", "scipy", "torch", "triton", "xladiff")


def strides_of(shape: tuple[int, ...], layout: str) -> tuple[tuple[int, ...], int]:
    """The strides of an array in that layout, and the length of its buffer, both in elements."""
    order, padded = list(range(len(shape))), list(shape)
    if layout == TRANSPOSED and len(shape) > 1:
        order[-2:] = order[-1], order[-2]
    elif shape and layout in (STRIDED, SLICED):
        padded[-1] = 2 * padded[-1] if layout == STRIDED else padded[-1] + _ROW_GAP
    strides = [
        math.prod(padded[inner] for inner in order[order.index(axis) + 1 :]) for axis in range(len(shape))
    ]
    if shape and layout == STRIDED:
        strides[-1] = 2
    return tuple(strides), math.prod(padded)


def view_in(buffer: Array, like: Array, layout: str) -> Array:
    """The array that a buffer from `guarded` holds."""
    strides, _ = strides_of(like.shape, layout)
    bits = buffer[GUARD_BYTES:].view(f"V{like.itemsize}")
    return as_strided(bits, like.shape, [stride * like.itemsize for stride in strides]).view(like.dtype)


def guarded(values: Array, layout: str, fill: int) -> Array:
    """A buffer of bytes that holds the values in that layout, with `fill` around and between them."""
    _, span = strides_of(values.shape, layout)
    length, alignment = span * values.itemsize + 2 * GUARD_BYTES, 256
    raw = np.empty(length + alignment, np.uint8)
    buffer = raw[-raw.ctypes.data % alignment :][:length]
    if layout == CONTIGUOUS:
        buffer[:GUARD_BYTES] = buffer[-GUARD_BYTES:] = fill
    else:
        buffer[:] = fill
    view_in(buffer, values, layout)[...] = values
    return buffer


@contextmanager
def patched(
    owner: Any, wrappers: Mapping[str, Callable[[Any], Any]], is_traced: Callable[[], bool] = lambda: False
) -> Iterator[None]:
    """Pass the results of the owner's allocating functions through wrappers, when user code calls them."""

    def replacement(original: Callable[..., Any], wrapper: Callable[[Any], Any]) -> Callable[..., Any]:
        def allocate(*arguments: Any, **keywords: Any) -> Any:
            if is_traced():
                return original(*arguments, **keywords)
            caller = str(sys._getframe(1).f_globals.get("__name__")).partition(".")[0]
            made = original(*arguments, **keywords)
            return made if caller in _LIBRARIES or "out" in keywords else wrapper(made)

        return allocate

    own = {name: vars(owner).get(name) for name in wrappers}
    try:
        for name, wrapper in wrappers.items():
            setattr(owner, name, replacement(getattr(owner, name), wrapper))
        yield
    finally:
        for name, original in own.items():
            if original is None:
                delattr(owner, name)
            else:
                setattr(owner, name, original)
