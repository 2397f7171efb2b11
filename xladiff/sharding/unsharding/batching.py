"""An op on all rows of its operands at once, as `vmap` would have it."""

from collections.abc import Callable, Sequence

import numpy as np

from xladiff.base.values.types import Array, TensorType
from xladiff.ir import attributes
from xladiff.ir.attributes import i64, i64_array
from xladiff.ir.dimensions import DotDimensions, DotSide
from xladiff.ir.graph import Op, Value
from xladiff.ir.literals import format_dense
from xladiff.ops.registry import definition
from xladiff.sharding.unsharding.stack_builder import StackBuilder
from xladiff.sharding.unsharding.stacks import Stack, aligned, height, stacked_value

# Like elementwise ops, these need no other attributes for one more axis in front.
_AS_THEY_ARE = ("bitcast_convert", "reshape", "chlo.top_k")
# How many operands are stacked, of the ops whose others must be the same on all devices.
_STACKED: dict[str, Callable[[Op], int]] = {
    "pad": lambda _: 1,
    "dynamic_slice": lambda _: 1,
    "dynamic_update_slice": lambda _: 2,
    "reduce": lambda op: len(op.results),
    "reduce_window": lambda op: len(op.results),
}


def batched(build: StackBuilder, op: Op, operands: Sequence[Stack], rows: Array) -> Sequence[Value] | None:
    """The results with these rows, or None for an op that has to run row by row."""
    if op.kind == "dot_general":
        return [_dot_general(build, op, operands, rows)]
    changed = _attributes(op, height(rows))
    count = _STACKED[op.kind](op) if op.kind in _STACKED else len(operands)
    if changed is None or any(stack.rows is not None for stack in operands[count:]):
        return None
    values = [aligned(build, stack, rows) for stack in operands[:count]]
    results = [stacked_value(result, rows) for result in op.results]
    if op.kind in ("clamp", "select"):
        values = [build.broadcast(value, results[0].type.shape, [0]) for value in values]
    if op.kind.startswith("dynamic_"):
        values.append(build.zeros((), operands[-1].type.element) if operands[count:] else build.index(0))
    values += [stack.value for stack in operands[count:]]
    return build.like(op, values, results, changed)


def _attributes(op: Op, rows: int) -> dict[str, str] | None:
    def shifted(name: str, *first: int) -> dict[str, str]:
        return {name: i64_array([*first, *(axis + 1 for axis in attributes.integers(op, name))])}

    def led_by(first: int, *names: str) -> dict[str, str]:
        return {
            name: i64_array([first, *attributes.integers(op, name)])
            for name in names
            if name in op.attributes
        }

    match op.kind:
        case "broadcast_in_dim":
            return shifted("broadcast_dimensions", 0)
        case "transpose":
            return shifted("permutation", 0)
        case "reverse" | "reduce":
            return shifted("dimensions")
        case "concatenate" | "sort":
            axis = attributes.integer(op, "dimension", -1) % len(op.results[0].type.shape)
            return {"dimension": i64(axis + 1)}
        case "slice":
            return led_by(0, "start_indices") | led_by(rows, "limit_indices") | led_by(1, "strides")
        case "pad":
            return led_by(0, "edge_padding_low", "edge_padding_high", "interior_padding")
        case "dynamic_slice":
            return led_by(rows, "slice_sizes")
        case "dynamic_update_slice":
            return {}
        case "reduce_window":
            padding = attributes.integers(op, "padding", [0, 0] * len(op.results[0].type.shape))
            windows = led_by(1, "window_dimensions", "window_strides", "base_dilations", "window_dilations")
            return windows | {"padding": format_dense(np.array([0, 0, *padding], np.int64).reshape(-1, 2))}
    return {} if definition(op).is_elementwise or op.kind in _AS_THEY_ARE else None


def _dot_general(build: StackBuilder, op: Op, operands: Sequence[Stack], rows: Array) -> Value:
    """An operand that all devices share, such as a weight, is not repeated for each."""
    is_stacked = [stack.rows is not None for stack in operands]
    lhs, rhs = (
        DotSide([0] * all(is_stacked) + [at + shift for at in batching], [at + shift for at in contracting])
        for (batching, contracting), shift in zip(DotDimensions.of(op), is_stacked, strict=True)
    )
    # Where the stacking axis comes out: it is the first batch axis, or the first free one of its operand.
    if is_stacked[0]:
        place = 0 if is_stacked[1] else len(lhs.batching)
    else:
        place = len(operands[0].type.shape) - len(lhs.contracting)
    shape = op.result.type.shape
    result = Value(TensorType((*shape[:place], height(rows), *shape[place:]), op.result.type.element))
    values = [stack.value if stack.rows is None else aligned(build, stack, rows) for stack in operands]
    build.like(op, values, [result], DotDimensions(lhs, rhs).attributes)
    return build.transpose(result, [place, *(axis for axis in range(len(shape) + 1) if axis != place)])
