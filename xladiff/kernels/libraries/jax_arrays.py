"""Kernels that take jax's arrays, as Pallas kernels do."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from xladiff.base import Array, Element, Unavailable, clip
from xladiff.kernels.libraries.library import ArrayLibrary, Backward, Forward, PlacedArray, misspelled


def is_float(array: Any) -> bool:
    return bool(jnp.issubdtype(jnp.result_type(array), jnp.inexact))


class JaxArrays(ArrayLibrary):
    version = str(jax.__version__)
    controls_memory = False  # XLA allocates. Pallas's interpreter fills a kernel's outputs with NaN by itself

    def __init__(self, device: str | None) -> None:
        platform, _, index = (device or "").partition(":")
        if index and not index.isdecimal():
            raise misspelled(device)
        try:
            self._device = jax.devices(platform or None)[int(index or 0)]
        except (RuntimeError, IndexError):
            raise Unavailable(f"jax has no device {clip(str(device))}") from None
        self.platform = self._device.platform.replace("gpu", "cuda")
        self.device_name = str(self._device.device_kind)
        if capability := getattr(self._device, "compute_capability", ""):
            self.architecture = f"sm_{capability}".replace(".", "")

    def free_bytes(self) -> int:
        stats = self._device.memory_stats() or {}
        return stats["bytes_limit"] - stats["bytes_in_use"] if "bytes_limit" in stats else 0

    def why_unsupported(self, elements: Sequence[Element]) -> str:
        narrowed = [each for each in elements if jax.dtypes.canonicalize_dtype(each.dtype) != each.dtype]
        return f"jax has no {narrowed[0]} unless jax_enable_x64 is set" if narrowed else ""

    def canonical(self, values: Array) -> Array:
        return values.astype(jax.dtypes.canonicalize_dtype(values.dtype), copy=False)

    def place(self, values: Array, layout: str, fill: int) -> PlacedArray:
        # On the CPU jax may take over the memory, and a kernel that is given the array may then reuse it.
        own = values if self.profile.is_accelerator else values.copy()
        return PlacedArray(jax.device_put(own, self._device))

    @staticmethod
    def differentiate(
        forward: Forward, arrays: Sequence[Any], chosen: Sequence[int]
    ) -> tuple[dict[str, Any], Backward]:
        names: list[str] = []  # kept aside, since jax would sort the keys of a dictionary

        def of_chosen(*tracers: Any) -> tuple[list[Any], list[Any]]:
            traced = dict(zip(chosen, tracers, strict=True))
            outputs = forward([traced.get(at, array) for at, array in enumerate(arrays)])
            names[:] = outputs
            return list(filter(is_float, outputs.values())), list(outputs.values())

        _, pull_back, leaves = jax.vjp(of_chosen, *(arrays[at] for at in chosen), has_aux=True)
        return dict(zip(names, leaves, strict=True)), lambda upstream: list(pull_back(list(upstream)))

    def wait(self, arrays: Sequence[Any]) -> None:
        jax.block_until_ready([*arrays, jax.device_put(0, self._device)])

    def seconds_of(self, call: Callable[[], Sequence[Any]]) -> float:
        return super().seconds_of(lambda: jax.block_until_ready(call()))
