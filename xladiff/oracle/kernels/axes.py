"""The axes that an op treats index by index, so that a part of its result needs only a part of an operand."""

from xladiff.ir import (
    ConvolutionDimensions,
    DotDimensions,
    IndexDimensions,
    Op,
    Padding,
    WindowAxis,
    integers,
    main_axis,
    window_of,
)
from xladiff.ops import definition

# For each axis of the results, the matching axes of the operands, as pairs (operand index, axis).
ParallelAxes = dict[int, list[tuple[int, int]]]


def parallel_axes(op: Op) -> ParallelAxes:
    """The axes that can be shortened in the results and the operands, with the same attributes."""
    if not op.results:
        return {}
    rank, kind = len(op.results[0].type.shape), op.kind
    if definition(op).is_elementwise:
        return _same_axes(op, rank)
    if kind == "transpose":
        return {axis: [(0, source)] for axis, source in enumerate(integers(op, "permutation"))}
    if kind == "broadcast_in_dim":
        shape, places = op.operands[0].type.shape, integers(op, "broadcast_dimensions")
        kept = {axis: [(0, source)] for source, axis in enumerate(places) if shape[source] != 1}
        return {axis: kept.get(axis, []) for axis in range(rank)}
    if kind == "reduce":
        gone = integers(op, "dimensions")
        sources = [axis for axis in range(len(op.operands[0].type.shape)) if axis not in gone]
        return {axis: [(at, source) for at in range(len(op.results))] for axis, source in enumerate(sources)}
    if definition(op).is_dot:
        return _of_dot(op)
    if kind == "gather":
        return _of_gather(op, rank)
    if kind == "convolution" and (dimensions := ConvolutionDimensions.of(op)).batch_groups == 1:
        return {dimensions.orders[2][0]: [(0, dimensions.orders[0][0])]}
    mixed = _mixed_axes(op)
    return (
        {} if mixed is None else {axis: at for axis, at in _same_axes(op, rank).items() if axis not in mixed}
    )


def _same_axes(op: Op, rank: int) -> ParallelAxes:
    operands = [at for at, value in enumerate(op.operands) if len(value.type.shape) == rank]
    return {axis: [(at, axis) for at in operands] for axis in range(rank)}


def _mixed_axes(op: Op) -> set[int] | None:
    """The axes along which an op moves or combines elements. None if it does not keep axes in place."""
    if op.kind in ("concatenate", "sort", "chlo.top_k"):
        return {main_axis(op)}
    if op.kind == "reverse":
        return set(integers(op, "dimensions"))
    if op.kind == "reduce_window":
        return {axis for axis, window in enumerate(window_of(op)) if window != WindowAxis()}
    if op.kind == "pad":
        return {axis for amounts in Padding.of(op) for axis, amount in enumerate(amounts) if amount}
    if op.kind == "bitcast_convert" and op.operands[0].type.shape == op.result.type.shape:
        return set()
    return None


def _of_dot(op: Op) -> ParallelAxes:
    sides = DotDimensions.of(op)
    found = [[(0, lhs), (1, rhs)] for lhs, rhs in zip(sides.lhs.batching, sides.rhs.batching, strict=True)]
    for at, side in enumerate(sides):
        rank = len(op.operands[at].type.shape)
        found += [[(at, axis)] for axis in range(rank) if axis not in (*side.batching, *side.contracting)]
    return dict(enumerate(found))


def _of_gather(op: Op, rank: int) -> ParallelAxes:
    dimensions = IndexDimensions.of(op)
    of_indices = [axis for axis in range(len(op.operands[1].type.shape)) if axis != dimensions.vector]
    of_result = [axis for axis in range(rank) if axis not in dimensions.window]
    batching = dict(zip(dimensions.index_batching, dimensions.operand_batching, strict=True))
    return {
        axis: [(1, source), *([(0, batching[source])] if source in batching else [])]
        for axis, source in zip(of_result, of_indices, strict=True)
    }
