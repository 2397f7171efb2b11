"""Which part of a whole array each device holds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from xladiff.backends.xla.pjrt import HloSharding, OpSharding
from xladiff.base.compare.outputs import identical
from xladiff.base.errors import Crash, Unsupported
from xladiff.base.values.types import Array, TensorType

Corner = tuple[int, ...]


@dataclass(frozen=True)
class Placement:
    """All shards have one shape, so those at the end of an axis that does not divide are padded."""

    whole: TensorType  # with a leading axis for the replicas, even if there is one
    shard: tuple[int, ...]
    corners: tuple[Corner | None, ...]  # by device: where its shard starts, or None if it holds nothing

    @staticmethod
    def of(type: TensorType, sharding: Any, partitions: int, replicas: int) -> "Placement":
        shape = type.shape[replicas > 1 :]
        counts, tiles = _tiles(sharding, len(shape), partitions)
        shard = tuple(-(-size // count) for size, count in zip(shape, counts, strict=True))
        corners = tuple(
            None if tile is None else (replica, *(at * size for at, size in zip(tile, shard, strict=True)))
            for replica in range(replicas)
            for tile in tiles
        )
        return Placement(TensorType((replicas, *shape), type.element), shard, corners)

    def split(self, array: Array) -> Iterator[Array]:
        whole = array.reshape(self.whole.shape)
        for corner in self.corners:
            part = whole[self._region(corner or (0,) * whole.ndim)]
            if part.shape != self.shard:
                padded = np.zeros(self.shard, whole.dtype)
                padded[_leading(part.shape)] = part
                part = padded
            yield part

    def join(self, shards: Sequence[Array], first: Sequence[int] = ()) -> Array:
        """Where devices hold copies, that of the lowest number counts, or that of a device in `first`."""
        whole = np.empty(self.whole.shape, shards[0].dtype)
        sources = {self.corners[device]: device for device in (*reversed(range(len(shards))), *first)}
        for corner, device in sources.items():
            if corner is not None:
                whole[self._region(corner)] = self._held(shards, device)
        return whole if len(whole) > 1 else whole[0, ...]

    def unequal_copies(self, shards: Sequence[Array]) -> Iterator[tuple[int, int]]:
        """The first device that holds a shard, with each later one whose copy has other bits."""
        first: dict[Corner, int] = {}
        for device, corner in enumerate(self.corners):
            other = device if corner is None else first.setdefault(corner, device)
            if other != device and not identical([self._held(shards, other)], [self._held(shards, device)]):
                yield other, device

    def describe(self, device: int) -> str:
        """The shard of a device, as an index into the array that the user sees."""
        replica, *slices, _ = self._region(self.corners[device] or ())
        words = [f"{part.start}:{part.stop}" for part in slices]
        return f"[{', '.join([str(replica)] * (self.whole.shape[0] > 1) + words)}]"

    def _region(self, corner: Corner) -> tuple[Any, ...]:
        spans = zip(corner[1:], self.shard, self.whole.shape[1:], strict=True)
        return corner[0], *(slice(min(at, end), min(at + size, end)) for at, size, end in spans), ...

    def _held(self, shards: Sequence[Array], device: int) -> Array:
        """Without its padding, which may hold anything."""
        if shards[device].shape != self.shard:
            raise Crash(f"device {device} gave a shard of {shards[device].shape}, and not of {self.shard}")
        slices = self._region(self.corners[device] or ())[1:-1]
        return shards[device][_leading([part.stop - part.start for part in slices])]


def _leading(shape: Sequence[int]) -> tuple[Any, ...]:
    return *map(slice, shape), ...


def _tiles(proto: Any, rank: int, partitions: int) -> tuple[Sequence[int], list[Corner | None]]:
    """Into how many tiles each axis is cut, and which tile each partition has."""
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
