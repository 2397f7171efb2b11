"""Checksums of arrays, which are the same on the host and on any device, however an array is sharded.

Each element's bits are mixed with its index in the whole array, and the results are added up. The mixing is
one-to-one, so a change in one element of up to 32 bits always shows. Other changes are missed once in 2**32.
"""

import functools
import math
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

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
# These override the command's XLA_FLAGS, which are not meant for the checksum kernels.
_OPTIONS = {
    "xla_backend_optimization_level": 3,
    "xla_cpu_enable_fast_math": False,
    "xla_dump_to": "",
    "xla_gpu_autotune_level": 0,
}


class _Shard(NamedTuple):
    array: int  # the position of its array in a list
    number: int | None  # among the shards of that array, or None if it is the only one
    block: ArrayBlock


class Checksums:
    """The checksums of a list of arrays. The devices may still be working on them."""

    def __init__(self, count: int, shards: Sequence[Sequence[_Shard]], results: list[Any]) -> None:
        """Both lists have an entry for each device. A result has a sum and a NaN flag for each shard."""
        self._count, self._shards, self._results = count, shards, results

    def is_ready(self) -> bool:
        return all(isinstance(result, np.ndarray) or result.is_ready() for result in self._results)

    def _wait(self) -> list[Any]:
        self._results = [on_host(result).reshape(-1, 2) for result in self._results]
        return self._results

    @functools.cached_property
    def texts(self) -> list[str]:
        """One for each array, in hex. If copies of a shard are unequal, a `+` and a second sum follow."""
        results = self._wait()
        if len(results) == 1:
            return results[0][:, 0].astype(">u4").tobytes().hex(" ", 4).split()
        copies: list[dict[int, list[int]]] = [{} for _ in range(self._count)]
        for shards, result in zip(self._shards, results, strict=True):
            for shard, total in zip(shards, result[:, 0].tolist(), strict=True):
                copies[shard.array].setdefault(shard.block.start, []).append(total)
        return [_text(list(by_block.values())) for by_block in copies]

    @functools.cached_property
    def with_nan(self) -> set[int]:
        """The positions of the arrays that hold a NaN."""
        devices = zip(self._shards, self._wait(), strict=True)
        return {shards[row].array for shards, result in devices for row in result[:, 1].nonzero()[0]}

    def has_unequal_copies(self, index: int) -> bool:
        return "+" in self.texts[index]


def _text(blocks: Sequence[Sequence[int]]) -> str:
    """`blocks` has, for each block of an array, the sum of each copy of that block."""
    text = f"{sum(copies[0] for copies in blocks) & WORD:08x}"
    if all(len(set(copies)) == 1 for copies in blocks):
        return text
    return f"{text}+{hash(tuple(map(tuple, blocks))) & WORD:08x}"


class _ListChecksummer:
    """Takes the checksums of any list of arrays with the types and shardings of `example`."""

    def __init__(self, example: Sequence[Any]) -> None:
        by_device: dict[Any, list[_Shard]] = {}
        for index, array in enumerate(example):
            blocks = _blocks(array)
            for number, (device, block) in enumerate(blocks):
                by_device.setdefault(device, []).append(
                    _Shard(index, number if len(blocks) > 1 else None, block)
                )
        self._shards = list(by_device.values())
        self._kernels = [
            _kernel(device, tuple(shard.block for shard in shards)) for device, shards in by_device.items()
        ]

    def start(self, arrays: Sequence[Any]) -> Checksums:
        results = []
        for kernel, shards in zip(self._kernels, self._shards, strict=True):
            buffers = [
                arrays[at] if number is None else arrays[at]._arrays[number] for at, number, _ in shards
            ]
            results.append(kernel.run(buffers))
        return Checksums(len(arrays), self._shards, results)


class ChecksumCache:
    """Stores each checksum on its array, so that an output is not summed again when it becomes an input."""

    def __init__(self) -> None:
        self._checksummers: dict[object, _ListChecksummer] = {}

    def start(self, arrays: Sequence[Any], key: object) -> Checksums:
        """Lists of arrays with the same `key` must have the same types and shardings."""
        if (checksummer := self._checksummers.get(key)) is None:
            checksummer = self._checksummers[key] = _ListChecksummer(arrays)
        checksums = checksummer.start(arrays)
        for index, array in enumerate(arrays):
            if type(array) is not np.ndarray:
                setattr(array, _ATTRIBUTE, (checksums, index))
        return checksums

    def of_inputs(self, inputs: Sequence[Any]) -> list[tuple[Checksums, int]]:
        """Returns `known_checksum` for each input of one program, and starts those that are not known."""
        found: list[Any] = list(map(known_checksum, inputs))
        if missing := tuple(index for index, known in enumerate(found) if known is None):
            arrays = [inputs[index] for index in missing]
            checksums = self.start(arrays, (missing, *(getattr(array, "sharding", None) for array in arrays)))
            for position, index in enumerate(missing):
                found[index] = checksums, position
        return found


