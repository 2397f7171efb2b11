"""Making ops. An op's definition checks the types of its operands, and gives those of its results."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from xladiff.base import Array, Element, TensorType
from xladiff.ir import Attribute, Block, Op, Value, constant, direction, format_attribute, slice_bounds
from xladiff.ops.op_def import expect
from xladiff.ops.registry import definition

AttributeValues = Mapping[str, Attribute]


def make_op(
    kind: str,
    operands: Sequence[Value],
    attributes: AttributeValues | None = None,
    regions: Iterable[Block] = (),
    types: Iterable[TensorType] | None = None,
) -> Op:
    """A new op with new results. Raises `IllTyped` if the operands or attributes do not fit it.

    `types` are needed only for what the operands leave open, such as the shape of a reshape.
    """
    name = kind if "." in kind else f"stablehlo.{kind}"
    texts = {key: format_attribute(value) for key, value in (attributes or {}).items()}
    stated = [value.type for value in operands[:1]] if types is None else list(types)
    op = Op(name, tuple(operands), tuple(map(Value, stated)), texts, tuple(regions))
    found = list(definition(op).types(op))
    return op if found == stated else replace(op, results=tuple(map(Value, found)))


def scalars(elements: Iterable[Element]) -> tuple[Value, ...]:
    """New scalar values of these types, to be the arguments of a region."""
    return tuple(Value(TensorType((), element)) for element in elements)


class Builder:
    """Collects the ops of a block. The methods named after an op skip it where it would change nothing."""

    def __init__(self) -> None:
        self.ops: list[Op] = []
        self.origin: Op | None = None  # if set, new ops get its line, location and scope

    def add(self, op: Op) -> tuple[Value, ...]:
        """Append an op that is already made, and return its results."""
        if self.origin is not None:
            op = replace(op, line=self.origin.line, location=self.origin.location, scope=self.origin.scope)
        self.ops.append(op)
        return op.results

    def emit_all(
        self,
        kind: str,
        operands: Sequence[Value],
        attributes: AttributeValues | None = None,
        regions: Iterable[Block] = (),
        types: Iterable[TensorType] | None = None,
    ) -> tuple[Value, ...]:
        """Append the op that `make_op` makes, and return its results."""
        return self.add(make_op(kind, operands, attributes, regions, types))

    def emit(
        self,
        kind: str,
        operands: Sequence[Value],
        attributes: AttributeValues | None = None,
        *,
        shape: Iterable[int] | None = None,
        element: Element | None = None,
    ) -> Value:
        """Append an op and return its one result. Give `shape` or `element` where it cannot infer them."""
        sizes = operands[0].type.shape if shape is None else tuple(shape)
        stated = TensorType(sizes, element or operands[0].type.element)
        (result,) = self.emit_all(kind, operands, attributes, types=[stated])
        fits = (shape is None or sizes == result.type.shape) and element in (None, result.type.element)
        expect(self.ops[-1], fits, f"a result of {result.type}")
        return result

    def block(self, arguments: Iterable[Value], returns: Iterable[Value]) -> Block:
        """A block of all the ops so far."""
        returns = tuple(returns)
        return Block(tuple(arguments), tuple(self.ops), returns)

    def region(self, arguments: Iterable[Value], fill: Callable[[], Iterable[Value]]) -> Block:
        """A block of only the ops that `fill` appends, which returns the values that `fill` returns."""
        outer, origin, self.ops = self.ops, self.origin, []
        block = self.block(arguments, fill())
        self.ops, self.origin = outer, origin
        return block

    def constant(self, literal: Array) -> Value:
        return self.add(constant(literal))[0]

    def index(self, number: int) -> Value:
        return self.constant(np.array(number, np.int32))

    def zeros(self, shape: Sequence[int], element: Element) -> Value:
        return self.broadcast(self.constant(np.zeros((), element.dtype)), shape, ())

    def compare(self, way: str, lhs: Value, rhs: Value) -> Value:
        return self.emit("compare", [lhs, rhs], {"comparison_direction": direction(way)})

    def convert(self, x: Value, element: Element) -> Value:
        """Convert `x`. From a complex type to a real one, that takes the real part."""
        if x.type.element.kind == "complex" and element.kind != "complex":
            x = self.emit("real", [x])
        return x if x.type.element is element else self.emit("convert", [x], element=element)

    def reshape(self, x: Value, shape: Sequence[int]) -> Value:
        return x if x.type.shape == tuple(shape) else self.emit("reshape", [x], shape=shape)

    def broadcast(self, x: Value, shape: Sequence[int], axes: Sequence[int]) -> Value:
        if x.type.shape == tuple(shape):
            return x
        return self.emit("broadcast_in_dim", [x], {"broadcast_dimensions": axes}, shape=shape)

    def slice(self, x: Value, *cuts: range) -> Value:
        """Slice the leading axes, and keep the others whole."""
        cuts = (*cuts, *map(range, x.type.shape[len(cuts) :]))
        return x if tuple(map(len, cuts)) == x.type.shape else self.emit("slice", [x], slice_bounds(cuts))

    def concatenate(self, parts: Sequence[Value], axis: int = 0) -> Value:
        return parts[0] if len(parts) == 1 else self.emit("concatenate", parts, {"dimension": axis})
