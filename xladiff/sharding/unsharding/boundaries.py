"""Where values enter and leave a manual region, as Shardy and GSPMD spell it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from xladiff.base import Array, TensorType, Unsupported
from xladiff.ir import Graph, Sharding, whole_axis
from xladiff.sharding.tilings import Tiling
from xladiff.sharding.unsharding.stacks import equivalence_classes


@dataclass(frozen=True, eq=False)
class RegionBoundary:
    counts: tuple[int, ...]  # of shards, along each dimension
    shards: Array  # for each device, the row-major index of its shard
    groups: Array  # for each device, a number that is equal for devices whose shards form one whole value
    unreduced: Array | None = None  # the groups of partitions whose values combine into one shard
    reduction: str = "add"  # the op that combines them


def _boundary(
    graph: Graph, counts: Sequence[int], places: Sequence[Array], separating: Sequence[Array]
) -> RegionBoundary:
    """`places` and `separating` are indexed by partition. `separating` divides partitions into groups."""
    shards = np.zeros(graph.partitions, int)
    for count, place in zip(counts, places, strict=True):
        shards = shards * count + place
    replica, partition = np.divmod(np.arange(graph.devices), graph.partitions)
    return RegionBoundary(
        tuple(counts),
        shards[partition],
        equivalence_classes(replica, *(key[partition] for key in separating)),
    )


def of_output(graph: Graph, type: TensorType) -> RegionBoundary:
    """The boundary of an output of main, which all partitions of a replica hold whole."""
    rank = len(type.shape)
    return _boundary(graph, [1] * rank, [np.zeros(1, int)] * rank, [])


def of_gspmd(graph: Graph, text: str, whole: TensorType, shard: TensorType) -> RegionBoundary:
    """The boundary that a GSPMD sharding gives. It may split a dimension further than the region does."""
    tiling = Tiling.parse(text, len(whole.shape), graph.partitions)
    counts, places = [], []
    for count, place, size, part in zip(tiling.counts, tiling.places, whole.shape, shard.shape, strict=False):
        manual = count if -(-size // count) == part else size // max(part, 1)
        if not manual or count % manual or -(-size // manual) != part:
            raise Unsupported(f"the sharding {text} does not cut {whole} into shards of {shard}")
        counts.append(manual)
        places.append(place // (count // manual))
    return _boundary(graph, counts, places, tiling.manual_places)


def of_shardy(
    graph: Graph, sharding: Sharding, manual: Sequence[str], outer: Sequence[str]
) -> RegionBoundary:
    """The boundary that a Shardy sharding gives. `outer` are the manual axes of the regions around it."""
    mesh = sharding.mesh_in(graph)
    if manual and mesh.size != graph.partitions:
        raise Unsupported(
            f"a manual region has a mesh of {mesh.size} devices, in a module for {graph.partitions}"
        )
    cuts = [[axis for axis in axes if whole_axis(axis) in manual] for axes in sharding.dimensions]
    known = [axis for axis in outer if axis in dict(mesh.axes)]
    separating = [mesh.positions(known)] if known else []
    boundary = _boundary(graph, list(map(mesh.count, cuts)), list(map(mesh.positions, cuts)), separating)
    unreduced = [axis for axis in sharding.unreduced if whole_axis(axis) in manual]
    if not unreduced:
        return boundary
    reduction = {"max": "maximum", "min": "minimum"}.get(sharding.reduction, "add")
    return replace(boundary, unreduced=mesh.groups(unreduced), reduction=reduction)