def known_checksum(array: Any) -> tuple[Checksums, int] | None:
    """Returns the checksums of a list that held the array, with its position in that list."""
    return getattr(array, _ATTRIBUTE, None)


def forget_checksum(array: Any) -> None:
    vars(array).pop(_ATTRIBUTE, None)


def on_host(array: Any) -> Any:
    if isinstance(array, np.ndarray):
        return np.zeros(array.shape, bool) if array.dtype == jax.dtypes.float0 else array
    with config.transfer_guard_device_to_host("allow"):
        return np.asarray(array)


def _blocks(array: Any) -> list[tuple[Any, ArrayBlock]]:
    """Returns each device of this process that holds a part of the array, with that part."""
    dtype = dtype_of(array)
    strides = tuple(math.prod(array.shape[axis + 1 :]) for axis in range(array.ndim))
    if isinstance(array, np.ndarray):
        return [(None, ArrayBlock(dtype, array.shape, strides, 0))]
    slices = array.sharding.addressable_devices_indices_map(array.shape)
    shape = array.sharding.shard_shape(array.shape)
    blocks = []
    for device in slices if len(slices) == 1 else [shard.device for shard in array._arrays]:
        start = sum((part.start or 0) * stride for part, stride in zip(slices[device], strides, strict=True))
        blocks.append((device, ArrayBlock(dtype, shape, strides, start)))
    return blocks


class _ChecksumKernel:
    """Sums on the host until that has cost as much as a compile would, and on the device from then on."""

    def __init__(self, device: Any, blocks: Sequence[ArrayBlock]) -> None:
        self._device, self._blocks = device, blocks
        self._executable: Any = None
        self._host_seconds = sum(math.prod(b.shape) * b.dtype.itemsize for b in blocks) / _HOST_BYTES_A_SECOND
        self._can_use_device = device is not None

    def run(self, shards: Sequence[Any]) -> Any:
        """Returns, for each shard, its sum and whether it holds a NaN."""
        if self._can_use_device and self._host_seconds > _COMPILE_SECONDS + _COMPILE_SECONDS_AN_ARRAY * len(
            shards
        ):
            try:
                return self._on_device(shards)
            except Exception:  # as for a special layout or kind of memory
                self._can_use_device = False
        started = time.perf_counter()
        pairs = [
            _sum_on_host(on_host(shard), block) for shard, block in zip(shards, self._blocks, strict=True)
        ]
        self._host_seconds += time.perf_counter() - started
        return np.array(pairs, np.uint32)

    def _on_device(self, shards: Sequence[Any]) -> Any:
        if self._executable is None:
            self._executable = _compiled(self._device, self._blocks, shards)
        ((result,),) = self._executable.execute_sharded(shards).disassemble_into_single_device_arrays()
        with config.transfer_guard_device_to_host("allow"):
            result.copy_to_host_async()
        return result


_kernel = functools.cache(_ChecksumKernel)  # programs with like arrays share their kernels


def _sum_on_host(array: Any, block: ArrayBlock) -> tuple[int, bool]:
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
        return total & WORD, jax.dtypes.issubdtype(block.dtype, np.inexact) and bool((flat != flat).any())


def _compiled(device: Any, blocks: Sequence[ArrayBlock], shards: Sequence[Any]) -> Any:
    """Calls XLA directly, so that none of the command's jax settings, caches or counters is involved."""
    if any(shard.sharding.memory_kind != device.default_memory().kind for shard in shards):
        raise ValueError("an array is not in the device's own memory")
    options = xla_client.CompileOptions()
    options.device_assignment = xla_client.DeviceAssignment.create(np.array([[device.id]]))
    options.env_option_overrides = list(_OPTIONS.items())
    executable = device.client.compile_and_load(summing_module(blocks), [device], options)
    given = [shard._pjrt_layout for shard in shards]
    if list(map(_minor_to_major, given)) != list(map(_minor_to_major, executable.get_parameter_layouts())):
        raise ValueError("an array has a layout of its own")
    return executable


def _minor_to_major(layout: Any) -> Any:
    return layout._xla_layout().minor_to_major()
