"""Manual regions: whole values go in as shards, and shards come out as whole values."""

import math
from collections.abc import Sequence

import numpy as np

from xladiff.base.errors import Unsupported
from xladiff.base.values.types import TensorType
from xladiff.ir.attributes import call_target
from xladiff.ir.graph import Op
from xladiff.ir.literals import format_dense
from xladiff.ir.meshes import parse_axes
from xladiff.ir.shardings import GSPMD_KEY, Sharding
from xladiff.ops.annotations import FULL_TO_SHARD
from xladiff.sharding.unsharding.boundaries import RegionBoundary, of_gspmd, of_shardy
from xladiff.sharding.unsharding.claims import Claim
from xladiff.sharding.unsharding.collectives import collective
from xladiff.sharding.unsharding.stacks import (
    Stack,
    as_stack,
    distinct_groups,
    joined,
    split,
    with_stack_axis,
)
from xladiff.sharding.unsharding.translation import Translation


def manual_computation(to: Translation, op: Op, operands: Sequence[Stack]) -> list[Stack]:
    axes, outer = parse_axes(op.attributes["manual_axes"]), to.manual_axes
    ins, outs = (
        [of_shardy(to.graph, sharding, axes, outer) for sharding in Sharding.parse_all(op.attributes[key])]
        for key in ("in_shardings", "out_shardings")
    )
    shards = [enter(to, stack, boundary) for stack, boundary in zip(operands, ins, strict=True)]
    to.manual_axes = (*outer, *axes)
    results = to.run(op.regions[0], shards)
    to.manual_axes = outer
    return _leave_all(to, op, results, outs)


def boundary_call(to: Translation, op: Op, operands: Sequence[Stack]) -> list[Stack]:
    """GSPMD has no op for a manual region, only one for each value that goes in or out."""
    if call_target(op) == FULL_TO_SHARD:
        text = to.tilings.get(op.operands[0], "{replicated}")
        return [enter(to, operands[0], of_gspmd(to.graph, text, operands[0].type, op.result.type))]
    text = op.attributes.get(GSPMD_KEY, "{replicated}")
    return _leave_all(to, op, operands, [of_gspmd(to.graph, text, op.result.type, operands[0].type)])


def enter(to: Translation, stack: Stack, boundary: RegionBoundary) -> Stack:
    if boundary.partial_sums is not None:
        raise Unsupported("a manual region takes an unreduced value, whose partial sums the spec leaves open")
    count = math.prod(boundary.counts)
    if count == 1:
        return stack
    value, rows = with_stack_axis(to.build, stack, to.graph.devices)
    return as_stack(to.build, split(to.build, value, boundary.counts), rows * count + boundary.shards)


def _leave_all(
    to: Translation, op: Op, stacks: Sequence[Stack], boundaries: Sequence[RegionBoundary]
) -> list[Stack]:
    return [
        leave(to, stack, boundary, result.type, (op, index))
        for index, (stack, boundary, result) in enumerate(zip(stacks, boundaries, op.results, strict=True))
    ]


def leave(
    to: Translation, stack: Stack, boundary: RegionBoundary, whole: TensorType, place: tuple[Op | None, int]
) -> Stack:
    """Of the devices that should hold the same shard, the first gives it."""
    build, count = to.build, math.prod(boundary.counts)
    if boundary.partial_sums is not None:
        stack = _summed(to, stack, boundary)
    if count == 1 and stack.rows is None:
        return stack
    value, rows = with_stack_axis(build, stack, to.graph.devices)
    _, firsts, which = np.unique(
        boundary.teams * count + boundary.shards, return_index=True, return_inverse=True
    )
    if (rows != rows[firsts[which]]).any():
        to.claim(Claim(*place, firsts[which]), value, rows)
    shards, teams = distinct_groups(build, value, rows[firsts].reshape(-1, count))
    value = joined(build, shards, boundary.counts)
    return as_stack(
        build, build.slice(value, *map(range, (value.type.shape[0], *whole.shape))), teams[boundary.teams]
    )


def _summed(to: Translation, stack: Stack, boundary: RegionBoundary) -> Stack:
    assert boundary.partial_sums is not None
    groups = np.concatenate(
        [boundary.partial_sums + first for first in range(0, to.graph.devices, to.graph.partitions)]
    )
    given = {"replica_groups": format_dense(groups), "channel_id": "1 : i64", "use_global_device_ids": "unit"}
    total = Op("stablehlo.cross-replica-sum", (), (), given)
    return collective(to.build, to.graph, total, [stack], to.combine)[0]
