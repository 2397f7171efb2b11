"""Kernels that take NumPy's arrays."""

import functools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

import numpy as np

from xladiff.base import Array, BadInput, bytes_of
from xladiff.kernels.libraries.layouts import GUARD_BYTES, MOST_GUARDS, TINY, guarded, patched, view_in
from xladiff.kernels.libraries.library import ArrayLibrary, Forward, PlacedArray


class NumpyArrays(ArrayLibrary):
    version = np.__version__

    def __init__(self, device: str | None) -> None:
        if device not in (None, "cpu"):
            raise BadInput(f"NumPy has no arrays on the device {device}", 'name library="torch" or "jax"')

    def place(self, values: Array, layout: str, fill: int) -> PlacedArray:
        buffer = guarded(values, layout, fill)
        array = view_in(buffer, values, layout)

        def is_changed() -> bool:
            return not np.array_equal(bytes_of(array), bytes_of(values))

        def is_overrun() -> bool:
            if array.flags.c_contiguous:
                return bool((buffer[:GUARD_BYTES] != fill).any() or (buffer[-GUARD_BYTES:] != fill).any())
            return not np.array_equal(buffer, guarded(array, layout, fill))

        # The kernel gets a view of its own, whose shape it may change.
        return PlacedArray(array.view(), is_changed, is_overrun)

    @staticmethod
    def differentiate(forward: Forward, arrays: Sequence[Any], chosen: Sequence[int]) -> NoReturn:
        raise BadInput("NumPy has no gradients", "verify the backward kernel as a kernel of its own")

    @contextmanager
    def filled_allocations(self, fill: int) -> Iterator[Callable[[], bool]]:
        guards: deque[tuple[Array, int]] = deque(maxlen=MOST_GUARDS)

        def filled(made: Array, inside: int = fill, guard: int = fill) -> Array:
            if type(made) is not np.ndarray or made.dtype.hasobject or not made.size:
                return made
            buffer = np.full(made.nbytes + GUARD_BYTES, inside, np.uint8)
            buffer[made.nbytes :] = guard
            guards.append((buffer[made.nbytes :], guard))
            return np.ndarray(made.shape, made.dtype, buffer, strides=made.strides)

        zeros = functools.partial(filled, inside=0, guard=TINY)
        with patched(np, {"empty": filled, "empty_like": filled, "zeros": zeros, "zeros_like": zeros}):
            yield lambda: any((guard != byte).any() for guard, byte in guards)
