"""Manual regions: whole values go in as shards, and shards come out as whole values."""

import math
from collections.abc import Sequence

import numpy as np

from xladiff.base import TensorType, Unsupported
from xladiff.ir import GSPMD_KEY, Op, Value, call_target, manual_axes_of, shardings_of
from xladiff.ops import FULL_TO_SHARD, AttributeValues, Builder, make_op, scalars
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


def manual_computation(state: Translation, op: Op, operands: Sequence[Stack]) -> list[Stack]:
    axes, outer = manual_axes_of(op), state.manual_axes
    ins, outs = (
        [of_shardy(state.graph, sharding, axes, outer) for sharding in shardings_of(op, key)]
        for key in ("in_shardings", "out_shardings")
    )
    shards = [enter(state, stack, boundary) for stack, boundary in zip(operands, ins, strict=True)]
    state.manual_axes = (*outer, *axes)
    results = state.run(op.regions[0], shards)
    state.manual_axes = outer
    return _leave_all(state, op, results, outs)


def boundary_call(state: Translation, op: Op, operands: Sequence[Stack]) -> list[Stack]:
    """Translate the custom call with which GSPMD takes one value into or out of a manual region."""
    if call_target(op) == FULL_TO_SHARD:
        text = state.tilings.get(op.operands[0], "{replicated}")
        return [enter(state, operands[0], of_gspmd(state.graph, text, operands[0].type, op.result.type))]
    text = op.attributes.get(GSPMD_KEY, "{replicated}")
    return _leave_all(state, op, operands, [of_gspmd(state.graph, text, op.result.type, operands[0].type)])


def enter(state: Translation, stack: Stack, boundary: RegionBoundary) -> Stack:
    """Cut a whole value into the shard of each device."""
    if boundary.unreduced is not None:
        raise Unsupported("a manual region takes an unreduced value, whose partial sums the spec leaves open")
    count = math.prod(boundary.counts)
    if count == 1:
        return stack
    value, rows = with_stack_axis(state.build, stack, state.graph.devices)
    return as_stack(state.build, split(state.build, value, boundary.counts), rows * count + boundary.shards)


def _leave_all(
    state: Translation, op: Op, stacks: Sequence[Stack], boundaries: Sequence[RegionBoundary]
) -> list[Stack]:
    return [
        leave(state, stack, boundary, result.type, (op, index))
        for index, (stack, boundary, result) in enumerate(zip(stacks, boundaries, op.results, strict=True))
    ]


def leave(
    state: Translation,
    stack: Stack,
    boundary: RegionBoundary,
    whole: TensorType,
    place: tuple[Op | None, int],
) -> Stack:
    """Join shards into a whole value, which is result `place[1]` of the op `place[0]`.

    Of the devices that should hold the same shard, the first gives it. A claim records that the others must
    agree.
    """
    build, count = state.build, math.prod(boundary.counts)
    if boundary.unreduced is not None:
        stack = _reduced(state, stack, boundary)
    if count == 1 and stack.rows is None:
        return stack
    value, rows = with_stack_axis(build, stack, state.graph.devices)
    _, firsts, which = np.unique(
        boundary.groups * count + boundary.shards, return_index=True, return_inverse=True
    )
    if (rows != rows[firsts[which]]).any():
        state.claim(Claim(*place, firsts[which]), value, rows)
    shards, groups = distinct_groups(build, value, rows[firsts].reshape(-1, count))
    value = joined(build, shards, boundary.counts)
    return as_stack(
        build, build.slice(value, *map(range, (value.type.shape[0], *whole.shape))), groups[boundary.groups]
    )


def _reduced(state: Translation, stack: Stack, boundary: RegionBoundary) -> Stack:
    """Combine the partial results of an unreduced value, as an `all_reduce` would."""
    assert boundary.unreduced is not None
    graph = state.graph
    groups = np.concatenate(
        [boundary.unreduced + first for first in range(0, graph.devices, graph.partitions)]
    )
    given: AttributeValues = {"replica_groups": groups, "channel_id": 1, "use_global_device_ids": True}
    body, pair = Builder(), scalars([stack.type.element] * 2)
    region = body.block(pair, [body.emit(boundary.reduction, pair)])
    all_reduce = make_op("all_reduce", [Value(stack.type)], given, [region])
    return collective(state.build, graph, all_reduce, [stack], state.combine)[0]
