"""Kernels that take jax's arrays, as Pallas kernels do."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import jax
import jax.numpy as jnp

from xladiff.base.errors import BadInput, Unavailable, clip
from xladiff.base.values.types import Array, Element
from xladiff.kernels.libraries.library import Backward, PlacedArray


class JaxArrays:
    controls_memory = False

    def __init__(self, device: str | None) -> None:
        platform, _, index = (device or "").partition(":")
        if not (index or "0").isdecimal():
            raise BadInput(f"device is {clip(str(device))!r}, but must be spelled as cpu, cuda or cuda:1")
        try:
            self._device = jax.devices(platform or None)[int(index or 0)]
        except (RuntimeError, IndexError):
            raise Unavailable(f"jax has no device {clip(str(device))}") from None
        self.platform = {"gpu": "cuda"}.get(self._device.platform, self._device.platform)
        self.device_name = str(self._device.device_kind)
        capability = str(getattr(self._device, "compute_capability", "")).replace(".", "")
        self.architecture = f"sm_{capability}" if capability else os.uname().machine
        self.version = str(jax.__version__)

    def free_bytes(self) -> int:
        known = self._device.memory_stats() or {}
        return known["bytes_limit"] - known["bytes_in_use"] if "bytes_limit" in known else 0

    def obstacle(self, elements: Sequence[Element]) -> str:
        narrowed = [each for each in elements if jax.dtypes.canonicalize_dtype(each.dtype) != each.dtype]
        return f"jax has no {narrowed[0]} unless jax_enable_x64 is set" if narrowed else ""

    def as_taken(self, values: Array) -> Array:
        return values.astype(jax.dtypes.canonicalize_dtype(values.dtype), copy=False)

    def place(self, values: Array, layout: str, fill: int) -> PlacedArray:
        # On the CPU jax may take over the memory, and a kernel that is given the array may then reuse it.
        return PlacedArray(jax.device_put(values.copy() if self.platform == "cpu" else values, self._device))

    def differentiate(
        self, call: Callable[[Sequence[Any]], dict[str, Any]], arrays: Sequence[Any], chosen: Sequence[int]
    ) -> tuple[dict[str, Any], Backward]:
        names: list[str] = []

        def of_floats(*floats: Any) -> tuple[list[Any], list[Any]]:
            given = dict(zip(chosen, floats, strict=True))
            outputs = call([given.get(at, array) for at, array in enumerate(arrays)])
            names[:], leaves = outputs, list(outputs.values())
            return [x for x in leaves if jnp.issubdtype(jnp.result_type(x), jnp.inexact)], leaves

        _, pull_back, leaves = jax.vjp(of_floats, *(arrays[at] for at in chosen), has_aux=True)
        return dict(zip(names, leaves, strict=True)), lambda upstream: list(pull_back(list(upstream)))

    def filled_allocations(self, fill: int) -> AbstractContextManager[Callable[[], bool]]:
        """XLA allocates. Pallas's interpreter fills what it hands to a kernel with NaNs by itself."""
        return nullcontext(lambda: False)

    def wait(self, arrays: Sequence[Any]) -> None:
        jax.block_until_ready([*arrays, jax.device_put(0, self._device)])

    def stopwatch(self, call: Callable[[], Any]) -> float:
        started = time.perf_counter()
        jax.block_until_ready(call())
        return time.perf_counter() - started
