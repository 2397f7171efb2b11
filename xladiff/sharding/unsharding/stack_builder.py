"""A builder with the few further ops that unsharding needs."""

from collections.abc import Sequence

import numpy as np

from xladiff.base import Array
from xladiff.ir import Block, IndexDimensions, Op, Padding, Value, with_attributes
from xladiff.ops import AttributeValues, Builder, scalars, without_shardings


class StackBuilder(Builder):
    def copy_of(
        self,
        op: Op,
        operands: Sequence[Value],
        results: Sequence[Value],
        changed: AttributeValues | None = None,
        regions: Sequence[Block] | None = None,
    ) -> Sequence[Value]:
        """Append a copy of one of the program's ops, which may be of any kind, on other values."""
        blocks = op.regions if regions is None else tuple(regions)
        copy = Op(op.name, tuple(operands), tuple(results), without_shardings(op.attributes), blocks)
        return self.add(with_attributes(copy, changed or {}))

    def select(self, rows: Value, chosen: Value, other: Value) -> Value:
        """Choose whole rows, with one boolean in `rows` for each."""
        return self.emit("select", [self.broadcast(rows, chosen.type.shape, [0]), chosen, other])

    def transpose(self, x: Value, order: Sequence[int]) -> Value:
        moved = [axis for axis in order if x.type.shape[axis] != 1]
        if moved == sorted(moved):
            return self.reshape(x, [x.type.shape[axis] for axis in order])
        return self.emit("transpose", [x], {"permutation": order})

    def padded(self, x: Value, shape: Sequence[int]) -> Value:
        """Pad to `shape`, with zeros at the end of each axis."""
        none, high = [0] * len(shape), [new - old for new, old in zip(shape, x.type.shape, strict=True)]
        amounts = Padding(none, high, none).attributes
        return self.emit("pad", [x, self.zeros((), x.type.element)], amounts) if any(high) else x

    def take(self, x: Value, rows: Array) -> Value:
        """`x[rows]`, as a slice if the rows are consecutive."""
        first, rest = int(rows[0]), x.type.shape[1:]
        if (rows == np.arange(first, first + len(rows))).all():
            return self.slice(x, range(first, first + len(rows)))
        layout = IndexDimensions(range(1, len(rest) + 1), [0], (), (), [0], 1)
        operands = [x, self.constant(rows.astype(np.int32).reshape(-1, 1))]
        return self.emit("gather", operands, {**layout.attributes("gather"), "slice_sizes": (1, *rest)})

    def reduce(self, kind: str, x: Value, identity: float, axes: Sequence[int]) -> Value:
        element, pair = x.type.element, scalars([x.type.element] * 2)
        body = self.region(pair, lambda: [self.emit(kind, pair)])
        start = complex(identity, identity) if element.kind == "complex" else identity
        operands = [x, self.constant(np.array(start).astype(element.dtype))]
        return self.emit_all("reduce", operands, {"dimensions": axes}, [body])[0]
