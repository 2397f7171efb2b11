"""GSPMD's shardings as data: `{devices=[2,1,4]<=[8] last_tile_dim_replicate}`."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from xladiff.base import Array, Unsupported, clip

_NUMBERS = r"([\d, ]*)"
_TILED = re.compile(
    rf"devices=\[{_NUMBERS}\](?:<=\[{_NUMBERS}\](?:T\({_NUMBERS}\))?|{_NUMBERS})"
    r"\s*(?:(last_tile_dim_replicate)|last_tile_dims=\{([\w, ]*)\})?"
)


def counts_in(text: str) -> list[tuple[int, ...]]:
    """For each tiling in the text of an attribute, the number of shards along each dimension."""
    return list(map(_counts, _TILED.finditer(text)))


def retiled(text: str, partitions: int, change: Callable[[tuple[int, ...]], Sequence[int]]) -> str:
    """The text with the shard counts of each tiling changed. The devices that are left over hold copies."""

    def changed(tiled: re.Match[str]) -> str:
        counts = list(change(_counts(tiled)))
        copies = partitions // math.prod(counts)
        if copies == partitions:
            return "replicated"
        shape = ",".join(map(str, [*counts, copies] if copies > 1 else counts))
        tiling = f"devices=[{shape}]<=[{partitions}]"
        return f"{tiling} last_tile_dim_replicate" if copies > 1 else tiling

    return _TILED.sub(changed, text)


def _counts(tiled: re.Match[str]) -> tuple[int, ...]:
    shape = tuple(map(int, re.findall(r"\d+", tiled[1])))
    return shape[: len(shape) - len(_subgroups(tiled))]


def _subgroups(tiled: re.Match[str]) -> tuple[str, ...]:
    return ("replicated",) if tiled[5] else tuple(re.findall(r"\w+", tiled[6] or ""))


@dataclass(frozen=True, eq=False)
class Tiling:
    """The partitions as a grid, with an axis for each dimension of the value and one for each subgroup."""

    grid: Array
    subgroups: tuple[str, ...]  # "replicated" or "manual"

    @staticmethod
    def parse(text: str, rank: int, partitions: int) -> "Tiling":
        tiled = _TILED.search(text)
        if tiled is None:
            whole = re.match(r'"?\{(replicated|maximal|manual)', text)
            if whole is None:
                raise Unsupported(f"the sharding {clip(text)} is of a kind that xladiff cannot read")
            grid = np.arange(partitions).reshape((1,) * rank + (-1,))
            return Tiling(grid, ("manual" if whole[1] == "manual" else "replicated",))
        shape, iota, order, listed = (
            [int(n) for n in re.findall(r"\d+", group or "")] for group in tiled.groups()[:4]
        )
        grid = np.array(listed)
        if iota:
            grid = np.arange(math.prod(iota)).reshape(iota).transpose(order or list(range(len(iota))))
        subgroups = _subgroups(tiled)
        if sorted(grid.flat) != list(range(partitions)) or len(shape) != rank + len(subgroups):
            raise Unsupported(
                f"the sharding {clip(text)} does not fit rank {rank} on {partitions} partitions"
            )
        return Tiling(grid.reshape(shape), subgroups)

    @property
    def counts(self) -> tuple[int, ...]:
        """The number of shards along each dimension."""
        return self.grid.shape[: self.grid.ndim - len(self.subgroups)]

    @property
    def places(self) -> tuple[Array, ...]:
        """For each axis of the grid, where each partition stands along it."""
        return np.unravel_index(np.argsort(self.grid, axis=None), self.grid.shape)

    @property
    def manual_places(self) -> list[Array]:
        kinds = zip(self.subgroups, self.places[len(self.counts) :], strict=True)
        return [place for kind, place in kinds if kind == "manual"]
