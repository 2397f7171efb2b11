"""Checksums of arrays, which are the same on the host and on any device, however an array is sharded.

Each element's bits are mixed with its index in the whole array, and the results are added up. The mixing is
one-to-one, so a change in one element of up to 32 bits always shows. Any other is missed once in 2**32.
"""

import functools
import math
import time
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax._src import config
from jaxlib import xla_client

from .device_module import INDEX_FACTOR, ROUNDS, WORD, ArrayBlock, dtype_of, summing_module

_ATTRIBUTE = "_xladiff_checksum"
_CHUNK = 1 << 15  # elements, so that NumPy's temporaries stay in the cache
# Rough costs, which only decide when a kernel is worth compiling.
_HOST_BYTES_A_SECOND = 1e9
_COMPILE_SECONDS, _COMPILE_SECONDS_AN_ARRAY = 0.05, 0.006
# These take the place of the command's XLA_FLAGS, which are not meant for this.
_OPTIONS = {
    "xla_backend_optimization_level": 3,
    "xla_cpu_enable_fast_math": False,
    "xla_dump_to": "",
    "xla_gpu_autotune_level": 0,
}


class Checksums:
    """Of several arrays. The devices may still be working on them."""

    def __init__(self, summer: "Summer", parts: list[Any]) -> None:
        self._summer, self._parts = summer, parts
        self._with_nan: set[int] = set()

    def is_ready(self) -> bool:
        return all(isinstance(part, np.ndarray) or part.is_ready() for part in self._parts)

    @functools.cached_property
    def texts(self) -> list[str]:
        """Waits for the devices. Where copies of a shard are unequal, a text has a `+` and a second sum."""
        self._parts = parts = [on_host(part).reshape(-1, 2) for part in self._parts]
        self._with_nan = self._summer.flagged([part[:, 1] for part in parts])
        return self._summer.texts([part[:, 0] for part in parts])

    @property
    def has_nan(self) -> bool:
        return bool(self.texts and self._with_nan)

    def has_nan_in(self, index: int) -> bool:
        return self.has_nan and index in self._with_nan


class Summer:
    """For lists of arrays that all have the types and shardings of the first."""

    def __init__(self, arrays: Sequence[Any]) -> None:
        self._count = len(arrays)
        places: dict[Any, list[tuple[int, int | None, ArrayBlock]]] = {}
        for index, array in enumerate(arrays):
            blocks = _blocks(array)
            for shard, (device, block) in enumerate(blocks):
                places.setdefault(device, []).append((index, shard if len(blocks) > 1 else None, block))
        self._places = list(places.values())
        self._kernels = [_kernel(device, [block for *_, block in each]) for device, each in places.items()]

    def start(self, arrays: Sequence[Any]) -> Checksums:
        parts = [
            kernel.run(
                [arrays[at] if shard is None else arrays[at]._arrays[shard] for at, shard, _ in places]
            )
            for kernel, places in zip(self._kernels, self._places, strict=True)
        ]
        return Checksums(self, parts)

    def flagged(self, flags: Sequence[Any]) -> set[int]:
        """The arrays that have a block with a flag."""
        return {
            places[at][0]
            for places, each in zip(self._places, flags, strict=True)
            for at in each.nonzero()[0]
        }

    def texts(self, sums: Sequence[Any]) -> list[str]:
        if len(sums) == 1:
            return sums[0].astype(">u4").tobytes().hex(" ", 4).split()
        copies: list[dict[int, list[int]]] = [{} for _ in range(self._count)]
        for places, each in zip(self._places, sums, strict=True):
            for (index, _, block), value in zip(places, each.tolist(), strict=True):
                copies[index].setdefault(block.start, []).append(value)
        return [_text(list(by_block.values())) for by_block in copies]


class Summers:
    """They leave each checksum on its array, so that an output is not summed again as an input."""

    def __init__(self) -> None:
        self._summers: dict[object, Summer] = {}

    def start(self, arrays: Sequence[Any], key: object) -> Checksums:
        """Lists of arrays with the same key have the same types and shardings."""
        if (summer := self._summers.get(key)) is None:
            summer = self._summers[key] = Summer(arrays)
        checksums = summer.start(arrays)
        for index, array in enumerate(arrays):
            if type(array) is not np.ndarray:
                setattr(array, _ATTRIBUTE, (checksums, index))
        return checksums


def known_checksum(array: Any) -> tuple[Checksums, int] | None:
    return getattr(array, _ATTRIBUTE, None)


def forget_checksum(array: Any) -> None:
    vars(array).pop(_ATTRIBUTE, None)


def _text(copies: Sequence[Sequence[int]]) -> str:
    text = f"{sum(each[0] for each in copies) & WORD:08x}"
    if all(len(set(each)) == 1 for each in copies):
        return text
    return f"{text}+{hash(tuple(map(tuple, copies))) & WORD:08x}"


