"""Running an op on all rows of its operands' stacks at once, as `vmap` would."""

from collections.abc import Callable, Sequence

from xladiff.base import Array
from xladiff.ir import (
    Attribute,
    DotDimensions,
    DotSide,
    Op,
    Padding,
    Value,
    WindowAxis,
    integers,
    main_axis,
    slice_bounds,
    slice_ranges,
    window_attributes,
    window_of,
)
from xladiff.ops import definition
from xladiff.sharding.unsharding.stack_builder import StackBuilder
from xladiff.sharding.unsharding.stacks import Stack, aligned, height, stacked_value

# Like elementwise ops, these keep their attributes when a leading axis is added.
_SAME_ATTRIBUTES = ("bitcast_convert", "reshape", "chlo.top_k")
# How many leading operands of these ops are stacked. Their other operands must be equal on all devices.
_STACKED: dict[str, Callable[[Op], int]] = {
    "pad": lambda _: 1,
    "dynamic_slice": lambda _: 1,
    "dynamic_update_slice": lambda _: 2,
    "reduce": lambda op: len(op.results),
    "reduce_window": lambda op: len(op.results),
}


def batched(build: StackBuilder, op: Op, operands: Sequence[Stack], rows: Array) -> Sequence[Value] | None:
    """The op's results as stacks with these rows, or None if it has to run row by row."""
    if op.kind == "dot_general" and len(operands) == 2:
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
    return build.copy_of(op, values, results, changed)


def _attributes(op: Op, rows: int) -> dict[str, Attribute] | None:
    """The attributes that change when a leading axis of `rows` is added, or None if there is no rule."""

    def shifted(name: str, *first: int) -> dict[str, Attribute]:
        return {name: [*first, *(axis + 1 for axis in integers(op, name))]}

    def led_by(first: int, *names: str) -> dict[str, Attribute]:
        return {name: [first, *integers(op, name)] for name in names if name in op.attributes}

    match op.kind:
        case "broadcast_in_dim":
            return shifted("broadcast_dimensions", 0)
        case "transpose":
            return shifted("permutation", 0)
        case "reverse" | "reduce":
            return shifted("dimensions")
        case "concatenate" | "sort":
            return {"dimension": main_axis(op) + 1}
        case "slice":
            return {**slice_bounds([range(rows), *slice_ranges(op)])}
        case "pad":
            return led_by(0, *Padding.of(op).attributes)
        case "dynamic_slice":
            return led_by(rows, "slice_sizes")
        case "dynamic_update_slice":
            return {}
        case "reduce_window":
            return {**window_attributes([WindowAxis(), *window_of(op)])}
    return {} if definition(op).is_elementwise or op.kind in _SAME_ATTRIBUTES else None


def _dot_general(build: StackBuilder, op: Op, operands: Sequence[Stack], rows: Array) -> Value:
    """An operand that all devices share, such as a weight, is not repeated for each."""
    is_stacked = [stack.rows is not None for stack in operands]
    stacking = [0] if all(is_stacked) else []
    lhs, rhs = (
        DotSide(stacking + [at + shift for at in batching], [at + shift for at in contracting])
        for (batching, contracting), shift in zip(DotDimensions.of(op), is_stacked, strict=True)
    )
    # Where the stacking axis comes out: it is the first batch axis, or the first free one of its operand.
    if is_stacked[0]:
        place = 0 if is_stacked[1] else len(lhs.batching)
    else:
        place = len(operands[0].type.shape) - len(lhs.contracting)

    values = [stack.value if stack.rows is None else aligned(build, stack, rows) for stack in operands]
    attributes = {**op.attributes, **DotDimensions(lhs, rhs).attributes}
    result = build.emit(op.kind, values, attributes, element=op.result.type.element)
    return build.transpose(
        result, [place, *(axis for axis in range(len(result.type.shape)) if axis != place)]
    )
