"""Writing plain ops, each at the line and location of the op that it stands for."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from xladiff.base.values.types import Array, Element, TensorType, element_named
from xladiff.ir.attributes import direction, i64, i64_array
from xladiff.ir.graph import Attributes, Block, Op, Value

BOOL = element_named("i1")


class Builder:
    def __init__(self) -> None:
        self.ops: list[Op] = []
        self.origin = Op("", (), ())

    def block(self, arguments: Sequence[Value], fill: Callable[[], Sequence[Value]]) -> Block:
        """A region of what `fill` adds, which returns what `fill` does."""
        outer, origin, self.ops = self.ops, self.origin, []
        returns = tuple(fill())
        block = Block(tuple(arguments), tuple(self.ops), returns)
        self.ops, self.origin = outer, origin
        return block

    def many(
        self,
        name: str,
        operands: Sequence[Value],
        results: Sequence[Value],
        attributes: Attributes | None = None,
        regions: Sequence[Block] = (),
        literal: Array | None = None,
    ) -> tuple[Value, ...]:
        op = replace(
            self.origin,
            name=name if "." in name else f"stablehlo.{name}",
            operands=tuple(operands),
            results=tuple(results),
            attributes=attributes or {},
            regions=tuple(regions),
            literal=literal,
        )
        self.ops.append(op)
        return op.results

    def like(self, name: str, operands: Sequence[Value], shape: Sequence[int], **attributes: str) -> Value:
        """An op whose result has the element type of its first operand."""
        result = Value(TensorType(tuple(shape), operands[0].type.element))
        return self.many(name, operands, [result], attributes)[0]

    def elementwise(self, name: str, element: Element, *operands: Value, **attributes: str) -> Value:
        return self.many(name, operands, [Value(TensorType(operands[0].type.shape, element))], attributes)[0]

    def constant(self, literal: Array) -> Value:
        return self.many("constant", (), [Value(TensorType.of(literal))], literal=literal)[0]

    def index(self, number: int) -> Value:
        return self.constant(np.array(number, np.int32))

    def zeros(self, shape: Sequence[int], element: Element) -> Value:
        return self.broadcast(self.constant(np.zeros((), element.dtype)), shape, ())

    def convert(self, value: Value, element: Element) -> Value:
        return value if value.type.element is element else self.elementwise("convert", element, value)

    def compare(self, how: str, left: Value, right: Value) -> Value:
        return self.elementwise("compare", BOOL, left, right, comparison_direction=direction(how))

    def select(self, rows: Value, chosen: Value, other: Value) -> Value:
        """With one boolean for each row."""
        mask = self.broadcast(rows, chosen.type.shape, [0])
        return self.elementwise("select", chosen.type.element, mask, chosen, other)

    def reshape(self, value: Value, shape: Sequence[int]) -> Value:
        return value if value.type.shape == tuple(shape) else self.like("reshape", [value], shape)

    def transpose(self, value: Value, order: Sequence[int]) -> Value:
        shape = [value.type.shape[axis] for axis in order]
        moved = [axis for axis in order if value.type.shape[axis] != 1]
        if moved == sorted(moved):
            return self.reshape(value, shape)
        return self.like("transpose", [value], shape, permutation=i64_array(order))

    def broadcast(self, value: Value, shape: Sequence[int], axes: Sequence[int]) -> Value:
        if value.type.shape == tuple(shape):
            return value
        return self.like("broadcast_in_dim", [value], shape, broadcast_dimensions=i64_array(axes))

    def slice(self, value: Value, *cuts: range) -> Value:
        """Cuts the first axes."""
        whole = [*cuts, *map(range, value.type.shape[len(cuts) :])]
        if tuple(map(len, whole)) == value.type.shape:
            return value
        return self.like(
            "slice",
            [value],
            list(map(len, whole)),
            start_indices=i64_array(cut.start for cut in whole),
            limit_indices=i64_array(cut.stop for cut in whole),
            strides=i64_array(cut.step for cut in whole),
        )

    def padded(self, value: Value, shape: Sequence[int]) -> Value:
        """With zeros at the end of each axis."""
        if value.type.shape == tuple(shape):
            return value
        none = i64_array([0] * len(shape))
        high = i64_array(new - old for new, old in zip(shape, value.type.shape, strict=True))
        operands = [value, self.zeros((), value.type.element)]
        return self.like(
            "pad", operands, shape, edge_padding_low=none, edge_padding_high=high, interior_padding=none
        )

    def concatenate(self, values: Sequence[Value], axis: int = 0) -> Value:
        shape = list(values[0].type.shape)
        shape[axis] = sum(value.type.shape[axis] for value in values)
        return values[0] if len(values) == 1 else self.like("concatenate", values, shape, dimension=i64(axis))

    def take(self, value: Value, rows: Array) -> Value:
        """`value[rows]`"""
        first, rest = int(rows[0]), value.type.shape[1:]
        if (rows == np.arange(first, first + len(rows))).all():
            return self.slice(value, range(first, first + len(rows)))
        numbers = (
            f"#stablehlo.gather<offset_dims = {list(range(1, len(rest) + 1))}, collapsed_slice_dims = [0], "
            "start_index_map = [0], index_vector_dim = 1>"
        )
        operands = [value, self.constant(rows.astype(np.int32).reshape(-1, 1))]
        sizes = i64_array((1, *rest))
        return self.like("gather", operands, (len(rows), *rest), dimension_numbers=numbers, slice_sizes=sizes)

    def reduce(self, name: str, value: Value, identity: float, axes: Sequence[int]) -> Value:
        element = value.type.element
        pair = [Value(TensorType((), element)) for _ in range(2)]
        body = self.block(pair, lambda: [self.elementwise(name, element, *pair)])
        shape = tuple(size for axis, size in enumerate(value.type.shape) if axis not in axes)
        start = complex(identity, identity) if element.kind == "complex" else identity
        operands = [value, self.constant(np.array(start).astype(element.dtype))]
        result = Value(TensorType(shape, element))
        return self.many("reduce", operands, [result], {"dimensions": i64_array(axes)}, [body])[0]