def has_unequal_copies(text: str) -> bool:
    return "+" in text


def on_host(array: Any) -> Any:
    if isinstance(array, np.ndarray):
        return np.zeros(array.shape, bool) if array.dtype == jax.dtypes.float0 else array
    with config.transfer_guard_device_to_host("allow"):
        return np.asarray(array)


def _blocks(array: Any) -> list[tuple[Any, ArrayBlock]]:
    dtype = dtype_of(array)
    strides = tuple(math.prod(array.shape[axis + 1 :]) for axis in range(array.ndim))
    if isinstance(array, np.ndarray):
        return [(None, ArrayBlock(dtype, array.shape, strides, 0))]
    slices = array.sharding.addressable_devices_indices_map(array.shape)
    shape = array.sharding.shard_shape(array.shape)
    devices = list(slices) if len(slices) == 1 else [shard.device for shard in array._arrays]
    starts = [sum((s.start or 0) * n for s, n in zip(slices[d], strides, strict=True)) for d in devices]
    return [(d, ArrayBlock(dtype, shape, strides, start)) for d, start in zip(devices, starts, strict=True)]


class _ChecksumKernel:
    """Sums on the host until that has cost as much as a compile would, and on the device from then on."""

    def __init__(self, device: Any, blocks: Sequence[ArrayBlock]) -> None:
        self._device, self._blocks = device, blocks
        self._executable: Any = None
        self._seconds = sum(math.prod(b.shape) * b.dtype.itemsize for b in blocks) / _HOST_BYTES_A_SECOND
        self._patience = _COMPILE_SECONDS + _COMPILE_SECONDS_AN_ARRAY * len(blocks) if device else math.inf

    def run(self, shards: Sequence[Any]) -> Any:
        """A sum for each, and whether it has a NaN."""
        if self._seconds > self._patience:
            try:
                return self._on_device(shards)
            except Exception:  # as for a special layout or kind of memory
                self._patience = math.inf
        started = time.perf_counter()
        pairs = [_summed(on_host(shard), block) for shard, block in zip(shards, self._blocks, strict=True)]
        self._seconds += time.perf_counter() - started
        return np.array(pairs, np.uint32)

    def _on_device(self, shards: Sequence[Any]) -> Any:
        if self._executable is None:
            self._executable = _compiled(self._device, self._blocks, shards)
        ((result,),) = self._executable.execute_sharded(shards).disassemble_into_single_device_arrays()
        with config.transfer_guard_device_to_host("allow"):
            result.copy_to_host_async()
        return result


_kernels: dict[object, _ChecksumKernel] = {}


def _kernel(device: Any, blocks: Sequence[ArrayBlock]) -> _ChecksumKernel:
    return _kernels.setdefault((device, *blocks), _ChecksumKernel(device, blocks))


def _is_inexact(dtype: Any) -> bool:
    return bool(jax.dtypes.issubdtype(dtype, np.inexact))


def _summed(array: Any, block: ArrayBlock) -> tuple[int, bool]:
    flat = np.ascontiguousarray(array).reshape(-1)
    words = flat.view(f"u{min(flat.itemsize, 4)}").reshape(-1, max(flat.itemsize // 4, 1))
    if block.bits < 8:
        words = words & np.uint8((1 << block.bits) - 1)
    total = 0
    for at in range(0, len(flat), _CHUNK):
        index = np.arange(at, min(at + _CHUNK, len(flat)))
        if not block.is_contiguous:
            index = np.dot(block.strides, np.unravel_index(index, block.shape))
        mixed = (index + block.start).astype(np.uint32) * np.uint32(INDEX_FACTOR)
        for column in words[at : at + _CHUNK].T:
            mixed += column
            for factor, shift in ROUNDS:
                mixed *= np.uint32(factor)
                mixed ^= mixed >> np.uint32(shift)
        total += int(mixed.sum(dtype=np.uint32))
    with np.errstate(all="ignore"):
        return total & WORD, _is_inexact(block.dtype) and bool((flat != flat).any())


def _compiled(device: Any, blocks: Sequence[ArrayBlock], shards: Sequence[Any]) -> Any:
    """Past jax itself, so that none of the command's settings, caches or counters is involved."""
    if any(shard.sharding.memory_kind != device.default_memory().kind for shard in shards):
        raise ValueError("an array is not in the device's own memory")
    options = xla_client.CompileOptions()
    options.device_assignment = xla_client.DeviceAssignment.create(np.array([[device.id]]))
    options.env_option_overrides = list(_OPTIONS.items())
    executable = device.client.compile_and_load(summing_module(blocks), [device], options)
    given = [shard._pjrt_layout for shard in shards]
    if list(map(_order, given)) != list(map(_order, executable.get_parameter_layouts())):
        raise ValueError("an array has a layout of its own")
    return executable


def _order(layout: Any) -> Any:
    return layout._xla_layout().minor_to_major()
