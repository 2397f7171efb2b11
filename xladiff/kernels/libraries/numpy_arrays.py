"""Kernels that take NumPy's arrays."""

import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

import numpy as np

from xladiff.base.errors import BadInput
from xladiff.base.values.types import Array, Element, bytes_of
from xladiff.kernels.libraries.layouts import GUARD_BYTES, MOST_GUARDS, guarded, patched, view_in
from xladiff.kernels.libraries.library import PlacedArray


class NumpyArrays:
    platform = device_name = "cpu"
    architecture, version = os.uname().machine, np.__version__
    controls_memory = True

    def __init__(self, device: str | None) -> None:
        if device not in (None, "cpu"):
            raise BadInput(f"NumPy has no arrays on the device {device}", 'name library="torch" or "jax"')

    def free_bytes(self) -> int:
        return 0

    def obstacle(self, elements: Sequence[Element]) -> str:
        return ""

    def as_taken(self, values: Array) -> Array:
        return values

    def place(self, values: Array, layout: str, fill: int) -> PlacedArray:
        buffer = guarded(values, layout, fill)
        array = view_in(buffer, values, layout)

        def is_changed() -> bool:
            return not np.array_equal(bytes_of(view_in(buffer, values, layout)), bytes_of(values))

        def is_overrun() -> bool:
            if array.flags.c_contiguous:
                return bool((buffer[:GUARD_BYTES] != fill).any() or (buffer[-GUARD_BYTES:] != fill).any())
            return not np.array_equal(buffer, guarded(view_in(buffer, values, layout), layout, fill))

        return PlacedArray(array, is_changed, is_overrun)

    def differentiate(self, call: Any, arrays: Sequence[Any], chosen: Sequence[int]) -> NoReturn:
        raise BadInput("NumPy has no gradients", "verify the backward kernel as a kernel of its own")

    @contextmanager
    def filled_allocations(self, fill: int) -> Iterator[Callable[[], bool]]:
        guards: deque[Array] = deque(maxlen=MOST_GUARDS)

        def filled(made: Array) -> Array:
            if type(made) is not np.ndarray or made.dtype.hasobject or not made.size:
                return made
            buffer = np.full(made.nbytes + GUARD_BYTES, fill, np.uint8)
            guards.append(buffer[made.nbytes :])
            return np.ndarray(made.shape, made.dtype, buffer, strides=made.strides)

        with patched(np, {"empty": filled, "empty_like": filled}):
            yield lambda: any((guard != fill).any() for guard in guards)

    def wait(self, arrays: Sequence[Any]) -> None:
        return None

    def stopwatch(self, call: Callable[[], Any]) -> float:
        started = time.perf_counter()
        call()
        return time.perf_counter() - started
