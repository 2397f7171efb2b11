"""Which part of a whole array each device holds."""

import itertools
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from xladiff.backends.xla.pjrt import HloSharding, OpSharding
from xladiff.base import Array, Crash, TensorType, Unsupported, identical

Corner = tuple[int, ...]


@dataclass(frozen=True)
class Placement:
    """Where the shards of one array lie. All have one shape, so those at an uneven end are padded."""

    whole: TensorType  # with a leading axis for the replicas, even if there is one
    shard: tuple[int, ...]
    corners: tuple[Corner | None, ...]  # by device: where its shard starts, or None if it holds nothing

    @staticmethod
    def of(type: TensorType, sharding: Any, partitions: int, replicas: int) -> "Placement":
        shape = type.shape[1:] if replicas > 1 else type.shape
        counts, tiles = _tiles(sharding, len(shape), partitions)
        shard = tuple(-(-size // count) for size, count in zip(shape, counts, strict=True))
        corners: list[Corner | None] = []
        for replica, tile in itertools.product(range(replicas), tiles):
            corners.append(None if tile is None else (replica, *map(operator.mul, tile, shard)))
        return Placement(TensorType((replicas, *shape), type.element), shard, tuple(corners))

    def split(self, array: Array) -> Iterator[Array]:
        whole = array.reshape(self.whole.shape)
        for corner in self.corners:
            part = whole[self._region(corner or (0,) * whole.ndim)]
            if part.shape != self.shard:
                padded = np.zeros(self.shard, whole.dtype)
                padded[_leading(part.shape)] = part
                part = padded
            yield part

    def join(self, shards: Sequence[Array], preferred: Sequence[int] = ()) -> Array:
        """Joins the shards. A replicated one is read from a `preferred` device, or else the first device."""
        whole = np.empty(self.whole.shape, shards[0].dtype)
        sources = {self.corners[device]: device for device in (*reversed(range(len(shards))), *preferred)}
        for corner, device in sources.items():
            if corner is not None:
                whole[self._region(corner)] = self._unpadded(shards, device)
        return whole if len(whole) > 1 else whole[0, ...]

    def unequal_copies(self, shards: Sequence[Array]) -> Iterator[tuple[int, int]]:
        """Yields pairs of devices: the first that holds a shard, and a later one whose copy differs."""
        first: dict[Corner, int] = {}
        for device, corner in enumerate(self.corners):
            other = device if corner is None else first.setdefault(corner, device)
            if other != device and not identical(
                [self._unpadded(shards, other)], [self._unpadded(shards, device)]
            ):
                yield other, device

    def describe(self, device: int) -> str:
        """Returns a device's shard as an index into the user's array, as in `[0:4, 0:8]`."""
        replica, *slices, _ = self._region(self.corners[device] or ())
        words = [f"{part.start}:{part.stop}" for part in slices]
        if self.whole.shape[0] > 1:
            words.insert(0, str(replica))
        return f"[{', '.join(words)}]"

    def _region(self, corner: Corner) -> tuple[Any, ...]:
        spans = zip(corner[1:], self.shard, self.whole.shape[1:], strict=True)
        return corner[0], *(slice(min(at, end), min(at + size, end)) for at, size, end in spans), ...

    def _unpadded(self, shards: Sequence[Array], device: int) -> Array:
        """Returns a device's shard without its padding, which may hold anything."""
        if shards[device].shape != self.shard:
            raise Crash(f"device {device} gave a shard of {shards[device].shape}, and not of {self.shard}")
        slices = self._region(self.corners[device] or ())[1:-1]
        return shards[device][_leading([part.stop - part.start for part in slices])]


def _leading(shape: Sequence[int]) -> tuple[Any, ...]:
    return *map(slice, shape), ...


def _tiles(proto: Any, rank: int, partitions: int) -> tuple[Sequence[int], list[Corner | None]]:
    """Returns into how many tiles each axis is cut, and which tile each partition has."""
    origin = (0,) * rank
    sharding = HloSharding.replicate() if proto is None else HloSharding.from_proto(proto)
    sharding = HloSharding.v3_to_v2_sharding(sharding)
    subgroups = set(sharding.subgroup_types()) - {OpSharding.Type.REPLICATED}
    if subgroups or sharding.is_manual() or sharding.is_unreduced():
        raise Unsupported(
            f"an input or output has the sharding {sharding}, so its shards make no whole array"
        )
    if sharding.is_replicated() or sharding.is_unknown():
        return [1] * rank, [origin] * partitions
    devices = list(sharding.tile_assignment_devices())
    if sharding.is_maximal():
        return [1] * rank, [origin if device in devices else None for device in range(partitions)]
    counts = sharding.tile_assignment_dimensions()
    tiles = {device: tile[:rank] for device, tile in zip(devices, np.ndindex(*counts), strict=True)}
    return counts[:rank], [tiles.get(device) for device in range(partitions)]
